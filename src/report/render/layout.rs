//! Turns a report into a document, in the order that a reviewer needs: the decision, errors, each
//! set with its changes and scores, then warnings.

use super::document::{Block, Text, Tone};
use super::{problems, scores};
use crate::report::{
    CaseChange, Changes, Command, Finding, Level, Reason, Report, RuleHelp, Scanned, SetReport,
    Verdict, Waived,
};
use crate::text::{code, count, some_of};

/// Up to this many skipped files need no list.
const MAX_FILES_IN_FOOTER: usize = 2;

pub fn document(report: &Report, rules: &[RuleHelp]) -> Vec<Block> {
    let headline = headline(report, rules);
    let has_headline = headline.is_some();
    let mut notes = notes(&report.notes);
    // Findings that the base has too are collapsed, unless they block.
    let is_old = |finding: &Finding| finding.new == Some(false);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|f| f.level == Level::Error);
    let (old_warnings, warnings): (Vec<_>, Vec<_>) = warnings.into_iter().partition(|f| is_old(f));
    let (old_waived, waived): (Vec<_>, Vec<_>) =
        report.waived.iter().partition(|w| is_old(&w.finding));
    let (sets, details) = sets(report, !errors.is_empty(), has_headline);

    let mut blocks = Vec::from_iter(headline);
    if !has_headline {
        // Where a command gives no decision, its notes are the main content.
        blocks.append(&mut notes);
    }
    blocks.extend(problems::blocks(&errors, rules));
    blocks.extend(sets);
    blocks.extend(problems::blocks(&warnings, rules));
    if report.unlisted > 0 {
        let more = count(report.unlisted, "more finding");
        blocks.push(Block::Paragraph(format!("Not listed: {more}.").into()));
    }
    blocks.extend(waivers(&waived));
    blocks.extend(details);
    blocks.extend(preexisting(
        old_warnings.len(),
        "warning",
        problems::blocks(&old_warnings, rules),
    ));
    blocks.extend(preexisting(
        old_waived.len(),
        "waived finding",
        Vec::from_iter(waivers(&old_waived)),
    ));
    blocks.extend(report.scanned.iter().flat_map(|scanned| skipped(scanned, report.command)));
    blocks.extend(notes);
    blocks.extend(footer(report));
    blocks
}

/// Notes in a row that begin with "- " are one list.
pub fn notes(notes: &[String]) -> Vec<Block> {
    let runs = notes.chunk_by(|a, b| a.starts_with("- ") && b.starts_with("- "));
    let block = |run: &[String]| match run[0].starts_with("- ") {
        true => Block::List(run.iter().map(|item| item[2..].into()).collect()),
        false => Block::Paragraph((&run[0]).into()),
    };
    runs.map(block).collect()
}

/// The blocks for the sets, and those that go after the warnings: the details of a single set.
fn sets(report: &Report, mut needs_divider: bool, has_headline: bool) -> (Vec<Block>, Vec<Block>) {
    let show_why_not_compared = !has_headline || scores::why_none_is_compared(report).is_none();
    let mut blocks = Vec::new();
    for set in &report.sets {
        blocks.extend(needs_divider.then_some(Block::Divider));
        needs_divider = !set.comparison.scores.is_empty();
        blocks.extend(set_blocks(report, set, show_why_not_compared));
    }
    blocks.into_iter().partition(|block| report.sets.len() > 1 || !block.is_collapsed())
}

fn preexisting(number: usize, noun: &str, blocks: Vec<Block>) -> Option<Block> {
    let summary = format!("{} that the base has too", count(number, noun));
    (number > 0).then_some(Block::Details { summary, in_terminal: true, blocks })
}

/// The check ended in an error, so there is no verdict.
pub fn failure(error: &str) -> Vec<Block> {
    let decision = "Blocked: the check could not run.".into();
    let headline = Block::Headline { tone: Tone::Bad, decision, remark: Text::new() };
    const MOST_LINES: usize = 12;
    let mut lines =
        Vec::from_iter(error.lines().filter(|line| !line.trim().is_empty()).map(Text::from));
    let rest = lines.split_off(lines.len().min(MOST_LINES));
    let rest = (!rest.is_empty()).then(|| Block::Details {
        summary: count(rest.len(), "more line"),
        in_terminal: true,
        blocks: vec![Block::List(rest)],
    });
    [headline, Block::Lines(lines)].into_iter().chain(rest).collect()
}

