//! Reads any bytes as a case file in one of the formats that are not edited, as a sealed case, or as
//! what `pull` prints. Each may be refused, but must not panic.
#![no_main]

use heldout::evalset::read::read;
use heldout::evalset::{pulled, sealed};
use heldout::policy::Fields;

const FILES: [&str; 6] = ["a.toml", "a.xml", "a.md", "a.txt", "a.json", "a.jsonl.gz"];

// The first byte picks the parser.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [parser, bytes @ ..] = data else { return };
    let fields = &Fields::default();
    match usize::from(parser % 8) {
        6 => drop(sealed::parse("a.sealed", bytes)),
        7 => drop(pulled::snapshot("a.jsonl", bytes, fields)),
        file => drop(read(FILES[file], bytes, fields, &|_: &str| Ok(Vec::new()))),
    }
});
