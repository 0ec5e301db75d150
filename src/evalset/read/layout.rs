//! Finds the cases in a file, and the content that is not a case.

use std::ops::Range;

use anyhow::{Result, bail};

use super::dialect::Dialect;
use super::flat::FlatRow;
use super::names;
use super::pieces::{self, Kind, Pieces};
use super::references::SCHEME;
use super::row::{NOT_A_CASE, read_row};
use crate::formats::{
    self, Document, Format, Lines, Outline, Record, Style, Value, csv, json, limits, xlsx, yaml,
};
use crate::policy::Fields;
use crate::text::{Place, code};

/// Names that tools give to their list of cases, the likeliest first.
const LISTS: &[&str] =
    &["tests", "cases", "test_cases", "goldens", "examples", "samples", "events", "items", "data"];

/// A file's rows, before their fields are identified.
#[derive(Default)]
pub struct Layout {
    pub records: Vec<Record>,
    /// The fields beside the list of cases, where an object holds that list.
    pub wrapper: Vec<(String, Value)>,
    /// The sheets of a workbook that hold no cases.
    pub other_sheets: Vec<xlsx::Sheet>,
    /// The files of tests that a promptfoo config or list refers to.
    pub references: Vec<Record>,
    pub dialect: Dialect,
    pub shape: Shape,
}

#[derive(Default)]
pub enum Shape {
    /// JSON or YAML.
    Documents(Vec<CaseDocument>),
    /// CSV, with the span of each record.
    Table(csv::Table, Vec<Range<usize>>),
    Pieces(Pieces),
    #[default]
    Binary,
}

/// A document of JSON or YAML, and where in it the cases are.
pub struct CaseDocument {
    pub outline: Outline,
    pub nesting: Nesting,
    /// Which of [`CaseDocument::items`] are cases, as opposed to references and empty items.
    pub cases: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Nesting {
    OneCase,
    List,
    ListUnder(String),
}

impl CaseDocument {
    /// The list of cases, unless the document is a case itself.
    pub fn list(&self) -> Option<&Outline> {
        match &self.nesting {
            Nesting::OneCase => None,
            Nesting::List => Some(&self.outline),
            Nesting::ListUnder(key) => self.outline.field(key),
        }
    }

    pub fn items(&self) -> &[Outline] {
        self.list().map_or(std::slice::from_ref(&self.outline), |list| &list.children)
    }
}

type Each<'a> = &'a mut dyn FnMut(Record, Dialect) -> Result<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The rows have no field that is not written in them.
    Guessing,
    Reading,
    /// Only this needs the outline of each line of JSONL, which takes much memory.
    Editing,
}

/// The text of a JSON or YAML file, and how to read it.
struct DocumentSource<'a> {
    file: &'a str,
    text: &'a str,
    fields: &'a Fields,
    /// Each document is a case, so none wraps a list of them.
    is_jsonl: bool,
    purpose: Purpose,
}

impl Layout {
    pub fn of(file: &str, bytes: &[u8], fields: &Fields) -> Result<Self> {
        let mut records = Vec::new();
        let layout = Self::stream(file, bytes, fields, Purpose::Editing, &mut |record, _| {
            records.push(record);
            Ok(())
        })?;
        Ok(Self { records, ..layout })
    }

    /// Only a config makes a whole file promptfoo's.
    pub fn is_config(&self) -> bool {
        self.dialect == Dialect::Promptfoo
    }

