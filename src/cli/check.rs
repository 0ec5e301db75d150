//! The commands that judge or describe a project: `check`, `release`, `scan`, `diff` and `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::args::{self, Global};
use super::open::{BaseChoice, allow_reveal, open, open_at, open_cases, open_change};
use crate::evalset::{EvalSet, Split};
use crate::gate::{self, Request, Sets, Trigger};
use crate::leaks::{Corpus, Options, Replacement};
use crate::project::ProjectRoot;
use crate::repo::{Repository, write};
use crate::report::{Command, Report};

pub(super) fn check(global: &Global, args: args::Check) -> Result<Report> {
    let request = Request { reveal: allow_reveal(args.reveal)?, ..request(global, args.results) };
    check_against(global.config.as_deref(), &(&args.base).into(), request)
}

pub(super) fn check_against(
    config: Option<&Path>,
    base: &BaseChoice,
    request: Request,
) -> Result<Report> {
    // A tag's base may be many changes back, and each of those was judged in its turn.
    let project = match request.trigger {
        Trigger::Tag => open(config, base)?,
        _ => open_change(config, base)?,
    };
    let mut report =
        gate::check(&project, &Request { bump: base.bump_command(config), ..request })?;
    if project.base.is_none() && matches!(base, BaseChoice::Default) {
        let note = "There is no default branch to compare with. Name a base with `--base`.";
        report.notes.push(note.to_owned());
    }
    Ok(report)
}

fn request(global: &Global, results: args::Results) -> Request {
    let args::Results { base_results, head_results, require_results } = results;
    Request {
        set: global.set.clone(),
        base_results,
        head_results,
        require_results,
        ..Request::default()
    }
}

pub(super) fn release(global: &Global, args: args::Release) -> Result<Report> {
    let (config, name) = (global.config.as_deref(), &args.name);
    let root = ProjectRoot::find(config)?;
    let _write_lock = write::acquire_write_lock(&root.repository)?;
    if name.trim().is_empty() || name.contains(char::is_control) {
        bail!("the release needs a name on one line, such as the tag that it will get.");
    }
    let base = BaseChoice::from(gate::production(&root, args.base.as_deref(), Some(name))?);
    let request = Request { bump: base.bump_command(config), ..request(global, args.results) };
    gate::release(&open_at(root, &base)?, request, name)
}

pub(super) fn diff(global: &Global, args: &args::Base) -> Result<Report> {
    let project = open(global.config.as_deref(), &args.into())?;
    project.sets(global.set.as_deref())?;
    if project.base.is_none() {
        bail!("there is no default branch to compare with. Name a base with `--base`.");
    }
    Ok(gate::describe(&project, Command::Diff, global.set.as_deref()))
}

pub(super) fn scan(global: &Global, args: &args::Scan) -> Result<Report> {
    let options = Options { reveal: allow_reveal(args.reveal)?, progress: true };
    let shard = args.shard.map(|(number, count)| (number - 1, count));
    if let Some(file) = &args.cases {
        let set = open_cases(file, Split::HeldOut)?;
        let here = [PathBuf::from(".")];
        let paths = if args.paths.is_empty() { &here[..] } else { &args.paths };
        let mut corpus = Corpus::of_paths(paths, |path| replace_case_file(&set, path))?;
        if args.reworded {
            corpus.reworded = Some(Box::new(|_| true));
        }
        return gate::scan(Sets::File(&set), corpus, shard, &options);
    }

    let project = open(global.config.as_deref(), &BaseChoice::None)?;
    project.sets(global.set.as_deref())?;
    let mut corpus = match &args.paths[..] {
        [] => project.default_corpus()?,
        paths => project.corpus_of_paths(&from_policy_folder(&project.root.repository, paths)?)?,
    };
    if args.reworded {
        let warn_only = project.warn_only()?;
        corpus.reworded = Some(Box::new(move |file| !warn_only.covers(file)));
    }
    gate::scan(Sets::Project(&project, global.set.as_deref()), corpus, shard, &options)
}

/// Moves to the policy's folder, and names the paths from there, as the policy does.
fn from_policy_folder(repository: &Repository, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let folder = repository.path("");
    if dunce::canonicalize(".")? == folder {
        return Ok(paths.to_vec());
    }
    let renamed = paths.iter().map(|path| match repository.name_of(path) {
        _ if path.as_os_str() == "-" => Ok(path.clone()),
        Some(name) => Ok(Path::new(".").join(name)),
        None => std::path::absolute(path),
    });
    let renamed = renamed.collect::<Result<_, _>>()?;
    std::env::set_current_dir(folder)?;
    Ok(renamed)
}

/// The cases are not a leak of themselves.
fn replace_case_file(set: &EvalSet, path: &Path) -> Option<Replacement> {
    let real = |path: &Path| dunce::canonicalize(path).ok();
    let name = set.files.cases.iter().find(|name| {
        let own = Path::new(name);
        own.file_name() == path.file_name() && real(own) == real(path)
    })?;
    let text = set.files.non_case_text.get(name).cloned();
    Some(text.map_or(Replacement::Skip("the cases"), Replacement::Text))
}

pub(super) fn export(global: &Global, args: &args::Export) -> Result<Vec<u8>> {
    let project = open(global.config.as_deref(), &BaseChoice::None)?;
    let set = project.one_set(global.set.as_deref())?;
    if args.split.contains(&Split::HeldOut) {
        set.require_key("printing its held-out cases")?;
    }
    let keep = Vec::from_iter(set.cases.iter().map(|case| args.split.contains(&case.split)));
    let (_, bytes) = set.export(&project.head.tree, &keep, &project.root.repository.path(""))?;
    Ok(bytes)
}
