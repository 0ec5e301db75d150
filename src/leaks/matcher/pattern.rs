//! The texts to search for, normalized and weighted.
//!
//! Many cases share instructions, option lists and sentence frames, so finding those says nothing
//! about any one case. But leaked cases often come in groups of similar ones, so a symbol is
//! weighted against the rarest stretch of its own case, and not by a raw count.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::anchors::{self, MASK};
use super::compare::is_one_question;
use super::seeds::{MIX, gram_at};
use super::vocabulary::{Vocabulary, content};
use super::word_align::Word;
use crate::text::{Gap, Normalized, Normalizer};

/// A longer text is cut into pieces, so that a search needs only so much of a file at once.
pub(super) const MAX_PATTERN: usize = 3000;
const LONGEST_SENTENCE: usize = 80;
const SHORTEST_SENTENCE: usize = 18;
const LONG_DATA: f32 = 60.0;

/// What kind of text a pattern is, which decides what counts as a copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Up to four words, which turn up by chance.
    Phrase {
        words: usize,
    },
    /// About a line, so that one changed word can change the meaning.
    Sentence,
    Prose,
    /// A template, filled in.
    Generated,
    /// Mostly numbers.
    Data,
}

pub(super) struct Pattern {
    /// The position of its text among those given to `compile`.
    pub source: usize,
    pub text: Box<str>,
    pub symbols: Box<[u8]>,
    /// A bit for each position at which a seed can begin.
    pub anchors: Box<[u64]>,
    pub weights: Box<[u8]>,
    /// For each gram that weighed it, how many cases have that.
    pub counts: Box<[u8]>,
    /// The sum of the weights.
    pub total_weight: u32,
    /// From its first symbol that has any weight to its last.
    pub weighty: Range<usize>,
    /// The share of template text between its first and last own symbol. If that is high, other
    /// cases on the same template match much of it too.
    pub template_ratio: f32,
    /// How many cases share its rarest stretch.
    pub sharers: usize,
    /// Where one field or turn ends and the next begins.
    pub field_boundaries: Box<[usize]>,
    pub form: Form,
    /// Whether it is one sentence, of up to 128 symbols.
    pub is_one_sentence: bool,
    pub is_one_question: bool,
    /// For one of the pieces of a long text, its share of the whole.
    pub share: Option<f32>,
    /// For a phrase, the symbols of the answers that its cases expect.
    pub labels: Box<[Vec<u8>]>,
    /// Few patterns are ever compared word by word, so these are found late.
    wording: OnceLock<Box<Wording>>,
}

/// The words of a pattern, and what they say.
pub(super) struct Wording {
    pub words: Vec<Word>,
    /// The content of each word.
    pub contents: Vec<f32>,
    pub sentences: usize,
    /// The content of its different words, as far as they are rare among the cases.
    pub rare_content: f32,
    /// The share of its content that is not rare. Near 1, a generator made it.
    pub common_share: f32,
}

impl Pattern {
    /// The weighted length of its own text, in symbols.
    pub fn own_length(&self) -> f32 {
        self.total_weight as f32 / f32::from(FULL)
    }

    /// From its first own symbol to its last.
    pub fn own_stretch(&self) -> Range<usize> {
        self.stretch(FULL / 4)
    }

    fn stretch(&self, least_weight: u8) -> Range<usize> {
        let is_enough = |weight: &u8| *weight >= least_weight;
        let first = self.weights.iter().position(is_enough).unwrap_or(0);
        first..self.weights.iter().rposition(is_enough).map_or(first, |last| last + 1)
    }

    fn set_weights(&mut self, weights: Box<[u8]>) {
        (self.total_weight, self.weights) = (sum(&weights), weights);
        self.weighty = self.stretch(SHARED);
        let own = self.own_stretch();
        let pairs = self.symbols[own.clone()].iter().zip(&self.weights[own.clone()]);
        let lacking = pairs
            .map(|(symbol, weight)| u32::from(!symbol.is_ascii_digit()) * u32::from(FULL - weight));
        self.template_ratio =
            lacking.sum::<u32>() as f32 / f32::from(FULL) / own.len().max(1) as f32;
    }

