use super::{Check, Rule, RuleKind, advice, leak_exact};
use crate::gate::context::Context;
use crate::leaks::MatchKind;
use crate::report::{Finding, Level};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "leak-near",
    level: Level::Error,
    kind: RuleKind::Leak,
    summary: "A lightly edited copy of a held-out case is in a file that a model can learn from.",
    reason: leak_exact::RULE.reason,
    page: "\
Other names or numbers, typos, or a sentence added, dropped or moved do not make a case new to a \
model. `heldout scan --reveal` shows the edits. Then do as for `leak-exact`.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.leaks.held_out(MatchKind::Near).map(|leak| {
        let (id, how) = (code(&leak.subject.case.id), &leak.found.difference);
        let message = format!("Held-out case {id} is copied here with edits ({how}).");
        advice::at_leak(leak, message, advice::for_copy(context, leak))
    });
    findings.chain(advice::warn_only_files(context, MatchKind::Near)).collect()
}
