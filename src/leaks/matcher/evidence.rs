//! Turns occurrences of patterns into evidence about cases, and describes how a copy differs.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::parts::Role;
use super::pattern::MAX_PATTERN;
use super::verdict::Occurrence;
use super::{MatchKind, Matcher, Owner};
use crate::text::{Normalized, Normalizer, WordChange, count, unescape, word_diff};

/// A question and its passage are one copy if at most this many symbols are between them.
const TOGETHER: usize = 2000;
/// A shorter question counts only next to its passage.
const DISTINCTIVE_QUESTION: usize = 24;
/// How much of a long text a copy of it has.
const MOST_OF_IT: f32 = 0.55;

/// What one copy of a pattern says about the cases of one group.
#[derive(Clone, Debug)]
pub(crate) struct Evidence {
    pub kind: MatchKind,
    pub(super) group: usize,
    pub(super) pattern: usize,
    pub(super) role: Role,
    pub(super) copy: Occurrence,
    /// For a piece of a long input, the share of the whole that this piece is.
    pub(super) piece: Option<f32>,
}

impl Evidence {
    /// Whether it is one piece of a long input. `Pieces` decides whether that input was copied.
    pub fn is_piece(&self) -> bool {
        self.piece.is_some()
    }

    /// Why it is taken for a copy.
    pub fn reason(&self) -> String {
        self.copy.reason.to_string()
    }
}

/// The pieces of one long input that one file has.
#[derive(Default)]
pub(crate) struct Pieces(BTreeMap<usize, (f32, f32, bool)>);

impl Pieces {
    pub fn add(&mut self, evidence: &Evidence) {
        let Some(size) = evidence.piece else { return };
        let (_, share, is_exact) = self.0.entry(evidence.pattern).or_insert((size, 0.0, false));
        *share = share.max(evidence.copy.share);
        *is_exact |= evidence.copy.kind == MatchKind::Exact;
    }

    /// The kind of match, and the share of the input that was found.
    pub fn verdict(&self) -> (MatchKind, f32) {
        let share: f32 = self.0.values().map(|(size, share, _)| size * share).sum();
        let kind = match share {
            0.9999.. if self.0.values().all(|(.., is_exact)| *is_exact) => MatchKind::Exact,
            MOST_OF_IT.. => MatchKind::Near,
            _ => MatchKind::Source,
        };
        (kind, share)
    }
}

