//! Reads a file's bytes into cases.

pub(super) mod dialect;
pub(super) mod flat;
pub(super) mod layout;
pub(super) mod marks;
pub mod names;
pub mod references;
pub mod attachments;
pub(super) mod default_test;
pub(super) mod pieces;
mod row;

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use attachments::Attachments;
use dialect::Dialect;
use flat::FlatRow;
use layout::Layout;
pub use layout::NoTests;
use references::References;
pub(super) use row::read_row_as;
pub use row::{ParsedRow, read_row};

use super::{Row, hash};
use crate::formats::xlsx::SHEET;
use crate::formats::{self, Format, Record, Value, error_at};
use crate::policy::Fields;
use crate::text::{code, some_of};

/// The fields beside a list of cases that decide their scores: promptfoo's and pydantic-evals'.
pub(super) const GRADERS: [&str; 5] =
    ["defaultTest", "assertionTemplates", "derivedMetrics", "evaluators", "report_evaluators"];

/// An error that the policy's `fields` can fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FieldsError(pub String);

/// The names and bytes of some files.
pub type Contents = Result<Vec<(String, Vec<u8>)>>;

/// The files that a case file may refer to. Paths start at the policy's folder.
pub trait Files {
    /// Those that a path or glob matches. It may be an error if there are none.
    fn matching(&self, pattern: &str) -> Contents;

    /// The file at a path, or those in the folder there. There may be none.
    fn at(&self, path: &str) -> Contents {
        Ok(self.matching(path).unwrap_or_default())
    }
}

impl<F: Fn(&str) -> Contents> Files for F {
    fn matching(&self, pattern: &str) -> Contents {
        self(pattern)
    }
}

pub type Open<'a> = &'a dyn Files;

#[derive(Clone, Debug, Default)]
pub struct CaseFile {
    /// A row from a file that this one refers to has that file's name, and its position there.
    pub rows: Vec<Arc<Row>>,
    /// The digests of the graders that the file itself declares.
    pub graders: Vec<hash::Digest>,
    /// Other files that the cases came from, or whose text is a case's input.
    pub case_files: Vec<String>,
    /// Other files that joined the hash by their digest.
    pub grader_files: Vec<String>,
    /// The files that what is not a case may refer to: a config's prompts and graders.
    pub shared_files: Vec<String>,
    /// How many pages the export has that this file is one of. 0 if it does not say.
    pub pages: usize,
    /// Each file that holds more than cases or graders, with its text in UTF-8 and the cases blanked.
    pub non_case_text: Vec<(String, Vec<u8>)>,
    /// What to say if no row has the input that the policy names. Its name is then at fault.
    pub no_input: Option<String>,
}

pub fn read(file: &str, bytes: &[u8], fields: &Fields, open: Open) -> Result<CaseFile> {
    let bytes = &formats::unpacked(file, bytes)?;
    let mut reader = Reader {
        fields,
        config: file,
        references: References::new(open),
        attachments: Attachments::new(open, fields),
        followed: Default::default(),
        rows: Vec::new(),
        no_input: None,
    };
    let layout = reader.add(file, bytes, Dialect::Generic, None)?;
    let (mut graders, mut non_case_text) = (Vec::new(), Vec::new());
    for (name, value) in &layout.wrapper {
        if GRADERS.contains(&name.as_str()) && !value.is_empty() {
            let grader = reader.references.grader(file, name, value.clone());
            let grader = grader.with_context(|| format!("{file}: {}", code(name)))?;
            graders.extend(grader.digest);
            for name in grader.mixed_files {
                non_case_text.extend(open.matching(&name)?);
                reader.references.case_files.push(name);
            }
        }
    }
    let texts = layout.wrapper.iter().flat_map(|(_, value)| value.leaves());
    let paths = texts.filter_map(|text| text.strip_prefix(references::SCHEME));
    let mut shared_files = reader.references.take_used();
    shared_files.extend(paths.flat_map(|path| references::candidates(file, path)));
    non_case_text.extend(layout::non_case_text(bytes, &layout).map(|text| (file.to_owned(), text)));
    let References { mut case_files, mut grader_files, .. } = reader.references;
    for files in [&mut case_files, &mut grader_files] {
        files.sort_unstable();
        files.dedup();
    }
    let (rows, pages) = (reader.rows, page_count(&layout.wrapper));
    let no_input = reader.no_input.filter(|_| rows.iter().all(|row| row.lacks_input));
    Ok(CaseFile {
        rows,
        graders,
        case_files,
        grader_files,
        shared_files,
        pages,
        non_case_text,
        no_input,
    })
}

