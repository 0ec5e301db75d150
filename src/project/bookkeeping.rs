//! Files that heldout itself wrote, known by their first line: stamped results, and the locks of
//! other policies in the same repository. They name cases, and no score depends on them.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use anyhow::Result;

use super::Snapshot;
use super::files::Loaded;
use crate::config::{Fields, Policy, SetPolicy};
use crate::formats::decode;
use crate::lock::LOCK_START;
use crate::names;
use crate::results::{Results, SeveralVariants, Stamp};
use crate::source::Tree;

/// Far more than a stamp takes.
const LONGEST_FIRST_LINE: u64 = 8192;

fn first_line(tree: &Tree, name: &str) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let start = tree.open(tree.get(name)?).ok()?.take(LONGEST_FIRST_LINE);
    BufReader::with_capacity(512, start).read_until(b'\n', &mut line).ok()?;
    Some(line)
}

pub fn stamp_of(tree: &Tree, name: &str) -> Option<Stamp> {
    let is_json = [".json", ".jsonl"].iter().any(|end| name.ends_with(end));
    Stamp::read(&is_json.then(|| first_line(tree, name))??[..])
}

fn is_lock(tree: &Tree, name: &str) -> bool {
    name.ends_with(".lock")
        && first_line(tree, name).is_some_and(|line| line.starts_with(LOCK_START.as_bytes()))
}

/// The harness's own file that results were recorded from, as long as it holds results: a stamp
/// must not be a way to hide a prompt.
pub fn source_of(side: &Snapshot, stamp: Stamp) -> Option<String> {
    let name = stamp.source?;
    let bytes = side.tree.read_named(&name).ok()??;
    let mut readings = side.sets.iter().map(|s| Results::read(&name, &bytes, &s.cases, &s.policy));
    let is_results = |reading: Result<Results>| {
        reading.map_or_else(|error| error.is::<SeveralVariants>(), |read| read.has_runs())
    };
    readings.any(is_results).then_some(name)
}

/// Every lock, every stamped file, and the harness's own file that each was recorded from.
pub(super) fn locks_and_results(side: &Snapshot) -> BTreeSet<String> {
    let (tree, mut found) = (&side.tree, BTreeSet::new());
    for name in tree.entries().iter().map(|entry| &entry.name) {
        if let Some(stamp) = stamp_of(tree, name) {
            found.extend(source_of(side, stamp).into_iter().chain([name.clone()]));
        } else if is_lock(tree, name) {
            found.insert(name.clone());
        }
    }
    found
}

/// The lock, the policy and the case files of each policy but the one with `own_lock`.
pub fn of_other_policies(tree: &Tree, own_lock: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let all = tree.entries().iter().map(|entry| &entry.name);
    for lock in all.filter(|name| *name != own_lock && is_lock(tree, name)) {
        let file = format!("{}toml", lock.trim_end_matches("lock"));
        let text = tree.read_named(&file).ok().flatten().unwrap_or_default();
        for set in Policy::parse(&file, &decode(&text)).unwrap_or_default().sets.into_values() {
            let patterns = set.cases.iter().chain(set.held_out.iter()).chain(set.regression.iter());
            let from_here = patterns.map(|pattern| names::join(names::folder_of(lock), pattern));
            let cases = SetPolicy::of(from_here.collect());
            let fields = Fields { split: None, ..set.fields };
            let files = Loaded::read(tree, &SetPolicy { fields, ..cases }).map(|set| set.files);
            found.extend(files.unwrap_or_default().cases);
        }
        found.extend([file, lock.clone()]);
    }
    found
}
