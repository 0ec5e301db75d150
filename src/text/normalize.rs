//! Turns raw bytes into symbols. Every byte that is scanned passes through here.
//!
//! Letter case, accents, width and ligatures are removed, and only letters, digits and emoji are
//! kept. A letter of an alphabet gives one symbol and an ideograph two, so a run of symbols carries
//! about the same information in every script.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

use super::escape::first_char;

/// A text with its quoting, spacing, punctuation and letter case taken out.
#[derive(Clone, Copy)]
pub struct Normalized<'a> {
    pub raw: &'a [u8],
    pub symbols: &'a [u8],
    /// For each symbol, where its character starts in `raw`.
    pub(super) starts: &'a [u32],
}

impl Normalized<'_> {
    /// The raw bytes of these symbols. The range must not be empty.
    pub fn bytes_of(&self, symbols: &Range<usize>) -> Range<usize> {
        let last = self.starts[symbols.end - 1] as usize;
        let length = first_char(&self.raw[last..]).map_or(0, |(_, length)| length);
        self.starts[symbols.start] as usize..last + length
    }

    /// How many symbols come before this byte.
    pub fn symbols_before(&self, byte: usize) -> usize {
        self.starts.partition_point(|start| (*start as usize) < byte)
    }
}

/// The buffers for normalizing one text after another. Each must be under 4 GiB.
#[derive(Default)]
pub struct Normalizer {
    symbols: Vec<u8>,
    starts: Vec<u32>,
}

impl Normalizer {
    pub fn normalize<'a>(&'a mut self, raw: &'a [u8]) -> Normalized<'a> {
        let room = raw.len() + WIDEST_BLOCK;
        if self.symbols.len() < room {
            self.symbols = vec![0; room];
            self.starts = vec![0; room];
        }
        let (symbols, starts) = (&mut self.symbols[..room], &mut self.starts[..room]);
        let writer = Writer { symbols, starts, count: 0 };
        let count = dispatch!(Level::new(), simd => writer.normalize(simd, raw));
        Normalized { raw, symbols: &self.symbols[..count], starts: &self.starts[..count] }
    }
}

/// Each step writes first and then decides how much of that to keep: a branch on "is this a letter"
/// would be mispredicted at every word.
struct Writer<'a> {
    symbols: &'a mut [u8],
    starts: &'a mut [u32],
    count: usize,
}

/// The most bytes in a vector.
const WIDEST_BLOCK: usize = 64;

