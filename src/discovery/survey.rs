//! Looks through a repository for files that could be eval cases, and weighs the evidence.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::{Error, anyhow};
use rayon::prelude::*;

use super::candidate::{Candidate, FEWEST_CASES, is_a_list, is_text, rows_of};
use super::hints::{self, MATERIAL, has_word, stem};
use super::loaders::loaders;
use crate::evalset::infer::Rows;
use crate::evalset::infer::vocabulary::{Name, names_a_list_of_cases, words};
use crate::evalset::read::NoTests;
use crate::formats::{self, Format, Value};
use crate::policy::Fields;
use crate::repo::{Entry, EntryKind, Tree};
use crate::scores::Results;
use crate::text::paths::{folder_of, own_name};

/// Fewer files of one case each are fixtures or settings, unless their folder says otherwise.
const FEWEST_FILES: usize = 3;
/// A larger file is an eval set only if its path says so.
const LARGEST_UNNAMED: u64 = 8 << 20;
/// How much of a file is searched for the names of a case's fields.
const START: u64 = 16 << 10;

/// The last words of the names of files that set an eval up.
const SETTINGS: &str = "config configuration setting rubric criteria schema manifest package lock \
    tsconfig readme changelog requirement metadata threshold model judge grader template";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// A set only beside one that is like it.
    Unlikely,
    /// A set only where nothing surer is.
    Maybe,
    Sure,
}

pub struct Survey {
    pub found: Vec<(Candidate, Confidence)>,
    /// Why each file that is named like an eval set could not be read.
    pub unreadable: Vec<(String, String)>,
}

/// Looks only at the files that are `wanted`.
pub fn survey(tree: &Tree, given: &Fields, wanted: impl Fn(&str) -> bool + Sync) -> Survey {
    let worth_reading =
        tree.entries().par_iter().filter(|it| wanted(&it.name) && is_worth_reading(tree, it));
    let read = |entry: &Entry| {
        (entry.name.clone(), rows_of(tree, &entry.name, given, is_a_task(&entry.name)))
    };
    let (mut files, mut unreadable) = (BTreeMap::new(), Vec::new());
    for (file, rows) in worth_reading.map(read).collect::<Vec<_>>() {
        match rows {
            Ok(rows) if rows.options.is_case_per_file && is_named_as_settings(&file) => {}
            Ok(rows) => drop(files.insert(file, rows)),
            Err(error) if error.is::<NoTests>() || !is_meant_as_cases(&file) => {}
            Err(error) => unreadable.push((file, format!("{error:#}"))),
        }
    }
    let mut groups = take_one_case_each(tree, &mut files, given);
    for (file, rows) in files {
        if !rows.options.is_case_per_file {
            groups.push(vec![(file, rows)]);
        } else if is_named_as_cases(&file) && has_word(stem(&file), &["cases", "questions"]) {
            let why = format!("{file}: it reads as one case. If it lists more, set `cases-at`");
            unreadable.push((file, why));
        }
    }

    groups.retain(|files| {
        let (file, rows) = &files[0];
        formats::extension(file) != "txt" || rows.options.is_case_per_file || is_a_list(file, rows)
    });
    let firsts = Vec::from_iter(groups.iter().map(|files| files[0].0.clone()));
    let named_by = loaders(tree, &Vec::from_iter(firsts.iter().map(String::as_str)));
    let weigh = |files: Vec<(String, Rows)>| {
        let (file, seems_cases) = (files[0].0.clone(), seem_to_be_cases(&files));
        let loaders = named_by.get(&*file).cloned().unwrap_or_default();
        let (found, why_not) = match Candidate::guess(tree, files, loaders, given) {
            Ok(candidate) => weighed(tree, candidate),
            Err(error) => (None, seems_cases.then_some(error)),
        };
        (found, why_not.map(|error| (file, format!("{error:#}"))))
    };
    let (found, why_not): (Vec<_>, Vec<_>) = groups.into_par_iter().map(weigh).unzip();
    unreadable.extend(why_not.into_iter().flatten());
    unreadable.sort();
    Survey { found: found.into_iter().flatten().collect(), unreadable }
}

