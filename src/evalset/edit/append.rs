//! Adding the cases of one file to another.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};

use super::document::{self, Editor, Item};
use super::schema::Schema;
use super::table::{self, Columns};
use super::{EditableFile, Picked, marks};
use crate::evalset::case::Split;
use crate::evalset::read::layout::{Nesting, Shape};
use crate::evalset::read::{ParsedRow, flat, names, read_row_as, references};
use crate::evalset::{Content, hash};
use crate::formats::{Format, Value};
use crate::policy::Fields;
use crate::text::code;
use crate::text::paths::folder_of;

/// `target` with the picked cases at its end, in its own format and field names. They get `mark`,
/// or no mark at all.
///
/// A bare text put among inputs such as `vars: {ticket: …}` is wrapped like them, and so its
/// derived id changes.
pub fn append(
    target: &str,
    bytes: &[u8],
    picked: &Picked,
    fields: &Fields,
    mark: Option<Split>,
) -> Result<Vec<u8>> {
    let source = EditableFile::read(picked.file, picked.bytes, fields)?;
    source.mask(picked.positions)?;
    let attempt = || {
        let target = EditableFile::read(target, bytes, fields)?;
        let schema = Schema::of(&target, 0);
        let rows = picked.positions.iter().map(|&position| {
            let row = CopiedRow::unmarked(&source, position, &target, mark)?;
            row.converted_to(&target, &schema)
        });
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let extended = add(&target, &rows, YamlCopy::Verbatim)
            .or_else(|_| add(&target, &rows, YamlCopy::Reprinted))?;
        let added = target.parsed.len()..target.parsed.len() + rows.len();
        let marks: Vec<_> = added.filter_map(|position| Some((position, mark?))).collect();
        marks::mark(&target.reread(target.file, &extended)?, &marks)
    };
    attempt().map_err(|cause| {
        let cases = source.describe(picked.positions);
        let marked = mark.map(|split| format!(" and mark the split `{split}`")).unwrap_or_default();
        super::by_hand(&cause, &format!("Move {cases} to {}{marked}", code(target)))
    })
}

/// How a case is copied from one YAML file to another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum YamlCopy {
    /// With its comments and layout.
    Verbatim,
    Reprinted,
}

/// A case that is being copied to another file.
pub(super) struct CopiedRow<'a> {
    source: &'a EditableFile<'a>,
    position: usize,
    /// Borrowed for as long as it is what the source has.
    pub row: Cow<'a, Value>,
    pub parsed: Cow<'a, ParsedRow>,
}

impl<'a> CopiedRow<'a> {
    pub fn new(source: &'a EditableFile, position: usize) -> Self {
        let (row, parsed) = (source.row(position), &source.parsed[position]);
        Self { source, position, row: Cow::Borrowed(row), parsed: Cow::Borrowed(parsed) }
    }

    /// The case without its marks, unless the target has such marks and they will be set anew.
    fn unmarked(
        source: &'a EditableFile,
        position: usize,
        target: &EditableFile,
        mark: Option<Split>,
    ) -> Result<Self> {
        let copied = Self::new(source, position);

        let is_reference =
            |text: &&str| references::split_reference(text, references::Usage::Setting).is_some();
        ensure!(
            folder_of(source.file) == folder_of(target.file)
                || !copied.row.leaves().iter().any(is_reference),
            "a `file://` path in it may name another file from the other folder"
        );
        let paths =
            |parsed: &ParsedRow| parsed.marks.iter().map(|it| it.path.clone()).collect::<Vec<_>>();
        let own = paths(&copied.parsed);
        let usual = target.parsed.iter().take(1).map(paths).next();
        if copied.parsed.split.is_none() || mark.is_some() && usual.is_none_or(|usual| usual == own)
        {
            return Ok(copied);
        }
        let row = own.iter().fold(copied.row.as_ref().clone(), |row, path| without_mark(row, path));
        copied.with_row(row)
    }

    pub fn with_row(self, row: Value) -> Result<Self> {
        // Its mark may have been all that showed whose row it is.
        let dialect = self.source.dialect.of_row(self.row.fields());
        let parsed = read_row_as(row.clone(), &self.source.fields, dialect);
        let parsed = Cow::Owned(parsed.map_err(anyhow::Error::msg)?);
        Ok(Self { row: Cow::Owned(row), parsed, ..self })
    }

