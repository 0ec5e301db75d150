//! Loads the policy, the lock and the sets of head and of the base.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::files::{Loaded, named_files};
use super::sides::{Sides, name_in};
use super::{Base, EvalSet, Home};
use crate::cases::Case;
use crate::config::{Policy, SetPolicy};
use crate::formats::decode;
use crate::lock::{Lock, NewerFormat, SetLock};
use crate::source::{Entry, Kind, Tree, Unavailable};
use crate::split::Split;
use crate::wording::code;

/// One side of a change.
pub struct Snapshot {
    pub tree: Arc<Tree>,
    pub policy: Policy,
    pub lock: Lock,
    /// By name.
    pub sets: Vec<Arc<EvalSet>>,
}

impl Snapshot {
    pub fn set(&self, name: &str) -> Option<&Arc<EvalSet>> {
        self.sets.iter().find(|set| set.name() == name)
    }

    pub fn lock_of(&self, set: &EvalSet) -> Option<&SetLock> {
        self.lock.sets.get(set.lock_name.as_ref()?)
    }

    /// Puts each of a set's cases on the given side.
    pub fn place(&mut self, name: &str, splits: &[Split]) {
        let Some(set) = self.sets.iter_mut().find(|set| set.name() == name) else { return };
        if set.unplaced.is_empty() && set.cases.cases.iter().map(|case| &case.split).eq(splits) {
            return;
        }
        let set = Arc::make_mut(set);
        set.unplaced.clear();
        set.cases.move_to(splits);
    }

    /// Reads a set from this side's files. `earlier` is the side that it was changed from.
    pub fn load_set(
        &self,
        name: &str,
        policy: &SetPolicy,
        earlier: Option<&Self>,
    ) -> Result<EvalSet> {
        let mut loaded = Loaded::read(&self.tree, policy)?;
        let find = |side: &Self| {
            name_in(&side.lock, name, &loaded.cases, |name| self.policy.sets.contains_key(name))
        };
        let (lock_name, base_name) = (find(self), earlier.and_then(find));
        let own = lock_name.as_ref().map(|name| &self.lock.sets[name]);
        let inherited = earlier.zip(base_name.as_ref()).map(|(side, name)| &side.lock.sets[name]);
        let mut unplaced = Vec::new();
        if !loaded.files_decide() {
            let base = earlier.zip(base_name.as_deref());
            let before = || self.cases_before(policy, base);
            unplaced =
                Sides::new(own.into_iter().chain(inherited)).place(&mut loaded.cases, before);
        }
        let mut set =
            EvalSet { unplaced, lock_name, base_name, ..EvalSet::new(name, policy, loaded) };
        set.cases.version = own.map(|lock| lock.version);
        Ok(set)
    }

    /// The versions of a set that an edited case may descend from: the last commit's, the one
    /// being merged in, and the base's. One that cannot be read has no case to hand down.
    fn cases_before(&self, policy: &SetPolicy, base: Option<(&Self, &str)>) -> Vec<Case> {
        let repository = &self.tree.repository;
        let mut cases = Vec::new();
        let mut read = BTreeSet::new();
        let mut add = |tree: &Tree, policy: &SetPolicy| {
            let names = named_files(tree, policy).unwrap_or_default();
            let ids: Vec<_> = names.keys().map(|name| tree.get(name)?.id.clone()).collect();
            if read.insert(ids)
                && let Ok(loaded) = Loaded::read(tree, policy)
            {
                cases.extend(loaded.cases);
            }
        };
        if let Some((side, name)) = base {
            add(&side.tree, side.policy.sets.get(name).unwrap_or(policy));
        }
        for name in ["HEAD", "MERGE_HEAD"].into_iter().filter(|_| self.tree.revision.is_none()) {
            if let Ok(Some(commit)) = repository.find(name)
                && let Ok(tree) = Tree::of_commit(repository, &commit)
            {
                add(&tree, policy);
            }
        }
        cases
    }
}

