//! `heldout init --agents`: gives each coding agent that is in use the instructions and the hook.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::project::ProjectRoot;
use crate::project::agents::{self, AGENTS, AGENTS_MD, CLAUDE_MD, GEMINI_CLI, GEMINI_MD};
use crate::repo::{Link, read_path, write};
use crate::text::{code, paths, some_of};

/// Every edit, worked out before any is made. Its methods take paths from the repository's root,
/// which is where agents look.
pub(super) struct Plan<'a> {
    root: &'a ProjectRoot,
    /// The new contents, by the file's name from the policy's folder.
    files: BTreeMap<String, Vec<u8>>,
    notes: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn of(root: &'a ProjectRoot) -> Result<Self> {
        let mut plan = Self { root, files: BTreeMap::new(), notes: Vec::new() };
        plan.add_instructions().and_then(|()| plan.add_hooks()).map_err(|error| {
            anyhow!("{}. No file was changed.", format!("{error:#}").trim_end_matches('.'))
        })?;
        Ok(plan)
    }

    /// Returns what to tell the user.
    pub fn write(self) -> Result<Vec<String>> {
        let repository = &self.root.repository;
        for (name, bytes) in &self.files {
            write::atomically(&repository.path(name), bytes)?;
        }
        let mut notes = vec![match self.files.is_empty() {
            true => "The files for coding agents need no change.".to_owned(),
            false => format!("For coding agents, wrote {}.", some_of(self.files.keys(), 10)),
        }];
        let ignored: Vec<_> = self.files.keys().filter(|name| repository.ignores(name)).collect();
        if !ignored.is_empty() {
            notes.push(format!(
                "Git ignores {}, so only this clone has that.",
                some_of(ignored, 10)
            ));
        }
        Ok([notes, self.notes].concat())
    }

    fn add_instructions(&mut self) -> Result<()> {
        let root = self.root;
        let own = [CLAUDE_MD, ".claude/CLAUDE.md"].into_iter().filter(|it| self.has(it));
        let mut own = Vec::from_iter(own);
        // Claude Code reads AGENTS.md where it has no file of its own. Gemini CLI must be told to.
        let is_told = || {
            let settings = self.read(GEMINI_CLI.settings).unwrap_or_default();
            String::from_utf8_lossy(&settings).contains(AGENTS_MD)
        };
        if GEMINI_CLI.signs.iter().any(|sign| self.has(sign)) && !is_told() {
            own.push(GEMINI_MD);
        }
        own.retain(|file| !self.leads_to_agents_md(file));
        for file in [AGENTS_MD].into_iter().chain(own) {
            let file = self.link_target(file).filter(|it| self.has(it)).unwrap_or(file.to_owned());
            self.edit(&file, |name, bytes| agents::with_block(name, bytes, root))?;
        }
        Ok(())
    }

    fn add_hooks(&mut self) -> Result<()> {
        let (root, mut hooked) = (self.root, Vec::new());
        // A team whose project is in a subfolder may start its agents there.
        let folders = BTreeSet::from(["", &root.repository.folder]);
        for agent in &AGENTS {
            for folder in &folders {
                let has = |sign: &&str| self.has(Path::new(folder).join(sign));
                let with_hook =
                    |name: &str, bytes: &[u8]| agents::with_hook(name, bytes, agent, root);
                if agent.signs.iter().any(has)
                    && self.edit(&paths::join(folder, agent.settings), with_hook)?
                {
                    hooked.push(agent.name);
                }
            }
        }
        hooked.dedup();
        self.notes.push(match hooked.is_empty() {
            true => format!(
                "No agent has the hook. Make the folder of yours ({}), and run this again.",
                some_of(AGENTS.iter().map(|agent| agent.signs[0]), AGENTS.len())
            ),
            false => format!(
                "The hook is set up for {}. It runs where `heldout` is on the `PATH`, once the agent \
                 has been restarted and trusts it.",
                hooked.join(", ")
            ),
        });
        Ok(())
    }

    /// Edits the file that a path leads to, which need not exist. False if it is not ours to edit.
    fn edit(&mut self, file: &str, edit: impl Fn(&str, &[u8]) -> Result<Vec<u8>>) -> Result<bool> {
        let repository = &self.root.repository;
        let present = Path::new(file).ancestors().find(|it| self.has(it)).unwrap_or(Path::new(""));
        let Link::To { name, .. } = repository.follow(&repository.root.join(present)) else {
            let link = code(paths::of_path(present));
            self.notes.push(format!("Left {link} alone: it links to no place in the repository."));
            return Ok(false);
        };
        let name = paths::join(&name, &paths::of_path(Path::new(file).strip_prefix(present)?));
        let name = paths::relative(&repository.folder, &repository.rooted(&name));
        let old = if self.has(file) { self.read(file)? } else { Vec::new() };
        let new = edit(&name, self.files.get(&name).unwrap_or(&old))?;
        if new != old {
            self.files.insert(name, new);
        }
        Ok(true)
    }

    fn leads_to_agents_md(&self, file: &str) -> bool {
        self.link_target(file).is_some_and(|target| target == AGENTS_MD)
            || self.read(file).is_ok_and(|bytes| agents::has_import(file, &bytes, AGENTS_MD))
    }

    /// Without symbolic links, as on Windows, git checks one out as a file that holds its target.
    fn link_target(&self, file: &str) -> Option<String> {
        let target = match self.root.repository.root.join(file).read_link() {
            Ok(target) => paths::of_path(&target),
            Err(_) => String::from_utf8(self.read(file).ok()?).ok()?,
        };
        let is_path = target.ends_with(".md") && !target.starts_with('/');
        is_path.then(|| paths::join(paths::folder_of(file), &target))
    }

    fn has(&self, file: impl AsRef<Path>) -> bool {
        self.root.repository.root.join(file).symlink_metadata().is_ok()
    }

    fn read(&self, file: &str) -> Result<Vec<u8>> {
        read_path(&self.root.repository.root.join(file))
    }
}
