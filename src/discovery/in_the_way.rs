//! Scripts, documents and records that hold so many cases that too few are left to hold out.
//!
//! A team often has the script that wrote its set, or a page that lists it. A copy that may reach a
//! model stays as it is: the set then has to get fresh cases.

use std::collections::{BTreeMap, BTreeSet};

use super::hints::{self, MATERIAL, has_word, is_named_as_a_prompt, is_named_for_a_model, stem};
use super::loaders::loaders;
use super::mentions::{calls_a_model, is_user_interface, speaks_of_a_model};
use super::roles::LARGEST;
use super::second_copies::{is_training_record, rows_as_cases};
use super::{CopyKind, patterns_of};
use crate::evalset::EvalSet;
use crate::evalset::infer::vocabulary::{Name, words};
use crate::formats::{extension, is_binary};
use crate::leaks::{Match, MatchKind};
use crate::repo::{Entry, EntryKind, Link, Tree};
use crate::text::paths::{self, folder_of, own_name};

#[derive(Default)]
pub struct InTheWay {
    /// Paths or globs to exclude, each with what it is.
    pub copies: BTreeMap<String, CopyKind>,
    /// These are for people unless something names them, which [`super::Audience`] can tell.
    pub documents: Vec<String>,
}

/// Each set comes with the matches that make its cases seen.
pub fn in_the_way<'a>(
    tree: &Tree,
    sets: impl Iterator<Item = (&'a EvalSet, &'a [Match])>,
) -> InTheWay {
    let (mut copies, mut documents) = (BTreeMap::new(), BTreeSet::new());
    for (set, seen) in sets {
        copies.extend(left_by_a_run(tree, set, seen).into_iter().map(|it| (it, CopyKind::Results)));
        copies.extend(lists_of_ids(tree, set, seen).into_iter().map(|it| (it, CopyKind::Ids)));
        copies.extend(archives_of(set, seen).map(|it| (it, CopyKind::SecondCopy)));
        for holder in Holder::all(tree, set, seen) {
            let file = holder.file.to_owned();
            if holder.is_the_sets_script() {
                copies.insert(file, CopyKind::Script);
            } else if holder.is_a_page_of_a_skills_evals() {
                copies.insert(file, CopyKind::SecondCopy);
            } else if holder.may_reach_a_model() {
                continue;
            } else if holder.is_a_timed_run() {
                copies.insert(file, CopyKind::Results);
            } else {
                documents.insert(file);
            }
        }
    }
    InTheWay { copies, documents: Vec::from_iter(documents) }
}

/// A file with some of a set's cases in it.
struct Holder<'a> {
    tree: &'a Tree,
    set: &'a EvalSet,
    file: &'a str,
    has_most: bool,
    has_ids: bool,
    is_named_by_the_application: bool,
}

impl<'a> Holder<'a> {
    fn all(tree: &'a Tree, set: &'a EvalSet, seen: &'a [Match]) -> Vec<Self> {
        let mut by_file = BTreeMap::<&str, (BTreeSet<_>, bool)>::new();
        for found in seen {
            let (cases, has_ids) = by_file.entry(&found.file).or_default();
            cases.insert(found.case);
            *has_ids |= found.kind == MatchKind::Id;
        }
        let named_by = loaders(tree, &Vec::from_iter(by_file.keys().copied()));
        let holders = by_file.into_iter().map(|(file, (cases, has_ids))| Self {
            tree,
            set,
            file,
            has_most: 2 * cases.len() > set.cases.len(),
            has_ids,
            is_named_by_the_application: named_by[file].is_application,
        });
        holders.collect()
    }

    /// Code that is about the evals or is named as a list of cases, or a tool that names the set's file.
    fn is_the_sets_script(&self) -> bool {
        let file = self.file;
        let is_a_list = Name::of(stem(file)).is("question querie case");
        let is_a_maker = has_word(stem(file), &["generate", "build", "create", "make"]);
        let is_for_cases = || {
            hints::is_about_evals(file)
                || is_a_list
                || ((is_a_maker || hints::is_a_tool(file)) && self.names_the_set())
        };
        // What makes the set may make a demo or a corpus too. No prompt needs the cases' ids.
        self.has_most
            && hints::is_code(file)
            && match is_a_maker && !hints::is_for_training(file) {
                true => self.has_ids || (!is_named_as_a_prompt(file) && is_for_cases()),
                false => !is_named_for_a_model(file) && is_for_cases(),
            }
    }

