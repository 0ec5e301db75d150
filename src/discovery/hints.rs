//! What the words in a path say about a file.

use crate::evalset::infer::vocabulary::{is_in, words};
use crate::formats::extension;
use crate::repo::{EntryKind, Tree};
use crate::text::paths::{folder_of, own_name};

pub const EVALS: &[&str] = &[
    "eval",
    "evaluation",
    "golden",
    "gold",
    "benchmark",
    "case",
    "testcase",
    "testset",
    "dataset",
    "promptfoo",
    "promptfooconfig",
    "heldout",
    "holdout",
];
/// Words that suggest cases only when the file has expected values too.
pub const MAYBE_EVALS: &[&str] = &[
    "test",
    "data",
    "sample",
    "question",
    "dev",
    "validation",
    "val",
    "qa",
    "scenario",
    "queries",
];
/// Words of files that a model learns from.
pub const LEARNING: &[&str] = &[
    "train",
    "training",
    "finetune",
    "finetuning",
    "tune",
    "tuning",
    "sft",
    "dpo",
    "rlhf",
    "ft",
    "feedback",
    "prompt",
    "shot",
    "fewshot",
    "example",
    "demo",
    "demonstration",
];
/// Words of the folders that hold what cases are about, or what tests stand on.
pub const MATERIAL: &[&str] = &[
    "fixture",
    "seed",
    "corpus",
    "doc",
    "document",
    "snapshot",
    "mock",
    "cassette",
    "cache",
    "kb",
    "knowledge",
    "template",
    "example",
    "demo",
    "archive",
    "faq",
    "static",
    "public",
    "locale",
];
/// Words of what a model looks things up in.
pub const STORES: &[&str] = &["kb", "knowledge", "corpus", "faq", "memory"];
pub const RESULTS: &[&str] =
    &["result", "output", "report", "run", "log", "junit", "score", "prediction", "baseline"];
pub const GRADERS: &[&str] = &["grader", "rubric", "judge", "scorer", "evaluator"];

pub const BACKUPS: &[&str] = &["copy", "backup", "old", "bak", "export", "archive", "legacy"];

/// Whether one of the words, or its plural, is a word of the path.
pub fn has_word(path: &str, wanted: &[&str]) -> bool {
    words(path).iter().any(|word| is_one_of(word, wanted))
}

fn is_one_of(word: &str, wanted: &[&str]) -> bool {
    // `fts` is a word of its own, and no plural of `ft`.
    let singular = word.strip_suffix('s').filter(|it| it.len() > 2);
    wanted.contains(&word) || singular.is_some_and(|it| wanted.contains(&it))
}

/// Whether a path leaves no doubt that it is about evals, unlike `dataset` or `cases`.
pub fn is_about_evals(path: &str) -> bool {
    const WORDS: &str = "golden gold goldenset benchmark bench testset testcase promptfoo \
                         promptfooconfig heldout holdout groundtruth ragas deepeval redteam";
    let words = words(path);
    let is_pair = |pair: &[String]| match pair[0].as_str() {
        "test" | "tests" => {
            is_in(&pair[1], "set case question query querie prompt scenario dataset")
        }
        "ground" => is_in(&pair[1], "truth"),
        "held" | "hold" => pair[1] == "out",
        _ => false,
    };
    words.iter().any(|word| word.starts_with("eval") || is_in(word, WORDS))
        || words.windows(2).any(is_pair)
}

/// The parts of a path below the last one that is about evals.
pub fn after_evals(path: &str) -> &str {
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
    let last = starts.zip(path.split('/')).filter(|(_, part)| is_about_evals(part)).last();
    last.map_or(path, |(start, part)| &path[start + part.len()..])
}

/// Whether a file is named as an old or a spare one. A skill named `copy-editing` is neither.
pub fn is_backup(path: &str) -> bool {
    let is_named = |part: &str| words(part).last().is_some_and(|word| is_one_of(word, BACKUPS));
    has_word(own_name(path), BACKUPS)
        || has_word(after_evals(path), BACKUPS)
        || folder_of(path).split('/').any(is_named)
}

/// Whether a file is named as the output of a run, or lies in a folder for those.
pub fn is_results(path: &str) -> bool {
    const MORE: &[&str] =
        &["response", "failure", "summary", "metric", "trace", "replay", "history"];
    let says_so = |word: &String| is_one_of(word, RESULTS) || is_one_of(word, MORE);
    let name = words(stem(path));
    let ends_in_cases =
        name.last().is_some_and(|it| is_in(it, "case set dataset question test golden eval"));
    let is_in_a_run = folder_of(path).split('/').any(is_timed) && !is_about_evals(stem(path));
    ((name.iter().any(says_so) || is_in_a_run) && !ends_in_cases) || results_folder(path).is_some()
}

