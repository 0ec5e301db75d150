//! An input as the texts that it is made of, so that it is known again inside a harness's wrapping.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use icu_normalizer::ComposingNormalizerBorrowed;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::evalset::CaseSet;
use crate::evalset::read::names;
use crate::evalset::read::references::{SCHEME, may_refer};
use crate::formats::{Value, json};
use crate::text::unix_line_ends;

/// The name under which fields are ordered and matched.
pub fn field_name(name: &str) -> Cow<'_, str> {
    match names::is_one_of(name, names::INPUT) {
        true => "question".into(),
        false => name.trim().to_ascii_lowercase().into(),
    }
}

/// Equal for a text, an object that holds only that text, and a chat of that one message.
pub fn key(input: &Value) -> u64 {
    key_of_all([input])
}

pub fn key_of_all<'a>(values: impl IntoIterator<Item = &'a Value>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for value in values {
        for_each_text(value, &mut |text| text.hash(&mut hasher));
    }
    hasher.finish()
}

/// Whether every text of `inner` stands somewhere in `outer`.
pub fn wraps(outer: &Value, inner: &Value) -> bool {
    let (mut whole, mut holds_all) = (String::new(), true);
    for_each_text(outer, &mut |text| whole.extend([text, "\n"]));
    for_each_text(inner, &mut |text| holds_all &= whole.contains(text));
    holds_all
}

/// A text with one spelling of line ends and accents, which systems and harnesses rewrite.
pub fn plain(text: &str) -> Cow<'_, str> {
    let text = unix_line_ends(text);
    match text.is_ascii() {
        true => text,
        false => ComposingNormalizerBorrowed::new_nfc().normalize(&text).into_owned().into(),
    }
}

fn for_each_text(value: &Value, each: &mut dyn FnMut(&str)) {
    match value {
        Value::List(items) => items.iter().for_each(|item| for_each_text(item, each)),
        Value::Object(fields) if fields.len() == 1 => for_each_text(&fields[0].1, each),
        Value::Object(fields) => {
            if let Some(text) = value.chat_content() {
                return for_each_text(text, each);
            }
            let mut fields: Vec<_> = fields.iter().map(|(name, v)| (field_name(name), v)).collect();
            fields.sort_by(|a, b| a.0.cmp(&b.0));
            fields.into_iter().for_each(|(_, value)| for_each_text(value, each));
        }
        _ => match (value.scalar().unwrap_or("").trim(), json::embedded(&value.prose())) {
            (_, Some(cell)) if !cell.is_empty() => for_each_text(&cell, each),
            ("", _) => {}
            (text, _) => each(&plain(text)),
        },
    }
}

/// An input with one spelling of what a harness parses and writes again: YAML 1.1's booleans,
/// dates, numbers, and the order of choices.
pub fn respell(input: &Value) -> Value {
    match input {
        Value::List(items) => Value::List(items.iter().map(respell).collect()),
        Value::Object(fields) => {
            let field = |(name, value): &(String, Value)| match respell(value) {
                Value::List(mut choices) if name == "choices" => {
                    choices.sort_by_cached_key(key);
                    (name.clone(), Value::List(choices))
                }
                value => (name.clone(), value),
            };
            Value::Object(fields.iter().map(field).collect())
        }
        Value::Text(text) if let Some(flag) = yaml_boolean(text) => Value::Bool(flag),
        Value::Text(text) if text.starts_with(|c: char| c.is_ascii_digit()) => {
            let in_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
            match text.replace('_', "").parse() {
                Ok(number) => Value::float(number),
                Err(_) => match text.parse().ok().or_else(in_utc) {
                    Some::<Timestamp>(time) => Value::Text(time.to_string()),
                    None => input.clone(),
                },
            }
        }
        _ => input.clone(),
    }
}

/// What YAML 1.1, and so PyYAML, reads as a boolean.
pub fn yaml_boolean(text: &str) -> Option<bool> {
    let is = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    is(["true", "yes", "on"]).then_some(true).or(is(["false", "no", "off"]).then_some(false))
}

/// Whether promptfoo has hidden a part of this as a secret.
pub fn is_redacted(value: &Value) -> bool {
    value.scalar() == Some("[REDACTED]") || value.children().any(is_redacted)
}

/// Whether promptfoo may hide a text, whatever its variable is called.
pub fn looks_like_a_secret(text: &str) -> bool {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    text.len() > 20 && (rest.is_empty() || names::is_one_of(first, &["basic", "bearer"]))
}

/// The most runs that one case may stand for.
const MOST_EXPANSIONS: usize = 1000;

/// promptfoo runs a test once for each item of a variable that is a list of texts. This gives
/// the position of the case that each such run is of, by the key of the run's input.
pub fn expansions(set: &CaseSet) -> HashMap<u64, usize> {
    let cases = set.cases.iter().enumerate();
    let runs = cases.flat_map(|(position, case)| {
        expand(&case.content().input).into_iter().map(move |run| (key(&run), position))
    });
    runs.collect()
}

fn expand(input: &Value) -> Vec<Value> {
    let choices = |value: &Value| match value.items() {
        items @ [Value::Text(_), ..] => items.to_vec(),
        _ => vec![value.clone()],
    };
    if input.fields().is_empty() {
        return choices(input);
    }
    let mut runs = vec![Vec::new()];
    for (name, value) in input.fields() {
        let choices = choices(value);
        let with_each = runs.iter().flat_map(|run: &Vec<_>| {
            choices
                .iter()
                .map(move |choice| [run.clone(), vec![(name.clone(), choice.clone())]].concat())
        });
        runs = with_each.take(MOST_EXPANSIONS).collect();
    }
    runs.into_iter().map(Value::Object).collect()
}

/// The paths that a set's inputs refer to, without any leading `./` and `../`.
pub struct ReferencedPaths(HashSet<String>);

impl ReferencedPaths {
    pub fn of(set: &CaseSet) -> Self {
        let inputs = set.cases.iter().filter_map(|case| case.row.written_input.as_deref());
        let paths = inputs.flat_map(Value::leaves).filter_map(|text| text.strip_prefix(SCHEME));
        Self(paths.map(|path| path.rsplit("./").next().unwrap_or(path).to_owned()).collect())
    }

    /// The input with each path cut down to the longest known one that it ends in, since `run`
    /// hands the harness absolute paths. Nothing, if it refers to no file.
    pub fn shorten(&self, input: &Value) -> Option<Value> {
        (!self.0.is_empty() && may_refer(input)).then(|| input.map_scalars(&|it| self.cut(it)))
    }

    fn cut(&self, reference: &Value) -> Option<Value> {
        let path = reference.scalar()?.strip_prefix(SCHEME)?.replace('\\', "/");
        let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let known = [path.as_str()].into_iter().chain(tails).find(|it| self.0.contains(*it));
        Some(Value::Text(format!("{SCHEME}{}", known.unwrap_or(&path))))
    }
}
