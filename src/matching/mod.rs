//! Finds copies of cases in text.

use std::collections::HashMap;

use crate::cases::Case;
use crate::text::letters;
use crate::value::Value;

/// How a text matches a case. On an open case, `Exact` and `Near` mean that it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// The same words, whatever the quoting, wrapping, letter case or punctuation.
    Exact,
    /// The same with light edits.
    Near,
    /// A held-out case's id.
    Id,
    /// A held-out case's passage or long answer, without its question.
    Source,
}

/// Two cases that are copies of each other or share a passage. `a` is less than `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Overlap {
    pub a: usize,
    pub b: usize,
    pub kind: Kind,
}

/// An index of cases. Whatever it finds names a case by its position in the list it was given.
pub struct Matcher {
    inputs: Vec<String>,
}

impl Matcher {
    pub fn new(cases: &[&Case]) -> Self {
        Self { inputs: cases.iter().map(|case| letters(&case.content().input.prose())).collect() }
    }

    /// The cases that stand in the text.
    pub(crate) fn find(&self, text: &str) -> Vec<usize> {
        let text = letters(text);
        let found =
            |case: &usize| self.inputs[*case].len() > 12 && text.contains(&self.inputs[*case]);
        (0..self.inputs.len()).filter(found).collect()
    }

    /// Enough pairs to connect every group of copies, and to give each held-out case that
    /// overlaps an open one such a partner. Not every pair of a large group is listed.
    pub fn overlaps(&self) -> Vec<Overlap> {
        let mut first = HashMap::new();
        let pairs =
            self.inputs.iter().enumerate().map(|(b, input)| (*first.entry(input).or_insert(b), b));
        pairs.filter(|(a, b)| a != b).map(|(a, b)| Overlap { a, b, kind: Kind::Exact }).collect()
    }
}

/// One-to-one pairs of a removed and an added input that nearly match, by their positions.
pub fn pair_edits(removed: &[&Value], added: &[&Value]) -> Vec<(usize, usize)> {
    let mut taken = vec![false; added.len()];
    let mut pairs = Vec::new();
    for (old, input) in removed.iter().enumerate() {
        let alike = |new: &usize| {
            !taken[*new] && strsim::sorensen_dice(&input.prose(), &added[*new].prose()) > 0.7
        };
        if let Some(new) = (0..added.len()).find(alike) {
            taken[new] = true;
            pairs.push((old, new));
        }
    }
    pairs
}
