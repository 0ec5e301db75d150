//! The results files that the user named.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::results::{Results, Stamp};
use super::watch::source_of;
use crate::evalset::CaseSet;
use crate::policy::SetPolicy;
use crate::project::Project;
use crate::repo::read_path;
use crate::text::paths;

#[derive(Clone)]
pub struct ResultsFile {
    /// As messages give it.
    name: String,
    path: PathBuf,
    /// Its name in the repository, and that of the file it was recorded from, where they lie there.
    pub in_repository: Vec<String>,
}

/// The files that the user named. Without any, the results are those of `heldout run`.
#[derive(Default)]
pub struct ResultsFiles {
    pub base: Option<ResultsFile>,
    pub head: Option<ResultsFile>,
    /// Their names in the repository. They are neither watched nor searched for leaks.
    pub names: Vec<String>,
}

impl ResultsFile {
    fn new(project: &Project, name: String, path: PathBuf) -> Self {
        // A pipe can be read only once.
        let file = path.is_file().then(|| File::open(&path).ok()).flatten();
        let stamp = file.and_then(|file| Stamp::read(BufReader::new(file)));
        let source = stamp.and_then(|stamp| source_of(&project.head, stamp));
        let own = project.root.repository.name_of(&path);
        Self { name, path, in_repository: own.into_iter().chain(source).collect() }
    }

    pub(super) fn read(&self, set: &CaseSet, policy: &SetPolicy) -> Result<Results> {
        Results::read(&self.name, &read_path(&self.path)?, set, policy)
    }
}

impl ResultsFiles {
    pub fn new(project: &Project, base: Option<&Path>, head: Option<&Path>) -> Self {
        let file = |path: &Path| ResultsFile::new(project, paths::of_path(path), path.to_owned());
        let (base, head) = rayon::join(|| base.map(file), || head.map(file));
        let names = base.iter().chain(&head).flat_map(|file| file.in_repository.clone()).collect();
        Self { base, head, names }
    }
}
