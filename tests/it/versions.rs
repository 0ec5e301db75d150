//! The lock, `bump`, `diff`, and the rules about the set itself.

use serde_json::{Value, json};

use crate::support::*;

fn extra_case(number: u64, split: &str) -> String {
    jsonl(&[
        json!({"id": format!("N-{number:03}"), "input": invented(number), "expected": "billing", "split": split}),
    ])
}

fn version(repo: &Repo) -> Value {
    repo.report(&["diff"]).set()["version"].clone()
}

#[test]
fn an_unchanged_set_passes_and_shows_its_version_and_hash() {
    let repo = Repo::adopted();
    let report = repo.check();
    report.finds(&[]);
    assert_eq!(report.set()["cases"], json!({"dev": 15, "held-out": 5, "regression": 0}));
    let hash = report.set()["hash"].as_str().unwrap();
    assert!(repo.read("heldout.lock").contains(hash));
    for format in ["human", "markdown"] {
        repo.heldout(&["check", "--format", format]).exits(0).says("v1").says(&hash[..8]);
    }
}

#[test]
fn a_changed_set_blocks_until_it_is_bumped_once() {
    let repo = Repo::adopted();
    repo.append(CASES, &extra_case(1, "dev"));
    assert_eq!(
        repo.check().finds(&["version-not-bumped"]).finding("version-not-bumped")["new"],
        true
    );

    repo.heldout(&["bump"]).exits(0).says("v2");
    let lock = repo.read("heldout.lock");
    repo.heldout(&["bump"]).exits(0).says("up to date");
    assert_eq!(repo.read("heldout.lock"), lock);
    repo.check().finds(&[]);

    repo.commit("One more").append(CASES, &extra_case(2, "dev")).heldout(&["bump"]).exits(0);
    assert_eq!(version(&repo), 2, "a branch has one new version, however many edits it has");
}

#[test]
fn a_grader_is_part_of_the_set() {
    let repo = Repo::adopted();
    repo.write("rubric.md", "Be strict.\n").append("heldout.toml", "graders = [\"rubric.md\"]\n");
    repo.heldout(&["bump"]).exits(0);
    repo.land().write("rubric.md", "Be strict.\r\n").check().finds(&[]);
    let report = repo.write("rubric.md", "Be kind.\n").check();
    assert_eq!(report.finds(&["version-not-bumped"]).set()["changes"]["graders"], true);
}

#[test]
fn a_lock_edited_by_hand_does_not_pass() {
    let repo = Repo::adopted();
    repo.append(CASES, &extra_case(1, "dev")).heldout(&["bump"]).exits(0);
    repo.replace("heldout.lock", "\nversion = 2", "\nversion = 1")
        .check()
        .finds(&["version-not-bumped"]);
    repo.heldout(&["bump"]).exits(0);
    repo.land().replace("heldout.lock", "\nversion = 2", "\nversion = 1");
    repo.heldout(&["check"]).exits(1).says("went down");
    repo.remove("heldout.lock").heldout(&["check"]).exits(1).says("not in the lock");
    repo.heldout(&["bump"]).exits(0);
    assert_eq!(repo.check().finds(&[]).set()["version"], 2);
}

#[test]
fn later_changes_on_main_are_not_blamed_on_the_branch_but_their_version_is_skipped() {
    let repo = Repo::adopted();
    repo.git(&["checkout", "-q", "main"]);
    repo.append(CASES, &extra_case(1, "dev")).heldout(&["bump"]).exits(0);
    repo.commit("Someone else's case").git(&["checkout", "-q", "change"]);
    assert_eq!(repo.check().finds(&[]).set()["changes"]["removed"], json!([]));
    repo.heldout(&["bump"]).exits(0).says("up to date");
    repo.append(CASES, &extra_case(2, "dev")).heldout(&["bump"]).exits(0);
    assert_eq!(version(&repo), 3);
}

#[test]
fn diff_lists_every_change_and_spells_out_only_open_ones() {
    let repo = Repo::adopted();
    let mut cases = cases();
    cases[0]["input"] = ticket(1).replace("April", "October").into();
    cases[3]["input"] = ticket(4).replace("three", "eleven").into();
    cases[7]["split"] = "regression".into();
    cases.remove(1);
    repo.write(CASES, jsonl(&cases) + &extra_case(1, "held-out"));

    let report = repo.report(&["diff"]);
    let changes = &report.set()["changes"];
    assert_eq!(
        json!([changes["added"], changes["removed"], changes["edited"], changes["moved"]]),
        json!([["N-001"], ["T-002"], ["T-001", "T-004"], ["T-008"]])
    );
    repo.heldout(&["diff"])
        .exits(0)
        .says("April")
        .says("October")
        .never_says("eleven")
        .never_says("yearly");
}

#[test]
fn an_open_case_edited_into_a_held_out_one_is_not_spelled_out() {
    let repo = Repo::adopted();
    repo.replace(CASES, ticket(1), ticket(4));
    repo.heldout(&["diff"]).exits(0).says("T-001").never_says("yearly");
    repo.heldout(&["check", "--format", "json"])
        .exits(1)
        .says("split-overlap")
        .never_says("yearly");
    repo.write(CASES, repo.read(CASES).replace(&jsonl(&cases()[3..4]), ""));
    repo.heldout(&["diff"]).exits(0).says("T-001").never_says("yearly");
}

#[test]
fn a_case_without_an_id_is_edited_when_it_nearly_matches() {
    let without_ids = cases().into_iter().map(|mut case| {
        case.as_object_mut().unwrap().remove("id");
        case
    });
    let repo = Repo::adopted_with(POLICY, &without_ids.collect::<Vec<_>>());
    let report = repo.replace(CASES, "April", "October").report(&["diff"]);
    let changes = &report.set()["changes"];
    assert_eq!((&changes["added"], &changes["removed"]), (&json!([]), &json!([])));
    assert_ne!(changes["details"][0]["was"], changes["edited"][0]);
}

