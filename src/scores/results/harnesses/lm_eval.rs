//! The samples that lm-eval writes under `--log_samples`.

use anyhow::{Result, ensure};

use super::Harness;
use crate::formats::{Record, Value};
use crate::policy::Fields;
use crate::scores::results::collect::Collector;
use crate::scores::results::row::{Row, at, id_of, score};
use crate::scores::results::sent::requests_in;
use crate::scores::results::source::Source;

pub const HARNESS: Harness =
    Harness { wrote: |source| source.has(&["doc_id", "doc"]) || is_totals(source), read };

fn is_totals(source: &Source) -> bool {
    source.has(&["results", "configs"])
}

fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    ensure!(
        !is_totals(source),
        "{}: this is lm-eval's file of totals, with no per-case rows. \
         Run with `--log_samples`, and give the `samples_*.jsonl` file",
        source.file
    );
    source
        .for_each_row(|Record { value, place }| collector.take(row(&value, source.fields), &place))
}

/// `doc_id` is a position, so it is left alone.
fn row(sample: &Value, fields: &Fields) -> Result<Row, String> {
    let mut row = Row::of_case(at(sample, "doc"), fields)?;
    row.variant.extend(id_of(at(sample, "filter")));
    // Each choice of a question is a request with the same prompt.
    let prompts = at(sample, "arguments").fields().iter().map(|(_, request)| at(request, "arg_0"));
    row.requests = prompts.flat_map(requests_in).collect();
    row.requests.dedup();
    match at(sample, "filtered_resps").items() {
        [only] if only.scalar().is_some() => row.predict(only),
        choices => {
            row.predict(most_likely(choices, at(sample, "arguments")).unwrap_or(&Value::Null))
        }
    }
    for name in at(sample, "metrics").items().iter().filter_map(Value::scalar) {
        // A metric of the whole corpus, such as BLEU, has a pair of texts here and no score.
        if let Some(value) = sample.get(name).filter(|value| value.items().is_empty()) {
            row.grade(name, score(value), None);
        }
    }
    Ok(row)
}

/// The continuation with the highest log-likelihood.
fn most_likely<'a>(choices: &[Value], arguments: &'a Value) -> Option<&'a Value> {
    let likelihood = |choice: &Value| score(choice.items().first()?).value();
    let pairs =
        choices.iter().zip(arguments.fields()).filter_map(|(c, a)| Some((likelihood(c)?, a)));
    let (_, (_, request)) = pairs.rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
    request.get("arg_1")
}
