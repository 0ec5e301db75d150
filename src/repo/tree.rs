//! Reads the files of the work tree or of a commit, through one interface.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, bail};

use super::git::{Blob, BlobReader};
use super::lfs::{self, Pointer};
use super::{Entry, EntryKind, Globs, Link, Repository, Revision, Unavailable, disk, listing};
use crate::text::{code, paths};

/// Blobs up to this size share one git process. A larger one is streamed by its own.
const MAX_SHARED_BLOB_BYTES: u64 = 1 << 22;

const MAX_LINK_DEPTH: usize = 16;

pub struct Tree {
    pub repository: Repository,
    /// None for the work tree.
    pub revision: Option<Revision>,
    /// Sorted by name.
    entries: Vec<Entry>,
    idle_reader: Mutex<Option<BlobReader>>,
    lfs_store: OnceLock<PathBuf>,
}

impl Tree {
    pub fn of_work_tree(repository: &Repository) -> Result<Self> {
        let entries = listing::of_work_tree(repository)?;
        Ok(Self::new(repository, None, entries))
    }

    pub fn of_commit(repository: &Repository, revision: &Revision) -> Result<Self> {
        let entries = listing::of_commit(repository, revision)?;
        Ok(Self::new(repository, Some(revision.clone()), entries))
    }

    pub(super) fn new(
        repository: &Repository,
        revision: Option<Revision>,
        mut entries: Vec<Entry>,
    ) -> Self {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            repository: repository.clone(),
            revision,
            entries,
            idle_reader: Mutex::default(),
            lfs_store: OnceLock::new(),
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?;
        Some(&self.entries[index])
    }

    /// The entry with this name, or those in the folder of that name.
    pub fn under(&self, name: &str) -> &[Entry] {
        if let Some(entry) = self.get(name) {
            return std::slice::from_ref(entry);
        }
        let (folder, all) = (format!("{name}/"), self.entries());
        let rest = &all[all.partition_point(|entry| entry.name < folder)..];
        &rest[..rest.partition_point(|entry| entry.name.starts_with(&folder))]
    }

    /// The name of what a link leads to, whether or not the tree has that.
    pub fn target_of(&self, link: &Entry) -> Option<String> {
        let repository = &self.repository;
        let target = match &self.revision {
            Some(revision) => {
                revision.git.try_run(&["cat-file", "blob", link.id.as_deref()?])?.into()
            }
            None => link.path(repository).read_link().ok()?,
        };
        let rooted = match target.strip_prefix(&repository.root) {
            Ok(inside) => paths::of_path(inside),
            Err(_) if target.is_absolute() => return None,
            Err(_) => paths::join(
                paths::folder_of(&repository.rooted(&link.name)),
                &paths::of_path(&target),
            ),
        };
        Some(paths::relative(&repository.folder, &rooted))
    }

    pub fn globs(&self, patterns: &[String]) -> Result<Globs> {
        Globs::new(&self.repository.folder, patterns)
    }

    /// The files that the patterns match. A pattern that matches none is an error.
    pub fn matching(&self, patterns: &[String]) -> Result<Vec<&Entry>> {
        self.matching_but_for(patterns, &[])
    }

    /// The same, where a pattern may instead match a file that is known to be `gone`.
    pub fn matching_but_for(&self, patterns: &[String], gone: &[&str]) -> Result<Vec<&Entry>> {
        if let [only] = patterns
            && let Some(entry) = self.get(only)
        {
            return Ok(vec![entry]);
        }
        let globs = self.globs(patterns)?;
        let near = if let [only] = patterns { self.near(only) } else { &self.entries[..] };
        let mut found: Vec<_> = near.iter().filter(|e| globs.includes(&e.name)).collect();
        // A pattern whose files are all exceptions is no mistake.
        let names = found.iter().map(|entry| entry.name.as_str()).chain(gone.iter().copied());
        let Some(pattern) = globs.first_unmatched(names) else {
            found.retain(|entry| !globs.excepts(&entry.name));
            return Ok(found);
        };
        let rooted = self.repository.rooted(pattern);
        if rooted.starts_with("../") || std::path::Path::new(&rooted).is_absolute() {
            bail!("{} is outside the repository. Move the file into it.", code(pattern));
        }
        if self.revision.is_none() && has_files(&self.repository.path(pattern)) {
            bail!(
                "{} exists, but git ignores it, or it is behind a link or in a submodule. Commit \
                 the file itself, so that its changes can be seen.",
                code(pattern)
            );
        }
        bail!(
            "{} matches no file. Correct the path; it starts at the policy's folder.",
            code(pattern)
        )
    }

    /// The entries that a pattern could match. A set may name a file for each of its cases.
    fn near(&self, pattern: &str) -> &[Entry] {
        let fixed = disk::split_at_wildcard(pattern).0;
        let name = paths::relative(&self.repository.folder, &self.repository.rooted(fixed));
        let is_above = name.is_empty() || paths::own_name(&name) == "..";
        if is_above || fixed.contains('\\') { &self.entries } else { self.under(&name) }
    }

    /// The whole of a file, if the tree has it.
    pub fn read_named(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.get(name).map(|entry| self.read(entry)).transpose()
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        disk::read_whole(&entry.name, self.open_up_to(entry, disk::refuse_if_large)?)
    }

