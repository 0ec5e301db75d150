//! The rules: one file each, holding what it checks and the page that explains it.

use anyhow::{Context, Result};

use crate::comparison::Comparison;
use crate::facts::{Facts, Gate, Leaks, SetFacts};
use crate::report::{Finding, Level, Reason, RuleHelp};
use crate::wording::{code, nearest};

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    /// One sentence: when it fires.
    pub summary: &'static str,
    pub reason: Reason,
    /// Markdown: why the rule exists, and how to satisfy it.
    pub page: &'static str,
    pub check: Check,
}

/// A rule applies when the command has gathered the facts that it takes.
#[derive(Clone, Copy)]
pub enum Check {
    /// Of each set, at the gate.
    Set(fn(&Gate, &SetFacts) -> Vec<Finding>),
    /// Of the whole project, at the gate.
    Project(fn(&Facts, &Gate) -> Vec<Finding>),
    /// Of what the search for leaks found.
    Scan(fn(&Facts, &Leaks) -> Vec<Finding>),
    /// Of each set's comparison of results.
    Scores(fn(&SetFacts, &Comparison) -> Vec<Finding>),
    /// Of the waivers that matched nothing, by their positions in the policy.
    Waivers(fn(&Facts, &Gate, &[usize]) -> Vec<Finding>),
}

mod advice;

mod leak_exact;
mod leak_near;
mod leak_id;
mod seen_case_held_out;
mod split_overlap;
mod duplicate_id;
mod version_not_bumped;
mod held_out_share;
mod not_scanned;
mod release_not_gated;
mod read_twice;
mod not_comparable;
mod stale_results;
mod incomplete_results;
mod regression;
mod limit;
mod behaviour;
mod calibration;
mod shared_source;
mod missing_sibling;
mod policy_loosened;
mod held_out_run;
mod stale_held_out;
mod accuracy_alone;
mod no_owner;
mod unused_waiver;

/// The gravest first: findings are reported in this order, and the first names the verdict.
pub const RULES: &[Rule] = &[
    leak_exact::RULE,
    leak_near::RULE,
    leak_id::RULE,
    seen_case_held_out::RULE,
    split_overlap::RULE,
    duplicate_id::RULE,
    version_not_bumped::RULE,
    held_out_share::RULE,
    not_scanned::RULE,
    release_not_gated::RULE,
    read_twice::RULE,
    not_comparable::RULE,
    stale_results::RULE,
    incomplete_results::RULE,
    regression::RULE,
    limit::RULE,
    behaviour::RULE,
    calibration::RULE,
    shared_source::RULE,
    missing_sibling::RULE,
    policy_loosened::RULE,
    held_out_run::RULE,
    stale_held_out::RULE,
    accuracy_alone::RULE,
    no_owner::RULE,
    unused_waiver::RULE,
];

/// The rules whose findings mean that a held-out case has been seen.
pub const SEEN: [&str; 5] = [
    leak_exact::RULE.id,
    leak_near::RULE.id,
    leak_id::RULE.id,
    split_overlap::RULE.id,
    seen_case_held_out::RULE.id,
];

/// The rules that a waiver may name alone, to accept one change's intended drop in quality.
pub const DROPS_IN_QUALITY: [&str; 3] = [regression::RULE.id, limit::RULE.id, calibration::RULE.id];

/// What outputs may know of the rules.
pub fn help() -> Vec<RuleHelp> {
    let help = |&Rule { id, summary, reason, page, .. }| RuleHelp {
        id,
        summary,
        reason,
        is_leak: SEEN.contains(&id),
        page,
    };
    RULES.iter().map(help).collect()
}

pub fn find(id: &str) -> Result<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id).with_context(|| {
        match nearest(id, RULES.iter().map(|rule| rule.id)) {
            Some(known) => format!("there is no rule {}. Did you mean `{known}`?", code(id)),
            None => format!("there is no rule {}. `heldout explain` lists them.", code(id)),
        }
    })
}
