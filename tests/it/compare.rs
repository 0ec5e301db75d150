//! `compare`: what the gate makes of two results files.

mod home_made;
mod limits;

use serde_json::{Value, json};

use crate::support::{Repo, Report, assert_says, invented, jsonl};

/// Some open cases `c0`, `c1`..., a gate, and results made from each case's number.
struct Eval {
    repo: Repo,
    cases: usize,
}

impl Eval {
    fn new(cases: usize, gate: &str, fields: impl Fn(usize) -> Value) -> Self {
        let case = |n| {
            with(
                json!({"id": format!("c{n}"), "input": invented(n as u64), "split": "dev"}),
                fields(n),
            )
        };
        let repo = Repo::empty();
        repo.write("cases.jsonl", jsonl(&(0..cases).map(case).collect::<Vec<_>>()));
        repo.write(
            "heldout.toml",
            format!("[sets.s]\ncases = \"cases.jsonl\"\n[sets.s.gate]\n{gate}"),
        );
        Self { repo, cases }
    }

    fn plain(cases: usize, gate: &str) -> Self {
        Self::new(cases, gate, |_| json!({}))
    }

    /// A list stands for a case's repeats.
    fn write(&self, file: &str, fields: impl Fn(usize) -> Value) {
        let rows = (0..self.cases).flat_map(|n| {
            let repeats = fields(n).as_array().cloned().unwrap_or_else(|| vec![fields(n)]);
            repeats.into_iter().map(move |row| with(json!({"input": invented(n as u64)}), row))
        });
        self.repo.write(file, jsonl(&rows.collect::<Vec<_>>()));
    }

    fn compare(&self, base: impl Fn(usize) -> Value, head: impl Fn(usize) -> Value) -> Report {
        self.write("base", base);
        self.write("head", head);
        self.repo.report(&["compare", "base", "head"])
    }

    fn markdown(&self) -> String {
        self.repo.heldout(&["compare", "base", "head", "--format", "markdown"]).stdout
    }
}

fn with(mut row: Value, more: Value) -> Value {
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn pass(passes: bool) -> Value {
    json!({"pass": passes})
}

#[track_caller]
fn score<'a>(report: &'a Report, metric: &str, slice: Option<&str>) -> &'a Value {
    let scores = report.set()["scores"].as_array().unwrap();
    let found = scores.iter().find(|s| s["metric"] == metric && s["slice"].as_str() == slice);
    found.unwrap_or_else(|| panic!("no {metric} on {slice:?} in {scores:#?}"))
}

#[track_caller]
fn assert_near(estimate: &Value, expected: [f64; 3]) {
    for (key, expected) in ["estimate", "low", "high"].into_iter().zip(expected) {
        assert!((estimate[key].as_f64().unwrap() - expected).abs() < 6e-4, "{estimate}");
    }
}

#[test]
fn a_gain_within_noise_is_no_clear_change() {
    let eval = Eval::plain(30, "");
    let report = eval.compare(|n| pass(n >= 9), |n| pass(n < 5 || (9..29).contains(&n)));
    let headline = &report.finds(&[]).set()["scores"][0];
    assert_near(&headline["base"], [0.7, 0.506, 0.853]);
    assert_near(&headline["head"], [0.833, 0.653, 0.944]);
    assert_near(&headline["difference"], [0.133, -0.034, 0.312]);
    assert_eq!(headline["label"], "no-clear-change");
    assert_eq!(report.set()["fixed"], json!(["c0", "c1", "c2", "c3", "c4"]));
    assert_eq!(report.set()["broken"], json!(["c29"]));
    let printed = eval.repo.heldout(&["compare", "base", "head"]);
    printed
        .says("83.3%")
        .says("likely 65 to 94%")
        .says("+13.3 points")
        .says("likely −3.4 to +31.2")
        .says("21/30 → 25/30");
}

#[test]
fn four_broken_cases_block_and_three_do_not() {
    let eval = Eval::plain(50, "");
    eval.compare(|_| pass(true), |n| pass(n >= 3)).finds(&[]);
    let report = eval.compare(|_| pass(true), |n| pass(n >= 4));
    assert_says(report.finds(&["regression"]).finding("regression"), "from 100.0% to 92.0%");
    assert_eq!(report["verdict"], "fail");
}

