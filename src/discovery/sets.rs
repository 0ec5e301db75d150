//! Makes sets of the files that hold eval cases: those that were found, or those that were named.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::candidate::{
    Candidate, Contents, FEWEST_CASES, is_a_list, is_text, patterns_of, rows_of,
};
use super::hints::{self, MATERIAL, has_word, stem};
use super::loaders::{Loaders, loaders};
use super::mentions::folders_above;
use super::survey::{Confidence, Survey, survey};
use super::twins::{has_a_script_of_its_own, has_names, is_a_variant, is_copy, rank};
use crate::evalset::infer::vocabulary::{Name, names_a_list_of_cases};
use crate::evalset::infer::{Guess, Rows};
use crate::evalset::read::names as usual;
use crate::evalset::{Split, hash};
use crate::formats;
use crate::policy::Fields;
use crate::repo::Tree;
use crate::text::code;
use crate::text::paths::{folder_of, own_name};

pub struct FoundSet {
    pub name: String,
    pub files: Vec<String>,
    /// The paths or globs that name the files.
    pub patterns: Vec<String>,
    /// Those of the files whose names say that they are wholly held out, or regression cases.
    pub held_out: Vec<String>,
    pub regression: Vec<String>,
    /// The paths or globs of files that give its right answers by id.
    pub answer_keys: Vec<String>,
    pub guess: Guess,
    /// Whether its file is a promptfoo config.
    pub is_config: bool,
    /// How many rows are no cases.
    pub left_out: usize,
    /// The command that prints the cases, and the files that define them.
    pub pull: Option<(String, Vec<String>)>,
    /// Of two classes, the one that few cases have.
    pub rare_class: Option<String>,
}

#[derive(Default)]
pub struct Discovery {
    pub sets: Vec<FoundSet>,
    /// Whether the sets are only the best of what could also be something else.
    pub is_doubtful: bool,
    /// The paths or globs of eval files that have no case of their own.
    pub copies: Vec<String>,
    /// Files like those of the sets that are in none, each with a sentence on why.
    pub left: Vec<(String, String)>,
    /// Every file that holds cases or belongs to one, in a set or not.
    pub case_files: BTreeSet<String>,
}