#[test]
fn too_small_a_held_out_share_says_how_many_more_are_needed() {
    let repo = Repo::adopted();
    repo.append(CASES, &(1..=5).map(|n| extra_case(n, "dev")).collect::<String>())
        .heldout(&["bump"])
        .exits(0);
    repo.check().finds(&[]);
    repo.append(CASES, &(6..=11).map(|n| extra_case(n, "dev")).collect::<String>())
        .heldout(&["bump"])
        .exits(0);
    repo.heldout(&["check"])
        .exits(1)
        .says("held-out-share")
        .says("(16.1%); the minimum is 20%")
        .says("2 more cases");
    repo.append(CASES, &extra_case(12, "held-out")).heldout(&["bump"]).exits(0);
    repo.check().finds(&["held-out-share"]);
    repo.append(CASES, &extra_case(13, "held-out")).heldout(&["bump"]).exits(0);
    repo.check().finds(&[]);
}

#[test]
fn a_repeated_id_points_at_both_cases() {
    let repo = Repo::adopted();
    repo.append(CASES, &extra_case(1, "dev").replace("N-001", "T-002")).heldout(&["bump"]).exits(0);
    let report = repo.check();
    let finding = report.finds(&["duplicate-id"]).finding("duplicate-id");
    assert_eq!((&finding["case"], &finding["line"]), (&json!("T-002"), &json!(21)));
    assert!(finding["message"].as_str().unwrap().contains("cases.jsonl:2"));
    assert_eq!(repo.land().check().finding("duplicate-id")["new"], false);
}

#[test]
fn a_missing_base_is_an_error_and_never_a_pass() {
    let repo = Repo::adopted();
    repo.heldout(&["check", "--base", "origin/trunk"]).exits(2).says("git fetch origin trunk");

    repo.git(&["checkout", "-q", "main"]);
    let clone = repo.outside("clone");
    let source = format!("file://{}", repo.root().display());
    repo.git(&["clone", "-q", "--depth=1", "--branch=change", &source, clone.to_str().unwrap()]);
    Ran::of(repo.command().current_dir(&clone).arg("check")).exits(2).says("shallow");
}

#[test]
fn the_change_that_mends_a_broken_base_can_pass() {
    let repo = Repo::adopted();
    repo.append(CASES, "{broken\n").land().write(CASES, jsonl(&cases()));
    repo.heldout(&["check"]).exits(0).says("could not be understood");
}

#[test]
fn a_newer_lock_asks_for_an_upgrade_and_a_damaged_one_says_where() {
    let repo = Repo::adopted();
    let lock = repo.read("heldout.lock");
    repo.write("heldout.lock", "format = 3\n<anything>\n");
    for command in ["check", "bump"] {
        repo.heldout(&[command]).exits(2).says("upgrade heldout");
    }
    repo.write("heldout.lock", lock.replace("\nversion = 1", "\nversion = one"));
    repo.heldout(&["bump"]).exits(2).says("heldout.lock:5").says("git checkout");
}

#[test]
fn a_lock_of_format_1_is_read_whole_and_written_back_the_same() {
    let text = include_str!("../fixtures/format-1.lock");
    let lock = heldout::evalset::lock::Lock::parse("heldout.lock", text).unwrap();
    let set = &lock.sets["support"];
    assert_eq!(
        (set.version, set.held_out.len(), set.regression.len(), set.readings.len()),
        (2, 4, 1, 1)
    );
    assert_eq!(lock.to_string(), text);

    let repo = Repo::adopted();
    repo.replace(
        CASES,
        &cases()[3].to_string(),
        &cases()[3].to_string().replace("held-out", "regression"),
    );
    assert_eq!(repo.write("heldout.lock", text).check().set()["hash"], set.hash);
}

#[test]
fn commands_work_from_a_subfolder_and_with_the_policy_in_one() {
    let repo = Repo::empty();
    repo.write("my app/heldout.toml", POLICY).write("my app/evals/cases.jsonl", jsonl(&cases()));
    let inside =
        |args: &[&str]| Ran::of(repo.command().current_dir(repo.path("my app/evals")).args(args));
    inside(&["bump"]).exits(0);
    repo.commit("Adopt").branch("change").write("résumé/notes.md", ticket(4));
    inside(&["check"]).exits(1).says("../résumé/notes.md:1");
    repo.heldout(&["check", "--config", "my app/heldout.toml"])
        .exits(1)
        .says("../résumé/notes.md:1");
}

#[test]
fn commands_that_write_the_lock_take_turns() {
    let repo = Repo::adopted();
    let retirements = [4, 8, 12, 16].map(|number| {
        repo.command()
            .args(["retire", &id(number)])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    for mut retirement in retirements {
        assert!(retirement.wait().unwrap().success());
    }
    assert_eq!(repo.check().finds(&["held-out-share"]).set()["cases"]["regression"], 4);
}

#[test]
fn a_deleted_attachment_is_an_edit_of_this_change() {
    let (repo, mut rows) = (Repo::empty(), cases());
    rows[0]["log"] = "log.txt".into();
    repo.write("heldout.toml", format!("{POLICY}fields.attachments = 'log'\n"));
    repo.write(CASES, jsonl(&rows)).write("log.txt", "Started.").heldout(&["bump"]).exits(0);
    let report = repo.commit("Adopt").branch("change").remove("log.txt").check();
    assert_eq!(report.finding("version-not-bumped")["new"], true);
    assert_eq!(report.set()["changes"]["edited"], json!(["T-001"]));
}
