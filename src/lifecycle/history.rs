//! Copies that an earlier change took out of a file. A case that was once trained on stays so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use crate::discovery::FileRoles;
use crate::evalset::{Case, EvalSet};
use crate::leaks::{BaseFiles, Index, Match, Scope, SetCase};
use crate::project::Project;
use crate::repo::{HistoryGap, MOST_HISTORY_BYTES, Revision, Tree};
use crate::text::code;

#[derive(Default)]
pub struct OldCopies {
    /// At most one for each case.
    pub found: Vec<OldCopy>,
    gap: Option<HistoryGap>,
}

pub struct OldCopy {
    pub case: usize,
    /// Its file, line and commit, in words.
    pub place: String,
}

impl OldCopies {
    /// Searches the base's history, back to the adoption, for the `cases` that are new. `index`
    /// holds all of them.
    pub(super) fn search(
        project: &Project,
        index: &Index,
        cases: &[SetCase],
        is_new: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let base = project.base_with_policy().filter(|_| (0..cases.len()).any(&is_new));
        let Some(base) = base else { return Ok(Self::default()) };
        let (repository, head) = (&project.root.repository, &project.head);
        let (scope, warn_only) = (project.scan_scope(&[])?, project.warn_only()?);
        let own = head.policy.sets.values().flat_map(|set| {
            [&set.cases, &set.held_out, &set.regression, &set.pull_from].map(|it| it.to_vec())
        });
        let own = head.tree.globs(&own.collect::<Vec<_>>().concat())?;
        let is_wanted =
            |file: &str| scope.includes(file) && !warn_only.covers(file) && !own.matches(file);
        let old = repository.old_versions(&base.revision, &project.root.policy_file, is_wanted)?;

        let tree = &Arc::new(old.tree);
        let changed = &BTreeSet::from_iter(tree.entries().iter().map(|it| it.name.clone()));
        let exclude = vec![tree.globs(&[])?];
        let scope = Scope { tree, exclude, exempt: BTreeMap::new(), definitions: Vec::new() };
        let mut by_commit = BTreeMap::<_, Vec<_>>::new();
        for found in index.search_base(&BaseFiles { scope, changed, has_policy: true }) {
            let Some((commit, file)) = found.file.split_once('/') else { continue };
            let found = Match { file: file.to_owned(), ..found.clone() };
            by_commit.entry(commit.to_owned()).or_default().push(found);
        }

        let mut places = BTreeMap::new();
        for (commit, matches) in by_commit {
            let is_open = |it: &&Match| {
                it.kind.is_copy() && is_new(it.case) && !places.contains_key(&it.case)
            };
            let copies: Vec<_> = matches.iter().filter(is_open).collect();
            if copies.is_empty() {
                continue;
            }
            let revision = Revision { commit, name: None, ..base.revision.clone() };
            let (then, all) = (Tree::of_commit(repository, &revision)?, matches.iter());
            let roles = FileRoles::of(
                project,
                &then,
                Default::default(),
                all.map(|it| (cases[it.case], it)),
            );
            for found in copies.into_iter().filter(|it| roles.is_seen_by_a_model(it)) {
                let file = code(found.place.in_file(&found.file));
                places
                    .entry(found.case)
                    .or_insert(format!("{file} at commit {:.7}", revision.commit));
            }
        }
        let found = places.into_iter().map(|(case, place)| OldCopy { case, place }).collect();
        Ok(Self { found, gap: old.gap })
    }

    /// For cases that someone has marked as held out by hand, and that no draw has looked at.
    /// The result numbers them as in `marked`.
    pub fn of_marked(project: &Project, marked: &[(&EvalSet, &Case)]) -> Result<Self> {
        if marked.is_empty() || project.base_with_policy().is_none() {
            return Ok(Self::default());
        }
        // A case is weighed against the others, so those are searched for too.
        let known: BTreeSet<_> = marked.iter().map(|(_, case)| case.digest).collect();
        let others =
            project.head.sets.iter().flat_map(|set| set.cases.iter().map(move |it| (&**set, it)));
        let all =
            marked.iter().copied().chain(others.filter(|(_, it)| !known.contains(&it.digest)));
        let all: Vec<_> =
            all.map(|(set, case)| SetCase { set: set.name(), case, origin: None }).collect();
        Self::search(project, &Index::new(all.iter().map(|it| it.case)), &all, |it| {
            it < marked.len()
        })
    }

    pub fn gap_note(&self) -> Option<String> {
        let lacks = |how: &str| {
            format!(
                "This clone lacks old files that a model may have learned the new cases from. To \
                 have those searched, undo this command, {how}, and run it again."
            )
        };
        Some(match self.gap? {
            HistoryGap::Shallow => lacks("run `git fetch --unshallow`"),
            HistoryGap::Partial => lacks("clone without `--filter`"),
            HistoryGap::TooLarge => {
                let most = MOST_HISTORY_BYTES >> 20;
                format!(
                    "Of git's history, only the newest {most} MiB were searched for the new cases."
                )
            }
        })
    }
}
