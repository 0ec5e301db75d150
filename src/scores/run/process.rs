//! A shell command that ends when it is told to, with everything that it started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::repo::{MISSING_SHELL, shell};

const POLL: Duration = Duration::from_millis(5);

/// How long a harness gets to tidy up before it is killed.
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);

/// Turns Ctrl-C and termination into a flag, so that scratch files are removed on the way out.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        let raised = Arc::clone(&flag);
        ctrlc::set_handler(move || raised.store(true, Ordering::Relaxed))?;
        Ok(Self(flag))
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Job<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub environment: BTreeMap<OsString, OsString>,
    pub timeout: Duration,
    pub output: Output,
}

/// Where both of the command's streams go. Never to standard output, which is kept for the report.
pub enum Output {
    StandardError,
    File(File),
    Nowhere,
}

impl Output {
    fn stream(&self) -> Result<Stdio> {
        Ok(match self {
            Self::StandardError => std::io::stderr().into(),
            Self::File(file) => file.try_clone()?.into(),
            Self::Nowhere => Stdio::null(),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Ending {
    /// Not zero is no failure yet: harnesses exit so when some cases fail.
    Exited(i32),
    Crashed,
    TimedOut,
    Interrupted,
}

impl Job<'_> {
    /// `started` gets the id of the command's process group, and `tick` is called while it runs.
    pub fn run(
        self,
        interrupt: &Interrupt,
        started: impl FnOnce(u32),
        mut tick: impl FnMut(),
    ) -> Result<Ending> {
        let mut command = shell(self.command, self.folder);
        command.envs(self.environment).stdout(self.output.stream()?).stderr(self.output.stream()?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().context(MISSING_SHELL)?;
        started(child.id());

        let deadline = Instant::now() + self.timeout;
        let ending = loop {
            match child.try_wait()? {
                _ if interrupt.is_raised() => break Ending::Interrupted,
                // A shell reports a command that a signal killed as 128 plus the signal.
                Some(status) => match status.code() {
                    Some(code @ (0..=128 | 160..)) => break Ending::Exited(code),
                    _ => break Ending::Crashed,
                },
                None if Instant::now() > deadline => break Ending::TimedOut,
                None => std::thread::sleep(POLL),
            }
            tick();
        };
        stop(&mut child);
        Ok(ending)
    }
}

/// Also ends what the command left running, which could go on writing results or paying a model.
fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use nix::sys::signal::{Signal, killpg};
        let group = nix::unistd::Pid::from_raw(child.id().cast_signed());
        // On Ctrl-C's signal, most harnesses still write the results that they have.
        for signal in [Signal::SIGINT, Signal::SIGTERM] {
            let deadline = Instant::now() + GRACE;
            let _ = killpg(group, signal);
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                std::thread::sleep(POLL);
            }
        }
        let _ = killpg(group, Signal::SIGKILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}
