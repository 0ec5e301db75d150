//! Moves cases between the case files and the sealed folder, so that exactly the held-out ones
//! are sealed.
//!
//! A case reaches its new place before it leaves the old one. A set with a case in both counts it
//! once, so wherever this is interrupted, doing it again finishes the job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use rayon::prelude::*;

use super::edits::regression_file;
use crate::evalset::edit::{self, Picked};
use crate::evalset::lock::Fingerprint;
use crate::evalset::sealed::{self, Envelope, Key, Original, Recipients};
use crate::evalset::{Case, EvalSet, Split, hash, read_file};
use crate::formats::decode;
use crate::project::Snapshot;
use crate::repo::write::{self, inside, remove};
use crate::repo::{Repository, Tree};
use crate::text::{code, count};

/// The sealed folder of one set.
pub struct SealedFolder<'a> {
    head: &'a Snapshot,
    set: &'a EvalSet,
    name: &'a str,
}

/// What a command wrote, and what it has to say about that.
#[derive(Default)]
pub struct Outcome {
    pub written: Vec<String>,
    pub notes: Vec<String>,
}

/// Each file's new bytes, or `None` if it must go.
type Changes = BTreeMap<String, Option<Vec<u8>>>;

/// In those of the sets that are sealed, seals the held-out cases and puts the open ones back.
pub fn settle(head: &Snapshot, sets: &[&EvalSet]) -> Result<Outcome> {
    // Sets may share an attachment, so all are sealed before any file goes.
    let sealed = sets.iter().filter_map(|set| SealedFolder::of(head, set)).map(|folder| {
        let CasesToSeal { cases, rest } = CasesToSeal::of(head, folder.set)?;
        Ok((folder.seal(cases, None)?, rest, folder))
    });
    let mut all = Outcome::default();
    for (outcome, rest, folder) in sealed.collect::<Result<Vec<_>>>()? {
        let Outcome { written, notes } = folder.finish(rest, outcome)?;
        all.written.extend(written);
        all.notes.extend(notes);
    }
    Ok(all)
}

/// Held-out cases, ready to leave their files.
pub struct CasesToSeal<'a> {
    cases: Vec<(&'a Case, Original)>,
    /// To the files that hold them or go with them.
    rest: Changes,
}

impl<'a> CasesToSeal<'a> {
    /// For the held-out cases that are in the clear. It writes nothing.
    pub fn of(head: &Snapshot, set: &'a EvalSet) -> Result<Self> {
        let leaving = set.cases.held_out().filter(|case| case.row.sealed.is_none());
        Self::from_files(head, set, leaving, |file| {
            Ok(head.tree.read_named(file)?.unwrap_or_default())
        })
    }

    fn from_files(
        head: &Snapshot,
        set: &EvalSet,
        leaving: impl Iterator<Item = &'a Case>,
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut by_file = BTreeMap::<&str, Vec<&Case>>::new();
        leaving.for_each(|case| by_file.entry(&case.row.file).or_default().push(case));
        // An attachment stays if anything but a sealed case needs it.
        let (tree, mut needed) = (&head.tree, HashSet::default());
        let left_over = left_over(tree, set);
        let has_attachments = !left_over.is_empty()
            || by_file.values().flatten().any(|case| !case.row.files.is_empty());
        for set in head.sets.iter().filter(|_| has_attachments) {
            let stays = |case: &&Case| case.split.is_open() || set.policy.sealed.is_none();
            for case in set.cases.iter().filter(stays) {
                let sealed =
                    case.row.sealed.iter().flat_map(|it| &it.original).flat_map(|it| &it.files);
                needed.extend(case.row.files.iter().chain(sealed.map(|(name, _)| name)));
            }
            needed.extend(set.files.shared.iter().chain(set.files.named.keys()));
        }

        let unneeded = left_over.into_iter().filter(|name| !needed.contains(name));
        let mut rest: Changes = unneeded.map(|name| (name, None)).collect();
        let (mut cases, fields) = (Vec::new(), &set.policy.fields);
        for (file, own) in by_file {
            let (bytes, positions) =
                (read(file)?, Vec::from_iter(own.iter().map(|it| it.row.position)));
            let part = || -> Result<_> {
                let picked = Picked { file, bytes: &bytes, positions: &positions };
                let Some(texts) = edit::singly(&picked, fields)? else {
                    return Ok((vec![decode(&bytes).into_owned()], None));
                };
                let kept = edit::remove(file, &bytes, fields, &positions)?;
                // No case leaves that could not be put back.
                let singles = Vec::from_iter(texts.iter().map(|text| (file, text.as_str())));
                edit::extend(file, &kept, &singles, fields)?;
                Ok((texts, Some(kept)))
            };
            let (texts, kept) = part().with_context(|| {
                format!("could not seal the cases of {}. Save them as JSONL first", code(file))
            })?;
            for (case, text) in own.into_iter().zip(texts) {
                let mut files =
                    Vec::from_iter(kept.is_none().then(|| (file.to_owned(), bytes.clone())));
                for name in case.row.files.iter().filter(|name| !needed.contains(name)) {
                    files.extend(tree.read_named(name)?.map(|bytes| (name.clone(), bytes)));
                    rest.entry(name.clone()).or_insert(None);
                }
                cases.push((case, Original { text, files }));
            }
            rest.insert(file.to_owned(), kept);
        }
        Ok(Self { cases, rest })
    }
}

