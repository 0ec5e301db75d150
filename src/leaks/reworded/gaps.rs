//! Tells from the punctuation between two words what may end there: a string, a cell, a sentence.
//!
//! It needs neither the file's format nor its beginning, so it works on any chunk of any file.

use std::ops::BitOr;

use super::word::{Breaks, Word, WordKind};
use crate::text::first_char;

/// Reads the gaps of one text, in order.
#[derive(Default)]
pub(super) struct GapReader {
    /// The mark of a comment or a quotation that the present line begins with.
    margin: Option<char>,
    /// The gap's characters, each with whether it was escaped.
    chars: Vec<(char, bool)>,
}

const QUOTES: [char; 3] = ['"', '\'', '`'];
const LONGEST_LABEL: usize = 2;
/// A longer gap ends everything, whatever it holds.
const WIDEST_GAP: usize = 400;

impl GapReader {
    /// The breaks in `gap`. If the gap shows that the words before it are a label, it marks those.
    pub fn read(&mut self, gap: &[u8], earlier: &mut [Word]) -> Breaks {
        if matches!(gap, [] | [b' '] | [b',', b' ']) && !earlier.is_empty() {
            return Breaks::NONE;
        }
        if gap.len() > WIDEST_GAP {
            return Breaks::ALL;
        }
        self.decode(gap);
        let (text, has) =
            (&self.chars, |any: &[char]| self.chars.iter().any(|it| any.contains(&it.0)));
        let is_joined = is_concatenation(text);
        let is_spaced = text.last().is_some_and(|(c, _)| c.is_whitespace()) || has(&[' ', '\n']);
        let is_sentence = has(&['.', '?', '!']) && is_spaced || has(&['。', '？', '！']);
        let mut breaks = Breaks::SENTENCE.when(is_sentence);
        if is_joined {
            let is_line =
                text.iter().take_while(|it| !QUOTES.contains(&it.0)).any(|it| it.0 == '\n');
            breaks = breaks | Breaks::WRAP | Breaks::LINE.when(is_line);
        } else {
            breaks = breaks | quotes(text) | cells(text) | tags(text) | label(text, earlier);
            breaks = breaks | self.lines(earlier.is_empty());
        }
        breaks
    }

    fn decode(&mut self, mut gap: &[u8]) {
        self.chars.clear();
        while let Some((c, length)) = first_char(gap) {
            gap = &gap[length..];
            // A notebook has each line of its code in a string of its own.
            let next_line = gap.strip_prefix(b"\",").map(<[u8]>::trim_ascii_start);
            if let Some([b'"', rest @ ..]) = next_line.filter(|_| c == '\n' && length > 1) {
                gap = rest;
            }
            let is_escaped = length > c.len_utf8();
            match c {
                '\r' if first_char(gap).is_some_and(|(next, _)| next == '\n') => {}
                '\r' => self.chars.push(('\n', is_escaped)),
                _ => self.chars.push((c, is_escaped)),
            }
        }
    }

    fn lines(&mut self, is_first: bool) -> Breaks {
        let mut lines = self.chars.rsplit(|(c, _)| *c == '\n');
        let (start, count) = (lines.next().unwrap_or_default(), lines.count());
        if count == 0 && !is_first {
            return Breaks::NONE;
        }
        let mut marks = start.iter().map(|(c, _)| *c).skip_while(|c| c.is_whitespace());
        let first = marks.next();
        let is_item = matches!(first, Some('-' | '*' | '+' | '•')) && marks.next() == Some(' ');
        let margin = first.filter(|c| matches!(c, '#' | '/' | '>'));
        let is_new = std::mem::replace(&mut self.margin, margin) != margin;
        Breaks::LINE
            | Breaks::WRAP
            | Breaks::ITEM.when(is_item)
            | Breaks::PARAGRAPH.when(count > 1 || is_new || is_item)
    }
}

