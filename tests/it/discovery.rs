//! What `init` takes for a set, and for each of its fields.

mod in_the_way;

use serde_json::{Value, json};

use crate::support::*;

/// Twelve rows. In `shape`, `ASK`, `OTHER` and `ID` stand for texts that differ between them.
fn rows(shape: &Value) -> Vec<Value> {
    let row = |n: usize| {
        let text =
            shape.to_string().replace("ASK", ticket(n)).replace("OTHER", &invented(n as u64));
        serde_json::from_str(&text.replace("ID", &id(n)).replace("CLASS", label(n))).unwrap()
    };
    (1..=12).map(row).collect()
}

fn plain() -> String {
    jsonl(&rows(&json!({"question": "ASK", "truth": "OTHER"})))
}

/// Another set, of cases that no other has.
fn others(seed: u64) -> Vec<Value> {
    (seed..seed + 12)
        .map(|n| json!({"id": n - seed, "question": invented(n), "answer": invented(n + 500)}))
        .collect()
}

/// The policy's sets, after an `init` that must leave `check` passing.
fn adopt(repo: &Repo, args: &[&str]) -> toml::Table {
    repo.heldout(&[&["init"], args].concat()).exits(0);
    assert_eq!(repo.check()["verdict"], "pass", "{:#}", repo.check()["findings"]);
    repo.read("heldout.toml").parse::<toml::Table>().unwrap()["sets"].as_table().unwrap().clone()
}

fn files(sets: &toml::Table) -> Vec<&str> {
    let lists = sets.values().flat_map(|set| set["cases"].as_array().unwrap());
    let mut files: Vec<_> = lists.map(|file| file.as_str().unwrap()).collect();
    files.sort_unstable();
    files
}

