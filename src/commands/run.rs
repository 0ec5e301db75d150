//! `heldout run`: runs the team's eval on the base and on head, both on head's cases.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::opening::{BaseChoice, open_at};
use super::release::production;
use crate::cli::{self, Global};
use crate::facts::{Facts, Slot, Store};
use crate::judge::{judge, own_level};
use crate::lifecycle::select;
use crate::project::strictness::Judging;
use crate::project::{Base, Home, Snapshot, Watch};
use crate::report::{Command, Report};
use crate::results::{Results, Scope, Stamp};
use crate::runner::{BaseTree, Ending, Interrupt, Job};
use crate::source::{on_disk, read_path};
use crate::wording::{code, count};

pub(super) fn run(global: &Global, args: &cli::Run) -> Result<Report> {
    let home = Home::find(global.config.as_deref())?;
    let (scope, base) = match args.held_out {
        true => (Scope::Release, production(&home, args.base.as_deref(), None)?),
        false => (Scope::Open, args.base.clone().map_or(BaseChoice::Default, BaseChoice::Fork)),
    };
    let project = open_at(home, &base)?;
    let judging = match scope {
        Scope::Open => Judging::of_change(&project, own_level),
        Scope::Release => Judging::by(&project.head.policy),
    };
    let sets = project.sets(global.set.as_deref())?;
    if sets.iter().all(|set| set.policy.run.is_none()) {
        bail!(
            "the policy has no `run` command for this. Add one to the set, such as \
             `run = \"python eval.py $HELDOUT_CASES > $HELDOUT_RESULTS\"`."
        );
    }
    let interrupt = Interrupt::catch()?;
    let mut notes = Vec::new();
    for set in sets {
        let Some(command) = &set.policy.run else {
            notes.push(format!("{} has no `run` command, so it was not run.", code(set.name())));
            continue;
        };
        let watched = judging.policy.sets[set.name()].watch.as_ref();
        let watch = Watch::new(&project, set, watched, &[])?;
        let store = Store { project: &project, set, watch: &watch, scope };
        let runs = Runs { store, command, interrupt: &interrupt, fresh: args.no_cache };
        notes.push(format!("{}: {}.", code(set.name()), runs.both_sides()?));
    }
    notes.push(match scope {
        Scope::Open => "Next: `heldout check` compares the results.".to_owned(),
        Scope::Release => "Next: `heldout release NAME` reads the held-out score.".to_owned(),
    });
    let mut report = judge(&Facts::of(&project, &judging), Command::Run, global.set.as_deref());
    report.notes.splice(0..0, notes);
    Ok(report)
}

struct Runs<'a> {
    store: Store<'a>,
    command: &'a str,
    interrupt: &'a Interrupt,
    /// Whether to ignore results that are there already.
    fresh: bool,
}