    /// A skill's folder is for a model, but for its `evals`, unless the skill points there.
    fn is_a_page_of_a_skills_evals(&self) -> bool {
        let folder = folder_of(self.file);
        let skill = || self.tree.read_named(&paths::join(folder_of(folder), "SKILL.md"));
        let is_unnamed = |skill: Vec<u8>| memchr::memmem::find(&skill, b"evals/").is_none();
        self.has_most
            && own_name(folder) == "evals"
            && extension(self.file) == "md"
            && skill().ok().flatten().is_some_and(is_unnamed)
    }

    /// Whether it may be a prompt, the application's source, training data or part of a corpus.
    fn may_reach_a_model(&self) -> bool {
        let file = self.file;
        let Some(bytes) = self.bytes() else { return true };
        if hints::is_code(file) {
            let is_for_a_model = is_named_as_a_prompt(file)
                || hints::is_for_training(file)
                || has_word(stem(file), hints::STORES);
            // What names the cases by their ids is written for the eval.
            let is_material = is_named_for_a_model(file) && !self.has_ids;
            return is_for_a_model || is_material || self.may_be_the_system(&bytes);
        }
        // Code cites the pages at the top, and `Audience` can tell that from reading one.
        let is_a_top_page = hints::is(PAGES, file) && folder_of(file).is_empty();
        is_named_for_a_model(file)
            || (self.is_named_by_the_application && !is_a_top_page)
            || (!hints::is_results(file) && self.may_be_a_corpus(&bytes))
            || rows_as_cases(self.tree, self.set, file, &bytes)
                .iter()
                .any(|it| is_training_record(it))
    }

    fn may_be_a_corpus(&self, bytes: &[u8]) -> bool {
        let (file, folder) = (self.file, folder_of(self.file));
        let is_beside_the_set = || self.set.files.named.keys().any(|it| folder_of(it) == folder);
        let is_material = has_word(hints::after_evals(folder), MATERIAL);
        match () {
            () if has_word(file, hints::STORES) => true,
            () if self.is_made_from_the_set(bytes) => false,
            () if is_binary(bytes) || extension(file) == "pdf" => true,
            () if is_a_tools_record(file) => false,
            // A corpus has a folder of its own, and each document has few of the cases.
            () if hints::is(PAGES, file) => {
                !(is_at_hand(file) || (self.has_most && is_beside_the_set()))
            }
            () => is_material || !(self.has_most || hints::is_about_evals(file)),
        }
    }

    /// A script or a page of the user interface is no part of it, unless it deals with a model itself.
    fn may_be_the_system(&self, bytes: &[u8]) -> bool {
        let (file, text) = (self.file, String::from_utf8_lossy(bytes));
        if file.ends_with(".ipynb") {
            // Nothing imports a notebook, but it may be all the application that there is.
            return !hints::own_files(self.tree)
                .any(|it| hints::is_code(it) && !it.ends_with(".ipynb"));
        }
        let is_a_script = hints::is_about_evals(file)
            || file.ends_with(".sh")
            || has_word(folder_of(file), &["script"]);
        match is_user_interface(file, &text) {
            true => calls_a_model(&text),
            false => !is_a_script || calls_a_model(&text) || speaks_of_a_model(&text),
        }
    }

    /// A corpus may have a time in its name too.
    fn is_a_timed_run(&self) -> bool {
        self.has_most
            && hints::is_timed(stem(self.file))
            && !(self.is_named_by_the_application || hints::is_code(self.file))
            && self.bytes().is_some_and(|bytes| self.is_made_from_the_set(&bytes))
    }

    /// No prompt or corpus needs the cases' ids, or the name of the field that grades them.
    fn is_made_from_the_set(&self, bytes: &[u8]) -> bool {
        let field = self.set.policy.fields.expected.as_ref().and_then(|it| it.split('.').next());
        // One word alone, such as `expected`, is in any text.
        let field = field.filter(|name| Name::of(name).grades() && words(name).len() > 1);
        self.has_ids
            || field.is_some_and(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some())
    }

    fn names_the_set(&self) -> bool {
        let text = self.bytes().unwrap_or_default();
        let is_named =
            |cases: &String| memchr::memmem::find(&text, own_name(cases).as_bytes()).is_some();
        self.set.files.named.keys().take(20).any(is_named)
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        self.tree.repository.path(self.file).metadata().ok().filter(|it| it.len() < LARGEST)?;
        self.tree.read_named(self.file).ok()?
    }
}

const PAGES: &str = "md mdx rst adoc txt html";

