//! Everything that a rule may see. All the looking is done here, so that rules only reason.

mod exemptions;
mod leaks;
mod owners;
pub mod scores;
mod seen;
mod store;
mod targets;

use jiff::civil::Date;

pub use exemptions::{Exemptions, Instead};
pub use leaks::{Leak, Leaks, Subject, Twins};
pub use owners::Owners;
pub use seen::{OnceOpen, WasOpen};
pub use store::{Slot, Store};
pub use targets::Targets;

use crate::comparison::Comparison;
use crate::config::{Policy, SetPolicy};
use crate::lock::SetLock;
use crate::project::diff::Diff;
use crate::project::strictness::Judging;
use crate::project::{EvalSet, Project, Snapshot};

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
    pub lock: Option<&'a SetLock>,
    pub base_lock: Option<&'a SetLock>,
    /// None without a base, or where the base lacks the set.
    pub diff: Option<Diff<'a>>,
    /// None where the command does not look at results.
    pub comparison: Option<Comparison>,
}

/// What `check` and `release` know beyond the sets.
pub struct Gate<'a> {
    pub project: &'a Project,
    pub side: &'a Snapshot,
    pub judging: &'a Judging,
    pub owners: Owners,
    pub once_open: Vec<OnceOpen<'a>>,
    pub today: Date,
    /// The command that brings the lock up to date against this base.
    pub bump: String,
    /// Whether head grew out of the base. A release's base may be on another branch.
    pub descends_from_base: bool,
    /// The same facts about the base, to tell which findings are new.
    pub before: Option<Box<Facts<'a>>>,
}

impl<'a> Facts<'a> {
    /// The sets of a project, each beside its base.
    pub fn of(project: &'a Project, judging: &'a Judging) -> Self {
        let of_set = |set: &'a EvalSet| SetFacts {
            set,
            policy: judging.policy.sets.get(set.name()).unwrap_or(&set.policy),
            lock: project.head.lock_of(set).or_else(|| {
                // A dropped set whose files went with it stands as the base has it.
                let dropped = project.head.set(set.name()).is_none();
                project.base.as_ref()?.snapshot.lock.sets.get(set.name()).filter(|_| dropped)
            }),
            base_lock: project.base_lock_of(set),
            diff: project.base_of(set).map(|base| Diff::new(base, set)),
            comparison: None,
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

    pub fn set(&self, name: &str) -> Option<&SetFacts<'a>> {
        self.sets.iter().find(|facts| facts.set.name() == name)
    }
}

impl<'a> SetFacts<'a> {
    fn alone(set: &'a EvalSet, lock: Option<&'a SetLock>) -> Self {
        Self { set, policy: &set.policy, lock, base_lock: None, diff: None, comparison: None }
    }

    pub fn name(&self) -> &'a str {
        self.set.name()
    }
}

impl<'a> Gate<'a> {
    pub fn gather(
        project: &'a Project,
        judging: &'a Judging,
        sets: &[SetFacts<'a>],
        bump: &str,
    ) -> Self {
        let of_side = |side: &'a Snapshot, once_open| Self {
            project,
            side,
            judging,
            owners: Owners::read(&side.tree),
            once_open,
            today: crate::lock::today(),
            bump: bump.to_owned(),
            descends_from_base: true,
            before: None,
        };
        let base = project.base.as_ref().map(|base| &base.snapshot);
        let mut gate = of_side(&project.head, seen::once_open(&project.head, base, sets));
        if let Some(side) = base {
            let alone = |set: &'a EvalSet| SetFacts::alone(set, side.lock_of(set));
            let sets: Vec<_> = side.sets.iter().map(|set| alone(set)).collect();
            gate.before = Some(Box::new(Facts {
                project: None,
                policy: &side.policy,
                leaks: None,
                gate: Some(of_side(side, seen::once_open(side, None, &sets))),
                sets,
            }));
        }
        gate
    }
}
