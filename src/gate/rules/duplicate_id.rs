use foldhash::HashMap;

use super::{Check, Rule, RuleKind};
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "duplicate-id",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "Two cases of a set have the same id.",
    reason: Reason::Counted {
        one: "two cases have one id",
        several: "{n} ids are used more than once",
    },
    page: "\
A score or a split could go to the wrong case. Give one another id or remove it, and run \
`heldout bump`.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let mut first = HashMap::default();
    let repeated = set.set.cases.iter().filter_map(|case| {
        let earlier = *first.entry(&case.id).or_insert(case);
        (!std::ptr::eq(earlier, case)).then(|| {
            let message =
                format!("The id {} is taken by {}.", code(&case.id), code(earlier.location()));
            let fix =
                format!("Give one of the two another id, then run {}.", code(context.project.bump));
            let finding = Finding::new(message, fix).in_set(set.name()).of_case(&case.id);
            finding.at(&case.row.file, &case.row.place)
        })
    });
    repeated.collect()
}
