//! A seen case never counts as held out, and no accident opens or prints a held-out one.

use serde_json::{Value, json};

use crate::lifecycle::{bare, inputs, rotate, unmarked};
use crate::support::*;

const TRAINING: &str = "data/v2.jsonl";

#[test]
fn rows_of_the_bases_training_file_cannot_become_held_out_cases() {
    let repo = Repo::adopted();
    repo.write(TRAINING, bare(0..8)).land();
    repo.heldout(&["rotate", "--from", TRAINING]).exits(2).says("on the base");
    rotate(repo.remove(TRAINING), &bare(0..8)).exits(2).says("on the base");
    repo.append(CASES, &jsonl(&[json!({"input": invented(0), "split": "held-out"})]));
    repo.heldout(&["bump"]).exits(0);
    assert_says(repo.check().finding("seen-case-held-out"), "data/v2.jsonl:1");

    let repo = unmarked(40);
    repo.write(TRAINING, bare(40..48)).land().remove(TRAINING).append(CASES, &bare(40..48));
    repo.heldout(&["bump"]).says("0 held out, 8 open");
}

#[test]
fn nor_can_rows_that_an_earlier_change_took_out_of_it() {
    let taken_out = |repo: Repo| {
        repo.write(TRAINING, bare(40..60)).write("evals/pool.jsonl", bare(60..62)).land();
        repo.write(TRAINING, bare(50..60))
            .land()
            .remove(TRAINING)
            .remove("evals/pool.jsonl")
            .land();
        repo.write("notes.txt", "Later.").land();
        repo
    };
    let repo = taken_out(unmarked(40));
    rotate(&repo, &bare(40..42)).exits(2).says("was in `data/v2.jsonl:1` at commit");
    rotate(&repo, &bare(60..62)).exits(0).says("Held out 2");
    repo.land().append(CASES, &bare(44..56)).heldout(&["bump"]).says("0 held out, 12 open");

    let repo = taken_out(Repo::adopted());
    repo.append(CASES, &jsonl(&[json!({"input": invented(40), "split": "held-out"})]));
    repo.heldout(&["bump"]).exits(0).says("data/v2.jsonl:1");
    repo.check().finds(&["seen-case-held-out"]);
}

#[test]
fn training_records_are_that_under_any_name() {
    let chat = |seed| json!({"messages": [{"role": "user", "content": invented(seed)}, {"role": "assistant", "content": "Yes."}]});
    for file in ["data/cases.jsonl", "evals/more.jsonl"] {
        let repo = Repo::adopted();
        repo.write(file, jsonl(&[chat(0), chat(1)])).land().remove(file);
        rotate(&repo, &bare(0..2)).exits(2).says("on the base");
    }
}

#[test]
fn a_case_that_moves_to_another_set_keeps_its_side() {
    let repo = unmarked(40);
    let held = inputs(&repo, "held-out");
    repo.write("evals/b.jsonl", bare(50..70))
        .append("heldout.toml", "[sets.b]\ncases = \"evals/b.jsonl\"\n");
    repo.heldout(&["bump"]).exits(0);
    let moved = (0..40).filter(|seed| held.contains(&invented(*seed))).take(4).collect::<Vec<_>>();
    repo.land().write(CASES, bare((0..40).filter(|seed| !moved.contains(seed))));
    repo.append("evals/b.jsonl", &bare(moved)).heldout(&["bump"]).says("4 held out, 0 open");
}

#[test]
fn a_committed_pool_that_no_model_reads_is_fresh() {
    let repo = Repo::adopted();
    repo.append("heldout.toml", "[scan]\nexclude = [\"pool.jsonl\"]\n");
    repo.write("pool.jsonl", bare(0..2)).write("evals/next.jsonl", bare(2..4)).land();
    for file in ["pool.jsonl", "evals/next.jsonl"] {
        repo.heldout(&["rotate", "--from", file]).exits(0).says("Held out 2");
        repo.check().finds(&[]);
    }
}

#[test]
fn keeping_one_sides_lock_forgets_nothing_however_the_branches_are_joined() {
    let take_mains = "git checkout -q main -- heldout.lock";
    for join in [
        format!("git rebase main; {take_mains}"),
        format!(
            "git rebase main; {take_mains}; git rebase --continue; git checkout -q main; git checkout -q -"
        ),
        "git rebase -X ours main".to_owned(),
        format!(
            "git merge main; {take_mains}; git commit -m Merge; git checkout -q main; git checkout -q -"
        ),
        format!("git checkout -qb squash main; git merge --squash change; {take_mains}"),
        format!("git checkout -qb pick main; git cherry-pick change; {take_mains}"),
    ] {
        let repo = unmarked(40);
        let mut held = inputs(&repo, "held-out");
        let mut retire = |message| {
            let input = held.pop_first().unwrap();
            repo.write("notes.md", &input).heldout(&["retire", "--leaked"]).exits(0);
            repo.remove("notes.md").write(message, "").commit(message);
            input
        };
        let ours = retire("Ours");
        repo.git(&["checkout", "-q", "main"]);
        let theirs = retire("Theirs");
        repo.git(&["checkout", "-q", "change"]);
        Ran::of(isolated("sh", &repo.root()).args(["-c", &join]).env("GIT_EDITOR", "true"));
        repo.heldout(&["bump"]).exits(0);
        assert!(inputs(&repo, "dev,regression").is_superset(&[ours, theirs].into()), "{join}");
    }
}

#[test]
fn a_retirement_that_is_taken_back_on_its_branch_stays_undone() {
    let repo = unmarked(40);
    repo.write("notes.md", inputs(&repo, "held-out").first().unwrap());
    repo.heldout(&["retire", "--leaked"]).exits(0);
    repo.commit("By mistake").git(&["rebase", "--onto", "main", "change"]);
    repo.heldout(&["bump"]).says("up to date");
}

