//! How unlikely it is that an independent row has a record's values. The cases are the sample that
//! this is estimated from.

use foldhash::{HashMap, HashSet};

use super::Field;
use super::cells::Id;
use crate::text::Tokens;

/// How many records show which columns depend on each other.
const SAMPLE: usize = 1024;
/// How many of a record's rarer values each value is tested against.
const RARER_VALUES: usize = 24;

/// A key, and the number of its occurrence in a record.
type Column = (Id, u32);
type Sample = [u64; SAMPLE / 64];

pub(super) struct Frequencies {
    records: usize,
    counts: HashMap<(Column, Id), u32>,
    /// For each column, how many pairs of records agree in it.
    collisions: HashMap<Column, u64>,
    /// For each value that is repeated, which of the sampled records have it.
    samples: HashMap<(Column, Id), Sample>,
}

fn cell(field: &Field) -> (Column, Id) {
    ((field.key, field.occurrence), field.value)
}

impl Frequencies {
    pub fn of<'a>(records: impl Iterator<Item = &'a [Field]>) -> Self {
        let records = without_variants(records).into_iter();
        let (mut counts, mut collisions, mut samples) =
            <(HashMap<_, u32>, HashMap<_, u64>, HashMap<_, Sample>)>::default();
        for cell in records.clone().flatten().map(cell) {
            let count = counts.entry(cell).or_default();
            *collisions.entry(cell.0).or_default() += u64::from(*count);
            *count += 1;
        }
        let step = records.len().div_ceil(SAMPLE).max(1);
        for (number, fields) in records.clone().step_by(step).enumerate() {
            for cell in fields.iter().map(cell).filter(|cell| counts[cell] > 1) {
                samples.entry(cell).or_default()[number / 64] |= 1 << (number % 64);
            }
        }
        Self { records: records.len(), counts, collisions, samples }
    }

    /// The chance that a row has this value. Where no other case has it, the spelling says more
    /// than the count can, unless the column's other values repeat.
    pub fn chance(&self, field: &Field) -> f32 {
        let (count, records) =
            (self.counts.get(&cell(field)).copied().unwrap_or(1), self.records as f32);
        if count > 1 {
            return count as f32 / records;
        }
        let pairs = (records * (records - 1.0) / 2.0).max(1.0);
        let collision =
            self.collisions.get(&cell(field).0).map_or(0.0, |count| *count as f32 / pairs);
        (-field.spelling_bits).exp2().max(collision).min(1.0 / records)
    }

    /// The information in each value, given the rarer ones: a city says nothing after its postcode.
    pub fn bits(&self, fields: &[Field]) -> Box<[f32]> {
        let mut chances = Vec::from_iter(fields.iter().map(|field| self.chance(field)));
        let sampled = fields.iter().enumerate();
        let mut sampled =
            Vec::from_iter(sampled.filter_map(|(at, it)| Some((at, self.samples.get(&cell(it))?))));
        sampled.sort_by(|a, b| chances[a.0].total_cmp(&chances[b.0]));
        let both = |a: &Sample, b: &Sample| {
            a.iter().zip(b).map(|(a, b)| (a & b).count_ones()).sum::<u32>() as f32
        };
        for (rank, (at, sample)) in sampled.iter().enumerate() {
            for (_, given) in &sampled[rank.saturating_sub(RARER_VALUES)..rank] {
                let share = least_share(both(sample, given), both(given, given));
                chances[*at] = chances[*at].max(share);
            }
        }
        chances.into_iter().map(|chance| -chance.log2()).collect()
    }
}

/// Leaves out each record that is an earlier one with a few values changed, as in a test of
/// behaviour. Those are no independent draws, and would make their values look common.
fn without_variants<'a>(records: impl Iterator<Item = &'a [Field]>) -> Vec<&'a [Field]> {
    const LONG_VALUE_BITS: f32 = 12.0;
    let mut first_with = HashMap::<_, &[Field]>::default();
    let is_new = |fields: &&'a [Field]| {
        let agreeing = |other: &[Field]| {
            let other = HashSet::from_iter(other.iter().map(cell));
            fields.iter().filter(|it| other.contains(&cell(it))).count()
        };
        let long = fields.iter().filter(|field| field.spelling_bits >= LONG_VALUE_BITS).take(2);
        let mut earlier = long.map(|field| *first_with.entry(cell(field)).or_insert(fields));
        !earlier.any(|it| !std::ptr::eq(it, *fields) && 4 * agreeing(it) >= 3 * fields.len())
    };
    records.filter(is_new).collect()
}

