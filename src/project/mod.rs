//! A repository's eval sets, as head has them and as the base had them.

mod corpus;
mod root;
pub mod own_files;
mod diff;
mod deleted;
mod loading;
mod snapshot;
mod watched;
pub mod agents;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};

pub use diff::Diff;
pub use root::ProjectRoot;
pub use snapshot::Snapshot;
pub use watched::{Unlisted, WarnOnly};

use crate::evalset::EvalSet;
use crate::evalset::lock::{Fingerprint, SetLock};
use crate::leaks::Secrets;
use crate::policy::{GatePolicy, OneOrMany, Policy, SetPolicy};
use crate::repo::{Repository, Revision, Tree};
use crate::text::{code, some_of};

pub struct Project {
    pub root: ProjectRoot,
    /// The commit that is checked out, if there is one yet.
    pub commit: Option<String>,
    pub head: Snapshot,
    pub base: Option<Base>,
    pub effective: EffectivePolicy,
    /// The sets that the policy names, but whose files are all deleted. Head's policy lacks them.
    pub deleted_sets: Vec<String>,
}

/// The policy that judges. It is head's own, unless the gate has made it stricter.
#[derive(Default)]
pub struct EffectivePolicy {
    pub policy: Policy,
    /// The base's `exclude`, where a file must be in that too to go unscanned.
    pub base_exclude: Option<OneOrMany>,
    /// The same for `warn-only`.
    pub base_warn_only: Option<OneOrMany>,
    /// Sets that the change drops from the policy, and that are judged all the same.
    pub dropped: Vec<Arc<EvalSet>>,
    /// The base's gate of each set, where the stricter of the two judges.
    pub base_gates: BTreeMap<String, GatePolicy>,
    pub loosenings: Vec<Loosening>,
}

pub struct Loosening {
    pub set: Option<String>,
    /// Completes "This change …".
    pub what: String,
    /// Whether the base's setting judges this change in its place.
    pub is_undone: bool,
}

pub struct Base {
    pub revision: Revision,
    /// Without a policy or sets where this change adopts heldout.
    pub snapshot: Snapshot,
    /// The files that this change adds, removes or edits.
    pub changed: BTreeSet<String>,
    /// What could not be understood on the base. The change that fixes it must be able to pass.
    pub errors: Vec<String>,
}

impl Project {
    /// `find_base` runs beside the listing of the work tree, since both only wait for git.
    pub fn open(
        root: ProjectRoot,
        mut policy: Policy,
        find_base: impl FnOnce(&Repository) -> Result<Option<Revision>> + Send,
    ) -> Result<Self> {
        let repository = &root.repository;
        let ((head_tree, commit), base_tree) = rayon::join(
            || (Tree::of_work_tree(repository), repository.head()),
            || find_base(repository)?.map(|base| Tree::of_commit(repository, &base)).transpose(),
        );
        let (head_tree, base_tree) = (head_tree?, base_tree?);
        let deleted_sets = deleted::take_sets(&root, &mut policy, &head_tree, base_tree.as_ref())?;
        let (head, base) = loading::load(&root, policy, head_tree, base_tree)?;
        let effective = EffectivePolicy { policy: head.policy.clone(), ..Default::default() };
        Ok(Self {
            commit: commit?.map(|head| head.commit),
            root,
            head,
            base,
            effective,
            deleted_sets,
        })
    }

    /// Head's sets, and those that the change drops but that are still judged.
    pub fn judged_sets(&self) -> impl Iterator<Item = &Arc<EvalSet>> {
        self.head.sets.iter().chain(&self.effective.dropped)
    }

    /// A set's part of the policy that judges.
    pub fn policy_of<'a>(&'a self, set: &'a EvalSet) -> &'a SetPolicy {
        self.effective.policy.sets.get(set.name()).unwrap_or(&set.policy)
    }

    /// Every case that is held out, may yet be, or was held out until this change removed or
    /// edited it.
    pub fn secrets(&self) -> Secrets<'_> {
        let mut cases = Vec::new();
        for set in self.judged_sets() {
            cases.extend(set.cases.held_out().chain(set.unplaced.iter().map(|i| &set.cases[*i])));
            if let Some(base) = self.base_of(set) {
                cases.extend(Diff::new(base, set).lost_inputs().filter(|it| !it.split.is_open()));
            }
        }
        Secrets(cases)
    }

    /// The set that `--set` names, or else all of them.
    pub fn sets(&self, only: Option<&str>) -> Result<Vec<&Arc<EvalSet>>> {
        let all = &self.head.sets;
        let chosen: Vec<_> = all.iter().filter(|s| only.is_none_or(|n| s.name() == n)).collect();
        if let (Some(name), []) = (only, &chosen[..]) {
            let known = some_of(all.iter().map(|set| set.name()), 20);
            bail!("the policy has no set {}. Its sets are: {known}.", code(name));
        }
        Ok(chosen)
    }

    /// The one set that a command is about.
    pub fn one_set(&self, name: Option<&str>) -> Result<&Arc<EvalSet>> {
        match self.sets(name)?[..] {
            [only] => Ok(only),
            [] => bail!("the policy has no set. Add `[sets.NAME]` with `cases = [\"FILE\"]`."),
            ref all => {
                let known = some_of(all.iter().map(|set| set.name()), 20);
                bail!("the policy has several sets. Choose one with `--set`: {known}.")
            }
        }
    }

    /// What the base's lock says of a set, under whatever name it had there.
    pub fn base_lock_of(&self, set: &EvalSet) -> Option<&SetLock> {
        self.base.as_ref()?.snapshot.lock.sets.get(set.base_name.as_ref()?)
    }

    /// A set as the base had it, under whatever name.
    pub fn base_of(&self, set: &EvalSet) -> Option<&Arc<EvalSet>> {
        self.base.as_ref()?.snapshot.set(set.base_name.as_deref().unwrap_or(set.name()))
    }

    /// Head, then the base if there is one.
    pub fn sides(&self) -> impl Iterator<Item = &Snapshot> {
        std::iter::once(&self.head).chain(self.base.as_ref().map(|base| &base.snapshot))
    }

    /// The fingerprint of every case that either lock knows to have been open.
    pub fn ever_open(&self) -> impl Iterator<Item = Fingerprint> {
        self.sides().flat_map(|side| side.lock.seen()).map(|(fingerprint, _)| fingerprint)
    }

    /// The files that the change is made of. Where nothing is edited, the change is what has been
    /// committed, and untracked files are only what a build left lying about.
    pub fn authored(&self) -> impl Iterator<Item = &String> {
        let tree = &self.head.tree;
        let is_editing = tree.entries().iter().any(|entry| entry.tracked && entry.id.is_none());
        let changed = self.base.iter().flat_map(|base| &base.changed);
        changed.filter(move |name| is_editing || tree.get(name).is_none_or(|entry| entry.tracked))
    }

    /// The base, unless it has no policy to differ from.
    pub fn base_with_policy(&self) -> Option<&Base> {
        self.base.as_ref().filter(|base| base.snapshot.tree.get(&self.root.policy_file).is_some())
    }
}
