//! A release: the gate, and the one reading of the held-out score.

use anyhow::{Context as _, Result};

use super::context::{Context, SetContext};
use super::describe::report_of;
use super::rules::SUSPECT_RESULTS;
use super::totals::{score_of, total_of};
use super::{Request, Trigger, gather, with_scores};
use crate::evalset::lock::{self, Reading, SetLock};
use crate::project::Project;
use crate::report::{
    Command, Finding, History, Level, Released, Report, Score, ScoredSplit, Verdict,
};
use crate::scores::{self, Comparison, ResultsRequest, Reuse, Scope};
use crate::text::{code, count, shell_word, some_of};

/// The caller holds the write lock.
pub fn release(project: &Project, request: Request, name: &str) -> Result<Report> {
    let request = Request { trigger: Trigger::Release(name.to_owned()), ..request };
    let (only, given) = (request.only_set(project)?, request.results_files(project)?);
    for set in project.sets(only)? {
        set.require_key("a release")?;
    }
    let judge = |context: &Context| Report {
        release: Some(name.to_owned()),
        ..report_of(context, Some(project), Command::Release, only)
    };

    // The score of a set that has leaked, or that has no version, would be spent for nothing.
    let context = gather(project, &request, &given)?;
    let mut report = judge(&context);
    if report.verdict == Verdict::Fail {
        withhold(&mut report, "the held-out score is read only once the rest of the check passes");
        return Ok(report);
    }

    let is_unread = |set: &SetContext| {
        only.is_none_or(|only| only == set.name()) && set.reading_of(name).is_none()
    };
    let unread: Vec<_> =
        context.sets.iter().filter(|set| is_unread(set)).map(SetContext::name).collect();
    let to_run = context.sets.iter().filter(|set| is_unread(set) && given.head.is_none());
    let (to_run, lacking): (Vec<_>, Vec<_>) =
        to_run.map(|set| set.set).partition(|set| set.policy.run.is_some());
    // With a set that can have no results, nothing will be read, so nothing is paid for.
    let to_run = if lacking.is_empty() { &to_run[..] } else { &[] };
    let ran = scores::run(project, to_run, Scope::Release, Reuse::Record)?;
    let results =
        ResultsRequest { given: &given, ran: Some(&ran), scope: Scope::Release, required: true };
    let mut context = with_scores(context, project, results, is_unread)?;
    // An outage must not use up the name.
    for finding in judge(&context)
        .findings
        .iter()
        .filter(|it| it.rule == SUSPECT_RESULTS && it.level == Level::Error)
    {
        let set = context.sets.iter_mut().find(|set| finding.set.as_deref() == Some(set.name()));
        if let Some(comparison) = set.and_then(|set| set.comparison.as_mut()) {
            *comparison = Comparison::refused(std::mem::take(&mut comparison.problems));
        }
    }
    let mut comparisons = context.sets.iter().filter_map(|set| set.comparison.as_ref());
    if comparisons.any(|comparison| comparison.report.scores.is_empty()) {
        for set in &mut context.sets {
            set.comparison.take_if(|comparison| !comparison.report.scores.is_empty());
        }
        let mut report = judge(&context);
        withhold(&mut report, "another set's results are not complete");
        report.notes.push("Nothing was read, so this name can still be used.".to_owned());
        // No waiver or level can pass a release whose score nobody has seen.
        return Ok(Report { verdict: Verdict::Fail, ..report });
    }

    let mut report = judge(&context);
    report.notes.extend(ran.notes.iter().cloned());
    record(project, &context, &unread, name, &given.names, &mut report)?;
    for set in context.sets.iter().filter(|set| !unread.contains(&set.name())) {
        if let Some(reading) = set.reading_of(name) {
            repeat(set.name(), reading, &mut report);
        }
    }
    let lock = project.root.lock_on_disk()?;
    for (set, shown) in report.sets.iter_mut().filter_map(|shown| {
        Some((context.sets.iter().find(|set| set.name() == shown.name)?, shown))
    }) {
        let mut known = SetLock { readings: set.history.readings.clone(), ..SetLock::default() };
        set.set
            .lock_name
            .iter()
            .filter_map(|name| lock.sets.get(name))
            .for_each(|it| known.merge_readings(it));
        shown.history =
            shown.comparison.scores.first().map(|headline| history(headline, &known.readings));
    }
    Ok(report)
}

