//! Opens a file layer by layer, down to its texts and tables.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::chunks::{CHUNK, Chunker};
use super::containers::{
    is_read_as_cells, read_cells, read_parquet, read_pdf, read_sqlite, read_strings, read_xml,
};
use super::{Origin, Progress, columns};
use crate::formats::limits::{Metered, UnpackLimit};
use crate::formats::{FileKind, extension, is_clean_text};
use crate::leaks::matcher::{Matcher, TextKind};
use crate::text::paths::own_name;
use crate::text::{code, count};

const MAX_DEPTH: usize = 8;
/// The window of `zstd --long=31`.
const ZSTD_WINDOW_LOG: u32 = 31;

struct Unpacker<'a, 'c> {
    matcher: &'a Matcher<'a>,
    chunker: &'a mut Chunker<'c>,
    limit: &'a UnpackLimit,
    status: ReadStatus,
    skipped_members: usize,
}

pub(super) fn read(
    matcher: &Matcher,
    name: &str,
    origin: Origin,
    chunker: &mut Chunker,
    progress: &Progress,
) -> ReadStatus {
    let limit = UnpackLimit::streamed();
    let mut unpacker = Unpacker {
        matcher,
        chunker,
        limit: &limit,
        status: ReadStatus::default(),
        skipped_members: 0,
    };
    let result = unpacker.file(name, origin, progress);
    let Unpacker { mut status, skipped_members, .. } = unpacker;
    chunker.flush();
    if skipped_members > 0 {
        status.skipped = Some(format!("{} with binary data", count(skipped_members, "member")));
    }
    ReadStatus { bytes: chunker.bytes, problem: result.err().or(status.problem), ..status }
}

impl Unpacker<'_, '_> {
    fn file(&mut self, name: &str, origin: Origin, progress: &Progress) -> Result<(), Problem> {
        let (limit, item) = (self.limit, Item { name, part: None, path: None, depth: 0 });
        let mut stream = |reader: &mut dyn Read| {
            let count = |bytes| {
                limit.add_packed(bytes);
                progress.advance(bytes);
                Ok(())
            };
            self.item(item, &mut Metered(reader, count))
        };
        match origin {
            Origin::Bytes(bytes) => stream(&mut &bytes[..]),
            Origin::Stream(open) => stream(&mut open()?),
            Origin::File(path) => {
                // Opening a named pipe would wait for a writer that may never come.
                let about = path.metadata()?;
                if !about.is_file() {
                    let fix = "Pipe its contents to `heldout scan -`, or add it to `exclude`.";
                    return Err(Problem::new("it is a pipe, a device or a folder", fix));
                }
                limit.add_packed(about.len());
                let mut left = about.len();
                let count = |bytes| {
                    left = left.saturating_sub(bytes);
                    progress.advance(bytes);
                    Ok(())
                };
                let mut file = Metered(File::open(&path)?, count);
                let result = self.item(Item { path: Some(&path), ..item }, &mut file);
                progress.advance(left);
                result
            }
        }
    }

