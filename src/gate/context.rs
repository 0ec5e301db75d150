//! Everything that a rule may see. It is plain data: a rule can neither read files nor run git.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;

use super::copies::Copies;
use super::seen::{self, OnceOpen};
use crate::evalset::EvalSet;
use crate::evalset::lock::{self, Reading, SetLock};
use crate::leaks::{Leaks, SetCase};
use crate::policy::{CodeOwners, Policy, SetPolicy};
use crate::project::{Diff, Loosening, Project, Snapshot};
use crate::scores::{Comparison, release_fingerprints};

/// Why the gate is run.
#[derive(Clone, Default, PartialEq)]
pub enum Trigger {
    /// Head grew out of the base.
    #[default]
    Change,
    /// Head is to be released under this name. Its base may be on another branch.
    Release(String),
    /// Head has been tagged, and must have passed a release.
    Tag,
}

pub struct Context<'a> {
    /// None where a command only scans or compares. The rules about versions, splits and the
    /// policy then do not apply.
    pub trigger: Option<Trigger>,
    /// The policy that judges.
    pub policy: &'a Policy,
    pub sets: Vec<SetContext<'a>>,
    pub project: ProjectContext<'a>,
    pub base: Option<BaseContext<'a>>,
    pub leaks: Leaks<'a>,
    pub copies: Copies<'a>,
    pub once_open: Vec<OnceOpen<'a>>,
}

/// All empty for cases that were named with `--cases`.
#[derive(Default)]
pub struct ProjectContext<'a> {
    /// The policy's folder, from the root of the repository.
    pub folder: &'a str,
    pub policy_file: &'a str,
    pub lock_file: &'a str,
    /// The line of the lock's first merge conflict marker.
    pub lock_conflict: Option<u64>,
    pub owners: CodeOwners,
    pub loosenings: &'a [Loosening],
    /// The command that brings the lock up to date against this base.
    pub bump: &'a str,
    pub today: Date,
    /// Whether this is a run of the action that GitHub gives its secrets.
    pub should_have_key: bool,
}

pub struct BaseContext<'a> {
    /// False where this change adopts heldout.
    pub has_policy: bool,
    /// The base's files that this change leaves alone, and those that it edits or removes.
    pub unchanged: BTreeSet<&'a str>,
    pub edited: BTreeSet<&'a str>,
    /// The base, as if it were head. A finding that it has too is not new.
    pub context: Box<Context<'a>>,
}

pub struct SetContext<'a> {
    pub set: &'a EvalSet,
    /// The set's part of the policy that judges.
    pub policy: &'a SetPolicy,
    pub lock: Option<&'a SetLock>,
    pub base_lock: Option<&'a SetLock>,
    /// None without a base, or where the base lacks the set.
    pub diff: Option<Diff<'a>>,
    /// None where the command does not look at results.
    pub comparison: Option<Comparison>,
    /// Filled only for a release or a tag.
    pub history: ReleaseHistory,
}

#[derive(Default)]
pub struct ReleaseHistory {
    /// What a reading of the system as it is now may have as its `watch`. A new one gets the first.
    pub watch: [String; 2],
    pub readings: Vec<Reading>,
}

impl<'a> Context<'a> {
    /// Sets with no project around them.
    pub fn of_sets(policy: &'a Policy, sets: Vec<SetContext<'a>>) -> Self {
        Self {
            trigger: None,
            policy,
            sets,
            project: ProjectContext::default(),
            base: None,
            leaks: Leaks::default(),
            copies: Copies::default(),
            once_open: Vec::new(),
        }
    }

    /// What the whole gate knows of a project's files, sets and base.
    pub fn of_gate(
        project: &'a Project,
        sets: Vec<SetContext<'a>>,
        trigger: &Trigger,
        bump: &'a str,
    ) -> Self {
        let of_side = |side: &'a Snapshot, policy, sets: Vec<SetContext<'a>>, base| Self {
            trigger: Some(trigger.clone()),
            project: ProjectContext {
                lock_conflict: side.lock.conflict,
                owners: CodeOwners::read(&side.tree),
                bump,
                today: lock::today(),
                ..ProjectContext::of(project)
            },
            once_open: seen::once_open(side, base, &sets),
            ..Self::of_sets(policy, sets)
        };
        let base = project.base.as_ref().map(|base| {
            let side = &base.snapshot;
            let sets = side
                .sets
                .iter()
                .map(|set| SetContext { lock: side.lock_of(set), ..SetContext::alone(set) });
            let names = side.tree.entries().iter().map(|entry| entry.name.as_str());
            let (edited, unchanged) = names.partition(|name| base.changed.contains(*name));
            let context = Box::new(of_side(side, &side.policy, sets.collect(), None));
            BaseContext {
                has_policy: project.base_with_policy().is_some(),
                unchanged,
                edited,
                context,
            }
        });

        let base_side = project.base.as_ref().map(|base| &base.snapshot);
        let head = of_side(&project.head, &project.effective.policy, sets, base_side);
        let loosenings = &project.effective.loosenings;
        Self { base, project: ProjectContext { loosenings, ..head.project }, ..head }
    }

