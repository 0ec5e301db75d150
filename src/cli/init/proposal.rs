//! The first policy of a repository, with its guesses explained.

use std::collections::BTreeMap;

use anyhow::Result;
use toml_writer::{ToTomlKey, ToTomlValue};

use super::{audience, sets};
use crate::cli::args::{self, Global};
use crate::discovery::hints::{self, has_word, own_files, stem};
use crate::discovery::{Audience, CopyKind, Discovery, FoundSet, InTheWay, loose_links};
use crate::formats::is_binary;
use crate::project::ProjectRoot;
use crate::repo::Tree;
use crate::text::paths::{folder_of, own_name};
use crate::text::shell_word;

pub(super) struct Proposal {
    tree: Tree,
    pub found: Discovery,
    audience: Audience,
    /// Each file with what it is.
    pub exclude: BTreeMap<String, CopyKind>,
    /// Documents that are in `warn-only` because they list the cases. None until that is known.
    pub documents: Option<Vec<String>>,
}

pub(super) const FIELD_ADVICE: &str = "Before there is a policy, `heldout init FILE --field input=A,B --field expected=C --field id=D` names the fields.";

/// Where the tool that writes skills will keep each run of their evals, with every case in it.
const SKILL_RUNS: &str = "**/*workspace/iteration-*";

impl Proposal {
    pub fn new(root: &ProjectRoot, global: &Global, args: &args::Init) -> Result<Self> {
        let (tree, mut found) = sets::find(root, global, args)?;
        if let (Some(name), [only]) = (&global.set, &mut found.sets[..]) {
            only.name.clone_from(name);
        }
        let audience = Audience::of(&tree, &patterns(&found), &[])?;
        let copies = found.copies.iter().map(|file| (file.clone(), CopyKind::SecondCopy));
        let links = loose_links(&tree).map(|link| (globset::escape(link), CopyKind::Link));
        let runs = hints::skill_workspaces(&tree).into_iter();
        let runs = runs.map(|folder| (globset::escape(&folder), CopyKind::Results));
        let has_skill_evals = own_files(&tree).any(|it| own_name(it) == "SKILL.md")
            && found.case_files.iter().any(|it| own_name(it) == "evals.json");
        let later_runs = has_skill_evals.then(|| (SKILL_RUNS.to_owned(), CopyKind::Results));
        let exclude = copies.chain(links).chain(runs).chain(later_runs).collect();
        Ok(Self { tree, found, audience, exclude, documents: None })
    }

    /// Takes in, once, the files that would leave too few cases to hold out. Says whether that
    /// changed the policy.
    pub fn place(&mut self, InTheWay { copies, mut documents }: InTheWay) -> Result<bool> {
        if self.documents.is_some() || (copies.is_empty() && documents.is_empty()) {
            return Ok(false);
        }
        let cases = patterns(&self.found);
        let read =
            self.tree.globs(&Audience::of(&self.tree, &cases, &documents)?.read_by_a_model())?;
        documents.retain(|file| !read.matches(file));
        self.audience = Audience::of(&self.tree, &cases, &documents)?;
        let is_changed = !(copies.is_empty() && documents.is_empty());
        self.exclude.extend(copies);
        self.documents = Some(documents);
        Ok(is_changed)
    }

    /// The sets, in the order that a project has them.
    pub fn in_policy_order(&mut self) -> impl Iterator<Item = &mut FoundSet> {
        let sets = self.found.sets.iter_mut().map(|set| (set.name.clone(), set));
        BTreeMap::from_iter(sets).into_values()
    }

    pub fn text(&self) -> String {
        policy_text(&self.tree, &self.found, &self.audience, &self.exclude)
    }
}

fn patterns(found: &Discovery) -> Vec<String> {
    found.sets.iter().flat_map(|set| set.patterns.clone()).collect()
}

