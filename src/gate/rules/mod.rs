//! The rules: one file each, holding what it checks and the page that explains it.

use anyhow::{Context as _, Result};

use super::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason, RuleHelp};
use crate::scores::Comparison;
use crate::text::{code, nearest};

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub kind: RuleKind,
    /// One sentence: when it fires.
    pub summary: &'static str,
    pub reason: Reason,
    /// Markdown: why the rule exists, and how to satisfy it.
    pub page: &'static str,
    pub(super) check: Check,
}

/// What a rule's findings are about. It decides how a waiver applies, and what `retire --leaked` does.
#[derive(Clone, Copy, PartialEq)]
pub enum RuleKind {
    /// A held-out case in a scanned file. A waiver must name the file.
    Leak,
    /// A held-out case that has been seen in another way.
    Seen,
    /// Worse results. A waiver may name the rule alone, and then holds for one change.
    Drop,
    Other,
}

impl RuleKind {
    pub fn means_seen(self) -> bool {
        matches!(self, Self::Leak | Self::Seen)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Check {
    /// Of each set, when the whole gate is run.
    Set(fn(&Context, &SetContext) -> Vec<Finding>),
    /// Of the project, when the whole gate is run.
    Project(fn(&Context) -> Vec<Finding>),
    /// Of what the search for leaks found.
    Leaks(fn(&Context) -> Vec<Finding>),
    /// Of each set's comparison of results.
    Scores(fn(&SetContext, &Comparison) -> Vec<Finding>),
    /// Of the waivers that no earlier rule used, by their positions in the policy.
    Waivers(fn(&Context, &[usize]) -> Vec<Finding>),
}

mod advice;

mod leak_exact;
mod leak_near;
mod leak_id;
mod leak_at_run_time;
mod seen_case_held_out;
mod split_overlap;
mod duplicate_id;
mod version_not_bumped;
mod held_out_share;
mod not_scanned;
mod sealed_not_searched;
mod release_not_gated;
mod read_twice;
mod not_comparable;
mod stale_results;
mod incomplete_results;
mod suspect_results;
mod regression;
mod limit;
mod behaviour;
mod calibration;
mod leak_reworded;
mod shared_source;
mod missing_input;
mod missing_sibling;
mod policy_loosened;
mod held_out_run;
mod stale_held_out;
mod accuracy_alone;
mod no_owner;
mod unused_waiver;

/// The most serious first: findings are reported in this order, and the first names the verdict.
pub const RULES: &[Rule] = &[
    leak_exact::RULE,
    leak_near::RULE,
    leak_id::RULE,
    leak_at_run_time::RULE,
    seen_case_held_out::RULE,
    split_overlap::RULE,
    duplicate_id::RULE,
    version_not_bumped::RULE,
    held_out_share::RULE,
    not_scanned::RULE,
    sealed_not_searched::RULE,
    release_not_gated::RULE,
    read_twice::RULE,
    not_comparable::RULE,
    stale_results::RULE,
    incomplete_results::RULE,
    suspect_results::RULE,
    regression::RULE,
    limit::RULE,
    behaviour::RULE,
    calibration::RULE,
    leak_reworded::RULE,
    shared_source::RULE,
    missing_input::RULE,
    missing_sibling::RULE,
    policy_loosened::RULE,
    held_out_run::RULE,
    stale_held_out::RULE,
    accuracy_alone::RULE,
    no_owner::RULE,
    unused_waiver::RULE,
];

/// The rules that find a case's text in a file.
pub(super) const COPY_RULES: [&str; 2] = [leak_exact::RULE.id, leak_near::RULE.id];

pub const MISSING_SIBLING: &str = missing_sibling::RULE.id;
pub const VERSION_NOT_BUMPED: &str = version_not_bumped::RULE.id;
pub const INCOMPLETE_RESULTS: &str = incomplete_results::RULE.id;
pub(super) const SEALED_NOT_SEARCHED: &str = sealed_not_searched::RULE.id;
pub(super) const SUSPECT_RESULTS: &str = suspect_results::RULE.id;

/// What outputs may know of the rules.
pub fn help() -> Vec<RuleHelp> {
    let help = |&Rule { id, kind, summary, reason, page, .. }| RuleHelp {
        id,
        summary,
        reason,
        is_leak: kind.means_seen(),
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
