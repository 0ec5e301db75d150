//! Cases and sets of cases, whatever file or tool they came from.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::hash::{self, Digest};
use super::lock::Fingerprint;
use super::sealed::{HOW_TO_GIVE, Original, Sealed};
use crate::formats::Value;
use crate::text::Place;

/// The content of a case. All of it is part of the hash.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// The id, where the file gives one.
    pub id: Option<String>,
    pub input: Value,
    /// `Null` where there is none.
    pub expected: Value,
    pub group: Option<String>,
    /// Sorted, without repeats.
    pub tags: Vec<String>,
    pub must_pass: bool,
    /// Boxed, since few cases have any.
    pub links: Option<Box<Links>>,
    /// Every other field, the split's mark excepted.
    pub other: Box<[(String, Value)]>,
}

/// The ids of other cases that a case names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    /// Sorted, without repeats.
    pub sibling_of: Vec<String>,
    pub same_as: Option<String>,
    pub higher_than: Option<String>,
    pub lower_than: Option<String>,
}

impl Content {
    pub fn links(&self) -> &Links {
        static NONE: Links =
            Links { sibling_of: Vec::new(), same_as: None, higher_than: None, lower_than: None };
        self.links.as_deref().unwrap_or(&NONE)
    }

    /// The ids of the cases that this one's behaviour tests compare it with.
    pub fn compared_with(&self) -> impl Iterator<Item = &str> {
        let Links { same_as, higher_than, lower_than, .. } = self.links();
        [same_as, higher_than, lower_than].into_iter().filter_map(Option::as_deref)
    }
}

/// A case as one file has it.
#[derive(Clone, Debug)]
pub struct Row {
    pub content: Content,
    /// The split that the row's own mark names. `held_out: false` marks it as dev.
    pub mark: Option<Split>,
    pub file: Arc<str>,
    pub place: Place,
    /// How many cases come before it in its file. Edits name a case by this.
    pub position: usize,
    /// Where the input has `file://` variables: the input as it is written, before they are loaded.
    pub written_input: Option<Box<Value>>,
    /// Whether it lacks the field that the policy names, so that its other fields are its input.
    pub lacks_input: bool,
    /// The files that it refers to, but for scripts, which other code may need.
    pub files: Box<[String]>,
    /// Where `file` is a sealed one.
    pub sealed: Option<Box<Sealed>>,
}

/// A case of a set: a row with its id and its split decided.
#[derive(Clone, Debug)]
pub struct Case {
    /// The file's id, or else one derived from the input.
    pub id: String,
    pub split: Split,
    /// Shared, so that moving a case to another split does not copy its text.
    pub row: Arc<Row>,
    /// The digest of the case's content.
    pub digest: Digest,
    /// The fingerprint of its input, which the lock stores.
    pub fingerprint: Fingerprint,
}

impl Case {
    /// In the split that its mark names, else dev.
    pub fn new(row: Arc<Row>) -> Self {
        let content = &row.content;
        Self {
            id: content.id.clone().unwrap_or_else(|| hash::derived_id(&content.input)),
            split: row.mark.unwrap_or(Split::Dev),
            digest: hash::of_case(content),
            fingerprint: hash::fingerprint(&content.input),
            row,
        }
    }

    pub fn content(&self) -> &Content {
        &self.row.content
    }

    /// Whether it is sealed and there is no key, so that it has no content but its id.
    pub fn is_locked(&self) -> bool {
        self.row.sealed.as_ref().is_some_and(|sealed| sealed.original.is_none())
    }

    /// What it takes to put a sealed case back.
    pub fn original(&self) -> Result<&Original> {
        let original = self.row.sealed.as_ref().and_then(|sealed| sealed.original.as_ref());
        original.with_context(|| format!("reading a sealed case needs the key. {HOW_TO_GIVE}"))
    }

