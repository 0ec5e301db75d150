//! One side's scratch checkout, and the files that are laid over it for one run of the harness.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::shared::{Shared, mirror_packages};
use crate::evalset::{EvalSet, edit};
use crate::project::Project;
use crate::repo::{self, Roots, Tree};
use crate::scores::system::Side;
use crate::text::{code, paths};

/// Each by its name from the policy's folder. Of two for one name, the later counts.
pub type Overlay = Vec<(String, Change)>;

#[derive(Clone)]
pub enum Change {
    Write(Arc<[u8]>, Option<Permissions>),
    Remove,
    /// Links to the work tree's file or folder, unless the checkout has its own.
    Link,
    /// The same for `node_modules`, package by package.
    LinkPackages,
}

pub struct Checkout<'a> {
    project: &'a Project,
    side: Side,
    pub root: PathBuf,
    /// The policy's folder in it.
    pub folder: PathBuf,
    /// What the overlay has replaced, in order: each path, and where its old contents wait.
    replaced: Vec<(PathBuf, PathBuf)>,
    aside: PathBuf,
}

impl<'a> Checkout<'a> {
    /// Only chooses the place.
    pub fn new(project: &'a Project, side: Side, scratch: &Path) -> Self {
        let repository = &project.root.repository;
        let parent = scratch.join(if side == Side::Base { "base" } else { "head" });
        // Some tools name a project after its folder.
        let root = parent.join(repository.root.file_name().unwrap_or("repository".as_ref()));
        let (folder, aside) = (root.join(&repository.folder), parent.with_extension("aside"));
        Self { project, side, root, folder, replaced: Vec::new(), aside }
    }

    /// Returns the names of the files whose contents this clone lacks.
    pub fn fill(&self, shared: &Shared) -> Result<Vec<String>> {
        let head = &self.project.head.tree;
        let base = self.project.base.as_ref().filter(|_| self.side == Side::Base);
        let tree = base.map_or(head, |base| &base.snapshot.tree);
        let missing = repo::check_out(head, tree, &self.root, &|entry| shared.has(entry))?;
        [&self.folder, &self.aside].into_iter().try_for_each(fs_err::create_dir_all)?;
        Ok(missing)
    }

    pub fn roots(&self) -> Roots<'_> {
        Roots { real: &self.project.root.repository.root, copy: &self.root }
    }

    /// Takes the last overlay off, and puts this one on.
    pub fn apply(&mut self, overlay: &Overlay) -> Result<()> {
        while let Some((path, old)) = self.replaced.pop() {
            let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
            if old.symlink_metadata().is_ok() {
                fs_err::create_dir_all(path.with_file_name(""))?;
                fs_err::rename(old, path)?;
            }
        }
        overlay.iter().try_for_each(|(name, change)| self.change(name, change))
    }

    fn change(&mut self, name: &str, change: &Change) -> Result<()> {
        let (path, real) = (self.place_of(name)?, self.project.root.repository.path(name));
        let exists = path.symlink_metadata().is_ok();
        if exists && matches!(change, Change::Link | Change::LinkPackages) {
            return Ok(());
        }
        let old = self.aside.join(self.replaced.len().to_string());
        if exists {
            fs_err::rename(&path, &old)?;
        }
        self.replaced.push((path.clone(), old));
        if !matches!(change, Change::Remove) {
            fs_err::create_dir_all(path.with_file_name(""))?;
        }
        match change {
            Change::Write(bytes, permissions) => {
                fs_err::write(&path, bytes)?;
                permissions.clone().map_or(Ok(()), |it| fs_err::set_permissions(&path, it))?;
            }
            // A harness may take each folder for a case.
            Change::Remove => repo::write::remove_empty_folders(&path, &self.folder),
            Change::Link => repo::symlink(&real, &path)?,
            Change::LinkPackages => mirror_packages(&real, &path, self.roots())?,
        }
        Ok(())
    }

    /// Where a named file goes: through the checkout's links, but never out of the checkout.
    fn place_of(&self, name: &str) -> Result<PathBuf> {
        let place = self.root.join(self.project.root.repository.rooted(name));
        if let Some(real) = dunce::canonicalize(&place).ok().filter(|it| it.starts_with(&self.root))
        {
            return Ok(real);
        }
        let existing = place.ancestors().skip(1).find(|above| above.exists()).unwrap_or(&self.root);
        if !dunce::canonicalize(existing)?.starts_with(&self.root) {
            bail!("{} is behind a link out of the repository. Commit the file itself.", code(name));
        }
        Ok(place)
    }

    /// A path for a new file that has the same neighbours as a case file, since harnesses find a
    /// case's attachments from there. Beside the real file, a harness's glob would find it too.
    pub fn place_beside(&self, case_file: &str, view: &Path) -> Result<PathBuf> {
        let rooted = self.project.root.repository.rooted(case_file);
        let (mut real, mut copy) = (self.root.clone(), view.to_owned());
        for part in rooted.split('/') {
            fs_err::create_dir_all(&copy)?;
            for entry in real.read_dir().into_iter().flatten().flatten() {
                if entry.file_name() != part {
                    repo::symlink(&entry.path(), &copy.join(entry.file_name()))?;
                }
            }
            real.push(part);
            copy.push(part);
        }
        Ok(copy)
    }
}