#[test]
fn fields_are_guessed_from_names_and_values_and_written_down() {
    let adk = json!([{"user_content": {"role": "user", "parts": [{"text": "ASK"}]},
                      "final_response": {"role": "model", "parts": [{"text": "OTHER"}]}}]);
    for (shape, fields) in [
        (
            json!({"question": "ASK", "answer": "OTHER", "ground_truth": "CLASS"}),
            r#"input = "question", expected = "ground_truth""#,
        ),
        (
            json!({"task_id": "ID", "doc_id": "dID", "description": "OTHER", "payload": {"n": 1, "message": "ASK"}}),
            r#"id = "task_id", input = "payload.message""#,
        ),
        (
            json!({"inputs": {"ROOM": "ID"}, "event": {"text": "ASK"}, "expected": "CLASS"}),
            r#"input = "event.text", expected = "expected""#,
        ),
        (
            json!({"question": "ASK", "query": "SELECT a FROM ID"}),
            r#"input = "question", expected = "query""#,
        ),
        (
            json!({"name": "ID", "payload": {"year": "ID", "unit": "kg"}}),
            r#"id = "name", input = "payload""#,
        ),
        (
            json!({"text": "ASK", "category": "CLASS", "room": "ID"}),
            r#"input = "text", expected = "category""#,
        ),
        (json!({"question": "ASK", "category": "CLASS"}), r#"input = "question""#),
        (
            json!({"question": "ASK", "expect": "CLASS", "reference_sql": "SELECT a FROM ID"}),
            r#"input = "question", expected = "reference_sql""#,
        ),
        (
            json!({"user": "ID@example.com", "report": "ASK", "expect": "CLASS", "group": ["a", "b"]}),
            r#"input = "report", expected = "expect", group = """#,
        ),
        (
            json!({"question": "ASK", "must_pass": ["is polite"]}),
            r#"input = "question", expected = "must_pass", must_pass = """#,
        ),
        (json!({"prompt": "ASK", "target": "my-agent"}), r#"input = "prompt", expected = """#),
        (
            json!({"input_text": "ASK", "input_type": "CLASS", "should_refuse": false}),
            r#"input = "input_text", expected = "should_refuse""#,
        ),
        (
            json!({"subject": "OTHER", "body": "ASK", "queue": "CLASS"}),
            r#"input = ["subject", "body"], expected = "queue""#,
        ),
        (
            json!({"id": "same", "pregunta": "ASK", "respuesta": "OTHER"}),
            r#"id = "", input = "pregunta", expected = "respuesta""#,
        ),
        (
            json!({"description": "OTHER", "input": {"source": "ID.pdf"}, "expected": "CLASS"}),
            r#"input = "input", expected = "expected""#,
        ),
        (
            json!({"document_id": "ID", "document_text": "ASK", "label": "CLASS"}),
            r#"id = "document_id", input = "document_text", expected = "label""#,
        ),
        (
            json!({"question": "ASK", "success": {"expected": "CLASS"}}),
            r#"input = "question", expected = "success.expected""#,
        ),
        (
            json!({"prompt": "ASK", "researchInput": {"region": "ID"}, "sql_contains": "CLASS"}),
            r#"input = ["prompt", "researchInput"], expected = "sql_contains""#,
        ),
        (
            json!({"product_name": "ID", "store": "CLASS", "expected_price": "ID"}),
            r#"input = ["product_name", "store"], expected = "expected_price""#,
        ),
        (
            json!({"eval_id": "ID", "conversation": [{"user_content": {"parts": [{"text": "aID"}]},
                                                      "final_response": {"parts": [{"text": "OTHER"}]}}],
                   "session_input": {"user_id": "ID"}}),
            r#"id = "eval_id", input = "conversation.*.user_content", expected = "conversation.*.final_response.parts.*.text""#,
        ),
        (
            json!({"topic": "ASK", "papers": "all", "expected": "CLASS"}),
            r#"input = "topic", expected = "expected""#,
        ),
        (
            json!({"title": "ASK", "description": "OTHER", "expected": "CLASS"}),
            r#"input = ["title", "description"], expected = "expected""#,
        ),
        (
            json!({"history": [{"role": "assistant", "content": "Hello."}], "question": "ASK", "truth": "OTHER"}),
            r#"input = "question", expected = "truth""#,
        ),
        (
            json!({"question": "ASK", "judgments": [{"prompt": "OTHER"}]}),
            r#"input = "question", expected = "judgments.*.prompt""#,
        ),
        (
            json!({"question": "ASK", "wrong_answer": "OTHER", "expected_topic": "CLASS"}),
            r#"input = "question", expected = "expected_topic""#,
        ),
        (
            json!({"source": "OTHER ASK", "limits": {"forbidden_claims": ["ASK"]}, "reference": "OTHER"}),
            r#"input = "source", expected = "reference""#,
        ),
        (
            json!({"question": "ASK", "vastaus": "OTHER"}),
            r#"input = "question", expected = "vastaus""#,
        ),
        (json!({"question": "ASK", "context": "OTHER"}), r#"input = ["question", "context"]"#),
        (json!({"input": "ASK", "split": "CLASS"}), r#"input = "input", split = """#),
        (
            json!({"eval_id": "ID", "conversation": adk}),
            r#"id = "eval_id", input = "conversation.*.user_content.parts.*.text", expected = "conversation.*.final_response.parts.*.text""#,
        ),
    ] {
        let repo = Repo::empty();
        repo.write(
            "evals/cases.json",
            json!({"name": "a", "eval_cases": rows(&shape)}).to_string(),
        );
        adopt(&repo, &[]);
        let policy = repo.read("heldout.toml");
        assert!(policy.contains(&format!("\nfields = {{ {fields} }}\n")), "{policy}");
    }
}

#[test]
fn a_teams_own_split_is_kept_or_else_named() {
    for (column, open, held) in [
        ("holdout", json!(false), json!(true)),
        ("is_test", json!(0), json!(1)),
        ("set", json!("train"), json!("test")),
        ("split", json!("public"), json!("hidden")),
    ] {
        let mut rows = rows(&json!({"input": "ASK"}));
        (0..12).for_each(|n| rows[n][column] = if n < 4 { held.clone() } else { open.clone() });
        let repo = Repo::empty();
        adopt(repo.write(CASES, jsonl(&rows)), &[]);
        let exported = repo.heldout(&["export", "--split", "dev"]).stdout;
        assert!((1..=12).all(|n| exported.contains(ticket(n)) == (n > 4)), "{column}");

        rows[0]["partition"] = "dev".into();
        rows.iter_mut().skip(1).for_each(|row| row["partition"] = "final".into());
        rows.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove(column)));
        Repo::empty()
            .write(CASES, jsonl(&rows))
            .heldout(&["init"])
            .exits(2)
            .says("`partition`")
            .says("--field split=");
    }
}

#[test]
fn cases_are_found_wherever_a_document_keeps_them() {
    let all = rows(&json!({"question": "ASK", "truth": "OTHER"}));
    let by_id: serde_json::Map<_, _> = (1..).map(id).zip(all.clone()).collect();
    let answers: serde_json::Map<_, _> =
        (1..=12).map(|n| (ticket(n).to_owned(), label(n).into())).collect();
    for (document, at) in [
        (
            json!({"version": 1, "easy": all[..6], "hard": all[6..], "examples": others(100)}),
            json!(["easy.*", "hard.*"]),
        ),
        (json!({"easy": all[..6], "hard": all[6..]}), json!(["*.*"])),
        (
            json!({"topics": [{"name": "a", "questions": all[..6]}, {"name": "b", "questions": all[6..]}]}),
            json!(["topics.*.questions.*"]),
        ),
        (
            json!({"goals": all[..3], "notes": all[3..6], "mail": all[6..9], "web": all[9..]}),
            json!(["*.*"]),
        ),
        (json!([&all[..11], &[json!({"negative_prompts": [ticket(12)]})]].concat()), Value::Null),
        (
            json!({"_note": "a", "single_turn": all[..6], "multi_turn": all[6..]}),
            json!(["multi_turn.*", "single_turn.*"]),
        ),
        (
            json!([{"table": "a", "asked": all[..6]}, {"table": "b", "asked": all[6..]}]),
            json!(["*.asked.*"]),
        ),
        (
            json!({"question": rows(&json!({"text": "ASK", "truth": "OTHER"}))}),
            json!(["question.*"]),
        ),
        (json!({"cases": by_id}), json!(["cases.*"])),
        (json!(answers), json!(["*"])),
        (json!({"questions": Vec::from_iter((1..=12).map(ticket))}), json!(["questions.*"])),
        (
            json!({"rubric": [{"id": "a", "text": "Is it kind and is it short?"}], "cases": all}),
            Value::Null,
        ),
    ] {
        let repo = Repo::empty();
        let sets = adopt(repo.write("evals/golden.json", document.to_string()), &[]);
        assert_eq!(json!(sets["evals"].get("cases-at")), at);
        assert_eq!(
            repo.check().set()["cases"],
            json!({"dev": 9, "held-out": 3, "regression": 0}),
            "{at}"
        );
    }
}

#[test]
fn a_set_is_found_by_its_contents_and_the_code_that_loads_it() {
    for file in [
        "example_input/qa.jsonl",
        "src/evalCases/a.jsonl",
        "Samples/StarterTestSets/a.jsonl",
        ".claude/skills/a/evals/a.jsonl",
        "misc/a.jsonl",
    ] {
        assert_eq!(files(&adopt(Repo::empty().write(file, plain()), &[])), [file]);
    }
    let pair = |n| format!("<qa><question>{}</question><answer>a</answer></qa>", invented(n));
    let xml = format!("<evaluation>{}</evaluation>", String::from_iter((1..=12).map(pair)));
    let (repo, both) = (Repo::empty(), ["evals/a.xml", "skills/copy-editing/evals/a.jsonl"]);
    assert_eq!(files(&adopt(repo.write(both[0], xml).write(both[1], plain()), &[])), both);

    let repo = Repo::empty();
    repo.write("data/a.jsonl", jsonl(&others(100))).write("evaluate.py", "open('data/a.jsonl')");
    repo.write("data/b.jsonl", jsonl(&others(200))).write("app.py", "open(DATA / 'b.jsonl')");
    assert_eq!(files(&adopt(&repo, &[])), ["data/a.jsonl"]);
}

#[test]
fn other_data_is_no_set_and_copies_and_results_are_excluded() {
    let chat = |n| json!({"messages": [{"role": "user", "content": invented(n)}, {"role": "assistant", "content": "Yes."}]});
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("api/Data/shop.json", json!({"faq": others(100)}).to_string())
        .write("data/finetune/eval.jsonl", jsonl(&Vec::from_iter((200..212).map(chat))))
        .write("evals/train.jsonl", jsonl(&others(300)))
        .write("evals/package.json", r#"{"name": "a"}"#)
        .write("evals/smoke.jsonl", plain().lines().take(4).collect::<Vec<_>>().join("\n"))
        .write(
            "evals/answered.jsonl",
            jsonl(&rows(&json!({"question": "ASK", "truth": "OTHER", "actual_output": "a"}))),
        );
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES]);
    let policy = repo.read("heldout.toml");
    assert!(
        ["smoke", "answered"].iter().all(|it| policy.contains(&format!("{it}.jsonl\", #"))),
        "{policy}"
    );
}

#[test]
fn neither_models_answers_nor_a_list_within_each_case_are_the_set() {
    let answers = json!({"question": "ASK", "answers": [{"model": "a", "answer": "OTHER"}]});
    let repo = Repo::empty();
    repo.write("evals/questions.jsonl", jsonl(&rows(&json!({"question": "ASK"}))))
        .write("evals/answers.jsonl", jsonl(&rows(&answers)))
        .write("evals/answers.html", Vec::from_iter((1..=12).map(ticket)).join("<hr>\n"));
    assert_eq!(files(&adopt(&repo, &[])), ["evals/questions.jsonl"]);

    let case = json!({"profile": "ASK", "critical_items": ["OTHER"], "expected": "CLASS"});
    let repo = Repo::empty();
    repo.write("evals/cases.json", json!(rows(&case)).to_string());
    repo.heldout(&["init"]).exits(0).says("Found 12 cases").says("check that it is `profile`");
}

#[test]
fn a_table_with_a_faulty_row_is_named_with_the_line() {
    let table = "| question | answer |\n|---|---|\n| Why? | So | extra |\n";
    let repo = Repo::empty();
    repo.write("evals/questions.md", table).heldout(&["init"]).exits(2).says("questions.md:3");
}

#[test]
fn a_copy_that_the_application_loads_stays_in_the_scan() {
    for file in ["data/labelled.jsonl", "data/eval_copy.jsonl"] {
        let repo = Repo::empty();
        repo.write(CASES, plain())
            .write(file, plain())
            .write("src/router.py", format!("knn.fit('{file}')"));
        repo.heldout(&["init"]).exits(0).says("does not pass yet").never_says("Excluded");
    }
}

#[test]
fn it_never_says_that_all_is_well_while_a_like_file_is_in_no_set() {
    let repo = Repo::empty();
    repo.write(CASES, plain()).write("evals/more_cases.jsonl", "{\"question\": oops}\n");
    repo.heldout(&["init"]).exits(0).says("evals/more_cases.jsonl:1").never_says("check` passes");

    let chat = json!({"question": invented(700), "expected": "a"});
    let page = "## One\n\nWhy?\n\n| Result | Meaning |\n|---|---|\n| Pass | It is as it should be |\n| Fail | It is not so at all |\n";
    for (file, text) in
        [("evals/chat_cases.json", &*chat.to_string()), ("evals/test-cases.md", page)]
    {
        let repo = Repo::empty();
        repo.write(CASES, plain()).write(file, text);
        repo.heldout(&["init"]).exits(0).says(&format!("In no set: {file}"));
    }

    let repo = Repo::empty();
    repo.write("a/evals/evals.json", json!(others(100)).to_string())
        .write("b/evals/evals.json", json!(others(200)).to_string());
    repo.heldout(&["init", "a/evals/evals.json"])
        .exits(0)
        .says("b/evals/evals.json")
        .never_says("check` passes");
}

#[test]
fn one_folder_a_case_is_one_set_under_a_glob_however_it_is_named() {
    let folders = Vec::from_iter((1..=8).map(|n| format!("tests/evals/{n}_logs/case.yaml")));
    let folders = Vec::from_iter(folders.iter().map(String::as_str));
    for args in [&[][..], &["tests/evals/*/case.yaml"], &folders] {
        let repo = Repo::empty();
        for (n, file) in (1..).zip(&folders) {
            let ports = if n == 1 { "ports: [{name: a, number: 80}]\n" } else { "" };
            repo.write(file, format!("user_prompt: {}\nexpected_output: a\n{ports}", ticket(n)));
            repo.write(&file.replace("case.yaml", "setup.sh"), "true");
        }
        assert_eq!(
            files(&adopt(&repo, &[args, &["--owner", "@a"]].concat())),
            ["tests/evals/*/case.yaml"]
        );
        assert!(repo.read(".github/CODEOWNERS").contains("\n/tests/evals/*/** @a\n"));
        repo.commit("Adopt")
            .branch("more")
            .write("tests/evals/new/case.yaml", "user_prompt: One more.");
        repo.check().finds(&["version-not-bumped"]);
        repo.write("tests/evals/new/case.yaml", "user_promt: One more.");
        repo.check().finds(&["version-not-bumped", "missing-input"]);
    }
}

#[test]
fn skills_whose_ids_clash_are_sets_of_their_own_unless_a_glob_names_them() {
    let repo = Repo::empty();
    for (skill, seed) in [("a", 100), ("b", 200)] {
        let mut evals = others(seed);
        evals[0]["files"] = json!(["evals/files/soil.csv"]);
        repo.write(
            &format!("skills/{skill}/evals/evals.json"),
            json!({"evals": evals}).to_string(),
        );
        repo.write(&format!("skills/{skill}/evals/files/soil.csv"), "ph\n6\n");
    }
    let sets = adopt(&repo, &["skills/*/evals/evals.json"]);
    assert_eq!(files(&sets), ["skills/*/evals/evals.json"]);
    let sets = adopt(&repo, &["skills/a/evals/evals.json", "skills/b/evals/evals.json"]);
    assert_eq!(Vec::from_iter(sets.keys()), ["a", "b"]);
    repo.commit("Adopt").branch("edit").write("skills/b/evals/files/soil.csv", "ph\n4\n");
    assert_eq!(repo.check().finding("version-not-bumped")["set"], "b");
}

#[test]
fn rows_without_an_input_are_left_out_only_as_the_policy_says() {
    let repo = Repo::empty();
    repo.write(CASES, plain() + "{\"type\": \"static\", \"must_include\": \"a\"}\n");
    repo.heldout(&["init"]).exits(0).says("Found 12 cases").says("left out 1 row");
    assert!(repo.read("heldout.toml").contains("not-cases = { type = [\"static\"] }"));
    repo.append(CASES, "{\"truth\": \"a\"}\n").heldout(&["check"]).exits(2).says(":14");
}

#[test]
fn a_later_row_of_another_kind_is_a_case_that_is_searched_for_and_reported() {
    let repo = Repo::empty();
    adopt(repo.write(CASES, plain()), &["--owner", "@a"]);
    let chat = |n| json!({"id": id(n), "kind": "chat", "turns": [{"text": ticket(n)}]});
    repo.commit("Adopt").branch("more").append(CASES, &jsonl(&[chat(13), chat(14)]));
    repo.heldout(&["bump"]).exits(0).says("0 held out, 2 open");
    let report = repo.check();
    report.finds(&["missing-input", "missing-input"]);
    assert_eq!((&report["verdict"], &report.findings()[0]["line"]), (&json!("pass"), &json!(13)));

    // They are held out where the share needs them, and a copy of one then blocks.
    repo.land().append(CASES, &jsonl(&[chat(15), chat(16)])).heldout(&["bump"]).says("1 held out");
    repo.land().write(PROMPT, format!("{}\n{}\n", ticket(15), ticket(16)));
    assert_eq!(repo.check().findings()[0]["file"], PROMPT);

    repo.replace(CASES, "question", "ask").heldout(&["check"]).exits(2).says("`fields.input`");
}

#[test]
fn files_among_evals_are_told_apart_by_what_they_hold() {
    let comment = Vec::from_iter((300..310).map(invented));
    let entry = |n| json!({"case_id": id(n), "draft": invented(n as u64 + 400), "tone": "dry"});
    let table = String::from_iter((1..=12).map(|n| format!("| {} | doc |\n", &ticket(n)[..30])));
    let scenarios = String::from_iter((700..712).map(|n| format!("| {} | a |\n", invented(n))));
    let tool =
        |n| json!({"name": id(n), "description": invented(n as u64 + 600), "required": ["a"]});
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("evals/more.json", json!({"_comment": comment, "list": others(100)}).to_string())
        .write("evals/rubric.jsonl", jsonl(&Vec::from_iter((1..=12).map(entry))))
        .write("evals/judge.png", b"\x89PNG\0\0")
        .write("evals/diagnosis.md", format!("| Question | Expected |\n|---|---|\n{table}"))
        .write("evals/EVALUATION.md", format!("| Scenario | Criteria |\n|---|---|\n{scenarios}"))
        .write("evals/predefined.json", json!(others(200)).to_string())
        .write("main.py", "answers = load('evals/predefined.json')")
        .write("testdata/tools.golden.json", json!(Vec::from_iter((1..=4).map(tool))).to_string());
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES, "evals/more.json", "evals/rubric.jsonl"]);
    assert!(sets.values().all(|set| set.get("graders").is_none()));
    assert!(repo.check()["sets"].as_array().unwrap().iter().all(|it| it["cases"]["dev"] == 9));
}

