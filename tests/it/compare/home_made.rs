//! Results whose fields have no usual name: each is read, or refused by its name.

use super::*;

fn queue(n: usize) -> &'static str {
    ["billing", "shipping", "account"][n % 3]
}

/// `results` is the inside of the set's `results` table.
fn routing(results: &str) -> Eval {
    let eval = Eval::new(30, "", |n| json!({"expected": queue(n), "hard": n % 2}));
    eval.repo.replace("heldout.toml", "[sets.s.gate]", &format!("results = {{ {results} }}\n"));
    eval
}

/// `row` gets a case's number, and whether it is answered rightly.
#[track_caller]
fn assert_sees_the_drop(eval: &Eval, row: impl Fn(usize, bool) -> Value) {
    let good = |n| row(n, n > 0);
    eval.compare(good, good).finds(&[]);
    eval.compare(good, |n| row(n, n > 20)).finding("regression");
    // The same holds once the text is gone.
    for side in ["base", "head"] {
        eval.repo.heldout(&["record", side, "-o", &format!("../{side}")]).exits(0);
    }
    let report = eval.repo.report(&["compare", "../base", "../head"]);
    assert_eq!(
        (&report["verdict"], &report.findings()[0]["rule"]),
        (&json!("fail"), &json!("regression")),
        "{}",
        row(0, true)
    );
}

#[test]
fn a_drop_shows_whatever_the_verdict_is_called() {
    let word = |right, yes, no| if right { yes } else { no };
    let rows: [&dyn Fn(bool) -> Value; 14] = [
        &|right| json!({"correct": right}),
        &|right| json!({"isCorrect": u8::from(right), "tokens": 12}),
        &|right| json!({"success": right, "cached": false}),
        &|right| json!({"status": word(right, "PASS", "FAIL")}),
        &|right| json!({"tone_check": word(right, "✅", "❌")}),
        &|right| json!({"judge": {"passed": right, "why": "Because."}}),
        &|right| json!({"thumbs_up": right}),
        &|right| json!({"hallucinated": !right}),
        &|right| json!({"json_valid": true, "answer_correct": right}),
        &|right| json!({"status": "success", "score": if right { 0.9 } else { 0.2 }}),
        &|right| json!({"passed": if right { 3 } else { 1 }, "total": 3}),
        &|right| json!({"pass": u8::from(right), "total": 0}),
        &|right| json!({"checks": [{"passed": true}, {"passed": right}]}),
        &|right| json!({"faithfulness": if right { 0.9 } else { 0.3 }, "answer_relevancy": 0.8}),
    ];
    for row in rows {
        assert_sees_the_drop(&routing(""), |n, right| {
            with(json!({"output": "I would say so.", "hard": n % 2}), row(right))
        });
    }
}

#[test]
fn a_prediction_is_graded_whatever_stands_beside_it() {
    for beside in [
        json!({"score": 0.9}),
        json!({"scores": {"tone": 4}}),
        json!({"success": true}),
        json!({"n_docs": 3}),
    ] {
        for field in ["prediction", "response", "predicted_queue"] {
            let eval = routing("");
            assert_sees_the_drop(&eval, |n, right| {
                with(json!({field: if right { queue(n) } else { "other" }}), beside.clone())
            });
            let report = eval.repo.report(&["compare", "base", "head"]);
            assert_eq!(score(&report, "pass", None)["head"]["estimate"], 0.3, "{field} {beside}");
        }
    }
    // Answers that are no class labels, too.
    let sums = Eval::new(30, "", |n| json!({"expected": n * 7}));
    assert_sees_the_drop(
        &sums,
        |n, right| json!({"prediction": n * 7 + usize::from(!right), "score": 0.9}),
    );
}

#[test]
fn the_policy_settles_what_counts() {
    let eval = routing("pass = 'judge.ok', error = 'problem'");
    assert_sees_the_drop(
        &eval,
        |n, right| json!({"judge": {"ok": right}, "correct": n % 2 == 0, "pass": true}),
    );
    let noisy =
        |correct| move |n| json!({"judge": {"ok": true}, "correct": correct, "problem": n == 0});
    assert_eq!(
        eval.compare(noisy(true), noisy(false)).finds(&[]).set()["parts"][0]["head_errors"],
        1
    );

    eval.write("head", |_| pass(true));
    eval.repo.heldout(&["compare", "base", "head"]).exits(2).says("`results.pass`");
}

#[test]
fn a_verdict_in_unknown_words_is_refused_by_its_name() {
    let eval = routing("");
    eval.write("head", |n| json!({"output": queue(n), "verdict": "SUPPORTED"}));
    let refusal = eval.repo.heldout(&["compare", "head", "head"]);
    refusal
        .exits(2)
        .says("`verdict` looks like a verdict")
        .says("results = {")
        .never_says("SUPPORTED");
}

