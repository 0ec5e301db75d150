//! Where in a file the cases are, and their rows as they are written.

use anyhow::Result;

use super::vocabulary::{Name, names_a_list_of_cases, names_an_input};
use super::{Alone, headings};
use crate::evalset::read::dialect::Dialect;
use crate::evalset::read::layout::{CaseDocument, Layout, Nesting, Purpose, Shape};
use crate::evalset::read::pieces::{self, Kind, Pieces};
use crate::evalset::read::{FieldsError, dialect};
use crate::formats::{self, Format, Value};
use crate::policy::{Fields, OneOrMany, ReadOptions};

/// How many rows are enough to tell a list of cases from another list.
const SAMPLE: usize = 50;

/// The rows of one file or more, before their fields are identified.
#[derive(Clone, Default)]
pub struct Rows {
    pub rows: Vec<Value>,
    /// What the policy must say for these rows to be found.
    pub options: ReadOptions,
    /// Whether they are promptfoo's tests, which need no guess.
    pub is_promptfoo: bool,
    pub is_config: bool,
    /// Whether the first row may have been taken for the names.
    pub has_header: bool,
    /// Whether some lines of a plain list may be no cases.
    pub has_odd_lines: bool,
}

impl Rows {
    pub fn of(file: &str, bytes: &[u8], given: &Fields) -> Result<Self> {
        let bytes = &formats::unpacked(file, bytes)?;
        let plain = Self::as_told(file, bytes, given);
        let is_document =
            matches!(formats::extension(file).as_str(), "json" | "yaml" | "yml" | "toml");
        let is_settled = plain.as_ref().is_ok_and(|(found, has_more)| {
            found.is_promptfoo
                || given.options.is_case_per_file
                || (!has_more && are_cases(&found.rows, given))
        });
        let document = (is_document && !is_settled)
            .then(|| pieces::document(file, &formats::decode(bytes)).ok());
        let Some(document) =
            document.flatten().map(|it| it.value).filter(|it| !is_refused_tool(it))
        else {
            return Ok(plain?.0);
        };
        let (plain, cases_at) = (plain.map(|it| it.0), paths_in(&[&document], given));
        let options = match &plain {
            _ if !cases_at.is_empty() => ReadOptions { cases_at, ..ReadOptions::default() },
            Ok(plain) if !asks(&document) || are_cases(&plain.rows, given) => {
                return Ok(plain.clone());
            }
            Err(error) if !asks(&document) && !error.is::<FieldsError>() => return plain,
            _ => ReadOptions { is_case_per_file: true, ..ReadOptions::default() },
        };
        let (found, _) = Self::as_told(file, bytes, &Fields { options, ..given.clone() })?;
        // A plain list needs no key, and can be edited.
        Ok(plain
            .ok()
            .filter(|plain| plain.rows == found.rows && plain.is_read_the_same(file, bytes))
            .unwrap_or(found))
    }

    /// Takes in the rows of one more file.
    pub fn join(mut self, mut next: Self) -> Self {
        self.rows.append(&mut next.rows);
        self.is_config |= next.is_config;
        self.is_promptfoo |= next.is_promptfoo;
        self.has_odd_lines |= next.has_odd_lines;
        for (name, more) in next.options.not_cases {
            let known = self.options.not_cases.remove(&name).map_or(Vec::new(), |it| it.to_vec());
            self.options.not_cases.insert(name, OneOrMany::Many([&known, &more[..]].concat()));
        }
        self
    }

    /// Also says whether there is more beside the rows that could be cases.
    fn as_told(file: &str, bytes: &[u8], fields: &Fields) -> Result<(Self, bool)> {
        let mut records = Vec::new();
        let layout = Layout::stream(file, bytes, fields, Purpose::Guessing, &mut |record, _| {
            records.push(record);
            Ok(())
        })?;
        let is_one_case = match &layout.shape {
            Shape::Documents(documents) => {
                !matches!(formats::extension(file).as_str(), "jsonl" | "ndjson")
                    && matches!(documents[..], [CaseDocument { nesting: Nesting::OneCase, .. }])
            }
            shape => matches!(shape, Shape::Pieces(Pieces { kind: Kind::Whole, .. })),
        };
        let has_more =
            is_one_case || layout.wrapper.iter().any(|(_, value)| value.scalar().is_none());
        let (is_config, has_references) = (layout.is_config(), !layout.references.is_empty());
        let lines = match layout.shape {
            Shape::Pieces(Pieces { kind: Kind::Lines, .. }) => headings::sort(&records),
            _ => headings::Lines::default(),
        };
        let mut options = ReadOptions { is_case_per_file: is_one_case, ..fields.options.clone() };
        if !lines.headings.is_empty() {
            options.not_cases.insert("input".to_owned(), OneOrMany::Many(lines.headings));
        }
        let rows = records.into_iter().map(|record| record.value);
        let rows: Vec<_> = rows.filter(|row| !dialect::is_archived(row)).collect();
        let is_test = |row: &Value| Dialect::Generic.of_row(row.fields()) == Dialect::Promptfoo;
        let found = Self {
            is_promptfoo: is_config || has_references || rows.first().is_some_and(is_test),
            is_config,
            rows,
            options,
            has_odd_lines: lines.has_odd_ones,
            has_header: matches!(layout.shape, Shape::Table(..))
                || Format::of(file, bytes) == Format::Xlsx,
        };
        Ok((found, has_more))
    }

