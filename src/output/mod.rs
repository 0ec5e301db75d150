//! A report, drawn for a terminal, a pull request or another program.
//!
//! Every string of a report is treated as hostile: ids, paths and reasons come from the change
//! under review, and a report that is posted for a fork was written by that fork.

mod document;
mod inert;
mod terminal;
mod markdown;
mod problems;
mod scores;
mod changes;
mod headline;
mod layout;
mod json;
mod junit;
mod sarif;

use crate::report::Report;

pub use inert::inert;
pub use json::to_json;
pub use problems::{Spot, spots};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Human,
    /// The whole report, for scripts
    Json,
    /// The pull request comment
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a CI server's test view
    Junit,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The rules, which SARIF describes.
    pub rules: Vec<RuleHelp>,
}

#[derive(Clone, Copy, Debug)]
pub struct RuleHelp {
    pub id: &'static str,
    pub summary: &'static str,
    /// The rule's page, in Markdown.
    pub help: &'static str,
}

/// GitHub refuses a comment of over 65,536 characters. The rest is room for the marker.
pub const COMMENT_BYTES: usize = 60_000;

/// The report as text that ends in a line end. `Human` carries ANSI styles.
pub fn render(report: &Report, format: Format, options: &Options) -> String {
    match format {
        Format::Human => terminal::draw(&layout::document(report)),
        Format::Json => to_json(report),
        Format::Markdown => markdown_within(report, COMMENT_BYTES),
        Format::Sarif => to_json(&sarif::log(report, &options.rules)),
        Format::Junit => junit::suites(report),
    }
}

/// The report as Markdown, with its lists cut short enough to fit.
pub fn markdown_within(report: &Report, bytes: usize) -> String {
    markdown::draw(&layout::document(report), bytes)
}

/// What stands in a report's place when there is none, as Markdown.
pub fn markdown_of_failure(error: &str) -> String {
    markdown::draw(&layout::failure(error), COMMENT_BYTES)
}
