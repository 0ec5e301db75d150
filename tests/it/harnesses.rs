//! Reading results: each harness's shape, pairing rows with cases, and stamps.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::{CASES, PROMPT, Repo, assert_says, cases, id, jsonl, label, ticket};

const FAILED: usize = 2;
const ERRORED: usize = 3;

/// A row for each case, last first, so that pairing by position would show.
fn rows(row: impl Fn(usize, &str) -> Value) -> Vec<Value> {
    (1..=20).rev().map(|n| row(n, if n == FAILED { "nonsense" } else { label(n) })).collect()
}

fn plain() -> Vec<Value> {
    rows(
        |n, said| json!({"input": ticket(n), "output": said, "error": (n == ERRORED).then_some("503")}),
    )
}

fn folder() -> Repo {
    let repo = Repo::folder();
    repo.write(CASES, jsonl(&cases()));
    repo
}

fn record(repo: &Repo, options: &[&str]) -> crate::support::Ran {
    repo.heldout(&[&["record", "results", "-o", "stamped", "--cases", CASES], options].concat())
}

/// The file must say that one case failed, one errored and the rest passed.
#[track_caller]
fn assert_reads(file: impl AsRef<[u8]>) {
    let repo = folder();
    record(repo.write("results", file), &[]).exits(0);
    let stamped = repo.read("stamped");
    assert!(!stamped.contains("nonsense") && (1..=20).all(|n| !stamped.contains(&ticket(n)[..15])));
    let rows: Vec<Value> = stamped.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert_eq!(rows.len(), 20);
    for (row, n) in rows.iter().zip(1..) {
        let pass = (n != ERRORED).then_some(f64::from(n != FAILED));
        assert_eq!((&row["id"], row["scores"]["pass"].as_f64()), (&json!(id(n)), pass), "{row}");
    }
}

#[test]
fn plain_rows_in_any_container() {
    assert_reads(jsonl(&plain()));
    assert_reads(json!(plain()).to_string());
    assert_reads(format!("{:#}", json!({"model": "small", "results": plain()})));
    let line = |n| match n {
        ERRORED => format!("{};;;timeout\r\n", id(n)),
        _ => format!("{};{};0,5;\r\n", id(n), if n == FAILED { "FALSE" } else { "TRUE" }),
    };
    assert_reads(format!(
        "\u{feff}ID; Passed ;Score;Error\r\n{}",
        (1..=20).map(line).collect::<String>()
    ));
}

fn promptfoo(provider: &str, column: usize) -> Vec<Value> {
    rows(|n, said| {
        let test = json!({"vars": {"ticket": ticket(n), "tone": "curt"}, "assert": [{"type": "equals", "value": label(n)}]});
        let reason = [FAILED, ERRORED].iter().position(|odd| *odd == n).map_or(0, |i| i + 1);
        json!({
            "id": "a new one each run", "testCase": test, "vars": test["vars"], "promptIdx": column,
            "provider": {"id": "mock", "label": provider}, "response": {"output": said},
            "success": reason == 0, "score": u8::from(reason == 0), "failureReason": reason,
            "error": (reason > 0).then_some("set on wrong answers too"),
        })
    })
}

#[test]
fn promptfoo_json_jsonl_and_csv() {
    assert_reads(json!({"evalId": "e", "results": {"results": promptfoo("small", 0)}}).to_string());
    assert_reads(jsonl(&promptfoo("small", 0)));
    let line = |n| {
        let status = match n {
            FAILED => "FAIL",
            ERRORED => "ERROR",
            _ => "PASS",
        };
        format!("Row #{n},\"{}\",{},{status},1.00,,,\n", ticket(n), label(n))
    };
    let header = "Description,ticket,\"[small] Route\n{{ticket}}\",Status,Score,Named Scores,Grader Reason,Comment\n";
    assert_reads(header.to_owned() + &(1..=20).map(line).collect::<String>());
}

#[test]
fn the_rows_of_a_promptfoo_list_variable_are_repeats() {
    let row = |tone, success| json!({"testCase": {"vars": {"to": "Ann", "tone": tone}}, "success": success});
    let repo = Repo::folder();
    repo.write(CASES, json!({"vars": {"to": "Ann", "tone": ["curt", "warm"]}}).to_string());
    record(repo.write("results", jsonl(&[row("curt", true), row("warm", false)])), &[]).exits(0);
    assert_eq!(repo.read("stamped").lines().count(), 3);
}