    /// Git's ids for the contents of these files.
    pub fn ids(&self, entries: &[&Entry]) -> Result<Vec<String>> {
        let (repository, git) = (&self.repository, &self.repository.git);
        let (files, links): (Vec<&Entry>, Vec<&Entry>) = entries
            .iter()
            .filter(|entry| entry.id.is_none())
            .partition(|entry| entry.kind == EntryKind::File && entry.path(repository).is_file());
        // Git stores a link as its target, and a file in LFS as its pointer.
        let targets = links.into_iter().map(|entry| {
            (entry, paths::of_path(&std::fs::read_link(entry.path(repository)).unwrap_or_default()))
        });
        let in_lfs = lfs::kept_in_lfs(repository, &self.entries, files.clone())?.into_iter();
        let pointers = in_lfs
            .filter_map(|entry| Some((entry, Pointer::of_file(&entry.path(repository))?.text())));
        let mut ids = foldhash::HashMap::default();
        for (entry, text) in targets.chain(pointers) {
            let id = git.run_with_input(&["hash-object", "--stdin"], text.as_bytes())?;
            ids.insert(&entry.name, String::from_utf8(id)?.trim().to_owned());
        }

        let files: Vec<_> =
            files.iter().map(|it| &it.name).filter(|it| !ids.contains_key(it)).collect();
        if !files.is_empty() {
            let quoted = |name: &&String| {
                let path = repository.rooted(name);
                format!(
                    "\"{}\"\n",
                    path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
                )
            };
            let args = [&lfs::FILTER_OFF[..], &["hash-object", "--stdin-paths"]].concat();
            let hashed =
                git.run_with_input(&args, String::from_iter(files.iter().map(quoted)).as_bytes())?;
            ids.extend(
                files.into_iter().zip(String::from_utf8(hashed)?.lines().map(str::to_owned)),
            );
        }
        let id = |entry: &&Entry| entry.id.as_ref().or_else(|| ids.get(&entry.name)).cloned();
        entries.iter().map(|entry| id(entry).context("git hashed too few files")).collect()
    }

    /// A file as a stream, of any size.
    pub fn open(&self, entry: &Entry) -> Result<Box<dyn Read + Send>> {
        self.open_up_to(entry, |_, _| Ok(()))
    }

    fn open_up_to(
        &self,
        entry: &Entry,
        check_size: fn(&str, u64) -> Result<()>,
    ) -> Result<Box<dyn Read + Send>> {
        let name = code(&entry.name);
        match (&self.revision, entry.kind) {
            (_, EntryKind::Submodule) => {
                bail!("{name} is a submodule. Name a file of this repository.")
            }
            (_, EntryKind::Absent) => bail!(Unavailable(format!(
                "{name} is left out of this sparse checkout. Add it with `git sparse-checkout \
                 add`, or to `sparse-checkout` in the workflow."
            ))),
            (Some(revision), _) => self.open_blob(revision, entry, MAX_LINK_DEPTH),
            (None, _) => match self.repository.follow(&entry.path(&self.repository)) {
                Link::To { path, .. } if path.is_file() => {
                    let file = fs_err::File::open(path)?;
                    check_size(&entry.name, file.metadata()?.len())?;
                    Ok(Box::new(file))
                }
                Link::To { .. } => bail!("{name} is not a regular file. Replace it with one."),
                Link::Outside => {
                    bail!("{name} links out of the repository. Commit the file itself instead.")
                }
                Link::Nowhere => bail!("{name} links to nothing. Commit the file itself instead."),
                Link::Broken(error) => {
                    bail!("could not open {name}: {error}. Replace it with a file.")
                }
            },
        }
    }

    fn open_blob(
        &self,
        revision: &Revision,
        entry: &Entry,
        links: usize,
    ) -> Result<Box<dyn Read + Send>> {
        let (name, commit) = (code(&entry.name), &revision.commit);
        let mut idle_reader = self.idle_reader.lock().unwrap_or_else(PoisonError::into_inner);
        let id = entry.id.as_deref().context("a commit's file has an id")?;
        let blob = idle_reader
            .take()
            .map_or_else(|| BlobReader::start(&revision.git), Ok)
            .and_then(|reader| reader.read(id, MAX_SHARED_BLOB_BYTES))
            .map_err(|error| {
                anyhow!(Unavailable(format!(
                    "could not read {name} at {commit}: {error}. Run `git fetch origin {commit}`."
                )))
            })?;
        let bytes = match blob {
            Blob::Large(stream) => return Ok(Box::new(stream)),
            Blob::Small(bytes, reader) => {
                *idle_reader = Some(reader);
                bytes
            }
        };
        drop(idle_reader);
        if entry.kind == EntryKind::Link {
            let rooted = self.repository.rooted(&entry.name);
            let target = paths::join(paths::folder_of(&rooted), &String::from_utf8_lossy(&bytes));
            return match self.get(&paths::relative(&self.repository.folder, &target)) {
                Some(target) if links > 0 => self.open_blob(revision, target, links - 1),
                _ => bail!("{name} links to no file of commit {commit}."),
            };
        }
        let local_copy = |pointer: Pointer| {
            let store = self.lfs_store.get_or_init(|| lfs::store(&self.repository));
            pointer.local_copy(store, self.repository.path(&entry.name))
        };
        match Pointer::parse(&bytes).map(local_copy) {
            None => Ok(Box::new(Cursor::new(bytes))),
            Some(Some(path)) => Ok(Box::new(File::open(path)?)),
            Some(None) => bail!(Unavailable(format!(
                "{name} is in Git LFS, and its version at {commit} is not here. Run `git lfs fetch \
                 origin {commit}` first; in a workflow, as a step before this one."
            ))),
        }
    }
}

/// Whether there is a file at the path, or a folder that is not empty.
fn has_files(path: &std::path::Path) -> bool {
    path.read_dir().map_or_else(|_| path.exists(), |mut entries| entries.next().is_some())
}
