//! The files that a set's scores depend on.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{EvalSet, Project, Snapshot};
use crate::config::OneOrMany;
use crate::results::STAMPED_START;
use crate::source::{Entry, Globs};
use crate::wording::code;

pub struct Watch<'a> {
    project: &'a Project,
    /// None watches every tracked file.
    globs: Option<Globs>,
    /// Cases and graders, which the hash covers, and results.
    ignored: BTreeSet<&'a str>,
}

impl<'a> Watch<'a> {
    /// `results` are the names of results files, which are never watched.
    pub fn new(
        project: &'a Project,
        set: &'a EvalSet,
        patterns: Option<&OneOrMany>,
        results: &'a [String],
    ) -> Result<Self> {
        let tree = &project.head.tree;
        if let Some(own) = &set.policy.watch {
            tree.matching(own)
                .with_context(|| format!("in `watch` of set {}", code(set.name())))?;
        }
        let all_sets = project.sides().flat_map(|side| &side.sets);
        let cases = all_sets.flat_map(|set| {
            set.files.cases.iter().filter(|name| !set.files.rest.contains_key(*name))
        });
        let stamped = tree.entries().iter().filter(|entry| is_stamped(project, entry));
        let ignored = cases
            .chain(stamped.map(|entry| &entry.name))
            .chain(&set.files.graders)
            .chain(results)
            .map(String::as_str)
            .collect();
        Ok(Self { project, globs: patterns.map(|list| tree.globs(list)).transpose()?, ignored })
    }

    fn covers(&self, entry: &Entry) -> bool {
        let name = entry.name.as_str();
        // Running Python leaves these beside the code, and not every repository ignores them.
        let is_litter = !entry.tracked && name.contains("__pycache__/");
        self.globs.as_ref().map_or(entry.tracked, |globs| globs.matches(name) && !is_litter)
            && !self.ignored.contains(name)
            && !self.project.home.owns(name)
    }

    /// The watched files that differ between the base and head.
    pub fn changed(&self) -> Vec<&'a str> {
        let (head, Some(base)) = (&self.project.head, &self.project.base) else {
            return Vec::new();
        };
        let watched = |name: &&String| {
            let same_rest = rest_digest(head, name)
                .is_some_and(|rest| Some(rest) == rest_digest(&base.snapshot, name));
            let mut entries = [head, &base.snapshot].into_iter().filter_map(|s| s.tree.get(name));
            entries.any(|entry| self.covers(entry)) && !same_rest
        };
        base.changed.iter().filter(watched).map(String::as_str).collect()
    }

    /// Whether head could score otherwise than the base.
    pub fn could_move_scores(&self, set: &EvalSet) -> bool {
        let is_same = |base: &EvalSet| {
            base.cases.hash == set.cases.hash
                && (&base.policy.run, &base.policy.variant)
                    == (&set.policy.run, &set.policy.variant)
        };
        !self.project.base_of(set).is_some_and(|base| is_same(base)) || !self.changed().is_empty()
    }

    /// The same for the same watched contents, whether committed or not, on any machine.
    pub fn fingerprint(&self, side: &Snapshot) -> Result<String> {
        let entries: Vec<_> = side.tree.entries().iter().filter(|e| self.covers(e)).collect();
        let mut hasher = Sha256::new();
        for (entry, id) in entries.iter().zip(side.tree.ids(&entries)?) {
            let contents = rest_digest(side, &entry.name).unwrap_or(id);
            hasher.update(format!("{contents} {}\0", entry.name));
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

/// Stamped results that a team commits are results whether or not this command is given them.
fn is_stamped(project: &Project, entry: &Entry) -> bool {
    let starts_as_stamped = || {
        let mut start = [0; STAMPED_START.len()];
        project.head.tree.open(entry).ok()?.read_exact(&mut start).ok()?;
        Some(start == *STAMPED_START.as_bytes())
    };
    [".json", ".jsonl"].iter().any(|end| entry.name.ends_with(end))
        && starts_as_stamped() == Some(true)
}

/// Of a file that holds cases and prompts, only the prompts are watched. The cases were blanked
/// out, so blank lines cannot count.
fn rest_digest(side: &Snapshot, name: &str) -> Option<String> {
    let rest = side.sets.iter().find_map(|set| set.files.rest.get(name))?;
    let mut hasher = Sha256::new();
    let lines = rest.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    for line in lines.filter(|line| !line.is_empty()) {
        hasher.update([line, b"\n"].concat());
    }
    Some(hex::encode(hasher.finalize()))
}
