//! What both sides get from outside git: installed packages, local settings, the files that
//! `share` names, and the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::checkout::{Change, Checkout, Overlay};
use crate::policy::SetPolicy;
use crate::project::Project;
use crate::repo::{self, Entry, EntryKind, Roots, on_disk, write};
use crate::scores::digest;
use crate::scores::system::decides_scores;
use crate::text::{code, paths};

/// A file is a local setting if a part of its name, between the dots, is one of these.
const SETTINGS: &[&str] = &[
    "env",
    "envrc",
    "npmrc",
    "netrc",
    "vars",
    "pnp",
    "local",
    "secret",
    "secrets",
    "credentials",
    "python-version",
    "tool-versions",
];

/// A shared file over this size is known by its size and time, and not by its contents.
const LARGEST_HASHED: u64 = 1 << 28;

pub struct Shared<'a> {
    project: &'a Project,
    /// Folders of installed packages, and other repositories that lie in the work tree.
    tools: BTreeSet<String>,
    settings: BTreeMap<String, Vec<u8>>,
    /// Whatever else git ignores.
    pub left_out: Vec<String>,
}

impl<'a> Shared<'a> {
    pub fn find(project: &'a Project) -> Result<Self> {
        let repository = &project.root.repository;
        let mut shared = Self {
            project,
            tools: BTreeSet::new(),
            settings: BTreeMap::new(),
            left_out: Vec::new(),
        };
        for name in repository.ignored()? {
            let is_noise = write::is_in_state_folder(&name) || name.contains("cache");
            if !shared.add(&name) && !is_noise {
                shared.left_out.push(name);
            }
        }
        // Not every repository ignores them.
        let mut seen = BTreeSet::new();
        for entry in project.head.tree.entries().iter().filter(|entry| !entry.tracked) {
            let folders = entry.name.match_indices('/').map(|(at, _)| &entry.name[..at]);
            for name in folders.chain([&*entry.name]) {
                let is_untracked = || project.head.tree.under(name).iter().all(|it| !it.tracked);
                if shared.tools.contains(name)
                    || seen.insert(name) && is_untracked() && shared.add(name)
                {
                    break;
                }
            }
            if entry.kind == EntryKind::Submodule && !shared.has(entry) {
                shared.tools.insert(entry.name.clone());
            }
        }
        Ok(shared)
    }

    /// Whether it is a tool folder or a setting.
    fn add(&mut self, name: &str) -> bool {
        let path = self.project.root.repository.path(name);
        let own = paths::own_name(name);
        let is_environment = ["pyvenv.cfg", "conda-meta"].iter().any(|it| path.join(it).exists());
        if path.is_dir()
            && (is_environment || ["node_modules", ".venv", ".pixi", ".yarn"].contains(&own))
        {
            return self.tools.insert(name.to_owned());
        }
        // `env.py` is code, and `secrets.md` may be a prompt.
        let is_setting = own.split('.').any(|part| SETTINGS.contains(&part))
            && !["py", "js", "ts", "md", "txt"]
                .iter()
                .any(|end| own.rsplit('.').next() == Some(end));
        let contents =
            (is_setting && path.is_file()).then(|| repo::read_path(&path).ok()).flatten();
        contents.map(|bytes| self.settings.insert(name.to_owned(), bytes)).is_some()
    }

    /// Whether an untracked file is part of this, and so not of head alone.
    pub fn has(&self, entry: &Entry) -> bool {
        let name = &entry.name;
        let mut folders = name.match_indices('/').map(|(at, _)| &name[..at]).chain([&**name]);
        !entry.tracked
            && (self.settings.contains_key(name) || folders.any(|it| self.tools.contains(it)))
    }

    /// Settings are copied, so that no edit to them reaches a run that has begun.
    pub fn overlay(&self, policy: &SetPolicy) -> Result<Overlay> {
        let settings = self
            .settings
            .iter()
            .map(|(name, it)| (name.clone(), Change::Write(it[..].into(), None)));
        let tools = self.tools.iter().filter_map(|name| match name.ends_with("node_modules") {
            true => Some((name.clone(), Change::LinkPackages)),
            // An installer would write through the link, into the user's own environment.
            false if installs_packages(policy) && self.is_environment(name) => None,
            false => Some((name.clone(), Change::Link)),
        });
        let named = self.named_by(policy)?.into_iter().map(|name| (name, Change::Link));
        Ok(settings.chain(tools).chain(named).collect())
    }

    fn is_environment(&self, name: &str) -> bool {
        self.project.root.repository.path(name).join("pyvenv.cfg").exists()
    }

