//! What Evalite writes under `--outputPath`.

use anyhow::Result;

use super::Harness;
use crate::formats::{Record, Value};
use crate::scores::results::Direction;
use crate::scores::results::collect::Collector;
use crate::scores::results::row::{Row, at, id_of, measure, score};
use crate::scores::results::source::Source;

pub const HARNESS: Harness = Harness { wrote: |source| source.has(&["run", "evals"]), read };

fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    let take = |Record { value, place }| {
        let variant = Vec::from_iter(id_of(at(&value, "variantName")));
        let mut rows = at(&value, "results").items().iter().map(row);
        rows.try_for_each(|row| collector.take(Ok(Row { variant: variant.clone(), ..row }), &place))
    };
    source.for_each_at(&["evals"], take).map(drop)
}

fn row(result: &Value) -> Row {
    let mut row = Row::of(&Value::Null, at(result, "input"), at(result, "expected"));
    // To Evalite, a case fails only where the task or a scorer throws.
    row.errored_if(at(result, "status").scalar() != Some("success"));
    row.predict(at(result, "output"));
    let scores = at(result, "scores").items();
    if !scores.is_empty() {
        row.score("score", score(at(result, "averageScore")));
    }
    for (name, it) in scores.iter().filter_map(|it| id_of(at(it, "name")).zip(Some(it))) {
        row.directed_score(name, score(at(it, "score")), Some(Direction::Higher));
    }
    row.latency_ms = measure(at(result, "duration"), 1.0);
    row
}
