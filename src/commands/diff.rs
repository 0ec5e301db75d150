//! `heldout diff`: how the sets differ from the base's.

use anyhow::{Result, bail};

use super::opening::open;
use crate::cli::{self, Global};
use crate::facts::Facts;
use crate::judge::judge;
use crate::project::strictness::Judging;
use crate::report::{Command, Report};

pub(super) fn run(global: &Global, args: &cli::Base) -> Result<Report> {
    let project = open(global.config.as_deref(), &args.into())?;
    project.sets(global.set.as_deref())?;
    if project.base.is_none() {
        bail!("there is no default branch to compare with. Name a base with `--base`.");
    }
    let judging = Judging::by(&project.head.policy);
    Ok(judge(&Facts::of(&project, &judging), Command::Diff, global.set.as_deref()))
}
