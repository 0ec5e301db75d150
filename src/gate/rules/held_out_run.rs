use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::Comparison;
use crate::text::count;

pub const RULE: Rule = Rule {
    id: "held-out-run",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "Results outside a release hold rows of held-out cases.",
    reason: Reason::Plain("the held-out cases were run before a release"),
    page: "\
Whoever sees which held-out cases fail will tune on them. The rows are dropped unread. Use \
`heldout run`, or give the harness the output of `heldout export --split dev,regression`.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let Some((file, rows)) = comparison.held_out_rows.last() else { return Vec::new() };
    let both =
        if comparison.held_out_rows.len() > 1 { ", and the base's has some too" } else { "" };
    let rows = count(*rows, "row");
    let subject = if file.is_empty() { "The run" } else { "This file" };
    let message = format!("{subject} has {rows} of held-out cases{both}. They were not read.");
    let fix = "Run only the open cases until a release, as `heldout run` does.";
    let file = Some(file.clone()).filter(|file| !file.is_empty());
    vec![Finding { file, ..Finding::new(message, fix).in_set(set.name()) }]
}