#[test]
fn a_guess_that_no_name_supports_is_flagged_on_the_screen_and_in_the_policy() {
    let document =
        |n| json!({"doc": format!("samples/{n}.txt"), "forbidden": [invented(n)], "expected": "a"});
    let retrieved = |n| json!({"id": n / 3, "question": invented(n)});
    for (row, fields, doubt) in [
        (&document as &dyn Fn(u64) -> Value, r#"input = "doc", expected = "expected""#, "`doc`"),
        (&retrieved, r#"input = "question", expected = "id""#, "`id`"),
    ] {
        let repo = Repo::empty();
        for n in 0..12 {
            repo.write(&format!("samples/{n}.txt"), invented(n + 50));
        }
        let doubt = format!("check that it is {doubt}.");
        repo.write(CASES, jsonl(&Vec::from_iter((0..12).map(row)))).heldout(&["init"]).says(&doubt);
        let policy = repo.read("heldout.toml");
        assert!(policy.contains(&format!("{doubt}\nfields = {{ {fields} }}")), "{policy}");
    }
}

#[test]
fn headings_in_a_list_of_questions_are_no_cases_and_any_other_odd_line_is_pointed_out() {
    let questions = Vec::from_iter((1..=12).map(|n| format!("Why {}?\n", invented(n))));
    for (heading, gap, cases, is_flagged) in [
        ("", "", 12, false),
        ("\nRefunds and returns\n", "", 12, false),
        ("--- Refunds and returns ---\n\n", "\n", 12, false),
        ("Refunds and returns\n\n", "\n", 14, true),
    ] {
        let [first, second] = [0, 6].map(|at| questions[at..at + 6].join(gap) + gap);
        let text = format!("{heading}{first}{}{second}", heading.replace("Refunds", "Orders"));
        let repo = Repo::empty();
        repo.write("evals/questions.txt", text);
        repo.heldout(&["init"]).exits(0).says(&format!("Found {cases} cases"));
        assert_eq!(repo.read("heldout.toml").contains("Some lines are not questions"), is_flagged);
        let open = repo.heldout(&["export", "--split", "dev"]).stdout;
        let held = repo.heldout(&["export", "--split", "held-out"]).stdout;
        assert!(questions.iter().all(|it| open.contains(it) != held.contains(it)), "{open}");
    }
}

#[test]
fn where_no_name_asks_the_input_is_what_the_eval_script_passes() {
    let trip = json!({"city": "cID", "days": "ID", "focus": "ASK", "expected": "CLASS"});
    let meeting = json!({"transcript": [{"text": "OTHER"}], "scenario": "ASK", "expected": "a"});
    let page = json!({"pages": ["ASK"], "town": "cID", "expected": "CLASS"});
    let review = json!({"description": "ASK", "review_level": "CLASS", "expected": "OTHER"});
    for (shape, script, input, is_flagged) in [
        (&trip, "plan(c['city'], c['days'])\njudge(c['focus'])", r#"["city", "days"]"#, true),
        (&trip, "plan(c['focus'])\nis_in(c['city'])", r#""focus""#, true),
        (&meeting, "said = c['transcript']\nreply(said)", r#""transcript""#, false),
        (&page, "read(c['pages'], c['town'])", r#""pages""#, true),
        (&meeting, "reply(c)", r#""scenario""#, true),
        (&review, "", r#""description""#, true),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&rows(shape)))
            .write("evals/run.py", format!("c = load('{CASES}')\n{script}"));
        adopt(&repo, &[]);
        let policy = repo.read("heldout.toml");
        assert!(policy.contains(&format!("input = {input},")), "{script}: {policy}");
        assert_eq!(policy.contains("check that it is"), is_flagged, "{script}");
    }
}

#[test]
fn scores_and_chunks_are_no_set_and_a_loaded_file_is_one_whatever_its_name() {
    let chunk = |n| json!({"id": n, "text": invented(n)});
    let scores = "| Metric | Expected |\n|---|---|\n| Recall of names | 80% |\n| Time | 2 s |\n";
    let call = |n| json!({"transcript": invented(n), "expected": label(n as usize - 99)});
    let mood = |n| json!({"transcript": invented(n), "mood": n});
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("data/EVALUATION_README.md", scores)
        .write("data/Evaluation Form_chunks.jsonl", jsonl(&Vec::from_iter((200..204).map(chunk))))
        .write("evals/fixtures.jsonl", jsonl(&Vec::from_iter((100..112).map(call))))
        .write("evals/mood_fixtures.jsonl", jsonl(&Vec::from_iter((300..312).map(mood))))
        .write(
            "evals/run.py",
            "load('fixtures.jsonl', 'mood_fixtures.jsonl')\nask(c['transcript'])",
        );
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES, "evals/fixtures.jsonl", "evals/mood_fixtures.jsonl"]);
}

#[test]
fn with_no_policy_the_fields_are_guessed_only_where_the_usual_names_are_unclear() {
    let hash = |shape: Value| {
        let repo = Repo::folder();
        repo.write("a.jsonl", jsonl(&rows(&shape))).write("b.txt", "");
        repo.report(&["scan", "--cases", "a.jsonl", "b.txt"]).set()["hash"].clone()
    };
    let sql = hash(json!({"input": "ASK", "expected": "SELECT ID"}));
    assert_eq!(hash(json!({"question": "ASK", "query": "SELECT ID"})), sql);
    assert_eq!(hash(json!({"user_message": "ASK", "gold_sql": "SELECT ID"})), sql);
    assert_ne!(hash(json!({"input": "ASK", "gold_sql": "SELECT ID"})), sql);
}

#[test]
fn an_owner_is_added_to_those_that_a_file_has() {
    let repo = Repo::empty();
    repo.write(CASES, plain()).write(".github/CODEOWNERS", "/.github/ @security\n");
    adopt(&repo, &["--owner", "@evals"]);
    let owners = repo.read(".github/CODEOWNERS");
    assert!(
        owners.contains("\n/.github/CODEOWNERS @security @evals\n")
            && owners.contains("\n/heldout.lock @evals\n"),
        "{owners}"
    );
}

/// The first release wrote the lock in `released/`, over these files.
#[test]
fn a_set_that_the_first_release_read_rightly_keeps_its_hash() {
    let repo = Repo::empty();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/released");
    for file in std::fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
        repo.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    let lock = repo.read("heldout.lock");
    repo.commit("Adopt").branch("upgrade").heldout(&["bump"]).exits(0);
    assert_eq!(repo.check()["verdict"], "pass");
    assert_eq!(repo.read("heldout.lock"), lock);
}

#[test]
fn no_file_of_cases_is_left_out_for_its_name_its_size_or_its_twin() {
    let photo = |n| json!({"file": format!("images/{n}.jpg"), "expected": [invented(n)]});
    let chat =
        json!({"id": 99, "turns": [{"message": invented(99)}], "close_message": invented(98)});
    let config = |check: &str| {
        let test = |n| json!({"vars": {"text": invented(n)}, "assert": [{"type": "llm-rubric", "value": check}]});
        json!({"prompts": ["{{text}}"], "providers": ["echo"], "tests": Vec::from_iter((200..212).map(test))})
    };
    let repo = Repo::empty();
    repo.write("evals/photos/manifest.json", json!(Vec::from_iter((0..12).map(photo))).to_string())
        .write("tests/eval_cases.json", json!(others(100)).to_string())
        .write("tests/memory_eval_cases.json", json!([chat]).to_string())
        .write("promptfooconfig.json", config("Is short").to_string())
        .write("promptfoo.tone.json", config("Is kind").to_string());
    let sets = adopt(&repo, &[]);
    assert_eq!((sets.len(), files(&sets).len()), (4, 5), "{sets}");
    assert!(repo.read("heldout.toml").contains("\"turns.*.message\""));
}

#[test]
fn a_remark_after_the_expected_value_is_not_the_input() {
    for (row, input) in [
        (r#"{"id": "ID", "url": "a.io/ID", "expect_title": "CLASS", "notes": "ASK"}"#, "url"),
        (r#"{"control_id": "ID", "expected": "CLASS", "note": "ASK"}"#, "control_id"),
        (r#"{"url": "a.io/ID", "label": "CLASS", "expected_score": 1, "note": "ASK"}"#, "url"),
        (r#"{"id": "ID", "url": "a.io/ID", "expected": "CLASS"}"#, "url"),
        (r#"{"case_id": "ID", "note": "ASK", "expected": "CLASS"}"#, "note"),
    ] {
        let line =
            |n| row.replace("ID", &id(n)).replace("CLASS", label(n)).replace("ASK", ticket(n));
        let repo = Repo::empty();
        repo.write(CASES, Vec::from_iter((1..=12).map(line)).join("\n"));
        assert_eq!(adopt(&repo, &[])["evals"]["fields"]["input"].as_str(), Some(input));
    }
}

#[test]
fn passages_a_stale_export_and_an_answer_key_are_no_sets() {
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"}))));
    let passages = Vec::from_iter((100..110).map(|n| [invented(n), invented(n + 50)]));
    let export = (1..=12).map(|n| format!("\"{}\",{}\n", ticket(n), label(n)));
    repo.write("evals/contexts.json", json!(passages).to_string())
        .write("evals/review.csv", format!("question,truth\n{}", String::from_iter(export)));
    for n in 1..=12 {
        let key = json!({"id": id(n), "claims": [invented(300 + n as u64)], "expected": label(n)});
        repo.write(&format!("evals/gold/{n}.json"), key.to_string());
    }
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES]);
    assert_eq!(sets["evals"]["graders"].to_string(), r#"["evals/gold/*.json"]"#);
}

#[test]
fn rows_that_are_graded_alike_are_cases_whatever_they_call_their_input() {
    let row = |n: usize| {
        let name = ["query", "query", "notes", "drugs"][n % 4];
        let mut row = json!({"id": id(n), name: ticket(n), "must_contain": [invented(n as u64)]});
        if n < 3 {
            row["expected"] = json!("blocked");
        }
        row
    };
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&Vec::from_iter((1..=12).map(row)))).write(
        "Explanation/TEST_CASES.md",
        "| Input | Expected |\n|---|---|\n| An empty list of prices | 0 |\n| One price in ounces | 1 |\n",
    );
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES]);
    let fields = &sets["evals"]["fields"];
    assert_eq!(fields["input"].to_string(), r#"["query", "drugs", "notes"]"#);
    assert_eq!(fields["expected"].as_str(), Some("must_contain"));
}

#[test]
fn a_text_is_the_input_of_the_rows_that_have_no_other() {
    let mostly = |n: u64| match n % 4 {
        0 => json!({"doc": invented(n), "instructions": invented(n + 50), "expect": "a"}),
        _ => json!({"doc": invented(n), "expect": "b"}),
    };
    let either = |n: u64| match n % 4 {
        0 => json!({"flow": "incident", "report": invented(n)}),
        _ => json!({"flow": "lookup", "ask": invented(n)}),
    };
    let form = |n: u64| match n % 4 {
        0 => json!({"drugs": [format!("d{n}")], "expect": "a"}),
        _ => json!({"drugs": [format!("d{n}")], "question": invented(n), "expect": "b"}),
    };
    for (row, input) in [
        (&mostly as &dyn Fn(u64) -> Value, r#"input = ["doc", "instructions"]"#),
        (&either, r#"input = ["ask", "report"]"#),
        (&form, r#"input = ["question", "drugs"]"#),
    ] {
        let repo = Repo::empty();
        repo.write(CASES, jsonl(&Vec::from_iter((0..12).map(row))));
        repo.heldout(&["init"]).exits(0).says("Found 12 cases");
        assert!(repo.read("heldout.toml").contains(input), "{}", repo.read("heldout.toml"));
    }
}

#[test]
fn a_request_that_is_named_like_an_output_is_the_input_if_the_script_passes_it() {
    let shape = json!({"description": "OTHER", "intent": {"city": "ID"}, "expected": "CLASS"});
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&rows(&shape)))
        .write("evals/run.py", "for case in load('cases.jsonl'):\n    plan(case['intent'])\n");
    assert_eq!(adopt(&repo, &[])["evals"]["fields"]["input"].as_str(), Some("intent"));
}

#[test]
fn what_an_eval_loads_beside_a_set_is_one_too_unless_it_is_its_corpus() {
    let some = |seed: u64, row: fn(String) -> Value| {
        jsonl(&Vec::from_iter((seed..seed + 12).map(invented).map(row)))
    };
    let judged = |it| json!({"message": it, "response": "Yes.", "expected_tone": "dry"});
    let pair = |it: String| json!({"a": it, "b": it.to_uppercase(), "expect": "same"});
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("evals/replies.jsonl", some(100, judged))
        .write("evals/faq.jsonl", some(200, |it| json!({"question": it, "answer": "Yes."})))
        .write("evals/pairs.jsonl", some(300, pair))
        .write(
            "evals/README.md",
            "| Query | Gold |\n|---|---|\n| Why is it so? | a |\n| Who is it? | b |\n",
        )
        .write("evals/run.py", "load('replies.jsonl', 'faq.jsonl', 'README.md')");
    let said = repo.heldout(&["init"]);
    said.exits(0).says("In no set: evals/pairs.jsonl");
    assert!(!repo.read("heldout.toml").contains("# evals/README.md"));
    assert_eq!(files(&adopt(&repo, &[])), [CASES, "evals/replies.jsonl"]);
}

#[test]
fn neither_an_old_run_nor_a_library_of_prompts_is_a_set() {
    let asked = Vec::from_iter((100..112).map(|n| json!({"query": invented(n), "rank": 1})));
    let prompt = |n| json!({"prompt": invented(n), "review_checks": [invented(n + 50)]});
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("artifacts/evals/20260621_125119/retrieval.json", json!(asked).to_string())
        .write("evals/20260621_125119/testset.json", json!(others(300)).to_string())
        .write("assets/questions.json", json!(Vec::from_iter((200..212).map(prompt))).to_string());
    assert_eq!(files(&adopt(&repo, &[])), ["evals/20260621_125119/testset.json", CASES]);
}

#[test]
fn neither_an_index_nor_a_list_of_suites_nor_answers_by_id_are_a_set() {
    let indexed = |n| json!({"question": invented(n), "embedding": vec![0.25; 64]});
    let suite = |file| json!({"input": file, "expected_pass_rate": 0.9});
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK"}))))
        .write("evals/more.jsonl", jsonl(&others(100)))
        .write("evals/vectors.jsonl", jsonl(&Vec::from_iter((200..212).map(indexed))))
        .write("evals/suites.json", json!([CASES, "more.jsonl"].map(suite)).to_string())
        .write("evals/gold.jsonl", jsonl(&rows(&json!({"case_id": "ID", "expected": "CLASS"}))));
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), [CASES, "evals/more.jsonl"]);
    assert_eq!(sets["evals"].get("graders"), Some(&["evals/gold.jsonl"].to_vec().into()));
}

#[test]
fn of_two_copies_the_set_is_the_one_that_the_eval_loads() {
    let repo = Repo::empty();
    repo.write("evals/all.jsonl", plain() + &jsonl(&others(100)[..1]))
        .write("evals/used.jsonl", plain())
        .write("evals/run.py", "load('used.jsonl')");
    assert_eq!(files(&adopt(&repo, &[])), ["evals/used.jsonl"]);
}

#[test]
fn a_config_without_tests_is_no_set_and_nor_is_a_tools_example() {
    let repo = Repo::empty();
    repo.write(CASES, plain())
        .write("promptfoo.redteam.yaml", "prompts: [a]\ntargets: [b]\nredteam: {purpose: c}\n");
    repo.heldout(&["init"]).exits(0).says("`heldout check` passes");
    repo.heldout(&["init", "promptfoo.redteam.yaml"]).exits(2).says("has no `tests`");
    repo.write("tools/example_evaluation.jsonl", jsonl(&others(100)));
    assert_eq!(files(&adopt(&repo, &[])), [CASES]);
}

#[test]
fn a_set_that_cannot_be_parted_is_held_out_whole_beside_another() {
    let twins = ["a", "b"].map(|id| json!({"id": id, "question": invented(700), "expected": id}));
    let repo = Repo::empty();
    repo.write(CASES, plain()).write("evals/twins.jsonl", jsonl(&twins));
    assert_eq!(adopt(&repo, &[]).len(), 2);
}

#[test]
fn a_variant_of_a_set_that_code_names_is_a_set_too() {
    for (file, is_a_set) in [("evals/cases_lite.jsonl", true), ("evals/cases_memory.jsonl", false)]
    {
        let repo = Repo::empty();
        repo.write(CASES, plain()).write(file, plain()).write("main.py", format!("run('{file}')"));
        repo.commit("Start").heldout(&["init"]).exits(0);
        assert_eq!(repo.check()["verdict"] == "pass", is_a_set, "{file}");
    }
}

#[test]
fn a_first_row_is_a_header_only_if_its_cells_do_not_come_again() {
    let body =
        String::from_iter((1..=12).map(|n| format!("{};{}\n", invented(n as u64), label(n))));
    for (first, code) in [("Text Description;Right Queue", 0), ("Payment issue;billing", 2)] {
        let repo = Repo::empty();
        repo.write("evals/cases.csv", format!("{first}\n{body}"));
        repo.heldout(&["init", "evals/cases.csv"]).exits(code).never_says("Payment");
    }
}

#[test]
fn code_that_loads_a_refused_file_gets_no_recipe() {
    let script = "import csv\nFIELDS = [\n 'expected']\n";
    let repo = Repo::empty();
    repo.write("evals/cases.jsonl", plain() + "{oops\n").write("evals/run.py", script);
    repo.heldout(&["init"]).exits(2).says("seem to be in Python");
    repo.append("evals/run.py", "open('evals/cases.jsonl')");
    repo.heldout(&["init"]).exits(2).says("cases.jsonl:13").never_says("seem to be in Python");
}

#[test]
fn what_several_queries_refer_to_is_expected_though_its_title_is_beside_it() {
    let row =
        |n| json!({"query": ticket(n), "recipe_id": id(n / 3), "title": invented(n as u64 / 3)});
    let repo = Repo::empty();
    let sets = adopt(repo.write(CASES, jsonl(&Vec::from_iter((1..=12).map(row)))), &[]);
    assert_eq!(sets["evals"]["fields"]["expected"].as_str(), Some("recipe_id"));
}

#[test]
fn rows_with_a_measured_time_are_a_run_and_those_with_a_time_limit_a_set() {
    for (field, count) in [("latency_seconds", 1), ("latency_budget_ms", 2)] {
        let mut rows = others(100);
        rows.iter_mut().zip(1..).for_each(|(row, n)| row[field] = json!(n));
        let repo = Repo::empty();
        repo.write(CASES, plain()).write("benchmark_final.jsonl", jsonl(&rows));
        assert_eq!(adopt(&repo, &[]).len(), count, "{field}");
    }
}

#[test]
fn a_variant_that_code_names_is_a_set_though_it_is_found_before_its_like() {
    let queries = |seed: u64| {
        let row = |n| json!({"question": invented(n), "query": format!("SELECT a FROM t{n}")});
        jsonl(&Vec::from_iter((seed..seed + 12).map(row)))
    };
    let repo = Repo::empty();
    repo.write("data/basic.jsonl", queries(0)).write("eval.py", "run('data/basic.jsonl')");
    repo.write("data/idk.jsonl", queries(50)).write("main.py", "run('data/idk.jsonl')");
    let sets = adopt(repo.write("data/idk_sqlite.jsonl", queries(50)), &[]);
    assert_eq!(files(&sets), ["data/basic.jsonl", "data/idk.jsonl", "data/idk_sqlite.jsonl"]);
}

#[test]
fn a_conversation_a_run_and_an_installed_skill_are_no_sets() {
    let turn = |n| json!({"role": (["user", "assistant"][n as usize % 2]), "text": invented(n)});
    let graded =
        |n| json!({"id": id(n), "user_message": invented(n as u64 + 300), "judge_score": n});
    let run = |n| json!({"prompt": invented(n), "expected": "a", "result": {"passed": n}});
    let lock = json!({"skills": {"charts": {"sourceType": "github"}}});
    let repo = Repo::empty();
    repo.write(CASES, jsonl(&rows(&json!({"id": "ID", "question": "ASK", "truth": "OTHER"}))))
        .write("evals/run.py", "load('cases.jsonl', 'chat.json', 'spot_check.jsonl')")
        .write("evals/chat.json", json!(Vec::from_iter((100..112).map(turn))).to_string())
        .write("evals/spot_check.jsonl", jsonl(&Vec::from_iter((1..=12).map(graded))))
        .write("evals/benchmark.jsonl", jsonl(&Vec::from_iter((400..412).map(run))))
        .write("evals/results-may/small.jsonl", jsonl(&others(500)))
        .write("skills-lock.json", lock.to_string());
    for (skill, seed) in [("charts", 600), ("mail", 700)] {
        repo.write(&format!(".agents/skills/{skill}/SKILL.md"), "Help.")
            .write(&format!(".agents/skills/{skill}/evals/evals.jsonl"), jsonl(&others(seed)));
    }
    assert_eq!(files(&adopt(&repo, &[])), [".agents/skills/mail/evals/evals.jsonl", CASES]);
}

#[test]
fn a_set_may_be_small_or_be_named_after_its_task() {
    let case = |n| json!({"question": invented(n), "expected": invented(n + 50)});
    let list = |from, to| json!({"_question": "What is asked", "cases": Vec::from_iter((from..to).map(case))});
    let repo = Repo::empty();
    repo.write("evals/rewrite.json", list(100, 112).to_string())
        .write("evals/summary.json", list(200, 212).to_string())
        .write("evals/smoke.json", list(300, 301).to_string())
        .write("evals/tasks/a.json", case(400).to_string())
        .write("evals/tasks/b.json", case(401).to_string());
    assert_eq!(
        files(&adopt(&repo, &[])),
        ["evals/rewrite.json", "evals/smoke.json", "evals/summary.json", "evals/tasks/*.json"]
    );
}

#[test]
fn a_copy_that_another_script_runs_is_a_set_and_an_export_is_not() {
    for (script, count) in [("run('quick.jsonl')", 2), ("export('cases.jsonl', 'quick.jsonl')", 1)]
    {
        let repo = Repo::empty();
        repo.write(CASES, plain() + &jsonl(&others(100)[..1]))
            .write("evals/quick.jsonl", plain())
            .write("evals/run.py", "run('cases.jsonl')")
            .write("evals/other.py", script);
        assert_eq!(adopt(&repo, &[]).len(), count, "{script}");
    }
}

#[test]
fn the_expected_value_is_what_grades_a_case() {
    for (shape, expected) in [
        (
            json!({"message": "ASK", "response": "OTHER", "should_flag": "CLASS"}),
            Some("should_flag"),
        ),
        (
            json!({"query": "ASK", "expected_reason": "OTHER", "expected_zone": "CLASS"}),
            Some("expected_zone"),
        ),
        (json!({"query": "ASK", "doc": "CLASS.pdf"}), Some("doc")),
        (json!({"query": "ASK", "tool_calls": ["CLASS"]}), Some("tool_calls")),
        (json!({"section": "CLASS", "question": "ASK"}), None),
        (json!({"text": "ASK", "category": "CLASS", "ground_truth": []}), None),
    ] {
        let repo = Repo::empty();
        let sets = adopt(repo.write(CASES, jsonl(&rows(&shape))), &[]);
        assert_eq!(sets["evals"]["fields"].get("expected").and_then(|it| it.as_str()), expected);
    }
    let row = |n| format!("C{},{},{},{}\n", 7717 * n, 1013 * n, 90_001 * n, n % 2);
    let table = "account,amount,balance,fraud\n".to_owned() + &String::from_iter((1..=12).map(row));
    let repo = Repo::empty();
    let sets = adopt(repo.write("evals/cases.csv", table), &["evals/cases.csv"]);
    assert_eq!(sets["evals"]["fields"]["expected"].as_str(), Some("fraud"));
}

#[test]
fn a_file_that_is_a_cases_input_is_hashed_with_it() {
    let repo = Repo::empty();
    for n in 1..=6 {
        let found =
            json!([{"line": n, "note": invented(n + 50)}, {"line": 9, "note": invented(n + 60)}]);
        let case = json!({"id": n, "diff_file": format!("{n}.diff"), "expected": found});
        repo.write(&format!("evals/cases/{n}.json"), case.to_string())
            .write(&format!("evals/cases/{n}.diff"), invented(n));
    }
    let sets = adopt(&repo, &[]);
    assert_eq!(files(&sets), ["evals/cases/*.json"]);
    assert_eq!(sets["evals"]["fields"]["input"].as_str(), Some("diff_file"));
    repo.commit("Adopt").write("evals/cases/1.diff", invented(99));
    repo.heldout(&["check"]).exits(1).says("version-not-bumped");
}
