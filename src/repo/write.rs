//! Writing files so that a crash, a full disk or a second command loses nothing.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;

use super::Repository;
use crate::text::{code, paths};

/// The folder for results and caches, beside the policy.
pub const STATE_FOLDER: &str = ".heldout";

/// Replaces a file in one step: a reader sees all of the old contents or all of the new.
pub fn atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        // Write through a link, rather than replace it.
        let mut file = AtomicWriteFile::open(dunce::canonicalize(path).as_deref().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().with_context(|| {
        let path = code(path.to_string_lossy());
        format!("could not write {path}, which is left as it was. Check the disk's space and the folder's permissions")
    })
}

/// Makes `.heldout/`, which ignores itself in git.
pub fn state_folder(repository: &Repository) -> Result<PathBuf> {
    let folder = repository.path(STATE_FOLDER);
    if folder.is_symlink() {
        bail!("`{STATE_FOLDER}` is a symbolic link. Remove it: heldout makes the folder itself.");
    }
    if !folder.join(".gitignore").exists() {
        atomically(&folder.join(".gitignore"), b"*\n")?;
    }
    Ok(folder)
}

/// Waits until no other command is changing the lock or the cases. The lock is released when
/// the file is dropped or the process ends.
pub fn acquire_write_lock(repository: &Repository) -> Result<File> {
    let path = state_folder(repository)?.join("turn");
    let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_parts().0;
    file.lock().context("could not wait for another heldout command")?;
    Ok(file)
}

pub fn is_in_state_folder(name: &str) -> bool {
    name.split('/').any(|part| part == STATE_FOLDER)
}

/// Removes a file, and the folders that this leaves empty.
pub fn remove(repository: &Repository, name: &str) -> Result<()> {
    let path = inside(repository, name)?;
    if path.symlink_metadata().is_ok() {
        fs_err::remove_file(&path)?;
    }
    remove_empty_folders(&path, &repository.path(""));
    Ok(())
}

/// Removes the folders around a path for as long as they are empty, but not `top`.
pub fn remove_empty_folders(path: &Path, top: &Path) {
    let folders = path.ancestors().skip(1).take_while(|it| !top.starts_with(it));
    folders.map(std::fs::remove_dir).take_while(Result::is_ok).for_each(drop);
}

/// The path of a file that may be written. Anyone can choose the names in a policy or a sealed file.
pub fn inside(repository: &Repository, name: &str) -> Result<PathBuf> {
    let (path, rooted) = (repository.path(name), paths::join("", &repository.rooted(name)));
    let real = path.ancestors().find_map(|it| dunce::canonicalize(it).ok());
    let real =
        real.as_ref().and_then(|it| it.strip_prefix(&repository.root).ok()).map(paths::of_path);
    let is_plain = |name: &str| {
        !name.starts_with('/')
            && !name.split(['/', '\\']).any(|it| it == ".." || it.eq_ignore_ascii_case(".git"))
    };
    ensure!(
        is_plain(&rooted) && real.is_some_and(|it| is_plain(&it)),
        "{} is not among the repository's files, so heldout does not write it.",
        code(name)
    );
    Ok(path)
}
