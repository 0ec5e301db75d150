//! The policy that judges a change.
//!
//! A change cannot switch off the check that it would fail: where it loosens the policy and
//! changes anything else too, each setting is the stricter of the base's and its own.

use super::default_level;
use crate::evalset::EvalSet;
use crate::policy::{OneOrMany, Policy, SetPolicy};
use crate::project::{EffectivePolicy, Loosening, Project};
use crate::repo::is_exception;
use crate::text::code;
use std::sync::Arc;

/// Undoes, in the project's effective policy, whatever the change loosens.
pub fn apply_stricter_policy(project: &mut Project) {
    let Some(base) = project.base_with_policy() else { return };
    let (head, before) = (&project.head, &base.snapshot.policy);
    let own = || EffectivePolicy { policy: head.policy.clone(), ..Default::default() };
    let mut effective = own();
    tighten_rules(&mut effective, before);
    tighten_scan(&mut effective, before);

    let mut kept = Vec::new();
    for set in &head.sets {
        let old_name = set.base_name.as_deref().unwrap_or(set.name());
        kept.push(old_name);
        if let Some((old, new)) =
            before.sets.get(old_name).zip(effective.policy.sets.get_mut(set.name()))
        {
            effective.base_gates.insert(set.name().to_owned(), old.gate.clone());
            let undone = tighten_set(new, old).into_iter().map(|what| (what, true));
            let standing = [cannot_be_undone(new, old), dropped_graders(project, set)].concat();
            let all = undone.chain(standing.into_iter().map(|what| (what, false)));
            let of_set =
                |(what, is_undone)| Loosening { set: Some(set.name().to_owned()), what, is_undone };
            effective.loosenings.extend(all.map(of_set));
        }
    }
    for old in base.snapshot.sets.iter().filter(|old| !kept.contains(&old.name())) {
        note(&mut effective, format!("drops the set {}", code(old.name())));
        effective.policy.sets.insert(old.name().to_owned(), old.policy.clone());
        let as_now = head.load_set(old.name(), &old.policy, Some(&base.snapshot));
        effective.dropped.push(as_now.map_or_else(|_| Arc::clone(old), Arc::new));
    }

    // A change to the policy alone is judged by its own, so a team can always unblock itself.
    if project.authored().all(|name| project.root.owns(name)) {
        effective.loosenings.iter_mut().for_each(|it| it.is_undone = false);
        effective = EffectivePolicy { loosenings: effective.loosenings, ..own() };
    }
    project.effective = effective;
}

fn note(effective: &mut EffectivePolicy, what: String) {
    effective.loosenings.push(Loosening { set: None, what, is_undone: true });
}

fn tighten_rules(effective: &mut EffectivePolicy, before: &Policy) {
    let named: Vec<_> = before.rules.keys().chain(effective.policy.rules.keys()).cloned().collect();
    for rule in named {
        let level =
            |policy: &Policy| policy.rules.get(&rule).copied().unwrap_or(default_level(&rule));
        if level(&effective.policy) < level(before) {
            note(effective, format!("lowers the level of {}", code(&rule)));
            effective.policy.rules.insert(rule.clone(), level(before));
        }
    }
}

fn tighten_scan(effective: &mut EffectivePolicy, before: &Policy) {
    let (old, new) = (&before.scan, effective.policy.scan.clone());
    for pattern in additions(&new.exclude, &old.exclude) {
        note(effective, format!("excludes {} from the scan", code(pattern)));
        effective.base_exclude = Some(old.exclude.clone());
    }
    for pattern in additions(&new.warn_only, &old.warn_only) {
        note(effective, format!("adds {} to `warn-only`", code(pattern)));
        effective.base_warn_only = Some(old.warn_only.clone());
    }
    for pattern in old.extra.iter().filter(|pattern| !new.extra.contains(pattern)) {
        note(effective, format!("no longer scans {}", code(pattern)));
    }
    effective.policy.scan.extra = union(&new.extra, &old.extra);
}

