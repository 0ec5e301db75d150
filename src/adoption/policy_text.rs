//! The first policy of a repository, with its guesses explained.

use std::collections::{BTreeMap, BTreeSet};

use toml_writer::{ToTomlKey, ToTomlValue};

use super::FoundSet;
use super::hints::{self, says, stem};
use crate::names::folder_of;
use crate::source::{Kind, Tree};
use crate::wording::shell_word;

/// Folders that hold what scores usually depend on.
const USUALLY_WATCHED: [&str; 8] =
    ["prompts", "src", "app", "lib", "agent", "agents", "model", "models"];

/// The path comes first, so that an editable install cannot make the base run head's code.
const PYTHON: &str = r#"PYTHONPATH="$PWD/src:$PWD" python"#;

/// `fields` is the TOML of an inline table, and `exclude` gives each file with what it is.
pub fn policy_text(
    tree: &Tree,
    sets: &[FoundSet],
    fields: Option<&str>,
    exclude: &BTreeMap<String, &str>,
) -> String {
    let mut text = "# The policy of heldout. Paths start at this file's folder.\n".to_owned();
    for set in sets {
        text += &format!(
            "\n[sets.{}]\ncases = {}\n",
            set.name.to_toml_key(),
            set.files.to_toml_value()
        );
        for (key, files) in [("held-out", &set.held_out), ("regression", &set.regression)] {
            if !files.is_empty() {
                text += &format!("{key} = {}\n", files.to_toml_value());
            }
        }
        text.extend(fields.map(|fields| format!("fields = {fields}\n")));
        text += "\n# The files that decide the scores. A change to one is a new version of the set.\n\
                 # The base is run with head's copy of them, so name your eval script too.\n";
        text += &match graders(tree, set, sets) {
            none if none.is_empty() => "# graders = [\"evals/rubric.md\"]\n".to_owned(),
            files => format!("graders = {}\n", files.to_toml_value()),
        };
        text += "\n# Runs the cases in the file $HELDOUT_CASES, and writes their results to $HELDOUT_RESULTS.\n";
        text += &run_line(tree, set);
        // A guess that missed a folder would hide real changes, so this one is only offered.
        text += "\n# What the scores depend on. Left out, it is every tracked file.\n";
        text += &format!("# watch = {}\n", watched(tree).to_toml_value());
        if let Some(class) = &set.rare_class {
            text += &format!(
                "\n# This class is rare, so accuracy would hardly move if every one were missed.\n\
                 [sets.{}.gate]\npositive = {}\nmetrics = {{ precision = {{}}, recall = {{}} }}\n\
                 # costs = {{ false-positive = 1, false-negative = 20 }}\n# calibration = 0.05\n",
                set.name.to_toml_key(),
                class.to_toml_value()
            );
        }
    }
    if !exclude.is_empty() {
        text += "\n[scan]\n# No model may learn from these: they hold the held-out cases.\nexclude = [\n";
        for (file, what) in exclude {
            text += &format!("  {}, # {what}\n", file.to_toml_value());
        }
        text += "]\n";
    }
    text
}

fn own_files(tree: &Tree) -> impl Iterator<Item = &str> {
    let files = tree.entries().iter().filter(|entry| entry.kind == Kind::File);
    files
        .map(|entry| entry.name.as_str())
        .filter(|name| !name.starts_with('.') && !name.contains("__pycache__"))
}

/// Files that are named like graders, and lie with the set or with the evals.
fn graders(tree: &Tree, set: &FoundSet, all: &[FoundSet]) -> Vec<String> {
    let folder = set.files.first().map_or("", |file| folder_of(file));
    let is_grader = |name: &&str| {
        let is_near = folder_of(name) == folder || (all.len() == 1 && says(name, hints::EVALS));
        let is_cases = all.iter().any(|set| set.files.iter().any(|file| file == name));
        says(stem(name), hints::GRADERS) && !says(name, hints::RESULTS) && is_near && !is_cases
    };
    own_files(tree).filter(is_grader).map(str::to_owned).collect()
}

/// A command that works as it is, or else one to adapt, commented out.
fn run_line(tree: &Tree, set: &FoundSet) -> String {
    if let Some(config) = set.files.iter().find(|file| stem(file).starts_with("promptfooconfig")) {
        // Without head's packages, the base would fetch another release of promptfoo.
        let packages = match tree.get("package.json") {
            Some(_) => {
                r#"[ "$HELDOUT_SIDE" = head ] || ln -s "$HELDOUT_HEAD_DIR/node_modules" .; "#
            }
            None => "",
        };
        let command = format!(
            "{packages}npx --yes promptfoo eval --config {} --tests \"$HELDOUT_CASES\" --output \"$HELDOUT_RESULTS\" \
             --no-cache --no-write --no-share --no-table",
            shell_word(config)
        );
        return format!("run = {}\n", command.to_toml_value());
    }
    let script = |endings: &[&str], word: &str| {
        let mut scripts = own_files(tree).filter(|name| {
            endings.iter().any(|end| name.ends_with(end))
                && (says(name, hints::EVALS) || says(name, &["test"]))
        });
        let found = scripts.find(|name| {
            let text = tree.read_named(name).ok().flatten().unwrap_or_default();
            let has = |word: &str| memchr::memmem::find(&text, word.as_bytes()).is_some();
            has(word) && set.files.iter().any(|file| has(stem(file)))
        });
        found.map(|name| shell_word(name).to_string())
    };
    let own = |program: &str| {
        let row = r#"Print a line for each case, with its "id" or "input", and its "prediction" or "pass"."#;
        (row, format!("{program} \"$HELDOUT_CASES\" > \"$HELDOUT_RESULTS\""))
    };
    let (advice, command) = if let Some(task) = script(&[".py"], "inspect_ai") {
        (
            "Give the task an argument `cases`, the file to read its dataset from.",
            format!(
                "{PYTHON} -m inspect_ai eval {task} -T cases=\"$HELDOUT_CASES\" --log-dir \"$HELDOUT_RESULTS\" --no-fail-on-error"
            ),
        )
    } else if let Some(tests) = script(&[".py"], "pytest") {
        (
            r#"Have the tests read os.environ["HELDOUT_CASES"], and call record_property("input", …)."#,
            format!("{PYTHON} -m pytest {tests} --junitxml \"$HELDOUT_RESULTS\""),
        )
    } else if let Some(script) = script(&[".py"], "") {
        own(&format!("{PYTHON} {script}"))
    } else if let Some(script) = script(&[".js", ".mjs", ".cjs"], "") {
        own(&format!("node {script}"))
    } else if let Some(script) = script(&[".ts", ".mts"], "") {
        own(&format!("npx --yes tsx {script}"))
    } else {
        own(&format!("{PYTHON} eval.py"))
    };
    format!("# {advice}\n# run = {}\n", command.to_toml_value())
}

fn watched(tree: &Tree) -> Vec<String> {
    let folders: BTreeSet<_> =
        own_files(tree).filter_map(|name| Some(name.split_once('/')?.0)).collect();
    let usual = USUALLY_WATCHED.iter().filter(|folder| folders.contains(*folder));
    let globs: Vec<_> = usual.map(|folder| format!("{folder}/**")).collect();
    if globs.is_empty() { vec!["prompts/**".to_owned()] } else { globs }
}
