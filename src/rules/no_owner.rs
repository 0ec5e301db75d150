use std::collections::BTreeSet;

use super::{Check, Rule};
use crate::facts::{Facts, Gate, Owners};
use crate::report::{Finding, Level, Reason};
use crate::wording::{code, some_of};

pub const RULE: Rule = Rule {
    id: "no-owner",
    level: Level::Warning,
    summary: "CODEOWNERS names nobody for the policy, the lock or the cases.",
    reason: Reason::Plain("nobody owns the eval files"),
    page: "\
A waiver or a relabelled case takes effect in the pull request that adds it. What keeps that \
honest is a review by someone who answers for the set.

Add the files to CODEOWNERS, and the workflow with them, and require a code owner's review on the \
default branch. `heldout init --owner @who` writes the lines. To work without owners, set \
`no-owner = \"off\"` under `[rules]`.",
    check: Check::Project(check),
};

fn check(facts: &Facts, gate: &Gate) -> Vec<Finding> {
    if facts.sets.is_empty() {
        return Vec::new();
    }
    let home = &gate.project.home;
    let cases: BTreeSet<_> =
        facts.sets.iter().flat_map(|facts| facts.set.files.named.keys()).collect();
    let files = [&home.policy_file, &home.lock_file].into_iter().chain(cases);
    let unowned: Vec<_> =
        files.filter(|name| !gate.owners.covers(&home.repository.rooted(name))).collect();
    let Some(first) = unowned.first() else { return Vec::new() };
    let line = format!("{} @your-team", Owners::pattern_for(&home.repository.rooted(first)));
    let message = format!("Nobody has to review a change to {}.", some_of(&unowned, 4));
    let fix = format!("Add a line such as {} for each.", code(line));
    vec![Finding::new(message, fix).in_file(&gate.owners.file)]
}
