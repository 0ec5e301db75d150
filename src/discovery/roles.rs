//! What each file with a case in it is for, which decides whether that case has been seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::hints::{self, has_word, stem};
use super::second_copies::{is_training_record, rows_as_cases};
use super::{CopyKind, second_copies};
use crate::evalset::{Case, EvalSet, Row};
use crate::formats::{Format, extension};
use crate::leaks::{Match, MatchKind, SetCase};
use crate::project::{Project, WarnOnly};
use crate::repo::{Entry, Tree};
use crate::scores::Results;
use crate::text::paths::{folder_of, own_name};

/// A larger file is not read a second time to tell what it is.
pub(super) const LARGEST: u64 = 64 << 20;

/// Words of a path that leave no doubt that it is about evals, unlike `dataset` or `case`.
const EVALS: &[&str] = &["eval", "evaluation", "golden", "benchmark", "testset", "testcase"];

/// Words of the scripts that run and grade an eval.
const GRADING: &[&str] = &["eval", "evaluate", "grade", "grading", "score", "scoring", "check"];

const VERDICTS: &[&str] = &["pass", "passed", "success", "correct", "score", "testcase"];

/// A file that holds cases, seemingly by accident. It blocks like any other, since that is only a
/// guess, but no command opens a case for good on its account.
#[derive(Clone, Copy, PartialEq)]
pub enum Stray {
    Results,
    /// Of a case file: an editor's, a merge tool's, or one that a killed command left.
    Backup,
    /// An eval file that is in no set.
    EvalFile,
}

impl std::fmt::Display for Stray {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Results => "results",
            Self::Backup => "a backup of the cases",
            Self::EvalFile => "another eval file",
        })
    }
}

#[derive(Default)]
pub struct FileRoles {
    warn_only: WarnOnly,
    /// Each with whether git tracks it.
    pub strays: BTreeMap<String, (Stray, bool)>,
    /// Graders, results and analyses, which cannot do their job without naming cases.
    may_name_ids: BTreeSet<String>,
}

/// The matches in one file of the cases of one set.
type InFile<'a> = Vec<(&'a Case, &'a Match)>;

impl FileRoles {
    /// For matches in the work tree.
    pub fn of_head<'a>(
        project: &Project,
        found: impl Iterator<Item = (SetCase<'a>, &'a Match)>,
    ) -> Result<Self> {
        Ok(Self::of(project, &project.head.tree, project.warn_only()?, found))
    }

    /// For matches in the base's files.
    pub fn of_base<'a>(
        project: &Project,
        found: impl Iterator<Item = (SetCase<'a>, &'a Match)>,
    ) -> Result<Self> {
        let Some(base) = &project.base else { return Ok(Self::default()) };
        Ok(Self::of(project, &base.snapshot.tree, project.warn_only_on_base()?, found))
    }

    pub fn of<'a>(
        project: &Project,
        tree: &Tree,
        warn_only: WarnOnly,
        found: impl Iterator<Item = (SetCase<'a>, &'a Match)>,
    ) -> Self {
        let mut by_file = BTreeMap::<_, InFile>::new();
        for (subject, found) in found {
            by_file
                .entry((found.file.as_str(), subject.set))
                .or_default()
                .push((subject.case, found));
        }
        by_file.retain(|_, found| found.iter().any(|(case, _)| !case.split.is_open()));
        let sets: BTreeMap<_, _> = project.judged_sets().map(|set| (set.name(), set)).collect();
        let mut roles = Self { warn_only, ..Self::default() };
        let role = |((file, set), found): ((&'a str, &str), InFile<'a>)| {
            let (set, entry) = (*sets.get(set)?, tree.get(file)?);
            let is_small =
                tree.repository.path(file).metadata().map_or(true, |it| it.len() < LARGEST);
            let may_name_ids = found.iter().any(|(_, found)| found.kind == MatchKind::Id)
                && (is_grader(set, file)
                    || is_an_analysis(file)
                    || (is_small && is_results(tree, set, file)));
            let suspect = Suspect { tree, set, entry, is_small, found };
            let stray = if roles.is_warn_only(file) { None } else { suspect.stray() };
            Some((file, may_name_ids, stray.map(|it| (it, entry.tracked))))
        };
        for (file, may_name_ids, stray) in
            by_file.into_par_iter().filter_map(role).collect::<Vec<_>>()
        {
            roles.may_name_ids.extend(may_name_ids.then(|| file.to_owned()));
            if let Some(stray) = stray {
                roles.strays.entry(file.to_owned()).or_insert(stray);
            }
        }
        roles
    }

    pub fn is_warn_only(&self, file: &str) -> bool {
        self.warn_only.covers(file)
    }

    /// Whether the match is only an id, in a file that may name any.
    pub fn is_harmless(&self, found: &Match) -> bool {
        found.kind == MatchKind::Id && self.may_name_ids.contains(&found.file)
    }

    /// Whether the match makes its case a seen one.
    pub fn is_seen_by_a_model(&self, found: &Match) -> bool {
        found.kind != MatchKind::Source
            && !self.is_harmless(found)
            && !self.is_warn_only(&found.file)
            && !self.strays.contains_key(&found.file)
    }
}

