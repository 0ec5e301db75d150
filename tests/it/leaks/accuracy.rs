//! The verdicts on the labelled corpus. The score is fitted on it, so this guards against a step
//! back, and measures nothing.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::{Ran, Repo};

/// The scenarios that have mistakes, with the most misses and false alarms that each may have.
const KNOWN_MISTAKES: [(&str, usize, usize); 2] = [("requests", 1, 0), ("stories", 1, 0)];

#[test]
fn the_corpus_has_no_new_mistake() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("accuracy/corpus");
    let (repo, mut scenarios, mut failures) = (Repo::folder(), 0, Vec::new());
    for folder in corpus.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let scan = ["scan", "--format", "json", "--cases", "cases.jsonl", "sources"];
        let output = Ran::of(repo.command().current_dir(&folder).args(scan)).stdout;
        let report: Value = serde_json::from_str(&output).unwrap();
        let copies = report["findings"].as_array().unwrap().iter();
        let copies = copies.filter(|it| it["rule"] == "leak-exact" || it["rule"] == "leak-near");
        let flagged = BTreeSet::from_iter(copies.map(|it| it["case"].as_str().unwrap()));

        let truth = std::fs::read(folder.join("truth.json")).unwrap();
        let truth: Value = serde_json::from_slice(&truth).unwrap();
        let leaked =
            BTreeSet::from_iter(truth["leaked"].as_object().unwrap().keys().map(String::as_str));
        let (missed, false_alarms) = (&leaked - &flagged, &flagged - &leaked);
        let known = KNOWN_MISTAKES.iter().find(|(name, ..)| folder.ends_with(name));
        let (_, most_missed, most_false_alarms) = known.copied().unwrap_or_default();
        if missed.len() > most_missed || false_alarms.len() > most_false_alarms {
            failures
                .push(format!("{}: missed {missed:?}, flagged {false_alarms:?}", folder.display()));
        }
        scenarios += 1;
    }
    assert!(failures.is_empty() && scenarios > 10, "{failures:#?}");
}
