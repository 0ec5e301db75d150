//! What the runner tells a step through its environment, and the files through which a step answers.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The runner drops a summary of over 1 MiB whole.
pub const SUMMARY_BYTES: usize = 1_000_000;

/// The runner sets what is absent to the empty string.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| {
        format!("`{name}` is not set. `heldout action` runs in GitHub Actions; elsewhere, run `heldout check`.")
    })
}

pub fn ensure_present() -> Result<()> {
    required("GITHUB_EVENT_NAME").map(drop)
}

pub fn enter_workspace() -> Result<()> {
    let workspace = variable("GITHUB_WORKSPACE").unwrap_or(".".to_owned());
    std::env::set_current_dir(workspace).context("could not open `GITHUB_WORKSPACE`")
}

/// Gives a folder to the workspace's owner. A container runs as root, and a file of root's stops
/// the next checkout on a runner that is kept.
pub fn hand_over(folder: &Path) -> Result<()> {
    #[cfg(unix)]
    if folder.exists() {
        use std::os::unix::fs::{MetadataExt, lchown};

        let owner = fs_err::metadata(".")?;
        for entry in walkdir::WalkDir::new(folder).follow_root_links(false) {
            let entry = entry?;
            if entry.metadata()?.uid() == 0 {
                lchown(entry.path(), Some(owner.uid()), Some(owner.gid()))?;
            }
        }
    }
    Ok(())
}

pub fn write_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub fn set_output(name: &str, value: &str) -> Result<()> {
    // A second line would set another output.
    ensure!(!value.contains(['\r', '\n']), "the output `{name}` would have a line end in it");
    append("GITHUB_OUTPUT", &format!("{name}={value}\n"))
}

fn append(file_variable: &str, text: &str) -> Result<()> {
    if let Some(path) = variable(file_variable) {
        fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(text.as_bytes())?;
    }
    Ok(())
}
