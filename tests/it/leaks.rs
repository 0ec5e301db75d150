//! What counts as a leak, and what does not.

mod chunks;
mod containers;

use serde_json::{Value, json};

use crate::support::{Repo, Report, cases, invented, jsonl, ticket};

const STORY: &str = "Marta ordered 14 crates of lemons for the harbour festival. The courier left \
    them at the wrong pier on Tuesday, and 3 crates were spoiled by morning. She wants to know who \
    pays for the loss. Can the order be sent again before the weekend?";
const PASSAGE: &str = "The lighthouse at Skerry Point was built in 1871 from granite that came by \
    barge from the mainland. Its lamp burned paraffin until the cable was laid, and the last keeper \
    left after a storm took the boathouse. Today it is run from an office in the county town.";

/// A folder whose held-out cases have these inputs, and the ids `a`, `b` and so on.
fn holding(inputs: &[Value]) -> Repo {
    let rows = inputs.iter().zip('a'..).map(|(input, id)| json!({"id": id, "input": input}));
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&rows.collect::<Vec<_>>()));
    repo
}

fn scan(repo: &Repo, file: &str, contents: impl AsRef<[u8]>) -> Report {
    repo.write(file, contents).report(&["scan", "--cases", "cases.jsonl", file])
}

#[test]
fn a_copy_is_exact_through_any_quoting() {
    let text = "Why does \"Zoë's\" basket <still> show 2 items & a coupon?\nIt was emptied.";
    let repo = holding(&[json!(text)]);
    let nested = json!({"body": json!({"content": text}).to_string().replace('ë', "\\u00eb")});
    for (file, contents) in [
        ("log.jsonl", nested.to_string().as_str()),
        (
            "shots.py",
            "(f'Why does \"Zo\\xeb\\'s\" bas'\n f'ket <still> show 2 items & a coupon?\\nIt was emptied.')",
        ),
        (
            "shots.xml",
            "<q>Why does &quot;Zo&#235;&apos;s&quot; basket &lt;still&gt; show 2 items &amp; a coupon? It was emptied.</q>",
        ),
        (
            "table.md",
            "| WHY DOES ZOE’S BASKET STILL SHOW 2 ITEMS & A COUPON<br>IT WAS EMPTIED | x |",
        ),
        (
            "notes.rs",
            "// Why does \"Zoë's\" basket <still> show\n// 2 items & a coupon?\n// Question: It was emptied.",
        ),
    ] {
        let report = scan(&repo, file, format!("first\n{contents}\n"));
        assert_eq!(report.finds(&["leak-exact"]).findings()[0]["line"], 2, "{file}");
    }
}

#[test]
fn light_edits_are_near_and_are_described_without_a_quotation() {
    let repo = holding(&[json!(STORY)]);
    let (start, last) = STORY.split_at(STORY.find("Can the").unwrap());
    for (copy, how) in [
        (STORY.replace("14", "20").replace('3', "5"), "2 numbers changed"),
        (STORY.replace("Marta", "Ingrid").replace("spoiled", "spoield"), "2 words changed"),
        (start.to_owned(), "9 words dropped"),
        (format!("{last} {start}"), "9 words moved"),
        (format!("{start}This is her second complaint. {last}"), "5 words added"),
    ] {
        let report = scan(&repo, "prompt.md", copy);
        let message = report.finds(&["leak-near"]).findings()[0]["message"].to_string();
        assert!(message.contains(how) && !report.to_string().contains("lemons"), "{message}");
    }
    scan(&repo, "prompt.md", "Marta ordered a coffee. Can the order be sent again?").finds(&[]);
}

#[test]
fn reveal_shows_the_words_that_differ() {
    let repo = holding(&[json!(STORY)]);
    repo.write("prompt.md", STORY.replace("lemons", "limes"));
    let report = repo.report(&["scan", "--reveal", "--cases", "cases.jsonl", "prompt.md"]);
    let pieces = report.finding("leak-near")["revealed"].as_array().unwrap();
    assert_eq!(pieces[1..3], [json!({"removed": "lemons"}), json!({"added": "limes"})]);
}

