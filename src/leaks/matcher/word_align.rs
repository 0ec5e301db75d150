//! Pairs the words of a case with those of a text: first the best local alignment (Smith and
//! Waterman), and then that of each stretch left over, which is how a moved sentence is found.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use rapidfuzz::distance::osa;

use super::pattern::{FULL, Form, Pattern, Wording};
use super::vocabulary::WordKey;
use crate::text::blocks::Ones;
use crate::text::{Gap, Normalized};

/// Gains and costs are in quarters of a symbol. A symbol of template gains one.
const SYMBOL: i16 = 4;
/// What a later piece must gain, and one more for each symbol between it and the rest.
const LEAST_GAIN: i16 = 4 * SYMBOL;
const MOST_PIECES: usize = 64;

#[derive(Clone)]
pub(super) struct Word {
    pub symbols: Range<usize>,
    pub key: u32,
    /// For a word of a case, the sum of its symbols' weights.
    pub weight: u32,
    pub begins_sentence: bool,
    pub is_number: bool,
    pub is_capital: bool,
    /// Whether it is part of an id, a path or an address.
    is_joined: bool,
    /// A bit for each of its letters. Two words can be alike only if these nearly agree.
    letters: u32,
    /// Its last two symbols, which may reach into the word before.
    ending: u16,
}

impl Word {
    pub fn all(text: &Normalized, symbols: Range<usize>) -> Vec<Self> {
        let word = |crate::text::Word { symbols, gap }| {
            let (mut key, mut letters, mut is_number) = (WordKey::default(), 0, false);
            for symbol in &text.symbols[symbols.clone()] {
                key.add(*symbol);
                letters |= 1 << (symbol % 32);
                is_number |= symbol.is_ascii_digit();
            }
            let ending = text.symbols[..symbols.end].last_chunk();
            Self {
                key: key.finish(),
                weight: 0,
                begins_sentence: gap >= Gap::Sentence,
                is_number,
                is_capital: text.is_capital(symbols.start),
                is_joined: text.is_joined(symbols.start) || text.is_joined(symbols.end),
                letters,
                ending: ending.map_or(0, |it| u16::from_le_bytes(*it)),
                symbols,
            }
        };
        let mut words = Vec::with_capacity(symbols.len() / 3);
        words.extend(text.words(symbols).map(word));
        words
    }

    pub fn len(&self) -> usize {
        self.symbols.end - self.symbols.start
    }

    /// Whether it is a name, a number or an id.
    pub fn is_name(&self) -> bool {
        self.is_number || self.is_joined || self.is_capital && !self.begins_sentence
    }

    fn worth(&self) -> i16 {
        (self.len() + (self.weight * 3 / u32::from(FULL)) as usize) as i16
    }

    fn may_be_name(&self) -> bool {
        self.is_number | self.is_joined | self.is_capital
    }
}

const LANES: usize = 16;

/// What tells that most pairs of words have nothing in common, for so many words of a text.
#[derive(Default)]
struct Traits {
    letters: [u32; LANES],
    endings: [u32; LANES],
    /// A bit for each that may be a name, and for each that there is.
    names: u64,
    all: u64,
}

impl Traits {
    fn of(words: &[Word]) -> Self {
        let mut traits = Self::default();
        for (lane, word) in words.iter().enumerate() {
            (traits.letters[lane], traits.endings[lane]) = (word.letters, word.ending.into());
            traits.names |= u64::from(word.may_be_name()) << lane;
            traits.all |= 1 << lane;
        }
        traits
    }

    /// A bit for each word that has nearly the same letters: at most three are in only one of the
    /// two. Then one for each that may pair with it in any way.
    #[inline(always)]
    fn like(&self, simd: impl Simd, own: &Word) -> (u64, u64) {
        let letters = u32x16::from_slice(simd, &self.letters);
        let mut differing = letters ^ own.letters;
        for _ in 0..3 {
            differing &= differing - 1;
        }
        let alike = (differing.simd_eq(0) & (letters & own.letters).simd_gt(0)).to_bitmask();
        let endings = u32x16::from_slice(simd, &self.endings).simd_eq(u32::from(own.ending));
        let names = if own.may_be_name() { self.names } else { 0 };
        (alike, (alike | endings.to_bitmask() | names) & self.all)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Same,
    /// The same but for a typo or an ending.
    Variant,
    /// Another name, or another number.
    Replaced,
}

#[derive(Clone, Copy)]
pub(super) struct Pair {
    /// The word of the text.
    pub word: usize,
    pub relation: Relation,
}

pub(super) struct WordAlignment {
    /// For each word of the case.
    pub pairs: Vec<Option<Pair>>,
    /// For each word of the text.
    pub is_paired: Vec<bool>,
    /// How many local alignments it is made of.
    pub pieces: usize,
    /// The text's words, from the first that is paired to the last.
    pub span: Range<usize>,
}

/// One step of an alignment: how many words of the case and of the text it takes, and how.
type Step = (usize, usize, Option<Relation>);

struct Aligner<'a> {
    pattern: &'a Pattern,
    case: &'a Wording,
    text: &'a [u8],
    words: &'a [Word],
    traits: Vec<Traits>,
    lengths: Vec<i16>,
    /// The best gain of an alignment that ends at each word of a stretch and each word of the text.
    gains: Vec<i16>,
    farthest: usize,
    found: WordAlignment,
}

