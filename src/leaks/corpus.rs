//! Which files are searched for leaks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};

use super::Definitions;
use super::scan::{Files, Origin, Skipped, Target, Unread, is_named_as_media, may_be_absent};
use crate::repo::write::is_in_state_folder;
use crate::repo::{Entry, EntryKind, Globs, Link, Revision, Tree, Unavailable, on_disk};
use crate::text::{code, paths};

/// Which files of a tree are searched.
pub struct Scope<'a> {
    pub tree: &'a Arc<Tree>,
    /// A file is excluded when all of these match it.
    pub exclude: Vec<Globs>,
    /// The policy, the lock, case files and results. Each has its text that is not cases, if any.
    pub exempt: BTreeMap<&'a str, Option<&'a [u8]>>,
    pub definitions: Vec<Definitions>,
}

/// What to search in place of a file that the user named.
pub enum Replacement {
    /// Nothing, for this reason.
    Skip(&'static str),
    /// The part of the file that is not cases.
    Text(Vec<u8>),
}

impl Scope<'_> {
    /// Whether the whole file is searched.
    pub fn includes(&self, name: &str) -> bool {
        !self.is_exempt(name) && !self.is_excluded(name)
    }

    /// With this, naming a file finds what a whole scan would find in it.
    pub fn replacement(&self, path: &Path) -> Option<Replacement> {
        let name = self.tree.repository.name_of(path)?;
        match self.non_case_text(&name) {
            Some(text) => Some(Replacement::Text(text)),
            _ if self.is_exempt(&name) => Some(Replacement::Skip("cases, or heldout's own")),
            _ => self.is_excluded(&name).then_some(Replacement::Skip("excluded by the policy")),
        }
    }

    fn is_excluded(&self, name: &str) -> bool {
        self.exclude.iter().all(|globs| globs.matches(name))
    }

    fn is_exempt(&self, name: &str) -> bool {
        // A file that someone commits under `.heldout/` is not heldout's own.
        let is_tracked = || self.tree.get(name).is_some_and(|entry| entry.tracked);
        self.exempt.contains_key(name) || (is_in_state_folder(name) && !is_tracked())
    }

    fn non_case_text(&self, name: &str) -> Option<Vec<u8>> {
        let text = (*self.exempt.get(name)?)?;
        (!self.is_excluded(name)).then(|| text.to_vec())
    }
}

/// The files to search, and those that are already known to be unsearchable.
#[derive(Default)]
pub struct Corpus<'a> {
    pub(super) targets: Vec<Target>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) unread: Vec<Unread>,
    /// The folders of the submodules that are searched, each with its slash.
    pub(super) submodules: Vec<String>,
    pub definitions: Vec<Definitions>,
    /// Lists the files that may name any case. It is called only if an id is found.
    pub files_with_ids: Option<Box<dyn FnOnce() -> BTreeSet<String> + Send + 'a>>,
    /// The files that are searched for rewordings too.
    pub reworded: Option<Box<Files<'a>>>,
}

/// Fills, during a search, with the files that could not be fetched from a commit.
pub(super) type Unfetched = Arc<Mutex<Vec<Unread>>>;

