use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::Context;
use crate::leaks::MatchKind;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "leak-exact",
    level: Level::Error,
    kind: RuleKind::Leak,
    summary: "A held-out case is in a file that a model can learn from.",
    reason: Reason::Counted {
        one: "1 held-out case is copied into {files}",
        several: "{n} held-out cases are copied into {files}",
    },
    page: "\
A model that has seen a case passes it from memory. Quoting, wrapping, letter case and \
punctuation do not hide a copy. An input of very few words counts only as a whole string, cell, \
line or quoted example.

If anyone tuned or trained on the copy, run `heldout retire ID`, and the copy may stay. If not, \
remove it. Waive a coincidence. If only people read the file, add it to `warn-only` in a change \
of its own.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.leaks.held_out(MatchKind::Exact).map(|leak| {
        let (id, how) = (code(&leak.subject.case.id), &leak.found.difference);
        let message = format!("Held-out case {id} is copied here ({how}).");
        advice::at_leak(leak, message, advice::for_copy(context, leak))
    });
    findings.chain(advice::warn_only_files(context, MatchKind::Exact)).collect()
}
