//! Collects matches within a memory bound: for each case and file, the first few places and a count
//! of the rest.
//!
//! Chunks report in any order, so nothing here may depend on which came first.

use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};

use super::chunks::Chunk;
use super::unpack::{Problem, ReadStatus};
use super::{Match, Outcome, Skipped, Unread};
use crate::leaks::matcher::{Agreement, Basis, Hit, MatchKind, Matcher, Pieces, share_of};
use crate::text::Place;

/// How many places of one kind are listed for a held-out case in a file.
const PLACES: usize = 3;

#[derive(Default)]
pub(super) struct FileMatches {
    cases: HashMap<usize, CaseMatches>,
    /// How many cells could be a record's.
    cells: usize,
}

#[derive(Default)]
struct CaseMatches {
    /// From first to last.
    locations: Vec<Location>,
    /// Its copies and ids, listed or not, if it is held out.
    count: usize,
    /// Of a record: how many rows agree with it.
    rows: usize,
    /// Of a long input: the pieces found, and the first of them.
    pieces: Option<Box<(Pieces, Location)>>,
}

struct Location {
    kind: MatchKind,
    order: (u64, usize),
    place: Place,
    basis: Basis,
    /// The text, where it is needed to say how it differs.
    copy: Box<[u8]>,
}

pub(super) struct Found {
    pub matches: Vec<Match>,
    pub unlisted: usize,
}

pub(super) fn search(
    matcher: &Matcher,
    chunk: &Chunk,
    reveal: bool,
    found_in_file: &Mutex<FileMatches>,
) {
    let mut counted = HashSet::default();
    for chunk in [Some(chunk), chunk.in_legacy_encoding().as_ref()].into_iter().flatten() {
        let (mut hits, cells) = matcher.search(&chunk.text());
        hits.retain(|hit| hit.bytes.start < chunk.own.end && hit.bytes.end > chunk.own.start);
        hits.sort_by_key(|hit| hit.bytes.start);
        let mut locate = chunk.locator();
        let mut found_in_file = found_in_file.lock().unwrap_or_else(PoisonError::into_inner);
        found_in_file.cells += cells;
        for Hit { case, kind, bytes, basis } in hits {
            let (place, found) =
                (locate(bytes.start), found_in_file.cases.entry(case).or_default());
            let is_finding = kind != MatchKind::Source && !matcher.is_open(case);
            let is_own = bytes.start >= chunk.own.start;
            found.count += usize::from(
                is_finding && is_own && counted.insert((case, kind == MatchKind::Id, place.number)),
            );
            found.rows += usize::from(is_own && matches!(basis, Basis::Record(_)));
            let order = (chunk.number, bytes.start);
            let is_described =
                matches!(basis, Basis::Text(_)) && (reveal || kind != MatchKind::Exact);
            let copy = if is_described { chunk.bytes[bytes].into() } else { Box::default() };
            found.add(
                Location { kind, order, place, basis, copy },
                if is_finding { PLACES } else { 1 },
            );
        }
    }
}

impl Location {
    fn agreement(&self) -> Option<Agreement> {
        let Basis::Record(agreement) = self.basis else { return None };
        Some(agreement)
    }

    /// How the copy differs from the case.
    fn difference(&self, matcher: &Matcher) -> String {
        match &self.basis {
            Basis::Id => String::new(),
            Basis::Text(evidence) => matcher.difference(evidence, &self.copy),
            Basis::Record(_) if self.kind == MatchKind::Exact => "all its values".into(),
            Basis::Record(Agreement { values: (same, all), .. }) if same < all => {
                format!("{same} of its {all} values")
            }
            Basis::Record(_) => "all its values, in another order".into(),
        }
    }

    fn reason(&self, cells: usize) -> String {
        match &self.basis {
            Basis::Id => "the id, as a whole token".into(),
            Basis::Text(evidence) => evidence.reason(),
            Basis::Record(agreement @ Agreement { bits, run, .. }) => format!(
                "{bits:.0} bits agree{}; the chance of that in a file of this size is at most {:.0e}",
                if *run > 1 { format!(" in a run of {run} rows") } else { String::new() },
                agreement.chance(cells).max(1e-99)
            ),
        }
    }
}

impl CaseMatches {
    fn add(&mut self, location: Location, most: usize) {
        if let Basis::Text(piece) = &location.basis
            && piece.is_piece()
        {
            let piece = piece.clone();
            let (mut pieces, first) = match self.pieces.take().map(|seen| *seen) {
                Some((pieces, first)) if first.order <= location.order => (pieces, first),
                earlier => (earlier.map(|(pieces, _)| pieces).unwrap_or_default(), location),
            };
            pieces.add(&piece);
            self.pieces = Some(Box::new((pieces, first)));
            return;
        }
        // Two chunks can both see a copy, and a line can have two.
        let is_duplicate = |it: &Location| it.kind == location.kind && it.place == location.place;
        if self.locations.iter().any(|it| is_duplicate(it) && it.order <= location.order) {
            return;
        }
        self.locations.retain(|it| !is_duplicate(it));
        let kind = location.kind;
        self.locations.reserve_exact(1);
        self.locations
            .insert(self.locations.partition_point(|it| it.order <= location.order), location);
        if let Some(surplus) =
            (0..self.locations.len()).filter(|at| self.locations[*at].kind == kind).nth(most)
        {
            self.locations.remove(surplus);
        }
    }
}

