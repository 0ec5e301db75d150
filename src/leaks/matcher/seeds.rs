//! The index of the seeds. A search looks up only what passes a filter that fits in the cache.

use fearless_simd::{Level, dispatch};

use super::anchors::{self, MASK};
use super::pattern::Pattern;
use super::seed_selection::{Seed, min_coverages, select_seeds};
use crate::text::blocks::{prefetch, with_run};

/// The fewest symbols in a seed.
pub(super) const SEED: usize = 7;
/// Most of a text's phrases begin as some seed does, but few go on as it does for this long.
pub(super) const WIDE_SEED: usize = 11;

/// In place of a pattern, this marks an entry as the prefix of a longer seed.
const LONGER: u32 = u32::MAX;

pub(super) struct Seeds {
    filter: Filter,
    /// Sorted by key.
    seeds: Vec<Seed>,
    /// Where the seeds with each run of leading bits begin.
    directory: Vec<u32>,
    /// For each pattern, how many symbols the seeds found must cover before it is aligned.
    pub min_coverage: Vec<u16>,
}

impl Seeds {
    pub fn of(patterns: &[Pattern]) -> Self {
        let mut seeds = select_seeds(patterns);
        let min_coverage = min_coverages(patterns, &seeds);
        let longer = seeds.iter().filter(|seed| usize::from(seed.length) > WIDE_SEED).map(|seed| {
            let start = Seed::new(patterns, seed.pattern as usize, seed.offset.into(), WIDE_SEED);
            Seed { pattern: LONGER, offset: 0, length: seed.length, ..start }
        });
        let mut pointers: Vec<_> = longer.collect();
        pointers.sort_unstable_by_key(|seed| (seed.key, seed.length));
        pointers.dedup();
        seeds.append(&mut pointers);
        // The seeds come in a few sorted runs, which a stable sort only merges.
        seeds.sort_by_key(|seed| seed.key);

        let slots = seeds.len().next_power_of_two();
        let mut directory = vec![0; slots + 1];
        seeds.iter().for_each(|seed| directory[slot(seed.key, slots) + 1] += 1);
        for slot in 0..slots {
            directory[slot + 1] += directory[slot];
        }
        Self { filter: Filter::of(&seeds), seeds, directory, min_coverage }
    }

    fn bounds(&self, key: u32) -> &[u32] {
        &self.directory[slot(key, self.directory.len() - 1)..]
    }

    fn near(&self, key: u32) -> &[Seed] {
        let bounds = self.bounds(key);
        &self.seeds[bounds[0] as usize..bounds[1] as usize]
    }

    /// Calls `each` with every seed in the text and its position, in order, and `ahead` with the
    /// seed a little before that. Batches go through a pipeline, in which each stage asks for the
    /// memory that the next one will read, so that none waits for it.
    pub fn find(
        &self,
        symbols: &[u8],
        anchors: &[u64],
        ahead: impl Fn(Seed),
        mut each: impl FnMut(usize, Seed),
    ) {
        const LATER_STAGES: usize = 3;
        if self.seeds.is_empty() {
            return;
        }
        let size = symbols.len().next_multiple_of(MASK).min(BATCH);
        let (mut places, mut passed) = (vec![0; size], vec![(0, 0); 2 * size]);
        let (mut keys, mut buckets, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let batches = anchors[..symbols.len().div_ceil(MASK)].chunks(BATCH / MASK);
        for (start, anchors) in (0..).step_by(BATCH).zip(batches.chain([&[][..]; LATER_STAGES])) {
            found.drain(..).for_each(|(at, seed)| each(at, seed));

            self.in_buckets(symbols, &mut buckets, &mut found);
            found.iter().for_each(|(_, seed)| ahead(*seed));

            buckets.extend(keys.drain(..).map(|(at, key)| (at, key, self.near(key))));
            buckets.iter().for_each(|(.., seeds)| prefetch(seeds));

            let Some(rest) = symbols.get(start..) else { continue };
            let passed = dispatch!(Level::new(), simd => {
                let places = anchors::list(simd, anchors, &mut places);
                self.filter.candidates(rest, places, &mut passed)
            });
            keys.extend(passed.iter().map(|&(at, key)| (start + at as usize, key)));
            keys.iter().for_each(|(_, key)| prefetch(self.bounds(*key)));
        }
    }

    /// Takes positions, each with a key and the seeds near that, and adds the seeds that are there.
    fn in_buckets(
        &self,
        symbols: &[u8],
        buckets: &mut Vec<(usize, u32, &[Seed])>,
        found: &mut Vec<(usize, Seed)>,
    ) {
        buckets.retain(|(_, key, seeds)| seeds.first().is_some_and(|seed| seed.key <= *key));
        for (at, wanted, seeds) in buckets.drain(..) {
            for seed in seeds.iter().filter(|seed| seed.key == wanted) {
                let Some(text) = symbols.get(at..at + usize::from(seed.length)) else { continue };
                if seed.pattern != LONGER {
                    found.push((at, *seed));
                } else {
                    let longer = key(text);
                    let seeds = self.near(longer).iter();
                    let seeds = seeds.filter(|it| it.key == longer && it.pattern != LONGER);
                    found.extend(seeds.map(|seed| (at, *seed)));
                }
            }
        }
    }
}

fn slot(key: u32, slots: usize) -> usize {
    ((u64::from(key) * slots as u64) >> u32::BITS) as usize
}

const BATCH: usize = 2048;
/// The symbols that the grams at the anchors of one mask can have.
pub(super) type Run = [u8; MASK + WIDE_SEED];
const SEEDS_IN_A_WORD: usize = 4;

/// A key's leading bits choose the word, and the next ones the mask.
const WORD_BITS: u32 = 19;
const MASK_BITS: u32 = 10;

/// A Bloom filter that tests a narrow and a wide gram with one read from memory: the symbols that
/// both begin with choose the word, and each one's key chooses four bits of it.
struct Filter(Vec<u64>);

static MASKS: [u64; 1 << MASK_BITS] = {
    let (mut masks, mut at, mut state) = ([0u64; 1 << MASK_BITS], 0, MIX);
    while at < masks.len() {
        state = state.wrapping_mul(MIX).wrapping_add(1);
        masks[at] |= 1 << (state >> 58);
        at += (masks[at].count_ones() == 4) as usize;
    }
    masks
};

impl Filter {
    fn of(seeds: &[Seed]) -> Self {
        let size = (seeds.len() / SEEDS_IN_A_WORD).next_power_of_two();
        let mut words = vec![0; size.clamp(1 << 12, 1 << WORD_BITS)];
        let last = words.len() - 1;
        // A longer seed is found through the entry for its first symbols.
        let is_tested = |it: &&Seed| usize::from(it.length) <= WIDE_SEED || it.pattern == LONGER;
        for seed in seeds.iter().filter(is_tested) {
            words[word(seed.narrow_key) & last] |= mask(seed.key);
        }
        Self(words)
    }

