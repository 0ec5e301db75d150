//! The parts of a policy that name rules.

use anyhow::{Result, bail};

use super::waivers::is_blanket;
use crate::config::{Policy, RuleSetting};
use crate::report::Level;
use crate::rules::{self, DROPS_IN_QUALITY};
use crate::wording::code;

/// The level that a rule has where no policy sets one.
pub fn own_level(rule: &str) -> RuleSetting {
    match rules::find(rule).map(|rule| rule.level) {
        Ok(Level::Error) => RuleSetting::Error,
        Ok(Level::Warning) => RuleSetting::Warning,
        Err(_) => RuleSetting::Off,
    }
}

pub fn validate(file: &str, policy: &Policy) -> Result<()> {
    let waivers = policy.allow.iter().zip(&policy.lines.allow);
    let named = waivers.clone().map(|(waiver, place)| (&waiver.rule, place));
    for (rule, place) in policy.lines.rules.iter().chain(named) {
        if let Err(error) = rules::find(rule) {
            bail!("{}: {error}", place.in_file(file));
        }
    }
    for (waiver, place) in waivers {
        if is_blanket(waiver) && !DROPS_IN_QUALITY.contains(&waiver.rule.as_str()) {
            bail!(
                "{}: a waiver of {} needs the finding's `case` or `file`. To switch the whole rule \
                 off, set its level under `[rules]`.",
                place.in_file(file),
                code(&waiver.rule)
            );
        }
    }
    Ok(())
}
