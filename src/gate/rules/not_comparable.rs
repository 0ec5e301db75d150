use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{Comparison, ProblemKind};

pub const RULE: Rule = Rule {
    id: "not-comparable",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "Results are from another version of the set, or cannot be shown to be from this one.",
    reason: Reason::Plain("the results do not match the eval set"),
    page: "\
Three easy cases raise a pass rate as surely as a better prompt does, so no score is printed. \
Run `heldout run`. If you run the harness yourself, give both sides head's cases, and stamp each \
file with `heldout record`.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    comparison.problems_of_kind(ProblemKind::NotComparable, set.name())
}