    pub fn is_short(&self) -> bool {
        matches!(self.form, Form::Phrase { .. } | Form::Sentence)
    }

    /// Whether it is a few numbers, all of which a copy must have.
    pub fn is_short_data(&self) -> bool {
        self.form == Form::Data && self.own_length() < LONG_DATA
    }

    /// An edit of two words, or of a few numbers, is another text.
    pub fn can_be_edited(&self) -> bool {
        !matches!(self.form, Form::Phrase { words: ..=2 }) && !self.is_short_data()
    }

    pub fn wording(&self, vocabulary: &Vocabulary) -> &Wording {
        self.wording.get_or_init(|| {
            let mut normalizer = Normalizer::default();
            let text = normalizer.normalize(self.text.as_bytes());
            let mut words = Word::all(&text, 0..text.symbols.len().min(self.symbols.len()));
            words.iter_mut().for_each(|word| word.weight = self.weight_of(word.symbols.clone()));
            let sentences = words.iter().filter(|word| word.begins_sentence).count().max(1);
            // A story may begin with a name. A single sentence is more often a request.
            words.iter_mut().take(1).for_each(|first| first.is_capital &= sentences > 1);

            let contents =
                Vec::from_iter(words.iter().map(|it| content(&text.symbols[it.symbols.clone()])));
            let mut different = Vec::from_iter(words.iter().map(|it| it.key).zip(&contents));
            different.sort_unstable_by_key(|(key, _)| *key);
            different.dedup_by_key(|(key, _)| *key);
            let all: f32 = different.iter().map(|(_, content)| *content).sum();
            let rare_content: f32 =
                different.iter().map(|(key, content)| vocabulary.rarity(*key) * *content).sum();
            let common_share = 1.0 - rare_content / all.max(f32::EPSILON);
            Box::new(Wording { words, contents, sentences, rare_content, common_share })
        })
    }

    pub fn weight_of(&self, symbols: Range<usize>) -> u32 {
        sum(&self.weights[symbols])
    }
}

fn sum(weights: &[u8]) -> u32 {
    weights.iter().copied().map(u32::from).sum()
}

/// Each text is a list of fields, with the number of the first case that has it.
pub(super) fn compile(texts: &[(usize, &[&str])], max_sharers: usize) -> Vec<Pattern> {
    let mut patterns: Vec<_> = texts
        .par_iter()
        .enumerate()
        .map_init(Normalizer::default, |normalizer, (source, (_, fields))| {
            normalize(source, fields, normalizer)
        })
        .collect();
    let symbols = patterns.iter().map(|pattern| (texts[pattern.source].0, &*pattern.symbols));
    let phrase_counts = PhraseCounts::of(symbols, max_sharers);
    patterns.par_iter_mut().for_each_init(Scratch::default, |scratch, pattern| {
        let Weighed { weights, counts, sharers } = phrase_counts.weigh(&pattern.symbols, scratch);
        pattern.counts = counts;
        let is_generated = sharers.is_none();
        pattern.sharers = sharers.unwrap_or(1);
        pattern.set_weights(weights.into());
        let is_mostly_template = pattern.own_length() < 0.4 * pattern.symbols.len() as f32;
        pattern.form = match pattern.form {
            Form::Sentence | Form::Prose if is_generated && is_mostly_template => Form::Generated,
            Form::Prose if is_generated => Form::Generated,
            Form::Sentence if is_mostly_template => Form::Prose,
            form => form,
        };
    });
    let long: Vec<_> =
        patterns.extract_if(.., |pattern| pattern.symbols.len() > MAX_PATTERN).collect();
    patterns.par_extend(long.par_iter().flat_map_iter(cut));
    patterns.retain(|pattern| pattern.symbols.len() > 1 && pattern.total_weight > 0);
    patterns
}

