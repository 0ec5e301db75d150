//! Files that may be an eval set, read under the fields that were guessed for them.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use foldhash::HashSet;
use rayon::prelude::*;

use super::arguments;
use super::hints::{self, has_word, stem};
use super::loaders::Loaders;
use crate::evalset::infer::vocabulary::{Name, names_a_list_of_cases};
use crate::evalset::infer::{self, Guess, Rows, Surroundings, Target};
use crate::evalset::lock::Fingerprint;
use crate::evalset::read::{self, attachments, references};
use crate::evalset::{Content, hash, read_file};
use crate::formats::{self, Value};
use crate::policy::{Fields, OneOrMany, ReadOptions};
use crate::repo::Tree;
use crate::text::paths::{folder_of, own_name};

/// One case cannot be split, so it is a set only if it is a list that is yet to grow.
pub const FEWEST_CASES: usize = 2;

#[derive(Clone)]
pub struct Candidate {
    pub files: Vec<String>,
    /// The paths or globs that name them.
    pub patterns: Vec<String>,
    /// Those of the files that give its right answers by id.
    pub answer_keys: Vec<String>,
    pub guess: Guess,
    /// Those of its first file.
    pub loaders: Loaders,
    pub is_config: bool,
    /// How many rows are no cases.
    pub left_out: usize,
    pub contents: Contents,
}

/// What the files hold, under the guessed fields.
#[derive(Clone, Default)]
pub struct Contents {
    pub cases: usize,
    pub inputs: HashSet<Fingerprint>,
    /// Each input that has an expected value, with that value.
    pub answers: HashSet<(Fingerprint, Fingerprint)>,
    pub ids: HashSet<String>,
    pub is_marked: bool,
    /// Whether any case is written in these files, and not only in those that they refer to.
    pub has_own_rows: bool,
    /// The files that the cases come from or refer to.
    pub parts: BTreeSet<String>,
}

/// A file's rows. A text is one case if it `is_whole`.
pub fn rows_of(tree: &Tree, file: &str, given: &Fields, is_whole: bool) -> Result<Rows> {
    let bytes = tree.read_named(file)?.unwrap_or_default();
    let options = ReadOptions { is_case_per_file: is_whole, ..ReadOptions::default() };
    Rows::of(file, &bytes, &Fields { options, ..given.clone() })
}

impl Candidate {
    /// Guesses the fields. [`Self::read`] then tries them.
    pub fn guess(
        tree: &Tree,
        files: Vec<(String, Rows)>,
        loaders: Loaders,
        given: &Fields,
    ) -> Result<Self> {
        let (files, each): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let is_case_per_file = files.len() > 1 && each.iter().all(|it| it.options.is_case_per_file);
        let mut rows = each.into_iter().reduce(Rows::join);
        let rows = rows.get_or_insert_default();
        rows.options.is_case_per_file &= is_case_per_file || files.len() == 1;
        let first = files.first().map_or("", String::as_str);
        let mut guess = if rows.is_promptfoo {
            let of_file = |file: &String| {
                read_file(tree, file, &tree.read_named(file)?.unwrap_or_default(), given)
                    .map(|it| it.rows)
            };
            let cases = files.iter().map(of_file).collect::<Result<Vec<_>>>()?;
            infer::guess_for_promptfoo(&cases.concat(), given)
        } else {
            let around =
                Around { tree, files: &files, loaders: &loaders, scripts: OnceCell::new() };
            infer::guess(rows, given, &around).map_err(|unclear| anyhow!("{first}: {unclear}"))?
        };
        if is_case_per_file && given.attachments.is_none() && have_own_folders(tree, &files) {
            guess.fields.attachments = Some(OneOrMany::One(attachments::OWN_FOLDER.to_owned()));
        }
        let (patterns, contents) = (patterns_of(tree, &files), Contents::default());
        Ok(Self {
            files,
            patterns,
            answer_keys: Vec::new(),
            guess,
            loaders,
            is_config: rows.is_config,
            left_out: rows.rows.len(),
            contents,
        })
    }

    /// Reads the files as `check` will.
    pub fn read(mut self, tree: &Tree) -> Result<Self> {
        let contents = &mut self.contents;
        for file in &self.files {
            let bytes = tree.read_named(file)?.unwrap_or_default();
            let read = read::read(file, &bytes, &self.guess.fields, tree)?;
            let fingerprints = read.rows.par_iter().map(|row| {
                let Content { input, expected, .. } = &row.content;
                // A copy may well lack the context.
                let input = hash::fingerprint(input.get("question").unwrap_or(input));
                (input, (!expected.is_empty()).then(|| hash::fingerprint(expected)))
            });
            for (row, (input, expected)) in read.rows.iter().zip(fingerprints.collect::<Vec<_>>()) {
                contents.inputs.insert(input);
                contents.answers.extend(expected.map(|it| (input, it)));
                contents.ids.extend(row.content.id.clone());
                contents.is_marked |= row.mark.is_some();
                contents.has_own_rows |= *row.file == **file;
            }
            contents.cases += read.rows.len();
            contents.parts.extend(read.case_files.into_iter().chain(read.grader_files));
        }
        self.left_out = self.left_out.saturating_sub(contents.cases);
        Ok(self)
    }

