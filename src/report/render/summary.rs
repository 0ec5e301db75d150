//! The part of a comment that is not folded: the decision, what to do, the main score, and what
//! broke. It has a fixed number of lines, and is for a reviewer who does not know heldout.

use super::document::{Block, Text, Tone};
use super::{layout, scores, table};
use crate::report::{
    Command, Finding, Label, Level, Report, RuleHelp, Score, ScoredSplit, SetReport,
};
use crate::text::count;

/// Lines of Markdown, the empty ones too. The fold, and the action's marker and footer, make it 20.
const LINES: usize = 16;
// What each part takes, with the empty line after it.
const LINE: usize = 2;
const PROBLEM: usize = 3;

const MOST_ROWS: usize = 4;

/// The summary, and the whole report in one fold after it.
pub fn document(report: &Report, rules: &[RuleHelp]) -> Vec<Block> {
    let mut whole = layout::document(report, rules);
    let is_judged = matches!(
        report.command,
        Command::Check | Command::Compare | Command::Release | Command::Scan
    );
    if !is_judged {
        return whole;
    }
    let headline = whole.remove(0);
    let mut problems = Vec::from_iter(whole.iter().filter_map(in_short));
    let (mut rows, lines) = (rows(report), lines(report));

    // Each part gets its least, and what is left goes to further problems and rows.
    let least = LINE
        + PROBLEM * problems.len().min(1)
        + LINE * rows.len().min(1)
        + if lines.is_empty() { 0 } else { lines.len() + 1 };
    let mut room = LINES - least;
    let more_problems = problems.len().saturating_sub(1).min(room / PROBLEM);
    room -= PROBLEM * more_problems;
    let folded = problems.split_off(problems.len().min(1 + more_problems)).len();
    rows.truncate(MOST_ROWS.min(1 + room));

    let mut blocks = vec![headline];
    blocks.extend(problems);
    let rows = Vec::from_iter(rows.iter().map(|(set, score)| table::in_a_line(report, set, score)));
    blocks.extend((!rows.is_empty()).then_some(Block::List(rows)));
    blocks.extend((!lines.is_empty()).then_some(Block::Lines(lines)));
    if report.command == Command::Release {
        blocks.extend(whole.extract_if(.., |block| matches!(block, Block::Chart(_))));
        blocks.extend(layout::notes(&report.notes));
    }
    blocks.push(Block::Details {
        summary: contents(report, folded),
        in_terminal: false,
        blocks: unfolded(whole),
    });
    blocks
}

/// The first finding of a problem, and its fix.
fn in_short(block: &Block) -> Option<Block> {
    let Block::Problem { tone, items, fix, .. } = block else { return None };
    let mut first = items.first()?.clone();
    if items.len() > 1 {
        first = first.plain(format!(" ({} more like this)", items.len() - 1));
    }
    let level = Text::new().strong(if *tone == Tone::Bad { "Error: " } else { "Warning: " });
    Some(Block::Lines(vec![level.then(first), Text::new().strong("Fix: ").then(fix.clone())]))
}

/// The scores that matter most, in that order: each set's headline, and what qualifies it.
fn rows(report: &Report) -> Vec<(&SetReport, &Score)> {
    let mut rows = Vec::new();
    for set in &report.sets {
        let Some(headline) = set.comparison.scores.first() else { continue };
        for score in scores::telling(&set.comparison) {
            let is_headline = (&score.metric, &score.class) == (&headline.metric, &headline.class);
            let (is_worse, positive) =
                (score.label == Some(Label::Worse), &set.comparison.positive);
            let rank = match score.slice.as_deref() {
                None if is_headline && score.split == ScoredSplit::HeldOut => 1,
                None if is_headline => u8::from(!is_worse && report.sets.len() > 1),
                // These rows are there to doubt a gain.
                Some("unshown" | "unedited") if headline.label == Some(Label::Worse) => continue,
                Some("unshown" | "unedited") => 3,
                _ if is_worse => 2,

                _ if positive.is_some() && score.class == *positive && score.metric != "f1" => 4,
                _ => continue,
            };
            rows.push((rank, set, score));
        }
    }
    rows.sort_by_key(|(rank, ..)| *rank);
    rows.into_iter().map(|(_, set, score)| (set, score)).collect()
}

/// What broke, and how the cases changed.
fn lines(report: &Report) -> Vec<Text> {
    let is_changed = |set: &&SetReport| set.base.as_ref().is_none_or(|base| base.hash != set.hash);
    let mut changed =
        report.sets.iter().filter(is_changed).filter(|_| report.command != Command::Scan);
    let set_line = changed.next().map(|set| match changed.count() {
        0 => layout::set_line(set, false),
        more => layout::set_line(set, false).plain(format!(" · and {}", count(more, "more set"))),
    });
    let comparisons = Vec::from_iter(report.sets.iter().map(|set| &set.comparison));
    scores::fixed_and_broken(&comparisons).map(Text::from).into_iter().chain(set_line).collect()
}

/// What the fold holds.
fn contents(report: &Report, problems: usize) -> String {
    let of_sets = |number: fn(&SetReport) -> usize| report.sets.iter().map(number).sum();
    let is_old_warning = |it: &&Finding| it.level == Level::Warning && it.new == Some(false);
    let counts = [
        (problems, "more problem"),
        (report.findings.iter().filter(is_old_warning).count(), "earlier warning"),
        (report.waived.len(), "waived finding"),
        (of_sets(|set| scores::telling(&set.comparison).count()), "score"),
        (of_sets(|set| set.comparison.caveats.len()) + report.notes.len(), "note"),
        (of_sets(|set| set.changes.details.len()), "changed case"),
    ];
    let parts = Vec::from_iter(
        counts.iter().filter(|it| it.0 > 0).map(|(number, noun)| count(*number, noun)),
    );
    if parts.is_empty() { "Details".to_owned() } else { format!("Details: {}", parts.join(", ")) }
}

/// A fold in a fold would take two clicks.
fn unfolded(blocks: Vec<Block>) -> Vec<Block> {
    let open = |block| match block {
        Block::Details { summary, blocks, .. } => {
            [vec![Block::Paragraph(Text::new().strong(summary))], unfolded(blocks)].concat()
        }
        other => vec![other],
    };
    blocks.into_iter().flat_map(open).collect()
}