#[test]
fn repeats_and_groups_add_no_evidence() {
    let ten_times = |passes| json!(vec![pass(passes); 10]);
    let report = Eval::plain(30, "").compare(|_| ten_times(true), |n| ten_times(n >= 2));
    assert_eq!(report.finds(&[]).set()["scores"][0]["cases"], 30);

    let grouped = Eval::new(100, "", |n| json!({"group": format!("g{}", n / 10)}));
    grouped.compare(|_| pass(true), |n| pass(n >= 10)).finds(&[]);
    Eval::plain(100, "").compare(|_| pass(true), |n| pass(n >= 10)).finds(&["regression"]);
}

#[test]
fn a_broken_slice_blocks_though_the_total_holds() {
    let eval = Eval::new(100, "", |n| json!({"tags": [if n < 20 { "billing" } else { "other" }]}));
    let report = eval.compare(|n| pass(n < 88), |n| pass(n >= 12));
    assert_eq!(score(&report, "pass", None)["label"], "no-clear-change");
    assert_says(report.finds(&["regression"]).finding("regression"), "tagged `billing`");
    assert_eq!(report["verdict"], "fail");
}

#[test]
fn a_worse_slice_among_many_only_warns() {
    let eval = Eval::new(200, "", |n| json!({"tags": format!("t{}", n / 20)}));
    let report = eval.compare(|n| pass(n % 20 > 0 || n < 20), |n| pass(n >= 5));
    assert_eq!(report.finds(&["regression"]).finding("regression")["level"], "warning");
    assert_says(report.finding("regression"), "does not block. Look at the broken cases");
}

#[test]
fn only_declared_metrics_block() {
    let run = |toxicity: f64| move |n| json!({"pass": true, "scores": {"toxicity": toxicity + (n % 3) as f64}});
    Eval::plain(40, "").compare(run(1.0), run(2.0)).finds(&[]);

    let eval = Eval::plain(40, "metrics.toxicity = { range = [0, 4], lower-is-better = true }");
    let report = eval.compare(run(1.0), run(2.0));
    let toxicity = score(report.finds(&["regression"]), "toxicity", None);
    assert_eq!(
        (&toxicity["difference"]["estimate"], &toxicity["label"]),
        (&json!(1.0), &json!("worse"))
    );
    assert_eq!(score(&eval.compare(run(2.0), run(1.0)), "toxicity", None)["label"], "better");
    eval.compare(run(1.0), |_| pass(true)).finds(&["incomplete-results"]);

    eval.write("head", run(3.0));
    eval.repo
        .heldout(&["compare", "base", "head"])
        .exits(2)
        .says("head:3")
        .says("`range` of 0 to 4");
}

#[test]
fn errors_elsewhere_do_not_count_against_a_metric_of_a_few_cases() {
    let run = |n| if n < 5 { json!({"pass": true, "scores": {"tone": n}}) } else { pass(true) };
    let erring = |n| if n >= 47 { json!({"error": "503"}) } else { run(n) };
    let report = Eval::plain(50, "metrics.tone = {}").compare(run, erring);
    assert_eq!(score(report.finds(&[]), "tone", None)["cases"], 5);
}

#[test]
fn a_metric_that_the_gate_depends_on_may_not_have_gaps_on_either_side() {
    let lacking = |gaps: usize| {
        move |n| if n < gaps { pass(true) } else { json!({"pass": true, "scores": {"tone": 3}}) }
    };
    Eval::plain(20, "").compare(lacking(0), lacking(3)).finds(&[]);
    for gate in ["metrics.tone = {}", "limits = [{ metric = 'tone', min = 1 }]"] {
        let eval = Eval::plain(20, gate);
        eval.compare(lacking(2), lacking(2)).finds(&[]);
        for (base, head, file) in [(3, 0, "base"), (0, 3, "head")] {
            let report = eval.compare(lacking(base), lacking(head));
            let finding = report.finds(&["incomplete-results"]).finding("incomplete-results");
            assert_says(finding, "has no `tone` for 3 of 20 open cases");
            assert_eq!(finding["file"], file);
        }
    }
}

#[test]
fn errors_are_counted_and_never_scored() {
    let erring = |errors: usize| {
        move |n| if n < errors { json!({"error": "503", "pass": false}) } else { pass(true) }
    };
    let eval = Eval::plain(100, "");
    let report = eval.compare(erring(0), erring(2));
    let headline = &report.finds(&[]).set()["scores"][0];
    assert_eq!((&headline["cases"], &headline["head"]["estimate"]), (&json!(98), &json!(1.0)));
    assert!(eval.markdown().contains("2 open cases on head and 0 on the base"));

    assert_says(
        eval.compare(erring(0), erring(9)).finding("regression"),
        "9 open cases end in an error",
    );
    let report = eval.compare(erring(11), erring(0));
    assert_eq!(report.finds(&["incomplete-results"]).set()["scores"], json!([]));
}