impl Writer<'_> {
    #[inline(always)]
    fn normalize<S: Simd>(mut self, simd: S, raw: &[u8]) -> usize {
        let mut rest = raw;
        let offset = |rest: &[u8]| (raw.len() - rest.len()) as u32;
        loop {
            loop {
                let mut padded = [0; WIDEST_BLOCK];
                let block = rest.get(..S::u8s::LEN).unwrap_or_else(|| {
                    padded[..rest.len()].copy_from_slice(rest);
                    &padded[..S::u8s::LEN]
                });
                match self.block(simd, block, offset(rest)) {
                    Some(special) => break rest = &rest[special..],
                    None if rest.len() <= S::u8s::LEN => return self.count,
                    None => rest = &rest[S::u8s::LEN..],
                }
            }
            // One character at a time, until plain ASCII seems to resume.
            loop {
                let Some((c, length)) = first_char(rest) else { return self.count };
                self.character(c, length, offset(rest));
                rest = &rest[length..];
                let is_plain = |next: &[u8; 4]| next.is_ascii() && next[0] != b'\\';
                if c.is_ascii() && rest.first_chunk().is_some_and(is_plain) {
                    break;
                }
            }
        }
    }

    /// Writes a block's letters and digits. It stops at a byte that is not ASCII or can begin an
    /// escape, and gives its position.
    #[inline(always)]
    fn block<S: Simd>(&mut self, simd: S, block: &[u8], at: u32) -> Option<usize> {
        let bytes = S::u8s::from_slice(simd, block);
        let escapes =
            bytes.simd_eq(b'\\') | bytes.simd_eq(b'&') | bytes.simd_eq(b'%') | bytes.simd_eq(b'<');
        let special = (bytes.simd_gt(0x7F) | escapes).to_bitmask();
        let lower = bytes | 0x20;
        let kept = (lower - b'a').simd_lt(26) | (bytes - b'0').simd_lt(10);
        lower.compress(kept).store_slice(&mut self.symbols[self.count..][..S::u8s::LEN]);

        let (low, high) = S::u8s::from_fn(simd, |lane| lane as u8).compress(kept).widen();
        let offsets: [(S::u32s, S::u32s); 2] = [low.widen(), high.widen()];
        let [(a, b), (c, d)] = offsets;
        let starts = self.starts[self.count..][..S::u8s::LEN].chunks_exact_mut(S::u32s::LEN);
        for (offsets, starts) in [a, b, c, d].into_iter().zip(starts) {
            (offsets + at).store_slice(starts);
        }
        let before_special = special.wrapping_sub(1) & !special;
        self.count += (kept.to_bitmask() & before_special).count_ones() as usize;
        (special != 0).then(|| special.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn character(&mut self, c: char, bytes: usize, at: u32) {
        let CharSymbols { symbols: [a, b, c], length } = char_symbols(c);
        // No text is near 4 GiB. The cast tells the compiler so, which removes overflow checks.
        let from = self.count as u32 as usize;
        self.symbols[from..from + 4].copy_from_slice(&[a, b, c, length]);
        self.starts[from..from + 4].fill(at);
        self.count += usize::from(length).min(bytes);
    }
}

/// Up to three symbols, and how many of them count.
#[derive(Clone, Copy, Default)]
pub(super) struct CharSymbols {
    pub symbols: [u8; 3],
    pub length: u8,
}

const PAGE: usize = 128;
const PAGES: usize = char::MAX as usize / PAGE + 1;
const FIRST_IDEOGRAPH: char = '\u{2E80}';

#[inline(always)]
pub(super) fn char_symbols(c: char) -> CharSymbols {
    static TABLE: [OnceLock<Box<[CharSymbols; PAGE]>>; PAGES] = [const { OnceLock::new() }; PAGES];
    let (page, index) = (c as usize / PAGE, c as usize % PAGE);
    let symbols_at = |index| char::from_u32((page * PAGE + index) as u32).map(compute_symbols);
    TABLE[page].get_or_init(|| Box::new(std::array::from_fn(|i| symbols_at(i).unwrap_or_default())))
        [index]
}

fn compute_symbols(c: char) -> CharSymbols {
    let mut char_symbols = CharSymbols::default();
    let plain = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([c].into_iter());
    // Through upper case, so that `ß` equals `SS` and `ς` equals `σ`.
    let letters = plain.flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    let symbols = letters.flat_map(symbols_of).flatten();
    // No more symbols than bytes, so that a normalized text is never longer than its source.
    for (slot, symbol) in char_symbols.symbols.iter_mut().zip(symbols.take(c.len_utf8())) {
        *slot = symbol;
        char_symbols.length += 1;
    }
    char_symbols
}

fn symbols_of(c: char) -> [Option<u8>; 2] {
    let code = u32::from(c);
    let (low, high) = (Some(code as u8 | 0x80), Some((code >> 7) as u8 | 0x80));
    if c.is_ascii() {
        [c.is_ascii_alphanumeric().then_some(c as u8), None]
    } else if is_digit(c) {
        // Every script's digits have consecutive code points, from zero.
        let before = ('\0'..c).rev().take_while(|c| is_digit(*c)).count();
        [Some(b'0' + (before % 10) as u8), None]
    } else if is_emoji(c) {
        [low, high]
    } else if !is_letter(c) || is_accent(c) {
        [None, None]
    } else {
        [low, high.filter(|_| c >= FIRST_IDEOGRAPH)]
    }
}

fn category(c: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(c)
}

fn is_digit(c: char) -> bool {
    category(c) == GeneralCategory::DecimalNumber
}

/// A letter, or a mark on one.
pub fn is_letter(c: char) -> bool {
    GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Mark).contains(category(c))
}

/// A mark that people leave out or type in any order, or one that cannot be seen.
fn is_accent(c: char) -> bool {
    let invisible = matches!(c, '\u{FE00}'..='\u{FE0F}' | '\u{2B0}'..='\u{2FF}' | '\u{640}');
    invisible || CanonicalCombiningClassMapBorrowed::new().get_u8(c) != 0
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1F300}'..='\u{1FAFF}')
}

/// Whether the character's script puts no space between words.
pub fn is_unspaced(c: char) -> bool {
    let south_east_asian =
        matches!(c, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{FF66}'..='\u{FF9F}');
    south_east_asian || matches!(c, FIRST_IDEOGRAPH..='\u{9FFF}' | '\u{1F300}'..)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::escape::chars;

    fn symbols(text: &str) -> Vec<u8> {
        Normalizer::default().normalize(text.as_bytes()).symbols.to_vec()
    }

    #[test]
    fn retyping_changes_no_symbol() {
        for (one, other) in [
            ("Wo ist die Straße, Chloé?", "WO IST DIE  STRASSE CHLOE\u{301}"),
            ("Οδός ﬁve ٤٢", "ΟΔΟΣ five 42"),
            ("ﾃｽﾄ１，한글", "テスト1, \u{1112}\u{1161}\u{11ab}글"),
            ("it's \"так\"", r#"it&#39;s \"\u0442\u0430\u043a\""#),
        ] {
            assert_eq!(symbols(one), symbols(other), "{one}");
        }
        assert_ne!(symbols("退款"), symbols("退货"));
    }

    proptest! {
        #[test]
        fn blocks_give_what_single_characters_give(text in r"([a-zA-Z 0-9]{0,70}[\\&%<é字nu;]?){0,12}") {
            let slowly: Vec<u8> = chars(text.as_bytes())
                .map(char_symbols)
                .flat_map(|one| one.symbols.into_iter().take(one.length.into()))
                .collect();
            prop_assert_eq!(symbols(&text), slowly);
        }

        #[test]
        fn any_bytes_can_be_folded(raw in prop::collection::vec(any::<u8>(), 0..200)) {
            prop_assert!(Normalizer::default().normalize(&raw).symbols.len() <= raw.len());
        }
    }
}
