//! Where the cases of a project turn up: in scanned files, and in each other.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use foldhash::{HashMap, HashSet};

use super::{Corpus, Index, Match, MatchKind, Options, Outcome, Rewording, Scope};
use crate::evalset::{Case, Split};

/// A case, and the set that it is in.
#[derive(Clone, Copy)]
pub struct SetCase<'a> {
    pub set: &'a str,
    pub case: &'a Case,
    /// The base's version of it.
    pub origin: Option<&'a Case>,
}

impl SetCase<'_> {
    /// Whether the base has it with the same input, and just as held out or open.
    pub fn is_as_on_base(&self) -> bool {
        self.origin.is_some_and(|old| {
            old.fingerprint == self.case.fingerprint
                && old.split.is_open() == self.case.split.is_open()
        })
    }
}

/// A case in a scanned file.
pub struct Leak<'a> {
    pub subject: SetCase<'a>,
    pub found: Match,
    /// Whether the base's version of the file has it too. None without a base.
    pub was_in_file: Option<bool>,
    /// Whether this change makes it a finding: by the copy, or by holding the case out.
    pub new: Option<bool>,
}

impl Leak<'_> {
    fn is_copy(&self) -> bool {
        self.found.kind.is_copy()
    }
}

/// A held-out case that seems to be in a scanned file in other words.
pub struct Reworded<'a> {
    pub subject: SetCase<'a>,
    pub found: Rewording,
    pub new: Option<bool>,
}

/// A held-out case and an open one that have text or a `group` in common.
pub struct SplitOverlap<'a> {
    pub held_out: SetCase<'a>,
    pub open: SetCase<'a>,
    /// None where only their `group` is the same.
    pub kind: Option<MatchKind>,
    /// Whether the copy is in the open case's answer or another field, and not in its input.
    pub is_beside_input: bool,
    pub new: Option<bool>,
}

/// The base's files. They are searched too, to tell which leaks are new.
pub struct BaseFiles<'a> {
    pub scope: Scope<'a>,
    pub changed: &'a BTreeSet<String>,
    /// False where this change adopts heldout. The base's cases are then taken to be head's.
    pub has_policy: bool,
}

#[derive(Default)]
pub struct Leaks<'a> {
    /// Of held-out and of open cases, by file.
    pub in_files: Vec<Leak<'a>>,
    /// Copies in the base's files that this change takes out.
    pub removed: Vec<Leak<'a>>,
    pub overlaps: Vec<SplitOverlap<'a>>,
    pub reworded: Vec<Reworded<'a>>,
    /// What was searched, and what could not be.
    pub outcome: Outcome,
    /// False for a command that does not look for leaks.
    pub has_searched: bool,
}

