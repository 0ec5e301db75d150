//! Short inputs, and the short parts of longer ones.

use serde_json::json;

use super::{holding, scan};
use crate::support::{Repo, jsonl, ticket};

#[test]
fn a_short_input_counts_beside_its_own_label() {
    let repo = Repo::folder();
    let cases = [("cancel my order", "cancel"), ("refund", "money_back")];
    repo.write(
        "cases.jsonl",
        jsonl(&cases.map(|(input, label)| json!({"input": input, "expected": label}))),
    );
    for line in [
        "__label__cancel cancel my order",
        "- cancel my order (cancel)",
        "cancel my order = cancel",
        "Cancel my order. Intent: cancel",
        "2. cancel my order",
        "GET /ask?q=cancel+my+order%3F HTTP/1.1",
        "| refund | money_back |",
        "refund -> money back",
        "17, cancel my order, cancel",
    ] {
        scan(&repo, "train.txt", format!("first\n{line}\nlast\n")).finds(&["leak-exact"]);
    }
    scan(&repo, "train.txt", "first\nPlease cancel my order now\nlast").finds(&["leak-near"]);
    for line in [
        "cancel my order form",
        "cancel my order (soon, or never)",
        "Ask to cancel my order = cancel",
    ] {
        scan(&repo, "train.txt", line).finds(&[]);
    }
}

#[test]
fn a_common_word_in_prose_is_no_copy() {
    let repo = holding(&[json!("$or"), json!("get")]);
    for text in [
        "whether express,\nor\n\"implied\"; the word \"or\" includes \"and\"",
        "| get | Fetches a page |\n\n- get\n- put\n\nThis is what you\nget.\nNote: get\n'get'",
        r#"{"methods": ["get","put"], "verb": "get"}"#,
    ] {
        scan(&repo, "LICENSE", text).finds(&[]);
    }
    for text in ["User: get", "<input>get</input>", "7,get,done", "put\nget\n"] {
        scan(&repo, "train.txt", text).finds(&["leak-exact"]);
    }
}

#[test]
fn the_name_of_a_product_is_no_copy_of_a_question_about_it() {
    let title = "Weatherproof canvas tent for two with a detachable porch";
    let repo = holding(&[
        json!("Tell me about the SummitRidge Alpine Pro X4 Tent"),
        json!("What can acme/instagram-profile-scraper do?"),
        json!("Open docs/reference/billing/invoices-and-receipts.md"),
        json!({"question": "Does it come in green?", "title": title}),
    ]);
    let names = ["SummitRidge Alpine Pro X4 Tent", "acme/instagram-profile-scraper"];
    let text = json!([names, "docs/reference/billing/invoices-and-receipts.md", title]);
    scan(&repo, "catalogue.json", text.to_string()).finds(&[]);
}

#[test]
fn one_turn_or_the_one_telling_field_is_a_copy() {
    let turns = [
        "Why are my tomato plants turning yellow?",
        "Thanks",
        "What keeps slugs away from lettuce?",
    ];
    let options = ["The tide was too low for the ferry", "The harbour was closed that day"];
    let repo = holding(&[
        json!(turns),
        json!({"query": "where is my parcel", "locale": "en-GB", "customer_id": "u_4821"}),
        json!({"complaint": "The kettle lid arrived cracked", "order": 7731, "shop": "Leeds"}),
        json!({"question": "Why did the ferry not sail?", "choices": options}),
    ]);
    for copy in [turns[0], turns[2], "where is my parcel", "The kettle lid arrived cracked"] {
        scan(&repo, "prompt.md", format!("User: {copy}\n")).finds(&["leak-near"]);
    }
    scan(&repo, "prompt.md", ["Thanks", "en-GB", "u_4821", options[0]].join("\n")).finds(&[]);
}

#[test]
fn a_few_words_count_only_as_a_whole_example() {
    let repo = holding(&[json!("refund"), json!("cancel my order"), json!("back up a database")]);
    for (file, contents) in [
        ("train.jsonl", r#"{"role": "user", "content": "Refund"}"#),
        ("feedback.csv", "7,cancel my order,orders"),
        ("prompt.md", "If they write \"cancel my order\", ask which."),
        ("shots.py", "SHOTS = ['Back up a database']"),
    ] {
        scan(&repo, file, contents).finds(&["leak-exact"]);
    }
    for (file, contents) in [
        ("app.py", "if intent == \"refund\":\n    run(\"cancel_my_order\")"),
        ("train.jsonl", r#"{"refund": 1, "label": "refund", "text": "hack a database"}"#),
        ("prompt.md", "# Refund\nOffer a refund when they say please cancel my order today."),
    ] {
        scan(&repo, file, contents).finds(&[]);
    }
}

#[test]
fn the_one_turn_that_is_a_conversations_own_is_the_case() {
    let asking = |text: &str| json!([{"role": "user", "content": "Hi there"}, {"role": "assistant", "content": "Hello!"}, {"role": "user", "content": text}]);
    let mut inputs: Vec<_> = (1..9).map(|number| asking(ticket(number))).collect();
    inputs.push(asking("Where is my new card?"));
    let repo = holding(&inputs);
    scan(&repo, "prompt.ts", "const SHOT = 'Where is my ' +\n 'new card?';").finds(&["leak-near"]);
    scan(&repo, "prompt.ts", "const GREETINGS = ['Hi there', 'Hello!'];").finds(&[]);
}

#[test]
fn a_text_that_one_case_has_in_two_fields_is_still_its_own() {
    let repo = Repo::folder();
    let case =
        |n| json!({"input": {"sample": ticket(n), "note": ticket(n + 10), "draft": ticket(n)}});
    repo.write("cases.jsonl", jsonl(&[1, 2, 3].map(case)));
    assert_eq!(scan(&repo, "prompt.md", format!("Example: {}\n", ticket(2)))["verdict"], "fail");
}

#[test]
fn keywords_in_code_are_no_copy_of_the_request_that_they_match() {
    let repo = holding(&[json!("List all students")]);
    scan(&repo, "app.py", r#"if "list" in q or "all students" in q:"#).finds(&[]);
    scan(&repo, "app.py", r#"TAGS = ["list", "all students"]"#).finds(&[]);
    scan(&repo, "tagged.jsonl", r#"{"tokens": ["List", "all", "students"]}"#)
        .finds(&["leak-exact"]);
    scan(&repo, "shots.py", "SHOT = (f\"List all \"\n        f\"students\")")
        .finds(&["leak-exact"]);
}
