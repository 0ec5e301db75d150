//! `heldout check`: the gate.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::opening::{BaseChoice, allow_reveal, open};
use crate::adoption;
use crate::cli::{self, Global};
use crate::facts::scores::{self, Wanted};
use crate::facts::{Exemptions, Facts, Gate, Given, Leaks, Occasion, Targets};
use crate::judge::{judge, own_level};
use crate::project::Project;
use crate::project::strictness::Judging;
use crate::report::{Command, Report};
use crate::results::Scope;
use crate::scan;

#[derive(Clone, Default)]
pub struct Request {
    pub config: Option<PathBuf>,
    pub set: Option<String>,
    pub base: BaseChoice,
    pub results: cli::Results,
    pub reveal: bool,
    /// The policy may come from a stranger, so nothing outside the repository is read for it.
    pub confined: bool,
    pub occasion: Occasion,
}

pub(super) fn run(global: &Global, args: cli::Check) -> Result<Report> {
    check(&Request {
        config: global.config.clone(),
        set: global.set.clone(),
        base: (&args.base).into(),
        results: args.results,
        reveal: allow_reveal(args.reveal)?,
        ..Request::default()
    })
}

pub fn check(request: &Request) -> Result<Report> {
    let project = open(request.config.as_deref(), &request.base)?;
    // What a tag is checked against may be many changes back, each judged in its turn.
    let judging = match request.occasion {
        Occasion::Tag => Judging::by(&project.head.policy),
        _ => Judging::of_change(&project, own_level),
    };
    let given = request.given(&project);
    let mut facts = gather(&project, &judging, request, &given)?;
    compare_results(&project, &mut facts, request, &given, Scope::Open)?;
    let mut report = judge(&facts, Command::Check, request.set.as_deref());
    if project.base.is_none() && matches!(request.base, BaseChoice::Default) {
        let note = "There is no default branch to compare with. Name a base with `--base`.";
        report.notes.push(note.to_owned());
    }
    Ok(report)
}

/// All that the gate knows, the results aside.
pub(super) fn gather<'a>(
    project: &'a Project,
    judging: &'a Judging,
    request: &Request,
    given: &Given,
) -> Result<Facts<'a>> {
    project.sets(request.set.as_deref())?;
    let mut facts = Facts::of(project, judging);
    let exemptions = Exemptions::of_head(project, judging, &given.names)?;
    let targets = Targets::of_project(&exemptions, judging, request.confined)?;
    let options = scan::Options { reveal: request.reveal, progress: true };
    let mut leaks = Leaks::find(&facts.sets, targets, Some(&exemptions), &options)?;
    leaks.excuse_bookkeeping(project);
    leaks.stray_results = adoption::stray_results(project, &leaks);
    facts.leaks = Some(leaks);
    let bump = request.base.bump_command(request.config.as_deref());
    if request.occasion != Occasion::Change {
        facts.recall_readings(project, &given.names)?;
    }
    facts.gate = Some(Gate::gather(project, judging, &facts.sets, &bump, &request.occasion));
    Ok(facts)
}

pub(super) fn compare_results(
    project: &Project,
    facts: &mut Facts,
    request: &Request,
    given: &Given,
    scope: Scope,
) -> Result<()> {
    let required = request.results.require_results || scope == Scope::Release;
    let wanted = Wanted { given, scope, required };
    if given.base.is_some() && given.head.is_none() {
        bail!("the base's results were given without head's. Give `head-results` too.");
    }
    let only = request.only_set(project)?;
    for set in facts.sets.iter_mut().filter(|set| only.is_none_or(|only| set.name() == only)) {
        let comparison = scores::compare(project, set, facts.leaks.as_ref(), wanted);
        set.comparison = Some(comparison?);
        set.failed_on_base = scores::failed_on_base(project, set, given).into_iter().collect();
    }
    Ok(())
}

impl Request {
    /// The one set that the request is about, if it is not about all. Results are of one set.
    pub(super) fn only_set<'a>(&'a self, project: &'a Project) -> Result<Option<&'a str>> {
        Ok(match self.results.head_results {
            Some(_) => Some(project.one_set(self.set.as_deref())?.name()),
            None => self.set.as_deref(),
        })
    }

    pub(super) fn given(&self, project: &Project) -> Given {
        let cli::Results { base_results, head_results, .. } = &self.results;
        Given::new(project, base_results.as_deref(), head_results.as_deref())
    }
}
