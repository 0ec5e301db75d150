//! What every command does first: find the policy and the base, and load both sides.

use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Result, bail};

use crate::config::{self, SetPolicy};
use crate::judge;
use crate::project::{EvalSet, Home, Project};
use crate::source::{Repository, Revision};
use crate::split::Split;
use crate::wording::{code, shell_word};

/// What to compare head with.
#[derive(Clone, Default)]
pub enum BaseChoice {
    /// Where head left the default branch, if there is one.
    #[default]
    Default,
    /// Where head left this revision.
    Fork(String),
    /// This very commit.
    Exactly(Revision),
    None,
}

impl From<&crate::cli::Base> for BaseChoice {
    fn from(args: &crate::cli::Base) -> Self {
        args.base.clone().map_or(Self::Default, Self::Fork)
    }
}

impl BaseChoice {
    /// The tip of the branch that head is compared with.
    pub(super) fn tip(&self, repository: &Repository) -> Result<Option<Revision>> {
        match self {
            Self::Default => {
                let tip = repository.default_branch()?;
                if tip.is_none() && repository.is_shallow()? {
                    bail!(
                        "this clone is shallow and lacks the default branch, so there is nothing \
                         to compare with. Run `git fetch --unshallow origin \
                         +refs/heads/*:refs/remotes/origin/*`, or name a commit with `--base`."
                    );
                }
                Ok(tip)
            }
            Self::Fork(name) => repository.resolve(name).map(Some),
            Self::Exactly(revision) => Ok(Some(revision.clone())),
            Self::None => Ok(None),
        }
    }

    pub(super) fn resolve(&self, repository: &Repository) -> Result<Option<Revision>> {
        let tip = self.tip(repository)?;
        match self {
            Self::Exactly(_) => Ok(tip),
            _ => tip.map(|tip| repository.merge_base(&tip)).transpose(),
        }
    }

    /// The `bump` that goes with this base, for a fix to name.
    pub(super) fn bump_command(&self, config: Option<&Path>) -> String {
        let mut command = "heldout bump".to_owned();
        if let Some(config) = config.filter(|path| *path != Path::new(config::FILE_NAME)) {
            command += &format!(" --config {}", shell_word(&config.to_string_lossy()));
        }
        if let Self::Fork(name) = self {
            command += &format!(" --base {}", shell_word(name));
        }
        command
    }
}

/// What a command holds to its end. Freeing a large set case by case would only delay the answer.
pub(super) type Kept<T> = ManuallyDrop<T>;

pub(super) fn open(config: Option<&Path>, base: &BaseChoice) -> Result<Kept<Project>> {
    open_at(Home::find(config)?, base).map(Kept::new)
}

/// The set that `--cases` names. If no case is marked, all are `unmarked`.
pub(super) fn open_cases(file: &Path, unmarked: Split) -> Result<Kept<EvalSet>> {
    EvalSet::of_file(file, &SetPolicy::of(Vec::new()), unmarked).map(Kept::new)
}

pub(super) fn open_at(home: Home, base: &BaseChoice) -> Result<Project> {
    let policy = home.policy_on_disk()?;
    judge::validate(&home.policy_file, &policy)?;
    let project = Project::open(home, policy, |repository| base.resolve(repository))?;
    if project.head.sets.is_empty() && project.governed_base().is_none() {
        let policy = code(&project.home.policy_file);
        bail!("{policy} has no set. Add `[sets.NAME]`, with `cases = [\"FILE\"]` under it.");
    }
    Ok(project)
}

/// Refuses `--reveal` where the output is a log that others can read.
pub(super) fn allow_reveal(reveal: bool) -> Result<bool> {
    if reveal && std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| !value.is_empty()) {
        bail!(
            "`--reveal` prints held-out text, so it is refused in GitHub Actions. Run it on your own machine."
        );
    }
    Ok(reveal)
}
