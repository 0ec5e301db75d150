//! Editing case files: what is meant changes, and nothing else does.

use heldout::evalset::Split::{self, Dev, HeldOut, Regression};
use heldout::evalset::edit::{self, Picked};
use heldout::formats::decode;
use heldout::policy::Fields;
use proptest::prelude::*;

use crate::sample_cases::{cases_in, form, samples, seeded, split};

fn picks(mask: u8, count: usize) -> (Vec<usize>, Vec<usize>) {
    (0..count).partition(|position| mask >> position & 1 == 1)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn marking_and_marking_back_restores_every_byte(
        samples in samples(), form in form(), mask: u8, to in split(),
    ) {
        let (file, bytes, fields) = (form.file, form.save(&samples), &Fields::default());
        // Each split keeps its first case, and with it its spelling.
        let is_repeat = |&n: &usize| samples[..n].iter().any(|it| it.split == samples[n].split);
        let picked: Vec<_> = picks(mask, samples.len()).0.into_iter().filter(is_repeat).collect();
        let marks: Vec<_> = picked.iter().map(|&n| (n, to)).collect();
        let marked = edit::set_marks(file, &bytes, fields, &marks).unwrap();
        let mut meant = cases_in(file, &bytes);
        picked.iter().for_each(|&n| meant[n].1 = Some(to));
        prop_assert_eq!(cases_in(file, &marked), meant);

        let back: Vec<_> = picked.iter().map(|&n| (n, samples[n].split)).collect();
        let restored = edit::set_marks(file, &marked, fields, &back).unwrap();
        prop_assert!(restored == bytes, "{:?}\n{:?}", decode(&restored), decode(&bytes));
    }

    #[test]
    fn moving_cases_between_any_two_files_loses_none(
        from in samples(), to in samples(), forms in [form(), form()], mask: u8,
        mark in prop::option::of(split()),
    ) {
        let (file, bytes, fields) = (forms[0].file, forms[0].save(&from), &Fields::default());
        let (picked, others) = picks(mask, from.len());
        let before = cases_in(file, &bytes);
        let left = edit::remove(file, &bytes, fields, &picked).unwrap();
        prop_assert_eq!(cases_in(file, &left), others.iter().map(|&n| before[n]).collect::<Vec<_>>());

        let picked = Picked { file, bytes: &bytes, positions: &picked };
        let other = forms[1].save(&to);
        for (target, old) in [(forms[1].file, other), (file, left)] {
            let new = edit::append(target, &old, &picked, fields, mark).unwrap();
            let mut meant = cases_in(target, &old);
            meant.extend(picked.positions.iter().map(|&n| (before[n].0, mark)));
            prop_assert_eq!(cases_in(target, &new), meant);
        }
    }

    #[test]
    fn a_selection_has_its_cases_and_no_trace_of_others(
        mut samples in samples(), forms in [form(), form()], mask: u8,
    ) {
        let (positions, others) = picks(mask, samples.len());
        others.iter().for_each(|&n| samples[n].input += "zebra");
        let files = forms.map(|form| (form.file, form.save(&samples)));
        let picks = files.each_ref().map(|(file, bytes)| Picked { file, bytes, positions: &positions });
        let (extension, bytes) = edit::select(&picks, &Fields::default(), &|_| None).unwrap();
        let all = cases_in(files[0].0, &files[0].1);
        let meant: Vec<_> = positions.iter().chain(&positions).map(|&n| all[n]).collect();
        prop_assert_eq!(cases_in(&format!("a.{extension}"), &bytes), meant);
        prop_assert!(files[0].0.ends_with(&extension) && !decode(&bytes).contains("zebra"));
    }
}

fn text(result: anyhow::Result<Vec<u8>>) -> String {
    result.map_or_else(|error| format!("{error:#}"), |bytes| decode(&bytes).into_owned())
}

fn marked(file: &str, before: &str, marks: &[(usize, Split)]) -> String {
    text(edit::set_marks(file, before.as_bytes(), &Fields::default(), marks))
}

fn appended(target: (&str, &str), source: (&str, &str), mark: Option<Split>) -> String {
    let picked = Picked { file: source.0, bytes: source.1.as_bytes(), positions: &[0] };
    text(edit::append(target.0, target.1.as_bytes(), &picked, &Fields::default(), mark))
}

