//! Scripts, documents and records that hold so many cases that too few are left to hold out.
//!
//! A team often has the script that wrote its set, or a page that lists it. Any other copy stays
//! as it is: the set then has to get fresh cases.

use std::collections::{BTreeMap, BTreeSet};

use super::hints::{self, MATERIAL, has_word, is_named_as_a_prompt, is_named_for_a_model, stem};
use super::loaders::loaders;
use super::roles::LARGEST;
use super::second_copies::{is_training_record, rows_as_cases};
use super::{CopyKind, patterns_of};
use crate::evalset::EvalSet;
use crate::evalset::infer::vocabulary::{Name, words};
use crate::formats::extension;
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
    // Nothing imports a notebook, but it may be all the application that there is.
    let has_modules =
        hints::own_files(tree).any(|it| hints::is_code(it) && !it.ends_with(".ipynb"));
    for (set, seen) in sets {
        let mut by_file = BTreeMap::<&str, BTreeSet<_>>::new();
        for found in seen {
            by_file.entry(&found.file).or_default().insert(found.case);
        }
        let unseen = set.cases.len() - BTreeSet::from_iter(seen.iter().map(|it| it.case)).len();
        if unseen >= set.cases.counts().share(set.policy.min_held_out) {
            continue;
        }
        copies.extend(left_by_a_run(tree, set, seen).into_iter().map(|it| (it, CopyKind::Results)));
        copies.extend(lists_of_ids(tree, set, seen).into_iter().map(|it| (it, CopyKind::Ids)));
        copies.extend(archives_of(set, seen).map(|it| (it, CopyKind::SecondCopy)));
        let ids = seen.iter().filter(|it| it.kind == MatchKind::Id);
        let with_ids = BTreeSet::from_iter(ids.map(|it| it.file.as_str()));
        let named_by = loaders(tree, &Vec::from_iter(by_file.keys().copied()));
        for (file, cases) in by_file {
            let (has_most, has_ids) = (2 * cases.len() > set.cases.len(), with_ids.contains(file));
            let is_made_from_the_set = has_most
                && !(named_by[file].is_application || is_named_for_a_model(file))
                && is_made_from(tree, set, file, has_ids);
            let is_prose = (file.ends_with(".ipynb") && has_modules) || is_a_document(file);
            if has_most && is_the_sets_script(tree, set, file, has_ids) {
                copies.insert(file.to_owned(), CopyKind::Script);
            } else if is_made_from_the_set && hints::is_timed(stem(file)) {
                copies.insert(file.to_owned(), CopyKind::Results);
            } else if is_made_from_the_set || (is_prose && !is_named_for_a_model(file)) {
                documents.insert(file.to_owned());
            }
        }
    }
    InTheWay { copies, documents: Vec::from_iter(documents) }
}

/// Links to folders that are not committed, which lead nowhere in any other checkout.
pub fn loose_links(tree: &Tree) -> impl Iterator<Item = &str> {
    let is_loose = |link: &&Entry| {
        let Some(target) = tree.target_of(link) else { return false };
        let is_a_folder = match tree.repository.follow(&link.path(&tree.repository)) {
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

/// Whether a file has what no prompt or corpus needs: the cases' ids, or the name of the field that
/// grades them.
fn is_made_from(tree: &Tree, set: &EvalSet, file: &str, has_ids: bool) -> bool {
    let is_small = tree.repository.path(file).metadata().is_ok_and(|it| it.len() < LARGEST);
    if !is_small || hints::is_code(file) || hints::is_for_training(file) {
        return false;
    }
    let bytes = tree.read_named(file).ok().flatten().unwrap_or_default();
    let field = set.policy.fields.expected.as_ref().and_then(|path| path.split('.').next());
    // One word alone, such as `expected`, is in any text.
    let field = field.filter(|name| Name::of(name).grades() && words(name).len() > 1);
    (has_ids || field.is_some_and(|name| memchr::memmem::find(&bytes, name.as_bytes()).is_some()))
        && !rows_as_cases(tree, set, file, &bytes).iter().any(|row| is_training_record(row))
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

/// Prose at the top of the repository, right beside the evals, or among results. Elsewhere it is more
/// often the application's own, or the corpus that the eval searches.
fn is_a_document(file: &str) -> bool {
    let is_beside_evals =
        hints::is_about_evals(own_name(folder_of(file))) || hints::is_results(file);
    match extension(file).as_str() {
        "md" | "rst" | "adoc" => is_beside_evals || folder_of(file).is_empty(),
        "txt" => hints::is_results(file) || folder_of(file).is_empty(),
        "html" | "log" => hints::is_results(file),
        _ => false,
    }
}

/// Code that is about the evals or is named as a list of cases, or a tool that names the set's file.
fn is_the_sets_script(tree: &Tree, set: &EvalSet, file: &str, has_ids: bool) -> bool {
    let names_the_set = || {
        let text = tree.read_named(file).ok().flatten().unwrap_or_default();
        let is_named =
            |cases: &String| memchr::memmem::find(&text, own_name(cases).as_bytes()).is_some();
        set.files.named.keys().take(20).any(is_named)
    };
    let is_a_list = Name::of(stem(file)).is("question querie case");
    let is_a_maker = has_word(stem(file), &["generate", "build", "create", "make"]);
    let is_for_cases = || {
        hints::is_about_evals(file)
            || is_a_list
            || ((is_a_maker || hints::is_a_tool(file)) && names_the_set())
    };
    // What makes the set may make a demo or a corpus too. No prompt needs the cases' ids.
    hints::is_code(file)
        && match is_a_maker && !hints::is_for_training(file) {
            true => has_ids || (!is_named_as_a_prompt(file) && is_for_cases()),
            false => !is_named_for_a_model(file) && is_for_cases(),
        }
}
