//! No held-out text escapes: a marker word in every field of the held-out cases must turn up in no
//! output and in no file that heldout writes.

#![cfg(unix)]

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::*;

const MARKER: &str = "zqxsecretzqx";
const FORMATS: [&str; 5] = ["human", "json", "markdown", "sarif", "junit"];

/// Prints its cases, and gives each one's whole line back as its answer.
const HARNESS: &str = r#"cat "$HELDOUT_CASES"; cat "$HELDOUT_CASES" >&2
sed 's/"expected":\("[^"]*"\)/"prediction":\1,"pass":true/; s/"note"/"reason"/' "$HELDOUT_CASES" > "$HELDOUT_RESULTS""#;

fn secret_input(number: usize) -> String {
    ticket(number).replacen(' ', &format!(" {MARKER} "), 1)
}

fn marked_cases() -> Vec<Value> {
    let mut cases = cases();
    for number in [4, 8, 12, 16, 20] {
        let case = &mut cases[number - 1];
        case["input"] = secret_input(number).into();
        case["expected"] = format!("{MARKER} answer {number}").into();
        case["note"] = format!("About {MARKER}").into();
        case["tags"] = json!([format!("{MARKER}-tag")]);
        case["group"] = format!("{MARKER} source {number}").into();
        case["must_pass"] = true.into();
    }
    cases
}

fn secretive() -> Repo {
    let repo = Repo::adopted_with(&format!("{POLICY}run = \"sh eval.sh\"\n"), &marked_cases());
    repo.write("eval.sh", HARNESS).land();
    repo
}

/// Runs a command in every format, and returns the exit status of the last.
#[track_caller]
fn keeps_the_secret(repo: &Repo, args: &[&str]) -> Option<i32> {
    let codes = FORMATS.map(|format| {
        let ran = repo.heldout(&[args, &["--format", format]].concat());
        assert!(matches!(ran.code, Some(0..=2)), "{ran:#?}");
        ran.never_says(MARKER).never_says(&MARKER.to_uppercase()).code
    });
    let written = WalkDir::new(repo.path(".heldout")).into_iter().flatten().map(|f| f.into_path());
    let own = ["heldout.lock", "heldout.toml", "stamped.jsonl"].map(|name| repo.path(name));
    for path in written.chain(own).filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(!text.contains(MARKER), "{args:?} wrote the marker to {}:\n{text}", path.display());
    }
    codes[0]
}

#[test]
fn no_finding_about_leaks_or_changes_quotes_a_case() {
    let repo = secretive();
    let mut cases = marked_cases();
    cases[0]["input"] = secret_input(20).into();
    cases[3]["input"] = secret_input(4).replace("three", "nine").into();
    cases[7]["expected"] = format!("{MARKER} other").into();
    cases[11]["id"] = "T-008".into();
    cases.remove(15);
    repo.write(CASES, jsonl(&cases))
        .write("a.md", secret_input(4))
        .write("b.py", format!("x = {:?} # T-020", secret_input(8)));
    for (args, code) in [
        (&["check"][..], 1),
        (&["diff"], 0),
        (&["scan"], 1),
        (&["scan", "--cases", CASES], 1),
        (&["release", "v1"], 1),
    ] {
        assert_eq!(keeps_the_secret(&repo, args), Some(code), "{args:?}");
    }
    repo.heldout(&["scan", "--reveal"]).says(MARKER);
    repo.heldout(&["export", "--split", "held-out"]).says(MARKER);
    Ran::of(repo.command().args(["scan", "--reveal"]).env("GITHUB_ACTIONS", "true"))
        .exits(2)
        .never_says(MARKER);
}

