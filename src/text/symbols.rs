//! The bytes that stand for a character when texts are compared.
//!
//! Letter case, accents, width and ligatures fall away, and so does all but letters, digits and
//! emoji. A letter of an alphabet gives one symbol and an ideograph two, so a run of symbols says
//! about as much in every script. Only ASCII can be read back from its symbols.

use std::sync::OnceLock;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

/// Up to three symbols, and how many of them count.
#[derive(Clone, Copy, Default)]
pub(super) struct Spelling {
    pub symbols: [u8; 3],
    pub length: u8,
}

const PAGE: usize = 128;
const PAGES: usize = char::MAX as usize / PAGE + 1;
const FIRST_IDEOGRAPH: char = '\u{2E80}';

#[inline(always)]
pub(super) fn spelling(c: char) -> Spelling {
    static TABLE: [OnceLock<Box<[Spelling; PAGE]>>; PAGES] = [const { OnceLock::new() }; PAGES];
    let (page, index) = (c as usize / PAGE, c as usize % PAGE);
    let spell_at = |index| char::from_u32((page * PAGE + index) as u32).map(spell);
    TABLE[page].get_or_init(|| Box::new(std::array::from_fn(|i| spell_at(i).unwrap_or_default())))
        [index]
}

fn spell(c: char) -> Spelling {
    let mut spelling = Spelling::default();
    let plain = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([c].into_iter());
    // Through upper case, so that `ß` meets `SS` and `ς` meets `σ`.
    let letters = plain.flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    let symbols = letters.flat_map(symbols_of).flatten();
    // No more symbols than bytes, so that a folded text is never longer than its source.
    for (slot, symbol) in spelling.symbols.iter_mut().zip(symbols.take(c.len_utf8())) {
        *slot = symbol;
        spelling.length += 1;
    }
    spelling
}

fn symbols_of(c: char) -> [Option<u8>; 2] {
    let code = u32::from(c);
    let (low, high) = (Some(code as u8 | 0x80), Some((code >> 7) as u8 | 0x80));
    if c.is_ascii() {
        [c.is_ascii_alphanumeric().then_some(c as u8), None]
    } else if is_digit(c) {
        // Every script's digits stand in a row, from zero.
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
pub(super) fn is_letter(c: char) -> bool {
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
pub(super) fn is_unspaced(c: char) -> bool {
    let south_east_asian =
        matches!(c, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{FF66}'..='\u{FF9F}');
    south_east_asian || matches!(c, FIRST_IDEOGRAPH..='\u{9FFF}' | '\u{1F300}'..)
}
