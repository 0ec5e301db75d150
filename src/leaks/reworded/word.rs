//! A word of a text, and what may end before it.

use std::ops::{BitOr, Range};

/// The same for all forms of a word, and for a number in digits or in letters.
pub(super) type Term = u64;

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub bytes: Range<usize>,
    pub term: Term,
    pub kind: WordKind,
    pub is_capital: bool,
    pub before: Breaks,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WordKind {
    /// One that any sentence may have.
    Common,
    Plain,
    Number,
}

/// A set of kinds of break.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Breaks(u16);

impl Breaks {
    /// The edge of a string in double quotes.
    pub const STRING: Self = Self(1);
    /// The same with escaped quotes: a string in a string.
    pub const INNER_STRING: Self = Self(1 << 1);
    /// The same with single quotes or backticks.
    pub const OTHER_STRING: Self = Self(1 << 2);
    pub const TAG: Self = Self(1 << 3);
    pub const CELL: Self = Self(1 << 4);
    /// Either side of a word such as `Input:` at the start of a line.
    pub const LABEL: Self = Self(1 << 5);
    /// An empty line, an item of a list, or the edge of a comment.
    pub const PARAGRAPH: Self = Self(1 << 6);
    pub const LINE: Self = Self(1 << 7);
    pub const SENTENCE: Self = Self(1 << 8);
    /// A quotation within a sentence.
    pub const QUOTATION: Self = Self(1 << 9);
    /// Where a long string or line was only wrapped.
    pub const WRAP: Self = Self(1 << 10);
    /// An item of a list begins here.
    pub const ITEM: Self = Self(1 << 11);
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u16::MAX);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn when(self, is_there: bool) -> Self {
        if is_there { self } else { Self::NONE }
    }
}

impl BitOr for Breaks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}
