use super::{Check, Rule, advice, leak_exact};
use crate::facts::{Facts, Leaks};
use crate::matching::Kind;
use crate::report::{Finding, Level};
use crate::wording::code;

pub const RULE: Rule = Rule {
    id: "leak-near",
    level: Level::Error,
    summary: "A lightly edited copy of a held-out case is in a file that a model can learn from.",
    reason: leak_exact::RULE.reason,
    page: "\
Changing a name or a number does not make a case new to a model.

It fires when a held-out input is in a scanned file with names or numbers changed, with typos, \
or with a sentence added, dropped or moved. A paraphrase is usually not found.

`heldout scan --reveal` shows how the copy differs, on your own machine. Then do as for \
`leak-exact`: retire the case, remove the copy, or waive a coincidence.",
    check: Check::Scan(check),
};

fn check(facts: &Facts, leaks: &Leaks) -> Vec<Finding> {
    let findings = leaks.held_out(Kind::Near).map(|leak| {
        let (id, how) = (code(&leak.subject.case.id), &leak.sighting.difference);
        let message = format!("Held-out case {id} is copied here with edits ({how}).");
        advice::at_leak(leak, message, advice::for_copy(facts, leak))
    });
    findings.collect()
}