fn is_grader(set: &EvalSet, file: &str) -> bool {
    let is_named_as_one = has_word(stem(file), hints::GRADERS)
        || (has_word(stem(file), GRADING) && has_word(file, EVALS));
    set.files.graders.contains(file) || (is_named_as_one && !has_word(file, hints::LEARNING))
}

/// A page right among the evals, such as one that sorts their failures.
fn is_an_analysis(file: &str) -> bool {
    extension(file) == "md"
        && has_word(own_name(folder_of(file)), EVALS)
        && !hints::is_named_for_a_model(file)
        && !has_word(stem(file), &["skill", "agent", "claude", "gemini"])
}

fn is_results(tree: &Tree, set: &EvalSet, file: &str) -> bool {
    let top_folder = file.split_once('/').map_or("", |(top, _)| top);
    let is_named_as_results = has_word(top_folder, hints::RESULTS)
        || (has_word(file, hints::RESULTS) && has_word(file, EVALS));
    let has_runs = || {
        let bytes = tree.read_named(file).ok().flatten().unwrap_or_default();
        // Without a verdict, answers by id could as well be the system's lookup table.
        has_word(&String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 12)]), VERDICTS)
            && Results::read(file, &bytes, &set.cases, &set.policy).is_ok_and(|it| it.has_runs())
    };
    !has_word(file, hints::LEARNING) && (is_named_as_results || has_runs())
}

/// A file with cases of one set in it.
struct Suspect<'a> {
    tree: &'a Tree,
    set: &'a EvalSet,
    entry: &'a Entry,
    is_small: bool,
    found: InFile<'a>,
}

impl Suspect<'_> {
    fn stray(&self) -> Option<Stray> {
        let (file, matches) = (&self.entry.name, self.found.iter().map(|(_, found)| *found));
        let copies = self.is_small.then(|| second_copies(self.tree, self.set, matches));
        let copy = copies.and_then(|mut copies| copies.remove(file));
        if copy == Some(CopyKind::Results) {
            return Some(Stray::Results);
        }
        let is_named_for_learning = has_word(file, hints::LEARNING);
        let is_backup =
            self.is_named_after_the_cases() || (!is_named_for_learning && self.is_a_dump());
        // A plain list of the inputs may as well be a prompt.
        let is_data =
            Format::by_extension(file).is_some() && !["txt", "md"].contains(&&*extension(file));
        let is_eval_file = is_data
            && !is_named_for_learning
            && !self.set.files.cases.contains(file)
            && (copy.is_some() || has_word(file, EVALS));
        if !is_backup && !is_eval_file {
            return None;
        }
        let rows = if is_data && self.is_small { self.rows() } else { Vec::new() };
        let teaches = rows.iter().any(|row| is_training_record(row))
            && !self.found.iter().any(|(case, _)| is_training_record(&case.row));
        match () {
            () if teaches => None,
            () if is_eval_file
                && !rows.is_empty()
                && !(self.is_named_after_the_cases() && self.has_most()) =>
            {
                Some(Stray::EvalFile)
            }
            () => is_backup.then_some(Stray::Backup),
        }
    }

    fn rows(&self) -> Vec<Arc<Row>> {
        let bytes = self.tree.read(self.entry).unwrap_or_default();
        rows_as_cases(self.tree, self.set, &self.entry.name, &bytes)
    }

    /// As `cases.jsonl.bak`, `cases (1).jsonl` and `evals.old/cases.jsonl` are.
    fn is_named_after_the_cases(&self) -> bool {
        let (file, name) = (&*self.entry.name, own_name(&self.entry.name));
        let case_files: BTreeSet<_> = self.found.iter().map(|(case, _)| &*case.row.file).collect();
        case_files.into_iter().any(|cases| {
            let endings = [&own_name(cases)[stem(cases).len()..], ".bak", ".tmp"];
            let is_beside = folder_of(file) == folder_of(cases)
                && name.starts_with(stem(cases))
                && endings.iter().any(|ending| name.ends_with(ending));
            let adds = |word: &&str| has_word(file, &[word]) && !has_word(cases, &[word]);
            file != cases
                && (is_beside || name.contains(own_name(cases)))
                && !hints::LEARNING.iter().any(adds)
        })
    }

    /// Each skill's evals have the same name, and two may share a case or two.
    fn has_most(&self) -> bool {
        let held = self.found.iter().filter(|(case, _)| !case.split.is_open());
        2 * BTreeSet::from_iter(held.map(|(case, _)| &case.id)).len()
            > self.set.cases.held_out().count()
    }

    /// An export, an archive or a log that was left lying about has every held-out case.
    fn is_a_dump(&self) -> bool {
        let copied =
            self.found.iter().filter(|(case, it)| it.kind.is_copy() && !case.split.is_open());
        let copied: BTreeSet<_> = copied.map(|(case, _)| &case.id).collect();
        !self.entry.tracked
            && copied.len() > 2
            && self.set.cases.held_out().all(|it| copied.contains(&it.id))
    }
}
