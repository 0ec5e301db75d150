//! `heldout scan`: only the search for leaks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::opening::{BaseChoice, allow_reveal, open, open_cases};
use crate::cli::{self, Global};
use crate::config::Policy;
use crate::facts::{Exemptions, Facts, Instead, Leaks, Targets};
use crate::judge::judge;
use crate::project::EvalSet;
use crate::project::strictness::Judging;
use crate::report::{Command, Report};
use crate::scan;
use crate::split::Split;

pub(super) fn run(global: &Global, args: &cli::Scan) -> Result<Report> {
    let options = scan::Options { reveal: allow_reveal(args.reveal)?, progress: true };
    let search = |mut facts: Facts, mut targets: Targets, only| {
        if let Some((number, count)) = args.shard {
            targets.keep_shard(number - 1, count);
        }
        let mut leaks = Leaks::find(&facts.sets, targets, None, &options)?;
        if let Some(project) = facts.project {
            leaks.excuse_bookkeeping(project);
        }
        // What the cases have in common with each other is the first shard's to report.
        leaks.twins.retain(|_| args.shard.is_none_or(|(number, _)| number == 1));
        facts.leaks = Some(leaks);
        Ok(judge(&facts, Command::Scan, only))
    };

    if let Some(file) = &args.cases {
        let set = open_cases(file, Split::HeldOut)?;
        let here = [PathBuf::from(".")];
        let paths = if args.paths.is_empty() { &here[..] } else { &args.paths };
        let targets = Targets::of_paths(paths, |path| instead_of_cases(&set, path))?;
        return search(Facts::of_lone_set(&set, &Policy::default()), targets, None);
    }
    let project = open(global.config.as_deref(), &BaseChoice::None)?;
    project.sets(global.set.as_deref())?;
    let judging = Judging::by(&project.head.policy);
    let exemptions = Exemptions::of_head(&project, &judging, &[])?;
    let targets = match &args.paths[..] {
        [] => Targets::of_project(&exemptions, &judging, false)?,
        paths => Targets::of_paths(paths, |path| exemptions.instead_of(path))?,
    };
    search(Facts::of(&project, &judging), targets, global.set.as_deref())
}

/// The cases are not a leak of themselves.
fn instead_of_cases(set: &EvalSet, path: &Path) -> Option<Instead> {
    let real = |path: &Path| dunce::canonicalize(path).ok();
    let name = set.files.cases.iter().find(|name| {
        let own = Path::new(name);
        own.file_name() == path.file_name() && real(own) == real(path)
    })?;
    Some(set.files.rest.get(name).cloned().map_or(Instead::Nothing("the cases"), Instead::Rest))
}