pub(super) fn load(
    home: &Home,
    policy: Policy,
    head_tree: Tree,
    base_tree: Option<Tree>,
) -> Result<(Snapshot, Option<Base>)> {
    let lock = home.lock_on_disk()?;
    let mut head = Snapshot { tree: Arc::new(head_tree), policy, lock, sets: Vec::new() };
    let mut base = base_tree.map(|tree| Base::without_sets(home, &head.tree, tree)).transpose()?;

    let earlier = base.as_ref().map(|base| &base.snapshot);
    for (name, policy) in &head.policy.sets {
        let set = head.load_set(name, policy, earlier)?;
        head.sets.push(Arc::new(set));
    }
    if let Some(base) = &mut base {
        base.load_sets(home, &head)?;
    }
    Ok((head, base))
}

fn parse_lock(file: &str, bytes: Option<Vec<u8>>) -> Result<Lock> {
    bytes.map_or_else(|| Ok(Lock::default()), |bytes| Lock::parse(file, &decode(&bytes)))
}

impl Base {
    fn without_sets(home: &Home, head: &Tree, tree: Tree) -> Result<Self> {
        let revision = tree.revision.clone().context("the base is a commit")?;
        let on_base = || format!("on the base ({:.7})", revision.commit);
        let lock = parse_lock(&home.lock_file, tree.read_named(&home.lock_file)?);
        let policy_text = tree.read_named(&home.policy_file)?.unwrap_or_default();
        let mut faults = Vec::new();
        let policy =
            tolerate(Policy::parse(&home.policy_file, &decode(&policy_text)), &mut faults)?;
        let lock = match lock {
            // Only a newer heldout can mend this one.
            Err(error) if error.is::<NewerFormat>() => return Err(error.context(on_base())),
            lock => tolerate(lock, &mut faults)?,
        };
        let differs = |from: &Tree, to: &Tree| {
            let same =
                |entry: &&Entry| to.get(&entry.name).is_some_and(|other| other.id == entry.id);
            from.entries().iter().filter(|e| !same(e)).map(|e| e.name.clone()).collect::<Vec<_>>()
        };
        let changed = differs(head, &tree).into_iter().chain(differs(&tree, head)).collect();
        let snapshot = Snapshot {
            tree: Arc::new(tree),
            policy: policy.unwrap_or_default(),
            lock: lock.unwrap_or_default(),
            sets: Vec::new(),
        };
        Ok(Self { revision, snapshot, changed, faults })
    }

    /// Whether the base's set must be head's, so that it need not be read again.
    fn leaves_alone(&self, home: &Home, set: &EvalSet) -> bool {
        let tree = &self.snapshot.tree;
        let same = |file: &String| {
            !self.changed.contains(file) && tree.get(file).is_some_and(|e| e.kind == Kind::File)
        };
        // A deleted file is in none of head's lists, but a glob may have matched it.
        let policy = &set.policy;
        let lists = [&policy.cases, &policy.held_out, &policy.regression, &policy.graders];
        let named = tree.globs(&lists.map(|list| &list[..]).concat());
        same(&home.lock_file)
            && set.files.all().all(same)
            && set.files.cases.len() == set.files.named.len()
            && named.is_ok_and(|globs| !self.changed.iter().any(|file| globs.matches(file)))
    }

    fn load_sets(&mut self, home: &Home, head: &Snapshot) -> Result<()> {
        let side = &self.snapshot;
        let mut sets = Vec::new();
        for (name, policy) in &side.policy.sets {
            let untouched =
                |set: &&Arc<EvalSet>| set.policy == *policy && self.leaves_alone(home, set);
            if let Some(set) = head.set(name).filter(untouched) {
                sets.push(Arc::clone(set));
                continue;
            }
            let set = side.load_set(name, policy, None);
            let set = set.with_context(|| format!("in set {} on the base", code(name)));
            sets.extend(tolerate(set, &mut self.faults)?.map(Arc::new));
        }
        self.snapshot.sets = sets;
        Ok(())
    }
}

/// What is wrong on the base is noted, but what could not be fetched from it stops the command.
fn tolerate<T>(result: Result<T>, faults: &mut Vec<String>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is::<Unavailable>() => Err(error),
        Err(error) => {
            faults.push(format!("{error:#}"));
            Ok(None)
        }
    }
}
