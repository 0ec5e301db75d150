//! `heldout run` and `heldout release`, with a small shell script as the harness.

#![cfg(unix)]

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

/// Fails the cases whose ids the file `weak` lists, and notes each call beside the repository.
const HARNESS: &str = r#"
echo "$HELDOUT_SIDE $(wc -l < "$HELDOUT_CASES" | tr -d ' ')" >> "$HELDOUT_HEAD_DIR/../calls"
cat "$HELDOUT_CASES"
for id in $(cut -d '"' -f 4 "$HELDOUT_CASES"); do
  if grep -qx "${id#T-}" weak; then pass=false; else pass=true; fi
  echo "{\"id\": \"$id\", \"pass\": $pass}"
done > "$HELDOUT_RESULTS"
exit 1
"#;

const RUN: &str =
    "graders = [\"eval.sh\"]\nwatch = [\"weak\", \"prompts/**\"]\nrun = \"sh eval.sh\"\n";

fn weak(numbers: &[usize]) -> String {
    numbers.iter().map(|number| format!("{number:03}\n")).collect()
}

fn runnable() -> Repo {
    let repo = Repo::adopted();
    repo.write("eval.sh", HARNESS).write("weak", weak(&[1, 2, 4])).append("heldout.toml", RUN);
    repo.heldout(&["bump"]).exits(0);
    repo.land();
    repo
}

/// The calls since the last look.
fn calls(repo: &Repo) -> String {
    let calls = std::fs::read_to_string(repo.outside("calls")).unwrap_or_default();
    std::fs::write(repo.outside("calls"), "").unwrap();
    calls
}

fn assert_nothing_left(repo: &Repo) {
    assert_eq!(repo.git(&["worktree", "list"]).lines().count(), 1);
    assert!(!repo.path(".heldout/results").exists());
}

#[test]
fn both_sides_run_heads_open_cases_once_and_check_finds_the_results() {
    let repo = runnable();
    repo.write("weak", weak(&[2, 3]));
    repo.append(CASES, &jsonl(&[json!({"id": "T-021", "input": invented(1), "split": "dev"})]));
    repo.heldout(&["bump"]).exits(0);
    let status = repo.git(&["status", "--porcelain"]);
    repo.heldout(&["run"]).exits(0).never_says(ticket(4));
    assert_eq!(calls(&repo), "base 16\nhead 16\n");
    assert_eq!(repo.git(&["status", "--porcelain"]), status);

    let report = repo.report(&["check", "--require-results"]);
    let set = report.finds(&[]).set();
    assert_eq!((&set["fixed"], &set["broken"]), (&json!(["T-001"]), &json!(["T-003"])));

    repo.commit("Tune").write("README.md", "Unwatched.").heldout(&["run"]).exits(0);
    assert_eq!(calls(&repo), "");
    repo.append(PROMPT, "Think.").check().finds(&["stale-results"]);
    repo.heldout(&["run"]).exits(0);
    assert_eq!(calls(&repo), "head 16\n");
    repo.heldout(&["run", "--no-cache"]).exits(0);
    assert_eq!(calls(&repo), "base 16\nhead 16\n");
}

#[test]
fn a_change_that_touches_nothing_watched_needs_no_run() {
    let repo = runnable();
    repo.write("README.md", "Unwatched.").heldout(&["run"]).exits(0).says("nothing was run");
    assert_eq!(calls(&repo), "");
    repo.heldout(&["check", "--require-results"]).exits(0);
    repo.append(PROMPT, "Think.")
        .report(&["check", "--require-results"])
        .finds(&["incomplete-results"]);
    repo.heldout(&["check"]).exits(0).says("not compared");
}

#[test]
fn a_harness_that_prints_held_out_cases_does_not_get_them_into_the_log() {
    let repo = runnable();
    repo.heldout(&["run"]).exits(0).says(ticket(1));
    repo.replace("heldout.toml", "sh eval.sh", "cat evals/*; sh eval.sh");
    repo.heldout(&["run"]).exits(0).says("withheld").never_says(ticket(4));
}

#[test]
fn the_base_is_graded_by_heads_grader() {
    let repo = runnable();
    repo.replace("eval.sh", "pass=false", "pass=true")
        .append(PROMPT, "Think.")
        .heldout(&["bump"])
        .exits(0);
    repo.heldout(&["run"]).exits(0);
    assert_eq!(repo.check().set()["scores"][0]["base"]["estimate"], 1.0);
    repo.heldout(&["check"]).says("Both sides were graded by the new one");
}