#[test]
fn a_case_that_was_deleted_while_leaked_cannot_come_back_held_out() {
    let without: Vec<_> = cases().into_iter().filter(|case| case["id"] != "T-004").collect();
    for (is_on_base, is_in_change) in [(true, false), (false, true), (false, false)] {
        let repo = Repo::adopted();
        if is_on_base {
            repo.write("notes.md", ticket(4)).land().remove("notes.md");
        }
        repo.write(CASES, jsonl(&without)).heldout(&["bump"]).exits(0);
        if is_in_change {
            repo.write("notes.md", ticket(4)).check().finds(&["version-not-bumped"]);
            repo.heldout(&["bump"]).exits(0);
        }
        repo.check().finds(&[]);
        repo.land().write("notes.md", "").land().write(CASES, jsonl(&cases()));
        repo.heldout(&["bump"]).exits(0);
        repo.check().finds(if is_on_base || is_in_change { &["seen-case-held-out"] } else { &[] });
    }
}

#[test]
fn one_marked_row_opens_and_prints_nothing() {
    let repo = unmarked(40);
    let (lock, secret) =
        (repo.read("heldout.lock"), inputs(&repo, "held-out").pop_first().unwrap());
    repo.append(CASES, &jsonl(&[json!({"input": invented(99), "split": "dev"})]));
    repo.heldout(&["export", "--split", "dev"]).exits(2).never_says(&secret);
    for command in [&["bump"][..], &["bump", "--open"], &["retire", "--leaked"]] {
        repo.heldout(command).exits(2).says("`evals/cases.jsonl:41` has a mark");
    }
    assert_eq!(repo.read("heldout.lock"), lock);
}

#[test]
fn a_case_that_is_opened_by_hand_is_secret_until_bump() {
    let repo = Repo::adopted();
    repo.write(CASES, repo.read(CASES).replacen(",\"split\":\"held-out\"", "", 1));
    repo.heldout(&["export", "--split", "dev"]).exits(2).says("heldout bump");
    repo.heldout(&["bump"]).exits(0).says("no longer hold out `T-004`");
    assert!(inputs(&repo, "dev").contains(ticket(4)));
}

#[test]
fn a_column_that_slips_shows_no_held_out_value() {
    for field in ["expected", "note"] {
        let with = |value: &dyn Fn(usize) -> String| -> Vec<Value> {
            let mut cases = cases();
            (1..).zip(&mut cases).for_each(|(number, case)| case[field] = value(number).into());
            cases
        };
        let repo = Repo::adopted_with(POLICY, &with(&|number| format!("zebra{number}x")));
        repo.write(CASES, jsonl(&with(&|number| format!("so zebra{}x", number % 20 + 1))));
        for command in ["diff", "check"] {
            let ran = repo.heldout(&[command, "--format", "json"]);
            ran.says("zebra2x");
            for held_out in [4, 8, 12, 16, 20] {
                ran.never_says(&format!("zebra{held_out}x"));
            }
        }
    }
}

#[test]
fn renumbered_ids_move_no_case() {
    let repo = Repo::adopted();
    let mut cases = cases();
    cases.insert(0, json!({"input": invented(1), "split": "dev"}));
    (1..).zip(&mut cases).for_each(|(number, case)| case["id"] = id(number).into());
    let report = repo.write(CASES, jsonl(&cases)).report(&["diff"]);
    let changes = &report.set()["changes"];
    assert_eq!(json!([changes["added"], changes["moved"]]), json!([["T-001"], []]));
}

#[test]
fn a_backup_of_the_cases_opens_none() {
    let half = &jsonl(&cases())[..900];
    for (file, text) in [
        ("evals/cases.jsonl.bak", &*jsonl(&cases())),
        ("evals/.cases.jsonl.a1B2c3", half),
        ("evals/cases (1).jsonl", half),
        ("old/cases.jsonl~", half),
        ("typescript", &*Vec::from_iter((4..=20).step_by(4).map(ticket)).join("\n")),
        ("everything.jsonl", &*jsonl(&cases())),
    ] {
        let repo = Repo::adopted();
        repo.write(file, text).heldout(&["check"]).exits(1).says("looks like").never_says("retire");
        repo.heldout(&["retire", "--leaked"]).exits(0).says("Passed over").never_says("Retired");
    }
    let repo = Repo::adopted();
    repo.write("evals/cases.jsonl.bak", jsonl(&cases())).land().remove("evals/cases.jsonl.bak");
    repo.check().finds(&[]);

    let repo = unmarked(40);
    repo.append(CASES, &bare(40..60)).write("evals/cases.jsonl.orig", repo.read(CASES));
    repo.heldout(&["bump"]).says("2 held out");
    repo.write("finetune/cases.jsonl", repo.read(CASES))
        .heldout(&["retire", "--leaked"])
        .says("Retired");
}

#[test]
fn reveal_is_refused_in_any_ci() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &ticket(4).replace("three", "eleven"));
    for (name, value, code) in
        [("CI", "true", 2), ("TF_BUILD", "True", 2), ("JENKINS_URL", "x", 2), ("CI", "false", 1)]
    {
        for command in ["check", "scan"] {
            Ran::of(repo.command().args([command, "--reveal"]).env(name, value)).exits(code);
        }
    }
}

#[test]
fn a_shallow_clone_says_that_it_lacks_the_history() {
    let repo = unmarked(40);
    repo.write(TRAINING, bare(40..60)).land().remove(TRAINING).land();
    repo.write(".git/shallow", repo.git(&["rev-parse", "HEAD"]) + "\n");
    repo.append(CASES, &bare(40..60)).heldout(&["bump"]).exits(0).says("git fetch --unshallow");
}
