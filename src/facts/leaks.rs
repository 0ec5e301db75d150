//! Where the cases turn up: in scanned files, and among each other.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::{Exemptions, SetFacts, Targets};
use crate::cases::Case;
use crate::matching::{Kind, Matcher};
use crate::project::{Project, bookkeeping};
use crate::report::Scanned;
use crate::scan::{self, Sighting, Unread};
use crate::split::Split;

/// A case, and the set that it is in.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub set: &'a str,
    pub case: &'a Case,
    /// The base's version of it.
    pub origin: Option<&'a Case>,
    /// Whether the base has it with the same input, and just as held out or open.
    pub is_as_on_base: bool,
}

impl<'a> Subject<'a> {
    pub fn all<'s>(sets: &'s [SetFacts<'a>]) -> impl Iterator<Item = Self> + use<'a, 's> {
        sets.iter().flat_map(|facts| {
            facts.set.cases.cases.iter().enumerate().map(|(position, case)| {
                let origin = facts.diff.as_ref().and_then(|diff| diff.origin(position));
                let is_as_on_base = origin.is_some_and(|old| {
                    old.fingerprint == case.fingerprint
                        && old.split.is_open() == case.split.is_open()
                });
                Self { set: facts.name(), case, origin, is_as_on_base }
            })
        })
    }
}

/// A case in a scanned file.
pub struct Leak<'a> {
    pub subject: Subject<'a>,
    pub sighting: Sighting,
    /// Whether the base's version of the file has it too. None without a base.
    pub was_in_file: Option<bool>,
    /// Whether this change makes it a finding: by the copy, or by holding the case out.
    pub new: Option<bool>,
}

/// A held-out case and an open one that have text or a `group` in common.
pub struct Twins<'a> {
    pub held_out: Subject<'a>,
    pub open: Subject<'a>,
    /// None where only their `group` is the same.
    pub kind: Option<Kind>,
    pub new: Option<bool>,
}

#[derive(Default)]
pub struct Leaks<'a> {
    /// Of held-out and of open cases, by file.
    pub found: Vec<Leak<'a>>,
    /// Copies in the base's files that this change takes out.
    pub removed: Vec<Leak<'a>>,
    pub twins: Vec<Twins<'a>>,
    pub unread: Vec<Unread>,
    pub scanned: Scanned,
    pub unlisted: usize,
    /// The files with held-out cases that look like a harness's results.
    pub stray_results: BTreeSet<String>,
}

impl Leak<'_> {
    pub fn is_copy(&self) -> bool {
        self.sighting.kind.is_copy()
    }
}

