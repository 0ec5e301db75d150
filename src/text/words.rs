//! Words: where they begin and end in a normalized text, and how two texts differ by them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u32x16};
use similar::{Algorithm, ChangeTag, TextDiff};

use super::blocks::{MASK, Ones, block, first_bits};
use super::escape::{chars, first_char};
use super::normalize::{Normalized, is_letter, is_unspaced};

/// A longer gap between two letters is an edge, whatever it holds.
const WIDEST_GAP: usize = 200;

/// What is between two symbols, from the weakest break to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// They are in one word.
    None,
    /// Nothing, but the script has no spaces: a word may end here.
    Unspaced,
    Space,
    Sentence,
    /// The edge of a string, cell, line or quotation.
    Edge,
}

/// A word, or one character of a script without spaces.
pub struct Word {
    pub symbols: Range<usize>,
    /// The break before it.
    pub gap: Gap,
}

impl Normalized<'_> {
    /// The bytes from the character before a symbol up to that symbol. `at` may be the end.
    fn before(&self, at: usize) -> &[u8] {
        let start = at.checked_sub(1).map_or(0, |previous| self.starts[previous] as usize);
        &self.raw[start..self.starts.get(at).map_or(self.raw.len(), |end| *end as usize)]
    }

    /// The punctuation and spacing before a symbol.
    pub fn filler(&self, at: usize) -> impl Iterator<Item = char> {
        chars(self.before(at)).skip(usize::from(at > 0))
    }

    /// The break before a symbol.
    #[inline]
    pub fn gap(&self, at: usize) -> Gap {
        match self.starts.get(at.wrapping_sub(1)..at + 1) {
            Some([before, start]) if start - before == 1 && self.symbols[at].is_ascii() => {
                Gap::None
            }
            Some([before, start])
                if start - before == 2 && self.raw[*start as usize - 1] == b' ' =>
            {
                Gap::Space
            }
            _ => self.unusual_gap(at),
        }
    }

    fn unusual_gap(&self, at: usize) -> Gap {
        if at == 0 || at == self.symbols.len() {
            return Gap::Edge;
        }
        match self.before(at) {
            [] => return Gap::None,
            bytes if bytes.len() > WIDEST_GAP => return Gap::Edge,
            _ => {}
        }
        // The usual filler fits in two characters, and those decide how to read it.
        let filler = || self.filler(at).filter(|c| !is_letter(*c));
        let mut first_two = filler();
        match (first_two.next(), first_two.next()) {
            (None, _) if self.is_unspaced(at - 1) || self.is_unspaced(at) => Gap::Unspaced,
            (Some('\''), None) if self.is_string_prefix(at - 1) => Gap::Edge,
            (None, _) | (Some('\'' | '’' | '\u{AD}' | '\u{200C}' | '\u{200D}'), None) => {
                Gap::None
            }
            // With no space after them, these separate the cells of a table.
            (Some(',' | ';'), None) => Gap::Edge,
            (Some('.' | ':'), None) => Gap::Space,
            (Some('.' | '?' | '!'), Some(',' | ';')) if filler().count() == 2 => Gap::Edge,
            _ => filler().map(strength).max().unwrap_or(Gap::Space),
        }
    }

    /// The `f` of Python's `f'…'`.
    pub fn is_string_prefix(&self, at: usize) -> bool {
        let earlier = self.raw[..self.starts[at] as usize].last();
        b"fbru".contains(&self.symbols[at])
            && earlier.is_none_or(|byte| b" \t\n([{=,".contains(byte))
    }

    fn is_unspaced(&self, at: usize) -> bool {
        !self.symbols[at].is_ascii() && self.char_at(at).is_some_and(is_unspaced)
    }

    fn char_at(&self, at: usize) -> Option<char> {
        first_char(&self.raw[self.starts[at] as usize..]).map(|(c, _)| c)
    }

    pub fn words(&self, symbols: Range<usize>) -> impl Iterator<Item = Word> {
        let (mut start, mut gap) = (symbols.start, self.gap(symbols.start));
        // A test at each letter would be mispredicted at each word.
        let ends = (start + 1..=symbols.end).step_by(MASK).flat_map(move |from| {
            let inside = first_bits(symbols.end - from);
            Ones(self.may_have_gaps(from) & inside | inside.wrapping_add(1))
                .map(move |it| from + it)
        });
        ends.filter_map(move |end| {
            let next = self.gap(end);
            (next > Gap::None || end == symbols.end).then(|| Word {
                symbols: std::mem::replace(&mut start, end)..end,
                gap: std::mem::replace(&mut gap, next),
            })
        })
    }

    /// A bit for each of the 64 positions from here, but for those between two letters of ASCII.
    fn may_have_gaps(&self, from: usize) -> u64 {
        dispatch!(Level::new(), simd => {
            let not_ascii = self.not_ascii(simd, from - 1) | self.not_ascii(simd, from);
            self.word_breaks(simd, from) | not_ascii
        })
    }

    #[inline(always)]
    fn not_ascii(&self, simd: impl Simd, from: usize) -> u64 {
        block(simd, self.symbols, from..from).0.simd_gt(0x7F).to_bitmask()
    }

    /// A bit for each of the 64 positions from here at which a word may begin or end. It is set
    /// wherever one does, and also after any letter that is escaped or takes three bytes.
    #[inline(always)]
    pub fn word_breaks(&self, simd: impl Simd, from: usize) -> u64 {
        let before = from.wrapping_sub(1);
        let (symbols, starts) = match self.starts.get(before..).and_then(<[u32]>::first_chunk) {
            Some(starts) => (&self.symbols[before..][..64], starts),
            None => {
                // Beyond either end, every step is long.
                let at = |lane: usize| before.wrapping_add(lane);
                let beyond = |lane: usize| (lane as u32 + 1) << 2 | 1 << 31;
                (
                    &std::array::from_fn::<_, 64, _>(|it| {
                        self.symbols.get(at(it)).map_or(0, |it| *it)
                    })[..],
                    &std::array::from_fn::<_, 65, _>(|it| {
                        self.starts.get(at(it)).map_or(beyond(it), |it| *it)
                    }),
                )
            }
        };
        let (mut over_one, mut over_two) = (0, 0);
        for lane in (0..64).step_by(16) {
            let step = u32x16::from_slice(simd, &starts[lane + 1..][..16])
                - u32x16::from_slice(simd, &starts[lane..][..16]);
            over_one |= step.simd_gt(1).to_bitmask() << lane;
            over_two |= step.simd_gt(2).to_bitmask() << lane;
        }
        over_two | over_one & u8x64::from_slice(simd, symbols).simd_lt(0x80).to_bitmask()
    }

    /// Whether a symbol is among more than so many that surely have no end of a sentence, string or
    /// cell between them. It reads only bytes, so any unusual one is taken for an end.
    pub fn is_in_unbroken_run(&self, at: usize, length: usize) -> bool {
        let (first, latest) = (at.saturating_sub(length), (at + length).min(self.starts.len() - 1));
        let [low, here, high] = [first, at, latest].map(|at| self.starts[at] as usize);
        dispatch!(Level::new(), simd => {
            let (mut start, mut end) = (0, usize::MAX);
            for from in (low..here).step_by(MASK) {
                let ends = self.possible_ends(simd, from..here);
                start = ends.checked_ilog2().map_or(start, |bit| from + bit as usize);
            }
            for from in (here..high).step_by(MASK) {
                let ends = self.possible_ends(simd, from..high);
                end = end.min(Ones(ends).next().map_or(end, |bit| from + bit));
            }
            let before = self.starts[first..at].iter().filter(|it| **it < start as u32).count();
            self.starts.get(first + before + length).is_some_and(|last| *last as usize <= end)
        })
    }

    /// A bit for each byte of a block that is unusual within a sentence.
    #[inline(always)]
    fn possible_ends(&self, simd: impl Simd, range: Range<usize>) -> u64 {
        let (next, _) = block(simd, self.raw, range.start + 1..range.end);
        let (bytes, inside) = block(simd, self.raw, range);
        let mut plain = ((bytes | 0x20) - b'a').simd_lt(26) | (bytes - b'0').simd_lt(10);
        for byte in *b" -()$=+*/" {
            plain |= bytes.simd_eq(byte);
        }
        !(plain | bytes.simd_eq(b',') & next.simd_eq(b' ')).to_bitmask() & inside
    }

    /// Whether the character of this symbol is a capital letter.
    pub fn is_capital(&self, at: usize) -> bool {
        self.char_at(at).is_some_and(char::is_uppercase)
    }

    /// Whether only a slash, a hyphen or the like stands before a symbol, as within a path or an id.
    pub fn is_joined(&self, at: usize) -> bool {
        at > 0
            && at < self.symbols.len()
            && matches!(self.before(at), [_, b'/' | b'-' | b'_' | b'.' | b'@'])
    }

    /// About how many words a reader would count.
    pub fn word_count(&self, symbols: Range<usize>) -> usize {
        const SYMBOLS_IN_A_WORD: usize = 4;
        let size = |Word { symbols, .. }| match self.is_unspaced(symbols.start) {
            true => symbols.len(),
            false => SYMBOLS_IN_A_WORD,
        };
        self.words(symbols).map(size).sum::<usize>().div_ceil(SYMBOLS_IN_A_WORD)
    }
}