fn normalize(source: usize, fields: &[&str], normalizer: &mut Normalizer) -> Pattern {
    let text = fields.join("\n");
    let normalized = normalizer.normalize(text.as_bytes());
    let length = normalized.symbols.len();
    let anchors = anchors::of_case(&normalized);
    let ends = fields.iter().scan(0, |end, field| {
        *end += field.len() + 1;
        Some(normalized.symbols_before(*end))
    });
    Pattern {
        source,
        field_boundaries: ends.take(fields.len().saturating_sub(1)).collect(),
        form: form(&normalized),
        is_one_sentence: length <= 128
            && anchors::positions(&anchors).skip(1).all(|at| normalized.gap(at) < Gap::Sentence),
        is_one_question: is_one_question(&text),
        symbols: normalized.symbols.into(),
        anchors,
        text: text.into(),
        weights: Box::default(),
        counts: Box::default(),
        total_weight: 0,
        weighty: 0..0,
        template_ratio: 0.0,
        sharers: 1,
        share: None,
        labels: Box::default(),
        wording: OnceLock::new(),
    }
}

fn form(text: &Normalized) -> Form {
    let length = text.symbols.len();
    let digits = text.symbols.iter().filter(|symbol| symbol.is_ascii_digit()).count();
    if 2 * digits >= length {
        return Form::Data;
    }
    if length > LONGEST_SENTENCE {
        return Form::Prose;
    }
    match text.word_count(0..length) {
        words if words <= 4 || length < SHORTEST_SENTENCE => Form::Phrase { words },
        _ => Form::Sentence,
    }
}

fn cut(whole: &Pattern) -> Vec<Pattern> {
    let mut normalizer = Normalizer::default();
    let normalized = normalizer.normalize(whole.text.as_bytes());
    let length = whole.symbols.len();
    let pieces = length.div_ceil(MAX_PATTERN / 2);
    let piece = |number: usize| {
        let start = |number: usize| length * number / pieces / MASK * MASK;
        let range = start(number)..if number + 1 == pieces { length } else { start(number + 1) };
        let field_boundaries =
            whole.field_boundaries.iter().filter(|boundary| range.contains(boundary));
        let total_weight = whole.weight_of(range.clone());
        let mut piece = Pattern {
            source: whole.source,
            text: String::from_utf8_lossy(&normalized.raw[normalized.bytes_of(&range)]).into(),
            symbols: whole.symbols[range.clone()].into(),
            anchors: whole.anchors[range.start / MASK..range.end.div_ceil(MASK)].into(),
            weights: Box::default(),
            counts: whole.counts[range.start..=range.end - GRAM].into(),
            total_weight,
            weighty: 0..0,
            template_ratio: 0.0,
            sharers: whole.sharers,
            field_boundaries: field_boundaries.map(|boundary| boundary - range.start).collect(),
            form: whole.form,
            is_one_sentence: false,
            is_one_question: false,
            share: Some(total_weight as f32 / whole.total_weight as f32),
            labels: Box::default(),
            wording: OnceLock::new(),
        };
        piece.set_weights(whole.weights[range].into());
        piece
    };
    (0..pieces).map(piece).collect()
}

/// The weight of a symbol that is wholly the case's own.
pub(super) const FULL: u8 = 64;
/// The weight in a passage that a few cases share: it gets seeds, but adds almost no coverage.
pub(super) const SHARED: u8 = 1;

pub(super) const GRAM: usize = 11;
/// Grams collide in the table, so a count is the least of this many neighbours'.
const NEIGHBOURS: usize = 4;
const PHRASE: usize = GRAM + NEIGHBOURS - 1;
const OWN_STRETCH: usize = 20;
const SHARED_STRETCH: usize = 60;

