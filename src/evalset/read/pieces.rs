//! Case files that heldout reads and cuts, but does not edit: TOML, XML, Markdown, plain text, and
//! JSON or YAML that is not one list.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use super::layout::{self, Purpose, has_input_column};
use crate::evalset::hash;
use crate::evalset::infer::{is_question, names_an_input};
use crate::formats::{
    self, Document, Format, Lines, Outline, Record, Value, csv, json, markdown, toml, xml, yaml,
};
use crate::policy::Fields;
use crate::text::{Place, some_of};

pub struct Pieces {
    pub kind: Kind,
    /// Where each record is written.
    pub spans: Vec<Range<usize>>,
}

pub enum Kind {
    /// The cases are at these paths of one document.
    Nested(Vec<String>),
    /// An object of columns, as pandas writes a table.
    Columns,
    /// With the span of each comment.
    Xml(Vec<Range<usize>>),
    Markdown,
    Lines,
    /// The file is one case.
    Whole,
}

/// A file's pieces and their records, and the fields of a document that lie beside them.
pub(super) type Found = (Pieces, Vec<Record>, Vec<(String, Value)>);

const PULL: &str = "Have a script print the cases as JSONL, and name it as the set's `pull`, for \
                    `heldout pull` to run";

/// The field that says which of several lists a case is in. That is often its label.
const PARENT: &str = "parent_list";

/// Nothing, if the file is a table, or a list in JSON or YAML.
pub(super) fn read(
    file: &str,
    bytes: &[u8],
    fields: &Fields,
    purpose: Purpose,
) -> Result<Option<Found>> {
    let (extension, options) = (formats::extension(file), &fields.options);
    let is_document = matches!(extension.as_str(), "json" | "yaml" | "yml");
    let is_nested = extension == "toml" || (is_document && !options.cases_at.is_empty());
    if !is_nested && Format::by_extension(file).is_some() && !is_bare_questions(&extension, bytes) {
        return Ok(None);
    }
    let text = &formats::decode(bytes);
    let (kind, rows) = match extension.as_str() {
        _ if is_nested => return nested(file, text, fields, purpose).map(Some),
        _ if options.is_case_per_file => (Kind::Whole, vec![whole(text, input(text.trim()))]),
        "xml" => {
            let xml::Records { records, comments } = xml::records(file, text)?;
            (Kind::Xml(comments), records)
        }
        "md" | "markdown" => (Kind::Markdown, table_rows(file, text, fields)?),
        "txt" if is_lines(file, bytes, text, fields) => (Kind::Lines, lines(file, text)?),
        "csv" => (Kind::Lines, lines(file, text)?),
        "feature" => bail!("{file}: heldout does not read Gherkin. {PULL}"),
        _ if super::references::is_script(file) => bail!("{file}: this is code. {PULL}"),
        _ => return Ok(None),
    };
    let (records, spans) = rows.into_iter().unzip();
    Ok(Some((Pieces { kind, spans }, records, Vec::new())))
}

pub(super) fn refuse_rasa(file: &str, object: &[(String, Value)]) -> Result<()> {
    let is_rasa = |(key, list): &(String, Value)| key == "nlu" && !list.items().is_empty();
    ensure!(!object.iter().any(is_rasa), "{file}: heldout does not read Rasa's format. {PULL}");
    Ok(())
}

fn input(text: &str) -> Value {
    Value::Object(vec![("input".to_owned(), text.into())])
}

fn whole(text: &str, value: Value) -> (Record, Range<usize>) {
    (Record { value, place: Place::line(1) }, 0..text.len())
}

/// The rows of the tables that have a column for the input. If none has, those of every table.
fn table_rows(file: &str, text: &str, fields: &Fields) -> Result<Vec<(Record, Range<usize>)>> {
    let mut tables = markdown::tables(file, text)?;
    ensure!(
        !tables.is_empty(),
        "{file}: this Markdown has no table of cases. If the whole file is one case, set \
         `case-per-file = true`. Otherwise: {PULL}"
    );
    if tables.iter().any(|table| has_input_column(&table.columns, fields)) {
        tables.retain(|table| has_input_column(&table.columns, fields));
    }
    Ok(tables.into_iter().flat_map(|table| table.rows).collect())
}

/// Whether a `.txt` file is neither JSON, nor YAML, nor a table with a header.
fn is_lines(file: &str, bytes: &[u8], text: &str, fields: &Fields) -> bool {
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
    let columns = first.split(char::from(csv::delimiter(file, text)));
    let columns: Vec<_> = columns.map(|name| name.trim_matches([' ', '"']).to_owned()).collect();
    let is_header = has_input_column(&columns, fields)
        || (columns.len() > 1 && columns.iter().all(|name| !name.contains(' ')));
    match Format::of(file, bytes) {
        Format::Csv => !is_header,
        // A list of questions with a dash before each, or under a line of dashes.
        Format::Yaml => yaml::documents(file, text)
            .map_or(true, |all| all.iter().any(|it| it.value.scalar().is_some())),
        _ => false,
    }
}

