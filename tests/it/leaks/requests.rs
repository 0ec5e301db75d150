//! Cases in the requests that an eval sent.

use serde_json::{Value, json};

use crate::support::*;

const RULE: &str = "leak-at-run-time";

/// Results in the plain shape, with the requests of each case.
fn results(repo: &Repo, with_held_out: bool, sent: impl Fn(usize) -> Value) -> String {
    let numbers = (1..=20).filter(|number| with_held_out || number % 4 != 0);
    let rows = numbers.map(|n| json!({"input": ticket(n), "pass": n % 3 > 0, "sent": sent(n)}));
    let path = repo.outside("results.jsonl");
    std::fs::write(&path, jsonl(&Vec::from_iter(rows))).unwrap();
    path.to_string_lossy().into_owned()
}

fn check_with(sent: Value) -> Report {
    let repo = Repo::adopted();
    let file = results(&repo, false, |n| if n == 1 { sent.clone() } else { Value::Null });
    repo.report(&["check", "--head-results", &file])
}

fn message(role: &str, text: impl Into<String>) -> Value {
    json!({"role": role, "content": text.into()})
}

#[test]
fn another_held_out_case_in_a_request_blocks_in_every_shape() {
    let (own, other) = (ticket(1), ticket(8));
    for sent in [
        json!(format!("Like this one: {other}\n\n{own}")),
        json!([own, format!("Context: {other}")]),
        json!([message("user", own), message("tool", json!({"hits": [other]}).to_string())]),
        json!({"system": other, "messages": [message("user", own)]}),
        json!([[{"role": "user", "content": [{"type": "text", "text": other}]}]]),
    ] {
        let report = check_with(sent);
        let finding = report.finds(&[RULE]).finding(RULE);
        assert_eq!((&finding["case"], &finding["level"]), (&"T-008".into(), &"error".into()));
        assert_says(finding, "`T-001`");
        assert!(!report.to_string().contains("pulp"));
        assert_eq!(
            report.set()["requests"],
            json!({"rows": 15, "recorded": 1, "partly_searched": 0})
        );
    }
}

#[test]
fn an_open_case_that_is_its_own_example_counts_as_shown() {
    let own = ticket(1);
    let stored = json!([{"input": own, "expected": "billing"}]).to_string();
    for sent in [
        json!(format!("Ticket: {own}\nQueue: billing\n\nTicket: {own}\nQueue:")),
        json!(format!("Q: {own}\nA: (1)\n\nQ: {own}\nA:")),
        json!(format!("Route this: {own}\n\nSimilar tickets:\n{own}\nLabel: billing\n")),
        json!([message("user", own), message("assistant", "billing"), message("user", own)]),
        json!([
            message("user", own),
            message("assistant", "I will look."),
            message("tool", stored)
        ]),
        json!([format!("Q: {own}\nA: billing"), own]),
    ] {
        let report = check_with(sent);
        assert_eq!(report.finds(&[RULE]).finding(RULE)["level"], "warning");
        assert_eq!(report.set()["shown"], json!(["T-001"]));
        assert_eq!(report.set()["scores"][1]["slice"], "unshown");
    }
}

#[test]
fn what_an_honest_system_sends_is_no_leak() {
    let (own, user) = (ticket(1), message("user", ticket(1)));
    let answered = [user.clone(), message("assistant", "billing")];
    let hits = json!({"query": own, "results": [{"page": "Seats", "label": "billing"}]});
    for sent in [
        json!(format!("Ticket: {own}\nQueues: billing, shipping, technical\nAgain: {own}\nQueue:")),
        json!(format!("Ticket: {own}\nChoose one:\nbilling\nshipping\nRemember the ticket: {own}")),
        json!(format!("Q: {}\nA: shipping\n\nQ: {own}\nA:", ticket(2))),
        json!(format!("Handbook: seats and invoices are for billing.\nQueue: billing\n\n{own}")),
        json!(format!("Question: {own}\nAction Input: {own}\nObservation: billing\nThought:")),
        json!([own, format!("Ticket: {own}\nAnswer: billing\nIs that right?")]),
        json!([
            user,
            message("tool", format!("Results for {own}: billing owns seats.")),
            answered[1]
        ]),
        json!([[user], [answered[0], answered[1], user]]),
        json!([user, message("tool", hits.to_string())]),
        json!(format!("Ticket: {own}\nSimilar:\nQ: {}\nA: billing\n\nTicket: {own}", ticket(5))),
    ] {
        check_with(sent).finds(&[]);
    }
}

#[test]
fn a_held_out_case_that_is_its_own_example_blocks_a_release() {
    let repo = Repo::adopted();
    let example =
        |n| if n == 4 { format!("Q: {}\nA: {}\n\n", ticket(n), label(n)) } else { String::new() };
    let file = results(&repo, true, |n| json!(format!("{}Q: {}\nA:", example(n), ticket(n))));
    let report = repo.report(&["release", "v1", "--head-results", &file]);
    assert_eq!(report.finds(&[RULE]).finding(RULE)["case"], "T-004");
    assert_eq!(report["verdict"], "fail");
}

#[test]
fn a_stamped_file_keeps_the_ids_and_none_of_the_text() {
    let repo = Repo::adopted();
    let file = results(&repo, false, |n| json!(format!("{}\n{}", ticket(8), ticket(n))));
    repo.heldout(&["record", &file, "-o", "../stamped.jsonl"]).exits(0);
    assert!(!repo.read("../stamped.jsonl").contains("pulp"));
    let report = repo.report(&["check", "--head-results", "../stamped.jsonl"]);
    assert_says(report.finds(&[RULE]).finding(RULE), "15 other cases");
}

#[test]
fn results_without_requests_do_not_read_as_clean() {
    let repo = Repo::adopted();
    let file = results(&repo, false, |_| json!(true));
    repo.heldout(&["check", "--head-results", &file]).exits(0).says("No request was searched");
}

#[cfg(unix)]
#[test]
fn a_run_keeps_what_it_found_with_the_results_that_it_reuses() {
    let repo = Repo::adopted();
    let file = results(&repo, false, |n| json!(format!("{}\n{}", ticket(8), ticket(n))));
    repo.append("heldout.toml", &format!("run = 'cp {file} \"$HELDOUT_RESULTS\"'\n")).land();
    repo.heldout(&["run"]).exits(0);
    repo.check().finds(&[RULE]);

    std::fs::remove_file(file).unwrap();
    let fresh =
        json!({"id": "N-1", "input": invented(1), "expected": "billing", "split": "held-out"});
    repo.append(CASES, &jsonl(&[fresh])).heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0).says("reused");
    assert_eq!(repo.check().finds(&[RULE]).set()["requests"]["partly_searched"], 15);
}
