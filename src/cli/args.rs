//! The command line: types only.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::evalset::Split;
use crate::report::Format;

/// Keeps eval scores honest: versions the eval set, finds leaked held-out cases, and compares
/// scores like for like.
#[derive(Parser)]
#[command(name = "heldout", version)]
#[command(
    after_help = "Start with `heldout init`. Exit status: 0 pass, 1 blocked, 2 could not check."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// How to print the report
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// The policy [default: the nearest heldout.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Only this set
    #[arg(long, global = true, value_name = "NAME")]
    pub set: Option<String>,
    /// The key of the sealed cases, or where `seal` writes a new one [default: $HELDOUT_KEY]
    #[arg(long, global = true, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the eval files, hold some cases out, and write the policy, the lock and the workflow
    Init(Init),
    /// The gate: apply every rule to the work tree
    Check(Check),
    /// Bring the lock up to date, with a new version if the set changed
    Bump(Bump),
    /// Save the cases that a set's `pull` command prints, and bump
    Pull(Pull),
    /// Show the cases that were added, removed, edited or moved
    Diff(Base),
    /// Search files for held-out cases
    Scan(Scan),
    /// Check a harness's results against the set, and stamp them
    Record(Record),
    /// Compare two results files on the open cases
    Compare(Compare),
    /// Run the eval on the base and on head, both on head's cases and graders
    Run(Run),
    /// List the open cases that head failed in the last run
    Failures,
    /// Gate a release: `check`, then run the eval and read the held-out score, once
    Release(Release),
    /// Move held-out cases to the regression split, and bump
    Retire(Retire),
    /// Hold out fresh cases, retire the oldest, and bump
    Rotate(Rotate),
    /// Encrypt the held-out cases, so that nobody without the key can read them
    Seal(Seal),
    /// Print the cases of a split, in their own format
    Export(Export),
    /// Download the model that finds reworded cases (24 MB)
    Model,
    /// Say why a rule exists and how to satisfy it
    Explain {
        /// The rule [default: list them all]
        rule: Option<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the policy or of the report
    Schema { of: Schema },
    /// Run the check as a coding agent's end-of-turn hook. It always exits with 0
    Hook(Base),
    /// Run the check as a GitHub Action (the container's entry point)
    Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Schema {
    /// heldout.toml
    Policy,
    /// What `--format json` prints
    Report,
}

#[derive(Args, Clone, Default)]
pub struct Base {
    /// Compare with the commit where head left REV [default: the default branch]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
}

#[derive(Args, Clone, Default)]
pub struct Results {
    /// The base's results [default: those of `heldout run`]
    #[arg(long, value_name = "FILE", requires = "head_results")]
    pub base_results: Option<PathBuf>,
    /// Head's results [default: those of `heldout run`]
    #[arg(long, value_name = "FILE")]
    pub head_results: Option<PathBuf>,
    /// Fail without results, if the set or a watched file changed
    #[arg(long)]
    pub require_results: bool,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub base: Base,
    #[command(flatten)]
    pub results: Results,
    /// Show how each copy differs, word by word. This prints held-out text
    #[arg(long)]
    pub reveal: bool,
}

#[derive(Args, Default)]
pub struct Bump {
    /// The cases that this change adds were tuned on: hold out none of them
    #[arg(long)]
    pub open: bool,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args)]
pub struct Scan {
    /// Files and folders; `-` is standard input [default: what `check` scans]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Search for the cases in this file, with no policy and no git. If none is marked, all count
    /// as held out
    #[arg(long, value_name = "FILE")]
    pub cases: Option<PathBuf>,
    /// Show how each copy differs, word by word. This prints held-out text
    #[arg(long)]
    pub reveal: bool,
    /// Search for the cases in other words too
    #[arg(long)]
    pub reworded: bool,
    /// Search only part I of N of the files, as one job of a matrix
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
}

#[derive(Args)]
pub struct Record {
    /// The file that the harness wrote
    pub file: PathBuf,
    /// Where to write the stamped results
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Leave out the rows of held-out cases, which only `release` reads
    #[arg(long)]
    pub open_only: bool,
    #[command(flatten)]
    pub of: ResultsOf,
}

