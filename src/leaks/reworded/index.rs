//! Finds the cases that have the most in common with a segment, by their rare words.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::reader::WordReader;
use super::segments::{MOST_WORDS, plain_text};
use super::word::{Breaks, Term, Word, WordKind};

/// What a case asks, or a part of that which someone may reword alone.
pub(super) struct View {
    /// The position of the input among those that the index was made of.
    pub input: usize,
    pub text: String,
    /// Sorted, without repeats.
    pub terms: Vec<Term>,
    pub words: usize,
    /// How many of those are common English ones.
    pub common: usize,
}

/// A view, and the cosine between its words and a segment's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neighbour {
    pub view: usize,
    pub cosine: f32,
}

pub(super) struct WordIndex {
    pub views: Vec<View>,
    /// For each view, the length of its vector of weights.
    norms: Vec<f32>,
    terms: HashMap<Term, Entry>,
    /// That of a word which no input has.
    pub rarest: f32,
    /// Whether most inputs are in English.
    pub is_english: bool,
    /// The most words in a view.
    longest: usize,
}

#[derive(Default)]
struct Entry {
    weight: f32,
    views: Vec<u32>,
}

/// A word in more views than this leads to none of them. That bounds the time for a segment.
const MOST_VIEWS: usize = 100;
/// In English the common words are about 40% of a text, and in other languages under 5%.
const COMMON_IN_ENGLISH: f32 = 0.1;

/// The buffers for one segment after another.
#[derive(Default)]
pub(super) struct Tally {
    sums: Vec<f32>,
    touched: Vec<u32>,
    /// Those of the last segment.
    pub terms: Vec<Term>,
}

impl WordIndex {
    /// Each input is given as the fields that it asks with. Words are weighed by their rarity among
    /// the inputs alone, so no other file changes a result.
    pub fn new(inputs: &[Vec<&str>]) -> Self {
        let mut sharers = HashMap::<&str, usize>::default();
        for fields in inputs {
            let lines = HashSet::from_iter(fields.iter().flat_map(|field| field.lines()));
            lines.into_iter().for_each(|line| *sharers.entry(line).or_default() += 1);
        }
        let is_own = |line: &&str| sharers[line] <= (inputs.len() / 16).max(4);
        let views = inputs.par_iter().enumerate().with_min_len(256).map_init(
            WordReader::new,
            |reader, (input, fields)| {
                let own = Vec::from_iter(fields.iter().flat_map(|it| it.lines()).filter(is_own))
                    .join("\n");
                let words = reader.read(own.as_bytes());
                let view = |part: Range<usize>| {
                    let (text, mut terms) =
                        (plain_text(own.as_bytes(), &words[part.clone()]), Vec::new());
                    collect_terms(&words[part.clone()], &mut terms);
                    let common =
                        words[part.clone()].iter().filter(|it| it.kind == WordKind::Common).count();
                    View { input, text, terms, words: part.len(), common }
                };
                // A path or a row of numbers cannot be reworded.
                let is_prose = |view: &View| {
                    view.words < 2 * view.text.split(' ').count() || !view.text.is_ascii()
                };
                Vec::from_iter(parts(&own, &words).into_iter().map(view).filter(is_prose))
            },
        );
        let views: Vec<View> = views.flatten_iter().collect();

        let mut terms = HashMap::<Term, Entry>::default();
        for (number, view) in views.iter().enumerate() {
            for term in &view.terms {
                let entry = terms.entry(*term).or_default();
                let is_counted =
                    entry.views.last().is_some_and(|it| views[*it as usize].input == view.input);
                entry.weight += f32::from(!is_counted);
                entry.views.push(number as u32);
            }
        }
        let weight = |sharers: f32| ((inputs.len() as f32 + 1.0) / (sharers + 0.5)).ln();
        terms.values_mut().for_each(|entry| entry.weight = weight(entry.weight));
        let square =
            |view: &View| view.terms.iter().map(|it| terms[it].weight.powi(2)).sum::<f32>();
        let norms = views.iter().map(|view| square(view).sqrt()).collect();
        let (words, common) =
            views.iter().fold((0, 0), |sum, it| (sum.0 + it.words, sum.1 + it.common));
        let is_english = common as f32 >= COMMON_IN_ENGLISH * words as f32;
        let longest = views.iter().map(|view| view.words).max().unwrap_or(0);
        Self { views, norms, terms, rarest: weight(1.0), is_english, longest }
    }

    /// Tells quickly whether a stretch of these words is worth comparing: it must have two words
    /// of the inputs, and not be many times as long as any of them.
    pub fn screen(&self, words: &[Word]) -> impl Fn(&Range<usize>) -> bool {
        let is_known =
            |word: &Word| word.kind != WordKind::Common && self.terms.contains_key(&word.term);
        let known = words.iter().scan(0, |sum, word| {
            *sum += u32::from(is_known(word));
            Some(*sum)
        });
        let known = Vec::from_iter([0].into_iter().chain(known));
        move |span| known[span.end] - known[span.start] >= 2 && span.len() <= 4 * self.longest
    }