/// The sets under the policy's folder.
pub fn discover(tree: &Tree, given: &Fields) -> Discovery {
    let others = [hints::skill_workspaces(tree), hints::installed_skills(tree)].concat();
    let others = HashSet::from_iter(others);
    let is_own = |file: &str| !folders_above(file).any(|folder| others.contains(folder));
    let Survey { mut found, unreadable } = survey(tree, given, is_own);
    drop_manifests(&mut found);
    found.sort_by_cached_key(|(candidate, confidence)| {
        (
            Reverse((*confidence, rank(candidate))),
            candidate.first().len(),
            candidate.first().to_owned(),
        )
    });
    let is_usable = |it: &Candidate| it.contents.cases >= FEWEST_CASES;
    let best = found.iter().filter(|it| is_usable(&it.0)).map(|it| it.1).max();
    // These are sets only as variants of another, which must be chosen first.
    found.sort_by_key(|(it, confidence)| it.loaders.is_application && Some(*confidence) < best);
    let mut discovery = Discovery {
        is_doubtful: best == Some(Confidence::Maybe),
        left: unreadable,
        ..Discovery::default()
    };
    let (mut chosen, mut singles, mut taken) = (Vec::new(), Vec::new(), Contents::default());
    for (candidate, confidence) in found {
        let (file, Candidate { contents, loaders, .. }) = (candidate.first(), &candidate);
        if confidence == Confidence::Unlikely && !is_like_a_neighbour(&candidate, &chosen) {
            continue;
        }
        discovery.case_files.extend(candidate.files.iter().chain(&contents.parts).cloned());
        let why_not = |why: &str| (file.to_owned(), format!("{}: {why}", candidate.patterns[0]));
        // Code that names a variant of a set runs it, so it must lose its held-out cases too.
        let is_run_too = || match loaders.is_application {
            true => chosen.iter().any(|set: &Candidate| is_a_variant(file, set.first())),
            false => confidence == Confidence::Sure && has_a_script_of_its_own(&candidate, &chosen),
        };
        if taken.parts.contains(file) {
            continue;
        } else if is_copy(&candidate, &taken, &chosen) && !is_run_too() {
            // What the application reads stays in the scan, and a config has no case of its own to hide.
            let is_harmless = confidence == Confidence::Sure || hints::is_about_evals(file);
            if is_harmless && !loaders.is_application && !candidate.is_config {
                discovery.copies.extend(candidate.patterns);
            }
        } else if !is_usable(&candidate) {
            singles.extend((confidence == Confidence::Sure).then_some(candidate));
        } else if Some(confidence) < best && !is_like_a_neighbour(&candidate, &chosen) {
            let evidence = candidate.guess.evidence;
            let is_alike = evidence.is_question
                && (!evidence.is_bare || loaders.has_eval())
                && !evidence.has_output
                && !evidence.teaches
                && (formats::extension(file) != "md" || names_a_list_of_cases(stem(file)))
                && (loaders.has_eval() || !loaders.is_application)
                && (hints::is_about_evals(file) || evidence.is_graded);
            discovery.left.extend(is_alike.then(|| why_not("it may be other data")));
        } else {
            taken.inputs.extend(&contents.inputs);
            taken.answers.extend(&contents.answers);
            taken.ids.extend(contents.ids.iter().cloned());
            taken.parts.extend(contents.parts.iter().cloned());
            chosen.push(candidate);
        }
    }
    taken.parts.extend(chosen.iter().map(|it| it.first().to_owned()));
    discovery.left.retain(|(file, _)| !taken.parts.contains(file));

    let mut sets = joined(tree, with_answer_keys(chosen), given);
    for single in singles {
        let file = single.first();
        // A workflow or a recipe for an eval has one prompt too.
        let is_a_case = single.guess.evidence.is_graded || hints::is_about_evals(folder_of(file));
        let is_a_list = !single.guess.fields.options.is_case_per_file;
        if join_a_neighbour(tree, &single, &mut sets, given) {
            continue;
        } else if is_a_list && single.guess.evidence.is_question && single.is_labelled() {
            sets.push(single);
        } else if is_a_case {
            discovery.left.push((file.to_owned(), format!("{file}: one case is too few to split")));
        }
    }
    discovery.sets = named_apart(sets);
    discovery
}

/// Rows that name other files of cases say how to run those.
fn drop_manifests(found: &mut Vec<(Candidate, Confidence)>) {
    let firsts = found.iter().map(|(it, _)| it.first());
    let names = firsts.flat_map(|file| [file, own_name(file)]);
    let names: HashSet<_> = names.map(|name| hash::fingerprint(&name.into())).collect();
    found.retain(|(Candidate { contents: Contents { inputs, .. }, .. }, _)| {
        2 * inputs.iter().filter(|it| names.contains(*it)).count() <= inputs.len()
    });
}

/// Rows that ask nothing and have just the ids of a set's cases are its answer key, and no set.
fn with_answer_keys(found: Vec<Candidate>) -> Vec<Candidate> {
    // Where a key has nothing but ids and answers, the ids were taken for its input.
    let ids = |Candidate { contents: Contents { ids, inputs, .. }, .. }: &Candidate| {
        let named = ids.iter().map(|id| hash::fingerprint(&id.as_str().into()));
        BTreeSet::from_iter(named.chain(inputs.iter().copied().filter(|_| ids.is_empty())))
    };
    let asks = |it: &Candidate| it.guess.evidence.is_question;
    let (mut sets, others): (Vec<_>, Vec<_>) = found.into_iter().partition(asks);
    let by_ids = sets.iter().enumerate().filter(|it| has_names(it.1)).map(|(at, it)| (ids(it), at));
    let by_ids = BTreeMap::from_iter(by_ids);
    for other in others {
        match by_ids.get(&ids(&other)) {
            Some(&at) => sets[at].answer_keys.extend(other.patterns),
            None => sets.push(other),
        }
    }
    sets.sort_by(|a, b| a.files.cmp(&b.files));
    sets
}

