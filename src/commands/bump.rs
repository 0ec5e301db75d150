//! `heldout bump`: brings the lock up to date.

use anyhow::Result;

use super::editing::Editing;
use crate::cli::{self, Global};
use crate::project::Home;
use crate::report::{Command, Report};

pub(super) fn run(global: &Global, args: &cli::Base) -> Result<Report> {
    let editing = Editing::begin(Home::find(global.config.as_deref())?, args.into())?;
    let project = editing.open()?;
    // A conflict cannot be resolved for one set alone.
    let only = global.set.as_deref().filter(|_| project.head.lock.conflict.is_none());
    let unmoved = project.sets(only)?.into_iter().map(|set| (set.name().to_owned(), Vec::new()));
    let unmoved = unmoved.collect();
    editing.finish(project, &[], unmoved, Command::Bump, Vec::new())
}
