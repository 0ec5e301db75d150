//! `heldout release`: the gate, and the one reading of the held-out score.

use anyhow::{Context, Result, bail};

use super::check::{Request, compare_results, gather};
use super::opening::open_at;
use super::production::production;
use crate::cli::{self, Global};
use crate::facts::{Facts, Occasion, SetFacts};
use crate::judge::judge;
use crate::lock::{Objection, Reading};
use crate::project::strictness::Judging;
use crate::project::{Home, Project};
use crate::report::{Command, Finding, Level, Report, Verdict};
use crate::results::Scope;
use crate::source::write;
use crate::wording::{code, count, shell_word, some_of};

pub(super) fn run(global: &Global, args: cli::Release) -> Result<Report> {
    let home = Home::find(global.config.as_deref())?;
    let _turn = write::take_turn(&home.repository)?;
    let name = &args.name;
    if name.trim().is_empty() || name.contains(char::is_control) {
        bail!("the release needs a name on one line, such as the tag that it will get.");
    }
    let request = Request {
        config: global.config.clone(),
        set: global.set.clone(),
        base: production(&home, args.base.as_deref(), Some(name))?,
        results: args.results,
        occasion: Occasion::Release(name.clone()),
        ..Request::default()
    };
    let project = open_at(home, &request.base)?;
    let judging = Judging::by(&project.head.policy);
    let given = request.given(&project);
    let mut facts = gather(&project, &judging, &request, &given)?;
    let only = request.only_set(&project)?;
    let verdict = |facts: &Facts| Report {
        release: Some(name.clone()),
        ..judge(facts, Command::Release, only)
    };

    // The score of a set that has leaked, or that has no version, would be spent for nothing.
    let mut report = verdict(&facts);
    if report.verdict == Verdict::Fail {
        withhold(&mut report, "the held-out score is read only once the rest of the check passes");
        return Ok(report);
    }
    let is_unread = |set: &SetFacts| {
        only.is_none_or(|only| only == set.name()) && set.reading_of(name).is_none()
    };
    let unread: Vec<_> =
        facts.sets.iter().filter(|set| is_unread(set)).map(SetFacts::name).collect();
    for &set in &unread {
        let request = Request { set: Some(set.to_owned()), ..request.clone() };
        compare_results(&project, &mut facts, &request, &given, Scope::Release)?;
    }
    let comparisons = || facts.sets.iter().filter_map(|set| set.comparison.as_ref());
    if comparisons().any(|comparison| comparison.report.scores.is_empty()) {
        for set in &mut facts.sets {
            set.comparison.take_if(|comparison| !comparison.report.scores.is_empty());
        }
        let mut report = verdict(&facts);
        withhold(&mut report, "another set's results are not complete");
        report.notes.push("Nothing was read, so this name can still be used.".to_owned());
        // No waiver or level can pass a release whose score nobody has seen.
        report.verdict = Verdict::Fail;
        return Ok(report);
    }

    let mut report = verdict(&facts);
    record(&project, &facts, &unread, name, &given.names, &mut report)?;
    for set in facts.sets.iter().filter(|set| !unread.contains(&set.name())) {
        set.reading_of(name)
            .into_iter()
            .for_each(|reading| repeat(set.name(), reading, &mut report));
    }
    Ok(report)
}

fn withhold(report: &mut Report, why: &str) {
    for set in &mut report.sets {
        set.comparison.not_compared.get_or_insert_with(|| why.to_owned());
    }
}

/// Writes the readings in the lock. That comes before anyone sees them.
fn record(
    project: &Project,
    facts: &Facts,
    sets: &[&str],
    name: &str,
    results_files: &[String],
    report: &mut Report,
) -> Result<()> {
    if sets.is_empty() {
        return Ok(());
    }
    let (home, mut lock) = (&project.home, project.head.lock.clone());
    let commit = project.commit.clone().filter(|_| is_committed(project));
    for set in facts.sets.iter().filter(|set| sets.contains(&set.name())) {
        let entry = set.set.lock_name.as_ref().and_then(|name| lock.sets.get_mut(name));
        let entry =
            entry.context("the lock has no place for the reading. Run `heldout bump` first.")?;
        let objections = report.findings.iter().filter(|finding| {
            finding.level == Level::Error && finding.set.as_deref() == Some(set.name())
        });
        let objections: Vec<_> = objections
            .map(|f| Objection { rule: f.rule.clone(), message: f.message.clone() })
            .collect();
        let scores = set.comparison.iter().flat_map(|comparison| &comparison.report.scores);
        entry.readings.push(Reading {
            release: name.to_owned(),
            passed: objections.is_empty(),
            at: jiff::Timestamp::now().round(jiff::Unit::Millisecond)?,
            version: entry.version,
            hash: set.set.cases.hash.clone(),
            watch: set.watch.clone().unwrap_or_default(),
            results: results_files.to_vec(),
            commit: commit.clone(),
            base: project.base.as_ref().map(|base| base.revision.commit.clone()),
            totals: scores.filter(|score| score.slice.is_none()).map(Into::into).collect(),
            objections,
        });
        let readings = count(entry.readings.len(), "reading");
        report.notes.push(format!("{} has now had {readings}.", code(set.name())));
    }
    home.write_lock(&lock)?;
    let lock_file = code(&home.lock_file);
    let others = || facts.sets.iter().filter(|set| !sets.contains(&set.name()));
    let has_failed = |set: &SetFacts| set.reading_of(name).is_some_and(|reading| !reading.passed);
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
            format!("Commit {lock_file}: this reading counts. The next candidate needs a new name.")
        }
    });
    Ok(())
}

/// Whether the commit that is checked out has the contents that were read.
fn is_committed(project: &Project) -> bool {
    let repository = &project.home.repository;
    let changed = repository.git.run(&["diff-index", "--name-only", "-z", "HEAD", "--"]);
    let lock = repository.rooted(&project.home.lock_file);
    changed
        .is_ok_and(|names| names.split(|&b| b == 0).all(|n| n.is_empty() || n == lock.as_bytes()))
}

/// Gives an earlier reading's answer again. Running until it passes would be a second reading.
fn repeat(set: &str, reading: &Reading, report: &mut Report) {
    let Some(shown) = report.sets.iter_mut().find(|shown| shown.name == set) else { return };
    shown.comparison.scores = reading.totals.iter().map(Into::into).collect();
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
