//! What is measured of a case and a segment, to tell a rewording from a text on the same subject.
//!
//! `accuracy/fit_reworded.py` fits the weights. Fix a wrong verdict with a feature here or with data
//! there, never with a special case.

use foldhash::HashSet;

use super::index::{Tally, WordIndex};
use super::reader::{WordReader, term};
use super::shortlist::Segment;
use super::word::{Breaks, Term, Word, WordKind};

/// A feature's name, as `--reveal` shows it, and how it is measured.
type Feature = (&'static str, fn(&Pair) -> f32);

pub(super) const FEATURES: [Feature; 18] = [
    ("rare words shared", |it| it.segment.cosine.ln()),
    ("letters shared", |it| dice(&it.case.trigrams, &it.text.trigrams)),
    ("numbers shared", |it| {
        (it.case.numbers.intersection(&it.text.numbers).count() as f32).ln_1p()
    }),
    ("words shared that no other case has", |it| it.own_words_kept()),
    ("length", |it| (it.case.terms.len().min(it.text.terms.len()).clamp(1, 30) as f32).ln()),
    // A rewording brings synonyms. Another example brings the words of other cases.
    ("new words", |it| it.new_words()),
    // Where texts are much alike anyway, likeness says little.
    ("as like another case", |it| it.rivals.first().map_or(0.0, |(_, cosine)| *cosine)),
    ("other texts as like the case", |it| it.runners_up),
    // A copy of a template keeps the order of its words, and the search for copies has judged it.
    ("phrases kept", |it| dice(&it.case.bigrams, &it.text.bigrams)),
    ("names or numbers changed", |it| {
        let changed = it.case.facts_not_in(&it.text) + it.text.facts_not_in(&it.case);
        (changed as f32 / it.case.words.sqrt()).min(1.0)
    }),
    ("negated", |it| (it.case.is_negated != it.text.is_negated).into()),
    ("another length", |it| {
        (it.case.words / it.text.words).ln().abs() * (30.0 / it.case.words).min(1.0)
    }),
    // Documents and code have the words of a case without asking what it asks.
    ("no end of a sentence", |it| (it.case.has_end && !it.text.has_end).into()),
    ("a part of a paragraph", |it| (!it.segment.is_whole).into()),
    ("a statement in a paragraph", |it| {
        (!it.segment.is_whole && it.case.asks && !it.text.asks).into()
    }),
    ("code", |it| (it.text.symbols - it.case.symbols).clamp(0.0, 1.0)),
    // Many people ask the same everyday things.
    ("an everyday request", |it| (it.case.is_personal && it.text.is_personal).into()),
    // Words that any sentence has are known only in English.
    ("not English", |it| 1.0 - (6.0 * it.case.common).min(1.0)),
];

const ASKING: &str = "what which who whom whose when where why how is are was were do does did can \
    could would should will please tell show give";
const PERSONAL: &str = "i my me we our us";
const NEGATING: &str = "not no never without t nor except";

/// A view of a case, and a segment.
pub(super) struct Pair<'a> {
    index: &'a WordIndex,
    segment: &'a Segment,
    case: Side,
    text: Side,
    /// The views of other inputs that are nearest to the segment, each with its cosine.
    pub rivals: Vec<(usize, f32)>,
    runners_up: f32,
}

impl<'a> Pair<'a> {
    /// `shortlist` has all the segments that were kept for the case.
    pub fn new(
        index: &'a WordIndex,
        segment: &'a Segment,
        shortlist: &[Segment],
        (reader, tally): &mut (WordReader, Tally),
    ) -> Self {
        const RIVALS: usize = 3;
        let view = &index.views[segment.view];
        let words = reader.read(segment.text.as_bytes());
        let nearest = index.nearest(&words, RIVALS + 1, 0.0, tally).into_iter();
        let rivals = nearest.filter(|it| index.views[it.view].input != view.input).take(RIVALS);
        // The best two may be rewordings as well, and must not hide each other.
        let others = shortlist.iter().filter(|other| other.places != segment.places);
        let mut others = Vec::from_iter(others.map(|it| it.cosine).chain([0.1; 5]));
        others.sort_by(|a, b| b.total_cmp(a));
        Self {
            index,
            segment,
            case: Side::of(&view.text, &reader.read(view.text.as_bytes())),
            text: Side::of(&segment.text, &words),
            rivals: rivals.map(|it| (it.view, it.cosine)).collect(),
            runners_up: others[2..5].iter().sum::<f32>() / 3.0,
        }
    }