#[test]
fn arms_are_not_averaged_and_repeats_are() {
    let arms = |field: &'static str, values: [Value; 2]| move |n: usize| json!([{field: values[0], "pass": n > 0}, {field: values[1], "pass": n > 1}]);
    let eval = routing("");
    for (field, values) in [
        ("condition", [json!("old"), json!("new")]),
        ("with_skill", [json!(false), json!(true)]),
        ("run_at", [json!("Monday"), json!("Tuesday")]),
    ] {
        eval.write("head", arms(field, values.clone()));
        eval.repo
            .heldout(&["compare", "head", "head"])
            .exits(2)
            .says(field)
            .says("results = { repeat");
        let chosen = values[1].to_string();
        let report =
            eval.repo.report(&["compare", "head", "head", "--variant", chosen.trim_matches('"')]);
        assert_near(&report.set()["scores"][0]["head"], [0.933, 0.779, 0.992]);
    }
    for (eval, field) in [(eval, "trial"), (routing("repeat = 'batch'"), "batch")] {
        let rows = arms(field, [json!(1), json!(2)]);
        assert_eq!(eval.compare(&rows, &rows).finds(&[]).set()["parts"][0]["repeats"], 2);
    }
}

#[test]
fn a_row_is_paired_by_whichever_field_holds_its_id_or_input() {
    let eval = routing("");
    let record = |row: &dyn Fn(usize) -> Value| {
        eval.repo.write("results", jsonl(&Vec::from_iter((0..30).map(row))));
        eval.repo.heldout(&["record", "results", "-o", "../stamped"])
    };
    record(&|n| json!({"run_id": "r1", "test_id": format!("c{n}"), "status": "PASS"})).exits(0);
    record(&|n| json!({"ticket": {"body": invented(n as u64)}, "pass": true})).exits(0);
    record(&|n| json!({"index": n, "pass": true})).exits(2).says("results = { id");
}

#[test]
fn what_the_cases_call_their_expected_value_may_be_the_systems_answer() {
    for name in ["answer", "output", "label"] {
        let eval = Eval::new(30, "", |n| json!({name: queue(n)}));
        let fields = format!("fields = {{ expected = {name:?}, id = \"id\" }}\n[sets.s.gate]");
        eval.repo.replace("heldout.toml", "[sets.s.gate]", &fields);
        let said = |n, right| if right { queue(n) } else { queue(n + 1) };
        assert_sees_the_drop(&eval, |n, right| json!({name: said(n, right), "correct": right}));
        assert_sees_the_drop(
            &eval,
            |n, right| json!({name: queue(n), "predicted": said(n, right)}),
        );
        if name != "answer" {
            assert_sees_the_drop(
                &eval,
                |n, right| json!({name: queue(n), "answer": said(n, right)}),
            );
        }
    }
}

#[test]
fn a_named_score_may_apply_to_some_cases_but_head_cannot_drop_it() {
    let row = |n: usize, mrr: f64| json!({"mrr@7": (!n.is_multiple_of(3)).then_some(mrr), "abstained": n.is_multiple_of(3)});
    let eval = routing("");
    assert_sees_the_drop(&eval, |n, right| row(n, if right { 1.0 } else { 0.25 }));
    let fewer = |n| row(if n > 8 { 0 } else { n }, 1.0);
    eval.compare(|n| row(n, 1.0), fewer).finding("incomplete-results");
}

#[test]
fn one_check_among_other_scores_is_not_called_the_pass_rate() {
    let row = |n: usize| json!({"json_valid": true, "faithfulness": 0.5 + (n % 4) as f64 / 10.0});
    let report = routing("").compare(row, row);
    let scores = report.set()["scores"].as_array().unwrap();
    assert!(!scores.is_empty() && scores.iter().all(|it| it["metric"] != "pass"), "{scores:#?}");
}

#[test]
fn lines_of_comment_above_results_are_skipped() {
    let eval = routing("");
    let row = |n: usize| json!({"pass": n > 2});
    let clean = eval.compare(row, row);
    eval.repo.write("head", format!("# Run of 3 May\n{}", eval.repo.read("head")));
    assert_eq!(eval.repo.report(&["compare", "base", "head"])["sets"], clean["sets"]);
}

#[test]
fn a_score_that_is_no_number_in_one_row_is_refused_by_its_name() {
    let eval = routing("");
    for odd in [0, 7] {
        let cell = |n| if n == odd { json!("#DIV/0!") } else { json!(0.5) };
        eval.write("head", |n| json!({"correct": true, "faithfulness": cell(n)}));
        let ran = eval.repo.heldout(&["compare", "head", "head"]);
        ran.exits(2).says("`faithfulness` is a finite number in some rows");
    }
}
