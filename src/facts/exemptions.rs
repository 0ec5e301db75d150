//! Which files are left out of the search for leaks.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::project::strictness::Judging;
use crate::project::{EvalSet, Project, Snapshot};
use crate::source::Globs;

/// What is searched in place of a named file.
pub enum Instead {
    /// Nothing, for this reason.
    Nothing(&'static str),
    /// The part of it that is not cases.
    Rest(Vec<u8>),
}

/// What one side leaves out of the search.
pub struct Exemptions<'a> {
    pub(super) project: &'a Project,
    /// A file is excluded when all of these match it.
    exclude: Vec<Globs>,
    /// Case files and results files, each with the part of it to search all the same.
    exempt: BTreeMap<&'a str, Option<&'a Vec<u8>>>,
}

impl<'a> Exemptions<'a> {
    /// `results` are the names of the results files in use.
    pub fn of_head(
        project: &'a Project,
        judging: &'a Judging,
        results: &'a [String],
    ) -> Result<Self> {
        let lists = [Some(&judging.policy.scan.exclude), judging.base_exclude.as_ref()];
        let exclude = lists.into_iter().flatten().map(|list| project.head.tree.globs(list));
        let sets = project.head.sets.iter().chain(&judging.dropped);
        Ok(Self {
            project,
            exclude: exclude.collect::<Result<_>>()?,
            exempt: exempt(sets, results),
        })
    }

    /// A base that lacks a policy is taken to have had head's.
    pub(super) fn of_base(&self, base: &'a Snapshot) -> Result<Self> {
        let mut exempt = exempt(base.sets.iter(), &[]);
        for name in self.exempt.keys() {
            exempt.entry(name).or_default();
        }
        let exclude = match self.project.governed_base() {
            Some(_) => vec![base.tree.globs(&base.policy.scan.exclude)?],
            None => self.exclude.clone(),
        };
        Ok(Self { project: self.project, exclude, exempt })
    }

    pub fn is_excluded(&self, name: &str) -> bool {
        self.exclude.iter().all(|globs| globs.matches(name))
    }

    /// Whether the whole file is searched, unless the policy excludes it.
    pub(super) fn is_foreign(&self, name: &str) -> bool {
        // What someone commits under `.heldout/` is not the tool's own.
        let home = &self.project.home;
        let is_committed_state = || {
            ![&home.policy_file, &home.lock_file].iter().any(|own| *own == name)
                && self.project.head.tree.get(name).is_some_and(|entry| entry.tracked)
        };
        (!home.owns(name) || is_committed_state()) && !self.exempt.contains_key(name)
    }

    /// Whether all of the file is searched.
    pub fn is_searched(&self, name: &str) -> bool {
        self.is_foreign(name) && !self.is_excluded(name)
    }

    /// Of a case file that holds more than cases, the rest.
    pub(super) fn rest_of(&self, name: &str) -> Option<Vec<u8>> {
        let rest = (*self.exempt.get(name)?)?;
        (!self.is_excluded(name)).then(|| rest.clone())
    }

    /// What a named file gives way to, so that naming files finds what a whole scan would.
    pub fn instead_of(&self, path: &Path) -> Option<Instead> {
        let name = self.project.home.repository.name_of(path)?;
        match self.rest_of(&name) {
            Some(rest) => Some(Instead::Rest(rest)),
            _ if !self.is_foreign(&name) => Some(Instead::Nothing("cases, or heldout's own")),
            _ => self.is_excluded(&name).then_some(Instead::Nothing("excluded by the policy")),
        }
    }
}

fn exempt<'a>(
    sets: impl Iterator<Item = &'a Arc<EvalSet>>,
    results: &'a [String],
) -> BTreeMap<&'a str, Option<&'a Vec<u8>>> {
    let case_files = sets.flat_map(|set| {
        set.files.cases.iter().map(|name| (name.as_str(), set.files.rest.get(name)))
    });
    results.iter().map(|name| (name.as_str(), None)).chain(case_files).collect()
}
