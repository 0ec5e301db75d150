use foldhash::HashSet;

use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "missing-sibling",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "This change shows an open case to the model, and adds no case like it.",
    reason: Reason::Counted {
        one: "1 test case is copied into {files}",
        several: "{n} test cases are copied into {files}",
    },
    page: "\
Pasting a failing case into the prompt fixes that case. Only a similar one shows whether it \
fixes that kind of mistake. Add one in other words, put the pasted case's id in its \
`sibling_of`, and run `heldout bump`.",
    check: Check::Project(check),
};

fn check(context: &Context) -> Vec<Finding> {
    if !context.base.as_ref().is_some_and(|base| base.has_policy) {
        return Vec::new();
    }
    let leaks = &context.leaks;
    let has_sibling: HashSet<_> = context
        .sets
        .iter()
        .flat_map(SetContext::cases)
        .flat_map(|subject| &subject.case.content().links().sibling_of)
        .collect();
    // A copy that only moved from one file to another is not new to the model.
    let mut done: HashSet<_> = leaks.removed.iter().map(|leak| leak.found.case).collect();
    let pasted = context.sets.iter().flat_map(|set| leaks.shown(set.name())).filter(|leak| {
        leak.was_in_file == Some(false)
            && !has_sibling.contains(&leak.subject.case.id)
            && done.insert(leak.found.case)
    });
    let findings = pasted.map(|leak| {
        let id = code(&leak.subject.case.id);
        let message =
            format!("Case {id} is now copied here, where the model learns from it, so passing it proves little.");
        let fix =
            "Add a case that tests the same thing in other words, and put this case's id in its `sibling_of` field.";
        advice::at_leak(leak, message, fix)
    });
    findings.collect()
}
