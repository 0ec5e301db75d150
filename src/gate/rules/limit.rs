use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason, Score};
use crate::scores::{Comparison, LimitFailure};
use crate::text::count;

pub const RULE: Rule = Rule {
    id: "limit",
    level: Level::Error,
    kind: RuleKind::Drop,
    summary: "A score is past one of the policy's limits.",
    reason: Reason::Plain("a score is past its limit"),
    page: "\
Some scores have a floor, such as the recall that a contract promises. A limit that cannot be \
applied fails too. Fix the change, waive this rule for one change, or move the limit in a change \
of its own.",
    check: Check::Scores(check),
};

const FIX: &str = "Fix the change. If this is intended, add an `[[allow]]` with \
                   `rule = \"limit\"` and a `reason` to the policy.";

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    comparison.limit_failures.iter().map(|failure| finding(failure).in_set(set.name())).collect()
}

fn finding(failure: &LimitFailure) -> Finding {
    match failure {
        LimitFailure::Min { score, limit, value } => past(score, *value, *limit, "`min`", f64::lt),
        LimitFailure::Max { score, limit, value } => past(score, *value, *limit, "`max`", f64::gt),
        LimitFailure::MaxDrop { score, limit } => {
            let limit = match score.difference.is_some_and(|change| change.low.is_none()) {
                true => format!("{:.0}%", limit * 100.0),
                false => score.unit.amount(*limit),
            };
            let (name, movement) = (score.in_words(), score.movement());
            Finding::new(
                format!("The {name} went {movement}, past its `max-drop` of {limit}."),
                FIX,
            )
        }
        LimitFailure::Margin { score, limit, needed } => {
            let message = format!(
                "The {} is not shown to be within its `margin` of {}: it went {}.",
                score.in_words(),
                score.unit.amount(*limit),
                score.movement()
            );
            let more = needed.filter(|needed| *needed > score.cases).map(|needed| {
                let (needed, has) = (count(needed, "case"), score.cases);
                format!(
                    "This margin takes about {needed}, and there are {has}: add cases, or widen it."
                )
            });
            Finding::new(message, more.unwrap_or(FIX.to_owned()))
        }
        LimitFailure::Unusable { message, fix } => Finding::new(message, fix),
    }
}

fn past(
    score: &Score,
    value: Option<f64>,
    limit: f64,
    key: &str,
    is_past: fn(&f64, &f64) -> bool,
) -> Finding {
    let errors = match value == score.head.estimate {
        true => "",
        false => " with the unscored cases counted against it",
    };
    let (name, unit) = (score.in_words(), score.unit);
    let (value, bound) = (unit.value(value), unit.value(Some(limit)));
    let message = format!("The {name} is {value}{errors}, against a {key} of {bound}.");
    let new = score.base.map(|base| base.estimate.is_some_and(|base| !is_past(&base, &limit)));
    Finding { new, ..Finding::new(message, FIX) }
}