/// The text between two pieces costs as if it had from a quarter of `farthest` symbols to all of them.
pub(super) fn align(
    pattern: &Pattern,
    case: &Wording,
    text: &[u8],
    words: &[Word],
    farthest: usize,
) -> Option<WordAlignment> {
    let (pairs, is_paired) = (vec![None; case.words.len()], vec![false; words.len()]);
    let found = WordAlignment { pairs, is_paired, pieces: 0, span: 0..0 };
    let traits = words.chunks(LANES).map(Traits::of).collect();
    let (lengths, gains) = (words.iter().map(|it| it.len() as i16).collect(), Vec::new());
    let mut aligner =
        Aligner { pattern, case, text, words, traits, lengths, gains, farthest, found };
    let mut stretches = Vec::from_iter(Some(0..case.words.len()));
    while aligner.found.pieces < MOST_PIECES
        && let Some(longest) = (0..stretches.len()).max_by_key(|at| stretches[*at].len())
        && let stretch = stretches.swap_remove(longest)
    {
        if aligner.add_piece(stretch.clone()) {
            let mut end = stretch.start;
            for run in aligner.found.pairs[stretch].chunk_by(|a, b| is_open(a) == is_open(b)) {
                stretches.extend(is_open(&run[0]).then_some(end..end + run.len()));
                end += run.len();
            }
        }
    }
    let mut found = aligner.found;
    for pair in found.pairs.iter_mut().filter(|pair| is_open(pair)) {
        pair.take_if(|pair| std::mem::replace(&mut found.is_paired[pair.word], true));
    }
    Some(found).filter(|found| !found.span.is_empty())
}

/// A name that seems replaced may have moved, so a later piece can still take it.
fn is_open(pair: &Option<Pair>) -> bool {
    pair.is_none_or(|pair| pair.relation == Relation::Replaced)
}

