//! Adopting heldout in a repository that has never heard of it.

use serde_json::{Value, json};

use crate::lifecycle::{bare, inputs};
use crate::support::*;

fn with_cases(cases: &str) -> Repo {
    let repo = Repo::empty();
    repo.write(CASES, cases)
        .write(PROMPT, "Name the queue.\n")
        .write("package.json", "{\"name\": \"app\"}");
    repo.commit("Start");
    repo
}

#[test]
fn it_leaves_the_cases_alone_and_check_passes_after_it() {
    let repo = with_cases(&bare(0..40));
    let ran = repo.heldout(&["init", "--owner", "@acme/evals"]);
    ran.exits(0)
        .says("held out 10")
        .says("weaker held-out set")
        .says("too small")
        .says("check` passes");
    assert_eq!(repo.read(CASES), bare(0..40));
    assert!(repo.read(".github/workflows/heldout.yml").contains("merge_group"));
    repo.check().finds(&[]);

    let lock = repo.commit("Adopt").read("heldout.lock");
    assert!((0..40).all(|seed| !lock.contains(&invented(seed)[..13])));
    repo.heldout(&["init", "--owner", "@acme/evals"]).exits(0).says("Kept");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_split_is_balanced_and_does_not_depend_on_the_order_of_rows() {
    let label = |seed: u64| if seed < 8 { "fraud" } else { "fine" };
    let rows: Vec<_> =
        (0..160).map(|seed| json!({"input": invented(seed), "label": label(seed)})).collect();
    let held = [rows.clone(), rows.into_iter().rev().collect()].map(|rows| {
        let repo = with_cases(&jsonl(&rows));
        repo.heldout(&["init"]).exits(0);
        assert!(repo.read("heldout.toml").contains("positive = \"fraud\"\nmetrics = { precision"));
        inputs(&repo, "held-out")
    });
    assert_eq!(held[0], held[1]);
    assert_eq!(held[0].len(), 40);
    assert_eq!((0..8).filter(|&seed| held[0].contains(&invented(seed))).count(), 2);
}

#[test]
fn groups_near_copies_and_behaviour_tests_stay_on_one_side() {
    let case =
        |n: u64, input: String| json!({"id": format!("K-{n:03}"), "input": input, "expected": "a"});
    let pair = |n: u64| -> [Value; 2] {
        let [mut first, mut second] = [case(n, invented(n)), case(n + 100, invented(n + 100))];
        match n % 3 {
            0 => (first["group"], second["group"]) = (n.into(), n.into()),
            1 => second["input"] = format!("{} now", invented(n)).into(),
            _ => second["same_as"] = first["id"].clone(),
        }
        [first, second]
    };
    let repo = with_cases(&jsonl(&(0..36).flat_map(pair).collect::<Vec<_>>()));
    repo.heldout(&["init", "--owner", "@a"]).exits(0);
    let held = inputs(&repo, "held-out");
    assert_eq!(held.len(), 18);
    for [first, second] in (0..36).map(pair) {
        let is_held = |case: &Value| held.contains(case["input"].as_str().unwrap());
        assert_eq!(is_held(&first), is_held(&second), "{}", first["id"]);
    }
    repo.check().finds(&[]);
}

#[test]
fn a_case_in_a_prompt_stays_open_and_is_traced_to_its_commit() {
    let repo = with_cases(&bare(0..24));
    repo.append(PROMPT, &(0..16).map(|seed| invented(seed) + "\n\n").collect::<String>())
        .commit("Add examples");
    let commit = repo.git(&["rev-parse", "--short=7", "HEAD"]);
    repo.commit("Later")
        .heldout(&["init"])
        .exits(0)
        .says("prompts/system.md:2")
        .says(&commit)
        .says("check` passes");
    let held = inputs(&repo, "held-out");
    assert!(held.len() == 6 && (0..16).all(|seed| !held.contains(&invented(seed))));
}

#[test]
fn results_and_second_copies_are_excluded_but_never_a_training_file() {
    let repo = with_cases(&bare(0..24));
    let rows = |row: fn(String) -> Value, count| {
        jsonl(&(0..count).map(invented).map(row).collect::<Vec<_>>())
    };
    let chat = |text| json!({"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "a"}]});
    repo.write(
        "evals/last.jsonl",
        rows(|input| json!({"input": input, "output": "a", "pass": true}), 24),
    );
    repo.write(
        "backup/cases.csv",
        (0..24).fold("input,expected\n".to_owned(), |csv, n| csv + &invented(n) + ",a\n"),
    );
    repo.write("data/v2.jsonl", rows(chat, 14));
    repo.heldout(&["init"])
        .exits(0)
        .says("Excluded `evals/last.jsonl`")
        .says("Excluded `backup/cases.csv`")
        .says("check` passes");
    assert!(!repo.read("heldout.toml").contains("data/v2.jsonl"));
    assert_eq!(repo.check()["sets"].as_array().unwrap().len(), 1);
}

#[test]
fn when_a_training_file_has_every_case_it_says_why_check_fails() {
    let repo = with_cases(&bare(0..20));
    repo.write("data/train.jsonl", bare(0..20));
    repo.heldout(&["init"])
        .exits(0)
        .says("does not pass yet")
        .says("heldout rotate --from FILE")
        .never_says("Excluded");
}

#[test]
fn mark_writes_the_same_split_into_the_files() {
    let [plain, marked] = [&["init"][..], &["init", "--mark"]].map(|args| {
        let repo = with_cases(&bare(0..20));
        repo.heldout(args).exits(0);
        (repo.check().set()["hash"].clone(), repo.read(CASES).matches("held-out").count())
    });
    assert_eq!(plain.0, marked.0);
    assert_eq!((plain.1, marked.1), (0, 5));
}

#[test]
fn files_named_after_splits_are_one_set_and_other_files_are_sets_of_their_own() {
    let repo = with_cases(&bare(0..20));
    repo.write("evals/tone/dev.jsonl", bare(20..30)).write("evals/tone/test.jsonl", bare(30..35));
    repo.write("evals/tone/rubric.md", "Be kind.").write(".gitattributes", "*.bin filter=lfs\n");
    repo.heldout(&["init"]).exits(0);
    let report = repo.check();
    assert_eq!(
        (&report["sets"][1]["name"], &report["sets"][1]["cases"]["held-out"]),
        (&json!("tone"), &json!(5))
    );
    assert!(repo.read("heldout.toml").contains("\ngraders = [\"evals/tone/rubric.md\"]"));
    assert!(repo.read(".github/workflows/heldout.yml").contains("lfs: true"));
}

#[test]
fn unusual_columns_are_listed_and_can_be_named() {
    let repo = Repo::empty();
    repo.write(
        "tickets.csv",
        (0..12).fold("first,second,queue\n".to_owned(), |csv, n| {
            csv + &format!("{},{},billing\n", invented(n), invented(n + 50))
        }),
    );
    repo.heldout(&["init"]).exits(2).says("heldout init FILE");
    repo.heldout(&["init", "tickets.csv"])
        .exits(2)
        .says("any of `first`, `second`")
        .says("--field");
    assert!(!repo.path("heldout.toml").exists());
    repo.heldout(&[
        "init",
        "tickets.csv",
        "--field",
        "input=first,second",
        "--field",
        "expected=queue",
    ])
    .exits(0);
    assert_eq!(repo.check().set()["cases"]["held-out"], 3);
}

#[test]
fn owners_are_added_to_the_file_that_github_reads() {
    let repo = with_cases(&bare(0..20));
    repo.write("CODEOWNERS", "*.rs @rust").heldout(&["init", "--owner", "@evals"]).exits(0);
    assert!(repo.read("CODEOWNERS").starts_with("*.rs @rust\n"));
    repo.check().finds(&[]);
}

#[test]
fn a_harnesss_log_is_neither_the_set_nor_training_data_whatever_its_name() {
    let rows = |more: Value| {
        let row = |n| {
            let mut row = json!({"name": id(n), "inputs": ticket(n), "expected_output": label(n)});
            row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            row
        };
        (1..=20).map(row).collect::<Vec<_>>()
    };
    let graded = json!({"output": "billing", "assertions": {"right": {"value": true}}});
    let chat = |seed| json!({"messages": [{"role": "user", "content": invented(seed)}, {"role": "assistant", "content": "Yes."}]});
    let repo = Repo::empty();
    repo.write("evals/support.json", json!({"cases": rows(json!({}))}).to_string())
        .write("evals/new.json", json!({"cases": rows(graded), "failures": []}).to_string())
        .write("evals/chat.jsonl", jsonl(&(1..9).map(chat).collect::<Vec<_>>()));
    repo.heldout(&["init"]).exits(0).says("`heldout check` passes");
    let policy = repo.read("heldout.toml");
    assert!(policy.contains("cases = [\"evals/support.json\"]"), "{policy}");
    assert!(
        policy.contains("\"evals/new.json\", # results") && !policy.contains("chat"),
        "{policy}"
    );
}

#[test]
fn examples_are_the_set_if_nothing_else_is_and_a_script_in_node_is_proposed() {
    let repo = Repo::empty();
    repo.write("evals/examples.jsonl", bare(0..40)).write("evals/go.mjs", "read('examples.jsonl')");
    repo.heldout(&["init"]).exits(0).says("40 cases in `evals/examples.jsonl`");
    assert!(repo.read("heldout.toml").contains("node evals/go.mjs"));
}

#[test]
fn a_lock_that_git_ignores_is_pointed_out() {
    let repo = with_cases(&bare(0..40));
    repo.write(".gitignore", "*.lock\n");
    for command in ["init", "bump"] {
        repo.heldout(&[command]).exits(0).says("git add --force heldout.lock");
    }
    repo.git(&["add", "--force", "heldout.lock"]);
    repo.heldout(&["bump"]).exits(0).never_says("--force");
}

#[test]
fn examples_in_a_shared_system_prompt_stay_open_and_tie_no_other_case() {
    let system =
        format!("Route these as shown. {}", Vec::from_iter((0..3).map(invented)).join(" "));
    let chats = |ending: &str| {
        let user = |seed| json!({"role": "user", "content": invented(seed) + ending});
        let chat = |seed| json!({"input": [{"role": "system", "content": system}, user(seed)]});
        jsonl(&Vec::from_iter((0..60).map(chat)))
    };
    let repo = with_cases(&chats(""));
    repo.heldout(&["init"]).exits(0).says("held out 15").says("check` passes");
    repo.commit("Adopt").branch("edit").write(CASES, chats(" Thanks"));
    repo.heldout(&["bump"]).exits(0).says("60 edited").says("15 of 60 held out");
}

#[test]
fn the_policy_names_the_script_and_all_that_could_be_watched_and_init_the_fields_left() {
    let case = |seed| json!({"ref": seed, "question": invented(seed), "team": "billing"});
    let repo = with_cases(&jsonl(&Vec::from_iter((0..20).map(case))));
    repo.write("evaluate.py", "open('evals/cases.jsonl')")
        .write("provider.cjs", "")
        .write("README.md", "")
        .write(".prompts/a.md", "")
        .write("license_check/a.py", "");
    repo.heldout(&["init"]).exits(0).says(
        "Took `ref` as id, `question` as input. No field was taken as `expected`. If one of `team`",
    );
    let policy = repo.read("heldout.toml");
    assert!(
        policy.contains("\n# graders = [\"evaluate.py\"]") && policy.contains("python evaluate.py"),
        "{policy}"
    );
    let watch =
        r#"watch = ["evaluate.py", "license_check", "prompts", "provider.cjs", "!**/e2e/**""#;
    assert!(policy.contains(watch), "{policy}");
}

#[test]
fn it_prints_one_screen_that_ends_in_the_next_step() {
    let repo = Repo::empty();
    let mut prompt = String::new();
    for set in 0..40 {
        let case = |n| json!({"entry": invented(100 * set + n), "expected": "a", "split": "x"});
        let cases = jsonl(&Vec::from_iter((0..8).map(case)));
        repo.write(&format!("evals/{set}/cases.jsonl"), cases)
            .write(&format!("evals/{set}/more_cases.jsonl"), "{oops}\n")
            .write(&format!("evals/{set}/results.txt"), invented(100 * set + 1));
        prompt += &(invented(100 * set) + "\n\n");
    }
    repo.write(PROMPT, prompt).write(".claude/settings.json", "{}").write(".gitignore", "*.lock\n");
    repo.commit("Start");
    for args in [&["init"][..], &["init", "--seal", "--agents", "--owner", "@a"], &["init"]] {
        let ran = repo.heldout(args);
        let lines = Vec::from_iter(ran.exits(0).stdout.lines().chain(ran.stderr.lines()));
        assert!(lines.len() <= 30 && lines[lines.len() - 1].contains("Next: "), "{lines:#?}");
    }

    let repo = Repo::empty();
    repo.write("evals/test_it.py", "@pytest.mark.parametrize('expected', [1])");
    for n in 0..20 {
        repo.write(&format!("evals/{n}_cases.jsonl"), "{oops}\n");
    }
    let ran = repo.heldout(&["init"]);
    let lines = Vec::from_iter(ran.exits(2).stderr.lines());
    assert!(lines.len() <= 30 && lines[lines.len() - 1].starts_with("heldout init"), "{lines:#?}");
}

/// Held-out answers are searched for too, so the split changes which phrases count as common.
#[test]
fn a_case_that_only_the_drawn_split_shows_to_be_in_a_prompt_stays_open() {
    let case = |n: u64| {
        let others = Vec::from_iter((1..=6).map(|next| invented((n + next) % 40))).join(", and ");
        let answer =
            format!("{} {others} {}{}", invented(n + 100), invented(n + 200), invented(n + 300));
        json!({"question": format!("Tell me about {} under the plan", invented(n)), "answer": answer})
    };
    let repo = with_cases(&jsonl(&Vec::from_iter((0..40).map(case))));
    repo.write(
        PROMPT,
        String::from_iter((0..20).map(|n| format!("We cover {}.\n\n", invented(n)))),
    );
    repo.heldout(&["init"]).exits(0).says("check` passes").never_says("afresh");
    assert_eq!(repo.check()["verdict"], "pass");
}

#[test]
fn the_attributes_that_macos_keeps_beside_a_file_do_not_block() {
    let repo = with_cases(&bare(0..20));
    repo.write(
        "cache/._config.json",
        [&b"\0\x05\x16\x07\0\x02\0\0Mac OS X"[..], &[0; 200]].concat(),
    );
    repo.heldout(&["init"]).exits(0).says("check` passes");
}
