//! Builds the lock that describes the sets as they are now.

use anyhow::Result;
use foldhash::HashMap;

use crate::evalset::lock::{self, Fingerprint, Held, Lock, SetLock};
use crate::evalset::{Case, EvalSet, Split};
use crate::project::{Diff, Project};
use crate::scores::Watch;
use crate::text::{code, count, some_of};

pub struct LockBuilder<'a> {
    project: &'a Project,
    /// The lock at the tip of the base's branch, whose version numbers are taken too.
    tip: Option<&'a Lock>,
    pub lock: Lock,
}

impl<'a> LockBuilder<'a> {
    pub fn new(project: &'a Project, tip: Option<&'a Lock>) -> Self {
        let mut lock = Lock { conflict: None, ..project.head.lock.clone() };
        // A set that has left the policy still has a history.
        let is_continued = |name: &String| {
            project.head.sets.iter().any(|set| set.base_name.as_ref() == Some(name))
        };
        let on_base = project.base.iter().flat_map(|base| &base.snapshot.lock.sets);
        for (name, entry) in on_base.filter(|(name, _)| !is_continued(name)) {
            lock.sets.entry(name.clone()).or_insert_with(|| entry.clone()).merge_history(entry);
        }
        Self { project, tip, lock }
    }

    /// Returns the cases that no lock held out before.
    pub fn record<'s>(&mut self, set: &'s EvalSet) -> Vec<&'s Case> {
        let (own, base) = (self.project.head.lock_of(set), self.project.base_lock_of(set));
        let mut entry = own.cloned().unwrap_or_default();
        if let Some(base) = base {
            entry.merge_history(base);
        }
        entry.version = self.version(set, &entry, &set.cases.hash);
        entry.hash.clone_from(&set.cases.hash);
        entry.conflicting_versions.clear();
        // Only `pull` may say that the snapshot is of newer sources.
        entry.pulled =
            set.files.sources.as_ref().map(|now| entry.pulled.take().unwrap_or(now.clone()));

        let earlier = HeldOutHistory::new(own.into_iter().chain(base));
        let diff = self.project.base_of(set).map(|base| Diff::new(base, set));
        let (today, mut newly_held) = (lock::today(), Vec::new());
        entry.held_out.clear();
        entry.regression.clear();
        let not_pulled = std::mem::take(&mut entry.not_pulled);
        for (position, case) in set.cases.iter().enumerate() {
            let (id, fingerprint) = (case.id.clone(), case.fingerprint);
            // A sealed case is taken out of the code, so the snapshot is all that has it once it is open.
            let is_unsealed = case.split.is_open() && case.row.sealed.is_some();
            if not_pulled.contains(&id) || is_unsealed && !set.policy.pull_from.is_empty() {
                entry.not_pulled.insert(id.clone());
            }
            if case.split == Split::HeldOut {
                let origin = || earlier.of(diff.as_ref()?.origin(position)?);
                let held = earlier.of(case).or_else(origin).cloned().unwrap_or_else(|| {
                    newly_held.push(case);
                    Held { since: today, version: entry.version, fingerprint, watch_changed: false }
                });
                entry.held_out.insert(id, Held { fingerprint, ..held });
                continue;
            }
            if case.split == Split::Regression {
                entry.regression.insert(id.clone());
            }
            entry.seen.entry(id).or_default().insert(fingerprint);
        }
        if let Some(old_name) = &set.lock_name {
            self.lock.sets.remove(old_name);
        }
        self.lock.sets.insert(set.name().to_owned(), entry);
        newly_held
    }

    /// Notes that these cases of a recorded set came with a change to a `watch` file, if they did.
    pub fn note_watch_change(&mut self, set: &EvalSet, cases: &[&Case]) -> Result<Option<String>> {
        if cases.is_empty() || self.project.base_lock_of(set).is_none() {
            return Ok(None);
        }
        let (mut changed, warn_only) =
            (Watch::own(self.project, set, &[])?.changed(), self.project.warn_only()?);
        // Every pulled case comes with a change to the file that defines it.
        changed.retain(|file| !warn_only.covers(file) && !set.files.pull_from.contains(*file));
        let entry = self.lock.sets.get_mut(set.name()).filter(|_| !changed.is_empty());
        let Some(entry) = entry else { return Ok(None) };
        for case in cases {
            entry.held_out.entry(case.id.clone()).and_modify(|held| held.watch_changed = true);
        }
        Ok(Some(format!(
            "The lock notes that {} of {} came with a change to {}. If you tuned on the new cases, \
             run `heldout bump --open`.",
            count(cases.len(), "held-out case"),
            code(set.name()),
            some_of(changed, 3)
        )))
    }

    /// Notes that these cases of a recorded set did not come from its `pull` command, if it has one.
    pub fn note_not_pulled(&mut self, set: &EvalSet, cases: &[&Case]) {
        if let Some(entry) =
            self.lock.sets.get_mut(set.name()).filter(|_| set.policy.pull.is_some())
        {
            entry.not_pulled.extend(cases.iter().map(|case| case.id.clone()));
        }
    }

    /// Remembers a case of a recorded set as seen, though the set no longer has it.
    pub fn note_seen(&mut self, set: &str, case: &Case) {
        if let Some(entry) = self.lock.sets.get_mut(set) {
            entry.seen.entry(case.id.clone()).or_default().insert(case.fingerprint);
        }
    }

    /// The lowest version that has never meant another hash, and is no lower than any before it.
    fn version(&self, set: &EvalSet, entry: &SetLock, hash: &str) -> u64 {
        let (own, base) = (self.project.head.lock_of(set), self.project.base_lock_of(set));
        let mut taken: Vec<(u64, &str)> = Vec::new();
        taken.extend(
            entry.conflicting_versions.iter().map(|(version, hash)| (*version, hash.as_str())),
        );
        taken.extend(entry.readings.iter().map(|reading| (reading.version, reading.hash.as_str())));
        // A branch may reuse its own new version, as long as there is a base to count from.
        taken.extend(base.or(own).map(|lock| (lock.version, lock.hash.as_str())));
        if base.is_none_or(|base| base.hash != hash) {
            let name = set.base_name.as_deref().unwrap_or(set.name());
            let tip = self.tip.and_then(|tip| tip.sets.get(name));
            taken.extend(tip.map(|lock| (lock.version, lock.hash.as_str())));
        }
        let floors = taken.into_iter().map(|(version, its)| version + u64::from(its != hash));
        floors.chain([entry.version, 1]).max().unwrap_or(1)
    }
}

/// Since when the locks have held each case out.
struct HeldOutHistory<'a> {
    by_input: HashMap<Fingerprint, &'a Held>,
    by_id: HashMap<&'a String, &'a Held>,
}

impl<'a> HeldOutHistory<'a> {
    fn new(locks: impl DoubleEndedIterator<Item = &'a SetLock>) -> Self {
        let held = locks.rev().flat_map(|lock| &lock.held_out);
        let (by_input, by_id) =
            held.map(|(id, held)| ((held.fingerprint, held), (id, held))).unzip();
        Self { by_input, by_id }
    }

    fn of(&self, case: &Case) -> Option<&'a Held> {
        self.by_input.get(&case.fingerprint).or_else(|| self.by_id.get(&case.id)).copied()
    }
}
