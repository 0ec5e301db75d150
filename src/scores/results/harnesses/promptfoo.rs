//! promptfoo's output as JSON, JSONL or CSV. Its JUnit XML is read like any other.

use anyhow::Result;

use super::Harness;
use crate::formats::{Record, Value, json};
use crate::policy::Fields;
use crate::scores::results::Direction;
use crate::scores::results::collect::Collector;
use crate::scores::results::row::{Row, at, id_of, measure, score};
use crate::scores::results::sent::requests_in;
use crate::scores::results::source::{Shape, Source};

pub const HARNESS: Harness = Harness { wrote, read };

fn wrote(source: &Source) -> bool {
    source.has(&["evalId", "results"])
        || source.has(&["testCase", "success"])
        || source.has(&["Status", "Score", "Grader Reason"])
        || source.shape == Shape::Table
            && source.first_row.fields().iter().any(|cell| old_cell(cell).is_some())
}

fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    let mut take = |Record { value, place }| match source.shape {
        Shape::Table => table_rows(value.fields(), source.fields)
            .try_for_each(|row| collector.take(row, &place)),
        _ => collector.take(row(&value, source.fields), &place),
    };
    match source.has(&["evalId", "results"]) {
        true => source.for_each_at(&["results", "results"], &mut take).map(drop),
        false => source.for_each_row(take),
    }
}

fn row(result: &Value, fields: &Fields) -> Result<Row, String> {
    // The row's own variables are those that were run: of a list, one value.
    let mut test = at(result, "testCase").fields().to_vec();
    if let Some(vars) = result.get("vars") {
        test.retain(|(name, _)| name != "vars");
        test.push(("vars".to_owned(), vars.clone()));
    }
    let mut row = Row::of_case(&Value::Object(test), fields)?;
    row.id = row.id.or_else(|| id_of(at(result, "testCase.description")));
    let provider = id_of(at(result, "provider.label")).or_else(|| id_of(at(result, "provider.id")));
    row.variant =
        variant(provider, measure(at(result, "promptIdx"), 1.0).value().map(|i| i as usize));
    // `error` is set on a plain wrong answer too. Old releases have no `failureReason`.
    row.errored_if(match at(result, "failureReason").scalar() {
        Some(reason) => reason == "2",
        None => at(result, "gradingResult").is_empty() && !at(result, "error").is_empty(),
    });
    // A judge that could not be reached is reported as a failed assertion.
    let assertions = at(result, "gradingResult.componentResults").items();
    row.errored_if(
        assertions.iter().any(|one| *at(one, "metadata.graderError") == Value::Bool(true)),
    );
    // The template as it was filled, and what a provider says that it made of that.
    let prompts = ["prompt.raw", "response.prompt"].map(|path| at(result, path));
    row.requests = prompts.into_iter().flat_map(requests_in).collect();
    row.predict(at(result, "response.output"));
    row.score("pass", score(at(result, "success")));
    row.score("score", score(at(result, "score")));
    add_named_scores(&mut row, at(result, "namedScores"));
    // A cached answer's cost and time say nothing of the system.
    if *at(result, "response.cached") != Value::Bool(true) {
        row.cost = measure(at(result, "cost"), 1.0);
        row.latency_ms = measure(at(result, "latencyMs"), 1.0);
    }
    Ok(row)
}

/// A line of the CSV has the variables, and then for each provider and prompt its output, in a
/// column named `[provider] prompt`, followed by `Status` and the scores.
fn table_rows<'a>(
    cells: &'a [(String, Value)],
    fields: &'a Fields,
) -> impl Iterator<Item = Result<Row, String>> + 'a {
    let is_output = |column: &usize| {
        let has_status = cells.get(column + 1).is_some_and(|(name, _)| name == "Status");
        cells[*column].0.starts_with('[') && has_status || old_cell(&cells[*column]).is_some()
    };
    let outputs: Vec<_> = (0..cells.len()).filter(is_output).collect();
    let test = &cells[..outputs.first().copied().unwrap_or(0)];
    let description = test.first().filter(|(name, _)| name == "Description");
    let vars = Value::Object(test[usize::from(description.is_some())..].to_vec());
    let case = Row::of_case(&Value::Object(vec![("vars".to_owned(), vars)]), fields);
    outputs.into_iter().enumerate().map(move |(column, output)| {
        let cell = |name: &str| {
            cells[output..]
                .iter()
                .find(|(key, _)| key == name)
                .map_or(&Value::Null, |(_, cell)| cell)
        };
        let mut row = case.clone()?;
        row.id = row.id.or_else(|| id_of(&description?.1));
        let provider = cells[output].0[1..].split_once(']').map(|(name, _)| name.to_owned());
        row.variant = variant(provider, Some(column));
        let (status, grade, said) = old_cell(&cells[output]).unwrap_or_else(|| {
            (cell("Status").scalar().unwrap_or(""), cell("Score").clone(), cells[output].1.clone())
        });
        row.errored_if(!["PASS", "FAIL"].contains(&status));
        row.predict(&said);
        row.score("pass", (status == "PASS").into());
        row.score("score", score(&grade));
        add_named_scores(
            &mut row,
            &json::embedded(&cell("Named Scores").prose()).unwrap_or_default(),
        );
        Ok(row)
    })
}

/// Older releases put the status, the score and the output in one cell: `[PASS] (1.00) billing`.
fn old_cell((column, cell): &(String, Value)) -> Option<(&str, Value, Value)> {
    let (status, rest) = cell.scalar()?.strip_prefix('[')?.split_once(']')?;
    if !column.contains("] ") || !["PASS", "FAIL", "ERROR"].contains(&status) {
        return None;
    }
    let (grade, rest) =
        rest.strip_prefix(" (").and_then(|it| it.split_once(')')).unwrap_or(("", rest));
    let ends = ["\nPass Reason:", "\nFail Reason:"].iter().filter_map(|reason| rest.find(reason));
    let said = &rest[..ends.min().unwrap_or(rest.len())];
    Some((status, grade.split(',').next()?.into(), said.trim().into()))
}

/// promptfoo numbers each pair of a provider and a prompt: they are its table's columns.
fn variant(provider: Option<String>, column: Option<usize>) -> Vec<String> {
    provider.into_iter().chain(column.map(|column| format!("column-{}", column + 1))).collect()
}

fn add_named_scores(row: &mut Row, scores: &Value) {
    for (name, value) in scores.fields() {
        row.directed_score(name.clone(), score(value), Some(Direction::Higher));
    }
}
