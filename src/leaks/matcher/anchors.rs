//! The positions at which a seed can begin: the start of each word, and all of a very long word but
//! its first letters. So a text is tested once a word, and still everywhere if it has lost its spaces.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

pub(super) use crate::text::blocks::MASK;
use crate::text::blocks::Ones;
use crate::text::{Gap, Normalized};

/// This far into a word, every position is an anchor.
const LONG_WORD: usize = 16;

/// Fills in a bit for each anchor of a text. It may have too many, and has all those past its end.
pub(super) fn of_text(text: &Normalized, masks: &mut Vec<u64>) {
    masks.clear();
    let mut before = 0;
    dispatch!(Level::new(), simd => for from in (0..text.symbols.len()).step_by(MASK) {
        let breaks = text.word_breaks(simd, from);
        masks.push(breaks | within_long_words(std::mem::replace(&mut before, breaks), breaks));
    });
    masks.push(u64::MAX);
}

/// The anchors that a case has however it is spelled or escaped.
pub(super) fn of_case(text: &Normalized) -> Box<[u64]> {
    let mut before = 0;
    let mask = |from: usize| {
        let breaks = dispatch!(Level::new(), simd => text.word_breaks(simd, from));
        let inside = u64::MAX >> (from + MASK).saturating_sub(text.symbols.len());
        let is_word = |bit: &usize| text.gap(from + bit) > Gap::None;
        let words = Ones(breaks & inside).filter(is_word).fold(0, |all, bit| all | 1 << bit);
        words | within_long_words(std::mem::replace(&mut before, breaks), breaks) & inside
    };
    (0..text.symbols.len()).step_by(MASK).map(mask).collect()
}

fn within_long_words(before: u64, breaks: u64) -> u64 {
    let both = u128::from(breaks) << MASK | u128::from(before);
    let near = (0..LONG_WORD.ilog2()).fold(both, |near, step| near | near << (1 << step));
    !(near >> MASK) as u64
}

/// The positions of the anchors.
pub(super) fn positions(masks: &[u64]) -> impl Iterator<Item = usize> {
    masks
        .iter()
        .enumerate()
        .flat_map(|(number, mask)| Ones(*mask).map(move |it| MASK * number + it))
}

/// The same, many at a time. `room` must have a place for each bit.
#[inline(always)]
pub(super) fn list<'a>(simd: impl Simd, masks: &[u64], room: &'a mut [u16]) -> &'a [u16] {
    let (lanes, mut count) = (u8x64::from_fn(simd, |lane| lane as u8), 0);
    for (number, mask) in masks.iter().enumerate() {
        let (low, high) = lanes.compress(mask8x64::from_bitmask(simd, *mask)).widen();

        let (first, second) = room[count..][..MASK].split_at_mut(MASK / 2);
        (low + (MASK * number) as u16).store_slice(first);
        (high + (MASK * number) as u16).store_slice(second);
        count += mask.count_ones() as usize;
    }
    &room[..count]
}
