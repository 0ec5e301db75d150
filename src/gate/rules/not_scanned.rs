use super::{Check, Rule, RuleKind};
use crate::gate::context::Context;
use crate::report::{Finding, Level, Reason};

pub const RULE: Rule = Rule {
    id: "not-scanned",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "A text or data file could not be searched for leaks.",
    reason: Reason::Plain("{files} could not be searched for leaks"),
    page: "\
A check must not pass because it could not look. It fires for what is corrupt, unreadable, past \
a limit, a Git LFS pointer, left out of a sparse checkout, or a link that leads out or nowhere. \
In a `warn-only` file it is a warning.

Make the file readable. If no model learns from it, add it to `exclude` in a change of its own.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.leaks.outcome.unread.iter().map(|unread| {
        let finding = Finding::new(format!("Not searched: {}.", unread.why), &unread.fix);
        // An `extra` file is in no commit, so the base cannot be said to have the problem.
        let new = context.base.as_ref().map(|base| !base.unchanged.contains(&*unread.file));
        let finding = Finding { new, ..finding }.in_file(&unread.file);
        if context.copies.roles.is_warn_only(&unread.file) {
            finding.only_a_warning()
        } else {
            finding
        }
    });
    findings.collect()
}
