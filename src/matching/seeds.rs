//! The index: a few short, rare stretches of each pattern, spread over all that is its own.
//!
//! A search tests every position of a text against a filter that fits in the cache, and looks up
//! only what passes. A seed that too many patterns share is replaced by a longer one, so a lookup
//! stays short however alike the cases are.

use rayon::prelude::*;

use super::pattern::{Form, Pattern};
use super::weights::{FULL, SHARED};

/// The length of a seed, unless it had to grow.
pub(super) const SEED: usize = 8;
pub(super) const MIX: u64 = 0x9E37_79B9_7F4A_7C15;

/// The most patterns that share a seed. It is above the size of the largest family of cases.
const CROWD: usize = 64;
const MOST_SEEDS: usize = 64;
/// Stands for a pattern in an entry which says that a longer seed begins with these symbols.
const LONGER: u32 = u32::MAX;

#[inline(always)]
pub(super) fn gram_at(symbols: &[u8], at: usize) -> u64 {
    symbols[at..].first_chunk().map_or(0, |gram| u64::from_le_bytes(*gram))
}

#[inline(always)]
fn key(seed: &[u8]) -> u32 {
    let mut hash = gram_at(seed, seed.len() - SEED).wrapping_mul(MIX);
    for at in (0..seed.len() - SEED).step_by(SEED) {
        hash = (hash.rotate_left(32) ^ gram_at(seed, at)).wrapping_mul(MIX);
    }
    (hash >> 32) as u32
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Seed {
    key: u32,
    pub pattern: u32,
    pub offset: u16,
    pub length: u16,
}

impl Seed {
    fn new(patterns: &[Pattern], pattern: usize, offset: usize, length: usize) -> Self {
        let key = key(&patterns[pattern].symbols[offset..][..length]);
        Self { key, pattern: pattern as u32, offset: offset as u16, length: length as u16 }
    }

    fn order(&self) -> (u64, u32) {
        let place = u32::from(self.offset) << 16 | u32::from(self.length);
        (u64::from(self.key) << 32 | u64::from(self.pattern), place)
    }
}

pub(super) struct Seeds {
    /// A bit for each key's leading bits.
    filter: Vec<u64>,
    /// Sorted by key.
    seeds: Vec<Seed>,
    /// Where the seeds with each run of leading bits begin.
    directory: Vec<u32>,
    /// For each pattern, how many symbols the seeds found must cover for it to be worth a look.
    pub quorum: Vec<u16>,
}

impl Seeds {
    pub fn of(patterns: &[Pattern]) -> Self {
        let rarity = Rarity::of(patterns);
        let proposed = patterns.par_iter().enumerate().flat_map_iter(|(number, pattern)| {
            offsets(pattern, &rarity).map(move |offset| Seed::new(patterns, number, offset, SEED))
        });
        let mut seeds = thin_out(patterns, proposed.collect());
        let quorum = quorums(patterns, &seeds);
        let longer = seeds.iter().filter(|seed| usize::from(seed.length) > SEED).map(|seed| {
            let start = Seed::new(patterns, seed.pattern as usize, seed.offset.into(), SEED);
            Seed { key: start.key, pattern: LONGER, offset: 0, length: seed.length }
        });
        let mut pointers: Vec<_> = longer.collect();
        if !pointers.is_empty() {
            seeds.append(&mut pointers);
            seeds.par_sort_unstable_by_key(Seed::order);
            seeds.dedup();
        }

        let slots = seeds.len().next_power_of_two().max(64);
        let mut index = Self {
            filter: vec![0; slots.min(1 << 19)],
            directory: vec![0; slots + 1],
            seeds: Vec::new(),
            quorum,
        };
        for seed in &seeds {
            let (bit, slot) = (seed.key as usize >> index.filter_shift(), index.slot(seed.key));
            index.filter[bit / 64] |= 1 << (bit % 64);
            index.directory[slot + 1] += 1;
        }
        for slot in 0..slots {
            index.directory[slot + 1] += index.directory[slot];
        }
        Self { seeds, ..index }
    }

    fn filter_shift(&self) -> u32 {
        u32::BITS - (self.filter.len() * 64).ilog2()
    }

    fn slot(&self, key: u32) -> usize {
        ((u64::from(key) * (self.directory.len() as u64 - 1)) >> 32) as usize
    }

    fn near(&self, key: u32) -> &[Seed] {
        let slot = self.slot(key);
        &self.seeds[self.directory[slot] as usize..self.directory[slot + 1] as usize]
    }

    /// Calls `each` with every seed in the text and its position, from first to last.
    ///
    /// It works in batches, a stage at a time, so that no stage waits on a branch or on memory.
    pub fn find(&self, symbols: &[u8], mut each: impl FnMut(usize, Seed)) {
        const BATCH: usize = 256;
        let (shift, words) = (self.filter_shift(), self.filter.len() - 1);
        let filter = &self.filter[..=words];
        let mut passed = [0u8; BATCH];
        let mut buckets = Vec::new();
        for start in (0..symbols.len()).step_by(BATCH) {
            let batch = &symbols[start..symbols.len().min(start + BATCH + SEED - 1)];
            let mut count = 0;
            for (at, gram) in batch.array_windows::<SEED>().enumerate() {
                let bit = key(gram) as usize >> shift;
                passed[count % BATCH] = at as u8;
                count += (filter[(bit / 64) & words] >> (bit % 64) & 1) as usize;
            }
            buckets.clear();
            buckets.extend(passed[..count].iter().map(|&at| {
                let key = key(&batch[at.into()..][..SEED]);
                (start + usize::from(at), key, self.near(key))
            }));
            buckets.retain(|(_, key, seeds)| seeds.first().is_some_and(|seed| seed.key <= *key));
            for &(at, wanted, seeds) in &buckets {
                for seed in seeds.iter().filter(|seed| seed.key == wanted) {
                    if seed.pattern != LONGER {
                        each(at, *seed);
                    } else if let Some(longer) = symbols[at..].get(..seed.length.into()).map(key) {
                        let found = self.near(longer).iter();
                        let found = found.filter(|it| it.key == longer && it.pattern != LONGER);
                        found.for_each(|seed| each(at, *seed));
                    }
                }
            }
        }
    }
}

/// How often each possible seed stands in the patterns, which is a guess at the files too.
struct Rarity(Vec<u8>);

impl Rarity {
    const BITS: u32 = 20;

    fn of(patterns: &[Pattern]) -> Self {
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
fn offsets(pattern: &Pattern, rarity: &Rarity) -> impl Iterator<Item = usize> {
    let own = pattern.own_length() as usize;
    let step = (own / 14).clamp(1, SEED).max(own / MOST_SEEDS);
    let starts = (pattern.symbols.len() + 1).saturating_sub(SEED);
    let least = if pattern.form == Form::Generated { FULL / 4 } else { SHARED };
    let is_short = matches!(pattern.form, Form::Phrase { .. } | Form::Sentence);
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
fn thin_out(patterns: &[Pattern], mut proposed: Vec<Seed>) -> Vec<Seed> {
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
                let stays = alike.len() <= CROWD || usize::from(seed.length) == length_of(seed);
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

fn quorums(patterns: &[Pattern], seeds: &[Seed]) -> Vec<u16> {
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
