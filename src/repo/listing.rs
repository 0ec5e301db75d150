//! The files of the work tree or of a commit, as git lists them.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{Repository, Revision, lfs};
use crate::text::paths;

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
    pub tracked: bool,
    /// Git's id of the contents. None if the file in the work tree differs from the index.
    pub id: Option<String>,
    /// The path from the root as git gave it, where `name` could not keep its bytes.
    non_utf8_path: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
    /// Tracked, but left off the disk by a sparse checkout.
    Absent,
}

/// Tracked files, and untracked ones that git does not ignore.
pub(super) fn of_work_tree(repository: &Repository) -> Result<Vec<Entry>> {
    let args = [&lfs::FILTER_OFF[..], &["ls-files", "-ztscomd", "--exclude-standard"]].concat();
    let listing = repository.git.output(&args)?;
    let (mut entries, mut modified) = (Vec::<Entry>::new(), Vec::new());
    for line in listing.stdout.split(|&byte| byte == 0) {
        match line {
            [b'?', b' ', path @ ..] => entries.push(Entry::untracked(repository, path)),
            [tag, b' ', rest @ ..] => {
                let mut entry = Entry::parse(repository, rest, 1)?;
                match tag {
                    b'S' if !entry.path(repository).exists() => entry.kind = EntryKind::Absent,
                    b'H' | b'S' => {}
                    b'C' | b'M' if entry.kind == EntryKind::Submodule => {}
                    _ => {
                        modified.push(entry.clone());
                        entry.refresh_from_disk(repository);
                    }
                }
                // A changed or unmerged file is listed again, and the last line is the most specific.
                entries.pop_if(|last| last.tracked && last.name == entry.name);
                entries.push(entry);
            }
            _ => {}
        }
    }
    entries.retain(|entry| !entry.is_gone(repository));

    let unchanged = lfs::unchanged(repository, &entries, &modified)?;
    entries.retain(|entry| !unchanged.contains(&entry.name));
    modified.retain(|entry| unchanged.contains(&entry.name));
    modified.dedup_by(|a, b| a.name == b.name);
    entries.append(&mut modified);

    // Git only warns about a folder that it cannot enter, and lists nothing of it.
    if !listing.stderr.is_empty() {
        entries.extend(unreadable_folders(repository)?);
    }
    Ok(entries)
}

/// Each as an untracked file, so that whatever tries to read it fails and says why.
fn unreadable_folders(repository: &Repository) -> Result<Vec<Entry>> {
    let walk = WalkDir::new(&repository.root).into_iter();
    let errors = walk.filter_entry(|entry| entry.file_name() != ".git").filter_map(Result::err);
    let git = repository.git.clone().with_env("GIT_LITERAL_PATHSPECS", "0");
    let mut folders = Vec::new();
    for error in errors {
        let Some(path) = error.path() else { continue };
        let path = paths::of_path(path.strip_prefix(&repository.root)?);
        if git.ask(&["check-ignore", "-q", "--no-index", "--", &format!("./{path}/")])?.is_none() {
            folders.push(Entry::named(repository, path.as_bytes()));
        }
    }
    Ok(folders)
}

pub(super) fn of_commit(repository: &Repository, revision: &Revision) -> Result<Vec<Entry>> {
    let listing = revision.git.run(&["ls-tree", "-rz", "--full-tree", &revision.commit])?;
    let lines = listing.split(|&byte| byte == 0).filter(|line| !line.is_empty());
    lines.map(|line| Entry::parse(repository, line, 2)).collect()
}

impl Entry {
    /// Reads "MODE … ID …<tab>PATH", where the id is word number `id_word`.
    pub(super) fn parse(repository: &Repository, line: &[u8], id_word: usize) -> Result<Self> {
        let tab = memchr::memchr(b'\t', line).context("git listed a file without its name")?;
        let metadata = std::str::from_utf8(&line[..tab])?;
        let kind = match metadata.get(..6) {
            Some("120000") => EntryKind::Link,
            Some("160000") => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        let id = metadata.split(' ').nth(id_word).map(str::to_owned);
        Ok(Self { kind, id, tracked: true, ..Self::named(repository, &line[tab + 1..]) })
    }

    fn untracked(repository: &Repository, path: &[u8]) -> Self {
        // Git lists a repository inside ours as one folder.
        if let Some(folder) = path.strip_suffix(b"/") {
            return Self { kind: EntryKind::Submodule, ..Self::named(repository, folder) };
        }
        let mut entry = Self::named(repository, path);
        entry.refresh_from_disk(repository);
        entry
    }

    fn named(repository: &Repository, path: &[u8]) -> Self {
        let name = paths::relative(&repository.folder, &String::from_utf8_lossy(path));
        #[cfg(unix)]
        let non_utf8_path = std::str::from_utf8(path)
            .is_err()
            .then(|| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into());
        #[cfg(not(unix))]
        let non_utf8_path = None;
        Self { name, kind: EntryKind::File, tracked: false, id: None, non_utf8_path }
    }

    /// Whether a tracked file was deleted, or became a folder, whose files are listed separately.
    /// Git also calls a file deleted when it is not allowed to look.
    fn is_gone(&self, repository: &Repository) -> bool {
        let is_in_doubt = self.tracked && (self.id.is_none() || self.kind == EntryKind::Submodule);
        is_in_doubt
            && match self.path(repository).symlink_metadata() {
                Ok(found) => found.is_dir() && self.kind == EntryKind::File,
                Err(error) => {
                    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                }
            }
    }

    fn refresh_from_disk(&mut self, repository: &Repository) {
        self.id = None;
        self.kind =
            if self.path(repository).is_symlink() { EntryKind::Link } else { EntryKind::File };
    }

    /// Whether this is a link or a submodule that a pattern's files may be inside.
    pub fn may_hold(&self, pattern: &str) -> bool {
        let pattern = pattern.trim_start_matches("./");
        let is_on_its_path = pattern.strip_prefix(&self.name).is_some_and(|it| it.starts_with('/'));
        let is_under_it =
            || pattern.split_once("**").is_some_and(|(start, _)| self.name.starts_with(start));
        match self.kind {
            EntryKind::Link => is_on_its_path,
            EntryKind::Submodule => is_on_its_path || is_under_it(),
            EntryKind::File | EntryKind::Absent => false,
        }
    }

    pub fn path(&self, repository: &Repository) -> PathBuf {
        match &self.non_utf8_path {
            Some(path) => repository.root.join(path),
            None => repository.path(&self.name),
        }
    }
}
