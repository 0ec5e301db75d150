//! The policy that judges a change.
//!
//! A change cannot switch off the check that it would fail: where it loosens the policy and
//! changes anything else too, each setting is the stricter of the base's and its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{EvalSet, Project};
use crate::config::{Gate, OneOrMany, Policy, RuleSetting, SetPolicy};
use crate::wording::code;

pub struct Judging {
    pub policy: Policy,
    /// The base's `exclude`, where a file must be in that too to go unscanned.
    pub base_exclude: Option<OneOrMany>,
    /// Sets that the change drops from the policy, and that are judged all the same.
    pub dropped: Vec<Arc<EvalSet>>,
    /// The base's gate of each set, where the stricter of the two judges.
    pub base_gates: BTreeMap<String, Gate>,
    pub loosenings: Vec<Loosening>,
    /// Whether the loosenings were undone.
    pub is_stricter: bool,
}

pub struct Loosening {
    pub set: Option<String>,
    /// Completes "This change …".
    pub what: String,
}

impl Judging {
    /// A policy that judges as it is written.
    pub fn by(policy: &Policy) -> Self {
        Self {
            policy: policy.clone(),
            base_exclude: None,
            dropped: Vec::new(),
            base_gates: BTreeMap::new(),
            loosenings: Vec::new(),
            is_stricter: false,
        }
    }

    /// `own_level` gives the level that a rule has when no policy sets one.
    pub fn of_change(project: &Project, own_level: fn(&str) -> RuleSetting) -> Self {
        let head = &project.head;
        let mut judging = Self::by(&head.policy);
        let Some(base) = project.governed_base() else { return judging };
        let before = &base.snapshot.policy;
        judging.tighten_rules(before, own_level);
        judging.tighten_scan(before);
        let mut kept = Vec::new();
        for set in &head.sets {
            let old_name = set.base_name.as_deref().unwrap_or(set.name());
            kept.push(old_name);
            if let Some((old, new)) =
                before.sets.get(old_name).zip(judging.policy.sets.get_mut(set.name()))
            {
                judging.base_gates.insert(set.name().to_owned(), old.gate.clone());
                let mut loosened = tighten_set(new, old);
                loosened.extend(dropped_graders(project, set));
                let of_set = |what| Loosening { set: Some(set.name().to_owned()), what };
                judging.loosenings.extend(loosened.into_iter().map(of_set));
            }
        }
        for old in base.snapshot.sets.iter().filter(|old| !kept.contains(&old.name())) {
            judging.note(format!("drops the set {}", code(old.name())));
            judging.policy.sets.insert(old.name().to_owned(), old.policy.clone());
            let as_now = head.load_set(old.name(), &old.policy, Some(&base.snapshot));
            judging.dropped.push(as_now.map_or_else(|_| Arc::clone(old), Arc::new));
        }
        // A change to the policy alone is judged by its own, so a team can always unblock itself.
        if project.authored().all(|name| project.home.owns(name)) {
            return Self { loosenings: judging.loosenings, ..Self::by(&head.policy) };
        }
        judging.is_stricter = !judging.loosenings.is_empty();
        judging
    }

    fn note(&mut self, what: String) {
        self.loosenings.push(Loosening { set: None, what });
    }

    fn tighten_rules(&mut self, before: &Policy, own_level: fn(&str) -> RuleSetting) {
        let named: Vec<_> = before.rules.keys().chain(self.policy.rules.keys()).cloned().collect();
        for rule in named {
            let level =
                |policy: &Policy| policy.rules.get(&rule).copied().unwrap_or(own_level(&rule));
            if level(&self.policy) < level(before) {
                self.note(format!("lowers the level of {}", code(&rule)));
                self.policy.rules.insert(rule.clone(), level(before));
            }
        }
    }

    fn tighten_scan(&mut self, before: &Policy) {
        let (old, new) = (&before.scan, self.policy.scan.clone());
        for pattern in new.exclude.iter().filter(|pattern| !old.exclude.contains(pattern)) {
            self.note(format!("excludes {} from the scan", code(pattern)));
            self.base_exclude = Some(old.exclude.clone());
        }
        for pattern in old.extra.iter().filter(|pattern| !new.extra.contains(pattern)) {
            self.note(format!("no longer scans {}", code(pattern)));
        }
        self.policy.scan.extra = union(&new.extra, &old.extra);
    }
}

fn union(first: &[String], second: &[String]) -> OneOrMany {
    let rest = second.iter().filter(|item| !first.contains(item));
    OneOrMany::Many(first.iter().chain(rest).cloned().collect())
}

/// Graders that still exist but no longer join the hash.
fn dropped_graders(project: &Project, set: &EvalSet) -> Vec<String> {
    let before = project.base_of(set).into_iter().flat_map(|old| &old.files.graders);
    before
        .filter(|name| !set.files.graders.contains(*name) && project.head.tree.get(name).is_some())
        .map(|name| format!("stops tracking the grader {}", code(name)))
        .collect()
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
    if old.variant.is_some() && new.variant != old.variant {
        loosened.push("scores another `variant`".to_owned());
    }
    if let Some(patterns) = &new.watch {
        let widest = old.watch.as_ref().map(|old| union(patterns, old));
        if widest.as_ref().is_none_or(|widest| widest.len() > patterns.len()) {
            loosened.push("narrows `watch`".to_owned());
            new.watch = widest;
        }
    }
    loosened
}