    fn item(&mut self, item: Item, reader: &mut dyn Read) -> Result<(), Problem> {
        if item.depth > MAX_DEPTH {
            return Err(Problem::over_limit("it has archives nested over 8 deep"));
        }
        let mut head = Vec::with_capacity(FileKind::HEAD);
        reader.take(FileKind::HEAD as u64).read_to_end(&mut head)?;
        let kind = FileKind::of(&head);
        let is_media = is_named_as_media(item.name);
        let is_packed =
            matches!(kind, FileKind::Gzip | FileKind::Zstd | FileKind::Parquet | FileKind::Sqlite);
        let is_binary_media = is_media && !is_packed && !is_clean_text(&head);
        let may_be_columns = self.matcher.has_records() && columns::may_be_columns(&head);
        let mut reader = Cursor::new(head).chain(reader);
        let text_kind = text_kind(item.name);
        match kind {
            FileKind::Pdf => on_disk(item, reader, |path| {
                read_pdf(item, path, self.chunker)?
                    .into_iter()
                    .for_each(|why| self.skip(item, why));
                Ok(())
            })?,
            FileKind::LfsPointer if may_be_absent(item.name) => {
                self.skip(item, "media or weights in Git LFS")
            }
            _ if is_binary_media => self.skip(item, "not text"),
            FileKind::Text if may_be_columns => on_disk(item, reader, |path| {
                self.chunker.begin_text(item.part(), text_kind);
                self.chunker.read_from(File::open(path)?)?;
                if path.metadata()?.len() > CHUNK as u64 {
                    self.chunker.begin_table(item.part());
                    columns::for_each_cell(path, |name| self.matcher.has_key(name), self.chunker)?;
                }
                Ok(())
            })?,
            FileKind::Text => {
                self.chunker.begin_text(item.part(), text_kind);
                self.chunker.read_from(reader)?;
            }
            FileKind::Utf16(encoding) => {
                self.chunker.begin_text(item.part(), text_kind);
                self.chunker.read_from(
                    DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(reader),
                )?;
            }
            FileKind::Gzip => self.compressed(item, MultiGzDecoder::new(reader))?,
            FileKind::Zstd => {
                let mut decoder = zstd::Decoder::new(reader)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                self.compressed(item, decoder)?;
            }
            FileKind::Tar => self.tar(item, &mut reader)?,
            FileKind::Zip => on_disk(item, reader, |path| self.zip(item, path))?,
            FileKind::Parquet => {
                on_disk(item, reader, |path| read_parquet(item, path, self.chunker, self.limit))?
            }
            FileKind::Sqlite => {
                on_disk(item, reader, |path| read_sqlite(item, path, self.chunker))?
            }
            FileKind::LfsPointer => {
                let fix = "Run `git lfs pull`, or give `actions/checkout` the option `lfs: true`.";
                return Err(Problem::new(
                    "it is a Git LFS pointer, and the contents are not here",
                    fix,
                ));
            }
            FileKind::Unsupported(_) if may_be_absent(item.name) => self.skip(item, "not text"),
            FileKind::Unsupported(format) => return Err(Problem::unsupported(format)),
            FileKind::OldOffice if is_named_as_data(item.name) => {
                let fix = "Save it as docx or xlsx with no password, or add it to `exclude`.";
                return Err(Problem::new("it is an old or encrypted Office file", fix));
            }
            FileKind::Binary if is_named_as_data(item.name) && !may_be_absent(item.name) => {
                let fix = "Write it again as text or in a format that heldout reads, or add it to `exclude`.";
                return Err(Problem::new(
                    "its name says text or data, but its bytes are neither",
                    fix,
                ));
            }
            FileKind::Binary | FileKind::OldOffice => {
                read_strings(item, reader, self.chunker)?;
                self.skip(item, "binary; only the plain text in it was searched");
            }
        }
        Ok(())
    }

    fn skip(&mut self, item: Item, why: &str) {
        match item.part {
            Some(_) => self.skipped_members += 1,
            None => self.status.skipped = Some(why.to_owned()),
        }
    }

    fn compressed(&mut self, item: Item, decoder: impl Read) -> Result<(), Problem> {
        let name = [".gz", ".zst"].iter().find_map(|end| item.name.strip_suffix(end));
        let inner =
            Item { name: name.unwrap_or(item.name), path: None, depth: item.depth + 1, ..item };
        let limit = self.limit;
        self.item(inner, &mut limit.watch(decoder))
    }

    /// A member that cannot be read is noted, and the others are still searched.
    fn member(&mut self, archive: Item, name: &str, reader: impl Read) -> Result<(), Problem> {
        const ENTRY_COST: u64 = 4096;
        let (limit, part) = (self.limit, archive.within("member", name));
        let item = Item { name, part: Some(&part), path: None, depth: archive.depth + 1 };
        if let Err(Problem { why, fix }) = self.item(item, &mut limit.watch(reader)) {
            self.status
                .problem
                .get_or_insert(Problem { why: format!("it holds {}, and {why}", code(name)), fix });
        }
        Ok(limit.add_unpacked(ENTRY_COST)?)
    }

    fn tar(&mut self, item: Item, reader: &mut dyn Read) -> Result<(), Problem> {
        let mut archive = tar::Archive::new(reader);
        // Archives can be joined end to end. This also reads on to the checksum of a gzip around it.
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            self.member(item, &name, entry)?;
        }
        Ok(())
    }

    fn zip(&mut self, item: Item, path: &Path) -> Result<(), Problem> {
        let damaged = |_| Problem::damaged("zip");
        let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged)?;
        let has = |name| archive.index_for_name(name).is_some();
        let (is_office, is_workbook) = (
            has("[Content_Types].xml") || has("content.xml") && has("mimetype"),
            has("xl/workbook.xml"),
        );
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(damaged)?;
            // PowerShell writes its own separator.
            let name = String::from_utf8_lossy(member.name_raw()).replace('\\', "/");
            let limit = self.limit;
            if is_workbook && is_read_as_cells(&name) {
                // Only to learn its true size, before a reader that holds it in memory.
                io::copy(&mut limit.watch(member), &mut io::sink())?;
            } else if is_office && name.ends_with(".xml") {
                let member = limit.watch(member);
                read_xml(item.within("member", &name), member, self.chunker)?;
            } else {
                self.member(item, &name, member)?;
            }
        }
        if is_workbook {
            read_cells(item, path, self.chunker, self.limit)?;
        }
        Ok(())
    }
}

