//! Edits to CSV and TSV.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::EditableFile;
use super::patch::{self, Edit};
use super::print::{self, Syntax};
use crate::evalset::read::names;
use crate::formats::Value;
use crate::formats::csv::{Table, cell_spans};

pub fn remove(text: &str, spans: &[Range<usize>], removed: &[bool]) -> Vec<Edit> {
    let removed = spans.iter().zip(removed).filter(|(_, removed)| **removed);
    removed.map(|(span, _)| Edit::replace(patch::whole_lines(text, span.clone()), "")).collect()
}

/// A value as a cell holds it.
pub fn cell_text(value: &Value) -> String {
    match value.scalar() {
        Some(text) => text.to_owned(),
        None if value.is_empty() => String::new(),
        None => print::inline(value, Syntax::Json),
    }
}

/// Refuses a row that would be text in its own file and a formula in a table.
pub fn refuse_formulas(row: &Value) -> Result<()> {
    let is_formula = |cell: &str| {
        cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.trim().parse::<f64>().is_err()
    };
    ensure!(
        !row.fields().iter().any(|(name, cell)| is_formula(name) || is_formula(&cell_text(cell))),
        "a text begins with `=`, `+`, `-` or `@`, which a spreadsheet that opens a CSV file takes \
         for a formula. Keep this case in a JSONL or YAML file"
    );
    Ok(())
}

/// The columns of a table: those that it has, and those that are being added.
pub struct Columns<'a> {
    source: &'a EditableFile<'a>,
    table: &'a Table,
    spans: &'a [Range<usize>],
    names: Vec<String>,
}

impl<'a> Columns<'a> {
    pub fn new(source: &'a EditableFile, table: &'a Table, spans: &'a [Range<usize>]) -> Self {
        Self { source, table, spans, names: table.header.names.clone() }
    }

    /// The index of the column with this name, which is added if there is none.
    pub fn index(&mut self, name: &str) -> usize {
        let exact = self.names.iter().position(|known| known == name);
        let found = exact.or_else(|| self.names.iter().position(|known| names::same(known, name)));
        found.unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    /// Sets cells, given by row and column, and gives every row the added columns.
    pub fn set(&self, mut cells: foldhash::HashMap<usize, (usize, String)>) -> Vec<Edit> {
        let old_width = self.table.header.names.len();
        let is_wider = self.names.len() > old_width;
        let mut edits = Vec::new();
        if is_wider {
            let span = self.table.header_span.clone();
            let mut header = if old_width == 0 { Vec::new() } else { self.cells(&span) };
            let quoted = self.quotes_all();
            header.extend(self.names[old_width..].iter().map(|name| self.quote(name, quoted)));
            edits.push(Edit::replace(span, self.join(&header)));
        }
        for (position, span) in self.spans.iter().enumerate() {
            let change = cells.remove(&position);
            if change.is_none() && !is_wider {
                continue;
            }
            let mut row = self.cells(span);
            let needed =
                change.as_ref().filter(|_| !is_wider).map_or(self.names.len(), |c| c.0 + 1);
            row.resize(row.len().max(needed), String::new());
            if let Some((column, text)) = change {
                let quoted =
                    row[column].starts_with('"') || row[column].is_empty() && self.quotes_all();
                row[column] = self.quote(&text, quoted);
            }
            edits.push(Edit::replace(span.clone(), self.join(&row)));
        }
        edits
    }

    /// Adds rows at the end. Each comes with its text, where a table with this header has it.
    pub fn extend(&mut self, rows: &[(&Value, Option<&str>)]) -> Vec<Edit> {
        let is_new = self.names.is_empty();
        let fields = rows.iter().flat_map(|(row, _)| row.fields());
        for (name, _) in fields.filter(|(_, cell)| is_new || !cell.is_empty()) {
            self.index(name);
        }
        let mut edits = self.set(foldhash::HashMap::default());
        let (width, quoted) = (self.names.len(), self.quotes_all());
        let lines = rows.iter().map(|&(row, raw)| {
            let written =
                raw.and_then(|raw| cell_spans(raw, self.table.delimiter).map(|s| (raw, s)));
            if let Some((raw, _)) = written.filter(|(_, spans)| spans.len() == width) {
                return raw.to_owned();
            }
            let mut cells = vec![String::new(); width];
            for (name, cell) in row.fields().iter().filter(|(_, cell)| !cell.is_empty()) {
                cells[self.index(name)] = self.quote(&cell_text(cell), quoted);
            }
            self.join(&cells)
        });
        let lines: Vec<_> = is_new.then(String::new).into_iter().chain(lines).collect();
        edits.push(patch::add_lines(&self.source.text, lines.into_iter(), self.source.line_end));
        edits
    }

    /// A row's cells as they are written.
    fn cells(&self, span: &Range<usize>) -> Vec<String> {
        let raw = &self.source.text[span.clone()];
        let spans = cell_spans(raw, self.table.delimiter).unwrap_or_default();
        spans.into_iter().map(|span| raw[span].to_owned()).collect()
    }

    fn join(&self, cells: &[String]) -> String {
        cells.join(char::from(self.table.delimiter).encode_utf8(&mut [0; 4]))
    }

    fn quotes_all(&self) -> bool {
        let header = &self.source.text[self.table.header_span.clone()];
        header.starts_with('"') && header.ends_with('"')
    }

    fn quote(&self, text: &str, always: bool) -> String {
        // Any separator is quoted, as a spreadsheet may split at another than the file's.
        match always
            || text.contains(['"', '\r', '\n', ',', ';', '\t', self.table.delimiter.into()])
        {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        }
    }
}
