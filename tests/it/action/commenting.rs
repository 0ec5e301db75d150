//! The one comment, and every way that posting it can go wrong.

use std::time::{Duration, Instant};

use serde_json::json;

use super::github::{BOT, Fault, TOKEN};
use super::job::{Hosted, NUMBER};
use crate::support::{CASES, POLICY, PROMPT, Repo, cases, invented, jsonl, ticket};

/// A pull request that is blocked, and has its comment.
fn blocked() -> Hosted {
    let hosted = Hosted::new();
    hosted.leak().pull_request().run().exits(1);
    assert!(hosted.github.only_comment().contains("Blocked"));
    hosted
}

fn mend(hosted: &Hosted) -> &Hosted {
    hosted.repo.replace(PROMPT, ticket(4), "any ticket");
    hosted
}

#[test]
fn nothing_to_say_makes_no_comment_though_the_base_has_a_warning() {
    let hosted = Hosted::new();
    hosted.repo.remove("CODEOWNERS").land().write("notes.md", "Unrelated.\n");
    let done = hosted.pull_request().run();
    done.exits(0);
    done.report().finds(&["no-owner"]);
    assert!(done.summary.contains("Passed"));
    assert_eq!(hosted.github.bodies().len(), 0);
}

#[test]
fn a_changed_set_is_worth_a_comment_unless_comments_are_off() {
    let hosted = Hosted::new();
    hosted.repo.replace(CASES, "for April", "for May").heldout(&["bump"]).exits(0);
    hosted.pull_request().input("comment", "false").run().exits(0);
    assert_eq!(hosted.github.count_requests("/api/"), 0);
    hosted.pull_request().run().exits(0);
    assert!(hosted.github.only_comment().contains("v1 → **v2**"));
}

#[test]
fn scores_are_compared_on_the_open_cases() {
    let hosted = Hosted::new();
    let job = hosted.pull_request().checked_out();
    for (file, passing) in [("base.jsonl", 10), ("head.jsonl", 14)] {
        let row = |(n, case): (usize, &serde_json::Value)| json!({ "input": case["input"], "pass": n < passing });
        let rows: Vec<_> =
            cases().iter().enumerate().filter(|(_, c)| c["split"] == "dev").map(row).collect();
        std::fs::write(job.workspace().join(file), jsonl(&rows)).unwrap();
    }
    job.input("base-results", "base.jsonl").input("head-results", "head.jsonl").run().exits(0);
    let comment = hosted.github.only_comment();
    for part in ["no clear change", "53.3%", "73.3%"] {
        assert!(comment.contains(part), "{part} is not in {comment}");
    }
}

#[test]
fn the_comment_is_found_on_any_page_and_brought_up_to_date() {
    let hosted = Hosted::new();
    for n in 0..250 {
        hosted.github.state().add_comment(NUMBER, (n % 2 == 0).then_some("someone"), "Looks good.");
    }
    hosted.leak().pull_request().run().exits(1);
    mend(&hosted).pull_request().run().exits(0);
    let bodies = hosted.github.bodies();
    assert_eq!(bodies.len(), 251);
    assert!(bodies[250].contains("Passed"), "{}", bodies[250]);
}

#[test]
fn a_pasted_marker_is_not_our_comment() {
    let hosted = blocked();
    let ours = hosted.github.only_comment();
    let quoted = format!("Another workflow says:\n{ours}");
    hosted.github.state().comments.clear();
    for (login, body) in
        [(Some("someone"), &ours), (Some("other[bot]"), &ours), (None, &ours), (Some(BOT), &quoted)]
    {
        hosted.github.state().add_comment(NUMBER, login, body);
    }
    let before = hosted.github.bodies();
    hosted.pull_request().run().exits(1);
    assert_eq!(hosted.github.bodies()[..4], before);
    assert_eq!(hosted.github.bodies().len(), 5);
}

#[test]
fn a_persons_or_an_apps_token_finds_its_own_comment() {
    for login in ["someone", "gate[bot]"] {
        let hosted = Hosted::new();
        hosted.github.state().login = Some(login);
        hosted.leak().pull_request().run().exits(1);
        mend(&hosted).pull_request().run().exits(0);
        assert!(hosted.github.only_comment().contains("Passed"));
    }
}

