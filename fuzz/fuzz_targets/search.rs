//! Searches any bytes for copies and rewordings of some cases, as a file of any kind, PDFs too, and
//! reads them as those cases' results, with their requests. None of that may panic.
#![no_main]

use std::sync::{Arc, LazyLock};

use heldout::evalset::read::read;
use heldout::evalset::{CaseSet, identify};
use heldout::leaks::{Corpus, Index, Options, Replacement};
use heldout::policy::{Fields, SetPolicy};
use heldout::scores::Results;

const CASES: &str = r#"
{"id": "T-1", "input": "Why was my card charged twice for 3 seats?", "expected": "billing"}
{"id": "T-2", "input": "The parcel came to Köln soaked.", "expected": "shipping", "split": "held-out"}
{"id": "T-3", "input": {"age": 41, "city": "Oslo", "seats": 2.5}, "expected": "no", "split": "held-out"}
"#;

static SET: LazyLock<CaseSet> = LazyLock::new(|| {
    let file = read("a.jsonl", CASES.as_bytes(), &Fields::default(), &|_: &str| Ok(Vec::new()));
    let rows = file.expect("the cases are valid").rows;
    CaseSet::new("set", identify(rows.into_iter().map(Arc::from).collect()), Vec::new())
});
static INDEX: LazyLock<Index> = LazyLock::new(|| Index::new(&*SET));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = |_: &_| Some(Replacement::Text(bytes.to_vec()));
    let mut corpus = Corpus::of_paths(&["Cargo.toml".into()], text).expect("the file is there");
    corpus.reworded = Some(Box::new(|_| true));
    drop(INDEX.search(corpus, &Options { reveal: true, progress: false }));
    drop(Results::read("results", bytes, &SET, &SetPolicy::of(Vec::new())));
});
