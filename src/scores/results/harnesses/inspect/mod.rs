//! Inspect's logs: `.json`, and `.eval`, which is a zip with a member for each sample.

mod requests;

use std::io::Cursor;

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use zip::ZipArchive;

use super::Harness;
use crate::formats::{Record, Value, decode, json, limits};
use crate::scores::results::collect::Collector;
use crate::scores::results::row::{Row, at, id_of, measure, score};
use crate::scores::results::source::{Shape, Source};
use crate::scores::results::{Cell, Direction, Status};
use crate::text::{Place, Unit, code};

pub const HARNESS: Harness = Harness { wrote, read };

fn wrote(source: &Source) -> bool {
    let is_workbook = || {
        let archive = ZipArchive::new(Cursor::new(source.bytes));
        archive.is_ok_and(|archive| archive.index_for_name("[Content_Types].xml").is_some())
    };
    source.has(&["status", "eval"]) || (source.shape == Shape::Zip && !is_workbook())
}

fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    // The header says which scorer is the headline, and it may come last.
    let mut samples = Vec::new();
    let take = |Record { value, place }| {
        samples.push((Sample::new(&value), place));
        Ok(())
    };
    let header = match source.shape {
        Shape::Zip => read_archive(source, take)?,
        _ => source.for_each_at(&["samples"], take)?,
    };
    ensure!(
        *at(&header, "eval.config.log_samples") != Value::Bool(false),
        "{}: this log has no samples. Run Inspect without `--no-log-samples`",
        source.file
    );
    if at(&header, "status").scalar() != Some("success") {
        collector.abort();
    }
    let headline = Headline::of(&header, samples.iter().map(|(sample, _)| sample));
    let mut rows: Vec<_> =
        samples.into_iter().map(|(it, place)| (headline.row(it), place)).collect();
    if let Some(reducer) = headline.reducer.as_deref().filter(|reducer| *reducer != "mean") {
        rows = reduce_epochs(rows, reducer).ok_or_else(|| {
            anyhow!(
                "{}: the epochs are combined by {}, which heldout does not know. Use one of Inspect's own reducers",
                source.file,
                code(reducer)
            )
        })?;
    }
    rows.into_iter().try_for_each(|(row, place)| collector.take(Ok(row), &place))
}

/// Returns the header, which a log that is still being written lacks.
fn read_archive(source: &Source, mut take: impl FnMut(Record) -> Result<()>) -> Result<Value> {
    let file = source.file;
    let damaged = || anyhow!("{file}: this is not a whole Inspect log. Run the eval again");
    let mut archive = ZipArchive::new(Cursor::new(source.bytes)).map_err(|_| damaged())?;
    let limit = limits::UnpackLimit::in_memory(source.bytes.len());
    let mut header = Value::Null;
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(|_| damaged())?;
        let is_header = member.name_raw() == b"header.json";
        let is_sample = member.is_file() && member.name_raw().starts_with(b"samples/");
        if !is_header && !is_sample {
            continue;
        }
        let mut bytes = Vec::new();
        limit.unpack(member, &mut bytes).map_err(|error| match error {
            limits::UnpackError::Damaged => damaged(),
            limits::UnpackError::TooBig => anyhow!("{file}: {}", limits::TOO_BIG),
        })?;
        // A member's name holds the sample's id, which may be its input.
        let part = format!("member {}", index + 1);
        let value = json::parse(&format!("{file} ({part})"), &decode(&bytes))?;
        if is_header {
            header = value;
        } else {
            let place = Place { part: Some(part.into()), unit: Unit::Line, number: 1 };
            take(Record { value, place })?;
        }
    }
    Ok(header)
}

struct Sample {
    row: Row,
    /// Each scorer's value, and the answer that it found in the output.
    scores: Vec<(String, Value, Value)>,
}

impl Sample {
    fn new(sample: &Value) -> Self {
        let mut row = Row::of(at(sample, "id"), at(sample, "input"), at(sample, "target"));
        if let Some(choices) = sample.get("choices").filter(|choices| !choices.is_empty()) {
            let parts =
                [("question", std::mem::take(&mut row.input)), ("choices", choices.clone())];
            row.input = Value::Object(parts.map(|(name, part)| (name.to_owned(), part)).into());
        }
        row.errored_if(!at(sample, "error").is_empty());
        row.predict(at(sample, "output.completion"));
        row.requests = requests::of_sample(sample);
        let usage = at(sample, "model_usage").fields().iter();
        let costs = usage.filter_map(|(_, model)| measure(at(model, "total_cost"), 1.0).value());
        row.cost = costs.reduce(|a, b| a + b).map_or(Cell::Absent, Cell::Value);
        row.latency_ms = measure(at(sample, "working_time"), 1000.0);
        let scores = at(sample, "scores").fields().iter().map(|(scorer, result)| {
            (scorer.clone(), at(result, "value").clone(), at(result, "answer").clone())
        });
        Self { row, scores: scores.collect() }
    }
}

/// The score that Inspect itself shows first.
struct Headline {
    scorer: Option<String>,
    /// Its key, where the scorer gives an object.
    key: Option<String>,
    reducer: Option<String>,
}

