//! The forms that fine-tune files and feedback stores come in. No name here gives its form away.

use std::io::Write;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use super::{holding, scan};
use crate::support::{Ran, Repo, Report, zip};

const CASE: &str = "Où est passé le colis que j'ai commandé à Noël pour ma grand-mère ?";

fn repo() -> Repo {
    holding(&[json!(CASE)])
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn tar(name: &str, bytes: &[u8]) -> Vec<u8> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(bytes.len() as u64);
    archive.append_data(&mut header, name, bytes).unwrap();
    archive.into_inner().unwrap()
}

/// Three rows: of two turns, of none, and of two with the case last.
fn parquet() -> Vec<u8> {
    let schema = parse_message_type("message rows { repeated binary turns (UTF8); }").unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let turns = ["hello", "hi", "hello", CASE].map(ByteArray::from);
    column
        .typed::<ByteArrayType>()
        .write_batch(&turns, Some(&[1, 1, 0, 1, 1]), Some(&[0, 1, 0, 0, 1]))
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn workbook() -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(4, 2, CASE).unwrap();
    workbook.save_to_buffer().unwrap()
}

/// Where a page has its text.
#[derive(Clone, Copy)]
enum In {
    Contents,
    /// As a page does that was merged or laid out by another program. The form draws itself too.
    Form,
    Field,
}