    /// Whether the cases were named with `--cases`, with no policy.
    pub fn is_standalone(&self) -> bool {
        self.project.policy_file.is_empty()
    }
}

impl<'a> ProjectContext<'a> {
    pub fn of(project: &'a Project) -> Self {
        let root = &project.root;
        Self {
            folder: &root.repository.folder,
            policy_file: &root.policy_file,
            lock_file: &root.lock_file,
            ..Self::default()
        }
    }
}

impl<'a> SetContext<'a> {
    pub fn alone(set: &'a EvalSet) -> Self {
        Self {
            set,
            policy: &set.policy,
            lock: None,
            base_lock: None,
            diff: None,
            comparison: None,
            history: ReleaseHistory::default(),
        }
    }

    /// The sets of a project, each beside its base.
    pub fn all(project: &'a Project) -> Vec<Self> {
        let of_set = |set: &'a EvalSet| Self {
            policy: project.policy_of(set),
            lock: project.head.lock_of(set).or_else(|| {
                // A dropped set whose files went with it stands as the base has it.
                let dropped = project.head.set(set.name()).is_none();
                project.base.as_ref()?.snapshot.lock.sets.get(set.name()).filter(|_| dropped)
            }),
            base_lock: project.base_lock_of(set),
            diff: project.base_of(set).map(|base| Diff::new(base, set)),
            ..Self::alone(set)
        };
        project.judged_sets().map(|set| of_set(set)).collect()
    }

    /// The same, with every known reading. One counts even if this branch's lock lacks it, as long
    /// as the last commit's, the base's or the default branch's has it.
    pub fn all_with_history(project: &'a Project, results_files: &[String]) -> Result<Vec<Self>> {
        let repository = &project.root.repository;
        let commits = repository.head()?.into_iter().chain(repository.default_branch()?);
        let locks =
            commits.map(|commit| project.root.lock_at(&commit)).collect::<Result<Vec<_>>>()?;
        let with_history = |set: Self| {
            let mut known = SetLock::default();
            let elsewhere = locks.iter().filter_map(|lock| lock.sets.get(set.name()));
            for lock in set.lock.into_iter().chain(set.base_lock).chain(elsewhere) {
                known.merge_readings(lock);
            }
            // The check of a tag is given no results, and must leave out the same files.
            let read = known.readings.iter().flat_map(|reading| &reading.results);
            let results: Vec<_> = read.chain(results_files).cloned().collect();
            let watch = release_fingerprints(project, set.set, &results)?;
            Ok(Self { history: ReleaseHistory { watch, readings: known.readings }, ..set })
        };
        Self::all(project).into_iter().map(with_history).collect()
    }

    pub fn name(&self) -> &'a str {
        self.set.name()
    }

    pub fn cases<'s>(&'s self) -> impl Iterator<Item = SetCase<'a>> + use<'a, 's> {
        self.set.cases.iter().enumerate().map(|(position, case)| {
            let origin = self.diff.as_ref().and_then(|diff| diff.origin(position));
            SetCase { set: self.name(), case, origin }
        })
    }

    /// The readings of the set and the watched files as they are now.
    pub fn current_readings(&self) -> impl Iterator<Item = &Reading> {
        let ReleaseHistory { watch, readings } = &self.history;
        readings
            .iter()
            .filter(move |it| it.hash == self.set.cases.hash && watch.contains(&it.watch))
    }

    /// The reading that a release has made of these contents.
    pub fn reading_of(&self, release: &str) -> Option<&Reading> {
        self.current_readings().find(|reading| reading.release == release)
    }
}
