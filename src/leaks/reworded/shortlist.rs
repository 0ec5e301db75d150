//! Keeps, for each held-out input, the few segments of all the files that are most like it.
//!
//! Chunks report in any order, so nothing here may depend on which came first.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::index::{Tally, WordIndex};
use super::reader::WordReader;
use super::segments::{is_whole, plain_text, segments};
use crate::text::Place;

/// How many segments are kept for an input.
const KEPT: usize = 6;
/// How many places are kept for a text.
const PLACES: usize = 3;
/// A segment is considered for this many inputs.
const NEAREST: usize = 6;
const LEAST_COSINE: f32 = 0.14;

/// A segment, and how near it is to a view of some input.
#[derive(Clone, Default)]
pub(super) struct Segment {
    pub view: usize,
    pub cosine: f32,
    pub is_whole: bool,
    pub text: String,
    /// The first few, each with its file.
    pub places: Vec<(String, Place)>,
    /// The cosine, less for a part of a paragraph and for another length than the view's.
    rank: f32,
    /// The same for segments of the same words.
    identity: u64,
}

impl Segment {
    fn order(&self, other: &Self) -> Ordering {
        let by_rank = other.rank.total_cmp(&self.rank).then(self.view.cmp(&other.view));
        by_rank.then_with(|| (self.identity, &self.text).cmp(&(other.identity, &other.text)))
    }
}

pub(super) struct Shortlist {
    /// For each input, the best segment first. None for an input that is open.
    lists: Vec<Option<Mutex<Vec<Segment>>>>,
    spare: Mutex<Vec<(WordReader, Tally)>>,
}

impl Shortlist {
    pub fn new(is_held_out: impl Iterator<Item = bool>) -> Self {
        Self {
            lists: is_held_out.map(|it| it.then(Mutex::default)).collect(),
            spare: Mutex::default(),
        }
    }

    /// Adds the segments that begin in `own`. `locate` gives the place of each offset, in order.
    pub fn add(
        &self,
        index: &WordIndex,
        file: &str,
        raw: &[u8],
        own: &Range<usize>,
        mut locate: impl FnMut(usize) -> Place,
    ) {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let buffers = spare().pop();
        let (mut reader, mut tally) =
            buffers.unwrap_or_else(|| (WordReader::new(), Tally::default()));
        let words = reader.read(raw);
        let mut best = HashMap::<usize, Vec<(Segment, Range<usize>)>>::default();
        let (is_worth_it, is_own) =
            (index.screen(&words), |at: usize| own.contains(&words[at].bytes.start));
        for span in segments(&words).into_iter().filter(|it| is_worth_it(it) && is_own(it.start)) {
            for near in index.nearest(&words[span.clone()], NEAREST, LEAST_COSINE, &mut tally) {
                let view = &index.views[near.view];
                if self.lists[view.input].is_none() {
                    continue;
                }
                let is_whole = is_whole(&words, &span);
                let lengths = span.len().min(view.words) as f32 / span.len().max(view.words) as f32;
                let rank = near.cosine * lengths.sqrt() * if is_whole { 1.0 } else { 0.6 };
                let identity = tally.terms.iter().fold(0, |sum: u64, it| sum.wrapping_add(*it));
                let (view_number, cosine) = (near.view, near.cosine);
                let segment = Segment {
                    view: view_number,
                    cosine,
                    is_whole,
                    rank,
                    identity,
                    ..Segment::default()
                };
                keep_in_chunk(best.entry(view.input).or_default(), segment, &span);
            }
        }
        spare().push((reader, tally));

        let mut found = Vec::from_iter(best.into_values().flatten());
        found.sort_by_key(|(_, span)| span.start);
        for (mut segment, span) in found {
            let Some(list) = &self.lists[index.views[segment.view].input] else { continue };
            let mut list = list.lock().unwrap_or_else(PoisonError::into_inner);
            if list.get(KEPT - 1).is_none_or(|last| last.rank <= segment.rank) {
                segment.places.push((file.to_owned(), locate(words[span.start].bytes.start)));
                segment.text = plain_text(raw, &words[span]);
                keep(&mut list, segment);
            }
        }
    }

    /// For each input, its segments from the best to the worst.
    pub fn finish(self) -> Vec<Vec<Segment>> {
        let segments = |list: Mutex<_>| list.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.lists.into_iter().map(|list| list.map(segments).unwrap_or_default()).collect()
    }
}

/// Of segments that overlap or have the same words, only the best stays.
fn keep_in_chunk(list: &mut Vec<(Segment, Range<usize>)>, new: Segment, span: &Range<usize>) {
    let is_same = |(old, at): &(Segment, Range<usize>)| {
        old.view == new.view
            && (old.identity == new.identity || at.start < span.end && span.start < at.end)
    };
    let position = list.partition_point(|(old, _)| old.rank >= new.rank);
    if position < KEPT && !list[..position].iter().any(is_same) {
        list.retain(|old| !is_same(old));
        list.insert(position, (new, span.clone()));
        list.truncate(KEPT);
    }
}

fn keep(list: &mut Vec<Segment>, mut new: Segment) {
    if let Some(twin) =
        list.iter().position(|old| (old.view, old.identity) == (new.view, new.identity))
    {
        let old = list.remove(twin);
        match old.order(&new) {
            Ordering::Less => new = old,
            Ordering::Equal => {
                new.places.extend(old.places);
                new.places.sort();
                new.places.truncate(PLACES);
            }
            Ordering::Greater => {}
        }
    }
    list.insert(list.partition_point(|old| old.order(&new).is_lt()), new);
    list.truncate(KEPT);
}
