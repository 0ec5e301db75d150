//! Everything that a rule may see. All the looking is done here, so that rules only reason.

mod exemptions;
mod gate;
mod given;
mod leaks;
mod lacking;
mod owners;
pub mod scores;
mod seen;
mod store;
mod targets;

use std::collections::BTreeSet;

use anyhow::Result;

pub use exemptions::{Exemptions, Instead};
pub use gate::{Gate, Occasion};
pub use given::{Given, ResultsFile};
pub use leaks::{Leak, Leaks, Subject};
pub use owners::Owners;
pub use seen::{OnceOpen, WasOpen};
pub use store::{Slot, Store};
pub use targets::Targets;

use crate::comparison::Comparison;
use crate::config::{self, Policy, SetPolicy};
use crate::lock::{Reading, SetLock};
use crate::project::diff::Diff;
use crate::project::strictness::Judging;
use crate::project::{EvalSet, Project, Watch};

/// A command gathers the parts that it is about, and the rules about those parts apply.
pub struct Facts<'a> {
    /// None where the cases were named directly.
    pub project: Option<&'a Project>,
    /// The policy that judges.
    pub policy: &'a Policy,
    pub sets: Vec<SetFacts<'a>>,
    pub leaks: Option<Leaks<'a>>,
    pub gate: Option<Gate<'a>>,
}

pub struct SetFacts<'a> {
    pub set: &'a EvalSet,
    /// The set's part of the policy that judges.
    pub policy: &'a SetPolicy,
    /// The gate that `policy` must be as strict as.
    pub base_gate: Option<&'a config::Gate>,
    pub lock: Option<&'a SetLock>,
    pub base_lock: Option<&'a SetLock>,
    /// None without a base, or where the base lacks the set.
    pub diff: Option<Diff<'a>>,
    /// None where the command does not look at results.
    pub comparison: Option<Comparison>,
    /// The ids of the open cases that the base failed, as far as results on its own version of the
    /// set are at hand.
    pub failed_on_base: BTreeSet<String>,
    /// For a release or a tag: the fingerprint of the `watch` files, and every known reading.
    pub watch: Option<String>,
    pub readings: Vec<Reading>,
}

impl<'a> Facts<'a> {
    /// The sets of a project, each beside its base.
    pub fn of(project: &'a Project, judging: &'a Judging) -> Self {
        let of_set = |set: &'a EvalSet| SetFacts {
            set,
            policy: judging.policy.sets.get(set.name()).unwrap_or(&set.policy),
            base_gate: judging.base_gates.get(set.name()),
            lock: project.head.lock_of(set).or_else(|| {
                // A dropped set whose files went with it stands as the base has it.
                let dropped = project.head.set(set.name()).is_none();
                project.base.as_ref()?.snapshot.lock.sets.get(set.name()).filter(|_| dropped)
            }),
            base_lock: project.base_lock_of(set),
            diff: project.base_of(set).map(|base| Diff::new(base, set)),
            ..SetFacts::alone(set, None)
        };
        let sets =
            project.head.sets.iter().chain(&judging.dropped).map(|set| of_set(set)).collect();
        Self { project: Some(project), policy: &judging.policy, sets, leaks: None, gate: None }
    }

    /// One set that was named directly.
    pub fn of_lone_set(set: &'a EvalSet, policy: &'a Policy) -> Self {
        let sets = vec![SetFacts::alone(set, None)];
        Self { project: None, policy, sets, leaks: None, gate: None }
    }

    /// A reading counts even if this branch's lock lacks it, as long as the last commit's, the
    /// base's or the default branch's has it.
    pub fn recall_readings(&mut self, project: &Project, results_files: &[String]) -> Result<()> {
        let repository = &project.home.repository;
        let commits = repository.head()?.into_iter().chain(repository.default_branch()?);
        let locks =
            commits.map(|commit| project.home.lock_at(&commit)).collect::<Result<Vec<_>>>()?;
        for facts in &mut self.sets {
            let mut known = SetLock::default();
            let elsewhere = locks.iter().filter_map(|lock| lock.sets.get(facts.set.name()));
            for lock in facts.lock.into_iter().chain(facts.base_lock).chain(elsewhere) {
                known.learn_readings(lock);
            }
            facts.readings = known.readings;
            // The check of a tag is given no results, and must leave out the same files.
            let read = facts.readings.iter().flat_map(|reading| &reading.results);
            let results: Vec<_> = read.chain(results_files).cloned().collect();
            let watch = Watch::own(project, facts.set, &results)?;
            facts.watch = Some(watch.fingerprint(&project.head)?);
        }
        Ok(())
    }
}

impl<'a> SetFacts<'a> {
    fn alone(set: &'a EvalSet, lock: Option<&'a SetLock>) -> Self {
        Self {
            set,
            policy: &set.policy,
            base_gate: None,
            lock,
            base_lock: None,
            diff: None,
            comparison: None,
            failed_on_base: BTreeSet::new(),
            watch: None,
            readings: Vec::new(),
        }
    }

    pub fn name(&self) -> &'a str {
        self.set.name()
    }

    /// Whether a reading is of the set and the watched files as they are now.
    pub fn is_read_by(&self, reading: &Reading) -> bool {
        reading.hash == self.set.cases.hash && Some(&reading.watch) == self.watch.as_ref()
    }

    /// The reading that a release has made of these contents.
    pub fn reading_of(&self, release: &str) -> Option<&Reading> {
        self.readings.iter().find(|reading| reading.release == release && self.is_read_by(reading))
    }
}
