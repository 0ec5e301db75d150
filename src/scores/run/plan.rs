//! What is to be run for one set, and the record that comes of it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::{Error, Result, anyhow};

use super::batch::{Batch, error_of};
use super::cache::Cache;
use super::checkout::{Checkout, Overlay, with_cases, with_graders, with_own_cases};
use super::harness::{Call, Harness};
use super::shared::Shared;
use crate::evalset::EvalSet;
use crate::leaks::Origin;
use crate::project::{Diff, Project};
use crate::repo::{Entry, write};
use crate::scores::compare::{Outcome, edits};
use crate::scores::digest;
use crate::scores::results::{Row, Scope, Stamp};
use crate::scores::store::{BaseResults, Record, Store};
use crate::scores::system::{Side, System, Systems};
use crate::scores::watch::Watch;
use crate::text::{code, some_of};

/// The rule whose waiver lets a run go on without the base.
const SUSPECT_RESULTS: &str = "suspect-results";

pub struct Plan<'a> {
    pub systems: Systems<'a>,
    /// The untracked files that head has and the fingerprint of its system leaves out.
    pub untracked: Vec<&'a str>,
    head: Batch<'a>,
    /// Nothing where there is no base, or where it is head's system.
    base: Option<Batch<'a>>,
    /// The base's own version of the cases that this change edits or removes.
    before: Option<Batch<'a>>,
    /// The base's and head's.
    stamps: [Stamp; 2],
    /// Without the results yet.
    record: Record,
}

pub struct Planner<'a, 's> {
    project: &'a Project,
    shared: &'s Shared<'a>,
    checkouts: &'s [Checkout<'a>; 2],
    scope: Scope,
    fresh: bool,
    /// For each side and set, what takes the held-out cases out while another set is run.
    open_only: [Vec<OnceCell<Overlay>>; 2],
}

