//! A case file with only some of its cases, and all else that it holds.

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;

use super::patch::{self, Edit};
use super::print::{self, Syntax};
use super::select::empty_like;
use super::{EditableFile, Picked, binary, document};
use crate::evalset::hash;
use crate::evalset::read::GRADERS;
use crate::evalset::read::layout::{CaseDocument, Nesting, Shape};
use crate::evalset::read::pieces::{self, Kind, Pieces};
use crate::formats::{self, Document, Format, Outline, Style, Value, json, toml, yaml};
use crate::policy::Fields;

/// The file in its own format and encoding, with no text left of the cases that were not picked.
/// Nothing, if the file is one case and that was not picked.
pub fn keep_only(picked: &Picked, fields: &Fields) -> Result<Option<Vec<u8>>> {
    let bytes = formats::unpacked(picked.file, picked.bytes)?;
    let source = EditableFile::read(picked.file, &bytes, fields)?;
    let keep = source.mask(picked.positions)?;
    if source.is_one_case() && keep == [false] {
        return Ok(None);
    }
    let file = source.file;
    let attempt = || {
        let text = match &source.layout.shape {
            Shape::Binary if source.format == Format::Xlsx => {
                return binary::workbook_with(&source, &keep);
            }
            Shape::Binary => return binary::parquet(&[picked]).context("it cannot be copied"),
            Shape::Table(_, spans) => {
                let rows = spans.iter().zip(&keep).filter(|(_, keep)| **keep);
                let lines =
                    rows.flat_map(|(span, _)| [&source.text[span.clone()], source.line_end]);
                empty_like(&source) + &lines.collect::<String>()
            }
            Shape::Documents(documents) if source.format == Format::Yaml => {
                reprinted(&source, documents, &keep)?
            }
            Shape::Documents(documents) => {
                let dropped: Vec<_> = keep.iter().map(|keep| !keep).collect();
                let text =
                    patch::apply(&source.text, document::remove(&source, documents, &dropped));
                text.split_inclusive('\n').filter(|line| !json::is_comment(line)).collect()
            }
            Shape::Pieces(pieces) => with_pieces(&source, pieces, &keep)?,
        };
        // It is read back in UTF-8, as a few cases may be too little to tell their encoding by.
        let found = source.reread(file, text.as_bytes()).map(|it| it.parsed);
        let found = if picked.positions.is_empty() { found.unwrap_or_default() } else { found? };
        let meant = picked.positions.iter().map(|&position| &source.parsed[position]);
        let digest = |row: &super::ParsedRow| hash::of_case(&row.content);
        ensure!(found.iter().map(digest).eq(meant.map(digest)), "it would hold other cases");
        source.encode(&text)
    };
    attempt().and_then(|kept| formats::packed_like(picked.bytes, kept)).map(Some).with_context(
        || {
            format!(
                "cannot leave cases out of {file}. Give the cases a file of their own, as JSONL"
            )
        },
    )
}

impl EditableFile<'_> {
    /// Whether the file is a case, and not a list that happens to have one.
    pub(super) fn is_one_case(&self) -> bool {
        let Shape::Documents(documents) = &self.layout.shape else {
            return matches!(self.layout.shape, Shape::Pieces(Pieces { kind: Kind::Whole, .. }));
        };
        let is_lines = matches!(formats::extension(self.file).as_str(), "jsonl" | "ndjson");
        !is_lines && matches!(documents[..], [CaseDocument { nesting: Nesting::OneCase, .. }])
    }
}

fn with_pieces(source: &EditableFile, pieces: &Pieces, keep: &[bool]) -> Result<String> {
    let (file, text) = (source.file, source.text.as_ref());
    let as_json = |value: &Value| {
        let line = print::inline(value, Syntax::Json);
        serde_json::from_str::<serde_json::Value>(&line).map_or(line, |it| format!("{it:#}\n"))
    };
    Ok(match &pieces.kind {
        Kind::Whole => text.to_owned(),
        Kind::Xml(_) | Kind::Markdown => patch::apply(text, cuts(pieces, keep)),
        Kind::Lines => {
            let kept = pieces.spans.iter().zip(keep).filter(|(_, keep)| **keep);
            kept.map(|(span, _)| &text[span.clone()]).collect()
        }
        Kind::Columns => as_json(&with_rows(json::parse(file, text)?, keep)),
        Kind::Nested(paths) => {
            let Document { mut value, mut outline } = pieces::document(file, text)?;
            let (secrets, anchors) = (only_in_dropped(source, keep), anchors_used(&outline));
            let mut keep = keep.iter();
            pieces::retain_at(&mut value, &mut outline, paths, &mut |_, _, _| {
                keep.next() == Some(&true)
            });
            blank(&mut value, &outline, &|value, outline| {
                is_secret(value, outline, &anchors, &secrets)
            });
            match source.format {
                _ if formats::extension(file) == "toml" => toml::print(&value)?,
                Format::Json => as_json(&value),
                _ => print::block(&value, Some((text, &outline)), 0) + "\n",
            }
        }
    })
}