/// The lower end of Wilson's interval, so that a small sample's noise is not taken for dependence.
fn least_share(count: f32, of: f32) -> f32 {
    const Z: f32 = 2.0;
    (count + Z * Z / 2.0 - Z * (count * (of - count) / of + Z * Z / 4.0).sqrt()) / (of + Z * Z)
}

/// The information in a value, judged by its spelling alone: by its significant digits, and by
/// less for each letter, since words are few.
pub(super) fn spelling_bits(text: &str) -> f32 {
    const LETTER: f32 = 0.8;
    let bits = Tokens::new(text.as_bytes(), 0).0.map(|token| {
        let spelled = &text[token.bytes];
        let spelled = if token.is_number { spelled.trim_matches(['0', '.']) } else { spelled };
        let digits = spelled.bytes().filter(u8::is_ascii_digit).count() as f32;
        let letters = spelled.chars().filter(|c| c.is_alphabetic()).count() as f32;
        // First digits are not evenly spread.
        (digits * std::f32::consts::LOG2_10 - 1.0).max(0.0) + letters * LETTER
    });
    bits.sum::<f32>().clamp(1.0, 32.0)
}

/// The most that it may be, for a match in a table to count on its own.
const MOST_CHANCE: f64 = 0.0003;
/// So few rows are examples that someone chose, and not a sample of the cases' population.
const FEW_ROWS: f64 = 8.0;
const MOST_CHANCE_IN_FEW_ROWS: f64 = 0.05;
/// Where many records match, at most this share of the matches may be due to chance.
const FALSE_DISCOVERY_RATE: f64 = 0.01;
/// A match that is likelier than this counts only in a run.
const MOST_CHANCE_AMONG_MANY: f64 = 0.2;

/// A record's values in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement {
    pub record: u32,
    /// How many of the record's values the row has, and how many there are.
    pub values: (usize, usize),
    /// The information in those.
    pub bits: f32,
    pub has_keys: bool,
    /// How many rows in a row `bits` is for.
    pub run: usize,
}

impl Agreement {
    /// How many rows like the record a text with so many known cells has.
    fn rows(&self, cells: usize) -> f64 {
        // Values without keys also turn up as lists of constants, in any small file.
        const LEAST_WITHOUT_KEYS: f64 = 64.0;
        let least = if self.has_keys { 1.0 } else { LEAST_WITHOUT_KEYS };
        (cells as f64 / self.values.1 as f64).max(least)
    }

    /// How many independent rows of that text would agree as well.
    pub fn chance(&self, cells: usize) -> f64 {
        self.rows(cells) * f64::from(-self.bits).exp2()
    }

    /// `limit` is the chance that the text's other matches allow.
    pub fn is_copy(&self, cells: usize, limit: f64) -> bool {
        let is_example = self.rows(cells) <= FEW_ROWS;
        self.chance(cells)
            <= limit.max(if is_example { MOST_CHANCE_IN_FEW_ROWS } else { MOST_CHANCE })
    }

    /// Whether it could be a copy in any text of at least this size.
    pub(super) fn may_be_copy(&self, cells: usize) -> bool {
        self.is_copy(cells, MOST_CHANCE_AMONG_MANY)
    }
}

/// The greatest chance that still counts, by Benjamini and Hochberg's procedure with Storey's
/// estimate of how many records are not there. So rows with little information are found where far
/// more of them match than chance would give. Each match comes with how many rows have it.
pub(super) fn limit(mut matches: Vec<(Agreement, usize)>, cells: usize, records: usize) -> f64 {
    matches.retain(|(it, _)| it.chance(cells) <= MOST_CHANCE_AMONG_MANY);
    matches.sort_by_key(|(it, rows)| (it.record, std::cmp::Reverse(*rows)));
    matches.dedup_by_key(|(it, _)| it.record);
    let mut chances = Vec::from_iter(matches.iter().map(|(it, _)| it.chance(cells)));
    chances.sort_by(f64::total_cmp);
    // Chance that matched most records would match many of them twice.
    let unmatched = records - matches.iter().filter(|(_, rows)| *rows == 1).count() + 1;
    let absent = (unmatched as f64 / (1.0 - MOST_CHANCE_AMONG_MANY)).min(records as f64);
    let passes = |(rank, chance): &(usize, f64)| {
        *chance <= FALSE_DISCOVERY_RATE * (rank + 1) as f64 / absent
    };
    chances.into_iter().enumerate().rfind(passes).map_or(0.0, |(_, chance)| chance)
}
