//! What a report says, apart from how it is rendered. Text here is raw: the renderers escape it.

use crate::report::{History, Piece};

#[derive(Clone, Debug)]
pub enum Block {
    /// The decision, and a remark on the same line.
    Headline {
        tone: Tone,
        decision: Text,
        remark: Text,
    },
    Paragraph(Text),
    /// A paragraph whose lines stay apart.
    Lines(Vec<Text>),
    Chart(History),
    /// Small text at the end.
    Footer(Text),
    Table {
        header: Vec<Text>,
        rows: Vec<Vec<Text>>,
    },
    List(Vec<Text>),
    /// Findings of one rule that one fix resolves.
    Problem {
        tone: Tone,
        rule: String,
        items: Vec<Text>,
        fix: Text,
    },
    /// Collapsed in a comment, and left out of a terminal unless `in_terminal`. The summary holds
    /// no name or path.
    Details {
        summary: String,
        in_terminal: bool,
        blocks: Vec<Block>,
    },
    /// A line across a comment.
    Divider,
}

impl Block {
    pub fn is_collapsed(&self) -> bool {
        matches!(self, Self::Details { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
    Bad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Strong,
    /// Code within a sentence: a terminal shows its backticks.
    Code,
    /// A name outside a sentence: code in Markdown, bare in a terminal.
    Name,
    /// Small text within a line.
    Small,
    /// Starts a new line in a table cell.
    Break,
    Removed,
    Added,
}

/// One line of styled text.
#[derive(Clone, Debug, Default)]
pub struct Text {
    pub spans: Vec<(Style, String)>,
}

impl Text {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.with(Style::Plain, text.as_ref())
    }

    pub fn strong(self, text: impl AsRef<str>) -> Self {
        self.with(Style::Strong, text.as_ref())
    }

    pub fn name(self, text: impl AsRef<str>) -> Self {
        self.with(Style::Name, text.as_ref())
    }

    pub fn small(self, text: impl AsRef<str>) -> Self {
        self.with(Style::Small, text.as_ref())
    }

    pub fn cell_break(self) -> Self {
        if self.is_empty() { self } else { self.with(Style::Break, " ") }
    }

    /// Adds a sentence whose names are in backticks, as `text::code` writes them.
    pub fn prose(mut self, text: impl AsRef<str>) -> Self {
        let mut rest = text.as_ref();
        while let Some((before, code, after)) = first_code_span(rest) {
            self = self.plain(before).with(Style::Code, code);
            rest = after;
        }
        self.plain(rest)
    }

    /// Adds a word-by-word diff.
    pub fn edit(self, pieces: &[Piece]) -> Self {
        pieces.iter().fold(self, |text, piece| match piece {
            Piece::Same(words) => text.plain(words),
            Piece::Removed(words) => text.with(Style::Removed, words),
            Piece::Added(words) => text.with(Style::Added, words),
        })
    }

    pub fn then(self, other: Self) -> Self {
        other.spans.iter().fold(self, |text, (style, span)| text.with(*style, span))
    }

    /// Neighbours of one style become one span, so that a renderer sees whole words.
    fn with(mut self, style: Style, text: &str) -> Self {
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some((last, span)) if *last == style => span.push_str(text),
            _ => self.spans.push((style, text.to_owned())),
        }
        self
    }
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(prose: T) -> Self {
        Self::new().prose(prose)
    }
}

/// The text before the first code span, its content, and the text after it.
fn first_code_span(text: &str) -> Option<(&str, &str, &str)> {
    let run_from = |from: usize| {
        let start = from + text[from..].find('`')?;
        Some(start..text.len() - text[start..].trim_start_matches('`').len())
    };
    let open = run_from(0)?;
    let close = std::iter::successors(run_from(open.end), |run| run_from(run.end))
        .find(|run| run.len() == open.len())?;
    let code = &text[open.end..close.start];
    let unpadded = code.strip_prefix(' ').and_then(|code| code.strip_suffix(' '));
    Some((&text[..open.start], unpadded.unwrap_or(code), &text[close.end..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::code;

    #[test]
    fn prose_gives_back_what_code_wrapped() {
        for name in ["a.md", "a`b", "``", "`x` y"] {
            let text = Text::from(format!("See {}.", code(name)));
            assert_eq!(text.spans[1], (Style::Code, name.to_owned()));
            assert_eq!(text.spans.len(), 3);
        }
    }

    #[test]
    fn an_unclosed_backtick_is_plain_text() {
        assert_eq!(Text::from("a ` b").spans, [(Style::Plain, "a ` b".to_owned())]);
    }
}