impl Headline {
    fn of<'a>(header: &Value, mut samples: impl Iterator<Item = &'a Sample>) -> Self {
        let first = |path| at(header, path).items().first().unwrap_or(&Value::Null);
        let declared = Some(at(header, "results.headline")).filter(|it| !it.is_empty());
        let score = declared.unwrap_or(first("results.scores"));
        let first_in_samples = || samples.find_map(|it| Some(it.scores.first()?.0.clone()));
        let scorer =
            id_of(at(score, "scorer")).or_else(|| id_of(at(first("eval.scorers"), "name")));
        Self {
            scorer: scorer.or_else(first_in_samples),
            key: id_of(at(score, "score")).or_else(|| id_of(at(score, "name"))),
            reducer: id_of(at(score, "reducer"))
                .or_else(|| id_of(first("eval.config.epochs_reducer"))),
        }
    }

    fn row(&self, Sample { mut row, scores }: Sample) -> Row {
        let own = scores.iter().find(|(scorer, ..)| Some(scorer) == self.scorer.as_ref());
        // A sample that the scorer passed over is not for a comparison of texts to judge.
        row.errored_if(own.is_none() && self.scorer.is_some());
        if let Some((_, value, answer)) = own {
            match self.key.as_deref().and_then(|key| value.get(key)).unwrap_or(value) {
                Value::Object(_) | Value::List(_) => {}
                value @ Value::Number(_) => row.score("score", grade(value)),
                value => row.score("pass", grade(value).as_verdict()),
            }
            if !answer.is_empty() {
                row.output = row.predicted_text().map(str::to_owned);
                row.predict(answer);
            }
        }
        for (scorer, value, _) in scores {
            let mut add = |name: String, value: &Value| {
                let is_verdict = matches!(value.scalar(), Some("C" | "P" | "I"));
                row.directed_score(name, grade(value), is_verdict.then_some(Direction::Higher));
            };
            match &value {
                Value::Object(parts) => {
                    parts.iter().for_each(|(key, x)| add(format!("{scorer}.{key}"), x))
                }
                Value::List(parts) => {
                    (1..).zip(parts).for_each(|(n, x)| add(format!("{scorer}.{n}"), x))
                }
                _ => add(scorer, &value),
            }
        }
        row
    }
}

/// One row for each sample, with its epochs combined as the log asks. Nothing for an unknown reducer.
fn reduce_epochs(rows: Vec<(Row, Place)>, reducer: &str) -> Option<Vec<(Row, Place)>> {
    let (mut samples, mut positions) = (Vec::<Vec<_>>::new(), HashMap::default());
    for (row, place) in rows {
        let position = *positions.entry(row.id.clone()).or_insert(samples.len());
        samples.resize_with(samples.len().max(position + 1), Vec::new);
        samples[position].push((row, place));
    }
    let most = samples.iter().map(Vec::len).max().unwrap_or(0);
    // The chance that k of more epochs pass is no longer a verdict.
    let is_chance = reducer.starts_with("pass_") && !reducer.ends_with(&format!("_{most}"));
    let combine = |epochs: Vec<(Row, Place)>| {
        let (mut row, place) = epochs[0].clone();
        row.requests = epochs.iter().flat_map(|(it, _)| it.requests.clone()).collect();
        row.errored_if(
            epochs.len() < most || epochs.iter().any(|(it, _)| it.status != Status::Ran),
        );
        for score in &mut row.scores {
            let of = |(epoch, _): &(Row, Place)| {
                epoch.scores.iter().find(|it| it.name == score.name)?.cell.value()
            };
            score.cell = match epochs.iter().map(of).collect() {
                Some(values) => Cell::of(reduce(reducer, values)?),
                None => Cell::Failed,
            };
            match &*score.name {
                "pass" if is_chance => score.name = "score".into(),
                "pass" => score.cell = score.cell.as_verdict(),
                _ => {}
            }
        }
        // One epoch's answer does not stand for them all.
        row.output = row.output.take().or(row.predicted_text().map(str::to_owned));
        Some((Row { prediction: None, ..row }, place))
    };
    samples.into_iter().map(combine).collect()
}

/// NaN where Inspect gives no score.
fn reduce(reducer: &str, mut values: Vec<f64>) -> Option<f64> {
    let all = values.len();
    let times = |value: &f64| values.iter().filter(|other| *other == value).count();
    let mode = *values.iter().rev().max_by_key(|value| times(value))?;
    let has_majority = times(&mode) * 2 > all;
    let correct = values.iter().filter(|value| **value >= 1.0).count();
    // The chance that k epochs, drawn from all, are among these.
    let drawn = |these: usize, k: usize| match k <= all {
        true => (0..k).map(|n| these.saturating_sub(n) as f64 / (all - n) as f64).product(),
        false => f64::NAN,
    };
    let k = reducer.rsplit_once('_').and_then(|(name, k)| Some((name, k.parse().ok()?)));
    values.sort_by(f64::total_cmp);
    Some(match (reducer, k) {
        ("max", _) => values[all - 1],
        ("min", _) => values[0],
        ("median", _) => values[all / 2].midpoint(values[(all - 1) / 2]),
        ("majority", _) if !has_majority => f64::NAN,
        ("mode" | "majority", _) => mode,
        (_, Some(("at_least", k))) => f64::from(correct >= k),
        (_, Some(("pass_at", k))) => 1.0 - drawn(all - correct, k),
        (_, Some(("pass_k", k))) => drawn(correct, k),
        _ => return None,
    })
}

fn grade(value: &Value) -> Cell {
    match value.scalar().map(str::to_ascii_lowercase).as_deref() {
        Some("c" | "yes" | "true") => Cell::Value(1.0),
        Some("p") => Cell::Value(0.5),
        Some("i" | "n" | "no" | "false") => Cell::Value(0.0),
        _ => score(value),
    }
}
