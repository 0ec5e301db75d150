//! A temporary bare repository, for fetching commits without changing the user's clone.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Git, Repository};

pub struct ScratchRepository {
    pub git: Git,
    folder: PathBuf,
}

impl ScratchRepository {
    /// Creates an empty repository under `parent`, with the same hash function as `commit`.
    pub fn create(
        parent: &Path,
        origin: &str,
        commit: &str,
        mut settings: Vec<(String, String)>,
    ) -> Result<Self> {
        let folder = tempfile::tempdir_in(parent)?.keep();
        let fixed = [
            ("fetch.negotiationAlgorithm", "noop"),
            ("maintenance.auto", "false"),
            // End a transfer that stalls for a minute.
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "60"),
        ];
        settings.extend(fixed.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let git = Git::at(&folder).with_config(settings);
        let format = format!("--object-format=sha{}", if commit.len() == 64 { 256 } else { 1 });
        git.run(&["init", "--quiet", "--bare", "--template=", &format])?;
        git.run(&["remote", "add", "--", "origin", origin])?;
        Ok(Self { git, folder })
    }

    /// Fetches the commits of both histories, without trees or files.
    pub fn fetch_history(&self, tip: &str, head: &str) -> Result<()> {
        self.fetch(&["--filter=tree:0", "--", "origin", &format!("{tip}:refs/tip"), head])
    }

    /// The merge base of `head` and the tip that [`Self::fetch_history`] fetched.
    pub fn merge_base(&self, head: &str) -> Result<Option<String>> {
        self.git.ask(&["merge-base", "refs/tip", head])
    }

    /// Fetches one commit and its trees, without files.
    pub fn fetch_trees(&self, commit: &str) -> Result<()> {
        self.fetch(&["--depth=1", "--filter=blob:none", "--", "origin", commit])
    }

    /// Reads objects from `clone` where it has them, so that they need not be fetched.
    pub fn share_objects_of(&self, clone: &Repository) -> Result<()> {
        let (list, objects) =
            (self.folder.join("objects/info/alternates"), clone.git_path("objects")?);
        Ok(fs_err::write(list, objects.as_os_str().as_encoded_bytes())?)
    }

    /// Fetches, in one request, the files of `commit` that differ from those of `head`.
    pub fn fetch_changed_files(&self, commit: &str, head: &str) -> Result<()> {
        let diff = ["diff-tree", "-r", "--no-renames", "--diff-filter=DMT", commit, head];
        let changes = self.git.run(&diff)?;
        let changes = String::from_utf8_lossy(&changes);
        let files = changes.lines().filter(|change| !change.starts_with(":160000"));
        let blobs: Vec<_> = files.filter_map(|change| change.split(' ').nth(2)).collect();
        if !blobs.is_empty() {
            let options = ["--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin"];
            let args = [&["fetch"], &options[..], &["origin"]].concat();
            self.git.run_with_input(&args, blobs.join("\n").as_bytes())?;
        }
        Ok(())
    }

    fn fetch(&self, args: &[&str]) -> Result<()> {
        self.git.run(&[&["fetch", "--quiet", "--no-tags"], args].concat()).map(drop)
    }
}
