//! Finds the version in production, which a release is compared with.

use anyhow::{Context, Result, bail};

use super::opening::BaseChoice;
use crate::lock::Reading;
use crate::project::Home;
use crate::source::Revision;
use crate::wording::code;

/// The one named, else the last release that passed, else the latest
/// tag. `candidate` is the release being made, which is not its own base.
pub(super) fn production(
    home: &Home,
    named: Option<&str>,
    candidate: Option<&str>,
) -> Result<BaseChoice> {
    let repository = &home.repository;
    if let Some(name) = named {
        return repository.resolve(name).map(BaseChoice::Exactly);
    }
    let lock = home.lock_on_disk()?;
    let mut readings: Vec<_> = lock.sets.values().flat_map(|set| &set.readings).collect();
    readings.sort_by_key(|reading| reading.at);
    let earlier = readings.iter().take_while(|r| Some(r.release.as_str()) != candidate);
    // A release that one of its sets blocked never shipped.
    let shipped = |name: &str| readings.iter().all(|r| r.release != name || r.passed);
    if let Some(last) = earlier.filter(|reading| shipped(&reading.release)).last() {
        return commit_of(home, last).map(BaseChoice::Exactly);
    }
    let own_tag = format!("--exclude={}", candidate.unwrap_or(""));
    match repository.git.ask(&["describe", "--tags", "--abbrev=0", &own_tag, "HEAD"])? {
        Some(tag) => repository.resolve(&tag).map(BaseChoice::Exactly),
        None if repository.is_shallow()? => bail!(
            "this clone is shallow, so the last release may be missing from it. Run `git fetch \
             --unshallow --tags`, or name it with `--base`."
        ),
        None => Ok(BaseChoice::None),
    }
}

/// A release's tag, else the commit that was read, else the one that brought the reading in,
/// which is all that a squash merge leaves.
fn commit_of(home: &Home, reading: &Reading) -> Result<Revision> {
    let repository = &home.repository;
    let mut found = repository.find(&format!("refs/tags/{}", reading.release))?;
    if let (None, Some(commit)) = (&found, &reading.commit) {
        found = repository.find(commit)?;
    }
    if found.is_none() && !repository.is_shallow()? {
        let (search, lock) = (format!("-S{}", reading.at), repository.rooted(&home.lock_file));
        let log =
            repository.git.ask(&["log", "--first-parent", "--format=%H", &search, "--", &lock])?;
        let first = log.as_deref().and_then(|log| log.lines().last());
        found = first.map(|commit| repository.resolve(commit)).transpose()?;
    }
    let found = found.with_context(|| {
        let release = code(&reading.release);
        format!("the last release, {release}, is not in this clone. Commit or fetch it, or name a base with `--base`.")
    })?;
    Ok(Revision { name: Some(reading.release.clone()), ..found })
}
