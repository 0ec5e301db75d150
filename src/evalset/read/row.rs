//! Reads one row as a case, whatever its format and tool.

use super::dialect::{self, Dialect};
use super::flat::{Field, FlatRow, Level, unpack};
use super::marks::{self, Mark};
use super::names;
use crate::evalset::case::Split;
use crate::evalset::{Content, Links};
use crate::formats::{Value, json};
use crate::policy::Fields;

pub const NOT_A_CASE: &str = "this is not a case. Write each case as an object with an `input`";

/// A row after its fields are identified. Its input is `Null` where none was found.
#[derive(Clone, Debug)]
pub struct ParsedRow {
    pub content: Content,
    pub split: Option<Split>,
    pub marks: Vec<Mark>,
}

/// Reads one row as a case. An error says what is wrong with the row, and quotes none of it.
///
/// A harness's record of a case reads the same as the case: pass promptfoo's `testCase`,
/// lm-eval's `doc`, or the row itself for Inspect, pydantic-evals and DeepEval.
pub fn read_row(row: Value, fields: &Fields) -> Result<ParsedRow, &'static str> {
    read_row_as(row, fields, Dialect::Generic)
}

pub(in crate::evalset) fn read_row_as(
    row: Value,
    fields: &Fields,
    dialect: Dialect,
) -> Result<ParsedRow, &'static str> {
    let row = match row {
        Value::Object(row) => row,
        Value::Text(_) => vec![("input".to_owned(), row)],
        _ => return Err(NOT_A_CASE),
    };
    let mut flat = FlatRow::new(row, dialect);
    let marks = marks::take(&mut flat, fields.split.as_deref())?;

    // What the policy names is taken first, so that no usual name can claim it.
    let mut named = |name: &Option<String>| {
        name.as_ref().map(|name| flat.take_named(name).map(|field| field.value).unwrap_or_default())
    };
    let id = named(&fields.id);
    let others = [
        (&fields.expected, names::EXPECTED),
        (&fields.group, names::GROUP),
        (&fields.tags, names::TAGS),
        (&fields.sibling_of, names::SIBLING_OF),
        (&fields.must_pass, names::MUST_PASS),
        (&fields.same_as, names::SAME_AS),
        (&fields.higher_than, names::HIGHER_THAN),
        (&fields.lower_than, names::LOWER_THAN),
    ]
    .map(|(name, usual)| (named(name), usual));
    let input = fields.input.as_deref().and_then(|parts| take_named_input(&mut flat, parts));

    for name in &fields.options.ignored {
        while flat.take_named(name).is_some() {}
    }
    if fields.input.is_none() {
        dialect::normalize_conversation(&mut flat);
    }

    let has_no_id = fields.id.as_deref() == Some("");
    let id = id
        .filter(|id| !id.is_empty() || has_no_id || flat.dialect == Dialect::Generic)
        .or_else(|| take_id(&mut flat));
    // As a variable, `target` is more often a language or a reader than an answer.
    let suitable = |field: &Field| field.level != Level::Variable || !field.is(&["target"]);
    let [expected, group, tags, sibling_of, must_pass, same_as, higher_than, lower_than] = others
        .map(|(named, usual)| {
            named.or_else(|| Some(flat.take_first(usual, suitable)?.value)).unwrap_or_default()
        });
    let links = Links {
        sibling_of: sorted(words(sibling_of)),
        same_as: token(same_as)?,
        higher_than: token(higher_than)?,
        lower_than: token(lower_than)?,
    };
    let content = Content {
        id: token(id.unwrap_or_default())?,
        input: input.unwrap_or_else(|| take_input(&mut flat)),
        expected: if expected.is_empty() { Value::Null } else { expected },
        group: token(group)?,
        tags: sorted(words(tags)),
        must_pass: match token(must_pass)? {
            Some(text) => names::boolean(&text)
                .ok_or("the case's `must_pass` is neither true nor false. Correct it")?,
            None => false,
        },
        links: (links != Links::default()).then(|| Box::new(links)),
        other: flat.fields.into_iter().filter_map(other).collect(),
    };
    Ok(ParsedRow { content, split: marks::split(&marks)?, marks })
}

