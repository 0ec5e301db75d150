//! A quick first look at a short pattern, for which a single seed can be all the evidence.

use super::gram::short_key;
use super::sowing::Seed;

const GRAM: usize = 4;
const BITS: usize = 512;
/// How far an edit can have pushed the pattern's ends.
const SLACK: usize = 16;

/// A bit for the hash of each of the pattern's grams.
pub(super) struct Sketch {
    bits: [u64; BITS / 64],
    length: usize,
}

fn bit(gram: &[u8; GRAM]) -> usize {
    (short_key(gram) >> (u32::BITS - BITS.ilog2())) as usize
}

impl Sketch {
    pub fn of(symbols: &[u8]) -> Self {
        let mut bits = [0; BITS / 64];
        for bit in symbols.array_windows().map(bit) {
            bits[bit / 64] |= 1 << (bit % 64);
        }
        Self { bits, length: symbols.len() }
    }

    /// Whether the text around a seed has over half as many of the grams as the pattern has.
    pub fn may_be_at(&self, text: &[u8], at: usize, seed: Seed) -> bool {
        let offset = usize::from(seed.offset);
        let around = &text
            [at.saturating_sub(offset + SLACK)..text.len().min(at + self.length - offset + SLACK)];
        let found: u64 =
            around.array_windows().map(bit).map(|bit| self.bits[bit / 64] >> (bit % 64) & 1).sum();
        2 * found as usize + GRAM > self.length + 2
    }
}
