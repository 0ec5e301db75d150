//! A repository's eval sets, as head has them and as the base had them.

pub mod diff;
mod eval_set;
mod files;
mod sides;
mod snapshot;
pub mod strictness;
mod watch;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

pub use eval_set::EvalSet;
pub use files::{SetFiles, read_file};
pub use snapshot::Snapshot;
pub use watch::Watch;

use crate::config;
use crate::lock::{Lock, NewerFormat, SetLock};
use crate::source::{Repository, Revision, Tree, names};
use crate::wording::{code, some_of};

/// Where a policy is, found before anything is read.
#[derive(Clone)]
pub struct Home {
    pub repository: Repository,
    pub policy_file: String,
    pub lock_file: String,
}

impl Home {
    /// The named policy, or else the nearest `heldout.toml` from here up.
    pub fn find(config: Option<&Path>) -> Result<Self> {
        if let Some(path) = config {
            if !path.is_file() {
                let path = code(path.to_string_lossy());
                bail!("there is no policy at {path}. Correct the path, or run `heldout init`.");
            }
            return Self::at(path);
        }
        let here = std::env::current_dir()?;
        for folder in here.ancestors() {
            if folder.join(config::FILE_NAME).exists() {
                return Self::at(&folder.join(config::FILE_NAME));
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        bail!("there is no `heldout.toml` here or above. Run `heldout init`, or pass `--config`.")
    }

    /// The place of a policy that need not exist yet.
    pub fn at(policy: &Path) -> Result<Self> {
        let path = std::path::absolute(policy)?;
        let name = Path::new(path.file_name().context("`--config` must name a file")?);
        Ok(Self {
            repository: Repository::around(path.parent().unwrap_or(&path))?,
            policy_file: names::of_path(name),
            lock_file: names::of_path(&name.with_extension("lock")),
        })
    }

    /// The lock as a commit has it. One that is missing or damaged there has no versions to count.
    pub fn lock_at(&self, revision: &Revision) -> Result<Lock> {
        let object = format!("{}:{}", revision.commit, self.repository.rooted(&self.lock_file));
        let text = revision.git.ask(&["cat-file", "blob", &object])?.unwrap_or_default();
        match Lock::parse(&self.lock_file, &text) {
            Err(error) if error.is::<NewerFormat>() => Err(error),
            lock => Ok(lock.unwrap_or_default()),
        }
    }

    /// Whether heldout itself keeps this file.
    pub fn owns(&self, name: &str) -> bool {
        name == self.policy_file
            || name == self.lock_file
            || name.split('/').any(|part| part == crate::source::write::STATE_FOLDER)
    }
}

pub struct Project {
    pub home: Home,
    /// The commit that is checked out, if there is one yet.
    pub commit: Option<String>,
    pub head: Snapshot,
    pub base: Option<Base>,
}

pub struct Base {
    pub revision: Revision,
    /// Without a policy or sets where this change adopts heldout.
    pub snapshot: Snapshot,
    /// The files that this change adds, removes or edits.
    pub changed: BTreeSet<String>,
    /// What could not be understood on the base. The change that mends it must be able to pass.
    pub faults: Vec<String>,
}

impl Project {
    /// `find_base` runs beside the listing of the work tree, since both only wait for git.
    pub fn open(
        home: Home,
        find_base: impl FnOnce(&Repository) -> Result<Option<Revision>> + Send,
    ) -> Result<Self> {
        let repository = &home.repository;
        let ((head_tree, commit), base_tree) = rayon::join(
            || (Tree::of_work_tree(repository), repository.head()),
            || find_base(repository)?.map(|base| Tree::of_commit(repository, &base)).transpose(),
        );
        let (head, base) = snapshot::load(&home, head_tree?, base_tree?)?;
        Ok(Self { commit: commit?.map(|head| head.commit), home, head, base })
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
    pub fn ever_open(&self) -> impl Iterator<Item = &str> {
        self.sides().flat_map(|side| side.lock.seen()).map(|(fingerprint, _)| fingerprint)
    }

    /// The base, unless it has no policy to differ from.
    pub fn governed_base(&self) -> Option<&Base> {
        self.base.as_ref().filter(|base| base.snapshot.tree.get(&self.home.policy_file).is_some())
    }
}
