//! Finds copies of cases in text. docs/leaks.md explains the method.

// From cases to patterns.
mod anchors;
mod parts;
mod pattern;

// From a text to copies of patterns.
mod seed_selection;
mod seeds;
mod align;
mod tiny;
mod screen;
mod short;
mod vocabulary;
mod word_align;
mod compare;
mod weights;
mod score;
mod verdict;
mod index;

// From copies to cases.
mod evidence;
mod ids;
mod records;
mod overlaps;
mod edits;
mod asked;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

pub use asked::Asked;
pub use edits::pair_edits;
pub(crate) use evidence::{Evidence, Pieces, share_of};
use ids::Ids;
use index::{Index, Workspace};
pub use overlaps::Overlap;
use parts::{Role, SearchText, Sharing};
use pattern::{Form, Pattern};
pub(crate) use records::Agreement;
use records::{Cell, Records, Row};
pub use score::Features;
pub(crate) use short::TextKind;

use crate::evalset::Case;
use crate::formats::Value;
use crate::text::Normalizer;

/// How a text matches a case. On an open case, `Exact` and `Near` mean that it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MatchKind {
    /// The same words, whatever the quoting, wrapping, letter case or punctuation.
    Exact,
    /// The same with light edits.
    Near,
    /// A held-out case's id.
    Id,
    /// A held-out case's passage or long answer, without its question.
    Source,
}

impl MatchKind {
    /// Whether the case's input is there, and not only its id or its passage.
    pub fn is_copy(self) -> bool {
        matches!(self, Self::Exact | Self::Near)
    }
}

/// One case in a text.
pub(crate) struct Hit {
    pub case: usize,
    pub kind: MatchKind,
    pub bytes: Range<usize>,
    pub basis: Basis,
}

/// What a hit rests on.
#[derive(Clone)]
pub(crate) enum Basis {
    Id,
    Text(Evidence),
    /// It is a copy only if chance would not give as much in a file of that size.
    Record(Agreement),
}

/// A part of a file, of under 2 GiB.
pub(crate) struct Text<'a> {
    pub raw: &'a [u8],
    pub kind: TextKind,
    /// The first line of the file, which may name the columns of a table.
    pub first_line: &'a [u8],
}

/// The buffers for one search after another.
struct Buffers {
    normalizer: Normalizer,
    workspace: Workspace,
    cells: Vec<Cell>,
}

/// An index of cases. Whatever it finds names a case by its position in the list it was given.
pub struct Matcher<'a> {
    index: Index,
    groups: Vec<InputGroup<'a>>,
    /// For each text that is searched for, the groups that have it.
    owners: Vec<Vec<Owner>>,
    ids: Ids,
    records: Records,
    cases: Vec<&'a Case>,
    /// Buffers to reuse.
    spare: Mutex<Vec<Buffers>>,
}

/// The cases that have the same input.
struct InputGroup<'a> {
    cases: Vec<usize>,
    has_open_case: bool,
    input: &'a Value,
    /// The texts that are its passages.
    passages: Vec<usize>,
}

