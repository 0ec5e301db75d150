//! What `bump`, `retire` and `rotate` share: they hold the write lock, and end by
//! updating the lock.

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Result, bail};

use super::args::{self, Global};
use super::open::{BaseChoice, open_at};
use crate::evalset::EvalSet;
use crate::evalset::lock::Lock;
use crate::gate;
use crate::leaks::Trust;
use crate::lifecycle::{self, LockBuilder, Move, OldCopies, sealing};
use crate::project::{Project, ProjectRoot};
use crate::repo::write;
use crate::report::{Command, Report};
use crate::text::{code, count, some_of};

pub(super) struct Editing {
    root: ProjectRoot,
    base: BaseChoice,
    /// The lock at the tip of the base's branch.
    tip: Option<Lock>,
    /// The locks of the branches that were joined. Someone who ends a conflict by taking one
    /// side's lock would lose what the other has seen and read.
    joined: Vec<Lock>,
    /// Whether those had history that the lock on disk lacks.
    has_learned: bool,
    /// The sets that were recorded, and the files that were written.
    sets: BTreeSet<String>,
    pub written: BTreeSet<String>,
    pub notes: Vec<String>,
    _write_lock: File,
}

impl Editing {
    pub fn begin(global: &Global, base: &args::Base) -> Result<Self> {
        let root = ProjectRoot::find(global.config.as_deref())?;
        let repository = &root.repository;
        let _write_lock = write::acquire_write_lock(repository)?;
        let (tip, base) = match BaseChoice::from(base).tip(repository)? {
            Some(tip) => (Some(tip.clone()), Some(repository.merge_base(&tip)?)),
            // With no branch to count from, the last commit is what the version must rise above.
            None => repository.head().map(|head| (head.clone(), head))?,
        };
        let tip = tip.filter(|tip| base.as_ref().is_some_and(|base| base.commit != tip.commit));
        Ok(Self {
            tip: tip.map(|tip| root.lock_at(&tip)).transpose()?,
            joined: base
                .as_ref()
                .map(|base| root.joined_locks(base))
                .transpose()?
                .unwrap_or_default(),
            has_learned: false,
            sets: BTreeSet::new(),
            written: BTreeSet::new(),
            notes: Vec::new(),
            base: base.into(),
            root,
            _write_lock,
        })
    }

    pub fn open(&mut self) -> Result<Project> {
        let mut project = open_at(self.root.clone(), &self.base)?;
        for set in &project.head.sets {
            lifecycle::refuse_mass_opening(&project, set)?;
        }
        let head = &mut project.head;
        for other in &self.joined {
            self.has_learned |=
                head.lock.merge_history(other, |set| head.policy.sets.contains_key(set));
        }
        Ok(project)
    }

    /// Like [`Self::open`], for the commands that cannot resolve a conflict.
    pub fn open_merged(&mut self) -> Result<Project> {
        let project = self.open()?;
        if let Some(line) = project.head.lock.conflict {
            bail!(
                "{}:{line}: the lock has a merge conflict. Run `heldout bump` first.",
                self.root.lock_file
            );
        }
        Ok(project)
    }

    /// Writes the lock for these sets, and returns the project as it then is. `written` are the case
    /// files that the command has changed since it opened the project.
    pub fn record(
        &mut self,
        mut project: Project,
        written: Vec<String>,
        names: &[String],
        moves: &[Move],
        command: Command,
    ) -> Result<Project> {
        if !written.is_empty() {
            project = self.open()?;
        }
        self.written.extend(written);
        self.sets.extend(names.iter().cloned());
        let splits =
            lifecycle::assign_splits(&project, &named(&project, names), moves, &mut self.notes)?;
        let in_order: Vec<_> =
            named(&project, names).iter().map(|set| set.name().to_owned()).collect();
        for (name, splits) in in_order.iter().zip(splits) {
            project.head.place(name, &splits);
        }

        let mut relock = LockBuilder::new(&project, self.tip.as_ref());
        let mut marked = Vec::new();
        for set in named(&project, names) {
            let newly_held = relock.record(set);
            if command == Command::Rotate {
                // Whoever rotates cases in says that nobody has tuned on them.
                relock.note_not_pulled(set, &newly_held);
            } else {
                self.notes.extend(relock.note_watch_change(set, &newly_held)?);
                marked.extend(
                    newly_held.into_iter().filter(|_| set.files_decide).map(|it| (set, it)),
                );
            }
        }
        let in_history = OldCopies::of_marked(&project, &marked)?;
        for copy in &in_history.found {
            let (set, case) = marked[copy.case];
            relock.note_seen(set.name(), case);
            self.notes.push(format!(
                "{} was in {}, so it counts as seen.",
                code(&case.id),
                copy.place
            ));
        }
        self.notes.extend(in_history.gap_note());
        for removed in gate::leaked_and_removed(&project, &[], Trust::Trusted)? {
            relock.note_seen(removed.set, removed.case);
        }
        let lock = relock.lock;
        let outcome = sealing::settle(&project.head, &named(&project, names))?;
        self.written.extend(outcome.written);
        self.notes.extend(outcome.notes);
        if std::mem::take(&mut self.has_learned) || lock != project.head.lock {
            self.root.write_lock(&lock)?;
            self.written.insert(self.root.lock_file.clone());
            let merged =
                project.head.lock.conflict.map(|_| "Merged both sides of the lock.".into());
            self.notes.extend(merged);
        }
        project.head.lock = lock;
        Ok(project)
    }

    /// Reports on the sets that were recorded.
    pub fn finish(self, project: &Project, command: Command) -> Report {
        let (mut notes, lock_file) = (self.notes, &self.root.lock_file);
        let is_edited = |name: &str| self.sets.is_empty() || self.sets.contains(name);
        let edited = || project.head.sets.iter().filter(|set| is_edited(set.name()));
        if !self.written.is_empty() {
            notes.push(format!("Updated {}. Commit the change.", some_of(&self.written, 10)));
            if command != Command::Bump {
                let how = if edited().any(|set| set.policy.run.is_some()) {
                    "`heldout run`"
                } else {
                    "the eval"
                };
                notes.push(format!("Earlier results are now stale, so run {how} again."));
            }
        } else if command == Command::Bump {
            notes.push(format!("{} is up to date.", code(lock_file)));
        }
        if project.head.tree.get(lock_file).is_none() {
            notes.extend(self.root.ignored_lock());
        }
        notes.extend(edited().filter_map(|set| shortfall(set)));

        let mut report = gate::describe(project, command, None);
        report.sets.retain(|set| is_edited(&set.name));
        report.notes.splice(0..0, notes);
        report
    }
}

/// These of head's sets, in head's order.
pub(super) fn named<'a>(project: &'a Project, names: &[String]) -> Vec<&'a EvalSet> {
    let names: BTreeSet<_> = names.iter().map(String::as_str).collect();
    project.head.sets.iter().filter(|set| names.contains(set.name())).map(|set| &**set).collect()
}

fn shortfall(set: &EvalSet) -> Option<String> {
    let (counts, least) = (set.cases.counts(), set.policy.min_held_out);
    let more = counts.fresh_needed(least).filter(|_| !counts.holds_out(least))?;
    Some(format!(
        "{} holds out too little for `check` to pass. Add {} with `heldout rotate --from FILE`.",
        code(set.name()),
        count(more, "fresh case")
    ))
}
