//! What the policy says about who reads each file: `watch`, and `warn-only`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{Project, Snapshot};
use crate::evalset::EvalSet;
use crate::policy::{OneOrMany, Policy};
use crate::repo::{EntryKind, Globs, Link};
use crate::text::code;
use crate::text::paths::own_name;

/// The files in which a copy of a case is only a warning.
#[derive(Default)]
pub struct WarnOnly {
    /// A file must match all of these, and there must be some.
    lists: Vec<Globs>,
    /// Files that a model may read, whatever those lists say.
    exceptions: Vec<Globs>,
}

impl WarnOnly {
    pub fn covers(&self, file: &str) -> bool {
        !self.lists.is_empty()
            && self.lists.iter().all(|list| list.matches(file))
            && !self.exceptions.iter().any(|list| list.matches(file))
    }
}

impl Project {
    pub fn warn_only(&self) -> Result<WarnOnly> {
        let effective = &self.effective;
        self.warn_only_by(&effective.policy, effective.base_warn_only.as_ref(), &self.head)
    }

    /// For the base's files. A base without a policy is taken to have head's.
    pub fn warn_only_on_base(&self) -> Result<WarnOnly> {
        match self.base_with_policy() {
            Some(base) => self.warn_only_by(&base.snapshot.policy, None, &base.snapshot),
            None => self.warn_only(),
        }
    }

    fn warn_only_by(
        &self,
        policy: &Policy,
        also: Option<&OneOrMany>,
        side: &Snapshot,
    ) -> Result<WarnOnly> {
        if policy.scan.warn_only.is_empty() {
            return Ok(WarnOnly::default());
        }
        let (tree, repository) = (&self.head.tree, &self.root.repository);
        let lists = std::iter::once(&policy.scan.warn_only).chain(also);
        // Most sets watch the same files.
        let watched = policy.sets.values().filter_map(|set| set.watch.as_deref());
        let exceptions = BTreeSet::from_iter(watched.chain([&*policy.scan.extra])).into_iter();
        let mut warn_only = WarnOnly {
            lists: lists.map(|list| tree.globs(list)).collect::<Result<_>>()?,
            exceptions: exceptions.map(|list| tree.globs(list)).collect::<Result<_>>()?,
        };

        // What is left of a case file without its cases is a prompt, and so is a prompt's target.
        let prompts = side.sets.iter().flat_map(|set| set.files.non_case_text.keys().cloned());
        let links = tree.entries().iter().filter(|entry| entry.kind == EntryKind::Link);
        let targets = links.filter(|link| !warn_only.covers(&link.name)).filter_map(|link| {
            let Link::To { name, .. } = repository.follow(&link.path(repository)) else {
                return None;
            };
            Some(name)
        });
        let read: Vec<_> =
            prompts.chain(targets).map(|it| format!("./{}", globset::escape(&it))).collect();
        warn_only.exceptions.push(tree.globs(&read)?);
        Ok(warn_only)
    }

    /// What a set watches besides the files that its `watch` names, if anything.
    pub fn unlisted(&self, set: &EvalSet) -> Result<Option<Unlisted>> {
        self.policy_of(set).watch_unlisted.then(|| self.warn_only().map(Unlisted)).transpose()
    }

    /// Refuses a pattern in a set's `watch` that matches nothing: it is mistyped, or its files moved.
    pub fn check_watch(&self, set: &EvalSet) -> Result<()> {
        let tree = &self.head.tree;
        // Where files that move stay watched, only the change that adds a pattern has to check it.
        let is_new = |pattern: &String| {
            self.base_with_policy().is_some_and(|base| {
                let mut lists =
                    base.snapshot.policy.sets.values().filter_map(|it| it.watch.as_ref());
                !lists.any(|list| list.contains(pattern))
            })
        };
        // A set that this change drops may have taken its files along.
        let is_dropped = self.head.set(set.name()).is_none();
        let must_match = |pattern: &&String| {
            !is_dropped
                && (!set.policy.watch_unlisted || is_new(pattern))
                && !tree.entries().iter().any(|link| link.may_hold(pattern))
        };
        let patterns = set.policy.watch.iter().flat_map(|list| list.iter()).filter(must_match);
        let found = tree.matching(&Vec::from_iter(patterns.cloned()));
        found.map(drop).with_context(|| format!("in `watch` of set {}", code(set.name())))
    }
}

/// The files of `watch-unlisted`.
pub struct Unlisted(WarnOnly);

impl Unlisted {
    pub fn covers(&self, file: &str) -> bool {
        let is_for_git = file.starts_with(".github/workflows/")
            || [".gitignore", ".gitattributes", "CODEOWNERS"].contains(&own_name(file));
        !is_for_git && !self.0.covers(file)
    }
}
