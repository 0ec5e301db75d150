//! The text of a PDF's pages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use lopdf::{Document, LoadOptions, Object, ObjectId};

use super::guarded;

/// The parser holds the whole file, and some tens of bytes for each byte of a page.
pub const LARGEST_FILE: u64 = 48 << 20;
const LARGEST_STREAM: usize = 4 << 20;
/// How many bytes of text are kept for a later search.
const MOST_KEPT: usize = 16 << 20;

/// Calls `each` with the number and the text of every page, while it returns true. Says whether
/// all of the file was read.
pub fn for_each_page(path: &Path, mut each: impl FnMut(u64, &str) -> bool) -> bool {
    static KEPT: Mutex<Kept> = Mutex::new(Kept { files: BTreeMap::new(), bytes: 0 });
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let version = path.metadata().ok().map(|it| (it.len(), it.modified().ok()));
    let key = (path.to_owned(), version);
    if let Some((pages, is_whole)) = kept().files.get(&key) {
        return pages.iter().all(|(page, text)| each(*page, text)) && *is_whole;
    }
    let (mut pages, mut bytes, mut is_stopped) = (Vec::new(), kept().bytes, false);
    let is_whole = parse(path, |page, text| {
        bytes += text.len();
        pages.extend((bytes <= MOST_KEPT).then(|| (page, text.to_owned())));
        is_stopped = !each(page, text);
        !is_stopped
    });
    if bytes <= MOST_KEPT && !is_stopped {
        let mut kept = kept();
        kept.files.insert(key, (pages, is_whole));
        kept.bytes = bytes;
    }
    is_whole
}

/// Parsing costs far more than searching, and some commands search a file several times.
struct Kept {
    /// The pages of each version of a file, and whether those are all.
    files: BTreeMap<Version, (Vec<(u64, String)>, bool)>,
    bytes: usize,
}

/// A path, with its file's size and time.
type Version = (PathBuf, Option<(u64, Option<SystemTime>)>);

fn parse(path: &Path, mut each: impl FnMut(u64, &str) -> bool) -> bool {
    let max_decompressed_size = Some(LARGEST_STREAM);
    let options =
        LoadOptions { filter: Some(without_images), max_decompressed_size, ..Default::default() };
    let Some(Ok(document)) = guarded(|| Document::load_with_options(path, options)) else {
        return false;
    };
    let pages = guarded(|| document.get_pages()).unwrap_or_default();
    let mut is_whole = !pages.is_empty();
    for &page in pages.keys() {
        let parts = guarded(|| document.extract_text_chunks_with_limit(&[page], LARGEST_STREAM));
        is_whole &= parts.as_ref().is_some_and(|parts| parts.iter().all(Result::is_ok));
        if !each(page.into(), &String::from_iter(parts.into_iter().flatten().flatten())) {
            return false;
        }
    }
    is_whole
}

fn without_images(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let subtype = object.as_stream().and_then(|stream| stream.dict.get(b"Subtype")?.as_name());
    (subtype.ok() != Some(b"Image")).then(|| (id, object.clone()))
}
