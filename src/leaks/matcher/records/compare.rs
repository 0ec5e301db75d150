//! Compares one record with the cells around one that may be its own.

use std::ops::Range;

use super::cells::{Cell, NONE};
use super::{Agreement, Field, Record, Row};
use crate::leaks::MatchKind;

/// How many cells of other columns, or words, may stand between two of a record's.
const MOST_SKIPPED: usize = 32;
/// A record with more values, such as a time series, is compared only in its own order.
const MOST_GATHERED: usize = 1024;
/// A row of a table may differ in one value of so many, and lack one column of so many.
const PER_CHANGED_VALUE: usize = 16;
const PER_MISSING_COLUMN: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Missing,
    Same,
    Changed,
}

/// Some cells, and the outcome for each of the record's fields.
struct Comparison {
    cells: Range<usize>,
    fields: Vec<Outcome>,
}

impl Comparison {
    fn count(&self, outcome: Outcome) -> usize {
        self.fields.iter().filter(|it| **it == outcome).count()
    }
}

/// The row at cell `at`, if it has the record. Without keys, that cell would be field `field`.
pub(super) fn row<'a>(
    (number, record): (u32, &Record),
    field: usize,
    cells: &[Cell],
    at: usize,
    bits: impl Fn() -> &'a [f32],
) -> Option<Row> {
    let size = record.fields.len();
    let (may_change, may_lack) = match record.is_flat {
        true => (size / PER_CHANGED_VALUE, size / PER_MISSING_COLUMN),
        false => (0, 0),
    };
    let by_key = gather(record, cells, at, true, may_change)?;
    let by_order = || in_order(record, cells, at.checked_sub(field)?, may_change);
    let by_value =
        || gather(record, cells, at, false, 0).filter(|it| is_one_row(&cells[it.cells.clone()]));
    let lacking = by_key.count(Outcome::Missing);
    let has_keys = record.fields.iter().any(|field| field.key != NONE);
    let (comparison, has_keys, is_shuffled) = match () {
        () if lacking == 0 && has_keys => (by_key, true, false),
        () if let Some(ordered) = by_order() => (ordered, false, false),
        () if lacking <= may_lack => (by_key, true, false),
        () if record.is_flat => {
            (by_value().filter(|it| it.count(Outcome::Missing) == 0)?, false, true)
        }
        () => return None,
    };

    // A value that may stand in any column says less, and so does a row that may differ anywhere.
    let choice = (size as f32).log2();
    let worth = |(bits, outcome): (&f32, &Outcome)| match outcome {
        Outcome::Same if is_shuffled => (bits - choice).max(0.0),
        Outcome::Same => *bits,
        Outcome::Changed => -choice,
        Outcome::Missing => 0.0,
    };
    let bits = bits().iter().zip(&comparison.fields).map(worth).sum();
    let same = comparison.count(Outcome::Same);
    let (first, last) = (cells[comparison.cells.start], cells[comparison.cells.end - 1]);
    Some(Row {
        group: record.group,
        kind: if same == size && !is_shuffled { MatchKind::Exact } else { MatchKind::Near },
        bytes: first.start as usize..last.end().max(first.end()),
        agreement: Agreement { record: number, values: (same, size), bits, has_keys, run: 1 },
        cells: comparison.cells,
    })
}

/// Whether the cells are on one line or on a line each, and so not parts of two rows.
fn is_one_row(cells: &[Cell]) -> bool {
    let lines = cells[1..].iter().filter(|cell| cell.starts_a_line()).count();
    lines == 0 || lines + 1 == cells.len()
}

fn in_order(
    record: &Record,
    cells: &[Cell],
    start: usize,
    may_change: usize,
) -> Option<Comparison> {
    let range = start..start + record.fields.len();
    let pairs = || Some(record.fields.iter().zip(cells.get(range.clone())?));
    let is_same = |(field, cell): &(&Field, &Cell)| {
        field.value == cell.value && (!cell.has_known_key() || field.key == cell.key)
    };
    let is_close = pairs()?.filter(|pair| !is_same(pair)).nth(may_change).is_none();
    (is_close && (!record.is_flat || is_one_row(&cells[range.clone()]))).then_some(())?;
    let outcome = |pair| if is_same(&pair) { Outcome::Same } else { Outcome::Changed };
    Some(Comparison { fields: pairs()?.map(outcome).collect(), cells: range })
}

/// Takes cells outwards from `at` while they are the record's, across the weakest break first, so
/// that a row is finished before its neighbour is begun. None if the row has another value under
/// one of the record's keys.
fn gather(
    record: &Record,
    cells: &[Cell],
    at: usize,
    uses_keys: bool,
    mut may_change: usize,
) -> Option<Comparison> {
    let fields = &record.fields;
    // Without a key, a value of a list is known by the value before it.
    let is_field = |field: usize, cell: usize| {
        let before = || cell > 0 && field > 0 && cells[cell - 1].value == fields[field - 1].value;
        !uses_keys || fields[field].key == cells[cell].key && (cells[cell].key != NONE || before())
    };
    let is_relevant = |cell: usize| match cells[cell].has_known_key() || !uses_keys {
        true => (0..fields.len()).any(|field| is_field(field, cell)),
        false if record.is_flat => false,
        false => {
            (0..fields.len()).any(|it| fields[it].value == cells[cell].value && is_field(it, cell))
        }
    };
    // The nearest relevant cell on one side, after the strongest break on the way to it.
    let next = |taken: &Range<usize>, forwards: bool| {
        let mut strength = 0;
        (0..=MOST_SKIPPED).find_map(|skipped| {
            let cell = if forwards {
                taken.end + skipped
            } else {
                taken.start.checked_sub(skipped + 1)?
            };
            strength = strength.max(cells.get(cell + usize::from(!forwards))?.break_strength());
            is_relevant(cell).then_some((strength, cell))
        })
    };

    let mut found = Comparison { cells: at..at + 1, fields: vec![Outcome::Missing; fields.len()] };
    if fields.len() > MOST_GATHERED || !is_relevant(at) {
        return Some(found);
    }
    let mut sides = [Some((0, at)), next(&found.cells, true)];
    let (mut left, mut crossed, mut limit) = (fields.len(), 0, u8::MAX);
    while left > 0
        && let Some((side, (strength, cell))) =
            (0..2).filter_map(|side| Some((side, sides[side]?))).min_by_key(|(_, next)| next.0)
        && strength <= limit
    {
        let mut open = (0..fields.len())
            .filter(|field| found.fields[*field] == Outcome::Missing && is_field(*field, cell));
        let same = open.clone().find(|field| fields[*field].value == cells[cell].value);
        let (field, outcome) = match (same, open.next()) {
            (Some(field), _) => (field, Outcome::Same),
            (None, Some(field)) if may_change > 0 && strength <= crossed => {
                may_change -= 1;
                (field, Outcome::Changed)
            }
            (None, contradicted) => {
                limit = if contradicted.is_some() { strength } else { limit };
                sides[side] = None;
                continue;
            }
        };
        (found.fields[field], left, crossed) = (outcome, left - 1, crossed.max(strength));
        found.cells = found.cells.start.min(cell)..found.cells.end.max(cell + 1);
        sides[side] = next(&found.cells, side == 1);
    }
    (left == 0 || limit == u8::MAX).then_some(found)
}
