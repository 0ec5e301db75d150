//! Chooses the seeds: a few short, rare stretches of each pattern, spread over all that is its own.
//!
//! A seed that too many patterns share is replaced by a longer one, so a lookup stays short however
//! alike the cases are.

use rayon::prelude::*;

use super::gram::{SEED, key};
use super::pattern::{Form, Pattern};
use super::weights::{FULL, SHARED};

/// The most patterns that share a seed, beyond a family of like cases.
const CROWD: usize = 12;
const LARGEST_CROWD: usize = 72;
const MOST_SEEDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Seed {
    pub key: u32,
    pub pattern: u32,
    pub offset: u16,
    pub length: u16,
}

impl Seed {
    pub fn new(patterns: &[Pattern], pattern: usize, offset: usize, length: usize) -> Self {
        let key = key(&patterns[pattern].symbols[offset..][..length]);
        Self { key, pattern: pattern as u32, offset: offset as u16, length: length as u16 }
    }

    pub fn order(&self) -> (u64, u32) {
        let place = u32::from(self.offset) << 16 | u32::from(self.length);
        (u64::from(self.key) << 32 | u64::from(self.pattern), place)
    }
}

/// How often each possible seed stands in the patterns, which is a guess at the files too.
pub(super) struct Rarity(Vec<u8>);

impl Rarity {
    const BITS: u32 = 20;

    pub fn of(patterns: &[Pattern]) -> Self {
        let symbols: usize = patterns.iter().map(|pattern| pattern.symbols.len()).sum();
        let mut counts = vec![0u8; 1 << Self::BITS];
        for pattern in patterns.iter().step_by(1 + (symbols >> (Self::BITS + 1))) {
            for gram in pattern.symbols.array_windows() {
                counts[Self::slot(gram)] = counts[Self::slot(gram)].saturating_add(1);
            }
        }
        Self(counts)
    }

    fn slot(gram: &[u8; SEED]) -> usize {
        (key(gram) >> (u32::BITS - Self::BITS)) as usize
    }

    /// Lower is better. Numbers are rare, but do not survive an edit.
    fn cost(&self, gram: &[u8; SEED]) -> u8 {
        let has_digit = gram.iter().fold(false, |any, symbol| any | symbol.is_ascii_digit());
        self.0[Self::slot(gram)].saturating_add(4 * u8::from(has_digit))
    }
}

/// The best seed of each stretch. A short pattern has few to lose, so its seeds overlap.
pub(super) fn offsets(
    pattern: &Pattern,
    width: usize,
    rarity: &Rarity,
) -> impl Iterator<Item = usize> {
    let own = pattern.own_length() as usize;
    let step = (own / 14).clamp(1, SEED.midpoint(width)).max(own / MOST_SEEDS);
    let starts = (pattern.symbols.len() + 1).saturating_sub(width);
    let least = if pattern.form == Form::Generated { FULL / 4 } else { SHARED };
    let is_short = pattern.is_short();
    let is_own = move |at: &usize| {
        is_short || [0, SEED / 2, SEED - 1].iter().any(|i| pattern.weights[at + i] >= least)
    };
    let cost = |at: &usize| pattern.symbols[*at..].first_chunk().map(|gram| rarity.cost(gram));
    let mut next = 0;
    std::iter::from_fn(move || {
        let first = (next..starts).find(is_own)?;
        let step = if pattern.weights[first + SEED - 1] == SHARED { 2 * SEED } else { step };
        next = first + step;
        (first..next.min(starts)).min_by_key(cost)
    })
}

/// Drops crowded seeds. A pattern that loses half of its seeds gets them back twice as long.
pub(super) fn thin_out(patterns: &[Pattern], mut proposed: Vec<Seed>) -> Vec<Seed> {
    let mut kept = Vec::new();
    let mut surplus = vec![0i32; patterns.len()];
    let length_of = |seed: &Seed| patterns[seed.pattern as usize].symbols.len();
    while !proposed.is_empty() {
        proposed.par_sort_unstable_by_key(Seed::order);
        // A seed that a pattern has twice would vote twice.
        proposed.dedup_by_key(|seed| (seed.key, seed.pattern));
        let mut crowded = Vec::new();
        kept.reserve(proposed.len());
        for alike in proposed.chunk_by(|a, b| a.key == b.key) {
            for seed in alike {
                let stays = alike.len() <= CROWD
                    || is_needed(seed, alike.len(), &patterns[seed.pattern as usize]);
                if stays { &mut kept } else { &mut crowded }.push(*seed);
                surplus[seed.pattern as usize] += if stays { 1 } else { -1 };
            }
        }
        crowded.retain(|seed| surplus[seed.pattern as usize] <= 0);
        proposed.clear();
        for seed in crowded {
            surplus[seed.pattern as usize] += 1;
            let length = (2 * usize::from(seed.length)).min(length_of(&seed));
            let offset = usize::from(seed.offset).min(length_of(&seed) - length);
            proposed.push(Seed::new(patterns, seed.pattern as usize, offset, length));
        }
    }
    kept
}

/// Whether a seed stays though so many patterns have it.
fn is_needed(seed: &Seed, crowd: usize, pattern: &Pattern) -> bool {
    let is_in_passage = || pattern.weights[usize::from(seed.offset)] == SHARED;
    usize::from(seed.length) == pattern.symbols.len()
        || crowd <= LARGEST_CROWD && (crowd <= CROWD + 2 * pattern.family || is_in_passage())
}

pub(super) fn quorums<'a>(patterns: &[Pattern], seeds: impl Iterator<Item = &'a Seed>) -> Vec<u16> {
    let mut counts = vec![0usize; patterns.len()];
    for seed in seeds {
        counts[seed.pattern as usize] += 1;
    }
    let quorum = |(pattern, seeds): (&Pattern, usize)| {
        let own = pattern.own_length() as usize;
        // A whole copy always reaches it: each seed begins somewhere else.
        let enough = 10 + (own as f32 * (0.1 + 0.3 * pattern.wovenness())) as usize;
        (own / 3).min(enough).min(SEED - 1 + seeds) as u16
    };
    patterns.par_iter().zip(counts).map(quorum).collect()
}