    /// Keeps no records, but hands each to `each`, with the file's dialect.
    pub fn stream(
        file: &str,
        bytes: &[u8],
        fields: &Fields,
        purpose: Purpose,
        each: Each,
    ) -> Result<Self> {
        formats::refuse_unreadable(file, bytes)?;
        let mut layout = Self::default();
        let mut budget = limits::Budget::for_file(bytes.len());
        let mut push = |record: Record| {
            for (name, cell) in record.value.fields() {
                let spent = budget.spend_on_value(name.len() + cell.scalar().map_or(0, str::len));
                spent.map_err(|problem| formats::error_at(file, &record.place, problem))?;
            }
            each(record, Dialect::Generic)
        };
        if let Some((pieces, records, wrapper)) = pieces::read(file, bytes, fields, purpose)? {
            records.into_iter().try_for_each(push)?;
            return Ok(Self { shape: Shape::Pieces(pieces), wrapper, ..layout });
        }
        match Format::of(file, bytes) {
            Format::Xlsx => {
                let mut sheets = xlsx::sheets(file, bytes)?;
                layout.other_sheets = take_other_sheets(&mut sheets, fields);
                if let Some(place) = sheets.iter().find_map(|sheet| sheet.uncalculated.as_ref()) {
                    let problem = "a formula has no stored value. Open the workbook in a \
                                   spreadsheet and save it, or replace the formula with its value";
                    return Err(formats::error_at(file, place, problem));
                }
                mark_by_sheet(&mut sheets, fields);
                let mut records = sheets.into_iter().flat_map(|sheet| sheet.records);
                records.try_for_each(|record| each(record, Dialect::Generic))?;
            }
            Format::Rows => formats::for_each_record(file, bytes, push)?,
            Format::Csv => {
                let mut spans = Vec::new();
                let table = csv::for_each(file, &formats::decode(bytes), |record, span| {
                    refuse_short_row(file, &record, fields)?;
                    spans.push(span);
                    push(record)
                })?;
                layout.shape = Shape::Table(table, spans);
            }
            Format::Json => {
                let text = formats::decode(bytes);
                let is_jsonl =
                    formats::extension(file) == "jsonl" || json::has_several_values(&text);
                let source = DocumentSource { file, text: &text, fields, is_jsonl, purpose };
                layout.add_documents(&source, json::documents(file, &text), each)?;
            }
            Format::Yaml => {
                let text = formats::decode(bytes);
                let documents = yaml::documents(file, &text)?.into_iter().map(Ok);
                let source = DocumentSource { file, text: &text, fields, is_jsonl: false, purpose };
                layout.add_documents(&source, documents, each)?;
            }
        }
        Ok(layout)
    }

    /// A row with nothing in it: a table's columns, or no fields at all.
    pub fn blank_row(&self) -> Value {
        let Shape::Table(table, _) = &self.shape else { return Value::Null };
        Value::Object(table.header.names.iter().map(|name| (name.clone(), Value::Null)).collect())
    }

    fn add_documents(
        &mut self,
        source: &DocumentSource,
        documents: impl Iterator<Item = Result<Document>>,
        each: Each,
    ) -> Result<()> {
        let &DocumentSource { file, text, fields, is_jsonl, purpose } = source;
        let mut lines = Lines::new(text);
        let mut kept = Vec::new();
        let is_json = formats::extension(file) == "json";
        for document in documents {
            let Document { value, outline } = document?;
            let is_case = is_jsonl || fields.options.is_case_per_file;
            if !is_case
                && is_json
                && let Some(rows) = pieces::by_columns(&value)
            {
                self.shape = Shape::Pieces(Pieces { kind: Kind::Columns, spans: Vec::new() });
                let mut records = (1..)
                    .zip(rows)
                    .map(|(number, value)| Record { value, place: Place::row(None, number) });
                return records.try_for_each(|record| each(record, Dialect::Generic));
            }
            let list = if is_case { None } else { list_in(file, value.fields(), fields)? };
            let (nesting, items) = match (value, list) {
                (Value::List(items), _) => (Nesting::List, items),
                (Value::Object(mut wrapper), Some(index)) => {
                    if is_config(&wrapper) {
                        self.dialect = Dialect::Promptfoo;
                    }
                    let (key, list) = wrapper.remove(index);
                    self.wrapper.append(&mut wrapper);
                    let items = if let Value::List(items) = list { items } else { vec![list] };
                    (Nesting::ListUnder(key), items)
                }
                (case @ Value::Object(_), None) => (Nesting::OneCase, vec![case]),
                _ => return Err(formats::error_at(file, &lines.place(outline.lead), NOT_A_CASE)),
            };
            let mut doc = CaseDocument { outline, nesting, cases: Vec::new() };
            for (index, value) in items.into_iter().enumerate() {
                let written = doc.items().get(index);
                let outline = written.or(doc.list()).unwrap_or(&doc.outline);
                let record = Record { place: lines.place(outline.span.start), value };
                if self.is_reference(&record.value) {
                    self.references.push(record);
                } else if !record.value.is_empty() {
                    doc.cases.push(index);
                    each(record, self.dialect)?;
                }
            }
            kept.extend((purpose == Purpose::Editing || !is_jsonl).then_some(doc));
        }
        self.shape = Shape::Documents(kept);
        Ok(())
    }

    fn is_reference(&self, item: &Value) -> bool {
        match item {
            Value::Text(text) => text.starts_with(SCHEME) || self.is_config(),
            _ => item.get("path").is_some() && item.get("vars").is_none() && self.is_config(),
        }
    }
}

/// Takes out the sheets that have no column for the input: notes, totals or prompts.
fn take_other_sheets(sheets: &mut Vec<xlsx::Sheet>, fields: &Fields) -> Vec<xlsx::Sheet> {
    let has_input = |sheet: &xlsx::Sheet| has_input_column(&sheet.columns, fields);
    let has_cases = sheets.iter().any(has_input);
    sheets.extract_if(.., |sheet| has_cases && !has_input(sheet)).collect()
}

