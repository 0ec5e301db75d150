//! `heldout rotate`: fresh cases are held out, and the oldest retire.
//!
//! It writes the case files, then the lock, and last the file that the cases came from. So wherever
//! it was interrupted, running it again finishes the job.

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};

use super::args::{self, Global};
use super::editing::Editing;
use crate::evalset::edit::{self, Picked};
use crate::evalset::{Case, EvalSet, Split, identify, read_file};
use crate::lifecycle::sealing::SealedFolder;
use crate::lifecycle::{HoldOutCandidates, Move, NewCases, PendingEdits, rotation};
use crate::project::Project;
use crate::repo::read_path;
use crate::report::{Command, Report};
use crate::text::{code, count, paths, some_of};

pub(super) fn run(global: &Global, args: &args::Rotate) -> Result<Report> {
    let mut editing = Editing::begin(global, &args.base)?;
    let project = editing.open_merged()?;
    let (set, tree) = (project.one_set(global.set.as_deref())?, &project.head.tree);
    let (file, bytes, fields) =
        (paths::of_path(&args.from), read_path(&args.from)?, set.policy.fields.clone());
    if !args.keep {
        set.require_key("retiring its cases (`--keep` retires none)")?;
    }
    let inside = project.root.repository.name_of(&args.from);
    if inside.iter().any(|name| project.head.sets.iter().any(|set| set.files.cases.contains(name)))
    {
        bail!(
            "{} is already one of the policy's case files. Move it to where `cases` does not \
             match it, such as outside the repository, and run this again.",
            code(file)
        );
    }
    let scope = project.scan_scope(&[])?;
    let source = inside.filter(|name| tree.get(name).is_some() && scope.includes(name));
    // Without those of the files that it includes.
    let cases_in = |file: &str, bytes: &[u8]| {
        let mut rows = read_file(tree, file, bytes, &fields)?.rows;
        rows.retain(|row| *row.file == *file);
        anyhow::Ok(identify(rows))
    };
    let fresh = cases_in(&file, &bytes)?;

    let Intake { taken, arrived, declined } = Intake::of(&project, set, &fresh, source.as_deref())?;
    let lock = project.head.lock_of(set);
    let is_recorded = |case: &Case| lock.is_some_and(|lock| lock.held_out.contains_key(&case.id));
    let unrecorded: Vec<_> = arrived.iter().map(|it| it.1).filter(|it| !is_recorded(it)).collect();
    if taken.is_empty() && unrecorded.is_empty() && (arrived.is_empty() || source.is_none()) {
        let again = arrived.iter().map(|(case, _)| left_out(case, "it is held out already"));
        let reasons = shortened(declined.into_iter().chain(again).collect()).join("\n");
        bail!(
            "{} has no fresh case, so nothing was changed.\n{reasons}\nBring cases that nobody has \
             tuned on, in a file that is outside the repository, in `exclude` or not committed.",
            code(file)
        );
    }

    let incoming = [&taken[..], &unrecorded].concat();
    let mut counts = set.cases.counts();
    let unplaced = unrecorded.iter().filter(|case| case.split.is_open()).count();
    (counts.dev, counts.held_out) =
        (counts.dev - unplaced, counts.held_out + taken.len() + unplaced);
    // In marked files, these are what an interrupted run has already retired.
    let done = if set.files_decide { set.unplaced.len() } else { 0 };
    let most = if args.keep { 0 } else { incoming.len().saturating_sub(done) };
    let retired = rotation::due_to_retire(&project, set, &incoming, counts, most);

    let mut edits = PendingEdits::new(tree);
    let (target, mark) = held_out_file(set)?;
    let positions: Vec<_> = taken.iter().map(|case| case.row.position).collect();
    let picked = Picked { file: &file, bytes: &bytes, positions: &positions };
    let append = |old: &[u8]| match positions.is_empty() {
        true => Ok(old.to_vec()),
        false => edit::append(target, old, &picked, &fields, mark),
    };
    let sealed = SealedFolder::of(&project.head, set);
    // This comes first: where a file cannot be edited, retiring by hand and no more would leave too few.
    let before = tree.read_named(target)?.unwrap_or_default();
    let with_fresh = append(&before)?;
    let mut added = cases_in(target, &with_fresh)?;
    let added = added.split_off(added.len().saturating_sub(taken.len()));
    if set.files_decide {
        edits.retire(set, &retired)?;
    }
    if sealed.is_none() {
        edits
            .edit(target, |now| if now == before { Ok(with_fresh.clone()) } else { append(now) })?;
    }
    let notes = &mut editing.notes;
    notes.push(format!(
        "Held out {} in {}.",
        count(taken.len() + arrived.len(), "fresh case"),
        code(set.policy.sealed.as_deref().unwrap_or(target))
    ));
    if !retired.is_empty() {
        notes.push(format!("Retired {}.", some_of(retired.iter().map(|case| &case.id), 20)));
    } else if most > 0 {
        notes.push("Retired none: the minimum share leaves none to spare.".to_owned());
    }
    let mut leaving: Vec<_> =
        arrived.iter().map(|(case, _)| case.row.position).chain(positions.clone()).collect();
    leaving.sort_unstable();
    let without =
        |name: String| anyhow::Ok((edit::remove(&name, &bytes, &fields, &leaving)?, name));
    let emptied = source.clone().map(without).transpose()?;
    notes.extend(emptied.iter().map(|(_, name)| {
        format!("Took the fresh cases out of {}, where they would be a leak.", code(name))
    }));
    notes.extend(shortened(declined));

    let appended = added.iter().map(|case| Move::of(set, case, Split::HeldOut));
    let moved = retired.iter().map(|case| Move::of(set, case, Split::Regression));
    let moved = moved.chain(unrecorded.iter().map(|case| Move::of(set, case, Split::HeldOut)));
    let (moves, names): (Vec<_>, _) = (moved.chain(appended).collect(), [set.name().to_owned()]);
    let mut written = Vec::new();
    if let Some(folder) = sealed {
        let outcome = folder.add(&added, &with_fresh, source.as_deref())?;
        written = outcome.written;
        editing.notes.extend(outcome.notes);
    }
    written.extend(edits.write()?);
    let project = editing.record(project, written, &names, &moves, Command::Rotate)?;
    if let Some((bytes, name)) = emptied {
        let mut edits = PendingEdits::new(&project.head.tree);
        edits.edit(&name, |_| Ok(bytes))?;
        editing.written.extend(edits.write()?);
    }
    Ok(editing.finish(&project, Command::Rotate))
}