/// Whether a page is at the top of the repository, or right beside the evals or the scripts.
fn is_at_hand(file: &str) -> bool {
    let folder = folder_of(file);
    folder.is_empty()
        || hints::is_about_evals(own_name(folder))
        || has_word(own_name(folder), &["script"])
}

/// Tools keep their state in hidden folders, and coding agents their plans, beside what instructs them.
fn is_a_tools_record(file: &str) -> bool {
    let instructs = ["agent", "command", "rule", "skill", "steering", "workflow"];
    let mut folders = folder_of(file).split('/');
    folders.any(|it| it.starts_with('.') && it != "..")
        && !folders.any(|it| has_word(it, &instructs))
}

/// Links that lead nowhere in any other checkout: to folders that are not committed, and from a
/// tool's hidden folder to its own files.
pub fn loose_links(tree: &Tree) -> impl Iterator<Item = &str> {
    let is_loose = |link: &&Entry| {
        let end = tree.repository.follow(&link.path(&tree.repository));
        if is_a_tools_record(&link.name) && !matches!(end, Link::To { .. }) {
            return !is_named_for_a_model(&link.name);
        }
        let Some(target) = tree.target_of(link) else { return false };
        let is_a_folder = match end {
            Link::To { path, .. } => path.is_dir(),
            // A store of large files names each by its digest, and that data must be fetched.
            Link::Nowhere => {
                !own_name(&target).contains('.') && own_name(&target) == own_name(&link.name)
            }
            Link::Outside | Link::Broken(_) => false,
        };
        let is_inside = !tree.repository.rooted(&target).starts_with("../");
        is_a_folder && is_inside && !target.is_empty() && tree.under(&target).is_empty()
    };
    let links = tree.entries().iter().filter(|it| it.kind == EntryKind::Link && it.tracked);
    links.filter(is_loose).map(|link| link.name.as_str())
}

/// A record for most cases, in one folder and each named after its case, is what a run leaves behind.
fn left_by_a_run(tree: &Tree, set: &EvalSet, seen: &[Match]) -> Vec<String> {
    let mut by_folder = BTreeMap::<_, BTreeSet<_>>::new();
    for Match { file, case, .. } in seen {
        let is_a_record = extension(file) == "json" && stem(file).contains(&set.cases[*case].id);
        if is_a_record && !is_named_for_a_model(file) && !has_word(file, MATERIAL) {
            by_folder.entry(folder_of(file)).or_default().insert(file.clone());
        }
    }
    let full = by_folder.into_values().filter(|files| 2 * files.len() > set.cases.len());
    full.flat_map(|files| patterns_of(tree, &Vec::from_iter(files))).collect()
}

/// A page or a folder of records that names most cases and quotes none is about a run, even where a
/// model can search it.
fn lists_of_ids(tree: &Tree, set: &EvalSet, seen: &[Match]) -> Vec<String> {
    let (ids, texts): (Vec<_>, Vec<_>) = seen.iter().partition(|it| it.kind == MatchKind::Id);
    let quoting = BTreeSet::from_iter(texts.iter().map(|it| &it.file));
    let mut by_place = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
    for Match { file, case, .. } in ids.into_iter().filter(|it| !quoting.contains(&it.file)) {
        let is_in_docs = has_word(folder_of(file), &["doc"]) && !has_word(file, &["skill"]);
        let place = match extension(file).as_str() {
            _ if is_named_for_a_model(file) => continue,
            "json" if hints::is_about_evals(folder_of(file)) => folder_of(file),
            "md" if is_in_docs => file,
            _ => continue,
        };
        let (files, cases) = by_place.entry(place).or_default();
        files.insert(file.clone());
        cases.insert(case);
    }
    let full = by_place.into_values().filter(|(_, cases)| 2 * cases.len() > set.cases.len());
    full.flat_map(|(files, _)| patterns_of(tree, &Vec::from_iter(files))).collect()
}

/// Archives of the project, which have the cases only because they have the case file.
fn archives_of<'a>(set: &'a EvalSet, seen: &'a [Match]) -> impl Iterator<Item = String> + 'a {
    let is_the_case_file = |found: &&Match| {
        let file = &set.cases[found.case].row.file;
        // Only a part of the project may be packed, as a skill is.
        let end = paths::join(own_name(folder_of(file)), own_name(file));
        let member = found.place.part.as_deref().and_then(|part| part.strip_suffix(&end));
        member.is_some_and(|rest| rest.ends_with([' ', '/']))
    };
    seen.iter().filter(is_the_case_file).map(|found| globset::escape(&found.file))
}
