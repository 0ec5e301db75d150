use super::{Check, Rule, RuleKind};
use crate::gate::context::Trigger;
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "release-not-gated",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "A tag or release has not passed on the held-out cases.",
    reason: Reason::Plain("this release has not passed the release gate"),
    page: "\
What ships should have passed on the held-out cases, with these `watch` files and this `run` \
line. Run `heldout release NAME`, commit the lock, and tag that commit.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let readings: Vec<_> = set.current_readings().collect();
    if context.trigger != Some(Trigger::Tag) || readings.iter().any(|reading| reading.passed) {
        return Vec::new();
    }
    let name = code(set.name());
    let message = match readings.last() {
        Some(failed) => format!(
            "These contents failed on the held-out cases of {name}, as {}.",
            code(&failed.release)
        ),
        None => format!("The held-out score of {name} has not been read on these contents."),
    };
    let fix = "Run `heldout release NAME`, commit the lock, and tag that commit.";
    vec![Finding::new(message, fix).in_set(set.name()).in_file(context.project.lock_file)]
}
