//! Reads and lists files directly on disk.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Unavailable, glob, lfs};
use crate::text::{code, paths};

/// The largest file that is read into memory whole.
pub const LARGEST_FILE: u64 = 1 << 29;

/// The whole of a file that the user named.
pub fn read_path(path: &Path) -> Result<Vec<u8>> {
    let name = paths::of_path(path);
    let missing = || format!("could not open {}. Check the path", code(&name));
    let metadata = std::fs::metadata(path).with_context(missing)?;
    // Opening a named pipe would block forever.
    if !metadata.is_file() {
        bail!("{} is not a regular file. Save the contents to one, and name that.", code(&name));
    }
    refuse_if_large(&name, metadata.len())?;
    read_whole(&name, std::fs::File::open(path).with_context(missing)?)
}

/// Reads to the end, but refuses more than a case or results file may hold.
pub(super) fn read_whole(name: &str, source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("could not read {}", code(name)))?;
    refuse_if_large(name, bytes.len() as u64)?;
    if lfs::Pointer::parse(&bytes).is_some() {
        bail!(Unavailable(format!(
            "{} is a Git LFS pointer, not the file. Run `git lfs pull`; in a workflow, give \
             actions/checkout `lfs: true`.",
            code(name)
        )));
    }
    Ok(bytes)
}

/// The SHA-256 of a file of any size, in hex.
pub fn sha256_of(path: &Path) -> std::io::Result<String> {
    let (mut file, mut hasher) = (std::fs::File::open(path)?, Sha256::new());
    let mut buffer = vec![0; 1 << 16];
    while let read @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(hex::encode(hasher.finalize()))
}

pub(super) fn refuse_if_large(name: &str, size: u64) -> Result<()> {
    if size > LARGEST_FILE {
        let limit = LARGEST_FILE >> 20;
        bail!("{} is over the limit of {limit} MiB. Split it into several files.", code(name));
    }
    Ok(())
}

/// A pattern's folders before the first wildcard, and the rest. Without a wildcard there is no rest.
pub(super) fn split_at_wildcard(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else { return (pattern, "") };
    pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |at| at + 1))
}

/// What a path, folder or glob names, starting at `folder`, in order. Links in a folder are
/// listed and not followed, and `.git` is left out.
pub fn on_disk(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let whole = if pattern.is_empty() { folder.to_owned() } else { folder.join(pattern) };
    let (start, glob) = match split_at_wildcard(pattern) {
        (fixed, rest) if !rest.is_empty() && whole.symlink_metadata().is_err() => {
            (folder.join(fixed), Some(glob(rest)?.compile_matcher()))
        }
        _ => (whole, None),
    };
    let root = if start.as_os_str().is_empty() { Path::new(".") } else { &start };
    if root.symlink_metadata().is_err() {
        return Ok(Vec::new());
    }
    if !root.is_dir() {
        return Ok(glob.is_none().then_some(start).into_iter().collect());
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(root).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.with_context(|| format!("could not list {}", code(pattern)))?;
        let inside = entry.path().strip_prefix(root)?;
        let matches = |glob: &globset::GlobMatcher| inside.ancestors().any(|p| glob.is_match(p));
        if entry.depth() > 0 && !entry.file_type().is_dir() && glob.as_ref().is_none_or(matches) {
            found.push(start.join(inside));
        }
    }
    Ok(found)
}
