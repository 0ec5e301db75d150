//! What a release shows and judges of the held-out cases, given results files.

use serde_json::{Value, json};

use crate::support::*;

/// Writes a row for each case, beside the repository.
fn write_results(repo: &Repo, file: &str, cases: &[Value], fields: impl Fn(usize) -> Value) {
    let row = |(position, case): (usize, &Value)| {
        let mut row = fields(position);
        row["input"] = case["input"].clone();
        row
    };
    let rows: Vec<_> = cases.iter().enumerate().map(row).collect();
    std::fs::write(repo.outside(file), jsonl(&rows)).unwrap();
}

fn release(repo: &Repo, cases: &[Value], fields: impl Fn(usize) -> Value) -> Report {
    write_results(repo, "head", cases, fields);
    repo.report(&["release", "v1", "--head-results", "../head"])
}

/// The metric and the slice of each.
fn held_out_scores(report: &Report) -> Value {
    let scores = report.set()["scores"].as_array().unwrap().iter();
    let held_out = scores.filter(|score| score["split"] == "held-out");
    held_out.map(|score| json!([score["metric"], score["slice"]])).collect()
}

fn with_two_scores(position: usize) -> Value {
    json!({"pass": true, "scores": {"tone": position % 3, "length": position}})
}

#[test]
fn a_release_shows_only_held_out_scores_that_matter_and_give_no_case_away() {
    let mut cases = cases();
    cases.extend(
        (0..7).map(|n| json!({"id": format!("H-{n:03}"), "input": invented(n), "split": "test"})),
    );
    for (position, case) in cases.iter_mut().enumerate() {
        case["tags"] = json!([if position < 20 { "five" } else { "seven" }]);
    }
    for position in [0, 20, 21] {
        cases[position]["tags"] = json!(["two", "seven"]);
    }
    let limits = ["two", "five", "seven"]
        .map(|tag| format!("{{ metric = \"pass\", tag = \"{tag}\", min = 0.5 }}"));
    let gate =
        format!("[sets.support.gate]\nmetrics.tone = {{}}\nlimits = [{}]\n", limits.join(", "));
    let repo = Repo::adopted_with(&format!("{POLICY}{gate}"), &cases);
    let report = release(&repo, &cases, with_two_scores);
    assert_eq!(
        held_out_scores(report.finds(&[])),
        json!([["pass", null], ["tone", null], ["pass", "tag:five"], ["pass", "tag:seven"]])
    );
    assert!(report.set()["caveats"].to_string().contains("is not judged"));
}

#[test]
fn under_five_held_out_cases_give_only_the_headline_and_say_what_is_not_judged() {
    let gate = "gate = { metrics.tone = {}, limits = [{ metric = 'length', min = 0 }] }\n";
    let cases = &cases()[..16];
    let repo = Repo::adopted_with(&format!("{POLICY}{gate}"), cases);
    let report = release(&repo, cases, with_two_scores);
    assert_eq!(held_out_scores(report.finds(&[])), json!([["pass", null]]));
    let caveats = report.set()["caveats"].as_array().unwrap().iter().map(Value::to_string);
    let unjudged: Vec<_> = caveats.filter(|caveat| caveat.contains("is not judged")).collect();
    assert!(
        matches!(&unjudged[..], [one, other] if one.contains("tone") && other.contains("length")),
        "{unjudged:?}"
    );
}

#[test]
fn a_failed_behaviour_test_on_a_held_out_case_blocks_without_naming_it() {
    let mut cases = cases();
    cases[3]["must_pass"] = true.into();
    let repo = Repo::adopted_with(POLICY, &cases);
    let report = release(&repo, &cases, |position| json!({"pass": position != 3}));
    let finding = report.finds(&["behaviour"]).finding("behaviour");
    assert_says(finding, "fails 1 behaviour test on held-out cases");
    assert_eq!(report["verdict"], "fail");
    assert!(!report.to_string().contains("T-004"));
}

#[test]
fn a_held_out_drop_that_may_be_chance_sends_nobody_to_look_at_the_cases() {
    let (repo, cases) = (Repo::adopted(), cases());
    repo.git(&["tag", "v0"]);
    repo.append(PROMPT, "Be brief.\n").land();
    write_results(&repo, "base", &cases, |_| json!({"pass": true}));
    write_results(&repo, "head", &cases, |n| json!({"pass": ![3, 7, 11, 15].contains(&n)}));
    let report =
        repo.report(&["release", "v1", "--base-results", "../base", "--head-results", "../head"]);
    let finding = report.finds(&["regression"]).finding("regression");
    assert_eq!(finding["level"], "warning");
    assert!(finding["fix"].as_str().unwrap().ends_with("so it does not block."), "{finding}");
}

#[test]
fn a_release_remembers_a_headline_that_is_of_one_class() {
    let gate = "[sets.support.gate]\nmetric = 'recall'\npositive = 'billing'\n";
    let repo = Repo::adopted_with(&format!("{POLICY}{gate}"), &cases());
    let release = || release(&repo, &cases(), |it| json!({"prediction": label(it + 1)}));
    let (first, again) = (release(), release());
    assert_eq!(again.set()["scores"][0], first.set()["scores"][0]);
    assert_eq!(first.set()["history"]["releases"][0]["held_out"], 1.0);
}