/// `exclude` gives each file with what it is.
fn policy_text(
    tree: &Tree,
    found: &Discovery,
    audience: &Audience,
    exclude: &BTreeMap<String, CopyKind>,
) -> String {
    let mut text = "# The policy of heldout. Paths start at this file's folder.\n".to_owned();
    let sets = &found.sets;
    let (scripts, named_graders) = (eval_scripts(tree), named_graders(tree, found));
    for set in sets {
        text += &format!("\n[sets.{}]\n{}", set.name.to_toml_key(), sets::lines(set));
        let (run, script) = run_line(set, &scripts);
        text += "\n# The files that decide the scores. A change to one is a new version of the set.\n\
                 # The base is run with head's copy of them. So name your eval script too, and keep\n\
                 # prompts and thresholds out of it.\n";
        let folder = set.files.first().map_or("", |file| folder_of(file));
        let is_near = |name: &&str| {
            folder_of(name) == folder || (sets.len() == 1 && has_word(name, hints::EVALS))
        };
        let graders = named_graders.iter().copied().filter(is_near);
        let graders: Vec<_> = graders.chain(set.answer_keys.iter().map(String::as_str)).collect();
        // The script is only offered: were it the product's own code, no change to it would show.
        text += &match graders[..] {
            [] => {
                format!("# graders = {}\n", [script.unwrap_or("evals/rubric.md")].to_toml_value())
            }
            _ => format!("graders = {}\n", graders.to_toml_value()),
        };
        text += "\n# Runs the eval, and writes its results to $HELDOUT_RESULTS. The case files then hold only the cases to run.\n";
        text += &run;
        text += &audience::watch_lines(audience);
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
    if !found.left.is_empty() {
        text += "\n# These look like cases, and are in no set:\n";
        text.extend(found.left.iter().map(|(file, _)| format!("# {}\n", file.escape_debug())));
    }
    text + &audience::scan_table(audience, exclude)
}

/// Files that are named like graders, and are neither cases nor results.
fn named_graders<'a>(tree: &'a Tree, found: &Discovery) -> Vec<&'a str> {
    let is_grader = |name: &&str| {
        has_word(stem(name), hints::GRADERS)
            && !hints::is_results(name)
            && tree.read_named(name).is_ok_and(|it| !is_binary(&it.unwrap_or_default()))
            && !found.case_files.contains(*name)
    };
    own_files(tree).filter(is_grader).collect()
}

/// A kind of eval script, and how to run one.
struct ScriptKind {
    endings: &'static [&'static str],
    /// A word by which its script is known.
    mentions: &'static str,
    advice: &'static str,
    command: &'static str,
}

const OWN_PYTHON: ScriptKind = ScriptKind {
    endings: &[".py"],
    mentions: "",
    advice: r#"Print a line for each case, with its "id" or "input", its "prediction" or "pass", and any "probability"."#,
    command: r#"python {script} > "$HELDOUT_RESULTS""#,
};

const SCRIPT_KINDS: &[ScriptKind] = &[
    ScriptKind {
        endings: &[".py"],
        mentions: "inspect_ai",
        advice: "The task reads its usual dataset.",
        command: r#"python -m inspect_ai eval {script} --log-dir "$HELDOUT_RESULTS" --no-fail-on-error"#,
    },
    ScriptKind {
        endings: &[".py"],
        mentions: "pytest",
        advice: r#"Have each test call record_property("input", …)."#,
        command: r#"python -m pytest {script} --junitxml "$HELDOUT_RESULTS""#,
    },
    OWN_PYTHON,
    ScriptKind {
        endings: &[".js", ".mjs", ".cjs"],
        command: r#"node {script} > "$HELDOUT_RESULTS""#,
        ..OWN_PYTHON
    },
    ScriptKind {
        endings: &[".ts", ".mts"],
        command: r#"npx --yes tsx {script} > "$HELDOUT_RESULTS""#,
        ..OWN_PYTHON
    },
];

/// The scripts that may run an eval, with their text. One that is named for evals comes before one
/// that only lies among cases or tests.
fn eval_scripts(tree: &Tree) -> Vec<(&str, String)> {
    let is_script = |name: &&str| {
        SCRIPT_KINDS.iter().flat_map(|kind| kind.endings).any(|end| name.ends_with(end))
            && (has_word(name, hints::EVALS) || has_word(name, &["test", "evaluate"]))
    };
    let mut names: Vec<_> = own_files(tree).filter(is_script).collect();
    names.sort_by_key(|name| !name.contains("eval"));
    let text = |name| String::from_utf8(tree.read_named(name).ok()??).ok();
    names.into_iter().take(MOST_SCRIPTS).filter_map(|name| Some((name, text(name)?))).collect()
}

/// Each is searched once for each set, and only for a line that is commented out.
const MOST_SCRIPTS: usize = 200;

/// A command that works as it is, or else one to adapt, commented out, and the script that it runs.
fn run_line<'a>(set: &FoundSet, scripts: &[(&'a str, String)]) -> (String, Option<&'a str>) {
    if let [config] = &set.files[..]
        && set.is_config
    {
        let command = format!(
            "npx --yes promptfoo eval --config {} --output \"$HELDOUT_RESULTS\" \
             --no-cache --no-write --no-share --no-table",
            shell_word(config)
        );
        return (format!("run = {}\n", command.to_toml_value()), None);
    }
    let has_script = |harness: &'static ScriptKind| {
        let (script, _) = scripts.iter().find(|(name, text)| {
            harness.endings.iter().any(|end| name.ends_with(end))
                && text.contains(harness.mentions)
                && set.files.iter().take(2).any(|file| text.contains(stem(file)))
        })?;
        Some((harness, Some(*script)))
    };
    let (harness, script) = SCRIPT_KINDS.iter().find_map(has_script).unwrap_or((&OWN_PYTHON, None));
    let command = harness.command.replace("{script}", &shell_word(script.unwrap_or("eval.py")));
    (format!("# {}\n# run = {}\n", harness.advice, command.to_toml_value()), script)
}
