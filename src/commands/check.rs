//! `heldout check`: the gate.

use std::path::PathBuf;

use anyhow::Result;

pub use super::opening::BaseChoice;
use super::opening::{allow_reveal, open};
use crate::cli::{self, Global};
use crate::facts::{Exemptions, Facts, Gate, Leaks, Targets};
use crate::judge::{judge, own_level};
use crate::project::strictness::Judging;
use crate::report::{Command, Report};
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
    /// Head is about to be released, so the lock must have a passing reading of it.
    pub needs_reading: bool,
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
    project.sets(request.set.as_deref())?;
    let judging = Judging::of_change(&project, own_level);
    let given = [&request.results.base_results, &request.results.head_results];
    let results_files: Vec<_> = given
        .into_iter()
        .flatten()
        .filter_map(|path| project.home.repository.name_of(path))
        .collect();

    let mut facts = Facts::of(&project, &judging);
    let exemptions = Exemptions::of_head(&project, &judging, &results_files)?;
    let targets = Targets::of_project(&exemptions, &judging, request.confined)?;
    let options = scan::Options { reveal: request.reveal, progress: true };
    facts.leaks = Some(Leaks::find(&facts.sets, targets, Some(&exemptions), &options)?);
    let bump = request.base.bump_command(request.config.as_deref());
    facts.gate = Some(Gate::gather(&project, &judging, &facts.sets, &bump));

    let mut report = judge(&facts, Command::Check, request.set.as_deref());
    if project.base.is_none() && matches!(request.base, BaseChoice::Default) {
        let note = "There is no default branch to compare with. Name a base with `--base`.";
        report.notes.push(note.to_owned());
    }
    Ok(report)
}
