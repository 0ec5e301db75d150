//! The base and the verdict under each event.

use serde_json::{Value, json};

use super::job::{Hosted, Job};
use crate::support::{CASES, PROMPT};

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

fn push<'a>(hosted: &'a Hosted, branch: &str, before: &str, forced: bool) -> Job<'a> {
    hosted.job(
        "push",
        &format!("refs/heads/{branch}"),
        json!({ "before": before, "forced": forced }),
    )
}

#[test]
fn a_merge_group_is_judged_against_its_parent_and_gets_no_comment() {
    let hosted = Hosted::new();
    let earlier_entry = hosted.repo.commit("An earlier entry").git(&["rev-parse", "HEAD"]);
    hosted.leak().repo.commit("One").commit("Two");
    let group = json!({ "base_sha": earlier_entry, "head_sha": hosted.id("change"), "base_ref": "refs/heads/main" });
    let done =
        hosted.job("merge_group", "refs/heads/change", json!({ "merge_group": group })).run();
    done.exits(1);
    assert_eq!(done.base(), earlier_entry);
    assert!(done.summary.contains("Blocked"));
    assert_eq!(hosted.github.count_requests("/api/"), 0);
}

#[test]
fn a_push_to_the_default_branch_is_judged_against_what_was_there() {
    let hosted = Hosted::new();
    let before = hosted.id("main");
    hosted.repo.replace(CASES, "for April", "for May").commit("One").land();
    let done = push(&hosted, "main", &before, false).run();
    done.report().finds(&["version-not-bumped"]);
    assert_eq!(done.base(), before);
}

#[test]
fn the_first_push_has_no_base_and_is_still_scanned() {
    let hosted = Hosted::new();
    hosted.leak().repo.land();
    let done = push(&hosted, "main", NO_COMMIT, false).run();
    done.report().finds(&["leak-exact"]);
    assert_eq!(done.base(), Value::Null);
}

#[test]
fn a_push_to_another_branch_is_judged_as_its_pull_request_would_be() {
    let hosted = Hosted::new();
    hosted.repo.replace(CASES, "for April", "for May").heldout(&["bump"]).exits(0);
    let first = hosted.repo.commit("One").git(&["rev-parse", "HEAD"]);
    // Still version 2: one bump covers the branch.
    hosted.repo.replace(CASES, "for May", "for June").heldout(&["bump"]).exits(0);
    hosted.repo.commit("Two");
    for (before, forced) in [(NO_COMMIT, false), (&first, false), (&"1".repeat(40), true)] {
        let done = push(&hosted, "change", before, forced).run();
        done.exits(0);
        assert_eq!(done.base(), hosted.id("main"));
    }
}

#[test]
fn a_force_push_is_judged_from_the_last_shared_commit_or_says_that_it_is_gone() {
    let hosted = Hosted::new();
    let shared = hosted.id("main");
    let replaced = hosted.repo.branch("old").commit("Replaced").git(&["rev-parse", "HEAD"]);
    hosted.repo.git(&["checkout", "-q", "change"]);
    hosted.repo.commit("One").land();
    assert_eq!(push(&hosted, "main", &replaced, true).run().base(), shared);

    let done = push(&hosted, "main", &"1".repeat(40), true).run();
    done.exits(0).says("force push");
    assert_eq!(done.base(), hosted.id("main^"));
}

#[test]
fn a_deleted_branch_has_nothing_to_check() {
    let hosted = Hosted::new();
    let done = hosted.job("push", "refs/heads/main", json!({ "deleted": true })).run();
    done.exits(0).says("nothing to check");
}

