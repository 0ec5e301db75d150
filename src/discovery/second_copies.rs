//! Committed results and second copies of a set, which hold every case and teach no model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::hints::{self, has_word};
use super::loaders::loaders;
use crate::evalset::read::names::{SPLIT, is_one_of};
use crate::evalset::{EvalSet, Row, hash, read_file};
use crate::formats::{ChatRole, Value};
use crate::leaks::Match;
use crate::policy::Fields;
use crate::repo::Tree;
use crate::scores::{Results, SeveralVariants};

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

/// Why a file is left out of the scan.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CopyKind {
    Results,
    SecondCopy,
    /// The set's rows without their answers, which no model can be fitted on.
    Inputs,
    /// Code that writes the set, or that has its own list of the cases.
    Script,
    /// It names the cases, and quotes none.
    Ids,
    /// It holds nothing itself.
    Link,
}

impl std::fmt::Display for CopyKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Results => "results",
            Self::SecondCopy => "a second copy of the set",
            Self::Inputs => "the set without its answers",
            Self::Script => "a script that lists the cases",
            Self::Ids => "a list of the cases' ids",
            Self::Link => "a link to a folder that is not committed",
        })
    }
}

/// The files to exclude from the scan, each with what it is. In doubt, a file stays in the scan.
pub fn second_copies<'a>(
    tree: &Tree,
    set: &EvalSet,
    matches: impl IntoIterator<Item = &'a Match>,
) -> BTreeMap<String, CopyKind> {
    let mut cases_in = BTreeMap::<&str, HashSet<usize>>::new();
    for found in matches {
        cases_in.entry(&found.file).or_default().insert(found.case);
    }
    let kinds = cases_in.into_par_iter().filter_map(|(file, cases)| {
        let has_most = 2 * cases.len() > set.cases.len();
        Some((file.to_owned(), kind_of(tree, set, file, has_most)?))
    });
    kinds.collect()
}

/// The copies that the application does not read. Results in a folder for them give that folder, so
/// that the next run's are left out too.
pub fn worth_excluding(
    tree: &Tree,
    copies: BTreeMap<String, CopyKind>,
) -> BTreeMap<String, CopyKind> {
    let loaders = loaders(tree, &Vec::from_iter(copies.keys().map(String::as_str)));
    let holds_only_results = |folder: &&str| {
        let is_other = |name: &str| {
            hints::is_code(name)
                || hints::is_for_training(name)
                || has_word(hints::stem(name), &["prompt"])
        };
        !tree.under(folder).iter().any(|entry| is_other(&entry.name))
    };
    let folders = BTreeSet::from_iter(copies.keys().filter_map(|file| hints::results_folder(file)));
    let whole = BTreeSet::from_iter(folders.into_iter().filter(holds_only_results));
    // Under any other name, a model may well be fitted on it.
    let is_named_a_copy = |file: &str| {
        hints::is_about_evals(file)
            || has_word(file, hints::BACKUPS)
            || has_word(file, &["case", "test"])
    };
    let patterns = copies.iter().filter_map(|(file, &kind)| match kind {
        CopyKind::SecondCopy if loaders[file.as_str()].is_application || !is_named_a_copy(file) => {
            None
        }
        CopyKind::Inputs if loaders[file.as_str()].is_application => None,
        // An application writes results too, but then they are named as such.
        CopyKind::Results
            if loaders[file.as_str()].is_application
                && !hints::is_about_evals(file)
                && (!hints::is_results(file) || hints::may_name_a_task(file)) =>
        {
            None
        }
        CopyKind::Results => Some((
            hints::results_folder(file).filter(|it| whole.contains(it)).unwrap_or(file).to_owned(),
            kind,
        )),
        _ => Some((file.clone(), kind)),
    });
    patterns.collect()
}