    /// Which list is the cases depends on the input's name too, so it is tried with that.
    fn is_read_the_same(&self, file: &str, bytes: &[u8]) -> bool {
        let guess = super::guess(self, &Fields::default(), &Alone);
        guess.is_ok_and(|it| {
            Self::as_told(file, bytes, &it.fields).is_ok_and(|(again, _)| again.rows == self.rows)
        })
    }
}

/// These tools' files get a message of their own.
fn is_refused_tool(document: &Value) -> bool {
    ["nlu", "doc_to_text", "providers", "defaultTest"].iter().any(|key| document.get(key).is_some())
}

/// Whether an object has a question of its own.
fn asks(object: &Value) -> bool {
    let is_question = |(key, value): &(String, Value)| {
        names_an_input(key)
            && !is_a_remark(key)
            && !names_a_list_of_cases(key)
            && !value.is_empty()
            && !is_a_suite(object, key)
    };
    // What has an id and an expected value is a case, whatever it calls its input.
    let is_expected = |(key, _): &(String, Value)| Name::of(key).is("expected");
    object.fields().iter().any(is_question)
        || (object.get("id").is_some() && object.fields().iter().any(is_expected))
}

/// JSON has no comments, so people write them under such keys.
fn is_a_remark(key: &str) -> bool {
    key.starts_with(['_', '$'])
}

/// Graded rows under a name for an input are cases, as TOML's `[[question]]` are. Beside two lists
/// of whole cases, so are any others, as those of `multi_turn`.
fn is_a_suite(object: &Value, key: &str) -> bool {
    let is_graded = |row: &&Value| row.fields().iter().any(|(name, _)| Name::of(name).grades());
    let firsts = object.fields().iter().filter_map(|(_, list)| list.items().first());
    object.get(key).and_then(|list| list.items().first()).is_some_and(|row| is_graded(&row))
        && ((names_an_input(key) && !Name::of(key).ends_in(NOT_CASES))
            || firsts.filter(is_graded).filter(|row| asks_briefly(row)).nth(1).is_some())
}

/// Whether each row asks something itself, and does not just hold a list of cases.
fn are_cases(rows: &[Value], given: &Fields) -> bool {
    let sample = Rows { rows: rows.iter().take(SAMPLE).cloned().collect(), ..Rows::default() };
    let unmarked = Fields { split: Some(String::new()), ..given.clone() };
    super::guess(&sample, &unmarked, &Alone).is_ok_and(|guess| {
        // The later paths are how a few rows ask, which says nothing about the others.
        let paths = guess.fields.input.iter().flat_map(|paths| paths.first());
        let holds_cases = paths.into_iter().any(|path| leads_through_cases(path));
        let is_list = |row: &Value| !row.items().is_empty();
        let seems_asked =
            guess.evidence.is_asked || guess.evidence.is_graded || given.input.is_some();
        seems_asked && !holds_cases && !rows.iter().any(is_list)
    })
}

/// Whether the path of an input passes a list of cases: one so named, or one of whole questions.
fn leads_through_cases(path: &str) -> bool {
    let is_of_questions = path.split_once(".*.").is_some_and(|(list, field)| {
        Name::of(field).is("question")
            && !names_an_input(list)
            && !Name::of(list).ends_in(NOT_CASES)
    });
    is_of_questions || path.split('.').any(|key| key != "data" && names_a_list_of_cases(key))
}

