//! Finds the patterns that are too short for a seed. They count only as whole words.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use foldhash::HashMap;

use super::align::Segment;
use super::pattern::Pattern;
use super::seeds::{Run, SEED, gram_at, short_key};
use crate::text::blocks::{MASK, Ones, with_run};

const BITS: u32 = 14;

pub(super) struct Tiny {
    by_symbols: HashMap<Box<[u8]>, Vec<usize>>,
    /// For a hash of the first three symbols, a bit for each length that may begin so.
    lengths: Box<[u8; 1 << BITS]>,
    /// The same for each position and the last four bits of its symbol, once for each block of a
    /// vector. It tests many anchors at once, and leaves few of them where the patterns are few.
    nibbles: [[u8; MASK]; SEED - 1],
}

/// From the first three symbols of a gram.
fn slot(gram: u32) -> usize {
    (short_key(&(gram << 8).to_le_bytes()) >> (u32::BITS - BITS)) as usize
}

impl Tiny {
    pub fn of(patterns: &[Pattern]) -> Self {
        let mut tiny = Self {
            by_symbols: HashMap::default(),
            lengths: Box::new([0; _]),
            nibbles: [[0; _]; _],
        };
        for (number, Pattern { symbols, .. }) in patterns.iter().enumerate() {
            let thirds = match **symbols {
                _ if symbols.len() >= SEED => continue,
                [_, _, third, ..] => third..=third,
                _ => 0..=u8::MAX,
            };
            for gram in thirds.map(|third| [symbols[0], symbols[1], third, 0]) {
                tiny.lengths[slot(u32::from_le_bytes(gram))] |= 1 << (symbols.len() - 1);
            }
            for (at, lengths) in tiny.nibbles.iter_mut().enumerate() {
                let fits =
                    |lane: &usize| symbols.get(at).is_none_or(|it| it % 16 == *lane as u8 % 16);
                (0..MASK).filter(fits).for_each(|lane| lengths[lane] |= 1 << (symbols.len() - 1));
            }
            tiny.by_symbols.entry(symbols.clone()).or_default().push(number);
        }
        tiny
    }

    /// Calls `each` with every pattern that reaches from one anchor to another.
    pub fn find(&self, symbols: &[u8], anchors: &[u64], mut each: impl FnMut(usize, Segment)) {
        if self.by_symbols.is_empty() {
            return;
        }
        let mut look_up = |text: usize, length: usize| {
            let numbers = symbols.get(text..text + length).and_then(|it| self.by_symbols.get(it));
            for number in numbers.into_iter().flatten() {
                each(*number, Segment { pattern: 0, text, length });
            }
        };
        let masks = (0..).step_by(MASK).zip(anchors.array_windows());
        dispatch!(Level::new(), simd => for (from, &[here, next]) in masks {
            let ends = u128::from(next) << (MASK - 1) | u128::from(here >> 1);
            with_run(&symbols[from..], #[inline(always)] |run: &Run| {
                let lengths = |at| self.lengths[slot(gram_at(run, at) as u32)] & (ends >> at) as u8;
                let starts = Ones(here & self.starts(simd, run, ends));
                // Without a branch, which would be mispredicted at many words.
                let hits = starts.fold(0, |hits, at| hits | u64::from(lengths(at) != 0) << at);
                for at in Ones(hits) {
                    Ones(lengths(at).into()).for_each(|bit| look_up(from + at, bit + 1));
                }
            });
        });
    }

    /// The positions at which a pattern may start. `ends` has the last symbols of words.
    #[inline(always)]
    fn starts(&self, simd: impl Simd, run: &Run, ends: u128) -> u64 {
        let (mut lengths, mut starts) = (u8x64::splat(simd, u8::MAX), 0);
        for (at, table) in self.nibbles.iter().enumerate() {
            let nibbles = u8x64::from_slice(simd, &run[at..][..MASK]) & 0x0F;
            lengths &= u8x64::from_slice(simd, table).swizzle_dyn_within_blocks(nibbles);
            starts |= (lengths & (1u8 << at)).simd_gt(0).to_bitmask() & (ends >> at) as u64;
        }
        starts
    }
}