fn kind_of(tree: &Tree, set: &EvalSet, file: &str, has_most: bool) -> Option<CopyKind> {
    let is_named_results = !hints::is_code(file)
        && (hints::is_results(file) || (has_most && hints::stem(file) == "answers"));
    if is_named_results
        && hints::is_about_evals(file)
        && !hints::is_for_training(file)
        && !has_word(file, &["prompt", "instruction", "template"])
    {
        return Some(CopyKind::Results);
    }
    // A knowledge base has ids and scores too.
    let is_a_store = !is_named_results && has_word(file, hints::STORES);
    if is_a_store || has_word(file, hints::LEARNING) || !(has_most || is_named_results) {
        return None;
    }
    let bytes = tree.read_named(file).ok()??;
    let rows = rows_as_cases(tree, set, file, &bytes);
    // A harness's log has each conversation to its end, as a fine-tune file has.
    let is_log = Results::has_harness_shape(file, &bytes);
    let is_training_data = rows.iter().any(|row| is_training_record(row));
    if is_training_data && !is_log {
        return None;
    }
    let own: HashSet<_> = set.cases.iter().map(|case| case.fingerprint).collect();
    let is_own = |row: &Row| own.contains(&hash::fingerprint(&row.content.input));
    // A file that has many more rows than these is some other data that the cases leaked into.
    let is_mostly_own = 2 * rows.iter().filter(|row| is_own(row)).count() > rows.len();
    let is_results = match Results::read(file, &bytes, &set.cases, &set.policy) {
        Ok(results) => results.has_runs() && (is_log || rows.is_empty() || is_mostly_own),
        Err(error) if is_log && error.is::<SeveralVariants>() => has_most,
        // A page of results, or those of several models.
        Err(_) => has_most && is_named_results && rows.is_empty(),
    };
    // The set has the right answers, and this file has a system's beside them.
    let is_answered = |row: &Row| {
        let has_output =
            row.content.other.iter().any(|it| is_one_of(&it.0, &["answer", "response", "output"]));
        has_output && !row.content.expected.is_empty()
    };
    let adds_answers =
        rows.iter().all(|row| is_answered(row)) && !set.cases.iter().any(|it| is_answered(&it.row));
    let is_only_asked = |row: &Row| {
        row.content.id.is_some() && row.content.expected.is_empty() && row.content.other.is_empty()
    };
    match has_most && is_mostly_own && !is_training_data {
        _ if is_results => Some(CopyKind::Results),
        true if is_named_results || adds_answers => Some(CopyKind::Results),
        true if rows.iter().all(|row| is_only_asked(row)) => Some(CopyKind::Inputs),
        true => Some(CopyKind::SecondCopy),
        false => None,
    }
}

/// The rows of another file, if most of them have the set's input.
pub(super) fn rows_as_cases(tree: &Tree, set: &EvalSet, file: &str, bytes: &[u8]) -> Vec<Arc<Row>> {
    // Where the set has no split, that of another file is one more field.
    let split =
        if set.files_decide { set.policy.fields.split.clone() } else { Some(String::new()) };
    let fields = Fields { split, ..set.policy.fields.clone() };
    let rows = read_file(tree, file, bytes, &fields).map_or(Vec::new(), |file| file.rows);
    if 2 * rows.iter().filter(|row| row.lacks_input).count() > rows.len() {
        Vec::new()
    } else {
        rows
    }
}

/// Whether a row shows a model what to answer, as chat and Alpaca fine-tune records do.
pub(super) fn is_training_record(row: &Row) -> bool {
    let content = &row.content;
    let last_role = content.input.items().last().and_then(Value::chat_role);
    let has = |names: &[&str]| {
        let mut fields = content.other.iter().chain(content.input.fields());
        fields.any(|(name, _)| is_one_of(name, names))
    };
    let is_scored = has(&["pass", "passed", "score", "scores", "success"]);
    let shows_output =
        has(&["output", "response"]) && content.expected.is_empty() && content.id.is_none();
    let says_train = |(name, value): &(String, Value)| {
        is_one_of(name, SPLIT) && value.scalar().is_some_and(|it| it.starts_with("train"))
    };
    last_role == Some(ChatRole::Assistant)
        || content.other.iter().any(says_train)
        || has(LEARNING_FIELDS)
        || has(&["instruction"])
        || (shows_output && !is_scored)
}
