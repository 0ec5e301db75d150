//! What `init` sets aside so that cases are left to hold out, and what it must not.

use serde_json::json;

use super::{others, plain, rows};
use crate::support::*;

#[cfg(unix)]
#[test]
fn a_link_to_an_uncommitted_folder_is_excluded_but_not_one_to_missing_data() {
    for (target, passes) in [("../pages", true), ("../.cache/5f2a", false), ("/mnt/pages", false)] {
        let repo = Repo::empty();
        repo.write(CASES, plain()).write("app/main.py", "");
        std::os::unix::fs::symlink(target, repo.path("app/pages")).unwrap();
        repo.commit("Start").heldout(&["init"]).exits(0).says("app/pages");
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{target}");
    }
}

#[test]
fn the_script_that_wrote_the_set_and_a_page_that_lists_it_leave_cases_to_hold_out() {
    let listed = String::from_iter((1..=12).map(|n| format!("\"{}\",\n", ticket(n))));
    for (file, reader, passes) in [
        ("tools/build.py", "", true),
        ("notebooks/rag_evaluation.ipynb", "", true),
        ("QUESTIONS.md", "", true),
        ("evals/review.md", "", true),
        ("QUESTIONS.md", "ask(open('QUESTIONS.md'))", false),
        ("FAQ.md", "", false),
        ("evals/vault/wiki/refunds.md", "", false),
        ("src/router.py", "", false),
        ("src/run_agent.py", "", false),
        ("scripts/run_evaluation.py", "", true),
        ("scripts/build_finetune.py", "", false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, plain())
            .write(file, format!("{listed}\n'{CASES}'"))
            .write("app.py", reader);
        repo.commit("Start").heldout(&["init"]).exits(0).says(file);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{file} {reader}");
    }
    for (folder, passes) in [("data/tickets", true), ("data/kb", false)] {
        let repo = Repo::empty();
        for n in 1..=12 {
            repo.write(&format!("{folder}/{}.json", id(n)), json!({"body": ticket(n)}).to_string());
        }
        repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK"}))));
        repo.commit("Start").heldout(&["init"]).exits(0).says(folder);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{folder}");
    }
}

#[test]
fn what_only_holds_or_writes_the_case_file_does_not_make_every_case_seen() {
    let script = format!("write('cases.jsonl', [{}])", plain());
    let archive = |member: &str| zip(&[(member, plain().as_bytes())]);
    for (file, bytes, is_set_aside) in [
        ("project.zip", archive(&format!("project/{CASES}")), true),
        ("project.zip", archive(&format!("project/{CASES}").replace('/', "\\")), true),
        ("project.zip", archive("data/train.jsonl"), false),
        ("project.zip", archive("data/cases.jsonl"), false),
        ("scripts/make_demo_assets.py", script.clone().into_bytes(), true),
        ("scripts/make_prompts.py", script.clone().into_bytes(), false),
        ("scripts/make_training_data.py", script.into_bytes(), false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, plain()).write(file, bytes).commit("Add").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", is_set_aside, "{file}");
    }
}

#[test]
fn neither_a_script_with_the_ids_nor_a_file_among_excluded_results_makes_a_case_seen() {
    let cases = jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"})));
    let results = jsonl(&rows(&json!({"id": "ID", "question": "ASK", "pass": true})));
    let ids = json!(rows(&json!({"example_id": "ID", "refused": false}))).to_string();
    for others in [
        &[("scripts/generate_prompts.py", &cases)][..],
        &[("data/runs/a/answers.jsonl", &results), ("data/runs/a/per_example.json", &ids)],
    ] {
        let repo = Repo::empty();
        repo.write(CASES, &cases).write("specs/add-an-evaluation-framework/tasks.md", "- Do it");
        for (file, text) in others {
            repo.write(file, text);
        }
        repo.commit("Add").heldout(&["init"]).says("held out 3").says("`heldout check` passes");
    }
}

