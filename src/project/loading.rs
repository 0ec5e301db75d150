//! Loads head and the base side by side, and reads nothing twice.

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Base, ProjectRoot, Snapshot};
use crate::evalset::lock::{Lock, NewerFormat};
use crate::evalset::sealed::{self, Key};
use crate::evalset::{Case, EvalSet, LoadedSet};
use crate::formats::decode;
use crate::policy::{Policy, SetPolicy};
use crate::repo::{Entry, EntryKind, Globs, Tree, Unavailable};
use crate::text::{code, paths};

pub(super) fn load(
    root: &ProjectRoot,
    policy: Policy,
    head_tree: Tree,
    base_tree: Option<Tree>,
) -> Result<(Snapshot, Option<Base>)> {
    let read_head = || -> Result<_> {
        let sets = policy.sets.values().map(|set| LoadedSet::read(&head_tree, set));
        Ok((root.lock_on_disk()?, sets.collect::<Result<Vec<_>>>()?))
    };
    let read_base = |tree| -> Result<_> {
        let mut base = Base::without_sets(root, &head_tree, tree)?;
        let is_touched = |name: &str, set: &SetPolicy| {
            policy.sets.get(name) != Some(set) || base.touches(root, set)
        };
        let touched = base.snapshot.policy.sets.iter().filter(|(name, set)| is_touched(name, set));
        let touched: Vec<_> = touched.map(|(name, _)| name.clone()).collect();
        touched.iter().try_for_each(|name| base.load_set(name))?;
        Ok((base, touched))
    };
    let (of_head, of_base) = rayon::join(read_head, || base_tree.map(read_base).transpose());
    let ((lock, loaded), of_base) = (of_head?, of_base?);

    let mut head = Snapshot { tree: Arc::new(head_tree), policy, lock, sets: Vec::new() };
    let earlier = of_base.as_ref().map(|(base, _)| &base.snapshot);
    for ((name, policy), loaded) in head.policy.sets.iter().zip(loaded) {
        let set = head.settle_set(name, policy, loaded, earlier);
        head.sets.push(Arc::new(set));
    }
    let Some((mut base, touched)) = of_base else { return Ok((head, None)) };
    for set in &head.sets {
        let name = set.name();
        if !base.snapshot.policy.sets.contains_key(name)
            || touched.iter().any(|other| other == name)
        {
            continue;
        }
        match base.leaves_alone(set) {
            true => base.snapshot.sets.push(Arc::clone(set)),
            false => base.load_set(name)?,
        }
    }
    unlock_base(&mut base.snapshot, &head)?;
    Ok((head, Some(base)))
}

/// Gives the base's sealed cases their content, from head where that has the same case. One that
/// the key does not open stays locked: the change may be the one that brings a new key.
fn unlock_base(base: &mut Snapshot, head: &Snapshot) -> Result<()> {
    let mut sets =
        base.sets.iter_mut().filter(|set| set.cases.iter().any(Case::is_locked)).peekable();
    let Some(key) = sets.peek().and_then(|_| Key::given().transpose()).transpose()? else {
        return Ok(());
    };
    let sealed = head.sets.iter().flat_map(|set| &set.cases).filter(|it| it.row.sealed.is_some());
    let known: foldhash::HashMap<_, _> = sealed.map(|case| (case.digest, &case.row)).collect();
    for set in sets {
        Arc::make_mut(set).cases.cases.par_iter_mut().filter(|it| it.is_locked()).for_each(
            |case| {
                let row = known.get(&case.digest).map(|row| Arc::clone(row));
                if let Some(row) = row.or_else(|| Some(sealed::unlock(case, key).ok()?.row)) {
                    case.row = row;
                }
            },
        );
    }
    Ok(())
}

fn parse_lock(file: &str, bytes: Option<Vec<u8>>) -> Result<Lock> {
    bytes.map_or_else(|| Ok(Lock::default()), |bytes| Lock::parse(file, &decode(&bytes)))
}

impl Base {
    fn without_sets(root: &ProjectRoot, head: &Tree, tree: Tree) -> Result<Self> {
        let revision = tree.revision.clone().context("the base is a commit")?;
        let on_base = || format!("on the base ({:.7})", revision.commit);
        let lock = parse_lock(&root.lock_file, tree.read_named(&root.lock_file)?);
        let policy_text = tree.read_named(&root.policy_file)?.unwrap_or_default();
        let mut errors = Vec::new();
        let policy =
            tolerate(Policy::parse(&root.policy_file, &decode(&policy_text)), &mut errors)?;
        let lock = match lock {
            // Only a newer heldout can fix this one.
            Err(error) if error.is::<NewerFormat>() => return Err(error.context(on_base())),
            lock => tolerate(lock, &mut errors)?,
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
        Ok(Self { revision, snapshot, changed, errors })
    }

    /// Whether the change is to the lock, or to a file that a set's policy names.
    fn touches(&self, root: &ProjectRoot, policy: &SetPolicy) -> bool {
        let SetPolicy { cases, held_out, regression, graders, pull_from, .. } = policy;
        let lists = [cases, held_out, regression, graders, pull_from];
        let is_untouched = |globs: Globs| !self.changed.iter().any(|file| globs.matches(file));
        let is_sealed = |file: &String| policy.sealed.as_deref() == Some(paths::folder_of(file));
        self.changed.contains(&root.lock_file)
            || self.changed.iter().any(is_sealed)
            || !lists.iter().all(|list| self.snapshot.tree.globs(list).is_ok_and(is_untouched))
    }

    /// Whether an untouched set must be the same on the base, so that it need not be read again.
    /// A link or a reference may lead to a file that changed, and only the hash shows one that is gone.
    fn leaves_alone(&self, set: &EvalSet) -> bool {
        let tree = &self.snapshot.tree;
        let same = |file: &String| {
            !self.changed.contains(file)
                && tree.get(file).is_some_and(|e| e.kind == EntryKind::File)
        };
        let (files, has_recipients) = (&set.files, usize::from(set.files.recipients.is_some()));
        self.snapshot.lock_of(set).is_some_and(|lock| lock.hash == set.cases.hash)
            && files.all().all(same)
            && files.cases.len() == files.named.len() + files.sealed.len() + has_recipients
    }

    fn load_set(&mut self, name: &str) -> Result<()> {
        if super::deleted::has_no_files(&self.snapshot.tree, &self.snapshot.policy.sets[name]) {
            return Ok(());
        }
        let set = self.snapshot.load_set(name, &self.snapshot.policy.sets[name], None);
        let set = set.with_context(|| format!("in set {} on the base", code(name)));
        self.snapshot.sets.extend(tolerate(set, &mut self.errors)?.map(Arc::new));
        Ok(())
    }
}

/// What is wrong on the base is noted, but what could not be fetched from it stops the command.
fn tolerate<T>(result: Result<T>, errors: &mut Vec<String>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is::<Unavailable>() => Err(error),
        Err(error) => {
            errors.push(format!("{error:#}"));
            Ok(None)
        }
    }
}
