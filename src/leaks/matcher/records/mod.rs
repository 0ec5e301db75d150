//! Finds the cases that are records: rows of features, tool calls, carts. A record is compared with
//! a row value by value, and the agreement is weighed by how unlikely it is by chance.

mod sieved;
mod lines;
mod cells;
mod chance;
mod compare;
mod runs;

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

pub(super) use cells::Cell;
use cells::{FOREIGN, Id, NONE, Reader, Vocabulary};
pub(crate) use chance::Agreement;
use chance::Frequencies;
use sieved::Sieved;

use super::MatchKind;
use super::parts::Leaf;
use crate::text::blocks::prefetch;

/// A value leads to its records if no more than this many have it, and it has this many bits.
const MOST_SHARING: usize = 4;
const LEAST_BITS: f32 = 8.0;
/// Two, so that a row may lack a column.
const ANCHORS: usize = 2;
/// How many hits apart those of two rows in a run may be.
const NEAR_HITS: usize = 6;

/// How many cells are searched for hits at a time.
const STRETCH: usize = 1024;

/// A record that may be at a cell: its number, its field if that is known, and the cell.
type Hit = (u32, Option<u32>, usize);

/// One value of a record.
#[derive(Clone, Copy)]
struct Field {
    /// `NONE` for an item of a list after the first.
    key: Id,
    /// How many earlier fields have the key.
    occurrence: u32,
    value: Id,
    spelling_bits: f32,
}

struct Record {
    group: usize,
    fields: Box<[Field]>,
    /// Whether it is one row of a table: each value has a key of its own.
    is_flat: bool,
    /// The information in all its values, if they were independent.
    most_bits: f32,
    /// The information in each value. Few records ever match, so this is worked out late.
    bits: OnceLock<Box<[f32]>>,
}

/// A record in a text. It is a copy only if the chance of it is low in a file of that size.
pub(super) struct Row {
    pub group: usize,
    pub kind: MatchKind,
    pub bytes: Range<usize>,
    pub agreement: Agreement,
    cells: Range<usize>,
}

pub(super) struct Records {
    records: Vec<Record>,
    vocabulary: Vocabulary,
    frequencies: Frequencies,
    /// For each value, the records that it leads to, with its position in each.
    by_rare_value: Vec<Vec<(u32, u32)>>,
    /// For each value, whether it leads to any, and then false for all foreign values. Unlike the
    /// lists, this stays in the cache.
    is_anchor: Vec<bool>,
    /// The records without a rare value, by their keys and values in any order.
    by_pairs: Windows,
    /// The same, by their values in order.
    by_values: Windows,
}

/// Records by a hash of so many cells in a row.
#[derive(Default)]
struct Windows {
    /// Sorted.
    sizes: Vec<usize>,
    records: Sieved<Vec<u32>>,
}