/// What gives one side only these of head's cases, at their own paths.
pub fn with_cases(project: &Project, side: Side, set: &EvalSet, keep: &[bool]) -> Result<Overlay> {
    let head = &project.head.tree;
    let mut files: Files = set.files_with(head, keep)?.into_iter().collect();
    if let Some(base) = project.base.as_ref().filter(|_| side == Side::Base) {
        for name in set.files.cases.iter().filter(|name| base.changed.contains(*name)) {
            if !files.contains_key(name)
                && set.policy.sealed.as_deref() != Some(paths::folder_of(name))
            {
                files.insert(name.clone(), head.read_named(name)?);
            }
        }
        let old = project.base_of(set).map(|old| &**old);
        fit_to_base(&mut files, set, old, &base.snapshot.tree)?;
    }
    Ok(files.into_iter().map(|file| change_of(project, file)).collect())
}

/// Each file's new bytes, or `None` if it must go.
type Files = BTreeMap<String, Option<Vec<u8>>>;

/// Makes head's case files fit the base, which keeps its own prompts and may know other paths.
fn fit_to_base(files: &mut Files, set: &EvalSet, old: Option<&EvalSet>, base: &Tree) -> Result<()> {
    let gone = old.into_iter().flat_map(|old| old.files.cases.difference(&set.files.cases));
    let gone: BTreeSet<_> = gone.collect();
    let had_prompts =
        |name: &String| old.is_some_and(|it| it.files.non_case_text.contains_key(name));
    let moved = gone.iter().find(|name| had_prompts(name));
    for name in set.files.non_case_text.keys() {
        let own = base.get(name).or_else(|| base.get(moved?));
        if let (Some(own), Some(Some(bytes))) = (own, files.get_mut(name)) {
            *bytes = edit::transplant(name, &base.read(own)?, bytes, &set.policy.fields)?;
        }
    }
    let Some(old) = old.filter(|_| !gone.is_empty()) else { return Ok(()) };

    // The base's script may know the cases by their old path.
    let added: Vec<_> = files.iter().filter(|(name, _)| base.get(name).is_none()).collect();
    if let (&[old_name], [(name, bytes)]) = (&Vec::from_iter(&gone)[..], &added[..])
        && Path::new(old_name).extension() == Path::new(name).extension()
    {
        files.insert((*old_name).clone(), (*bytes).clone());
        return Ok(());
    }
    // What the base's own files would show is not to be run, and may be held out.
    let emptied = old.files_with(base, &vec![false; old.cases.len()])?;
    for (name, bytes) in emptied.into_iter().filter(|(name, _)| gone.contains(name)) {
        let bytes = bytes.filter(|_| had_prompts(&name));
        files.insert(name, bytes);
    }
    Ok(())
}

/// What leaves a side only these of the cases that it has itself.
pub fn with_own_cases(
    project: &Project,
    tree: &Tree,
    set: &EvalSet,
    keep: &[bool],
) -> Result<Overlay> {
    Ok(set.files_with(tree, keep)?.into_iter().map(|file| change_of(project, file)).collect())
}

/// What gives the base head's graders, policy and lock.
pub fn with_graders(project: &Project, set: &EvalSet) -> Result<Overlay> {
    let (head, root) = (&project.head.tree, &project.root);
    let Some(base) = &project.base else { return Ok(Vec::new()) };
    // A link may lead to a file that changed.
    let may_differ =
        |name: &&String| base.changed.contains(*name) || root.repository.path(name).is_symlink();
    let names =
        set.files.graders.iter().chain([&root.policy_file, &root.lock_file]).filter(may_differ);
    let files = names.map(|name| Ok(change_of(project, (name.clone(), head.read_named(name)?))));
    let mut overlay = files.collect::<Result<Overlay>>()?;

    // The base's `run` line may know a grader by its old name.
    let old = project.base_of(set).into_iter().flat_map(|old| &old.files.graders);
    let gone: Vec<_> = old.filter(|name| head.get(name).is_none()).collect();
    let is_new =
        |name: &String| set.files.graders.contains(name) && base.snapshot.tree.get(name).is_none();
    let added: Vec<_> = overlay.iter().filter(|(name, _)| is_new(name)).collect();
    if let ([old_name], [(_, change)]) = (&gone[..], &added[..]) {
        overlay.push(((*old_name).clone(), change.clone()));
    }
    Ok(overlay)
}

/// A grader may be a script, so it keeps its permissions.
fn change_of(project: &Project, (name, bytes): (String, Option<Vec<u8>>)) -> (String, Change) {
    let permissions =
        project.root.repository.path(&name).metadata().ok().map(|it| it.permissions());
    (name, bytes.map_or(Change::Remove, |bytes| Change::Write(bytes.into(), permissions)))
}
