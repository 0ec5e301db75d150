//! Tells who reads each of a repository's files, for the `watch` and `warn-only` of its first policy.
//!
//! A file is for people only where its place says so and nothing suggests that a model reads it.
//! Any other file is left unplaced, and a copy in it blocks.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rayon::prelude::*;

use super::hints::{self, SOURCE, has_word, is, is_code, stem};
use super::mentions::{
    Syntax, folders_above, indexes_markdown, lists_files, path_at, speaks_of_a_model,
};
use crate::formats::Format;
use crate::repo::{Entry, EntryKind, Globs, Tree};
use crate::text::paths::{folder_of, own_name};

/// What a model reads wherever it lies, even if it is added later.
const FOR_MODELS: [&str; 4] = [
    "**/{AGENTS,CLAUDE,GEMINI,SKILL}.md",
    "**/{prompts,skills}/**",
    "**/*prompt*.{md,txt,yaml,yml}",
    "**/*{train,tune,few*shot,feedback}*.{json,jsonl,csv,parquet}",
];
const PAPERWORK: &str = "{LICENSE,LICENCE,CHANGELOG,CONTRIBUTING}*";
const READMES: &str = "**/{README,CHANGELOG}.md";
/// Accounts of an eval and its scores, which are often written later.
const EVAL_REPORTS: [&str; 4] = [
    "**/eval*{results,reports}",
    "**/eval*{result,report,baseline,metrics}*.{md,html,json,jsonl,csv}",
    "**/EVAL*{RESULT,REPORT,BASELINE}*.md",
    "docs/**/{eval,EVAL}*.md",
];
const TEST_FOLDERS: &[&str] = &["tests", "test", "__tests__", "e2e"];
const DOC_FOLDERS: &[&str] = &["docs", "doc", "documentation", "plans", "specs"];
/// The extensions of a language, and the names of its tests.
const TEST_FILES: [(&str, &str); 3] = [
    ("py", "**/{test_*,*_test,conftest}.py"),
    ("js jsx mjs ts tsx", "**/*.{test,spec}.{js,jsx,mjs,ts,tsx}"),
    ("go", "**/*_test.go"),
];
/// What an eval leaves in its folder.
const EVAL_OUTPUT: [&str; 2] = [
    "**/{results,reports,runs,outputs,history}/**",
    "**/*{result,report}*.{json,jsonl,csv,md,html}",
];

/// Words in the name of a document about the project.
const ABOUT_THE_PROJECT: &str = "readme license licence copying notice changelog change history \
    release contributing security conduct author maintainer governance architecture design roadmap \
    install setup deployment quickstart testing eval evaluation benchmark result report analysis";
/// Words in the path of prose that is written for a model.
const FOR_A_MODEL: &[&str] =
    &["prompt", "skill", "persona", "shot", "fewshot", "kb", "knowledge", "corpus"];
const EVALS: &[&str] = &["eval", "evaluation", "benchmark"];

const PROSE: &str = "md mdx rst txt adoc html j2 jinja jinja2 prompt";
const SETTINGS: &str = "json yaml yml toml ini cfg env example sample";
/// Files of package managers, builders and site generators, by the start of their names.
const TOOLING: &str = "setup. pyproject package Cargo tsconfig jest. vitest. eslint biome mkdocs \
    docusaurus tox. pytest. mypy. ruff. Makefile Dockerfile noxfile justfile Taskfile";

/// A larger file is data or a bundle, not something that a person wrote.
const LARGEST_READER: u64 = 1 << 19;