pub(super) fn has_input_column(columns: &[String], fields: &Fields) -> bool {
    let filled = Value::Object(columns.iter().map(|name| (name.clone(), "1".into())).collect());
    let unmarked = Fields { split: Some(String::new()), ..fields.clone() };
    read_row(filled, &unmarked).is_ok_and(|parsed| !parsed.content.input.is_empty())
}

/// Sheets that are named after splits, such as `dev` and `test`, mark the rows that have no mark.
fn mark_by_sheet(sheets: &mut [xlsx::Sheet], fields: &Fields) {
    let splits: Vec<_> = sheets.iter().filter_map(|sheet| names::split(&sheet.name)).collect();
    let is_mark = |name: &String| {
        names::is_one_of(name, names::SPLIT) || names::is_one_of(name, names::HELD_OUT)
    };
    if fields.split.is_some()
        || !splits.iter().any(|it| it.is_open())
        || splits.iter().all(|it| it.is_open())
    {
        return;
    }
    for sheet in sheets.iter_mut().filter(|sheet| !sheet.columns.iter().any(is_mark)) {
        let Some(split) = names::split(&sheet.name) else { continue };
        for record in &mut sheet.records {
            if let Value::Object(row) = &mut record.value {
                row.push((names::SPLIT[0].to_owned(), split.name().into()));
            }
        }
    }
}

/// A row may leave out cells at its end, but not one that says what the case is.
fn refuse_short_row(file: &str, record: &Record, fields: &Fields) -> Result<()> {
    let named = [&fields.expected, &fields.split].into_iter().flatten();
    let named = named.chain(fields.input.iter().flat_map(|names| names.iter()));
    let matters = |name: &str| {
        [names::INPUT, names::EXPECTED, names::SPLIT, names::HELD_OUT]
            .iter()
            .any(|usual| names::is_one_of(name, usual))
            || named.clone().any(|named| names::same(named, name))
    };
    let mut missing =
        record.value.fields().iter().rev().take_while(|(_, cell)| *cell == Value::Null);
    let Some((name, _)) = missing.find(|(name, _)| matters(name)) else { return Ok(()) };
    let problem = format!(
        "the row has fewer cells than the header, and none for {}. Fill it in, or add the \
         separators of the empty cells",
        code(name)
    );
    Err(formats::error_at(file, &record.place, problem))
}

fn is_promptfoo_test(row: &[(String, Value)]) -> bool {
    Dialect::Generic.of_row(row) == Dialect::Promptfoo
}

fn is_config(fields: &[(String, Value)]) -> bool {
    let has = |names: &[&str]| fields.iter().any(|(key, _)| names.contains(&key.as_str()));
    let is_test = |test: &Value| {
        is_promptfoo_test(test.fields()) || test.scalar().is_some_and(|it| it.starts_with(SCHEME))
    };
    let tests = fields.iter().filter(|(key, _)| key == "tests").map(|(_, tests)| tests);
    has(&["defaultTest"])
        || has(&["providers", "targets"]) && has(&["prompts", "redteam"])
        || tests.flat_map(|tests| tests.items().iter().chain([tests])).any(is_test)
}

