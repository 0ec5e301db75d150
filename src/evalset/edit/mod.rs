//! Editing case files, as functions from bytes to bytes. Rows are named by `Row::position`.
//!
//! An edit replaces pieces of the text and leaves every other byte alone. Its result is read back,
//! and is only returned if it holds exactly the cases and marks that were meant.

mod append;
mod marks;
mod binary;
mod patch;
pub(super) mod print;
mod select;
mod single;
mod keep;
mod transplant;
mod schema;
mod table;
mod document;

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

pub use append::append;
pub use keep::keep_only;
pub use marks::set_marks;
use patch::Edit;
pub use select::select;
pub use single::{extend, singly};
pub use transplant::transplant;

use super::case::Split;
use super::read::dialect::Dialect;
use super::read::layout::{Layout, Shape};
use super::read::{ParsedRow, read_row_as};
use super::{Content, hash};
use crate::formats::{self, Format, Value, error_at};
use crate::policy::Fields;
use crate::text::{line_end, some_of};

/// Some of the cases of one file.
#[derive(Clone, Copy, Debug)]
pub struct Picked<'a> {
    pub file: &'a str,
    pub bytes: &'a [u8],
    pub positions: &'a [usize],
}

/// The file without these cases.
pub fn remove(file: &str, bytes: &[u8], fields: &Fields, positions: &[usize]) -> Result<Vec<u8>> {
    let source = EditableFile::read(file, bytes, fields)?;
    let removed = source.mask(positions)?;
    let attempt = || {
        let edits = match &source.layout.shape {
            Shape::Documents(documents) => document::remove(&source, documents, &removed),
            Shape::Table(_, spans) => table::remove(&source.text, spans, &removed),
            Shape::Pieces(_) | Shape::Binary => return Err(source.not_editable()),
        };
        let edited = source.patched(edits)?;
        let kept = source.parsed.iter().zip(&removed).filter(|(_, removed)| !**removed);
        source.verify(&edited, kept.map(|(parsed, _)| (&parsed.content, parsed.split)))?;
        Ok(edited)
    };
    attempt().map_err(|cause| by_hand(&cause, &format!("Move {}", source.describe(positions))))
}

/// Why an edit was refused, and what to do instead.
fn by_hand(cause: &anyhow::Error, task: &str) -> anyhow::Error {
    anyhow!("{cause:#}. {task} by hand, then run `heldout bump`.")
}

/// A case file, opened for editing.
pub(super) struct EditableFile<'a> {
    pub file: &'a str,
    pub bytes: &'a [u8],
    pub format: Format,
    /// Empty for a format that is not text.
    pub text: Cow<'a, str>,
    pub line_end: &'static str,
    pub layout: Layout,
    pub fields: Fields,
    pub dialect: Dialect,
    /// One for each record. `file://` references are left as they are written.
    pub parsed: Vec<ParsedRow>,
}

impl<'a> EditableFile<'a> {
    pub fn read(file: &'a str, bytes: &'a [u8], fields: &Fields) -> Result<Self> {
        let layout = Layout::of(file, bytes, fields)?;
        // Fresh cases may use the usual names though the set does not, and only a config shows
        // that a table of variables is promptfoo's.
        let usual = Fields::default();
        let ways =
            [(fields, layout.dialect), (&usual, layout.dialect), (fields, Dialect::Promptfoo)];
        let finds_input = |(fields, dialect): &(&Fields, Dialect)| {
            layout.records.iter().any(|record| {
                let parsed = read_row_as(record.value.clone(), fields, *dialect);
                parsed.is_ok_and(|parsed| !parsed.content.input.is_empty())
            })
        };
        let (fields, dialect) = ways.into_iter().find(finds_input).unwrap_or(ways[0]);
        Self::of(file, bytes, layout, fields, dialect)
    }

    /// Other bytes, read in the same way as this file.
    pub fn reread<'b>(&self, file: &'b str, bytes: &'b [u8]) -> Result<EditableFile<'b>> {
        let layout = Layout::of(file, bytes, &self.fields)?;
        EditableFile::of(file, bytes, layout, &self.fields, self.dialect)
    }