pub struct Audience {
    /// The prompts and the application's source.
    pub watch: Vec<String>,
    /// Groups of patterns for what people read, each under a heading.
    pub for_people: [(&'static str, Vec<String>); 4],
    /// Patterns for what a model may read among those, some with the file that names it.
    pub for_models: Vec<(String, Option<String>)>,
}

/// Files and folders, each with the file that names it, if that is how it is known.
type Places<'a> = BTreeMap<&'a str, Option<&'a str>>;

impl Audience {
    /// `cases` are the patterns of every set's case files. `lists` are more documents.
    pub fn of(tree: &Tree, cases: &[String], lists: &[String]) -> Result<Self> {
        let packages = installed_packages(tree);
        let files = Files::of(tree, cases, &tree.globs(&packages)?)?;
        let (tests, results) = (files.tests(), files.results());
        let mut documents = files.documents(&results)?;
        documents.extend(lists.iter().map(|file| literal(file)));
        let mut known = BTreeSet::new();
        documents.retain(|pattern| known.insert(pattern.clone()));
        let listed = [&tests[..], &documents, &results].concat();
        let kinds = Kinds {
            all: tree.globs(&listed)?,
            tests: tree.globs(&tests)?,
            results: tree.globs(&results)?,
            lists: lists.iter().map(String::as_str).collect(),
        };
        let read = files.read_by_a_model(&kinds)?;
        let is_needed = |place: &str| {
            !folders_above(place).any(|folder| read.contains_key(folder))
                && files
                    .under(place)
                    .any(|it| kinds.all.matches(it) && !files.for_models.matches(it))
        };
        let found = read.iter().filter(|(place, _)| is_needed(place));
        let found = found.map(|(place, reader)| (literal(place), reader.map(str::to_owned)));
        Ok(Self {
            watch: files.watch(&kinds.all, &[&listed[..], &packages].concat(), &read),
            for_models: FOR_MODELS.iter().map(|it| ((*it).to_owned(), None)).chain(found).collect(),
            for_people: [
                ("Tests", tests),
                ("Documents", documents),
                ("Results", results),
                ("Installed packages", packages),
            ],
        })
    }

    pub fn read_by_a_model(self) -> Vec<String> {
        self.for_models.into_iter().map(|(pattern, _)| pattern).collect()
    }
}

/// What lies where people's files do.
struct Kinds<'a> {
    all: Globs,
    tests: Globs,
    results: Globs,
    /// The files that are there only because they list the cases.
    lists: BTreeSet<&'a str>,
}

/// The repository's own files under the policy's folder.
struct Files<'a> {
    tree: &'a Tree,
    names: BTreeSet<&'a str>,
    folders: BTreeSet<&'a str>,
    cases: BTreeSet<&'a str>,
    for_models: Globs,
}

impl<'a> Files<'a> {
    fn of(tree: &'a Tree, cases: &[String], packages: &Globs) -> Result<Self> {
        let names = tree.entries().iter().map(|entry| entry.name.as_str());
        let names = names.filter(|name| !packages.matches(name));
        let names: BTreeSet<_> =
            names.filter(|it| !it.starts_with("../") && !it.contains("__pycache__")).collect();
        let folders = names.iter().flat_map(|name| folders_above(name)).filter(|it| !it.is_empty());
        let globs = tree.globs(cases)?;
        let cases = names.iter().copied().filter(|name| globs.matches(name)).collect();
        let for_models = tree.globs(&FOR_MODELS.map(String::from))?;
        Ok(Self { tree, folders: folders.collect(), names, cases, for_models })
    }

