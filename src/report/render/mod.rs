//! A report, rendered for a terminal, a pull request or another program.
//!
//! Every string of a report is treated as hostile: ids, paths and reasons come from the change
//! under review, and a report that is posted for a fork was written by that fork.

mod document;
mod inert;
mod problems;
mod table;
mod scores;
mod chart;
mod layout;
mod summary;

pub mod terminal;
pub mod markdown;
mod junit;
mod sarif;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use serde::Serialize;

pub use inert::inert;
use inert::is_unsafe;
pub use problems::{FindingGroup, group_findings};

use super::{Report, RuleHelp};

const FORMATS: &[Format] =
    &[terminal::FORMAT, JSON, markdown::FORMAT, sarif::FORMAT, junit::FORMAT];

impl Default for Format {
    fn default() -> Self {
        terminal::FORMAT
    }
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        FORMATS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.help))
    }
}

/// A value of `--format`.
#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    /// Its line in `--help`.
    pub help: &'static str,
    /// Returns text that ends with a newline. Only terminal output has ANSI styles.
    pub render: fn(&Report, &[RuleHelp]) -> String,
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const JSON: Format = Format {
    name: "json",
    help: "The whole report, for scripts",
    render: |report, _| to_json(report),
};

/// JSON that is safe to print in a CI log, and that parses to exactly the same value.
pub fn to_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("reports have only string keys");
    // Both a hash sign and an unsafe character can only be inside a string, where escapes work.
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.replace("##[", r"##\u005b").chars() {
        if c != '\n' && is_unsafe(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_escaped_without_loss() {
        let text = "##[error]\n::error::\u{9b}\u{202e}";
        let json = to_json(&text);
        assert_eq!(json, "\"##\\u005berror]\\n::error::\\u009b\\u202e\"\n");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
