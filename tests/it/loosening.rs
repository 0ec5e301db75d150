//! Changes that make the check easier to pass: which are named, and which policy judges them.

use serde_json::json;

use crate::support::*;

#[test]
fn a_change_cannot_switch_off_the_check_that_it_would_fail() {
    for loosening in [
        format!("{POLICY}[scan]\nexclude = [\"prompts\"]\n"),
        format!("{POLICY}[rules]\nleak-exact = \"off\"\n"),
        format!("{POLICY}[rules]\nleak-exact = \"warning\"\n"),
        String::new(),
    ] {
        let repo = Repo::adopted();
        repo.write("heldout.toml", &loosening);
        let alone = repo.check();
        assert_eq!(alone.finds(&["policy-loosened"])["verdict"], "pass");
        assert_says(alone.finding("policy-loosened"), "Have an owner of the policy approve it");
        let report = repo.append(PROMPT, ticket(4)).check();
        assert_eq!(
            report.finds(&["leak-exact", "policy-loosened"])["verdict"],
            "fail",
            "{loosening}"
        );
        assert_says(report.finding("policy-loosened"), "The stricter setting judged this change");
    }
}

#[test]
fn a_change_to_the_policy_alone_unblocks_a_team() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(4)).land();
    assert_eq!(repo.check().finds(&["leak-exact"]).finding("leak-exact")["new"], false);
    repo.append("heldout.toml", "[scan]\nexclude = [\"prompts/*.md\"]\n")
        .heldout(&["check"])
        .exits(0);
    repo.commit("Exclude")
        .write("build.log", "Left by an earlier step.")
        .heldout(&["check"])
        .exits(0);
    repo.land().append(PROMPT, "More.").check().finds(&[]);
}

#[test]
fn a_dropped_set_is_judged_even_when_its_files_go_too() {
    let repo = Repo::adopted();
    repo.write("heldout.toml", "").remove(CASES).check().finds(&["policy-loosened"]);
    repo.append(PROMPT, ticket(4)).check().finds(&["leak-exact", "policy-loosened"]);
}

#[test]
fn a_dropped_set_may_take_its_watched_files_along() {
    let repo = Repo::adopted_with(&format!("{POLICY}watch = 'prompts'\n"), &cases());
    repo.write("heldout.toml", "").remove(CASES).remove(PROMPT);
    repo.check().finds(&["policy-loosened"]);
}

#[test]
fn a_lowered_share_does_not_judge_the_cases_that_need_it() {
    let repo = Repo::adopted();
    repo.append("heldout.toml", "min-held-out = 0.1\n")
        .heldout(&["retire", "T-004", "T-008"])
        .exits(0);
    repo.check().finds(&["held-out-share", "policy-loosened"]);
}

#[test]
fn every_weakened_setting_of_a_set_is_named() {
    let gate = "[sets.support.gate]\npositive = \"billing\"\ncalibration = 0.05\nmetrics.tone = {}\n\
                costs = { false-positive = 1, false-negative = 9 }\nlimits = [{ metric = \"pass\", min = 0.8 }]\n";
    let strict = format!(
        "{POLICY}watch = [\"prompts\", \"CODEOWNERS\"]\nstale-after-days = 90\nvariant = \"big\"\n{gate}"
    );
    let repo = Repo::adopted_with(&strict, &cases());
    for (old, new, what) in [
        ("min = 0.8", "min = 0.7", "limit on `pass`"),
        ("min = 0.8", "min = 0.8, max-drop = 0.2", "allows `pass` to drop"),
        ("0.05", "0.2", "`calibration`"),
        ("metrics.tone = {}", "", "metric `tone`"),
        ("metrics.tone = {}", "metrics.tone = {}\nmetric = \"tone\"", "headline"),
        ("\"billing\"", "\"shipping\"", "`positive`"),
        ("= 9 }", "= 2 }", "`costs`"),
        (", \"CODEOWNERS\"", "", "narrows `watch`"),
        ("= 90", "= 900", "`stale-after-days`"),
        ("big", "small", "`variant`"),
    ] {
        let report = repo.write("heldout.toml", strict.replace(old, new)).check();
        let finding = report.finds(&["policy-loosened"]).finding("policy-loosened");
        assert_says(finding, what);
        assert_eq!(finding["set"], "support");
    }
    repo.write("heldout.toml", strict.replace("min = 0.8", "min = 0.9").replace("0.05", "0.01"))
        .check()
        .finds(&[]);
}

