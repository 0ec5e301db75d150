//! The index of the seeds. A search tests every position of a text against a filter that fits in
//! the cache, and looks up only what passes.

use rayon::prelude::*;

use super::gram::{SEED, key};
use super::pattern::Pattern;
use super::sowing::{Rarity, Seed, offsets, quorums, thin_out};

/// Thousands of cases use up a language's short seeds, so then the long cases get longer ones.
const WIDE_SEED: usize = 12;
const MANY_PATTERNS: usize = 20_000;
const LONG_PATTERN: f32 = 72.0;
/// Stands for a pattern in an entry which says that a longer seed begins with these symbols.
const LONGER: u32 = u32::MAX;

pub(super) struct Seeds {
    narrow: Table<SEED>,
    wide: Table<WIDE_SEED>,
    /// For each pattern, how many symbols the seeds found must cover for it to be worth a look.
    pub quorum: Vec<u16>,
}

impl Seeds {
    pub fn of(patterns: &[Pattern]) -> Self {
        let rarity = Rarity::of(patterns);
        let width_of = |pattern: &Pattern| {
            let is_wide = patterns.len() > MANY_PATTERNS && pattern.own_length() >= LONG_PATTERN;
            if is_wide { WIDE_SEED } else { SEED }
        };
        let [narrow, wide] = [SEED, WIDE_SEED].map(|width| {
            let chosen = patterns.par_iter().enumerate().filter(|(_, it)| width_of(it) == width);
            let proposed = chosen.flat_map_iter(|(number, pattern)| {
                offsets(pattern, width, &rarity)
                    .map(move |at| Seed::new(patterns, number, at, width))
            });
            thin_out(patterns, proposed.collect())
        });
        let quorum = quorums(patterns, narrow.iter().chain(&wide));
        Self { narrow: Table::of(patterns, narrow), wide: Table::of(patterns, wide), quorum }
    }

    /// Calls `each` with every seed in the text and its position. Those of one pattern come in order.
    pub fn find(&self, symbols: &[u8], mut each: impl FnMut(usize, Seed)) {
        self.narrow.find(symbols, &mut each);
        self.wide.find(symbols, &mut each);
    }
}

struct Table<const WIDTH: usize> {
    /// A bit for each key's leading bits.
    filter: Vec<u64>,
    /// Sorted by key.
    seeds: Vec<Seed>,
    /// Where the seeds with each run of leading bits begin.
    directory: Vec<u32>,
}

impl<const WIDTH: usize> Table<WIDTH> {
    fn of(patterns: &[Pattern], mut seeds: Vec<Seed>) -> Self {
        let longer = seeds.iter().filter(|seed| usize::from(seed.length) > WIDTH).map(|seed| {
            let start = Seed::new(patterns, seed.pattern as usize, seed.offset.into(), WIDTH);
            Seed { key: start.key, pattern: LONGER, offset: 0, length: seed.length }
        });
        let mut pointers: Vec<_> = longer.collect();
        if !pointers.is_empty() {
            seeds.append(&mut pointers);
            seeds.par_sort_by_key(Seed::order);
            seeds.dedup();
        }

        let slots = seeds.len().next_power_of_two().max(64);
        let mut index = Self {
            filter: vec![0; slots.min(1 << 19)],
            directory: vec![0; slots + 1],
            seeds: Vec::new(),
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

    /// It works in batches, a stage at a time, so that no stage waits on a branch or on memory.
    fn find(&self, symbols: &[u8], mut each: impl FnMut(usize, Seed)) {
        const BATCH: usize = 256;
        if self.seeds.is_empty() {
            return;
        }
        let (shift, words) = (self.filter_shift(), self.filter.len() - 1);
        let filter = &self.filter[..=words];
        let mut passed = [0u8; BATCH];
        let mut buckets = Vec::new();
        for start in (0..symbols.len()).step_by(BATCH) {
            let batch = &symbols[start..symbols.len().min(start + BATCH + WIDTH - 1)];
            let mut count = 0;
            for (at, gram) in batch.array_windows::<WIDTH>().enumerate() {
                let bit = key(gram) as usize >> shift;
                passed[count % BATCH] = at as u8;
                count += (filter[(bit / 64) & words] >> (bit % 64) & 1) as usize;
            }
            buckets.clear();
            buckets.extend(passed[..count].iter().map(|&at| {
                let key = key(&batch[at.into()..][..WIDTH]);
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