    /// `file:line`, to stand in for the case's text.
    pub fn location(&self) -> String {
        self.row.place.in_file(&self.row.file)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub enum Split {
    /// Open cases, to tune on
    Dev,
    /// Cases that only a release reads
    HeldOut,
    /// Open cases that were once held out, or that guard a fixed bug
    Regression,
}

impl Split {
    pub fn is_open(self) -> bool {
        self != Self::HeldOut
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dev => "dev",
            Self::HeldOut => "held-out",
            Self::Regression => "regression",
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How many cases are in each split.
#[derive(Clone, Copy, Debug)]
pub struct SplitCounts {
    pub dev: usize,
    pub held_out: usize,
    pub regression: usize,
}

impl SplitCounts {
    pub fn total(self) -> usize {
        self.dev + self.held_out + self.regression
    }

    /// The fewest of these cases that make up a share. 0.2 of 35 is 7, without a rounding error.
    pub fn share(self, share: f64) -> usize {
        (share * self.total() as f64 - 1e-9).ceil() as usize
    }

    pub fn holds_out(self, share: f64) -> bool {
        self.held_out >= self.share(share)
    }

    /// How many held-out cases must be added to reach a share. None if no number would do.
    pub fn fresh_needed(self, share: f64) -> Option<usize> {
        let short = share * self.total() as f64 - self.held_out as f64;
        (share < 1.0).then(|| (short / (1.0 - share) - 1e-9).ceil() as usize)
    }
}

#[derive(Clone, Debug)]
pub struct CaseSet {
    pub name: String,
    /// The version in the lock, where there is one.
    pub version: Option<u64>,
    pub hash: String,
    /// In the order of their files.
    pub cases: Vec<Case>,
    /// The digests of the graders, sorted. Empty where none is declared.
    pub graders: Vec<Digest>,
}

impl CaseSet {
    pub fn new(name: &str, cases: Vec<Case>, mut graders: Vec<Digest>) -> Self {
        graders.sort_unstable();
        let hash = hash_of(&cases, &graders);
        Self { name: name.to_owned(), version: None, hash, cases, graders }
    }

    /// Puts each case in the given split.
    pub fn move_to(&mut self, splits: &[Split]) {
        self.cases.iter_mut().zip(splits).for_each(|(case, &split)| case.split = split);
        self.hash = hash_of(&self.cases, &self.graders);
    }

    pub fn counts(&self) -> SplitCounts {
        let on = |split| self.cases.iter().filter(|case| case.split == split).count();
        SplitCounts {
            dev: on(Split::Dev),
            held_out: on(Split::HeldOut),
            regression: on(Split::Regression),
        }
    }

    pub fn open(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.split.is_open())
    }

    pub fn held_out(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.split == Split::HeldOut)
    }
}

fn hash_of(cases: &[Case], graders: &[Digest]) -> String {
    hash::of_set(cases.iter().map(|case| (case.split, case.digest)), graders)
}

/// Makes cases of rows. Equal inputs without ids are numbered by their other fields, so that no
/// id depends on the order of the rows.
pub fn identify(rows: Vec<Arc<Row>>) -> Vec<Case> {
    let mut cases: Vec<_> = rows.into_par_iter().map(Case::new).collect();
    let mut unnamed: Vec<_> = cases.iter_mut().filter(|case| case.content().id.is_none()).collect();
    unnamed.par_sort_by(|a, b| (&a.id, a.digest, a.split).cmp(&(&b.id, b.digest, b.split)));
    for equals in unnamed.chunk_by_mut(|a, b| a.id == b.id) {
        for (number, case) in (1..).zip(equals).skip(1) {
            case.id = format!("{}-{number}", case.id);
        }
    }
    cases
}

impl std::ops::Deref for CaseSet {
    type Target = [Case];

    fn deref(&self) -> &[Case] {
        &self.cases
    }
}

impl<'a> IntoIterator for &'a CaseSet {
    type Item = &'a Case;
    type IntoIter = std::slice::Iter<'a, Case>;

    fn into_iter(self) -> Self::IntoIter {
        self.cases.iter()
    }
}
