//! What counts as a leak, and what does not.

mod accuracy;
mod chunks;
mod containers;
mod places;
mod records;
mod requests;
mod reworded;
mod short;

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
            "access.log",
            "GET /?q=Why%20does%20%22Zo%C3%AB%27s%22+basket+%3Cstill%3E+show+2+items+%26+a+coupon%3F%0AIt+was+emptied.",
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
fn reveal_shows_the_words_that_differ_and_the_reason() {
    let repo = holding(&[json!(STORY)]);
    repo.write("prompt.md", STORY.replace("lemons", "limes"));
    let report = repo.report(&["scan", "--reveal", "--cases", "cases.jsonl", "prompt.md"]);
    let pieces = report.finding("leak-near")["revealed"].as_array().unwrap();
    assert_eq!(pieces[1..3], [json!({"removed": "lemons"}), json!({"added": "limes"})]);
    let reason = report.finding("leak-near")["reason"].to_string();
    assert!(reason.contains("score") && reason.contains("words changed"), "{reason}");
    repo.heldout(&["scan", "--reveal", "--cases", "cases.jsonl", "prompt.md"])
        .says("Reason: score");
    assert!(scan(&repo, "prompt.md", STORY).finding("leak-exact").get("reason").is_none());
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
fn a_worked_example_gives_away_each_question_about_its_premise() {
    let ask = |premise: &str, day: &str| format!("{premise} What is the date {day} in MM/DD/YYYY?");
    let premise = "The regatta was planned for 06/01/1943, but a storm put it off until today.";
    let premises = (0..12).map(invented).chain([premise.to_owned()]);
    let days = ["tomorrow", "a week ago"];
    let repo =
        holding(&Vec::from_iter(premises.flat_map(|it| days.map(|day| json!(ask(&it, day))))));
    scan(&repo, "prompt.md", ask(premise, "a month from now")).finds(&["leak-near"; 2]);
    scan(&repo, "prompt.md", format!("{premise} What is the date?")).finds(&["leak-near"; 2]);
    scan(&repo, "prompt.md", ask("The fair opens in three days.", "tomorrow")).finds(&[]);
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
fn a_long_passage_alone_is_no_copy_of_the_record_that_holds_it() {
    let passage = Vec::from_iter((0..400).map(invented)).join("\n");
    let repo = holding(&[json!({"context": passage, "question": "Who won it?", "lang": "en"})]);
    scan(&repo, "doc.txt", passage).finds(&["shared-source"]);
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
fn a_verbatim_copy_is_found_however_common_its_phrases_are() {
    let starts = ["I need to", "Do I need to", "I would like to", "How do I", "So I need to"];
    let middles = ["verify my identity", "verify my address", "change my address", "change my PIN"];
    let ends = ["", "today", "again", "every time", "every time I log in", "to log in", "or not"];
    let inputs = starts.map(|a| middles.map(|b| ends.map(|c| format!("{a} {b} {c}"))));
    let inputs = inputs.as_flattened().as_flattened();
    let all = inputs.iter().cloned().chain((0..5000).map(invented));
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&Vec::from_iter(all.map(|input| json!({"input": input})))));
    // Each is on a line of its own, at an odd position and then at an even one.
    for before in ["", "x"] {
        let text = format!("{before}\n{}", inputs.join(&format!("\n{}\n", "z".repeat(100))));
        let report = scan(&repo, "shots.md", text);
        let exact = report.findings().iter().filter(|it| it["rule"] == "leak-exact");
        let cases = std::collections::BTreeSet::from_iter(exact.map(|it| it["case"].as_str()));
        assert_eq!(cases.len(), inputs.len());
    }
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

#[test]
fn a_finding_is_on_the_copys_line_and_not_on_the_template_above_it() {
    const FRAME: &str = "Read the ticket below and name the queue that should answer it. Ticket:";
    let own = (1..20).map(invented).chain([STORY.to_owned()]);
    let repo = holding(&Vec::from_iter(own.map(|text| json!(format!("{FRAME} {text}")))));
    let copy = STORY.replace("harbour", "town");
    let report = scan(&repo, "a.md", format!("Name the queue that should answer it.\n\n{copy}\n"));
    assert_eq!(report.finding("leak-near")["line"], 3);
}

#[test]
fn a_copy_that_has_lost_its_spaces_is_still_found() {
    let joined = format!("Some text before it {STORY} and after it").replace([' ', '.', ','], "");
    scan(&holding(&[json!(STORY)]), "page.txt", joined).finds(&["leak-exact"]);
}

#[test]
fn a_stop_word_may_change_but_not_the_subject() {
    let repo = holding(&[json!("Could you tell me where the nearest branch is?")]);
    scan(&repo, "train.txt", "Can you please tell me where the nearest branch is?")
        .finds(&["leak-near"]);
    scan(&repo, "train.txt", "Could you tell me where the nearest pharmacy is?").finds(&[]);
}

#[test]
fn another_draw_of_a_puzzle_is_no_copy_but_a_renamed_one_is() {
    const GIFTS: [&str; 7] =
        ["lantern", "compass", "kettle", "blanket", "puppet", "violin", "globe"];
    const PAIRS: [&str; 3] = ["Ada and Ben", "Ben and Cleo", "Cleo and Ada"];
    let puzzle = |number: usize| {
        let digit = |place: u32| number * 37 / 7usize.pow(place);
        let [a, b, c] = [0, 1, 2].map(|place| GIFTS[digit(place) % 7]);
        let [first, then, last] = [0, 1, 2].map(|place| PAIRS[digit(place) % 3]);
        format!(
            "Ada, Ben and Cleo exchange gifts. Ada has a {a}, Ben has a {b}, and Cleo has a {c}. \
             First, {first} swap. Then, {then} swap. Finally, {last} swap. What does Ada have now?"
        )
    };
    let repo = holding(&Vec::from_iter((0..60).map(|number| json!(puzzle(number)))));
    let other = puzzle(7)
        .replace("Ada has a lantern", "Ada has a violin")
        .replace("Cleo has a violin", "Cleo has a kettle");
    assert_ne!(other, puzzle(7));
    scan(&repo, "prompt.md", other).finds(&[]);
    scan(&repo, "prompt.md", puzzle(7).replace("Ada has", "Priya has")).finds(&["leak-near"]);
}

#[test]
fn a_question_that_quotes_most_of_its_passage_is_still_found() {
    let claim = "life on earth began with spores that drifted here from the planets of other stars";
    let (context, question) =
        (format!("In 1906 a chemist said that {claim}."), format!("Who said that {claim}?"));
    let repo = holding(&[json!({"context": context, "question": question})]);
    scan(&repo, "prompt.md", format!("{context}\nQuestion: {question}")).finds(&["leak-exact"]);
    scan(&repo, "prompt.md", &question).finds(&["leak-near"]);
    scan(&repo, "prompt.md", &context).finds(&["shared-source"]);
}
