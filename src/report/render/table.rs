//! Scores as the rows of a table, or each in a line.

use super::document::{Block, Text};
use crate::report::{Doubt, Estimate, Label, Report, Score, ScoredSplit, SetReport};
use crate::text::{code, count};

/// A score's label, or what stands in for one.
pub fn remark(score: &Score) -> &'static str {
    let change = score.difference.and_then(|difference| difference.estimate);
    match (score.unproven, score.label) {
        (Some(Doubt::Errors), _) => "no clear change if errors count as failures",
        (Some(Doubt::Shown), _) => "no clear change beyond the cases used as examples",
        (Some(Doubt::Relabelled), _) => "no clear change beyond the cases whose answer was edited",
        (Some(Doubt::SameInput), _) => "no clear change once each input counts once",
        (None, Some(own)) => label(own),
        (None, None) => change.map_or("", |change| if change > 0.0 { "higher" } else { "lower" }),
    }
}

pub fn label(label: Label) -> &'static str {
    match label {
        Label::Better => "better",
        Label::Worse => "worse",
        Label::NoClearChange => "no clear change",
    }
}

/// Characters on each side of zero in the plot of an interval.
const HALF_WIDTH: usize = 6;

/// Every figure of some scores of one set.
pub fn in_full(set: &SetReport, title: String, scores: &[&Score]) -> Block {
    let has_base = scores.iter().any(|score| score.base.is_some());
    let header = match has_base {
        true => vec![&title, "Before", "After", "Change", ""],
        false => vec![&title, "Score"],
    };
    let row = |score: &&Score| {
        let value = |it: Estimate| with_range(score.unit.value(it.estimate), score.unit.range(it));
        let name = row_name(set, score).into();
        if !has_base {
            return vec![name, value(score.head)];
        }
        let plot = score.difference.and_then(|one| plot(one, axis_limit(score, scores)));
        let plot = Text::new().name(plot.unwrap_or_default());
        let plot =
            if remark(score).is_empty() { plot } else { plot.cell_break().then(verdict(score)) };
        vec![name, score.base.map_or("–".into(), value), value(score.head), change(score), plot]
    };
    let header = header.into_iter().map(Text::from).collect();
    Block::Table { header, rows: scores.iter().map(row).collect() }
}

/// One score as a sentence, which a phone can wrap: "Pass rate, 29 cases: 34.5% → 89.7%, better (…)".
pub fn in_a_line(report: &Report, set: &SetReport, score: &Score) -> Text {
    let (unit, mut line) = (score.unit, Text::new());
    if report.sets.len() > 1 {
        line = line.name(&set.name).plain(" · ");
    }
    line = line.prose(row_name(set, score));
    if std::ptr::eq(&set.comparison.scores[0], score) {
        let case = if report.release.is_some() { "open case" } else { "case" };
        line = line.plain(format!(", {}", count(score.cases, case)));
    }
    let Some((base, change)) = score.base.zip(score.difference) else {
        return line.plain(format!(": {}", unit.estimate(score.head)));
    };
    let (before, after) = (unit.value(base.estimate), unit.value(score.head.estimate));
    let comma = if remark(score).is_empty() { "" } else { ", " };
    let range = unit.range_of_change(change).map(|range| format!(", {range}")).unwrap_or_default();
    let change = format!(" ({}{range})", unit.change(change));
    line.plain(format!(": {before} → {after}{comma}")).then(verdict(score)).plain(change)
}

fn verdict(score: &Score) -> Text {
    match score.label {
        None | Some(Label::NoClearChange) => Text::new().plain(remark(score)),
        Some(clear) => Text::new().strong(label(clear)),
    }
}

fn change(score: &Score) -> Text {
    match score.difference.filter(|it| it.estimate.is_some()) {
        Some(it) => with_range(score.unit.change(it), score.unit.range_of_change(it)),
        None => "–".into(),
    }
}

/// The range goes under the value, so that a row is narrow enough not to wrap.
fn with_range(value: String, range: Option<String>) -> Text {
    range.into_iter().fold(value.into(), |text, range| text.cell_break().small(range))
}

fn row_name(set: &SetReport, score: &Score) -> String {
    let (comparison, cases) = (&set.comparison, count(score.cases, "case"));
    let metric = score.metric_in_words();
    let is_headline = |headline: &Score| headline.metric == score.metric;
    let all = comparison.scores.first().map_or(0, |headline| headline.cases);
    let slice = match (score.slice.as_deref(), score.tag(), score.split) {
        (_, Some(tag), ScoredSplit::Open) => {
            format!("cases tagged {} ({})", code(tag), score.cases)
        }
        (_, Some(tag), ScoredSplit::HeldOut) => {
            format!("held-out cases tagged {} ({})", code(tag), score.cases)
        }
        (_, None, ScoredSplit::HeldOut) => count(score.cases, "held-out case"),
        (Some("regression"), ..) => count(score.cases, "regression case"),
        (Some("unshown"), ..) => {
            let shown = count(all.saturating_sub(score.cases), "case");
            return format!("Without {shown} used as an example");
        }
        (Some("unedited"), ..) => {
            let edited = count(all.saturating_sub(score.cases), "case");
            return format!("Without {edited} whose answer was edited");
        }
        _ if score.cases < all => return capitalised(&format!("{metric}, {cases}")),
        _ => return capitalised(&metric),
    };
    match comparison.scores.first().is_some_and(is_headline) && score.split == ScoredSplit::Open {
        true => capitalised(&slice),
        false => capitalised(&format!("{metric}, {slice}")),
    }
}

fn capitalised(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(rest).collect()
}

/// Rows of one metric share a scale, so that their plots can be compared.
fn axis_limit(score: &Score, all: &[&Score]) -> f64 {
    all.iter()
        .filter(|other| other.metric == score.metric)
        .filter_map(|other| other.difference)
        .flat_map(|difference| [difference.low, difference.estimate, difference.high])
        .flatten()
        .fold(f64::MIN_POSITIVE, |limit, x| x.abs().max(limit))
}

/// The interval on an axis from `-limit` to `limit`: `····━━╋━━●━━━`. It crosses the bar in the
/// middle exactly when it includes zero.
fn plot(difference: Estimate, limit: f64) -> Option<String> {
    let column = |x: f64| {
        let steps = (x.abs() / limit * HALF_WIDTH as f64).ceil().min(HALF_WIDTH as f64);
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
