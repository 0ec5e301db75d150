//! `heldout pull`: takes a snapshot of cases that are kept in code or in a service.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use foldhash::HashSet;

use super::args::{self, Global};
use super::bump;
use super::open::{BaseChoice, open_at};
use crate::evalset::{Case, edit, identify, pulled, read_file, sealed};
use crate::leaks::Origin;
use crate::policy::{Fields, SetPolicy};
use crate::project::ProjectRoot;
use crate::repo::{MISSING_SHELL, Tree, shell, write};
use crate::report::{Command, Report, Verdict};
use crate::text::{code, count, some_of};

/// A set's cases as its command prints them now.
struct Pulled<'a> {
    set: &'a str,
    file: &'a str,
    text: String,
    cases: usize,
    /// The sealed cases that a service no longer has, or that were edited.
    stale: Vec<Case>,
    /// Whether the set holds something else.
    is_changed: bool,
    /// The digest of the `pull-from` files.
    sources: Option<String>,
    /// The cases that are kept though the command does not print them.
    not_pulled: BTreeSet<String>,
}

pub(super) fn run(global: &Global, args: &args::Pull) -> Result<Report> {
    let root = ProjectRoot::find(global.config.as_deref())?;
    let (policy, tree) = (root.policy_on_disk()?, Tree::of_work_tree(&root.repository)?);
    let lock = root.lock_on_disk()?;
    let chosen =
        policy.sets.iter().filter(|(name, _)| global.set.as_ref().is_none_or(|it| it == *name));
    let pulled = chosen.filter_map(|(name, set)| {
        // The lock has a renamed set under its old name until `bump`.
        let renamed = lock.sets.iter().filter(|(old, _)| !policy.sets.contains_key(*old));
        let not_pulled = match lock.sets.get(name) {
            Some(own) => own.not_pulled.clone(),
            None => renamed.flat_map(|(_, old)| old.not_pulled.clone()).collect(),
        };
        let pulled = pull(&root, &tree, name, set, set.pull.as_ref()?, not_pulled);
        Some(
            pulled
                .with_context(|| format!("could not pull {}, so nothing was changed", code(name))),
        )
    });
    let pulled = pulled.collect::<Result<Vec<_>>>()?;
    if pulled.is_empty() {
        bail!(
            "there is no set with a `pull` command. Add one to the policy, as in `pull = \"python print_cases.py\"`."
        );
    }

    let write_lock = write::acquire_write_lock(&root.repository)?;
    let mut lock = root.lock_on_disk()?;
    let has_new_sources =
        |it: &Pulled| lock.sets.get(it.set).is_some_and(|set| set.pulled != it.sources);
    let stale: Vec<_> = pulled.iter().filter(|it| it.is_changed || has_new_sources(it)).collect();
    if args.check {
        return Ok(checked(&stale));
    }
    for it in pulled.iter().filter(|it| it.is_changed) {
        write::atomically(&root.repository.path(it.file), it.text.as_bytes())?;
        it.stale.iter().try_for_each(|case| write::remove(&root.repository, &case.row.file))?;
    }
    let mut notes: Vec<_> = pulled
        .iter()
        .map(|it| match it.is_changed {
            true => format!("Pulled {} into {}.", count(it.cases, "case"), code(it.file)),
            false => format!("{} has the same cases as before.", code(it.file)),
        })
        .collect();
    notes.extend(pulled.iter().filter(|it| !it.not_pulled.is_empty()).map(|it| {
        let ids = some_of(&it.not_pulled, 3);
        format!("Kept {ids}, which only heldout has. To remove such a case, delete it by hand.")
    }));
    let before = lock.clone();
    for it in &pulled {
        let Some(set) = lock.sets.get_mut(it.set) else { continue };
        // `bump` records the sources of a set whose lock has none.
        set.pulled.take_if(|digest| Some(&*digest) != it.sources.as_ref());
        set.not_pulled.clone_from(&it.not_pulled);
    }
    if lock != before && lock.conflict.is_none() {
        root.write_lock(&lock)?;
    }
    drop(write_lock);
    let mut report = bump::run(global, &args::Bump { base: args.base.clone(), open: args.open })?;
    notes.append(&mut report.notes);
    Ok(Report { command: Command::Pull, notes, ..report })
}

