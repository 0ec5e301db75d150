//! A repository on the stand-in GitHub, and a job that checks it out and runs the action.
//!
//! With `HELDOUT_TEST_CONTAINER` set, the action runs in that buildah container.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::github::{GitHub, REPOSITORY, TOKEN};
use crate::support::{PROMPT, Ran, Repo, isolated, ticket};

pub const NUMBER: u64 = 7;
const RUNNER_USER: u32 = 1001;

pub struct Hosted {
    /// A developer's clone.
    pub repo: Repo,
    pub github: GitHub,
}

impl Hosted {
    /// On branch `change`, off a `main` that passes.
    pub fn new() -> Self {
        Self::of(Repo::adopted())
    }

    pub fn of(repo: Repo) -> Self {
        let github = GitHub::serving(&repo.outside("hosted"));
        let hosted = Self { repo, github };
        let format = hosted.repo.git(&["rev-parse", "--show-object-format"]);
        hosted.repo.git(&[
            "init",
            "-q",
            "--bare",
            "-b",
            "main",
            "--object-format",
            &format,
            &hosted.bare(),
        ]);
        for setting in ["uploadpack.allowAnySHA1InWant", "uploadpack.allowFilter"] {
            hosted.repo.git(&["-C", &hosted.bare(), "config", setting, "true"]);
        }
        hosted
    }

    pub fn bare(&self) -> String {
        self.repo.outside("hosted").join(REPOSITORY).to_str().unwrap().to_owned()
    }

    /// Pastes a held-out case into the prompt.
    pub fn leak(&self) -> &Self {
        self.repo.append(PROMPT, &format!("Example: {}\n", ticket(4)));
        self
    }

    pub fn id(&self, name: &str) -> String {
        self.repo.git(&["rev-parse", name])
    }

    /// Commits, and opens or updates the pull request from `change` to `main`.
    pub fn pull_request(&self) -> Job<'_> {
        self.repo.commit("Change");
        let tree = self.repo.git(&["merge-tree", "--write-tree", "main", "change"]);
        let merge =
            self.repo.git(&["commit-tree", "-p", "main", "-p", "change", "-m", "Merge", &tree]);
        let reference = format!("refs/pull/{NUMBER}/merge");
        self.repo.git(&["update-ref", &reference, &merge]);
        let repo = json!({ "full_name": REPOSITORY });
        // As on GitHub, `base.sha` does not follow the branch.
        let base = self.repo.git(&["merge-base", "main", "change"]);
        let pull = json!({
            "number": NUMBER,
            "base": { "sha": base, "ref": "main", "repo": repo },
            "head": { "sha": self.id("change"), "ref": "change", "repo": repo },
        });
        self.github.state().pulls = vec![pull.clone()];
        self.job("pull_request", &reference, json!({ "pull_request": pull }))
    }

    /// Pushes everything, and starts a job on the commit that `reference` names.
    pub fn job(&self, event: &str, reference: &str, mut payload: Value) -> Job<'_> {
        self.repo.git(&["push", "-q", "--mirror", &self.bare()]);
        payload["repository"] = json!({ "full_name": REPOSITORY, "default_branch": "main" });
        let (url, commit) = (&self.github.url, self.id(&format!("{reference}^{{commit}}")));
        let variables = [
            ("CI", "true"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_REF", reference),
            ("GITHUB_SHA", &commit),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("GITHUB_SERVER_URL", url),
            ("GITHUB_API_URL", &format!("{url}/api/v3")),
            ("GITHUB_GRAPHQL_URL", &format!("{url}/api/graphql")),
            ("INPUT_GITHUB-TOKEN", TOKEN),
            ("INPUT_CONFIG", "heldout.toml"),
            ("INPUT_BASE", ""),
            ("INPUT_REPORT", ""),
            ("no_proxy", "127.0.0.1"),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let folder = TempDir::new().unwrap();
        for mount in MOUNTS {
            std::fs::create_dir(folder.path().join(mount)).unwrap();
        }
        Job { hosted: self, folder, payload, variables, commit }
    }
}

const MOUNTS: [&str; 4] = ["workspace", "home", "workflow", "file_commands"];

pub struct Job<'a> {
    hosted: &'a Hosted,
    folder: TempDir,
    pub payload: Value,
    variables: BTreeMap<String, String>,
    commit: String,
}

