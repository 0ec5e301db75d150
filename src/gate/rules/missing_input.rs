use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::{code, some_of};

pub const RULE: Rule = Rule {
    id: "missing-input",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "A case lacks the field that `fields.input` names.",
    reason: Reason::Counted {
        one: "1 case lacks its input field",
        several: "{n} cases lack their input field",
    },
    page: "\
The name is misspelt, or the set has another kind of case. Its other fields are taken as its \
input, and `bump` holds it out only to reach the share. Correct the name, add the other field to \
`fields.input`, or name the row under `not-cases`.",
    check: Check::Set(check),
};

fn check(_: &Context, set: &SetContext) -> Vec<Finding> {
    let names = some_of(set.set.policy.fields.input.iter().flat_map(|it| it.iter()), 5);
    let findings = set.cases().filter(|it| it.case.row.lacks_input).map(|subject| {
        let id = code(&subject.case.id);
        let message = format!("Case {id} has no {names}, so its other fields are its input.");
        let fix = "Correct the field's name, or add the one that it has to `fields.input`.";
        advice::at_case(subject, message, fix)
    });
    findings.collect()
}
