//! Builds the report: the findings, and a description of each set.

use std::collections::BTreeSet;

use super::changes::changes;
use super::context::{Context, SetContext};
use super::judge::judge;
use crate::evalset::SplitCounts;
use crate::leaks::{Method, Rewordings};
use crate::project::Project;
use crate::report::{
    BaseReport, CaseCounts, Command, Level, Report, RewordingSearch, Scanned, SetReport, Skipped,
    Verdict,
};
use crate::text::code;

pub(super) fn report_of(
    context: &Context,
    project: Option<&Project>,
    command: Command,
    only: Option<&str>,
) -> Report {
    let judged = judge(context, only);
    let findings: Vec<_> = judged.findings.into_iter().map(|(_, finding)| finding).collect();
    let has_errors = findings.iter().any(|finding| finding.level == Level::Error);
    let sets = context.sets.iter().filter(|set| only.is_none_or(|only| set.name() == only));
    let base_errors = project.iter().flat_map(|it| &it.base).flat_map(|base| &base.errors);
    let note = |error| {
        format!("Part of the base could not be understood, so it was not compared: {error}")
    };

    let deleted = project.iter().flat_map(|it| &it.deleted_sets).map(|set| {
        format!(
            "The files of {} are deleted, so it is not checked. Remove it from the policy.",
            code(set)
        )
    });
    let tuned = sets.clone().filter(|_| command == Command::Release).filter_map(came_with_changes);

    let outcome = &context.leaks.outcome;
    let skipped =
        outcome.skipped.iter().map(|it| Skipped { file: it.file.clone(), why: it.why.clone() });
    let no_model = outcome.reworded.as_ref().and_then(|it| without_model(it, command));
    let has_scanned = context.trigger.is_some() || command == Command::Scan;
    Report {
        verdict: if has_errors { Verdict::Fail } else { Verdict::Pass },
        policy: project.map(|it| it.root.repository.rooted(&it.root.policy_file)),
        commit: project.and_then(|it| it.commit.clone()),
        findings,
        unlisted: outcome.unlisted,
        waived: judged.waived,
        sets: sets.map(|set| describe_set(context, project, set)).collect(),
        scanned: has_scanned.then(|| Scanned {
            files: outcome.files,
            bytes: outcome.bytes,
            skipped: skipped.collect(),
            rewordings: outcome.reworded.as_ref().map(|it| match it.method {
                Method::WithModel => RewordingSearch::WithModel,
                Method::NoModel | Method::BadModel(_) => RewordingSearch::WordsAlone,
            }),
        }),
        notes: base_errors.map(note).chain(deleted).chain(tuned).chain(no_model).collect(),
        ..Report::new(command)
    }
}

/// Says that there was no model, where one was asked for or would have been used.
fn without_model(search: &Rewordings, command: Command) -> Option<String> {
    let why = match &search.method {
        Method::NoModel if search.had_doubts || command == Command::Scan => {
            "the embedding model is not installed"
        }
        Method::BadModel(why) => why,
        _ => return None,
    };
    Some(format!(
        "Rewordings were searched for by words alone: {why}. Run `heldout model` to find more."
    ))
}

/// What a held-out score is worth depends on how many of its cases may have been tuned on.
fn came_with_changes(set: &SetContext) -> Option<String> {
    let held = &set.lock?.held_out;
    let number = held.values().filter(|held| held.watch_changed).count();
    (number > 0).then(|| {
        format!(
            "{number} of the {} held-out cases of {} came with a change to a `watch` file, and may \
             have been tuned on. `heldout rotate` retires those first.",
            held.len(),
            code(set.name())
        )
    })
}

fn describe_set(context: &Context, project: Option<&Project>, set: &SetContext) -> SetReport {
    let cases = &set.set.cases;
    let base = project.and_then(|project| project.base.as_ref());
    let base_hash = set.diff.as_ref().map(|diff| &diff.base.cases.hash);
    let locked = project.and_then(|project| project.head.lock.sets.get(set.name()));
    let shown = context.leaks.shown(set.name()).map(|leak| leak.subject.case.id.clone());
    let shown = shown.chain(set.comparison.iter().flat_map(|it| it.sent.shown()).map(|it| it.case));
    let SplitCounts { dev, held_out, regression } = cases.counts();
    SetReport {
        name: cases.name.clone(),
        version: locked.map(|lock| lock.version).or(cases.version),
        hash: cases.hash.clone(),
        cases: CaseCounts { dev, held_out, regression },
        base: base.zip(base_hash.or(set.base_lock.map(|lock| &lock.hash))).map(|(base, hash)| {
            BaseReport {
                commit: base.revision.commit.clone(),
                name: base.revision.name.clone(),
                version: set.base_lock.map(|lock| lock.version),
                hash: hash.clone(),
            }
        }),
        changes: project
            .zip(set.diff.as_ref())
            .map(|(it, diff)| changes(it, diff))
            .unwrap_or_default(),
        comparison: set.comparison.as_ref().map(|it| it.report.clone()).unwrap_or_default(),
        shown: BTreeSet::from_iter(shown).into_iter().collect(),
        history: None,
    }
}
