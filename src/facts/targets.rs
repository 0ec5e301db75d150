//! Which files are searched for leaks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail};

use super::{Exemptions, Instead};
use crate::names;
use crate::project::Project;
use crate::project::strictness::Judging;
use crate::report::Skipped;
use crate::scan::{Origin, Target, Unread, is_named_as_media};
use crate::source::{Entry, Kind, Link, Tree, Unavailable, on_disk};
use crate::wording::code;

/// The files to search, and those already known to be beyond searching.
#[derive(Default)]
pub struct Targets {
    pub list: Vec<Target>,
    pub skipped: Vec<Skipped>,
    pub unread: Vec<Unread>,
}

type Unfetched = Arc<Mutex<Vec<Unread>>>;

impl Targets {
    /// What head's own policy has searched.
    pub fn of_head(project: &Project) -> Result<Self> {
        let judging = Judging::by(&project.head.policy);
        Self::of_project(&Exemptions::of_head(project, &judging, &[])?, &judging, false)
    }

    /// Every file that git lists, and the policy's `extra`. Where `confined`, the policy comes
    /// from a stranger, and may name nothing outside the repository.
    pub fn of_project(exemptions: &Exemptions, judging: &Judging, confined: bool) -> Result<Self> {
        let mut targets = Self::default();
        let head = &exemptions.project.head;
        for entry in head.tree.entries() {
            if let Some(rest) = exemptions.rest_of(&entry.name) {
                targets.add(&entry.name, Origin::Bytes(rest));
            } else if exemptions.is_searched(&entry.name) {
                targets.add_entry(&head.tree, entry, exemptions);
            }
        }
        let mut added = BTreeSet::new();
        for pattern in judging.policy.scan.extra.iter() {
            let repository = &head.tree.repository;
            let folder = repository.path("");
            let rooted = repository.rooted(pattern);
            if confined && (rooted.starts_with("..") || Path::new(&rooted).is_absolute()) {
                targets.refuse_outsider(pattern);
                continue;
            }
            let paths = on_disk(&folder, pattern)?;
            if paths.is_empty() && head.policy.scan.extra.contains(pattern) {
                bail!(
                    "{} in `extra` matches no file. Fetch or export it before this step, or \
                     correct the path.",
                    code(pattern)
                );
            }
            for path in paths {
                let name =
                    names::join("", &names::of_path(path.strip_prefix(&folder).unwrap_or(&path)));
                let is_listed = head.tree.get(&name).is_some() && !exemptions.is_excluded(&name);
                if is_listed || !exemptions.is_foreign(&name) || !added.insert(name.clone()) {
                    continue;
                }
                match repository.follow(&path) {
                    Link::Outside if confined => targets.refuse_outsider(&name),
                    _ => targets.add_path(&name, path),
                }
            }
        }
        Ok(targets)
    }

    /// The files and folders that the user named. `-` is standard input. `instead` gives what to
    /// search in place of a file that is not searched whole.
    pub fn of_paths(paths: &[PathBuf], instead: impl Fn(&Path) -> Option<Instead>) -> Result<Self> {
        let mut targets = Self::default();
        let mut added = BTreeSet::new();
        for given in paths {
            if given.as_os_str() == "-" {
                if added.insert(given.clone()) {
                    targets.add("-", Origin::Stream(Box::new(|| Ok(Box::new(std::io::stdin())))));
                }
                continue;
            }
            if given.symlink_metadata().is_err() {
                bail!("there is no {}. Check the path.", code(given.to_string_lossy()));
            }
            for path in on_disk(given, "")? {
                let name = names::of_path(path.strip_prefix(".").unwrap_or(&path));
                match instead(&path) {
                    _ if !added.insert(PathBuf::from(&name)) => {}
                    None => targets.add_path(&name, path),
                    Some(Instead::Rest(bytes)) => targets.add(&name, Origin::Bytes(bytes)),
                    Some(Instead::Nothing(why)) if path == *given => targets.skip(&name, why),
                    Some(Instead::Nothing(_)) => {}
                }
            }
        }
        Ok(targets)
    }