#[test]
fn a_base_that_runs_heads_code_does_not_pass_unremarked() {
    let repo = runnable();
    repo.replace("eval.sh", " weak;", " \"$HELDOUT_HEAD_DIR/weak\";").heldout(&["bump"]).exits(0);
    repo.land().write("weak", weak(&[1, 2, 3, 5, 6, 7, 9])).heldout(&["run"]).exits(0);
    repo.heldout(&["check"]).says("editable install");
}

#[test]
fn an_accepted_drop_holds_only_for_the_change_that_adds_it() {
    let repo = runnable();
    repo.write("weak", weak(&[1, 2, 3, 5, 6, 7, 9])).heldout(&["run"]).exits(0);
    repo.check().finds(&["regression"]);
    repo.append(
        "heldout.toml",
        "[[allow]]\nrule = \"regression\"\nreason = \"A cheaper model.\"\n",
    )
    .check()
    .finds(&[]);
    repo.land().append("weak", &weak(&[10, 11, 13, 14, 15])).heldout(&["run"]).exits(0);
    repo.check().finds(&["regression", "unused-waiver"]);
}

#[test]
fn removing_a_case_that_the_base_failed_is_pointed_out() {
    let repo = runnable();
    repo.heldout(&["run"]).exits(0);
    let mut cases = cases();
    cases.retain(|case| case["id"] != "T-001" && case["id"] != "T-003");
    repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
    assert_eq!(
        repo.check().finds(&["policy-loosened"]).finding("policy-loosened")["case"],
        "T-001"
    );
}

#[test]
fn a_crash_a_half_run_or_a_timeout_leaves_nothing_behind() {
    for (command, complaint) in [
        ("sh eval.sh; kill -9 $$", "was killed"),
        ("echo '<testsuite/>' > $HELDOUT_RESULTS; exit 2", "exited with 2"),
        ("echo id,prediction > $HELDOUT_RESULTS; exit 1", "exited with 1"),
        ("exit 3", "wrote no results"),
        ("sh eval.sh; head -n 5 $HELDOUT_RESULTS > part; mv part $HELDOUT_RESULTS", "lacks"),
        ("sleep 60\"\ntimeout-minutes = 0.003 #", "timeout-minutes"),
    ] {
        let repo = runnable();
        repo.replace("heldout.toml", "sh eval.sh", command).append(PROMPT, "Think.");
        repo.heldout(&["run"]).exits(2).says(complaint).says("on the base");
        assert_nothing_left(&repo);
    }
}

#[test]
fn ctrl_c_stops_the_harness_and_leaves_nothing_behind() {
    let repo = runnable();
    repo.replace("heldout.toml", "sh eval.sh", "sh eval.sh; sleep 600").append(PROMPT, "Think.");
    // The harness shares this pipe, so reading it to its end shows that the harness is gone too.
    let running = repo.command().arg("run").stderr(Stdio::piped()).spawn().unwrap();
    while !repo.outside("calls").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ran::of(isolated("sh", &repo.root()).args(["-c", &format!("kill -INT {}", running.id())]))
        .exits(0);
    assert_eq!(running.wait_with_output().unwrap().status.code(), Some(2));
    assert_nothing_left(&repo);
}

fn released() -> Repo {
    let repo = runnable();
    repo.heldout(&["run", "--held-out"]).exits(0).never_says(ticket(4));
    repo.heldout(&["release", "v1"]).exits(0).says("80.0%").never_says("T-004");
    repo.land();
    calls(&repo);
    repo
}

#[test]
fn a_release_is_compared_with_the_last_one_and_read_once() {
    let repo = released();
    repo.write("weak", weak(&[1])).land().heldout(&["run", "--held-out"]).exits(0);
    assert_eq!(calls(&repo), "head 20\n", "the last release was run when it was read");
    let first = repo.report(&["release", "v2"]);
    let held_out = |report: &Report| {
        let scores = report.set()["scores"].as_array().unwrap();
        scores.iter().find(|score| score["split"] == "held-out").cloned()
    };
    let total = held_out(&first).unwrap();
    assert_eq!(
        (&total["base"]["estimate"], &total["head"]["estimate"]),
        (&json!(0.8), &json!(1.0))
    );
    assert_eq!(first.set()["fixed"], json!(["T-002"]), "held-out cases are never listed");

    let lock = repo.read("heldout.lock");
    std::fs::remove_dir_all(repo.path(".heldout")).unwrap();
    assert_eq!(held_out(&repo.report(&["release", "v2"])), Some(total));
    assert_eq!(repo.read("heldout.lock"), lock);

    repo.land().append(PROMPT, "Think.").heldout(&["run", "--held-out"]).exits(0);
    let again = repo.report(&["release", "v2"]);
    assert_eq!(again.finds(&["read-twice"]).set()["scores"], json!([]));
    assert_says(again.finding("read-twice"), "its `watch` files have changed");
    repo.git(&["checkout", "HEAD~1", "--", "heldout.lock"]);
    repo.report(&["release", "v2"]).finds(&["read-twice"]);
}