fn strength(c: char) -> Gap {
    match c {
        '\n' | '\r' | '\t' | '\0' | '|' | '<' | '>' | ':' | '：' | '→' | '[' | ']' => Gap::Edge,
        '"' | '\'' | '`' | '“' | '”' | '„' | '‘' | '’' | '«' | '»' | '「' | '」' => {
            Gap::Edge
        }
        '.' | '?' | '!' | '。' | '？' | '！' | '؟' | '।' => Gap::Sentence,
        _ => Gap::Space,
    }
}

/// A run of words that were kept, deleted or inserted.
pub type WordChange = (ChangeTag, String);

/// How `new` differs from `old`.
pub fn word_diff(old: &str, new: &str) -> Vec<WordChange> {
    let diff = TextDiff::configure().algorithm(Algorithm::Myers).diff_words(old, new);
    let mut runs: Vec<WordChange> = Vec::new();
    for change in diff.iter_all_changes() {
        match runs.last_mut() {
            Some((tag, text)) if *tag == change.tag() => text.push_str(change.value()),
            _ => runs.push((change.tag(), change.value().to_owned())),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Normalizer;

    #[test]
    fn gaps_tell_words_from_sentences_from_strings() {
        for (text, gap) in [
            ("ab", Gap::None),
            ("a'b", Gap::None),
            ("a字", Gap::Unspaced),
            ("a, b", Gap::Space),
            ("a? b", Gap::Sentence),
            ("a,b", Gap::Edge),
            ("a?,b", Gap::Edge),
            (r"a\nb", Gap::Edge),
            ("a: 'b", Gap::Edge),
        ] {
            assert_eq!(Normalizer::default().normalize(text.as_bytes()).gap(1), gap, "{text}");
        }
    }

    #[test]
    fn a_changed_word_stands_between_the_words_that_stayed() {
        assert_eq!(
            word_diff("refund my last order", "refund my first order"),
            [
                (ChangeTag::Equal, "refund my ".into()),
                (ChangeTag::Delete, "last".into()),
                (ChangeTag::Insert, "first".into()),
                (ChangeTag::Equal, " order".into()),
            ]
        );
    }
}