impl<'a, 's> Planner<'a, 's> {
    pub fn new(
        project: &'a Project,
        shared: &'s Shared<'a>,
        checkouts: &'s [Checkout<'a>; 2],
        scope: Scope,
        fresh: bool,
    ) -> Self {
        let open_only = std::array::from_fn(|_| vec![OnceCell::new(); project.head.sets.len()]);
        Self { project, shared, checkouts, scope, fresh, open_only }
    }

    pub fn plan(&self, systems: Systems<'a>) -> Result<Plan<'a>> {
        let (project, set) = (self.project, systems.set);
        set.refuse_unplaced()?;
        let diff = project.base_of(set).map(|old| Diff::new(old, set));
        let head_system = systems.head_id()?;
        let base_system = systems.base_id()?;
        let untracked: Vec<&Entry> =
            systems.watch.untracked().into_iter().filter(|it| !self.shared.has(it)).collect();
        let untracked_ids = project.head.tree.ids(&untracked)?;
        let untracked: Vec<_> = untracked.iter().map(|entry| entry.name.as_str()).collect();

        let surroundings = self.shared.digest(&systems.head.policy)?;
        let cache = |system: &str, set: &EvalSet, extra: Vec<(&&str, &String)>| {
            let graders = Vec::from_iter(set.cases.graders.iter().map(hex::encode));
            let key =
                digest(&(system, graders, extra, &surroundings, &systems.head.policy.results));
            Cache::open(Store::new(project, systems.set), key[..24].to_owned(), &set.cases)
        };
        let wanted = Vec::from_iter(set.cases.iter().map(|case| self.scope.includes(case.split)));
        let batch = |system: &System<'a>, cache, is_old| {
            let mut batch = Batch::new(set, system.clone(), cache, &wanted, is_old, self.fresh)?;
            self.prepare(&mut batch, set).map(|()| batch)
        };
        let head_cache = cache(&head_system, set, untracked.iter().zip(&untracked_ids).collect());
        let head = batch(&systems.head, head_cache, vec![false; wanted.len()])?;

        let (mut base, mut before, mut results) = (None, None, BaseResults::NoBase);
        if let Some((system, id)) = systems.base.as_ref().zip(base_system.as_ref()) {
            let base_cache = cache(id, set, Vec::new());
            let is_old = set.cases.iter().enumerate().map(|(position, case)| {
                diff.as_ref()
                    .and_then(|diff| diff.origin(position))
                    .is_some_and(|old| old.digest == case.digest)
            });
            if *id == head_system && systems.has_new_graders() {
                results = BaseResults::OneSystem;
            } else if base_cache.key != head.cache.key {
                base = Some(batch(system, base_cache, is_old.collect())?);
            }
            if let Some(diff) = diff.as_ref().filter(|_| self.scope == Scope::Open) {
                let mut edited = vec![false; diff.base.cases.len()];
                edits(diff).iter().for_each(|edit| edited[edit.old_position] = true);
                if edited.contains(&true) {
                    let (cache, is_old) =
                        (cache(id, diff.base, Vec::new()), vec![true; edited.len()]);
                    let batch = before.insert(Batch::new(
                        diff.base,
                        system.clone(),
                        cache,
                        &edited,
                        is_old,
                        false,
                    )?);
                    // Without a change to the system, how the base did is not worth a model call.
                    if *id != head_system {
                        self.prepare(batch, set)?;
                    }
                }
            }
        }

        let stamp = |system: &System| {
            let commit = system.snapshot.tree.revision.as_ref().map(|revision| &revision.commit);
            let watch = Some(Watch::own(project, set, &[])?.fingerprint(system.snapshot)?);
            Ok::<_, Error>(Stamp {
                commit: commit.or(project.commit.as_ref()).cloned(),
                watch,
                ..Stamp::of(&set.cases)
            })
        };
        let stamps =
            [stamp(systems.base.as_ref().unwrap_or(&systems.head))?, stamp(&systems.head)?];
        let record = Record {
            hash: set.cases.hash.clone(),
            branch: project.root.repository.branch()?,
            commit: project.commit.clone(),
            head_system,
            base_system,
            head: String::new(),
            base: results,
            is_suspect: false,
            base_outage: None,
            passed_before: BTreeMap::new(),
            failures: BTreeMap::new(),
        };
        Ok(Plan { systems, untracked, head, base, before, stamps, record })
    }

    /// Gives a batch its call, if it has cases to run. Its own set is `set`, or the base's version.
    fn prepare(&self, batch: &mut Batch, set: &EvalSet) -> Result<()> {
        if batch.size() == 0 {
            return Ok(());
        }
        let (project, side, keep) = (self.project, batch.system.side, &batch.to_run);
        let mut overlay = self.other_sets(side, set)?;
        let tree = if std::ptr::eq(batch.set, set) {
            if side == Side::Base {
                overlay.extend(with_graders(project, set)?);
            }
            overlay.extend(with_cases(project, side, set, keep)?);
            &project.head.tree
        } else {
            overlay.extend(with_own_cases(project, &batch.system.snapshot.tree, batch.set, keep)?);
            &batch.system.snapshot.tree
        };
        overlay.extend(self.shared.overlay(&batch.system.policy)?);
        write::state_folder(&project.root.repository)?;
        batch.call = Some(Call {
            overlay,
            cases: batch.set.export(tree, keep, &self.checkouts[side as usize].folder)?,
            progress: format!("{}: {}", code(set.name()), batch.in_words("running", "reusing")),
            saved: (self.scope == Scope::Open)
                .then(|| batch.cache.unfinished(&batch.set.cases.hash)),
        });
        Ok(())
    }

    /// What leaves every other set only its open cases.
    fn other_sets(&self, side: Side, own: &EvalSet) -> Result<Overlay> {
        let (project, mut overlay) = (self.project, Overlay::new());
        let open =
            |set: &EvalSet| Vec::from_iter((0..set.cases.len()).map(|case| set.is_public(case)));
        if let Some(base) = project.base.as_ref().filter(|_| side == Side::Base) {
            let is_kept = |old: &EvalSet| {
                let mut bases = project.head.sets.iter().filter_map(|set| project.base_of(set));
                bases.any(|it| it.name() == old.name())
            };
            for dropped in base.snapshot.sets.iter().filter(|old| !is_kept(old)) {
                overlay.extend(with_own_cases(
                    project,
                    &base.snapshot.tree,
                    dropped,
                    &open(dropped),
                )?);
            }
        }
        let sets = project.head.sets.iter().zip(&self.open_only[side as usize]);
        for (set, made) in sets.filter(|(set, _)| set.name() != own.name()) {
            if made.get().is_none() {
                let _ = made.set(with_cases(project, side, set, &open(set))?);
            }
            overlay.extend(made.get().into_iter().flatten().cloned());
        }
        Ok(overlay)
    }
}

