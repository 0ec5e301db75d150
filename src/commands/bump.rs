//! `heldout bump`: brings the lock up to date. Every command that changes a set ends here.

use std::fs::File;

use anyhow::Result;
use foldhash::HashSet;

use super::opening::{BaseChoice, open_at};
use crate::cases::Case;
use crate::cli::{self, Global};
use crate::facts::{Exemptions, Facts, Targets};
use crate::judge::judge;
use crate::lifecycle::{Newcomers, Relock};
use crate::lock::Lock;
use crate::project::strictness::Judging;
use crate::project::{EvalSet, Home, Project, Watch};
use crate::report::{Command, Report};
use crate::source::write;
use crate::split::Split;
use crate::wording::{code, count, some_of};

pub(super) fn run(global: &Global, args: &cli::Base) -> Result<Report> {
    let editing = Editing::begin(Home::find(global.config.as_deref())?, args.into())?;
    let project = editing.open()?;
    let (mut placed, mut notes) = (Vec::new(), Vec::new());
    for set in project.sets(global.set.as_deref())? {
        placed.push((set.name().to_owned(), settle(&project, set, &mut notes)?));
    }
    editing.finish(project, placed, Command::Bump, notes)
}

/// One command's turn at changing the lock and the cases.
pub(super) struct Editing {
    pub home: Home,
    base: BaseChoice,
    /// The lock at the tip of the base's branch.
    tip: Option<Lock>,
    _turn: File,
}

impl Editing {
    pub fn begin(home: Home, mut base: BaseChoice) -> Result<Self> {
        let _turn = write::take_turn(&home.repository)?;
        let mut tip = base.tip(&home.repository)?;
        // With no branch to count from, the last commit is what the version must rise above.
        if tip.is_none() {
            tip = home.repository.head()?;
            base = tip.clone().map_or(BaseChoice::None, BaseChoice::Exactly);
        }
        let tip = tip.map(|tip| home.lock_at(&tip)).transpose()?;
        Ok(Self { home, base, tip, _turn })
    }

    pub fn open(&self) -> Result<Project> {
        open_at(self.home.clone(), &self.base)
    }

    /// Writes the lock for the sets whose cases have been `placed`, and reports on them.
    pub fn finish(
        &self,
        mut project: Project,
        placed: Vec<(String, Vec<Split>)>,
        command: Command,
        mut notes: Vec<String>,
    ) -> Result<Report> {
        let mut versions = Vec::new();
        for (name, splits) in &placed {
            project.head.place(name, splits);
        }
        let mut relock = Relock::new(&project, self.tip.as_ref());
        // A conflict cannot be resolved for one set alone.
        let is_placed = |set: &EvalSet| placed.iter().any(|(name, _)| name == set.name());
        let in_conflict =
            |set: &EvalSet| project.head.lock_of(set).is_some_and(|l| !l.rivals.is_empty());
        for set in project.head.sets.iter().filter(|set| is_placed(set) || in_conflict(set)) {
            let version = relock.record(set).version;
            versions.push((set.name().to_owned(), version));
        }
        let lock = relock.lock;
        let lock_file = code(&self.home.lock_file);
        if lock == project.head.lock {
            notes.push(format!("{lock_file} is up to date."));
        } else {
            let path = self.home.repository.path(&self.home.lock_file);
            write::atomically(&path, lock.to_string().as_bytes())?;
            let what =
                if project.head.lock.conflict.is_some() { "Merged both sides of" } else { "Wrote" };
            notes.push(format!("{what} {lock_file}. Commit it with the cases."));
        }
        let judging = Judging::by(&project.head.policy);
        let only = if let [(name, _)] = &placed[..] { Some(name.as_str()) } else { None };
        let mut report = judge(&Facts::of(&project, &judging), command, only);
        for set in &mut report.sets {
            set.version = versions.iter().find(|v| v.0 == set.name).map(|v| v.1).or(set.version);
            let least = project.head.policy.sets[&set.name].min_held_out;
            if let Some(more) =
                set.cases.fresh_needed(least).filter(|_| !set.cases.holds_out(least))
            {
                notes.push(format!(
                    "{} now holds out too little, so `check` will fail. Add {} with `heldout rotate --from FILE`.",
                    code(&set.name),
                    count(more, "fresh case")
                ));
            }
        }
        report.notes.splice(0..0, notes);
        Ok(report)
    }
}

/// The side of each of a set's cases. Where the lock decides, this places the new ones.
pub(super) fn settle(
    project: &Project,
    set: &EvalSet,
    notes: &mut Vec<String>,
) -> Result<Vec<Split>> {
    let cases = &set.cases.cases;
    let mut splits: Vec<_> = cases.iter().map(|case| case.split).collect();
    let name = code(set.name());
    if set.files_decide {
        let held = project.head.lock_of(set).map(|lock| &lock.held_out);
        let was_held = |case: &&Case| held.is_some_and(|held| held.contains_key(&case.id));
        let opened: Vec<_> =
            cases.iter().filter(|c| c.split == Split::Dev).filter(was_held).collect();
        if !opened.is_empty() {
            let ids = some_of(opened.iter().map(|case| &case.id), 5);
            notes.push(format!(
                "The files of {name} no longer hold out {ids}: they are open for good."
            ));
        }
        return Ok(splits);
    }

    // A revert, or the other side of a merge, may hold out what has been seen since.
    let seen: HashSet<_> = project.ever_open().collect();
    let is_seen =
        |i: &usize| splits[*i] == Split::HeldOut && seen.contains(cases[*i].fingerprint.as_str());
    let stale: Vec<_> = (0..cases.len()).filter(is_seen).collect();
    if !stale.is_empty() {
        stale.iter().for_each(|&position| splits[position] = Split::Regression);
        let ids = some_of(stale.iter().map(|&position| &cases[position].id), 5);
        notes.push(format!("Retired {ids}: a case that was once open cannot be held out."));
    }
    if set.unplaced.is_empty() {
        return Ok(splits);
    }

    let watch = Watch::new(project, set, set.policy.watch.as_ref(), &[])?;
    let tuned = if project.base_lock_of(set).is_some() { watch.changed() } else { Vec::new() };
    let held = examine(project, set, &splits)?.choose(set.policy.min_held_out, !tuned.is_empty());
    held.iter().for_each(|&position| splits[position] = Split::HeldOut);
    let (new, held) = (set.unplaced.len(), held.len());
    let mut note = format!(
        "Placed {} of {name}: {held} held out, {} open.",
        count(new, "new case"),
        new - held
    );
    if !tuned.is_empty() && held < new {
        note += &format!(
            " They came with a change to {}, so they were probably tuned on.",
            some_of(tuned, 3)
        );
    }
    notes.push(note);
    Ok(splits)
}

/// Looks for a set's unplaced cases in every file that `check` would scan.
pub(super) fn examine(project: &Project, set: &EvalSet, splits: &[Split]) -> Result<Newcomers> {
    let judging = Judging::by(&project.head.policy);
    let targets =
        Targets::of_project(&Exemptions::of_head(project, &judging, &[])?, &judging, false)?;
    let on_side = |(case, &split): (&Case, &Split)| Case { split, ..case.clone() };
    let cases = set.cases.cases.iter().zip(splits).map(on_side).collect();
    Ok(Newcomers::examine(project, set, cases, &set.unplaced, targets))
}