/// Adds a file of one case to a set of the same kind in its folder, if there is one.
fn join_a_neighbour(
    tree: &Tree,
    single: &Candidate,
    sets: &mut [Candidate],
    given: &Fields,
) -> bool {
    let kind = |it: &Candidate| {
        let (file, options) = (it.first(), &it.guess.fields.options);
        let place = (folder_of(file).to_owned(), formats::extension(file));
        (!it.is_config && !options.is_case_per_file).then(|| (place, options.cases_at.clone()))
    };
    let own = kind(single);
    sets.iter_mut().filter(|set| own.is_some() && kind(set) == own).any(|set| {
        let both =
            read_as_one(tree, &[&set.files[..], &single.files].concat(), &set.loaders, given).ok();
        let is_whole = |it: &Candidate| {
            it.contents.cases == set.contents.cases + 1
                && (&it.guess.fields.id, &it.guess.fields.expected)
                    == (&set.guess.fields.id, &set.guess.fields.expected)
        };
        let patterns = [&set.patterns[..], &single.patterns].concat();
        both.filter(is_whole).map(|both| *set = Candidate { patterns, ..both }).is_some()
    })
}

fn read_as_one(
    tree: &Tree,
    files: &[String],
    loaders: &Loaders,
    given: &Fields,
) -> Result<Candidate> {
    let each = files.iter().map(|file| Ok((file.clone(), rows_of(tree, file, given, false)?)));
    Candidate::guess(tree, each.collect::<Result<_>>()?, loaders.clone(), given)?.read(tree)
}

/// Whether a file lies beside a set, asks as a set does, and is graded or run by an eval.
fn is_like_a_neighbour(candidate: &Candidate, sets: &[Candidate]) -> bool {
    let (file, Guess { fields, evidence, .. }) = (candidate.first(), &candidate.guess);
    let is_alike = |set: &Candidate| {
        let (own, other) = (stem(file), stem(set.first()));
        // An eval loads its corpus too, and names its README.
        let is_other = |word: &&str| has_word(own, &[word]) && !has_word(other, &[word]);
        let is_loaded = candidate.is_loaded() && !is_text(file) && !MATERIAL.iter().any(is_other);
        let asks_alike = set.guess.fields.input == fields.input;
        let is_graded_alike = evidence.is_graded && set.guess.fields.expected == fields.expected;
        // Results repeat a set's questions. Answers to other ones are what the eval grades.
        let is_a_set = match evidence.has_output || evidence.teaches {
            true => is_loaded && evidence.is_question && candidate.is_labelled(),
            false if asks_alike => is_loaded || is_graded_alike || evidence.is_passed,
            false => is_loaded && evidence.is_graded,
        };
        // `main.py` may be the eval as well as the application.
        is_a_set && (is_a_variant(file, set.first()) || !candidate.loaders.is_application)
    };
    !(hints::is_backup(file) || has_word(stem(file), hints::LEARNING))
        && sets.iter().filter(|set| folder_of(set.first()) == folder_of(file)).any(is_alike)
}

