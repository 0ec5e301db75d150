use super::{Check, Rule};
use crate::facts::{Facts, Gate};
use crate::report::{Finding, Level, Reason};
use crate::wording::code;

pub const RULE: Rule = Rule {
    id: "unused-waiver",
    level: Level::Warning,
    summary: "An `[[allow]]` in the policy matches no finding.",
    reason: Reason::Plain("a waiver matches nothing"),
    page: "\
A waiver that has outlived its finding would hide the next real one in the same place.

A waiver matches a finding with the same rule and case, and for a finding in a scanned file, the \
same file. One that names only `regression`, `limit` or `calibration` accepts a drop in quality, \
and holds only for the change that adds it, and for the release that ships that change.

Remove the waiver, or correct its case or file.",
    check: Check::Waivers(check),
};

fn check(facts: &Facts, gate: &Gate, unused: &[usize]) -> Vec<Finding> {
    let findings = unused.iter().map(|&position| {
        let waiver = &facts.policy.allow[position];
        let rule = code(&waiver.rule);
        let finding = if waiver.case.is_none() && waiver.file.is_none() {
            Finding::new(
                format!("This waiver of {rule} accepts nothing in this change."),
                "Remove it once that drop has been released: `heldout release` needs it too.",
            )
        } else {
            let message = format!("This waiver of {rule} matches no finding.");
            Finding::new(message, "Remove it, or give it the finding's `case` and `file`.")
        };
        let new = gate.before.as_ref().map(|before| !before.policy.allow.contains(waiver));
        Finding { new, ..finding }
            .at(&gate.project.home.policy_file, &facts.policy.lines.allow[position])
    });
    findings.collect()
}
