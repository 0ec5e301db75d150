//! Case files that are not a plain list or table, and the mistakes that people leave in them.

use std::io::{Cursor, Write};

use heldout::evalset::edit;
use heldout::policy::Fields;
use rust_xlsxwriter::{Format, Workbook};
use serde_json::json;

use crate::subset::without_zebras;
use crate::support::*;

/// A repository with one file, and a policy that names it and has these lines more.
fn with(file: &str, bytes: impl AsRef<[u8]>, more: &str) -> Repo {
    let repo = Repo::empty();
    repo.write(file, bytes).write("heldout.toml", format!("[sets.s]\ncases = '{file}'\n{more}"));
    repo
}

fn hash(repo: &Repo) -> String {
    repo.check().set()["hash"].as_str().unwrap().to_owned()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

const CLEAN: &str = r#"{"id": "A-1", "input": "a | b & c", "expected": "x"}
{"id": "A-2", "input": "a zebra", "expected": "y"}
{"id": "A-3", "input": "a horse", "expected": "z"}
"#;

#[test]
fn every_shape_gives_the_clean_files_hash_and_can_leave_a_case_out() {
    let clean = hash(&with("a.jsonl", CLEAN, ""));
    let open = CLEAN.lines().filter(|line| !line.contains("zebra")).collect::<Vec<_>>().join("\n");
    let open = hash(&with("a.jsonl", open, ""));
    let rows = [("A-1", "a | b & c", "x"), ("A-2", "a zebra", "y"), ("A-3", "a horse", "z")];
    let each = |pattern: &str| -> Vec<String> {
        let fill = |(id, input, expected): (&str, &str, &str)| {
            pattern.replace("ID", id).replace("IN", input).replace("EX", expected)
        };
        rows.map(fill).into()
    };
    let objects = each(r#"{"id": "ID", "input": "IN", "expected": "EX"}"#);
    let columns = json!({"id": ["A-1", "A-2", "A-3"], "input": rows.map(|it| it.1), "expected": rows.map(|it| it.2)});
    let numbered = |cells: &serde_json::Value| json!({"0": cells[0], "1": cells[1], "2": cells[2]});
    let pandas = json!({"id": numbered(&columns["id"]), "input": numbered(&columns["input"]), "expected": numbered(&columns["expected"])});
    let toml = each("[[case]] # no zebra\nid = 'ID'\ninput = 'IN'\nexpected = 'EX'\n").concat();
    let xml = each(
        "<pair id='ID'>\n<input>IN</input><!-- zebra --><expected><![CDATA[EX]]></expected></pair>",
    );
    let table = each("| ID | IN | EX |\n").concat().replace("a | b", r"a \| b");
    for (file, text, more) in [
        ("a.toml", format!("name = 'mine'\n{toml}"), ""),
        ("a.xml", format!("<all><pairs>{}</pairs></all>", xml.concat().replace('&', "&amp;")), ""),
        (
            "a.md",
            format!("| a | b |\n|-|-|\n| 1 | 2 |\n\n| Id | Input | Expected |\n|:-|-|-|\n{table}"),
            "",
        ),
        ("a.json", columns.to_string(), ""),
        ("a.json", pandas.to_string(), ""),
        (
            "a.json",
            json!({"columns": ["id", "input", "expected"], "index": [0, 1, 2], "data": rows})
                .to_string(),
            "",
        ),
        (
            "a.json",
            format!(r#"{{"v": 1, "a": [{}], "b": [{}]}}"#, objects[0], objects[1..].join(",")),
            "cases-at = ['a.*', 'b.*']\nignore-fields = ['parent_list']",
        ),
        ("a.yaml", each("ID: {input: IN, expected: EX} # zebra\n").concat(), "cases-at = '*'"),
        (
            "a.yaml",
            format!(
                "suites:\n{}",
                each("- cases:\n  - {id: ID, input: IN, expected: EX}\n").concat()
            ),
            "cases-at = 'suites.*.cases.*'",
        ),
        ("a.jsonl", format!("# like a zebra\n{CLEAN}// no more\n"), ""),
        ("a.jsonl", format!("{{\"_meta\": {{\"v\": 1}}}}\n{CLEAN}"), "not-cases = { _meta = '*' }"),
        ("a.csv", format!("id|input|expected\n{}", each("ID|\"IN\"|EX\n").concat()), ""),
        (
            "a.csv",
            format!(
                "id,input,expected\n#A-9,zebra,x\n{}",
                each("ID,IN,EX\n").join("\u{feff}id,input,expected\n")
            ),
            "",
        ),
    ] {
        let repo = with(file, &text, more);
        assert_eq!(hash(&repo), clean, "{text}");
        let left =
            without_zebras(&repo, &format!("cases = '{file}'\n{more}"))[file].clone().unwrap();
        assert!(!left.contains("zebra"), "{left}");
        assert_eq!(hash(repo.write(file, &left)), open, "{left}");
    }
    assert_eq!(hash(&with("a.jsonl.gz", gzip(CLEAN), "")), clean);
}

#[test]
fn a_case_that_moves_to_another_list_is_changed() {
    let by_key = |a: &[&str], b: &[&str]| json!({"v": 1, "spam": a, "ham": b});
    let by_field =
        |a: &[&str], b: &[&str]| json!([{"is": "spam", "texts": a}, {"is": "ham", "texts": b}]);
    type Shape = fn(&[&str], &[&str]) -> serde_json::Value;
    let shapes: [(Shape, _); 3] =
        [(by_key, "'*.*'"), (by_key, "['spam.*', 'ham.*']"), (by_field, "'*.texts.*'")];
    for (shape, at) in shapes {
        let of = |a, b| hash(&with("a.json", shape(a, b).to_string(), &format!("cases-at = {at}")));
        let first = of(&["Win now", "Lunch?"], &["See you"]);
        assert_eq!(first, of(&["Lunch?", "Win now"], &["See you"]), "{at}");
        assert_ne!(first, of(&["Win now"], &["Lunch?", "See you"]), "{at}");
    }
    let policy = "cases-at = '*.*'\nfields = { expected = 'parent_list' }";
    assert_eq!(
        hash(&with("a.json", by_key(&["Win now"], &["See you"]).to_string(), policy)),
        hash(&with("a.csv", "input,expected\nWin now,spam\nSee you,ham\n", ""))
    );
}

#[test]
fn the_lock_splits_a_file_of_lines_and_export_keeps_its_shape() {
    let lines: String = (1..=20).map(|n| format!("{}\r\n\r\n", ticket(n))).collect();
    let repo = with("questions.txt", format!("# Tickets\r\n{lines}"), "");
    repo.heldout(&["bump"]).exits(0).says("5 of 20 held out");
    let open = repo.heldout(&["export", "--split", "dev"]).exits(0).stdout.clone();
    assert_eq!(open.lines().filter(|line| lines.contains(line)).count(), 15);
}

#[test]
fn a_folder_is_a_case_with_all_that_is_in_it() {
    let policy = "cases = 'e/*/PROMPT.md'\ncase-per-file = true\nfields = { attachments = '.' }";
    let repo = Repo::empty();
    repo.write("heldout.toml", format!("[sets.s]\n{policy}"));
    repo.write("e/a/PROMPT.md", "A zebra.\n\n| a | b |\n|-|-|\n").write("e/a/check.py", "1");
    repo.write("e/b/PROMPT.md", "A horse.\nOr two.").write("e/b/check.py", "2");
    let files = without_zebras(&repo, policy);
    let gone = files.iter().filter(|(_, text)| text.is_none()).map(|(name, _)| name.as_str());
    assert_eq!(Vec::from_iter(gone), ["e/a/PROMPT.md", "e/a/check.py"]);
    let before = hash(&repo);
    assert_ne!(hash(repo.write("e/b/check.py", "3")), before);
}

#[test]
fn attachments_and_the_files_of_an_inspect_sample_join_the_hash() {
    for (case, more) in [
        (json!({"prompt": "a", "files": ["evals/f/a.txt"]}), "fields = { attachments = 'files' }"),
        (json!({"input": "a", "files": {"b.txt": "f/a.txt"}}), ""),
        (json!({"input": "a", "setup": "f/a.txt"}), ""),
        (
            json!({"input": [{"role": "user", "content": [{"type": "image", "image": "f/a.txt"}]}]}),
            "",
        ),
    ] {
        let repo = with("evals/a.jsonl", case.to_string(), more);
        let hashes = ["one", "two"].map(|text| hash(repo.write("evals/f/a.txt", text)));
        assert_ne!(hashes[0], hashes[1], "{case}");
    }
    let repo = with(
        "e/a.jsonl",
        r#"{"input": "a", "files": {"b": "f/a", "c": "as it is"}, "split": "dev"}"#,
        "",
    );
    repo.write("e/f/a", "one")
        .heldout(&["export", "--split", "dev"])
        .says("repo/e/f/a")
        .says("\"as it is\"");
}

#[test]
fn an_ignored_field_is_not_hashed_and_ignoring_one_is_a_loosening() {
    let dated = |day: u32| {
        CLEAN.replace('}', &format!(r#", "updatedAt": {day}, "metadata": {{"by": {day}}}}}"#))
    };
    let ignoring = "ignore-fields = ['updated_at', 'metadata.by']";
    assert_eq!(hash(&with("a.jsonl", dated(1), ignoring)), hash(&with("a.jsonl", CLEAN, "")));

    let repo = Repo::adopted();
    repo.append("heldout.toml", "ignore-fields = ['notes']\n").append(PROMPT, "More.");
    assert_says(repo.check().finding("policy-loosened"), "adds `notes` to `ignore-fields`");
}

#[test]
fn a_star_in_a_field_name_reaches_into_a_list() {
    let turns = json!({"turns": [{"text": "a", "want": "x"}, {"text": "b"}]});
    let named = with(
        "a.jsonl",
        turns.to_string(),
        "fields = { input = 'turns.*.text', expected = 'turns.0.want' }",
    );
    let plain = json!({"input": ["a", "b"], "expected": "x", "turns": [{}, {}]});
    assert_eq!(hash(&named), hash(&with("a.jsonl", plain.to_string(), "")));
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause_and_line() {
    let stray = "id\tinput\n1\t\"Where is it\n2\tzebra\n3\tThe 27\"\n";
    let mixed =
        [r#"{"input": "Où, déjà"}"#.as_bytes(), b"\n{\"input\": \"zebra\x92s\"}\n"].concat();
    let page = json!({"data": [{"input": "zebra"}], "meta": {"page": 1, "totalPages": 3}});
    for (file, bytes, place, cause) in [
        ("a.csv", b"input,expected,split\na,b,dev\nzebra\nc,d,dev\n".to_vec(), ":3", "fewer cells"),
        ("a.tsv", stray.into(), ":2", "double quote"),
        ("a.jsonl", mixed, ":2", "another encoding"),
        ("a.json", page.to_string().into(), "", "one page"),
        ("a.txt", "Q: Is it?\nA: zebra\n".into(), ":2", "is an answer"),
        ("a.md", "# One\nzebra\n".into(), "", "no table"),
        ("a.xml", "<a>\n<b>zebra & co</b></a>".into(), ":2", "not valid XML"),
        ("a.toml", "a = 1\nb = zebra\n".into(), ":2", "not valid TOML"),
        ("a.feature", "Feature: zebra".into(), "", "`heldout pull`"),
        ("a.yml", "nlu:\n- intent: zebra".into(), "", "`heldout pull`"),
    ] {
        let ran = with(file, bytes, "").heldout(&["bump"]);
        ran.exits(2).says(&format!("{file}{place}: ")).says(cause).never_says("zebra");
    }
    with("a.jsonl", CLEAN, "run\u{a0}= 'x'")
        .heldout(&["bump"])
        .says("heldout.toml:3")
        .says("no-break");
}

#[test]
fn a_row_may_leave_out_a_note_and_a_text_may_begin_with_a_hash() {
    let clean = hash(&with("a.csv", "input,expected,note\n\"#1 of two\",b,\nc d,e,f\n", ""));
    assert_eq!(hash(&with("a.csv", "input,expected,note\n#1 of two,b,\nc d,e,f\n", "")), clean);
    assert_eq!(hash(&with("a.csv", "input,expected,note\n\"#1 of two\",b\nc d,e,f\n", "")), clean);
}

#[test]
fn tools_own_words_are_read() {
    let same = |file: &str, text: &str, plain: serde_json::Value| {
        assert_eq!(
            hash(&with(file, text, "")),
            hash(&with("b.jsonl", plain.to_string(), "")),
            "{text}"
        );
    };
    same(
        "a.csv",
        "query,__expected\na,intent:refund\n",
        json!({"input": "a", "expected": "intent:refund"}),
    );
    same("a.csv", "query,__expected\na,is-spam\n", json!({"input": "a", "expected": "is-spam"}));
    let assertion = json!([{"type": "not-similar(0.8)", "value": "b"}]);
    same(
        "a.csv",
        "query,__expected\na,not-similar(0.8): b\n",
        json!({"input": "a", "assert": assertion}),
    );
    same(
        "a.jsonl",
        r#"{"scenario": "a", "expected_outcome": "b"}"#,
        json!({"input": "a", "expected": "b"}),
    );
    same("a.jsonl", r#"{"input": "a", "split": "val"}"#, json!({"input": "a", "split": "dev"}));
    let item = |status: &str| json!({"input": status, "status": status, "datasetName": "d"});
    same(
        "a.json",
        &json!({"data": [item("ARCHIVED"), item("ACTIVE")]}).to_string(),
        item("ACTIVE"),
    );

    let langsmith =
        |splits: &str| format!(r#"{{"inputs": "a", "metadata": {{"dataset_split": {splits}}}}}"#);
    let hard = with("a.jsonl", langsmith(r#"["base", "hard", "test"]"#), "");
    assert_eq!(hard.check().set()["cases"]["held-out"], 1);
    assert_ne!(hash(&hard), hash(&with("a.jsonl", langsmith(r#"["test"]"#), "")));
}

#[test]
fn a_workbooks_merged_cells_and_sheet_names_mark_its_cases() {
    let plain = hash(&with("a.csv", "input,split\na,dev\nb,test\nc,test\n", ""));
    let mut merged = Workbook::new();
    let sheet = merged.add_worksheet().write_column(0, 0, ["input", "a", "b", "c"]).unwrap();
    sheet.write_column(0, 1, ["split", "dev"]).unwrap();
    sheet.merge_range(2, 1, 3, 1, "test", &Format::new()).unwrap();
    let mut named = Workbook::new();
    named.add_worksheet().set_name("Dev").unwrap().write_column(0, 0, ["input", "a"]).unwrap();
    named
        .add_worksheet()
        .set_name("Test")
        .unwrap()
        .write_column(0, 0, ["input", "b", "c"])
        .unwrap();
    for mut workbook in [merged, named] {
        assert_eq!(hash(&with("a.xlsx", workbook.save_to_buffer().unwrap(), "")), plain);
    }
}

#[test]
fn a_formula_with_no_stored_value_is_refused() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_formula_result_default("");
    sheet.write_row(0, 0, ["input", "expected"]).unwrap().write(1, 0, "a").unwrap();
    sheet.write_formula(1, 1, "=A2").unwrap();
    // openpyxl writes no type for the value, which here would be an empty text.
    let mut saved = zip::ZipArchive::new(Cursor::new(workbook.save_to_buffer().unwrap())).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in Vec::from_iter(saved.file_names().map(|name| name.unwrap().into_owned())) {
        let xml = std::io::read_to_string(saved.by_name(&name).unwrap()).unwrap();
        copy.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(xml.replace(r#" t="str""#, "").as_bytes()).unwrap();
    }
    let ran = with("a.xlsx", copy.finish().unwrap().into_inner(), "").heldout(&["bump"]);
    ran.exits(2).says("row 2").says("no stored value");
}

const PROMPTFOO: &str = "prompts: ['{{q}}']\nproviders: [echo]\n";

#[test]
fn promptfoo_reads_one_sheet_and_finds_vars_beside_the_tests() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_column(0, 0, ["q", "one"]).unwrap();
    workbook.add_worksheet().set_name("More").unwrap().write_column(0, 0, ["q", "two"]).unwrap();
    let inline =
        |q: &str| hash(&with("p.yaml", format!("{PROMPTFOO}tests: [vars: {{q: {q}}}]"), ""));
    for (path, q) in
        [("t/a.xlsx", "one"), ("t/a.xlsx#More", "two"), ("t/a.xlsx#2", "two"), ("t/a.yaml", "near")]
    {
        let repo = with("p.yaml", format!("{PROMPTFOO}tests: file://{path}"), "");
        repo.write("t/a.xlsx", workbook.save_to_buffer().unwrap())
            .write("t/a.yaml", "- vars: v.yaml");
        assert_eq!(hash(repo.write("t/v.yaml", "q: near").write("v.yaml", "q: far")), inline(q));
    }
}

#[test]
fn what_a_ref_points_to_is_hashed_and_is_heads_on_the_base() {
    for (pointer, file) in
        [("checks.yaml#/strict", "checks.yaml"), ("#/definitions/strict", "p.yaml")]
    {
        let check = "strict: {type: similar, threshold: 0.9}";
        let config = format!(
            "{PROMPTFOO}definitions:\n  {check}\ntests:\n- vars: {{q: a}}\n  assert: [$ref: '{pointer}']"
        );
        let repo = with("p.yaml", &config, "");
        let before = hash(repo.write("checks.yaml", check));
        assert_ne!(hash(repo.replace(file, "0.9", "0.1")), before);

        let head = repo.read("p.yaml");
        let base =
            edit::transplant("p.yaml", config.as_bytes(), head.as_bytes(), &Fields::default());
        assert_eq!(String::from_utf8(base.unwrap()).unwrap().contains("0.1"), file == "p.yaml");
    }
}

#[test]
fn default_variables_and_providers_are_the_system_and_the_base_keeps_its_own() {
    let default = |system: &str, check: &str| {
        format!(
            "{{vars: {{system: 'file://{system}'}}, provider: {system}, assert: [{{type: {check}}}]}}"
        )
    };
    let config =
        |default: &str| format!("{PROMPTFOO}defaultTest: {default}\ntests: [vars: {{q: a}}]\n");
    let (old, new) = (default("old", "is-xml"), default("new", "is-json"));
    let graders_only = hash(&with("p.yaml", config("{assert: [{type: is-json}]}"), ""));
    assert_eq!(hash(&with("p.yaml", config(&new), "")), graders_only);
    assert_eq!(
        hash(with("p.yaml", config("file://d.yaml"), "").write("d.yaml", &new)),
        graders_only
    );

    for (base, head) in [(config(&old), config(&new)), (old.clone(), new.clone())] {
        let text = edit::transplant("p.yaml", base.as_bytes(), head.as_bytes(), &Fields::default());
        let text = String::from_utf8(text.unwrap()).unwrap();
        assert!(text.contains("file://old") && text.contains("is-json"), "{text}");
        assert!(!text.contains("new") && !text.contains("is-xml"), "{text}");
    }
}

#[test]
fn the_base_keeps_a_prompt_that_lies_beside_the_cases_in_any_format() {
    for (file, pattern) in [
        ("a.toml", "system = 'PROMPT'\n[[case]]\ninput = 'CASE'\n"),
        ("a.xml", "<a><system>PROMPT</system><case><input>CASE</input><id>1</id></case></a>"),
        ("a.md", "PROMPT\n\n| input |\n|-|\n| CASE |\n"),
    ] {
        let side =
            |prompt, case| pattern.replace("PROMPT", prompt).replace("CASE", case).into_bytes();
        let text =
            edit::transplant(file, &side("old", "gone"), &side("new", "kept"), &Fields::default());
        let text = String::from_utf8(text.unwrap()).unwrap();
        assert!(text.contains("old") && text.contains("kept") && !text.contains("gone"), "{text}");
    }
}