    /// A file itself, or the files in a folder.
    fn under(&self, place: &str) -> impl Iterator<Item = &'a str> {
        let (from, to) = (format!("{place}/"), format!("{place}0"));
        let inside = self
            .names
            .range::<str, _>((std::ops::Bound::Included(&*from), std::ops::Bound::Excluded(&*to)));
        Vec::from_iter(self.names.get(place).into_iter().chain(inside).copied()).into_iter()
    }

    /// Whether a folder holds a program or an eval, and not only text or data.
    fn has_code(&self, folder: &str) -> bool {
        self.under(folder).any(|name| is_code(name) || self.cases.contains(name))
    }

    fn folders_named(&self, names: &'static [&str]) -> impl Iterator<Item = &'a str> {
        let is_named = |it: &&str| names.iter().any(|name| name.eq_ignore_ascii_case(own_name(it)));
        self.folders.iter().copied().filter(is_named)
    }

    fn tests(&self) -> Vec<String> {
        let present = self.folders_named(TEST_FOLDERS).filter(|it| self.has_code(it)).map(own_name);
        let folders: BTreeSet<_> = present.chain(["tests", "e2e"]).collect();
        let is_used = |(language, _): &&(&str, _)| self.names.iter().any(|name| is(language, name));
        let files = TEST_FILES.iter().filter(is_used).map(|(_, pattern)| (*pattern).to_owned());
        folders.iter().map(|folder| format!("**/{folder}/**")).chain(files).collect()
    }

    fn documents(&self, results: &[String]) -> Result<Vec<String>> {
        // Inside a package, a folder called `docs` is more often the application's data.
        let is_beside_a_readme = |folder: &&str| {
            let parent = folder_of(folder);
            parent.is_empty() || self.names.contains(&*format!("{parent}/README.md"))
        };
        let words: Vec<_> = ABOUT_THE_PROJECT.split(' ').collect();
        let is_about_the_project = |name: &&str| {
            (folder_of(name).is_empty() || has_word(own_name(folder_of(name)), EVALS))
                && (is("md rst adoc", name) || name.chars().all(char::is_uppercase))
                && has_word(stem(name), &words)
                && !has_word(stem(name), hints::GRADERS)
        };
        let folders = self.folders_named(DOC_FOLDERS).filter(is_beside_a_readme);
        let named = folders.chain(self.names.iter().copied().filter(is_about_the_project));
        let general = [PAPERWORK, READMES].into_iter().chain(EVAL_REPORTS);
        let general = Vec::from_iter(general.map(String::from));
        let placed =
            self.tree.globs(&[&general[..], results, &FOR_MODELS.map(String::from)].concat())?;
        let named = named.filter(|name| !placed.matches(name) && !self.cases.contains(name));
        Ok(general.into_iter().chain(named.map(literal)).collect())
    }

    fn results(&self) -> Vec<String> {
        let of_evals = self.folders.iter().filter(|folder| {
            has_word(own_name(folder), EVALS)
                && !has_word(folder_of(folder), TEST_FOLDERS)
                && !has_word(folder_of(folder), EVALS)
                && !self.for_models.matches(folder)
        });
        let (whole, of_evals): (Vec<&str>, Vec<_>) =
            of_evals.partition(|it| has_word(own_name(it), hints::RESULTS));
        let of_evals = of_evals
            .into_iter()
            .flat_map(|it| EVAL_OUTPUT.map(|output| format!("{}/{output}", literal(it))));
        let at_the_top = ["results", "reports"].into_iter().filter(|it| self.folders.contains(it));
        let whole = whole.into_iter().chain(at_the_top).filter(|folder| !self.has_code(folder));
        whole.map(literal).chain(of_evals).collect()
    }

    /// The files and folders that a model may read, though they lie where people's files do.
    fn read_by_a_model(&self, kinds: &Kinds) -> Result<Places<'a>> {
        let candidates = self.names.difference(&self.cases).copied();
        let candidates: Vec<_> = candidates.filter(|name| kinds.all.matches(name)).collect();
        let skills = self.names.iter().filter_map(|name| name.strip_suffix("/SKILL.md"));
        let splits = self.folders_named(&["test"]).filter(|folder| !self.has_code(folder));
        let named = candidates
            .iter()
            .copied()
            .filter(|it| !kinds.results.matches(it) && self.is_named_for_a_model(it));
        let named = named.map(|name| {
            let folders =
                folders_above(name).filter(|it| is_for_a_model(own_name(it)) && !self.has_code(it));
            folders.last().unwrap_or(name)
        });
        let mentions = self.mentions(kinds, &candidates)?;
        let known = skills.chain(splits).chain(named).chain(mentions.harnesses);
        let mut read: Places = known.map(|place| (place, None)).collect();

        for (reader, place) in mentions.paths {
            // Code names the tests to run them, and an eval names its cases and its results.
            let is_of_evals = has_word(reader, EVALS) || reader.contains("promptfoo");
            let is_harmless = |name: &str| match kinds.tests.matches(name) {
                true => is_code(name) || (is_of_evals && Format::by_extension(name).is_some()),
                false if kinds.lists.contains(name) => {
                    is_code(name)
                        || (is_of_evals
                            && (hints::is_about_evals(stem(name)) || hints::is_results(name)))
                }
                false => kinds.results.matches(name) && (is_of_evals || has_word(name, EVALS)),
            };
            let is_only_data = kinds.all.matches(place) || !self.has_code(place);
            if is_only_data && !self.under(place).any(is_harmless) {
                read.entry(place).or_insert(Some(reader));
            }
        }
        // With no other corpus in sight, the documents are the one.
        let is_corpus = |name: &&str| {
            is("md mdx", name)
                && name.contains('/')
                && !name.starts_with('.')
                && !kinds.all.matches(name)
                && !self.for_models.matches(name)
        };
        if mentions.markdown_indexer.is_some()
            && mentions.lists_files
            && !self.names.iter().any(is_corpus)
        {
            let folders = self.folders_named(DOC_FOLDERS);
            let folders = folders.filter(|it| !self.under(it).all(is_a_record_of_work));
            read.extend(folders.map(|it| (it, mentions.markdown_indexer)));
        }
        Ok(read)
    }

    fn is_named_for_a_model(&self, name: &str) -> bool {
        let folder = folder_of(name);
        let is_in_a_corpus = own_name(name) == "README.md"
            && !has_word(name, &[DOC_FOLDERS, TEST_FOLDERS, EVALS].concat())
            && self
                .under(folder)
                .any(|it| own_name(it) != "README.md" && is("md mdx txt pdf docx html", it))
            && !self.has_code(folder);
        let is_data = is("json jsonl csv tsv parquet sqlite db", name);
        let is_training_data = is_data
            && has_word(stem(name), hints::LEARNING)
            && !has_word(stem(name), &["example", "demo"]);
        is_in_a_corpus || is_training_data || ((is(PROSE, name) || is_data) && is_for_a_model(name))
    }

    /// Reads every file that could lead a model to one of the `candidates`.
    fn mentions(&self, kinds: &Kinds, candidates: &[&'a str]) -> Result<Mentions<'a>> {
        let for_people = &kinds.all;
        // A path to a candidate has the name of the outermost place around it that is people's.
        let outermost = |name: &&'a str| {
            let is_peoples = |folder: &&str| for_people.matches(&format!("{folder}/any"));
            own_name(
                folders_above(name)
                    .filter(|it| !it.is_empty())
                    .filter(is_peoples)
                    .last()
                    .unwrap_or(name),
            )
        };
        let around_lists = kinds.lists.iter().flat_map(|it| folders_above(it)).map(own_name);
        let words =
            candidates.iter().map(outermost).chain(around_lists.filter(|it| !it.is_empty()));
        let words = AhoCorasick::new(BTreeSet::from_iter(words))?;
        let case_files =
            AhoCorasick::new(BTreeSet::from_iter(self.cases.iter().map(|it| own_name(it))))?;
        let known: BTreeSet<_> = self.names.union(&self.folders).copied().collect();

        let of_file = |&name: &&'a str| {
            let may_run_the_eval = for_people.matches(name)
                && is(SOURCE, name)
                && has_word(name, &["eval", "evaluation", "llm"]);
            let syntax =
                self.syntax_of(name, for_people).or(may_run_the_eval.then_some(Syntax::Source))?;
            let entry = self.tree.get(name).filter(|entry| entry.kind == EntryKind::File)?;
            entry
                .path(&self.tree.repository)
                .metadata()
                .ok()
                .filter(|it| it.len() <= LARGEST_READER)?;
            let text = String::from_utf8(self.tree.read(entry).ok()?).ok()?;
            let is_harness = may_run_the_eval && case_files.is_match(&text);
            // A script that never speaks of a model builds a site or a PDF from what it names.
            let is_a_build = syntax == Syntax::Source
                && name.starts_with("scripts/")
                && !speaks_of_a_model(&text);
            if (may_run_the_eval || is_a_build) && !is_harness {
                return None;
            }
            let paths = words
                .find_iter(&text)
                .filter_map(|it| path_at(name, syntax, &text, it.start(), &known));
            Some(Mentions {
                paths: paths.map(|place| (name, place)).collect(),
                harnesses: is_harness.then_some(name).into_iter().collect(),
                markdown_indexer: (syntax == Syntax::Source && indexes_markdown(&text))
                    .then_some(name),
                lists_files: syntax == Syntax::Source && lists_files(&text),
            })
        };
        Ok(self.names.par_iter().filter_map(of_file).reduce(Mentions::default, Mentions::with))
    }

    /// None for a file whose mention of a path shows nothing.
    fn syntax_of(&self, name: &str, for_people: &Globs) -> Option<Syntax> {
        let own = own_name(name);
        let is_for_coding_agents = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].contains(&own);
        Some(match () {
            () if name.starts_with('.') && !name.starts_with(".env") => return None,
            () if own.contains("promptfoo") => Syntax::Settings,
            () if self.cases.contains(name) => return None,
            () if name == "README.md" || is_for_coding_agents || is("sh", name) => Syntax::Commands,
            () if for_people.matches(name) => return None,
            () if is_tooling(name) => Syntax::Commands,
            () if is(SOURCE, name) => Syntax::Source,
            () if self.for_models.matches(name) => Syntax::Prompt,
            () if is(SETTINGS, name) => Syntax::Settings,
            () => return None,
        })
    }

    /// The top folders and files that hold prompts or source, less the people's files in them.
    fn watch(&self, for_people: &Globs, patterns: &[String], read: &Places) -> Vec<String> {
        let top = |name: &'a str| name.split('/').next().unwrap_or(name);
        let is_own = |name: &&'a str| {
            !name.starts_with('.') && (!for_people.matches(name) || read.contains_key(top(name)))
        };
        let is_system = |name: &&'a str| {
            let is_source = is(SOURCE, name) && !name.contains(".config.") && !is_tooling(name);
            let is_prompt = !is_code(name) && is_for_a_model(name);
            (is_source || is_prompt || read.contains_key(top(name))) && !has_word(top(name), EVALS)
        };
        let own = || self.names.iter().copied().filter(is_own);
        let mut tops: BTreeSet<_> = own().filter(is_system).map(top).collect();
        if tops.is_empty() {
            tops.extend(own().chain(self.cases.iter().copied()).map(top));
        }
        let has_code = tops.iter().any(|top| self.folders.contains(top) && self.has_code(top));
        let is_inside = |pattern: &&String| match pattern.split_once('/') {
            Some(("**", _)) => has_code,
            Some((first, _)) => tops.contains(first),
            None => false,
        };
        let exceptions = patterns.iter().filter(is_inside).map(|pattern| format!("!{pattern}"));
        tops.iter().map(|top| literal(top)).chain(exceptions).collect()
    }
}

