//! Drives the real binary in real git repositories.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Unlike each other, so that none is a near copy of another.
const TICKETS: [(&str, &str); 20] = [
    ("The invoice for April lists two seats although only one person works here.", "billing"),
    ("A courier left my parcel at a bakery that has since closed down.", "shipping"),
    ("Every export to a spreadsheet crashes halfway through the progress bar.", "technical"),
    ("Why did my yearly plan renew three weeks ahead of the agreed date?", "billing"),
    ("Tracking has shown the same warehouse scan since the public holiday.", "shipping"),
    ("Dark mode makes the toolbar icons vanish on a second monitor.", "technical"),
    ("Our accountant needs the tax number printed on last quarter's receipts.", "billing"),
    ("The box arrived soaked and the manuals inside are unreadable pulp.", "shipping"),
    ("Notifications keep ringing at night despite the quiet hours setting.", "technical"),
    ("You debited a cancelled card and the bank fined me for the bounce.", "billing"),
    ("Could the driver ring the side door, as the front gate stays locked?", "shipping"),
    ("Search returns nothing whenever a customer's surname has an apostrophe.", "technical"),
    ("A promotional coupon vanished from the basket right before payment.", "billing"),
    ("Customs is holding the crate because a declaration form went missing.", "shipping"),
    ("Uploading photographs from a tablet rotates each of them sideways.", "technical"),
    ("Please switch us from monthly direct debit to a purchase order.", "billing"),
    ("Only two of the four chairs were on the pallet that came yesterday.", "shipping"),
    ("Calendar sync duplicates recurring meetings after daylight saving ends.", "technical"),
    ("The refund you promised in spring never reached my statement.", "billing"),
    ("We moved offices, so redirect the pending delivery to the harbour branch.", "shipping"),
];

/// The input of case `T-0nn`, from 1 to 20.
pub fn ticket(number: usize) -> &'static str {
    TICKETS[number - 1].0
}

pub fn label(number: usize) -> &'static str {
    TICKETS[number - 1].1
}

pub fn id(number: usize) -> String {
    format!("T-{number:03}")
}

/// Twenty cases, `T-001` to `T-020`. Every fourth is held out.
pub fn cases() -> Vec<Value> {
    let case = |number| {
        let split = if number % 4 == 0 { "held-out" } else { "dev" };
        json!({"id": id(number), "input": ticket(number), "expected": label(number), "split": split})
    };
    (1..=TICKETS.len()).map(case).collect()
}

/// A made-up sentence that shares next to nothing with that of any other seed.
pub fn invented(seed: u64) -> String {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut letter = |from: &[u8]| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(from[(state >> 33) as usize % from.len()])
    };
    let mut word = || (0..3).flat_map(|_| [letter(b"bdfgklmnprstvz"), letter(b"aeiou")]).collect();
    (0..10).map(|_| word()).collect::<Vec<String>>().join(" ")
}

