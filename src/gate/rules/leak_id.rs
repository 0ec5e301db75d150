use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::Context;
use crate::leaks::MatchKind;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "leak-id",
    level: Level::Error,
    kind: RuleKind::Leak,
    summary: "The id of a held-out case is in a scanned file.",
    reason: Reason::Counted {
        one: "1 held-out case is named in {files}",
        several: "{n} held-out cases are named in {files}",
    },
    page: "\
Code that names a held-out case shows that someone built for it. Bare numbers and plain words \
are not searched for, and graders, results, pages among the evals and other policies' files may hold any id.

If the case was tuned on, run `heldout retire ID`. If not, remove the mention, or waive it.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.leaks.held_out(MatchKind::Id).map(|leak| {
        let message = format!("Held-out case {} is named here.", code(&leak.subject.case.id));
        let retire = advice::retire(context, leak.subject);
        let fix = advice::for_stray(context, leak)
            .unwrap_or_else(|| format!("If you tuned on it, run {retire}; if not, remove the id."));
        advice::at_leak(leak, message, fix)
    });
    findings.chain(advice::warn_only_files(context, MatchKind::Id)).collect()
}
