//! Runs git and the shell, and reads blobs through one long-lived `git cat-file`.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use anyhow::{Context, Result, bail};

/// A hook or a rebase sets these for its own repository, which may not be ours.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

pub const MISSING_SHELL: &str =
    "could not start `sh`. On Windows, run heldout from Git Bash, which provides it";
const MISSING_GIT: &str = "could not start `git`. Install it, and put it on the PATH";

/// A handle on one repository. It is not `Debug`, because its environment may hold a token.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl Git {
    /// `folder` is the top of a work tree, or a bare repository.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), environment: Vec::new() }
    }

    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Passes settings through the environment, so that a token is in no argument and no file.
    pub(super) fn with_config(mut self, settings: Vec<(String, String)>) -> Self {
        let inherited = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
        let first = inherited.trim().parse().unwrap_or(0);
        self = self.with_env("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
        for (number, (key, value)) in (first..).zip(settings) {
            self = self.with_env(format!("GIT_CONFIG_KEY_{number}"), key);
            self = self.with_env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = command_in(&self.folder, "git");
        // In a container the checkout belongs to another user, and git-lfs may be absent.
        let trusted = format!("safe.directory={}", self.folder.display());
        command
            .args(["-c", &trusted, "-c", "core.fsmonitor=false", "-c", "filter.lfs.required=false"])
            .args(args)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .envs(self.environment.iter().map(|(name, value)| (name, value)));
        command
    }

    /// What the command printed. Its failure is an error.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        Ok(self.output(args)?.stdout)
    }

    /// Like [`Self::run`], with the command's warnings too.
    pub(super) fn output(&self, args: &[&str]) -> Result<Output> {
        succeeded(args, self.command(args).output().context(MISSING_GIT)?)
    }

    /// Like [`Self::run`], with `input` on the command's standard input.
    pub(super) fn run_with_input(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = self.command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context(MISSING_GIT)?;
        let mut stdin = child.stdin.take().context("git has no standard input")?;
        let output = std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output()
        })?;
        Ok(succeeded(args, output)?.stdout)
    }

    /// The trimmed output, or None for exit status 1, which is how git answers "no". Any other
    /// failure is an error, in git's words.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        match self.command(args).output().context(MISSING_GIT)? {
            output if output.status.code() == Some(1) => Ok(None),
            output => Ok(Some(trimmed(&succeeded(args, output)?.stdout))),
        }
    }

    /// Like [`Self::ask`], for a command whose "no" cannot be told from its failure.
    pub fn try_run(&self, args: &[&str]) -> Option<String> {
        self.run(args).ok().map(|output| trimmed(&output))
    }
}

/// A line of the policy, such as `run`, as a command in this folder.
pub fn shell(line: &str, folder: &Path) -> Command {
    let mut command = command_in(folder, "sh");
    command.args(["-c", line]);
    command
}

/// It has no input, and git finds its repository from the folder alone.
fn command_in(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.current_dir(folder).stdin(Stdio::null());
    command
}

fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim().to_owned()
}

fn succeeded(args: &[&str], output: Output) -> Result<Output> {
    if !output.status.success() {
        let command = args.iter().find(|arg| **arg != "-c" && !arg.contains('='));
        bail!("`git {}` failed: {}", command.unwrap_or(&""), trimmed(&output.stderr));
    }
    Ok(output)
}

/// One git process that answers any number of requests.
pub(super) struct BlobReader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    pub fn start(git: &Git) -> io::Result<Self> {
        let mut command = git.command(&["cat-file", "--batch"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, output })
    }

    /// Asks for a blob and returns its size. Its bytes, then a line feed, are to be read next.
    fn request(&mut self, id: &str) -> io::Result<u64> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.trim_end().rsplit_once(" blob ").and_then(|(_, size)| size.parse().ok());
        size.ok_or_else(|| io::Error::other("git does not have its contents"))
    }

    /// Reads a blob into memory. One over `max_bytes` is streamed, and the stream keeps the process.
    pub fn read(mut self, id: &str, max_bytes: u64) -> io::Result<Blob> {
        let size = self.request(id)?;
        if size > max_bytes {
            return Ok(Blob::Large(BlobStream { reader: self, remaining: size }));
        }
        let mut bytes = vec![0; size as usize + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Blob::Small(bytes, self))
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        // It may be in the middle of a blob that is no longer needed.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(super) enum Blob {
    /// The bytes, and the process, ready for the next request.
    Small(Vec<u8>, BlobReader),
    Large(BlobStream),
}

pub(super) struct BlobStream {
    reader: BlobReader,
    remaining: u64,
}

impl Read for BlobStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = (&mut self.reader.output).take(self.remaining).read(buffer)?;
        if read == 0 && self.remaining > 0 && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.remaining -= read as u64;
        Ok(read)
    }
}
