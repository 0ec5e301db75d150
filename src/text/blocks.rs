//! Reads bytes a block at a time. A loop over the bytes of a word or a cell would end in a
//! mispredicted branch, which costs more than all the rest of its work.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// How many positions one mask has.
pub const MASK: usize = u64::BITS as usize;

/// Calls `read` with the first bytes, and zeros past their end.
#[inline(always)]
pub fn with_run<const N: usize, T>(bytes: &[u8], read: impl FnOnce(&[u8; N]) -> T) -> T {
    let padded: [u8; N];
    read(match bytes.first_chunk() {
        Some(run) => run,
        None => {
            padded = pad(bytes);
            &padded
        }
    })
}

#[cold]
fn pad<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut padded = [0; N];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

/// The block that begins here, and a bit for each of its bytes that is before the range's end.
#[inline(always)]
pub fn block<S: Simd>(simd: S, bytes: &[u8], range: Range<usize>) -> (u8x64<S>, u64) {
    let block = with_run(&bytes[range.start..], |run: &[u8; MASK]| *run);
    (u8x64::from_slice(simd, &block), first_bits(range.len()))
}

/// A mask of so many bits, or of all.
#[inline(always)]
pub fn first_bits(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count.min(MASK) as u32)
}

/// Asks for the first of these to be brought into the cache, and does not wait for it.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address)
            }
        );
        hint(sse2, items.as_ptr().cast());
    }
    // Stable Rust has no such hint for other processors.
    let _ = items;
}

/// The positions of the bits that are set.
pub struct Ones(pub u64);

impl Iterator for Ones {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize % MASK)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}
