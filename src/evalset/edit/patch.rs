//! Replacing pieces of a text.

use std::ops::Range;

use super::print::{self, Syntax};
use crate::formats::{Outline, Style};
use crate::text::line_end;

pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
    /// What it changes the meaning of. An insertion changes the list or object around it.
    pub affects: Range<usize>,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { affects: range.clone(), range, text: text.into() }
    }

    pub fn insert(offset: usize, text: String, into: &Outline) -> Self {
        Self { range: offset..offset, text, affects: into.span.start..into.span.start + 1 }
    }
}

/// Where two edits overlap, both ranges go, for the text of the one that begins or is listed first.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in edits {
        if edit.range.start >= copied {
            result.push_str(&text[copied..edit.range.start]);
            result.push_str(&edit.text);
        }
        copied = copied.max(edit.range.end);
    }
    result + &text[copied..]
}

/// Writes out each YAML alias whose anchor is edited or removed, so that it keeps its value.
pub fn keep_aliases<'a>(edits: &mut Vec<Edit>, documents: impl Iterator<Item = &'a Outline>) {
    let mut affected: Vec<_> = edits.iter().map(|edit| edit.affects.clone()).collect();
    affected.sort_by_key(|range| range.start);
    for node in documents.flat_map(Outline::descendants) {
        let Style::Alias(anchor) = &node.style else { continue };
        let next = affected.partition_point(|range| range.end <= anchor.span.start);
        if affected.get(next).is_some_and(|range| range.start < anchor.span.end) {
            edits
                .push(Edit::replace(node.span.clone(), print::inline(&anchor.value, Syntax::Yaml)));
        }
    }
}

pub fn start_of_line(text: &str, offset: usize) -> usize {
    text[..offset].rfind(['\r', '\n']).map_or(0, |at| at + 1)
}

/// Where the line's text ends, before its line end.
pub fn end_of_line(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |at| offset + at)
}

pub fn column(text: &str, offset: usize) -> usize {
    offset - start_of_line(text, offset)
}

/// The lines that a range lies on, with the last one's line end.
pub fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let end = end_of_line(text, range.end);
    start_of_line(text, range.start)..text.len().min(end + line_end(&text[end..]).len())
}

/// Adds lines at the end of the text.
pub fn add_lines(text: &str, lines: impl Iterator<Item = String>, line_end: &str) -> Edit {
    let is_ended = text.is_empty() || text.ends_with(['\r', '\n']);
    let first = (!is_ended).then(|| line_end.to_owned());
    let added: String = first.into_iter().chain(lines.map(|line| line + line_end)).collect();
    Edit::replace(text.len()..text.len(), added)
}
