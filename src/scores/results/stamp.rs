//! Stamped results: a header line that says what they are of, then a line for each run.
//!
//! Users keep these files, and docs/results.md defines them. A change needs a new format number.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Result, anyhow, bail, ensure};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::collect::Collector;
use super::row::{Answer, Row, measure, score};
use super::source::Source;
use super::{About, Cell, Prediction, Results, ResultsProblem, Scope, Sent, Status};
use crate::evalset::CaseSet;
use crate::formats::Value;
use crate::project::own_files::STAMP_START;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub set: String,
    pub version: Option<u64>,
    pub hash: String,
    pub commit: Option<String>,
    /// The fingerprint of the `watch` files.
    pub watch: Option<String>,
    /// The harness's own file, from the policy's folder, if it was recorded from the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Stamp {
    pub fn of(set: &CaseSet) -> Self {
        Self {
            set: set.name.clone(),
            version: set.version,
            hash: set.hash.clone(),
            commit: None,
            watch: None,
            source: None,
        }
    }

    /// The stamp at the start of a file, if it has one.
    pub fn read(mut file: impl BufRead) -> Option<Self> {
        file.fill_buf().ok()?.starts_with(STAMP_START.as_bytes()).then_some(())?;
        serde_json::from_str(&file.lines().next()?.ok()?).ok()
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// The format number.
    heldout_results: u32,
    #[serde(flatten)]
    stamp: Stamp,
    /// How many lines follow, so that a file that was cut short shows.
    rows: usize,
    /// How many rows of held-out cases were left out.
    dropped: usize,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    about: BTreeMap<String, About>,
}

#[derive(Serialize)]
struct Line<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'a str>,
    /// Null where the grader failed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    scores: BTreeMap<&'a str, Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prediction: Option<StoredPrediction<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    right: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent: Option<&'a Sent>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum StoredPrediction<'a> {
    Label(&'a str),
    /// Stands for any other answer. Equal answers in one file have equal numbers.
    Other(usize),
}

impl Results {
    /// The bytes of a stamped file, or why these results are not a whole run of `set`.
    pub fn stamp(
        &self,
        set: &CaseSet,
        stamp: &Stamp,
        scope: Scope,
    ) -> Result<Vec<u8>, Vec<ResultsProblem>> {
        let problems = self.problems(set, scope);
        if !problems.is_empty() {
            return Err(problems);
        }
        let runs = &self.runs;
        let split_of = |run: &super::Run| set.cases[run.case as usize].split;
        let rows = runs.all.iter().filter(|run| scope.includes(split_of(run))).count();
        let dropped = self.dropped + runs.all.len() - rows;

        // The name of a score that only held-out cases have may be a rubric's text.
        let open = runs.all.iter().enumerate().filter(|(_, run)| split_of(run).is_open());
        let names: HashSet<_> = runs
            .scores
            .iter()
            .filter(|(name, column)| {
                ["pass", "score"].contains(&name.as_str())
                    || open.clone().any(|(run, _)| column.get(run) != Cell::Absent)
            })
            .map(|(name, _)| name)
            .collect();
        let mut about = runs.about.clone();
        about.retain(|name, _| names.contains(name));
        let mut bytes = Vec::new();
        let header = Header { heldout_results: FORMAT, stamp: stamp.clone(), rows, dropped, about };
        write_line(&mut bytes, &header);

        let mut others = HashMap::default();
        for (position, case) in
            set.cases.iter().enumerate().filter(|(_, c)| scope.includes(c.split))
        {
            for (index, run) in runs.of(position) {
                let scores = runs.scores.iter().filter(|(name, _)| names.contains(name));
                let cells = scores.map(|(name, column)| (name.as_str(), column.get(index)));
                let next = others.len();
                let line = Line {
                    id: &case.id,
                    status: match run.status {
                        Status::Ran => None,
                        Status::Errored => Some("error"),
                        Status::Skipped => Some("skipped"),
                    },
                    scores: cells
                        .filter(|(_, cell)| *cell != Cell::Absent)
                        .map(|(name, cell)| (name, cell.value()))
                        .collect(),
                    prediction: run.prediction.map(|prediction| match prediction {
                        Prediction::Label(label) => {
                            StoredPrediction::Label(self.classes.name(label.into()))
                        }
                        Prediction::Other(hash) => {
                            StoredPrediction::Other(*others.entry(hash).or_insert(next))
                        }
                    }),
                    right: runs.right.get(index).value().map(|right| right > 0.0),
                    probability: runs.probability.get(index).value(),
                    cost: runs.cost.get(index).value(),
                    latency_ms: runs.latency_ms.get(index).value(),
                    sent: runs.sent.get(&index),
                };
                write_line(&mut bytes, &line);
            }
        }
        Ok(bytes)
    }
}

fn write_line(bytes: &mut Vec<u8>, line: &impl Serialize) {
    serde_json::to_writer(&mut *bytes, line).expect("text keys and numbers always serialise");
    bytes.push(b'\n');
}

const RECORD_AGAIN: &str = "Record the results again";

pub(super) fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    let file = source.file;
    let damaged = || anyhow!("{file}: the stamp on its first line is damaged. {RECORD_AGAIN}");
    let mut values = serde_json::Deserializer::from_str(&source.text).into_iter();
    let header: serde_json::Value = values.next().and_then(Result::ok).ok_or_else(damaged)?;
    if header["heldout_results"].as_u64().ok_or_else(damaged)? > FORMAT.into() {
        bail!("{file}: these results are in a newer format than {FORMAT}. Upgrade heldout");
    }
    let Header { stamp, rows, dropped, about, .. } =
        serde_json::from_value(header).map_err(|_| damaged())?;
    if !collector.stamp(stamp, dropped, about) {
        return Ok(());
    }
    let mut lines = 0;
    source.for_each_row(|line| {
        lines += 1;
        if lines == 1 { Ok(()) } else { collector.take(Ok(row_of(line.value)), &line.place) }
    })?;
    ensure!(
        lines - 1 == rows,
        "{file}: it was stamped with {rows} rows and has {}, so it was cut short or edited. \
         {RECORD_AGAIN}",
        lines - 1
    );
    Ok(())
}

fn row_of(line: Value) -> Row {
    let mut row = Row::default();
    let Value::Object(fields) = line else { return row };
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("id", Value::Text(id)) => row.id = Some(id),
            ("status", status) if status.scalar() == Some("skipped") => {
                row.status = Status::Skipped
            }
            ("status", _) => row.status = Status::Errored,
            ("scores", Value::Object(scores)) => {
                scores.into_iter().for_each(|(name, value)| row.score(name, score(&value)));
            }
            ("prediction", Value::Text(label)) => row.prediction = Some(Answer::Text(label)),
            ("prediction", Value::Number(number)) => {
                row.prediction = number.parse().ok().map(Answer::Numbered)
            }
            ("right", Value::Bool(is_right)) => row.is_right = Some(is_right),
            ("probability", value) => row.probability = measure(&value, 1.0),
            ("sent", sent) => {
                let is_set = |key| sent.get(key) == Some(&Value::Bool(true));
                let ids = sent.get("held_out").into_iter().flat_map(Value::leaves);
                let held_out = ids.map(str::to_owned).collect();
                row.sent = Some(Sent {
                    held_out,
                    own_example: is_set("own_example"),
                    partial: is_set("partial"),
                });
            }
            ("cost", value) => row.cost = measure(&value, 1.0),
            ("latency_ms", value) => row.latency_ms = measure(&value, 1.0),
            _ => {}
        }
    }
    row
}