#[test]
fn errors_cannot_buy_a_better_label() {
    let eval = Eval::plain(60, "");
    let base = |n| pass(n >= 5);
    assert_eq!(eval.compare(base, |_| pass(true)).set()["scores"][0]["label"], "better");
    let head = |n| if n < 58 { pass(true) } else { json!({"error": "timeout"}) };
    assert_eq!(eval.compare(base, head).set()["scores"][0]["label"], "no-clear-change");
    assert!(eval.markdown().contains("if errors count as failures"));
}

fn fraud(gate: &str) -> Eval {
    Eval::new(200, gate, |n| json!({"expected": if n < 20 { "fraud" } else { "fine" }}))
}

fn predicts(is_fraud: impl Fn(usize) -> bool) -> impl Fn(usize) -> Value {
    move |n| json!({"prediction": if is_fraud(n) { "fraud" } else { "fine" }})
}

#[test]
fn a_rare_class_leads_the_report_and_blocks_without_configuration() {
    let eval = fraud("");
    let report = eval.compare(predicts(|n| n < 38), predicts(|_| false));
    assert_eq!(score(&report, "pass", None)["label"], "no-clear-change");
    assert_eq!(score(&report, "recall", Some("class:fraud"))["label"], "worse");
    assert_eq!(score(&report, "precision", Some("class:fraud"))["head"]["estimate"], Value::Null);
    assert_eq!(report.finds(&["regression"])["verdict"], "fail");
    let comment = eval.markdown();
    assert!(comment.lines().next().unwrap().contains("worse recall of `fraud`"), "{comment}");
    assert!(comment.contains("points in the pass rate."), "{comment}");
    assert!(comment.contains("In the recall of `fraud`, the open cases can detect"), "{comment}");
    assert!(comment.find("| Recall").unwrap() < comment.find("| Pass rate").unwrap());

    eval.compare(|_| pass(true), |_| pass(true)).finds(&["accuracy-alone"]);
    let essay = |_| json!({"pass": true, "output": "I think it is fine."});
    eval.compare(essay, essay).finds(&["accuracy-alone"]);
}

#[test]
fn the_cost_of_errors_can_be_the_headline() {
    let eval = fraud(
        "metric = 'error-cost'\npositive = 'fraud'\ncosts = { false-positive = 1, false-negative = 20 }",
    );
    let report = eval.compare(predicts(|n| n < 5), predicts(|n| n < 50));
    let headline = &report.set()["scores"][0];
    assert_eq!((&headline["metric"], &headline["label"]), (&json!("error-cost"), &json!("better")));
    assert_eq!(
        (&headline["base"]["estimate"], &headline["head"]["estimate"]),
        (&json!(1.5), &json!(0.15))
    );
    assert_eq!(report["verdict"], "pass");
    assert_eq!(eval.compare(predicts(|n| n < 50), predicts(|n| n < 5))["verdict"], "fail");
}

#[test]
fn a_gated_precision_that_is_undefined_is_no_pass() {
    let report = fraud("metrics.precision = {}").compare(predicts(|n| n < 2), predicts(|_| false));
    assert_says(
        report.finds(&["regression"]).finding("regression"),
        "answers `fraud` for no open case",
    );
    assert_eq!(score(&report, "pass", None)["head"]["estimate"], 0.9);
}

#[test]
fn each_of_several_classes_has_its_precision_and_recall() {
    let class = |n: usize| ["rare", "a", "b"][if n < 4 { 0 } else { 1 + n % 2 }];
    let eval = Eval::new(40, "", |n| json!({"expected": class(n)}));
    let report = eval
        .compare(|n| json!({"output": class(n)}), |n| json!({"output": class(n.max(2) * 2 - n)}));
    assert_eq!(score(&report, "recall", Some("class:rare"))["head"]["estimate"], 0.75);
    assert_eq!(score(&report, "precision", Some("class:b"))["head"]["estimate"], 1.0);
}

#[test]
fn calibration_blocks_only_beyond_noise() {
    let run =
        |probability: f64| move |n: usize| json!({"pass": n % 10 < 7, "probability": probability});
    let eval = Eval::plain(300, "calibration = 0.05");
    eval.compare(run(0.7), run(0.72)).finds(&[]);
    assert_says(
        eval.compare(run(0.7), run(0.95)).finds(&["calibration"]).finding("calibration"),
        "90–100%",
    );
    eval.compare(run(0.7), |n| pass(n % 10 < 7)).finds(&["incomplete-results"]);

    let small = Eval::plain(10, "calibration = 0.05");
    small.compare(run(0.7), run(0.85)).finds(&[]);
    assert!(small.markdown().contains("too few cases to tell"));
}

