use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{Comparison, ProblemKind};

pub const RULE: Rule = Rule {
    id: "incomplete-results",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "Results are missing, lack cases, or have too many errors.",
    reason: Reason::Plain("the results are incomplete"),
    page: "\
The cases that time out are often the hard ones, so a gap is neither dropped in silence nor \
counted as wrong answers. It is only a warning for a score that is not gated, for \
dependencies that `run` does not install, and, without `--require-results`, \
when a `watch` file changed and nothing was run.

Fix what failed, and run every open case again.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let mut findings = comparison.problems_of_kind(ProblemKind::Incomplete, set.name());
    findings.extend(comparison.gaps.iter().map(|gap| gap.finding(set.name()).only_a_warning()));
    findings
}
