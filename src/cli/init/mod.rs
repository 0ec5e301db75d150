//! `heldout init`: adopts heldout in a repository. It asks nothing, and overwrites nobody's work.

mod audience;
mod github;
mod notes;
mod sets;
mod proposal;
mod redo;
mod split;
mod summary;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

pub(super) use github::{add_owner, give_workflow_the_key};
use proposal::{FIELD_ADVICE, Proposal};
use summary::Summary;

use super::args::{self, Global};
use super::check::check_against;
use super::open::BaseChoice;
use super::{agents, seal};
use crate::evalset::read::FieldsError;
use crate::gate::{self, Request};
use crate::lifecycle::{LockBuilder, Verify};
use crate::policy::{self, Policy};
use crate::project::{Project, ProjectRoot};
use crate::repo::write;
use crate::report::{Command, Report, terminal};
use crate::scores::Classes;
use crate::text::{code, some_of};

/// Where the policy is, or will be.
fn root(global: &Global) -> Result<ProjectRoot> {
    match &global.config {
        Some(path) => ProjectRoot::at(path),
        None => ProjectRoot::find(None).or_else(|_| ProjectRoot::at(Path::new(policy::FILE_NAME))),
    }
}

pub(super) fn run(global: &Global, args: &args::Init) -> Result<Report> {
    if args
        .owner
        .as_ref()
        .is_some_and(|who| !who.contains('@') || who.contains(char::is_whitespace))
    {
        bail!(
            "`--owner` must be a GitHub user or team, such as `@acme/evals`, or an email address."
        );
    }
    let root = root(global)?;
    let for_agents = args.agents.then(|| agents::Plan::of(&root)).transpose()?;
    let is_only_for_agents = *args == args::Init { agents: true, ..Default::default() }
        && root.repository.path(&root.policy_file).exists();
    if is_only_for_agents {
        let notes = for_agents.map(agents::Plan::write).transpose()?.unwrap_or_default();
        let policy = Some(root.repository.rooted(&root.policy_file));
        return Ok(Report { policy, notes, ..Report::new(Command::Init) });
    }

    let mut adoption = Adoption::begin(&root, global, args)?;
    let checked = adoption.finish(global)?;
    let Adoption { mut summary, proposal, .. } = adoption;
    if let Some(plan) = for_agents {
        summary.remarks([plan.write()?.join(" ")]);
    }
    if args.seal {
        let (key, notes) = seal::after_init(global, args.owner.as_deref())?;
        summary.remarks(key.into_iter().chain([notes.join(" ")]));
    }
    notes::verdict(&checked, proposal.map_or(0, |it| it.found.left.len()), &root, &mut summary);

    let mut sets = checked.sets;
    sets.iter_mut().for_each(|set| set.comparison = Default::default());
    if global.format == terminal::FORMAT {
        sets.clear();
        summary.shorten();
    }
    Ok(Report {
        policy: checked.policy,
        commit: checked.commit,
        sets,
        notes: summary.into_notes(),
        ..Report::new(Command::Init)
    })
}

struct Adoption<'a> {
    root: &'a ProjectRoot,
    args: &'a args::Init,
    /// None where the repository keeps its policy.
    proposal: Option<Proposal>,
    summary: Summary,
    written: Vec<String>,
}

impl<'a> Adoption<'a> {
    fn begin(root: &'a ProjectRoot, global: &Global, args: &'a args::Init) -> Result<Self> {
        let is_new = redo::writes_the_policy(root, args)?;
        let proposal = is_new.then(|| Proposal::new(root, global, args)).transpose()?;
        Ok(Self { root, args, proposal, summary: Summary::default(), written: Vec::new() })
    }