    /// The layout of other bytes, half-way through an edit, when their marks may still disagree.
    pub fn layout_only<'b>(&'b self, bytes: &'b [u8]) -> Result<EditableFile<'b>> {
        let (layout, text) = (Layout::of(self.file, bytes, &self.fields)?, formats::decode(bytes));
        Ok(EditableFile {
            bytes,
            text,
            layout,
            fields: self.fields.clone(),
            parsed: Vec::new(),
            ..*self
        })
    }

    fn of(
        file: &'a str,
        bytes: &'a [u8],
        layout: Layout,
        fields: &Fields,
        dialect: Dialect,
    ) -> Result<Self> {
        let parsed = layout.records.iter().map(|record| {
            read_row_as(record.value.clone(), fields, dialect)
                .map_err(|problem| error_at(file, &record.place, problem))
        });
        let parsed = parsed.collect::<Result<_>>()?;
        let text = match layout.shape {
            Shape::Binary => "".into(),
            _ => formats::decode(bytes),
        };
        let after_header = match &layout.shape {
            Shape::Table(table, _) => table.header_span.end,
            _ => 0,
        };
        let line_end = line_end(&text[after_header..]);
        let (format, fields) = (Format::of(file, bytes), fields.clone());
        Ok(Self { file, bytes, format, text, line_end, layout, fields, dialect, parsed })
    }

    pub fn row(&self, position: usize) -> &Value {
        &self.layout.records[position].value
    }

    /// For each case, whether it is one of these.
    pub fn mask(&self, positions: &[usize]) -> Result<Vec<bool>> {
        let mut mask = vec![false; self.parsed.len()];
        for &position in positions {
            ensure!(position < mask.len(), "{} changed meanwhile. Try again", self.file);
            mask[position] = true;
        }
        Ok(mask)
    }

    /// These cases by their places, for a message.
    pub fn describe(&self, positions: &[usize]) -> String {
        let places = positions.iter().map(|&n| self.layout.records[n].place.in_file(self.file));
        let noun = if positions.len() == 1 { "case" } else { "cases" };
        format!("the {noun} at {}", some_of(places, 10))
    }

    pub fn not_editable(&self) -> anyhow::Error {
        anyhow!(
            "cannot edit {}: heldout edits only CSV, and lists in JSONL, JSON or YAML",
            self.file
        )
    }

    /// The file's bytes after these edits.
    pub fn patched(&self, mut edits: Vec<Edit>) -> Result<Vec<u8>> {
        if edits.is_empty() {
            return Ok(self.bytes.to_vec());
        }
        ensure!(
            self.encode(&self.text).is_ok_and(|bytes| bytes == self.bytes),
            "{} has bytes that are not text in its encoding, and would lose them",
            self.file
        );
        if let Shape::Documents(documents) = &self.layout.shape {
            patch::keep_aliases(&mut edits, documents.iter().map(|doc| &doc.outline));
        }
        self.encode(&patch::apply(&self.text, edits))
    }

    /// Text in this file's encoding, after its byte-order mark if it has one.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let (encoding, mark) =
            Encoding::for_bom(self.bytes).unwrap_or_else(|| (formats::encoding_of(self.bytes), 0));
        let mut bytes = self.bytes[..mark].to_vec();
        if encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (encoded, _, lost) = encoding.encode(text);
            let (file, name) = (self.file, encoding.name());
            ensure!(!lost, "{file} is in {name}, which lacks a character. Save it as UTF-8");
            bytes.extend_from_slice(&encoded);
        }
        Ok(bytes)
    }

    /// Checks that `edited` holds these cases with these marks, and is otherwise this file.
    pub fn verify<'c>(
        &self,
        edited: &[u8],
        cases: impl Iterator<Item = (&'c Content, Option<Split>)>,
    ) -> Result<()> {
        let expected = cases.map(|(content, split)| (hash::of_case(content), split));
        let is_right = Layout::of(self.file, edited, &self.fields).is_ok_and(|after| {
            let found = after.records.into_iter().map(|record| {
                let parsed = read_row_as(record.value, &self.fields, self.dialect).ok()?;
                Some((hash::of_case(&parsed.content), parsed.split))
            });
            found.eq(expected.map(Some))
                && after.wrapper == self.layout.wrapper
                && after.references.len() == self.layout.references.len()
        });
        if !is_right {
            bail!("{} is laid out in a way that heldout cannot change safely", self.file);
        }
        Ok(())
    }
}
