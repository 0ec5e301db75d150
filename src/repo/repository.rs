//! The repository that contains a policy: its paths, commits and history.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Entry, Git};
use crate::text::{code, paths, shell_word};

#[derive(Clone)]
pub struct Repository {
    pub git: Git,
    /// The top of the work tree, with no symbolic link in it.
    pub root: PathBuf,
    /// The policy's folder, from `root`. File names start here.
    pub folder: String,
}

/// A commit, and the repository to read it from.
#[derive(Clone)]
pub struct Revision {
    pub git: Git,
    pub commit: String,
    /// The branch or tag, where one was named.
    pub name: Option<String>,
}

/// Where a path in the work tree leads once its links are followed.
pub enum Link {
    To { name: String, path: PathBuf },
    Nowhere,
    Outside,
    Broken(std::io::Error),
}

impl Repository {
    /// The repository that holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder)
            .with_context(|| format!("could not open {}", code(folder.to_string_lossy())))?;
        let Some(root) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            bail!(
                "{} is not in a git repository. Run `git init`, or use `scan --cases` and \
                 `compare --cases`, which need none.",
                code(folder.to_string_lossy())
            );
        };
        let inside = paths::of_path(folder.strip_prefix(root)?);
        Ok(Self { git: Git::at(root), root: root.to_owned(), folder: inside })
    }

    /// Where a named file is on disk.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(self.rooted(name))
    }

    /// A file's name from the root of the repository, as git knows it.
    pub fn rooted(&self, name: &str) -> String {
        paths::join(&self.folder, name)
    }

    /// The name of a path that the user gave, if it is in the repository. It need not exist yet.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let path = std::path::absolute(path).ok()?;
        let real = match path.file_name() {
            Some(last) => dunce::canonicalize(path.parent()?).ok()?.join(last),
            None => dunce::canonicalize(&path).ok()?,
        };
        Some(paths::relative(&self.folder, &paths::of_path(real.strip_prefix(&self.root).ok()?)))
    }

    /// Follows the links in a path of the work tree, but never out of it, nor into `.git`.
    pub fn follow(&self, path: &Path) -> Link {
        match dunce::canonicalize(path) {
            Ok(path) => match path.strip_prefix(&self.root) {
                Ok(inside) if !inside.starts_with(".git") => {
                    let name = paths::relative(&self.folder, &paths::of_path(inside));
                    Link::To { name, path }
                }
                _ => Link::Outside,
            },
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Link::Nowhere,
            Err(error) => Link::Broken(error),
        }
    }

    /// The submodule's own repository, if it is checked out.
    pub fn submodule(&self, entry: &Entry) -> Option<Self> {
        let root = entry.path(self);
        root.join(".git").exists().then(|| Self {
            git: Git::at(&root),
            root,
            folder: String::new(),
        })
    }

    /// The names of what git ignores. A folder stands for all that is in it.
    pub fn ignored(&self) -> Result<Vec<String>> {
        let listing = self.git.run(&["ls-files", "-zoi", "--exclude-standard", "--directory"])?;
        let listing = String::from_utf8_lossy(&listing);
        let names = listing.split_terminator('\0').map(|path| path.trim_end_matches('/'));
        Ok(names.map(|path| paths::relative(&self.folder, path)).collect())
    }

    /// The branch that is checked out, if there is one.
    pub fn branch(&self) -> Result<Option<String>> {
        self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])
    }

    /// Where git keeps one of its own files or folders.
    pub(super) fn git_path(&self, name: &str) -> Result<PathBuf> {
        let path = self.git.ask(&["rev-parse", "--git-path", name])?;
        Ok(self.root.join(path.unwrap_or_default()))
    }

    /// The commit that is checked out. A new repository has none.
    pub fn head(&self) -> Result<Option<Revision>> {
        Ok(self.find("HEAD")?.map(|head| Revision { name: None, ..head }))
    }

    pub fn find(&self, name: &str) -> Result<Option<Revision>> {
        let commit = format!("{name}^{{commit}}");
        let found = self.git.ask(&["rev-parse", "-q", "--verify", "--end-of-options", &commit])?;
        Ok(found.map(|commit| {
            let name = (!commit.starts_with(name)).then(|| name.to_owned());
            Revision { git: self.git.clone(), commit, name }
        }))
    }

    /// The commit that the user named as the base.
    pub fn resolve(&self, name: &str) -> Result<Revision> {
        self.find(name)?.with_context(|| {
            let branch = shell_word(name.strip_prefix("origin/").unwrap_or(name));
            format!(
                "the base {} is not in this clone. Check the name, or fetch it with {}.",
                code(name),
                code(format!("git fetch origin {branch}"))
            )
        })
    }

    /// The remote's default branch, else `main`, else `master`.
    pub fn default_branch(&self) -> Result<Option<Revision>> {
        const CANDIDATES: [&str; 5] = [
            "refs/remotes/origin/HEAD",
            "refs/remotes/origin/main",
            "refs/remotes/origin/master",
            "refs/heads/main",
            "refs/heads/master",
        ];
        let format = "--format=%(refname) %(objectname) %(refname:short) %(symref:short)";
        let listing = self.git.run(&[&["for-each-ref", format], &CANDIDATES[..]].concat())?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(CANDIDATES.iter().find_map(|candidate| {
            let line =
                listing.lines().find_map(|l| l.strip_prefix(candidate)?.strip_prefix(' '))?;
            let mut words = line.split_whitespace();
            let commit = words.next()?.to_owned();
            Some(Revision { git: self.git.clone(), commit, name: words.last().map(str::to_owned) })
        }))
    }

    /// The merge base of head and `tip`. A merge in progress counts as finished.
    pub fn merge_base(&self, tip: &Revision) -> Result<Revision> {
        let mut args = vec!["merge-base", &tip.commit, "HEAD"];
        if self.is_merging()? {
            args.push("MERGE_HEAD");
        }
        let Some(commit) = self.git.ask(&args)? else {
            bail!(
                "this branch and the base {} have no commit in common in this clone. If the clone \
                 is shallow, run `git fetch --unshallow`; in a workflow, give actions/checkout \
                 `fetch-depth: 0`.",
                code(tip.name.as_ref().unwrap_or(&tip.commit))
            );
        };
        Ok(Revision { commit, ..tip.clone() })
    }

    pub(super) fn is_merging(&self) -> Result<bool> {
        let git_folder = self.root.join(".git");
        // In a linked work tree `.git` is a file, and only git knows where it leads.
        Ok(if git_folder.is_dir() {
            git_folder.join("MERGE_HEAD").exists()
        } else {
            self.find("MERGE_HEAD")?.is_some()
        })
    }

    /// Whether history is incomplete, so that a missing branch may still exist on the remote.
    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.git.ask(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    /// Whether this is a partial clone, which may have a commit but not its files.
    pub fn is_partial(&self) -> Result<bool> {
        Ok(self.git.ask(&["config", "--get-regexp", r"\.(promisor|partialclone)$"])?.is_some())
    }

    /// Stops a partial clone from fetching a missing object when it is asked about one.
    pub fn without_lazy_fetch(self) -> Self {
        Self { git: self.git.with_env("GIT_NO_LAZY_FETCH", "1"), ..self }
    }

    pub fn origin_url(&self) -> Result<Option<String>> {
        self.git.ask(&["config", "remote.origin.url"])
    }

    pub fn head_descends_from(&self, commit: &str) -> Result<bool> {
        let args = ["merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD"];
        Ok(self.git.try_run(&args).is_some())
    }

    /// Read from the commit object, because a shallow clone hides parents from other commands.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        let object = self.git.run(&["cat-file", "commit", commit])?;
        let object = String::from_utf8_lossy(&object);
        let headers = object.lines().take_while(|line| !line.is_empty());
        Ok(headers.filter_map(|line| Some(line.strip_prefix("parent ")?.to_owned())).collect())
    }

    /// The nearest tag in head's history, other than `except`.
    pub fn latest_tag(&self, except: Option<&str>) -> Result<Option<String>> {
        let exclude = format!("--exclude={}", except.unwrap_or(""));
        Ok(self.git.try_run(&["describe", "--tags", "--abbrev=0", &exclude, "HEAD"]))
    }

    /// The oldest commit in head's first-parent history that added `text` to a file.
    pub fn commit_that_added(&self, text: &str, name: &str) -> Result<Option<Revision>> {
        let (search, path) = (format!("-S{text}"), self.rooted(name));
        let log = self.git.try_run(&["log", "--first-parent", "--format=%H", &search, "--", &path]);
        let oldest = log.as_deref().and_then(|log| log.lines().last());
        oldest.map(|commit| self.resolve(commit)).transpose()
    }

    /// Whether every tracked file except this one is the same as in the checked-out commit.
    pub fn is_clean_except(&self, name: &str) -> bool {
        let path = self.rooted(name);
        self.git.run(&["diff-index", "--name-only", "-z", "HEAD", "--"]).is_ok_and(|changed| {
            changed.split(|&byte| byte == 0).all(|it| it.is_empty() || it == path.as_bytes())
        })
    }

    /// Whether git ignores a file, or would once it is written.
    pub fn ignores(&self, name: &str) -> bool {
        let path = format!("./{}", self.rooted(name));
        self.git.run(&["--no-literal-pathspecs", "check-ignore", "--quiet", "--", &path]).is_ok()
    }

    /// A file's trimmed text at a commit, if the commit has the file.
    pub fn text_at(&self, revision: &Revision, name: &str) -> Result<Option<String>> {
        let object = format!("{}:{}", revision.commit, self.rooted(name));
        Ok(revision.git.try_run(&["cat-file", "blob", &object]))
    }
}
