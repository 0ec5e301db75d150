use super::{Check, Rule, advice};
use crate::facts::{Facts, Leaks};
use crate::matching::Kind;
use crate::report::{Finding, Level, Reason};
use crate::wording::code;

pub const RULE: Rule = Rule {
    id: "split-overlap",
    level: Level::Error,
    summary: "A held-out case is a copy or near copy of an open case.",
    reason: Reason::Counted {
        one: "1 held-out case is also an open case",
        several: "{n} held-out cases are also open cases",
    },
    page: "\
Whoever tunes on the open case tunes on its held-out twin too. The two may be in different sets.

Run `heldout retire ID` on the held-out case. If this change adds the twin and nobody has tuned on \
it, remove that instead. If the two are really different, add an `[[allow]]` with the rule, the \
held-out case and the reason.",
    check: Check::Scan(check),
};

fn check(facts: &Facts, leaks: &Leaks) -> Vec<Finding> {
    let findings = leaks.twins.iter().filter_map(|twins| {
        let copy = match twins.kind? {
            Kind::Exact => "a copy",
            Kind::Near => "a near copy",
            Kind::Id | Kind::Source => return None,
        };
        let (id, other) =
            (code(&twins.held_out.case.id), advice::other_case(twins.held_out, twins.open));
        let message = format!("Held-out case {id} is {copy} of open case {other}.");
        let fix = format!("Open the held-out one too: {}.", advice::retire(facts, twins.held_out));
        Some(Finding { new: twins.new, ..advice::at_case(twins.held_out, message, fix) })
    });
    findings.collect()
}