#[derive(Default)]
struct Mentions<'a> {
    /// Each file, with a file or a folder that it names.
    paths: Vec<(&'a str, &'a str)>,
    /// Tests that load the cases. They may hold the prompt, and the scores depend on them.
    harnesses: Vec<&'a str>,
    /// Retrieval code that takes whatever Markdown it finds.
    markdown_indexer: Option<&'a str>,
    /// Whether any source looks through a folder.
    lists_files: bool,
}

impl Mentions<'_> {
    fn with(mut self, other: Self) -> Self {
        self.paths.extend(other.paths);
        self.harnesses.extend(other.harnesses);
        self.markdown_indexer = self.markdown_indexer.or(other.markdown_indexer);
        self.lists_files |= other.lists_files;
        self
    }
}

/// Environments that were committed. They hold other people's code, and links to one machine's programs.
fn installed_packages(tree: &Tree) -> Vec<String> {
    let folders = tree.entries().iter().filter_map(|Entry { name, .. }| {
        let of_python =
            ["/pyvenv.cfg", "/bin/activate"].iter().find_map(|it| name.strip_suffix(it));
        of_python.or_else(|| folders_above(name).filter(|it| own_name(it) == "node_modules").last())
    });
    BTreeSet::from_iter(folders).into_iter().map(literal).collect()
}

fn is_tooling(name: &str) -> bool {
    TOOLING.split(' ').any(|start| own_name(name).starts_with(start))
}

/// A dated or numbered plan, design or decision, unlike `plans/premium.md`.
fn is_a_record_of_work(name: &str) -> bool {
    has_word(folder_of(name), &["plan", "spec", "adr", "decision"])
        && own_name(name).bytes().take_while(u8::is_ascii_digit).count() == 4
}

/// A longer name is the title of a document about such things.
fn is_for_a_model(name: &str) -> bool {
    let mut parts = folder_of(name).split('/').chain([stem(name)]);
    parts.any(|part| has_word(part, FOR_A_MODEL) && part.split(['-', '_', ' ']).count() <= 3)
}

/// A pattern for just this file or folder.
fn literal(name: &str) -> String {
    let start = if name.starts_with('!') { "./" } else { "" };
    format!("{start}{}", globset::escape(name))
}
