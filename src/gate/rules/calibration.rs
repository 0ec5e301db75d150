use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason, Unit};
use crate::scores::Comparison;
use crate::text::count;

pub const RULE: Rule = Rule {
    id: "calibration",
    level: Level::Error,
    kind: RuleKind::Drop,
    summary: "Probabilities are off what happens by more than the limit, beyond noise.",
    reason: Reason::Plain("the probabilities are not calibrated"),
    page: "\
A threshold only works if 90% means nine times in ten. Recalibrate on cases outside the set, or \
waive this rule for one change.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let Some(calibration) = &comparison.report.calibration else { return Vec::new() };
    let failed = calibration.bins.iter().filter(|bin| calibration.failed.contains(&bin.bin));
    let findings = failed.map(|bin| {
        let message = format!(
            "In the {} bin, {} said {} and came true in {}. The limit is {}.",
            bin.range(),
            count(bin.rows, "row"),
            Unit::Share.value(Some(bin.probability)),
            Unit::Share.estimate(bin.observed),
            Unit::Share.amount(calibration.limit)
        );
        let fix = "Recalibrate the probabilities, on cases outside this set.";
        Finding::new(message, fix).in_set(set.name())
    });
    findings.collect()
}