/// How many pages a service's answer says there are, at the least.
pub fn page_count(wrapper: &[(String, Value)]) -> usize {
    let inner = wrapper.iter().filter(|(name, _)| names::is_one_of(name, &["meta", "pagination"]));
    let inner = inner.flat_map(|(_, value)| value.fields());
    // At the top, `total_pages` may count the pages of a document that the cases are about.
    let total = inner.clone().find(|(name, _)| names::same(name, "total_pages"));
    let has_more = wrapper.iter().chain(inner).any(|(name, value)| {
        names::is_one_of(name, &["has_more", "next_page_token", "next_cursor"])
            && !value.is_empty()
            && *value != Value::Bool(false)
    });
    total.and_then(|(_, count)| count.scalar()?.parse().ok()).unwrap_or(2 * usize::from(has_more))
}

struct Reader<'a> {
    fields: &'a Fields,
    /// The file that was asked for. References start from its folder.
    config: &'a str,
    references: References<'a>,
    attachments: Attachments<'a>,
    /// The files of tests that have been read.
    followed: foldhash::HashSet<String>,
    rows: Vec<Arc<Row>>,
    no_input: Option<String>,
}

impl Reader<'_> {
    /// Returns the file's layout, without its records.
    /// Of a workbook, `sheet` is the only one to read.
    fn add(
        &mut self,
        file: &str,
        bytes: &[u8],
        dialect: Dialect,
        sheet: Option<&str>,
    ) -> Result<Layout> {
        /// Enough rows to share among threads, and too few to take memory.
        const BATCH: usize = 4096;
        let (name, fields) = (Arc::from(file), self.fields);
        let (mut batch, mut position) = (Vec::new(), 0);
        let layout = Layout::stream(
            file,
            bytes,
            fields,
            layout::Purpose::Reading,
            &mut |mut record, of_file| {
                if position == 0 {
                    refuse_repeated_columns(file, &record)?;
                }
                position += 1;
                let own_sheet =
                    record.place.part.as_ref().and_then(|part| part.strip_prefix(SHEET));
                if dialect::is_archived(&record.value)
                    || sheet.is_some_and(|it| own_sheet != Some(it))
                {
                    return Ok(());
                }
                let of_file = if dialect == Dialect::Generic { of_file } else { dialect };
                let dialect = of_file.of_row(record.value.fields());
                let written_input = self.resolve(file, &mut record, dialect)?;
                let mut files = self.references.take_used();
                let (attached, digests): (Vec<_>, _) =
                    self.attachments.of(file, &record.value)?.into_iter().unzip();
                self.references.grader_files.extend_from_slice(&attached);
                files.extend(attached);
                let position = position - 1;
                batch.push(PendingRow { record, position, dialect, written_input, files, digests });
                if batch.len() == BATCH { self.read_batch(&name, &mut batch) } else { Ok(()) }
            },
        )?;
        self.read_batch(&name, &mut batch)?;
        for reference in &layout.references {
            self.follow(file, reference).with_context(|| reference.place.in_file(file))?;
        }
        Ok(layout)
    }

    /// Loads the files that a promptfoo test refers to.
    /// Returns the input as written, if it names a file.
    fn resolve(
        &mut self,
        file: &str,
        record: &mut Record,
        dialect: Dialect,
    ) -> Result<Option<Box<Value>>> {
        let Record { value, place } = record;
        if dialect != Dialect::Promptfoo || !references::may_refer(value) {
            return Ok(None);
        }
        let written = read_row_as(value.clone(), self.fields, dialect).ok();
        self.references
            .resolve_test(self.config, file, value)
            .with_context(|| place.in_file(file))?;
        let input = written.map(|parsed| Box::new(parsed.content.input));
        Ok(input.filter(|input| references::may_refer(input)))
    }

    fn read_batch(&mut self, file: &Arc<str>, batch: &mut Vec<PendingRow>) -> Result<()> {
        let fields = self.fields;
        let first = batch.first().map(|row| row.record.value.clone()).unwrap_or_default();
        let rows: Vec<_> =
            batch.par_drain(..).with_min_len(256).map(|row| row.read(file, fields)).collect();
        rows.into_iter().try_for_each(|row| row.map(|row| self.rows.extend(row)))?;
        if let Some(row) = self.rows.first().filter(|row| row.lacks_input) {
            let problem = || format!("{}: {}", row.place.in_file(file), no_input(&first, fields));
            self.no_input.get_or_insert_with(problem);
        }
        Ok(())
    }

    fn follow(&mut self, file: &str, reference: &Record) -> Result<()> {
        let text = reference.value.scalar().unwrap_or("");
        let path = text.strip_prefix(references::SCHEME).unwrap_or(text);
        let (path, sheet) = match path.split_once('#') {
            Some((book, sheet)) if Format::by_extension(book) == Some(Format::Xlsx) => {
                (book, sheet)
            }
            _ => (path, "1"),
        };
        let is_data = Format::by_extension(path).is_some() || path.ends_with(['*', '}']);
        anyhow::ensure!(
            is_data && !path.contains("://"),
            "these tests come from a script or a service, so a commit does not pin them. \
             Save them as YAML, JSONL or CSV, as `heldout pull` can, and refer to that file"
        );
        anyhow::ensure!(file == self.config, "list these tests in {}", code(self.config));
        // A glob such as `*.yaml` may match the config too.
        for (name, bytes) in self.references.open(file, path)?.into_iter().filter(|it| it.0 != file)
        {
            let sheet = sheet_named(&name, &bytes, sheet)?;
            let is_new = self.followed.insert(format!("{name}#{sheet:?}"));
            anyhow::ensure!(is_new, "{} is listed twice. List it once", code(&name));
            self.add(&name, &bytes, Dialect::Promptfoo, sheet.as_deref())?;
            self.references.case_files.push(name);
        }
        Ok(())
    }
}

