//! Cases that are rows of a table, or nested values.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{holding, scan};
use crate::support::{Repo, Report, jsonl};

/// A number below `limit` that looks random.
fn draw(seed: usize, limit: u64) -> u64 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 20) % limit
}

fn flags(seed: usize, columns: usize) -> Value {
    let answer = |column| ["yes", "no", "unknown"][draw(seed * 100 + column, 3) as usize];
    Value::from_iter((0..columns).map(|column| (format!("f{column}"), answer(column))))
}

fn sale(seed: usize) -> Value {
    let draw = |column: usize, limit| draw(seed * 100 + column, limit);
    let payment =
        ["Mailed check", "Bank transfer (automatic)", "Cash, on delivery"][draw(3, 3) as usize];
    json!({
        "amount": draw(0, 99_900) as f64 / 100.0,
        "age": 18 + draw(1, 60),
        "km driven": draw(2, 990) as f64 / 10.0,
        "payment": payment,
        "is_new": draw(4, 2) == 1,
        "hour": draw(5, 24),
    })
}

fn set_of(rows: &[Value]) -> Repo {
    let cases = rows.iter().enumerate().map(|(id, input)| json!({"id": id, "input": input}));
    let repo = Repo::folder();
    repo.write("cases.jsonl", jsonl(&Vec::from_iter(cases)));
    repo
}