impl Plan<'_> {
    pub fn needs(&self, side: Side) -> bool {
        let mut batches = self.base.iter().chain(&self.before).chain([&self.head]);
        batches.any(|batch| batch.system.side == side && batch.call.is_some())
    }

    /// Makes the calls and keeps the record. Gives that, and a note of what was done.
    pub fn carry_out(
        self,
        harness: &Harness,
        checkouts: &mut [Checkout; 2],
        shared: &Shared,
    ) -> Result<(Record, String)> {
        let Self { systems, mut head, mut base, mut before, stamps, mut record, .. } = self;
        let (project, set) = (systems.project, systems.set);
        let mut stamped = |batch: &mut Batch| {
            let side = batch.system.side as usize;
            let mut finish = || {
                batch.run(harness, &mut checkouts[side])?;
                let bytes = batch.results()?.stamp(&set.cases, &stamps[side], harness.scope);
                Ok(String::from_utf8(bytes.map_err(|problems| error_of(&problems))?)?)
            };
            finish().map_err(|error| explain(error, batch, harness, shared))
        };
        let mut of_base = match record.base {
            BaseResults::OneSystem => "only the grader changed, so the base was not run".to_owned(),
            _ if systems.base.is_some() => "the base is the same system".to_owned(),
            _ => "there is no base to run".to_owned(),
        };
        if let Some(base) = &mut base {
            let is_waived =
                project.effective.policy.allow.iter().any(|it| it.rule == SUSPECT_RESULTS);
            (record.base, of_base) = match stamped(base) {
                Ok(results) => (BaseResults::Stamped(results), base.in_words("ran", "reused")),
                Err(_) if is_waived && !harness.interrupt.is_raised() => {
                    (BaseResults::Failed, "the base could not be run".to_owned())
                }
                Err(error) => return Err(error),
            };
            record.base_outage = base.outage;
        }
        record.head = stamped(&mut head)?;
        if systems.base.is_some() && matches!(record.base, BaseResults::NoBase) {
            record.base = BaseResults::Stamped(record.head.clone());
        }
        record.is_suspect = base.iter().chain([&head]).any(|batch| batch.is_suspect);
        record.failures = failures(project, &head)?;
        if let Some(before) = &mut before {
            // The report says so where this has no answer.
            let _ = before.run(harness, &mut checkouts[Side::Base as usize]);
            let outcomes =
                before.set.cases.iter().zip(before.outcomes()?).filter(|_| before.outage.is_none());
            record.passed_before = outcomes
                .filter_map(|(case, it)| Some((case.id.clone(), it? == Outcome::Passed)))
                .collect();
        }
        Store::new(project, set).keep(&systems, harness.scope, &record)?;

        let mut note =
            format!("{}: {}; {of_base}.", code(set.name()), head.in_words("ran", "reused"));
        if record.is_suspect && harness.scope == Scope::Open {
            note +=
                " A side failed every case, as in an outage, so it will be run again next time.";
            note += &left_out(shared);
        }
        Ok((record, note))
    }
}

/// Head's output for each open case that it failed.
fn failures(project: &Project, head: &Batch) -> Result<BTreeMap<String, Option<String>>> {
    let cases = head.set.cases.iter().zip(&head.rows).zip(head.outcomes()?);
    let failed = cases.filter(|((case, _), outcome)| {
        case.split.is_open() && outcome.is_some_and(|it| it != Outcome::Passed)
    });
    let output = |rows: &[Row]| {
        let has_failed =
            |row: &&Row| row.scores.iter().any(|it| it.name == "pass" && it.cell == false.into());
        let row = rows.iter().find(has_failed).or(rows.first())?;
        row.output.as_deref().or(row.predicted_text()).map(str::to_owned)
    };
    let failed: Vec<_> =
        failed.map(|((case, rows), _)| (hex::encode(case.digest), output(rows))).collect();
    // A system that retrieves its examples may answer with a held-out case.
    let outputs =
        failed.iter().map(|(_, output)| Origin::Bytes(output.clone().unwrap_or_default().into()));
    let may_show = project.secrets().may_show(outputs.collect());
    Ok(failed
        .into_iter()
        .zip(may_show)
        .map(|((case, output), may_show)| (case, output.filter(|_| may_show)))
        .collect())
}

/// Adds to an error which set and side it is of, and its likely causes.
fn explain(error: Error, batch: &Batch, harness: &Harness, shared: &Shared) -> Error {
    let (set, System { side, policy, .. }) = (batch.set, &batch.system);
    let mut text = format!("{} on {}: {error:#}", code(set.name()), side.in_words());
    if harness.interrupt.is_raised() {
        return anyhow!(text);
    }
    if harness.scope == Scope::Release {
        text += "\nIts output is hidden, since it ran held-out cases. `heldout run` shows it.";
    }
    if policy.pull.is_some() {
        text +=
            "\nThe cases of this set are pulled, so have the eval read them from `$HELDOUT_CASES`.";
    }
    if batch.size() < set.cases.open().count() {
        text +=
            "\nIt was given only the cases without results. `heldout run --no-cache` gives it all.";
    }
    text += &left_out(shared).replacen(' ', "\n", 1);
    if let Some(base) = harness.project.base.as_ref().filter(|_| *side == Side::Base) {
        // Whoever fixes the eval script sees the base fail as before, since that runs the old one.
        let is_own_script =
            |name: &&String| policy.runs(name) && !set.files.all().any(|it| it == *name);
        if let Some(script) = base.changed.iter().find(is_own_script) {
            text += &format!(
                "\nThe base was run without this change to {}. To give it head's copy, name the file \
                 in `graders`, and run `heldout bump`.",
                code(script)
            );
        }
        text += &format!(
            "\nIf the base cannot be run at all, an `[[allow]]` with `rule = \"{SUSPECT_RESULTS}\"` \
             and a `reason` lets head be scored alone."
        );
    }
    anyhow!(text)
}

fn left_out(shared: &Shared) -> String {
    match &shared.left_out[..] {
        [] => String::new(),
        names => format!(
            " The checkouts lack {}, which git ignores. Have `run` build what is scored, and name \
             in `share` what both sides need.",
            some_of(names, 5)
        ),
    }
}
