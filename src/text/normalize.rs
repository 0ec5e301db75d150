//! Turns raw bytes into symbols. Every byte that is scanned passes through here.
//!
//! Letter case, accents, width and ligatures are removed, and only letters, digits and emoji are
//! kept. A letter of an alphabet gives one symbol and an ideograph two, so a run of symbols carries
//! about the same information in every script.

use std::ops::Range;
use std::sync::OnceLock;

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
        let room = raw.len() + BLOCK;
        if self.symbols.len() < room {
            self.symbols = vec![0; room];
            self.starts = vec![0; room];
        }
        let (symbols, starts) = (&mut self.symbols[..room], &mut self.starts[..room]);
        let count = Writer { symbols, starts, count: 0 }.normalize(raw);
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

impl Writer<'_> {
    fn normalize(mut self, raw: &[u8]) -> usize {
        let mut rest = raw;
        let offset = |rest: &[u8]| (raw.len() - rest.len()) as u32;
        loop {
            while let Some((bytes, after)) = rest.split_first_chunk() {
                let block = Block::of(bytes);
                if let Some((plain, length)) = block.before_special() {
                    self.block(plain, offset(rest));
                    rest = &rest[length..];
                    break;
                }
                self.block(block, offset(rest));
                rest = after;
            }
            // One character at a time, until ASCII seems to resume.
            loop {
                let Some((c, length)) = first_char(rest) else { return self.count };
                self.character(c, length, offset(rest));
                rest = &rest[length..];
                let is_plain = |next| Block::of(next).before_special().is_none();
                if c.is_ascii() && rest.first_chunk().is_some_and(is_plain) {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn block(&mut self, block: Block, at: u32) {
        let (symbols, packing) = block.pack();
        self.write(symbols, packing.offsets.map(|offset| at + offset), packing.count);
    }

    #[inline(always)]
    fn character(&mut self, c: char, bytes: usize, at: u32) {
        let CharSymbols { symbols: [a, b, c], length } = char_symbols(c);
        self.write([a, b, c, length], [at; 4], usize::from(length).min(bytes));
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, symbols: [u8; N], starts: [u32; N], count: usize) {
        // No text is near 4 GiB. The cast tells the compiler so, which removes overflow checks.
        let from = self.count as u32 as usize;
        self.symbols[from..from + N].copy_from_slice(&symbols);
        self.starts[from..from + N].copy_from_slice(&starts);
        self.count += count;
    }
}

pub(super) const BLOCK: usize = 8;
const ONES: u64 = u64::from_le_bytes([1; BLOCK]);
const HIGH_BITS: u64 = ONES << 7;

/// Eight bytes of ASCII, normalized at once as one integer.
#[derive(Clone, Copy)]
pub(super) struct Block(u64);

/// How to move some of a block's bytes to its front.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// The original offset of each kept byte.
    pub offsets: [u32; BLOCK],
    pub count: usize,
    /// The bytes that move down by one place, then by two, then by four.
    moves: [u64; 3],
}

impl Block {
    #[inline(always)]
    pub fn of(bytes: &[u8; BLOCK]) -> Self {
        Self(u64::from_le_bytes(*bytes))
    }

    /// If a byte is not ASCII or can begin an escape: the bytes before it, and their number.
    #[inline(always)]
    pub fn before_special(self) -> Option<(Self, usize)> {
        // A borrow can mark later bytes wrongly, but the first mark is always right.
        let equal = |byte: u8| (self.0 ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let special = (self.0 | equal(b'\\') | equal(b'&') | equal(b'%') | equal(b'<')) & HIGH_BITS;
        (special != 0).then(|| {
            let length = special.trailing_zeros() as usize / 8;
            (Self(self.0 & ((1 << (8 * length)) - 1)), length)
        })
    }

    /// The letters, in lower case, and the digits of a block of ASCII.
    #[inline(always)]
    pub fn pack(self) -> ([u8; BLOCK], &'static Packing) {
        let at_least = |bytes: u64, least: u8| bytes + ONES * u64::from(0x80 - least);
        let within = |bytes, first, last: u8| at_least(bytes, first) & !at_least(bytes, last + 1);
        let lower = self.0 | (ONES * 0x20);
        let kept = ((within(lower, b'a', b'z') | within(self.0, b'0', b'9')) & HIGH_BITS) >> 7;
        let packing = &PACKINGS[usize::from(gather_bits(kept))];
        let mut bytes = lower & (kept * 0xFF);
        for (step, moving) in packing.moves.into_iter().enumerate() {
            bytes = bytes & !moving | (bytes & moving) >> (8 << step);
        }
        (bytes.to_le_bytes(), packing)
    }
}

/// From eight bytes that are 0 or 1, a bit for each. The product has them in its top byte.
#[inline(always)]
pub(super) fn gather_bits(bytes: u64) -> u8 {
    (bytes.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// Indexed by a bit mask of the bytes to keep. A byte moves by the binary digits of its distance.
static PACKINGS: [Packing; 1 << BLOCK] = {
    let mut packings = [Packing { offsets: [0; BLOCK], count: 0, moves: [0; 3] }; 1 << BLOCK];
    let mut index = 0;
    while index < packings.len() * BLOCK {
        let (kept, offset) = (index / BLOCK, index % BLOCK);
        let packing = &mut packings[kept];
        if kept >> offset & 1 == 1 {
            let distance = offset - packing.count;
            packing.moves[0] |= (distance as u64 & 1) * (0xFF << (8 * offset));
            packing.moves[1] |=
                (distance as u64 >> 1 & 1) * (0xFF << (8 * (offset - distance % 2)));
            packing.moves[2] |= (distance as u64 >> 2) * (0xFF << (8 * (offset - distance % 4)));
            packing.offsets[packing.count] = offset as u32;
            packing.count += 1;
        }
        index += 1;
    }
    packings
};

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
        fn blocks_give_what_single_characters_give(text in r"([a-zA-Z 0-9]{0,20}[\\&%<é字nu;]?){0,12}") {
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