impl<'a> Leaks<'a> {
    pub fn find(
        cases: &[SetCase<'a>],
        corpus: Corpus,
        base: Option<BaseFiles>,
        options: &Options,
    ) -> Self {
        let index = Index::new(cases.iter().map(|it| it.case));
        let submodules = corpus.submodules.clone();
        let (mut outcome, overlaps) =
            rayon::join(|| index.search(corpus, options), || index.0.overlaps_across_splits());
        let leak =
            |found: Match| Leak { subject: cases[found.case], found, was_in_file: None, new: None };
        let overlaps =
            overlaps.iter().map(|o| (cases[o.a], cases[o.b], Some(o.kind), o.is_beside_input));
        let reworded = outcome.reworded.iter_mut().flat_map(|it| std::mem::take(&mut it.found));
        let reworded =
            reworded.map(|found| Reworded { subject: cases[found.case], found, new: None });
        let mut leaks = Self {
            reworded: reworded.collect(),
            in_files: std::mem::take(&mut outcome.matches).into_iter().map(leak).collect(),
            removed: Vec::new(),
            overlaps: closest_overlaps(overlaps.chain(same_groups(cases))),
            outcome,
            has_searched: true,
        };

        if let Some(base) = base {
            // A diff does not say which files of a submodule changed.
            let files = leaks.in_files.iter().map(|leak| &leak.found.file);
            let in_submodules =
                files.filter(|file| submodules.iter().any(|it| file.starts_with(it)));
            let changed = &in_submodules.chain(base.changed).cloned().collect();
            let base = BaseFiles { changed, ..base };
            let (mut corpus, unfetched) = Corpus::of_commit(&base.scope, base.changed);
            let files = HashSet::from_iter(leaks.reworded.iter().map(|it| it.found.file.clone()));
            corpus.reworded = Some(Box::new(move |file| files.contains(file)));
            let before = index.search(corpus, &Options { reveal: false, ..*options });
            let reworded = before.reworded.iter().flat_map(|it| &it.found);
            let reworded = HashSet::from_iter(reworded.map(|it| (it.case, &it.file)));
            for Reworded { subject, found, new } in &mut leaks.reworded {
                let was_in_file = !base.changed.contains(&found.file)
                    || reworded.contains(&(found.case, &found.file));
                *new = Some(!(was_in_file && subject.is_as_on_base()));
            }
            leaks.compare_with_base(&base, before.matches.into_iter().map(leak).collect());

            let mut unfetched = unfetched.lock().unwrap_or_else(PoisonError::into_inner);
            unfetched.retain(|old| leaks.outcome.skipped.iter().all(|new| new.file != old.file));
            leaks.outcome.unread.append(&mut unfetched);
            leaks.outcome.unread.sort();
        }
        leaks.outcome.unread.dedup_by(|a, b| a.file == b.file);
        leaks
    }

    /// `before` holds the leaks in the base's version of the files that changed.
    fn compare_with_base(&mut self, base: &BaseFiles, before: Vec<Leak<'a>>) {
        let key = |leak: &Leak| (leak.found.case, leak.found.file.clone(), leak.is_copy());
        let then: HashSet<_> = before.iter().map(key).collect();
        for leak in &mut self.in_files {
            let was_in_file = !base.changed.contains(&leak.found.file) || then.contains(&key(leak));
            leak.was_in_file = Some(was_in_file);
            leak.new = Some(!(was_in_file && (!base.has_policy || leak.subject.is_as_on_base())));
        }
        for overlap in &mut self.overlaps {
            let is_as_on_base = |it: SetCase| {
                let same_group = |old: &Case| old.content().group == it.case.content().group;
                it.is_as_on_base() && (overlap.kind.is_some() || it.origin.is_some_and(same_group))
            };
            let is_edited = |old: &Case| old.digest != overlap.open.case.digest;
            let has_new_field =
                overlap.is_beside_input && overlap.open.origin.is_none_or(is_edited);
            let is_old = is_as_on_base(overlap.held_out) && is_as_on_base(overlap.open);
            overlap.new = Some(has_new_field || !is_old);
        }
        let mut now: HashSet<_> = self.in_files.iter().map(key).collect();
        self.removed =
            before.into_iter().filter(|old| old.is_copy() && now.insert(key(old))).collect();
    }

    /// Copies of a set's open cases: those were shown to the model.
    pub fn shown(&self, set: &str) -> impl Iterator<Item = &Leak<'a>> {
        self.in_files.iter().filter(move |leak| {
            leak.subject.set == set && leak.subject.case.split.is_open() && leak.is_copy()
        })
    }

    /// The matches of one kind for held-out cases.
    pub fn held_out(&self, kind: MatchKind) -> impl Iterator<Item = &Leak<'a>> {
        self.in_files.iter().filter(move |leak| {
            leak.found.kind == kind && leak.subject.case.split == Split::HeldOut
        })
    }
}

type Pair<'a> = (SetCase<'a>, SetCase<'a>, Option<MatchKind>, bool);

/// Each held-out case with the first open case of its group.
fn same_groups<'a>(subjects: &[SetCase<'a>]) -> impl Iterator<Item = Pair<'a>> {
    let group =
        |subject: &SetCase<'a>| Some((subject.set, subject.case.content().group.as_deref()?));
    let open = subjects.iter().rev().filter(|subject| subject.case.split.is_open());
    let first_open: HashMap<_, _> = open.filter_map(|s| Some((group(s)?, *s))).collect();
    subjects.iter().filter_map(move |s| Some((*s, *first_open.get(&group(s)?)?, None, false)))
}

/// For each held-out case, its closest overlap with an open one.
fn closest_overlaps<'a>(pairs: impl Iterator<Item = Pair<'a>>) -> Vec<SplitOverlap<'a>> {
    let mut overlaps: Vec<_> = pairs
        .filter(|(a, b, ..)| a.case.split.is_open() != b.case.split.is_open())
        .map(|(a, b, kind, is_beside_input)| {
            let (held_out, open) = if a.case.split.is_open() { (b, a) } else { (a, b) };
            SplitOverlap { held_out, open, kind, is_beside_input, new: None }
        })
        .collect();
    let whose =
        |overlap: &SplitOverlap<'a>| (overlap.held_out.set, overlap.held_out.case.id.as_str());
    overlaps.sort_by_key(|overlap| (whose(overlap), overlap.kind.is_none(), overlap.kind));
    overlaps.dedup_by_key(|overlap| whose(overlap));
    overlaps
}