impl Runs<'_> {
    /// Says what it did.
    fn both_sides(&self) -> Result<String> {
        let Store { project, set, watch, scope } = self.store;
        let (base_side, head_side) = self.store.sides();
        let head_slot = self.store.slot(head_side)?;
        let base = project.base.as_ref().filter(|_| base_side.is_some());
        // With no change at all, someone is asking for this commit's own scores.
        let is_idle = project.authored().next().is_some() && !watch.could_move_scores(set);
        if is_idle && scope == Scope::Open && !self.fresh && !head_slot.is_filled() {
            return Ok("nothing that the scores depend on has changed, so nothing was run".into());
        }
        let cases = select(&head_side.tree, set, |split| scope.includes(split))?;
        let size = set.cases.cases.iter().filter(|case| scope.includes(case.split)).count();
        let fill = |slot: &Slot, base: Option<&Base>| -> Result<String> {
            let side = if base.is_some() { "the base" } else { "head" };
            if slot.is_filled() && !self.fresh {
                return Ok(format!("kept {side}'s results"));
            }
            let stamped = self
                .one_side(base, &cases)
                .with_context(|| format!("{} on {side}", code(set.name())))?;
            self.store.keep(slot, &stamped)?;
            Ok(format!("ran {} on {side}", count(size, "case")))
        };
        let base_slot = base.map(|base| self.store.slot(&base.snapshot)).transpose()?;
        let of_base = match &base_slot {
            None => "there is no base to run".to_owned(),
            Some(slot) if *slot == head_slot => "the base has the same watched files".to_owned(),
            Some(slot) => fill(slot, base)?,
        };
        let of_head = fill(&head_slot, None)?;
        self.store.keep(&self.store.latest(), &read_path(&head_slot.path)?)?;
        Ok(format!("{of_head}; {of_base}"))
    }

    /// Stamped results of the base, or else of head.
    fn one_side(
        &self,
        base: Option<&Base>,
        (extension, cases): &(String, Vec<u8>),
    ) -> Result<Vec<u8>> {
        let Store { project, set, scope, .. } = self.store;
        let stamp = self.stamp(base.map_or(&project.head, |base| &base.snapshot))?;
        let scratch = tempfile::Builder::new().prefix("heldout-run-").tempdir()?;
        let cases_path = scratch.path().join(format!("cases.{extension}"));
        let results_path = scratch.path().join("results.json");
        fs_err::write(&cases_path, cases)?;
        let checkout = base.map(|base| BaseTree::check_out(project, base, set)).transpose()?;
        let head_folder = project.home.repository.path("");
        let job = Job {
            command: self.command,
            folder: checkout.as_ref().map_or(&head_folder, |checkout| &checkout.folder),
            environment: vec![
                ("HELDOUT_CASES", cases_path.into()),
                ("HELDOUT_RESULTS", results_path.clone().into()),
                ("HELDOUT_SIDE", if base.is_some() { "base" } else { "head" }.into()),
                ("HELDOUT_VERSION", stamp.version.unwrap_or(0).to_string().into()),
                ("HELDOUT_HASH", stamp.hash.clone().into()),
                ("HELDOUT_HEAD_DIR", head_folder.clone().into()),
            ],
            timeout: Duration::from_secs_f64(set.policy.timeout_minutes * 60.0),
            is_silent: scope == Scope::Release,
        };
        let status = match job.run(self.interrupt)? {
            Ending::Exited(status) => status,
            Ending::Crashed => {
                bail!("the command was killed, so its results were not kept. Run it again.")
            }
            Ending::Interrupted => bail!("interrupted. No results were kept for this side."),
            Ending::TimedOut => bail!(
                "the command took over {} minutes and was stopped. Raise `timeout-minutes` if it needs longer.",
                set.policy.timeout_minutes
            ),
        };
        self.stamp_results(&results_path, &stamp).with_context(|| {
            let hint = match (scope, base) {
                _ if status == 0 => "",
                (Scope::Release, _) => {
                    " (its output is hidden: run without `--held-out` to see it)"
                }
                (_, Some(_)) => {
                    " (the base's checkout has no node_modules or virtualenv: reach \
                                 head's through `$HELDOUT_HEAD_DIR`)"
                }
                (_, None) => "",
            };
            format!("the command exited with {status}{hint}")
        })
    }

    fn stamp(&self, side: &Snapshot) -> Result<Stamp> {
        let Store { project, set, .. } = self.store;
        let commit = side.tree.revision.as_ref().map(|revision| &revision.commit);
        Ok(Stamp {
            set: set.name().to_owned(),
            version: set.cases.version,
            hash: set.cases.hash.clone(),
            commit: commit.or(project.commit.as_ref()).cloned(),
            watch: Some(
                Watch::new(project, set, set.policy.watch.as_ref(), &[])?.fingerprint(side)?,
            ),
        })
    }

    fn stamp_results(&self, path: &Path, stamp: &Stamp) -> Result<Vec<u8>> {
        let Store { set, scope, .. } = self.store;
        let bytes = read_path(&results_file(path)?)?;
        if bytes.is_empty() {
            bail!("it left `$HELDOUT_RESULTS` empty. Correct `run` in the policy.");
        }
        let results = Results::read("$HELDOUT_RESULTS", &bytes, &set.cases, &set.policy)?;
        results.stamp(&set.cases, stamp, scope).or_else(|objections| {
            let said: Vec<_> =
                objections.iter().map(|o| format!("{} {}", o.message, o.fix)).collect();
            bail!("{}", said.join("\n"))
        })
    }
}

/// Some harnesses take a folder, and name the file themselves.
fn results_file(path: &Path) -> Result<PathBuf> {
    let mut files = on_disk(path, "")?;
    // lm-eval writes its totals beside its samples.
    if files.len() > 1 {
        files.retain(|file| {
            !file.file_name().is_some_and(|n| n.to_string_lossy().starts_with("results_"))
        });
    }
    match &files[..] {
        [only] => Ok(only.clone()),
        [] => bail!("it wrote no results. Have `run` write them to `$HELDOUT_RESULTS`."),
        _ => bail!(
            "it wrote several files to `$HELDOUT_RESULTS`. Have `run` leave only the results there."
        ),
    }
}