/// The releases that read this score on both splits.
fn history(headline: &Score, readings: &[Reading]) -> History {
    let released = |reading: &Reading| {
        let scores = reading.totals.iter().map(score_of);
        let value = |split| {
            let is_it = |it: &Score| {
                (&it.metric, &it.class, it.split) == (&headline.metric, &headline.class, split)
            };
            scores.clone().find(is_it)?.head.estimate
        };
        let (open, held_out) = (value(ScoredSplit::Open)?, value(ScoredSplit::HeldOut)?);
        let Reading { release, passed, version, .. } = reading;
        Some(Released { name: release.clone(), passed: *passed, version: *version, open, held_out })
    };
    let releases = readings.iter().filter_map(released).collect();
    History { metric: headline.metric_in_words(), unit: headline.unit, releases }
}

fn withhold(report: &mut Report, why: &str) {
    for set in &mut report.sets {
        set.comparison.not_compared.get_or_insert_with(|| why.to_owned());
    }
}

/// Writes the readings in the lock. That comes before anyone sees them.
fn record(
    project: &Project,
    context: &Context,
    sets: &[&str],
    name: &str,
    results_files: &[String],
    report: &mut Report,
) -> Result<()> {
    if sets.is_empty() {
        return Ok(());
    }
    let (root, mut lock) = (&project.root, project.head.lock.clone());
    let commit = project.commit.clone().filter(|_| is_committed(project));
    for set in context.sets.iter().filter(|set| sets.contains(&set.name())) {
        let entry = set.set.lock_name.as_ref().and_then(|name| lock.sets.get_mut(name));
        let entry =
            entry.context("the lock has no place for the reading. Run `heldout bump` first.")?;
        let objections = report.findings.iter().filter(|finding| {
            finding.level == Level::Error && finding.set.as_deref() == Some(set.name())
        });
        let objections: Vec<_> = objections
            .map(|f| lock::BlockingFinding { rule: f.rule.clone(), message: f.message.clone() })
            .collect();
        let totals = set.comparison.iter().flat_map(|Comparison { report, .. }| {
            let matters = |score: &&Score| score.class.is_none() || score.class == report.positive;
            report.scores.iter().filter(|score| score.is_total()).filter(matters)
        });
        entry.readings.push(Reading {
            release: name.to_owned(),
            passed: objections.is_empty(),
            at: jiff::Timestamp::now().round(jiff::Unit::Millisecond)?,
            version: entry.version,
            hash: set.set.cases.hash.clone(),
            watch: set.history.watch[0].clone(),
            results: results_files.to_vec(),
            commit: commit.clone(),
            base: project.base.as_ref().map(|base| base.revision.commit.clone()),
            totals: totals.map(total_of).collect(),
            objections,
        });
        let times = count(entry.readings.len(), "time");
        report
            .notes
            .push(format!("The held-out score of {} has now been read {times}.", code(set.name())));
    }
    root.write_lock(&lock)?;
    let lock_file = code(&root.lock_file);
    let others = || context.sets.iter().filter(|set| !sets.contains(&set.name()));
    let has_failed = |set: &SetContext| set.reading_of(name).is_some_and(|reading| !reading.passed);
    let left: Vec<_> = others().filter(|set| set.reading_of(name).is_none()).collect();
    let verdict = if others().any(has_failed) { Verdict::Fail } else { report.verdict };
    report.notes.push(match verdict {
        Verdict::Pass if !left.is_empty() => format!(
            "Before you tag, read {} under the same name too, and commit {lock_file}.",
            some_of(left.iter().map(|set| set.name()), 10)
        ),
        Verdict::Pass => format!(
            "Commit {lock_file}, then tag that commit: {}.",
            code(format!("git tag {}", shell_word(name)))
        ),
        Verdict::Fail => {
            format!(
                "Commit {lock_file}: it records this attempt. The next candidate needs a new name."
            )
        }
    });
    Ok(())
}

/// Whether the commit that is checked out has the contents that were read.
fn is_committed(project: &Project) -> bool {
    project.root.repository.is_clean_except(&project.root.lock_file)
}

/// Gives an earlier reading's answer again. Running until it passes would be a second reading.
fn repeat(set: &str, reading: &Reading, report: &mut Report) {
    let Some(shown) = report.sets.iter_mut().find(|shown| shown.name == set) else { return };
    shown.comparison.scores = reading.totals.iter().map(score_of).collect();
    shown.comparison.positive = reading.totals.iter().find_map(|total| total.class.clone());
    let findings = reading.objections.iter().map(|objection| {
        let finding = Finding::new(&objection.message, "Fix it, and release under a new name.");
        Finding { rule: objection.rule.clone(), ..finding.in_set(set) }
    });
    report.findings.splice(0..0, findings);
    if !reading.passed {
        report.verdict = Verdict::Fail;
    }
    let day = reading.at.strftime("%F");
    report.notes.push(format!(
        "These are the scores of {} as read on {day}. Nothing new was read.",
        code(set)
    ));
}