/// The candidate with its cases read, if it may be a set, and what to say if it ends up in none.
fn weighed(tree: &Tree, candidate: Candidate) -> (Option<(Candidate, Confidence)>, Option<Error>) {
    let (file, evidence) = (candidate.first().to_owned(), candidate.guess.evidence);
    if hints::may_name_a_task(&file) {
        let is_a_set = evidence.says_expected && !(evidence.has_output || evidence.has_verdict);
        let read = is_a_set.then(|| candidate.read(tree).ok()).flatten();
        return (read.map(|it| (it, Confidence::Unlikely)), None);
    }
    let Some(confidence) = confidence(&candidate) else {
        let has_cases = candidate.left_out > 1
            && !(evidence.has_verdict || evidence.has_output || evidence.teaches)
            && !(evidence.is_an_index || evidence.is_a_chat);
        let is_loaded = candidate.is_loaded()
            && hints::is_about_evals(&file)
            && evidence.is_prose
            && !(is_text(&file) || is_named_as_settings(&file));
        let is_named = is_meant_as_cases(&file)
            && (evidence.is_prose || says_cases(&file) || candidate.loaders.has_eval());
        let is_unclear = is_named || (is_loaded && !has_word(hints::after_evals(&file), MATERIAL));
        let why = anyhow!(
            "{file}: no field is clearly the input. Name the file, and the field with `--field input=A,B`"
        );
        let read = (has_cases && is_loaded).then(|| candidate.read(tree).ok()).flatten();
        return (
            read.map(|it| (it, Confidence::Unlikely)),
            (has_cases && is_unclear).then_some(why),
        );
    };
    let is_log = |bytes: Vec<u8>| Results::has_harness_shape(&file, &bytes);
    // Any XML has the shape of a JUnit report, until it is read.
    if formats::extension(&file) != "xml"
        && tree.read_named(&file).ok().flatten().is_some_and(is_log)
    {
        return (None, None);
    }
    match candidate.read(tree) {
        Ok(candidate) => (Some((candidate, confidence)), None),
        Err(error) => (None, Some(error)),
    }
}

/// Whether to say why no fields could be guessed for these rows.
fn seem_to_be_cases(files: &[(String, Rows)]) -> bool {
    let (file, rows) = (&files[0].0, files.iter().flat_map(|it| &it.1.rows));
    let has_prose = rows.clone().take(100).flat_map(Value::leaves).any(|text| text.contains(' '));
    let mut fields = rows.clone().take(1).flat_map(Value::fields);
    let is_graded = hints::is_about_evals(file)
        && !(is_text(file) || hints::may_name_a_task(file))
        && fields.any(|it| Name::of(&it.0).as_expected() > 5.0);
    (is_graded || is_meant_as_cases(file))
        && (is_promptfoo(file) || (rows.count() > 1 && (has_prose || says_cases(file))))
}

/// Whether, by its path alone, to say why a file is in no set.
fn is_meant_as_cases(file: &str) -> bool {
    let is_a_prompts = has_word(folder_of(file), &["prompt"]) && has_word(stem(file), &["example"]);
    // Most texts are not meant as cases, and a page such as `EVALS.md` is about them.
    // So is a folder with a long name, such as `2026-add-an-evaluation-framework`.
    let is_for_evals = |part: &str| hints::is_about_evals(part) && words(part).len() < 3;
    let is_among_evals = match formats::extension(file) == "md" {
        true => folder_of(file).split('/').any(is_for_evals),
        false => hints::is_about_evals(file),
    };
    let is_a_text_of_cases = is_among_evals
        && names_a_list_of_cases(stem(file))
        && !has_word(folder_of(hints::after_evals(file)), MATERIAL);
    (is_named_as_cases(file) || is_a_text_of_cases)
        && !is_a_prompts
        && !hints::may_name_a_task(file)
}

/// Takes out each group of files that hold one case each: one name in many folders, or else many
/// names in one folder. A file that is placed like the others is in the group, whatever it holds.
fn take_one_case_each(
    tree: &Tree,
    files: &mut BTreeMap<String, Rows>,
    given: &Fields,
) -> Vec<Vec<(String, Rows)>> {
    let by_name = |file: &str| (folder_of(folder_of(file)).to_owned(), own_name(file).to_owned());
    let by_folder = |file: &str| (folder_of(file).to_owned(), formats::extension(file));
    let mut groups = Vec::new();
    for place in [&by_name as &dyn Fn(&str) -> (String, String), &by_folder] {
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for (file, rows) in &*files {
            counts.entry(place(file)).or_default()[usize::from(rows.options.is_case_per_file)] += 1;
        }
        let is_a_set = |((folder, _), [lists, cases]): &((String, String), [usize; 2])| {
            let is_for_cases =
                names_a_list_of_cases(own_name(folder)) && hints::is_about_evals(folder);
            *cases >= (if is_for_cases { FEWEST_CASES } else { FEWEST_FILES }).max(2 * lists)
        };
        for (own, _) in counts.into_iter().filter(is_a_set) {
            let near = if own.0.is_empty() { tree.entries() } else { tree.under(&own.0) };
            let names = near.iter().map(|entry| &entry.name).filter(|name| place(name) == own);
            let members =
                names.filter(|name| !Name::of(stem(name)).is(SETTINGS)).filter_map(|name| {
                    let known = files.remove(name).filter(|rows| rows.options.is_case_per_file);
                    Some((name.clone(), known.or_else(|| rows_of(tree, name, given, true).ok())?))
                });
            groups.push(members.collect());
        }
    }
    groups.retain(|group: &Vec<_>| !group.is_empty());
    groups
}

