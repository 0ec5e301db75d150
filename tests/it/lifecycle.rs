//! A held-out set over a year: `retire`, `rotate`, `export`, merges and reverts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::*;

/// Cases as most teams have them: no ids and no marks.
pub fn bare(seeds: impl IntoIterator<Item = u64>) -> String {
    let case =
        |seed: u64| json!({"input": invented(seed), "expected": format!("queue-{}", seed % 2)});
    jsonl(&seeds.into_iter().map(case).collect::<Vec<_>>())
}

/// The inputs of a split, by way of `export`.
pub fn inputs(repo: &Repo, split: &str) -> BTreeSet<String> {
    let exported = repo.heldout(&["export", "--split", split]);
    let rows =
        exported.exits(0).stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.map(|row| row["input"].as_str().unwrap().to_owned()).collect()
}

pub fn unmarked(count: u64) -> Repo {
    let repo = Repo::empty();
    repo.write(CASES, bare(0..count)).write(PROMPT, "Name the queue.\n");
    repo.heldout(&["init", "--owner", "@team", "--set", "support"]).exits(0);
    repo.commit("Adopt heldout").branch("change");
    repo
}

pub fn rotate(repo: &Repo, fresh: &str) -> Ran {
    std::fs::write(repo.outside("fresh.jsonl"), fresh).unwrap();
    repo.heldout(&["rotate", "--from", "../fresh.jsonl"])
}

fn version(repo: &Repo) -> u64 {
    repo.check().set()["version"].as_u64().unwrap()
}

#[test]
fn a_year_in_the_life_of_a_set() {
    let repo = unmarked(60);
    let held = inputs(&repo, "held-out");
    assert_eq!(held.len(), 15);

    // A failing case is pasted into the prompt, and the message says how to go on.
    let pasted = held.first().unwrap();
    let report = repo.append(PROMPT, &format!("Example: {pasted}\n")).check();
    let id = report.finds(&["leak-exact"]).finding("leak-exact")["case"].as_str().unwrap();
    repo.heldout(&["check"]).says(&format!("heldout retire {id}"));
    repo.heldout(&["retire", id]).exits(0);
    repo.check().finds(&["missing-sibling"]);
    repo.append(
        CASES,
        &jsonl(&[json!({"input": invented(100), "expected": "queue-0", "sibling_of": id})]),
    );
    repo.heldout(&["bump"]).exits(0).says("0 held out, 1 open");
    assert_eq!(repo.check().finds(&[]).set()["version"], 2);
    repo.land();

    // Two branches both go from 2 to 3.
    repo.append(CASES, &bare(200..208)).heldout(&["bump"]).exits(0);
    let ours = inputs(&repo, "held-out");
    repo.commit("Add cases at the end").git(&["checkout", "-q", "main"]);
    repo.write(CASES, bare(300..308) + &repo.read(CASES)).heldout(&["bump"]).exits(0);
    let theirs = inputs(&repo, "held-out");
    repo.commit("Add cases at the start").git(&["checkout", "-q", "change"]);
    repo.try_git(&["merge", "main"]).exits(1);
    repo.heldout(&["check"]).exits(1).says("conflict markers");
    repo.heldout(&["bump"]).exits(0).says("Merged both sides");
    assert_eq!(repo.check().finds(&[]).set()["version"], 4);
    assert_eq!(inputs(&repo, "held-out"), &ours | &theirs);
    repo.land();

    // The set is renamed and its file moved: it is still the same set.
    repo.git(&["mv", CASES, "evals/tickets.jsonl"]);
    repo.replace("heldout.toml", "sets.support", "sets.tickets").replace(
        "heldout.toml",
        CASES,
        "evals/tickets.jsonl",
    );
    repo.append(".github/CODEOWNERS", "/evals/ @team\n").check().finds(&[]);
    repo.heldout(&["bump"]).exits(0);
    assert_eq!(repo.check().finds(&[]).set()["version"], 4);
    assert_eq!(inputs(&repo, "held-out"), &ours | &theirs);
    assert!(!repo.land().read("heldout.lock").contains("support"));

    // A retirement is reverted, and the case stays seen.
    let victim = inputs(&repo, "held-out").pop_first().unwrap();
    repo.write("notes.md", &victim).heldout(&["retire", "--leaked"]).exits(0);
    repo.remove("notes.md").land().git(&["revert", "--no-edit", "HEAD"]);
    repo.check().finds(&["seen-case-held-out", "version-not-bumped"]);
    repo.heldout(&["bump"]).exits(0);
    repo.check().finds(&[]);
    assert!(inputs(&repo, "regression").contains(&victim));

    // Fresh cases come in, and as many old ones retire.
    let before = inputs(repo.land(), "held-out");
    rotate(&repo, &bare(400..405)).exits(0);
    let after = inputs(&repo, "held-out");
    assert_eq!(&after - &before, (400..405).map(invented).collect());
    assert!((&before - &after).is_subset(&held), "the oldest go first");
    assert_eq!(after.len(), before.len());
    repo.check().finds(&[]);
}

