//! The text of a PDF's pages, with their comments and fields.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use lopdf::content::Content;
use lopdf::{Dictionary, Document, Encoding, LoadOptions, Object, ObjectId, decode_text_string};

use super::{guarded, limits};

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
    let mut reader = PageReader {
        document: &document,
        encodings: HashMap::default(),
        forms: HashSet::default(),
    };
    for (&number, &page) in &pages {
        let mut text = String::new();
        is_whole &= guarded(|| reader.page(page, &mut text)).flatten() == Some(true);
        if !each(number.into(), &text) {
            return false;
        }
    }
    is_whole
}

struct PageReader<'a> {
    document: &'a Document,
    /// By the address of each font. Reading one takes longer than reading a page that uses it.
    encodings: HashMap<*const Dictionary, Font<'a>>,
    /// The forms that were read. One that many pages draw, such as a letterhead, is read once.
    forms: HashSet<ObjectId>,
}

/// Nothing for a font whose encoding is unknown.
type Font<'a> = Option<Rc<Encoding<'a>>>;

impl<'a> PageReader<'a> {
    /// Says whether all of the page's text could be decoded.
    fn page(&mut self, page: ObjectId, text: &mut String) -> Option<bool> {
        let document = self.document;
        // Comments, and the fields that someone has filled in.
        let annotations = document.get_page_annotations(page).unwrap_or_default();
        let values = annotations.iter().flat_map(|it| {
            [&b"Contents"[..], b"V"].map(|key| decode_text_string(it.get_deref(key, document)?))
        });
        text.extend(values.flatten().map(|value| value + "\n"));

        let (own, named) = document.get_page_resources(page).ok()?;
        let named = named.into_iter().filter_map(|id| document.get_dictionary(id).ok());
        let content = document.get_page_content_with_limit(page, LARGEST_STREAM).ok()?;
        self.content(&content, &Vec::from_iter(own.into_iter().chain(named)), None, text)
    }

    /// A name means what the first of the `resources` says that has it.
    fn content(
        &mut self,
        content: &[u8],
        resources: &[&'a Dictionary],
        mut font: Font<'a>,
        text: &mut String,
    ) -> Option<bool> {
        let (document, mut saved_fonts, mut is_whole) = (self.document, Vec::new(), true);
        for operation in Content::decode(content).ok()?.operations {
            let (operator, operands) = (operation.operator.as_str(), &operation.operands[..]);
            let moves_down =
                || operands.get(1).is_some_and(|by| by.as_float().is_ok_and(|by| by != 0.0));
            let ends_line = matches!(operator, "ET" | "T*" | "'" | "\"")
                || matches!(operator, "Td" | "TD") && moves_down();
            if ends_line && !text.ends_with('\n') {
                text.push('\n');
            }
            let resource = |kind: &[u8]| {
                let name = operands.first()?.as_name().ok()?;
                let lists =
                    resources.iter().filter_map(|it| document.get_dict_in_dict(it, kind).ok());
                lists
                    .filter_map(|list| list.get(name).ok())
                    .find_map(|it| document.dereference(it).ok())
            };
            match operator {
                "q" => saved_fonts.push(font.clone()),
                "Q" => font = saved_fonts.pop().unwrap_or(font),
                "Tf" => font = resource(b"Font").and_then(|(_, it)| self.font(it.as_dict().ok()?)),
                "Tj" | "TJ" | "'" | "\"" => {
                    let shown = operands.last().zip(font.as_ref());
                    is_whole &= shown.is_some_and(|(it, font)| show(it, font, text));
                }
                // Images were left out when the file was loaded.
                "Do" if let Some((Some(id), Object::Stream(form))) = resource(b"XObject")
                    && self.forms.insert(id) =>
                {
                    is_whole &= self.form(form, resources, font.clone(), text) == Some(true);
                }
                _ => {}
            }
        }
        Some(is_whole)
    }

    /// A form is content that a page draws by name. Some programs put whole pages in one.
    fn form(
        &mut self,
        form: &'a lopdf::Stream,
        outer: &[&'a Dictionary],
        font: Font<'a>,
        text: &mut String,
    ) -> Option<bool> {
        // Every form adds one entry, so that their number limits the depth.
        let own = self.document.get_dict_in_dict(&form.dict, b"Resources").unwrap_or(&form.dict);
        let content = form.get_plain_content_with_limit(LARGEST_STREAM).ok()?;
        (outer.len() < limits::DEPTH)
            .then(|| self.content(&content, &[&[own], outer].concat(), font, text))?
    }

    fn font(&mut self, font: &'a Dictionary) -> Font<'a> {
        let read =
            || font.get_font_encoding_with_limit(self.document, LARGEST_STREAM).ok().map(Rc::new);
        self.encodings.entry(std::ptr::from_ref(font)).or_insert_with(read).clone()
    }
}

/// Adds a string, or a list of strings and the gaps between them.
fn show(operand: &Object, encoding: &Encoding, text: &mut String) -> bool {
    /// In thousandths of the font's size, and negative to the right.
    const SPACE: f32 = -100.0;
    match operand {
        Object::String(bytes, _) => return encoding.write_to_string(bytes, text).is_ok(),
        Object::Array(parts) => {
            let unread = parts.iter().filter(|part| !show(part, encoding, text)).count();
            text.push(' ');
            return unread == 0;
        }
        gap => text.extend(gap.as_float().is_ok_and(|gap| gap < SPACE).then_some(' ')),
    }
    true
}

fn without_images(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    let subtype = object.as_stream().and_then(|stream| stream.dict.get(b"Subtype")?.as_name());
    (subtype.ok() != Some(b"Image")).then(|| (id, object.clone()))
}
