//! `heldout explain`: the rules' pages. docs/rules.md is its Markdown for all of them.

use anyhow::Result;

use crate::output::{Format, markdown};
use crate::report::Level;
use crate::rules::{self, RULES, Rule};

const INTRODUCTION: &str = "\
# Rules

An error blocks, and a warning does not. `[rules]` in [the policy](policy.md) changes a level, and \
`[[allow]]` waives one finding. `heldout explain RULE` prints a rule's section of this page.
";

pub(super) fn run(rule: Option<&str>, format: Format) -> Result<String> {
    let markdown = format == markdown::FORMAT;
    Ok(match rule.map(rules::find).transpose()? {
        Some(rule) if markdown => page(rule),
        Some(rule) => {
            let text =
                format!("{} ({})\n\n{}\n\n{}\n", rule.id, level(rule), rule.summary, rule.page);
            textwrap::fill(
                &text,
                textwrap::Options::new(80).word_splitter(textwrap::WordSplitter::NoHyphenation),
            )
        }
        None if markdown => {
            let row = |rule: &Rule| {
                format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, level(rule), rule.summary)
            };
            let rows: String = RULES.iter().map(row).collect();
            let pages: String = RULES.iter().map(|rule| format!("\n{}", page(rule))).collect();
            format!("{INTRODUCTION}\n| Rule | Level | Fires when |\n|---|---|---|\n{rows}{pages}")
        }
        None => {
            let row = |rule: &Rule| format!("{:20}{:9}{}\n", rule.id, level(rule), rule.summary);
            RULES.iter().map(row).collect()
        }
    })
}

fn page(rule: &Rule) -> String {
    format!("## {}\n\n{}\n", rule.id, rule.page)
}

fn level(rule: &Rule) -> &'static str {
    match rule.level {
        Level::Error => "error",
        Level::Warning => "warning",
    }
}
