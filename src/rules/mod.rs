//! The rules: one file each, holding what it checks and the page that explains it.

use anyhow::{Context, Result};

use crate::comparison::Comparison;
use crate::facts::{Facts, Gate, Leaks, SetFacts};
use crate::report::{Finding, Level};
use crate::wording::{code, nearest};

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    /// One sentence: when it fires.
    pub summary: &'static str,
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

mod version_not_bumped;
mod held_out_share;
mod duplicate_id;
mod leak_exact;
mod leak_near;
mod leak_id;
mod shared_source;
mod split_overlap;
mod seen_case_held_out;
mod not_scanned;
mod missing_sibling;
mod stale_held_out;
mod no_owner;
mod policy_loosened;
mod unused_waiver;
mod not_comparable;
mod stale_results;
mod incomplete_results;
mod held_out_run;
mod regression;
mod limit;
mod calibration;
mod behaviour;
mod accuracy_alone;
mod read_twice;
mod release_not_gated;

/// In the order in which findings are reported.
pub const RULES: &[Rule] = &[
    version_not_bumped::RULE,
    held_out_share::RULE,
    duplicate_id::RULE,
    leak_exact::RULE,
    leak_near::RULE,
    leak_id::RULE,
    shared_source::RULE,
    split_overlap::RULE,
    seen_case_held_out::RULE,
    not_scanned::RULE,
    missing_sibling::RULE,
    stale_held_out::RULE,
    no_owner::RULE,
    policy_loosened::RULE,
    unused_waiver::RULE,
    not_comparable::RULE,
    stale_results::RULE,
    incomplete_results::RULE,
    held_out_run::RULE,
    regression::RULE,
    limit::RULE,
    calibration::RULE,
    behaviour::RULE,
    accuracy_alone::RULE,
    read_twice::RULE,
    release_not_gated::RULE,
];

pub fn find(id: &str) -> Result<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id).with_context(|| {
        match nearest(id, RULES.iter().map(|rule| rule.id)) {
            Some(known) => format!("there is no rule {}. Did you mean `{known}`?", code(id)),
            None => format!("there is no rule {}. `heldout explain` lists them.", code(id)),
        }
    })
}