fn set_blocks(report: &Report, set: &SetReport, show_why_not_compared: bool) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(set_line(set, true))];
    blocks.extend(scores::blocks(set, show_why_not_compared));
    blocks.extend(set.history.clone().filter(|it| it.releases.len() > 1).map(Block::Chart));
    let lines = change_lines(&set.changes);
    if lines.is_empty() {
        return blocks;
    }
    blocks.push(match report.command {
        Command::Diff => Block::List(lines),
        _ => Block::Details {
            summary: format!("{} changed", count(lines.len(), "case")),
            in_terminal: false,
            blocks: vec![Block::List(lines)],
        },
    });
    blocks
}

fn waivers(waived: &[&Waived]) -> Option<Block> {
    let line = |same: Vec<&&Waived>| {
        let Waived { finding, reason } = same[0];
        let mut line = Text::new().strong("Waived:").plain(format!(" {}", finding.rule));
        let cases = problems::distinct_cases(same.iter().map(|waived| &waived.finding));
        if !cases.is_empty() {
            line = line.prose(format!(" for {}", some_of(cases, 5)));
        }
        if let Some(location) = problems::location(finding) {
            line = line.plain(" at ").name(location);
        }
        line.plain(format!(": “{reason}”"))
    };
    let same = problems::groups(waived, |w| (&w.finding.rule, &w.finding.file, &w.reason));
    match Vec::from_iter(same.into_iter().map(line)) {
        mut lines if lines.len() <= 1 => lines.pop().map(Block::Paragraph),
        lines => Some(Block::List(lines)),
    }
}

fn skipped(scanned: &Scanned, command: Command) -> Option<Block> {
    let lines = scanned.skipped.iter().map(|s| Text::new().name(&s.file).plain(": ").prose(&s.why));
    (scanned.skipped.len() > MAX_FILES_IN_FOOTER).then(|| Block::Details {
        summary: format!("{} skipped", count(scanned.skipped.len(), "file")),
        in_terminal: command == Command::Scan && scanned.skipped.len() <= 20,
        blocks: vec![Block::List(lines.collect())],
    })
}

/// What was checked and scanned.
fn footer(report: &Report) -> Option<Block> {
    let short = |commit: &str| code(commit.chars().take(7).collect::<String>());
    let mut parts = Vec::new();
    if let Some(Scanned { files, bytes, skipped, .. }) = &report.scanned {
        let size = indicatif::DecimalBytes(*bytes);
        parts.push(format!("{} scanned ({size})", count(*files, "file")));
        let files = some_of(skipped.iter().map(|skipped| &skipped.file), MAX_FILES_IN_FOOTER);
        parts.extend((!skipped.is_empty()).then(|| format!("skipped {files}")));
    }
    if let Some(base) = report.sets.iter().find_map(|set| set.base.as_ref()) {
        let name = base.name.as_ref().filter(|name| **name != base.commit);
        let name = name.map(|name| format!("{} ", code(name))).unwrap_or_default();
        parts.push(format!("base {name}{}", short(&base.commit)));
    }
    if let Some(policy) = report.policy.as_ref().filter(|policy| policy.contains('/')) {
        parts.push(format!("policy {}", code(policy)));
    }
    (!parts.is_empty()).then(|| Block::Footer(parts.join(" · ").into()))
}

/// The first line: the decision and its main reason. None for a command that gives no verdict.
fn headline(report: &Report, rules: &[RuleHelp]) -> Option<Block> {
    let of_level = |level| report.findings.iter().filter(move |finding| finding.level == level);
    let errors: Vec<_> = of_level(Level::Error).collect();
    let warnings = of_level(Level::Warning).count();
    let (passed, failed) = match (report.command, &report.release) {
        (Command::Release, Some(name)) => (
            Some(format!("Release {} passed", code(name))),
            format!("Release {} is blocked", code(name)),
        ),
        (Command::Check | Command::Release, _) => (Some("Passed".into()), "Blocked".into()),
        (Command::Compare, _) => (Some("Passed".into()), "Failed".into()),
        (Command::Scan, _) => (Some("No leaks found".into()), "Found".into()),
        _ => (None, "To fix".into()),
    };
    let (tone, decision) =
        if report.verdict == Verdict::Fail && passed.is_some() || !errors.is_empty() {
            (Tone::Bad, format!("{failed}: {}.", main_reason(&errors, rules)))
        } else if report.command == Command::Scan && warnings > 0 {
            (Tone::Warning, format!("{}.", count(warnings, "warning")))
        } else {
            let counts = [(warnings, "warning"), (report.waived.len(), "waived finding")];
            let counts: Vec<_> =
                counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)).collect();
            let with = if counts.is_empty() {
                String::new()
            } else {
                format!(", with {}", counts.join(" and "))
            };
            (Tone::Good, format!("{}{with}.", passed?))
        };
    let remark = scores::summary(report).map_or_else(Text::new, Text::from);
    Some(Block::Headline { tone, decision: decision.into(), remark })
}

