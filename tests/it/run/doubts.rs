//! Outages, and edits to the cases that could hide a drop.

use super::*;

const WAIVER: &str = "[[allow]]\nrule = \"suspect-results\"\nreason = \"The old model is gone.\"\n";

/// On the sides that `DOWN` names, the harness records every case as a wrong answer.
fn with_outages() -> Repo {
    let repo = runnable();
    edit_harness(&repo, "; fi", "; fi; case $DOWN in *$HELDOUT_SIDE*) pass=false;; esac");
    repo
}

#[test]
fn an_outage_blocks_and_is_not_kept() {
    for (down, again) in [("base", "base 15\n"), ("base head", "base 15\nhead 15\n")] {
        let repo = with_outages();
        run_with(repo.write("weak", weak(WRECKED)), "DOWN", down).exits(0).says("outage");
        repo.check().finds(&["suspect-results"]);
        repo.heldout(&["check"]).exits(1).never_says("better");
        assert_eq!(rates(&repo)[0], None);
        calls(&repo);
        repo.heldout(&["run"]).exits(0);
        assert_eq!((calls(&repo).as_str(), rates(&repo)), (again, SIX_BROKEN));
    }
}

#[test]
fn an_outage_uses_up_no_release() {
    let repo = with_outages();
    let lock = repo.read("heldout.lock");
    Ran::of(repo.command().args(["release", "v1"]).env("DOWN", "head")).exits(1).says("outage");
    assert_eq!(repo.read("heldout.lock"), lock);
    repo.heldout(&["release", "v1"]).exits(0);
}

#[test]
fn a_base_that_cannot_be_run_is_waived_for_one_change() {
    let repo = runnable();
    repo.replace("heldout.toml", "sh eval.sh", "sh gone.sh").land();
    repo.replace("heldout.toml", "sh gone.sh", "sh eval.sh");
    repo.heldout(&["run"]).exits(2).says("on the base").says("suspect-results");
    repo.append("heldout.toml", WAIVER).heldout(&["run"]).exits(0);
    repo.heldout(&["check", "--require-results"]).exits(0).says("The old model is gone");

    repo.replace("heldout.toml", "sh eval.sh", "sh gone.sh").land();
    repo.replace("heldout.toml", "sh gone.sh", "sh eval.sh").heldout(&["run"]).exits(0);
    repo.check().finds(&["suspect-results", "unused-waiver"]);
}

#[test]
fn cases_edited_along_with_the_system_are_named_with_how_the_base_did() {
    let repo = runnable();
    let mut cases = cases();
    cases[2]["must_pass"] = true.into();
    repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
    repo.land();
    cases[2]["must_pass"] = false.into();
    cases[4]["expected"] = "billing".into();
    cases[5]["input"] = invented(1).into();
    cases[6]["group"] = "hard".into();
    cases.retain(|case| case["id"] != "T-001" && case["id"] != "T-009");
    repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
    repo.check().finds(&[]);

    repo.append(PROMPT, "Think.").heldout(&["run"]).exits(0);
    assert_eq!(calls(&repo), "base 13\nhead 13\nbase 6\n");
    let check = repo.heldout(&["check", "--format", "markdown"]);
    check.exits(0).says("It also changes `prompts/system.md`");
    for edit in [
        "drops `must_pass` from `T-003`",
        "relabels `T-005`",
        "rewrites `T-006`",
        "`group` of `T-007`",
        "removes `T-009`",
    ] {
        check.says(&format!("{edit}, which the base passed"));
    }
    check.says("removes `T-001`, which the base failed");
}

#[test]
fn gains_on_relabelled_cases_are_not_better() {
    let repo = runnable();
    let mut cases = cases();
    repo.write("weak", weak(WRECKED)).land();
    repo.write("weak", "").heldout(&["run"]).exits(0);
    assert_eq!(repo.check().set()["scores"][0]["label"], "better");

    WRECKED.iter().for_each(|n| cases[n - 1]["expected"] = "other".into());
    repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
    assert_eq!(repo.check().set()["scores"][0]["unproven"], "relabelled");
    let says = "Scores: no clear change beyond the cases whose answer was edited";
    repo.heldout(&["check"])
        .says(says)
        .says("Without 8 cases whose answer was edited")
        .never_says("better");
}
