//! Finds held-out cases in other words. docs/rewordings.md explains the method.

// From bytes to segments.
mod word;
mod gaps;
mod reader;
mod segments;

// From segments to a verdict.
mod index;
mod shortlist;
mod features;
pub mod model;
mod weights;
mod verdict;

use std::ops::Range;

use foldhash::HashSet;
use similar::ChangeTag;

use index::WordIndex;
use shortlist::{Segment, Shortlist};
use verdict::Scored;

use super::matcher::Asked;
use crate::text::{Place, WordChange};

/// A text that seems to say what a held-out case says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewording {
    /// The case's position in the list that the index was made from.
    pub case: usize,
    pub file: String,
    pub place: Place,
    /// The case and then the text, and why they seem alike. Both only with `--reveal`.
    pub revealed: Vec<WordChange>,
    pub reason: Option<String>,
}

/// What a search for rewordings found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewordings {
    pub found: Vec<Rewording>,
    pub method: Method,
    /// Whether some text was like enough a case for the model to be asked.
    pub had_doubts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Method {
    WithModel,
    /// By words alone, as there is no model.
    NoModel,
    /// By words alone, as the model could not be used, for this reason.
    BadModel(String),
}

/// One search for rewordings, which is given the text of each file in turn.
pub(super) struct Finder {
    index: WordIndex,
    /// For each input, the held-out cases that have it.
    cases: Vec<Vec<usize>>,
    shortlist: Shortlist,
}

/// A pair that was scored: its case, its places and its features.
pub type Candidate = (usize, Vec<(String, Place)>, Vec<(&'static str, f32)>);

impl Finder {
    pub fn new(asked: Vec<Asked>) -> Self {
        let (inputs, cases): (Vec<_>, Vec<_>) =
            asked.into_iter().map(|it| (it.fields, it.held_out)).unzip();
        let shortlist = Shortlist::new(cases.iter().map(|it| !it.is_empty()));
        Self { index: WordIndex::new(&inputs), cases, shortlist }
    }

    /// Takes the part `own` of a text. `locate` gives the place of each offset, in order.
    pub fn add(
        &self,
        file: &str,
        raw: &[u8],
        own: &Range<usize>,
        locate: impl FnMut(usize) -> Place,
    ) {
        if !self.index.views.is_empty() {
            self.shortlist.add(&self.index, file, raw, own, locate);
        }
    }

    /// `copies` are the cases that each file has a copy of. Those need no second finding there.
    pub fn finish(self, copies: &HashSet<(usize, &str)>, reveal: bool) -> Rewordings {
        let (index, lists) = (&self.index, self.shortlist.finish());
        let cases_of = |segment: &Segment| &self.cases[index.views[segment.view].input];
        let is_no_copy = |segment: &Segment| {
            segment.places.iter().all(|(file, _)| !copies.contains(&(cases_of(segment)[0], file)))
        };
        let mut scored = Scored::all(index, &lists, is_no_copy);
        let in_doubt = verdict::in_doubt(index, &mut scored);
        let had_doubts = !in_doubt.is_empty();
        let method = match model::is_installed() {
            false => Method::NoModel,
            true if had_doubts && let Err(why) = verdict::ask_the_model(index, in_doubt) => {
                Method::BadModel(format!("{why:#}"))
            }
            true => Method::WithModel,
        };

        let mut found = Vec::new();
        for pair in scored.iter().filter(|pair| pair.score() >= 0.0) {
            let Segment { view, text, places, .. } = pair.segment;
            let texts = [
                (ChangeTag::Delete, &*index.views[*view].text),
                (ChangeTag::Equal, " "),
                (ChangeTag::Insert, text),
            ];
            for &case in cases_of(pair.segment) {
                found.extend(places.iter().cloned().map(|(file, place)| {
                    Rewording {
                        case,
                        file,
                        place,
                        revealed: texts
                            .iter()
                            .filter(|_| reveal)
                            .map(|(tag, it)| (*tag, (*it).to_owned()))
                            .collect(),
                        reason: reveal.then(|| pair.reason()),
                    }
                }));
            }
        }
        found.sort_by(|a, b| (&a.file, a.case, &a.place).cmp(&(&b.file, b.case, &b.place)));
        found.dedup_by(|a, b| (&a.file, a.case, &a.place) == (&b.file, b.case, &b.place));
        Rewordings { found, method, had_doubts }
    }

    /// For fitting the score: every pair, with the model's features where it suits the model.
    pub fn candidates(self) -> anyhow::Result<Vec<Candidate>> {
        const HOPELESS: f32 = -5.0;
        let (index, lists) = (&self.index, self.shortlist.finish());
        let mut scored = Scored::all(index, &lists, |_| true);
        let suitable =
            scored.iter_mut().filter(|it| it.suits_the_model(index) && it.score() > HOPELESS);
        verdict::ask_the_model(index, suitable.collect())?;
        let of_pair = |pair: &Scored| {
            let cases = self.cases[index.views[pair.segment.view].input].iter();
            Vec::from_iter(
                cases.map(|case| (*case, pair.segment.places.clone(), pair.named().collect())),
            )
        };
        Ok(scored.iter().flat_map(of_pair).collect())
    }
}
