use super::{Check, Rule, RuleKind};
use crate::evalset::Case;
use crate::gate::context::Trigger;
use crate::gate::context::{Context, SetContext};
use crate::report::{Finding, Level, Reason};
use crate::text::{Place, code};

pub const RULE: Rule = Rule {
    id: "version-not-bumped",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "The cases or graders changed, and the version in the lock did not go up.",
    reason: Reason::Plain("the eval set needs a new version"),
    page: "\
Two scores under one version must come from the same cases and graders. It also fires when the \
version went down; when the lock has conflict markers, forgets what the base's lock knows, or \
lacks a leaked case that this change removes; and when a sealed set has a held-out case in the \
clear.

Run `heldout bump`, or `heldout pull` where a `pull-from` file changed, and commit the lock.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let lock_file = context.project.lock_file;
    let finding = |what: String| {
        let fix = format!("Run {} and commit {}.", code(context.project.bump), code(lock_file));
        Finding::new(what, fix).in_set(set.name()).in_file(lock_file)
    };
    match context.project.lock_conflict {
        Some(line) => {
            vec![
                finding("The lock has merge conflict markers.".into())
                    .at(lock_file, &Place::line(line)),
            ]
        }
        None => not_pulled(context, set)
            .or_else(|| problem(context, set).map(finding))
            .into_iter()
            .collect(),
    }
}

fn not_pulled(context: &Context, set: &SetContext) -> Option<Finding> {
    let (sources, lock) = (set.set.files.sources.as_ref()?, set.lock?);
    (lock.pulled.as_ref() != Some(sources)).then(|| {
        let message =
            format!("The files that define {} changed since it was pulled.", code(set.name()));
        let finding = Finding::new(message, "Run `heldout pull` and commit what it writes.");
        finding.in_set(set.name()).in_file(context.project.lock_file)
    })
}

fn problem(context: &Context, set: &SetContext) -> Option<String> {
    let name = code(set.name());
    let Some(lock) = set.lock else { return Some(format!("{name} is not in the lock.")) };
    let version = lock.version;
    if lock.hash != set.set.cases.hash {
        return Some(format!("{name} changed, but the lock still describes v{version}."));
    }
    if set.set.policy.sealed.is_some() && set.set.cases.held_out().any(|it| it.row.sealed.is_none())
    {
        return Some(format!("{name} has held-out cases that are not sealed yet."));
    }
    let base = set.base_lock?;
    if version < base.version {
        Some(format!("The version of {name} went down, from {} to {version}.", base.version))
    } else if version == base.version && lock.hash != base.hash {
        Some(format!("{name} differs from the base's, but both are called v{version}."))
    } else if context.trigger == Some(Trigger::Change) && !lock.has_history_of(base) {
        Some(format!("The lock has lost part of the history of {name} that the base has."))
    } else {
        let removed = context.copies.leaked_and_removed.iter().filter(|it| it.set == set.name());
        let mut cases = removed.map(|it| it.case);
        let is_seen =
            |case: &Case| lock.seen.get(&case.id).is_some_and(|it| it.contains(&case.fingerprint));
        let id = code(&cases.find(|case| !is_seen(case))?.id);
        Some(format!("The lock does not say that {id}, which this change removes, has been seen."))
    }
}