#[test]
fn a_case_that_was_open_cannot_be_held_out_under_any_id_or_small_edit() {
    for (id, input, how) in [
        ("T-001", ticket(1).to_owned(), "was open at an earlier version."),
        ("T-900", ticket(1).to_uppercase(), "was open at an earlier version, as `T-001`"),
        ("T-900", ticket(1).replace("April", "August"), "is a near copy of `T-001`"),
    ] {
        let repo = Repo::adopted();
        let mut cases = cases();
        cases[0] = json!({"id": id, "input": input, "expected": "billing", "split": "held-out"});
        repo.write(CASES, jsonl(&cases)).heldout(&["bump"]).exits(0);
        repo.heldout(&["check"])
            .exits(1)
            .says("seen-case-held-out")
            .says(how)
            .says(&format!("heldout retire {id}"));
        repo.heldout(&["retire", id]).exits(0);
        repo.check().finds(&[]);
    }
}

#[test]
fn a_case_that_was_open_versions_ago_is_still_known() {
    let repo = Repo::adopted();
    repo.write(CASES, jsonl(&cases()[1..])).heldout(&["bump"]).exits(0);
    repo.land()
        .append(CASES, &jsonl(&[json!({"id": "T-900", "input": ticket(1), "split": "held-out"})]));
    repo.heldout(&["bump"]).exits(0);
    repo.heldout(&["check"]).exits(1).says("was open at an earlier version, as `T-001`");
}

#[test]
fn deleting_a_leak_that_was_merged_does_not_unlearn_it() {
    let repo = Repo::adopted();
    repo.append(PROMPT, ticket(4))
        .commit("Paste")
        .write(PROMPT, "Name the queue.\n")
        .check()
        .finds(&[]);
    repo.append(PROMPT, ticket(4)).land().remove(PROMPT).check().finds(&["seen-case-held-out"]);
    repo.heldout(&["retire", "--leaked"]).exits(0).says("T-004");
    repo.check().finds(&[]);
}

#[test]
fn a_lock_that_forgets_what_the_base_knew_is_refused_and_bump_restores_it() {
    let repo = Repo::adopted();
    let lock = repo.read("heldout.lock");
    let forgetful: Vec<_> = lock.lines().filter(|line| !line.starts_with("T-001")).collect();
    repo.write("heldout.lock", forgetful.join("\n")).heldout(&["check"]).exits(1).says("history");
    repo.heldout(&["bump"]).exits(0);
    assert_eq!(repo.read("heldout.lock"), lock);
}

#[test]
fn retiring_changes_one_mark_and_no_other_byte() {
    let repo = Repo::adopted();
    let before = repo.read(CASES).replace('\n', "\r\n");
    repo.write(CASES, &before).heldout(&["retire", "T-004"]).exits(0);
    assert_eq!(repo.read(CASES), before.replacen("held-out", "regression", 1));
    repo.heldout(&["retire", "T-004"]).exits(0).says("Already open");
    repo.heldout(&["retire", "T-404"]).exits(2).says("no case has the id");
    assert_eq!(version(&repo), 2);
}

#[test]
fn where_whole_files_are_held_out_cases_move_between_them() {
    let repo = Repo::empty();
    repo.write("evals/dev.jsonl", bare(0..12)).write("evals/test.jsonl", bare(12..18));
    repo.write("evals/fixed.jsonl", "").write("CODEOWNERS", "* @a\n");
    repo.write("heldout.toml", "[sets.a]\ncases = \"evals/*\"\nheld-out = \"evals/test.jsonl\"\nregression = \"evals/fixed.jsonl\"\n");
    repo.heldout(&["bump"]).exits(0);
    repo.commit("Adopt").branch("change").write("notes.md", invented(12));

    // A retirement that was cut short has written the new file, and not yet the old one.
    repo.write("evals/fixed.jsonl", bare([12])).heldout(&["retire", "--leaked"]).exits(0);
    assert_eq!(
        (repo.read("evals/fixed.jsonl"), repo.read("evals/test.jsonl")),
        (bare([12]), bare(13..18))
    );

    rotate(&repo, &bare(20..22)).exits(0);
    assert_eq!(repo.read("evals/dev.jsonl"), bare(0..12));
    assert!(repo.read("evals/test.jsonl").ends_with(&bare(20..22)));
    assert_eq!(repo.check().set()["cases"], json!({"dev": 12, "held-out": 5, "regression": 3}));
}

