//! Committed results and second copies of a set, which hold every case and teach no model.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::hints::{self, says};
use crate::cases::read::names::is_one_of;
use crate::cases::{Row, hash};
use crate::project::{EvalSet, read_file};
use crate::results::Results;
use crate::scan::Sighting;
use crate::source::Tree;

/// Fields of fine-tune, preference and feedback records.
const LEARNING_FIELDS: &[&str] = &[
    "completion",
    "chosen",
    "rejected",
    "conversations",
    "preferred_output",
    "thumbs",
    "rating",
    "feedback",
    "approved",
];

/// The files to exclude from the scan, each with what it is. In doubt, a file stays in the scan.
pub fn second_copies(
    tree: &Tree,
    set: &EvalSet,
    sightings: &[Sighting],
) -> BTreeMap<String, &'static str> {
    let mut cases_in = BTreeMap::<&str, HashSet<usize>>::new();
    for sighting in sightings {
        cases_in.entry(&sighting.file).or_default().insert(sighting.case);
    }
    let told = cases_in.into_iter().filter_map(|(file, cases)| {
        let has_most = 2 * cases.len() > set.cases.cases.len();
        Some((file.to_owned(), what_is(tree, set, file, has_most)?))
    });
    told.collect()
}

fn what_is(tree: &Tree, set: &EvalSet, file: &str, has_most: bool) -> Option<&'static str> {
    let is_named_results = says(file, hints::RESULTS);
    if says(file, hints::LEARNING) || !(has_most || is_named_results) {
        return None;
    }
    let bytes = tree.read_named(file).ok()??;
    let rows =
        read_file(tree, file, &bytes, &set.policy.fields).map_or(Vec::new(), |file| file.rows);
    if rows.iter().any(|row| is_for_learning(row)) {
        return None;
    }
    let own: HashSet<_> = set.cases.cases.iter().map(|case| case.fingerprint.clone()).collect();
    let is_own = |row: &Row| own.contains(&hash::fingerprint(&row.content.input));
    // A file that has many more rows than these is some other data that the cases leaked into.
    let is_mostly_own = 2 * rows.iter().filter(|row| is_own(row)).count() > rows.len();
    let is_results = match Results::read(file, &bytes, &set.cases, &set.policy) {
        Ok(results) => {
            let was_run = (0..set.cases.cases.len()).any(|case| results.runs.of(case).len() > 0);
            was_run && (rows.is_empty() || is_mostly_own)
        }
        // A page of results, or those of several models.
        Err(_) => has_most && is_named_results && rows.is_empty(),
    };
    if is_results {
        Some("results")
    } else {
        (has_most && is_mostly_own).then_some("a second copy of the set")
    }
}

/// Whether a row shows a model what to answer, as chat and Alpaca fine-tune records do.
fn is_for_learning(row: &Row) -> bool {
    let content = &row.content;
    let last_role = content.input.items().last().and_then(|turn| turn.get("role")?.scalar());
    let has = |names: &[&str]| {
        let mut fields = content.other.iter().chain(content.input.fields());
        fields.any(|(name, _)| is_one_of(name, names))
    };
    let is_scored = has(&["pass", "passed", "score", "scores", "success"]);
    let shows_output =
        has(&["output", "response"]) && content.expected.is_empty() && content.id.is_none();
    last_role == Some("assistant")
        || has(LEARNING_FIELDS)
        || has(&["instruction"])
        || (shows_output && !is_scored)
}
