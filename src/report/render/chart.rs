//! The open and the held-out score over all releases. The gap between them is overfitting.

use super::document::{Block, Text};
use crate::report::{History, Released, Unit};
use crate::text::count;

const OPEN: &str = "#0969da";
const HELD_OUT: &str = "#e16f24";
const BREAK: &str = "#d1d9e0";
/// A terminal shows this many releases, on an axis of this many characters.
const RELEASES: usize = 12;
const WIDTH: usize = 30;

/// The ends of the axis: all of 0 to 100% for a share, so that a small gap looks small.
fn axis(history: &History) -> (f64, f64) {
    let values = history.releases.iter().flat_map(|it| [it.open, it.held_out]);
    let start = if history.unit == Unit::Share { (0.0, 1.0) } else { (0.0, f64::MIN_POSITIVE) };
    values.fold(start, |(low, high), value| (value.min(low), value.max(high)))
}

fn name(release: &Released) -> String {
    format!("{}{}", release.name, if release.passed { "" } else { " (blocked)" })
}

/// What the lines of [`mermaid`] are, since it draws no legend.
pub fn legend(history: &History) -> Text {
    let mut legend =
        format!("The {} by release: 🟦 open cases, 🟧 held-out cases.", history.metric);
    if history.releases.iter().any(|it| it.version != history.releases[0].version) {
        legend += " At a grey bar the cases changed, so scores cannot be compared across it.";
    }
    legend.into()
}

/// Mermaid cannot break a line, so a bar covers it where the version changed.
pub fn mermaid(history: &History) -> String {
    let scale = if history.unit == Unit::Share { 100.0 } else { 1.0 };
    let (low, high) = axis(history);
    let (mut labels, mut points) = (Vec::<String>::new(), Vec::new());
    let mut add = |label: String, point: [f64; 3]| {
        // A label is code to Mermaid, and two that are equal would be drawn as one.
        let is_plain = |c: char| c.is_alphanumeric() || " .-_+/()".contains(c);
        let mut label: String =
            label.chars().map(|c| if is_plain(c) { c } else { '_' }).take(30).collect();
        while labels.contains(&format!("\"{label}\"")) {
            label.push('.');
        }
        labels.push(format!("\"{label}\""));
        points.push(point);
    };
    // A bar that ends below the axis is not drawn.
    let below = low - (high - low) / 5.0;
    let mut last: Option<&Released> = None;
    for it in &history.releases {
        if let Some(last) = last.replace(it).filter(|last| last.version != it.version) {
            let between = [last.open.midpoint(it.open), last.held_out.midpoint(it.held_out), high];
            add(format!("set v{}", it.version), between);
        }
        add(name(it), [it.open, it.held_out, below]);
    }
    let number = |value: f64| ((value * scale * 1e4).round() / 1e4).to_string();
    let series =
        |at: usize| Vec::from_iter(points.iter().map(|point| number(point[at]))).join(", ");
    let has_break = points.len() > history.releases.len();
    let bars = if has_break { format!("\n  bar [{}]", series(2)) } else { String::new() };
    let colours =
        format!(r#"{{"xyChart": {{"plotColorPalette": "{OPEN}, {HELD_OUT}, {BREAK}"}}}}"#);
    format!(
        "```mermaid\n%%{{init: {{\"xyChart\": {{\"height\": 320}}, \"themeVariables\": {colours}}}}}%%\n\
         xychart-beta\n  x-axis [{}]\n  y-axis {}{} --> {}\n  line [{}]\n  line [{}]{bars}\n```",
        labels.join(", "),
        if history.unit == Unit::Share { "\"%\" " } else { "" },
        number(low),
        number(high),
        series(0),
        series(1),
    )
}

/// A row for each release: `v1.2  ·······●━━━━━○····  55.6%  80.0%`.
pub fn rows(history: &History) -> Block {
    let (low, high) = axis(history);
    let column = |value: f64| ((value - low) / (high - low) * WIDTH as f64).round() as usize;
    let (earlier, shown) =
        history.releases.split_at(history.releases.len().saturating_sub(RELEASES));
    let mut rows = Vec::new();
    rows.extend((!earlier.is_empty()).then(|| vec![count(earlier.len(), "earlier one").into()]));
    for version in shown.chunk_by(|a, b| a.version == b.version) {
        if !std::ptr::eq(&version[0], &shown[0]) {
            let line = format!(" the set changed to v{} ", version[0].version);
            rows.push(vec![
                Text::new(),
                Text::new().small(format!("{line:╌^width$}", width = WIDTH + 1)),
            ]);
        }
        rows.extend(version.iter().map(|it| {
            let (open, held_out) = (column(it.open), column(it.held_out));
            let mark = |at| match (at == held_out, at == open) {
                (true, true) => '◉',
                (true, false) => '●',
                (false, true) => '○',
                _ if (open.min(held_out)..open.max(held_out)).contains(&at) => '━',
                _ => '·',
            };
            let plot = Text::new().name(String::from_iter((0..=WIDTH).map(mark)));
            let value = |value| history.unit.value(Some(value)).into();
            vec![Text::new().plain(name(it)), plot, value(it.open), value(it.held_out)]
        }));
    }
    Block::Table {
        header: ["Release", &history.metric, "○ open", "● held out"].map(Text::from).to_vec(),
        rows,
    }
}
