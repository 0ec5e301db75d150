use super::{Check, Rule, RuleKind};
use crate::gate::context::Trigger;
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "read-twice",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "This release name has already read the held-out score, on other contents.",
    reason: Reason::Plain("this release has already read the held-out score"),
    page: "\
To read the held-out score, change something and read it again is to tune on it. Give the next \
candidate a new name. Every attempt counts towards `stale-held-out`.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let Some(Trigger::Release(name)) = &context.trigger else { return Vec::new() };
    let earlier = set.history.readings.iter().find(|reading| reading.release == *name);
    let Some(earlier) = earlier.filter(|_| set.reading_of(name).is_none()) else {
        return Vec::new();
    };
    let what = if earlier.hash == set.set.cases.hash {
        "its `run` line or its `watch` files have"
    } else {
        "the set has"
    };
    let message = format!(
        "{} read the held-out score of {} on {}, and {what} changed since.",
        code(name),
        code(set.name()),
        earlier.at.strftime("%F")
    );
    let finding = Finding::new(message, "Release this candidate under a new name.");
    vec![finding.in_set(set.name()).in_file(context.project.lock_file)]
}
