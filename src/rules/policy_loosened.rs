use super::{Check, Rule};
use crate::facts::{Facts, Gate};
use crate::report::{Finding, Level};

pub const RULE: Rule = Rule {
    id: "policy-loosened",
    level: Level::Warning,
    summary: "The change weakens the policy, or removes or relabels a case that the base failed.",
    page: "\
The easiest way to pass a check is to change it. That is sometimes right, and a reviewer should \
always know.

It fires when a change drops a set, excludes a path, lowers a level, a share or a limit, or narrows \
what is tracked; and when it removes, or changes the expected value of, a case that the base failed.

If the change touches anything besides the policy and the lock, the stricter of the two policies \
judges it. To loosen the policy, do so in a change of its own.",
    check: Check::Project(check),
};

fn check(facts: &Facts, gate: &Gate) -> Vec<Finding> {
    if facts.project.is_none() {
        return Vec::new();
    }
    let fix = if gate.judging.is_stricter {
        "The stricter setting judged this change. To loosen the policy, change it on its own first."
    } else {
        "Have an owner of the policy approve it."
    };
    let findings = gate.judging.loosenings.iter().map(|loosening| {
        let finding = Finding::new(format!("This change {}.", loosening.what), fix);
        Finding { set: loosening.set.clone(), ..finding }.in_file(&gate.project.home.policy_file)
    });
    findings.collect()
}
