use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{Comparison, ProblemKind};

pub const RULE: Rule = Rule {
    id: "suspect-results",
    level: Level::Error,
    kind: RuleKind::Drop,
    summary: "The results look like an outage or a broken set-up, and not like a score.",
    reason: Reason::Plain("the results look like an outage"),
    page: "\
Many scripts record a failed call as a wrong answer, and a base with no answers makes any change \
look better. It fires when the base fails all of ten or more cases that it already had, or both \
sides fail all.

Fix the cause, and run again. If the base really fails, waive this rule for one change.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    comparison.problems_of_kind(ProblemKind::Suspect, set.name())
}
