//! One row of a results file, in the terms that every harness comes down to.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::sent::{Request, Sent};
use super::{Cell, Direction, Status, answer};
use crate::evalset::read::{names, read_row};
use crate::formats::{self, Value};
use crate::policy::Fields;

/// `heldout run` caches rows, without the fields that only serve to find their case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    #[serde(skip)]
    pub id: Option<String>,
    /// `Null` where the row has none; likewise `expected`.
    #[serde(skip)]
    pub input: Value,
    #[serde(skip)]
    pub expected: Value,
    /// Whether the id is a test's name, which may as well be the input.
    #[serde(skip)]
    pub id_may_be_input: bool,
    /// Whether the row may be of something else than a case, as a smoke test is.
    #[serde(skip)]
    pub is_optional: bool,
    /// The provider, prompt or filter, in as many parts as tell it from others.
    #[serde(skip)]
    pub variant: Vec<String>,
    /// What was sent to the model. It is searched and then dropped.
    #[serde(skip)]
    pub requests: Vec<Request>,
    /// What the requests held. None where the harness recorded none.
    pub sent: Option<Sent>,
    pub status: Status,
    pub prediction: Option<Answer>,
    /// All that the system said, where the prediction is only a part of that.
    pub output: Option<String>,
    /// Whether the prediction is the expected value, where a stamped file says so.
    pub is_right: Option<bool>,
    /// `pass`, `score` and the named scores. Of two with one name, the first counts.
    pub scores: Vec<RowScore>,
    pub probability: Cell,
    pub cost: Cell,
    pub latency_ms: Cell,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Text(String),
    /// A stamped file has a number in place of an answer that is no class label.
    Numbered(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowScore {
    pub name: Cow<'static, str>,
    pub cell: Cell,
    /// Where the file shows it.
    pub direction: Option<Direction>,
    /// What the field seems to be, where neither the harness nor the policy says.
    pub guess: Option<Guess>,
}

/// From the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Guess {
    /// Whether the answer is right: `correct`.
    Verdict,
    /// That, or only whether the call or one check succeeded: `success`, `json_ok`.
    Check,
    /// A score: `faithfulness`, `judge_score`.
    Metric,
    /// Some other number or boolean.
    Unexplained,
}

impl Row {
    /// A row whose harness gives the case's id, input and expected value as fields of their own.
    pub fn of(id: &Value, input: &Value, expected: &Value) -> Self {
        Self { id: id_of(id), input: input.clone(), expected: expected.clone(), ..Self::default() }
    }

    /// A row whose harness repeats the case as its file has it.
    pub fn of_case(case: &Value, fields: &Fields) -> Result<Self, String> {
        let mut content = read_row(case.clone(), fields)?.content;
        if content.input.is_empty() {
            content = read_row(case.clone(), &Fields::default())?.content;
        }
        Ok(Self {
            id: content.id,
            input: content.input,
            expected: content.expected,
            ..Self::default()
        })
    }

    pub fn predict(&mut self, output: &Value) {
        self.prediction = (*output != Value::Null).then(|| Answer::Text(answer(output).into()));
    }

    pub fn predicted_text(&self) -> Option<&str> {
        match &self.prediction {
            Some(Answer::Text(text)) => Some(text),
            Some(Answer::Numbered(_)) | None => None,
        }
    }

    pub fn score(&mut self, name: impl Into<Cow<'static, str>>, cell: Cell) {
        self.directed_score(name, cell, None);
    }

    pub fn directed_score(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        cell: Cell,
        direction: Option<Direction>,
    ) {
        self.scores.push(RowScore { name: name.into(), cell, direction, guess: None });
    }

    /// Adds a grader's score, which is also the verdict if the grader is one that only ever
    /// gives 0 or 1.
    pub fn grade(&mut self, name: &str, cell: Cell, direction: Option<Direction>) {
        const RIGHT_OR_WRONG: &[&str] = &["acc", "acc_norm", "accuracy", "exact_match", "em"];
        if names::is_one_of(name, RIGHT_OR_WRONG) {
            self.score("pass", cell.as_verdict());
        }
        self.directed_score(name.to_owned(), cell, direction);
    }

    pub fn errored_if(&mut self, errored: bool) {
        if errored {
            self.status = Status::Errored;
        }
    }
}

/// The value that a path of keys leads to, or `Null`.
pub fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').try_fold(value, Value::get).unwrap_or(&Value::Null)
}

pub fn id_of(value: &Value) -> Option<String> {
    value.scalar().map(names::trim).filter(|id| !id.is_empty()).map(str::to_owned)
}

/// A number or a boolean that a harness wrote as a score. Anything else is a grader that failed.
pub fn score(value: &Value) -> Cell {
    match value {
        Value::Bool(passed) => Cell::from(*passed),
        _ => formats::number(value, false).map_or(Cell::Failed, Cell::of),
    }
}

/// A cost or a time, which a harness may leave out.
pub fn measure(value: &Value, scale: f64) -> Cell {
    score(value).value().map_or(Cell::Absent, |value| Cell::Value(value * scale))
}

/// Which way a score is better, as its verdict against a threshold shows.
pub fn direction(score: Cell, threshold: Cell, passed: bool) -> Option<Direction> {
    let (score, threshold) = (score.value()?, threshold.value()?);
    let is_higher = (score > threshold) == passed;
    (score != threshold).then_some(if is_higher { Direction::Higher } else { Direction::Lower })
}

/// The parameter of a test: `T-1` of `test_route[T-1]`. Vitest puts it in quotes.
pub fn parameter(name: &str) -> Option<(&str, &str)> {
    let (function, parameter) = name.strip_suffix(']')?.split_once('[')?;
    let unquoted = |quote| parameter.strip_prefix(quote)?.strip_suffix(quote);
    Some((function, unquoted('\'').or_else(|| unquoted('"')).unwrap_or(parameter)))
}