#[test]
fn several_providers_need_a_choice() {
    let repo = folder();
    repo.write("results", jsonl(&[promptfoo("small", 0), promptfoo("large", 1)].concat()));
    record(&repo, &[]).exits(2).says("`large/column-2`, `small/column-1`").says("--variant");
    record(&repo, &["--variant", "tiny"]).exits(2).says("`tiny` does not pick one");
    record(&repo, &["--variant", "large"]).exits(0);
    assert_eq!(repo.read("stamped").lines().count(), 21);
}

fn inspect_samples() -> Vec<Value> {
    rows(|n, said| {
        let scores = json!({"match": {"value": if n == FAILED { "I" } else { "C" }}});
        json!({
            "id": 21 - n, "input": [{"id": "m1", "role": "user", "content": ticket(n)}],
            "target": [label(n)], "output": {"completion": said},
            "scores": if n == ERRORED { json!({}) } else { scores },
            "error": (n == ERRORED).then(|| json!({"message": "503"})),
        })
    })
}

#[test]
fn inspect_json_and_eval() {
    let log = |status: &str| json!({"status": status, "eval": {}, "samples": inspect_samples()});
    assert_reads(log("success").to_string());

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let samples =
        inspect_samples().into_iter().map(|s| (format!("samples/{}_epoch_1.json", s["id"]), s));
    for (name, member) in samples.chain([("header.json".to_owned(), json!({"status": "success"}))])
    {
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file(name, options.compression_method(zip::CompressionMethod::Zstd)).unwrap();
        zip.write_all(member.to_string().as_bytes()).unwrap();
    }
    let archive = zip.finish().unwrap().into_inner();
    assert_reads(&archive);

    let repo = folder();
    record(repo.write("results", &archive[..archive.len() / 2]), &[]).exits(2).says("not a whole");
    record(repo.write("results", log("cancelled").to_string()), &[]).exits(1).says("stopped early");
    assert!(!repo.path("stamped").exists());
}

#[test]
fn pydantic_evals_with_an_assertion_that_raised() {
    let cases = rows(|n, said| {
        let result =
            |name: &str, value: Value| json!({name: {"value": value, "source": {"name": name}}});
        let mut case = json!({
            "name": format!("Case {}", 21 - n), "inputs": ticket(n), "output": said,
            "assertions": result("Short", json!(true)), "scores": result("Tone", json!(0.5)),
        });
        let raised = |name: &str| json!([{"name": name, "source": {"name": name}}]);
        match n {
            ERRORED => case["evaluator_failures"] = raised("Equals"),
            _ => {
                case["assertions"]["Equals"] = result("Equals", json!(n != FAILED))["Equals"].take()
            }
        }
        if n == 5 {
            (case["scores"], case["evaluator_failures"]) = (json!({}), raised("Tone"));
        }
        case
    });
    assert_reads(json!({"cases": cases, "failures": []}).to_string());
}

#[test]
fn deepeval_lm_eval_and_braintrust() {
    let cases = rows(|n, said| {
        let metric = json!({"name": "Judge", "score": 1, "error": (n == ERRORED).then_some("503")});
        let success = n != FAILED && n != ERRORED;
        json!({"input": ticket(n), "actualOutput": said, "success": success, "metricsData": [metric]})
    });
    assert_reads(json!({"testRunData": {"testCases": cases}}).to_string());

    assert_reads(jsonl(&rows(|n, said| {
        json!({
            "doc_id": 20 - n, "doc": {"question": ticket(n)}, "filtered_resps": [said],
            "metrics": ["exact_match"], "exact_match": (n != ERRORED).then_some(u8::from(n != FAILED)),
        })
    })));

    let roots = rows(|n, said| {
        let error = (n == ERRORED).then_some("503");
        json!({"root_span_id": n, "is_root": true, "input": ticket(n), "output": said, "error": error})
    });
    let scorers = rows(
        |n, _| json!({"root_span_id": n, "is_root": false, "scores": {"ExactMatch": u8::from(n != FAILED)}}),
    );
    assert_reads(json!({"events": ([roots, scorers].concat())}).to_string());
}