#[test]
fn a_max_drop_is_a_loosening_where_it_lets_a_gated_score_fall_further() {
    let policy =
        |limits: &str| format!("{POLICY}gate = {{ metric = 'tone', limits = [{limits}] }}\n");
    let kept =
        "{ metric = 'tone', tag = 'a', max-drop = 0.1 }, { metric = 'cost', max-drop = 0.1 }";
    let repo = Repo::adopted_with(&policy(kept), &cases());
    for (limits, what) in [
        (kept.replace("0.1", "0.05"), None),
        (format!("{kept}, {{ metric = 'tone', max-drop = 0 }}"), None),
        (format!("{kept}, {{ metric = 'length', max-drop = 0.1 }}"), None),
        (format!("{kept}, {{ metric = 'tone', max-drop = 0.1 }}"), Some("allows `tone` to drop")),
        (kept.replace("'cost'", "'length'"), Some("drops the limit on `cost`")),
        (kept.replace("'cost'", "'cost', tag = 'a'"), Some("drops the limit on `cost`")),
    ] {
        let report = repo.write("heldout.toml", policy(&limits)).check();
        match what {
            Some(what) => assert_says(&report.finds(&["policy-loosened"]).findings()[0], what),
            None => _ = report.finds(&[]),
        }
    }
}

#[test]
fn a_dropped_grader_or_extra_file_is_named_and_a_kept_setting_is_not() {
    let repo = Repo::adopted();
    let strict = format!(
        "{POLICY}graders = ['rubric.md']\n[scan]\nextra = ['../feedback.txt']\n[rules]\nno-owner = 'error'\n"
    );
    std::fs::write(repo.outside("feedback.txt"), "Thanks.\n").unwrap();
    repo.write("rubric.md", "Be strict.\n").write("heldout.toml", &strict);
    repo.heldout(&["bump"]).exits(0);
    repo.land().append(PROMPT, "Be brief.\n").check().finds(&[]);
    for (line, what) in [
        ("extra = ['../feedback.txt']", "no longer scans `../feedback.txt`"),
        ("graders = ['rubric.md']", "stops tracking the grader `rubric.md`"),
    ] {
        repo.write("heldout.toml", strict.replace(line, "")).heldout(&["bump"]).exits(0);
        assert_says(repo.check().finds(&["policy-loosened"]).finding("policy-loosened"), what);
    }
    repo.remove("rubric.md").check().finds(&[]);
}

#[test]
fn relabelling_a_case_that_the_base_failed_is_pointed_out() {
    let repo = Repo::adopted();
    let mut edited = cases();
    // The base gets the first two wrong. Only the first is relabelled to suit it.
    edited[0]["expected"] = "technical".into();
    edited[1]["tags"] = json!(["hard"]);
    edited[2]["expected"] = "billing".into();
    edited[3]["expected"] = "shipping".into();
    edited[4]["tags"] = json!(["easy"]);
    repo.write(CASES, jsonl(&edited)).heldout(&["bump"]).exits(0);
    let row = |n: usize| {
        let output = if n <= 2 { "technical" } else { label(n) };
        json!({"input": ticket(n), "expected": edited[n - 1]["expected"], "output": output})
    };
    let rows: Vec<_> = (1..=20).filter(|n| n % 4 != 0).map(row).collect();
    std::fs::write(repo.outside("r"), jsonl(&rows)).unwrap();

    let report = repo.report(&["check", "--base-results", "../r", "--head-results", "../r"]);
    assert_says(report.finds(&["policy-loosened"]).finding("policy-loosened"), "relabels `T-001`");
    repo.report(&["check", "--head-results", "../r"]).finds(&[]);
}