/// Whether only its own name says that a file is results, in a word that can name a task too, as
/// `summary` does.
pub fn may_name_a_task(path: &str) -> bool {
    is_results(path)
        && !is_results(&format!("{}/any", folder_of(path)))
        && !has_word(stem(path), RESULTS)
}

/// As `20260621_125119`. A set may have a date, but it is a run that has a time of day.
pub fn is_timed(name: &str) -> bool {
    let digits: String = name.chars().filter(char::is_ascii_digit).take(12).collect();
    digits.len() == 12
        && digits.starts_with("20")
        && jiff::civil::DateTime::strptime("%Y%m%d%H%M", digits).is_ok()
}

/// The folder for results that a file is in. A skill named `weekly-report` has evals of its own.
pub fn results_folder(path: &str) -> Option<&str> {
    let ends = path.match_indices('/').map(|(slash, _)| slash);
    ends.zip(path.split('/')).find_map(|(end, part)| {
        let is_last = |word: &String| is_one_of(word, RESULTS) || is_in(word, "history response");
        let is_named = words(part).last().is_some_and(is_last) || part.starts_with("results");
        let is_a_tools =
            [".deepeval", ".promptfoo"].contains(&part) || part.starts_with("iteration-");
        let has_own_evals =
            folder_of(&path[end..]).split('/').any(|part| ["eval", "evals"].contains(&part));
        ((is_named && !has_own_evals) || is_a_tools).then(|| &path[..end])
    })
}

/// The folder of each skill.
fn skills(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.entries().iter().filter_map(|entry| entry.name.strip_suffix("/SKILL.md"))
}

/// The folders `NAME-workspace` beside the skills, where the runs of their evals are kept.
pub fn skill_workspaces(tree: &Tree) -> Vec<String> {
    let is_there =
        |it: &String| !tree.under(it).is_empty() && tree.get(&format!("{it}/SKILL.md")).is_none();
    skills(tree).map(|skill| format!("{skill}-workspace")).filter(is_there).collect()
}

/// The folders of other people's skills, which their installer lists in a lock file.
pub fn installed_skills(tree: &Tree) -> Vec<String> {
    let lock = tree.read_named("skills-lock.json").ok().flatten().unwrap_or_default();
    let lock: serde_json::Value = serde_json::from_slice(&lock).unwrap_or_default();
    let is_installed = |folder: &&str| {
        let source = lock["skills"][own_name(folder)]["sourceType"].as_str();
        folder.starts_with('.') && source.is_some_and(|it| it != "local")
    };
    skills(tree).filter(is_installed).map(str::to_owned).collect()
}

/// Whether a file is named as data to learn from, or lies among such and is not named for evals.
pub fn is_for_training(path: &str) -> bool {
    let is_for_training =
        |word: &String| is_one_of(word, LEARNING) && !is_in(word, "prompt example demo");
    let name = stem(path);
    match is_about_evals(name) {
        true => words(name).first().is_some_and(is_for_training),
        false => words(after_evals(path)).iter().any(is_for_training),
    }
}

pub fn is_named_for_a_model(file: &str) -> bool {
    let is_of_a_run = is_results(file) && !is_for_training(file);
    is_named_as_a_prompt(file)
        || (!is_of_a_run && (has_word(file, LEARNING) || has_word(stem(file), MATERIAL)))
}

pub fn is_named_as_a_prompt(file: &str) -> bool {
    has_word(file, &["prompt", "instruction", "system", "context", "memory"])
}

/// Whether a file is another project's.
pub fn is_foreign(path: &str) -> bool {
    let foreign =
        ["node_modules", "site-packages", "vendor", "third_party", ".venv", ".git", "__pycache__"];
    path.split('/').any(|part| foreign.contains(&part))
}

/// Whether code is something that developers run, and no part of the application.
pub fn is_a_tool(path: &str) -> bool {
    path.ends_with(".sh") || has_word(path, &["test", "spec", "script", "tool"])
}

pub const SOURCE: &str = "py ipynb js jsx mjs cjs ts tsx mts vue svelte go rs java kt scala swift cs \
    rb php ex dart c cc cpp";

pub fn is_code(path: &str) -> bool {
    (is(SOURCE, path) || is("sh", path)) && !is_foreign(path)
}

/// Whether a file has one of these extensions, which spaces separate.
pub fn is(extensions: &str, path: &str) -> bool {
    let own = extension(path);
    extensions.split(' ').any(|known| known == own)
}

/// The file's name without its folder and its extension.
pub fn stem(path: &str) -> &str {
    let name = own_name(path.strip_suffix(".gz").unwrap_or(path));
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The files that are neither hidden nor caches.
pub fn own_files(tree: &Tree) -> impl Iterator<Item = &str> {
    let files = tree.entries().iter().filter(|entry| entry.kind == EntryKind::File);
    files
        .map(|entry| entry.name.as_str())
        .filter(|name| !name.starts_with('.') && !name.contains("__pycache__"))
}
