//! `heldout.lock`: each set's version, hash and splits, and its history.

mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::civil::Date;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use text::NewerFormat;

/// The newest format that this release reads. Format 2 adds [`Held::watch_changed`], and what
/// a set with a `pull` command needs.
const NEWEST_FORMAT: u64 = 2;

/// How every lock begins.
pub const LOCK_START: &str = "# Written by heldout.";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// A set that leaves the policy stays here, so that its history is never lost.
    pub sets: BTreeMap<String, SetLock>,
    /// The line of the first conflict marker, if a merge left some. `sets` then holds both branches.
    pub conflict: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SetLock {
    pub version: u64,
    pub hash: String,
    /// The digest of the `pull-from` files at the last `pull`.
    pub pulled: Option<String>,
    /// The cases that `pull` keeps though its command does not print them: those that `rotate`
    /// added, and sealed ones that were retired after they had left the code.
    #[serde(default)]
    pub not_pulled: BTreeSet<String>,
    #[serde(default)]
    pub held_out: BTreeMap<String, Held>,
    #[serde(default)]
    pub regression: BTreeSet<String>,
    /// For each id that is or was open, the fingerprints of the inputs that it has had.
    #[serde(default)]
    pub seen: BTreeMap<String, BTreeSet<Fingerprint>>,
    /// Oldest first.
    #[serde(default)]
    pub readings: Vec<Reading>,
    /// The version and hash on each branch of a merge conflict that disagrees about them.
    #[serde(skip)]
    pub conflicting_versions: Vec<(u64, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Held {
    pub since: Date,
    /// The version in which the case was first held out.
    pub version: u64,
    pub fingerprint: Fingerprint,
    /// Whether it came together with a change to a `watch` file, and so may have been tuned on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub watch_changed: bool,
}

impl Lock {
    /// The oldest format that can hold this lock, so that older releases read it while they can.
    fn format(&self) -> u64 {
        let mut held = self.sets.values().flat_map(|set| set.held_out.values());
        let is_pulled =
            self.sets.values().any(|set| set.pulled.is_some() || !set.not_pulled.is_empty());
        if is_pulled || held.any(|held| held.watch_changed) { 2 } else { 1 }
    }

    /// Adds what another lock has seen and read, and says whether any of it was new. A set that
    /// only the other has is added if it `is_wanted`.
    pub fn merge_history(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut has_learned = false;
        for (name, theirs) in &other.sets {
            let is_renamed = |(own, set): &(&String, &SetLock)| {
                !other.sets.contains_key(*own) && set.is_renamed(theirs)
            };
            let own = self.sets.get_key_value(name).or_else(|| self.sets.iter().find(is_renamed));
            let name = match own {
                Some((_, own)) if own.has_history_of(theirs) => continue,
                None if !is_wanted(name) => continue,
                own => own.map_or(name, |(own, _)| own).clone(),
            };
            self.sets.entry(name).or_insert_with(|| theirs.clone()).merge_history(theirs);
            has_learned = true;
        }
        has_learned
    }

    /// The lock of a merge whose branches had these two, with a conflict at `line`.
    pub fn of_conflict(ours: Self, theirs: Self, line: u64) -> Self {
        Self { sets: merge(ours.sets, theirs.sets), conflict: Some(line) }
    }

    /// The fingerprint and the id of every case that was ever open, in any set.
    pub fn seen(&self) -> impl Iterator<Item = (Fingerprint, &str)> {
        let entries = self.sets.values().flat_map(|set| &set.seen);
        entries.flat_map(|(id, prints)| prints.iter().map(|print| (*print, id.as_str())))
    }
}

impl SetLock {
    /// Adds another lock's history of this set.
    pub fn merge_history(&mut self, other: &Self) {
        for (id, fingerprints) in &other.seen {
            self.seen.entry(id.clone()).or_default().extend(fingerprints);
        }
        self.merge_readings(other);
    }

    pub fn merge_readings(&mut self, other: &Self) {
        for reading in &other.readings {
            if !self.readings.contains(reading) {
                self.readings.push(reading.clone());
            }
        }
        self.readings.sort_by(|a, b| (a.at, &a.release).cmp(&(b.at, &b.release)));
    }

    /// Whether [`Self::merge_history`] would find nothing new.
    pub fn has_history_of(&self, other: &Self) -> bool {
        let knows = |(id, prints): (&String, &BTreeSet<Fingerprint>)| {
            self.seen.get(id).is_some_and(|own| own.is_superset(prints))
        };
        other.seen.iter().all(knows) && other.readings.iter().all(|r| self.readings.contains(r))
    }

    fn fingerprints(&self) -> BTreeSet<&Fingerprint> {
        let held = self.held_out.values().map(|held| &held.fingerprint);
        self.seen.values().flatten().chain(held).collect()
    }

    /// Whether most of the smaller set's cases are the other's too.
    fn is_renamed(&self, other: &Self) -> bool {
        let (own, others) = (self.fingerprints(), other.fingerprints());
        2 * own.intersection(&others).count() > own.len().min(others.len())
    }

    /// Joins the two branches of a merge. A case that either branch opened is open.
    fn merge(&mut self, theirs: Self) {
        self.merge_history(&theirs);
        if (self.version, &self.hash) != (theirs.version, &theirs.hash) {
            self.conflicting_versions =
                vec![(self.version, self.hash.clone()), (theirs.version, theirs.hash)];
            self.version = self.version.max(theirs.version);
        }
        self.regression.extend(theirs.regression);
        self.not_pulled.extend(theirs.not_pulled);
        for (id, held) in theirs.held_out {
            self.held_out.entry(id).or_insert(held);
        }
        self.held_out.retain(|id, held| {
            let opened = self.seen.get(id).is_some_and(|seen| seen.contains(&held.fingerprint));
            !opened && !self.regression.contains(id)
        });
    }
}

type Sets = BTreeMap<String, SetLock>;

/// The sets of both branches of a merge. One that a branch renamed is known by its cases.
fn merge(mut ours: Sets, theirs: Sets) -> Sets {
    let only_ours: Vec<_> =
        ours.keys().filter(|name| !theirs.contains_key(*name)).cloned().collect();
    for (name, set) in theirs {
        let is_same = |own: &&String| !ours.contains_key(&name) && ours[*own].is_renamed(&set);
        let name = only_ours.iter().find(is_same).unwrap_or(&name).clone();
        match ours.get_mut(&name) {
            Some(own) => own.merge(set),
            None => drop(ours.insert(name, set)),
        }
    }
    ours
}

/// The date in UTC, so that every machine agrees on it.
pub fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

/// A short hash that identifies an input without revealing it. It is written as 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(u64);

impl From<[u8; 8]> for Fingerprint {
    fn from(bytes: [u8; 8]) -> Self {
        Self(u64::from_be_bytes(bytes))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <[u8; 8] as hex::FromHex>::from_hex(String::deserialize(deserializer)?);
        bytes.map(Self::from).map_err(|_| Error::custom("a fingerprint must be 16 hex digits"))
    }
}

/// The held-out score that one release read. It is stored so that it is never read twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    pub release: String,
    pub passed: bool,
    pub at: jiff::Timestamp,
    pub version: u64,
    pub hash: String,
    /// The fingerprint of the `watch` files.
    pub watch: String,
    /// The results files in the repository that it was read from, which `watch` leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<String>,
    /// None where the contents were not committed yet.
    pub commit: Option<String>,
    /// The commit of the release that it was compared with.
    pub base: Option<String>,
    pub totals: Vec<Total>,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objections: Vec<BlockingFinding>,
}

/// One metric over all the open cases, or all the held-out ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Total {
    pub metric: String,
    pub split: ScoredSplit,
    pub class: Option<String>,
    pub unit: Unit,
    pub cases: usize,
    pub base: Option<Estimate>,
    pub head: Estimate,
    pub difference: Option<Estimate>,
    pub label: Option<Label>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockingFinding {
    pub rule: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub estimate: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScoredSplit {
    Open,
    HeldOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Share,
    Number,
    Milliseconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    Better,
    Worse,
    NoClearChange,
}
