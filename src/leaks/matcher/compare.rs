//! Compares a case with an aligned text word by word, and measures what was kept and changed.

use std::ops::Range;

use super::align::{Segment, WIDEST_GAP, own_share};
use super::pattern::{FULL, Form, Pattern, Wording};
use super::short::cuts;
use super::vocabulary::{Vocabulary, content, pair_key};
use super::word_align::{Pair, Relation, Word, WordAlignment, align};
use crate::text::{Gap, Normalized};

/// How far beyond the segments the text is read: a little, and as far as the case goes on.
const MARGIN: usize = 24;
const LONGEST_END: usize = 160;
const FARTHEST: f32 = 128.0;
/// A sentence with less than this share in common is dropped or added, and not edited.
const SAME_SENTENCE: f32 = 0.3;
/// A sentence at either end with fewer of the case's own symbols is the next example's template.
const LEAST_OWN: f32 = 3.0;
/// The most content that counts of what a sentence says before and after the copy.
const MOST_AROUND: f32 = 3.0;

/// How a text differs from a case. Lengths are in symbols, and content is in full words.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Edits {
    /// The length of the case's own text that is there, typos and endings aside.
    pub kept: f32,
    /// The share of its own text that is in no run of letters, replaced numbers aside.
    pub out_of_runs: f32,
    /// The share of its own pairs of words that are no longer side by side.
    pub parted: f32,
    /// The content of the case's words that are not names, numbers or ids, and of those kept.
    pub plain: f32,
    pub plain_kept: f32,
    /// How many numbers others replace, and how many of those were the case's own.
    pub numbers: f32,
    pub own_numbers: f32,
    /// The content that the sentences of both lose or gain.
    pub changed: f32,
    /// By how much those sentences are longer in the text.
    pub extra: f32,
    /// The content of the text's other words that several cases have.
    pub familiar: f32,
    /// The share of the text's other pairs of words that several cases have.
    pub familiar_pairs: f32,
    /// How many stretches have moved.
    pub moved: f32,
    /// How often a string ends or begins within the copy.
    pub cuts: f32,
    pub begins_within_sentence: bool,
    /// Whether the case is one question, and the text states something in its words.
    pub is_statement: bool,
}

/// A case, and a text that has some segments of it.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub pattern: &'a Pattern,
    pub case: &'a Wording,
    pub vocabulary: &'a Vocabulary,
    pub text: &'a Normalized<'a>,
    pub segments: &'a [Segment],
}