    /// The case under the target's names, where its own are others.
    pub fn converted_to(self, target: &EditableFile, schema: &Schema) -> Result<Self> {
        if schema.accepts(&Schema::of(self.source, self.position)) {
            return Ok(self);
        }
        let row = schema.write(&self.parsed.content);
        let parsed = read_row_as(row.clone(), &target.fields, target.dialect).ok();
        match parsed.filter(|new| is_same_case(&self.parsed.content, &new.content)) {
            Some(new) => Ok(Self { row: Cow::Owned(row), parsed: Cow::Owned(new), ..self }),
            None => bail!("the case's fields do not fit those of {}", target.file),
        }
    }

    pub fn is_from(&self, source: &EditableFile) -> bool {
        std::ptr::eq(self.source, source)
    }

    fn is_as_written_in(&self, format: Format) -> bool {
        matches!(self.row, Cow::Borrowed(_)) && self.source.format == format
    }
}

/// Whether two cases are the same, but for a lone object around the input or the answer.
fn is_same_case(a: &Content, b: &Content) -> bool {
    let bare = |value: &Value| match value.fields() {
        [(_, only)] => only.clone(),
        _ => value.clone(),
    };
    let digest = |it: &Content| {
        hash::of_case(&Content {
            input: bare(&it.input),
            expected: bare(&it.expected),
            ..it.clone()
        })
    };
    digest(a) == digest(b)
}

fn without_mark(mut row: Value, path: &[String]) -> Value {
    let Some((key, rest)) = path.split_first() else {
        // Of a list of tags, only the split's name is the mark.
        let is_tag = |tag: &&Value| tag.scalar().and_then(names::split).is_none();
        return Value::List(row.items().iter().filter(is_tag).cloned().collect());
    };
    flat::unpack(&mut row);
    if let Value::Object(fields) = &mut row
        && let Some(index) = fields.iter().position(|(name, _)| name == key)
    {
        fields[index].1 = without_mark(std::mem::take(&mut fields[index].1), rest);
        if fields[index].1.is_empty() {
            fields.remove(index);
        }
    }
    row
}

/// The target with these rows at its end.
pub(super) fn add(target: &EditableFile, rows: &[CopiedRow], copy: YamlCopy) -> Result<Vec<u8>> {
    let edits = match &target.layout.shape {
        _ if rows.is_empty() => Vec::new(),
        Shape::Pieces(_) | Shape::Binary => return Err(target.not_editable()),
        Shape::Documents(documents) => {
            let is_closed = target.is_one_case() && !target.text.starts_with("---");
            ensure!(!is_closed, "{} holds one case, not a list", target.file);
            let bare = match &rows[0].source.layout.shape {
                Shape::Documents(many)
                    if many.len() > 1 && rows[0].source.format == target.format =>
                {
                    &many[0].nesting
                }
                _ => &Nesting::List,
            };
            vec![Editor::of(target).extend(documents.last(), bare, &items(target, rows, copy))]
        }
        Shape::Table(layout, spans) => {
            let mut written = Vec::new();
            for row in rows {
                let raw = match &row.source.layout.shape {
                    Shape::Table(own, spans) => (row.is_as_written_in(Format::Csv)
                        && (own.delimiter, &own.header.names)
                            == (layout.delimiter, &layout.header.names))
                        .then(|| &row.source.text[spans[row.position].clone()]),
                    _ => table::refuse_formulas(&row.row).map(|()| None)?,
                };
                written.push((row.row.as_ref(), raw));
            }
            Columns::new(target, layout, spans).extend(&written)
        }
    };
    let extended = target.patched(edits)?;
    let all = target.parsed.iter().chain(rows.iter().map(|row| row.parsed.as_ref()));
    target.verify(&extended, all.map(|parsed| (&parsed.content, parsed.split)))?;
    Ok(extended)
}

fn items<'a>(target: &EditableFile, rows: &'a [CopiedRow], copy: YamlCopy) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for rows in rows.chunk_by(|a, b| a.is_from(b.source)) {
        let source = rows[0].source;
        let outlines = match &source.layout.shape {
            Shape::Documents(documents) if source.format == target.format => {
                document::cases(documents)
            }
            _ => Vec::new(),
        };
        items.extend(rows.iter().map(|row| {
            let is_unchanged = row.is_as_written_in(target.format);
            // For YAML an outline only gives the quoting of scalars, so it fits a changed row.
            let outline = outlines.get(row.position).copied().flatten();
            let outline = outline.filter(|_| is_unchanged || target.format == Format::Yaml);
            let written = outline.map(|outline| (source.text.as_ref(), outline));
            Item { value: &row.row, written, verbatim: copy == YamlCopy::Verbatim && is_unchanged }
        }));
    }
    items
}