/// A cell holds a count, and a tag of the last case counted so that each case counts once.
const TAG_BITS: u32 = 4;
const TAGS: u16 = (1 << TAG_BITS) - 1;

/// Text that more cases than this share is template.
pub(super) fn max_sharers(cases: usize) -> usize {
    (cases / 16).max((cases / 4).min(10)).clamp(2, 48)
}

/// How many cases have each phrase.
pub(super) struct PhraseCounts {
    cells: Vec<u16>,
    max_sharers: u16,
}

pub(super) struct Weighed {
    pub weights: Vec<u8>,
    /// For each n-gram, how many cases have it.
    pub counts: Box<[u8]>,
    /// How many cases share its rarest stretch. None if all of it is template.
    pub sharers: Option<usize>,
}

/// The buffers for weighing one text after another.
#[derive(Default)]
pub(super) struct Scratch {
    slots: Vec<u32>,
    phrases: Vec<u16>,
    letters: Vec<u8>,
    letter_phrases: Vec<u16>,
    stretches: Vec<u16>,
    spare: Vec<u16>,
}

impl PhraseCounts {
    /// The texts come with the number of their case, and in that order.
    pub fn of<'a>(
        texts: impl Iterator<Item = (usize, &'a [u8])> + Clone,
        max_sharers: usize,
    ) -> Self {
        let symbols: usize = texts.clone().map(|(_, text)| text.len()).sum();
        let size = (symbols * 3 / 2).next_power_of_two().clamp(1 << 16, 1 << 25);
        let (mut cells, mut slots, mut letters) = (vec![0u16; size], Vec::new(), Vec::new());
        for (case, text) in texts {
            let tag = (case % usize::from(TAGS)) as u16 + 1;
            for text in [Some(text), without_digits(text, &mut letters)].into_iter().flatten() {
                find_slots(text, size, &mut slots);
                // A prefetch: in a loop that only reads, the cache misses overlap.
                std::hint::black_box(slots.iter().fold(0, |all, slot| all | cells[*slot as usize]));
                for slot in &slots {
                    let cell = &mut cells[*slot as usize];
                    let step = u16::from(*cell & TAGS != tag) << TAG_BITS;
                    *cell = cell.saturating_add(step) & !TAGS | tag;
                }
            }
        }
        Self { cells, max_sharers: max_sharers as u16 }
    }

    /// The count of each gram of a text, after as many zeros as a phrase can begin before it.
    fn count(&self, text: &[u8], slots: &mut Vec<u32>, counts: &mut Vec<u16>) {
        find_slots(text, self.cells.len(), slots);
        counts.clear();
        counts.resize(PHRASE - 1, 0);
        counts.extend(slots.iter().map(|slot| self.cells[*slot as usize] >> TAG_BITS));
    }

    pub fn weigh(&self, text: &[u8], scratch: &mut Scratch) -> Weighed {
        let Scratch { slots, phrases, letters, letter_phrases, stretches, spare } = scratch;
        self.count(text, slots, phrases);
        let counts = phrases[PHRASE - 1..].iter().map(|count| (*count).min(255) as u8).collect();
        if text.len() < PHRASE {
            return Weighed { weights: vec![FULL; text.len()], counts, sharers: Some(1) };
        }
        to_commonest_phrases(phrases, spare);
        // The words between a template's numbers are template too, however short they are.
        if let Some(letters) = without_digits(text, letters) {
            self.count(letters, slots, letter_phrases);
            to_commonest_phrases(letter_phrases, spare);
            let of_letters = phrases.iter_mut().zip(text).filter(|it| !it.1.is_ascii_digit());
            of_letters
                .zip(&*letter_phrases)
                .for_each(|((count, _), it)| *count = (*count).max(*it));
        }

        // People change numbers when they copy, so those identify a case only if its words do not.
        let mut rarest = |has_digits: bool| {
            let counts = phrases.iter().zip(text).filter(|it| has_digits || !it.1.is_ascii_digit());
            stretches.clear();
            stretches.extend(counts.map(|(count, _)| *count));
            let width = OWN_STRETCH.min(text.len());
            (stretches.len() >= width).then(|| slide(stretches, spare, width, u16::max))?;
            stretches.iter().copied().min().filter(|sharers| *sharers <= self.max_sharers)
        };
        let (by_words, sharers) =
            rarest(false).map_or_else(|| (false, rarest(true)), |it| (true, Some(it)));
        let mut weights = match sharers {
            Some(sharers) => self.weigh_against_rarest(phrases, sharers),
            None => self.weigh_generated(phrases),
        };
        for (symbol, weight) in text.iter().zip(&mut weights).filter(|_| by_words) {
            *weight = if symbol.is_ascii_digit() { weight.div_ceil(4) } else { *weight };
        }
        Weighed { weights, counts, sharers: sharers.map(usize::from) }
    }