impl Comparison<'_> {
    /// The fewest edits that the segments allow, without aligning the words.
    pub fn estimate(&self) -> Edits {
        let words = &self.case.words;
        let pair = |relation| Some(Pair { word: 0, relation });
        let guess = |word: &Word| pair(Relation::Replaced).filter(|_| word.is_name());
        let mut pairs = Vec::from_iter(words.iter().map(guess));
        for Range { start, end } in self.segments.iter().map(Segment::in_pattern) {
            let first = words.partition_point(|word| word.symbols.end <= start);
            pairs[first..words.partition_point(|word| word.symbols.start < end).max(first)]
                .fill(pair(Relation::Same));
        }
        let edits = self.losses(&pairs, &[], &[]);
        let end = self.segments.last().map_or(0, |last| last.in_text().end);
        Edits { extra: 0.0, is_statement: self.is_stated(&edits, end), ..edits }
    }

    /// The edits, and the part of the text that is the copy.
    pub fn edits(&self) -> Option<(Edits, Range<usize>)> {
        let Self { pattern, text, segments, .. } = *self;
        let reach = |left_over: usize| left_over.min(LONGEST_END) + MARGIN;
        let start = |it: &Segment| it.text.saturating_sub(reach(it.pattern));
        let end =
            |it: &Segment| it.in_text().end + reach(pattern.symbols.len() - it.in_pattern().end);
        let (start, end) = (segments.iter().map(start).min()?, segments.iter().map(end).max()?);
        // Bounds the work. What is spread over so much more text is no copy.
        let widest =
            2 * pattern.symbols.len() + WIDEST_GAP * (8 + pattern.field_boundaries.len().min(24));
        (end - start <= widest).then_some(())?;
        let words = Word::all(text, start..end.min(text.symbols.len()));
        // The more of the case the segments have, the likelier a far piece is of this copy too.
        let doubt = if pattern.is_short() { 1.0 } else { 1.0 - own_share(pattern, segments) };
        let farthest = doubt.min(0.5) * FARTHEST;
        let alignment = align(pattern, self.case, text.symbols, &words, farthest as usize)?;

        let copy = &words[whole_sentences(&words, &alignment.span)];
        let mut edits = self.losses(&alignment.pairs, &words, copy);
        self.add_gains(&mut edits, &words, &alignment);
        let span = &words[alignment.span];
        edits.begins_within_sentence = !span.first()?.begins_sentence;

        let span = span.first()?.symbols.start..span.last()?.symbols.end;
        edits.cuts = cuts(text, &span) as f32;
        edits.is_statement = self.is_stated(&edits, span.end);
        Some((edits, span))
    }

    /// Whether the case is a question that lost words, and the text goes on from `end` to a full
    /// stop, or for long.
    fn is_stated(&self, edits: &Edits, end: usize) -> bool {
        let has_full_stop = |at: usize| {
            !self.text.filler(at).any(is_question_mark)
                && self.text.filler(at).any(|c| matches!(c, '.' | '。' | '।'))
        };
        edits.plain_kept < edits.plain
            && self.pattern.is_one_question
            && (end..end + 2 * MARGIN)
                .find(|at| self.text.gap(*at) >= Gap::Sentence)
                .is_none_or(has_full_stop)
    }

    /// What becomes of the case's words. `others` are the text's, and `copy` those of the copy's
    /// sentences. An estimate has neither.
    fn losses(&self, pairs: &[Option<Pair>], others: &[Word], copy: &[Word]) -> Edits {
        let (Wording { words, contents, .. }, mut edits) = (self.case, Edits::default());
        let is_data = self.pattern.form == Form::Data;
        let (mut gone, mut in_numbers) = (Vec::new(), 0.0);
        for (number, is_there) in by_sentence(words, 0..words.len(), |it| pairs[it].is_some()) {
            let (word, own) = (&words[number], own_length(&words[number]));
            let plain = if word.is_name() && !is_data { 0.0 } else { contents[number] };
            edits.plain += plain;
            match pairs[number] {
                _ if !is_there => {}
                Some(Pair { relation: Relation::Replaced, word: other }) => {
                    let own = own * f32::from(word.is_number);
                    edits.numbers += f32::from(word.is_number);
                    edits.own_numbers += own / word.len() as f32;
                    edits.familiar += others.get(other).map_or(0.0, |it| self.familiar(it));
                    in_numbers += own;
                }
                Some(Pair { word: other, .. }) => {
                    let is_name = !is_data && others.get(other).is_some_and(Word::is_name);
                    edits.kept += own;
                    edits.plain_kept += if is_name { 0.0 } else { plain };
                }
                None => {
                    edits.extra -= word.len() as f32;
                    // To change a word wherever it stands is one edit.
                    if !gone.contains(&word.key) && copy.iter().all(|it| it.key != word.key) {
                        edits.changed += contents[number] * own / word.len() as f32;
                        gone.push(word.key);
                    }
                }
            }
        }
        let in_runs = own_share(self.pattern, self.segments);
        edits.out_of_runs = (1.0 - in_runs - in_numbers / self.pattern.own_length()).max(0.0);

        let kept = |pair: &Option<Pair>| pair.filter(|it| it.relation != Relation::Replaced);
        let (mut all, mut together) = (1, 0);
        for ([first, second], [a, b]) in words.array_windows().zip(pairs.array_windows()) {
            let weight = (first.weight + second.weight) * u32::from(!second.begins_sentence);
            let is_together =
                kept(a).zip(kept(b)).is_some_and(|(a, b)| b.word.wrapping_sub(a.word) <= 1);
            (all, together) = (all + weight, together + weight * u32::from(is_together));
        }
        Edits { parted: 1.0 - together as f32 / all as f32, ..edits }
    }

    fn content(&self, word: &Word) -> f32 {
        content(&self.text.symbols[word.symbols.clone()])
    }

    fn familiar(&self, word: &Word) -> f32 {
        if self.vocabulary.has(word.key) { self.content(word) } else { 0.0 }
    }

    /// Adds what the text has and the case has not.
    fn add_gains(&self, edits: &mut Edits, words: &[Word], alignment: &WordAlignment) {
        let WordAlignment { pairs, is_paired, span, pieces } = alignment;
        let mut seen = Vec::from_iter(self.case.words.iter().map(|word| word.key));
        let mut new_content = |word: &Word| match seen.contains(&word.key) {
            true => 0.0,
            false => {
                seen.push(word.key);
                self.content(word)
            }
        };
        let own = self.own_sentences(words, pairs, span);
        for (number, is_there) in by_sentence(words, own, |it| is_paired[it]) {
            if is_there && !is_paired[number] {
                edits.changed += new_content(&words[number]);
                edits.familiar += self.familiar(&words[number]);
                edits.extra += words[number].len() as f32;
            }
        }
        let whole = whole_sentences(words, span);
        let sides = [&words[whole.start..span.start], &words[span.end..whole.end]];
        edits.extra += sides.iter().map(|side| length(*side).min(MARGIN as f32)).sum::<f32>();
        edits.changed += sides.into_iter().flatten().map(new_content).sum::<f32>().min(MOST_AROUND);
        edits.moved = (pieces - 1) as f32;

        let is_new = |[first, second]: &&[Word; 2]| {
            let is_same = |[a, b]: &[Word; 2]| (a.key, b.key) == (first.key, second.key);
            !second.begins_sentence && !self.case.words.array_windows().any(is_same)
        };
        let (mut all, mut familiar) = (1.0, 0.0);
        for [first, second] in words[span.clone()].array_windows().filter(is_new) {
            all += 1.0;
            familiar += f32::from(self.vocabulary.has(pair_key(first.key, second.key)));
        }
        edits.familiar_pairs = familiar / all;
    }

    /// A span of the text, without the sentences at its ends that share only template.
    fn own_sentences(
        &self,
        words: &[Word],
        pairs: &[Option<Pair>],
        span: &Range<usize>,
    ) -> Range<usize> {
        let mut own = vec![0.0; words.len()];
        for (word, pair) in self.case.words.iter().zip(pairs) {
            let kept = pair.filter(|it| it.relation != Relation::Replaced);
            kept.into_iter().for_each(|it| own[it.word] += own_length(word));
        }
        let is_own = |it: &Range<usize>| own[it.clone()].iter().sum::<f32>() >= LEAST_OWN;
        let sentences = sentences(words, span.clone()).filter(is_own);
        sentences.reduce(|first, last| first.start..last.end).unwrap_or(span.clone())
    }
}

