//! What all the files have, within a bound that no corpus can pass.

use super::problem::{Problem, Reading};
use super::tally::Found;
use super::{Outcome, Sighting, Unread};
use crate::matching::{Kind, Matcher};
use crate::report::Skipped;

/// Past this many sightings, the least important are only counted.
const MOST_SIGHTINGS: usize = 500_000;

#[derive(Default)]
pub(super) struct Total {
    outcome: Outcome,
    /// Each with whether the file has an earlier one of its case and kind.
    sightings: Vec<(bool, Sighting)>,
}

impl Total {
    pub fn add(&mut self, matcher: &Matcher, file: String, reading: Reading, found: Found) {
        let outcome = &mut self.outcome;
        outcome.bytes += reading.bytes;
        outcome.unlisted += found.unlisted;
        outcome.files += usize::from(
            reading.problem.is_none() && (reading.skipped.is_none() || reading.bytes > 0),
        );
        outcome.skipped.extend(reading.skipped.map(|why| Skipped { file: file.clone(), why }));
        outcome.unread.extend(reading.problem.map(|Problem { why, fix }| Unread {
            file,
            why,
            fix: fix.into(),
        }));

        let mut sightings = found.sightings;
        sightings.sort_by_key(|it| (it.case, it.kind));
        let mut last = None;
        for sighting in sightings {
            let key = Some((sighting.case, sighting.kind));
            self.sightings.push((std::mem::replace(&mut last, key) == key, sighting));
        }
        if self.sightings.len() > MOST_SIGHTINGS + MOST_SIGHTINGS / 2 {
            self.trim(matcher);
        }
    }

    /// What blocks a change outlasts what does not, so no flood of warnings can hide a leak.
    fn trim(&mut self, matcher: &Matcher) {
        if self.sightings.len() <= MOST_SIGHTINGS {
            return;
        }
        self.sightings.select_nth_unstable_by(MOST_SIGHTINGS, |(a_repeats, a), (b_repeats, b)| {
            let rank = |repeats: bool, it: &Sighting| {
                (repeats, it.kind == Kind::Source, matcher.is_open(it.case))
            };
            rank(*a_repeats, a).cmp(&rank(*b_repeats, b)).then_with(|| order(a).cmp(&order(b)))
        });
        let dropped = self.sightings.drain(MOST_SIGHTINGS..);
        self.outcome.unlisted += dropped.filter(|(_, it)| !matcher.is_open(it.case)).count();
    }

    pub fn finish(mut self, matcher: &Matcher) -> Outcome {
        self.trim(matcher);
        let mut outcome = self.outcome;
        outcome.sightings = self.sightings.into_iter().map(|(_, sighting)| sighting).collect();
        outcome.sightings.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
        outcome.skipped.sort();
        outcome.unread.sort();
        outcome
    }
}

fn order(it: &Sighting) -> impl Ord {
    (&it.file, &it.place, it.case, it.kind, &it.difference)
}