pub fn jsonl(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

pub const POLICY: &str = "[sets.support]\ncases = [\"evals/cases.jsonl\"]\n";
pub const CASES: &str = "evals/cases.jsonl";
pub const PROMPT: &str = "prompts/system.md";

/// A scratch folder, usually a git repository.
pub struct Repo {
    scratch: TempDir,
}

impl Repo {
    /// An empty folder with no git.
    pub fn folder() -> Self {
        let repo = Self { scratch: TempDir::new().unwrap() };
        std::fs::create_dir(repo.root()).unwrap();
        repo
    }

    /// An empty repository on `main`.
    pub fn empty() -> Self {
        let repo = Self::folder();
        repo.git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// On branch `change`, off a `main` that passes with [`cases`] at version 1.
    pub fn adopted() -> Self {
        Self::adopted_with(POLICY, &cases())
    }

    pub fn adopted_with(policy: &str, cases: &[Value]) -> Self {
        let repo = Self::empty();
        repo.write("heldout.toml", policy).write(CASES, jsonl(cases));
        repo.write(PROMPT, "Name the queue for the ticket.\n").write("CODEOWNERS", "* @owner\n");
        repo.heldout(&["bump"]).exits(0);
        repo.commit("Adopt heldout").branch("change");
        repo
    }

    pub fn root(&self) -> PathBuf {
        self.scratch.path().join("repo")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// A path beside the repository and outside it.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    /// Puts a file's contents in the store of Git LFS, and returns the pointer to commit.
    pub fn write_in_lfs(&self, name: &str, contents: &str) -> String {
        use sha2::Digest;
        let id = hex::encode(sha2::Sha256::digest(contents));
        self.write(&format!(".git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]), contents);
        self.write(".gitattributes", format!("{name} filter=lfs -text\n"));
        format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize {}\n",
            contents.len()
        )
    }

    pub fn append(&self, name: &str, text: &str) -> &Self {
        self.write(name, self.read(name) + text)
    }

    /// Replaces text that must be there.
    pub fn replace(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}:\n{text}");
        self.write(name, text.replace(old, new))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn remove(&self, name: &str) -> &Self {
        std::fs::remove_file(self.path(name)).unwrap();
        self
    }

    /// What git printed. It must succeed.
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).exits(0).stdout.trim().to_owned()
    }

    pub fn try_git(&self, args: &[&str]) -> Ran {
        Ran::of(isolated("git", &self.root()).args(args))
    }

    pub fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self
    }

    /// Starts a branch here and switches to it.
    pub fn branch(&self, name: &str) -> &Self {
        self.git(&["checkout", "-q", "-B", name]);
        self
    }

    /// Commits, makes that the tip of `main`, and stays on the branch.
    pub fn land(&self) -> &Self {
        self.commit("Land a change").git(&["branch", "-f", "main", "HEAD"]);
        self
    }

    /// The binary, ready for more arguments, variables or another folder.
    pub fn command(&self) -> Command {
        isolated(env!("CARGO_BIN_EXE_heldout"), &self.root())
    }

    pub fn heldout(&self, args: &[&str]) -> Ran {
        Ran::of(self.command().args(args))
    }

    /// The JSON report of a command that must give one.
    pub fn report(&self, args: &[&str]) -> Report {
        let ran = Ran::of(self.command().args(["--format", "json"]).args(args));
        let json: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"));
        ran.exits(i32::from(json["verdict"] == "fail"));
        Report(json)
    }

    pub fn check(&self) -> Report {
        self.report(&["check"])
    }
}

/// A command that neither the developer's git settings nor CI's variables can reach.
pub fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["GIT", "INPUT_", "RUNNER_", "CI", "BUILD", "HELDOUT_KEY"]
            .iter()
            .any(|p| name.to_string_lossy().starts_with(p))
        {
            command.env_remove(name);
        }
    }
    command.current_dir(folder).envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_AUTHOR_NAME", "Test"),
        ("GIT_AUTHOR_EMAIL", "test@example.com"),
        ("GIT_COMMITTER_NAME", "Test"),
        ("GIT_COMMITTER_EMAIL", "test@example.com"),
        ("NO_COLOR", "1"),
        // A model that the developer has downloaded must not change a result.
        ("HELDOUT_MODEL", "/no/model"),
    ]);
    command
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.has(text), "{text:?} is not in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.has(text), "{text:?} is in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// A JSON report. Index it like the JSON.
#[derive(Debug)]
pub struct Report(pub Value);

impl std::ops::Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Report {
    pub fn findings(&self) -> &[Value] {
        self["findings"].as_array().unwrap()
    }

    /// The findings' rules must be exactly these, in order.
    #[track_caller]
    pub fn finds(&self, rules: &[&str]) -> &Self {
        let found: Vec<_> = self.findings().iter().map(|f| f["rule"].as_str().unwrap()).collect();
        assert_eq!(found, rules, "{:#}", self["findings"]);
        self
    }

    /// The first finding of a rule.
    #[track_caller]
    pub fn finding(&self, rule: &str) -> &Value {
        let found = self.findings().iter().find(|finding| finding["rule"] == rule);
        found.unwrap_or_else(|| panic!("no {rule} in {:#}", self["findings"]))
    }

    /// The first set.
    pub fn set(&self) -> &Value {
        &self["sets"][0]
    }
}

/// In the finding's message or its fix.
#[track_caller]
pub fn assert_says(finding: &Value, text: &str) {
    let said = format!("{} {}", finding["message"], finding["fix"]);
    assert!(said.contains(text), "{said}");
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