/// Whether a CSV file begins with a question, and so has one column and no header.
fn is_bare_questions(extension: &str, bytes: &[u8]) -> bool {
    let first = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let first = if extension == "csv" { formats::decode(first) } else { "".into() };
    let cells: Vec<_> = first.split([',', ';', '\t']).collect();
    is_question(&first)
        && cells[0].split(' ').count() > 3
        && cells[1..].iter().all(|it| it.starts_with(' '))
}

fn lines(file: &str, text: &str) -> Result<Vec<(Record, Range<usize>)>> {
    let (mut rows, mut offset) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let (span, place, line) = (offset..offset + line.len(), Place::line(number), line.trim());
        offset = span.end;
        let label = line.split_once(':').map_or("", |(label, _)| label);
        let label = label.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ');
        if label == "A" || super::names::is_one_of(label, super::names::EXPECTED) {
            let problem = "this line is an answer, but in a text file each line is an input. Save \
                           the cases as CSV, with a column for each";
            return Err(formats::error_at(file, &place, problem));
        }
        if line.chars().any(char::is_alphanumeric) && !line.starts_with('#') {
            let quoted = line.strip_prefix('"').and_then(|line| line.strip_suffix('"'));
            let line = quoted.filter(|inner| !inner.contains('"')).unwrap_or(line);
            rows.push((Record { value: input(line), place }, span));
        }
    }
    Ok(rows)
}

/// The one document of a file, outlined all the way down.
pub fn document(file: &str, text: &str) -> Result<Document> {
    let mut documents = match formats::extension(file).as_str() {
        "toml" => return toml::document(file, text),
        _ if Format::of(file, text.as_bytes()) == Format::Yaml => yaml::documents(file, text)?,
        _ => {
            let deeper = |Document { value, outline }| {
                let deep = json::outline(text, outline.lead, formats::limits::DEPTH);
                Document { value, outline: deep.unwrap_or(outline) }
            };
            json::documents(file, text).map(|it| it.map(deeper)).collect::<Result<_>>()?
        }
    };
    match documents.pop() {
        Some(only) if documents.is_empty() => Ok(only),
        _ => bail!("{file}: this must be one document. Give the cases a file of their own"),
    }
}

fn nested(file: &str, text: &str, fields: &Fields, purpose: Purpose) -> Result<Found> {
    let Document { mut value, mut outline } = document(file, text)?;
    let mut paths = fields.options.cases_at.clone();
    if paths.is_empty() {
        let Some(list) = layout::list_in(file, value.fields(), fields)? else {
            let (record, span) = whole(text, value);
            return Ok((Pieces { kind: Kind::Whole, spans: vec![span] }, vec![record], Vec::new()));
        };
        paths.push(format!("{}.*", value.fields()[list].0));
    }
    let has_cases = |key: &str| paths.iter().any(|path| begins_at(path, key));
    let (holders, wrapper): (Vec<_>, Vec<_>) =
        value.fields().iter().partition(|(key, _)| has_cases(key));
    ensure!(
        !holders.is_empty() || wrapper.is_empty(),
        "{file}: there is nothing at {}, which `cases-at` names. Correct the path",
        some_of(&paths, 3)
    );
    let wrapper = wrapper.into_iter().cloned().collect();
    let (mut records, mut spans, mut lines) = (Vec::new(), Vec::new(), Lines::new(text));
    retain_at(&mut value, &mut outline, &paths, &mut |value, parent, written| {
        let value = if purpose == Purpose::Guessing { value } else { with_parent(value, parent) };
        records.push(Record { value, place: lines.place(written.lead) });
        spans.push(written.lead..written.span.end);
        false
    });
    Ok((Pieces { kind: Kind::Nested(paths), spans }, records, wrapper))
}

fn with_parent(case: Value, parent: &[String]) -> Value {
    if parent.is_empty() {
        return case;
    }
    let mut fields = match case {
        Value::Object(fields) => fields,
        Value::Text(_) => vec![("input".to_owned(), case)],
        _ => return case,
    };
    fields.push((PARENT.to_owned(), Value::Text(parent.join("."))));
    Value::Object(fields)
}

pub fn begins_at(path: &str, key: &str) -> bool {
    path.split('.').next().is_some_and(|first| first == "*" || first == key)
}

type Keep<'a> = &'a mut dyn FnMut(Value, &[String], &Outline) -> bool;

/// Hands `keep` each case at the paths, in order, with what tells its list from the others. Removes
/// those that it does not keep.
pub fn retain_at(value: &mut Value, outline: &mut Outline, paths: &[String], keep: Keep) {
    let steps: Vec<Vec<_>> = paths.iter().map(|path| path.split('.').collect()).collect();
    retain_below(value, outline, &Vec::from_iter(steps.iter().map(Vec::as_slice)), None, keep);
}

