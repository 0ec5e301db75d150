//! Chooses the seeds: short, rare stretches of each pattern, spread over all that is its own.
//!
//! A seed that too many patterns share is replaced by a longer one, so a lookup stays short however
//! alike the cases are.

use std::ops::Range;

use rayon::prelude::*;

use super::anchors;
use super::pattern::{FULL, Form, Pattern, SHARED};
use super::seeds::{SEED, WIDE_SEED, key};

/// Narrow seeds survive more edits, but turn up more often. So a pattern gets wide ones if it has
/// this much of its own, or in a large set half as much.
const LONG_PATTERN: f32 = 64.0;
const LARGE_SET: usize = 4000;
/// The more patterns there are, the more often a text has a narrow seed of one. So the number that
/// may share such a seed is this over the number of patterns, and twice that for a wide one.
const SHARING_BUDGET: usize = 20_000;
/// The most patterns that may share any seed, apart from similar cases.
const MAX_SHARING: usize = 12;
const MAX_SHARING_OF_SIMILAR: usize = 72;
const MOST_SEEDS: usize = 64;
const LONGEST_STEP: usize = 16;
/// The share of its seeds that a sentence needs before it is aligned.
const ENOUGH_OF_A_SENTENCE: f32 = 0.35;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Seed {
    pub key: u32,
    /// The key of its first `SEED` symbols.
    pub narrow_key: u32,
    pub pattern: u32,
    pub offset: u16,
    pub length: u16,
}

impl Seed {
    pub fn new(patterns: &[Pattern], pattern: usize, offset: usize, length: usize) -> Self {
        let symbols = &patterns[pattern].symbols[offset..][..length];
        let (key, narrow_key) = (key(symbols), key(&symbols[..SEED]));
        Self {
            key,
            narrow_key,
            pattern: pattern as u32,
            offset: offset as u16,
            length: length as u16,
        }
    }

    /// A longer seed around this one, if the pattern has room for that.
    fn widened(&self, patterns: &[Pattern]) -> Option<Self> {
        let (number, old) = (self.pattern as usize, usize::from(self.length));
        let room = patterns[number].symbols.len();
        let length = if old == SEED { WIDE_SEED } else { (2 * old).min(room) };
        let end = room.min(usize::from(self.offset) + length);
        (length > old).then(|| Self::covering(patterns, number, end.checked_sub(length)?..end))?
    }

    /// The seed from the last anchor that is not past the start of these symbols, to their end.
    fn covering(patterns: &[Pattern], number: usize, symbols: Range<usize>) -> Option<Self> {
        let anchors = anchors::positions(&patterns[number].anchors);
        let offset = anchors.take_while(|at| *at <= symbols.start).last()?;
        Some(Self::new(patterns, number, offset, symbols.end - offset))
    }
}

pub(super) fn select_seeds(patterns: &[Pattern]) -> Vec<Seed> {
    let long = if patterns.len() > LARGE_SET { LONG_PATTERN / 2.0 } else { LONG_PATTERN };
    let is_long = |it: &Pattern| it.own_length() >= long && it.field_boundaries.len() < 2;
    let rarity = (!patterns.iter().all(is_long)).then(|| Rarity::of(patterns));
    let most_sharing = (SHARING_BUDGET / patterns.len().max(1)).clamp(2, MAX_SHARING);
    let proposed = patterns.par_iter().enumerate().flat_map_iter(|(number, pattern)| {
        let rarity = rarity.as_ref().filter(|_| !is_long(pattern));
        let width = if rarity.is_some() { SEED } else { WIDE_SEED };
        let mut offsets = offsets(pattern, width).peekable();
        // All that is its own can be at its very end, or deep in a word.
        let only = offsets.peek().is_none().then(|| {
            let own = pattern.own_stretch();
            let end = own.end.max(WIDE_SEED);
            (end <= pattern.symbols.len()).then_some(())?;
            Seed::covering(patterns, number, own.start.min(end - WIDE_SEED)..end)
        });
        let seeds = offsets.map(move |at| {
            let seed = Seed::new(patterns, number, at, width);
            let is_common = rarity.is_some_and(|it| it.count(seed.key) > most_sharing);
            is_common.then(|| seed.widened(patterns)).flatten().unwrap_or(seed)
        });
        seeds.chain(only.flatten())
    });
    drop_common_seeds(patterns, proposed.collect(), MAX_SHARING.min(2 * most_sharing))
}

/// How often each possible narrow seed occurs in the patterns, as an estimate for the files.
struct Rarity(Vec<u8>);

impl Rarity {
    const BITS: u32 = 19;

    fn of(patterns: &[Pattern]) -> Self {
        let symbols: usize = patterns.iter().map(|pattern| pattern.symbols.len()).sum();
        let mut counts = vec![0u8; 1 << Self::BITS];
        for pattern in patterns.iter().step_by(1 + (symbols >> (Self::BITS + 2))) {
            let anchors = anchors::positions(&pattern.anchors);
            let grams = anchors.filter_map(|at| pattern.symbols.get(at..at + SEED));
            for slot in grams.map(|gram| Self::slot(key(gram))) {
                counts[slot] = counts[slot].saturating_add(1);
            }
        }
        Self(counts)
    }

    fn slot(key: u32) -> usize {
        (key >> (u32::BITS - Self::BITS)) as usize
    }

    fn count(&self, key: u32) -> usize {
        self.0[Self::slot(key)].into()
    }
}