impl Corpus<'_> {
    /// Every file that git lists, in submodules too.
    pub fn of_work_tree(scope: &Scope) -> Self {
        let mut corpus = Self::default();
        corpus.add_tree(scope.tree, "", scope);
        corpus
    }

    fn add_tree(&mut self, tree: &Tree, folder: &str, scope: &Scope) {
        for entry in tree.entries() {
            let name = format!("{folder}{}", entry.name);
            if let Some(text) = scope.non_case_text(&name) {
                self.add(&name, Origin::Bytes(text));
            } else if scope.includes(&name) {
                self.add_entry(&name, entry, tree, scope);
            }
        }
    }

    /// Adds the files that the policy's `extra` names. Returns the patterns that match none.
    pub fn add_extra<'p>(
        &mut self,
        scope: &Scope,
        patterns: &'p [String],
        trust: Trust,
    ) -> Result<Vec<&'p String>> {
        let (repository, is_confined) = (&scope.tree.repository, trust == Trust::Untrusted);
        let folder = repository.path("");
        let names = self.targets.iter().map(|target| &target.name);
        let in_submodules =
            names.filter(|name| self.submodules.iter().any(|it| name.starts_with(it)));
        let (mut added, mut unmatched) = (BTreeSet::from_iter(in_submodules.cloned()), Vec::new());
        for pattern in patterns {
            let rooted = repository.rooted(pattern);
            if is_confined && (rooted.starts_with("..") || Path::new(&rooted).is_absolute()) {
                self.fail_outside(pattern);
                continue;
            }
            let found = on_disk(&folder, pattern)?;
            unmatched.extend(found.is_empty().then_some(pattern));
            for path in found {
                let inside = path.strip_prefix(&folder).unwrap_or(&path);
                let name = paths::join("", &paths::of_path(inside));
                let is_listed = scope.tree.get(&name).is_some() && !scope.is_excluded(&name);
                if is_listed || scope.is_exempt(&name) || !added.insert(name.clone()) {
                    continue;
                }
                match repository.follow(&path) {
                    Link::Outside if is_confined => self.fail_outside(&name),
                    _ => self.add_path(&name, path),
                }
            }
        }
        Ok(unmatched)
    }

    /// The files and folders that the user named. `-` is standard input.
    pub fn of_paths(
        named: &[PathBuf],
        replacement: impl Fn(&Path) -> Option<Replacement>,
    ) -> Result<Self> {
        let mut corpus = Self::default();
        let mut added = BTreeSet::new();
        for given in named {
            if given.as_os_str() == "-" {
                if added.insert(given.clone()) {
                    corpus.add("-", Origin::Stream(Box::new(|| Ok(Box::new(std::io::stdin())))));
                }
                continue;
            }
            if given.symlink_metadata().is_err() {
                bail!("there is no {}. Check the path.", code(given.to_string_lossy()));
            }
            for path in on_disk(given, "")? {
                let name = paths::of_path(path.strip_prefix(".").unwrap_or(&path));
                match replacement(&path) {
                    _ if !added.insert(PathBuf::from(&name)) => {}
                    None => corpus.add_path(&name, path),
                    Some(Replacement::Text(bytes)) => corpus.add(&name, Origin::Bytes(bytes)),
                    Some(Replacement::Skip(why)) if path == *given => corpus.skip(&name, why),
                    Some(Replacement::Skip(_)) => {}
                }
            }
        }
        Ok(corpus)
    }

    /// A commit's version of the named files.
    pub(super) fn of_commit(scope: &Scope, names: &BTreeSet<String>) -> (Self, Unfetched) {
        let mut corpus = Self { definitions: scope.definitions.clone(), ..Self::default() };
        let unfetched = Unfetched::default();
        for (name, tree, entry) in find_in_commit(scope.tree, "", names) {
            if let Some(text) = scope.non_case_text(name) {
                corpus.add(name, Origin::Bytes(text));
            } else if entry.kind == EntryKind::File
                && scope.includes(name)
                && !is_named_as_media(name)
            {
                let (file, list) = (name.clone(), Arc::clone(&unfetched));
                let open = move || {
                    tree.open(&entry).map_err(|error| {
                        if error.is::<Unavailable>() && !may_be_absent(&file) {
                            let why = "its version on the base is not here".to_owned();
                            let unread = Unread { file, why, fix: error.to_string() };
                            list.lock().unwrap_or_else(PoisonError::into_inner).push(unread);
                        }
                        std::io::Error::other(error)
                    })
                };
                corpus.add(name, Origin::Stream(Box::new(open)));
            }
        }
        (corpus, unfetched)
    }

    pub fn remove(&mut self, name: &str) {
        self.targets.retain(|target| target.name != name);
    }

    /// Keeps part `index` (from 0) of `count` parts of about equal size. Every runner that sees
    /// the same files divides them the same way.
    pub fn keep_shard(&mut self, index: usize, count: usize) {
        let size = |target: &Target| match &target.origin {
            Origin::File(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Origin::Bytes(bytes) => bytes.len() as u64,
            Origin::Stream(_) => 0,
        };
        let mut sized: Vec<_> =
            self.targets.drain(..).map(|target| (size(&target), target)).collect();
        sized.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.name.cmp(&b.1.name)));
        let mut loads: BTreeSet<_> = (0..count.min(sized.len())).map(|shard| (0, shard)).collect();
        for (size, target) in sized {
            let (load, shard) = loads.pop_first().unwrap_or_default();
            loads.insert((load + size + 1, shard));
            self.targets.extend((shard == index).then_some(target));
        }
        if index > 0 {
            self.skipped.clear();
            self.unread.clear();
        }
    }

    /// `owner` is the tree that lists the entry, which may be a submodule's.
    fn add_entry(&mut self, name: &str, entry: &Entry, owner: &Tree, scope: &Scope) {
        let (tree, path) = (scope.tree, entry.path(&owner.repository));
        match entry.kind {
            EntryKind::File => self.add(name, Origin::File(path)),
            EntryKind::Submodule if !entry.tracked => self.skip(name, "another repository"),
            EntryKind::Submodule => {
                match owner.repository.submodule(entry).map(|it| Tree::of_work_tree(&it)) {
                    None => self.skip(name, "a submodule that is not checked out"),
                    Some(Ok(submodule)) => {
                        self.submodules.push(format!("{name}/"));
                        self.add_tree(&submodule, &format!("{name}/"), scope);
                    }
                    Some(Err(_)) => self.fail(
                        name,
                        "it is a submodule whose files git could not list",
                        "Run `git submodule update --init`, or add it to `exclude` under `[scan]`.",
                    ),
                }
            }
            EntryKind::Absent => self.fail(
                name,
                "it is left out of this sparse checkout",
                "Check out the whole repository, or add the file to `exclude` under `[scan]`.",
            ),
            EntryKind::Link => match tree.repository.follow(&path) {
                Link::To { name: target, .. }
                    if tree.get(&target).is_some() && scope.includes(&target) =>
                {
                    self.skip(name, "a link to a file that is scanned");
                }
                Link::To { path, .. } if path.is_dir() => self.skip(name, "a link to a folder"),
                Link::Outside => self.fail_outside(name),
                _ => self.add_path(name, path),
            },
        }
    }

    fn add_path(&mut self, name: &str, path: PathBuf) {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => self.fail(
                name,
                "it is a link to a folder",
                "Name the folder that it leads to instead.",
            ),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                let fix = "Fetch or mount the data, or add the link to `exclude` under `[scan]`.";
                match may_be_absent(name) {
                    true => self.skip(name, "a link to media or weights that are not here"),
                    false => self.fail(name, "it is a link to something that is not here", fix),
                }
            }
            _ => self.add(name, Origin::File(path)),
        }
    }

    fn fail_outside(&mut self, name: &str) {
        let fix = "Copy the file into the repository's folder, or take it out of the scan.";
        self.fail(name, "it leads out of the repository", fix);
    }

    fn add(&mut self, name: &str, origin: Origin) {
        self.targets.push(Target { name: name.to_owned(), origin });
    }

    fn skip(&mut self, name: &str, why: &str) {
        self.skipped.push(Skipped { file: name.to_owned(), why: why.to_owned() });
    }

    fn fail(&mut self, name: &str, why: &str, fix: &str) {
        self.unread.push(Unread {
            file: name.to_owned(),
            why: why.to_owned(),
            fix: fix.to_owned(),
        });
    }
}

/// The named files of a commit, and of its submodules' commits where this clone has those.
fn find_in_commit<'n>(
    tree: &Arc<Tree>,
    folder: &str,
    names: &'n BTreeSet<String>,
) -> Vec<(&'n String, Arc<Tree>, Entry)> {
    let find = |name: &'n String| {
        Some((name, Arc::clone(tree), tree.get(name.strip_prefix(folder)?)?.clone()))
    };
    let mut found = Vec::from_iter(names.iter().filter_map(find));
    for entry in tree.entries().iter().filter(|entry| entry.kind == EntryKind::Submodule) {
        let folder = format!("{folder}{}/", entry.name);
        if names.iter().any(|name| name.starts_with(&folder))
            && let Some((repository, commit)) =
                tree.repository.submodule(entry).zip(entry.id.clone())
            && let revision = (Revision { git: repository.git.clone(), commit, name: None })
            && let Ok(submodule) = Tree::of_commit(&repository, &revision)
        {
            found.extend(find_in_commit(&Arc::new(submodule), &folder, names));
        }
    }
    found
}

/// Who wrote the policy.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Trust {
    #[default]
    Trusted,
    /// Anyone who can open a pull request. It may name nothing outside the repository.
    Untrusted,
}
