//! A document as terminal text. It reads the same with the styles stripped.

use anstyle::{AnsiColor, Style as Ansi};
use unicode_width::UnicodeWidthStr;

use super::document::{Block, Style, Text, Tone};
use super::inert::Line;
use super::{Format, chart, layout};

pub const FORMAT: Format = Format {
    name: "human",
    help: "For a terminal",
    render: |report, rules| render(&layout::document(report, rules)),
};

const PLAIN: Ansi = Ansi::new();
const INDENT: &str = "  ";

/// Past this many lines the headline has scrolled away, and is repeated.
const SCREEN_LINES: usize = 40;

fn render(blocks: &[Block]) -> String {
    let mut lines = lines_of(blocks);
    if let Some(headline @ Block::Headline { .. }) = blocks.first()
        && lines.len() > SCREEN_LINES
    {
        lines.push(Line::default());
        lines.extend(block(headline));
    }
    lines.iter().map(|line| format!("{}\n", line.styled)).collect()
}

fn lines_of(blocks: &[Block]) -> Vec<Line> {
    let mut lines = Vec::new();
    for rendered in blocks.iter().map(block).filter(|rendered| !rendered.is_empty()) {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.extend(rendered);
    }
    lines
}

fn block(block: &Block) -> Vec<Line> {
    match block {
        Block::Headline { tone, decision, remark } => {
            let mut line = line("", colour(*tone).bold(), decision);
            if !remark.is_empty() {
                line.push(PLAIN, " ");
                write(&mut line, PLAIN, remark);
            }
            vec![line]
        }
        Block::Paragraph(text) => vec![line("", PLAIN, text)],
        Block::Lines(lines) => lines.iter().map(|text| line("", PLAIN, text)).collect(),
        Block::Chart(history) => self::block(&chart::rows(history)),
        Block::Footer(text) => vec![line("", PLAIN.dimmed(), &without_backticks(text))],
        Block::Table { header, rows } => table(header, rows),
        Block::List(items) => items.iter().map(|item| line(INDENT, PLAIN, item)).collect(),
        Block::Problem { tone, rule, items, fix } => {
            let level = if *tone == Tone::Bad { "error" } else { "warning" };
            let title = Text::new().plain(format!("{level}[{rule}]"));
            let mut lines = vec![line("", colour(*tone).bold(), &title)];
            lines.extend(items.iter().map(|item| line(INDENT, PLAIN, item)));
            lines.push(line(INDENT, PLAIN, &Text::new().strong("Fix: ").then(fix.clone())));
            lines
        }
        Block::Details { summary, in_terminal: true, blocks } => {
            let mut lines = vec![line("", PLAIN.bold(), &Text::new().plain(summary))];
            lines.extend(lines_of(blocks));
            lines
        }
        Block::Details { .. } | Block::Divider => Vec::new(),
    }
}

fn table(header: &[Text], rows: &[Vec<Text>]) -> Vec<Line> {
    let width = |cell: &Text| line("", PLAIN, cell).shown.width();
    let rows = rows.iter().flat_map(|row| lines_of_row(row)).map(|row| (PLAIN, row));
    let header = lines_of_row(header).map(|row| (PLAIN.dimmed(), row));
    let grid: Vec<_> = header.chain(rows).collect();
    let mut widths = vec![0; grid.first().map_or(0, |(_, header)| header.len())];
    for (_, row) in &grid {
        widths.iter_mut().zip(row).for_each(|(widest, cell)| *widest = width(cell).max(*widest));
    }
    let draw_row = |(style, row): (Ansi, Vec<Text>)| {
        let mut rendered = Line::default();
        let mut gap = INDENT.len();
        for (cell, widest) in row.iter().zip(&widths) {
            if !cell.is_empty() {
                rendered.push(PLAIN, &" ".repeat(std::mem::take(&mut gap)));
                write(&mut rendered, style, cell);
            }
            gap += widest.saturating_sub(width(cell)) + INDENT.len();
        }
        rendered
    };
    grid.into_iter().map(draw_row).collect()
}

/// The cells of a row's first line, then of its second, and so on.
fn lines_of_row(row: &[Text]) -> impl Iterator<Item = Vec<Text>> {
    let line_of = |cell: &Text, number| {
        let spans = cell.spans.split(|(style, _)| *style == Style::Break).nth(number);
        without_backticks(&Text { spans: spans.unwrap_or_default().to_vec() })
    };
    (0..)
        .map(move |number| row.iter().map(|cell| line_of(cell, number)).collect::<Vec<_>>())
        .take_while(|cells| !cells.iter().all(Text::is_empty))
}

/// Outside a sentence, a name needs nothing to set it apart.
fn without_backticks(text: &Text) -> Text {
    let bare = |(style, span): &(Style, String)| {
        (if *style == Style::Code { Style::Name } else { *style }, span.clone())
    };
    Text { spans: text.spans.iter().map(bare).collect() }
}

fn line(indent: &str, style: Ansi, text: &Text) -> Line {
    let mut line = Line::default();
    line.push(PLAIN, indent);
    write(&mut line, style, text);
    line
}

fn write(line: &mut Line, around: Ansi, text: &Text) {
    let name = around.fg_color(around.get_fg_color().or(Some(AnsiColor::Cyan.into())));
    for (style, span) in &text.spans {
        match style {
            Style::Plain | Style::Break => line.push(around, span),
            Style::Small => line.push(around.dimmed(), span),
            Style::Strong => line.push(around.bold(), span),
            Style::Code => line.push(name, &format!("`{span}`")),
            Style::Name => line.push(name, span),
            Style::Removed => line.push(colour(Tone::Bad), &format!("[-{span}-]")),
            Style::Added => line.push(colour(Tone::Good), &format!("{{+{span}+}}")),
        }
    }
}

fn colour(tone: Tone) -> Ansi {
    match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}
