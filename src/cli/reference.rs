//! The commands that print reference text: `explain`, `schema` and `completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use schemars::generate::SchemaSettings;

use super::args::{Cli, Schema};
use crate::gate::rules::{self, RULES, Rule};
use crate::policy::Policy;
use crate::report::{self, Format, Level, Report, markdown};

const INTRODUCTION: &str = "\
# Rules

An error blocks, and a warning does not. `[rules]` in [the policy](policy.md) changes a level, and \
`[[allow]]` waives one finding. `heldout explain RULE` prints a rule's section of this page.
";

pub(super) fn explain(rule: Option<&str>, format: Format) -> Result<String> {
    let markdown = format == markdown::FORMAT;
    Ok(match rule.map(rules::find).transpose()? {
        Some(rule) if markdown => page(rule),
        Some(rule) => {
            let text =
                format!("{} ({})\n\n{}\n\n{}\n", rule.id, level(rule), rule.summary, rule.page);
            wrap(&text)
        }
        None if markdown => {
            RULES.iter().fold(INTRODUCTION.to_owned(), |text, it| text + "\n" + &page(it))
        }
        None => {
            let row = |rule: &Rule| format!("{:20}{:9}{}\n", rule.id, level(rule), rule.summary);
            RULES.iter().map(row).collect()
        }
    })
}

fn page(rule: &Rule) -> String {
    format!("## {}\n\n({}) **{}** {}\n", rule.id, level(rule), rule.summary, rule.page)
}

fn level(rule: &Rule) -> &'static str {
    match rule.level {
        Level::Error => "error",
        Level::Warning => "warning",
    }
}

pub(super) fn schema(of: Schema) -> String {
    // Draft 7 is the newest that editors' TOML support reads.
    let settings = SchemaSettings::draft07();
    report::to_json(&match of {
        Schema::Report => {
            settings.for_serialize().into_generator().into_root_schema_for::<Report>().to_value()
        }
        Schema::Policy => {
            let mut schema = settings.into_generator().into_root_schema_for::<Policy>().to_value();
            // To the policy's types, a rule is any string.
            let ids =
                serde_json::json!({ "enum": RULES.iter().map(|rule| rule.id).collect::<Vec<_>>() });
            schema["properties"]["rules"]["propertyNames"] = ids.clone();
            schema["definitions"]["Waiver"]["properties"]["rule"] = ids;
            schema
        }
    })
}

pub(super) fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "heldout", &mut script);
    script
}

/// Breaks each line at spaces, to fit a terminal of 80 columns.
fn wrap(text: &str) -> String {
    let mut wrapped = String::new();
    let mut column = 0;
    for word in text.split_inclusive([' ', '\n']) {
        if column > 0 && column + word.trim_end().chars().count() > 80 {
            wrapped.truncate(wrapped.trim_end_matches(' ').len());
            wrapped.push('\n');
            column = 0;
        }
        wrapped.push_str(word);
        column = if word.ends_with('\n') { 0 } else { column + word.chars().count() };
    }
    wrapped
}
