//! Runs a team's own eval command on both sides. The action never comes here.
//!
//! All that a run needs from the work tree is read or copied first, so that nothing that happens to
//! the work tree afterwards changes a result.

mod process;
mod scratch;
mod checkout;
mod shared;
mod cache;
mod harness;
mod batch;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use checkout::Checkout;
use harness::Harness;
use plan::{Plan, Planner};
use process::Interrupt;
use scratch::Scratch;
use shared::Shared;
pub use shared::installs_packages;

use super::results::Scope;
use super::store::{Record, Store};
use super::system::{Side, Systems};
use crate::evalset::EvalSet;
use crate::project::Project;
use crate::repo::Tree;
use crate::text::{code, some_of};

/// How much a run may leave undone.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    /// Every case is run.
    Nothing,
    /// Only the cases without results are run.
    Cases,
    /// The same, but nothing is run for a change that cannot move the scores.
    CasesIfChanged,
    /// An earlier run of both systems counts, whatever the environment is now.
    Record,
}

#[derive(Default)]
pub struct Ran {
    /// By set.
    pub(super) records: BTreeMap<String, Record>,
    /// What was done.
    pub notes: Vec<String>,
}

/// Each set must have a `run` command.
pub fn run(project: &Project, sets: &[&EvalSet], scope: Scope, reuse: Reuse) -> Result<Ran> {
    let (started, mut ran) = (Instant::now(), Ran::default());
    let mut wanted = Vec::new();
    for set in sets {
        if scope == Scope::Release {
            set.require_key("running its held-out cases")?;
        }
        let (systems, store) = (Systems::new(project, set, scope, &[])?, Store::new(project, set));
        store.prune();
        let record = || Ok::<_, anyhow::Error>(store.record(&systems, scope, &systems.head_id()?));

        match reuse {
            Reuse::CasesIfChanged if !systems.could_move_scores() && record()?.is_none() => ran.notes.push(format!(
                "{}: nothing that the scores depend on has changed, so nothing was run (`--no-cache` runs it anyway).",
                code(set.name())
            )),
            Reuse::Record if let Some(it) = record()? && !it.is_suspect && it.base_system == systems.base_id()? => {
                ran.records.insert(set.name().to_owned(), it);
            }
            _ => wanted.push(systems),
        }
    }
    if wanted.is_empty() {
        return Ok(ran);
    }

    let (interrupt, scratch, shared) =
        (Interrupt::catch()?, Scratch::create()?, Shared::find(project)?);
    let mut checkouts =
        [Side::Base, Side::Head].map(|side| Checkout::new(project, side, &scratch.folder));
    let planner = Planner::new(project, &shared, &checkouts, scope, reuse == Reuse::Nothing);
    let plans =
        wanted.into_iter().map(|systems| planner.plan(systems)).collect::<Result<Vec<_>>>()?;
    fill(project, &shared, &checkouts, &plans)?;
    let untracked: BTreeSet<_> = plans.iter().flat_map(|plan| plan.untracked.clone()).collect();

    let harness = Harness { project, scope, scratch: &scratch, interrupt, started };
    for plan in plans {
        let name = plan.systems.set.name().to_owned();
        let (record, note) = plan.carry_out(&harness, &mut checkouts, &shared)?;
        ran.notes.push(note);
        ran.records.insert(name, record);
    }
    ran.notes.extend((!untracked.is_empty()).then(|| {
        format!(
            "Git does not track {}, so these results will be stale once that is committed. Run \
             `git add`, and this again.",
            some_of(untracked, 3)
        )
    }));
    Ok(ran)
}

/// Makes the checkouts that the plans need.
fn fill(
    project: &Project,
    shared: &Shared,
    checkouts: &[Checkout; 2],
    plans: &[Plan],
) -> Result<()> {
    let is_needed = |side| plans.iter().any(|plan| plan.needs(side));
    let fill = |side| is_needed(side).then(|| checkouts[side as usize].fill(shared)).transpose();
    let (base, head) = rayon::join(|| fill(Side::Base), || fill(Side::Head));
    let (base, head) = (base.context("could not check the base out")?, head?);
    if base.is_none() && head.is_none() {
        return Ok(());
    }
    for name in base.into_iter().flatten() {
        if plans.iter().any(|plan| plan.systems.watch.changed().contains(&name.as_str())) {
            bail!(
                "this clone lacks the base's version of {}. For a submodule, run `git submodule \
                 update --init`, and `git fetch` in it; for a Git LFS file, run `git lfs fetch` for \
                 the base. In a workflow, give actions/checkout `submodules: true` and `fetch-depth: 0`.",
                code(name)
            );
        }
    }
    // Results are kept under the files as they were listed, which must be the ones that were copied.
    let (before, now) = (&project.head.tree, Tree::of_work_tree(&project.root.repository)?);
    let mut clean = before.entries().iter().filter(|entry| entry.id.is_some());
    match clean.find(|entry| now.get(&entry.name).is_none_or(|now| now.id != entry.id)) {
        Some(entry) => {
            bail!("{} changed while the run was starting. Run this again.", code(&entry.name))
        }
        None => Ok(()),
    }
}
