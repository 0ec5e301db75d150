//! A document as GitHub's Markdown, within a size.
//!
//! Backslashes stop markup, but GitHub finds mentions, references and links after rendering,
//! everywhere but in code. So a word that could become one is set as code.

use super::document::{Block, Style, Text, Tone};
use super::inert::one_line;
use super::{Format, chart, layout, summary};
use crate::report::{Report, RuleHelp};
use crate::text::code;

pub const FORMAT: Format =
    Format { name: "markdown", help: "The pull request comment", render: comment };

/// GitHub refuses a comment of over 65,536 characters. The rest is room for the marker.
const COMMENT_BYTES: usize = 60_000;

/// How much of each list and each line is rendered.
#[derive(Clone, Copy)]
struct Renderer {
    items: usize,
    characters: usize,
}

/// From the longest output to the shortest.
const RENDERERS: [Renderer; 6] = [
    Renderer { items: usize::MAX, characters: 20_000 },
    Renderer { items: 200, characters: 2000 },
    Renderer { items: 50, characters: 1000 },
    Renderer { items: 15, characters: 1000 },
    Renderer { items: 5, characters: 700 },
    Renderer { items: 1, characters: 500 },
];

const TRUNCATED_NOTE: &str = "\n\nThis is cut short. The JSON report has the rest.";

pub fn comment(report: &Report, rules: &[RuleHelp]) -> String {
    within(COMMENT_BYTES, report, rules)
}

/// The report, with its lists cut short enough to fit.
pub fn within(bytes: usize, report: &Report, rules: &[RuleHelp]) -> String {
    render(&summary::document(report, rules), bytes)
}

/// Shown in place of a report when the check could not run.
pub fn of_failure(error: &str) -> String {
    render(&layout::failure(error), COMMENT_BYTES)
}

fn render(blocks: &[Block], bytes: usize) -> String {
    let mut rendered = Vec::new();
    for renderer in RENDERERS {
        rendered = renderer.blocks(blocks);
        let whole = rendered.join("\n\n") + "\n";
        if whole.len() <= bytes {
            return whole;
        }
    }
    let mut used = TRUNCATED_NOTE.len();
    rendered.retain(|block| {
        used += block.len() + 2;
        used <= bytes
    });
    rendered.join("\n\n") + TRUNCATED_NOTE + "\n"
}

impl Renderer {
    fn blocks(self, blocks: &[Block]) -> Vec<String> {
        blocks.iter().map(|block| self.block(block)).collect()
    }

    fn block(self, block: &Block) -> String {
        match block {
            Block::Headline { tone, decision, remark } => {
                let line =
                    format!("{}**{}** {}", icon(*tone), self.text(decision), self.text(remark));
                line.trim_end().to_owned()
            }
            Block::Paragraph(text) => self.text(text),
            // Two spaces at the end of a line break it.
            Block::Lines(lines) => {
                Vec::from_iter(lines.iter().map(|it| self.text(it))).join("  \n")
            }
            Block::Chart(history) => {
                format!("{}\n\n{}", self.text(&chart::legend(history)), chart::mermaid(history))
            }
            Block::Footer(text) => format!("<sub>{}</sub>", self.text(text)),
            Block::Table { header, rows } => self.table(header, rows),
            Block::List(items) => self.list(items),
            Block::Problem { tone, rule, items, fix } => self.problem(*tone, rule, items, fix),
            Block::Details { summary, blocks, .. } => {
                let mut shown =
                    self.blocks(&blocks[..blocks.len().min(self.items.saturating_mul(20))]);
                shown
                    .extend((shown.len() < blocks.len()).then(|| TRUNCATED_NOTE.trim().to_owned()));
                collapsed(summary, &shown.join("\n\n"))
            }
            Block::Divider => "---".to_owned(),
        }
    }

    fn problem(self, tone: Tone, rule: &str, items: &[Text], fix: &Text) -> String {
        let title = format!("{}{}", icon(tone), self.text(&Text::new().strong(rule)));
        format!("{title}\n{}\n\n**Fix:** {}", self.list(items), self.text(fix))
    }

    fn list(self, items: &[Text]) -> String {
        let lines = items.iter().take(self.items).map(|item| self.text(item));
        let lines: Vec<_> = lines.chain(self.rest(items)).map(|line| format!("- {line}")).collect();
        lines.join("\n")
    }

    fn table(self, header: &[Text], rows: &[Vec<Text>]) -> String {
        let row = |cells: &[Text]| {
            // A bar ends the cell even inside a code span.
            let cells: Vec<_> = cells.iter().map(|c| self.text(c).replace('|', r"\|")).collect();
            format!("| {} |", cells.join(" | "))
        };
        let mut lines = vec![row(header), format!("|{}", ":--|".repeat(header.len()))];
        lines.extend(rows.iter().take(self.items).map(|cells| row(cells)));
        lines.extend(self.rest(rows).map(|rest| format!("| {rest} |")));
        lines.join("\n")
    }