    /// Writes what the repository lacks. Returns the report of `check` on the result.
    fn finish(&mut self, global: &Global) -> Result<Report> {
        let (root, args) = (self.root, self.args);
        let check =
            || check_against(global.config.as_deref(), &BaseChoice::None, Request::default());
        let mut project = open(root, self.proposal.as_ref())?;
        let _write_lock = write::acquire_write_lock(&root.repository)?;
        let draws = self.proposal.is_some() || redo::writes_the_lock(&project)?;
        let mut remarks = Vec::new();
        if draws {
            let afresh = "The lock is not committed yet, so the split was drawn afresh.";
            remarks.extend((!project.head.lock.sets.is_empty()).then(|| afresh.to_owned()));
            // Marks in the case files are not taken back.
            project = self.split(project, if args.mark { Verify::Now } else { Verify::Later })?;
        }
        if self.proposal.is_none() && draws && redo::names_cases(args) {
            remarks
                .push("The arguments were not used: edit the policy, or delete it first.".into());
        } else if !draws && (!args.cases.is_empty() || args.mark) {
            remarks.push("To add a set, add it to the policy and run `heldout bump`.".into());
        }
        remarks.extend(notes::how_to_use(&project));
        let mut kept = Vec::from_iter(self.proposal.is_none().then(|| root.policy_file.clone()));
        remarks.extend(github::write_files(
            &project,
            args.owner.as_deref(),
            &mut self.written,
            &mut kept,
        )?);
        remarks.extend(root.ignored_lock());
        let has_drawn =
            draws && !args.mark && project.head.sets.iter().any(|set| !set.files_decide);
        drop(project);

        let mut checked = check()?;
        if has_drawn && checked.findings.iter().any(notes::is_about_a_seen_case) {
            self.split(open(root, self.proposal.as_ref())?, Verify::Now)?;
            checked = check()?;
        }
        self.summary.remarks(remarks);
        let mut known = BTreeSet::new();
        let written = Vec::from_iter(self.written.iter().filter(|file| known.insert(*file)));
        let wrote = (!written.is_empty()).then(|| format!("Wrote {}.", some_of(written, 10)));
        let kept = kept.iter().map(|file| format!("Kept {} as it is.", code(file)));
        self.summary.written = Vec::from_iter(wrote.into_iter().chain(kept)).join(" ");
        Ok(checked)
    }

    /// Draws the split, and writes the lock and any new policy.
    fn split(&mut self, mut project: Project, verify: Verify) -> Result<Project> {
        let drawn = loop {
            split::forget(&mut project)?;
            match split::draw(&project, self.proposal.as_mut(), verify)? {
                Some(drawn) => break drawn,
                None => project = open(self.root, self.proposal.as_ref())?,
            }
        };
        for (name, splits) in &drawn.splits {
            project.head.place(name, splits);
        }
        let mut summary = Summary::default();
        notes::found(&project, &mut summary);
        if self.args.mark {
            self.written = split::mark(&project)?;
        }
        if let Some(proposal) = &mut self.proposal {
            proposal.found.left.retain(|(file, _)| !proposal.exclude.contains_key(file));
            for (found, set) in proposal.in_policy_order().zip(&project.head.sets) {
                let classes = Classes::of(&set.cases, None);
                found.rare_class = classes.of_interest().map(|it| classes.name(it).to_owned());
            }
            redo::write_policy(self.root, &proposal.text())?;
            self.written.push(self.root.policy_file.clone());
            sets::remarks(&proposal.found, &mut summary);
            summary
                .remarks(notes::set_aside(proposal).into_iter().chain(audience::note(&project)?));
        }
        summary.remark(notes::already_seen(&project, &drawn.seen));
        summary.remarks(notes::offer(&drawn.other_eval_files));
        summary.remarks(notes::on_held_out_cases(&project));
        self.summary = summary;

        let mut relock = LockBuilder::new(&project, None);
        for set in &project.head.sets {
            relock.record(set);
        }
        self.root.write_lock(&relock.lock)?;
        self.written.push(self.root.lock_file.clone());
        Ok(project)
    }
}

/// The project under the proposed policy, or else under its own.
fn open(root: &ProjectRoot, proposal: Option<&Proposal>) -> Result<Project> {
    let policy = match proposal {
        Some(proposal) => Policy::parse(&root.policy_file, &proposal.text())?,
        None => root.policy_on_disk()?,
    };
    gate::validate(&root.policy_file, &policy)?;
    Project::open(root.clone(), policy, |_| Ok(None)).map_err(|error| match proposal {
        Some(_) if error.is::<FieldsError>() => anyhow!("{error:#}.\n{FIELD_ADVICE}"),
        _ => error,
    })
}