    /// How rare a term is among the inputs.
    pub fn weight(&self, term: Term) -> f32 {
        self.terms.get(&term).map_or(self.rarest, |entry| entry.weight)
    }

    /// The nearest view of each of the `count` nearest inputs, the nearest first. There are none
    /// where no cosine could reach `least`.
    pub fn nearest(
        &self,
        words: &[Word],
        count: usize,
        least: f32,
        tally: &mut Tally,
    ) -> Vec<Neighbour> {
        let Tally { sums, touched, terms } = tally;
        collect_terms(words, terms);
        sums.resize(self.views.len(), 0.0);
        touched.resize(self.views.len() + 1, 0);
        let (sums, touched) = (&mut sums[..], &mut touched[..]);
        let (mut square, mut of_frequent, mut count_touched) = (0.0, 0.0, 0);
        for term in terms.iter() {
            let entry = self.terms.get(term);
            let points = entry.map_or(self.rarest, |it| it.weight).powi(2);
            square += points;
            match entry.map(|it| &it.views) {
                Some(views) if views.len() > MOST_VIEWS => of_frequent += points,
                Some(views) => {
                    for view in views {
                        let sum = &mut sums[*view as usize];
                        // Without a branch, which would be mispredicted at every other view.
                        touched[count_touched] = *view;
                        count_touched += usize::from(*sum == 0.0);
                        *sum += points;
                    }
                }
                None => {}
            }
        }
        let norm = f32::sqrt(square);
        let mut nearest = Vec::new();
        for view in touched[..count_touched].iter().map(|view| *view as usize) {
            let (sum, norms) = (std::mem::take(&mut sums[view]), self.norms[view] * norm);
            if sum + of_frequent >= least * norms {
                nearest.push(Neighbour { view, cosine: sum / norms });
            }
        }
        let by_cosine =
            |a: &Neighbour, b: &Neighbour| b.cosine.total_cmp(&a.cosine).then(a.view.cmp(&b.view));
        if nearest.len() > 4 * count {
            nearest.select_nth_unstable_by(4 * count, by_cosine);
            nearest.truncate(4 * count);
        }
        if of_frequent > 0.0 {
            for Neighbour { view, cosine } in &mut nearest {
                let shared =
                    self.views[*view].terms.iter().filter(|term| terms.binary_search(term).is_ok());
                *cosine = shared.map(|it| self.weight(*it).powi(2)).sum::<f32>()
                    / (self.norms[*view] * norm);
            }
        }
        nearest.sort_by(by_cosine);
        let mut distinct = Vec::<Neighbour>::new();
        for next in nearest.into_iter().take_while(|it| it.cosine >= least) {
            let is_new =
                distinct.iter().all(|it| self.views[it.view].input != self.views[next.view].input);
            distinct.extend((is_new && distinct.len() < count).then_some(next));
        }
        distinct
    }
}

/// The terms that carry a meaning, sorted and without repeats.
pub(super) fn collect_terms(words: &[Word], terms: &mut Vec<Term>) {
    terms.clear();
    terms.extend(words.iter().filter(|it| it.kind != WordKind::Common).map(|it| it.term));
    terms.sort_unstable();
    terms.dedup();
}

/// The whole input; its last line that is no option, which is the question after a passage or
/// before a list; and a long string in it, which is what a piece of code is to do.
fn parts(text: &str, words: &[Word]) -> Vec<Range<usize>> {
    const FEWEST_WORDS: usize = 4;
    let cut_at = |breaks: Breaks| {
        let runs = words.chunk_by(move |_, next| !next.before.has(breaks));
        let runs = runs.scan(0, |end, run| Some(std::mem::replace(end, *end + run.len())..*end));
        runs.filter(|run| run.len() >= FEWEST_WORDS)
    };
    let is_option = |line: &Range<usize>| words[line.start].before.has(Breaks::ITEM);
    let is_asked = |line: &Range<usize>| match words.get(line.end) {
        Some(next) => {
            next.before.has(Breaks::ITEM)
                || text[..next.bytes.start].trim_end().ends_with(['?', '？'])
        }
        None => text.trim_end().ends_with(['?', '？', ':', '.']),
    };
    let question = cut_at(Breaks::LINE).filter(|line| !is_option(line)).last().filter(is_asked);
    let is_quoted = |run: &Range<usize>| run.start > 0 && 4 * run.len() > words.len();
    let string = cut_at(Breaks::STRING).filter(is_quoted).max_by_key(Range::len);
    let mut parts = Vec::from_iter([Some(0..words.len()), question, string].into_iter().flatten());
    parts.retain(|part| !part.is_empty());
    parts.iter_mut().for_each(|part| part.end = part.end.min(part.start + MOST_WORDS));
    parts.dedup();
    parts
}