/// The sets in the files that these paths or globs name: one, unless their layouts differ or they
/// are named one by one and their ids clash.
pub fn named_sets(tree: &Tree, patterns: Vec<String>, given: &Fields) -> Result<Discovery> {
    let files: Vec<_> =
        tree.matching(&patterns)?.into_iter().map(|entry| entry.name.clone()).collect();
    let is_whole = files.len() > 1
        && files.iter().all(|file| is_text(file))
        && !are_lists(tree, &files, given);
    let read = |file: &String| Ok((file.clone(), rows_of(tree, file, given, is_whole)?));
    let each = files
        .par_iter()
        .map(read)
        .collect::<Vec<Result<_>>>()
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let each = as_one_case_each(tree, each, given);
    let is_laid_out_alike =
        each.iter().all(|it| it.1.options.cases_at == each[0].1.options.cases_at);
    let named_by = loaders(tree, &Vec::from_iter(files.iter().map(String::as_str)));
    let guess = |each: Vec<(String, Rows)>| {
        let loaders = named_by.get(&*each[0].0).cloned().unwrap_or_default();
        Candidate::guess(tree, each, loaders, given)
    };
    let apart = || -> Result<Vec<_>> {
        each.iter().map(|file| guess(vec![file.clone()])?.read(tree)).collect()
    };
    let has_splits = files.iter().any(|file| split_named(file) == Some(Split::HeldOut));
    let may_part = files.len() > 1
        && !has_splits
        && !each[0].1.options.is_case_per_file
        && !each.iter().any(|it| it.1.is_config);
    // A shell has expanded any glob that was not in quotes.
    let has_glob = patterns.iter().any(|pattern| tree.get(pattern).is_none());
    let sets = match (may_part && !(has_glob && is_laid_out_alike)).then(apart) {
        Some(Ok(sets)) if !is_laid_out_alike || !have_own_ids(&sets) => sets,
        _ => {
            let mut set = guess(each)?;
            if has_glob || has_splits {
                set.patterns = patterns;
            }
            vec![set.read(tree)?]
        }
    };
    let case_files =
        sets.iter().flat_map(|set| set.files.iter().chain(&set.contents.parts)).cloned().collect();
    let mut discovery = Discovery { sets: named_apart(sets), case_files, ..Discovery::default() };
    if let [first, _, ..] = &mut discovery.sets[..] {
        first.guess.notes.push(
            "The files repeat each other's ids, or differ in layout, so each is a set of its own."
                .into(),
        );
    }
    // Others of the same name, as a skill's `evals.json`, or beside them and of the same kind.
    let is_like = |other: &str| {
        files
            .iter()
            .take(100)
            .any(|file| own_name(file) == own_name(other) || folder_of(file) == folder_of(other))
    };
    let is_other = |file: &str| !discovery.case_files.contains(file) && is_like(file);
    let mut others = survey(tree, given, is_other).found;
    others.retain(|(other, it)| *it > Confidence::Unlikely && is_other(other.first()));
    for (other, _) in others {
        discovery
            .left
            .push((other.first().to_owned(), format!("{}: it was not named", other.patterns[0])));
        discovery.case_files.extend(other.files);
    }
    Ok(discovery)
}

/// Whether text files hold a case in each line or row, and not one each.
fn are_lists(tree: &Tree, files: &[String], given: &Fields) -> bool {
    files.iter().take(20).all(|file| {
        rows_of(tree, file, given, false)
            .is_ok_and(|rows| split_named(file).is_some() || is_a_list(file, &rows))
    })
}

/// Where most files are one case, so are the rest, whatever lists they hold.
fn as_one_case_each(
    tree: &Tree,
    mut files: Vec<(String, Rows)>,
    given: &Fields,
) -> Vec<(String, Rows)> {
    let is_one_case = |(_, rows): &(String, Rows)| rows.options.is_case_per_file;
    if 4 * files.iter().filter(|it| is_one_case(it)).count() > 3 * files.len() {
        for (file, rows) in files.iter_mut().filter(|it| !is_one_case(it)) {
            *rows = rows_of(tree, file, given, true).unwrap_or_else(|_| rows.clone());
        }
    }
    files
}

fn have_own_ids(sets: &[Candidate]) -> bool {
    let mut ids = HashSet::default();
    sets.iter().flat_map(|set| &set.contents.ids).all(|id| ids.insert(id))
}

/// The split that a file is named after, as `test.jsonl` and `support_dev.csv` are.
fn split_named(file: &str) -> Option<Split> {
    let stem = stem(file);
    usual::split(stem).or_else(|| usual::split(stem.rsplit(['_', '-', '.']).next().unwrap_or(stem)))
}

