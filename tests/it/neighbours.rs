//! Files that lie beside a set and name its cases: results, and another policy's own.

use serde_json::json;

use crate::support::*;

/// A harness's results for every case.
fn raw() -> String {
    jsonl(
        &(1..=20)
            .map(|n| json!({"id": id(n), "input": ticket(n), "pass": true}))
            .collect::<Vec<_>>(),
    )
}

fn recorded() -> Repo {
    let repo = Repo::adopted();
    for (raw_file, stamped) in [("a.jsonl", "base.jsonl"), ("b.jsonl", "head.jsonl")] {
        repo.append(PROMPT, "Be brief.\n").write(raw_file, raw());
        repo.heldout(&["record", raw_file, "-o", stamped]).exits(0);
    }
    repo
}

#[test]
fn the_file_that_results_were_recorded_from_is_in_use_with_them() {
    let repo = recorded();
    let check = ["check", "--base-results", "base.jsonl", "--head-results", "head.jsonl"];
    assert_eq!(repo.report(&check).finds(&["held-out-run"]).set()["shown"], json!([]));
    repo.commit("Commit the results").report(&check).finds(&["held-out-run"]);

    std::fs::rename(repo.path("head.jsonl"), repo.outside("head.jsonl")).unwrap();
    repo.heldout(&["compare", "base.jsonl", "../head.jsonl"]).exits(0);
    std::fs::rename(repo.outside("head.jsonl"), repo.path("head.jsonl")).unwrap();

    repo.write("a.jsonl", ticket(4));
    assert_eq!(repo.report(&check).finding("leak-exact")["file"], "a.jsonl");
}

#[test]
fn a_stamp_that_names_a_prompt_as_its_source_does_not_hide_it() {
    let repo = recorded();
    repo.remove("a.jsonl").remove("b.jsonl").replace("head.jsonl", "b.jsonl", PROMPT);
    repo.commit("Change").report(&["check", "--require-results"]).finds(&["incomplete-results"]);
}

#[test]
fn stamped_results_may_name_held_out_cases() {
    let repo = recorded();
    repo.remove("a.jsonl").remove("b.jsonl").check().finds(&[]);
    repo.report(&["scan"]).finds(&[]);
    repo.append("head.jsonl", ticket(4)).check().finds(&["leak-exact"]);
}

#[test]
fn results_left_lying_about_do_not_retire_the_whole_set() {
    let repo = Repo::adopted();
    repo.write("last.jsonl", raw()).append(PROMPT, ticket(4));
    repo.heldout(&["check"]).exits(1).says("looks like results").says("heldout retire T-004");
    let retired = repo.report(&["retire", "--leaked"]);
    assert_eq!(retired.set()["changes"]["moved"], json!(["T-004"]));
    repo.write(".gitignore", "last.jsonl\n").heldout(&["check"]).exits(0);
}

/// Twenty other cases under the same ids.
fn same_ids() -> String {
    let mut cases = cases();
    cases.iter_mut().zip(1..).for_each(|(case, seed)| case["input"] = invented(seed).into());
    jsonl(&cases)
}

#[test]
fn two_policies_may_use_the_same_ids_and_both_release() {
    let repo = Repo::adopted();
    repo.write("other/heldout.toml", POLICY).write("other/evals/cases.jsonl", same_ids());
    let other = |args: &[&str]| repo.report(&[args, &["--config", "other/heldout.toml"]].concat());
    other(&["bump"]);
    repo.land().check().finds(&[]);
    other(&["check"]).finds(&[]);

    std::fs::write(repo.outside("results.jsonl"), raw()).unwrap();
    let release = ["release", "v1", "--head-results", "../results.jsonl"];
    repo.heldout(&release).exits(0);
    repo.append("other/heldout.lock", "\n").commit("Write in the other lock");
    repo.heldout(&release).exits(0).says("Nothing new was read");

    repo.append(PROMPT, "See T-004.\n").check().finds(&["leak-id"]);
}

#[test]
fn a_release_that_one_set_blocked_is_not_the_next_ones_base() {
    let repo = Repo::adopted();
    let gate = "gate.limits = [{ metric = \"pass\", min = 0.5 }]";
    repo.append("heldout.toml", &format!("[sets.more]\ncases = \"more.jsonl\"\n{gate}\n"));
    repo.write("more.jsonl", same_ids()).heldout(&["bump"]).exits(0);
    repo.land();
    std::fs::write(repo.outside("support"), raw()).unwrap();
    let failing = same_ids().replace("\"split\"", "\"pass\":false,\"split\"");
    std::fs::write(repo.outside("more"), failing).unwrap();
    let release = |name, set| {
        repo.heldout(&["release", name, "--set", set, "--head-results", &format!("../{set}")])
    };
    release("v1", "support").exits(0).says("read `more`").never_says("git tag");
    release("v1", "more").exits(1);
    repo.commit("Read");
    release("v2", "support").exits(0).says("nothing to compare with");
}
