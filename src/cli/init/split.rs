//! The first split of each set.

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::proposal::Proposal;
use super::redo;
use crate::discovery::{self, Stray};
use crate::evalset::{EvalSet, Split};
use crate::leaks::Match;
use crate::lifecycle::{HoldOutCandidates, NewCases, PendingEdits, Verify};
use crate::project::Project;

pub(super) struct Drawn {
    /// By the set's name.
    pub splits: Vec<(String, Vec<Split>)>,
    /// For each set, where a model can learn its cases.
    pub seen: Vec<Vec<Match>>,
    /// Those that hold some of the cases, and are in no set.
    pub other_eval_files: Vec<String>,
}

/// Forgets the split of a lock that is not committed yet.
pub(super) fn forget(project: &mut Project) -> Result<()> {
    if !project.head.lock.sets.is_empty() && redo::writes_the_lock(project)? {
        project.head.forget_lock();
    }
    Ok(())
}

/// Holds out part of each unmarked set. A new policy gains the files that hold the cases by accident.
/// Gives nothing, once, if the project must first be opened under the policy as it is then.
pub(super) fn draw(
    project: &Project,
    mut proposal: Option<&mut Proposal>,
    verify: Verify,
) -> Result<Option<Drawn>> {
    let (tree, sets) = (&project.head.tree, &project.head.sets);
    let new = sets.iter().map(|set| {
        let new = if set.files_decide { Vec::new() } else { set.unplaced.clone() };
        NewCases { set, cases: set.cases.to_vec(), new }
    });
    let mut candidates = HoldOutCandidates::search(project, new.collect(), None)?;
    let mut strays = candidates.strays();
    if let Some(proposal) = &mut proposal {
        let in_strays = sets.iter().zip(candidates.strays_by_set());
        let copies = in_strays.flat_map(|(set, found)| discovery::second_copies(tree, set, &found));
        proposal.exclude.extend(discovery::worth_excluding(tree, copies.collect()));
        let excluded = tree.globs(&Vec::from_iter(proposal.exclude.keys().cloned()))?;
        candidates.exclude(|file| excluded.matches(file));
        strays.retain(|file, _| !excluded.matches(file));
    }

    let seen = candidates.seen_by_set();
    let chosen = sets.iter().zip(candidates.choose(verify));
    let splits: Vec<_> =
        chosen.map(|(set, held)| (set.name().to_owned(), splits(set, &held))).collect();
    if let Some(proposal) = proposal {
        let each = sets.iter().zip(&seen).zip(&splits);
        let short = each.filter(|((set, seen), (_, splits))| is_short(set, seen, splits));
        let short = short.map(|((set, seen), _)| (&**set, seen.as_slice()));
        if proposal.place(discovery::in_the_way(tree, short))? {
            return Ok(None);
        }
        // The draw avoids the cases in a backup or another eval file, unless that leaves too few.
        let in_strays = candidates.strays_by_set().into_iter().zip(&splits);
        let held = in_strays.flat_map(|(found, (_, splits))| {
            found.into_iter().filter(|it| !splits[it.case].is_open())
        });
        let files = held.filter(|it| match strays.get(&it.file) {
            Some(Stray::EvalFile) => true,
            Some(Stray::Backup) => tree.get(&it.file).is_some_and(|it| it.tracked),
            Some(Stray::Results) | None => false,
        });
        let copies = files.map(|it| (it.file, discovery::CopyKind::SecondCopy));
        proposal.exclude.extend(discovery::worth_excluding(tree, copies.collect()));
    }
    strays.retain(|_, stray| *stray == Stray::EvalFile);
    Ok(Some(Drawn { splits, seen, other_eval_files: strays.into_keys().collect() }))
}

/// Whether too few cases could be held out. One of a team's own held-out cases that is `seen` is a
/// leak to report, and no reason to set its file aside.
fn is_short(set: &EvalSet, seen: &[Match], splits: &[Split]) -> bool {
    let fit = match set.files_decide {
        true => splits.len() - HashSet::from_iter(seen.iter().map(|found| found.case)).len(),
        false => splits.iter().filter(|split| !split.is_open()).count(),
    };
    fit < set.cases.counts().share(set.policy.min_held_out)
}

fn splits(set: &EvalSet, held: &[usize]) -> Vec<Split> {
    let mut splits: Vec<_> = set.cases.iter().map(|case| case.split).collect();
    set.unplaced.iter().for_each(|&position| splits[position] = Split::Dev);
    held.iter().for_each(|&position| splits[position] = Split::HeldOut);
    splits
}

/// Writes the splits into the files of the sets that have none. Returns the files' names.
pub(super) fn mark(project: &Project) -> Result<Vec<String>> {
    let mut edits = PendingEdits::new(&project.head.tree);
    for set in project.head.sets.iter().filter(|set| !set.files_decide) {
        let marks = set.cases.iter().map(|case| (case, case.split));
        edits
            .mark(set, marks)
            .context("could not mark the cases; without `--mark`, the lock keeps the split")?;
    }
    edits.write()
}
