//! Whether an alignment is a copy, and why.

use std::fmt;
use std::ops::Range;

use super::MatchKind;
use super::align::{Segment, core, covered, own_share};
use super::compare::Comparison;
use super::pattern::{FULL, Form, Pattern};
use super::score::Features;
use super::short::{self, TextKind, cuts_a_number};
use super::vocabulary::Vocabulary;
use crate::text::{Gap, Normalized, Normalizer};

/// With less of the case's own text than this in its segments, an alignment is not even scored.
pub(super) const LEAST_SHARE: f32 = 0.3;
const LEAST_SHARE_OF_ONE_SENTENCE: f32 = 0.6;
/// So many symbols in long runs are a quotation, however small a share of the case.
const SHORTEST_QUOTATION: usize = 200;
const LONG_RUN: usize = 40;
const LONGEST_LABEL: usize = 12;

/// So many of a case's own symbols in a row are not there by chance.
const OWN_RUN: usize = 8;

/// Why a text is taken for a copy.
#[derive(Clone, Debug)]
pub(super) enum Reason {
    SameText,
    /// A short text that is an example of its own.
    StandsAlone,
    /// The same, but for a stop word or two around it.
    Padded,
    /// A short text within a longer one. That counts only beside its passage.
    Embedded,
    Score(Features),
    Quotation(usize),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SameText => f.write_str("the same letters and digits"),
            Self::StandsAlone => f.write_str("a short input that fills a string, cell or line"),
            Self::Padded => f.write_str("a short input with only small words around it"),
            Self::Embedded => f.write_str("a short question beside its passage"),
            Self::Score(features) => features.fmt(f),
            Self::Quotation(length) => write!(f, "{length} letters and digits in long runs"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Occurrence {
    pub kind: MatchKind,
    pub reason: Reason,
    pub symbols: Range<usize>,
    /// Where it surely has begun. What is before that may be template, or alike by chance.
    pub anchor: usize,
    /// How much of the pattern's own text is there.
    pub share: f32,
    /// Matching symbols minus differing ones. Of two patterns in one place, the higher fits better.
    pub fit: isize,
}

impl Occurrence {
    pub fn is_embedded(&self) -> bool {
        matches!(self.reason, Reason::Embedded)
    }

    pub fn features(&self) -> Option<&Features> {
        let Reason::Score(features) = &self.reason else { return None };
        Some(features)
    }
}

/// What every alignment in one text is judged by.
pub(super) struct Judge<'a> {
    pub text: &'a Normalized<'a>,
    pub text_kind: TextKind,
    /// Zero, but for fitting the score.
    pub least_score: f32,
    /// It is made when the first text needs it.
    pub vocabulary: &'a dyn Fn() -> &'a Vocabulary,
    pub normalizer: &'a mut Normalizer,
}

impl Judge<'_> {
    pub fn verdict(&mut self, pattern: &Pattern, segments: &[Segment]) -> Option<Occurrence> {
        let span = segments.first()?.text..segments.last()?.in_text().end;
        let (length, covered) = (pattern.symbols.len(), covered(segments));
        let share = own_share(pattern, segments);
        let found = |kind, reason, symbols: Range<usize>| {
            let fit = 3 * covered as isize - (length + symbols.len()) as isize;
            Occurrence { kind, reason, anchor: symbols.start, symbols, share, fit }
        };

        let is_whole = covered == length
            && segments.array_windows().all(|[a, b]| is_only_quoting(pattern, self.text, a, b));
        if is_whole && let Some(reason) = self.exact(pattern, &span) {
            let kind =
                if matches!(reason, Reason::Padded) { MatchKind::Near } else { MatchKind::Exact };
            return Some(found(kind, reason, span));
        }
        let least = if pattern.is_one_sentence { LEAST_SHARE_OF_ONE_SENTENCE } else { LEAST_SHARE };
        if share >= least
            && pattern.can_be_edited()
            && let Some((features, symbols)) = self.edited(pattern, segments)
        {
            let anchor = first_own_run(pattern, segments, &symbols).unwrap_or(symbols.start);
            let copy = found(MatchKind::Near, Reason::Score(features), symbols);
            return Some(Occurrence { anchor, ..copy });
        }
        let long_runs = segments.iter().filter(|segment| segment.length >= LONG_RUN);
        let weights = long_runs.flat_map(|segment| &pattern.weights[segment.in_pattern()]);
        let quoted = weights.filter(|weight| **weight > 0).count();
        (pattern.form == Form::Prose && quoted >= SHORTEST_QUOTATION)
            .then(|| found(MatchKind::Source, Reason::Quotation(quoted), span))
    }

