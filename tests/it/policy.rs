//! The policy: its errors, levels and waivers.

use serde_json::json;

use crate::support::*;

const WAIVER: &str = "\n[[allow]]\nrule = \"leak-exact\"\ncase = \"T-004\"\nfile = \"prompts/system.md\"\nreason = \"A stock phrase.\"\n";

#[test]
fn mistakes_get_their_line_and_the_nearest_name() {
    let repo = Repo::adopted();
    for (addition, line, advice) in [
        ("min-heldout = 0.3\n", ":3", "Did you mean `min-held-out`?"),
        ("min-held-out = 20\n", ":1", "from 0 to 1"),
        ("[rules]\nleak-exakt = \"off\"\n", ":4", "Did you mean `leak-exact`?"),
        ("[rules]\nleak-id = \"warn\"\n", ":4", "Did you mean `warning`?"),
        (
            "[[allow]]\nrule = \"leak-exact\"\nreason = \"No.\"\n",
            ":3",
            "needs the finding's `case` or `file`",
        ),
        ("[[allow]]\nrule = \"regression\"\nreason = \"\"\n", ":3", "`reason` is empty"),
        ("[sets.support.gate]\nlimits = [{ metric = \"pass\" }]\n", ":1", "needs `min`"),
        ("cases = oops\n", ":3", "Correct this line"),
    ] {
        repo.write("heldout.toml", POLICY.to_owned() + addition);
        repo.heldout(&["check"]).exits(2).says(&format!("heldout.toml{line}")).says(advice);
    }
}

#[test]
fn a_glob_that_matches_nothing_is_an_error_except_in_exclude() {
    let repo = Repo::adopted();
    for addition in
        ["graders = [\"none/*\"]", "watch = [\"none/*\"]", "[scan]\nextra = [\"none/*\"]"]
    {
        repo.write("heldout.toml", POLICY.to_owned() + addition);
        repo.heldout(&["check"]).exits(2).says("`none/*`").says("matches no file");
    }
    repo.write("heldout.toml", POLICY.to_owned() + "[scan]\nexclude = [\"none/*\"]")
        .heldout(&["check"])
        .exits(0);
    repo.write("heldout.toml", POLICY.replace("evals/", "../"))
        .heldout(&["check"])
        .exits(2)
        .says("outside");
}

#[test]
fn a_waiver_works_at_once_for_its_own_case_and_file_only() {
    let repo = Repo::adopted();
    let report = repo.append(PROMPT, ticket(4)).append("heldout.toml", WAIVER).check();
    assert_eq!(report.finds(&[])["waived"][0]["reason"], "A stock phrase.");
    repo.heldout(&["check", "--format", "markdown"]).exits(0).says("A stock phrase.");

    let report =
        repo.write("other.md", ticket(4)).append(PROMPT, &format!("\n\n{}", ticket(8))).check();
    report.finds(&["leak-exact", "leak-exact"]);
}

#[test]
fn a_waiver_of_another_rule_or_set_excuses_nothing() {
    let repo = Repo::adopted();
    repo.append("heldout.toml", "[sets.second]\ncases = \"second.jsonl\"\n");
    repo.write("second.jsonl", jsonl(&[json!({"input": invented(1), "split": "held-out"})]));
    repo.append(PROMPT, ticket(4)).heldout(&["bump"]).exits(0);
    let policy = repo.read("heldout.toml");
    let check = |waiver: String| repo.write("heldout.toml", policy.clone() + &waiver).check();
    check(format!("{WAIVER}set = \"support\"\n")).finds(&[]);
    check(format!("{WAIVER}set = \"second\"\n")).finds(&["leak-exact", "unused-waiver"]);
    check(WAIVER.replace("leak-exact", "leak-id")).finds(&["leak-exact", "unused-waiver"]);
}

#[test]
fn removing_a_waived_copy_leaves_only_its_unused_waiver() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(4)).append("heldout.toml", WAIVER).land();
    let report = repo.write(PROMPT, "Name the queue.\n").check();
    assert_eq!(report.finds(&["unused-waiver"]).finding("unused-waiver")["line"], 4);
    assert_eq!(report["verdict"], "pass");
}

#[test]
fn removing_a_merged_copy_is_excused_only_by_the_waiver_of_that_copy() {
    for (old, new) in [("leak-exact", "leak-id"), ("T-004", "T-008"), (PROMPT, "other.md")] {
        let repo = Repo::adopted();
        repo.append(PROMPT, ticket(4)).append("heldout.toml", &WAIVER.replace(old, new)).land();
        repo.remove(PROMPT).check().finds(&["seen-case-held-out", "unused-waiver"]);
    }
}

#[test]
fn a_level_can_be_raised() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(1));
    assert_eq!(repo.check().finds(&["missing-sibling"])["verdict"], "pass");
    repo.append("heldout.toml", "[rules]\nmissing-sibling = \"error\"\n")
        .heldout(&["check"])
        .exits(1);

    let sibling =
        json!({"id": "T-021", "input": invented(1), "expected": "billing", "sibling_of": "T-001"});
    repo.append(CASES, &jsonl(&[sibling])).heldout(&["bump"]).exits(0);
    assert_eq!(repo.check().finds(&[]).set()["shown"], json!(["T-001"]));
}

#[test]
fn moving_a_prompt_shows_the_model_nothing_new() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(1)).land().git(&["mv", PROMPT, "prompts/main.md"]);
    repo.check().finds(&[]);
}