#[test]
fn a_failed_reading_counts_and_stays_failed() {
    let repo = released();
    repo.append("heldout.toml", "stale-after-readings = 1\n[sets.support.gate]\nlimits = [{ metric = \"pass\", min = 0.7 }]\n");
    repo.write("weak", weak(&[4, 8])).land().heldout(&["run", "--held-out"]).exits(0);
    repo.report(&["release", "v2"]).finds(&["limit"]);
    repo.report(&["release", "v2"]).finds(&["limit", "stale-held-out"]);
    repo.write("weak", "").land().heldout(&["run", "--held-out"]).exits(0);
    assert_eq!(repo.report(&["release", "v3"]).set()["base"]["name"], "v1");
}

#[test]
fn an_incomplete_run_or_a_leak_uses_up_nothing() {
    let repo = runnable();
    let lock = repo.read("heldout.lock");
    repo.heldout(&["run"]).exits(0);
    repo.report(&["release", "v1"]).finds(&["incomplete-results"]);
    repo.heldout(&["run", "--held-out"]).exits(0);
    let report = repo.write("notes.md", ticket(4)).report(&["release", "v1"]);
    assert_eq!(report.finds(&["leak-exact"]).set()["scores"], json!([]));
    assert_eq!(repo.read("heldout.lock"), lock);
    repo.remove("notes.md").heldout(&["release", "v1"]).exits(0);
}

#[test]
fn without_a_reading_the_latest_tag_is_the_base() {
    let repo = runnable();
    repo.git(&["tag", "v0"]);
    repo.write("weak", "").land().heldout(&["run", "--held-out"]).exits(0);
    assert_eq!(calls(&repo), "base 20\nhead 20\n");
    assert_eq!(repo.report(&["release", "v1"]).set()["base"]["name"], "v0");
}

#[test]
fn a_mended_script_that_the_base_lacks_is_named() {
    let repo = runnable();
    repo.replace("heldout.toml", "graders = [\"eval.sh\"]\n", "").write("eval.sh", "exit 3\n");
    repo.heldout(&["bump"]).exits(0);
    repo.land().write("eval.sh", HARNESS).write("weak", "");
    repo.heldout(&["run"]).exits(2).says("without this change to `eval.sh`");
    repo.append("heldout.toml", "graders = [\"eval.sh\"]\n").heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
}

#[test]
fn making_an_edited_file_a_grader_is_pointed_out() {
    let repo = runnable();
    repo.write("weak", weak(&[1, 2, 3, 5, 6, 7, 9, 10]));
    repo.replace("heldout.toml", "[\"eval.sh\"]", "[\"eval.sh\", \"weak\"]");
    repo.heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
    repo.check().finds(&["policy-loosened"]);
}

#[test]
fn an_edit_to_the_script_that_both_sides_run_is_pointed_out() {
    let repo = runnable();
    repo.append("eval.sh", "threshold=0.99\n").heldout(&["bump"]).exits(0);
    assert_says(
        repo.check().finding("policy-loosened"),
        "`eval.sh`, which is both the eval script",
    );
}

#[test]
fn a_new_or_untouched_file_may_become_a_grader_unremarked() {
    let repo = runnable();
    repo.write("rubric.md", "Be strict.\n");
    repo.replace("heldout.toml", "[\"eval.sh\"]", "[\"eval.sh\", \"weak\", \"rubric.md\"]");
    repo.heldout(&["bump"]).exits(0);
    repo.check().finds(&[]);
}

#[test]
fn a_new_file_that_the_results_will_not_cover_is_named() {
    let repo = runnable();
    repo.replace("heldout.toml", "watch =", "# watch =").land().write("prompts/new.md", "Hi");
    repo.heldout(&["run", "--held-out"]).exits(0).says("does not track `prompts/new.md`");
    repo.git(&["add", "-A"]);
    repo.heldout(&["run", "--held-out"]).exits(0).never_says("does not track");
}