impl Aligner<'_> {
    /// The best step that pairs the last word of `case` with this word of the text, and its gain.
    /// `column` counts from 1.
    fn pairing(&self, case: &[Word], column: usize, is_alike: bool) -> (i16, Step) {
        let row = case.len();
        let before = |rows: usize, columns: usize| {
            self.gains[(row - rows) * (self.words.len() + 1) + column - columns]
        };
        let (own, other) = (&case[row - 1], &self.words[column - 1]);
        let mut best = (0, (1, 1, None));
        if self.found.is_paired[column - 1] {
            return best;
        }
        let mut consider = |gain: i16, rows, columns, relation| {
            if before(rows, columns) + gain > best.0 {
                best = (before(rows, columns) + gain, (rows, columns, Some(relation)));
            }
        };
        let (symbols, text) = (&self.pattern.symbols, self.text);
        if is_alike {
            match (&symbols[own.symbols.clone()], &text[other.symbols.clone()]) {
                _ if own.key == other.key => consider(own.worth(), 1, 1, Relation::Same),
                (a, b) if !own.is_number && is_variant(a, b) => {
                    consider(own.worth() * 3 / 4, 1, 1, Relation::Variant);
                }
                _ => {}
            }
        }
        let is_slot = own.may_be_name() && self.pattern.form != Form::Data;
        if is_slot && other.may_be_name() && own.is_number == other.is_number {
            consider(1, 1, 1, Relation::Replaced);
        }
        // One word can be written as two.
        if own.ending == other.ending && own.len() != other.len() {
            let (rows, columns) = if own.len() < other.len() { (2, 1) } else { (1, 2) };
            if rows <= row
                && columns <= column
                && symbols[case[row - rows].symbols.start..own.symbols.end]
                    == text[self.words[column - columns].symbols.start..other.symbols.end]
            {
                let gain = case[row - rows..row].iter().map(Word::worth).sum();
                consider(gain, rows, columns, Relation::Same);
            }
        }
        best
    }

    /// Fills in the gains. Returns the greatest that ends in a pair, with its row and column.
    #[inline(always)]
    fn fill(&mut self, simd: impl Simd, case: &[Word]) -> (i16, usize, usize) {
        let (width, mut best) = (self.words.len() + 1, (0, 0, 0));
        self.gains.clear();
        self.gains.resize((case.len() + 1) * width, 0);
        for (row, own) in (1..).zip(case) {
            let (length, worth) = (own.len() as i16, own.worth());
            let (above, here) = self.gains[(row - 1) * width..][..2 * width].split_at_mut(width);
            let cells = above.array_windows().zip(&mut here[1..]).zip(&self.lengths);
            for (([diagonal, above], gain), other) in cells {
                let [changed, dropped, _] = costs(length, worth, *other);
                *gain = (diagonal - changed).max(above - dropped).max(0);
            }
            for (first, traits) in (1..).step_by(LANES).zip(&self.traits) {
                let (alike, candidates) = traits.like(simd, own);
                for lane in Ones(candidates) {
                    let (gain, _) =
                        self.pairing(&case[..row], first + lane, alike >> lane & 1 == 1);
                    let cell = &mut self.gains[row * width + first + lane];
                    *cell = gain.max(*cell);
                    best = if gain > best.0 { (gain, row, first + lane) } else { best };
                }
            }
            // Only an insertion depends on the cell before it, so all else could be done at once.
            let mut left = 0;
            for (gain, other) in self.gains[row * width + 1..].iter_mut().zip(&self.lengths) {
                let [.., inserted] = costs(length, worth, *other);
                left = (left - inserted).max(*gain);
                *gain = left;
            }
        }
        best
    }

    /// Pairs the words of the stretch's best alignment, if that is worth having.
    fn add_piece(&mut self, stretch: Range<usize>) -> bool {
        let (case, width) = (&self.case.words[stretch.clone()], self.words.len() + 1);
        if self.found.pieces > 0 && case.iter().map(Word::worth).sum::<i16>() < LEAST_GAIN {
            return false;
        }
        let (gain, mut row, mut column) = dispatch!(Level::new(), simd => self.fill(simd, case));
        let (end, mut steps) = (column, Vec::new());
        while let here @ 1.. = self.gains[row * width + column] {
            let (own, other) = (&case[row - 1], self.lengths[column - 1]);
            let unpaired = [(1, 1), (1, 0), (0, 1)].into_iter().zip(costs(
                own.len() as i16,
                own.worth(),
                other,
            ));
            let mut unpaired = unpaired.filter(|((rows, columns), cost)| {
                self.gains[(row - rows) * width + column - columns] - cost == here
            });
            let (rows, columns, relation) = match unpaired.next() {
                Some(((rows, columns), _)) => (rows, columns, None),
                None => {
                    let (traits, lane) = (&self.traits[(column - 1) / LANES], (column - 1) % LANES);
                    let (alike, _) = dispatch!(Level::new(), simd => traits.like(simd, own));
                    self.pairing(&case[..row], column, alike >> lane & 1 == 1).1
                }
            };
            (row, column) = (row - rows, column - columns);
            steps.extend(relation.map(|it| (row..row + rows, column..column + columns, it)));
        }
        let found = &mut self.found;
        let span = if found.pieces == 0 { column..end } else { found.span.clone() };
        let between = span.end.min(end).min(column.max(span.start))..column.max(span.start);
        // The words of one sentence can change places, but not leave it.
        let leaves_sentence = self.case.sentences == 1
            && self.words[between.start..]
                .iter()
                .take(between.len() + 1)
                .any(|it| it.begins_sentence);
        let between: usize = self.words[between].iter().map(Word::len).sum();
        let cost = LEAST_GAIN + between.clamp(self.farthest / 4, self.farthest) as i16;
        if gain == 0 || found.pieces > 0 && (gain < cost || leaves_sentence) {
            return false;
        }
        for (own, others, relation) in steps {
            found.pairs[stretch.start..][own].fill(Some(Pair { word: others.start, relation }));
            found.is_paired[others].fill(relation != Relation::Replaced);
        }
        found.pieces += 1;
        found.span = span.start.min(column)..span.end.max(end);
        true
    }
}

/// What it costs to change a word of the case into one of the text, to drop it, and to insert that.
#[inline(always)]
fn costs(length: i16, worth: i16, other: i16) -> [i16; 3] {
    [2 + length.max(other), 1 + worth / 3, 2 + other + (other >> 2)]
}

/// Whether two words differ only by a typo or an ending.
fn is_variant(a: &[u8], b: &[u8]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (allowed, longer) = (1 + long.len() / 12, long.len() - short.len());
    let typos = || {
        let start = short.iter().zip(long).take_while(|(a, b)| a == b).count();
        let end =
            short[start..].iter().rev().zip(long.iter().rev()).take_while(|(a, b)| a == b).count();
        match (&short[start..short.len() - end], &long[start..long.len() - end]) {
            (_, [] | [_]) => 1,
            ([a, b], [c, d]) if (a, b) == (d, c) => 1,
            _ if allowed == 1 => 2,
            (short, long) => osa::distance(short.iter().copied(), long.iter().copied()),
        }
    };
    short.len() >= 4 && longer <= 3 && long.starts_with(short)
        || long.len() >= 4 && longer <= allowed && typos() <= allowed
}