#[test]
fn a_setting_that_had_a_default_cannot_be_set_to_pass() {
    let input = |n: usize| invented(n as u64);
    let case = |n| json!({"input": input(n), "expected": if n < 15 { "fraud" } else { "fine" }, "split": "dev"});
    let cases: Vec<_> = (0..100).map(case).collect();
    // Each gives a row of the base, whose `wrong` is false, or of head.
    type Row = fn(usize, bool) -> (&'static str, serde_json::Value);
    let only_score: Row = |n, wrong| ("scores", json!({"accuracy": u8::from(!wrong || n < 50)}));
    let score: Row = |n, wrong| ("score", json!(u8::from(!wrong || n < 50)));
    let prediction: Row = |n, wrong| {
        ("prediction", json!(if n < if wrong { 2 } else { 15 } { "fraud" } else { "fine" }))
    };
    let recall = "limits = [{ metric = 'recall', min = 0.8 }]\n";
    for (row, gate, added, rule) in [
        (only_score, "", "limits = [{ metric = 'accuracy', max-drop = 1 }]", "regression"),
        (score, "", "metrics.score = { lower-is-better = true }", "regression"),
        (prediction, recall, "positive = 'fine'", "limit"),
        (
            prediction,
            "metric = 'error-cost'\n",
            "costs = { false-positive = 1, false-negative = 0 }",
            "regression",
        ),
    ] {
        let policy = format!("{POLICY}min-held-out = 0\n[sets.support.gate]\n{gate}");
        let repo = Repo::adopted_with(&policy, &cases);
        for (side, wrong) in [("base", false), ("head", true)] {
            let rows = (0..100).map(|n| {
                let (key, value) = row(n, wrong);
                json!({"input": input(n), key: value})
            });
            std::fs::write(repo.outside(side), jsonl(&rows.collect::<Vec<_>>())).unwrap();
        }
        repo.append("heldout.toml", added).append(PROMPT, "Be brief.");
        let report =
            repo.report(&["check", "--base-results", "../base", "--head-results", "../head"]);
        assert_eq!(report.finding(rule)["level"], "error", "{added}");
        assert_says(report.finding("policy-loosened"), "The stricter setting judged");
    }
}

#[test]
fn naming_the_field_of_the_labels_relabels_nothing() {
    let case = |n| json!({"input": ticket(n), "team": label(n), "held_out": n % 4 == 0});
    let repo = Repo::adopted_with(POLICY, &Vec::from_iter((1..=20).map(case)));
    repo.append("heldout.toml", "fields = { expected = 'team' }\n").heldout(&["bump"]).exits(0);
    let row = |n| json!({"input": ticket(n), "expected": label(n), "output": label(n)});
    let rows: Vec<_> = (1..=20).filter(|n| n % 4 != 0).map(row).collect();
    std::fs::write(repo.outside("r"), jsonl(&rows)).unwrap();
    let report = repo.report(&["check", "--base-results", "../r", "--head-results", "../r"]);
    assert!(report.findings().iter().all(|finding| finding["rule"] != "policy-loosened"));
}

#[test]
fn a_new_gate_on_a_score_that_is_not_the_headline_judges_at_once() {
    for (added, rule, worse) in [
        ("metrics.tone = { lower-is-better = true }", "regression", 1),
        ("limits = [{ metric = 'tone', max-drop = 0.05 }]", "limit", 0),
    ] {
        let repo = Repo::adopted();
        for (side, tone) in [("base", 1 - worse), ("head", worse)] {
            let row = |n| json!({"input": ticket(n), "pass": true, "scores": {"tone": tone}});
            let rows: Vec<_> = (1..=20).filter(|n| n % 4 != 0).map(row).collect();
            std::fs::write(repo.outside(side), jsonl(&rows)).unwrap();
        }
        repo.append("heldout.toml", &format!("gate.{added}")).append(PROMPT, "Be brief.");
        repo.report(&["check", "--base-results", "../base", "--head-results", "../head"])
            .finds(&[rule]);
    }
}

#[test]
fn only_a_setting_that_was_undone_is_said_to_be() {
    for (setting, fix) in [("min-held-out = 0.1", "stricter"), ("ignore-fields = 'x'", "approve")] {
        let repo = Repo::adopted();
        let report = repo.append("heldout.toml", setting).append(PROMPT, "Be brief.").check();
        assert_says(report.finding("policy-loosened"), fix);
    }
}