#[test]
fn no_command_in_the_life_of_a_set_quotes_a_case() {
    let repo = secretive();
    let fresh =
        json!({"id": "F-001", "input": format!("{MARKER} {}", invented(1)), "expected": MARKER});
    std::fs::write(repo.outside("fresh.jsonl"), jsonl(&[fresh, marked_cases()[7].clone()]))
        .unwrap();
    repo.append(PROMPT, "Think.");
    for args in [
        &["export", "--split", "dev,regression"][..],
        &["run"],
        &["check"],
        &["run", "--held-out", "--base", "main"],
        &["release", "v1", "--base", "main"],
        &["bump"],
        &["retire", "T-004"],
        &["diff"],
        &["rotate", "--from", "../fresh.jsonl"],
    ] {
        assert_eq!(keeps_the_secret(&repo, args), Some(0), "{args:?}");
    }
    repo.remove("heldout.toml")
        .remove("heldout.lock")
        .write("a.md", secret_input(12))
        .commit(&secret_input(12));
    assert_eq!(keeps_the_secret(&repo, &["init"]), Some(0));
}

#[test]
fn no_results_file_gives_a_case_away() {
    let repo = secretive();
    let rows = |edit: fn(&mut Value)| {
        let row = |case: Value| {
            let mut row =
                json!({"input": case["input"], "prediction": case["expected"], "pass": true});
            if case["split"] == "held-out" {
                edit(&mut row);
            }
            row
        };
        jsonl(&marked_cases().into_iter().map(row).collect::<Vec<_>>())
    };
    let whole = rows(|_| {});
    for results in [
        rows(|row| row["pass"] = false.into()),
        rows(|row| row["pass"] = MARKER.into()),
        rows(|row| row["error"] = row["input"].clone()),
        rows(|row| row["scores"] = json!({MARKER: 1})),
        rows(|row| row["score"] = row["input"].clone()),
        rows(|row| row["input"] = format!("{MARKER} is no case").into()),
        rows(|row| *row = json!({"id": row["input"], "pass": true})),
        whole[..whole.find(MARKER).unwrap() + MARKER.len() + 3].to_owned(),
        format!("<testsuite><testcase name=\"{MARKER} a\"><failure {MARKER}></testsuite>"),
        format!("{},x\n1,2\n", secret_input(4)),
    ] {
        std::fs::write(repo.outside("r"), results).unwrap();
        keeps_the_secret(&repo, &["record", "../r", "-o", "stamped.jsonl"]);
        let _ = std::fs::remove_file(repo.path("stamped.jsonl"));
        for command in
            [&["compare", "../r", "../r"][..], &["release", "v1", "--head-results", "../r"]]
        {
            keeps_the_secret(&repo, command);
        }
        repo.git(&["checkout", "heldout.lock"]);
    }
}

#[test]
fn no_parser_quotes_a_broken_case_on_either_side() {
    let secret = secret_input(4);
    for (file, text) in [
        ("c.jsonl", format!("{{\"input\": \"{secret}\" oops}}\n")),
        ("c.jsonl", format!("{{\"input\": \"a\", \"split\": \"{secret}\"}}\n")),
        ("c.jsonl", format!("{{\"input\": \"a\", \"{secret}\": 1, \"{secret}\": 2}}\n")),
        ("c.json", format!("[{{\"input\": {MARKER}}}]")),
        ("c.yaml", format!("- input: \"{secret}\n  split: [\n")),
        ("c.yaml", format!("- input: *{MARKER}\n")),
        ("c.yaml", format!("- input: !{MARKER}! a\n")),
        (
            "c.yaml",
            format!("- vars: {{q: \"file://{MARKER} a\"}}\n  assert: []\n  split: {MARKER}\n")
                .replace("file://", ""),
        ),
        ("c.csv", format!("{secret},billing\n{secret},billing\n")),
        ("c.csv", format!("input,split\n\"{secret},dev\n")),
        ("c.csv", format!("input,held_out\nfirst,{MARKER}\n")),
        ("c.xlsx", secret.clone()),
        ("c.parquet", format!("PAR1{secret}PAR1")),
    ] {
        let repo = Repo::adopted();
        repo.write(file, &text).replace("heldout.toml", CASES, file);
        for command in [&["check"][..], &["init", file, "--config", "other.toml"]] {
            repo.heldout(command).exits(2).never_says(MARKER);
        }
        repo.land()
            .write("heldout.toml", POLICY)
            .remove(file)
            .heldout(&["check"])
            .never_says(MARKER);
    }
}
