//! Base against head: the table, and what it means.

use super::document::{Block, Text};
use crate::report::{Estimate, Label, Report, Score, ScoredSplit, SetReport};
use crate::wording::{code, count, some_of};

/// Characters on each side of zero in the picture of an interval.
const HALF_WIDTH: usize = 6;

/// The remark beside the decision.
pub fn summary(report: &Report) -> Option<String> {
    let outcome = |set: &SetReport| match set.comparison.scores.first() {
        Some(score) => Some(score.label.map_or("not compared", label)),
        None => set.comparison.not_compared.as_ref().map(|_| "not compared"),
    };
    let outcomes: Vec<_> =
        report.sets.iter().filter_map(|set| Some((set, outcome(set)?))).collect();
    let (_, first) = outcomes.first()?;
    if outcomes.iter().all(|(_, outcome)| outcome == first) {
        return Some(format!("Scores: {first}."));
    }
    let each: Vec<_> =
        outcomes.iter().map(|(set, outcome)| format!("{} {outcome}", code(&set.name))).collect();
    Some(format!("Scores: {}.", each.join(", ")))
}

pub fn blocks(_report: &Report, set: &SetReport) -> Vec<Block> {
    let comparison = &set.comparison;
    let mut blocks = Vec::new();
    if let Some(why) = &comparison.not_compared {
        blocks.push(Block::Paragraph(Text::new().strong("Not compared.").plain(" ").prose(why)));
    }
    if let Some(headline) = comparison.scores.first() {
        let split = if headline.split == ScoredSplit::Open { "open case" } else { "held-out case" };
        let header = [&count(headline.cases, split), "Base", "Head", "Change (95%)", "", ""];
        let rows = comparison.scores.iter().map(|score| row(score, &comparison.scores)).collect();
        blocks.push(Block::Table { header: header.map(Text::from).to_vec(), rows });
    }
    let flips = [(&comparison.fixed, "fixed"), (&comparison.broken, "broken")];
    let flips = flips.iter().filter(|(ids, _)| !ids.is_empty());
    let sentences: Vec<_> = flips
        .map(|(ids, verb)| format!("{} {verb}: {}.", ids.len(), some_of(*ids, 5)))
        .chain(comparison.caveats.iter().cloned())
        .collect();
    if !sentences.is_empty() {
        blocks.push(Block::Paragraph(sentences.join(" ").into()));
    }
    blocks
}

fn row(score: &Score, all: &[Score]) -> Vec<Text> {
    let is_rate = ["pass", "precision", "recall", "f1"].contains(&score.metric.as_str());
    let (scale, digits, unit) = if is_rate { (100.0, 1, "%") } else { (1.0, 3, "") };
    let cell = |value: Option<Estimate>, signed: bool| {
        let number = |x: f64| match signed {
            true => format!("{:+.digits$}", x * scale).replace('-', "−"),
            false => format!("{:.digits$}", x * scale),
        };
        let Some(Estimate { estimate: Some(estimate), low, high }) = value else {
            return Text::from("–");
        };
        let (unit, to) = if signed { ("", " to ") } else { (unit, "–") };
        let interval = low.zip(high).map(|(l, h)| format!(" ({}{to}{})", number(l), number(h)));
        format!("{}{unit}{}", number(estimate), interval.unwrap_or_default()).into()
    };
    let name = match &score.slice {
        Some(slice) => format!("{}, {}", code(&score.metric), code(slice)),
        None => code(&score.metric),
    };
    // Rows of one metric share a scale, so that their pictures can be compared.
    let reach = all
        .iter()
        .filter(|other| other.metric == score.metric)
        .filter_map(|other| other.difference)
        .flat_map(|d| [d.low, d.estimate, d.high])
        .flatten()
        .fold(f64::MIN_POSITIVE, |reach, x| x.abs().max(reach));
    vec![
        name.into(),
        cell(score.base, false),
        cell(Some(score.head), false),
        cell(score.difference, true),
        Text::new().name(score.difference.and_then(|d| picture(d, reach)).unwrap_or_default()),
        score.label.map_or("", label).into(),
    ]
}

/// The interval on an axis from `-reach` to `reach`: `····━━╋━━●━━━`. It crosses the bar in the
/// middle exactly when it includes zero.
fn picture(difference: Estimate, reach: f64) -> Option<String> {
    let column = |x: f64| {
        let steps = (x.abs() / reach * HALF_WIDTH as f64).ceil().min(HALF_WIDTH as f64);
        (HALF_WIDTH as f64 + steps.copysign(x)) as usize
    };
    let estimate = column(difference.estimate?);
    let interval = column(difference.low?)..=column(difference.high?);
    let mark = |at| match (at == HALF_WIDTH, interval.contains(&at)) {
        _ if at == estimate => '●',
        (true, true) => '╋',
        (true, false) => '│',
        (false, true) => '━',
        (false, false) => '·',
    };
    Some((0..=2 * HALF_WIDTH).map(mark).collect())
}

fn label(label: Label) -> &'static str {
    match label {
        Label::Better => "better",
        Label::Worse => "worse",
        Label::NoClearChange => "no clear change",
    }
}