impl Records {
    /// From the leaves of each group whose input is a record.
    pub fn of<'a>(inputs: impl Iterator<Item = (usize, Vec<Leaf<'a>>)>) -> Self {
        let mut vocabulary = Vocabulary::new();
        let mut records = Vec::from_iter(
            inputs.map(|(group, leaves)| Record::of(group, &leaves, &mut vocabulary)),
        );
        records.retain(|record| record.fields.len() > 1);
        let frequencies = Frequencies::of(records.iter().map(|record| &*record.fields));
        let mut sharing = vec![0; vocabulary.values];
        records.iter().flat_map(|it| &it.fields).for_each(|it| sharing[it.value as usize] += 1);

        let mut by_rare_value = vec![Vec::new(); vocabulary.values];
        let (mut by_pairs, mut by_values) = (Windows::default(), Windows::default());
        for (number, record) in (0..).zip(&mut records) {
            let bits = record.fields.iter().map(|field| -frequencies.chance(field).log2());
            let mut rare = Vec::from_iter(bits.zip(0..));
            record.most_bits = rare.iter().map(|(bits, _)| bits).sum();
            let value = |at: u32| record.fields[at as usize].value as usize;
            rare.retain(|(bits, at)| *bits >= LEAST_BITS && sharing[value(*at)] <= MOST_SHARING);
            rare.sort_by(|a, b| b.0.total_cmp(&a.0));
            rare.iter()
                .take(ANCHORS)
                .for_each(|(_, at)| by_rare_value[value(*at)].push((number, *at)));
            if rare.is_empty() {
                let keyed = record.fields.iter().filter(|field| field.key != NONE);
                by_pairs.add(number, keyed.map(|field| pair(field.key, field.value)), 1);
                by_values.add(number, record.fields.iter().map(|it| pair(NONE, it.value)), ORDERED);
            }
        }
        let is_anchor = by_rare_value.iter().map(|it| !it.is_empty()).chain([false]).collect();
        Self { records, vocabulary, frequencies, by_rare_value, is_anchor, by_pairs, by_values }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// About the most symbols that a record is written with.
    pub fn longest(&self) -> usize {
        const FIELD: usize = 8;
        FIELD * self.records.iter().map(|record| record.fields.len().min(4096)).max().unwrap_or(0)
    }

    pub fn has_key(&self, name: &[u8]) -> bool {
        self.vocabulary.key(name) != FOREIGN
    }

    /// The greatest chance that counts in a file with these matches, each in so many rows.
    pub fn chance_limit(&self, matches: Vec<(Agreement, usize)>, cells: usize) -> f64 {
        chance::limit(matches, cells, self.records.len())
    }

    /// The rows that agree with a record, and how many cells have a record's key or value.
    pub fn find(&self, first_line: &[u8], raw: &[u8], cells: &mut Vec<Cell>) -> (Vec<Row>, usize) {
        if self.is_empty() {
            return (Vec::new(), 0);
        }
        Reader::read(&self.vocabulary, first_line, raw, cells);
        let ((hits, known), records) = (self.hits(cells), self.records.len());
        let (mut rows, mut seen) = (Vec::new(), HashSet::default());
        // Whether a record may count, without and with its neighbour nearby. Where rows are much
        // alike, most cells have a hit, so this is worked out once.
        let mut prospects = HashMap::default();
        for (index, &(number, field, at)) in hits.iter().enumerate() {
            let record = &self.records[number as usize];
            let [alone, with_neighbour] = *prospects.entry(number).or_insert_with(|| {
                let (values, bits) = ((record.fields.len(), record.fields.len()), record.most_bits);
                let at_best = Agreement { record: number, values, bits, has_keys: true, run: 1 };
                let may_be_copy = at_best.may_be_copy(known);
                [false, true].map(|it| may_be_copy || runs::worth(bits, records, it) >= 1.0)
            });
            let mut near = hits[index.saturating_sub(NEAR_HITS)..].iter().take(2 * NEAR_HITS + 1);
            if alone || with_neighbour && near.any(|(other, ..)| other.abs_diff(number) == 1) {
                let bits = || &**record.bits.get_or_init(|| self.frequencies.bits(&record.fields));
                let field = field.map_or(record.fields.len() - 1, |field| field as usize);
                let row = compare::row((number, record), field, cells, at, bits);
                rows.extend(row.filter(|row| seen.insert((number, row.bytes.start))));
            }
        }
        runs::join(&mut rows, cells, known, records);
        rows.retain(|row| row.agreement.may_be_copy(known));
        (rows, known)
    }

    /// The hits, and how many cells have a record's key or value.
    #[inline(never)]
    fn hits(&self, cells: &[Cell]) -> (Vec<Hit>, usize) {
        let (mut anchors, mut known) = (Vec::new(), 0);
        let (mut pairs, mut values) = (self.by_pairs.search(1), self.by_values.search(ORDERED));
        // A stretch at a time, which stays in the cache for all three ways.
        for (from, cells) in (0..).step_by(STRETCH).zip(cells.chunks(STRETCH)) {
            let (numbered, (mut keyed, mut bare)) = ((from..).zip(cells), (0, 0));
            for (at, cell) in numbered.clone() {
                keyed += usize::from(cell.has_known_key());
                bare += usize::from(cell.is_bare());
                if self.is_anchor[(self.is_anchor.len() - 1).min(cell.value as usize)] {
                    let records = &self.by_rare_value[cell.value as usize][..];
                    prefetch(records);
                    anchors.push((at, records));
                }
            }
            known += keyed + bare;
            let with_key = numbered.clone().filter(|(_, cell)| cell.has_known_key());
            let term = |it: &Cell| (it.value != FOREIGN).then(|| pair(it.key, it.value));
            pairs.add(with_key.map(|(at, it)| (at, term(it))));
            // Without a bare value, one cell is as much of a gap as all.
            let numbered = numbered.take(if bare == 0 { 1 } else { STRETCH });
            values.add(numbered.map(|(at, it)| (at, it.is_bare().then(|| pair(NONE, it.value)))));
        }
        let mut hits = Vec::new();
        for (at, records) in anchors {
            for &(number, field) in records {
                prefetch(&self.records[number as usize..]);
                hits.push((number, Some(field), at));
            }
        }
        hits.append(&mut pairs.hits);
        hits.append(&mut values.hits);
        (hits, known)
    }
}