    fn weight<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> f32 {
        terms.map(|term| self.index.weight(*term)).sum()
    }

    fn own_words_kept(&self) -> f32 {
        let is_own = |term: &&Term| {
            self.rivals
                .iter()
                .all(|(view, _)| self.index.views[*view].terms.binary_search(term).is_err())
        };
        let own = || self.case.terms.iter().filter(is_own);
        (self.weight(own().filter(|it| self.text.has(it))) + 0.1) / (self.weight(own()) + 1.0)
    }

    fn new_words(&self) -> f32 {
        let is_new =
            |it: &&Term| !self.case.has(it) && self.index.weight(**it) >= self.index.rarest;
        self.weight(self.text.terms.iter().filter(is_new))
            / (self.weight(self.text.terms.iter()) + 0.01)
    }
}

/// One text of a pair.
struct Side {
    words: f32,
    /// Sorted, without repeats.
    terms: Vec<Term>,
    numbers: HashSet<Term>,
    names: HashSet<Term>,
    bigrams: HashSet<[Term; 2]>,
    trigrams: HashSet<[char; 3]>,
    /// For each word: how many are common ones, and how many marks are not those of prose.
    common: f32,
    symbols: f32,
    has_end: bool,
    asks: bool,
    is_personal: bool,
    is_negated: bool,
}

impl Side {
    fn of(text: &str, words: &[Word]) -> Self {
        let is_one_of = |list: &str, word: &Word| {
            let spelling = text.get(word.bytes.clone()).unwrap_or_default();
            list.split(' ').any(|known| known.eq_ignore_ascii_case(spelling))
        };
        let has = |list| words.iter().any(|word| is_one_of(list, word));
        let mut terms = Vec::new();
        super::index::collect_terms(words, &mut terms);
        // "One" and "no" are as often an article as a number.
        let is_number =
            |it: &&Word| it.kind == WordKind::Number && ![term("0"), term("1")].contains(&it.term);
        let is_name =
            |it: &&Word| it.kind == WordKind::Plain && it.is_capital && it.before == Breaks::NONE;
        let letters = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        let letters =
            letters.flat_map(|word| word.chars().flat_map(char::to_lowercase).chain([' ']));
        let letters = Vec::from_iter([' '].into_iter().chain(letters));
        let symbols = text.chars().filter(|c| c.is_ascii_punctuation() && !",.?!'-$%".contains(*c));
        let (count, is_personal) = (words.len().max(1) as f32, has(PERSONAL));
        Self {
            words: count,
            terms,
            numbers: words.iter().filter(is_number).map(|it| it.term).collect(),
            names: words.iter().skip(1).filter(is_name).map(|it| it.term).collect(),
            bigrams: words.array_windows().map(|[a, b]| [a.term, b.term]).collect(),
            trigrams: letters.array_windows().copied().collect(),
            common: words.iter().filter(|it| it.kind == WordKind::Common).count() as f32 / count,
            symbols: symbols.count() as f32 / count,
            has_end: text.ends_with(['.', '?', '!', ':', '。', '？', '！']),
            asks: is_personal
                || text.contains(['?', '？'])
                || words.first().is_some_and(|it| is_one_of(ASKING, it)),
            is_personal,
            is_negated: has(NEGATING),
        }
    }

    fn has(&self, term: &Term) -> bool {
        self.terms.binary_search(term).is_ok()
    }

    /// How many of its names and numbers the other text lacks.
    fn facts_not_in(&self, other: &Self) -> usize {
        self.names.union(&self.numbers).filter(|term| !other.has(term)).count()
    }
}

fn dice<T: Eq + std::hash::Hash>(a: &HashSet<T>, b: &HashSet<T>) -> f32 {
    2.0 * a.intersection(b).count() as f32 / (a.len() + b.len()).max(1) as f32
}