impl<'a> InputGroup<'a> {
    fn all(cases: &[&'a Case]) -> Vec<Self> {
        let mut groups = Vec::<Self>::with_capacity(cases.len());
        let mut by_input = HashMap::with_capacity(cases.len());
        for (position, case) in cases.iter().enumerate() {
            let (input, has_open_case) = (&case.content().input, case.split.is_open());
            let number = *by_input.entry(input).or_insert(groups.len());
            match groups.get_mut(number) {
                Some(group) => {
                    group.cases.push(position);
                    group.has_open_case |= has_open_case;
                }
                None => groups.push(Self {
                    cases: vec![position],
                    has_open_case,
                    input,
                    passages: vec![],
                }),
            }
        }
        groups
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Owner {
    group: usize,
    role: Role,
}

impl<'a> Matcher<'a> {
    pub fn new(cases: &[&'a Case]) -> Self {
        let mut groups = InputGroup::all(cases);
        let inputs: Vec<_> = groups.par_iter().map(|it| parts::leaves(it.input)).collect();
        let max_sharers = pattern::max_sharers(groups.len());
        let sharing = Sharing::of(&inputs, max_sharers);
        let wanted = groups.par_iter().zip(inputs).map(|(group, leaves)| {
            let held_out = group.cases.iter().map(|c| cases[*c]).find(|c| !c.split.is_open());
            let answer = held_out.and_then(|case| parts::long_answer(&case.content().expected));
            let (mut wanted, record) = sharing.wanted(&leaves);
            wanted.extend(answer.map(|text| SearchText { role: Role::Answer, fields: vec![text] }));
            (wanted, record)
        });
        let (wanted, records): (Vec<_>, Vec<_>) = wanted.unzip();
        let records = records.into_iter().enumerate();
        let records = Records::of(records.filter_map(|(group, leaves)| Some((group, leaves?))));

        let (mut texts, mut owners) = (Vec::new(), Vec::<Vec<Owner>>::new());
        let mut by_text = HashMap::with_capacity(groups.len());
        for (number, (group, wanted)) in groups.iter_mut().zip(&wanted).enumerate() {
            for SearchText { role, fields } in wanted {
                let (text, its) = (texts.len(), Owner { group: number, role: *role });
                let text = *by_text.entry(fields).or_insert(text);
                match owners.get_mut(text) {
                    Some(owners) => owners.push(its),
                    None => {
                        texts.push((number, &fields[..]));
                        owners.push(vec![its]);
                    }
                }
                group.passages.extend((*role == Role::Passage).then_some(text));
            }
        }
        // An answer that many cases expect, such as a refusal, identifies none of them.
        for owners in owners.iter_mut().filter(|owners| owners.len() > max_sharers) {
            owners.retain(|it| it.role != Role::Answer);
        }
        let index = || {
            let mut patterns = pattern::compile(&texts, max_sharers);
            add_labels(&mut patterns, |text| {
                let positions = owners[text].iter().flat_map(|it| &groups[it.group].cases);
                positions.map(|position| cases[*position])
            });
            Index::of(patterns)
        };
        let (index, ids) = rayon::join(index, || Ids::of(cases));
        Self { index, groups, owners, ids, records, cases: cases.to_vec(), spare: Mutex::default() }
    }

    pub(crate) fn is_open(&self, case: usize) -> bool {
        self.cases[case].split.is_open()
    }

    /// The most symbols in anything that is looked for.
    pub(crate) fn longest_pattern(&self) -> usize {
        self.index
            .patterns
            .iter()
            .map(|pattern| pattern.symbols.len())
            .fold(self.records.longest(), usize::max)
    }

    pub(crate) fn has_records(&self) -> bool {
        !self.records.is_empty()
    }

    /// Whether some record has this key.
    pub(crate) fn has_key(&self, name: &[u8]) -> bool {
        self.records.has_key(name)
    }

    /// The greatest chance at which a record's agreement counts, in a file that has these.
    pub(crate) fn chance_limit(&self, matches: Vec<(Agreement, usize)>, cells: usize) -> f64 {
        self.records.chance_limit(matches, cells)
    }

    fn buffers(&self) -> Buffers {
        let workspace = self.index.workspace();
        Buffers { normalizer: Normalizer::default(), workspace, cells: Vec::new() }
    }

    /// The cases in a text, and how many of its cells could be a record's.
    pub(crate) fn search(&self, text: &Text) -> (Vec<Hit>, usize) {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let buffers = spare().pop();
        let mut buffers = buffers.unwrap_or_else(|| self.buffers());
        let mut hits = self.search_texts(text, &mut buffers);
        let (rows, cells) = self.records.find(text.first_line, text.raw, &mut buffers.cells);
        for Row { group, kind, bytes, agreement, .. } in rows {
            let hit =
                |&case| Hit { case, kind, bytes: bytes.clone(), basis: Basis::Record(agreement) };
            hits.extend(self.groups[group].cases.iter().map(hit));
        }
        self.ids.find(text.raw, |case, bytes| {
            hits.push(Hit { case, kind: MatchKind::Id, bytes, basis: Basis::Id })
        });
        spare().push(buffers);
        (hits, cells)
    }

    fn search_texts(&self, text: &Text, buffers: &mut Buffers) -> Vec<Hit> {
        if self.index.patterns.is_empty() {
            return Vec::new();
        }
        let normalized = buffers.normalizer.normalize(text.raw);
        let copies = self.index.find(&normalized, text.kind, &mut buffers.workspace, |_| true);
        let mut found = self.interpret(&copies, usize::MAX);
        self.prefer_open_cases(&mut found);
        self.warn_siblings(&mut found);

        let mut hits = Vec::new();
        for evidence in found {
            let (span, anchor) = (&evidence.copy.symbols, evidence.copy.anchor);
            let mut bytes = normalized.bytes_of(span);
            // The finding is on the line where the copy surely has begun.
            let lead = bytes.start..normalized.bytes_of(&(anchor..span.end)).start;
            bytes.start += memchr::memrchr(b'\n', &text.raw[lead]).map_or(0, |end| end + 1);
            let tells_of_open = evidence.kind != MatchKind::Source || evidence.piece.is_some();
            for &case in &self.groups[evidence.group].cases {
                if tells_of_open || !self.is_open(case) {
                    let (kind, basis) = (evidence.kind, Basis::Text(evidence.clone()));
                    hits.push(Hit { case, kind, bytes: bytes.clone(), basis });
                }
            }
        }
        hits
    }

    /// Makes every alignment that is scored a match, whatever its score.
    pub fn accept_any_score(&mut self) {
        self.index.least_score = f32::NEG_INFINITY;
    }

    /// The copies in a text, of under 2 GiB.
    pub fn candidates(&self, raw: &[u8]) -> Vec<Candidate> {
        let text = Text { raw, kind: TextKind::Other, first_line: &[] };
        let (hits, cells) = self.search(&text);
        let candidate = |Hit { case, bytes, basis, .. }| {
            let features = match basis {
                Basis::Text(evidence) => evidence.copy.features().copied(),
                Basis::Record(agreement) if agreement.is_copy(cells, 0.0) => None,
                _ => return None,
            };
            Some(Candidate { case, bytes, features })
        };
        hits.into_iter().filter(|hit| hit.kind.is_copy()).filter_map(candidate).collect()
    }
}

/// A text that may be a copy of a case. The score is fitted on these.
#[allow(dead_code, reason = "examples/candidates.rs reads it, and the program does not")]
pub struct Candidate {
    pub case: usize,
    pub bytes: Range<usize>,
    /// None for a copy that needs no score.
    pub features: Option<Features>,
}

/// Gives each phrase the answers of its cases, which may stand beside it in an example.
fn add_labels<'a, I: Iterator<Item = &'a Case>>(
    patterns: &mut [Pattern],
    cases_of: impl Fn(usize) -> I,
) {
    const MOST_CASES: usize = 8;
    let mut normalizer = Normalizer::default();
    for pattern in patterns.iter_mut().filter(|it| matches!(it.form, Form::Phrase { .. })) {
        let answers =
            cases_of(pattern.source).take(MOST_CASES).map(|it| it.content().expected.prose());
        let labels = answers.map(|it| normalizer.normalize(it.as_bytes()).symbols.to_vec());
        pattern.labels = labels.filter(|label| !label.is_empty()).collect();
    }
}