#[test]
fn a_file_made_from_the_set_leaves_cases_to_hold_out_unless_a_model_may_read_it() {
    let page = String::from_iter((1..=12).map(|n| format!("<p>{}: {}</p>\n", id(n), ticket(n))));
    let inputs = jsonl(&rows(&json!({"id": "ID", "question": "ASK"})));
    for (file, text, reader, passes) in [
        ("site/board.html", &page, "", true),
        ("out/20260621_125119.html", &page, "", true),
        ("site/board.html", &page, "ask(open('site/board.html'))", false),
        ("site/memory_20260621_125119.html", &page, "", false),
        ("data/batch.jsonl", &inputs, "", true),
        ("data/batch.jsonl", &inputs, "index('data/batch.jsonl')", false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"}))))
            .write(file, text)
            .write("app.py", reader);
        repo.commit("Start").heldout(&["init"]).exits(0).says(file);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{file} {reader}");
    }
}

#[test]
fn the_runs_of_a_skills_evals_are_results_but_a_skill_of_that_name_is_not() {
    let listed = Vec::from_iter((1..=12).map(ticket)).join("\n");
    for (file, passes) in [("iteration-1/prompt.txt", true), ("SKILL.md", false)] {
        let repo = Repo::empty();
        repo.write("skills/mail/SKILL.md", "Write mail.")
            .write("skills/mail/evals/evals.jsonl", plain())
            .write(&format!("skills/mail-workspace/{file}"), &listed)
            .write("skills/mail-workspace/v1/evals/evals.jsonl", jsonl(&others(100)));
        repo.commit("Start").heldout(&["init"]).exits(0);
        let report = repo.check();
        assert_eq!(report["verdict"] == "pass", passes, "{file}");
        assert_eq!(report["sets"].as_array().unwrap().len() == 1, passes, "{file}");
    }
}

#[test]
fn a_list_of_the_ids_leaves_cases_to_hold_out_unless_it_is_in_a_prompt() {
    let listed = String::from_iter((1..=12).map(|n| format!("- {}: done\n", id(n))));
    let page = |file: &str| vec![(file.to_owned(), listed.clone())];
    let record = |n| (format!("evals/judged/{n}.json"), json!({"of": id(n)}).to_string());
    for (others, passes) in [
        (page("docs/status.md"), true),
        ((1..=12).map(record).collect(), true),
        (page("docs/system_prompt.md"), false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK"}))))
            .write("app.py", "embed(open('docs/'))");
        for (file, text) in &others {
            repo.write(file, text);
        }
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{}", others[0].0);
    }
}

#[test]
fn a_store_of_scored_answers_is_not_taken_for_results() {
    let scored = jsonl(&rows(&json!({"id": "ID", "question": "ASK", "answer": "a", "score": 1})));
    for (file, reader, passes) in [
        ("data/tuesday.jsonl", "", true),
        ("data/tuesday.jsonl", "index('data/tuesday.jsonl')", false),
        ("data/support_knowledge.jsonl", "", false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"}))))
            .write(file, &scored)
            .write("app.py", reader);
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{file} {reader}");
    }
}

#[test]
fn later_runs_of_a_skills_evals_block_nothing() {
    let repo = Repo::empty();
    let evals = rows(&json!({"id": "ID", "prompt": "ASK", "expected_output": "A polite reply."}));
    repo.write("skills/mail/SKILL.md", "Write mail.")
        .write("skills/mail/evals/evals.json", json!({"evals": evals}).to_string());
    repo.commit("Start").heldout(&["init"]).exits(0);
    let listed = Vec::from_iter((1..=12).map(ticket)).join("\n");
    repo.commit("Adopt").write("skills/mail-workspace/iteration-1/prompt.txt", &listed);
    repo.heldout(&["check"]).exits(0);
    repo.write("skills/mail-workspace/SKILL.md", &listed).heldout(&["check"]).exits(1);
}

#[test]
fn a_list_of_the_questions_at_the_top_is_for_people_unless_code_reads_it() {
    for (reader, passes) in [("", true), ("prompt = open('MANUAL.txt').read()", false)] {
        let repo = Repo::empty();
        repo.write(CASES, plain()).write("app.py", reader);
        repo.write("MANUAL.txt", Vec::from_iter((1..=12).map(ticket)).join("\n"));
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{reader}");
    }
}

#[test]
fn a_copy_is_for_people_unless_it_may_reach_a_model() {
    let listed = String::from_iter((1..=12).map(|n| format!("\"{}\",\n", ticket(n))));
    for (file, start, reader, passes) in [
        ("web/Chat.tsx", "", "", true),
        ("web/Chat.tsx", "import OpenAI from 'openai'", "", false),
        ("page.py", "import streamlit", "", true),
        ("page.py", "import streamlit\nSYSTEM_PROMPT = [", "", false),
        ("scripts/smoke.py", "", "", true),
        ("scripts/smoke.py", "'You are a router.'", "", false),
        ("scripts/classify.py", "post(url, prompt=", "", false),
        ("scripts/seed_kb.py", "", "", false),
        ("findings.md", "", "\"\"\"Routes. See findings.md for why.\"\"\"", true),
        ("evals/dump.txt", "", "", true),
        (".claude/audits/may.md", "", "", true),
        (".claude/agents/router.md", "", "", false),
        (".claude/notes/may.md", "", "read('.claude/notes')", false),
        ("sheets/tickets.yaml", "", "", true),
        ("sheets/tickets.yaml", "", "index(glob('sheets/*.yaml'))", false),
        ("scraped/20260621_125119.yaml", "", "index(glob('scraped/*.yaml'))", false),
        ("data/memory.yaml", "", "", false),
        ("handbook/refunds.md", "", "", false),
        ("data/responses.yaml", "", "reply(DATA / 'responses.yaml')", false),
        ("evals/docs/tickets.yaml", "", "", false),
        (".index/tickets.bin", &"\0\u{1}".repeat(200), "", false),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, plain())
            .write(file, format!("{start}\n{listed}"))
            .write("app.py", reader);
        repo.commit("Start").heldout(&["init"]).exits(0).says(file);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{file} {start} {reader}");
    }
}

#[test]
fn nothing_is_set_aside_while_enough_cases_are_unseen() {
    let repo = Repo::empty();
    repo.write(CASES, plain()).write("web/Chat.tsx", format!("'{}'", ticket(1)));
    repo.commit("Start").heldout(&["init"]).exits(0).says("`heldout check` passes");
    assert!(!repo.read("heldout.toml").contains("Chat.tsx"));
}

#[test]
fn rows_that_are_marked_for_training_stay_in_the_scan() {
    for (split, passes) in [("spare", true), ("train", false)] {
        let marked = rows(&json!({"id": "ID", "question": "ASK", "pass": true, "split": split}));
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"}))))
            .write("data/routes.jsonl", jsonl(&marked));
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{split}");
    }
}

#[cfg(unix)]
#[test]
fn what_a_tool_or_an_editor_left_behind_blocks_nothing() {
    let repo = Repo::empty();
    repo.write(CASES, plain()).write(".notes.txt.swp", [0, 1, 2, 3].repeat(100));
    repo.write("app/.direnv/profile.rc", "");
    std::os::unix::fs::symlink("/nix/store/5f2a", repo.path("app/.direnv/profile")).unwrap();
    repo.commit("Start").heldout(&["init"]).exits(0).says("`heldout check` passes");
}

#[test]
fn a_committed_backup_that_no_longer_parses_is_excluded() {
    let repo = Repo::empty();
    repo.write(CASES, plain()).write("evals/cases_org.jsonl", plain() + "{oops\n");
    repo.commit("Start").heldout(&["init"]).exits(0).says("as a second copy");
    assert_eq!(repo.check()["verdict"], "pass");
}

#[test]
fn a_page_of_a_skills_evals_is_a_copy_unless_the_skill_points_to_it() {
    for (skill, passes) in [("Write mail.", true), ("Follow evals/EVALS.md.", false)] {
        let repo = Repo::empty();
        repo.write("skills/mail/SKILL.md", skill)
            .write("skills/mail/evals/evals.jsonl", plain())
            .write("skills/mail/evals/EVALS.md", Vec::from_iter((1..=12).map(ticket)).join("\n"));
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{skill}");
    }
}

#[test]
fn what_the_eval_loads_beside_its_cases_may_be_its_corpus() {
    for (file, passes) in [("passages.yaml", false), ("last_eval.yaml", true)] {
        let listed = String::from_iter((1..=12).map(|n| format!("- text: \"{}\"\n", ticket(n))));
        let repo = Repo::empty();
        repo.write(CASES, plain())
            .write(&format!("evals/{file}"), format!("{listed}]"))
            .write("evals/run.py", format!("open('evals/{file}')"));
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", passes, "{file}");
    }
}

#[test]
fn a_copy_of_a_teams_own_held_out_case_is_not_set_aside() {
    let mut cases = rows(&json!({"question": "ASK", "truth": "OTHER", "split": "dev"}));
    cases[..4].iter_mut().for_each(|case| case["split"] = json!("test"));
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&cases)).write("scripts/route.py", format!("'{}'", ticket(1)));
    repo.commit("Start").heldout(&["init"]).exits(0).says("leak-exact");
    assert_ne!(repo.check()["verdict"], "pass");
}
