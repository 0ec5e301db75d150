//! A fork's read-only token, and posting its report from `workflow_run`.

use serde_json::{Value, json};

use super::job::{Done, Hosted};
use crate::support::{POLICY, PROMPT, Repo, cases};

const FORK: &str = "stranger/app";

/// The fork's own run, which is blocked and cannot comment. Gives its report.
fn run_in_fork(hosted: &Hosted) -> Value {
    let mut job = hosted.leak().pull_request();
    job.payload["pull_request"]["head"]["repo"]["full_name"] = FORK.into();
    hosted.github.state().pulls = vec![job.payload["pull_request"].clone()];
    hosted.github.state().read_only = true;
    let done = job.run();
    done.exits(1).says("fork's token").never_says("::warning");
    assert!(done.summary.contains("Blocked"));
    hosted.github.state().read_only = false;
    done.report().0
}

#[test]
fn a_run_without_secrets_passes_and_says_what_it_did_not_compare() {
    let hosted = Hosted::of(Repo::adopted_with(&format!("{POLICY}run = \"false\"\n"), &cases()));
    hosted.repo.append(PROMPT, "Be brief.\n");
    let done = hosted.pull_request().env("GITHUB_ACTOR", "dependabot[bot]").run();
    done.exits(0).says("no secrets to a run for Dependabot");
    assert!(hosted.github.only_comment().contains("not compared"));

    let mut job = hosted.pull_request();
    job.payload["pull_request"]["head"]["repo"]["full_name"] = FORK.into();
    assert!(job.run().summary.contains("no secrets to a run for a fork"));
    hosted.pull_request().run().never_says("no secrets");
}

fn relay(hosted: &Hosted, report: Option<&str>, edit: impl FnOnce(&mut Value)) -> Done {
    let mut run = json!({
        "head_sha": hosted.id("change"),
        "head_branch": "change",
        "head_repository": { "full_name": FORK },
        "conclusion": "failure",
        "pull_requests": [],
    });
    edit(&mut run);
    let job = hosted.job("workflow_run", "refs/heads/main", json!({ "workflow_run": run }));
    let name = if report.is_some() { "report.json" } else { "something-else" };
    std::fs::write(job.workspace().join(name), report.unwrap_or_default()).unwrap();
    job.input("report", "report.json").run()
}

#[test]
fn the_verdict_stands_and_a_second_workflow_posts_the_comment() {
    let hosted = Hosted::new();
    let report = run_in_fork(&hosted).to_string();
    assert_eq!(hosted.github.bodies().len(), 0);
    for _ in 0..2 {
        let done = relay(&hosted, Some(&report), |_| {});
        done.exits(0);
        assert!(done.outputs.is_empty());
    }
    assert!(hosted.github.only_comment().contains("Blocked: 1 held-out case"));
}

#[test]
fn only_the_runs_own_pull_request_is_commented_on() {
    let hosted = Hosted::new();
    let report = run_in_fork(&hosted).to_string();
    let edits: [fn(&mut Value); 3] = [
        |run| run["head_sha"] = "1".repeat(40).into(),
        |run| run["head_repository"]["full_name"] = "another/app".into(),
        |run| run["conclusion"] = "cancelled".into(),
    ];
    for edit in edits {
        relay(&hosted, Some(&report), edit).exits(0);
    }
    assert_eq!(hosted.github.bodies().len(), 0);
}

#[test]
fn a_forged_broken_or_missing_report_never_reads_as_a_pass() {
    let hosted = Hosted::new();
    let mut forged = run_in_fork(&hosted);
    forged["verdict"] = "pass".into();
    forged["findings"] = json!([]);
    for report in [Some(&*forged.to_string()), Some(r#"{"format": "@team"}"#), None] {
        hosted.github.state().comments.clear();
        relay(&hosted, report, |_| {}).exits(0);
        let comment = hosted.github.only_comment();
        assert!(comment.contains("could not run") && !comment.contains("@team"), "{comment}");
    }
}

#[test]
fn no_string_of_a_hostile_report_becomes_markup() {
    fn poison(key: &str, value: &mut Value) {
        match value {
            Value::String(_) if ["verdict", "command", "level", "rewordings"].contains(&key) => {}
            Value::String(text) => *text = super::text::HOSTILE.to_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| poison(key, item)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| poison(key, field)),
            _ => {}
        }
    }
    let hosted = Hosted::new();
    let mut report = run_in_fork(&hosted);
    poison("", &mut report);
    report["sets"][0]["cases"] = json!({ "dev": u64::MAX, "held-out": u64::MAX, "regression": 1 });
    relay(&hosted, Some(&report.to_string()), |_| {}).exits(0).never_says("@team");
    super::text::assert_is_only_text(&hosted.github.only_comment());
}

#[test]
fn workflow_run_without_a_report_is_refused() {
    let hosted = Hosted::new();
    let run = json!({ "workflow_run": { "head_sha": hosted.id("change") } });
    hosted.job("workflow_run", "refs/heads/main", run).run().exits(2).says("`report`");
}

#[test]
fn a_sealed_set_needs_the_key_wherever_github_gives_secrets() {
    let repo = Repo::adopted();
    repo.heldout(&["seal", "--key-file", "../key.txt"]).exits(0);
    let key = repo.land().read("../key.txt");
    let hosted = Hosted::of(repo);
    hosted.leak().pull_request().input("key", "").run().exits(1).says("sealed-not-searched");
    let mut job = hosted.pull_request().input("key", "");
    job.payload["pull_request"]["head"]["repo"]["full_name"] = FORK.into();
    job.run().exits(0).says("sealed-not-searched");

    let done = hosted.pull_request().input("key", &key).run();
    done.exits(1).says("leak-exact").never_says("sealed-not-searched").never_says(key.trim());
    assert!(!(done.summary + &hosted.github.only_comment()).contains(key.trim()));
}
