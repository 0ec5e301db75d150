use super::{Check, Rule, RuleKind};
use crate::gate::context::Context;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "unused-waiver",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "An `[[allow]]` in the policy matches no finding.",
    reason: Reason::Plain("a waiver matches nothing"),
    page: "\
It would hide the next real finding in its place. Remove it, or correct its case or file.",
    check: Check::Waivers(check),
};

fn check(context: &Context, unused: &[usize]) -> Vec<Finding> {
    let findings = unused.iter().map(|&position| {
        let waiver = &context.policy.allow[position];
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
        let new = context.base.as_ref().map(|base| !base.context.policy.allow.contains(waiver));
        Finding { new, ..finding }
            .at(context.project.policy_file, &context.policy.lines.allow[position])
    });
    findings.collect()
}