#[derive(Args)]
pub struct Compare {
    /// The results before the change
    pub base: PathBuf,
    /// The results after it
    pub head: PathBuf,
    #[command(flatten)]
    pub of: ResultsOf,
    /// Another variant for the base, as when one file holds both sides
    #[arg(long, value_name = "NAME")]
    pub base_variant: Option<String>,
    /// The headline metric [default: the policy's, else `pass`, else `score`]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
}

/// What results are of.
#[derive(Args)]
pub struct ResultsOf {
    /// The cases in this file, with no policy and no git. Unmarked cases are open
    #[arg(long, value_name = "FILE")]
    pub cases: Option<PathBuf>,
    /// Which provider, prompt or filter to read, where results hold several
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
}

#[derive(Args, Default, PartialEq)]
pub struct Init {
    /// The files or globs of one eval set [default: look for them]
    #[arg(value_name = "CASES")]
    pub cases: Vec<PathBuf>,
    /// Write each case's split into its file, rather than only into the lock
    #[arg(long)]
    pub mark: bool,
    /// Give coding agents instructions and a hook. With a policy in place, do only this
    #[arg(long)]
    pub agents: bool,
    /// Encrypt the held-out cases, as `heldout seal` does
    #[arg(long)]
    pub seal: bool,
    /// Have this user or team review changes to the set, through CODEOWNERS
    #[arg(long, value_name = "@WHO")]
    pub owner: Option<String>,
    /// Name a field that has no usual name, as in `input=subject,body` or `expected=queue`
    #[arg(long = "field", value_name = "FIELD=NAME", value_parser = assignment)]
    pub fields: Vec<(String, String)>,
    /// Take the cases that this command prints, and keep them in CASES [default: evals/snapshot.jsonl]
    #[arg(long, value_name = "COMMAND")]
    pub pull: Option<String>,
    /// The files that define those cases
    #[arg(long, value_name = "FILES", requires = "pull", num_args = 1..)]
    pub pull_from: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Pull {
    /// Change nothing, and exit with 1 if a snapshot is out of date
    #[arg(long)]
    pub check: bool,
    /// Hold out none of the new cases, as they were tuned on
    #[arg(long, conflicts_with = "check")]
    pub open: bool,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args)]
pub struct Run {
    /// Run the commit where head left REV as the base; with `--held-out`, REV itself [default: the
    /// default branch; with `--held-out`, the last release]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Run the held-out cases too, ahead of `heldout release`
    #[arg(long)]
    pub held_out: bool,
    /// Run even what has been run before
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Args)]
pub struct Release {
    /// The candidate's name, such as the tag that it will get
    pub name: String,
    /// The version in production [default: the last release in the lock, else the latest tag]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    #[command(flatten)]
    pub results: Results,
}

#[derive(Args)]
pub struct Retire {
    /// The cases to retire
    #[arg(value_name = "ID", required_unless_present = "leaked", conflicts_with = "leaked")]
    pub ids: Vec<String>,
    /// Retire every held-out case that `check` finds to have been seen
    #[arg(long)]
    pub leaked: bool,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args)]
pub struct Rotate {
    /// A file of cases that nobody has tuned on
    #[arg(long, value_name = "FILE")]
    pub from: PathBuf,
    /// Retire no case, so that the held-out part grows
    #[arg(long)]
    pub keep: bool,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args, Default)]
pub struct Seal {
    /// Seal the cases anew: to the recipients file if that was edited, and else to a new key
    #[arg(long)]
    pub rekey: bool,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args)]
pub struct Export {
    /// The split to print; `dev,regression` is all the open cases
    #[arg(long, required = true, value_delimiter = ',')]
    pub split: Vec<Split>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (field, name) =
        text.split_once('=').ok_or("expected FIELD=NAME, such as input=question")?;
    Ok((field.to_owned(), name.to_owned()))
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
    numbers
        .filter(|(i, n)| (1..=*n).contains(i))
        .ok_or("expected I/N with I from 1 to N, such as 2/8")
}