/// The best anchor of each stretch. A short pattern has few seeds to lose, so they overlap.
fn offsets(pattern: &Pattern, width: usize) -> impl Iterator<Item = usize> {
    let cost = move |at: usize| {
        // Numbers are rare, but do not survive an edit.
        let has_digit =
            pattern.symbols[at..][..width].iter().fold(false, |any, it| any | it.is_ascii_digit());
        let count = pattern.counts.get(at).or(pattern.counts.last());
        count.map_or(0, |count| usize::from(*count)) + 4 * usize::from(has_digit)
    };
    let (own, is_short) = (pattern.own_length() as usize, pattern.is_short());
    let longest_step = if width == SEED { SEED } else { LONGEST_STEP };
    let step = (own / 10).clamp(2, longest_step).max(own / MOST_SEEDS);
    let least = if pattern.form == Form::Generated { FULL / 4 } else { SHARED };
    let is_own = move |at: &usize| {
        is_short || pattern.weights[*at..][..width].iter().any(|weight| *weight >= least)
    };
    // Seeds reach into the template around a case's own text only where that is too short for them.
    let is_roomy = !is_short && own >= 3 * WIDE_SEED;
    let room = if is_roomy { pattern.weighty.clone() } else { 0..pattern.symbols.len() };
    let anchors = anchors::positions(&pattern.anchors).skip_while(move |at| *at < room.start);
    let mut anchors = anchors.take_while(move |at| at + width <= room.end).peekable();
    std::iter::from_fn(move || {
        let first = anchors.find(is_own)?;
        let step = if pattern.weights[first + SEED - 1] == SHARED { 2 * SEED } else { step };
        let others = std::iter::from_fn(|| anchors.next_if(|at| *at < first + step));
        [first].into_iter().chain(others).min_by_key(|at| cost(*at))
    })
}

/// Drops common seeds. A narrow one comes back wide, and a pattern that loses half of its seeds
/// gets them back twice as long.
fn drop_common_seeds(
    patterns: &[Pattern],
    mut proposed: Vec<Seed>,
    most_sharing: usize,
) -> Vec<Seed> {
    let mut kept = Vec::new();
    let mut surplus = vec![0i32; patterns.len()];
    while !proposed.is_empty() {
        proposed.par_sort_unstable_by_key(|seed| {
            (u64::from(seed.key) << 32 | u64::from(seed.pattern), seed.offset)
        });
        // A seed that a pattern has twice would count twice.
        proposed.dedup_by_key(|seed| (seed.key, seed.pattern));
        let mut common = Vec::new();
        kept.reserve(proposed.len());
        for alike in proposed.chunk_by(|a, b| a.key == b.key) {
            for seed in alike {
                let wider = if alike.len() <= most_sharing
                    || is_of_similar_cases(seed, alike.len(), patterns)
                {
                    None
                } else {
                    seed.widened(patterns)
                };
                match wider {
                    Some(wider) => common.push((wider, usize::from(seed.length) == SEED)),
                    None => kept.push(*seed),
                }
                surplus[seed.pattern as usize] += if wider.is_none() { 1 } else { -1 };
            }
        }
        common.retain(|(seed, was_narrow)| *was_narrow || surplus[seed.pattern as usize] <= 0);
        proposed = common.into_iter().map(|(seed, _)| seed).collect();
        proposed.iter().for_each(|seed| surplus[seed.pattern as usize] += 1);
    }
    // A seed can be widened into one that the pattern already has.
    kept.sort_by_key(|seed| (seed.key, seed.pattern));
    kept.dedup_by_key(|seed| (seed.key, seed.pattern));
    kept
}

/// Whether so many patterns have a seed because they are variants of one case, or share a passage.
fn is_of_similar_cases(seed: &Seed, sharing: usize, patterns: &[Pattern]) -> bool {
    let pattern = &patterns[seed.pattern as usize];
    let is_in_passage = || pattern.weights[usize::from(seed.offset)] == SHARED;
    sharing <= MAX_SHARING_OF_SIMILAR
        && !pattern.is_one_sentence
        && (sharing <= MAX_SHARING + 2 * pattern.sharers || is_in_passage())
}

pub(super) fn min_coverages(patterns: &[Pattern], seeds: &[Seed]) -> Vec<u16> {
    // For each pattern: its shortest seed, how many it has, and which of its first symbols they cover.
    let mut all = vec![(usize::MAX, 0usize, 0u128); patterns.len()];
    for seed in seeds {
        let (shortest, count, covered) = &mut all[seed.pattern as usize];
        let symbols = !u128::MAX.unbounded_shl(seed.length.into());
        *covered |= symbols.unbounded_shl(seed.offset.into());
        (*shortest, *count) = ((*shortest).min(seed.length.into()), *count + 1);
    }
    let min_coverage = |(pattern, (shortest, count, covered)): (&Pattern, (usize, usize, u128))| {
        if pattern.is_short() || pattern.is_one_sentence {
            return (covered.count_ones() as f32 * ENOUGH_OF_A_SENTENCE) as u16;
        }
        let own = pattern.own_length();
        let enough = 10.0 + own * (0.08 + 0.3 * pattern.template_ratio);
        // An exact copy reaches this even if its first word is joined to the one before.
        let certain = shortest.saturating_add(count.saturating_sub(2));
        certain.min((own / 3.0).min(enough) as usize) as u16
    };
    patterns.par_iter().zip(all).map(min_coverage).collect()
}