    /// Lists the position and the key of each gram of a batch that may be a seed.
    #[inline(always)]
    fn candidates<'a>(
        &self,
        symbols: &[u8],
        places: &[u16],
        passed: &'a mut [(u32, u32)],
    ) -> &'a [(u32, u32)] {
        let last = self.0.len() - 1;
        let (words, mut count) = (&self.0[..=last], 0);
        let places = &places[..places.partition_point(|at| usize::from(*at) < symbols.len())];
        for &at in places {
            let (narrow, wide) = with_run::<WIDE_SEED, _>(&symbols[at.into()..], |run| {
                let narrow = narrow_key(gram_at(run, 0));
                (narrow, wide_key(narrow, &run[SEED..]))
            });
            let absent = !words[word(narrow) & last];
            // No branch depends on the filter, so the reads from memory overlap.
            for key in [narrow, wide] {
                passed[count] = (at.into(), key);
                count += usize::from(absent & mask(key) == 0);
            }
        }
        &passed[..count]
    }
}

#[inline(always)]
fn word(key: u32) -> usize {
    (key >> (u32::BITS - WORD_BITS)) as usize
}

#[inline(always)]
fn mask(key: u32) -> u64 {
    MASKS[(key >> (u32::BITS - WORD_BITS - MASK_BITS)) as usize % MASKS.len()]
}

/// How many symbols one load reads.
const LOAD: usize = 8;
pub(super) const MIX: u64 = 0x9E37_79B9_7F4A_7C15;

#[inline(always)]
pub(super) fn gram_at(symbols: &[u8], at: usize) -> u64 {
    symbols[at..].first_chunk().map_or(0, |gram| u64::from_le_bytes(*gram))
}

/// The key of the first `SEED` symbols of a gram.
#[inline(always)]
fn narrow_key(gram: u64) -> u32 {
    (gram.wrapping_mul(MIX << (8 * (LOAD - SEED))) >> 32) as u32
}

/// The key of a wide gram, from that of its first symbols and the rest of them.
#[inline(always)]
fn wide_key(narrow: u32, rest: &[u8]) -> u32 {
    let rest = rest.first_chunk::<{ WIDE_SEED - SEED }>();
    // The best mixed bits of the rest choose the mask.
    narrow.wrapping_add(rest.map_or(0, short_key).rotate_right(WORD_BITS))
}

#[inline(always)]
pub(super) fn key(seed: &[u8]) -> u32 {
    if seed.len() == WIDE_SEED {
        return wide_key(narrow_key(gram_at(seed, 0)), &seed[SEED..]);
    }
    let Some(last) = seed.len().checked_sub(LOAD) else {
        return narrow_key(seed.iter().rfold(0, |gram, symbol| gram << 8 | u64::from(*symbol)));
    };
    let mut hash = gram_at(seed, last).wrapping_mul(MIX);
    for at in (0..last).step_by(LOAD) {
        hash = (hash.rotate_left(32) ^ gram_at(seed, at)).wrapping_mul(MIX);
    }
    (hash >> 32) as u32
}

/// For four symbols, the fewest that count as agreement. Its leading bits are the best mixed.
#[inline(always)]
pub(super) fn short_key(gram: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*gram).wrapping_mul(0x9E37_79B1)
}
