use std::collections::BTreeSet;

use super::{Check, Rule, RuleKind};
use crate::evalset::sealed;
use crate::gate::context::Context;
use crate::policy::CodeOwners;
use crate::report::{Finding, Level, Reason};
use crate::text::{code, paths, some_of};

pub const RULE: Rule = Rule {
    id: "no-owner",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "CODEOWNERS names nobody for the policy, the lock or the cases.",
    reason: Reason::Plain("nobody owns the eval files"),
    page: "\
A waiver takes effect in the change that adds it, and only a review keeps that honest. Add the \
files and the workflow to CODEOWNERS (`heldout init --owner @who` does), and require a code \
owner's review.",
    check: Check::Project(check),
};

fn check(context: &Context) -> Vec<Finding> {
    if context.sets.is_empty() {
        return Vec::new();
    }
    let project = &context.project;
    let rooted = |name| paths::join(project.folder, name);
    let cases: BTreeSet<_> =
        context.sets.iter().flat_map(|set| set.set.files.named.keys()).collect();
    let sealed = context.sets.iter().filter_map(|set| set.set.policy.sealed.as_deref());
    let recipients = Vec::from_iter(sealed.map(sealed::recipients_file));
    let files = [project.policy_file, project.lock_file]
        .into_iter()
        .chain(cases.into_iter().chain(&recipients).map(String::as_str));
    let unowned: Vec<_> = files.filter(|name| !project.owners.covers(&rooted(name))).collect();
    let Some(first) = unowned.first() else { return Vec::new() };
    let line = format!("{} @your-team", CodeOwners::pattern_for(&rooted(first)));
    let message = format!("Nobody has to review a change to {}.", some_of(&unowned, 4));
    let fix = format!("Add a line such as {} for each.", code(line));
    vec![Finding::new(message, fix).in_file(&project.owners.file)]
}