#[test]
fn the_policy_the_lock_and_the_cases_each_need_an_owner() {
    let repo = Repo::adopted();
    repo.write("CODEOWNERS", "heldout.* @a\n")
        .heldout(&["check"])
        .exits(0)
        .says("no-owner")
        .says(CASES);
    repo.append("CODEOWNERS", "/evals/ @a\n").check().finds(&[]);
    repo.write(".github/CODEOWNERS", "# GitHub reads only this one.\n")
        .check()
        .finds(&["no-owner"]);
}

#[test]
fn cases_go_stale_with_age() {
    let repo = Repo::adopted();
    let today = heldout::evalset::lock::today();
    let since = |days: i64| format!("since = \"{}\"", today - jiff::Span::new().days(days));
    repo.replace("heldout.lock", &since(0), &since(180)).check().finds(&[]);
    repo.replace("heldout.lock", &since(180), &since(181))
        .heldout(&["check"])
        .exits(0)
        .says("5 stale held-out cases");
}

#[test]
fn a_held_out_case_of_one_set_that_is_open_in_another_is_found() {
    let repo = Repo::adopted();
    let case =
        |n: u64| json!({"id": format!("S-{n:03}"), "input": invented(n), "held_out": n == 1});
    let twin = json!({"id": "S-009", "input": ticket(4), "held_out": false});
    repo.write("evals/second.jsonl", jsonl(&[case(1), case(2), twin]));
    repo.append("heldout.toml", "[sets.second]\ncases = \"evals/second.jsonl\"\n")
        .heldout(&["bump"])
        .exits(0);
    repo.heldout(&["check"])
        .exits(1)
        .says("split-overlap")
        .says("open case `S-009` of `second` at `evals/second.jsonl:3`")
        .says("heldout retire --set support T-004");
    repo.heldout(&["check", "--set", "second"]).exits(0);
    repo.heldout(&["export", "--split", "dev"]).exits(2).says("--set");
    repo.heldout(&["retire", "T-004"]).exits(0);
    assert_eq!(repo.check().finds(&[])["sets"][1]["version"], 2);
}

#[test]
fn every_rule_has_a_page_and_the_docs_are_the_same_pages() {
    let repo = Repo::folder();
    for rule in heldout::gate::rules::RULES {
        repo.heldout(&["explain", rule.id]).exits(0).says(rule.id);
        assert!(rule.page.len() > 80, "{}", rule.id);
    }
    repo.heldout(&["explain", "leak-exakt"]).exits(2).says("Did you mean `leak-exact`?");
    assert_eq!(
        repo.heldout(&["explain", "--format", "markdown"]).stdout,
        include_str!("../../docs/rules.md"),
        "run `heldout explain --format markdown > docs/rules.md`"
    );
}

#[test]
fn a_waiver_may_name_only_a_case_or_only_a_file_unless_it_is_for_a_leak() {
    let repo = Repo::adopted();
    let waive = |rule: &str, key: &str, value: &str| {
        repo.append(
            "heldout.toml",
            &format!("[[allow]]\nrule = \"{rule}\"\n{key} = \"{value}\"\nreason = \"Fine.\"\n"),
        );
    };
    repo.replace(CASES, ticket(1), ticket(4))
        .write("a.gz", b"\x1f\x8b\x08cut")
        .heldout(&["bump"])
        .exits(0);
    let report = repo.check();
    assert_eq!(report.finds(&["split-overlap", "not-scanned"]).finding("not-scanned")["new"], true);
    assert_eq!(repo.land().check().finding("not-scanned")["new"], false);

    waive("split-overlap", "case", "T-004");
    waive("not-scanned", "file", "a.gz");
    repo.check().finds(&[]);
    waive("leak-exact", "case", "T-008");
    let report = repo.write("b.gz", b"\x1f\x8b\x08cut").append(PROMPT, ticket(8)).check();
    report.finds(&["leak-exact", "not-scanned", "unused-waiver"]);
    assert_says(report.finding("unused-waiver"), "give it the finding's `case` and `file`");
    assert_eq!(report.finding("unused-waiver")["new"], true);
    assert_eq!(repo.land().check().finding("unused-waiver")["new"], false);
}

#[test]
fn a_finding_is_new_unless_the_base_has_that_very_one() {
    let repo = Repo::adopted();
    let mut cases = cases();
    let mut spoil = |first: usize, file: &str| {
        cases[first]["input"] = cases[first + 3]["input"].clone();
        cases[first + 1]["id"] = cases[first + 2]["id"].clone();
        cases[first + 4]["input"] = invented(first as u64).into();
        cases[first + 4]["group"] = file.into();
        cases[first + 7]["group"] = file.into();
        repo.write(CASES, jsonl(&cases)).write(file, b"\x1f\x8b\x08cut");
        repo.heldout(&["bump"]).exits(0);
    };
    spoil(0, "a.gz");
    repo.write("b.gz", "").land();
    spoil(8, "b.gz");
    let report = repo.check();
    for rule in ["duplicate-id", "split-overlap", "shared-source", "not-scanned"] {
        let findings = report.findings().iter().filter(|finding| finding["rule"] == rule);
        let new: Vec<_> = findings.map(|finding| &finding["new"]).collect();
        assert_eq!(new, [false, true], "{rule}");
    }
}

#[test]
fn a_group_that_a_change_gives_to_two_old_cases_is_new() {
    let (repo, mut cases) = (Repo::adopted(), cases());
    cases[2..=3].iter_mut().for_each(|case| case["group"] = "one customer".into());
    repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
    assert_eq!(repo.check().finds(&["shared-source"]).finding("shared-source")["new"], true);
}

#[test]
fn the_fix_for_a_leak_depends_on_whether_it_was_merged() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(4)).heldout(&["check"]).says("if not, remove the copy");
    repo.land()
        .heldout(&["check"])
        .says("would not unlearn it")
        .never_says("if not, remove the copy");
}