fn selected(file: &str, source: &str, positions: &[usize]) -> String {
    let picked = Picked { file, bytes: source.as_bytes(), positions };
    let locate = |path: &str| path.starts_with("evals/").then(|| format!("/repo/{path}").into());
    text(edit::select(&[picked], &Fields::default(), &locate).map(|(_, bytes)| bytes))
}

#[test]
fn a_first_mark_goes_where_the_harness_allows_it() {
    for (file, before, after) in [
        ("a.jsonl", r#"{"input":"a"}"#, r#"{"input":"a","split":"held-out"}"#),
        (
            "a.json",
            "[{\n  \"input\": \"a\"\n}]",
            "[{\n  \"input\": \"a\",\n  \"split\": \"held-out\"\n}]",
        ),
        ("a.csv", "input\r\na\r\nb", "input,split\r\na,held-out\r\nb,"),
        ("a.csv", "ticket,__expected\na,b\n", "ticket,__expected,__metadata:split\na,b,held-out\n"),
        (
            "a.yaml",
            "- input: |\n    a\n\n# end\n",
            "- input: |\n    a\n  split: held-out\n\n# end\n",
        ),
        (
            "a.yaml",
            "- vars: {q: a} # why\n",
            "- vars: {q: a} # why\n  metadata:\n    split: held-out\n",
        ),
        ("a.yaml", "- inputs: a\n  metadata:\n", "- inputs: a\n  metadata: {split: held-out}\n"),
        ("a.yaml", "- input: a\n  split: # to do\n", "- input: a\n  split: held-out # to do\n"),
    ] {
        assert_eq!(marked(file, before, &[(0, HeldOut)]), after);
    }
}

#[test]
fn a_boolean_mark_keeps_its_spelling_and_gets_a_split_for_regression() {
    assert_eq!(
        marked("a.csv", "input;Held out\na;TRUE\nb;FALSE\n", &[(0, Regression), (1, HeldOut)]),
        "input;Held out;split\na;FALSE;regression\nb;TRUE;\n"
    );
    assert_eq!(
        marked("a.yaml", "- input: a\n  heldOut: yes\n", &[(0, Regression)]),
        "- input: a\n  heldOut: no\n  split: regression\n"
    );
    let fields = Fields { split: Some("meta.hidden".to_owned()), ..Fields::default() };
    let before = br#"{"input": "a", "meta": {"hidden": 1}}"#;
    assert_eq!(
        text(edit::set_marks("a.jsonl", before, &fields, &[(0, Regression)])),
        r#"{"input": "a", "meta": {"hidden": 0}, "split": "regression"}"#
    );
}

#[test]
fn an_alias_keeps_its_value_when_its_anchor_changes_or_goes() {
    let before = "- input: a\n  metadata: &m\n    split: test\n- input: b\n  metadata: *m\n";
    assert_eq!(
        marked("a.yaml", before, &[(0, Dev)]),
        "- input: a\n  metadata: &m\n    split: dev\n- input: b\n  metadata: {split: test}\n"
    );
    assert_eq!(marked("a.yaml", before, &[(1, Dev)]), before.replace("*m", "{split: dev}"));
    assert_eq!(
        text(edit::remove("a.yaml", before.as_bytes(), &Fields::default(), &[0])),
        "- input: b\n  metadata: {split: test}\n"
    );
}

#[test]
fn windows_1252_stays_windows_1252() {
    let before = b"input,split\nO\xf9 est pass\xe9e ma commande d\xe9j\xe0 pay\xe9e,test\n";
    let after = edit::set_marks("a.csv", before, &Fields::default(), &[(0, Dev)]).unwrap();
    assert_eq!(after, [&before[..before.len() - 5], b"dev\n"].concat());
}

#[test]
fn a_case_is_appended_in_the_targets_own_shape() {
    let fresh = ("new.csv", "id,question,answer\nT-2,Hello there,no\n");
    let tests = "- description: T-1\n  vars: {ticket: a}\n  metadata: {split: test}\n";
    assert_eq!(
        appended(("a.yaml", tests), fresh, Some(HeldOut)).strip_prefix(tests).unwrap(),
        "- description: T-2\n  vars:\n    ticket: Hello there\n  assert:\n    - type: equals\n      \
         value: \"no\"\n  metadata:\n    split: test\n"
    );
    assert_eq!(
        appended(
            ("a.yaml", "cases:\n  - input: a\nname: x\n"),
            ("b.yaml", "- input: b # why\n"),
            None
        ),
        "cases:\n  - input: a\n  - input: b # why\nname: x\n"
    );
}

#[test]
fn a_case_whose_mark_alone_shows_its_dialect_keeps_its_input() {
    let source = ("b.csv", "ticket,__metadata:split\nA zebra,dev\n");
    let refusal = appended(("a.csv", ""), source, None);
    assert!(refusal.contains("by hand") && !refusal.contains("zebra"), "{refusal}");
    let target = "ticket,__metadata:split\nA horse,\n";
    assert_eq!(appended(("a.csv", target), source, None), format!("{target}A zebra,\n"));
}

#[test]
fn text_never_becomes_a_formula() {
    let refusal = appended(("a.csv", "input\na\n"), ("b.jsonl", r#"{"input": "=zebra()"}"#), None);
    assert!(refusal.contains("formula") && refusal.contains("`b.jsonl:1`"), "{refusal}");
    assert!(!refusal.contains("zebra"));
}

#[test]
fn a_selection_drops_comments_and_anchors_but_keeps_spellings() {
    let source = "name: x\nshared: [&z zebra, &o open]\ncases:\n# like zebra\n- inputs: *z\n\
                  - inputs: *o # unlike zebra\n  expected_output: no\n";
    assert_eq!(
        selected("a.yaml", source, &[1]),
        "name: x\ncases:\n  - inputs: open\n    expected_output: no\n"
    );
}

const CONFIG: &str = "prompts: [new]\nproviders: [echo]\ndefaultTest: {threshold: 2}\ntests:\n\
                      - vars: {doc: file://docs/a.txt}\n";

#[test]
fn a_promptfoo_config_gives_tests_that_work_from_another_folder() {
    assert_eq!(
        selected("evals/p.yaml", CONFIG, &[0]),
        "- vars:\n    doc: \"file:///repo/evals/docs/a.txt\"\n"
    );
}

#[test]
fn a_selection_writes_out_a_configs_assertion_templates() {
    let config = "assertionTemplates: {json: {type: is-json}}\n\
                  tests: [{vars: {q: a}, assert: [$ref: '#/assertionTemplates/json']}]";
    assert_eq!(
        selected("p.yaml", config, &[0]),
        "- vars:\n    q: a\n  assert:\n    - type: is-json\n"
    );
}

#[test]
fn a_selection_keeps_an_encoding_that_its_few_cases_do_not_show() {
    let bytes = b"input\nO\xf9 est pass\xe9e ma commande d\xe9j\xe0 pay\xe9e\n\xe0\xe8\xec\xf2\n";
    let picked = Picked { file: "a.csv", bytes, positions: &[1] };
    let (_, selected) = edit::select(&[picked], &Fields::default(), &|_| None).unwrap();
    assert_eq!(selected, b"input\n\xe0\xe8\xec\xf2\n");
}

#[test]
fn a_selection_keeps_a_title_unless_it_would_pass_for_the_header() {
    assert_eq!(selected("a.csv", "Title\nid;input\n1;a\n2;b\n", &[1]), "Title\nid;input\n2;b\n");
    assert_eq!(selected("a.csv", "by\tme\nx\tid;input\n1;a\n2;b\n3;c\n", &[]), "x\tid;input\n");
}

#[test]
fn the_base_keeps_its_prompts_and_takes_heads_cases_and_graders() {
    let base = "prompts: [old]\nproviders: [echo]\ndefaultTest: {threshold: 1}\ntests: []\n";
    assert_eq!(
        text(edit::transplant("p.yaml", base.as_bytes(), CONFIG.as_bytes(), &Fields::default())),
        "prompts:\n  - old\nproviders:\n  - echo\ndefaultTest:\n  threshold: 2\ntests:\n  - vars:\n      \
         doc: file://docs/a.txt\n"
    );
}
