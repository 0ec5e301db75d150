//! Reads a text as words, each with its stem and the kind of break before it.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rust_stemmers::{Algorithm, Stemmer};

use super::gaps::GapReader;
use super::word::{Term, Word, WordKind};
use crate::text::{first_char, is_letter, is_unspaced};

const COMMON: &str = "a an the of to in on at for from by with and or is are was were be been am do \
    does did can could would should will i me my we our you your it its this that these those there \
    what which how please s t m d ll ve re as if so any some have has had tell show give need want \
    like know get";
const UP_TO_TWENTY: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety hundred";
/// In most languages, the endings of a word come after this many letters.
const STEM_LETTERS: usize = 5;

/// Remembers the words that it has read, since a stem takes long to work out.
pub(super) struct WordReader {
    stemmer: Stemmer,
    known: HashMap<Box<str>, (Term, WordKind)>,
}

impl WordReader {
    pub fn new() -> Self {
        let common = COMMON.split(' ').map(|word| (word.into(), (term(word), WordKind::Common)));
        let numbers =
            UP_TO_TWENTY.split(' ').zip(0..).chain(TENS.split(' ').zip((30..).step_by(10)));
        let numbers = numbers
            .map(|(word, value)| (word.into(), (term(&format!("{value}")), WordKind::Number)));
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            known: common.chain(numbers).collect(),
        }
    }

    pub fn read(&mut self, raw: &[u8]) -> Vec<Word> {
        const MOST_KNOWN: usize = 1 << 17;
        if self.known.len() > MOST_KNOWN {
            *self = Self::new();
        }
        let (mut words, mut breaks) = (Vec::<Word>::new(), GapReader::default());
        let (mut at, mut spelling) = (0, String::new());
        while let Some((first, length)) = first_char(&raw[at..]) {
            if !first.is_alphanumeric() {
                at += length;
                continue;
            }
            spelling.clear();
            let end = at + spell(&raw[at..], first, &mut spelling);
            let (term, kind) = self.look_up(&spelling);
            let gap = &raw[words.last().map_or(0, |word| word.bytes.end)..at];
            let before = breaks.read(gap, &mut words);
            words.push(Word {
                bytes: at..end,
                term,
                kind,
                is_capital: first.is_uppercase(),
                before,
            });
            at = end;
        }
        words
    }

    fn look_up(&mut self, word: &str) -> (Term, WordKind) {
        if word.starts_with(char::is_numeric) {
            let shortest = match word.contains('.') {
                true => word.trim_end_matches('0').trim_end_matches('.'),
                false => word,
            };
            return (term(shortest), WordKind::Number);
        }
        if let Some(known) = self.known.get(word) {
            return *known;
        }
        let stem = match word.is_ascii() {
            true => self.stemmer.stem(word),
            false => Cow::Owned(word.chars().take(STEM_LETTERS).collect()),
        };
        *self.known.entry(word.into()).or_insert((term(&stem), WordKind::Plain))
    }
}

pub(super) fn term(stem: &str) -> Term {
    FixedState::default().hash_one(stem)
}

/// Writes the word that `raw` begins with in lower case, and returns its length in bytes.
fn spell(raw: &[u8], first: char, spelling: &mut String) -> usize {
    let next = |at: usize| first_char(&raw[at..]);
    let mut end = 0;
    if is_unspaced(first) {
        // Where no space divides the words, each character stands for itself and the next.
        end = next(0).map_or(0, |(_, length)| length);
        spelling.push(first);
        spelling.extend(next(end).map(|(c, _)| c).filter(|c| is_unspaced(*c) && is_letter(*c)));
        return end;
    }
    while let Some((c, length)) = next(end) {
        let digits_after =
            || raw[end + length..].iter().take_while(|it| it.is_ascii_digit()).count();
        match c {
            _ if first.is_numeric() && c.is_numeric() => spelling.push(c),
            '.' if first.is_numeric() && digits_after() > 0 => spelling.push(c),
            ',' if first.is_numeric() && digits_after() == 3 => {}
            _ if first.is_numeric() => break,
            'a'..='z' | 'A'..='Z' => spelling.push(c.to_ascii_lowercase()),
            _ if end == 0 || !c.is_ascii() && is_letter(c) && !is_unspaced(c) => {
                spelling.extend(c.to_lowercase());
            }
            _ => break,
        }
        end += length;
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<Term> {
        let words = WordReader::new().read(text.as_bytes());
        words.iter().filter(|it| it.kind != WordKind::Common).map(|it| it.term).collect()
    }

    #[test]
    fn the_forms_of_a_word_or_number_are_one_term() {
        for (one, other) in [
            ("Is the card charged twice?", "cards charging twice"),
            ("three, forty, 1,200.50", "3 40 1200.5"),
            ("Заказами café", r"заказов caf\u00e9"),
        ] {
            assert_eq!(terms(one), terms(other), "{one}");
        }
        assert_ne!(terms("10"), terms("1"));
        assert_eq!(terms("我要退款")[2], terms("退款吗")[0]);
    }
}
