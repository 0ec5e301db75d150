//! What rows say about whether they are eval cases at all.

use super::columns::Column;
use super::input;
use crate::evalset::read::names;
use crate::formats::{ChatRole, Value};

/// What the rows say about whether they are eval cases at all.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// The input is named as one.
    pub is_asked: bool,
    /// It is named as a question or a prompt, and not just as a text.
    pub is_question: bool,
    pub is_prose: bool,
    /// The rows are bare texts that no key calls cases, and that do not read as questions.
    pub is_bare: bool,
    /// An eval script hands it to the system.
    pub is_passed: bool,
    /// The input is the path of a file.
    pub is_a_file: bool,
    /// There is a field that only a test would have.
    pub is_graded: bool,
    /// There is one that says outright that it is the right answer.
    pub says_expected: bool,
    /// The input is named as a note about the row.
    pub is_described: bool,
    /// The rows have ids, and call themselves cases.
    pub has_case_ids: bool,
    /// There is a field for what a system gave.
    pub has_output: bool,
    /// There is a field for how a run went.
    pub has_verdict: bool,
    /// The rows show a model what to answer.
    pub teaches: bool,
    /// The rows are texts with their embeddings, and nothing grades them.
    pub is_an_index: bool,
    /// The rows are the turns of one conversation.
    pub is_a_chat: bool,
}

pub(super) fn evidence_of(columns: &[Column], rows: &[Value]) -> Evidence {
    const VERDICTS: &[&str] = &[
        "pass",
        "passed",
        "success",
        "is_correct",
        "scores",
        "response_time",
        "duration_ms",
        "run_id",
    ];
    let mut top = columns.iter().filter(|it| it.names.len() == 1 && it.coverage > 0.5);
    // A chat that a question follows is its history.
    let goes_on = top.clone().any(|it| !it.is_chat && input::weight(it) >= 3.0);
    let ends_with_answer = |it: &Column| {
        let last_role =
            |(_, chat): &(usize, &Value)| chat.items().last().and_then(Value::chat_role);
        it.is_chat
            && !(goes_on && it.name().has("history"))
            && it.cells.iter().all(|cell| last_role(cell) == Some(ChatRole::Assistant))
    };
    let lists_models = |it: &Column| {
        it.path.ends_with(".*.model") && it.names[0].ends_in("answer response output result")
    };
    // A `success` that says what is expected is a test's terms, and not how it went.
    let sets_terms =
        |outer: &Column| columns.iter().any(|it| it.is_within(&outer.path) && it.name().grades());
    let is_timing = |it: &Column| {
        it.name().begins_with("latency elapsed")
            && !it.name().has("max budget limit target threshold")
    };
    let is_an_outcome = |it: &Column| {
        let is_within = it.path.split_once('.').filter(|_| it.names[0].is("result grading"));
        it.coverage > 0.5 && is_within.is_some_and(|(_, inner)| names::is_one_of(inner, VERDICTS))
    };
    let has = |name: &str| rows.first().is_some_and(|row| row.get(name).is_some());
    Evidence {
        is_graded: top.clone().any(|it| it.name().grades()),
        has_output: columns.iter().any(lists_models)
            || top.clone().any(|it| {
                it.name().is_produced()
                    || it.name().is("score")
                    || it.name().is_a_grade()
                    || (it.name().is("model") && it.distinct > 1)
            }),
        has_verdict: columns.iter().any(is_an_outcome)
            || top.clone().any(|it| {
                (names::is_one_of(&it.path, VERDICTS) || is_timing(it)) && !sets_terms(it)
            }),
        is_an_index: top.clone().any(Column::is_vector)
            && top.clone().all(|it| it.is_vector() || !it.name().grades()),
        is_a_chat: rows.iter().all(|row| row.chat_role().is_some())
            && rows.iter().any(|row| row.chat_role() == Some(ChatRole::Assistant))
            && !top.clone().any(|it| it.name().grades()),
        teaches: top.any(|it| ends_with_answer(it) || it.name().is("completion chosen rejected"))
            || (has("instruction") && has("output")),
        ..Evidence::default()
    }
}