#[test]
fn a_run_on_an_older_commit_leaves_the_comment_alone() {
    let hosted = Hosted::new();
    let older = hosted.pull_request().checked_out();
    hosted.leak().pull_request().run().exits(1);
    older.run().exits(0).says("newer commit");
    assert!(hosted.github.only_comment().contains("Blocked"));
}

#[test]
fn a_post_whose_answer_is_lost_is_not_repeated() {
    let hosted = Hosted::new();
    hosted.github.state().faults =
        vec![Fault { method: "POST", status: 502, takes_effect: true, ..Fault::default() }];
    hosted.leak().pull_request().run().exits(1).never_says("Could not comment");
    hosted.github.only_comment();
}

#[test]
fn a_comment_that_is_deleted_meanwhile_is_made_again() {
    let hosted = blocked();
    hosted.github.state().faults = vec![Fault { method: "PATCH", status: 404, ..Fault::default() }];
    hosted.pull_request().run().exits(1);
    assert_eq!(hosted.github.count_requests("POST /api/v3"), 2);
}

#[test]
fn retry_after_is_obeyed_unless_it_is_too_long_to_wait() {
    let limit = |seconds| Fault {
        method: "POST",
        status: 403,
        header: Some(("Retry-After", seconds)),
        ..Fault::default()
    };
    let hosted = Hosted::new();
    hosted.github.state().faults = vec![limit("3600")];
    hosted.leak().pull_request().run().exits(1).says("::warning title=heldout::Could not comment");
    assert_eq!(hosted.github.count_requests("POST /api/v3"), 1);

    hosted.github.state().faults = vec![limit("3")];
    let (job, start) = (hosted.pull_request().checked_out(), Instant::now());
    job.run().exits(1);
    assert!(start.elapsed() >= Duration::from_secs(3));
    hosted.github.only_comment();
}

#[test]
fn a_failure_to_comment_changes_neither_verdict_and_shows_no_token() {
    let hosted = blocked();
    let echo = Fault { method: "PATCH", status: 422, message: TOKEN, ..Fault::default() };
    hosted.github.state().faults = vec![echo.clone(), echo];
    hosted.pull_request().run().exits(1).says("422");
    mend(&hosted).pull_request().run().exits(0).says("422");
}

#[test]
fn a_missing_permission_is_named() {
    let hosted = Hosted::new();
    hosted.github.state().read_only = true;
    hosted.leak().pull_request().run().exits(1).says("pull-requests: write");
}

#[test]
fn a_check_that_cannot_run_replaces_a_green_comment() {
    let hosted = blocked();
    mend(&hosted).pull_request().run().exits(0);
    hosted.repo.append(CASES, &format!("{{\"input\": \"{}\", oops\n", ticket(4)));
    let job = hosted.pull_request().checked_out();
    std::fs::create_dir(job.workspace().join(".heldout")).unwrap();
    std::fs::write(job.workspace().join(".heldout/report.json"), "from a cache").unwrap();
    let done = job.run();
    done.exits(2).never_says(ticket(4));
    assert!(!done.path(".heldout/report.json").exists());
    for text in [hosted.github.only_comment(), done.summary] {
        assert!(text.contains("could not run") && text.contains("evals/cases.jsonl"), "{text}");
        assert!(!text.contains("Passed") && !text.contains(ticket(4)), "{text}");
    }
}

#[test]
fn git_and_the_api_go_through_the_proxy() {
    let hosted = Hosted::new();
    let job = hosted.leak().pull_request().env("http_proxy", &hosted.github.url);
    job.env("no_proxy", "").env("NO_PROXY", "").run().exits(1);
    hosted.github.only_comment();
    assert_eq!(hosted.github.count_requests(" http://"), hosted.github.count_requests(""));
}

#[test]
fn several_sets_give_outputs_by_name_or_can_be_checked_apart() {
    let hosted = Hosted::of(Repo::adopted());
    let other = [json!({"id": "Q-1", "input": invented(1), "split": "held-out"})];
    hosted.repo.write("heldout.toml", format!("{POLICY}[sets.search]\ncases = \"search.jsonl\"\n"));
    hosted.repo.write("search.jsonl", jsonl(&other)).heldout(&["bump"]).exits(0);
    assert_eq!(hosted.pull_request().run().outputs["version"], r#"{"search":1,"support":1}"#);
    assert_eq!(hosted.pull_request().input("set", "search").run().outputs["version"], "1");
    assert_eq!(hosted.github.bodies().len(), 2);
}
