//! A new file with only some of a set's cases, for the team's harness or for a person.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::append::{self, CopiedRow, YamlCopy};
use super::document::with_field;
use super::patch::{self, Edit};
use super::schema::Schema;
use super::{EditableFile, Picked, binary, keep, marks, print};
use crate::evalset::read::dialect::Dialect;
use crate::evalset::read::layout::{CaseDocument, Nesting, Shape};
use crate::evalset::read::references::{self, SCHEME};
use crate::evalset::read::{GRADERS, attachments};
use crate::formats::{self, Format, Value};
use crate::policy::Fields;
use crate::text::paths;

/// Gives the absolute form of a path or glob relative to the policy, if it matches a file.
pub type Locate<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

/// The extension and bytes of a file with just these cases, in the format and shape of the first
/// file that has any. A promptfoo config gives a list of tests, with absolute `file://` paths.
///
/// The file is built up from nothing, so no comment or anchor of another case can be left in it.
pub fn select(picks: &[Picked], fields: &Fields, locate: Locate) -> Result<(String, Vec<u8>)> {
    let mut picks: Vec<_> = picks.iter().collect();
    if picks.iter().any(|pick| !pick.positions.is_empty()) {
        picks.retain(|pick| !pick.positions.is_empty());
    }
    let unpacked = picks.iter().map(|pick| formats::unpacked(pick.file, pick.bytes));
    let unpacked = unpacked.collect::<Result<Vec<_>>>()?;
    let sources = picks
        .iter()
        .zip(&unpacked)
        .map(|(pick, bytes)| EditableFile::read(pick.file, bytes, fields));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let first = sources.first().context("there is no case file to select from")?;
    let extension = formats::extension(first.file);
    let is_pieces = matches!(first.layout.shape, Shape::Pieces(_));
    if is_pieces && sources.len() == 1 && !first.is_one_case() {
        let kept = keep::keep_only(&Picked { bytes: first.bytes, ..*picks[0] }, fields)?;
        return Ok((extension, kept.unwrap_or_default()));
    }
    let mut rows = Vec::new();
    for (source, pick) in sources.iter().zip(&picks) {
        ensure!(
            graders(source).eq(graders(first)),
            "{} and {} declare different evaluators, so their cases cannot share a file. \
             Make each a set of its own",
            first.file,
            source.file
        );
        let mask = source.mask(pick.positions)?;
        for position in (0..mask.len()).filter(|&position| mask[position]) {
            rows.push(with_absolute_paths(source, position, locate)?);
        }
    }
    let is_alike = sources.iter().all(|source| source.format == first.format);
    match first.format {
        _ if is_pieces => {
            let lines = rows.iter().map(|row| print::inline(&row.row, print::Syntax::Json) + "\n");
            Ok(("jsonl".to_owned(), lines.collect::<String>().into_bytes()))
        }
        Format::Xlsx if is_alike => Ok(("xlsx".to_owned(), binary::workbook(first, &rows)?)),
        Format::Rows if let Some(bytes) = binary::parquet(&picks) => Ok((extension, bytes)),
        Format::Xlsx | Format::Rows => {
            Ok(("jsonl".to_owned(), combine(first, "jsonl", rows)?.into()))
        }
        _ => {
            let text = combine(first, &extension, rows)?;
            Ok((extension, first.encode(&text).unwrap_or_else(|_| text.into())))
        }
    }
}

/// What grades every case of a file. A promptfoo config keeps that when given other tests.
fn graders<'a>(source: &'a EditableFile) -> impl Iterator<Item = &'a (String, Value)> {
    let grades =
        |(name, value): &&(String, Value)| GRADERS.contains(&name.as_str()) && !value.is_empty();
    source.layout.wrapper.iter().filter(grades).filter(|_| !source.layout.is_config())
}

/// The text of a file like the first, with these rows.
pub(super) fn combine(
    first: &EditableFile,
    extension: &str,
    rows: Vec<CopiedRow>,
) -> Result<String> {
    let file = format!("cases.{extension}");
    // It is built in UTF-8, as a few cases may be too little to tell their old encoding by.
    let empty = empty_like(first);
    let (target, schema) = (first.reread(&file, empty.as_bytes())?, Schema::of(first, 0));
    let splits: Vec<_> = rows.iter().map(|row| row.parsed.split).collect();
    let attempt = || -> Result<_> {
        let rows = rows.into_iter().map(|row| match row.is_from(first) {
            true => Ok(row),
            false => row.converted_to(&target, &schema),
        });
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let bytes = append::add(&target, &rows, YamlCopy::Reprinted)?;
        // A row that was converted has lost its mark.
        let lost = splits.iter().enumerate().filter(|(n, split)| rows[*n].parsed.split != **split);
        let lost: Vec<_> =
            lost.filter_map(|(position, split)| Some((position, (*split)?))).collect();
        if lost.is_empty() { Ok(bytes) } else { marks::mark(&first.reread(&file, &bytes)?, &lost) }
    };
    let bytes = attempt().with_context(|| {
        format!(
            "cannot put the cases in one file like {}. Give the set's files one format",
            first.file
        )
    })?;
    Ok(formats::decode(&bytes).into_owned())
}