impl Matcher<'_> {
    /// `copies` are sorted by pattern. Only the first `max_owners` groups of a pattern count.
    pub(super) fn interpret(
        &self,
        copies: &[(usize, Occurrence)],
        max_owners: usize,
    ) -> Vec<Evidence> {
        // A repeated passage gives one warning, but every occurrence supports a nearby question.
        let mut places = HashMap::<usize, Vec<&Occurrence>>::default();
        for (pattern, copy) in copies {
            places.entry(self.index.patterns[*pattern].source).or_default().push(copy);
        }
        places.values_mut().for_each(|all| all.sort_by_key(|copy| copy.symbols.start));
        let passages_near = |group: usize, question: &Occurrence| {
            let span = &question.symbols;
            let passages = self.groups[group].passages.iter().filter_map(|p| places.get(p));
            let near = passages.flat_map(|all| {
                let after = all.partition_point(|copy| copy.symbols.start < span.start);
                &all[after.saturating_sub(2)..all.len().min(after + 2)]
            });
            let near = near.filter(|it| {
                it.symbols.start <= span.end + TOGETHER && span.start <= it.symbols.end + TOGETHER
            });
            // A question that quotes most of its passage can pass for an edit of that.
            let is_question =
                |it: &Occurrence| it.fit < question.fit && is_mostly_in(&it.symbols, span);
            near.filter(|it| !is_question(it))
                .map(|copy| (copy.kind, is_mostly_in(span, &copy.symbols)))
                .collect::<Vec<_>>()
        };

        let mut found = Vec::new();
        for same in copies.chunk_by(|a, b| a.0 == b.0) {
            let pattern = &self.index.patterns[same[0].0];
            for &Owner { group, role } in self.owners[pattern.source].iter().take(max_owners) {
                let is_background = matches!(role, Role::Passage | Role::Answer);
                let piece = pattern.share.filter(|_| !is_background);
                for (number, copy) in same.iter().take(if is_background { 1 } else { usize::MAX }) {
                    let kind = match role {
                        _ if is_background || piece.is_some() => Some(MatchKind::Source),
                        Role::Question { is_own } => {
                            let is_distinctive =
                                is_own && pattern.symbols.len() >= DISTINCTIVE_QUESTION;
                            question_kind(copy, is_distinctive, &passages_near(group, copy))
                        }
                        _ if copy.is_embedded() => None,
                        Role::Part => Some(copy.kind.max(MatchKind::Near)),
                        _ => Some(copy.kind),
                    };
                    let (pattern, copy) = (*number, copy.clone());
                    found.extend(kind.map(|kind| Evidence {
                        kind,
                        group,
                        pattern,
                        role,
                        copy,
                        piece,
                    }));
                }
            }
        }
        keep_best_of_each_place(&mut found);
        found
    }

    /// A copied question exposes its passage, so other cases about that passage get a warning.
    pub(super) fn warn_siblings(&self, found: &mut Vec<Evidence>) {
        let (mut passages, mut warnings) = (HashSet::default(), Vec::new());
        for question in found
            .iter()
            .filter(|it| matches!(it.role, Role::Question { .. }) && it.kind == MatchKind::Near)
        {
            let own = self.groups[question.group].passages.iter();
            let siblings = own
                .filter(|passage| passages.insert(**passage))
                .flat_map(|passage| &self.owners[*passage]);
            warnings.extend(siblings.filter(|it| it.group != question.group).map(|it| Evidence {
                kind: MatchKind::Source,
                group: it.group,
                role: Role::Sibling,
                ..question.clone()
            }));
        }
        found.append(&mut warnings);
    }

    /// Drops what is better explained as a copy of an open case.
    pub(super) fn prefer_open_cases(&self, found: &mut Vec<Evidence>) {
        let open = found.iter().filter(|it| {
            it.kind.is_copy()
                && self.groups[it.group].has_open_case
                && it.copy.features().is_none_or(|features| features.score() >= 0.0)
        });
        let mut open: Vec<_> =
            open.map(|it| (it.copy.symbols.clone(), it.copy.fit, it.kind)).collect();
        open.sort_by_key(|(span, ..)| span.start);
        found.retain(|it| {
            let span = &it.copy.symbols;
            let first = open.partition_point(|(other, ..)| other.start + MAX_PATTERN < span.start);
            let mut rivals = open[first..].iter().take_while(|(other, ..)| other.start < span.end);
            it.kind != MatchKind::Near
                || !rivals.any(|(other, fit, kind)| {
                    is_mostly_in(span, other) && (*fit, it.kind) > (it.copy.fit, *kind)
                })
        });
    }
}

fn is_mostly_in(span: &Range<usize>, other: &Range<usize>) -> bool {
    2 * other.end.min(span.end).saturating_sub(other.start.max(span.start)) > span.len()
}

/// For each nearby passage, `passages` has how it matches and whether it contains the question.
fn question_kind(
    question: &Occurrence,
    is_distinctive: bool,
    passages: &[(MatchKind, bool)],
) -> Option<MatchKind> {
    // Questions are often made from a sentence of their passage.
    if passages.iter().any(|(_, is_inside)| *is_inside) {
        return None;
    }
    match passages.iter().map(|(kind, _)| *kind).min() {
        Some(passage) => Some(passage.min(MatchKind::Near).max(question.kind)),
        None => (is_distinctive && !question.is_embedded())
            .then_some(question.kind.max(MatchKind::Near)),
    }
}

/// A case's input and one of its fields can both be found in one copy.
fn keep_best_of_each_place(found: &mut Vec<Evidence>) {
    found.sort_by_key(|it| (it.group, it.piece.is_some(), it.copy.symbols.start, it.pattern));
    found.dedup_by(|later, kept| {
        let is_same = later.group == kept.group
            && later.pattern != kept.pattern
            && later.piece.or(kept.piece).is_none()
            && later.copy.symbols.start < kept.copy.symbols.end;
        if is_same && (later.kind, later.role) < (kept.kind, kept.role) {
            std::mem::swap(later, kept);
        }
        is_same
    });
}