    /// What `share` names, without the files that git tracks: each side has its own of those.
    fn named_by(&self, policy: &SetPolicy) -> Result<Vec<String>> {
        let (repository, tree) = (&self.project.root.repository, &self.project.head.tree);
        let (mut waiting, mut names) = (Vec::new(), Vec::new());
        for pattern in policy.share.iter() {
            let literal = Some(repository.path(pattern)).filter(|path| path.exists());
            let paths = literal
                .map_or_else(|| on_disk(&repository.path(""), pattern), |it| Ok(vec![it]))?;
            let found: Vec<_> = paths.iter().filter_map(|path| repository.name_of(path)).collect();
            if found.is_empty() {
                bail!(
                    "{} in `share` matches no file of the repository's folder. Fetch or build it before this step, or correct the path.",
                    code(pattern)
                );
            }
            waiting.extend(found);
        }
        while let Some(name) = waiting.pop() {
            if tree.under(&name).iter().all(|entry| !entry.tracked) {
                names.push(name);
            } else if tree.get(&name).is_none() {
                for child in fs_err::read_dir(repository.path(&name))? {
                    waiting.push(paths::join(&name, &child?.file_name().to_string_lossy()));
                }
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// Stands for all of this that may decide a score.
    pub fn digest(&self, policy: &SetPolicy) -> Result<String> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((
                name.into_string().ok().filter(|name| decides_scores(policy, name))?,
                value.into_encoded_bytes(),
            ))
        });
        let (repository, mut files) = (&self.project.root.repository, Vec::new());
        for name in self.named_by(policy)? {
            files.extend(on_disk(&repository.path(&name), "")?);
        }
        let of_file =
            |path: &std::path::PathBuf| (repository.name_of(path), digest_of_file(path).ok());
        let files: Vec<_> = files.par_iter().map(of_file).collect();
        Ok(digest(&(BTreeMap::from_iter(variables), &self.settings, files)))
    }
}

fn digest_of_file(path: &Path) -> std::io::Result<String> {
    let metadata = path.metadata()?;
    if metadata.len() > LARGEST_HASHED || !metadata.is_file() {
        return Ok(format!("{} {:?}", metadata.len(), metadata.modified()?));
    }
    repo::sha256_of(path)
}

/// Whether the `run` line installs each side's own packages.
pub fn installs_packages(policy: &SetPolicy) -> bool {
    let words = policy.run_words().collect::<Vec<_>>();
    let is_uv = words.windows(2).any(|two| two == ["uv", "run"]) && !words.contains(&"--no-sync");
    is_uv && std::env::var_os("UV_NO_SYNC").is_none()
        || words.iter().any(|word| ["install", "ci", "sync", "venv"].contains(word))
}

/// A `node_modules` of links. A workspace's own packages then lead into the checkout, and an
/// installer that clears the folder removes only links.
pub fn mirror_packages(real: &Path, copy: &Path, roots: Roots) -> Result<()> {
    fs_err::create_dir(copy)?;
    for entry in fs_err::read_dir(real)? {
        let (entry, is_elsewhere) = (entry?, real.is_symlink());
        let (name, to) = (entry.file_name(), copy.join(entry.file_name()));
        let is_scope = name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
        match entry.file_type()? {
            kind if kind.is_dir() && is_scope => mirror_packages(&entry.path(), &to, roots)?,
            kind if kind.is_dir() || kind.is_symlink() && is_elsewhere => {
                repo::symlink(&entry.path(), &to)?
            }
            _ => repo::copy_file(&entry.path(), &to, roots)?,
        }
    }
    Ok(())
}

/// The variables to change, so that none leads a side to the work tree's code. `python` is the
/// folder of the start-up file that does the same for editable installs.
pub fn environment(
    project: &Project,
    checkout: &Checkout,
    python: &Path,
) -> BTreeMap<OsString, OsString> {
    let (repository, roots) = (&project.root.repository, checkout.roots());
    let is_tracked = |name: String| {
        let mut sides = project.sides();
        repository.rooted(&name).is_empty()
            || sides.any(|it| it.tree.under(&name).iter().any(|it| it.tracked))
    };
    let moved = |path: &Path| {
        let real = dunce::canonicalize(path).ok().filter(|_| path.is_absolute())?;
        let inside = real.strip_prefix(roots.real).ok()?;
        is_tracked(paths::relative(&repository.folder, &paths::of_path(inside)))
            .then(|| roots.copy.join(inside).components().collect())
    };
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os().filter(|(name, _)| name != "HOME") {
        let old: Vec<_> = std::env::split_paths(&value).collect();
        let new: Vec<_> =
            old.iter().map(|path| moved(path).unwrap_or_else(|| path.clone())).collect();
        if let Some(value) = (new != old).then(|| std::env::join_paths(new).ok()).flatten() {
            variables.insert(name, value);
        }
    }
    let own =
        variables.remove(&OsString::from("PYTHONPATH")).or_else(|| std::env::var_os("PYTHONPATH"));
    let folders = [python.to_owned()].into_iter().chain(own.iter().flat_map(std::env::split_paths));
    variables.extend(std::env::join_paths(folders).map(|value| ("PYTHONPATH".into(), value)));
    let for_python = [
        ("HELDOUT_PYTHON", python),
        ("HELDOUT_WORK_TREE", roots.real),
        ("HELDOUT_CHECKOUT", roots.copy),
    ];
    variables.extend(for_python.map(|(name, path)| (name.into(), path.into())));
    // A script's `uv run` would point the user's own environment at the checkout.
    if checkout.folder.join(".venv").is_symlink() {
        variables.insert("UV_NO_SYNC".into(), "1".into());
    }
    variables
}