#[test]
fn rotate_takes_only_cases_that_nobody_has_seen() {
    let repo = Repo::adopted();
    repo.write("feedback.csv", format!("message\n{}\n", invented(2)));
    let fresh = |id: &str, input: &str| json!({"id": id, "input": input, "expected": "billing"});
    let unfit = [
        fresh("F-002", &invented(2)),
        fresh("F-003", &ticket(1).replace("April", "August")),
        fresh("F-004", ticket(4)),
        fresh("T-002", &invented(5)),
    ];
    let before = repo.read(CASES);
    rotate(&repo, &jsonl(&unfit)).exits(2).says("no fresh case").never_says("yearly");
    assert_eq!(repo.read(CASES), before);

    let ran = rotate(&repo, &(jsonl(&unfit) + &jsonl(&[fresh("F-001", &invented(1))])));
    ran.exits(0)
        .says("feedback.csv:2")
        .says("a copy of `T-001`")
        .says("a copy of `T-004`")
        .says("id is taken");
    assert_eq!(repo.check().finds(&[]).set()["changes"]["added"], json!(["F-001"]));
}

#[test]
fn rotate_retires_no_more_than_the_minimum_share_allows() {
    let repo = Repo::adopted();
    repo.heldout(&["retire", "T-004", "T-008"]).exits(0).says("Add 2 fresh cases");
    repo.write("incoming.jsonl", bare(0..2))
        .heldout(&["rotate", "--from", "incoming.jsonl"])
        .exits(0)
        .says("Retired none");
    assert_eq!(repo.check().finds(&[]).set()["cases"]["held-out"], 5);
}

#[test]
fn an_edited_case_keeps_its_side_and_its_text_stays_secret() {
    let repo = unmarked(40);
    let secret = inputs(&repo, "held-out").pop_first().unwrap();
    let open = inputs(&repo, "dev").pop_first().unwrap();
    for text in [&secret, &open] {
        repo.replace(CASES, text, &format!("{text} please"));
    }
    repo.heldout(&["diff"])
        .exits(0)
        .says(&open[open.len() - 13..])
        .never_says(&secret[secret.len() - 13..]);
    repo.commit("Edit two cases").heldout(&["bump"]).exits(0).never_says("new case");
    assert!(inputs(&repo, "held-out").contains(&format!("{secret} please")));
    assert!(inputs(&repo, "dev").contains(&format!("{open} please")));
}

#[test]
fn new_cases_are_not_handed_out_before_they_are_placed() {
    let repo = unmarked(40);
    repo.append(CASES, &bare(40..60))
        .heldout(&["export", "--split", "dev"])
        .exits(2)
        .says("heldout bump");
    assert_says(repo.check().finding("held-out-share"), "it decides which new cases are held out");
    repo.heldout(&["bump"]).exits(0).says("5 held out, 15 open");
    assert_eq!(inputs(&repo, "dev,regression").len(), 45);
}

/// Plays seeded sequences of commands, and checks after each what must always hold.
#[test]
fn no_sequence_of_commands_loses_a_case_or_hides_a_seen_one() {
    for seed in 1..=4_u64 {
        let is_marked = seed % 2 == 0;
        let repo = unmarked(24);
        if is_marked {
            repo.remove("heldout.toml").remove("heldout.lock");
            repo.heldout(&["init", "--mark", "--set", "support"]).exits(0);
            repo.land();
        }
        let mut random = seed;
        let mut next = |below: u64| {
            random = random
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (random >> 33) % below
        };
        let mut all: BTreeSet<_> = (0..24).map(invented).collect();
        let mut ever_open = inputs(&repo, "dev,regression");
        let mut hashes = BTreeMap::new();
        for step in 1..=10 {
            let new = 100 * step..100 * step + 1 + next(4);
            let held: Vec<_> = inputs(&repo, "held-out").into_iter().collect();
            match next(5) {
                0 => {
                    all.extend(new.clone().map(invented));
                    repo.append(CASES, &bare(new))
                }
                1 => {
                    all.extend(new.clone().map(invented));
                    rotate(&repo, &bare(new)).exits(0);
                    &repo
                }
                2 if held.len() > 1 => {
                    repo.append(PROMPT, &format!("{}\n\n", held[next(held.len() as u64) as usize]));
                    repo.heldout(&["retire", "--leaked"]).exits(0);
                    &repo
                }
                3 => {
                    let lines: Vec<_> =
                        repo.read(CASES).lines().rev().map(|l| format!("{l}\n")).collect();
                    repo.write(CASES, lines.concat())
                }
                _ => {
                    let set = repo.land().check().set().clone();
                    let known =
                        hashes.entry(set["version"].to_string()).or_insert(set["hash"].clone());
                    assert_eq!(*known, set["hash"], "seed {seed}: a version has two hashes");
                    &repo
                }
            }
            .heldout(&["bump"])
            .exits(0);

            let (held, open) = (inputs(&repo, "held-out"), inputs(&repo, "dev,regression"));
            ever_open.extend(open.iter().cloned());
            assert_eq!(&held | &open, all, "seed {seed}, step {step}");
            assert!(held.is_disjoint(&ever_open), "seed {seed}, step {step}");
            let set = repo.report(&["diff"]).set().clone();
            let is_higher = set["version"].as_u64() > set["base"]["version"].as_u64();
            assert!(is_higher || set["hash"] == set["base"]["hash"], "seed {seed}, step {step}");
        }
    }
}