#[test]
fn behaviour_tests_are_assertions() {
    let eval = Eval::new(20, "", |n| match n {
        1 => json!({"must_pass": true}),
        2 => json!({"same_as": "c0"}),
        3 => json!({"higher_than": "c0"}),
        4 => json!({"lower_than": "c0"}),
        _ => json!({}),
    });
    let good = |n| json!({"pass": true, "output": "Yes.", "probability": ([0.5, 0.5, 0.55, 0.6, 0.4].get(n).unwrap_or(&0.5))});
    eval.compare(good, good).finds(&[]);
    for (case, fault) in [
        (1, pass(false)),
        (1, json!({"error": "timeout"})),
        (2, json!({"output": "No."})),
        (2, json!({"probability": 0.8})),
        (3, json!({"probability": 0.5})),
        (4, json!({"probability": 0.7})),
    ] {
        eval.compare(good, |n| if n == case { with(good(n), fault.clone()) } else { good(n) });
        // Stamped results keep no answers, but must still tell which are equal.
        eval.repo.heldout(&["record", "head", "-o", "stamped"]).exits(0);
        for head in ["head", "stamped"] {
            let report = eval.repo.report(&["compare", "base", head]);
            let finding = report.finds(&["behaviour"]).finding("behaviour");
            assert_eq!(
                (&finding["case"], &finding["new"]),
                (&json!(format!("c{case}")), &json!(true))
            );
        }
    }
}

#[test]
fn gains_on_pasted_cases_do_not_make_a_change_better() {
    let eval = Eval::new(40, "", |n| json!({"split": if n < 30 { "dev" } else { "held-out" }}));
    let (repo, eval) = (&eval.repo, &eval);
    repo.write(".gitignore", "base\nhead\n").heldout(&["bump"]).exits(0);
    repo.commit("Adopt").branch("change");
    eval.write("base", |n| pass(n >= 6));
    eval.write("head", |_| pass(true));
    let check = ["check", "--base-results", "base", "--head-results", "head"];
    assert_eq!(repo.report(&check).set()["scores"][0]["label"], "better");

    repo.write("prompt.md", (0..4).map(invented).collect::<Vec<_>>().join("\n"));
    let report = repo.report(&check);
    assert_eq!(report.set()["scores"][0]["label"], "no-clear-change");
    assert_eq!(score(&report, "pass", Some("unshown"))["cases"], 26);
    repo.heldout(&check)
        .says("Without 4 cases used as an example")
        .says("Newly passing: 6 cases, 4 of them pasted into `prompt.md` by this change");
}

#[test]
fn what_a_set_can_detect_depends_on_the_kind_of_metric() {
    let detectable = |report: Report| report.set()["parts"][0]["detectable"].as_f64().unwrap();
    let graded = |shift: f64| move |n: usize| json!({"score": 0.5 + shift * (n % 2) as f64});
    assert!(detectable(Eval::plain(100, "").compare(graded(0.0), graded(0.01))) < 0.01);

    // A case can break outright, however alike its repeats were on both sides.
    let thrice = |_| json!([pass(true), pass(true), pass(true)]);
    assert!(detectable(Eval::plain(30, "").compare(thrice, thrice)) > 7.8 / 30.0);
}

#[test]
fn only_gated_metrics_are_sliced_and_only_by_telling_tags() {
    let tags = |n| json!({"tags": ["all", if n == 0 { "lone" } else { ["even", "odd"][n % 2] }]});
    let row = |n: usize| json!({"pass": n > 3, "scores": {"tone": n % 5}});
    let report = Eval::new(20, "", tags).compare(row, row);
    let scores = report.set()["scores"].as_array().unwrap().iter();
    let slices: Vec<_> = scores.map(|score| json!([score["metric"], score["slice"]])).collect();
    assert_eq!(
        json!(slices),
        json!([["pass", null], ["tone", null], ["pass", "tag:even"], ["pass", "tag:odd"]])
    );

    let on_odd_cases = |n| if n % 2 == 1 { row(n) } else { pass(true) };
    let report = Eval::new(20, "metrics.tone = {}", tags).compare(on_odd_cases, on_odd_cases);
    let scores = report.set()["scores"].as_array().unwrap().iter();
    let slices: Vec<_> = scores.filter(|s| s["metric"] == "tone").map(|s| &s["slice"]).collect();
    assert_eq!(json!(slices), json!([null, "tag:odd"]));
}

