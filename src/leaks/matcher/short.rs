//! Short cases and short sums. They occur by chance, so they count only as an example of their own.

use std::ops::Range;

use super::parts::names_an_input;
use super::pattern::Pattern;
use super::vocabulary::content;
use crate::text::{Gap, Normalized, Normalizer, Word};

/// A word of plain letters that is no longer than this may be an everyday one.
const LONGEST_COMMON_WORD: usize = 14;
/// The most symbols in a word such as "label" or "intent".
const LONGEST_KEY: usize = 12;
/// Shorter data than this counts only as a whole string, cell or line.
const DISTINCTIVE_DATA: usize = 20;
/// How far from a short case the ends of its line are looked for, in bytes.
const LINE_REACH: usize = 200;

/// What kind of file a text is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    /// Source code or configuration, where single words are everywhere.
    Code,
    Other,
}

pub(super) fn is_whole_words(text: &Normalized, span: &Range<usize>) -> bool {
    text.gap(span.start) > Gap::None && text.gap(span.end) > Gap::None
}

/// "Order 12" is not in "order 123".
pub(super) fn cuts_a_number(text: &Normalized, span: &Range<usize>) -> bool {
    [span.start, span.end].into_iter().any(|at| {
        text.gap(at) == Gap::None && text.symbols[at - 1..=at].iter().all(u8::is_ascii_digit)
    })
}

/// How often a string ends or begins within a span, as in a list of keywords. Strings that only wrap
/// a long line do not count, and nor does a list of tokens, where each word is a string.
pub(super) fn cuts(text: &Normalized, span: &Range<usize>) -> usize {
    let is_cut = |word: Word| {
        let filler = || text.filler(word.symbols.start);
        let is_wrapped = || filler().find(|c| matches!(c, ',' | '\n')) == Some('\n');
        word.gap == Gap::Edge && filler().any(|c| matches!(c, '"' | '\'')) && !is_wrapped()
    };
    let words = text.words(span.clone()).skip(1);
    let words = words.filter(|it| !text.is_string_prefix(it.symbols.start - 1)).map(is_cut);
    let (cuts, gaps) = words.fold((0, 0), |(cuts, gaps), it| (cuts + usize::from(it), gaps + 1));
    if cuts < gaps { cuts } else { 0 }
}

fn is_whole_string(text: &Normalized, span: &Range<usize>) -> bool {
    text.gap(span.start) == Gap::Edge && text.gap(span.end) == Gap::Edge
}

/// Whether a few words are an example, and not an identifier or part of a longer text.
pub(super) fn stands_alone(
    pattern: &Pattern,
    words: usize,
    text: &Normalized,
    span: &Range<usize>,
    text_kind: TextKind,
) -> bool {
    let is_common = words == 1
        && span.len() <= LONGEST_COMMON_WORD
        && !pattern.symbols.iter().any(u8::is_ascii_digit);
    if !is_whole_words(text, span) || is_common && text_kind == TextKind::Code {
        return false;
    }
    let line = Line::around(text, span);
    let is_spaced = |text: &[u8]| text.trim_ascii().iter().any(u8::is_ascii_whitespace);
    let is_identifier = words > 1
        && line.copy.is_ascii()
        && !line.copy.iter().any(|byte| b"\\%+".contains(byte))
        && !is_spaced(line.copy)
        && is_spaced(pattern.text.as_bytes());
    let has_edge = (span.start + 1..span.end).any(|at| text.gap(at) == Gap::Edge);
    let is_spread_out = has_edge
        && (words <= 2 || cuts(text, span) > 0)
        && !pattern.text.contains(['\n', ':', ',', '"', '\'']);
    if is_identifier || is_spread_out {
        return false;
    }
    let begins = text.gap(span.start) == Gap::Edge || line.has_only_a_marker_before();
    let ends = text.gap(span.end) == Gap::Edge;
    let may_begin_cell = text.filler(span.start).any(|c| matches!(c, ',' | ';'));
    let has_label = |label: &[u8]| {
        (begins || may_begin_cell) && is_label_after(text, span.end, label)
            || ends && is_label_before(text, span.start, label)
    };
    match is_common {
        _ if pattern.labels.iter().any(|label| has_label(label)) => true,
        true if line.is_parameter() => has_key_of_input(text, span),
        true => begins && ends && line.has_word_as_example(pattern, text, span),
        false => begins && ends || line.is_parameter(),
    }
}

/// Whether a phrase fills its string or line but for a stop word or two: "Hi, I want to order".
pub(super) fn is_padded(words: usize, text: &Normalized, span: &Range<usize>) -> bool {
    const MOST_PADDING: usize = 10;
    let is_edge = |at: &usize| text.gap(*at) == Gap::Edge;
    let whole = || {
        let start = (span.start.saturating_sub(MOST_PADDING)..=span.start).rfind(is_edge)?;
        Some(start..(span.end..=start + span.len() + MOST_PADDING).find(is_edge)?)
    };
    words > 2
        && is_whole_words(text, span)
        && (span.start + 1..span.end)
            .all(|at| text.gap(at) == Gap::None || text.filler(at).eq([' ']))
        && whole().filter(|whole| whole != span).is_some_and(|whole| {
            let padding = text.words(whole).filter(|word| !span.contains(&word.symbols.start));
            padding.map(|word| content(&text.symbols[word.symbols])).sum::<f32>() < 0.25
        })
}