/// What `new` may match that `old` does not: its new patterns, and the exceptions that it drops.
fn additions<'a>(new: &'a [String], old: &'a [String]) -> impl Iterator<Item = &'a str> {
    let added = new.iter().filter(|it| !is_exception(it) && !old.contains(it));
    let dropped = old.iter().filter(|it| is_exception(it) && !new.contains(it));
    added.map(String::as_str).chain(dropped.map(|exception| &exception[1..]))
}

/// Patterns that match all that either list does.
fn union(first: &[String], second: &[String]) -> OneOrMany {
    let kept = first.iter().filter(|it| !is_exception(it) || second.contains(it));
    let rest = second.iter().filter(|it| !is_exception(it) && !first.contains(it));
    OneOrMany::Many(kept.chain(rest).cloned().collect())
}

/// Graders that still exist but no longer join the hash.
fn dropped_graders(project: &Project, set: &EvalSet) -> Vec<String> {
    let before = project.base_of(set).into_iter().flat_map(|old| &old.files.graders);
    before
        .filter(|name| !set.files.graders.contains(*name) && project.head.tree.get(name).is_some())
        .map(|name| format!("stops tracking the grader {}", code(name)))
        .collect()
}

/// The loosenings that decide how head's cases and results are read. They can only be named.
fn cannot_be_undone(new: &SetPolicy, old: &SetPolicy) -> Vec<String> {
    let mut loosened =
        keep_only(&mut new.ignore_fields.clone(), &old.ignore_fields, "ignore-fields");
    if !old.pull_from.is_empty() {
        loosened.extend(keep_only(&mut new.pull_from.clone(), &old.pull_from, "pull-from"));
    }
    if old.sealed.is_some() && new.sealed != old.sealed {
        loosened.push("changes `sealed`".to_owned());
    }
    if old.variant.is_some() && new.variant != old.variant {
        loosened.push("scores another `variant`".to_owned());
    }
    loosened
}

/// Takes out of the list under `key` what the `old` one lacks, and names each such item.
fn keep_only(list: &mut OneOrMany, old: &[String], key: &str) -> Vec<String> {
    let (kept, added): (_, Vec<_>) = list.iter().cloned().partition(|it| old.contains(it));
    *list = OneOrMany::Many(kept);
    added.iter().map(|item| format!("adds {} to `{key}`", code(item))).collect()
}

/// Makes `new` at least as strict as `old`, and says where it was not.
fn tighten_set(new: &mut SetPolicy, old: &SetPolicy) -> Vec<String> {
    let mut loosened = new.gate.tighten(&old.gate);
    if new.min_held_out < old.min_held_out {
        loosened.push(format!(
            "lowers `min-held-out` from {} to {}",
            old.min_held_out, new.min_held_out
        ));
        new.min_held_out = old.min_held_out;
    }
    for (key, new, old) in [
        ("stale-after-days", &mut new.stale_after_days, old.stale_after_days),
        ("stale-after-readings", &mut new.stale_after_readings, old.stale_after_readings),
    ] {
        if *new > old {
            loosened.push(format!("raises `{key}` from {old} to {new}"));
            *new = old;
        }
    }
    // Each case gets one definition, so where the code has that already, another file hides nothing.
    if old.pull_from.is_empty() {
        loosened.extend(keep_only(&mut new.pull_from, &old.pull_from, "pull-from"));
    }
    if old.run.is_some() && new.run.is_none() {
        loosened.push("drops `run`".to_owned());
        new.run.clone_from(&old.run);
    }
    // The change that first gives a set its `run` says what that needs.
    if old.run.is_some() || new.run.is_none() {
        if new.results != old.results {
            loosened.push("changes `results`".to_owned());
            new.results = old.results.clone();
        }
        loosened.extend(keep_only(&mut new.share, &old.share, "share"));
    }
    if let Some(patterns) = &new.watch {
        let widest = old.watch.as_ref().map(|old| union(patterns, old));
        let drops_unlisted = old.watch_unlisted && !new.watch_unlisted;
        if drops_unlisted || widest.as_ref().is_none_or(|widest| widest[..] != patterns[..]) {
            new.watch_unlisted |= drops_unlisted;
            loosened.push("narrows `watch`".to_owned());
            new.watch = widest;
        }
    }
    loosened
}
