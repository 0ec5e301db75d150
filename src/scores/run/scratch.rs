//! The folder that holds a run's checkouts. It goes when heldout ends, however that happens.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::repo::MISSING_SHELL;

/// Waits for heldout to close its pipe, which the system does even for a process that is killed.
/// The last line names the harness that is still running, and where its results are to be saved.
const WATCHDOG: &str = r#"
trap '' HUP INT TERM
while IFS= read -r line; do last=$line; done
group=${last%% *} saved=${last#* }
if [ -n "$group" ]; then kill -9 "-$group"; fi
if [ -n "$saved" ]; then rm -rf "$saved"; mkdir -p "${saved%/*}"; mv "$1/results" "$saved"; fi
rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }
"#;

pub struct Scratch {
    pub folder: PathBuf,
    watchdog: Child,
}

impl Scratch {
    pub fn create() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        // It holds cases and settings, which other users of the machine may not read.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let temporary = builder.prefix("heldout-run-").tempdir()?;
        let folder = dunce::canonicalize(temporary.path())?;
        let mut command = Command::new("sh");
        command.args(["-c", WATCHDOG, "heldout-watchdog"]).arg(&folder);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let watchdog = command.spawn().context(MISSING_SHELL)?;
        let _ = temporary.keep();
        Ok(Self { folder, watchdog })
    }

    /// The folder that the harness writes its results in.
    pub fn results(&self) -> PathBuf {
        self.folder.join("results")
    }

    /// Says what to stop, and where to save the results, should heldout be killed from now on.
    pub fn guard(&self, process_group: Option<u32>, saved: Option<&Path>) {
        let group = process_group.filter(|_| cfg!(unix)).map(|group| group.to_string());
        let saved = saved.and_then(Path::to_str).filter(|path| !path.contains('\n'));
        if let Some(mut pipe) = self.watchdog.stdin.as_ref() {
            let line = format!("{} {}\n", group.unwrap_or_default(), saved.unwrap_or_default());
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.guard(None, None);
        // Waiting closes the pipe first.
        let _ = self.watchdog.wait();
    }
}
