//! The runs of a results file, each paired with its case and stripped of all text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sent::Sent;
use crate::scores::stats::case_mean;

/// One number of a run, or of a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// The metric does not apply.
    #[default]
    Absent,
    /// It applies, but the run or its grader failed.
    Failed,
    Value(f64),
}

impl Cell {
    /// Python writes NaN for a score that it could not compute.
    pub fn of(number: f64) -> Self {
        if number.is_nan() { Self::Failed } else { Self::Value(number) }
    }

    pub fn value(self) -> Option<f64> {
        match self {
            Self::Value(value) => Some(value),
            Self::Absent | Self::Failed => None,
        }
    }

    /// A pass for full marks, and a fail for less.
    pub fn as_verdict(self) -> Self {
        self.value().map_or(self, |value| (value >= 1.0).into())
    }
}

impl From<bool> for Cell {
    fn from(passed: bool) -> Self {
        Self::Value(passed.into())
    }
}

/// Which way a score is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Higher,
    Lower,
}

/// What a file shows about one of its scores, beside the values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub better: Option<Direction>,
    /// The file does not say which field is the verdict, and it may be this one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Ran,
    Errored,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Prediction {
    /// The position of a label among the set's `Classes`.
    Label(u8),
    /// Any other answer, as a number that equal answers share.
    Other(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The position of the case in its set.
    pub case: u32,
    pub status: Status,
    pub prediction: Option<Prediction>,
}

/// A cell for each run, in half the space: no value is infinite or NaN, so those stand for the
/// other two kinds. It may end early, and the rest are absent.
#[derive(Clone, Debug, Default)]
pub struct Column(Vec<f64>);

impl Column {
    pub(super) fn set(&mut self, run: usize, cell: Cell) {
        if cell != Cell::Absent {
            self.0.resize(self.0.len().max(run + 1), f64::INFINITY);
            self.0[run] = cell.value().unwrap_or(f64::NAN);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_binary(&self) -> bool {
        let mut values = self.0.iter().filter(|x| x.is_finite()).peekable();
        values.peek().is_some() && values.all(|x| *x == 0.0 || *x == 1.0)
    }

    pub fn get(&self, run: usize) -> Cell {
        self.0.get(run).filter(|x| !x.is_infinite()).map_or(Cell::Absent, |x| Cell::of(*x))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub(super) all: Vec<Run>,
    /// `pass`, `score` and the named scores.
    pub scores: BTreeMap<String, Column>,
    pub about: BTreeMap<String, About>,
    /// Whether the prediction is the expected value, for runs that have scores but no sure verdict.
    pub right: Column,
    pub probability: Column,
    pub cost: Column,
    pub latency_ms: Column,
    /// What the requests of a run held, by the run's position.
    pub sent: BTreeMap<usize, Sent>,
    /// The positions of the runs, by case, and where in them each case starts.
    order: Vec<u32>,
    starts: Vec<u32>,
}

impl Runs {
    /// Makes the runs of each case findable, once all are there.
    pub(super) fn index(&mut self, cases: usize) {
        self.order = (0..self.all.len() as u32).collect();
        self.order.sort_by_key(|run| self.all[*run as usize].case);
        self.starts = vec![0; cases + 1];
        for run in &self.all {
            self.starts[run.case as usize + 1] += 1;
        }
        for case in 0..cases {
            self.starts[case + 1] += self.starts[case];
        }
    }

    /// The repeats of a case, each with its position in the columns.
    pub fn of(&self, case: usize) -> impl ExactSizeIterator<Item = (usize, &Run)> + Clone {
        let repeats = &self.order[self.starts[case] as usize..self.starts[case + 1] as usize];
        repeats.iter().map(|run| (*run as usize, &self.all[*run as usize]))
    }

    /// The mean over a case's repeats of what `cell` gives for each.
    pub fn mean(&self, case: usize, cell: impl Fn(usize, &Run) -> Cell) -> Cell {
        let cells = self.of(case).map(|(position, run)| match run.status {
            Status::Ran => cell(position, run),
            Status::Errored | Status::Skipped => Cell::Failed,
        });
        let mut cells = cells.filter(|cell| *cell != Cell::Absent).map(Cell::value).peekable();
        match cells.peek() {
            None => Cell::Absent,
            Some(_) => case_mean(cells).map_or(Cell::Failed, Cell::Value),
        }
    }

    pub fn cell(&self, column: &Column, case: usize) -> Cell {
        self.mean(case, |run, _| column.get(run))
    }

    pub fn score(&self, name: &str, case: usize) -> Cell {
        self.scores.get(name).map_or(Cell::Absent, |column| self.cell(column, case))
    }
}
