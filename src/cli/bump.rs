//! `heldout bump`: places new cases, and brings the lock up to date.

use std::collections::BTreeSet;

use anyhow::Result;

use super::args::{self, Global};
use super::editing::{Editing, named};
use crate::evalset::{Case, EvalSet, Split};
use crate::lifecycle::{self, Move, PendingEdits};
use crate::project::{Diff, Project};
use crate::report::{Command, Report};
use crate::text::{code, count};

pub(super) fn run(global: &Global, args: &args::Bump) -> Result<Report> {
    let mut editing = Editing::begin(global, &args.base)?;
    let project = editing.open()?;
    // A conflict cannot be resolved for one set alone.
    let only = global.set.as_deref().filter(|_| project.head.lock.conflict.is_none());
    let names: Vec<_> = project.sets(only)?.into_iter().map(|set| set.name().to_owned()).collect();
    let (mut edits, mut moves) = (PendingEdits::new(&project.head.tree), Vec::new());
    if args.open {
        for set in project.sets(global.set.as_deref())? {
            let cases = added_and_not_open(&project, set);
            if cases.iter().any(|case| case.is_locked()) {
                set.require_key("opening its new cases")?;
            }
            if set.files_decide {
                edits.retire(set, &cases)?;
            }
            moves.extend(cases.iter().map(|case| Move::of(set, case, Split::Dev)));
            let (opened, name) = (count(cases.len(), "new case"), code(set.name()));
            editing
                .notes
                .extend((!cases.is_empty()).then(|| format!("Opened {opened} of {name}.")));
        }
    } else {
        lifecycle::mark_new_cases(
            &project,
            &named(&project, &names),
            &mut edits,
            &mut editing.notes,
        )?;
    }
    let written = edits.write()?;
    let project = editing.record(project, written, &names, &moves, Command::Bump)?;
    Ok(editing.finish(&project, Command::Bump))
}

/// The cases that this change adds, and that are held out or may yet be.
fn added_and_not_open<'a>(project: &Project, set: &'a EvalSet) -> Vec<&'a Case> {
    let diff = project.base_of(set).map(|base| Diff::new(base, set));
    // A case that has only moved from another set is not new.
    let on_base = project.base.iter().flat_map(|base| base.snapshot.lock.sets.values());
    let held: BTreeSet<_> =
        on_base.flat_map(|it| it.held_out.values()).map(|it| it.fingerprint).collect();
    let is_added = |&(position, case): &(usize, &Case)| {
        let is_new = diff.as_ref().is_some_and(|diff| diff.origin(position).is_none());
        let is_unplaced = !set.files_decide && case.split.is_open() && !set.is_public(position);
        (is_unplaced || (is_new && !case.split.is_open())) && !held.contains(&case.fingerprint)
    };
    set.cases.iter().enumerate().filter(is_added).map(|(_, case)| case).collect()
}
