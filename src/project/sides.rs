//! Which side each case is on, where the lock decides.

use foldhash::{HashMap, HashSet};

use super::diff::pair_up;
use crate::cases::Case;
use crate::lock::{Lock, SetLock};
use crate::split::Split;

/// A set's locks, head's first, ready to be asked about a case.
pub(super) struct Sides<'a>(Vec<Known<'a>>);

struct Known<'a> {
    lock: &'a SetLock,
    by_fingerprint: HashMap<&'a str, Split>,
}

impl<'a> Sides<'a> {
    pub fn new(locks: impl IntoIterator<Item = &'a SetLock>) -> Self {
        Self(locks.into_iter().map(Known::new).collect())
    }

    /// The input counts for more than the id, because ids get renumbered.
    fn of(&self, case: &Case) -> Option<Split> {
        let ask = |question: fn(&Known<'a>, &Case) -> Option<Split>| {
            self.0.iter().find_map(|known| question(known, case))
        };
        ask(Known::by_both).or_else(|| ask(Known::by_input)).or_else(|| ask(Known::by_id))
    }

    /// Puts the cases on their sides, and returns the positions of those that have none yet.
    /// An edit changes a derived id, so such a case is known only by its `origin` on the base,
    /// or by likeness to an `earlier` one.
    pub fn place<'b>(
        &self,
        cases: &mut [Case],
        origin: impl Fn(usize) -> Option<&'b Case>,
        earlier: impl FnOnce() -> Vec<Case>,
    ) -> Vec<usize> {
        let mut unknown = Vec::new();
        for (position, case) in cases.iter_mut().enumerate() {
            match self.of(case).or_else(|| self.of(origin(position)?)) {
                _ if case.split == Split::Regression => {}
                Some(split) => case.split = split,
                None => unknown.push(position),
            }
        }
        if unknown.is_empty() || self.0.is_empty() {
            return unknown;
        }
        let earlier = earlier();
        let mut present: HashSet<_> = cases.iter().map(|case| &case.fingerprint).collect();
        let gone: Vec<_> = earlier
            .iter()
            .filter(|case| self.of(case).is_some() && present.insert(&case.fingerprint))
            .collect();
        let candidates: Vec<_> = unknown.iter().map(|&position| &cases[position]).collect();
        let inherited: Vec<_> =
            pair_up(&gone, &candidates).into_iter().map(|old| self.of(gone[old?])).collect();
        let unplaced = unknown.into_iter().zip(inherited).filter_map(|(position, split)| {
            cases[position].split = split.unwrap_or(Split::Dev);
            split.is_none().then_some(position)
        });
        unplaced.collect()
    }
}

impl<'a> Known<'a> {
    fn new(lock: &'a SetLock) -> Self {
        let held = lock.held_out.values().map(|held| (held.fingerprint.as_str(), Split::HeldOut));
        let seen = lock.seen.iter().flat_map(|(id, fingerprints)| {
            fingerprints.iter().map(|fingerprint| (fingerprint.as_str(), open_side(lock, id)))
        });
        Self { lock, by_fingerprint: held.chain(seen).collect() }
    }

    fn by_both(&self, case: &Case) -> Option<Split> {
        let lock = self.lock;
        if lock.held_out.get(&case.id).is_some_and(|held| held.fingerprint == case.fingerprint) {
            return Some(Split::HeldOut);
        }
        lock.seen.get(&case.id)?.contains(&case.fingerprint).then(|| open_side(lock, &case.id))
    }

    fn by_input(&self, case: &Case) -> Option<Split> {
        self.by_fingerprint.get(case.fingerprint.as_str()).copied()
    }

    fn by_id(&self, case: &Case) -> Option<Split> {
        if self.lock.held_out.contains_key(&case.id) {
            return Some(Split::HeldOut);
        }
        self.lock.seen.contains_key(&case.id).then(|| open_side(self.lock, &case.id))
    }
}

fn open_side(lock: &SetLock, id: &str) -> Split {
    if lock.regression.contains(id) { Split::Regression } else { Split::Dev }
}

/// A set's name in a lock: its own, or else that of the entry which no set `is_named` for and
/// which knows most of its cases.
pub(super) fn name_in(
    lock: &Lock,
    name: &str,
    cases: &[Case],
    is_named: impl Fn(&str) -> bool,
) -> Option<String> {
    if lock.sets.contains_key(name) {
        return Some(name.to_owned());
    }
    let orphans = lock.sets.iter().filter(|(name, _)| !is_named(name));
    let shared = orphans.map(|(name, entry)| {
        let known = Known::new(entry);
        (cases.iter().filter(|case| known.by_input(case).is_some()).count(), name)
    });
    shared.max().filter(|(count, _)| *count > 0).map(|(_, name)| name.clone())
}
