//! Finds a row of features by its values alone. A data frame that is saved again moves its columns
//! and writes 22 as 22.0, which leaves little of the row's text.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

/// A longer row has enough text to be found by that.
const MOST_VALUES: usize = 64;
const LONGEST_RECORD: usize = 4096;
/// How many significant digits and words a row takes to be known in any order.
const TELLING: usize = 7;
/// Beyond the row's own, a record may have as many numbers again, and these.
const SPARE_NUMBERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Token {
    Number(u64),
    Word(u64),
}

struct Row {
    family: usize,
    /// Sorted.
    tokens: Vec<Token>,
}

#[derive(Default)]
pub(super) struct Rows {
    /// By each row's two rarest tokens.
    rows: HashMap<(Token, Token), Vec<Row>>,
    rarest: HashSet<Token>,
}

impl Rows {
    /// From the cells of each family whose input is a row.
    pub fn of<'a>(cells: impl Iterator<Item = (usize, Vec<&'a str>)>) -> Self {
        let rows: Vec<_> = cells.filter_map(|(family, cells)| Row::new(family, &cells)).collect();
        let mut counts = HashMap::<Token, usize>::default();
        for token in rows.iter().flat_map(|row| &row.tokens) {
            *counts.entry(*token).or_default() += 1;
        }
        let mut index = Self::default();
        for row in rows {
            let mut by_rarity = row.tokens.clone();
            by_rarity.dedup();
            by_rarity.sort_by_key(|token| counts[token]);
            if let [first, second, ..] = by_rarity[..] {
                index.rarest.insert(first);
                index.rows.entry((first, second)).or_default().push(row);
            }
        }
        index
    }

    /// Calls `each` with the family and the place of every line or JSON object that has a row.
    pub fn find(&self, raw: &[u8], mut each: impl FnMut(usize, Range<usize>)) {
        if self.rows.is_empty() {
            return;
        }
        let (mut next, mut tokens) = (0, Vec::new());
        for end in memchr::memchr2_iter(b'\n', b'}', raw).chain([raw.len()]) {
            let record = std::mem::replace(&mut next, end + 1)..end;
            if record.len() > LONGEST_RECORD {
                continue;
            }
            tokens.clear();
            tokens.extend(words(&raw[record.clone()]).map(Token::of));
            if !tokens.iter().any(|token| self.rarest.contains(token)) {
                continue;
            }
            tokens.sort_unstable();
            let distinct = || tokens.chunk_by(Token::eq).map(|same| same[0]);
            let firsts = distinct().filter(|token| self.rarest.contains(token));
            let pairs = firsts.flat_map(|first| distinct().map(move |second| (first, second)));
            let rows = pairs.filter_map(|pair| self.rows.get(&pair)).flatten();
            rows.filter(|row| row.is_in(&tokens)).for_each(|row| each(row.family, record.clone()));
        }
    }
}

impl Row {
    fn new(family: usize, cells: &[&str]) -> Option<Self> {
        let words = cells.iter().flat_map(|cell| words(cell.as_bytes()));
        let mut all: Vec<_> = words.map(|word| (Token::of(word), word)).collect();
        all.sort_unstable();
        let tokens: Vec<_> = all.iter().map(|(token, _)| *token).collect();
        all.dedup_by_key(|(token, _)| *token);
        let worth = |(token, word): &(Token, &[u8])| match token {
            Token::Number(_) => significant_digits(word),
            Token::Word(_) => 1,
        };
        // Words alone, in any order, are anybody's.
        let has_figure = all.iter().any(|it| worth(it) >= 3);
        let is_telling = has_figure && all.iter().map(worth).sum::<usize>() >= TELLING;
        (is_telling && tokens.len() <= MOST_VALUES).then_some(Self { family, tokens })
    }

    /// `record` is sorted.
    fn is_in(&self, record: &[Token]) -> bool {
        let numbers =
            |tokens: &[Token]| tokens.partition_point(|it| matches!(it, Token::Number(_)));
        let mut rest = record.iter();
        numbers(record) <= 2 * numbers(&self.tokens) + SPARE_NUMBERS
            && self.tokens.iter().all(|token| rest.any(|other| other == token))
    }
}

impl Token {
    fn of(word: &[u8]) -> Self {
        let is_figure = word.last().is_some_and(u8::is_ascii_digit);
        match is_figure.then(|| str::from_utf8(word).ok()?.parse::<f64>().ok()).flatten() {
            Some(whole) if whole.fract() == 0.0 => Self::Number((whole + 0.0).to_bits()),
            // A column may have been through single precision.
            Some(number) => Self::Number(f64::from(number as f32).to_bits()),
            None => {
                let letters = word.iter().map(|byte| u64::from(byte.to_ascii_lowercase()));
                let hash = |so_far, letter| FixedState::default().hash_one((so_far, letter));
                Self::Word(letters.fold(0, hash))
            }
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b".-_".contains(byte);
    text.split(parts).filter(|word| !word.is_empty())
}

/// None for a single digit: ratings and flags are alike in any order.
fn significant_digits(number: &[u8]) -> usize {
    let digits =
        String::from_iter(number.iter().filter(|it| it.is_ascii_digit()).map(|it| *it as char));
    Some(digits.trim_matches('0').len()).filter(|count| *count > 1).unwrap_or(0)
}
