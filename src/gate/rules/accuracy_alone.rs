use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason, Unit};
use crate::scores::Comparison;
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "accuracy-alone",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "One class is rare, and the results have no predictions to judge it by.",
    reason: Reason::Plain("accuracy alone hides a rare class"),
    page: "\
Where 5% of the cases are fraud, a system that never says so is right 95% of the time. Give each \
row a `prediction` that is the label alone.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let finding = comparison.unjudged_class.iter().map(|(class, share)| {
        let message = format!(
            "Only {} of the cases are {}, so the score could miss all of them and still look good.",
            Unit::Share.value(Some(*share)),
            code(class)
        );
        let fix =
            "Give each row a `prediction` that is the label alone, to get precision and recall.";
        Finding::new(message, fix).in_set(set.name())
    });
    finding.collect()
}