/// The edits that remove the records which are not kept, and every comment.
pub(super) fn cuts(pieces: &Pieces, keep: &[bool]) -> Vec<Edit> {
    let dropped = pieces.spans.iter().zip(keep).filter(|(_, keep)| !**keep).map(|(span, _)| span);
    let comments = if let Kind::Xml(comments) = &pieces.kind { &comments[..] } else { &[] };
    dropped.chain(comments).map(|span| Edit::replace(span.clone(), "")).collect()
}

/// A table by columns, with only the kept rows.
fn with_rows(mut table: Value, keep: &[bool]) -> Value {
    let has_names = table.get("columns").is_some() && table.get("data").is_some();
    let Value::Object(columns) = &mut table else { return table };
    for (_, column) in columns.iter_mut().filter(|(name, _)| !has_names || name != "columns") {
        let mut keep = keep.iter();
        match column {
            Value::List(cells) => cells.retain(|_| keep.next() == Some(&true)),
            Value::Object(cells) => cells.retain(|_| keep.next() == Some(&true)),
            _ => {}
        }
    }
    table
}

/// Whether a value is written beside the cases only for a dropped one to use, through an alias.
fn is_secret(
    value: &Value,
    written: &Outline,
    anchors: &HashSet<usize>,
    secrets: &HashSet<&str>,
) -> bool {
    anchors.contains(&written.span.start)
        && value.leaves().iter().any(|text| secrets.contains(text))
}

/// YAML is printed anew, without its comments and anchors, since those may hold any case's text.
fn reprinted(source: &EditableFile, documents: &[CaseDocument], keep: &[bool]) -> Result<String> {
    let secrets = only_in_dropped(source, keep);
    let mut keep = keep.iter();
    let mut printed = Vec::new();
    for (doc, whole) in documents.iter().zip(yaml::documents(source.file, &source.text)?) {
        let Document { mut value, mut outline } = whole;
        let dropped: HashSet<_> =
            doc.cases.iter().filter(|_| keep.next() == Some(&false)).collect();
        let is_kept = |index: usize, _: &Value, _: &Outline| !dropped.contains(&index);
        match (&doc.nesting, &mut value) {
            (Nesting::OneCase, _) if !dropped.is_empty() => continue,
            (Nesting::List, list) => retain(list, &mut outline, &is_kept),
            (Nesting::ListUnder(key), Value::Object(fields)) => {
                let anchors = anchors_used(doc.list().unwrap_or(&doc.outline));
                let is_secret =
                    |it: &Value, written: &Outline| is_secret(it, written, &anchors, &secrets);
                for (name, value) in fields {
                    let written =
                        outline.children.iter_mut().find(|it| it.key.as_ref() == Some(name));
                    match written {
                        Some(written) if name == key => retain(value, written, &is_kept),
                        Some(written) if !GRADERS.contains(&name.as_str()) => {
                            blank(value, written, &is_secret);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        printed.push(print::block(&value, Some((&source.text, &outline)), 0) + "\n");
    }
    Ok(printed.join("---\n").replace('\n', source.line_end))
}

/// The texts of inputs and expected values that no kept case has.
fn only_in_dropped<'a>(source: &'a EditableFile, keep: &[bool]) -> HashSet<&'a str> {
    let texts = |wanted: bool| -> HashSet<_> {
        let rows = source.parsed.iter().zip(keep).filter(|(_, keep)| **keep == wanted);
        let values = rows.flat_map(|(row, _)| [&row.content.input, &row.content.expected]);
        values.flat_map(Value::leaves).collect()
    };
    &texts(false) - &texts(true)
}

/// Where the values begin that the aliases in a list stand for.
pub(super) fn anchors_used(list: &Outline) -> HashSet<usize> {
    let anchors = list.descendants().filter_map(|node| match &node.style {
        Style::Alias(anchor) => Some(anchor.span.start),
        _ => None,
    });
    anchors.collect()
}

fn retain(
    list: &mut Value,
    outline: &mut Outline,
    is_kept: &dyn Fn(usize, &Value, &Outline) -> bool,
) {
    let Value::List(items) = list else {
        if !is_kept(0, list, outline) {
            *list = Value::List(Vec::new());
        }
        return;
    };
    // A list that is an alias has no outlines of its own.
    outline.children.resize_with(items.len(), Outline::default);
    let pairs = std::mem::take(items).into_iter().zip(std::mem::take(&mut outline.children));
    let kept = pairs.enumerate().filter(|(index, (item, written))| is_kept(*index, item, written));
    (*items, outline.children) = kept.map(|(_, pair)| pair).unzip();
}

/// Empties every part of a value that `is_secret`.
fn blank(value: &mut Value, outline: &Outline, is_secret: &dyn Fn(&Value, &Outline) -> bool) {
    match value {
        _ if is_secret(value, outline) => *value = Value::Null,
        Value::List(items) => {
            let pairs = items.iter_mut().zip(&outline.children);
            pairs.for_each(|(item, written)| blank(item, written, is_secret));
        }
        Value::Object(fields) => {
            let by_key = outline.by_key();
            let pairs =
                fields.iter_mut().filter_map(|(key, it)| Some((it, *by_key.get(key.as_str())?)));
            pairs.for_each(|(field, written)| blank(field, written, is_secret));
        }
        _ => {}
    }
}