/// Some formats are read from their end, so one that comes as a stream goes through a file.
fn on_disk(
    item: Item,
    mut reader: impl Read,
    read: impl FnOnce(&Path) -> Result<(), Problem>,
) -> Result<(), Problem> {
    if let Some(path) = item.path {
        return read(path);
    }
    let mut copy = tempfile::NamedTempFile::new()?;
    io::copy(&mut reader, &mut copy)?;
    read(copy.path())
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub name: &'a str,
    /// The archive members that lead to it, in words.
    pub part: Option<&'a str>,
    /// Where it is on disk, if it is not packed.
    pub path: Option<&'a Path>,
    pub depth: usize,
}

impl Item<'_> {
    /// The name of a table or member of this item.
    pub fn within(&self, kind: &str, name: &str) -> Arc<str> {
        let outer = self.part.map(|part| format!("{part}, ")).unwrap_or_default();
        format!("{outer}{kind} {name}").into()
    }

    pub fn part(&self) -> Option<Arc<str>> {
        self.part.map(Arc::from)
    }
}

/// The result of reading one file.
#[derive(Default)]
pub(super) struct ReadStatus {
    pub bytes: u64,
    pub skipped: Option<String>,
    /// The first, where an archive has several.
    pub problem: Option<Problem>,
}

pub(super) struct Problem {
    pub why: String,
    pub fix: &'static str,
}

impl Problem {
    pub fn new(why: impl Into<String>, fix: &'static str) -> Self {
        Self { why: why.into(), fix }
    }

    pub fn damaged(format: &str) -> Self {
        let why = format!("it is not readable as {format}: it is damaged, cut short or encrypted");
        Self::new(why, "Write the file again, or add it to `exclude`.")
    }

    pub fn unsupported(format: &str) -> Self {
        Self::new(
            format!("it is in {format} format, which heldout cannot open"),
            "Store it as plain text, gzip, zstd, zip, Parquet or SQLite, or add it to `exclude`.",
        )
    }

    pub fn over_limit(why: &str) -> Self {
        Self::new(why, "Store it unpacked, or add it to `exclude`.")
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::FileTooLarge => {
                Self::over_limit("it unpacks to over 1 GiB and over 500 times its size")
            }
            _ if error.raw_os_error().is_none() => Self::new(
                "it is corrupt or truncated",
                "Write the file again, or add it to `exclude`.",
            ),
            kind => Self::new(
                format!("it could not be read ({kind})"),
                "Make the file readable, or add it to `exclude`.",
            ),
        }
    }
}

const MEDIA: &str = "png jpg jpeg gif webp bmp tif tiff ico icns heic avif psd mp3 wav flac ogg opus \
    m4a aac mp4 mov mkv webm avi ttf otf woff woff2 safetensors gguf ggml onnx ckpt keras tflite \
    mlmodel";
/// These may hold text, but are more often weights or documents that nobody fetches for a check.
const MAYBE_TEXT: &str = "pdf pt pth h5 pb bin npy npz";
const DATA: &str = "json jsonl ndjson csv tsv txt md yaml yml xml gz zst zip tar parquet sqlite \
    sqlite3 xlsx xls docx doc arrow feather eval";
const CODE: &str = "py pyi js jsx mjs cjs ts tsx vue svelte rs go java kt scala swift c h cc cpp hpp \
    cs rb php pl lua r jl dart ex exs erl hs clj sh bash zsh ps1 bat sql css scss html svg proto \
    tf gradle cmake mk toml ini cfg conf lock ipynb map po";

/// Whether a file's name says that it holds text or data.
pub(super) fn is_named_as_data(name: &str) -> bool {
    // macOS keeps a file's attributes in `._NAME`, and editors their state in `.NAME.swp`.
    let is_about_a_file = own_name(name).starts_with("._")
        || (own_name(name).starts_with('.') && !lists(DATA, &extension(name)));
    !is_about_a_file
        && name.contains('.')
        && name.rsplit('.').take(2).any(|extension| lists(DATA, extension))
}

fn lists(extensions: &str, extension: &str) -> bool {
    extensions.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}

/// Whether a file's name says that it is an image, sound, video, font or a model's weights.
pub fn is_named_as_media(name: &str) -> bool {
    lists(MEDIA, &extension(name))
}

/// Whether a file is only listed as skipped where its contents are not here.
pub fn may_be_absent(name: &str) -> bool {
    is_named_as_media(name) || lists(MAYBE_TEXT, &extension(name))
}

pub(super) fn text_kind(name: &str) -> TextKind {
    let file = own_name(name);
    let is_tooling = name.starts_with('.') && !name.starts_with("./") && !name.starts_with("../")
        || file.starts_with('.')
        || file.ends_with("file")
        || file.contains("lock");
    if is_tooling || lists(CODE, &extension(name)) { TextKind::Code } else { TextKind::Other }
}
