use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::Context;
use crate::leaks::MatchKind;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "split-overlap",
    level: Level::Error,
    kind: RuleKind::Seen,
    summary: "A held-out case is a copy or near copy of an open case.",
    reason: Reason::Counted {
        one: "1 held-out case is also an open case",
        several: "{n} held-out cases are also open cases",
    },
    page: "\
Whoever tunes on the open case tunes on its twin. The two may be in different sets, and the copy \
in any field.

Run `heldout retire ID`, or remove a twin that nobody has tuned on. Waive it if they really \
differ.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.leaks.overlaps.iter().filter_map(|overlap| {
        let copy = match overlap.kind? {
            MatchKind::Exact => "a copy",
            MatchKind::Near => "a near copy",
            MatchKind::Id | MatchKind::Source => return None,
        };
        let (id, other) =
            (code(&overlap.held_out.case.id), advice::other_case(overlap.held_out, overlap.open));
        let message = match overlap.is_beside_input {
            true => format!("Held-out case {id} has {copy} in another field of open case {other}."),
            false => format!("Held-out case {id} is {copy} of open case {other}."),
        };
        let fix =
            format!("Open the held-out one too: {}.", advice::retire(context, overlap.held_out));
        Some(Finding { new: overlap.new, ..advice::at_case(overlap.held_out, message, fix) })
    });
    findings.collect()
}