fn take_id(flat: &mut FlatRow) -> Option<Value> {
    let text = |field: &Field, test: fn(&str) -> bool| field.value.scalar().is_some_and(test);
    let id = flat
        .take_first(names::ID, |field| text(field, |id| !names::is_uuid(id)))
        .or_else(|| flat.take_first(names::ID, |field| text(field, |_| true)))
        .or_else(|| {
            let is_id =
                |field: &Field| field.level != Level::Variable && text(field, names::is_one_token);
            flat.take_first(names::NAME, is_id)
        });
    id.map(|field| field.value)
}

/// Nothing where the policy just names the variables, which are the input anyway.
fn take_named_input(flat: &mut FlatRow, parts: &[String]) -> Option<Value> {
    let mut found: Vec<_> = parts
        .iter()
        .filter_map(|name| Some(Field::new(name, flat.take_named(name)?.value, Level::Top)))
        .collect();
    match parts {
        [only] if found.is_empty() && names::is_one_of(only, &["vars", "item"]) => None,
        [_] => Some(found.pop().map(|field| structured(field.value)).unwrap_or_default()),
        _ => Some(join(found)),
    }
}

fn take_input(flat: &mut FlatRow) -> Value {
    let is_filled = |field: &Field, level| field.level == level && !field.value.is_empty();
    let mut parts = flat.take_all(|field| is_filled(field, Level::Variable));
    if parts.is_empty() {
        parts = flat.take_all(|field| is_filled(field, Level::Top) && field.is(names::INPUT));
        if parts.is_empty() {
            parts.extend(flat.take_first(names::INPUT, |_| true));
        }
        if !parts.is_empty() {
            parts.extend(flat.take_all(|f| is_filled(f, Level::Top) && f.is(names::INPUT_PARTS)));
        }
    }
    join(parts)
}

/// One input of several fields. A lone usual name among them is spelled `question`, or left out
/// where it is all there is, so that its spelling does not count.
fn join(mut parts: Vec<Field>) -> Value {
    parts.retain(|part| !part.value.is_empty());
    let usual = parts.iter().filter(|part| part.is(names::INPUT)).count();
    if parts.len() == usual && usual <= 1 {
        return parts.pop().map(|only| structured(only.value)).unwrap_or_default();
    }
    let named = parts.into_iter().map(|mut part| match usual == 1 && part.is(names::INPUT) {
        true => ("question".to_owned(), structured(part.value)),
        false => {
            unpack(&mut part.value);
            (part.name.to_ascii_lowercase(), part.value)
        }
    });
    Value::Object(named.collect())
}

/// An input whose text is a JSON object or conversation, as in a table's cell, is that value.
/// A list of numbers or words stays text: it is what the model is asked about.
fn structured(input: Value) -> Value {
    let is_object = |value: &Value| matches!(value, Value::Object(_));
    let Value::Text(text) = &input else { return input };
    json::embedded(text)
        .filter(|inner| !inner.is_empty() && inner.items().iter().all(is_object))
        .unwrap_or(input)
}

fn token(value: Value) -> Result<Option<String>, &'static str> {
    match value.scalar().map(names::trim) {
        Some(text) => Ok((!text.is_empty()).then(|| text.to_owned())),
        None if value.is_empty() => Ok(None),
        None => Err("the case's `id`, `group`, `must_pass`, `same_as`, `higher_than` or \
            `lower_than` is a list or an object. Give it one value, or name another field in `fields`"),
    }
}

/// The words of a list, or of a cell in which commas, semicolons, bars or lines separate them.
pub(super) fn words(mut value: Value) -> Vec<String> {
    unpack(&mut value);
    let texts = match &value {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key}={}", value.prose())).collect()
        }
        // A list as Python prints it, which is what pandas writes in a cell.
        Value::Text(text) if text.starts_with("['") && text.ends_with("']") => {
            text[2..text.len() - 2].split("', '").map(str::to_owned).collect()
        }
        value => value.leaves().into_iter().map(str::to_owned).collect::<Vec<_>>(),
    };
    let words = texts.iter().flat_map(|text| text.split([',', ';', '|', '\n'])).map(names::trim);
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn sorted(mut words: Vec<String>) -> Vec<String> {
    words.sort_unstable();
    words.dedup();
    words
}

fn other(Field { name, mut value, .. }: Field) -> Option<(String, Value)> {
    unpack(&mut value);
    let value = value.scalar().and_then(names::python_boolean).map_or(value, Value::Bool);
    (!value.is_empty()).then_some((name, value))
}