fn main_reason(errors: &[&Finding], rules: &[RuleHelp]) -> String {
    let Some(first) = errors.iter().min_by_key(|error| problems::rank(&error.rule, rules)) else {
        return "no reason is listed".to_owned();
    };
    let reason_of = |it: &Finding| Some(rules.iter().find(|rule| rule.id == it.rule)?.reason);
    let given = reason_of(first);
    let (main, others): (Vec<&Finding>, Vec<&Finding>) = errors.iter().partition(|error| {
        error.rule == first.rule || given.is_some() && reason_of(error) == given
    });

    let cases = problems::groups(&main, |f| (&f.set, &f.case)).len();
    let fill =
        |text: &str| text.replace("{n}", &cases.to_string()).replace("{files}", &files(&main));
    let mut reason = match given {
        Some(Reason::Counted { several, .. }) if cases > 1 => fill(several),
        Some(Reason::Counted { one: text, .. } | Reason::Plain(text)) => fill(text),
        // A report that is posted for a fork may come from another version of heldout.
        None => format!("{} fails", code(&first.rule)),
    };
    let other_rules = problems::groups(others, |finding| &finding.rule).len();
    if other_rules > 0 {
        reason += &format!(", and {}", count(other_rules, "more problem"));
    }
    reason
}

/// The one file by name, or how many there are.
fn files(findings: &[&Finding]) -> String {
    match &problems::groups(findings.iter().filter_map(|f| f.file.as_ref()), |file| *file)[..] {
        [] => "a file".to_owned(),
        [only] => code(only[0]),
        several => count(several.len(), "file"),
    }
}

/// "support v7 → v8 (3fa9c1d2) · 6 added, 1 edited · 28 of 112 held out (25%)"
pub fn set_line(set: &SetReport, with_hash: bool) -> Text {
    let mut line = Text::new().plain(if with_hash { "" } else { "Eval set " }).name(&set.name);
    if let Some(version) = set.version {
        line = match set.base.as_ref().and_then(|base| base.version) {
            Some(was) if was != version => {
                line.plain(format!(" v{was} → ")).strong(format!("v{version}"))
            }
            _ => line.plain(format!(" v{version}")),
        };
    }
    if with_hash {
        line = line.plain(" (").name(set.hash.chars().take(8).collect::<String>()).plain(")");
    }
    if let Some(change_counts) = change_counts(&set.changes) {
        line = line.plain(format!(" · {change_counts}"));
    } else if set.base.as_ref().is_some_and(|base| base.hash == set.hash) {
        line = line.plain(" · unchanged");
    }
    let cases = set.cases;
    let total = cases.held_out.saturating_add(cases.dev).saturating_add(cases.regression);
    line.plain(match cases.held_out {
        0 => format!(" · {}, none held out", count(total, "case")),
        // Rounded down, so that a share just under the minimum does not look like the minimum.
        held => format!(" · {held} of {total} held out ({}%)", held.saturating_mul(100) / total),
    })
}

fn change_counts(changes: &Changes) -> Option<String> {
    let Changes { added, removed, edited, moved, graders, .. } = changes;
    let lists = [(added, "added"), (removed, "removed"), (edited, "edited"), (moved, "moved")];
    let parts: Vec<_> = lists
        .iter()
        .filter(|(ids, _)| !ids.is_empty())
        .map(|(ids, verb)| format!("{} {verb}", ids.len()))
        .chain(graders.then(|| "graders changed".to_owned()))
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// A line for each changed case.
fn change_lines(changes: &Changes) -> Vec<Text> {
    changes.details.iter().map(change_line).collect()
}

fn change_line(change: &CaseChange) -> Text {
    let what = match (change.from, change.to) {
        (None, Some(to)) => format!("added as {to}"),
        (Some(from), None) => format!("removed from {from}"),
        (Some(from), Some(to)) if from != to && change.edits.is_empty() => {
            format!("moved from {from} to {to}")
        }
        (Some(from), Some(to)) if from != to => format!("edited, and moved from {from} to {to}"),
        _ => "edited".to_owned(),
    };
    let mut line = Text::new().name(&change.case);
    if let Some(was) = &change.was {
        line = line.plain(" (was ").name(was).plain(")");
    }
    line = line.plain(format!(" {what}, at ")).name(format!("{}:{}", change.file, change.line));
    for edit in &change.edits {
        line = line.plain(" · ").strong(&edit.field).plain(": ");
        line = if edit.words.is_empty() {
            line.plain("changed (held-out text is not shown)")
        } else {
            line.edit(&edit.words)
        };
    }
    line
}