/// The one sheet of a workbook that promptfoo reads, given by its number from 1 or by its name.
fn sheet_named(file: &str, bytes: &[u8], wanted: &str) -> Result<Option<String>> {
    if Format::of(file, bytes) != Format::Xlsx {
        return Ok(None);
    }
    let mut sheets = (1..).zip(formats::xlsx::sheets(file, bytes)?);
    let number = wanted.parse::<usize>().ok();
    let found =
        sheets.find(|(n, sheet)| number.map_or(sheet.name == wanted, |number| number == *n));
    let missing = || format!("{file} has no sheet {}. Correct the name after `#`", code(wanted));
    Ok(Some(found.with_context(missing)?.1.name))
}

struct PendingRow {
    record: Record,
    position: usize,
    dialect: Dialect,
    written_input: Option<Box<Value>>,
    files: Vec<String>,
    /// Those of its attachments.
    digests: Vec<String>,
}

impl PendingRow {
    /// Nothing, if the policy says that the row is not a case.
    fn read(self, file: &Arc<str>, fields: &Fields) -> Result<Option<Arc<Row>>> {
        let Self {
            record: Record { value, place },
            position,
            dialect,
            written_input,
            files,
            mut digests,
        } = self;
        // If the first row has no input, the file's names are at fault, and are listed.
        let first = (position == 0).then(|| value.clone());
        let may_be_left_out = is_named_in_not_cases(&value, dialect, fields);
        let fields_error =
            |problem: &str| FieldsError(format!("{}: {problem}", place.in_file(file)));
        let ParsedRow { mut content, split, .. } =
            read_row_as(value, fields, dialect).map_err(fields_error)?;
        let headings = fields.options.not_cases.get("input").map_or(&[][..], |it| it);
        if headings.iter().any(|it| Some(it.as_str()) == content.input.scalar()) {
            return Ok(None);
        }
        let lacks_input = content.input.is_empty();
        if lacks_input && fields.input.is_some() && !may_be_left_out {
            // Sets grow rows of new kinds. Whatever such a row asks is among its other fields.
            content.input = Value::Object(std::mem::take(&mut content.other).into());
        }
        if content.input.is_empty() {
            let problem = "the case has no input. Fill it in, or remove the case. If the row is \
                           no case, name it under `not-cases` in the policy";
            return match &first {
                _ if may_be_left_out => Ok(None),
                Some(row) => Err(fields_error(&no_input(row, fields)).into()),
                None => Err(error_at(file, &place, problem)),
            };
        }
        if !digests.is_empty() {
            digests.sort_unstable();
            let digests = Value::List(digests.into_iter().map(Value::Text).collect());
            let other = content.other.into_iter().chain([(attachments::FIELD.to_owned(), digests)]);
            content.other = other.collect();
        }
        let (file, files) = (file.clone(), files.into());
        Ok(Some(Arc::new(Row {
            content,
            mark: split,
            file,
            place,
            position,
            written_input,
            lacks_input,
            files,
            sealed: None,
        })))
    }
}