impl Matcher<'_> {
    /// Such as "94% of the case; 2 numbers changed". `copy` is the text found, as it was spelled.
    pub(crate) fn difference(&self, evidence: &Evidence, copy: &[u8]) -> String {
        let subject = match evidence.role {
            _ if evidence.kind == MatchKind::Exact => return "word for word".into(),
            Role::Sibling => return "another case's question about its passage".into(),
            Role::Input => "the case",
            Role::Question { .. } => "its question",
            Role::Part => "one of its fields or turns",
            Role::Passage => "its passage",
            Role::Answer => "its answer",
        };
        if evidence.copy.features().is_none() && evidence.copy.kind.is_copy() {
            return format!("{subject}, word for word");
        }
        let case = &self.index.patterns[evidence.pattern].text;
        let (mut one, mut other) = (Normalizer::default(), Normalizer::default());
        let (edits, dropped) =
            edits(&words(&one.normalize(case.as_bytes())), &words(&other.normalize(copy)));
        // The share ignores template text, so the dropped words must be template.
        if evidence.copy.share >= 1.0 && dropped > 0 {
            return format!("{subject}, without what other cases have too");
        }
        let share = share_of(evidence.copy.share, subject);
        if edits.is_empty() { share } else { format!("{share}; {}", edits.join(", ")) }
    }

    /// From the case to the copy, word by word. This is held-out text.
    pub(crate) fn reveal(&self, evidence: &Evidence, copy: &[u8]) -> Vec<WordChange> {
        let mut normalizer = Normalizer::default();
        let case = normalizer.normalize(self.index.patterns[evidence.pattern].text.as_bytes());
        // The copy is cut at its first and last letter, and its lines may be wrapped anew.
        let flowed = |raw| unescape(raw).split_whitespace().collect::<Vec<_>>().join(" ");
        word_diff(&flowed(&case.raw[case.bytes_of(&(0..case.symbols.len()))]), &flowed(copy))
    }
}

pub(crate) fn share_of(share: f32, subject: &str) -> String {
    format!("{}% of {subject}", (share * 100.0) as u32)
}

fn words<'a>(text: &Normalized<'a>) -> Vec<&'a [u8]> {
    text.words(0..text.symbols.len()).map(|word| &text.symbols[word.symbols]).collect()
}

/// The edits in words, and how many words were dropped.
fn edits(case: &[&[u8]], copy: &[&[u8]]) -> (Vec<String>, usize) {
    let (mut numbers, mut changed, mut dropped, mut added) = (0, 0, Vec::new(), Vec::new());
    let is_number = |word: &[u8]| word.iter().any(u8::is_ascii_digit);
    for edit in capture_diff_slices(Algorithm::Myers, case, copy) {
        let (old, new) = (&case[edit.old_range()], &copy[edit.new_range()]);
        if matches!(edit, DiffOp::Equal { .. }) || old.concat() == new.concat() {
            continue;
        }
        for (old, new) in old.iter().zip(new) {
            *(if is_number(old) && is_number(new) { &mut numbers } else { &mut changed }) += 1;
        }
        dropped.extend(old.iter().skip(new.len()));
        added.extend(new.iter().skip(old.len()));
    }
    let before = dropped.len();
    dropped.retain(|word: &&[u8]| {
        added
            .iter()
            .position(|other: &&[u8]| other == word)
            .map(|at| added.swap_remove(at))
            .is_none()
    });
    let edits = [
        (numbers, "number", "changed"),
        (changed, "word", "changed"),
        (added.len(), "word", "added"),
        (dropped.len(), "word", "dropped"),
        (before - dropped.len(), "word", "moved"),
    ]
    .into_iter()
    .filter(|(number, ..)| *number > 0)
    .map(|(number, noun, verb)| format!("{} {verb}", count(number, noun)))
    .collect();
    (edits, dropped.len())
}
