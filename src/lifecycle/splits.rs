//! The split that each case has after a command.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};

use super::{HoldOutCandidates, NewCases, PendingEdits, Verify};
use crate::evalset::{Case, EvalSet, Split};
use crate::project::{Diff, Project};
use crate::text::{code, count, some_of};

/// A case that a command moves to another split, by its place in its file.
pub struct Move {
    pub set: String,
    pub file: Arc<str>,
    pub position: usize,
    pub to: Split,
}

impl Move {
    pub fn of(set: &EvalSet, case: &Case, to: Split) -> Self {
        Self {
            set: set.name().to_owned(),
            file: Arc::clone(&case.row.file),
            position: case.row.position,
            to,
        }
    }
}

/// The split of each case of these sets once the lock is written. Where the files decide, they have
/// been edited by now. Where the lock does, this applies the moves and places the new cases.
pub fn assign_splits(
    project: &Project,
    sets: &[&EvalSet],
    moves: &[Move],
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<Split>>> {
    let moves: HashMap<_, _> =
        moves.iter().map(|m| ((&*m.set, &m.file, m.position), m.to)).collect();
    let seen: HashSet<_> = project.ever_open().collect();
    let (mut splits, mut unplaced) = (Vec::new(), Vec::new());
    for &set in sets {
        let mut own: Vec<_> = set.cases.iter().map(|case| case.split).collect();
        let moved =
            |case: &Case| moves.get(&(set.name(), &case.row.file, case.row.position)).copied();
        if set.files_decide {
            let sealed =
                set.cases.iter().zip(&mut own).filter(|(case, _)| case.row.sealed.is_some());
            for (_, split) in sealed.filter(|(case, _)| moved(case).is_some_and(Split::is_open)) {
                *split = Split::Regression;
            }
            notes.extend(opened_by_hand(set));
            splits.push(own);
            continue;
        }
        let mut stale = Vec::new();
        for (case, split) in set.cases.iter().zip(&mut own) {
            *split = moved(case).unwrap_or(*split);
            // A revert, or the other branch of a merge, may hold out what has been seen since.
            if *split == Split::HeldOut && seen.contains(&case.fingerprint) && !case.is_locked() {
                *split = Split::Regression;
                stale.push(&case.id);
            }
        }
        if !stale.is_empty() {
            let ids = some_of(stale, 5);
            notes.push(format!("Retired {ids}: a case that has been seen cannot be held out."));
        }
        let new = set.unplaced.iter().copied().filter(|&it| moved(&set.cases[it]).is_none());
        unplaced.push((splits.len(), new.collect::<Vec<_>>()));
        splits.push(own);
    }
    if unplaced.iter().all(|(_, new)| new.is_empty()) {
        return Ok(splits);
    }

    let drafts = unplaced.iter().map(|(index, new)| {
        let in_split = |(case, &split): (&Case, &Split)| Case { split, ..case.clone() };
        let cases = sets[*index].cases.iter().zip(&splits[*index]).map(in_split).collect();
        NewCases { set: sets[*index], cases, new: new.clone() }
    });
    let candidates = HoldOutCandidates::search(project, drafts.collect(), None)?;
    for ((index, new), held) in unplaced.iter().zip(candidates.choose(Verify::Now)) {
        held.iter().for_each(|&position| splits[*index][position] = Split::HeldOut);
        notes.extend((!new.is_empty()).then(|| {
            let (cases, name) = (count(new.len(), "new case"), code(sets[*index].name()));
            format!(
                "Placed {cases} of {name}: {} held out, {} open.",
                held.len(),
                new.len() - held.len()
            )
        }));
    }
    notes.extend(candidates.unread_note());
    Ok(splits)
}

/// Where marks decide the split and too few cases have one, marks new cases as held out.
pub fn mark_new_cases(
    project: &Project,
    sets: &[&EvalSet],
    edits: &mut PendingEdits,
    notes: &mut Vec<String>,
) -> Result<()> {
    let is_short = |set: &&&EvalSet| {
        !set.cases.counts().holds_out(set.policy.min_held_out)
            && set.cases.iter().any(|case| case.row.mark.is_some())
            && set.lock_name.is_some()
    };
    let drafts = sets.iter().filter(is_short).filter_map(|&set| {
        let locks = project.head.lock_of(set).into_iter().chain(project.base_lock_of(set));
        let known: HashSet<_> =
            locks.flat_map(|it| it.seen.keys().chain(it.held_out.keys())).collect();
        let diff = project.base_of(set).map(|base| Diff::new(base, set));
        let is_new = |&position: &usize| {
            let case = &set.cases[position];
            (case.row.mark, set.files.split_of(&case.row.file)) == (None, None)
                && !known.contains(&case.id)
                && diff.as_ref().is_none_or(|diff| diff.origin(position).is_none())
        };
        let new: Vec<_> = (0..set.cases.len()).filter(is_new).collect();
        (!new.is_empty()).then(|| NewCases { set, cases: set.cases.to_vec(), new })
    });
    let drafts: Vec<_> = drafts.collect();
    if drafts.is_empty() {
        return Ok(());
    }
    let sets: Vec<_> = drafts.iter().map(|draft| draft.set).collect();
    let chosen = HoldOutCandidates::search(project, drafts, None)?.choose(Verify::Now);
    for (set, held) in sets.into_iter().zip(chosen).filter(|(_, held)| !held.is_empty()) {
        let marks = held.iter().map(|&position| (&set.cases[position], Split::HeldOut));
        edits.mark(set, marks).context(
            "could not mark new cases as held out. Mark them yourself, or run `heldout bump --open`",
        )?;
        let (cases, name) = (count(held.len(), "new case"), code(set.name()));
        notes.push(format!("Marked {cases} of {name} as held out, to keep the share."));
    }
    Ok(())
}

/// The cases that the lock holds out, and that are open only because nothing in the files says otherwise.
fn unmarked_held_out(set: &EvalSet) -> Vec<&Case> {
    let opened = set.unplaced.iter().filter(|_| set.files_decide).map(|&it| &set.cases[it]);
    opened.filter(|case| case.split == Split::Dev && case.row.mark.is_none()).collect()
}

/// One mark in a set that had none makes every other case open. Nobody means that.
pub fn refuse_mass_opening(project: &Project, set: &EvalSet) -> Result<()> {
    let held = project.head.lock_of(set).map_or(0, |lock| lock.held_out.len());
    let opened = unmarked_held_out(set).len();
    if opened > 1 && 2 * opened > held {
        let marked = set.cases.iter().find(|case| case.row.mark.is_some());
        let cause = marked.map(|case| format!(", since {} has a mark", code(case.location())));
        bail!(
            "this would open {opened} of the {held} held-out cases of {} for good. The files decide \
             the split{}, and a case without a mark is open. Undo that change, or give each of those \
             cases its mark.",
            code(set.name()),
            cause.unwrap_or_default()
        );
    }
    Ok(())
}

/// Losing a mark opens a case, and that cannot be taken back once the lock is merged.
fn opened_by_hand(set: &EvalSet) -> Option<String> {
    let opened = unmarked_held_out(set);
    (!opened.is_empty()).then(|| {
        format!(
            "The files of {} no longer hold out {}. If that is a mistake, restore the files and the \
             lock before you commit: a case that was open stays open.",
            code(set.name()),
            some_of(opened.iter().map(|case| &case.id), 5)
        )
    })
}
