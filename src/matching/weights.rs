//! How much each symbol of a case is the case's own.
//!
//! Instructions, option lists and sentence frames are shared by many cases, and finding them says
//! nothing about any one. But a raw count misleads too, because leaked cases come in families: so
//! a symbol is weighed against the rarest stretch of its own case.

use super::gram::{MIX, gram_at};

/// The weight of a symbol that is wholly the case's own.
pub(super) const FULL: u8 = 64;
/// The weight in a passage that a few cases share: enough to be looked for, too little to count.
pub(super) const SHARED: u8 = 1;

const GRAM: usize = 11;
/// Grams collide in the table, so a count is the least of this many neighbours'.
const NEIGHBOURS: usize = 4;
const PHRASE: usize = GRAM + NEIGHBOURS - 1;
const OWN_STRETCH: usize = 20;
const SHARED_STRETCH: usize = 60;

/// A cell holds a count above the tag of the last case counted, so that a case counts once.
const TAG_BITS: u32 = 4;
const TAGS: u16 = (1 << TAG_BITS) - 1;

/// The most cases that can share a text without its being their template.
pub(super) fn largest_family(cases: usize) -> usize {
    (cases / 16).max((cases / 4).min(10)).clamp(2, 48)
}

/// In how many cases each phrase stands.
pub(super) struct Commonness {
    cells: Vec<u16>,
    largest_family: u16,
}

pub(super) struct Weighed {
    pub weights: Vec<u8>,
    /// How many cases have even its rarest stretch. None where no stretch is its own, but only
    /// the way in which it fills a template.
    pub family: Option<usize>,
}

impl Commonness {
    /// The texts come with the number of their case, and in that order.
    pub fn of<'a>(
        texts: impl Iterator<Item = (usize, &'a [u8])> + Clone,
        largest_family: usize,
    ) -> Self {
        let symbols: usize = texts.clone().map(|(_, text)| text.len()).sum();
        let size = (symbols * 2).next_power_of_two().clamp(1 << 16, 1 << 25);
        let mut cells = vec![0; size];
        for (case, text) in texts {
            let tag = (case % usize::from(TAGS)) as u16 + 1;
            for slot in slots(text, size) {
                let cell: u16 = cells[slot];
                let step = u16::from(cell & TAGS != tag) << TAG_BITS;
                cells[slot] = cell.saturating_add(step) & !TAGS | tag;
            }
        }
        Self { cells, largest_family: largest_family as u16 }
    }

    pub fn weigh(&self, text: &[u8]) -> Weighed {
        if text.len() < PHRASE {
            return Weighed { weights: vec![FULL; text.len()], family: Some(1) };
        }
        let counts = self.counts(text);
        let mut stretches = counts.clone();
        slide(&mut stretches, OWN_STRETCH.min(text.len()), u16::max);
        let family = stretches.into_iter().min().unwrap_or(1);
        if family > self.largest_family {
            let usual = counts.iter().copied().min().unwrap_or(1).max(self.largest_family);
            let weight = |count: &u16| (f32::from(usual) / f32::from(*count)).min(1.0).powi(3);
            let weights = counts.iter().map(|c| (weight(c) * f32::from(FULL)) as u8).collect();
            return Weighed { weights, family: None };
        }

        let mut weights = Vec::with_capacity(text.len());
        let is_shared = |count: &u16| *count >= 2 * family;
        for run in counts.chunk_by(|a, b| is_shared(a) == is_shared(b)) {
            let is_passage = run.len() >= SHARED_STRETCH && is_shared(&run[0]);
            weights.extend(run.iter().map(|&count| match count {
                _ if !is_shared(&count) => FULL,
                _ if count > self.largest_family => 0,
                _ if is_passage => SHARED,
                _ => (u16::from(FULL) * 2 * family / count) as u8,
            }));
        }
        discount_numbers(text, &mut weights);
        Weighed { weights, family: Some(family.into()) }
    }

    /// For each symbol, the count of the commonest phrase that it is part of.
    fn counts(&self, text: &[u8]) -> Vec<u16> {
        let mut counts = Vec::with_capacity(text.len() + 2 * PHRASE);
        counts.resize(PHRASE - 1, 0);
        counts.extend(slots(text, self.cells.len()).map(|slot| self.cells[slot] >> TAG_BITS));
        slide(&mut counts, NEIGHBOURS, u16::min);
        counts.resize(counts.len() + PHRASE - 1, 1);
        slide(&mut counts, PHRASE, |a, b| a.max(b).max(1));
        counts
    }
}

/// In prose, numbers are the first thing that a copier changes. In data, they are the case.
fn discount_numbers(text: &[u8], weights: &mut [u8]) {
    let own = || text.iter().zip(&*weights).filter(|(_, weight)| **weight == FULL);
    if own().filter(|(symbol, _)| symbol.is_ascii_digit()).count() * 3 < own().count() {
        for (symbol, weight) in text.iter().zip(weights) {
            *weight = if symbol.is_ascii_digit() { weight.div_ceil(4) } else { *weight };
        }
    }
}

fn slots(text: &[u8], size: usize) -> impl Iterator<Item = usize> {
    let shift = u64::BITS - size.ilog2();
    text.windows(GRAM).map(move |gram| {
        let hash = gram_at(gram, 0).wrapping_mul(MIX).rotate_left(32) ^ gram_at(gram, GRAM - 8);
        (hash.wrapping_mul(MIX) >> shift) as usize
    })
}

/// Replaces the values by the least or greatest of each window, doubling the width at each pass.
fn slide(values: &mut Vec<u16>, width: usize, pick: impl Fn(u16, u16) -> u16) {
    let mut covered = 1;
    while covered < width {
        let step = covered.min(width - covered);
        *values = values.iter().zip(&values[step..]).map(|(a, b)| pick(*a, *b)).collect();
        covered += step;
    }
}
