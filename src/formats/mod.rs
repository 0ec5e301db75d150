//! Reads files of any format into records that know their place in the file.
//!
//! No error from here quotes its input, which may be held-out text.

mod value;
mod kind;
pub mod json;
pub mod limits;
mod outline;
mod table;
pub mod csv;
pub mod yaml;
pub mod xlsx;
pub mod parquet;
pub mod pdf;
pub mod toml;
pub mod xml;
pub mod markdown;

use std::borrow::Cow;
use std::cell::Cell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, anyhow, bail};
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

pub use kind::{FileKind, decode, encoding_of, is_binary, is_clean_text};
pub use outline::{Anchor, Document, Lines, Outline, Style};
pub use value::{ChatRole, NumberError, Value, number};

use crate::text::Place;

/// One row of a file. A table's row is an object of every column, in order, repeats included.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One JSON value, or several in a row, as in JSONL.
    Json,
    Yaml,
    /// With commas, semicolons or tabs.
    Csv,
    Xlsx,
    /// A binary table that is read one row at a time, such as Parquet.
    Rows,
}

/// How to recognize and read one kind of file.
struct Reader {
    format: Format,
    extensions: &'static [&'static str],
    /// Whether a file with another extension, and this start, is of this kind.
    begins: fn(&[u8]) -> bool,
    read: fn(&str, &[u8], Each) -> Result<()>,
}

type Each<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

const READERS: &[Reader] =
    &[xlsx::READER, parquet::READER, yaml::READER, json::READER, csv::READER];

impl Reader {
    fn by_extension(file: &str) -> Option<&'static Self> {
        let extension = extension(file);
        READERS.iter().find(|reader| reader.extensions.contains(&extension.as_str()))
    }

    fn of(file: &str, bytes: &[u8]) -> &'static Self {
        let start = &bytes[..bytes.len().min(4096)];
        let by_start = || READERS.iter().find(|reader| (reader.begins)(start));
        Self::by_extension(file).or_else(by_start).unwrap_or(&csv::READER)
    }
}

impl Format {
    /// The format that the file's extension names, if it names one.
    pub fn by_extension(file: &str) -> Option<Self> {
        Reader::by_extension(file).map(|reader| reader.format)
    }

    /// The format by the file's extension or, failing that, by how the file begins.
    pub fn of(file: &str, bytes: &[u8]) -> Self {
        Reader::of(file, bytes).format
    }
}

/// The file's extension in lower case, without the dot or a `.gz` after it; empty where it has none.
pub fn extension(file: &str) -> String {
    let extension = std::path::Path::new(file.strip_suffix(".gz").unwrap_or(file))
        .extension()
        .unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}

/// Calls `each` with every row of a table, or every top-level value of a JSON or YAML file.
/// A top-level list gives its items. For a list further in, see [`json::for_each_at`].
pub fn for_each_record(
    file: &str,
    bytes: &[u8],
    mut each: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    refuse_unreadable(file, bytes)?;
    (Reader::of(file, bytes).read)(file, bytes, &mut each)
}

/// Names the kinds of file that would otherwise be taken for a broken table.
pub fn refuse_unreadable(file: &str, bytes: &[u8]) -> Result<()> {
    let kind = match FileKind::of(bytes) {
        FileKind::Sqlite => "an SQLite database. Export its table",
        FileKind::Gzip | FileKind::Zstd => "compressed. Unpack it, and keep it",
        FileKind::OldOffice => "an .xls workbook, or one with a password. Save it",
        FileKind::Text if let Some(offset) = kind::stray_byte(bytes) => {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64;
            let problem = "the file is UTF-8, but this line is in another encoding. Retype its \
                           accents, quotes and dashes";
            return Err(error_at(file, &Place::line(line), problem));
        }
        _ => return Ok(()),
    };
    Err(anyhow!("{file}: this file is {kind} as JSONL, JSON, YAML, CSV, TSV, xlsx or Parquet"))
}

/// What a gzip file holds, and any other file as it is.
pub fn unpacked<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    if FileKind::of(bytes) != FileKind::Gzip {
        return Ok(bytes.into());
    }
    let (limit, mut inner) = (limits::UnpackLimit::in_memory(bytes.len()), Vec::new());
    match limit.unpack(MultiGzDecoder::new(bytes), &mut inner) {
        Ok(_) => Ok(inner.into()),
        Err(limits::UnpackError::Damaged) => {
            bail!("{file}: this compressed file is damaged or cut short. Compress it again")
        }
        Err(limits::UnpackError::TooBig) => bail!("{file}: {}", limits::TOO_BIG),
    }
}

/// The bytes, compressed if the `original` was.
pub fn packed_like(original: &[u8], bytes: Vec<u8>) -> Result<Vec<u8>> {
    if FileKind::of(original) != FileKind::Gzip {
        return Ok(bytes);
    }
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&bytes)?;
    Ok(encoder.finish()?)
}

/// An error that begins with its place.
pub fn error_at(file: &str, place: &Place, problem: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{}: {problem}", place.in_file(file))
}

/// Ends a walk over records early, and carries the record that it stopped at.
#[derive(Debug, thiserror::Error)]
#[error("stopped at the first record")]
struct Stop(Record);

/// The first record of a walk, without reading the rest of the file.
fn first_record<T>(walk: impl FnOnce(Each) -> Result<T>) -> Result<Option<Record>> {
    match walk(&mut |record| Err(Stop(record).into())) {
        Ok(_) => Ok(None),
        Err(error) => error.downcast().map(|Stop(record)| Some(record)),
    }
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// The work's result, or nothing if it panicked. The panic is not printed: it may quote the file.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let before = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(before);
    result.ok()
}
