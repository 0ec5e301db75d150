//! The policy's `limits`: what each one blocks, and what its finding says.

use serde_json::json;

use super::{Eval, pass, score};
use crate::support::assert_says;

#[test]
fn limits_bound_the_estimate_and_the_drop() {
    let blocks = |limit: &str, broken: usize| {
        let eval = Eval::new(
            200,
            &format!("limits = [{{ {limit} }}]"),
            |n| json!({"tags": format!("t{}", n % 2)}),
        );
        let report = eval.compare(|_| pass(true), |n| pass(n >= broken));
        let errors = report.findings().iter().filter(|finding| finding["level"] == "error");
        errors.map(|finding| finding["rule"].as_str().unwrap()).next().map(str::to_owned)
    };
    let limit = Some("limit".to_owned());
    assert_eq!(blocks("metric = 'pass', min = 0.99", 2), None);
    assert_eq!(blocks("metric = 'pass', min = 0.99", 3), limit);
    assert_eq!(blocks("metric = 'pass', max = 0.99", 1), limit);
    assert_eq!(blocks("metric = 'pass', tag = 't1', min = 1.0", 1), None);
    assert_eq!(blocks("metric = 'pass', tag = 't0', min = 1.0", 1), limit);
    assert_eq!(blocks("metric = 'pass', max-drop = 0.05", 10), None);
    assert_eq!(blocks("metric = 'pass', max-drop = 0.05", 17), limit);
    assert_eq!(blocks("metric = 'pass', margin = 0.05", 1), None);
    assert_eq!(blocks("metric = 'pass', margin = 0.01", 0), limit);
    for unusable in [
        "metric = 'pas', min = 0.1",
        "metric = 'pass', tag = 't9', min = 0.1",
        "metric = 'pass', max-drop = 5",
    ] {
        assert_eq!(blocks(unusable, 0), limit, "{unusable}");
    }
}

#[test]
fn cost_and_latency_block_only_through_limits() {
    let run = |scale: usize| move |n: usize| json!({"pass": true, "cost": scale * (n + 1), "latency_ms": scale * (100 + n)});
    let report = Eval::plain(100, "").compare(run(1), run(2));
    for metric in ["cost", "latency-p50", "latency-p95"] {
        assert_eq!(score(report.finds(&[]), metric, None)["label"], "worse");
    }
    assert_eq!(score(&report, "latency-p95", None)["head"]["estimate"], 388.0);
    let eval = Eval::plain(
        100,
        "limits = [{ metric = 'latency-p50', max-drop = 0.5 }, { metric = 'cost', max = 60 }]",
    );
    eval.compare(run(1), run(1)).finds(&[]);
    eval.compare(run(1), run(2)).finds(&["limit", "limit"]);
}

#[test]
fn a_limit_that_cannot_be_applied_blocks() {
    let row = |_| json!({"pass": true, "latency_ms": 100});
    for (limit, why) in [
        ("metric = \"latency-p50\", margin = 0.1", "Use `max-drop`"),
        ("metric = \"latency-p50\", max-drop = 200", "a share of the base's value"),
        ("metric = \"pass\", min = 80", "from 0 to 1"),
        ("metric = \"pass\", tag = \"none\", min = 0.8", "no case has the tag"),
        ("metric = \"tone\", min = 3", "do not have it"),
    ] {
        let report = Eval::plain(10, &format!("limits = [{{ {limit} }}]")).compare(row, row);
        assert_says(report.finding("limit"), why);
    }
    let loosest = "limits = [{ metric = 'latency-p50', max-drop = 5 }]";
    Eval::plain(10, loosest).compare(row, row).finds(&[]);
}

#[test]
fn a_bound_says_what_it_counted_and_whether_the_base_was_past_it_too() {
    let eval = Eval::plain(20, "limits = [{ metric = 'pass', min = 0.9 }]");
    for (failed_on_base, new) in [(2, true), (3, false)] {
        let report = eval.compare(|n| pass(n >= failed_on_base), |n| pass(n >= 3));
        assert_says(report.finding("limit"), "is 85.0%, against a `min` of 90.0%");
        assert_eq!(report.finding("limit")["new"], new);
    }
    let erring = |n| if n == 19 { json!({"error": "503"}) } else { pass(n >= 2) };
    let report = eval.compare(|n| pass(n >= 2), erring);
    assert_says(report.finding("limit"), "is 85.0% with the unscored cases counted against it");
}

#[test]
fn a_max_of_zero_allows_nothing() {
    let eval = Eval::plain(20, "limits = [{ metric = 'slurs', max = 0 }]");
    let run =
        |cases: usize| move |n| json!({"pass": true, "scores": {"slurs": u8::from(n < cases)}});
    eval.compare(run(0), run(0)).finds(&[]);
    eval.compare(run(0), run(1)).finds(&["limit"]);
}

#[test]
fn a_max_drop_on_the_whole_set_holds_for_each_slice() {
    let tags = |n| json!({"tags": if n < 20 { "billing" } else { "other" }});
    let eval = Eval::new(200, "limits = [{ metric = 'pass', max-drop = 0.2 }]", tags);
    assert_eq!(eval.compare(|_| pass(true), |n| pass(n >= 7))["verdict"], "pass");
    let report = eval.compare(|_| pass(true), |n| pass(n >= 15));
    let slice = report.finds(&["regression", "regression"]).finding("regression");
    assert_says(slice, "tagged `billing`");
    assert_eq!(slice["level"], "error");
}

#[test]
fn a_margin_asks_for_more_cases_only_where_there_are_too_few() {
    let gate = "limits = [{ metric = 'pass', margin = 0.1 }]";
    let report = Eval::plain(20, gate).compare(|_| pass(true), |_| pass(true));
    assert_says(report.finding("limit"), "takes about 79 cases, and there are 20");
    for (cases, broken) in [(130, 9), (300, 30)] {
        let report = Eval::plain(cases, gate).compare(|_| pass(true), |n| pass(n >= broken));
        assert_says(report.finding("limit"), "Fix the change");
    }
}

#[test]
fn a_margin_of_zero_demands_a_better_score() {
    let eval = Eval::plain(30, "limits = [{ metric = 'score', margin = 0 }]");
    let run = |gain: usize| move |n: usize| json!({"score": n % 3 + gain});
    eval.compare(run(0), run(0)).finds(&["limit"]);
    eval.compare(run(0), run(1)).finds(&[]);
}
