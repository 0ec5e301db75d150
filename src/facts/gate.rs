//! What `check` and `release` know beyond the sets.

use jiff::civil::Date;

use super::{Facts, OnceOpen, Owners, SetFacts, seen};
use crate::project::strictness::Judging;
use crate::project::{EvalSet, Project, Snapshot};

/// Why the gate is run.
#[derive(Clone, Default, PartialEq)]
pub enum Occasion {
    /// Head grew out of the base.
    #[default]
    Change,
    /// Head is to be read under this name. Its base may be on another branch.
    Release(String),
    /// Head has been tagged, and must have been read.
    Tag,
}

pub struct Gate<'a> {
    pub project: &'a Project,
    pub side: &'a Snapshot,
    pub judging: &'a Judging,
    pub owners: Owners,
    pub once_open: Vec<OnceOpen<'a>>,
    pub today: Date,
    /// The command that brings the lock up to date against this base.
    pub bump: String,
    pub occasion: Occasion,
    /// The same facts about the base, to tell which findings are new.
    pub before: Option<Box<Facts<'a>>>,
}

impl<'a> Gate<'a> {
    pub fn gather(
        project: &'a Project,
        judging: &'a Judging,
        sets: &[SetFacts<'a>],
        bump: &str,
        occasion: &Occasion,
    ) -> Self {
        let of_side = |side: &'a Snapshot, once_open| Self {
            project,
            side,
            judging,
            owners: Owners::read(&side.tree),
            once_open,
            today: crate::lock::today(),
            bump: bump.to_owned(),
            occasion: occasion.clone(),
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
