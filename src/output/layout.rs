//! What a report says, in the order that a reviewer needs it.

use super::document::{Block, Text, Tone};
use super::{changes, headline, problems, scores};
use crate::report::{Command, Level, Report, Scanned, SetReport, Waived};
use crate::wording::{code, count, some_of};

/// Up to this many skipped files need no list.
const NAMED_IN_SMALL_PRINT: usize = 2;

pub fn document(report: &Report) -> Vec<Block> {
    let headline = headline::block(report);
    let notes = report.notes.iter().map(|note| Block::Paragraph(note.into()));
    // Where a command gives no decision, its notes are what it has to say.
    let (leading_notes, closing_notes) = notes.partition::<Vec<_>, _>(|_| headline.is_none());
    let says_why_not = headline.is_none() || scores::why_none_is_compared(report).is_none();
    let mut blocks = Vec::from_iter(headline);
    blocks.extend(leading_notes);
    let errors = problems::blocks(report, Level::Error, headline::rank);
    let mut needs_divider = !errors.is_empty();
    blocks.extend(errors);
    let mut details = Vec::new();
    for set in &report.sets {
        let has_table = !set.comparison.scores.is_empty();
        blocks.extend(needs_divider.then_some(Block::Divider));
        needs_divider = has_table;
        // A single set's details wait at the end, so that they push no warning down.
        for block in set_blocks(report, set, says_why_not) {
            let waits = report.sets.len() == 1 && block.is_folded();
            if waits { &mut details } else { &mut blocks }.push(block);
        }
    }
    blocks.extend(problems::blocks(report, Level::Warning, headline::rank));
    if report.unlisted > 0 {
        let more = count(report.unlisted, "more finding");
        blocks.push(Block::Paragraph(format!("Not listed: {more}.").into()));
    }
    let (old, new): (Vec<_>, Vec<_>) =
        report.waived.iter().partition(|w| w.finding.new == Some(false));
    // A waiver that this change may have added is not folded away: a reviewer has to see its reason.
    blocks.extend((!new.is_empty()).then(|| waivers(&new)));
    blocks.extend(closing_notes);
    blocks.extend(details);
    if !old.is_empty() {
        let summary = format!("{} that the base has too", count(old.len(), "waived finding"));
        blocks.push(Block::Details { summary, in_terminal: true, blocks: vec![waivers(&old)] });
    }
    blocks.extend(report.scanned.iter().flat_map(|scanned| skipped(scanned, report.command)));
    blocks.extend(small_print(report));
    blocks
}

/// The check ended in an error, so that nothing can be said of the change.
pub fn failure(error: &str) -> Vec<Block> {
    let decision = "Blocked: the check could not run.".into();
    let headline = Block::Headline { tone: Tone::Bad, decision, remark: Text::new() };
    let lines = error.lines().filter(|line| !line.trim().is_empty());
    std::iter::once(headline).chain(lines.map(|line| Block::Paragraph(line.into()))).collect()
}

fn set_blocks(report: &Report, set: &SetReport, says_why_not: bool) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(changes::set_line(set))];
    blocks.extend(scores::blocks(set, says_why_not));
    let lines = changes::lines(&set.changes);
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

fn waivers(waived: &[&Waived]) -> Block {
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
        mut lines if lines.len() == 1 => Block::Paragraph(lines.remove(0)),
        lines => Block::List(lines),
    }
}

fn skipped(scanned: &Scanned, command: Command) -> Option<Block> {
    let lines = scanned.skipped.iter().map(|s| Text::new().name(&s.file).plain(": ").prose(&s.why));
    (scanned.skipped.len() > NAMED_IN_SMALL_PRINT).then(|| Block::Details {
        summary: format!("{} skipped", count(scanned.skipped.len(), "file")),
        in_terminal: command == Command::Scan && scanned.skipped.len() <= 20,
        blocks: vec![Block::List(lines.collect())],
    })
}

/// What was looked at.
fn small_print(report: &Report) -> Option<Block> {
    let short = |commit: &str| code(commit.chars().take(7).collect::<String>());
    let mut parts = Vec::new();
    if let Some(Scanned { files, bytes, skipped }) = &report.scanned {
        let size = indicatif::DecimalBytes(*bytes);
        parts.push(format!("{} scanned ({size})", count(*files, "file")));
        let files = some_of(skipped.iter().map(|skipped| &skipped.file), NAMED_IN_SMALL_PRINT);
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
    (!parts.is_empty()).then(|| Block::Aside(parts.join(" · ").into()))
}