/// What becomes of each case in the file.
struct Intake<'a> {
    taken: Vec<&'a Case>,
    /// Those that an earlier run on this branch has added, each with the set's own copy.
    arrived: Vec<(&'a Case, &'a Case)>,
    /// A line for each of the rest.
    declined: Vec<String>,
}

impl<'a> Intake<'a> {
    fn of(
        project: &'a Project,
        set: &'a EvalSet,
        fresh: &'a [Case],
        source: Option<&str>,
    ) -> Result<Self> {
        let on_base = project.base_lock_of(set).into_iter().flat_map(|lock| lock.held_out.values());
        let old: HashSet<_> =
            on_base.map(|held| held.fingerprint).chain(project.ever_open()).collect();
        let may_have_arrived = |&(position, case): &(usize, &Case)| {
            let is_held =
                if set.files_decide { !case.split.is_open() } else { !set.is_public(position) };
            is_held && !old.contains(&case.fingerprint)
        };
        let added = set.cases.iter().enumerate().filter(may_have_arrived);
        let mut added: HashMap<_, _> =
            added.map(|(position, case)| (case.fingerprint, position)).collect();
        let (mut arrived, mut rest, mut placed) = (Vec::new(), Vec::new(), HashSet::default());
        for case in fresh {
            match added.remove(&case.fingerprint) {
                Some(position) => {
                    placed.insert(position);
                    arrived.push((case, &set.cases[position]));
                }
                None => rest.push(case),
            }
        }
        if !set.files_decide && !set.unplaced.iter().all(|position| placed.contains(position)) {
            set.refuse_unplaced()?;
        }

        let cases = set.cases.iter().chain(rest.iter().copied()).cloned().collect();
        let new = (set.cases.len()..set.cases.len() + rest.len()).collect();
        let candidates =
            HoldOutCandidates::search(project, vec![NewCases { set, cases, new }], source)?;
        let (mut taken, mut declined) = (Vec::new(), Vec::from_iter(candidates.unread_note()));
        for (case, rejection) in rest.iter().zip(rotation::rejections(&candidates, rest.len())) {
            match rejection {
                None => taken.push(*case),
                Some(why) => declined.push(left_out(case, &why)),
            }
        }
        Ok(Self { taken, arrived, declined })
    }
}

fn left_out(case: &Case, why: &str) -> String {
    format!("- Left out {} ({}): {why}.", code(&case.id), code(case.location()))
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    const MOST_LISTED: usize = 20;
    if lines.len() > MOST_LISTED {
        let rest = lines.drain(MOST_LISTED..).count();
        lines.push(format!("- Left out {rest} more."));
    }
    lines
}

/// The file that fresh cases go to, and the mark that they need there.
fn held_out_file(set: &EvalSet) -> Result<(&str, Option<Split>)> {
    let wholly = set.files.named.iter().find(|(_, split)| **split == Some(Split::HeldOut));
    if let Some((file, _)) = wholly {
        return Ok((file, None));
    }
    let is_mixed =
        |case: &&Case| case.row.sealed.is_none() && set.files.split_of(&case.row.file).is_none();
    let neighbour = set.cases.held_out().chain(&set.cases).find(is_mixed);
    let neighbour =
        neighbour.context("every file of the set is a regression file. Add one to `held-out`.")?;
    Ok((&neighbour.row.file, set.files_decide.then_some(Split::HeldOut)))
}