fn checked(stale: &[&Pulled]) -> Report {
    let note = |it: &&Pulled| {
        format!("{} is out of date. Run `heldout pull`, and commit the change.", code(it.file))
    };
    let (verdict, notes) = match stale {
        [] => (Verdict::Pass, vec!["The snapshot is up to date.".to_owned()]),
        _ => (Verdict::Fail, stale.iter().map(note).collect()),
    };
    Report { verdict, notes, ..Report::new(Command::Pull) }
}

fn pull<'a>(
    root: &ProjectRoot,
    tree: &Tree,
    name: &'a str,
    set: &'a SetPolicy,
    command: &str,
    mut not_pulled: BTreeSet<String>,
) -> Result<Pulled<'a>> {
    let file = set.cases[0].as_str();
    let sources = pulled::sources_digest(tree, set)?;
    let mut text = snapshot(root, command, file, &set.fields)?;
    let read = read_file(tree, file, text.as_bytes(), &set.fields)
        .context("in the cases that it printed")?;
    let old = std::fs::read_to_string(root.repository.path(file)).unwrap_or_default();
    let before = read_file(tree, file, old.as_bytes(), &set.fields).unwrap_or_default();
    let marks = pulled::marks_to_keep(&before.rows, &read.rows);
    if !marks.is_empty() {
        text = String::from_utf8(edit::set_marks(file, text.as_bytes(), &set.fields, &marks)?)?;
    }
    let printed = identify(read.rows);
    let ids = HashSet::from_iter(printed.iter().map(|case| &case.id));
    not_pulled.retain(|id| !ids.contains(id));
    let mut stale = Vec::new();
    if let Some(folder) = &set.sealed {
        // What is sealed already is never written in the clear.
        let twins;
        (twins, stale) =
            sealed::twins(sealed::read(tree, folder)?, printed.iter().map(|it| it.digest));
        // Code is no place for a sealed case, so one that was taken out of it lives on.
        let is_kept = |case: &Case| !set.pull_from.is_empty() || not_pulled.contains(&case.id);
        stale.retain(|case| ids.contains(&case.id) || !is_kept(case));
        let positions = Vec::from_iter(twins.into_iter().map(|twin| printed[twin].row.position));
        text = String::from_utf8(edit::remove(file, text.as_bytes(), &set.fields, &positions)?)?;
    }
    let old_cases = identify(before.rows);
    let kept = old_cases.iter().filter(|case| not_pulled.contains(&case.id));
    let kept = Vec::from_iter(kept.map(|case| case.row.position));
    if !kept.is_empty() {
        text = pulled::with_rows(file, &text, &old, &kept)?;
    }
    let is_changed = !pulled::is_same(file, &old, &text) || !stale.is_empty();
    Ok(Pulled {
        set: name,
        file,
        cases: printed.len(),
        text,
        stale,
        is_changed,
        sources,
        not_pulled,
    })
}

/// Runs a command in the policy's folder, and gives the text of `file` for what it prints.
pub(super) fn snapshot(
    root: &ProjectRoot,
    command: &str,
    file: &str,
    fields: &Fields,
) -> Result<String> {
    write::inside(&root.repository, file)?;
    let output = shell(command, &root.repository.path("")).output().context(MISSING_SHELL)?;
    if !output.status.success() {
        bail!("the command ended with {}.\n{}", output.status, shown(root, output.stderr));
    }
    pulled::snapshot(file, &output.stdout, fields)
}

/// What a failed command said, unless a held-out case is in that.
fn shown(root: &ProjectRoot, errors: Vec<u8>) -> String {
    let text = String::from_utf8_lossy(&errors).trim_end().to_owned();
    let may_show = match open_at(root.clone(), &BaseChoice::None) {
        Ok(project) => project.secrets().may_show(vec![Origin::Bytes(errors)]) == [true],
        // Until there is a lock, nothing is held out.
        Err(_) => !root.repository.path(&root.lock_file).exists(),
    };
    if may_show {
        text
    } else {
        "Its output is withheld, as it may quote held-out cases. Run the command itself to see it."
            .to_owned()
    }
}
