//! Fast checks that spare most alignments of short patterns, which need only a seed or two.
//!
//! The shares are just under the least that the score accepts on its fitting data.

use memchr::memmem;

use super::align::WIDEST_GAP;
use super::pattern::Pattern;
use super::seeds::short_key;
use crate::text::Normalized;

/// A pattern with more of its own needs enough seeds to make these checks needless.
const LONGEST: usize = 160;

// The least share of a pattern's trigrams that a copy has.
const OF_SENTENCES: f32 = 0.5;
const OF_ONE_SENTENCE: f32 = 0.62;
const WITHIN_A_LONGER_SENTENCE: f32 = 0.9;

/// Whether a copy may be around a seed, which is at `at` in the text and `offset` in the pattern.
pub(super) fn may_be_at(pattern: &Pattern, text: &Normalized, at: usize, offset: usize) -> bool {
    let (weighty, length) = (&pattern.weighty, pattern.weighty.len());
    if pattern.is_short_data() {
        return has_both_ends(pattern, text.symbols, at);
    }
    let is_at = |start: usize| text.symbols[start..].starts_with(&pattern.symbols);
    let is_unchecked = length > LONGEST || !pattern.field_boundaries.is_empty();
    if is_unchecked || at.checked_sub(offset).is_some_and(is_at) {
        return true;
    }
    // Sentences can change places.
    let slack = 6 + if pattern.is_one_sentence { length / 8 } else { length };
    let in_text = |place: usize| place.saturating_sub(offset).min(text.symbols.len());
    let around =
        in_text((at + weighty.start).saturating_sub(slack))..in_text(at + weighty.end + slack);
    let longest_edit = pattern.symbols.len() * 4 / 3 + 8;
    match trigram_share(pattern, &text.symbols[around]) {
        share if !pattern.is_one_sentence => share >= OF_SENTENCES,
        WITHIN_A_LONGER_SENTENCE.. => true,
        share => share >= OF_ONE_SENTENCE && !text.is_in_unbroken_run(at, longest_edit),
    }
}

/// How much of a pattern's own text is in runs of three symbols that a text has, in any order.
fn trigram_share(pattern: &Pattern, text: &[u8]) -> f32 {
    const BITS: u32 = 10;
    // The fourth symbol reaches only the key's first byte.
    let slot = |gram: &[u8; 4]| ((short_key(gram) << 8) >> (u32::BITS - BITS)) as usize;
    let mut is_in_text = [false; 1 << BITS];
    text.array_windows().for_each(|gram| is_in_text[slot(gram)] = true);
    let (mut all, mut found) = (1, 1);
    let grams = pattern.symbols[pattern.weighty.clone()].array_windows();
    for (gram, weight) in grams.zip(&pattern.weights[pattern.weighty.start + 1..]) {
        all += u32::from(*weight);
        found += u32::from(*weight) * u32::from(is_in_text[slot(gram)]);
    }
    found as f32 / all as f32
}

/// Whether a pattern's first and last n-gram are both near a seed. In a table of numbers, nearly
/// every row has one seed of some case.
fn has_both_ends(pattern: &Pattern, text: &[u8], at: usize) -> bool {
    let symbols = &pattern.symbols;
    let reach = 2 * symbols.len() + WIDEST_GAP * pattern.field_boundaries.len();
    let around = &text[at.saturating_sub(reach)..text.len().min(at + reach)];
    let mut ends = [symbols.first_chunk::<4>(), symbols.last_chunk()].into_iter().flatten();
    ends.all(|gram| memmem::find(around, gram).is_some())
}