/// The paths of the cases in some values that all lie at one path.
fn paths_in(values: &[&Value], given: &Fields) -> Vec<String> {
    let is_map = |value: &Value| {
        let fields = value.fields();
        let is_answer = |(key, _): &(String, Value)| key.split(' ').count() > 2;
        fields.len() > 1
            && (fields.iter().all(|(_, it)| !it.fields().is_empty())
                || fields.iter().all(is_answer))
    };
    let are_lists = values.iter().all(|value| value.fields().is_empty());
    if are_lists || values.iter().all(|value| is_map(value) && !asks_briefly(value)) {
        let items = values.iter().flat_map(|value| value.items()).map(|item| (None, item));
        let entries = values
            .iter()
            .flat_map(|value| value.fields())
            .map(|(key, it)| (Some(key.as_str()), it));
        let children: Vec<_> = items.chain(entries).take(SAMPLE).collect();
        let rows: Vec<_> =
            children.iter().map(|&(key, child)| pieces::as_row(key, child)).collect();
        let is_sentence =
            |row: &Value| row.scalar().is_none_or(|text| text.contains(' ') || !text.is_ascii());
        let is_alike =
            |row: &Value| row.fields().iter().skip(1).any(|(key, _)| rows[0].get(key).is_some());
        let is_uniform = are_lists || rows.iter().all(is_alike);
        if is_uniform && rows.iter().any(is_sentence) && are_cases(&rows, given) {
            return vec!["*".to_owned()];
        }
        let inner: Vec<_> =
            children.iter().map(|(_, child)| *child).filter(|it| it.scalar().is_none()).collect();
        if are_lists {
            let paths = if inner.is_empty() { Vec::new() } else { paths_in(&inner, given) };
            return paths.into_iter().map(|path| format!("*.{path}")).collect();
        }
    }
    if let [groups] = values
        && is_grouped_by_topic(groups)
    {
        return vec!["*.*".to_owned()];
    }
    let mut keys: Vec<_> =
        values.iter().flat_map(|value| value.fields()).map(|(key, _)| key.as_str()).collect();
    keys.sort_unstable();
    keys.dedup();
    let is_case = values.iter().any(|value| asks(value));
    let are_graded = values.len() > 1 && keys.iter().any(|key| Name::of(key).grades());
    let under = |key: &str| {
        let inner: Vec<_> =
            values.iter().filter_map(|value| value.get(key)).filter(|it| !it.is_empty()).collect();
        let name = Name::of(key);
        let are_parts =
            name.ends_in(NOT_CASES) || (name.lists_checks() && !inner.iter().any(lists_questions));
        let is_other = (are_parts && !values.iter().any(|it| is_a_suite(it, key)))
            || key.contains('.')
            || is_a_remark(key);
        let are_texts = inner
            .iter()
            .all(|it| it.fields().is_empty() && it.items().iter().all(|it| it.scalar().is_some()));
        // Any list of sentences would pass for questions, so one needs the name, or only its like beside it.
        let is_a_part = name.has("use") || (are_graded && !names_an_input(key));
        let is_named = names_a_list_of_cases(key) && !(are_texts && is_a_part);
        let is_unnamed = !is_named && (is_case || (are_texts && !has_only_lists(values)));
        if inner.is_empty() || is_other || is_unnamed {
            Vec::new()
        } else {
            paths_in(&inner, given)
        }
    };
    let mut found: Vec<_> =
        keys.iter().map(|&key| (key, under(key))).filter(|it| !it.1.is_empty()).collect();
    if found.len() > 1 {
        // Beside other cases, examples are a prompt's.
        found.retain(|(key, _)| !Name::of(key).has(FOR_A_PROMPT));
    }
    match &found[..] {
        [(_, first), _, ..]
            if found.len() == keys.len() && found.iter().all(|it| it.1 == *first) =>
        {
            first.iter().map(|path| format!("*.{path}")).collect()
        }
        _ => found
            .iter()
            .flat_map(|(key, paths)| paths.iter().map(move |path| format!("{key}.{path}")))
            .collect(),
    }
}

/// Words of the keys whose lists are parts of one case, or what cases are about.
const NOT_CASES: &str = "turn conversation message step history rubric criteria assertion grader \
    document doc corpus chunk context template tool persona faq note instruction expected metadata \
    comment";

const FOR_A_PROMPT: &str = "example shot demo train";

/// Where many keys each hold a list of questions, they are topics, whatever their words.
fn is_grouped_by_topic(object: &Value) -> bool {
    let is_a_group = |(key, list): &(String, Value)| {
        list.items().first().is_some_and(asks_briefly) && !Name::of(key).has(FOR_A_PROMPT)
    };
    object.fields().len() > 3 && object.fields().iter().all(is_a_group)
}

fn lists_questions(list: &&Value) -> bool {
    list.items().first().is_some_and(asks_briefly)
}

fn asks_briefly(object: &Value) -> bool {
    object.fields().iter().any(|(key, _)| Name::of(key).is("input question query prompt request"))
}

fn has_only_lists(objects: &[&Value]) -> bool {
    let is_texts = |value: &Value| matches!(value, Value::List(items) if items.iter().all(|it| it.scalar().is_some()));
    objects.iter().flat_map(|it| it.fields()).all(|(_, value)| is_texts(value))
}