impl FileMatches {
    /// Whether a row agrees with a record by chance depends on how many rows the file has.
    fn drop_chance_agreements(&mut self, matcher: &Matcher) {
        let cells = self.cells;
        let best = |found: &CaseMatches| {
            let agreements = found.locations.iter().filter_map(Location::agreement);
            Some((agreements.max_by(|a, b| a.bits.total_cmp(&b.bits))?, found.rows))
        };
        let limit = matcher.chance_limit(self.cases.values().filter_map(best).collect(), cells);
        for found in self.cases.values_mut() {
            let before = found.locations.len();
            found.locations.retain(|it| it.agreement().is_none_or(|it| it.is_copy(cells, limit)));
            found.count = if found.locations.len() < before { 0 } else { found.count };
        }
    }

    pub fn finish(mut self, matcher: &Matcher, file: &str, reveal: bool) -> Found {
        self.drop_chance_agreements(matcher);
        let (mut matches, mut unlisted) = (Vec::new(), 0);
        for (case, CaseMatches { locations, count, pieces, .. }) in self.cases {
            let is_open = matcher.is_open(case);
            let to_match = |location: &Location, kind, difference| Match {
                case,
                kind,
                file: file.to_owned(),
                place: location.place.clone(),
                difference,
                revealed: match &location.basis {
                    Basis::Text(it) if reveal && !is_open => matcher.reveal(it, &location.copy),
                    _ => Vec::new(),
                },
                reason: reveal.then(|| location.reason(self.cells)),
            };
            let found = locations.iter().map(|it| to_match(it, it.kind, it.difference(matcher)));
            let mut found = Vec::from_iter(found);
            unlisted += count
                .saturating_sub(found.iter().filter(|it| it.kind != MatchKind::Source).count());
            if let Some((pieces, first)) = pieces.as_deref() {
                found.push(match pieces.verdict() {
                    (MatchKind::Exact, _) => {
                        to_match(first, MatchKind::Exact, "word for word".into())
                    }
                    (kind, share) => to_match(first, kind, share_of(share, "the case")),
                });
            }
            // One copy is one finding, and a passage is worth a warning only without its question.
            let is_copied = found.iter().any(|it| it.kind.is_copy());
            found.retain(|it| it.kind != MatchKind::Source || !is_copied && !is_open);
            found.sort_by(|a, b| (&a.place, a.kind).cmp(&(&b.place, b.kind)));
            found.dedup_by(|later, kept| later.place == kept.place && later.kind != MatchKind::Id);
            matches.append(&mut found);
        }
        Found { matches, unlisted }
    }
}

/// Past this many matches, the least important are only counted.
const MAX_MATCHES: usize = 500_000;

#[derive(Default)]
pub(super) struct AllMatches {
    outcome: Outcome,
    /// Each with whether the file has an earlier one of its case and kind.
    matches: Vec<(bool, Match)>,
}

impl AllMatches {
    pub fn add(&mut self, matcher: &Matcher, file: String, status: ReadStatus, found: Found) {
        let outcome = &mut self.outcome;
        outcome.bytes += status.bytes;
        outcome.unlisted += found.unlisted;
        outcome.files +=
            usize::from(status.problem.is_none() && (status.skipped.is_none() || status.bytes > 0));
        outcome.skipped.extend(status.skipped.map(|why| Skipped { file: file.clone(), why }));
        outcome.unread.extend(status.problem.map(|Problem { why, fix }| Unread {
            file,
            why,
            fix: fix.into(),
        }));

        let mut matches = found.matches;
        matches.sort_by_key(|it| (it.case, it.kind));
        let mut last = None;
        for found in matches {
            let key = Some((found.case, found.kind));
            self.matches.push((std::mem::replace(&mut last, key) == key, found));
        }
        if self.matches.len() > MAX_MATCHES + MAX_MATCHES / 2 {
            self.trim(matcher);
        }
    }

    /// Blocking matches are dropped last, so that many warnings cannot hide a leak.
    fn trim(&mut self, matcher: &Matcher) {
        if self.matches.len() <= MAX_MATCHES {
            return;
        }
        self.matches.select_nth_unstable_by(MAX_MATCHES, |(a_repeats, a), (b_repeats, b)| {
            let rank = |repeats: bool, it: &Match| {
                (repeats, it.kind == MatchKind::Source, matcher.is_open(it.case))
            };
            rank(*a_repeats, a).cmp(&rank(*b_repeats, b)).then_with(|| order(a).cmp(&order(b)))
        });
        let dropped = self.matches.drain(MAX_MATCHES..);
        self.outcome.unlisted += dropped.filter(|(_, it)| !matcher.is_open(it.case)).count();
    }

    pub fn finish(mut self, matcher: &Matcher) -> Outcome {
        self.trim(matcher);
        let mut outcome = self.outcome;
        outcome.matches = self.matches.into_iter().map(|(_, found)| found).collect();
        outcome.matches.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
        outcome.skipped.sort();
        outcome.unread.sort();
        outcome
    }
}

fn order(it: &Match) -> impl Ord {
    (&it.file, &it.place, it.case, it.kind, &it.difference)
}
