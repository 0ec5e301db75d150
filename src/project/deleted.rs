//! Sets whose files have all been deleted, as happens when a skill goes together with its evals.
//!
//! That is the same as dropping the set from the policy, and is judged as that.

use anyhow::Result;

use super::ProjectRoot;
use crate::formats::decode;
use crate::policy::{Policy, SetPolicy};
use crate::repo::{Tree, on_disk};

/// Takes those sets out of the policy, and returns their names. A mistyped path is still an error,
/// and so are files that have only moved, and a policy with no set left.
pub(super) fn take_sets(
    root: &ProjectRoot,
    policy: &mut Policy,
    head: &Tree,
    base: Option<&Tree>,
) -> Result<Vec<String>> {
    let empty = policy.sets.iter().filter(|(_, set)| has_no_files(head, set));
    let mut names: Vec<_> = empty.map(|(name, _)| name.clone()).collect();
    if names.is_empty() || names.len() == policy.sets.len() {
        return Ok(Vec::new());
    }
    let text = match (base, root.repository.head()?) {
        (Some(base), _) => base.read_named(&root.policy_file)?.map(|it| decode(&it).into_owned()),
        (None, Some(commit)) => root.repository.text_at(&commit, &root.policy_file)?,
        (None, None) => None,
    };
    let before = Policy::parse(&root.policy_file, &text.unwrap_or_default()).unwrap_or_default();
    let lock = root.lock_on_disk()?;
    names.retain(|name| {
        lock.sets.contains_key(name)
            && !base.is_some_and(|base| has_moved(base, head, &policy.sets[name]))
            && before.sets.get(name).is_some_and(|old| old.cases == policy.sets[name].cases)
    });
    policy.sets.retain(|name, _| !names.contains(name));
    Ok(names)
}

fn has_moved(base: &Tree, head: &Tree, set: &SetPolicy) -> bool {
    let files = base.matching(&set.cases).unwrap_or_default();
    let ids: foldhash::HashSet<_> = files.iter().map(|old| &old.id).collect();
    head.entries().iter().any(|new| ids.contains(&new.id))
}

/// A file that is still on disk has not been deleted, even if git now ignores it.
pub(super) fn has_no_files(tree: &Tree, set: &SetPolicy) -> bool {
    let patterns = [&set.cases[..], &set.held_out, &set.regression].concat();
    let is_on_disk = |pattern: &String| {
        tree.revision.is_none()
            && !on_disk(&tree.repository.path(""), pattern).is_ok_and(|found| found.is_empty())
    };
    set.pull.is_none()
        && set.sealed.is_none()
        && patterns.iter().all(|pattern| tree.get(pattern).is_none())
        && tree
            .globs(&patterns)
            .is_ok_and(|it| !tree.entries().iter().any(|file| it.matches(&file.name)))
        && !patterns.iter().any(is_on_disk)
}