    /// The base's version of each file that changed, and a list that fills during the scan with
    /// those that could not be fetched.
    pub(super) fn of_base(head: &Exemptions) -> Result<(Vec<Target>, Unfetched)> {
        let (mut targets, unavailable) = (Self::default(), Unfetched::default());
        let Some(base) = &head.project.base else { return Ok((targets.list, unavailable)) };
        let exemptions = head.of_base(&base.snapshot)?;
        for entry in base.changed.iter().filter_map(|name| base.snapshot.tree.get(name)) {
            if let Some(rest) = exemptions.rest_of(&entry.name) {
                targets.add(&entry.name, Origin::Bytes(rest));
            } else if entry.kind == Kind::File
                && exemptions.is_searched(&entry.name)
                && !is_named_as_media(&entry.name)
            {
                let (tree, list) = (Arc::clone(&base.snapshot.tree), Arc::clone(&unavailable));
                let owned = entry.clone();
                let open = move || {
                    tree.open(&owned).map_err(|error| {
                        if error.is::<Unavailable>() {
                            let why = "its version on the base is not here".to_owned();
                            let unread = Unread { file: owned.name, why, fix: error.to_string() };
                            list.lock().unwrap_or_else(PoisonError::into_inner).push(unread);
                        }
                        std::io::Error::other(error)
                    })
                };
                targets.add(&entry.name, Origin::Stream(Box::new(open)));
            }
        }
        Ok((targets.list, unavailable))
    }

    /// Keeps part `index` (from 0) of `count` parts of about equal size. Every runner that sees
    /// the same files divides them the same way.
    pub fn keep_shard(&mut self, index: usize, count: usize) {
        let size = |target: &Target| match &target.origin {
            Origin::File(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Origin::Bytes(bytes) => bytes.len() as u64,
            Origin::Stream(_) => 0,
        };
        let mut sized: Vec<_> = self.list.drain(..).map(|target| (size(&target), target)).collect();
        sized.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.name.cmp(&b.1.name)));
        let mut loads: BTreeSet<_> = (0..count.min(sized.len())).map(|shard| (0, shard)).collect();
        for (size, target) in sized {
            let (load, shard) = loads.pop_first().unwrap_or_default();
            loads.insert((load + size + 1, shard));
            self.list.extend((shard == index).then_some(target));
        }
        if index > 0 {
            self.skipped.clear();
            self.unread.clear();
        }
    }

    fn add_entry(&mut self, tree: &Tree, entry: &Entry, exemptions: &Exemptions) {
        let (name, path) = (&entry.name, entry.path(&tree.repository));
        match entry.kind {
            Kind::File => self.add(name, Origin::File(path)),
            Kind::Submodule => self.skip(name, "a submodule"),
            Kind::Absent => self.fail(
                name,
                "it is left out of this sparse checkout",
                "Check out the whole repository, or add the file to `exclude` under `[scan]`.",
            ),
            Kind::Link => match tree.repository.follow(&path) {
                Link::To { name: target, .. }
                    if tree.get(&target).is_some() && exemptions.is_searched(&target) =>
                {
                    self.skip(name, "a link to a file that is scanned");
                }
                Link::To { path, .. } if path.is_dir() => self.skip(name, "a link to a folder"),
                Link::Outside => self.refuse_outsider(name),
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
                self.skip(name, "a link to nothing");
            }
            _ => self.add(name, Origin::File(path)),
        }
    }

    fn refuse_outsider(&mut self, name: &str) {
        let fix = "Copy the file into the repository's folder, or take it out of the scan.";
        self.fail(name, "it leads out of the repository", fix);
    }

    fn add(&mut self, name: &str, origin: Origin) {
        self.list.push(Target { name: name.to_owned(), origin });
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
