use super::{Check, Rule, RuleKind};
use crate::evalset::lock::Held;
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::{code, count};

pub const RULE: Rule = Rule {
    id: "stale-held-out",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "Cases have been held out for too long, or through too many releases.",
    reason: Reason::Plain("the held-out cases are due for rotation"),
    page: "\
Each release that is chosen by its held-out score fits those cases a little, and real traffic \
drifts. Run `heldout rotate --from FILE` with fresh cases.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let Some(lock) = set.lock else { return Vec::new() };
    let days = |held: &Held| (context.project.today - held.since).get_days().max(0) as usize;
    let readings = |held: &Held| lock.readings.iter().filter(|r| r.version >= held.version).count();
    let policy = set.policy;
    let stale: Vec<_> = set
        .set
        .cases
        .held_out()
        .filter_map(|case| lock.held_out.get(&case.id))
        .filter(|held| {
            days(held) > policy.stale_after_days as usize
                || readings(held) > policy.stale_after_readings as usize
        })
        .collect();
    let Some(oldest) = stale.iter().min_by_key(|held| (held.version, held.since)) else {
        return Vec::new();
    };
    let message = format!(
        "{} has {}. The oldest has been held out for {} and {}.",
        code(set.name()),
        count(stale.len(), "stale held-out case"),
        count(days(oldest), "day"),
        count(readings(oldest), "release"),
    );
    let fix = "Swap in fresh cases with `heldout rotate --from FILE`.";
    vec![Finding::new(message, fix).in_set(set.name()).in_file(context.project.lock_file)]
}
