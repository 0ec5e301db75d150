//! One file for each command: load, gather facts, judge, render.

mod opening;
mod production;
mod editing;

mod check;
mod action;
mod bump;
mod completions;
mod diff;
mod explain;
mod export;
mod init;
mod release;
mod retire;
mod rotate;
mod run;
mod scan;
mod schema;
mod compare;
mod record;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::cli::{Cli, Command};
use crate::output::{self, Format, terminal};
use crate::report::{Report, Verdict};
use crate::rules;

/// The exit status when the command could not do its job.
const TROUBLE: u8 = 2;

pub fn main(cli: Cli) -> ExitCode {
    execute(cli).unwrap_or_else(|error| trouble(&format!("{error:#}")))
}

fn trouble(error: &str) -> ExitCode {
    // With standard error gone too, the exit status is all there is to say.
    let _ = writeln!(std::io::stderr(), "error: {}", output::inert(error));
    ExitCode::from(TROUBLE)
}

fn execute(Cli { command, global }: Cli) -> Result<ExitCode> {
    let report = match command {
        Command::Check(args) => check::run(&global, args)?,
        Command::Bump(args) => bump::run(&global, &args)?,
        Command::Diff(args) => diff::run(&global, &args)?,
        Command::Scan(args) => scan::run(&global, &args)?,
        Command::Init(args) => init::run(&global, &args)?,
        Command::Run(args) => run::run(&global, &args)?,
        Command::Release(args) => release::run(&global, args)?,
        Command::Retire(args) => retire::run(&global, &args)?,
        Command::Rotate(args) => rotate::run(&global, &args)?,
        Command::Export(args) => return print(&export::run(&global, &args)?),
        Command::Action => return action::run(),
        Command::Completions { shell } => return print(&completions::run(shell)),
        Command::Schema { of } => return print(schema::run(of).as_bytes()),
        Command::Record(args) => record::run(&global, &args)?,
        Command::Compare(args) => compare::run(&global, &args)?,
        Command::Explain { rule } => {
            return print(explain::run(rule.as_deref(), global.format)?.as_bytes());
        }
    };
    print_report(&report, global.format)
}

/// Prints a report, and gives the exit status that its verdict calls for.
fn print_report(report: &Report, format: Format) -> Result<ExitCode> {
    let text = (format.render)(report, &rules::help());
    match format == terminal::FORMAT {
        true => write_out(anstream::stdout().lock(), text.as_bytes())?,
        false => write_out(std::io::stdout().lock(), text.as_bytes())?,
    }
    Ok(ExitCode::from(u8::from(report.verdict == Verdict::Fail)))
}

fn print(bytes: &[u8]) -> Result<ExitCode> {
    write_out(std::io::stdout().lock(), bytes).map(|()| ExitCode::SUCCESS)
}

fn write_out(mut out: impl Write, bytes: &[u8]) -> Result<()> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // A reader that has seen enough, such as `head`, does not change the verdict.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("could not write the output"),
    }
}