impl<'a> Leaks<'a> {
    /// With `exemptions`, the base's files are searched too, to tell what is new.
    pub fn find(
        sets: &[SetFacts<'a>],
        mut targets: Targets,
        exemptions: Option<&Exemptions>,
        options: &scan::Options,
    ) -> Result<Self> {
        let subjects: Vec<_> = Subject::all(sets).collect();
        let matcher = Matcher::new(&subjects.iter().map(|s| s.case).collect::<Vec<_>>());
        let (outcome, overlaps) = rayon::join(
            || scan::scan(&matcher, targets.list, options),
            || matcher.overlaps_across_splits(),
        );
        targets.skipped.extend(outcome.skipped);
        targets.skipped.sort();
        targets.unread.extend(outcome.unread);
        let leak = |sighting: Sighting| Leak {
            subject: subjects[sighting.case],
            sighting,
            was_in_file: None,
            new: None,
        };
        let overlaps = overlaps.iter().map(|o| (subjects[o.a], subjects[o.b], Some(o.kind)));
        let mut leaks = Self {
            found: outcome.sightings.into_iter().map(leak).collect(),
            removed: Vec::new(),
            twins: twins(overlaps.chain(group_mates(&subjects))),
            unread: targets.unread,
            scanned: Scanned {
                files: outcome.files,
                bytes: outcome.bytes,
                skipped: targets.skipped,
            },
            unlisted: outcome.unlisted,
            stray_results: BTreeSet::new(),
        };
        if let Some(exemptions) = exemptions.filter(|e| e.project.base.is_some()) {
            let (before, unavailable) = Targets::of_base(exemptions)?;
            let before = scan::scan(&matcher, before, &scan::Options { reveal: false, ..*options });
            leaks.compare_with_base(exemptions, before.sightings.into_iter().map(leak).collect());
            let mut unavailable = unavailable.lock().unwrap_or_else(PoisonError::into_inner);
            unavailable.retain(|old| leaks.scanned.skipped.iter().all(|new| new.file != old.file));
            leaks.unread.append(&mut unavailable);
        }
        leaks.unread.sort();
        leaks.unread.dedup_by(|a, b| a.file == b.file);
        Ok(leaks)
    }

    /// `before` holds the leaks in the base's version of the files that changed.
    fn compare_with_base(&mut self, exemptions: &Exemptions, before: Vec<Leak<'a>>) {
        let project = exemptions.project;
        let Some(base) = &project.base else { return };
        // Where this change adopts heldout, the base's cases are taken to be head's.
        let adopting = project.governed_base().is_none();
        let key = |leak: &Leak| (leak.sighting.case, leak.sighting.file.clone(), leak.is_copy());
        let then: HashSet<_> = before.iter().map(key).collect();
        for leak in &mut self.found {
            let was_in_file =
                !base.changed.contains(&leak.sighting.file) || then.contains(&key(leak));
            leak.was_in_file = Some(was_in_file);
            leak.new = Some(!(was_in_file && (adopting || leak.subject.is_as_on_base)));
        }
        for twins in &mut self.twins {
            let is_as_on_base = |it: Subject| {
                let same_group = |old: &Case| old.content().group == it.case.content().group;
                it.is_as_on_base && (twins.kind.is_some() || it.origin.is_some_and(same_group))
            };
            twins.new = Some(!(is_as_on_base(twins.held_out) && is_as_on_base(twins.open)));
        }
        let mut now: HashSet<_> = self.found.iter().map(key).collect();
        self.removed =
            before.into_iter().filter(|old| old.is_copy() && now.insert(key(old))).collect();
    }

    /// Forgets the ids in stamped results, and in another policy's files, whose ids are its own.
    pub fn excuse_bookkeeping(&mut self, project: &Project) {
        let is_id = |leak: &Leak| leak.sighting.kind == Kind::Id;
        let naming: BTreeSet<_> =
            self.found.iter().filter(|leak| is_id(leak)).map(|leak| &leak.sighting.file).collect();
        if naming.is_empty() {
            return;
        }
        let tree = &project.head.tree;
        let mut excused = bookkeeping::of_other_policies(tree, &project.home.lock_file);
        let stamped = naming.into_iter().filter(|file| bookkeeping::stamp_of(tree, file).is_some());
        excused.extend(stamped.cloned());
        self.found.retain(|leak| !(is_id(leak) && excused.contains(&leak.sighting.file)));
    }

    /// Copies of a set's open cases: those were shown to the model.
    pub fn shown(&self, set: &str) -> impl Iterator<Item = &Leak<'a>> {
        self.found.iter().filter(move |leak| {
            leak.subject.set == set && leak.subject.case.split.is_open() && leak.is_copy()
        })
    }

    /// Sightings of one kind of held-out cases.
    pub fn held_out(&self, kind: Kind) -> impl Iterator<Item = &Leak<'a>> {
        self.found.iter().filter(move |leak| {
            leak.sighting.kind == kind && leak.subject.case.split == Split::HeldOut
        })
    }
}

type Pair<'a> = (Subject<'a>, Subject<'a>, Option<Kind>);

/// Each held-out case with the first open case of its group.
fn group_mates<'a>(subjects: &[Subject<'a>]) -> impl Iterator<Item = Pair<'a>> {
    let group =
        |subject: &Subject<'a>| Some((subject.set, subject.case.content().group.as_deref()?));
    let open = subjects.iter().rev().filter(|subject| subject.case.split.is_open());
    let first_open: HashMap<_, _> = open.filter_map(|s| Some((group(s)?, *s))).collect();
    subjects.iter().filter_map(move |s| Some((*s, *first_open.get(&group(s)?)?, None)))
}

/// For each held-out case, its closest tie to an open one.
fn twins<'a>(pairs: impl Iterator<Item = Pair<'a>>) -> Vec<Twins<'a>> {
    let mut twins: Vec<_> = pairs
        .filter(|(a, b, _)| a.case.split.is_open() != b.case.split.is_open())
        .map(|(a, b, kind)| {
            let (held_out, open) = if a.case.split.is_open() { (b, a) } else { (a, b) };
            Twins { held_out, open, kind, new: None }
        })
        .collect();
    let whose = |twins: &Twins<'a>| (twins.held_out.set, twins.held_out.case.id.as_str());
    twins.sort_by_key(|twins| (whose(twins), twins.kind.is_none(), twins.kind));
    twins.dedup_by_key(|twins| whose(twins));
    twins
}