    /// The features and the span of an edited copy, if its score is high enough.
    fn edited(&self, pattern: &Pattern, segments: &[Segment]) -> Option<(Features, Range<usize>)> {
        let (vocabulary, text) = ((self.vocabulary)(), self.text);
        let case = pattern.wording(vocabulary);
        let comparison = Comparison { pattern, case, vocabulary, text, segments };
        let estimate = Features::of(pattern, case, &comparison.estimate());
        (estimate.score() >= self.least_score).then_some(())?;
        let (edits, span) =
            Comparison { segments: core(pattern, segments), ..comparison }.edits()?;
        let features = Features::of(pattern, case, &edits);
        (features.score() >= self.least_score).then_some((features, span))
    }

    /// For a pattern whose symbols are all there: whether they mean there what they do in the case.
    fn exact(&mut self, pattern: &Pattern, span: &Range<usize>) -> Option<Reason> {
        let (text, kind) = (self.text, self.text_kind);
        match pattern.form {
            Form::Phrase { words } if short::stands_alone(pattern, words, text, span, kind) => {
                Some(Reason::StandsAlone)
            }
            Form::Phrase { words } if short::is_padded(words, text, span) => Some(Reason::Padded),
            Form::Phrase { .. } => short::is_whole_words(text, span).then_some(Reason::Embedded),
            Form::Sentence => short::is_whole_words(text, span).then_some(Reason::SameText),
            _ if cuts_a_number(text, span) => None,
            Form::Data => short::is_same_data(pattern, text, span, kind, self.normalizer)
                .then_some(Reason::SameText),
            Form::Prose | Form::Generated => Some(Reason::SameText),
        }
    }
}

/// Whether only quoting separates two segments: keys, a label or a string's prefix.
fn is_only_quoting(pattern: &Pattern, text: &Normalized, a: &Segment, b: &Segment) -> bool {
    // By chance, a segment can extend a little into the separator.
    let is_boundary = |at: usize| {
        let mut field_boundaries =
            pattern.field_boundaries.iter().copied().chain([0, pattern.symbols.len()]);
        field_boundaries.any(|boundary| boundary.abs_diff(at) <= 2)
    };
    let (inserted, skipped) = a.skipped(b);
    let is_edge_near = |at: usize| (at - 1..=at + 1).any(|at| text.gap(at) == Gap::Edge);
    let lengthens_a_number =
        [(a.in_pattern().end, a.in_text().end), (b.pattern, b.text)].iter().any(|&(end, at)| {
            pattern.field_boundaries.contains(&end) && cuts_a_number(text, &(at..at))
        });
    // A label stands between sentences. Within one there is at most a prefix, as in Python's `rf"`.
    let is_prefix = || text.symbols[a.in_text().end..b.text].iter().all(|it| b"fbru".contains(it));
    let is_label = || {
        skipped == 0
            && inserted <= LONGEST_LABEL
            && (!pattern.is_one_sentence || is_prefix())
            && is_edge_near(a.in_text().end)
            && is_edge_near(b.text)
    };
    let is_keys = !pattern.field_boundaries.is_empty()
        && is_boundary(a.in_pattern().end)
        && is_boundary(b.pattern);
    !lengthens_a_number && (is_keys || is_label())
}

/// Where a span of the text first has a run of the pattern's own symbols.
fn first_own_run(pattern: &Pattern, segments: &[Segment], span: &Range<usize>) -> Option<usize> {
    let starts = segments.iter().filter_map(|segment| {
        let mut runs = pattern.weights[segment.in_pattern()].windows(OWN_RUN);
        Some(segment.text + runs.position(|run| run.iter().all(|weight| *weight > FULL / 2))?)
    });
    starts.filter(|start| span.contains(start)).min()
}
