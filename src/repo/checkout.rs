//! Copies the work tree, or a commit, into a scratch folder that is a repository of its own.
//!
//! A file that both have is copied from the disk for both. So it is the same in both, whatever
//! git's filters and line ends would have made of it.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Entry, EntryKind, Git, Repository, Revision, Tree, lfs};
use crate::text::code;

/// The top of the real work tree, and of its copy.
#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub real: &'a Path,
    pub copy: &'a Path,
}

/// Copies `side`, which may be the `work_tree` itself, without the files to `skip`. Returns the
/// names of the submodules and Git LFS files whose contents this clone lacks.
pub fn check_out(
    work_tree: &Tree,
    side: &Tree,
    to: &Path,
    skip: &(dyn Fn(&Entry) -> bool + Sync),
) -> Result<Vec<String>> {
    copy_tree(Some(work_tree), side, to, Roots { real: &work_tree.repository.root, copy: to }, skip)
}

fn copy_tree(
    work_tree: Option<&Tree>,
    side: &Tree,
    to: &Path,
    roots: Roots,
    skip: &(dyn Fn(&Entry) -> bool + Sync),
) -> Result<Vec<String>> {
    let repository = &side.repository;
    let inside = |entry: &Entry| {
        entry
            .path(repository)
            .strip_prefix(&repository.root)
            .map(Path::to_owned)
            .unwrap_or_default()
    };
    let (mut on_disk, mut in_git, mut submodules) = (Vec::new(), Vec::new(), Vec::new());
    for entry in side.entries().iter().filter(|entry| !skip(entry)) {
        let same = work_tree.and_then(|tree| tree.get(&entry.name)).filter(|it| it.id == entry.id);
        match same {
            _ if entry.kind == EntryKind::Submodule => submodules.push(entry),
            Some(same) if same.kind == EntryKind::Absent => {}
            Some(same) => on_disk.push((same, to.join(inside(same)))),
            None => in_git.push(entry),
        }
    }
    let folders: BTreeSet<_> = on_disk.iter().filter_map(|(_, path)| path.parent()).collect();
    folders.into_iter().chain([to]).try_for_each(fs_err::create_dir_all)?;
    let copy =
        |(entry, path): &(&Entry, PathBuf)| match copy_file(&entry.path(repository), path, roots) {
            Err(error) if error.kind() == ErrorKind::NotFound && !entry.tracked => Ok(()),
            copied => copied.with_context(|| format!("could not copy {}", code(&entry.name))),
        };
    let (made, copied) =
        rayon::join(|| make_repository(side, to), || on_disk.par_iter().try_for_each(copy));
    made.and(copied)?;

    let mut missing = Vec::new();
    if !in_git.is_empty() {
        let names = in_git
            .iter()
            .map(|entry| [inside(entry).as_os_str().as_encoded_bytes(), b"\0"].concat());
        // The real repository does this, since it has the filters.
        let git = repository.git.clone().with_env("GIT_INDEX_FILE", to.join(".git/index"));
        let prefix = format!("--prefix={}/", to.display());
        git.run_with_input(
            &["checkout-index", "-fz", "--stdin", &prefix],
            &Vec::from_iter(names).concat(),
        )?;
    }
    for entry in in_git {
        let path = to.join(inside(entry));
        if let Ok(target) = path.read_link() {
            fs_err::remove_file(&path)?;
            symlink(&roots.retarget(&entry.path(repository), target), &path)?;
        } else if lfs::is_pointer(&path) {
            missing.push(entry.name.clone());
        }
    }
    for entry in submodules {
        let is_changed =
            work_tree.and_then(|it| it.get(&entry.name)).is_none_or(|it| it.id != entry.id);
        if !fill_submodule(side, entry, &to.join(inside(entry)), roots)? && is_changed {
            missing.push(entry.name.clone());
        }
    }
    Ok(missing)
}

/// Scripts ask git for the top folder, the commit and its tag. Unlike a linked work tree, this
/// repository leaves no record in the real one.
fn make_repository(side: &Tree, to: &Path) -> Result<()> {
    let (real, git) = (&side.repository, Git::at(to));
    let revision = side.revision.clone().map_or_else(|| real.head(), |it| Ok(Some(it)))?;
    let is_sha256 = revision.as_ref().is_some_and(|it| it.commit.len() == 64);
    let init = ["init", "--quiet", "--template=", "--object-format=sha256"];
    git.run(&init[..3 + usize::from(is_sha256)])?;
    let Some(Revision { commit, .. }) = revision else { return Ok(()) };
    let objects = real.git_path("objects")?;
    fs_err::write(to.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    if let Ok(shallow) = std::fs::read(objects.with_file_name("shallow")) {
        fs_err::write(to.join(".git/shallow"), shallow)?;
    }
    let mut refs =
        real.git.run(&["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"])?;
    refs.extend(format!("update HEAD {commit}\n").into_bytes());
    git.run_with_input(
        &["-c", "core.hooksPath=/dev/null", "update-ref", "--no-deref", "--stdin"],
        &refs,
    )?;
    git.run(&["-c", "core.hooksPath=/dev/null", "read-tree", &commit]).map(drop)
}

/// Whether this clone has the submodule's contents.
fn fill_submodule(side: &Tree, entry: &Entry, to: &Path, roots: Roots) -> Result<bool> {
    fs_err::create_dir_all(to)?;
    let checked_out = side.repository.submodule(entry);
    let work_tree = checked_out.as_ref().map(Tree::of_work_tree).transpose()?;
    let fill =
        |tree: &Tree| Ok(copy_tree(work_tree.as_ref(), tree, to, roots, &|_| false)?.is_empty());
    if side.revision.is_none() {
        return work_tree.as_ref().map_or(Ok(false), fill);
    }
    let repository = match checked_out {
        Some(repository) => repository,
        // An empty submodule of head is empty on the base too.
        None if entry.path(&side.repository).read_dir().is_ok_and(|mut it| it.next().is_none()) => {
            return Ok(false);
        }
        // Git keeps the repository of a submodule that was removed.
        None => {
            let name = format!("modules/{}", side.repository.rooted(&entry.name));
            let root = side.repository.git_path(&name)?;
            if !root.is_dir() {
                return Ok(false);
            }
            let git = Git::at(&root).with_env("GIT_DIR", &root).with_env("GIT_WORK_TREE", to);
            Repository { git, root, folder: String::new() }
        }
    };
    match repository.find(entry.id.as_deref().unwrap_or_default())? {
        Some(revision) => fill(&Tree::of_commit(&repository, &revision)?),
        None => Ok(false),
    }
}

/// Copies a file, or a link as a link.
pub fn copy_file(from: &Path, to: &Path, roots: Roots) -> io::Result<()> {
    match from.read_link() {
        Ok(target) => symlink(&roots.retarget(from, target), to),
        Err(_) => std::fs::copy(from, to).map(drop),
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    // Windows lets only some users make links. Whatever needs one then fails, and says so.
    #[cfg(windows)]
    match link.with_file_name("").join(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
    .or(Ok(()))
}

impl Roots<'_> {
    /// The target for the copy of a link. What it found in the work tree, it finds in the copy;
    /// and what it found outside, it still finds.
    fn retarget(self, link: &Path, target: PathBuf) -> PathBuf {
        let mut absolute = link.with_file_name("");
        for part in target.components() {
            match part {
                Component::ParentDir => drop(absolute.pop()),
                part => absolute.push(part),
            }
        }
        match absolute.strip_prefix(self.real) {
            Ok(_) if target.is_relative() => target,
            Ok(inside) => self.copy.join(inside),
            Err(_) => absolute,
        }
    }
}