fn keys(rows: &[Value]) -> Vec<&str> {
    rows[0].as_object().unwrap().keys().map(String::as_str).collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn table(rows: &[Value], keys: &[&str], delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(keys).unwrap();
    rows.iter()
        .for_each(|row| writer.write_record(keys.iter().map(|key| plain(&row[key]))).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn by_columns(rows: &[Value], column: impl Fn(Vec<&Value>) -> Value) -> String {
    let values = |key| Vec::from_iter(rows.iter().map(|row| &row[key]));
    Value::from_iter(keys(rows).into_iter().map(|key| (key, column(values(key))))).to_string()
}

fn indexed(values: Vec<&Value>) -> Value {
    Value::from_iter(values.into_iter().enumerate().map(|(row, it)| (row.to_string(), it.clone())))
}

fn flagged(report: &Report) -> Vec<usize> {
    let ids = report.findings().iter().map(|it| it["case"].as_str().unwrap().parse().unwrap());
    Vec::from_iter(BTreeSet::from_iter(ids))
}

/// Cases 0 to 9 of 40, and independent rows, each with a label.
fn training(row: impl Fn(usize) -> Value, others: usize) -> Vec<Value> {
    let labelled = |seed| {
        let mut row = row(seed);
        row["label"] = draw(seed, 2).into();
        row
    };
    (100..100 + others).chain(0..10).map(labelled).collect()
}

#[test]
fn rows_are_found_in_every_shape_and_independent_rows_are_not() {
    for row in [sale, |seed| flags(seed, 20)] {
        let (repo, rows) = (set_of(&Vec::from_iter((0..40).map(row))), training(row, 160));
        let (given, mut moved) = (keys(&rows), keys(&rows));
        moved.reverse();
        moved.swap(0, 3);
        let pairs = |form: &dyn Fn(&str, String) -> String, around: [&str; 2]| {
            let one = |row: &Value| {
                String::from_iter(moved.iter().map(|key| form(key, plain(&row[key]))))
            };
            String::from_iter(
                rows.iter().map(|row| format!("{}{}{}", around[0], one(row), around[1])),
            )
        };
        let reordered = |row: &Value| {
            Map::from_iter(moved.iter().map(|key| (key.to_string(), row[key].clone())))
        };
        let reordered = Vec::from_iter(rows.iter().map(|row| Value::from(reordered(row))));
        for (shape, text) in [
            ("as given", table(&rows, &given, b',')),
            ("no header", table(&rows, &given, b',').split_once('\n').unwrap().1.to_owned()),
            ("moved", table(&rows, &moved, b'\t')),
            ("decimal commas", table(&rows, &moved, b';').replace('.', ",")),
            ("JSON lines", jsonl(&reordered)),
            ("indented JSON", format!("{:#}", json!(reordered))),
            ("JSON in a string", json!({"content": json!(reordered).to_string()}).to_string()),
            ("YAML", pairs(&|key, value| format!("  {key}: {value}\n"), ["-\n", ""])),
            ("log", pairs(&|key, value| format!("{key}={value} "), ["", "\n"])),
            ("XML", pairs(&|key, value| format!("<{key}>{value}</{key}>"), ["<row>", "</row>\n"])),
            ("sentences", pairs(&|key, value| format!("The {key} is {value}. "), ["", "\n"])),
            ("columns", by_columns(&rows, indexed)),
            ("lists", by_columns(&rows, |values| json!(values))),
        ] {
            assert_eq!(flagged(&scan(&repo, "train", text)), Vec::from_iter(0..10), "{shape}");
        }
    }
}

#[test]
fn a_header_and_columns_hold_through_a_large_file() {
    let row = |seed| flags(seed, 24);
    let (repo, rows) = (set_of(&Vec::from_iter((0..40).map(row))), training(row, 12_000));
    let moved = Vec::from_iter(keys(&rows).into_iter().rev());
    for (text, line) in [(table(&rows, &moved, b','), 12_002), (by_columns(&rows, indexed), 12_001)]
    {
        assert!(text.len() > heldout::leaks::CHUNK);
        let report = scan(&repo, "train", text);
        assert_eq!(flagged(&report), Vec::from_iter(0..10));
        assert_eq!(report.findings()[0]["line"], line);
    }
}

#[test]
fn a_database_names_its_columns() {
    let rows = Vec::from_iter((0..40).map(|seed| flags(seed, 20)));
    let (repo, moved) = (set_of(&rows), Vec::from_iter(keys(&rows).into_iter().rev()));
    let values = Vec::from_iter(moved.iter().map(|key| rows[7][key].to_string().replace('"', "'")));
    let (columns, values) = (moved.join(", "), values.join(", "));
    let statements =
        format!("CREATE TABLE t (note, {columns}); INSERT INTO t VALUES (NULL, {values})");
    rusqlite::Connection::open(repo.path("db")).unwrap().execute_batch(&statements).unwrap();
    assert_eq!(flagged(&repo.report(&["scan", "--cases", "cases.jsonl", "db"])), [7]);
}

#[test]
fn agreement_counts_only_where_chance_would_not_give_it() {
    let rows = |seeds: std::ops::Range<usize>| Vec::from_iter(seeds.map(|seed| flags(seed, 8)));
    let (cases, others) = (rows(0..60), rows(100..2100));
    let repo = set_of(&cases);
    assert!(cases.iter().any(|case| others.contains(case)));
    scan(&repo, "train.csv", table(&others, &keys(&others), b',')).finds(&[]);
    assert_eq!(flagged(&scan(&repo, "prompt.md", cases[5].to_string())), [5]);
}

#[test]
fn a_run_of_rows_is_found_where_each_alone_could_be_chance() {
    let rows = |seeds: std::ops::Range<usize>| Vec::from_iter(seeds.map(|seed| flags(seed, 8)));
    let (cases, others) = (rows(0..60), rows(100..2100));
    let repo = set_of(&cases);
    for copied in [vec![20, 21, 22, 23], vec![31, 7, 55, 12, 40, 3, 18]] {
        let mut rows = others.clone();
        rows.splice(500..500, copied.iter().map(|case| cases[*case].clone()));
        let found = flagged(&scan(&repo, "train.csv", table(&rows, &keys(&rows), b',')));
        assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(copied));
    }
}

#[test]
fn a_whole_set_is_found_among_other_rows() {
    let rows = Vec::from_iter((0..600).map(|seed| flags(seed, 9)));
    let cases = Vec::from_iter(rows.iter().step_by(10).cloned());
    let report = scan(&set_of(&cases), "train.csv", table(&rows, &keys(&rows), b','));
    assert_eq!(flagged(&report).len(), 60);
}

#[test]
fn sorted_rows_of_few_values_make_no_run() {
    let sorted = |seeds: std::ops::Range<usize>| {
        let mut rows = Vec::from_iter(seeds.map(|seed| flags(seed, 5)));
        rows.sort_by_key(Value::to_string);
        rows.dedup();
        rows
    };
    let (cases, others) = (sorted(0..40), sorted(100..500));
    scan(&set_of(&cases), "train.csv", table(&others, &keys(&others), b',')).finds(&[]);
}

#[test]
fn columns_that_go_together_say_no_more_than_one() {
    let row = |seed| {
        let base = flags(seed, 5);
        Value::from_iter((0..30).map(|at| (format!("c{at}"), base[format!("f{}", at % 5)].clone())))
    };
    let (cases, others) = (Vec::from_iter((0..100).map(row)), Vec::from_iter((100..900).map(row)));
    scan(&set_of(&cases), "train.csv", table(&others, &keys(&others), b',')).finds(&[]);
}

#[test]
fn variants_of_a_case_do_not_make_its_values_common() {
    let variant = |number: usize| {
        let mut row = sale(number / 3);
        row["hour"] = (number % 3).into();
        row
    };
    let (repo, rows) = (set_of(&Vec::from_iter((0..90).map(variant))), (100..3000).map(sale));
    let rows = Vec::from_iter(rows.chain([variant(4)]));
    assert_eq!(flagged(&scan(&repo, "train.csv", table(&rows, &keys(&rows), b','))), [4]);
}

#[test]
fn a_row_may_lack_a_column_but_not_differ_in_one() {
    let rows = Vec::from_iter((0..40).map(sale));
    let repo = set_of(&rows);
    let report = scan(&repo, "train.csv", table(&rows[3..4], &keys(&rows)[1..], b','));
    assert!(report.finding("leak-near")["message"].to_string().contains("5 of its 6 values"));
    let mut other = rows[3].clone();
    other["hour"] = 99.into();
    scan(&repo, "train.jsonl", jsonl(&[sale(200), other, sale(201)])).finds(&[]);
}

#[test]
fn a_record_in_another_order_overlaps_with_an_open_case() {
    let moved = Map::from_iter(sale(0).as_object().unwrap().clone().into_iter().rev());
    let open = (1..40)
        .map(sale)
        .chain([moved.into()])
        .map(|input| json!({"input": input, "split": "dev"}));
    let cases = Vec::from_iter(open.chain([json!({"input": sale(0), "split": "test"})]));
    scan(Repo::folder().write("cases.jsonl", jsonl(&cases)), "a.md", "").finds(&["split-overlap"]);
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
fn a_row_that_begins_like_the_one_above_it_is_still_exact() {
    let repo = holding(&[json!({"sum": 288.07, "shop": "online", "hour": 4, "speed": 25.718})]);
    let report = scan(&repo, "train.csv", "307.07,online,2,15.013\n288.07,online,4,25.718\n");
    assert_eq!(report.finds(&["leak-exact"]).findings()[0]["line"], 2);
}

#[test]
fn a_row_is_found_after_a_data_frame_has_moved_and_respelled_it() {
    let sale = json!({"amount": 281.47, "shop": "fuel", "land": "DE", "hour": 22, "speed": 2.66});
    let repo = holding(&[sale, json!({"a": 1, "b": 5, "c": 2, "d": 4, "e": 3, "f": 7, "g": 6})]);
    for (rule, copy) in [
        ("leak-near", "DE,2.66,281.47,22,fuel,0"),
        ("leak-exact", "281.47,fuel,DE,22.0,2.66,0"),
        (
            "leak-exact",
            r#"[{"x": 1}, {"speed": 2.6600000858306885, "land": "de", "hour": 22, "shop": "fuel", "amount": 281.470}]"#,
        ),
    ] {
        let report = scan(&repo, "train.csv", format!("header\n{copy}\n"));
        assert_eq!(report.finds(&[rule]).findings()[0]["line"], 2, "{copy}");
    }
    scan(&repo, "train.csv", "281.47,fuel,DE,22,2.66,0\n").finds(&["leak-exact"]);
    let prose = "We sold 281.47 of fuel in DE at 22 and 2.66";
    for other in ["DE,2.66,281.47,23,fuel", "22,DE,2.66,281.47,23,fuel", "7,6,5,4,3,2,1", prose] {
        scan(&repo, "train.csv", other).finds(&[]);
    }
}

#[test]
fn a_row_is_found_as_a_spreadsheet_spells_its_dates_and_numbers() {
    let row = json!({"amount": 1234.5, "city": "São Paulo", "date": "2024-03-05", "age": 41});
    let repo = holding(&[row]);
    for line in [
        "1.234,5;Sa\u{303}o Paulo;05.03.2024;41",
        "1\u{a0}234,5;São Paulo;5/3/2024;41",
        "1,234.5;São Paulo;3/5/2024;41",
        "1234.5;São Paulo;5 Mar 2024;41",
        "1234.5;São Paulo;45356;41",
    ] {
        scan(&repo, "train.csv", format!("amount;city;date;age\n{line}")).finds(&["leak-exact"]);
    }
    scan(&repo, "train.csv", "amount;city;date;age\n1234.5;São Paulo;06.03.2024;41").finds(&[]);
}

#[test]
fn decimal_commas_are_read_without_a_header() {
    let row = |seed: usize| {
        let amount = format!("{}.{}1", 100 + 37 * seed % 900, seed % 10);
        json!({"amount": amount, "age": 18 + 7 * seed % 60, "floor": seed % 9, "code": 13 * seed})
    };
    let (repo, rows) = (set_of(&Vec::from_iter((0..40).map(row))), training(row, 20));
    let text = table(&rows, &keys(&rows), b';').replace('.', ",");
    let found = scan(&repo, "train", text.split_once('\n').unwrap().1);
    assert_eq!(flagged(&found), Vec::from_iter(0..10));
}