impl Record {
    fn of(group: usize, leaves: &[Leaf], vocabulary: &mut Vocabulary) -> Self {
        let mut occurrences = HashMap::<Id, u32>::default();
        let mut fields = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            let key = if leaf.is_later_item { NONE } else { vocabulary.add_key(leaf.key) };
            let count = occurrences.entry(key).or_default();
            let (occurrence, value) = (*count, vocabulary.add_value(leaf.text));
            *count += 1;
            let spelling_bits = chance::spelling_bits(leaf.text);
            fields.extend((value != NONE).then_some(Field {
                key,
                occurrence,
                value,
                spelling_bits,
            }));
        }
        let is_flat = fields.iter().all(|field| field.key != NONE && field.occurrence == 0);
        Self { group, fields: fields.into(), is_flat, most_bits: 0.0, bits: OnceLock::new() }
    }
}

/// A window's hash is a polynomial in this, or in 1 where the order does not matter.
const ORDERED: u64 = 0x9E37_79B9_7F4A_7C15;

fn pair(key: Id, value: Id) -> u64 {
    let mixed = (u64::from(key) << 32 | u64::from(value)).wrapping_mul(ORDERED);
    (mixed ^ mixed >> 29).wrapping_mul(ORDERED)
}

impl Windows {
    fn add(&mut self, record: u32, terms: impl Iterator<Item = u64>, base: u64) {
        let (size, hash) = terms.fold((0, 0u64), |(size, hash), term| {
            (size + 1, hash.wrapping_mul(base).wrapping_add(term))
        });
        if size > 1 {
            self.records.get_or_insert(hash, Vec::new()).push(record);
            if let Err(at) = self.sizes.binary_search(&size) {
                self.sizes.insert(at, size);
            }
        }
    }

    fn search(&self, base: u64) -> WindowSearch<'_> {
        let sizes =
            self.sizes.iter().map(|size| (*size, base.wrapping_pow(*size as u32))).collect();
        let prefixes = vec![0; self.sizes.last().map_or(0, |it| it.next_power_of_two())];
        let (records, hits) = (&self.records, Vec::new());
        WindowSearch { records, base, sizes, prefixes, length: 0, hash: 0, hits }
    }
}

/// Finds the windows that have a record's hash, each at its last term.
struct WindowSearch<'a> {
    records: &'a Sieved<Vec<u32>>,
    base: u64,
    /// Each with that power of the base.
    sizes: Vec<(usize, u64)>,
    /// The hashes before the last terms, in a ring.
    prefixes: Vec<u64>,
    /// How many terms there were since the last gap, and the hash after them.
    length: usize,
    hash: u64,
    hits: Vec<Hit>,
}

impl WindowSearch<'_> {
    /// The next terms and their cells. None is a gap.
    #[inline(never)]
    fn add(&mut self, terms: impl Iterator<Item = (usize, Option<u64>)>) {
        let Self { records, base, mut length, mut hash, .. } = *self;
        let (sizes, prefixes) = (&self.sizes[..], &mut self.prefixes[..]);
        let Some(ring) = prefixes.len().checked_sub(1) else { return };
        for (at, term) in terms {
            let Some(term) = term else {
                length = 0;
                continue;
            };
            prefixes[length & ring] = hash;
            (length, hash) = (length + 1, hash.wrapping_mul(base).wrapping_add(term));
            for (size, power) in sizes {
                let Some(start) = length.checked_sub(*size) else { break };
                let window = hash.wrapping_sub(prefixes[start & ring].wrapping_mul(*power));
                if let Some(records) = records.get(window) {
                    self.hits.extend(records.iter().map(|record| (*record, None, at)));
                }
            }
        }
        (self.length, self.hash) = (length, hash);
    }
}
