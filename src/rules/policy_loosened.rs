use foldhash::HashSet;

use super::{Check, Rule};
use crate::cases::{Case, hash};
use crate::facts::{Facts, Gate, SetFacts};
use crate::report::{Finding, Level, Reason};
use crate::wording::code;

pub const RULE: Rule = Rule {
    id: "policy-loosened",
    level: Level::Warning,
    summary: "The change weakens the policy, or removes or relabels a case that the base failed.",
    reason: Reason::Plain("this change loosens the policy"),
    page: "\
The easiest way to pass a check is to change it. That is sometimes right, and a reviewer should \
always know.

It fires when a change drops a set, excludes a path, lowers a level, a share or a limit, or narrows \
what is tracked; when it edits a file and makes it a grader, or edits an eval script that is one; and when it removes, or changes the \
expected value of, a case that the base failed.

If the change touches anything besides the policy and the lock, the stricter of the two policies \
judges it. To loosen the policy, do so in a change of its own.",
    check: Check::Project(check),
};

fn check(facts: &Facts, gate: &Gate) -> Vec<Finding> {
    if facts.project.is_none() {
        return Vec::new();
    }
    let finding = |set: Option<&str>, what: &str, was_undone: bool| {
        let fix = match was_undone {
            true => {
                "The stricter setting judged this change. To loosen the policy, change it on its own first."
            }
            false => "Have an owner of the policy approve it.",
        };
        let finding = Finding::new(format!("This change {what}."), fix);
        Finding { set: set.map(str::to_owned), ..finding }.in_file(&gate.project.home.policy_file)
    };
    let of_policy = gate.judging.loosenings.iter();
    let of_policy =
        of_policy.map(|it| finding(it.set.as_deref(), &it.what, gate.judging.is_stricter));
    let of_headlines = facts.sets.iter().flat_map(|set| {
        let loosenings = set.comparison.iter().flat_map(|comparison| &comparison.loosenings);
        loosenings.map(|what| finding(Some(set.name()), what, true))
    });
    let findings = of_policy.chain(of_headlines);
    let unscored = facts.sets.iter().flat_map(|set| edits_to_both_sides(gate, set));
    findings.chain(unscored).chain(facts.sets.iter().flat_map(moved_goalposts)).collect()
}

/// Both sides are run with head's graders. That hides an edit to a prompt that is called one, or to
/// a threshold in the eval script.
fn edits_to_both_sides(gate: &Gate, facts: &SetFacts) -> Vec<Finding> {
    let (Some(diff), Some(base)) = (&facts.diff, &gate.project.base) else { return Vec::new() };
    let is_edited = |name: &&String| {
        facts.policy.run.is_some()
            && base.changed.contains(*name)
            && base.snapshot.tree.get(name).is_some()
    };
    let findings = facts.set.files.graders.iter().filter(is_edited).filter_map(|name| {
        let what = match diff.base.files.graders.contains(name) {
            false => " and makes it a grader",
            true if facts.policy.runs(name) => ", which is both the eval script and a grader",
            true => return None,
        };
        let message = format!(
            "This change edits {}{what}, so the base is run with the edit too.",
            code(name)
        );
        let fix = "Have an owner confirm that the edit only runs or grades the cases. Move any \
                   prompt or threshold to a file that is no grader.";
        Some(
            Finding::new(message, fix).in_set(facts.name()).in_file(&gate.project.home.policy_file),
        )
    });
    findings.collect()
}

/// Open cases that the base failed, and that this change relabels or removes.
fn moved_goalposts(facts: &SetFacts) -> Vec<Finding> {
    let (Some(diff), Some(comparison)) = (&facts.diff, &facts.comparison) else {
        return Vec::new();
    };
    let relabelled = facts.set.cases.cases.iter().enumerate().filter_map(|(position, case)| {
        let old = diff.origin(position).filter(|old| old.digest != case.digest)?;
        let expected = |case: &Case| hash::canonical(&case.content().expected);
        // Naming the field of the labels, where none was known, relabels nothing.
        (expected(old) != expected(case) && !old.content().expected.is_empty())
            .then_some((old, case))
    });
    // The base was graded by the new label. If it passes now, it failed by the old one.
    let failed_now: HashSet<_> = comparison.base_failed.iter().collect();
    let is_graded = comparison.report.scores.first().is_some_and(|score| score.base.is_some());
    let failed_then = |old: &Case| facts.failed_on_base.contains(&old.id);
    let relabelled = relabelled.filter(|(old, case)| {
        case.split.is_open() && (failed_then(old) || (is_graded && !failed_now.contains(&case.id)))
    });
    let removed = diff.removed().filter(|old| old.split.is_open() && failed_then(old));
    let finding = |case: &Case, how: &str| {
        let message = format!("This change {how} {}, which the base failed.", code(&case.id));
        let finding =
            Finding::new(message, "Have an owner of the set confirm that the case was wrong.");
        finding.in_set(facts.name()).of_case(&case.id)
    };
    let relabelled =
        relabelled.map(|(_, case)| finding(case, "relabels").at(&case.row.file, &case.row.place));
    relabelled.chain(removed.map(|old| finding(old, "removes"))).collect()
}
