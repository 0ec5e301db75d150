//! The parts of a report that describe rather than judge.

use std::collections::BTreeSet;

use crate::cases::Case;
use crate::facts::{Facts, SetFacts};
use crate::report::{BaseReport, Report, SetReport};

pub(super) fn describe(facts: &Facts, only: Option<&str>, report: &mut Report) {
    let secrets = secrets(facts);
    let chosen = facts.sets.iter().filter(|set| only.is_none_or(|only| set.name() == only));
    report.sets = chosen.map(|set| describe_set(facts, set, &secrets)).collect();
    if let Some(leaks) = &facts.leaks {
        report.scanned = Some(leaks.scanned.clone());
        report.unlisted = leaks.unlisted;
    }
    let Some(project) = facts.project else { return };
    report.policy = Some(project.home.repository.rooted(&project.home.policy_file));
    report.commit.clone_from(&project.commit);
    for fault in project.base.iter().flat_map(|base| &base.faults) {
        report.notes.push(format!(
            "Part of the base could not be understood, so it was not compared: {fault}"
        ));
    }
}

/// Every case that is or was held out, unless it is open now.
fn secrets<'a>(facts: &Facts<'a>) -> Vec<&'a Case> {
    let mut secrets = Vec::new();
    for set in &facts.sets {
        secrets.extend(set.set.cases.held_out());
        let removed = set.diff.iter().flat_map(|diff| diff.removed());
        secrets.extend(removed.filter(|case| !case.split.is_open()));
    }
    secrets
}

fn describe_set(facts: &Facts, set: &SetFacts, secrets: &[&Case]) -> SetReport {
    let cases = &set.set.cases;
    let base = facts.project.and_then(|project| project.base.as_ref());
    let base_hash = set.diff.as_ref().map(|diff| &diff.base.cases.hash);
    let shown = facts.leaks.iter().flat_map(|leaks| leaks.shown(set.name()));
    let shown: BTreeSet<_> = shown.map(|leak| leak.subject.case.id.clone()).collect();
    SetReport {
        name: cases.name.clone(),
        version: cases.version,
        hash: cases.hash.clone(),
        cases: cases.counts(),
        base: base.zip(base_hash.or(set.base_lock.map(|lock| &lock.hash))).map(|(base, hash)| {
            BaseReport {
                commit: base.revision.commit.clone(),
                name: base.revision.name.clone(),
                version: set.base_lock.map(|lock| lock.version),
                hash: hash.clone(),
            }
        }),
        changes: set.diff.as_ref().map(|diff| diff.changes(secrets)).unwrap_or_default(),
        comparison: set.comparison.as_ref().map(|c| c.report.clone()).unwrap_or_default(),
        shown: shown.into_iter().collect(),
    }
}