    fn rest<T>(self, items: &[T]) -> Option<String> {
        (items.len() > self.items).then(|| format!("and {} more", items.len() - self.items))
    }

    fn text(self, text: &Text) -> String {
        let mut rendered = String::new();
        let mut room = self.characters;
        for (style, span) in &text.spans {
            let cut = span.char_indices().nth(room).map(|(at, _)| at);
            let span = one_line(&span[..cut.unwrap_or(span.len())]);
            room = room.saturating_sub(span.chars().count());
            match style {
                Style::Plain => push_words(&mut rendered, &span),
                Style::Code | Style::Name => push_code(&mut rendered, &span),
                Style::Strong => push_between(&mut rendered, "**", &span, "**"),
                Style::Small => push_between(&mut rendered, "<sub>", &span, "</sub>"),
                Style::Break => rendered.push_str(" <br>"),
                Style::Removed => push_between(&mut rendered, "<del>", &span, "</del>"),
                Style::Added => push_between(&mut rendered, "<ins>", &span, "</ins>"),
            }
            if cut.is_some() {
                rendered.push('…');
                break;
            }
        }
        without_block_syntax(rendered.trim())
    }
}

fn icon(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅ ",
        Tone::Warning => "⚠️ ",
        Tone::Bad => "❌ ",
    }
}

/// A summary is HTML, in which neither backslashes nor code spans work.
fn collapsed(summary: &str, body: &str) -> String {
    let summary = summary.replace(|c: char| !c.is_alphanumeric() && !" ,.:·-%()".contains(c), "");
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// Marks must touch the words that they enclose, so spaces go outside them.
fn push_between(rendered: &mut String, open: &str, span: &str, close: &str) {
    let (before, rest) = span.split_at(span.len() - span.trim_start().len());
    let (words, after) = rest.split_at(rest.trim_end().len());
    rendered.push_str(before);
    if !words.is_empty() {
        rendered.push_str(open);
        push_words(rendered, words);
        rendered.push_str(close);
    }
    rendered.push_str(after);
}

fn push_code(rendered: &mut String, text: &str) {
    // Fences that touch would run together, and the content would fall outside them.
    if rendered.ends_with('`') {
        rendered.push(' ');
    }
    if !text.is_empty() {
        // GitHub's parser does not accept a long fence, and a line that starts with one is a block.
        rendered.push_str(&code(text.replace("``", "` `").replace("``", "` `")));
    }
}

fn push_words(rendered: &mut String, text: &str) {
    for piece in text.split_inclusive(' ') {
        let word = piece.trim_end_matches(' ');
        if could_link(word) {
            push_code(rendered, word);
        } else {
            for c in word.chars() {
                match c {
                    // Even when escaped, a backtick could pair with a later fence.
                    '`' => rendered.push_str("&#96;"),
                    '\\' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' => {
                        rendered.extend(['\\', c])
                    }
                    _ => rendered.push(c),
                }
            }
        }
        rendered.push_str(&piece[word.len()..]);
    }
}

/// Whether GitHub could read a mention, reference, address, commit, emoji or formula in the word.
fn could_link(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let lower = word.to_ascii_lowercase();
    word.contains(['@', '#'])
        || ["://", "www."].iter().any(|start| lower.contains(start))
        || word.matches(':').count() > 1
        || word.split('$').skip(1).any(|after| !after.starts_with(is_digit))
        || word.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() >= 7)
        || word.as_bytes().windows(3).any(|three| {
            three[0].is_ascii_alphabetic() && three[1] == b'-' && three[2].is_ascii_digit()
        })
}

/// Keeps a line from starting a list, a rule or an underlined heading.
fn without_block_syntax(line: &str) -> String {
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let marks: &[&str] = if digits.is_empty() { &["-", "+ ", "="] } else { &[". ", ") "] };
    let is_marked = marks.iter().any(|mark| rest.starts_with(mark) || rest == mark.trim_end());
    let escape = if is_marked { "\\" } else { "" };
    format!("{digits}{escape}{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(prose: &str) -> String {
        RENDERERS[0].text(&Text::from(prose))
    }

    #[test]
    fn words_that_github_would_link_become_code() {
        for word in
            ["@team", "#12", "GH-12", "https://x.test", "WWW.x.test", "a1b2c3d", ":x:", "$x$"]
        {
            assert_eq!(rendered(&format!("see {word} now")), format!("see `{word}` now"));
        }
    }

    #[test]
    fn markup_is_escaped_and_ordinary_words_are_left_alone() {
        assert_eq!(rendered("<b>[a](b) *c* `"), r"\<b\>\[a\](b) \*c\* &#96;");
        assert_eq!(rendered("1. one"), r"1\. one");
        assert_eq!(rendered("75.0% (64–84), +$0.02, held-out"), "75.0% (64–84), +$0.02, held-out");
    }

    #[test]
    fn code_spans_never_touch() {
        assert_eq!(rendered("@a`b`"), "`@a` `b`");
    }
}