/// Files in one folder are one set if they are named after splits, or if the folder is for cases
/// and they are all that it has of their kind. Any other file is a set alone.
fn joined(tree: &Tree, sets: Vec<Candidate>, given: &Fields) -> Vec<Candidate> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for set in sets {
        let (file, folder) = (set.first(), folder_of(set.first()));
        let prefix =
            stem(file).rsplit_once(['_', '-', '.']).filter(|_| usual::split(stem(file)).is_none());
        let family = match () {
            () if set.files.len() > 1 || set.is_config => (file.to_owned(), false),
            () if split_named(file).is_some() => {
                (format!("{folder}/{}", prefix.map_or("", |it| it.0)), true)
            }
            () if Name::of(own_name(folder)).is("case scenario question querie prompt golden") => {
                (format!("{folder}/*.{}", formats::extension(file)), false)
            }
            () => (file.to_owned(), false),
        };
        families.entry(family).or_default().push(set);
    }
    let join = |((_, are_splits), sets): ((String, bool), Vec<Candidate>)| {
        let files: Vec<_> = sets.iter().flat_map(|set| set.files.clone()).collect();
        let is_alike = |set: &Candidate| {
            let [own, first] = [set, &sets[0]].map(|it| &it.guess.fields);
            own.options.cases_at == first.options.cases_at
                && (are_splits || (&own.input, &own.expected) == (&first.input, &first.expected))
        };
        let may_join = sets.len() > 1
            && sets.iter().all(is_alike)
            && (are_splits || (have_own_ids(&sets) && patterns_of(tree, &files).len() == 1));
        let as_one = || -> Result<_> {
            let set = read_as_one(tree, &files, &sets[0].loaders, given)?;
            Ok(if are_splits { Candidate { patterns: files.clone(), ..set } } else { set })
        };
        may_join.then(as_one).and_then(Result::ok).map_or(sets, |set| vec![set])
    };
    families.into_iter().flat_map(join).collect()
}

/// Gives each set a name from its path that no other has.
fn named_apart(candidates: Vec<Candidate>) -> Vec<FoundSet> {
    let words: Vec<_> = candidates.iter().map(telling_words).collect();
    let mut counts = BTreeMap::<_, usize>::new();
    words.iter().for_each(|words| *counts.entry(words[0].clone()).or_default() += 1);
    let mut taken = BTreeMap::<String, usize>::new();
    let sets = candidates.into_iter().zip(words).map(|(candidate, words)| {
        let wanted = match &words[..] {
            [own, above, ..] if counts[own] > 1 => format!("{above}-{own}"),
            _ => words[0].clone(),
        };
        let mut name = wanted.clone();
        while taken.contains_key(&name) {
            let number = taken.entry(wanted.clone()).or_default();
            *number += 1;
            name = format!("{wanted}-{}", *number + 1);
        }
        taken.insert(name.clone(), 0);
        found_set(name, candidate)
    });
    sets.collect()
}

/// The parts of a set's path that could name it, from the nearest. There is at least one.
fn telling_words(set: &Candidate) -> Vec<String> {
    let shared = match &set.patterns[..] {
        [_] if set.files.len() == 1 => set.first().trim_end_matches(".gz"),
        [glob] => glob.split(['*', '[', '{', '?']).next().map_or("", folder_of),
        _ => folder_of(set.first()),
    };
    let own = if set.files.len() == 1 { stem(shared) } else { own_name(shared) };
    let is_generic = |word: &str| {
        let word = word.to_lowercase();
        let lists =
            [hints::EVALS, hints::MAYBE_EVALS, &["held_out", "held-out", "fixture", "snapshot"]];
        lists
            .iter()
            .any(|list| list.contains(&word.as_str()) || list.contains(&word.trim_end_matches('s')))
    };
    let parts = [own].into_iter().chain(folder_of(shared).rsplit('/'));
    let parts = parts
        .map(|part| part.trim_matches('.'))
        .filter(|part| !part.is_empty() && !is_generic(part));
    let mut words: Vec<_> =
        parts.map(|word| word.replace(|c: char| !c.is_alphanumeric() && c != '_', "-")).collect();
    words.resize(words.len().max(1), "evals".to_owned());
    words
}

fn found_set(
    name: String,
    Candidate { files, patterns, answer_keys, mut guess, is_config, left_out, .. }: Candidate,
) -> FoundSet {
    let is_listed = !guess.fields.options.is_case_per_file && files.len() > 1;
    let named = |split| {
        Vec::from_iter(
            files.iter().filter(|it| is_listed && split_named(it) == Some(split)).cloned(),
        )
    };
    // A lone `test.jsonl` is the whole set, and not the held-out part of one.
    let mut held_out = named(Split::HeldOut);
    if held_out.len() == files.len() {
        held_out.clear();
    }
    let regression = named(Split::Regression);
    guess.notes.extend(
        held_out.iter().map(|file| format!("{} is held out, as its name says.", code(file))),
    );
    FoundSet {
        name,
        files,
        patterns,
        held_out,
        regression,
        answer_keys,
        guess,
        is_config,
        left_out,
        pull: None,
        rare_class: None,
    }
}