/// A page for each text. The compressed stream hides it from a search of the bytes.
fn pdf(pages: &[&str], place: In) -> Vec<u8> {
    use lopdf::{Document, Object, Stream, dictionary};
    let mut document = Document::with_version("1.5");
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier", "Encoding" => "WinAnsiEncoding"};
    let (fonts, tree) =
        (dictionary! {"Font" => dictionary! {"F" => font}}, document.new_object_id());
    let kids = Vec::from_iter(pages.iter().map(|text| {
        let content = format!("BT /F 12 Tf ({text}) Tj ET{}", " ".repeat(500));
        let content = encoding_rs::WINDOWS_1252.encode(&content).0.into_owned();
        let mut page = dictionary! {"Type" => "Page", "Parent" => tree};
        let mut draw = |document: &mut Document, content, resources| {
            page.set("Contents", document.add_object(Stream::new(dictionary! {}, content)));
            page.set("Resources", resources);
        };
        match place {
            In::Contents => draw(&mut document, content, fonts.clone()),
            In::Form => {
                let id = document.new_object_id();
                let form = dictionary! {"Subtype" => "Form", "Resources" => fonts.clone()};
                document.set_object(id, Stream::new(form, [&content[..], b"/X Do"].concat()));
                let forms = dictionary! {"XObject" => dictionary! {"X" => id}};
                draw(&mut document, b"/X Do".to_vec(), forms);
            }
            In::Field => {
                let field = dictionary! {"Subtype" => "Widget", "V" => lopdf::text_string(text)};
                page.set("Annots", vec![field.into()]);
            }
        }
        Object::from(document.add_object(page))
    }));
    document.set_object(
        tree,
        dictionary! {"Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids},
    );
    let catalog = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    document.trailer.set("Root", catalog);
    document.compress();
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

/// The case after its length, among the numbers of an embedding, as in a pickle.
fn pickle() -> Vec<u8> {
    let numbers = Vec::from_iter((0..50).flat_map(|number| f64::from(number).to_be_bytes()));
    [&numbers[..], &[0x8C, CASE.len() as u8], CASE.as_bytes(), b"\x94", &numbers].concat()
}

fn place(report: &Report) -> String {
    let finding = &report.finds(&["leak-exact"]).findings()[0];
    finding["place"].as_str().map_or_else(|| format!("line {}", finding["line"]), str::to_owned)
}

#[test]
fn a_copy_is_found_and_placed_in_every_container() {
    let text = format!("first\n{CASE}\n");
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let runs = format!(
        "<d><w:p>Title</w:p><w:p><w:t>{}</w:t></w:p></d>",
        CASE.replace("col", "c</w:t><w:t>ol")
    );
    let document = zip(&[("[Content_Types].xml", b"<t/>"), ("word/document.xml", runs.as_bytes())]);
    let repo = repo();
    for (bytes, expected) in [
        ([gzip("first\n"), gzip(CASE)].concat(), "line 2"),
        (zstd::encode_all(text.as_bytes(), 1).unwrap(), "line 2"),
        (utf16(&format!("\u{feff}{text}")), "line 2"),
        (utf16(&text), "line 2"),
        (encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(), "line 2"),
        ([b"damaged \xff\0", text.as_bytes()].concat(), "line 2"),
        (gzip(tar("a.zip", &zip(&[("b.gz", &gzip(&text))]))), "member a.zip, member b.gz, line 2"),
        (document, "member word/document.xml, line 2"),
        (workbook(), "sheet Notes, row 5"),
        (parquet(), "row 3"),
        (gzip(parquet()), "row 3"),
        (pdf(&["Examples", CASE], In::Contents), "page 2"),
        (pdf(&["Examples", CASE], In::Form), "page 2"),
        (pdf(&["Examples", CASE], In::Field), "page 2"),
        (pickle(), "byte 402"),
        (zip(&[("data.pkl", &pickle())]), "member data.pkl, byte 402"),
    ] {
        assert_eq!(place(&scan(&repo, "store", bytes)), expected);
    }
}

#[test]
fn standard_input_is_unpacked_too() {
    let repo = repo();
    let packed = std::fs::File::open(repo.write("dump", gzip(CASE)).path("dump")).unwrap();
    let mut command = repo.command();
    Ran::of(command.args(["scan", "--cases", "cases.jsonl", "-"]).stdin(packed))
        .exits(1)
        .says("leak-exact");
}

#[test]
fn a_database_is_read_with_its_log_and_nothing_is_written_beside_it() {
    let repo = repo();
    let database = rusqlite::Connection::open(repo.path("store #1")).unwrap();
    database
        .execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE \"my notes\" (id INTEGER PRIMARY KEY, body)",
        )
        .unwrap();
    database.execute("INSERT INTO \"my notes\" VALUES (7, ?)", [CASE]).unwrap();
    let check = || {
        let files = || repo.root().read_dir().unwrap().count();
        let before = files();
        let report = repo.report(&["scan", "--cases", "cases.jsonl", "store #1"]);
        assert_eq!((place(&report).as_str(), files()), ("table my notes, row 7", before));
    };
    check();
    drop(database);
    check();
}

#[test]
fn what_cannot_be_read_fails_the_scan() {
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() - 6].to_vec();
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "0".repeat(64)
    );
    let repo = repo();
    for (file, bytes, why) in [
        ("store", cut(gzip("some rows")), "truncated"),
        ("store", cut(parquet()), "Parquet"),
        ("store", workbook()[..900].to_vec(), "zip"),
        ("store", b"SQLite format 3\0 and no more".to_vec(), "SQLite"),
        ("store", b"\xFD7zXZ\0\0\x04".to_vec(), "xz"),
        ("store", (0..12).fold(b"deep".to_vec(), |bytes, _| gzip(bytes)), "nested"),
        ("train.jsonl", vec![0; 500], "neither"),
        ("train.jsonl", pointer.clone().into_bytes(), "LFS"),
    ] {
        let report = scan(&repo, file, bytes);
        let message = report.finds(&["not-scanned"]).findings()[0]["message"].to_string();
        assert!(message.contains(why), "{message}");
    }
    for (file, bytes) in [
        ("logo", &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"[..]),
        ("model.safetensors", pointer.as_bytes()),
        ("paper.pdf", pointer.as_bytes()),
        ("paper.pdf", b"%PDF-1.7\n1 0 obj << /Type"),
        ("scan.pdf", &pdf(&[" "], In::Contents)),
    ] {
        assert_eq!(scan(&repo, file, bytes).finds(&[])["scanned"]["skipped"][0]["file"], file);
    }
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_not_waited_for() {
    let repo = repo();
    assert!(
        std::process::Command::new("mkfifo").arg(repo.path("pipe")).status().unwrap().success()
    );
    repo.report(&["scan", "--cases", "cases.jsonl", "."]).finds(&["not-scanned"]);
}
