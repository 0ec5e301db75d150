//! The score of an edited text: a weighted sum of named features. At zero or more, it is a copy.
//!
//! `accuracy/fit.py` fits the weights. Fix a wrong verdict with a feature here or with data there,
//! never with a special case.

use std::fmt;

use super::compare::Edits;
use super::pattern::{Pattern, Wording};
use super::weights::{BIAS, WEIGHTS};

const COUNT: usize = WEIGHTS.len();

/// A feature's name, as `--reveal` shows it, and how it is measured.
type Feature = (&'static str, fn(&Pattern, &Wording, &Edits) -> f32);

const FEATURES: [Feature; COUNT] = [
    ("rare text missing", |case, words, it| missing(case, it) * (1.0 - words.common_share)),
    // Where other cases are much like it, so are other examples.
    ("missing from one of many alike", |case, _, it| {
        missing(case, it) * (case.sharers as f32).ln()
    }),
    ("letters out of runs", |case, _, it| by_length(case, it.out_of_runs)),
    ("neighbouring words parted", |_, _, it| it.parted),
    ("words changed", |case, _, it| by_length(case, it.changed.ln_1p())),
    // A product's name or path is most of a question about it, but no copy of that.
    ("little but names kept", |_, words, it| {
        let missing = (it.plain - it.plain_kept) / (it.plain + 0.03);
        missing / (3.0 * it.plain_kept + 1.0).sqrt() / words.sentences as f32
    }),
    ("longer sentences", |case, _, it| per_symbol(case, it.extra.max(0.0))),
    // People change the numbers of a story that they copy. In a short request, those are the point.
    ("numbers replaced", |case, _, it| per_symbol(case, it.numbers).min(0.1)),
    ("numbers replaced in one sentence", |_, words, it| in_one(words, it.own_numbers)),
    // Where a case is mostly template, other numbers make another case.
    ("template refilled", |case, _, it| {
        let template = 1.0 - per_symbol(case, case.own_length());
        by_length(case, it.numbers.ln_1p() * template.powi(2))
    }),
    // These three tell an edit from another draw of the cases' generator.
    ("words of other cases", |_, words, it| it.familiar.ln_1p() * words.common_share),
    ("phrases of other cases", |case, _, it| it.familiar_pairs * case.template_ratio),
    ("few rare words", |_, words, _| 1.0 / (words.rare_content + 0.5)),
    // A question about a document is often made from one of its sentences.
    ("a statement for a question", |_, _, it| it.is_statement.into()),
    ("words moved in one sentence", |_, words, it| in_one(words, it.moved)),
    // A list of keywords has the words of a request, each in a string of its own.
    ("one sentence in several strings", |_, words, it| in_one(words, it.cuts)),
    ("begins within a sentence", |case, _, it| {
        missing(case, it) * f32::from(it.begins_within_sentence)
    }),
];

fn missing(case: &Pattern, edits: &Edits) -> f32 {
    1.0 - edits.kept / case.own_length()
}

/// The less a case has of its own, the more an edit counts.
fn by_length(case: &Pattern, amount: f32) -> f32 {
    amount / (case.own_length() + 1.0).sqrt()
}

/// A count, for a case of one sentence.
fn in_one(words: &Wording, count: f32) -> f32 {
    if words.sentences == 1 { count.ln_1p() } else { 0.0 }
}

fn per_symbol(case: &Pattern, amount: f32) -> f32 {
    amount / case.symbols.len() as f32
}

#[derive(Clone, Copy, Debug)]
pub struct Features([f32; COUNT]);

impl Features {
    pub(super) fn of(case: &Pattern, words: &Wording, edits: &Edits) -> Self {
        Self(FEATURES.map(|(_, measure)| measure(case, words, edits)))
    }

    pub fn named(&self) -> impl Iterator<Item = (&'static str, f32)> {
        FEATURES.into_iter().map(|(name, _)| name).zip(self.0)
    }

    pub fn score(&self) -> f32 {
        BIAS + self.0.iter().zip(WEIGHTS).map(|(value, weight)| value * weight).sum::<f32>()
    }
}

/// "score 9.1 where 0 is enough: 14.0 at the start, -3.2 words changed, -1.7 own text missing".
impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.named().zip(WEIGHTS).map(|((name, value), weight)| (name, value * weight));
        let mut terms = Vec::from_iter(terms.filter(|(_, points)| points.abs() >= 0.05));
        terms.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        write!(f, "score {:.1} where 0 is enough: {BIAS:.1} at the start", self.score())?;
        terms.iter().try_for_each(|(name, points)| write!(f, ", {points:+.1} {name}"))
    }
}
