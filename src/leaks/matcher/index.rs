//! Finds patterns in a text. It knows nothing of cases.

use std::sync::OnceLock;

use super::align::{Aligner, NEARBY, Segment, own_share};
use super::anchors;
use super::pattern::{MAX_PATTERN, Pattern};
use super::screen::Screens;
use super::seed_selection::Seed;
use super::seeds::{SEED, Seeds};
use super::short::TextKind;
use super::tiny::Tiny;
use super::verdict::{Judge, LEAST_SHARE, Occurrence};
use super::vocabulary::Vocabulary;
use crate::text::{Normalized, Normalizer};

pub(super) struct Index {
    pub patterns: Vec<Pattern>,
    pub least_score: f32,
    seeds: Seeds,
    screens: Screens,
    tiny: Tiny,
    vocabulary: OnceLock<Vocabulary>,
}

/// The buffers for one search after another.
pub(super) struct Workspace {
    anchors: Vec<u64>,
    coverage: SeedCounters,
    aligner: Aligner,
    normalizer: Normalizer,
}

impl Index {
    pub fn of(patterns: Vec<Pattern>) -> Self {
        let (seeds, tiny) = (Seeds::of(&patterns), Tiny::of(&patterns));
        let screens = Screens::of(&patterns);
        Self { patterns, least_score: 0.0, seeds, screens, tiny, vocabulary: OnceLock::new() }
    }

    pub fn workspace(&self) -> Workspace {
        let coverage = SeedCounters::new(&self.patterns, &self.seeds);
        let (anchors, aligner, normalizer) = Default::default();
        Workspace { anchors, coverage, aligner, normalizer }
    }

    /// The copies with their patterns, by pattern and then from first to last. No time is spent
    /// on a pattern that is not wanted.
    pub fn find(
        &self,
        text: &Normalized,
        text_kind: TextKind,
        space: &mut Workspace,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Occurrence)> {
        let Workspace { anchors, coverage, aligner, normalizer } = space;
        let vocabulary = &|| self.vocabulary.get_or_init(|| Vocabulary::of(&self.patterns));
        let least_score = self.least_score;
        let mut judge = Judge { text, text_kind, least_score, vocabulary, normalizer };
        let mut copies = Vec::new();
        coverage.begin(text.symbols.len());
        anchors::of_text(text, anchors);
        let ahead = |seed| self.screens.prefetch(seed);
        self.seeds.find(text.symbols, anchors, ahead, |at, seed| {
            let number = seed.pattern as usize;
            if is_wanted(number)
                && coverage.add(at, seed)
                && self.screens.may_be_at(&self.patterns[number], text, at, seed)
            {
                let pattern = &self.patterns[number];
                let segments = aligner.align(pattern, text.symbols, seed.offset.into(), at);
                let copy = judge.verdict(pattern, segments);
                coverage.skip_to(number, aligned_until(pattern, segments, at));
                copies.extend(Some(number).zip(copy));
            }
        });
        self.tiny.find(text.symbols, anchors, |number, segment| {
            let copy = is_wanted(number).then(|| judge.verdict(&self.patterns[number], &[segment]));
            copies.extend(Some(number).zip(copy.flatten().filter(|copy| !copy.is_embedded())));
        });

        // Several seeds can lead to one copy: keep the best alignment.
        copies.sort_by_key(|(number, copy)| (*number, copy.symbols.start));
        copies.dedup_by(|(number, later), (kept_number, kept)| {
            let is_same = number == kept_number && later.symbols.start + SEED <= kept.symbols.end;
            let rank = |it: &Occurrence| (it.kind, it.features().map(|features| -features.score()));
            if is_same && rank(later) < rank(kept) {
                std::mem::swap(later, kept);
            }
            is_same
        });
        copies
    }
}

/// The position up to which further seeds can be skipped. Segments that begin in one example can
/// continue into the next, which may be the better copy.
fn aligned_until(pattern: &Pattern, segments: &[Segment], seed: usize) -> usize {
    let is_short = pattern.is_short() || pattern.is_short_data();
    let is_hopeless = !is_short && own_share(pattern, segments) < LEAST_SHARE;
    let goes_on = |a: &Segment, b: &Segment| {
        is_hopeless && a.skipped(b).0 <= NEARBY || !is_short && a.runs_into(b)
    };
    let mut ends =
        segments.chunk_by(goes_on).filter_map(<[Segment]>::last).map(|last| last.in_text().end);
    ends.find(|end| *end > seed).unwrap_or(seed)
}

/// Seeds further apart than this are not of one copy.
const REACH: usize = 160;

#[derive(Clone, Copy, Default)]
struct SeedCounter {
    /// Where the last seed or the last alignment ended.
    end: u32,
    coverage: u16,
    min_coverage: u16,
    reach: u16,
    last_offset: u16,
    last_start: u16,
}

/// Positions continue from one text to the next, so the counters need no reset.
pub(super) struct SeedCounters {
    counters: Vec<SeedCounter>,
    start: u32,
    end: u32,
}

impl SeedCounters {
    pub fn new(patterns: &[Pattern], seeds: &Seeds) -> Self {
        let counter = |(pattern, &min_coverage): (&Pattern, &u16)| {
            let reach = pattern.symbols.len().min(REACH) as u16;
            SeedCounter { min_coverage, reach, ..SeedCounter::default() }
        };
        Self {
            counters: patterns.iter().zip(&seeds.min_coverage).map(counter).collect(),
            start: 0,
            end: 0,
        }
    }

    pub fn begin(&mut self, length: usize) {
        let room = (length + 2 * MAX_PATTERN) as u32;
        if self.end.checked_add(room).is_none() {
            self.counters.iter_mut().for_each(|counter| counter.end = 0);
            self.end = 0;
        }
        (self.start, self.end) = (self.end + REACH as u32 + 1, self.end + room);
    }

    /// Whether the seeds found so far cover enough of the pattern.
    #[inline(always)]
    pub fn add(&mut self, at: usize, seed: Seed) -> bool {
        let counter = &mut self.counters[seed.pattern as usize];
        let start = self.start + at as u32;
        let end = start + u32::from(seed.length);
        if end <= counter.end {
            return false;
        }
        let is_near = start.saturating_sub(counter.end) <= counter.reach.into();
        // The same seed again is a repeated phrase, and no more of the pattern.
        let is_repeat = seed.offset == counter.last_offset && start as u16 != counter.last_start;
        let goes_on = is_near && !is_repeat;
        let earlier = if goes_on { counter.coverage } else { 0 };
        counter.coverage = earlier + (end - start.max(counter.end)) as u16;
        (counter.end, counter.last_offset, counter.last_start) = (end, seed.offset, start as u16);
        let is_enough = counter.coverage >= counter.min_coverage;
        if is_enough {
            counter.coverage = 0;
        }
        is_enough
    }

    /// Ignores a pattern's seeds up to here.
    pub fn skip_to(&mut self, pattern: usize, until: usize) {
        let counter = &mut self.counters[pattern];
        counter.end = counter.end.max(self.start + until as u32);
    }
}