impl<'a> SealedFolder<'a> {
    /// Nothing for a set that is not sealed.
    pub fn of(head: &'a Snapshot, set: &'a EvalSet) -> Option<Self> {
        Some(Self { head, set, name: set.policy.sealed.as_deref()? })
    }

    /// Moves the cases that have been sealed out of their files, and those that are open now back in.
    fn finish(&self, rest: Changes, mut outcome: Outcome) -> Result<Outcome> {
        let is_opened = |case: &&Case| case.row.sealed.is_some();
        let opened = Vec::from_iter(self.set.cases.open().filter(is_opened));
        let mut rest = self.with_opened(&opened, rest)?;

        // A file that a case refers to goes last, or the case could no longer be read.
        let case_files: HashSet<_> = self.set.cases.iter().map(|case| &*case.row.file).collect();
        let is_case_file = |name: &String| case_files.contains(name.as_str());
        rest.sort_by_cached_key(|(name, bytes)| {
            (bytes.is_none(), bytes.is_none() && !is_case_file(name))
        });
        let repository = &self.head.tree.repository;
        for (name, bytes) in &rest {
            match bytes {
                Some(bytes) => write::atomically(&inside(repository, name)?, bytes)?,
                None => remove(repository, name)?,
            }
        }
        let _ = std::fs::remove_file(removal_list(repository, self.set));
        let live = self.set.cases.held_out().map(|case| &*case.row.file);
        let live: HashSet<_> = live.chain(outcome.written.iter().map(String::as_str)).collect();
        let stale =
            Vec::from_iter(self.set.files.sealed.iter().filter(|it| !live.contains(it.as_str())));
        stale.iter().try_for_each(|name| remove(repository, name))?;

        let is_changed = !(outcome.written.is_empty() && stale.is_empty());
        outcome.written = rest.into_iter().map(|(name, _)| name).collect();
        outcome.written.extend(is_changed.then(|| self.name.to_owned()));
        Ok(outcome)
    }

    /// Seals `fresh` cases from the `bytes` that their file would have with them, and leaves the file
    /// alone. They came from `source`, if that is in the repository. [`settle`] removes their attachments.
    pub fn add(&self, fresh: &[Case], bytes: &[u8], source: Option<&str>) -> Result<Outcome> {
        let CasesToSeal { cases, .. } =
            CasesToSeal::from_files(self.head, self.set, fresh.iter(), |_| Ok(bytes.to_vec()))?;
        Ok(Outcome { written: vec![self.name.to_owned()], ..self.seal(cases, source)? })
    }

