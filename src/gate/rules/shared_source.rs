use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::Context;
use crate::leaks::MatchKind;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "shared-source",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "A held-out case shares its passage, its answer or its group with something open.",
    reason: Reason::Counted {
        one: "1 held-out case shares its source",
        several: "{n} held-out cases share their source",
    },
    page: "\
A case is easier if the model was tuned on its passage, even with another question. Keep the \
cases of one source on one side, by retiring the held-out ones. If the file is the knowledge \
base that the system answers from, add it to `exclude`.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let in_files = context.leaks.held_out(MatchKind::Source).map(|leak| {
        let id = code(&leak.subject.case.id);
        let how = &leak.found.difference;
        let message = format!("The source of held-out case {id} is here, without its question ({how}).");
        let fix = "If the system is meant to read this file, add it to `exclude`; if not, remove the text.";
        advice::at_leak(leak, message, fix)
    });
    let in_cases = context.leaks.overlaps.iter().filter_map(|overlap| {
        let shared = match overlap.kind {
            None => "group",
            Some(MatchKind::Source) => "passage",
            Some(_) => return None,
        };
        let (id, other) =
            (code(&overlap.held_out.case.id), advice::other_case(overlap.held_out, overlap.open));
        let message = format!("Held-out case {id} shares its {shared} with open case {other}.");
        let fix =
            format!("Keep one source on one side: {}.", advice::retire(context, overlap.held_out));
        Some(Finding { new: overlap.new, ..advice::at_case(overlap.held_out, message, fix) })
    });
    in_files.chain(in_cases).collect()
}
