//! New cases, with all that would make one unfit to hold out. One search serves every set.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use foldhash::HashSet;

use super::OldCopies;
use crate::discovery::{FileRoles, Stray};
use crate::evalset::{Case, EvalSet, Split};
use crate::leaks::{BaseFiles, Index, Match, MatchKind, Options, Overlap, SetCase, Unread};
use crate::project::Project;
use crate::text::some_of;

/// A set's cases, or a version of them, and the positions of those that are yet to be placed.
pub struct NewCases<'a> {
    pub set: &'a EvalSet,
    pub cases: Vec<Case>,
    pub new: Vec<usize>,
}

pub struct HoldOutCandidates<'a> {
    project: &'a Project,
    /// The cases of each of `sets` in turn, with the new ones held out. Then those of head's other
    /// sets, and last the base's cases that this change takes away, since a new case may be one of them.
    pub(super) cases: Vec<(&'a str, Case)>,
    pub(super) sets: Vec<(&'a EvalSet, Range<usize>)>,
    /// How many of the cases head has.
    in_head: usize,
    pub(super) is_new: Vec<bool>,
    pub(super) overlaps: Vec<Overlap>,
    /// The new cases that a lock remembers as open.
    pub(super) once_open: HashSet<usize>,
    /// Where a model can learn a case, or find its id: in the work tree, and then on the base.
    pub(super) seen: [Vec<Match>; 2],
    pub(super) in_history: OldCopies,
    /// The matches in the work tree's other files.
    pub(super) elsewhere: Vec<Match>,
    pub(super) roles: FileRoles,
    unread: Vec<Unread>,
}

impl<'a> HoldOutCandidates<'a> {
    /// `source` is a file that the new cases are about to be taken out of.
    pub fn search(
        project: &'a Project,
        new: Vec<NewCases<'a>>,
        source: Option<&str>,
    ) -> Result<Self> {
        let (mut cases, mut sets, mut is_new) = (Vec::new(), Vec::new(), Vec::new());
        for NewCases { set, cases: own, new } in new {
            let start = cases.len();
            cases.extend(own.into_iter().map(|case| (set.name(), case)));
            is_new.resize(cases.len(), false);
            for position in new {
                is_new[start + position] = true;
                // Only a held-out case's id is searched for.
                cases[start + position].1.split = Split::HeldOut;
            }
            sets.push((set, start..cases.len()));
        }
        let named: HashSet<_> = sets.iter().map(|(set, _)| set.name()).collect();
        for other in project.head.sets.iter().filter(|other| !named.contains(other.name())) {
            let placed = other.public_cases().chain(other.cases.held_out());
            cases.extend(placed.map(|case| (other.name(), case.clone())));
        }
        let in_head = cases.len();
        let old =
            cases.iter().enumerate().filter(|(position, _)| is_new.get(*position) != Some(&true));
        let kept: HashSet<_> = old.map(|(_, (_, case))| case.fingerprint).collect();
        let on_base = project.base.iter().flat_map(|base| &base.snapshot.sets);
        let lost = on_base.flat_map(|set| set.public_cases().chain(set.cases.held_out()));
        let lost = lost.filter(|case| !kept.contains(&case.fingerprint));
        cases.extend(lost.map(|case| ("", case.clone())));
        is_new.resize(cases.len(), false);

        let index = Index::new(cases.iter().map(|(_, case)| case));
        let mut corpus = project.default_corpus()?;
        source.iter().for_each(|name| corpus.remove(name));
        let outcome = index.search(corpus, &Options { progress: true, ..Default::default() });
        let on_base = search_base(project, &index, source)?;
        let subjects = subjects(&cases);
        let in_history = OldCopies::search(project, &index, &subjects, |case| is_new[case])?;
        let overlaps = index.overlaps();
        drop(index);

        let roles =
            FileRoles::of_head(project, outcome.matches.iter().map(|it| (subjects[it.case], it)))?;
        let base_roles =
            FileRoles::of_base(project, on_base.iter().map(|it| (subjects[it.case], it)))?;
        let on_base =
            on_base.into_iter().filter(|it| it.kind.is_copy() && base_roles.is_seen_by_a_model(it));
        let matches = outcome.matches.into_iter();
        let matches = matches.filter(|it| it.kind != MatchKind::Source && !roles.is_harmless(it));
        let (seen, elsewhere) = matches.partition(|found| roles.is_seen_by_a_model(found));
        let seen = [seen, on_base.collect()];

        let ever_open: HashSet<_> = project.ever_open().collect();
        let was_open = |&it: &usize| is_new[it] && ever_open.contains(&cases[it].1.fingerprint);
        let (once_open, unread) = ((0..in_head).filter(was_open).collect(), outcome.unread);
        Ok(Self {
            project,
            cases,
            sets,
            in_head,
            is_new,
            overlaps,
            once_open,
            seen,
            in_history,
            elsewhere,
            roles,
            unread,
        })
    }

    /// The new cases that the gate would find seen, and the overlaps that it would report, if these
    /// were held out. What it finds depends on the split, so the first search cannot tell it all.
    pub(super) fn refused_by_the_gate(&self, is_held: &[bool]) -> (Vec<usize>, Vec<Overlap>) {
        if !self.is_new.iter().zip(is_held).any(|(is_new, is_held)| *is_new && *is_held) {
            return Default::default();
        }
        let placed = self.cases[..self.in_head].iter().zip(is_held).map(|((_, case), &is_held)| {
            Case { split: if is_held { Split::HeldOut } else { Split::Dev }, ..case.clone() }
        });
        let placed: Vec<_> = placed.collect();
        let index = Index::new(&placed);
        let mut overlaps = index.overlaps_across_splits();
        overlaps.retain(|it| it.kind != MatchKind::Source && self.is_new[it.found]);

        // The first search has already failed, or said so, where a file cannot be read.
        let corpus = self.project.default_corpus().unwrap_or_default();
        let copies = index.search(corpus, &Options::default()).matches.into_iter();
        // The draw took the known copies in strays only as a last resort.
        let known: HashSet<_> = self.elsewhere.iter().map(|it| (it.case, &it.file)).collect();
        let is_news = |it: &Match| {
            it.kind.is_copy()
                && self.roles.strays.contains_key(&it.file)
                && !known.contains(&(it.case, &it.file))
        };
        let seen = copies.filter(|it| {
            self.is_new[it.case]
                && is_held[it.case]
                && (self.roles.is_seen_by_a_model(it) || is_news(it))
        });
        (seen.map(|found| found.case).collect(), overlaps)
    }

    /// Says what could not be searched for the new cases, if anything.
    pub fn unread_note(&self) -> Option<String> {
        let Some(first) = self.unread.first() else { return self.in_history.gap_note() };
        Some(format!(
            "Could not search {} for the new cases, so `check` may yet find one there. {}",
            some_of(self.unread.iter().map(|it| &it.file), 3),
            first.fix
        ))
    }

    /// For each set, where a model can learn its cases. They are numbered as in their set.
    pub fn seen_by_set(&self) -> Vec<Vec<Match>> {
        self.by_set(&self.seen[0])
    }

    /// The same, for the files that hold cases by accident.
    pub fn strays_by_set(&self) -> Vec<Vec<Match>> {
        self.by_set(self.elsewhere.iter().filter(|it| self.roles.strays.contains_key(&it.file)))
    }

    /// Forgets the matches in files that are about to be excluded from the scan.
    pub fn exclude(&mut self, is_excluded: impl Fn(&str) -> bool) {
        for matches in self.seen.iter_mut().chain([&mut self.elsewhere]) {
            matches.retain(|found| !is_excluded(&found.file));
        }
    }

    pub fn strays(&self) -> BTreeMap<String, Stray> {
        self.roles.strays.iter().map(|(file, (stray, _))| (file.clone(), *stray)).collect()
    }

    fn by_set<'m>(&self, matches: impl IntoIterator<Item = &'m Match>) -> Vec<Vec<Match>> {
        let mut by_set = vec![Vec::new(); self.sets.len()];
        for found in matches {
            if let Some((set, own)) = self.set_of(found.case) {
                by_set[set].push(Match { case: found.case - own.start, ..found.clone() });
            }
        }
        by_set
    }

    /// Which of `sets` has the case at this position, and the positions of all its cases.
    pub(super) fn set_of(&self, case: usize) -> Option<(usize, &Range<usize>)> {
        let set = self.sets.partition_point(|(_, own)| own.end <= case);
        Some((set, &self.sets.get(set)?.1))
    }

    pub(super) fn subjects(&self) -> Vec<SetCase<'_>> {
        subjects(&self.cases)
    }
}

fn subjects<'a>(cases: &'a [(&str, Case)]) -> Vec<SetCase<'a>> {
    cases.iter().map(|(set, case)| SetCase { set, case, origin: None }).collect()
}

/// A case that this change takes out of a training file has been trained on all the same.
fn search_base(project: &Project, index: &Index, source: Option<&str>) -> Result<Vec<Match>> {
    let Some(base) = project.base_files(&project.scan_scope(&[])?)? else { return Ok(Vec::new()) };
    let changed = base.changed.iter().map(String::as_str).chain(source);
    let changed: BTreeSet<_> = changed.map(str::to_owned).collect();
    Ok(index.search_base(&BaseFiles { changed: &changed, ..base }))
}