/// Which field of an object is its list of cases. None, where the object is itself a case.
pub(super) fn list_in(
    file: &str,
    object: &[(String, Value)],
    fields: &Fields,
) -> Result<Option<usize>> {
    let position = |name: &str| object.iter().position(|(key, _)| names::same(key, name));
    let has = |usual: &[&str]| usual.iter().any(|name| position(name).is_some());
    if has(&["doc_to_text"]) {
        bail!("{file}: this is an lm-eval task. Name the data file that it loads instead");
    }
    if fields.options.is_case_per_file {
        return Ok(None);
    }
    pieces::refuse_rasa(file, object)?;
    if is_config(object) {
        if has(&["scenarios"]) {
            bail!(
                "{file}: heldout reads the cases under a promptfoo config's `tests`, and not \
                 `scenarios`. List every case under `tests`, or name their files in `cases`"
            );
        }
        return Ok(Some(position("tests").ok_or_else(|| NoTests(file.to_owned()))?));
    }
    let has_input = match fields.input.as_deref() {
        Some(parts) => parts.iter().any(|name| has(&[name.split('.').next().unwrap_or(name)])),
        None => has(names::INPUT) || has(&["item"]) || is_promptfoo_test(object),
    };
    let is_list_of_objects = |&index: &usize| match &object[index].1 {
        Value::List(items) => items.iter().all(|item| matches!(item, Value::Object(_))),
        _ => false,
    };
    let holds_cases = |&index: &usize| {
        let first = object[index].1.items().first();
        first.is_some_and(|row| {
            FlatRow::new(row.fields().to_vec(), Dialect::Generic).has(names::INPUT)
        })
    };
    let lists: Vec<_> = (0..object.len()).filter(is_list_of_objects).collect();
    let usual = LISTS.iter().filter_map(|name| position(name)).find(|index| lists.contains(index));
    if has_input {
        // A prompt may be beside the cases, and examples may be inside a case.
        let is_case = has(names::EXPECTED) || has(names::SPLIT) || has(names::HELD_OUT);
        return Ok(usual.filter(|index| !is_case && (has(&["prompt"]) || holds_cases(index))));
    }
    let filled: Vec<_> = lists.iter().copied().filter(|&i| !object[i].1.is_empty()).collect();
    let with_cases: Vec<_> = filled.iter().copied().filter(holds_cases).collect();
    // Beside `tests` or `cases`, other lists are a prompt's examples, and are scanned.
    let is_certain = usual.is_some_and(|index| names::is_one_of(&object[index].0, &LISTS[..4]));
    match (with_cases.as_slice(), filled.as_slice()) {
        _ if is_certain => Ok(usual),
        ([only], _) | ([], [only]) => Ok(Some(*only)),
        ([], _) if usual.is_some() => Ok(usual),
        ([], []) => Ok(lists.first().copied().filter(|_| lists.len() == 1)),
        _ => bail!(
            "{file}: several lists here could be the cases. \
             Name the right ones in the policy, as in `cases-at = [\"LIST.*\"]`"
        ),
    }
}

/// The file's text with the cases blanked, if it has more than cases. It is searched and watched
/// like any other file.
pub fn non_case_text(bytes: &[u8], layout: &Layout) -> Option<Vec<u8>> {
    let documents = match &layout.shape {
        Shape::Documents(documents) => documents,
        Shape::Pieces(pieces) => return around_pieces(bytes, pieces),
        _ => return sheets_as_text(&layout.other_sheets),
    };
    if layout.wrapper.iter().all(|(_, value)| value.is_empty()) {
        return None;
    }
    let original = formats::decode(bytes);
    let mut text = original.as_bytes().to_vec();
    for doc in documents {
        let cases = doc.list().unwrap_or(&doc.outline);
        blank(&mut text[cases.span.clone()]);
        // What a prompt borrows from a case through an alias is in that prompt.
        let is_wrapped = matches!(doc.nesting, Nesting::ListUnder(_));
        let beside = doc.outline.children.iter().filter(|it| is_wrapped && it.key != cases.key);
        for node in beside.flat_map(Outline::descendants) {
            if let Style::Alias(anchor) = &node.style {
                text[anchor.span.clone()].copy_from_slice(original[anchor.span.clone()].as_bytes());
            }
        }
    }
    Some(text)
}

fn blank(text: &mut [u8]) {
    text.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}

fn around_pieces(bytes: &[u8], pieces: &Pieces) -> Option<Vec<u8>> {
    if matches!(pieces.kind, Kind::Columns | Kind::Lines | Kind::Whole) {
        return None;
    }
    let mut text = formats::decode(bytes).into_owned().into_bytes();
    for span in &pieces.spans {
        let comma = usize::from(text.get(span.end) == Some(&b','));
        blank(&mut text[span.start..span.end + comma]);
    }
    text.iter().any(u8::is_ascii_alphanumeric).then_some(text)
}

/// Row N of every sheet on line N, so that the line of a finding is its row.
fn sheets_as_text(sheets: &[formats::xlsx::Sheet]) -> Option<Vec<u8>> {
    let mut rows: Vec<_> = sheets.iter().flat_map(|sheet| &sheet.rows).collect();
    rows.sort_by_key(|(number, _)| number);
    let (mut text, mut line) = (String::new(), 0);
    for (number, row) in rows {
        // A sheet has at most 2^20 rows, whatever a damaged one says.
        let number = *number.min(&(1 << 20));
        text += &"\n".repeat((number - line) as usize);
        text += &Vec::from_iter(row.iter().filter_map(Value::scalar))
            .join("\t")
            .replace(['\r', '\n'], " ");
        text.push('\t');
        line = number;
    }
    (!text.is_empty()).then(|| text.into_bytes())
}

/// A promptfoo config that gets its cases elsewhere, or makes them up, as a red team's does.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0}: this promptfoo config has no `tests`. List the cases there, or name their files in `cases`"
)]
pub struct NoTests(String);