fn is_named_as_settings(file: &str) -> bool {
    Name::of(stem(file)).ends_in(SETTINGS) && !is_promptfoo(file)
}

fn is_promptfoo(file: &str) -> bool {
    own_name(file).contains("promptfoo")
}

fn says_cases(file: &str) -> bool {
    names_a_list_of_cases(stem(file)) || Name::of(stem(file)).ends_in("set dataset golden truth")
}

fn is_named_as_cases(file: &str) -> bool {
    let name = stem(file);
    !is_text(file)
        && !is_named_as_settings(file)
        && (is_promptfoo(file)
            || (hints::is_about_evals(file) && (says_cases(file) || hints::is_about_evals(name))))
}

/// Whether a text file would be one case as a whole: `PROMPT.md`, or any file in `cases/`.
fn is_a_task(file: &str) -> bool {
    let name = stem(file).to_lowercase();
    let is_named = ["prompt", "task", "question", "input", "instruction", "query", "request"]
        .contains(&name.as_str());
    is_text(file)
        && (is_named || Name::of(own_name(folder_of(file))).is("case task question scenario"))
}

fn is_worth_reading(tree: &Tree, entry: &Entry) -> bool {
    static ASKS: LazyLock<AhoCorasick> =
        LazyLock::new(|| finder("input question quer prompt message text utterance"));
    static GRADES: LazyLock<AhoCorasick> =
        LazyLock::new(|| finder("expect truth gold should_ must_ ideal __exp"));
    let (file, name) = (entry.name.as_str(), stem(&entry.name));
    let is_about_evals = hints::is_about_evals(file);
    let is_data = Format::by_extension(file).is_some()
        || matches!(formats::extension(file).as_str(), "toml" | "xml");
    let is_hidden = file.split('/').any(|part| part.starts_with('.') && part != "..");
    let is_readable =
        is_data || (is_text(file) && (is_about_evals || has_word(name, &["question", "queries"])));
    if entry.kind != EntryKind::File
        || !is_readable
        || (is_hidden && !is_about_evals)
        || hints::is_foreign(file)
        || (hints::is_results(file)
            && !Name::of(name).ends_in("case")
            && !(is_about_evals && is_data && hints::may_name_a_task(file)))
        || hints::is_for_training(file)
        || (is_named_as_settings(file) && !(is_about_evals || has_word(name, hints::EVALS)))
    {
        return false;
    }
    if is_about_evals || is_text(file) {
        return true;
    }
    let mut start = Vec::new();
    let is_small =
        entry.path(&tree.repository).metadata().is_ok_and(|it| it.len() < LARGEST_UNNAMED);
    if !is_small
        || !tree.open(entry).is_ok_and(|file| file.take(START).read_to_end(&mut start).is_ok())
    {
        return false;
    }
    let has_hint = has_word(file, hints::MAYBE_EVALS) || has_word(file, hints::EVALS);
    match formats::is_binary(&start) {
        true => has_hint,
        false => (ASKS.is_match(&start) && has_hint) || GRADES.is_match(&start),
    }
}

fn finder(words: &str) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).build(words.split(' ')).expect("a few short words")
}

