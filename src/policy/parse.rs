//! Reads a policy, and says where and why it is wrong.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::{Policy, ReadOptions, SetPolicy};
use crate::text::{Place, code, nearest, paths};

#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub sets: BTreeMap<String, Place>,
    pub rules: BTreeMap<String, Place>,
    pub allow: Vec<Place>,
}

/// Two policies that differ only in their layout are equal.
impl PartialEq for Lines {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spans {
    sets: BTreeMap<Spanned<String>, IgnoredAny>,
    rules: BTreeMap<Spanned<String>, IgnoredAny>,
    allow: Vec<Spanned<IgnoredAny>>,
}

impl Policy {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let line = |offset| Place::line(1 + line_starts.partition_point(|&s| s <= offset) as u64);
        let explain = |error: toml::de::Error| {
            let place = line(error.span().map_or(0, |span| span.start));
            let written = text.lines().nth(place.number as usize - 1).unwrap_or("");
            let problem = match written.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
                true => "this line has a no-break space. Retype its spaces.".to_owned(),
                false => with_suggestion(error.message()),
            };
            anyhow!("{}: {problem}", place.in_file(file))
        };
        let mut policy: Self = toml::from_str(text).map_err(explain)?;
        let spans: Spans = toml::from_str(text).map_err(explain)?;
        let locate = |keys: BTreeMap<Spanned<String>, IgnoredAny>| {
            let located = |key: &Spanned<String>| (key.get_ref().clone(), line(key.span().start));
            keys.keys().map(located).collect()
        };
        policy.lines = Lines {
            sets: locate(spans.sets),
            rules: locate(spans.rules),
            allow: spans.allow.iter().map(|w| line(w.span().start)).collect(),
        };
        for set in policy.sets.values_mut() {
            set.sealed = set.sealed.as_ref().map(|folder| paths::join("", folder));
            set.fields.options = ReadOptions {
                ignored: set.ignore_fields.to_vec(),
                cases_at: set.cases_at.to_vec(),
                is_case_per_file: set.case_per_file,
                not_cases: set.not_cases.clone(),
            };
        }
        policy.validate(file)?;
        Ok(policy)
    }

    fn validate(&self, file: &str) -> Result<()> {
        let mut folders = BTreeSet::from([""]);
        for (name, set) in &self.sets {
            let is_shared = set.sealed.as_ref().is_some_and(|folder| !folders.insert(folder));
            let shared = is_shared.then(|| "`sealed` must be a folder of its own".to_owned());
            if let Some(problem) = name_problem(name).or_else(|| set.problem()).or(shared) {
                bail!("{}: in set {}, {problem}.", self.lines.sets[name].in_file(file), code(name));
            }
        }
        for (waiver, place) in self.allow.iter().zip(&self.lines.allow) {
            if waiver.reason.trim().is_empty() {
                bail!(
                    "{}: this waiver's `reason` is empty. Say why the finding is acceptable.",
                    place.in_file(file)
                );
            }
        }
        Ok(())
    }
}

/// A set's name becomes part of file names under `.heldout/`.
fn name_problem(name: &str) -> Option<String> {
    let allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
    (name.is_empty() || name.starts_with('.') || !name.chars().all(allowed))
        .then(|| "the name must be made of letters, digits, `-` and `_`".to_owned())
}

impl SetPolicy {
    fn problem(&self) -> Option<String> {
        let problem = if self.cases.is_empty() {
            "`cases` must name at least one file"
        } else if self.pull.is_some() && (self.cases.len() > 1 || self.cases[0].contains('*')) {
            "`cases` must be one file, for `pull` to write"
        } else if self.pull.is_none() && !self.pull_from.is_empty() {
            "`pull-from` needs a `pull` command, which prints the cases"
        } else if !(0.0..=1.0).contains(&self.min_held_out) {
            "`min-held-out` must be a share from 0 to 1, such as 0.2"
        } else if !(self.timeout_minutes > 0.0 && self.timeout_minutes < 1e6) {
            "`timeout-minutes` must be above 0 and under a million"
        } else if self.watch.as_ref().is_some_and(|globs| globs.is_empty()) {
            "`watch` must name at least one file; leave it out to watch every file"
        } else {
            return self.gate.problem();
        };
        Some(problem.to_owned())
    }
}

/// Serde's "unknown field `a`, expected one of `b`, `c`" has all that a suggestion needs.
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let kind = if message.starts_with("unknown field") {
        "key"
    } else if message.starts_with("unknown variant") {
        "value"
    } else {
        return format!("{}. Correct this line of the policy.", message.trim_end());
    };
    let typed = names.next().unwrap_or_default();
    let known: Vec<_> = names.collect();
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("unknown {kind} {}. Did you mean `{name}`?", code(typed)),
        None => format!("unknown {kind} {}. Use one of `{}`.", code(typed), known.join("`, `")),
    }
}
