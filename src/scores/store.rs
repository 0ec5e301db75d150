//! What `heldout run` leaves in `.heldout/`: a record of each run, for `check`, `release` and
//! `failures`. It is a cache, so a file that cannot be read is as good as none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cipher::Cipher;
use super::digest;
use super::results::{Classes, Scope};
use super::system::Systems;
use crate::evalset::EvalSet;
use crate::project::Project;
use crate::repo::write;

const FOLDER: &str = ".heldout/results";

/// A hosted model changes under its name, so results do not hold for long.
pub const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Both sides' results from one `heldout run`, and so from one environment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// The set's hash.
    pub hash: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub head_system: String,
    pub base_system: Option<String>,
    /// Stamped results.
    pub head: String,
    pub base: BaseResults,
    /// Whether either side's results look like an outage.
    pub is_suspect: bool,
    /// How many cases the base ran, if it failed them all and already had them.
    pub base_outage: Option<usize>,
    /// Whether the base passed the cases that the change edits or removes, by their old ids.
    pub passed_before: BTreeMap<String, bool>,
    /// Head's output for each open case that it failed, by the case's digest.
    pub failures: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum BaseResults {
    NoBase,
    Stamped(String),
    /// Only the graders changed.
    OneSystem,
    /// The command failed, and the policy has a waiver for that.
    Failed,
}

/// One set's folder.
pub struct Store<'a> {
    project: &'a Project,
    set: &'a EvalSet,
    folder: PathBuf,
}

impl<'a> Store<'a> {
    pub fn new(project: &'a Project, set: &'a EvalSet) -> Self {
        Self { project, set, folder: project.root.repository.path(FOLDER).join(set.name()) }
    }

    pub fn exists(&self) -> bool {
        self.folder.exists()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// Nothing for a file that has expired.
    pub fn read(&self, file: &str) -> Option<Vec<u8>> {
        let path = Some(self.path(file)).filter(|path| !is_expired(path))?;
        std::fs::read(path).ok()
    }

    pub fn write(&self, file: &str, bytes: &[u8]) -> Result<()> {
        write::state_folder(&self.project.root.repository)?;
        write::atomically(&self.path(file), bytes)
    }

    /// Removes what has expired, and the readable held-out results of earlier releases.
    pub fn prune(&self) {
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if is_expired(&path) || entry.file_name().as_encoded_bytes().starts_with(b"all-") {
                let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
            }
        }
    }

    /// The record of a run of head's system on the set as it is now.
    pub fn record(&self, systems: &Systems, scope: Scope, head_system: &str) -> Option<Record> {
        let bytes = self.read(&record_name(systems, scope, head_system))?;
        match scope {
            Scope::Open => serde_json::from_slice(&bytes).ok(),
            Scope::Release => Cipher::of(self.set.cases.held_out()).decrypt(&bytes),
        }
    }

    /// The last run of the open cases, whatever it was of.
    pub fn latest(&self) -> Option<Record> {
        let name = String::from_utf8(self.read("latest")?).ok()?;
        serde_json::from_slice(&self.read(&name)?).ok()
    }

    pub fn keep(&self, systems: &Systems, scope: Scope, record: &Record) -> Result<()> {
        let name = record_name(systems, scope, &record.head_system);
        if scope == Scope::Release {
            let encrypted = Cipher::of(self.set.cases.held_out()).encrypt(record)?;
            return self.write(&name, encrypted.as_bytes());
        }
        self.write(&name, &serde_json::to_vec(record)?)?;

        self.write("latest", name.as_bytes())
    }
}

fn record_name(systems: &Systems, scope: Scope, head_system: &str) -> String {
    let (set, policy) = (&systems.set.cases, &systems.head.policy);
    // Stamped results keep only those answers that are class labels.
    let labels = Classes::of(set, policy.gate.positive.as_deref()).labels;
    let key = &digest(&(&set.hash, head_system, &policy.results, labels))[..24];
    match scope {
        Scope::Open => format!("open-{key}.json"),
        Scope::Release => format!("release-{key}.txt"),
    }
}

fn is_expired(path: &Path) -> bool {
    let age = path.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age > LIFETIME)
}
