//! Which lines of a plain list of questions are its headings.

use super::columns::is_question;
use crate::formats::Record;

#[derive(Default)]
pub struct Lines {
    pub headings: Vec<String>,
    /// Whether any other line may be no case.
    pub has_odd_ones: bool,
}

/// Among sentences, a heading is no sentence, and it is marked as one or begins a paragraph of them.
pub fn sort(records: &[Record]) -> Lines {
    let texts: Vec<_> = records.iter().map(|it| it.value.prose()).collect();
    let count = |test: fn(&str) -> bool| texts.iter().filter(|text| test(text)).count();
    let begins_a_paragraph =
        |at: usize| at == 0 || records[at].place.number > records[at - 1].place.number + 1;
    let odd = (0..texts.len()).filter(|&at| !is_sentence(&texts[at]));
    let is_place_telling = 2 * count(is_sentence) > texts.len()
        && !(0..texts.len()).all(begins_a_paragraph)
        && odd.clone().all(|at| begins_a_paragraph(at) || is_marked(&texts[at]));
    let (headings, others): (Vec<_>, Vec<_>) = odd.partition(|&at| {
        let is_followed = texts.get(at + 1).is_some_and(|next| is_sentence(next));
        is_marked(&texts[at]) || (is_place_telling && is_followed)
    });
    if 2 * headings.len() > texts.len() {
        return Lines::default();
    }
    let is_of_questions = 4 * count(is_question) > texts.len();
    Lines {
        headings: headings.into_iter().map(|at| texts[at].to_string()).collect(),
        has_odd_ones: is_of_questions && !others.is_empty(),
    }
}

fn is_sentence(text: &str) -> bool {
    is_question(text) || text.trim_end_matches(['"', '”']).ends_with(['.', '。', '!', '！'])
}

/// As `Refunds:`, `--- Refunds ---` and `[Refunds]` are.
fn is_marked(text: &str) -> bool {
    text.ends_with([':', '：'])
        || (text.starts_with(['-', '=', '*', '[']) && text.ends_with(['-', '=', '*', ']']))
}