#[test]
fn a_set_that_one_side_of_a_merge_renamed_keeps_both_sides_splits() {
    for (ours, theirs) in [("change", "main"), ("main", "change")] {
        let repo = unmarked(40);
        repo.land().append(CASES, &bare(40..60)).heldout(&["bump"]).exits(0);
        let held_out = || inputs(&repo, "held-out");
        let before = held_out();
        repo.commit("Add cases").git(&["checkout", "-q", "main"]);
        repo.replace("heldout.toml", "sets.support", "sets.routing").heldout(&["bump"]).exits(0);
        repo.append(PROMPT, "Be brief.\n").commit("Rename").git(&["checkout", "-q", ours]);
        repo.try_git(&["merge", theirs]).exits(1);
        repo.heldout(&["bump"]).exits(0);
        repo.check().finds(&[]);
        assert_eq!(held_out(), before);
        assert!(!repo.read("heldout.lock").contains("support"));
    }
}

#[test]
fn one_mark_that_would_open_a_whole_unmarked_set_is_pointed_at() {
    let repo = unmarked(40);
    repo.append(CASES, &jsonl(&[json!({"input": invented(99), "split": "regression"})]));
    repo.heldout(&["check"]).exits(1).says("`evals/cases.jsonl:41` has a mark");
}

#[test]
fn rotate_does_not_send_fresh_cases_to_bump() {
    let repo = unmarked(40);
    repo.replace("heldout.toml", CASES, "evals/*.jsonl").write("evals/fresh.jsonl", bare(50..54));
    repo.heldout(&["rotate", "--from", "evals/fresh.jsonl"]).exits(2).says("Move it");
}

#[test]
fn taking_one_sides_lock_in_a_merge_does_not_undo_the_others_retirement() {
    let repo = unmarked(40);
    repo.append(PROMPT, inputs(&repo, "held-out").first().unwrap());
    repo.heldout(&["retire", "--leaked"]).exits(0);
    let retired = inputs(&repo, "regression");
    repo.commit("Retire").git(&["checkout", "-q", "main"]);
    repo.append(CASES, &bare(40..48)).heldout(&["bump"]).exits(0);
    repo.commit("Add cases").git(&["checkout", "-q", "change"]);
    repo.try_git(&["merge", "main"]).exits(1);
    repo.git(&["checkout", "main", "--", "heldout.lock"]);
    repo.heldout(&["bump"]).exits(0);
    repo.heldout(&["bump"]).exits(0).says("up to date");
    assert_eq!(inputs(&repo, "regression"), retired);
    repo.heldout(&["check"]).exits(0);
}

#[test]
fn rows_that_are_no_cases_do_not_shift_what_rotate_holds_out() {
    let repo = Repo::empty();
    repo.write("heldout.toml", format!("{POLICY}not-cases = {{ type = 'note' }}\n"));
    repo.write(CASES, "{\"type\": \"note\"}\n".repeat(4) + &bare(0..20));
    repo.heldout(&["bump"]).exits(0);
    repo.commit("Adopt").branch("change").write("../fresh.jsonl", bare(20..24));
    let (dev, mut held_out) = (inputs(&repo, "dev"), inputs(&repo, "held-out"));
    repo.heldout(&["rotate", "--keep", "--from", "../fresh.jsonl"]).exits(0);
    held_out.extend((20..24).map(invented));
    assert_eq!((inputs(&repo, "dev"), inputs(&repo, "held-out")), (dev, held_out));
}
