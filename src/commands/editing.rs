//! One command's turn at changing the cases and the lock.

use std::fs::File;

use anyhow::{Result, bail};

use super::opening::{BaseChoice, open_at};
use crate::facts::Facts;
use crate::judge::judge;
use crate::lifecycle::{Move, Relock, settle};
use crate::lock::Lock;
use crate::project::strictness::Judging;
use crate::project::{Home, Project};
use crate::report::{Command, Report, SetReport};
use crate::source::write;
use crate::wording::{code, count, some_of};

pub(super) struct Editing {
    home: Home,
    base: BaseChoice,
    /// The lock at the tip of the base's branch.
    tip: Option<Lock>,
    _turn: File,
}

impl Editing {
    pub fn begin(home: Home, base: BaseChoice) -> Result<Self> {
        let repository = &home.repository;
        let _turn = write::take_turn(repository)?;
        let (tip, base) = match base.tip(repository)? {
            Some(tip) => (Some(tip.clone()), Some(repository.merge_base(&tip)?)),
            // With no branch to count from, the last commit is what the version must rise above.
            None => repository.head().map(|head| (head.clone(), head))?,
        };
        let tip = tip.filter(|tip| base.as_ref().is_some_and(|base| base.commit != tip.commit));
        let tip = tip.map(|tip| home.lock_at(&tip)).transpose()?;
        Ok(Self { home, base: base.map_or(BaseChoice::None, BaseChoice::Exactly), tip, _turn })
    }

    pub fn open(&self) -> Result<Project> {
        open_at(self.home.clone(), &self.base)
    }

    /// Like [`Self::open`], for the commands that cannot resolve a conflict.
    pub fn open_merged(&self) -> Result<Project> {
        let project = self.open()?;
        if let Some(line) = project.head.lock.conflict {
            bail!(
                "{}:{line}: the lock has a merge conflict. Run `heldout bump` first.",
                self.home.lock_file
            );
        }
        Ok(project)
    }

    /// Someone who ends a conflict by taking one side's lock would lose what the other has seen
    /// and read. Says whether there was any of that.
    fn recall_both_sides(&self, lock: &mut Lock) -> Result<bool> {
        let (repository, mut learned) = (&self.home.repository, false);
        let Some(theirs) = repository.find("MERGE_HEAD")? else { return Ok(false) };
        for side in repository.head()?.into_iter().chain([theirs]) {
            for (name, other) in self.home.lock_at(&side)?.sets {
                if let Some(own) = lock.sets.get_mut(&name).filter(|own| !own.knows_all_of(&other))
                {
                    own.learn_from(&other);
                    learned = true;
                }
            }
        }
        Ok(learned)
    }

    /// Writes the lock for the sets that `moves` names, and reports on them. `written` are the case
    /// files that the command has changed since it opened the project.
    pub fn finish(
        &self,
        mut project: Project,
        written: &[String],
        moves: Vec<(String, Vec<Move>)>,
        command: Command,
        mut notes: Vec<String>,
    ) -> Result<Report> {
        if !written.is_empty() {
            project = self.open()?;
        }
        let was_incomplete = self.recall_both_sides(&mut project.head.lock)?;
        for (name, moves) in &moves {
            let splits = settle(&project, project.one_set(Some(name))?, moves, &mut notes)?;
            project.head.place(name, &splits);
        }
        let mut relock = Relock::new(&project, self.tip.as_ref());
        for (name, _) in &moves {
            relock.record(project.one_set(Some(name))?);
        }
        let lock = relock.lock;
        let lock_file = &self.home.lock_file;
        if was_incomplete || lock != project.head.lock {
            self.home.write_lock(&lock)?;
            notes.extend(
                project.head.lock.conflict.map(|_| "Merged both sides of the lock.".into()),
            );
            let files = some_of(written.iter().chain([lock_file]), 10);
            notes.push(format!("Updated {files}. Commit the change."));
        } else if command == Command::Bump {
            notes.push(format!("{} is up to date.", code(lock_file)));
        }

        if project.head.tree.get(lock_file).is_none() {
            notes.extend(self.home.ignored_lock());
        }

        let judging = Judging::by(&project.head.policy);
        let mut report = judge(&Facts::of(&project, &judging), command, None);
        report
            .sets
            .retain(|set| moves.is_empty() || moves.iter().any(|(name, _)| *name == set.name));
        for set in &mut report.sets {
            set.version = lock.sets.get(&set.name).map(|entry| entry.version).or(set.version);
            notes.extend(shortfall(set, project.head.policy.sets[&set.name].min_held_out));
        }
        report.notes.splice(0..0, notes);
        Ok(report)
    }
}

fn shortfall(set: &SetReport, least: f64) -> Option<String> {
    let more = set.cases.fresh_needed(least).filter(|_| !set.cases.holds_out(least))?;
    Some(format!(
        "{} holds out too little for `check` to pass. Add {} with `heldout rotate --from FILE`.",
        code(&set.name),
        count(more, "fresh case")
    ))
}
