//! Turns raw bytes into symbols. Every byte that is scanned passes through here.

use std::ops::Range;

use super::escape::first_char;
use super::symbols::{ASCII, spelling};

const BLOCK: usize = 16;
/// With this much room to spare, no index of one byte needs a bounds check.
const ROOM: usize = 256;

/// A text with its quoting, spacing, punctuation and letter case taken out.
#[derive(Clone, Copy)]
pub struct Folded<'a> {
    pub raw: &'a [u8],
    pub symbols: &'a [u8],
    /// For each symbol, where its character starts in `raw`.
    pub(super) starts: &'a [u32],
}

impl Folded<'_> {
    /// The bytes that spell these symbols, of which there is at least one.
    pub fn bytes_of(&self, symbols: &Range<usize>) -> Range<usize> {
        let last = self.starts[symbols.end - 1] as usize;
        let length = first_char(&self.raw[last..]).map_or(0, |(_, length)| length);
        self.starts[symbols.start] as usize..last + length
    }

    /// How many symbols stand before this byte.
    pub fn symbols_before(&self, byte: usize) -> usize {
        self.starts.partition_point(|start| (*start as usize) < byte)
    }
}

/// The buffers for folding one text after another. Each must be under 4 GiB.
#[derive(Default)]
pub struct Folder {
    symbols: Vec<u8>,
    starts: Vec<u32>,
}

impl Folder {
    pub fn fold<'a>(&'a mut self, raw: &'a [u8]) -> Folded<'a> {
        let room = raw.len() + ROOM;
        if self.symbols.len() < room {
            self.symbols = vec![0; room];
            self.starts = vec![0; room];
        }
        let count = fold_into(raw, &mut self.symbols[..room], &mut self.starts[..room]);
        Folded { raw, symbols: &self.symbols[..count], starts: &self.starts[..count] }
    }
}

/// Both loops write first and then decide whether that counts: a branch on "is this a letter"
/// would be mispredicted at every word.
fn fold_into(raw: &[u8], symbols: &mut [u8], starts: &mut [u32]) -> usize {
    let (mut at, mut count) = (0, 0);
    loop {
        while let Some(block) = raw[at..].first_chunk::<BLOCK>() {
            let plain = plain_bytes(block);
            if plain < 2 {
                break;
            }
            let symbols = &mut symbols[count..][..ROOM];
            let starts = &mut starts[count..][..ROOM];
            let mut kept = 0u8;
            let mut keep = |(index, byte): (usize, &u8)| {
                let symbol = ASCII[usize::from(*byte)];
                symbols[usize::from(kept)] = symbol;
                starts[usize::from(kept)] = (at + index) as u32;
                kept += u8::from(symbol != 0);
            };
            if plain == BLOCK {
                block.iter().enumerate().for_each(&mut keep);
            } else {
                block[..plain].iter().enumerate().for_each(&mut keep);
            }
            at += plain;
            count += usize::from(kept);
            if plain < BLOCK {
                break;
            }
        }
        // One character at a time, until ASCII seems to resume.
        loop {
            let Some((c, length)) = first_char(&raw[at..]) else { return count };
            let spelling = spelling(c);
            symbols[count..][..3].copy_from_slice(&spelling.symbols);
            starts[count..][..3].fill(at as u32);
            count += usize::from(spelling.length).min(length);
            at += length;
            if raw[at..].first_chunk().is_some_and(|next| special(*next) == 0) {
                break;
            }
        }
    }
}

/// How many bytes at the start of the block are ASCII and can begin no escape.
#[inline(always)]
fn plain_bytes(block: &[u8; BLOCK]) -> usize {
    let (halves, _) = block.as_chunks();
    let special = u128::from(special(halves[1])) << 64 | u128::from(special(halves[0]));
    special.trailing_zeros() as usize / 8
}

/// Sets the high bit of the first byte that is not plain, and perhaps of later ones.
#[inline(always)]
fn special(bytes: [u8; 8]) -> u64 {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let word = u64::from_le_bytes(bytes);
    let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
    (word | equal(b'\\') | equal(b'&') | equal(b'<')) & (ONES << 7)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::escape::chars;

    fn symbols(text: &str) -> Vec<u8> {
        Folder::default().fold(text.as_bytes()).symbols.to_vec()
    }

    #[test]
    fn retyping_changes_no_symbol() {
        for (one, other) in [
            ("Wo ist die Straße, Chloé?", "WO IST DIE  STRASSE CHLOE\u{301}"),
            ("Οδός ﬁve ٤٢", "ΟΔΟΣ five 42"),
            ("ﾃｽﾄ１，한글", "テスト1, \u{1112}\u{1161}\u{11ab}글"),
            ("it's \"так\"", r#"it&#39;s \"\u0442\u0430\u043a\""#),
        ] {
            assert_eq!(symbols(one), symbols(other), "{one}");
        }
        assert_ne!(symbols("退款"), symbols("退货"));
    }

    proptest! {
        #[test]
        fn blocks_give_what_single_characters_give(text in r"([a-zA-Z 0-9]{0,20}[\\&<é字nu;]?){0,12}") {
            let slowly: Vec<u8> = chars(text.as_bytes())
                .map(spelling)
                .flat_map(|one| one.symbols.into_iter().take(one.length.into()))
                .collect();
            prop_assert_eq!(symbols(&text), slowly);
        }

        #[test]
        fn any_bytes_can_be_folded(raw in prop::collection::vec(any::<u8>(), 0..200)) {
            prop_assert!(Folder::default().fold(&raw).symbols.len() <= raw.len());
        }
    }
}