/// Whether one string ends and the next goes on with it: `"a " + "b"`, or `'a '` above `'b'`.
fn is_concatenation(gap: &[(char, bool)]) -> bool {
    let between = gap.split(|(c, _)| QUOTES.contains(c)).skip(1).collect::<Vec<_>>();
    let joins = |part: &&[(char, bool)]| {
        part.iter().all(|(c, _)| c.is_whitespace() || matches!(c, '+' | '\\'))
            && part.iter().any(|(c, _)| matches!(c, '+' | '\n'))
            && part.iter().filter(|(c, _)| *c == '\n').count() <= 1
    };
    between.split_last().is_some_and(|(_, between)| between.iter().any(joins))
}

/// A quote is the edge of a string where code or data goes on outside it.
fn quotes(gap: &[(char, bool)]) -> Breaks {
    let visible = |it: &&(char, bool)| it.0 != ' ' && !QUOTES.contains(&it.0);
    let breaks = gap.iter().enumerate().map(|(at, &(c, is_escaped))| {
        let (before, after) = (gap[..at].iter().rfind(visible), gap[at + 1..].iter().find(visible));
        let is_edge = before.is_some_and(|(c, _)| "([{=:,;\n\t".contains(*c))
            || after.is_some_and(|(c, _)| ",:;)]}\n\t".contains(*c));
        match c {
            '"' if is_edge && is_escaped => Breaks::INNER_STRING,
            '"' if is_edge => Breaks::STRING,
            '\'' | '`' if is_edge => Breaks::OTHER_STRING,
            '"' | '“' | '”' | '«' | '»' | '「' | '」' => Breaks::QUOTATION,
            '\'' | '`' => Breaks::QUOTATION.when(gap.len() > 1),
            _ => Breaks::NONE,
        }
    });
    breaks.fold(Breaks::NONE, BitOr::bitor)
}

fn cells(gap: &[(char, bool)]) -> Breaks {
    let is_unspaced_comma = matches!(gap.last(), Some((',' | ';', _)));
    let is_arrow = gap.windows(2).any(|it| matches!(it, [('-' | '=', _), ('>', _)]));
    let on_line = gap.split(|(c, _)| *c == '\n').next().unwrap_or_default();
    let is_comment = on_line.windows(3).any(|it| matches!(it, [(' ', _), ('#', _), (' ', _)]));
    let is_mark = |it: &(char, bool)| matches!(it, ('\t' | '|' | '\0', false) | ('→', _));
    Breaks::CELL.when(is_unspaced_comma || is_arrow || is_comment || gap.iter().any(is_mark))
}

fn tags(gap: &[(char, bool)]) -> Breaks {
    let opens = matches!(gap, [.., ('<', false)] | [.., ('<', false), ('/', _)]);
    Breaks::TAG.when(opens || matches!(gap, [('>', false), ..] | [('"', _), ('>', false), ..]))
}

/// Ends `Input:` or `1.` at the start of a line or a string, and marks where that began.
fn label(gap: &[(char, bool)], earlier: &mut [Word]) -> Breaks {
    let is_index = |it: &Word| it.kind == WordKind::Number || it.bytes.len() == 1;
    let mut marks = gap.iter().map(|(c, _)| *c).filter(|c| *c != '*');
    let (breaks, words) = match (marks.next(), marks.next()) {
        (Some(':'), Some(' ' | '\n')) | (Some('：'), _) => (Breaks::LABEL, LONGEST_LABEL),
        (Some('.' | ')'), Some(' ')) if earlier.last().is_some_and(is_index) => {
            (Breaks::PARAGRAPH | Breaks::ITEM, 1)
        }
        _ => return Breaks::NONE,
    };
    let begins = Breaks::LINE | Breaks::STRING | Breaks::INNER_STRING | Breaks::OTHER_STRING;
    let Some(first) = earlier.iter_mut().rev().take(words).find(|it| it.before.has(begins)) else {
        return Breaks::NONE;
    };
    first.before = first.before | breaks;
    breaks
}
