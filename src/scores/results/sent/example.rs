//! Tells whether a case was sent as its own worked example.
//!
//! Every request holds its case once, as the question. A second copy is no example either if a
//! template repeats the question, or if a tool echoes it. It is one if the answer comes with it.

use memchr::memmem;

use super::request::{Message, Request};
use crate::evalset::Content;
use crate::evalset::read::names;
use crate::formats::ChatRole;
use crate::text::{Normalizer, unescape};

/// An example has its answer within this many bytes after its input.
const REACH: usize = 300;
/// A long answer is known by this many letters.
const LONG_ANSWER: usize = 60;
/// A value with this many words is a text of its own, and no name or tag.
const TEXT_WORDS: usize = 5;
/// What examples call the answer, besides the names of a case's fields.
const ANSWER_LABELS: [&str; 5] = ["a", "output", "response", "assistant", "reply"];

/// A place where the question stands.
struct Asking {
    /// The position of its message in the request.
    message: usize,
    /// The rest of the message, up to the next copy.
    after: String,
}

/// `question` is the longest text that the case asks with.
pub(super) fn is_in(requests: &[Request], question: &str, case: &Content) -> bool {
    let (question, answer) = (letters(question), letters(&case.expected.prose()));
    if question.is_empty() || answer.is_empty() {
        return false;
    }
    let reach = REACH + case.input.prose().len() + case.expected.prose().len();
    let own = letters(&format!("{} {}", case.input.prose(), case.expected.prose()));
    let label = |it: &Asking| label_of(same_record(&it.after, &own), &answer).map(is_answer_label);
    let mut earlier: &[Message] = &[];
    for (number, request) in requests.iter().enumerate() {
        // After the messages of the request before, the assistant's are what the model itself said.
        let resent = if number > 0 && request.starts_with(earlier) { earlier.len() } else { 0 };
        let has_answer = |it: &Message| memmem::find(&letters(&it.text), &answer).is_some();
        let new = &request[resent..];
        if resent > 0 && new.iter().any(|it| it.role == ChatRole::Assistant && has_answer(it)) {
            return false;
        }
        let askings = askings(request, &question, reach);
        let is_asked_later =
            || requests[1..].iter().any(|it| !self::askings(it, &question, 0).is_empty());
        let is_example = match &askings[..] {
            [] => false,
            [only] => number == 0 && label(only) == Some(true) && is_asked_later(),
            [first, later @ ..] => {
                label(first).is_some()
                    || resent == 0
                        && is_answered_in_turn(request, first, &askings[askings.len() - 1])
                    || later.iter().any(|it| label(it) == Some(true))
            }
        };
        if is_example {
            return true;
        }
        earlier = request;
    }
    false
}

fn letters(text: &str) -> Vec<u8> {
    Normalizer::default().normalize(text.as_bytes()).symbols.to_vec()
}

fn askings(request: &[Message], question: &[u8], reach: usize) -> Vec<Asking> {
    let (mut normalizer, mut askings) = (Normalizer::default(), Vec::new());
    for (position, message) in
        request.iter().enumerate().filter(|(_, it)| it.role != ChatRole::Assistant)
    {
        let text = normalizer.normalize(message.text.as_bytes());
        let copies = memmem::find_iter(text.symbols, question)
            .map(|at| text.bytes_of(&(at..at + question.len())));
        let copies = Vec::from_iter(copies);
        askings.extend(copies.iter().enumerate().map(|(number, copy)| {
            let end = copies.get(number + 1).map_or(text.raw.len(), |next| next.start);
            Asking {
                message: position,
                after: unescape(&text.raw[copy.end..end.min(copy.end + reach).max(copy.end)]),
            }
        }));
    }
    askings
}

/// Whether the first copy is set out as the last one is, but goes on where that one leaves off:
/// after a cue such as `Answer:`, or in a turn of the assistant. The answer may be in any form.
fn is_answered_in_turn(request: &[Message], first: &Asking, last: &Asking) -> bool {
    let cue = last.after.trim_end();
    let rest = first.after.strip_prefix(cue).map(|rest| rest.trim_start_matches(' '));
    let has_reply = request.get(first.message + 1).is_some_and(|it| it.role == ChatRole::Assistant);
    let is_question = |it: &Asking| request[it.message].role == ChatRole::User;
    let is_last = last.message + 1 == request.len();
    is_last
        && is_question(last)
        && match rest {
            Some(rest) if rest.trim().is_empty() => {
                is_question(first) && has_reply && last.message > first.message
            }
            Some(rest) => cue.ends_with(':') && !rest.starts_with('\n'),
            None => false,
        }
}

/// What follows a copy, up to a list of records or a text that the case does not have. An answer
/// after that belongs to something else, such as a hit for the question.
fn same_record<'t>(after: &'t str, case: &[u8]) -> &'t str {
    let mut end = 0;
    for piece in after.split_inclusive(['\n', '"', '{']) {
        let value = piece.split_once(": ").map_or(piece, |(_, value)| value);
        let is_other_text = value.split_whitespace().count() >= TEXT_WORDS && {
            let value = letters(value);
            memmem::find(case, &value[..value.len().min(LONG_ANSWER)]).is_none()
        };
        let opens_list = piece
            .strip_suffix('{')
            .is_some_and(|_| after[..end + piece.len() - 1].trim_end().ends_with('['));
        if is_other_text || opens_list {
            break;
        }
        end += piece.len();
    }
    &after[..end]
}

/// The word before the answer, where a text has the answer as a value: `Label: billing`,
/// `"output": "billing"`, `-> billing`. One label among several in a list is no value.
fn label_of<'t>(text: &'t str, answer: &[u8]) -> Option<&'t str> {
    text.match_indices([':', '=', '>', '|', '\t', '→', '：']).find_map(|(at, mark)| {
        let value = text[at + mark.len()..].trim_start_matches([' ', '"', '\'', '[', '*', '>']);
        let is_answer = match answer.get(..LONG_ANSWER) {
            Some(start) => letters(value).starts_with(start),
            None => {
                let mut ends = value
                    .match_indices(['\n', '"', '<', '|'])
                    .map(|(end, _)| end)
                    .chain([value.len()]);
                ends.any(|end| letters(&value[..end]) == answer) && !value.starts_with('\n')
            }
        };
        let label = text[..at].trim_end_matches(|c: char| !c.is_alphanumeric());
        label.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|_| is_answer)
    })
}

fn is_answer_label(word: &str) -> bool {
    names::is_one_of(word, &ANSWER_LABELS) || names::is_one_of(word, names::EXPECTED)
}