fn is_question_mark(c: char) -> bool {
    matches!(c, '?' | '？' | '؟')
}

/// Whether a text is a single question.
pub(super) fn is_one_question(text: &str) -> bool {
    let question = text.trim_end().strip_suffix(is_question_mark);
    question.is_some_and(|it| !it.contains(". ") && !it.contains(['。', '।', '\n', '?', '？']))
}

fn length<'a>(words: impl IntoIterator<Item = &'a Word>) -> f32 {
    words.into_iter().map(Word::len).sum::<usize>() as f32
}

fn own_length(word: &Word) -> f32 {
    word.weight as f32 / f32::from(FULL)
}

fn sentences(words: &[Word], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut end = within.start;
    words[within].chunk_by(|_, next| !next.begins_sentence).map(move |sentence| {
        end += sentence.len();
        end - sentence.len()..end
    })
}

/// A span, widened to where its first sentence begins and its last one ends.
fn whole_sentences(words: &[Word], span: &Range<usize>) -> Range<usize> {
    let start = words[..=span.start].iter().rposition(|it| it.begins_sentence).unwrap_or(0);
    start..span.end + words[span.end..].iter().take_while(|it| !it.begins_sentence).count()
}

/// Each of these words, and whether enough of its sentence is paired for that to be there.
fn by_sentence(
    words: &[Word],
    within: Range<usize>,
    is_paired: impl Fn(usize) -> bool,
) -> impl Iterator<Item = (usize, bool)> {
    sentences(words, within).flat_map(move |numbers| {
        let paired = length(numbers.clone().filter(|it| is_paired(*it)).map(|it| &words[it]));
        let is_there = paired >= SAME_SENTENCE * length(&words[numbers.clone()]);
        numbers.map(move |number| (number, is_there))
    })
}