fn confidence(candidate: &Candidate) -> Option<Confidence> {
    let (file, evidence, loaders) =
        (candidate.first(), candidate.guess.evidence, &candidate.loaders);
    let name = stem(file);
    let (is_named, is_among_evals) = (hints::is_about_evals(name), hints::is_about_evals(file));
    let is_labelled = candidate.is_labelled();
    let is_question = evidence.is_question && evidence.is_prose;
    // Some systems are given a form or a few words, and no prose.
    let is_listed = is_among_evals && says_cases(file) && !is_text(file) && !evidence.is_described;
    let is_labelled_for_an_eval = is_labelled
        && loaders.has_eval()
        && Name::of(name).has("label labeled labelled truth gold");
    let is_like_cases = is_question
        || (is_listed && !evidence.is_prose)
        || (evidence.is_graded && evidence.is_asked)
        || (is_among_evals && (evidence.is_graded || evidence.is_a_file))
        || (is_labelled && evidence.is_prose && (evidence.is_asked || is_named))
        || (is_among_evals && is_labelled && (evidence.is_question || is_labelled_for_an_eval))
        || (is_among_evals && evidence.is_prose && evidence.has_case_ids)
        || (is_named_as_cases(file) && evidence.is_prose && (evidence.is_asked || is_labelled));
    // A rubric has questions too, but it does not call them cases.
    let is_settings = is_named_as_settings(file)
        && !(evidence.has_case_ids || evidence.says_expected)
        && !(is_question && has_word(name, &["dataset", "case"]));
    let is_only_the_applications = loaders.is_application && !loaders.has_eval();
    // A page about evals has tables of its own, as of scores and their targets.
    let is_a_page = formats::extension(file) == "md" && candidate.files.len() == 1;
    // An eval passes its corpus to the system too, so that alone is weak evidence.
    let is_only_passed =
        !is_like_cases && is_among_evals && evidence.is_passed && evidence.is_prose;
    if !(is_like_cases || is_only_passed)
        || is_settings
        || (is_a_page && !evidence.is_question && !(evidence.is_asked && says_cases(file)))
        || evidence.has_verdict
        || evidence.is_an_index
        || evidence.is_a_chat
        || (evidence.teaches && (!is_among_evals || hints::is_for_training(folder_of(file))))
    {
        return None;
    }
    let is_material = has_word(hints::after_evals(file), MATERIAL);
    let is_manual = is_text(file)
        && candidate.files.len() == 1
        && (has_word(file, &["doc"]) || file.starts_with('.') || !is_among_evals);
    // Among evals there are also reports with a table, the application's data and snapshots of tests.
    let says_cases = is_named || says_cases(file);
    let is_beside_evals = hints::is_about_evals(folder_of(file)) || loaders.has_eval();
    let is_a_report = is_a_page && !(says_cases && is_beside_evals);
    let is_for_the_application = is_only_the_applications && !says_cases && !evidence.is_graded;
    let is_only_described = evidence.is_described && !evidence.says_expected;
    // What an eval loads and grades by is its set, even with a system's output among the inputs.
    let is_run = loaders.has_eval() && evidence.says_expected;
    // The chunks of a document about evaluation are texts too.
    let is_only_text = !(evidence.is_question
        || evidence.is_graded
        || is_labelled
        || evidence.is_a_file
        || evidence.has_case_ids
        || loaders.has_eval());
    let is_doubtful = (evidence.has_output && !(is_run && names_a_list_of_cases(name)))
        || hints::is_backup(file)
        || (hints::results_folder(file).is_some() && !loaders.has_eval())
        || words(name).iter().any(|word| word == "example" || word == "template")
        || is_manual
        || is_a_report
        || is_for_the_application
        || is_only_described
        || is_only_passed
        || (is_only_text && !is_listed)
        || (evidence.is_bare && !says_cases && !candidate.guess.fields.options.is_case_per_file)
        || !(evidence.is_prose
            || evidence.is_asked
            || evidence.is_graded
            || evidence.is_a_file
            || is_labelled_for_an_eval)
        || (evidence.teaches && !is_named);
    let is_sure = match is_among_evals {
        true => {
            !is_material
                || (evidence.is_graded && (is_question || is_run) && !has_word(name, &["example"]))
        }
        false if is_material || is_only_the_applications => false,
        false if candidate.is_config => true,
        false => {
            // The application's own prompts come with checks and criteria too.
            let is_run = loaders.has_eval() && (evidence.is_graded || !loaders.is_application);
            is_question && ((evidence.is_graded && evidence.says_expected) || is_run)
        }
    };
    if is_sure && !is_doubtful {
        return Some(Confidence::Sure);
    }
    let has_hint = is_among_evals || has_word(file, &["test", "validation", "val", "dev"]);
    let is_data = has_word(file, hints::MAYBE_EVALS) || has_word(file, hints::EVALS);
    let is_possible =
        has_hint || evidence.is_graded || (is_data && !is_material && !loaders.is_application);
    (is_possible && (evidence.is_prose || is_listed)).then_some(Confidence::Maybe)
}
