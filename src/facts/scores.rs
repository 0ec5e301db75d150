//! Finds a set's results and compares them.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::store::RESULTS_FOLDER;
use super::{Leaks, SetFacts, Store};
use crate::comparison::{self, Comparison, Inputs};
use crate::names;
use crate::project::{Project, Watch, bookkeeping};
use crate::report::{ComparisonReport, ShownCase};
use crate::results::{Ground, Objection, Results, Scope, Stamp};
use crate::source::read_path;
use crate::wording::{code, shell_word};

/// Which results to compare. Without files, those of `heldout run`.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub base: Option<&'a Path>,
    pub head: Option<&'a Path>,
    pub scope: Scope,
    /// Whether it is a fault to have none for a change that could move the scores.
    pub required: bool,
}

/// The names in the repository of a results file, and of the file that it was recorded from.
pub fn names_of(project: &Project, path: &Path) -> Vec<String> {
    // A pipe can be read only once.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    let stamp = file.and_then(|file| Stamp::read(BufReader::new(file)));
    let source = stamp.and_then(|stamp| bookkeeping::source_of(&project.head, stamp));
    project.home.repository.name_of(path).into_iter().chain(source).collect()
}

/// `results_files` are the names of the files in use that lie in the repository.
pub fn compare(
    project: &Project,
    facts: &SetFacts,
    leaks: Option<&Leaks>,
    wanted: Wanted,
    results_files: &[String],
) -> Result<Comparison> {
    let set = facts.set;
    let is_release = wanted.scope == Scope::Release;
    let has_runs = project.home.repository.path(RESULTS_FOLDER).exists();
    if wanted.head.is_none() && !wanted.required && !has_runs && set.policy.watch.is_none() {
        return Ok(without_results(facts, false, is_release));
    }
    let watch = Watch::new(project, set, facts.policy.watch.as_ref(), results_files)?;
    let store = Store { project, set, watch: &watch, scope: wanted.scope };
    let (base_side, head_side) = store.sides();
    let could_move = is_release || watch.could_move_scores(set);

    let named = |path: &Path| (names::of_path(path), path.to_owned());
    let (base, head): (Option<(String, PathBuf)>, _) = match wanted.head {
        Some(head) => (wanted.base.map(named), Some(named(head))),
        None if !has_runs => (None, None),
        None => {
            let base = base_side.map(|side| store.slot(side)).transpose()?;
            let latest = Some(store.latest()).filter(|slot| could_move && slot.is_filled());
            let head = Some(store.slot(head_side)?).filter(|slot| slot.is_filled()).or(latest);
            let base = base.filter(|slot| slot.is_filled());
            (base.map(|slot| (slot.name, slot.path)), head.map(|slot| (slot.name, slot.path)))
        }
    };
    let Some(head) = head else {
        return Ok(without_results(facts, wanted.required && could_move, is_release));
    };
    if base.is_none() && base_side.is_some() && wanted.required && could_move {
        let revision = project.base.as_ref().map(|base| &base.revision);
        let base = revision.map_or("", |base| base.name.as_deref().unwrap_or(&base.commit));
        let run = format!("heldout run --held-out --base {}", shell_word(base));
        let (name, base) = (code(set.name()), code(base));
        let message = format!("{name} has results for head, but none for the base, {base}.");
        let fix = match wanted.head {
            Some(_) => format!("Run head's cases on {base} too, and pass `--base-results`."),
            None if is_release => format!("Run {} first.", code(run)),
            None => how_to_get(facts, is_release),
        };
        return Ok(lacking("the base has no results", Some((message, fix))));
    }

    let head_files = names_of(project, &head.1);
    let read = |(name, path): &(String, PathBuf)| {
        Results::read(name, &read_path(path)?, &set.cases, facts.policy)
    };
    let (base, head) = rayon::join(|| base.as_ref().map(read).transpose(), || read(&head));
    let (base, head) = (base?, head?);
    // A stamp knows only the `watch` of its own policy, whichever policy judges.
    let now = |results: &[String]| {
        Watch::new(project, set, set.policy.watch.as_ref(), results)?.fingerprint(head_side)
    };
    let head_watch = match head.stamp.as_ref().map(|stamp| &stamp.watch) {
        None => None,
        Some(then) => match Some(now(&head_files)?) {
            same if same == *then || results_files == head_files => same,
            // `record` knew nothing of the base's results, which may have been committed since.
            _ => Some(now(results_files)?),
        },
    };
    let shown = leaks.iter().flat_map(|leaks| leaks.shown(set.name())).map(|leak| ShownCase {
        case: leak.subject.case.id.clone(),
        file: leak.sighting.file.clone(),
        new: leak.was_in_file == Some(false),
    });
    Ok(comparison::compare(Inputs {
        set: &set.cases,
        policy: facts.policy,
        base: base.as_ref(),
        head: &head,
        scope: wanted.scope,
        shown: &shown.collect::<Vec<_>>(),
        head_watch: head_watch.as_deref(),
        base_set: facts.diff.as_ref().map(|diff| &diff.base.cases),
    }))
}

/// The ids of the open cases that the base failed on its own version of the set. Only results that
/// happen to be at hand can tell: `given` ones of that version, or those of an earlier `run`.
pub fn failed_on_base(project: &Project, facts: &SetFacts, given: Option<&Path>) -> Vec<String> {
    let failed = || {
        let (old, base) = (facts.diff.as_ref()?.base, project.base.as_ref()?);
        let has_results = given.is_some() || project.home.repository.path(RESULTS_FOLDER).exists();
        if old.cases.hash == facts.set.cases.hash || !has_results {
            return None;
        }
        let watch = Watch::new(project, facts.set, old.policy.watch.as_ref(), &[]).ok()?;
        let store = Store { project, set: old, watch: &watch, scope: Scope::Open };
        let kept = store.slot(&base.snapshot).ok().map(|slot| slot.path);
        given.into_iter().chain(kept.as_deref()).find_map(|path| {
            let results =
                Results::read("", &read_path(path).ok()?, &old.cases, &old.policy).ok()?;
            let alone = comparison::compare(Inputs {
                set: &old.cases,
                policy: &old.policy,
                base: Some(&results),
                head: &results,
                scope: Scope::Open,
                shown: &[],
                head_watch: None,
                base_set: None,
            });
            alone.objections.is_empty().then_some(alone.base_failed)
        })
    };
    failed().unwrap_or_default()
}

fn without_results(facts: &SetFacts, is_fault: bool, is_release: bool) -> Comparison {
    let name = code(facts.name());
    let message = match is_release {
        true => format!("There are no results for the held-out cases of {name}."),
        false => format!("This change could move the scores of {name}, but there are no results."),
    };
    lacking("there are no results", is_fault.then(|| (message, how_to_get(facts, is_release))))
}

fn how_to_get(facts: &SetFacts, is_release: bool) -> String {
    match (&facts.set.policy.run, is_release) {
        (Some(_), false) => "Run `heldout run` first, with the same base.",
        (Some(_), true) => "Run `heldout run --held-out` first, with the same base.",
        (None, _) => "Pass `--base-results` and `--head-results`, or give the set a `run` command.",
    }
    .to_owned()
}

/// `fault` is the message and the fix, where the lack must block.
fn lacking(why: &str, fault: Option<(String, String)>) -> Comparison {
    let objection = |(message, fix)| Objection {
        ground: Ground::Incomplete,
        file: String::new(),
        message,
        fix,
    };
    Comparison {
        report: ComparisonReport { not_compared: Some(why.to_owned()), ..Default::default() },
        objections: fault.map(objection).into_iter().collect(),
        ..Default::default()
    }
}
