//! Rows that each agree with a record, one after another. Any one of them may be chance, but
//! their information adds up.

use foldhash::HashSet;

use super::Row;
use super::cells::Cell;

/// What each row of a run gives up, since the neighbours in a sorted table are not independent.
const DOUBT: f32 = 2.0;

/// The information that a row with so many bits adds to a run. Any record would have done, unless
/// it is the one after the last row's.
pub(super) fn worth(bits: f32, records: usize, is_next: bool) -> f32 {
    let among_any = bits - (records as f32).log2();
    match is_next {
        // Where most rows are some record, two sorted tables agree throughout.
        true if among_any >= 1.0 => bits - DOUBT,
        _ => (among_any - DOUBT).max(0.0),
    }
}

/// Gives each row the information of its run, where that is more than its own.
pub(super) fn join(rows: &mut [Row], cells: &[Cell], known_cells: usize, records: usize) {
    rows.sort_by_key(|row| (row.cells.start, row.agreement.record));
    let is_adjacent = |a: &Row, b: &Row| {
        let between = cells.get(a.cells.end..b.cells.start).unwrap_or_default().iter();
        let mut between = between.filter(|it| it.has_known_key() || !a.agreement.has_keys);
        between.nth(a.agreement.values.0 - 1).is_none()
    };
    let matches = rows.len();
    for run in rows.chunk_by_mut(is_adjacent).filter(|run| run.len() > 1) {
        // The other rows show how often one is some record, which can be more than the cases say.
        let other_rows = (known_cells / run[0].agreement.values.1).saturating_sub(run.len());
        let seen_bits = ((other_rows + 1) as f32 / (matches - run.len()) as f32).log2();
        let most = seen_bits + (records as f32).log2();
        let (mut seen, mut bits, mut last) = (HashSet::default(), 0.0, None::<&Row>);
        for row in &*run {
            // A row counts once, and so does a record.
            if last.is_none_or(|it| it.cells.end <= row.cells.start)
                && seen.insert(row.agreement.record)
            {
                let is_next =
                    last.is_some_and(|it| it.agreement.record + 1 == row.agreement.record);
                bits += worth(row.agreement.bits.min(most), records, is_next);
                last = Some(row);
            }
        }
        for row in run.iter_mut().filter(|row| row.agreement.bits < bits && seen.len() > 1) {
            // A row that is nearly as likely as not gains nothing from its neighbours.
            if worth(row.agreement.bits, records, true) > 0.0 {
                (row.agreement.bits, row.agreement.run) = (bits, seen.len());
            }
        }
    }
}