#[test]
fn a_manual_run_compares_with_the_default_branch_or_the_named_base() {
    let hosted = Hosted::new();
    hosted.repo.git(&["tag", "-a", "-m", "One", "v1"]);
    let tagged = hosted.id("main");
    hosted.repo.land().commit("Change");
    let manual =
        |branch| hosted.job("workflow_dispatch", &format!("refs/heads/{branch}"), json!({}));
    assert_eq!(manual("change").run().base(), hosted.id("main"));
    assert_eq!(manual("main").run().base(), hosted.id("main"));
    assert_eq!(manual("change").input("base", "origin/main").run().base(), hosted.id("main"));
    for name in ["v1", &tagged] {
        assert_eq!(manual("change").input("base", name).run().base(), tagged);
    }
    manual("change").input("base", "HEAD^").run().exits(2).says("fetch-depth");
    manual("change").input("base", "absent").run().exits(2).says("`absent`");
}

#[test]
fn a_tag_or_a_release_needs_a_passing_reading() {
    let hosted = Hosted::new();
    let on_tag = |event| hosted.job(event, "refs/tags/v1", json!({ "before": NO_COMMIT })).run();
    hosted.repo.git(&["tag", "v1"]);
    for event in ["push", "release", "workflow_dispatch"] {
        on_tag(event).report().finds(&["release-not-gated"]);
    }

    let rows = crate::support::cases()
        .into_iter()
        .map(|case| json!({ "input": case["input"], "pass": true }));
    let results = hosted.repo.outside("results.jsonl");
    std::fs::write(&results, crate::support::jsonl(&rows.collect::<Vec<_>>())).unwrap();
    let results = results.to_str().unwrap();
    hosted
        .repo
        .heldout(&["release", "v1", "--base-results", results, "--head-results", results])
        .exits(0);
    hosted.repo.commit("Read the held-out score").git(&["tag", "-f", "v1"]);
    on_tag("release").exits(0);

    hosted.repo.append(PROMPT, "Be brief.\n").commit("Slip a change in").git(&["tag", "-f", "v1"]);
    on_tag("release").report().finds(&["release-not-gated"]);
}

#[test]
fn a_reading_from_committed_results_holds_for_the_tag() {
    let hosted = Hosted::new();
    let cases = crate::support::cases().into_iter();
    let rows: Vec<_> = cases.map(|case| json!({ "input": case["input"], "pass": true })).collect();
    hosted.repo.append("heldout.toml", "[scan]\nexclude = [\"out.jsonl\"]\n");
    hosted.repo.write("out.jsonl", crate::support::jsonl(&rows)).land();
    hosted.repo.heldout(&["release", "v1", "--head-results", "out.jsonl"]).exits(0);
    hosted.repo.commit("Read the held-out score").git(&["tag", "v1"]);
    hosted.job("release", "refs/tags/v1", json!({})).run().exits(0);
}

#[test]
fn pull_request_target_is_refused_unless_the_pull_request_is_checked_out() {
    let hosted = Hosted::new();
    let payload = hosted.leak().pull_request().payload;
    let job = || hosted.job("pull_request_target", "refs/heads/main", payload.clone());
    job().run().exits(2).says("`pull_request_target`");
    assert!(hosted.github.only_comment().contains("could not run"));
    for name in ["change", "refs/pull/7/merge"] {
        let done = job().check_out(&hosted.id(name), &["--depth=1"], &[]).run();
        done.report().finds(&["leak-exact"]);
        assert_eq!(done.base(), hosted.id("main"));
    }
}

#[test]
fn wrong_inputs_are_named() {
    let hosted = Hosted::new();
    for (name, value, says) in [
        ("require-results", "yes", "Write `true` or `false`"),
        ("comment", "maybe", "Write `true` or `false`"),
        ("base-results", "base.jsonl", "`head-results`"),
        ("report", "report.json", "`workflow_run`"),
        ("config", "absent.toml", "`absent.toml`"),
        ("config", "absent/heldout.toml", "`absent/heldout.toml`"),
    ] {
        hosted.pull_request().input(name, value).run().exits(2).says(says);
    }
}

#[test]
fn outside_a_workflow_it_points_to_check() {
    crate::support::Repo::adopted().heldout(&["action"]).exits(2).says("heldout check");
}
