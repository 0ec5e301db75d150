//! The command line: reads the arguments, runs the command, and prints its report.

mod args;
mod open;
mod editing;
mod bump;
mod key;

mod check;
mod action;
mod init;
mod agents;
mod hook;
mod model;
mod pull;
mod retire;
mod rotate;
mod run;
mod seal;
mod reference;
mod compare;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

pub use args::Cli;
use args::Command;

use crate::gate::rules;
use crate::report::{self, Format, Report, Verdict, terminal};

/// The exit status when the command could not do its job.
const EXIT_ERROR: u8 = 2;

pub fn main(cli: Cli) -> ExitCode {
    execute(cli).unwrap_or_else(|error| exit_with_error(&format!("{error:#}")))
}

/// Prints help, or what is wrong with the arguments.
pub fn usage(error: clap::Error) -> ExitCode {
    let _ = error.print();
    ExitCode::from(if error.use_stderr() && !hook::is_called() { EXIT_ERROR } else { 0 })
}

fn exit_with_error(error: &str) -> ExitCode {
    // With standard error gone too, the exit status is all there is to say.
    let _ = writeln!(std::io::stderr(), "error: {}", report::inert(error));
    ExitCode::from(EXIT_ERROR)
}

fn execute(Cli { command, global }: Cli) -> Result<ExitCode> {
    key::take(&command, &global)?;
    let report = match command {
        Command::Check(args) => check::check(&global, args)?,
        Command::Bump(args) => bump::run(&global, &args)?,
        Command::Pull(args) => pull::run(&global, &args)?,
        Command::Diff(args) => check::diff(&global, &args)?,
        Command::Scan(args) => check::scan(&global, &args)?,
        Command::Init(args) => init::run(&global, &args)?,
        Command::Seal(args) => seal::run(&global, &args)?,
        Command::Run(args) => run::run(&global, &args)?,
        Command::Failures => run::failures(&global)?,
        Command::Release(args) => check::release(&global, args)?,
        Command::Retire(args) => retire::run(&global, &args)?,
        Command::Rotate(args) => rotate::run(&global, &args)?,
        Command::Export(args) => return print(&check::export(&global, &args)?),
        Command::Hook(base) => return Ok(hook::run(&global, &base)),
        Command::Model => return print(model::download()?.as_bytes()),
        Command::Action => return action::run(),
        Command::Completions { shell } => return print(&reference::completions(shell)),
        Command::Schema { of } => return print(reference::schema(of).as_bytes()),
        Command::Record(args) => compare::record(&global, &args)?,
        Command::Compare(args) => compare::compare(&global, &args)?,
        Command::Explain { rule } => {
            return print(reference::explain(rule.as_deref(), global.format)?.as_bytes());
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