#[test]
fn every_script_is_matched_with_its_numbers_changed() {
    let inputs = [
        "先週注文した本が3冊まだ届いていません。配送状況を確認して、返金の方法も教えてください。",
        "지난주에 주문한 책 3권이 아직 도착하지 않았습니다. 배송 상태를 확인하고 환불 방법도 알려 주세요.",
        "طلبت 3 كتب الأسبوع الماضي ولم تصل بعد. أرجو التحقق من حالة الشحن وإخباري بطريقة استرداد المبلغ.",
        "पिछले हफ़्ते मंगाई गई 3 किताबें अभी तक नहीं पहुँचीं। कृपया डिलीवरी की स्थिति देखकर पैसे वापस पाने का तरीका बताइए।",
        "Die 3 Bücher, die ich letzte Woche bestellt habe, sind größtenteils beschädigt angekommen.",
    ];
    let repo = holding(&inputs.map(Value::from));
    let escaped =
        |text: &str| String::from_iter(text.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
    for input in inputs {
        scan(&repo, "train.jsonl", escaped(&input.to_uppercase())).finds(&["leak-exact"]);
        scan(&repo, "prompt.md", input.replace('3', "12")).finds(&["leak-near"]);
    }
    scan(&repo, "prompt.md", "先週注文した靴のサイズが合いません。交換の手順を教えてください。")
        .finds(&[]);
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
fn a_shared_instruction_is_nobodys_own() {
    let inputs: Vec<_> =
        (0..12).map(|seed| json!(format!("{STORY}\n{}", invented(seed)))).collect();
    let repo = holding(&inputs);
    scan(&repo, "prompt.md", format!("{STORY}\n{}", invented(99))).finds(&[]);
    let report = scan(&repo, "prompt.md", invented(2));
    assert_eq!(report.finds(&["leak-near"]).findings()[0]["case"], "c");
}

#[test]
fn one_example_taints_every_variant_of_it() {
    let variants = (0..40).map(|number| STORY.replace("14", &(100 + number).to_string()));
    let inputs = variants.chain((0..760).map(invented)).enumerate();
    let rows: Vec<_> = inputs.map(|(id, input)| json!({"id": id, "input": input})).collect();
    let repo = Repo::folder();
    scan(repo.write("cases.jsonl", jsonl(&rows)), "prompt.md", STORY).finds(&["leak-near"; 40]);
}

#[test]
fn a_passage_without_its_question_is_only_a_warning() {
    let question = "Where is the lighthouse run from today?";
    let repo = holding(&[json!({"context": PASSAGE, "question": question})]);
    scan(&repo, "a.md", format!("{PASSAGE}\nQ: What did its lamp burn?")).finds(&["shared-source"]);
    scan(&repo, "a.md", format!("{PASSAGE}\nQ: {question}")).finds(&["leak-exact"]);
    scan(&repo, "a.md", question).finds(&["leak-near"]);
}

#[test]
fn a_conversation_is_found_without_its_system_prompt() {
    let turn = |role, content| json!({"role": role, "content": content});
    let turns =
        [turn("user", ticket(1)), turn("assistant", "Which account?"), turn("user", ticket(2))];
    let repo = holding(&[json!([&[turn("system", "Be brief.")], &turns[..]].concat())]);
    scan(&repo, "train.jsonl", json!({"messages": turns}).to_string()).finds(&["leak-exact"]);
    scan(&repo, "train.jsonl", json!([turn("system", "Be brief."), turns[1]]).to_string())
        .finds(&[]);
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
fn a_row_of_figures_is_found_with_or_without_its_keys() {
    let row = json!({"age": 41, "income": 52300, "city": "Leeds", "plan": "pro"});
    let repo = holding(&[row.clone(), json!("(12 + 7) * 340 =")]);
    scan(&repo, "rows.csv", "41,52300,Leeds,pro,churned").finds(&["leak-exact"]);
    scan(&repo, "rows.jsonl", row.to_string()).finds(&["leak-exact"]);
    scan(&repo, "rows.csv", "Q: (12+7)*340\n").finds(&["leak-exact"]);
    scan(&repo, "rows.csv", "41,61900,Leeds,pro\n(12 - 7) / 340 =\n127340").finds(&[]);
}

#[test]
fn a_nested_record_of_short_values_is_found_only_whole() {
    let cart = |last: u32| {
        format!(
            r#"{{"shop": "fuel", "cart": [{{"unit_price": 4.5, "quantity": 2}}, {{"unit_price": 18, "quantity": {last}}}], "route": [3.0, 7.25, 9.0]}}"#
        )
    };
    let repo = Repo::folder();
    repo.write("cases.jsonl", format!(r#"{{"input": {}}}"#, cart(7)));
    let sorted = "cart:\n- quantity: 2\n  unit_price: 4.5\n- quantity: 7\n  unit_price: 18\nroute: [3, 7.25, 9]\nshop: fuel\n";
    scan(&repo, "train.txt", [cart(6), cart(7), cart(8)].join("\n")).finds(&["leak-exact"]);
    scan(&repo, "train.txt", sorted).finds(&["leak-exact"]);
    scan(&repo, "train.txt", [cart(6), cart(8), cart(77)].join("\n")).finds(&[]);
}

#[test]
fn a_long_passage_alone_is_no_copy_of_the_record_that_holds_it() {
    let passage = Vec::from_iter((0..400).map(invented)).join("\n");
    let repo = holding(&[json!({"context": passage, "question": "Who won it?", "lang": "en"})]);
    scan(&repo, "doc.txt", passage).finds(&["shared-source"]);
}

#[test]
fn a_row_that_begins_like_the_one_above_it_is_still_exact() {
    let repo = holding(&[json!({"sum": 288.07, "shop": "online", "hour": 4, "speed": 25.718})]);
    let report = scan(&repo, "train.csv", "307.07,online,2,15.013\n288.07,online,4,25.718\n");
    assert_eq!(report.finds(&["leak-exact"]).findings()[0]["line"], 2);
}

#[test]
fn a_row_is_found_after_a_data_frame_has_moved_and_respelled_it() {
    let sale = json!({"amount": 281.47, "shop": "fuel", "land": "DE", "hour": 22, "speed": 2.66});
    let repo = holding(&[sale, json!({"a": 1, "b": 5, "c": 2, "d": 4, "e": 3, "f": 7, "g": 6})]);
    for copy in [
        "DE,2.66,281.47,22,fuel,0",
        "281.47,fuel,DE,22.0,2.66,0",
        r#"[{"x": 1}, {"speed": 2.6600000858306885, "land": "de", "hour": 22, "shop": "fuel", "amount": 281.470}]"#,
    ] {
        let report = scan(&repo, "train.csv", format!("header\n{copy}\n"));
        assert_eq!(report.finds(&["leak-near"]).findings()[0]["line"], 2, "{copy}");
    }
    scan(&repo, "train.csv", "281.47,fuel,DE,22,2.66,0\n").finds(&["leak-exact"]);
    let prose = "We sold 281.47 of fuel in DE at 22 and 2.66";
    for other in ["DE,2.66,281.47,23,fuel", "22,DE,2.66,281.47,23,fuel", "7,6,5,4,3,2,1", prose] {
        scan(&repo, "train.csv", other).finds(&[]);
    }
}

#[test]
fn a_long_document_is_found_whole_edited_or_quoted() {
    let lines: Vec<_> = (0..400).map(invented).collect();
    let repo = holding(&[json!(lines.join("\n"))]);
    scan(&repo, "doc.txt", lines.join(" ")).finds(&["leak-exact"]);
    scan(&repo, "doc.txt", lines[90..].join(" ")).finds(&["leak-near"]);
    scan(&repo, "doc.txt", lines[100..110].join(" ")).finds(&["shared-source"]);
}

#[test]
fn a_copy_of_an_open_case_is_not_blamed_on_its_held_out_twin() {
    let twin = STORY.replace("Marta", "Ingrid");
    let rows = [
        json!({"id": "a", "input": STORY, "split": "test"}),
        json!({"id": "b", "input": twin, "split": "dev"}),
    ];
    let repo = Repo::folder();
    scan(repo.write("cases.jsonl", jsonl(&rows)), "prompt.md", twin).finds(&["split-overlap"]);
}

#[test]
fn cases_on_one_template_do_not_overlap() {
    let row = |number: usize| {
        let input =
            format!("What is the status of order {}, and when will it come?", 1000 + number * 37);
        json!({"input": input, "split": if number.is_multiple_of(4) { "test" } else { "dev" }})
    };
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&(0..2000).map(row).collect::<Vec<_>>()));
    scan(&repo, "a.md", "What is the status of order 5, and when will it come?").finds(&[]);
    scan(&repo, "a.md", row(8)["input"].to_string()).finds(&["leak-exact"]);
}

#[test]
fn an_id_counts_only_as_a_whole_token() {
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&cases()));
    scan(&repo, "app.py", "# Fixes T-004.").finds(&["leak-id"]);
    scan(&repo, "app.py", "# T-001 is open; T-0041, UT-004 and T-004-b are others.").finds(&[]);
}

#[test]
fn a_flood_of_copies_is_counted_and_not_listed() {
    let report = scan(&holding(&[json!(STORY)]), "train.txt", format!("{STORY}\n").repeat(10_000));
    assert_eq!(report.finds(&["leak-exact"; 3])["unlisted"], 9_997);
}

#[test]
fn every_case_of_a_large_set_is_found_and_no_other() {
    const FRAME: &str = "Read the ticket and name the queue that should answer the order";
    let input = |n: u64| match n % 4 {
        0 => format!("{FRAME} {}", n * 7919),
        1 => format!("{} is the order. {FRAME}", n * 7919),
        2 => invented(n).split(' ').take(4).collect::<Vec<_>>().join(" "),
        _ => invented(n),
    };
    let rows: Vec<_> = (0..20_400).map(|n| json!({"id": n, "input": input(n)})).collect();
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&rows));
    let leaked = (0..20_400).step_by(51);
    let mut copies: Vec<_> = leaked.clone().map(input).collect();
    // Every fourth gets a typo in its middle.
    for copy in copies.iter_mut().skip(1).step_by(4) {
        copy.insert(copy.len() / 2, 'q');
    }
    let report = scan(&repo, "shots.md", copies.join("\n\n"));
    let found = report.findings().iter().map(|it| it["case"].as_str().unwrap().parse().unwrap());
    let mut found: Vec<u64> = found.collect();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(leaked));
}

#[test]
fn among_many_cases_short_fields_are_still_found_under_other_keys() {
    let code = |n: u64| (4_821_937_465 + n * 791_903_571).to_string();
    let mut rows: Vec<_> = (0..20_400).map(|n| json!({"input": invented(n)})).collect();
    rows.push(json!({"id": "codes", "input": [code(0), code(1), code(2), code(3)]}));
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&rows));
    let copy: String = (0..4).map(|n| format!("Parcel: {}\n", code(n))).collect();
    assert_eq!(scan(&repo, "shots.md", copy).finding("leak-exact")["case"], "codes");
}
