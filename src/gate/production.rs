//! The version that a release is compared with.

use anyhow::{Context as _, Result, bail};

use crate::evalset::lock::Reading;
use crate::project::ProjectRoot;
use crate::repo::Revision;
use crate::text::code;

/// The version in production: the one named, else the last release that passed, else the latest
/// tag. `candidate` is the release being made, which is not its own base.
pub fn production(
    root: &ProjectRoot,
    named: Option<&str>,
    candidate: Option<&str>,
) -> Result<Option<Revision>> {
    let repository = &root.repository;
    if let Some(name) = named {
        return repository.resolve(name).map(Some);
    }
    let lock = root.lock_on_disk()?;
    let mut readings: Vec<_> = lock.sets.values().flat_map(|set| &set.readings).collect();
    readings.sort_by_key(|reading| reading.at);
    let earlier = readings.iter().take_while(|r| Some(r.release.as_str()) != candidate);
    // A release that one of its sets blocked never shipped.
    let shipped = |name: &str| readings.iter().all(|r| r.release != name || r.passed);
    if let Some(last) = earlier.filter(|reading| shipped(&reading.release)).last() {
        return commit_of(root, last).map(Some);
    }
    match repository.latest_tag(candidate)? {
        Some(tag) => repository.resolve(&tag).map(Some),
        None if repository.is_shallow()? => bail!(
            "this clone is shallow, so the last release may be missing from it. Run `git fetch \
             --unshallow --tags`, or name it with `--base`."
        ),
        None => Ok(None),
    }
}

/// A release's tag, else the commit that was read, else the one that brought the reading in,
/// which is all that a squash merge leaves.
fn commit_of(root: &ProjectRoot, reading: &Reading) -> Result<Revision> {
    let repository = &root.repository;
    let mut found = repository.find(&format!("refs/tags/{}", reading.release))?;
    if let (None, Some(commit)) = (&found, &reading.commit) {
        found = repository.find(commit)?;
    }
    if found.is_none() && !repository.is_shallow()? {
        found = repository.commit_that_added(&reading.at.to_string(), &root.lock_file)?;
    }
    let found = found.with_context(|| {
        let release = code(&reading.release);
        format!("the last release, {release}, is not in this clone. Commit or fetch it, or name a base with `--base`.")
    })?;
    Ok(Revision { name: Some(reading.release.clone()), ..found })
}