    /// Whether an eval names it, or it lies in a folder from which an eval would take any file.
    pub fn is_loaded(&self) -> bool {
        let folder = folder_of(self.first());
        let is_for_cases = Name::of(own_name(folder)).is("dataset case scenario suite");
        self.loaders.has_eval() || (is_for_cases && hints::is_about_evals(folder))
    }

    pub fn is_labelled(&self) -> bool {
        self.guess.fields.expected.as_ref().is_some_and(|it| !it.is_empty())
    }

    pub fn first(&self) -> &str {
        self.files.first().map_or("", String::as_str)
    }
}

/// The repository around some files of cases.
struct Around<'a> {
    tree: &'a Tree,
    files: &'a [String],
    loaders: &'a Loaders,
    /// The text of the eval scripts that load them.
    scripts: OnceCell<Vec<String>>,
}

impl Surroundings for Around<'_> {
    fn target(&self, path: &str) -> Target {
        let targets = self.files.iter().take(20).map(|file| target_of(self.tree, file, path));
        targets.max().unwrap_or_default()
    }

    fn is_passed(&self, field: &str) -> bool {
        let text = |name: &String| String::from_utf8(self.tree.read_named(name).ok()??).ok();
        let read = || self.loaders.evals.iter().filter_map(text).collect();
        self.scripts.get_or_init(read).iter().any(|script| arguments::is_passed(script, field))
    }
}

/// The base is run with head's attachments, so no file of the application may be taken for one.
fn target_of(tree: &Tree, case_file: &str, path: &str) -> Target {
    let mut found = references::candidates(case_file, path);
    match found.find(|path| !tree.under(path).is_empty() && !case_file.starts_with(path)) {
        Some(path) if is_only_for_tests(&path) => Target::Attachment,
        Some(_) => Target::File,
        None => Target::Nothing,
    }
}

fn is_only_for_tests(path: &str) -> bool {
    let folder = folder_of(path);
    hints::is_about_evals(folder) || has_word(folder, &["test", "fixture", "testdata"])
}

/// Whether each file has a folder to itself, and other files with it.
fn have_own_folders(tree: &Tree, files: &[String]) -> bool {
    let folders: BTreeSet<_> = files.iter().map(|file| folder_of(file)).collect();
    let is_nested =
        folders.iter().zip(folders.iter().skip(1)).any(|(a, b)| b.starts_with(&format!("{a}/")));
    folders.len() == files.len()
        && !is_nested
        && folders.iter().all(|folder| is_only_for_tests(folder))
        && folders.iter().any(|folder| tree.under(folder).len() > 1)
}

/// One glob that matches just these files, so that later ones are in the set too. If there is
/// none, their names.
pub fn patterns_of(tree: &Tree, files: &[String]) -> Vec<String> {
    let split: Vec<Vec<_>> = files.iter().map(|file| file.split('/').collect()).collect();
    let is_alike = split.len() > 1 && split.iter().all(|parts| parts.len() == split[0].len());
    let glob = |is_narrow: bool| {
        let steps = (0..split[0].len()).map(|depth| {
            let names: BTreeSet<_> = split.iter().map(|parts| parts[depth]).collect();
            step_for(&names, is_narrow, depth + 1 == split[0].len())
        });
        vec![steps.collect::<Vec<_>>().join("/")]
    };
    let is_exact = |glob: &Vec<String>| {
        let fixed = glob[0].split(['*', '[']).next().map_or("", folder_of);
        let near = if fixed.is_empty() { tree.entries() } else { tree.under(fixed) };
        tree.globs(glob).is_ok_and(|globs| {
            let matched = near.iter().map(|it| &it.name).filter(|name| globs.matches(name));
            matched.collect::<BTreeSet<_>>() == files.iter().collect()
        })
    };
    let mut globs = [false, true].into_iter().filter(|_| is_alike).map(glob);
    globs.find(is_exact).unwrap_or_else(|| files.to_vec())
}

/// A pattern for these names: their common extension or, if it `is_narrow`, all the whole words
/// that they begin and end with.
fn step_for(names: &BTreeSet<&str>, is_narrow: bool, is_file: bool) -> String {
    let first = names.first().copied().unwrap_or_default();
    if names.len() == 1 {
        return globset::escape(first);
    }
    let breaks = || first.match_indices(['_', '-', '.']).map(|(at, _)| at);
    let shortest = names.iter().map(|name| name.len()).min().unwrap_or(0);
    let ends = breaks().filter(|&at| is_narrow || (is_file && at == stem(first).len()));
    let end = ends
        .map(|at| &first[at..])
        .find(|end| names.iter().all(|it| it.ends_with(end)))
        .unwrap_or("");
    let starts = breaks().rev().filter(|&at| is_narrow && at + end.len() < shortest);
    let start =
        starts.map(|at| &first[..=at]).find(|start| names.iter().all(|it| it.starts_with(start)));
    format!("{}*{}", globset::escape(start.unwrap_or("")), globset::escape(end))
}

/// Any text has lines. They are cases if it is a table, is named as a list, or mostly asks.
pub fn is_a_list(file: &str, Rows { rows, has_header, .. }: &Rows) -> bool {
    let is_asked = |row: &&Value| row.fields().len() > 1 || infer::is_question(&row.prose());
    *has_header
        || names_a_list_of_cases(stem(file))
        || (rows.len() > 2 && 10 * rows.iter().filter(is_asked).count() >= 7 * rows.len())
}

pub fn is_text(file: &str) -> bool {
    matches!(formats::extension(file).as_str(), "md" | "markdown" | "txt")
}