/// There is a `parent` from where the paths can first lead to more than one list.
fn retain_below(
    value: &mut Value,
    outline: &mut Outline,
    paths: &[&[&str]],
    mut parent: Option<Vec<String>>,
    keep: Keep,
) {
    if let Some(parent) = &mut parent {
        parent.extend(digest_of_the_rest(value, paths));
    }
    let mut written = std::mem::take(&mut outline.children).into_iter().peekable();
    let mut visit = |key: Option<&str>, child: &mut Value| {
        // What an alias or a merge key brings in has no outline of its own.
        let own = written.next_if(|it| it.key.as_deref() == key);
        let (lead, span) = (outline.lead, outline.lead..outline.lead);
        let mut own = own.unwrap_or(Outline { lead, span, ..Outline::default() });
        let leads_here = |(step, _): &(&&str, &[&str])| **step == "*" || Some(**step) == key;
        let rests = paths.iter().filter_map(|path| path.split_first()).filter(leads_here);
        let rests: Vec<_> = rests.map(|(_, rest)| rest).collect();
        let is_case = rests.iter().any(|rest| rest.is_empty()) && !child.is_empty();
        if !is_case && !rests.is_empty() {
            let is_a_choice =
                rests.len() < paths.len() || paths.iter().any(|it| it.first() == Some(&"*"));
            let mut below = parent.clone();
            if is_a_choice {
                below.get_or_insert_default().extend(key.map(str::to_owned));
            }
            retain_below(child, &mut own, &rests, below, keep);
        }
        let is_kept =
            !is_case || keep(as_row(key, child), parent.as_deref().unwrap_or_default(), &own);
        outline.children.extend(is_kept.then_some(own));
        is_kept
    };
    match value {
        Value::List(items) => items.retain_mut(|item| visit(None, item)),
        Value::Object(fields) => fields.retain_mut(|(key, field)| visit(Some(key), field)),
        _ => {}
    }
}

/// Of what an object says about the cases in it, such as their label or their passage.
fn digest_of_the_rest(object: &Value, paths: &[&[&str]]) -> Option<String> {
    let leads_on =
        |key: &str| paths.iter().filter_map(|it| it.first()).any(|it| *it == "*" || *it == key);
    let rest = object.fields().iter().filter(|(key, value)| !leads_on(key) && !value.is_empty());
    let rest = Vec::from_iter(rest.cloned());
    (!rest.is_empty()).then(|| hash::derived_id(&Value::Object(rest)))
}

/// In a map, the key is the id of an object, and the input for any other value.
pub fn as_row(key: Option<&str>, case: &Value) -> Value {
    match (key, case.clone()) {
        (Some(key), Value::Object(mut fields)) => {
            let is_prose = key.contains(' ');
            let name = if is_prose { "key" } else { "id" };
            if case.get(name).is_none() {
                fields.insert(0, (name.to_owned(), key.into()));
            }
            Value::Object(fields)
        }
        (Some(key), answer) => {
            Value::Object(vec![("input".to_owned(), key.into()), ("expected".to_owned(), answer)])
        }
        (None, case) => case,
    }
}

/// The rows of a table that is written as an object of columns, or as `columns` and `data`.
pub(super) fn by_columns(object: &Value) -> Option<Vec<Value>> {
    if let Some((names, data)) = object.get("columns").zip(object.get("data")) {
        let names = names.items().iter().map(|name| name.scalar().map(str::to_owned));
        let names: Vec<_> = names.collect::<Option<_>>()?;
        let row = |cells: &Value| {
            let named = names.iter().cloned().zip(cells.items().iter().cloned());
            matches!(cells, Value::List(_)).then(|| Value::Object(named.collect()))
        };
        return data.items().iter().map(row).collect::<Option<_>>().filter(|_| !names.is_empty());
    }
    let is_numbered = |column: &Value| matches!(column, Value::Object(cells) if cells.iter().all(|(key, _)| key.parse::<u64>().is_ok()));

    let length = |column: &Value| column.items().len() + column.fields().len();
    let columns = object.fields();
    let rows = length(&columns.first()?.1);
    let is_plain = |column: &Value| column.items().iter().all(|cell| cell.fields().is_empty());
    let is_list = |column: &Value| matches!(column, Value::List(_));
    let all = |test: &dyn Fn(&Value) -> bool| columns.iter().all(|(_, column)| test(column));
    let has_input = || {
        let names: Vec<_> = columns.iter().map(|(name, _)| name.clone()).collect();
        names.len() > 1 && names.iter().any(|name| names_an_input(name))
    };
    let is_table = all(&|column| length(column) == rows)
        && (all(&is_numbered)
            || (all(&is_list) && has_input() && columns.iter().any(|(_, it)| is_plain(it))));
    if !is_table {
        return None;
    }
    let mut table = vec![Vec::new(); rows];
    for (name, column) in columns {
        table
            .iter_mut()
            .zip(column.children().cloned())
            .for_each(|(row, cell)| row.push((name.clone(), cell)));
    }
    Some(table.into_iter().map(Value::Object).collect())
}