/// Whether the string goes on with only this label, or with a key and this label.
fn is_label_after(text: &Normalized, at: usize, label: &[u8]) -> bool {
    let is_at = |at: usize| {
        text.symbols[at..].starts_with(label) && text.gap(at + label.len()) == Gap::Edge
    };
    let key = text.words(at..text.symbols.len().min(at + LONGEST_KEY)).next();
    let is_key = |end: &usize| text.filler(*end).any(|c| matches!(c, ':' | '='));
    is_at(at) || key.map(|key| key.symbols.end).filter(is_key).is_some_and(is_at)
}

fn is_label_before(text: &Normalized, at: usize, label: &[u8]) -> bool {
    text.symbols[..at].ends_with(label) && text.gap(at - label.len()) == Gap::Edge
}

/// Whether a key such as `"content":` or `User:` stands before the span, on its line.
fn has_key_of_input(text: &Normalized, span: &Range<usize>) -> bool {
    let is_assigned = text.filler(span.start).any(|c| matches!(c, ':' | '：' | '=' | '>'))
        && text.filler(span.start).all(|c| !matches!(c, '\n' | '`' | '/'));
    let key = text.words(span.start.saturating_sub(LONGEST_KEY)..span.start).last();
    let key = key.filter(|_| is_assigned).map(|key| &text.symbols[key.symbols]);
    key.is_some_and(|key| !key.is_ascii() || names_an_input(key))
}

/// A copy as it is spelled, and the rest of its line.
struct Line<'a> {
    before: &'a [u8],
    copy: &'a [u8],
    after: &'a [u8],
}

impl<'a> Line<'a> {
    fn around(text: &Normalized<'a>, span: &Range<usize>) -> Self {
        let Range { start, end } = text.bytes_of(span);
        let before = &text.raw[start.saturating_sub(LINE_REACH)..start];
        let after = &text.raw[end..text.raw.len().min(end + LINE_REACH)];
        Self {
            before: &before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..],
            copy: &text.raw[start..end],
            after: &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())],
        }
    }

    /// Whether it follows the number of a list's item, or fastText's labels.
    fn has_only_a_marker_before(&self) -> bool {
        let is_marker = |word: &[u8]| match word {
            [] => true,
            [digits @ .., b'.' | b')'] => digits.iter().all(u8::is_ascii_digit),
            _ => word.starts_with(b"__label__"),
        };
        self.before.split(u8::is_ascii_whitespace).all(is_marker)
    }

    /// Whether it is all of a value in a URL's query.
    fn is_parameter(&self) -> bool {
        let url = self.before.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
        let rest = self.after.split(|byte| b"&#\" \t\r".contains(byte)).next().unwrap_or_default();
        url.ends_with(b"=")
            && url.iter().any(|byte| b"?&".contains(byte))
            && !self.copy.iter().any(u8::is_ascii_whitespace)
            && !crate::text::unescape(rest).contains(char::is_alphanumeric)
    }

    /// Whether a common word is given as an input, is a cell of a table, or fills its line.
    fn has_word_as_example(
        &self,
        pattern: &Pattern,
        text: &Normalized,
        span: &Range<usize>,
    ) -> bool {
        let is_filler = |byte: &&u8| b"\"'?!.\r".contains(byte);
        let sides = [
            self.before.iter().rfind(|it| !is_filler(it)),
            self.after.iter().find(|it| !is_filler(it)),
        ];
        let is_cell = sides.iter().flatten().all(|byte| b",;\t".contains(byte))
            && sides != [None, None]
            && !self.before.iter().any(|byte| b"[{(".contains(byte))
            && !self.after.trim_ascii_end().ends_with(b",");
        let whole = [self.before, self.copy, self.after].concat();
        let whole = whole.trim_ascii_end();
        let whole =
            whole.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(whole);
        has_key_of_input(text, span) && sides[1] != Some(&b':')
            || is_cell
            || whole == pattern.text.trim().as_bytes()
    }
}

/// Whether the digits of data are the same numbers there, and too many to be there by chance.
pub(super) fn is_same_data(
    pattern: &Pattern,
    text: &Normalized,
    span: &Range<usize>,
    text_kind: TextKind,
    normalizer: &mut Normalizer,
) -> bool {
    let is_bare_number = pattern.text.bytes().all(|b| b.is_ascii_digit() || b"-.,\n".contains(&b));
    let least = match text_kind {
        _ if is_bare_number => 9,
        TextKind::Code => 5,
        TextKind::Other => 3,
    };
    let length = pattern.symbols.len();
    (length >= DISTINCTIVE_DATA || length >= least && is_whole_string(text, span))
        && (span.len() > length || has_same_numbers(pattern, text, span, normalizer))
}

/// Whether the same digits make the same numbers and sums: `12 + 7` is not `1 * 27`.
fn has_same_numbers(
    pattern: &Pattern,
    text: &Normalized,
    span: &Range<usize>,
    normalizer: &mut Normalizer,
) -> bool {
    let case = normalizer.normalize(pattern.text.as_bytes());
    let signs = |text: &Normalized, at| -> Vec<char> {
        let filler = text.filler(at).map(|c| if matches!(c, '–' | '−') { '-' } else { c });
        filler.filter(|c| "+-*/×÷^%.".contains(*c)).collect()
    };
    (1..case.symbols.len().min(span.len())).all(|at| {
        let gaps = [case.gap(at), text.gap(span.start + at)];
        !case.symbols[at].is_ascii_digit()
            || gaps.contains(&Gap::Edge)
            || signs(&case, at) == signs(text, span.start + at)
    })
}
