//! Scores each pair of a case and a segment: by its words, and then with the model.

use anyhow::Result;
use rayon::prelude::*;

use super::features::{FEATURES, Pair};
use super::index::{Tally, WordIndex};
use super::model::{self, cosine};
use super::reader::WordReader;
use super::shortlist::Segment;
use super::weights::{BY_WORDS, IN_DOUBT, WITH_MODEL};

/// What the model adds to the features.
const BY_MODEL: [&str; 2] = ["the same meaning", "the meaning of another case"];
/// How many of an input's segments are scored.
const SCORED: usize = 4;

/// The model reads this many words in about two seconds. Further pairs keep their scores by words.
const MOST_WORDS: usize = 12_000;

/// At a score of zero or more, the segment seems to be a rewording.
pub(super) struct Scored<'a> {
    pub segment: &'a Segment,
    /// The values of the features, and then the model's, if it saw the pair.
    values: Vec<f32>,
    /// The view of another input that is nearest to the segment.
    rival: Option<usize>,
}

impl<'a> Scored<'a> {
    /// The best segments of each input, scored by their words.
    pub fn all(
        index: &WordIndex,
        lists: &'a [Vec<Segment>],
        is_wanted: impl Fn(&Segment) -> bool + Sync,
    ) -> Vec<Self> {
        let buffers = || (WordReader::new(), Tally::default());
        let scored =
            lists.par_iter().filter(|it| !it.is_empty()).map_init(buffers, |buffers, list| {
                let score = |segment| {
                    let pair = Pair::new(index, segment, list, buffers);
                    let values = FEATURES.iter().map(|(_, measure)| measure(&pair)).collect();
                    Self { segment, values, rival: pair.rivals.first().map(|(view, _)| *view) }
                };
                Vec::from_iter(list.iter().filter(|it| is_wanted(it)).take(SCORED).map(score))
            });
        scored.flatten_iter().collect()
    }

    pub fn named(&self) -> impl Iterator<Item = (&'static str, f32)> {
        FEATURES.iter().map(|(name, _)| *name).chain(BY_MODEL).zip(self.values.iter().copied())
    }

    /// The bias, and then a weight for each value.
    fn weights(&self) -> &'static [f32] {
        if self.values.len() > FEATURES.len() { &WITH_MODEL } else { &BY_WORDS }
    }

    pub fn score(&self) -> f32 {
        self.weights()[0] + cosine(&self.weights()[1..], &self.values)
    }

    /// "score 1.2 where 0 is enough: +8.4 the same meaning, -1.7 as like another case, …".
    pub fn reason(&self) -> String {
        const MOST: usize = 4;
        let terms =
            self.named().zip(&self.weights()[1..]).map(|((name, value), it)| (name, value * it));
        let mut terms = Vec::from_iter(terms);
        terms.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let terms = terms.iter().take(MOST).map(|(name, points)| format!("{points:+.1} {name}"));
        format!(
            "score {:.1} where 0 is enough, mostly from {}",
            self.score(),
            Vec::from_iter(terms).join(", ")
        )
    }

    /// The model knows only English.
    pub fn suits_the_model(&self, index: &WordIndex) -> bool {
        let letters = || index.views[self.segment.view].text.chars().filter(|c| c.is_alphabetic());
        index.is_english && 10 * letters().filter(|c| !c.is_ascii()).count() < letters().count()
    }
}

/// The pairs that the model is to see, the likeliest first.
pub(super) fn in_doubt<'s, 'a>(
    index: &WordIndex,
    all: &'s mut [Scored<'a>],
) -> Vec<&'s mut Scored<'a>> {
    let is_in_doubt =
        |it: &&mut Scored| IN_DOUBT.contains(&it.score()) && it.suits_the_model(index);
    let mut pairs = Vec::from_iter(all.iter_mut().filter(is_in_doubt));
    pairs.sort_by(|a, b| b.score().total_cmp(&a.score()));
    let mut words = 0;
    pairs.retain(|pair| {
        words += 3 * index.views[pair.segment.view].words.min(100);
        words <= MOST_WORDS
    });
    pairs
}

/// Adds the model's features to each pair.
pub(super) fn ask_the_model(index: &WordIndex, pairs: Vec<&mut Scored>) -> Result<()> {
    /// About that of two texts on different subjects.
    const NO_RIVAL: f32 = 0.2;
    let view = |view: usize| index.views[view].text.as_str();
    let of_pair = |it: &&mut Scored| [it.segment.view].into_iter().chain(it.rival).map(view);
    let segments = pairs.iter().map(|it| it.segment).map(|it| it.text.as_str());
    let mut texts = Vec::from_iter(pairs.iter().flat_map(of_pair).chain(segments));
    texts.sort_unstable();
    texts.dedup();
    let vectors = model::embed(&texts)?;
    let vector = |text: &str| &vectors[texts.partition_point(|it| *it < text)];
    for pair in pairs {
        let nearness = |to| cosine(vector(view(to)), vector(&pair.segment.text));
        pair.values.extend([nearness(pair.segment.view), pair.rival.map_or(NO_RIVAL, nearness)]);
    }
    Ok(())
}
