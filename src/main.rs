use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    heldout::commands::main(heldout::cli::Cli::parse())
}
