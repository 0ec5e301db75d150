//! Some of a set's cases: in the set's own files, or together in a new one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::edit::{self, Picked};
use super::{Case, EvalSet};
use crate::formats;
use crate::repo::Tree;
use crate::text::{code, count};

/// Cases in their files, with sealed ones put back.
#[derive(Default)]
pub struct Restored {
    /// Each file's bytes, and the positions of the cases in it.
    pub files: BTreeMap<String, (Vec<u8>, Vec<usize>)>,
    /// The files that were sealed with the cases.
    pub attachments: BTreeMap<String, Vec<u8>>,
}

impl EvalSet {
    /// The files that must change for a checkout to hold only the kept cases: each with its new
    /// bytes, or with `None` if it must go. `keep` has one entry for each case.
    pub fn files_with(&self, head: &Tree, keep: &[bool]) -> Result<Vec<(String, Option<Vec<u8>>)>> {
        let referred = |cases: &mut dyn Iterator<Item = &Case>| -> BTreeSet<String> {
            cases.flat_map(|case| case.row.files.iter().cloned()).collect()
        };
        let (all, needed) = (referred(&mut self.cases.iter()), referred(&mut self.kept(keep)));

        let named = self.files.named.keys().map(String::as_str).filter(|it| !all.contains(*it));
        let holders = named.chain(self.in_the_clear().map(|case| &*case.row.file));
        let Restored { files: picks, attachments } = self.picks(head, keep, holders)?;
        let rewritten = picks.par_iter().map(|(file, (bytes, positions))| {
            let kept = edit::keep_only(&Picked { file, bytes, positions }, &self.policy.fields)?;
            // The config that includes a file would fail without it.
            let is_included = !self.files.named.contains_key(file);
            Ok((file.to_owned(), kept.or_else(|| is_included.then(|| b"[]\n".to_vec()))))
        });
        let mut files = rewritten.collect::<Result<Vec<_>>>()?;

        let is_unused =
            |file: &&String| !self.files.shared.contains(*file) && !picks.contains_key(*file);
        files.extend(all.difference(&needed).filter(is_unused).map(|file| (file.clone(), None)));
        files.extend(attachments.into_iter().map(|(name, bytes)| (name, Some(bytes))));
        // A harness may take each file or folder for a case.
        files.extend(self.policy.sealed.clone().map(|folder| (folder, None)));
        Ok(files)
    }

    /// The extension and the bytes of one file with the kept cases, in their own format. The paths
    /// in it are absolute, and start at `folder`: the policy's folder in some checkout.
    pub fn export(&self, tree: &Tree, keep: &[bool], folder: &Path) -> Result<(String, Vec<u8>)> {
        if !self.files_decide || self.unplaced.iter().any(|&position| keep[position]) {
            self.refuse_unplaced()?;
        }
        // Even no cases have a format.
        let first = self.in_the_clear().map(|case| &*case.row.file);
        let first = first.chain(self.files.named.keys().map(String::as_str));
        let Restored { files, attachments } =
            self.picks(tree, keep, first.take(usize::from(!keep.contains(&true))))?;
        let picks =
            files.iter().map(|(file, (bytes, positions))| Picked { file, bytes, positions });
        let picks: Vec<_> = picks.collect();
        let locate = |pattern: &str| {
            // Of the files that a path could mean, it is the one that was hashed.
            let is_own = |name: &String| {
                self.files.cases.contains(name) || self.files.graders.contains(name)
            };
            let found = tree.matching(&[pattern.to_owned()]).unwrap_or_default();
            let is_found =
                attachments.contains_key(pattern) || found.iter().any(|it| is_own(&it.name));
            is_found.then(|| folder.join(pattern))
        };
        edit::select(&picks, &self.policy.fields, &locate)
    }

    pub fn refuse_unplaced(&self) -> Result<()> {
        if !self.unplaced.is_empty() {
            bail!(
                "{} has {} that may be held out. Run `heldout bump` first, to settle the split.",
                code(self.name()),
                count(self.unplaced.len(), "case")
            );
        }
        Ok(())
    }

    /// The kept cases in their files, and these other files too.
    fn picks<'a>(
        &'a self,
        tree: &Tree,
        keep: &'a [bool],
        others: impl Iterator<Item = &'a str>,
    ) -> Result<Restored> {
        let read = |file: &str| tree.read_named(file).map(Option::unwrap_or_default);
        let (sealed, plain): (Vec<_>, Vec<_>) =
            self.kept(keep).partition(|it| it.row.sealed.is_some());
        let mut restored = self.restore(tree, &sealed, read)?;
        let mut positions: BTreeMap<_, _> = others.map(|file| (file, Vec::new())).collect();
        positions.extend(positions_by_file(plain));
        let unread = positions.par_iter().filter(|(file, _)| !restored.files.contains_key(**file));
        let unread = unread.map(|(file, _)| Ok(((*file).to_owned(), (read(file)?, Vec::new()))));
        let unread = unread.collect::<Result<Vec<_>>>()?;
        restored.files.extend(unread);
        for (file, positions) in positions {
            restored.files.entry(file.to_owned()).or_default().1.splice(0..0, positions);
        }
        Ok(restored)
    }

    /// Puts sealed cases back at the end of their files, in memory. `read` gives such a file.
    pub fn restore(
        &self,
        tree: &Tree,
        cases: &[&Case],
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Restored> {
        let (mut restored, mut singles) = (Restored::default(), BTreeMap::<&str, Vec<_>>::new());
        for case in cases {
            let (original, Some(sealed)) = (case.original()?, &case.row.sealed) else { continue };
            let home = sealed.envelope.file.as_str();
            let absent = original.files.iter().filter(|(name, _)| tree.get(name).is_none());
            restored.attachments.extend(absent.cloned());
            if let Some(bytes) = restored.attachments.remove(home) {
                restored.files.insert(home.to_owned(), (bytes, vec![0]));
                continue;
            }
            // Its file may have been renamed since.
            let named = || self.files.named.keys().map(String::as_str);
            let alike = || named().find(|it| formats::extension(it) == formats::extension(home));
            let own = self.files.cases.contains(home).then_some(home);
            let target = own.or_else(alike).or_else(|| named().next()).unwrap_or(home);
            singles.entry(target).or_default().push((home, original.text.as_str()));
        }
        for (file, singles) in singles {
            let (bytes, first) = edit::extend(file, &read(file)?, &singles, &self.policy.fields)
                .with_context(|| {
                    format!("could not put the sealed cases back among those of {}", code(file))
                })?;
            restored
                .files
                .insert(file.to_owned(), (bytes, (first..first + singles.len()).collect()));
        }
        Ok(restored)
    }

    fn in_the_clear(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.row.sealed.is_none())
    }

    fn kept<'a>(&'a self, keep: &'a [bool]) -> impl Iterator<Item = &'a Case> {
        self.cases.iter().zip(keep).filter(|(_, keep)| **keep).map(|(case, _)| case)
    }
}

/// The positions of cases in their files.
pub fn positions_by_file<'c>(
    cases: impl IntoIterator<Item = &'c Case>,
) -> BTreeMap<&'c str, Vec<usize>> {
    let mut files = BTreeMap::<&str, Vec<_>>::new();
    for case in cases {
        files.entry(&case.row.file).or_default().push(case.row.position);
    }
    files.values_mut().for_each(|positions| positions.sort_unstable());
    files
}
