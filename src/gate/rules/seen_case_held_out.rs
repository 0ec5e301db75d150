use super::{Check, Rule, RuleKind, advice};
use crate::evalset::Split;
use crate::gate::context::Context;
use crate::gate::copies::is_waived;
use crate::gate::seen::WasOpen;
use crate::leaks::{Leak, SetCase};
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "seen-case-held-out",
    level: Level::Error,
    kind: RuleKind::Seen,
    summary: "A held-out case was once open, or was leaked on the base.",
    reason: Reason::Counted {
        one: "1 held-out case has been seen before",
        several: "{n} held-out cases have been seen before",
    },
    page: "\
A new mark or id does not undo tuning. A case was seen if it was open in any set, if this change \
removes its copy from a scanned file, if it was deleted while leaked, or if `bump` found it in \
an earlier version of a file.

Run `heldout retire ID`, and hold out a fresh case with `heldout rotate`.",
    check: Check::Project(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let fix = |subject| format!("Run {}.", advice::retire(context, subject));
    let once_open = context.once_open.iter().map(|seen| {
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
    let removed = context.leaks.removed.iter();
    let mut reported = foldhash::HashSet::default();
    let unleaked =
        removed.filter(|leak| was_a_leak(context, leak) && reported.insert(leak.found.case));
    let unleaked = unleaked.map(|leak| {
        let message = format!(
            "Held-out case {} was in {} on the base. Removing the copy does not unlearn it.",
            code(&leak.subject.case.id),
            code(leak.found.place.in_file(&leak.found.file))
        );
        advice::at_case(leak.subject, message, fix(leak.subject))
    });
    once_open.chain(unleaked).collect()
}

fn was_a_leak(context: &Context, leak: &Leak) -> bool {
    let Some(base) = context.base.as_ref().filter(|base| base.has_policy) else { return false };
    let SetCase { case, origin, .. } = leak.subject;
    // A case that was open on the base is reported as that.
    let on_base = origin.unwrap_or(case);
    [case, on_base].iter().all(|case| case.split == Split::HeldOut)
        && !is_waived(base.context.policy, on_base, &leak.found.file)
}