    /// For a text that is all template: a rarer phrase weighs more.
    fn weigh_generated(&self, counts: &[u16]) -> Vec<u8> {
        let usual = counts.iter().copied().min().unwrap_or(1).max(self.max_sharers);
        let weight = |count: &u16| (f32::from(usual) / f32::from(*count)).min(1.0).powi(3);
        counts.iter().map(|count| (weight(count) * f32::from(FULL)) as u8).collect()
    }

    fn weigh_against_rarest(&self, counts: &[u16], sharers: u16) -> Vec<u8> {
        let mut weights = vec![FULL; counts.len()];
        let is_shared = |count: &u16| *count >= 2 * sharers;
        let mut end = 0;
        while let Some(start) = counts[end..].iter().position(is_shared).map(|gap| end + gap) {
            end = start + counts[start..].iter().take_while(|count| is_shared(count)).count();
            let is_passage = end - start >= SHARED_STRETCH;
            for (weight, &count) in weights[start..end].iter_mut().zip(&counts[start..end]) {
                *weight = match count {
                    _ if count > self.max_sharers => 0,
                    _ if is_passage => SHARED,
                    _ => (u16::from(FULL) * 2 * sharers / count) as u8,
                };
            }
        }
        weights
    }
}

/// The letters of a text that has digits too, if they make a phrase.
fn without_digits<'a>(text: &[u8], letters: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    text.iter().fold(false, |any, symbol| any | symbol.is_ascii_digit()).then_some(())?;
    letters.clear();
    letters.extend(text.iter().filter(|symbol| !symbol.is_ascii_digit()));
    (letters.len() >= PHRASE).then_some(letters)
}

/// Turns the counts of grams into, for each symbol, that of the commonest phrase that it is in.
fn to_commonest_phrases(counts: &mut Vec<u16>, spare: &mut Vec<u16>) {
    slide(counts, spare, NEIGHBOURS, u16::min);
    counts.resize(counts.len() + PHRASE - 1, 1);
    slide(counts, spare, PHRASE, |a, b| a.max(b).max(1));
}

fn find_slots(text: &[u8], size: usize, slots: &mut Vec<u32>) {
    let shift = u64::BITS - size.ilog2();
    slots.clear();
    slots.extend(text.array_windows::<GRAM>().map(|gram| {
        let hash = gram_at(gram, 0).wrapping_mul(MIX).rotate_left(32) ^ gram_at(gram, GRAM - 8);
        (hash.wrapping_mul(MIX) >> shift) as u32
    }));
}

/// Replaces the values by the least or greatest of each window, doubling the width at each pass.
fn slide(
    values: &mut Vec<u16>,
    spare: &mut Vec<u16>,
    width: usize,
    pick: impl Fn(u16, u16) -> u16,
) {
    let mut covered = 1;
    while covered < width {
        let step = covered.min(width - covered);
        spare.clear();
        spare.extend(values.iter().zip(&values[step..]).map(|(a, b)| pick(*a, *b)));
        std::mem::swap(values, spare);
        covered += step;
    }
}
