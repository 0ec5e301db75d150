use super::{Check, Rule, advice, leak_exact, leak_near};
use crate::facts::{Facts, Gate, Leak, WasOpen};
use crate::report::{Finding, Level, Reason};
use crate::split::Split;
use crate::wording::code;

pub const RULE: Rule = Rule {
    id: "seen-case-held-out",
    level: Level::Error,
    summary: "A held-out case was once open, or was leaked on the base.",
    reason: Reason::Counted {
        one: "1 held-out case has been seen before",
        several: "{n} held-out cases have been seen before",
    },
    page: "\
What a team has tuned on stays tuned on. Marking a case as held out again, giving it a new id or \
deleting its leaked copy does not unlearn it.

It fires when a held-out case was open at an earlier version, under any id and in any set, or \
when this change removes a copy of it that was an unwaived leak on the base.

Run `heldout retire ID`, and hold out a fresh case in its place with `heldout rotate`.",
    check: Check::Project(check),
};

fn check(facts: &Facts, gate: &Gate) -> Vec<Finding> {
    let fix = |subject| format!("Run {}.", advice::retire(facts, subject));
    let once_open = gate.once_open.iter().map(|seen| {
        let id = &seen.subject.case.id;
        let how = match seen.was {
            WasOpen::As(old) if old == id => "was open at an earlier version".to_owned(),
            WasOpen::As(old) => format!("was open at an earlier version, as {}", code(old)),
            WasOpen::Nearly(old) => {
                format!("is a near copy of {}, which is open on the base", code(old))
            }
        };
        advice::at_case(
            seen.subject,
            format!("Held-out case {} {how}.", code(id)),
            fix(seen.subject),
        )
    });
    let removed = facts.leaks.iter().flat_map(|leaks| &leaks.removed);
    let mut reported = foldhash::HashSet::default();
    let unleaked =
        removed.filter(|leak| was_a_leak(gate, leak) && reported.insert(leak.sighting.case));
    let unleaked = unleaked.map(|leak| {
        let message = format!(
            "Held-out case {} was in {} on the base. Removing the copy does not unlearn it.",
            code(&leak.subject.case.id),
            code(leak.sighting.place.in_file(&leak.sighting.file))
        );
        advice::at_case(leak.subject, message, fix(leak.subject))
    });
    once_open.chain(unleaked).collect()
}

fn was_a_leak(gate: &Gate, leak: &Leak) -> bool {
    let Some((origin, before)) = leak.subject.origin.zip(gate.before.as_ref()) else {
        return false;
    };
    let waived = before.policy.allow.iter().any(|waiver| {
        [leak_exact::RULE.id, leak_near::RULE.id].contains(&waiver.rule.as_str())
            && waiver.case.as_ref() == Some(&origin.id)
            && waiver.names_file(&leak.sighting.file)
    });
    origin.split == Split::HeldOut && leak.subject.case.split == Split::HeldOut && !waived
}