    /// Writes a sealed file for each case.
    fn seal(&self, cases: Vec<(&Case, Original)>, source: Option<&str>) -> Result<Outcome> {
        if cases.is_empty() {
            return Ok(Outcome::default());
        }
        let recipients = sealed::recipients(&self.head.tree, self.name)?.with_context(|| {
            let file = code(sealed::recipients_file(self.name));
            format!("there is no {file} to seal to. Restore it from git, or run `heldout seal`.")
        })?;
        let sources = cases.iter().map(|(case, _)| &*case.row.file).chain(source);
        let committed = self.committed(sources.collect())?;
        let mut taken: HashSet<_> =
            self.set.cases.iter().map(|it| it.row.file.to_string()).collect();
        let mut name_for = |case: &Case| {
            let stem = format!("{}/{}", self.name, hex::encode(&case.digest[..8]));
            let numbered = (2..).map(|number| format!("{stem}-{number}"));
            let mut names =
                std::iter::once(stem.clone()).chain(numbered).map(|it| it + sealed::EXTENSION);
            names.find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        let written = Vec::from_iter(cases.iter().map(|(case, _)| name_for(case)));
        ensure!(
            !self.head.tree.repository.ignores(&written[0]),
            "git ignores the files in {}, so sealed cases would be lost. Correct `.gitignore`.",
            code(self.name)
        );
        let in_history = cases.iter().filter(|(it, _)| committed.contains(&it.fingerprint)).count();
        let key = Key::given()?.filter(|it| recipients.include(it));
        let files = cases.iter().flat_map(|(_, original)| &original.files);
        let digests =
            Vec::from_iter(files.map(|(name, bytes)| (name.clone(), hash::of_file(bytes))));
        cases.into_par_iter().zip(&written).try_for_each(|((case, original), name)| {
            // A file that is one case takes along what held the case out.
            let was_file = original.files.iter().any(|(name, _)| **name == *case.row.file);
            let mut envelope = Envelope::new(case, original, &recipients)?;
            envelope.in_history = committed.contains(&case.fingerprint);
            envelope.marked |= was_file && self.set.files_decide;
            store(&self.head.tree.repository, name, &envelope, key)
        })?;
        if !digests.is_empty() {
            let repository = &self.head.tree.repository;
            let all = [listed_to_remove(repository, self.set), digests].concat();
            write::atomically(&removal_list(repository, self.set), &serde_json::to_vec(&all)?)?;
        }

        let (cases, set) = (count(written.len(), "held-out case"), code(self.set.name()));
        let mut notes = vec![format!("Sealed {cases} of {set} in {}.", code(self.name))];
        notes.extend(history_note(in_history));
        Ok(Outcome { written, notes })
    }

    /// The inputs that these files have in the last commit.
    fn committed(&self, files: BTreeSet<&str>) -> Result<HashSet<Fingerprint>> {
        let repository = &self.head.tree.repository;
        let Some(head) = repository.head()? else { return Ok(HashSet::default()) };
        let (commit, fields) = (Tree::of_commit(repository, &head)?, &self.set.policy.fields);
        let read = |file| read_file(&commit, file, &commit.read_named(file).ok()??, fields).ok();
        let rows = files.into_iter().filter_map(read).flat_map(|file| file.rows);
        Ok(rows.map(|row| hash::fingerprint(&row.content.input)).collect())
    }

    /// Adds to these changes what puts sealed cases back as open ones. Attachments come first.
    fn with_opened(
        &self,
        opened: &[&Case],
        mut files: Changes,
    ) -> Result<Vec<(String, Option<Vec<u8>>)>> {
        let (set, fields) = (self.set, &self.set.policy.fields);
        let read = |files: &Changes, name: &str| match files.get(name) {
            Some(bytes) => Ok(bytes.clone().unwrap_or_default()),
            None => self.head.tree.read_named(name).map(Option::unwrap_or_default),
        };
        let restored = set.restore(&self.head.tree, opened, |name| read(&files, name))?;
        let wholly_held_out = self.head.tree.globs(&set.policy.held_out)?;
        for (file, (bytes, positions)) in restored.files {
            let (target, bytes) = if wholly_held_out.matches(&file) {
                let (target, mark) = regression_file(set)?;
                let picked = Picked { file: &file, bytes: &bytes, positions: &positions };
                (
                    target.to_owned(),
                    edit::append(target, &read(&files, target)?, &picked, fields, mark)?,
                )
            } else if set.files_decide {
                let marks = Vec::from_iter(positions.iter().map(|it| (*it, Split::Regression)));
                let marked = edit::set_marks(&file, &bytes, fields, &marks)?;
                (file, marked)
            } else {
                (file, bytes)
            };
            files.insert(target, Some(bytes));
        }
        let attachments = restored.attachments.into_iter().map(|(name, bytes)| (name, Some(bytes)));
        let all = Vec::from_iter(attachments.chain(files));
        all.iter().try_for_each(|(name, _)| inside(&self.head.tree.repository, name).map(drop))?;
        Ok(all)
    }
}

/// Lists the files that are sealed and yet to be removed, with their digests. Once a case has left
/// its file, nothing else tells a command without the key which those are.
fn removal_list(repository: &Repository, set: &EvalSet) -> PathBuf {
    repository.path(write::STATE_FOLDER).join(format!("sealed-{}.json", set.name()))
}

fn listed_to_remove(repository: &Repository, set: &EvalSet) -> Vec<(String, hash::Digest)> {
    let bytes = std::fs::read(removal_list(repository, set)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// The listed files that are still as they were sealed.
fn left_over(tree: &Tree, set: &EvalSet) -> Vec<String> {
    let is_as_sealed = |(name, digest): &(String, hash::Digest)| {
        tree.read_named(name).ok().flatten().is_some_and(|bytes| hash::of_file(&bytes) == *digest)
    };
    listed_to_remove(&tree.repository, set)
        .into_iter()
        .filter(is_as_sealed)
        .map(|it| it.0)
        .collect()
}

/// `cases` of those that were just sealed have been committed in the clear.
pub fn history_note(cases: usize) -> Option<String> {
    (cases > 0).then(|| {
        format!(
            "Git's history still has {cases} of them in the clear. `heldout rotate --from FILE` \
             retires those first."
        )
    })
}

/// Seals these cases anew, each in its own file. `key` checks the result, if it can open that.
pub fn reseal(tree: &Tree, cases: &[Case], recipients: &Recipients, key: &Key) -> Result<()> {
    let key = Some(key).filter(|key| recipients.include(key));
    cases.par_iter().try_for_each(|case| {
        let envelope = Envelope::new(case, case.original()?.clone(), recipients)?;
        store(&tree.repository, &case.row.file, &envelope, key)
    })
}

/// Writes a sealed file, and reads it back.
fn store(
    repository: &Repository,
    name: &str,
    envelope: &Envelope,
    key: Option<&Key>,
) -> Result<()> {
    let (path, bytes) = (inside(repository, name)?, envelope.to_bytes()?);
    write::atomically(&path, &bytes)?;
    ensure!(
        fs_err::read(&path)? == bytes,
        "{name} was not stored as it was written. Check the disk."
    );
    let case = sealed::parse(name, &bytes)?;
    key.map_or(Ok(()), |key| sealed::unlock(&case, key).map(drop))
}
