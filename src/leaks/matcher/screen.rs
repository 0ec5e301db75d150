//! Fast checks that spare most alignments of short patterns, which need only a seed or two.
//!
//! The shares are just under the least that the score accepts on its fitting data.

use memchr::memmem;

use super::align::WIDEST_GAP;
use super::pattern::Pattern;
use super::seed_selection::Seed;
use super::seeds::short_key;
use crate::text::Normalized;
use crate::text::blocks::prefetch;

/// A pattern with more of its own needs enough seeds to make these checks needless.
const LONGEST: usize = 160;

/// How many symbols are read for a trigram.
const GRAM: usize = 4;

// The least share of a pattern's trigrams that a copy has.
const OF_SENTENCES: f32 = 0.5;
const OF_ONE_SENTENCE: f32 = 0.62;
const WITHIN_A_LONGER_SENTENCE: f32 = 0.9;

/// What the checks read of the patterns. Nearly all seeds fail them, so it is kept apart and close
/// together, where it costs fewer reads from memory.
pub(super) struct Screens {
    checks: Vec<Check>,
    /// For each pattern in turn, its weighty symbols and then the weights of their trigrams.
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Check {
    None,
    BothEnds,
    Trigrams(Trigrams),
}

#[derive(Clone, Copy)]
struct Trigrams {
    /// In `Screens::bytes`.
    start: u32,
    /// Where the weighty symbols start in the pattern, and how many they are.
    offset: u16,
    length: u8,
    is_one_sentence: bool,
    total_weight: u16,
    longest_edit: u16,
}

impl Screens {
    pub fn of(patterns: &[Pattern]) -> Self {
        let mut bytes = Vec::new();
        let check = |pattern: &Pattern| {
            let (weighty, start) = (pattern.weighty.clone(), bytes.len() as u32);
            if pattern.is_short_data() {
                return Check::BothEnds;
            }
            if !(GRAM..=LONGEST).contains(&weighty.len()) || !pattern.field_boundaries.is_empty() {
                return Check::None;
            }
            let middles = weighty.start + 1..weighty.end + 2 - GRAM;
            bytes.extend(&pattern.symbols[weighty.clone()]);
            bytes.extend(&pattern.weights[middles.clone()]);
            Check::Trigrams(Trigrams {
                start,
                offset: weighty.start as u16,
                length: weighty.len() as u8,
                is_one_sentence: pattern.is_one_sentence,
                total_weight: pattern.weight_of(middles) as u16,
                longest_edit: (pattern.symbols.len() * 4 / 3 + 8) as u16,
            })
        };
        Self { checks: patterns.iter().map(check).collect(), bytes }
    }

    /// Asks for the memory that the check of a seed will read.
    #[inline(always)]
    pub fn prefetch(&self, seed: Seed) {
        if let Check::Trigrams(Trigrams { start, length, .. }) = self.checks[seed.pattern as usize]
        {
            let bytes = &self.bytes[start as usize..];
            prefetch(bytes);
            prefetch(&bytes[2 * usize::from(length) - GRAM..]);
        }
    }

    /// Whether a copy may be around a seed, which is at `at` in the text.
    pub fn may_be_at(&self, pattern: &Pattern, text: &Normalized, at: usize, seed: Seed) -> bool {
        let trigrams = match self.checks[seed.pattern as usize] {
            Check::None => return true,
            Check::BothEnds => return has_both_ends(pattern, text.symbols, at),
            Check::Trigrams(trigrams) => trigrams,
        };
        let (start, length) = (at + usize::from(trigrams.offset), usize::from(trigrams.length));
        // Sentences can change places.
        let slack = 6 + if trigrams.is_one_sentence { length / 8 } else { length };
        let in_text = |it: usize| it.saturating_sub(seed.offset.into()).min(text.symbols.len());
        let around = in_text(start.saturating_sub(slack))..in_text(start + length + slack);
        match self.share(trigrams, &text.symbols[around]) {
            share if !trigrams.is_one_sentence => share >= OF_SENTENCES,
            WITHIN_A_LONGER_SENTENCE.. => true,
            OF_ONE_SENTENCE.. => !text.is_in_unbroken_run(at, trigrams.longest_edit.into()),
            _ => false,
        }
    }

    /// How much of a pattern's own text is in runs of three symbols that a text has, in any order.
    fn share(&self, trigrams: Trigrams, text: &[u8]) -> f32 {
        const BITS: u32 = 10;
        // The fourth symbol reaches only the key's first byte.
        let slot = |gram: &[u8; GRAM]| ((short_key(gram) << 8) >> (u32::BITS - BITS)) as usize;
        let mut in_text = [0; 1 << BITS];
        text.array_windows().for_each(|gram| in_text[slot(gram)] = u8::MAX);
        let (symbols, weights) =
            self.bytes[trigrams.start as usize..].split_at(trigrams.length.into());
        let found = symbols.array_windows().zip(weights);
        let found: u32 = found.map(|(gram, weight)| u32::from(weight & in_text[slot(gram)])).sum();
        (found + 1) as f32 / f32::from(trigrams.total_weight + 1)
    }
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
