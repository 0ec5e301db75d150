use super::{Check, Rule, RuleKind};

use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::scores::{self, Edit, EditKind};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "policy-loosened",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "The change weakens the policy, or edits cases in a way that could hide a drop.",
    reason: Reason::Plain("this change loosens the policy"),
    page: "\
The easiest way to pass a check is to change it, so a reviewer should know. Besides each \
loosening of the policy, it names an edited file that becomes a grader, an edited eval script \
that is one, and a failing case that is removed or relabelled. Beside a change to the system, it \
names any open case that is removed, relabelled, rewritten or grouped, or loses `must_pass`.",
    check: Check::Project(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let finding = |set: Option<&str>, what: &str, was_undone: bool| {
        let fix = match was_undone {
            true => {
                "The stricter setting judged this change. To loosen the policy, change it on its own first."
            }
            false => "Have an owner of the policy approve it.",
        };
        let finding = Finding::new(format!("This change {what}."), fix);
        Finding { set: set.map(str::to_owned), ..finding }.in_file(context.project.policy_file)
    };
    let of_policy = context.project.loosenings.iter();
    let of_policy = of_policy.map(|it| finding(it.set.as_deref(), &it.what, it.is_undone));
    let of_headlines = context.sets.iter().flat_map(|set| {
        let loosenings = set.comparison.iter().flat_map(|comparison| &comparison.loosenings);
        loosenings.map(|what| finding(Some(set.name()), what, true))
    });
    let is_rekeyed = |set: &&SetContext| {
        let before = set.diff.as_ref().and_then(|diff| diff.base.files.recipients.as_ref());
        before.is_some_and(|before| set.set.files.recipients.as_ref() != Some(before))
    };
    let rekeyed = context.sets.iter().filter(is_rekeyed);
    let rekeyed = rekeyed
        .map(|set| finding(Some(set.name()), "changes whose keys open the sealed cases", false));
    let findings = of_policy.chain(of_headlines).chain(rekeyed);
    let unscored = context.sets.iter().flat_map(|set| edits_to_both_sides(context, set));
    findings.chain(unscored).chain(context.sets.iter().flat_map(edits_to_cases)).collect()
}

/// Both sides are run with head's graders. That hides an edit to a prompt that is called one, or to
/// a threshold in the eval script.
fn edits_to_both_sides(context: &Context, set: &SetContext) -> Vec<Finding> {
    let (Some(diff), Some(base)) = (&set.diff, &context.base) else { return Vec::new() };
    let is_edited =
        |name: &&String| set.policy.run.is_some() && base.edited.contains(name.as_str());
    let findings = set.set.files.graders.iter().filter(is_edited).filter_map(|name| {
        let what = match diff.base.files.graders.contains(name) {
            false => " and makes it a grader",
            true if set.policy.runs(name) => ", which is both the eval script and a grader",
            true => return None,
        };
        let message = format!(
            "This change edits {}{what}, so the base is run with the edit too.",
            code(name)
        );
        let fix = "Have an owner confirm that the edit only runs or grades the cases. Move any \
                   prompt or threshold to a file that is no grader.";
        Some(Finding::new(message, fix).in_set(set.name()).in_file(context.project.policy_file))
    });
    findings.collect()
}

/// Edits that flatter the score: to cases that the base failed, or that this change may have broken.
fn edits_to_cases(set: &SetContext) -> Vec<Finding> {
    let (Some(diff), Some(comparison)) = (&set.diff, &set.comparison) else {
        return Vec::new();
    };
    let finding = |Edit { kind, old, position, .. }| {
        let passed = comparison.passed_before.get(&old.id);
        let is_flattering =
            passed == Some(&false) && matches!(kind, EditKind::Removed | EditKind::Relabelled);
        let fix = match &comparison.system_change {
            Some(what) => format!(
                "It also changes {what}. Have an owner of the set confirm that the case was wrong, \
                 and not broken by this change."
            ),
            None if is_flattering => {
                "Have an owner of the set confirm that the case was wrong.".into()
            }
            None => return None,
        };
        let new = position.map(|position| &set.set.cases[position]);
        let id = &new.unwrap_or(old).id;
        let what = match kind {
            EditKind::Removed if old.content().must_pass => "removes the `must_pass` case",
            EditKind::Removed => "removes",
            EditKind::Relabelled => "relabels",
            EditKind::Rewritten => "rewrites",
            EditKind::Grouped => "sets the `group` of",
            EditKind::NoLongerMustPass => "drops `must_pass` from",
        };
        let before = match passed {
            Some(true) => ", which the base passed",
            Some(false) => ", which the base failed",
            None => ". No results show how the base did on it",
        };
        let message = format!("This change {what} {}{before}.", code(id));
        let finding = Finding::new(message, fix).in_set(set.name()).of_case(id);
        Some(match new {
            Some(case) => finding.at(&case.row.file, &case.row.place),
            None => finding,
        })
    };
    scores::edits(diff).into_iter().filter_map(finding).collect()
}