impl Job<'_> {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.env(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    pub fn git(&self, args: &[&str]) -> &Self {
        Ran::of(isolated("git", &self.workspace()).args(args)).exits(0);
        self
    }

    /// What actions/checkout does, with the fetch's options and the sparse folders.
    pub fn check_out(self, commit: &str, fetch: &[&str], sparse: &[&str]) -> Self {
        self.git(&[
            "init",
            "-q",
            &format!("--object-format=sha{}", if commit.len() == 64 { 256 } else { 1 }),
        ]);
        self.git(&["remote", "add", "origin", &format!("file://{}", self.hosted.bare())]);
        self.git(&[&["fetch", "-q", "--no-tags", "origin", commit], fetch].concat());
        if !sparse.is_empty() {
            self.git(&[&["sparse-checkout", "set"], sparse].concat());
        }
        self.git(&["checkout", "-q", commit]);
        self.git(&[
            "remote",
            "set-url",
            "origin",
            &format!("{}/{REPOSITORY}", self.hosted.github.url),
        ]);
        self
    }

    /// The default checkout: one commit, and no credentials.
    pub fn checked_out(self) -> Self {
        let commit = self.commit.clone();
        self.check_out(&commit, &["--depth=1"], &[])
    }

    /// Runs the action, on the default checkout if there is nothing in the workspace yet.
    pub fn run(mut self) -> Done {
        if self.workspace().read_dir().unwrap().next().is_none() {
            self = self.checked_out();
        }
        let (folder, workspace) = (self.folder.path(), self.workspace());
        std::fs::write(folder.join("workflow/event.json"), self.payload.to_string()).unwrap();
        if workspace.metadata().unwrap().uid() == 0 {
            walk(&workspace)
                .for_each(|path| lchown(path, Some(RUNNER_USER), Some(RUNNER_USER)).unwrap());
        }
        let clone_before = contents(&workspace.join(".git"));
        let ran = Ran::of(&mut self.command());

        // These hold for every run.
        ran.never_says(TOKEN).never_says(super::github::BASIC).never_says("panicked");
        assert!(clone_before == contents(&workspace.join(".git")), "the clone was changed");
        let owner = workspace.metadata().unwrap().uid();
        for path in walk(&workspace) {
            assert_eq!(path.symlink_metadata().unwrap().uid(), owner, "{}", path.display());
        }

        let read = |name| {
            std::fs::read_to_string(folder.join("file_commands").join(name)).unwrap_or_default()
        };
        let pair =
            |line: &str| line.split_once('=').map(|(k, v)| (k.to_owned(), v.to_owned())).unwrap();
        let (summary, outputs) = (read("summary"), read("output").lines().map(pair).collect());
        Done { ran, summary, outputs, folder: self.folder }
    }

    fn command(&self) -> Command {
        let container = std::env::var("HELDOUT_TEST_CONTAINER").ok();
        let root = if container.is_some() { Path::new("/github") } else { self.folder.path() };
        let paths = [
            ("HOME", "home"),
            ("GITHUB_WORKSPACE", "workspace"),
            ("GITHUB_EVENT_PATH", "workflow/event.json"),
            ("GITHUB_STEP_SUMMARY", "file_commands/summary"),
            ("GITHUB_OUTPUT", "file_commands/output"),
        ];
        let mut variables = self.variables.clone();
        variables.extend(
            paths.map(|(name, path)| (name.to_owned(), root.join(path).display().to_string())),
        );
        let Some(container) = container else {
            let mut command = isolated(env!("CARGO_BIN_EXE_heldout"), &self.workspace());
            command.arg("action").envs(variables);
            return command;
        };
        let mut command = Command::new("buildah");
        command.args(["run", "--workingdir", "/github/workspace"]);
        for mount in MOUNTS {
            command.arg(format!(
                "--volume={}:/github/{mount}",
                self.folder.path().join(mount).display()
            ));
        }
        command.args(variables.iter().map(|(name, value)| format!("--env={name}={value}")));
        command.args([&container, "--", "/usr/local/bin/heldout", "action"]);
        command
    }
}

/// A finished job. It dereferences to the process.
pub struct Done {
    ran: Ran,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
    folder: TempDir,
}

impl std::ops::Deref for Done {
    type Target = Ran;

    fn deref(&self) -> &Ran {
        &self.ran
    }
}

impl Done {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("workspace").join(name)
    }

    #[track_caller]
    pub fn report(&self) -> crate::support::Report {
        let path = self.outputs.get("report").unwrap_or_else(|| panic!("{:#?}", self.ran));
        crate::support::Report(
            serde_json::from_slice(&std::fs::read(self.path(path)).unwrap()).unwrap(),
        )
    }

    /// The commit that the checkout was judged against.
    #[track_caller]
    pub fn base(&self) -> Value {
        self.report().set()["base"]["commit"].clone()
    }
}

fn walk(folder: &Path) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path)
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    walk(folder).map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}
