//! Git LFS, without the git-lfs program.
//!
//! A checkout names that program as a filter, but the action's image lacks it, and there it would
//! write into the clone as root. So git runs with the filter off, and pointers are worked out here.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;

use super::git::{Blob, BlobReader};
use super::{Entry, Repository, sha256_of};

/// Git's arguments that switch the filter off.
pub(super) const FILTER_OFF: [&str; 2] = ["-c", "filter.lfs.process="];

const START: &str = "version https://git-lfs.github.com/spec/";
const MAX_POINTER_BYTES: u64 = 1024;

/// What a commit holds in place of a file's contents.
#[derive(PartialEq)]
pub(super) struct Pointer {
    sha256: String,
    size: u64,
}

impl Pointer {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.len() as u64 > MAX_POINTER_BYTES || !bytes.starts_with(START.as_bytes()) {
            return None;
        }
        let text = std::str::from_utf8(bytes).ok()?;
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let sha256 =
            value("oid sha256:").filter(|id| hex::decode(id).is_ok_and(|it| it.len() == 32));
        Some(Self { sha256: sha256?.to_owned(), size: value("size ")?.parse().ok()? })
    }

    /// The pointer that LFS would commit for a file. An empty file and a pointer get none.
    pub fn of_file(path: &Path) -> Option<Self> {
        let size = path.metadata().ok()?.len();
        (size > 0 && !is_pointer(path))
            .then(|| Some(Self { sha256: sha256_of(path).ok()?, size }))?
    }

    pub fn text(&self) -> String {
        format!("{START}v1\noid sha256:{}\nsize {}\n", self.sha256, self.size)
    }

    fn points_to(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() == self.size)
            && Self::of_file(path).as_ref() == Some(self)
    }

    /// A file on disk with the contents: in LFS's `store`, or the work tree's own copy.
    pub fn local_copy(&self, store: &Path, checked_out: PathBuf) -> Option<PathBuf> {
        let id = &self.sha256;
        let stored = store.join(format!("objects/{}/{}/{id}", &id[..2], &id[2..4]));
        if stored.is_file() {
            Some(stored)
        } else {
            Some(checked_out).filter(|it| self.points_to(it))
        }
    }
}

pub(super) fn is_pointer(path: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_POINTER_BYTES + 1).read_to_end(&mut start));
    read.is_ok() && Pointer::parse(&start).is_some()
}

/// The folder where LFS keeps contents. Linked work trees share it.
pub(super) fn store(repository: &Repository) -> PathBuf {
    let ask = |args: &[&str]| repository.git.try_run(args);
    let common = ask(&["rev-parse", "--git-common-dir"]).unwrap_or_else(|| ".git".to_owned());
    let store = ask(&["config", "lfs.storage"]).unwrap_or_else(|| "lfs".to_owned());
    repository.root.join(common).join(store)
}

/// Those of `files` that belong in LFS. `all` is the whole work tree.
pub(super) fn kept_in_lfs<'a>(
    repository: &Repository,
    all: &[Entry],
    files: Vec<&'a Entry>,
) -> Result<Vec<&'a Entry>> {
    if files.is_empty() || !all.iter().any(|entry| entry.name.ends_with(".gitattributes")) {
        return Ok(Vec::new());
    }
    let paths: String = files.iter().map(|entry| repository.rooted(&entry.name) + "\0").collect();
    let args = ["check-attr", "-z", "--stdin", "filter"];
    let answers = repository.git.run_with_input(&args, paths.as_bytes())?;
    // Each answer is a path, the attribute's name and its value.
    let filters = answers.split(|&byte| byte == 0).skip(2).step_by(3);
    Ok(files.into_iter().zip(filters).filter(|(_, it)| *it == b"lfs").map(|it| it.0).collect())
}

/// With the filter off, git takes a file for modified because it is not its pointer. Returns the
/// names of those `modified` files that hold just what their pointer in the index stands for.
pub(super) fn unchanged(
    repository: &Repository,
    all: &[Entry],
    modified: &[Entry],
) -> Result<HashSet<String>> {
    let (mut names, mut idle) = (HashSet::default(), None);
    for entry in kept_in_lfs(repository, all, modified.iter().collect())? {
        let reader = idle.take().map_or_else(|| BlobReader::start(&repository.git), Ok)?;
        let id = entry.id.as_deref().unwrap_or_default();
        if let Ok(Blob::Small(bytes, reader)) = reader.read(id, MAX_POINTER_BYTES) {
            idle = Some(reader);
            if Pointer::parse(&bytes).is_some_and(|it| it.points_to(&entry.path(repository))) {
                names.insert(entry.name.clone());
            }
        }
    }
    Ok(names)
}
