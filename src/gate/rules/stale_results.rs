use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{Comparison, ProblemKind};

pub const RULE: Rule = Rule {
    id: "stale-results",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "The watched files changed after head's results were recorded.",
    reason: Reason::Plain("the results are older than the code"),
    page: "\
Such results score something other than this change. Run the eval again. If the edit cannot move \
a score, name the files that can in `watch`.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    comparison.problems_of_kind(ProblemKind::Stale, set.name())
}