/// The text of a file like the source, with no cases. For a binary source, that is empty JSONL.
pub(super) fn empty_like(source: &EditableFile) -> String {
    let file = source.file;
    let bare = if formats::extension(file) == "json" { "[]\n" } else { "" };
    match &source.layout.shape {
        Shape::Pieces(_) | Shape::Binary => String::new(),
        Shape::Table(table, _) => {
            // A harness may skip the title's rows, so they stay, unless one looks like the header.
            let titled = source.text[..table.header_span.end].to_owned() + source.line_end;
            let is_clear =
                source.reread(file, titled.as_bytes()).is_ok_and(|it| it.parsed.is_empty());
            if is_clear { titled } else { titled[table.header_span.start..].to_owned() }
        }
        Shape::Documents(documents) => match documents.as_slice() {
            [doc @ CaseDocument { nesting: Nesting::ListUnder(key), .. }]
                if !source.layout.is_config() =>
            {
                empty_wrapper(source, doc, key)
            }
            [CaseDocument { nesting: Nesting::List, .. }] => "[]".to_owned() + source.line_end,
            [_, _, ..] => String::new(),
            _ => bare.to_owned(),
        },
    }
}

/// The object around the cases, without them and without the fields that only hold their anchors.
fn empty_wrapper(source: &EditableFile, doc: &CaseDocument, key: &str) -> String {
    let list = doc.list().unwrap_or(&doc.outline);
    if source.format == Format::Json {
        return patch::apply(&source.text, vec![Edit::replace(list.span.clone(), "[]")]);
    }
    let anchors = keep::anchors_used(list);
    let kept = source.layout.wrapper.iter().filter_map(|(name, value)| {
        let outline = doc.outline.field(name)?;
        let holds_anchor = outline.descendants().any(|it| anchors.contains(&it.span.start));
        (!holds_anchor || GRADERS.contains(&name.as_str()))
            .then(|| print::field(name, value, Some((&source.text, outline)), 0))
    });
    let lines = kept.chain([print::field(key, &Value::List(Vec::new()), None, 0)]);
    lines.map(|line| (line + "\n").replace('\n', source.line_end)).collect()
}

fn with_absolute_paths<'a>(
    source: &'a EditableFile,
    position: usize,
    locate: Locate,
) -> Result<CopiedRow<'a>> {
    let copied = CopiedRow::new(source, position);
    if source.dialect.of_row(copied.row.fields()) != Dialect::Promptfoo {
        return with_absolute_sandbox(copied, source.file, locate);
    }
    let absolute = |path: &str| {
        let (path, function) = references::split_function(path);
        let found = references::candidates(source.file, path).find_map(|path| locate(&path))?;
        Some(format!("{}{function}", found.display()))
    };
    let mut row = copied.row.as_ref().clone();
    if references::may_refer(&row) {
        write_out_pointers(&mut row, &Value::Object(source.layout.wrapper.clone()), &absolute, 0);
    }
    if let Value::Object(fields) = &mut row {
        for (name, value) in fields {
            make_absolute(value, &absolute);
            if name == "vars" {
                make_bare_paths_absolute(value, &absolute);
            }
        }
    }
    if row == *copied.row { Ok(copied) } else { copied.with_row(row) }
}

/// Inspect looks for a sample's files beside the dataset, and takes a path that it does not find
/// for the file's contents.
fn with_absolute_sandbox<'a>(
    copied: CopiedRow<'a>,
    file: &str,
    locate: Locate,
) -> Result<CopiedRow<'a>> {
    let is_sandbox = |(key, _): &(String, Value)| attachments::SANDBOX_KEYS.contains(&key.as_str());
    if !attachments::is_inspect_sample(&copied.row) || !copied.row.fields().iter().any(is_sandbox) {
        return Ok(copied);
    }
    let absolute = |path: &str| {
        let found = attachments::may_be_path(path)
            .then(|| locate(&paths::join(paths::folder_of(file), path)))??;
        Some(found.display().to_string())
    };
    let mut row = copied.row.fields().to_vec();
    for (_, value) in row.iter_mut().filter(|field| is_sandbox(field)) {
        match value {
            Value::Object(files) => {
                files.iter_mut().for_each(|it| make_bare_paths_absolute(&mut it.1, &absolute))
            }
            value => make_bare_paths_absolute(value, &absolute),
        }
    }
    let row = Value::Object(row);
    if row == *copied.row { Ok(copied) } else { copied.with_row(row) }
}

/// A `$ref` into the config only works there, so it is written out. One to a file gets its path.
fn write_out_pointers(value: &mut Value, config: &Value, absolute: Absolute, depth: usize) {
    let replacement = references::pointer_of(value).and_then(|(path, pointer)| match path {
        "" => references::pointed_at(config, pointer)
            .cloned()
            .filter(|_| depth < formats::limits::DEPTH),
        path => Some(Value::Object(vec![(
            "$ref".to_owned(),
            Value::Text(format!("{}#{pointer}", absolute(path)?)),
        )])),
    });
    if let Some(replacement) = replacement {
        let beside = value.fields().iter().filter(|(key, _)| key != "$ref");
        *value = beside
            .fold(replacement, |new, (key, it)| with_field(&new, std::slice::from_ref(key), it));
        return write_out_pointers(value, config, absolute, depth + 1);
    }
    value.children_mut().for_each(|it| write_out_pointers(it, config, absolute, depth));
}

type Absolute<'a> = &'a dyn Fn(&str) -> Option<String>;

fn make_absolute(value: &mut Value, absolute: Absolute) {
    if let Value::Text(text) = value
        && let Some((before, path)) = references::split_reference(text, references::Usage::Setting)
        && let Some(path) = absolute(path)
    {
        *text = format!("{before}{SCHEME}{path}");
    }
    value.children_mut().for_each(|it| make_absolute(it, absolute));
}

/// `vars` may be a path, or a list of paths, without `file://`.
fn make_bare_paths_absolute(value: &mut Value, absolute: Absolute) {
    match value {
        Value::List(items) => {
            items.iter_mut().for_each(|it| make_bare_paths_absolute(it, absolute))
        }
        Value::Text(text)
            if !text.contains(SCHEME)
                && let Some(path) = absolute(text) =>
        {
            *text = path
        }
        _ => {}
    }
}