fn is_named_in_not_cases(row: &Value, dialect: Dialect, fields: &Fields) -> bool {
    fields.options.not_cases.iter().any(|(name, values)| {
        let field = FlatRow::new(row.fields().to_vec(), dialect).take_named(name);
        field.filter(|field| !field.value.is_empty()).is_some_and(|field| {
            values.iter().any(|value| value == "*" || Some(value.as_str()) == field.value.scalar())
        })
    })
}

fn refuse_repeated_columns(file: &str, first: &Record) -> Result<()> {
    let mut seen = foldhash::HashMap::default();
    for (index, (name, _)) in first.value.fields().iter().enumerate() {
        if let Some(earlier) = seen.insert(name, index).filter(|_| !name.is_empty()) {
            anyhow::bail!(
                "{file}: columns {} and {} have the same name. Rename one, or add a header row",
                earlier + 1,
                index + 1
            );
        }
    }
    Ok(())
}

/// Says what is missing from `row`, and lists its fields where they are safe to print.
fn no_input(row: &Value, fields: &Fields) -> String {
    let columns = row.fields();
    let named = fields.input.as_deref();
    let is_input = |name: &str| match named {
        Some(parts) => parts.iter().any(|part| names::same(part, name)),
        None => names::is_one_of(name, names::INPUT),
    };
    if let Some((name, _)) = columns.iter().find(|(name, _)| is_input(name)) {
        return format!("the case's {} is empty. Fill it in, or remove the case", code(name));
    }
    if named.is_none() && Dialect::Generic.of_row(columns) == Dialect::Promptfoo {
        return "the test has no variable with a value. Give it one, or remove it".to_owned();
    }
    let problem = match named {
        Some(parts) => format!("the case has no {}, which `fields.input` names", some_of(parts, 5)),
        None => "it is unclear which field is the case's input".to_owned(),
    };
    let fix = "Name the input in heldout.toml, as in `fields = { input = \"FIELD\" }`";
    if are_names(columns) {
        let listed = some_of(columns.iter().map(|(name, _)| name), 30);
        format!("{problem}. Its fields are {listed}. {fix}, or call it `input`")
    } else {
        format!(
            "{problem}, and its field names may be a case's text, so they are not shown. \
             A table needs a header row, with a name for each column. {fix}, or call it `input`"
        )
    }
}

/// Without a header, a table's first case is taken for one. So names are only shown if all look
/// like names, and one is a usual name or heads a value that does not look like one.
pub(super) fn are_names(columns: &[(String, Value)]) -> bool {
    let is_usual = |name: &str| {
        [names::ID, names::SPLIT, names::HELD_OUT, names::EXPECTED, names::TAGS]
            .iter()
            .any(|usual| names::is_one_of(name, usual))
    };
    let is_word = |name: &str| !name.is_empty() && !name.contains(' ');
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_unlike =
        |name, value: &str| value.contains(' ') || (is_number(value) && !is_number(name));
    columns.iter().all(|(name, _)| looks_like_name(name) && names::split(name).is_none())
        && (columns.iter().any(|(name, _)| is_usual(name))
            || columns.iter().all(|(name, _)| is_word(name))
                && columns.iter().any(|(name, value)| is_unlike(name, &value.prose())))
}

pub(super) fn looks_like_name(text: &str) -> bool {
    text.len() <= 40
        && text.split(' ').count() <= 3
        && !text.ends_with('.')
        && text.chars().all(|c| c.is_alphanumeric() || " _-.:#()/".contains(c))
}