#[test]
fn a_side_that_fails_everything_is_suspect() {
    let eval = Eval::plain(10, "");
    for head in [true, false] {
        let report = eval.compare(|_| pass(false), |_| pass(head));
        assert_eq!(report.finds(&["suspect-results"]).set()["scores"][0]["base"], Value::Null);
    }
    eval.compare(|_| json!({"score": 0}), |_| json!({"score": 0.4})).finds(&["suspect-results"]);
    eval.compare(|_| pass(true), |_| pass(false)).finds(&["regression"]);
    Eval::plain(9, "").compare(|_| pass(false), |_| pass(true)).finds(&[]);
}

#[test]
fn copies_of_a_case_count_once() {
    let label = |other: fn(usize) -> Value| {
        let eval =
            Eval::new(24, "", |n| with(json!({"input": invented(n.max(11) as u64)}), other(n)));
        let row = |n: usize, passes: bool| json!({"id": format!("c{n}"), "input": invented(n.max(11) as u64), "pass": passes});
        let headline =
            eval.compare(|n| row(n, n > 11), |n| row(n, true)).set()["scores"][0].clone();
        let blocks = eval.compare(|n| row(n, true), |n| row(n, n > 11))["verdict"] == "fail";
        json!([headline["cases"], headline["label"], blocks])
    };
    assert_eq!(label(|_| json!({})), json!([13, "no-clear-change", false]));
    // These may be twelve questions, so they can block, but they cannot prove a gain.
    assert_eq!(label(|n| json!({"image": n})), json!([24, "no-clear-change", true]));
}

#[test]
fn a_score_without_a_direction_is_neither_better_nor_worse() {
    let run = |x: f64| move |n: usize| json!({"pass": true, "scores": {"toxicity": x + n as f64 / 1e3, "f1": x}});
    let report = Eval::plain(30, "").compare(run(0.1), run(0.5));
    let labels = ["toxicity", "f1"].map(|name| score(&report, name, None)["label"].clone());
    assert_eq!(json!(labels), json!([null, "better"]));

    // With nothing else to go by, it blocks either way until the policy says which.
    let alone = |x: f64| move |n: usize| json!({"scores": {"toxicity": x + n as f64 / 1e3}});
    for (base, head) in [(0.1, 0.5), (0.5, 0.1)] {
        let report = Eval::plain(30, "").compare(alone(base), alone(head));
        assert_says(report.finds(&["regression"]).finding("regression"), "lower-is-better");
    }
    Eval::plain(30, "metrics.toxicity.lower-is-better = true")
        .compare(alone(0.5), alone(0.1))
        .finds(&[]);
}

#[test]
fn a_score_that_half_the_cases_lack_is_not_shown() {
    let run = |low: Value| move |n: usize| json!({"pass": true, "scores": {"faith": if n < 12 { low.clone() } else { json!(1) }}});
    let report = Eval::plain(24, "").compare(run(json!(0)), run(Value::Null));
    assert_says(
        report.finds(&["incomplete-results"]).finding("incomplete-results"),
        "no `faith` for 12",
    );
    assert_eq!(
        (&report["verdict"], report.set()["scores"].as_array().unwrap().len()),
        (&json!("pass"), 1)
    );
}

#[test]
fn a_file_that_was_appended_to_is_not_repeats() {
    let eval = Eval::plain(40, "");
    let report = eval.compare(|_| pass(true), |n| json!([pass(true), pass(n >= 20)]));
    assert_says(report.finds(&["not-comparable"]).finding("not-comparable"), "appended to");
    eval.compare(|_| pass(true), |n| json!([pass(n != 3), pass(n != 5)])).finds(&[]);
    assert!(eval.markdown().contains("1 row on the base and 2 on head"));
}

#[test]
fn intervals_stay_within_0_and_1_and_a_tiny_delay_is_no_change() {
    let run = |ms: usize| move |n: usize| json!({"score": if n == 0 { 0.2 } else { 1.0 }, "latency_ms": ms + n % 2});
    let eval = Eval::plain(30, "");
    let report = eval.compare(run(2), run(9));
    assert_eq!(score(&report, "score", None)["head"]["high"], 1.0);
    assert_eq!(score(&report, "latency-p50", None)["label"], "no-clear-change");
    assert_eq!(score(&eval.compare(run(200), run(900)), "latency-p50", None)["label"], "worse");
}
