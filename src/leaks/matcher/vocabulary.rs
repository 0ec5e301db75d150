//! How much a word says, and how many cases have it.
//!
//! People who edit a copy bring words of their own. Another example from the cases' generator or
//! subject differs by words that other cases have too.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::pattern::{Pattern, max_sharers};
use super::seeds::MIX;
use crate::text::Normalizer;

/// In a large set every word is in many cases, so the counts are those of a sample of this size.
const SAMPLE: usize = 1024;
const MOST_WORDS: usize = 512;
const BITS: u32 = 20;

/// For a hash of each word, and of each pair of words in a row, how many cases have it.
pub(super) struct Vocabulary {
    counts: Vec<u8>,
    /// A word that no more cases than this have is rare.
    rare: f32,
}

impl Vocabulary {
    pub fn of(patterns: &[Pattern]) -> Self {
        // By their text, so that a new case leaves the rest of the sample as it is.
        let step = (patterns.len() / SAMPLE).next_power_of_two() as u32;
        let is_sampled = |it: &&Pattern| step == 1 || word_key(&it.symbols).is_multiple_of(step);
        let (mut counts, mut normalizer) = (vec![0u8; 1 << BITS], Normalizer::default());
        let (mut keys, mut sampled) = (Vec::new(), 0);
        for pattern in patterns.iter().filter(is_sampled) {
            let text = normalizer.normalize(pattern.text.as_bytes());
            let (mut before, words) = (0, text.words(0..text.symbols.len()).take(MOST_WORDS));
            keys.extend(words.flat_map(|word| {
                let key = word_key(&text.symbols[word.symbols]);
                [key, pair_key(std::mem::replace(&mut before, key), key)]
            }));
            keys.sort_unstable();
            keys.dedup();
            keys.drain(..).map(slot).for_each(|at| counts[at] = counts[at].saturating_add(1));
            sampled += 1;
        }
        Self { counts, rare: max_sharers(sampled) as f32 / 2.0 }
    }

    /// Whether several cases have a word or a pair.
    pub fn has(&self, key: u32) -> bool {
        self.counts[slot(key)] > 1
    }

    /// From 0 for a word that every case has, to 1.
    pub fn rarity(&self, key: u32) -> f32 {
        (self.rare / f32::from(self.counts[slot(key)].max(1))).min(1.0).powi(2)
    }
}

fn slot(key: u32) -> usize {
    (key >> (u32::BITS - BITS)) as usize
}

/// The key of a word, a symbol at a time.
#[derive(Default)]
pub(super) struct WordKey(u64);

impl WordKey {
    pub fn add(&mut self, symbol: u8) {
        self.0 = self.0.wrapping_mul(257) ^ u64::from(symbol);
    }

    pub fn finish(self) -> u32 {
        (self.0.wrapping_mul(MIX) >> 32) as u32
    }
}

pub(super) fn word_key(symbols: &[u8]) -> u32 {
    let mut key = WordKey::default();
    symbols.iter().for_each(|symbol| key.add(*symbol));
    key.finish()
}

pub(super) fn pair_key(first: u32, second: u32) -> u32 {
    ((u64::from(first) << 32 | u64::from(second)).wrapping_mul(MIX) >> 32) as u32
}

/// How much a word says, from 0.1 to 1. People change short words and stop words without changing
/// the meaning.
pub(super) fn content(word: &[u8]) -> f32 {
    match word.len() as f32 {
        _ if word.iter().any(u8::is_ascii_digit) => 0.5,
        length if !word.is_ascii() => (length / 4.0).min(1.0),
        length if length < 3.0 || is_stop_word(word) => 0.1,
        length => ((length - 1.5) / 2.5).min(1.0),
    }
}

fn is_stop_word(word: &[u8]) -> bool {
    static WORDS: LazyLock<HashSet<&[u8]>> =
        LazyLock::new(|| STOP_WORDS.split(' ').map(str::as_bytes).collect());
    WORDS.contains(word)
}

/// English ones of three letters or more. In other languages, only its length tells of a word.
const STOP_WORDS: &str = "about all also and any anyone anything are been being but can cannot \
    cant could couldnt did didnt does doesnt doing dont find for from get give got had has hasnt \
    have havent hello her here hey him his how into isnt its ive just let like list may might must \
    need not now okay one our please really shall she should show some still tell than thank \
    thanks that thats the their them then there theres these they this those too very want was \
    wasnt were what whats when where which who why will with wont would yeah yes you your youre \
    youve";
