//! Of files with the same cases, which is the set and which is only a copy.

use super::candidate::{Candidate, Contents, FEWEST_CASES, is_text};
use super::hints::{self, has_word, stem};
use crate::formats;
use crate::text::paths::{folder_of, own_name};

/// Of two files with the same cases, the one that is higher by this is the set.
pub(super) fn rank(candidate: &Candidate) -> impl Ord + use<> {
    let (file, Contents { parts, is_marked, answers, ids, inputs, .. }) =
        (candidate.first(), &candidate.contents);
    (
        (
            candidate.is_config && !parts.is_empty(),
            candidate.guess.fields.options.is_case_per_file && !parts.is_empty(),
        ),
        !hints::is_backup(file) && !file.starts_with('.'),
        (
            !candidate.guess.evidence.has_output,
            *is_marked,
            // `run` must take the held-out cases out of the file that the eval reads.
            candidate.loaders.has_eval() && inputs.len() >= FEWEST_CASES,
            inputs.len(),
            stem(file) == "promptfooconfig",
        ),
        (!answers.is_empty(), candidate.loaders.evals.len(), !ids.is_empty()),
        (hints::is_about_evals(file), !is_text(file)),
    )
}

/// The same questions with other right answers, as for another SQL dialect, are no copy. In
/// another format they are an export that has gone stale, and under another name a run's grades.
pub(super) fn is_copy(candidate: &Candidate, taken: &Contents, sets: &[Candidate]) -> bool {
    let Contents { inputs, answers, ids, has_own_rows, .. } = &candidate.contents;
    // Excluding a config would hide its prompts.
    if candidate.is_config && *has_own_rows {
        return false;
    }
    let is_mostly_known = |known: usize, all: usize| 10 * known >= 9 * all;
    let is_graded_alike = |set: &Candidate| match set.is_labelled() {
        true => {
            formats::extension(set.first()) == formats::extension(candidate.first())
                && (set.guess.fields.expected == candidate.guess.fields.expected
                    || candidate.guess.evidence.says_expected)
        }
        false => candidate.guess.evidence.says_expected && candidate.loaders.has_eval(),
    };
    let has_own_answers = || {
        let known = answers.iter().filter(|it| taken.answers.contains(*it)).count();
        candidate.guess.evidence.is_graded
            && !candidate.guess.evidence.has_output
            && !hints::is_backup(candidate.first())
            && !is_mostly_known(known, answers.len())
            && originals(candidate, sets).any(is_graded_alike)
    };
    let known = inputs.iter().filter(|it| taken.inputs.contains(*it)).count();
    // A run may have shortened or rendered the inputs.
    let is_a_run =
        candidate.guess.evidence.has_output && has_names(candidate) && ids.is_subset(&taken.ids);
    is_a_run || (is_mostly_known(known, inputs.len()) && !has_own_answers())
}

/// A script that exports a set, or writes its results, names the set too.
pub(super) fn has_a_script_of_its_own(copy: &Candidate, sets: &[Candidate]) -> bool {
    let is_run_apart = |set: &Candidate| {
        // Code names a file without its folder.
        own_name(set.first()) != own_name(copy.first())
            && !set.loaders.evals.iter().any(|script| copy.loaders.evals.contains(script))
    };
    !copy.guess.evidence.has_output
        && copy.loaders.has_eval()
        && originals(copy, sets).all(is_run_apart)
}

/// The sets that have some of its inputs.
fn originals<'a>(copy: &Candidate, sets: &'a [Candidate]) -> impl Iterator<Item = &'a Candidate> {
    sets.iter().filter(|set| !set.contents.inputs.is_disjoint(&copy.contents.inputs))
}

/// As `hard.csv` is of `hard_sqlite.csv` beside it, but `hard_examples.csv` is of neither.
pub(super) fn is_a_variant(file: &str, other: &str) -> bool {
    (folder_of(file), formats::extension(file)) == (folder_of(other), formats::extension(other))
        && !hints::is_backup(file)
        && (stem(file).starts_with(stem(other)) || stem(other).starts_with(stem(file)))
        && !has_word(stem(file), &[hints::LEARNING, hints::STORES].concat())
}

/// Whether its ids are more than numbers, which any two lists may share.
pub(super) fn has_names(set: &Candidate) -> bool {
    set.contents.ids.iter().any(|id| id.parse::<u64>().is_err())
}
