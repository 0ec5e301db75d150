//! Cuts lines into columns, and hashes the columns that are one plain token. A table has a value in
//! every few bytes, so this works on a batch of lines, a stage at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::text::blocks::{MASK, Ones, block, with_run};
use crate::text::plain_hash;

/// A batch ends with the line that reaches so many bytes.
const BATCH: usize = 2048;
const DELIMITERS: [u8; 4] = *b",;|\t";

/// How lines are cut.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    pub delimiter: u8,
    /// How many columns the header has. A line with another number is left whole. So is, without
    /// a header, one with a quote or a space.
    pub columns: Option<usize>,
}

pub(super) fn commonest_delimiter(line: &[u8]) -> u8 {
    let count = |delimiter: &u8| memchr::memchr_iter(*delimiter, line).count();
    DELIMITERS.into_iter().max_by_key(count).unwrap_or(b',')
}

#[derive(Default)]
pub(super) struct Lines {
    /// The bytes of each line, and the numbers of its columns.
    pub lines: Vec<(Range<usize>, Range<usize>)>,
    pub columns: Vec<Range<u32>>,
    /// For each column, its first bytes after any sign, and how many there are in all. The top
    /// bit of that is the sign.
    heads: Vec<(u64, u64)>,
    pub hashes: Vec<u64>,
}

/// In place of a hash: the column is not one plain token.
pub(super) const NOT_PLAIN: u64 = u64::MAX;

#[inline(always)]
pub(super) fn bytes_of(column: &Range<u32>) -> Range<usize> {
    column.start as usize..column.end as usize
}

impl Lines {
    /// The columns of one line, whatever it has.
    pub fn columns_of(line: &[u8], delimiter: u8) -> Vec<Range<u32>> {
        let mut lines = Self::default();
        dispatch!(Level::new(), simd => lines.cut(simd, line, 0, delimiter, true));
        lines.columns
    }

    /// Takes the next batch, from the start of a line.
    pub fn read(&mut self, raw: &[u8], from: usize, layout: Layout) {
        dispatch!(Level::new(), simd => {
            self.lines.clear();
            self.columns.clear();
            let mut start = from;
            while start <= raw.len() && start < from + BATCH {
                let (first, has_header) = (self.columns.len(), layout.columns.is_some());
                let end = self.cut(simd, raw, start, layout.delimiter, has_header);
                let count = self.columns.len() - first;
                if count < 2 || layout.columns.is_some_and(|columns| columns != count) {
                    self.columns.truncate(first);
                } else if raw[end - 1] == b'\r' {
                    // It is no mark, but would keep the last column from being plain.
                    self.columns[first + count - 1].end -= 1;
                }
                self.lines.push((start..end, first..self.columns.len()));
                start = end + 1;
            }
            self.hash(raw);
        });
    }

    /// Cuts one line at its delimiters, where those are not in quotes. Returns its end.
    #[inline(always)]
    fn cut(
        &mut self,
        simd: impl Simd,
        raw: &[u8],
        line: usize,
        delimiter: u8,
        takes_text: bool,
    ) -> usize {
        let (first, mut from, mut start, mut is_quoted) = (self.columns.len(), line, line, false);
        loop {
            let (bytes, inside) = block(simd, raw, from..raw.len());
            let ends = bytes.simd_eq(b'\n').to_bitmask() | !inside;
            let (inside, quotes) = (ends.wrapping_sub(1) & !ends, bytes.simd_eq(b'"').to_bitmask());
            if !takes_text && (quotes | bytes.simd_eq(b' ').to_bitmask()) & inside != 0 {
                self.columns.truncate(first);
                break memchr::memchr(b'\n', &raw[from..]).map_or(raw.len(), |it| from + it);
            }
            // Each quote flips all the bits after it.
            let flips = quotes ^ u64::from(is_quoted);
            let steps = if flips == 0 { 0 } else { MASK.ilog2() };
            let quoted = (0..steps).fold(flips, |all, step| all ^ all << (1 << step));
            let delimiters = bytes.simd_eq(delimiter).to_bitmask() & !quoted & inside;
            let mut cuts = Ones(delimiters | inside.wrapping_add(1));
            self.columns.extend((0..cuts.0.count_ones()).map(|_| {
                let end = from + cuts.next().unwrap_or_default();
                std::mem::replace(&mut start, end + 1) as u32..end as u32
            }));
            if ends != 0 {
                break start - 1;
            }
            (from, is_quoted) = (from + MASK, quoted >> (MASK - 1) == 1);
        }
    }

    #[inline(always)]
    fn hash(&mut self, raw: &[u8]) {
        self.heads.resize(self.columns.len(), (0, 0));
        for (head, column) in self.heads.iter_mut().zip(&self.columns) {
            let (start, length) = (column.start as usize, u64::from(column.end - column.start));
            *head = with_run(&raw[start..], |run: &[u8; 9]| {
                let sign = u64::from(run[0] == b'-');
                let bytes = run[sign as usize..].first_chunk().copied().unwrap_or_default();
                (u64::from_le_bytes(bytes), length.wrapping_sub(sign) | sign << 63)
            });
        }
        self.hashes.resize(self.columns.len(), 0);
        for (hash, &(bytes, length)) in self.hashes.iter_mut().zip(&self.heads) {
            *hash = plain_hash(bytes, length << 1 >> 1, length >> 63 == 1).unwrap_or(NOT_PLAIN);
        }
    }
}