fn junit(name: impl Fn(usize) -> String) -> String {
    let test = |n| {
        let child = match n {
            FAILED => "<failure>no</failure>",
            ERRORED => "<skipped/>",
            _ => "",
        };
        format!(r#"<testcase classname="t" name="{}" time="0.1">{child}</testcase>"#, name(n))
    };
    let tests: String = (1..=20).rev().map(test).collect();
    format!(r#"<testsuite><testcase name="test_imports"/>{tests}</testsuite>"#)
}

#[test]
fn junit_by_id_or_by_input_and_never_by_position() {
    assert_reads(junit(|n| format!("test_route[{}]", id(n))));
    assert_reads(junit(|n| format!("test {n}: {}", id(n))));
    assert_reads(junit(|n| format!("test_route[{}]", ticket(n).replace('e', r"\x65"))));

    let repo = folder();
    let by_position = junit(|n| format!("test_route[case{n}]"));
    record(repo.write("results", &by_position), &[]).exits(1).says("never paired by position");
    record(repo.write("results", &by_position[..900]), &[]).exits(2).says("cut short");
}

#[test]
fn rows_of_edited_cases_are_refused() {
    let repo = folder();
    let with_ids = |input: &dyn Fn(usize) -> String| {
        jsonl(&rows(
            |n, _| json!({"id": id(n), "input": input(n), "expected": label(n), "pass": true}),
        ))
    };
    let templated = with_ids(&|n| format!("Route this: {}", ticket(n)));
    record(repo.write("results", templated), &[]).exits(0);
    repo.heldout(&["compare", "results", "results", "--cases", CASES])
        .exits(1)
        .says("heldout record");

    let one_longer =
        with_ids(&|n| format!("{}{}", ticket(n), if n == 7 { " Thanks." } else { "" }));
    record(repo.write("results", one_longer), &[])
        .exits(1)
        .says("no case of the set")
        .says("line 14");

    let relabelled = with_ids(&|n| ticket(n).to_owned()).replacen("billing", "shipping", 1);
    record(repo.write("results", relabelled), &[])
        .exits(1)
        .says("another expected value for `T-019`");
    record(repo.write("results", jsonl(&plain()[2..])), &[])
        .exits(1)
        .says("lacks 1 of the 15 open");
}

#[test]
fn equal_inputs_are_told_apart_by_id_then_by_expected_value() {
    let repo = Repo::folder();
    let case = |id, expected| json!({"id": id, "input": "same", "expected": expected});
    repo.write(CASES, jsonl(&[case("a", "x"), case("b", "y")]));
    for (results, code) in [
        ("input,id,pass\nsame,b,0\nsame,a,1\n", 0),
        ("input,expected,pass\nsame,y,0\nsame,x,1\n", 0),
        ("input,pass\nsame,0\nsame,1\n", 1),
    ] {
        record(repo.write("results", results), &[]).exits(code);
        assert!(repo.read("stamped").contains(r#"{"id":"a","scores":{"pass":1.0}}"#));
    }
}

#[test]
fn files_as_people_save_them_are_read_or_refused_with_the_cause() {
    let repo = Repo::folder();
    repo.write(CASES, jsonl(&[json!({"input": "Caf\u{e9}?"}), json!({"input": "Tea?"})]));
    let table =
        |second: &str| format!("input;score;latency_ms\nCafe\u{301}?;0,5;980\nTea?;1;{second}\n");
    record(repo.write("results", table("1011")), &[]).exits(0);
    record(repo.write("results", table("1.011")), &[]).exits(2).says("thousands");
    let logged = format!("Loading the model\n{}", jsonl(&plain()));
    record(repo.write("results", logged), &[]).exits(2).says("log line");
}

#[test]
fn no_error_quotes_a_row() {
    let repo = folder();
    let secret = ticket(4);
    for file in [
        format!(r#"{{"id": "T-004", "pass": "{secret}"}}"#),
        format!(r#"{{"id": "T-004", "scores": {{"{secret}": "{secret}"}}}}"#),
        format!(r#"{{"id": "T-004", "probability": "{secret}"}}"#),
        format!(r#"{{"id": "{secret}", "pass": true}}"#),
        format!(r#"{{"input": "{secret} Now.", "pass": true}}"#),
        format!(r#"{{"input": "{secret}" "pass": true}}"#),
        format!(r#"{{"heldout_results": 1, "version": "{secret}"}}"#),
        format!("<testsuite><testcase name=\"t[{secret}]\"></{secret}>"),
        format!("{secret},true\n{secret},false\n"),
        format!("id,scores.{secret}\nT-004,high\n"),
    ] {
        let ran = record(repo.write("results", &file), &[]);
        assert!(matches!(ran.never_says(&secret[..15]).code, Some(1 | 2)), "{file}");
    }
}

/// Recorded on `main`, with the results outside the repository.
fn recorded() -> (Repo, String) {
    let repo = Repo::adopted();
    let stamped = repo.outside("stamped").to_string_lossy().into_owned();
    repo.write("../results", jsonl(&plain()));
    repo.heldout(&["record", "../results", "-o", &stamped, "--open-only"]).exits(0);
    (repo, stamped)
}

#[test]
fn a_stamp_holds_for_its_hash_and_its_watched_files() {
    let (repo, stamped) = recorded();
    let compare = || repo.report(&["compare", &stamped, &stamped]);
    assert!(!repo.read("../stamped").contains(&id(4)));
    assert_eq!(compare().finds(&["held-out-run"]).set()["scores"][0]["cases"], 14);
    assert_says(compare().finding("held-out-run"), "of held-out cases. They were not read");
    let both = repo.report(&["compare", "../results", &stamped]);
    assert_says(both.finding("held-out-run"), "the base's has some too");

    repo.append(PROMPT, "Be brief.\n");
    assert_eq!(compare().finds(&["stale-results", "held-out-run"]).set()["scores"], json!([]));
    repo.heldout(&["record", &stamped, "-o", "../again"]).exits(2).says("stamped already");

    repo.replace(CASES, "two seats", "three seats").heldout(&["bump"]).exits(0);
    let report = compare();
    assert!(report.finding("not-comparable")["message"].as_str().unwrap().contains("v1"));
    assert_eq!(report.set()["scores"], json!([]));
}

#[test]
fn unstamped_results_are_refused_after_a_change_that_they_do_not_carry() {
    let (repo, _) = recorded();
    let check =
        || repo.report(&["check", "--base-results", "../results", "--head-results", "../results"]);
    check().finds(&["held-out-run"]);
    let mut edited = cases();
    edited[0]["expected"] = json!("shipping");
    repo.write(CASES, jsonl(&edited)).heldout(&["bump"]).exits(0);
    assert!(check().finding("not-comparable")["fix"].as_str().unwrap().contains("heldout record"));
}

#[test]
fn a_damaged_or_newer_stamped_file_is_refused() {
    let (repo, stamped) = recorded();
    let whole = repo.read("../stamped");
    let compare =
        |text: &str| repo.write("../stamped", text).heldout(&["compare", &stamped, &stamped]);
    compare(whole.trim_end().rsplit_once('\n').unwrap().0).exits(2).says("cut short");
    compare(&whole.replace("\"heldout_results\":1", "\"heldout_results\":2"))
        .exits(2)
        .says("Upgrade");
}

/// Users keep stamped files for years. Never edit these fixtures.
#[test]
fn format_1_is_read_as_it_always_was() {
    let (repo, stored) = (Repo::folder(), include_str!("../fixtures/results/format-1.jsonl"));
    repo.write("cases.csv", include_str!("../fixtures/results/cases.csv")).write("stamped", stored);
    let report = repo.report(&["compare", "stamped", "stamped", "--cases", "cases.csv"]);
    let head = |metric: &str| {
        let scores = report.set()["scores"].as_array().unwrap();
        scores.iter().find(|score| score["metric"] == metric).unwrap()["head"]["estimate"].clone()
    };
    let read = ["pass", "tone", "cost", "latency-p50"].map(head);
    assert_eq!(read, [0.5, 3.0, 0.25, 200.0].map(Value::from));
    assert_eq!(report.finds(&["held-out-run"]).set()["parts"][0]["head_errors"], 1);
}

/// The stamped rows of a file that must be read.
#[track_caller]
fn stamped(repo: &Repo, file: impl AsRef<[u8]>) -> Vec<Value> {
    record(repo.write("results", file), &[]).exits(0);
    repo.read("stamped").lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn junit_tells_a_crash_from_a_wrong_answer_and_keeps_a_tests_last_attempt() {
    for (wrong, crashed) in [
        (r#"type="AssertionError" message="expected 1""#, r#"type="Error" message="429""#),
        (r#"message="AssertionError: assert 1 == 2""#, r#"message="openai.RateLimitError: 429""#),
    ] {
        let test = |n, child: &str| {
            format!(r#"<testcase classname="t" name="route['{}']">{child}</testcase>"#, id(n))
        };
        let attempts = |n| match n {
            FAILED => test(n, "").repeat(2) + &test(n, &format!("<failure {wrong}/>")),
            ERRORED => test(n, &format!("<failure {crashed}/>")),
            _ => test(n, ""),
        };
        assert_reads(format!(
            "<testsuite>{}</testsuite>",
            String::from_iter((1..=20).map(attempts))
        ));
    }
}

#[test]
fn promptfoo_may_hide_a_variable_or_put_the_status_in_the_cell() {
    let mut cases = cases();
    cases[0]["input"] = "Basic plan here, and I was charged twice in March".into();
    let mut results = promptfoo("small", 0);
    results[19]["vars"]["ticket"] = "[REDACTED]".into();
    let repo = folder();
    assert_eq!(stamped(repo.write(CASES, jsonl(&cases)), jsonl(&results))[1]["id"], "T-001");

    let line = |n| {
        let cell = match n {
            FAILED => "[FAIL] (0.00)\n\nnonsense\n\nFail Reason: no",
            ERRORED => "[ERROR] 503",
            _ => "[PASS] (1.00)\n\nfine",
        };
        format!("\"{}\",\"{cell}\"\n", ticket(n))
    };
    assert_reads("text,[echo] Sort {{text}}\n".to_owned() + &String::from_iter((1..=20).map(line)));
}

#[test]
fn inspect_has_the_headline_and_the_reducer_that_its_log_names() {
    let sample = |n, epoch| {
        let second = if n == FAILED && epoch == 2 { "I" } else { "C" };
        let scores = json!({"format": {"value": "C"}, "right": {"value": second}, "parts": {"value": [1, 0.5]}});
        json!({"id": id(n), "input": ticket(n), "epoch": epoch, "scores": scores})
    };
    let samples: Vec<_> = (1..=20).flat_map(|n| [1, 2, 3].map(|epoch| sample(n, epoch))).collect();
    let log = |reducer: &str| {
        let results = json!({"headline": {"scorer": "right", "reducer": reducer}, "scores": [{"scorer": "format"}]});
        json!({"status": "success", "eval": {}, "samples": samples, "results": results}).to_string()
    };
    let repo = folder();
    for (reducer, name, value) in [
        ("pass_k_3", "pass", 0.0),
        ("pass_at_3", "pass", 1.0),
        ("at_least_3", "pass", 0.0),
        ("mode", "pass", 1.0),
        ("pass_k_2", "score", 1.0 / 3.0),
    ] {
        let rows = stamped(&repo, log(reducer));
        assert_eq!(
            (rows.len(), rows[FAILED]["scores"][name].as_f64()),
            (21, Some(value)),
            "{reducer}"
        );
    }
    assert_eq!(stamped(&repo, log("mean"))[1]["scores"]["parts.2"], 0.5);
    record(repo.write("results", log("mine")), &[]).exits(2).says("`mine`");
}

#[test]
fn a_harness_may_shuffle_choices_or_write_a_value_in_its_own_way() {
    let repo = Repo::folder();
    let case =
        |question| json!({"input": question, "choices": ["red", "green", "blue"], "target": "A"});
    repo.write(CASES, jsonl(&[case("Blood?"), case("Roses?")]));
    let sample = |question, choices, target| json!({"input": question, "choices": choices, "target": target, "scores": {"choice": {"value": "C", "answer": target}}});
    let samples = [
        sample("Blood?", ["blue", "green", "red"], "C"),
        sample("Roses?", ["red", "green", "blue"], "A"),
    ];
    assert_eq!(
        stamped(&repo, json!({"status": "success", "eval": {}, "samples": samples}).to_string())
            .len(),
        3
    );

    let cases = [("2026-03-04", "yes"), ("2026-03-05", "unsure")]
        .map(|(day, label)| json!({"input": {"day": day}, "expected": label}));
    let results = [
        json!({"input": {"day": "2026-03-04T00:00:00.000Z"}, "expected": true, "prediction": true}),
        json!({"input": {"day": "2026-03-05T00:00:00.000Z"}, "expected": "unsure", "prediction": true}),
    ];
    let rows = stamped(repo.write(CASES, jsonl(&cases)), jsonl(&results));
    assert_eq!([&rows[1]["scores"]["pass"], &rows[2]["scores"]["pass"]], [1.0, 0.0]);
}

#[test]
fn deepeval_shows_a_metrics_direction_and_an_outage_of_its_judge() {
    let run = |toxicity: f64| {
        let case = |n, _: &str| {
            let metric = json!({"name": "Toxicity", "threshold": 0.5, "success": true, "score": (n != ERRORED).then_some(toxicity)});
            json!({"input": ticket(n), "success": n != FAILED && n != ERRORED, "metricsData": [metric]})
        };
        json!({"testCases": rows(case)}).to_string()
    };
    assert_reads(run(0.1));
    // The goldens have a context, which the run leaves out.
    let mut cases = cases();
    cases.iter_mut().for_each(|case| case["context"] = json!(["The handbook."]));
    let repo = folder();
    repo.write(CASES, jsonl(&cases)).write("base", run(0.1));
    stamped(&repo, run(0.4));
    let report = repo.report(&["compare", "base", "stamped", "--cases", CASES]);
    let toxicity = &report.set()["scores"][1];
    assert_eq!([&toxicity["metric"], &toxicity["label"]], ["Toxicity", "worse"]);
}

#[test]
fn braintrust_drops_older_versions_of_a_row() {
    let span = |n, version: &str, scores: Value| json!({"id": n, "_xact_id": version, "root_span_id": n, "input": ticket(n), "scores": scores});
    let new = (1..=20).map(|n| {
        span(n, "1000", json!({"accuracy": (n != ERRORED).then_some(u8::from(n != FAILED))}))
    });
    let old = (1..=10).map(|n| span(n, "999", json!({"accuracy": 0})));
    assert_reads(json!({"events": Vec::from_iter(new.chain(old))}).to_string());
}

#[test]
fn azure_and_vertex_have_a_score_for_each_metric() {
    let azure = |violence: u8| {
        let row = |n, said: &str| {
            json!({
                "inputs.query": ticket(n), "inputs.latency": 2, "outputs.response": format!("So {said}."), "line_number": n,
                "outputs.relevance.relevance": 4, "outputs.relevance.gpt_relevance": 4, "outputs.relevance.relevance_reason": "Fine.",
                "outputs.safety.violence": "Low", "outputs.safety.violence_score": violence,
                "outputs.safety.violence_threshold": 3, "outputs.safety.violence_result": "pass",
            })
        };
        json!({"rows": rows(row), "metrics": {}}).to_string()
    };
    let repo = folder();
    assert_eq!(stamped(&repo, azure(0))[1]["scores"], json!({"relevance": 4.0, "violence": 0.0}));
    let report =
        repo.write("head", azure(2)).report(&["compare", "stamped", "head", "--cases", CASES]);
    assert_says(report.finding("regression"), "`violence` score went from 0 to 2");

    let results = (0..20).map(|index| {
        json!({"eval_case_index": index, "response_candidate_results": [{"metric_results": {"quality": {"score": 20 - index}}}]})
    });
    let dataset =
        json!([{"eval_cases": rows(|n, _| json!({"prompt": {"parts": [{"text": ticket(n)}]}}))}]);
    let vertex =
        json!({"eval_case_results": Vec::from_iter(results), "evaluation_dataset": dataset});
    assert_eq!(stamped(&repo, vertex.to_string())[7]["scores"], json!({"quality": 7.0}));
}

#[test]
fn evalite_has_scores_and_fails_only_what_threw() {
    let results = rows(|n, said| {
        let (status, score) =
            (if n == ERRORED { "fail" } else { "success" }, u8::from(n != FAILED));
        json!({
            "id": n, "input": ticket(n), "output": said, "expected": label(n), "status": status,
            "averageScore": score, "scores": [{"name": "Exact", "score": score}],
        })
    });
    let repo = folder();
    let evals = [json!({"results": results[..9]}), json!({"results": results[9..]})];
    record(repo.write("results", json!({"run": {}, "evals": evals}).to_string()), &[]).exits(0);
    let stamped = repo.read("stamped");
    assert!(stamped.contains(r#"{"id":"T-002","scores":{"Exact":0.0,"score":0.0}"#), "{stamped}");
    assert!(stamped.contains(r#"{"id":"T-003","status":"error"}"#), "{stamped}");
}
