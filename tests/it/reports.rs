//! One report in every format, and the files that are generated from the types.

use clap::ValueEnum;
use heldout::gate::rules::{self, RULES};
use heldout::report::{
    Command, Finding, Format, Label, Level, Report, RuleHelp, Score, Verdict, markdown, terminal,
};

use crate::support::{CASES, PROMPT, Repo, jsonl, ticket};

const REPORT: &str = include_str!("../fixtures/report.json");

fn human(report: &Report) -> String {
    anstream::adapter::strip_str(&(terminal::FORMAT.render)(report, &rules::help())).to_string()
}

#[test]
fn one_report_in_every_format() {
    let report: Report = serde_json::from_str(REPORT).unwrap();
    let (summary, page) = ("A case is copied.", "Run `retire`.");
    let one_rule = [RuleHelp { summary, page, ..rules::help()[0] }];
    for Format { name, render, .. } in Format::value_variants() {
        let text = match *name {
            "human" => human(&report),
            "sarif" => render(&report, &one_rule).replace(env!("CARGO_PKG_VERSION"), "VERSION"),
            _ => render(&report, &rules::help()),
        };
        match *name {
            // The fixture is its snapshot.
            "json" => assert_eq!(text, REPORT),
            _ => insta::assert_snapshot!(*name, text),
        }
    }
}

#[test]
fn every_rule_has_a_headline_in_plain_words() {
    for rule in RULES {
        let finding =
            Finding { rule: rule.id.to_owned(), level: Level::Error, ..Finding::default() };
        let report = Report {
            verdict: Verdict::Fail,
            findings: vec![finding],
            ..Report::new(Command::Check)
        };
        let text = human(&report);
        let headline = text.lines().next().unwrap();
        assert!(headline.starts_with("Blocked: ") && !headline.contains(['`', '{']), "{headline}");
    }
}

#[test]
fn one_line_that_holds_many_cases_reads_as_one_problem() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &[4, 8, 12].map(ticket).join(" "));
    let ran = repo.heldout(&["check"]);
    ran.exits(1).says("Blocked: 3 held-out cases are copied into `prompts/system.md`");
    ran.says("The same goes for `T-008`, `T-012`.").says("`heldout retire T-004 T-008 T-012`");
    assert_eq!(ran.stdout.matches("prompts/system.md:2").count(), 1);
}

#[test]
fn the_fix_for_many_seen_cases_is_a_command_that_can_be_pasted() {
    let seen = |n| {
        let finding = Finding::new("Seen.", format!("Run `heldout retire T-{n}`."));
        Finding { rule: "seen-case-held-out".to_owned(), ..finding.of_case(&format!("T-{n}")) }
    };
    let report = Report { findings: (0..9).map(seen).collect(), ..Report::new(Command::Check) };
    assert!(human(&report).contains("Fix: Run `heldout retire --leaked`."));
}

#[test]
fn commands_that_judge_nothing_do_not_say_passed() {
    let repo = Repo::adopted();
    repo.replace(CASES, "April", "May");
    repo.heldout(&["diff"]).says("[-April").says("{+May").never_says("Passed");
    repo.heldout(&["bump"]).says("v1 → v2").never_says("Passed");
    repo.heldout(&["scan"]).says("No leaks found").never_says("Passed");
}

#[test]
fn the_committed_schemas_are_those_of_the_types() {
    for name in ["policy", "report"] {
        let path = format!("schemas/{name}.schema.json");
        let committed = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let generated = Repo::folder().heldout(&["schema", name]).stdout;
        assert!(generated == committed, "Run `cargo run -- schema {name} > {path}`.");
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Repo::folder().heldout(&["completions", shell]).exits(0).says("head-results");
    }
}

/// The lines of a comment that a reviewer sees without a click.
fn unfolded(comment: &str) -> Vec<&str> {
    let (before, fold) = comment.split_once("<details>").unwrap();
    assert!(fold.ends_with("</details>\n") && !fold.contains("<details>"), "{comment}");
    before.lines().collect()
}

#[test]
fn a_comment_has_one_screen_however_much_there_is_to_say() {
    let small: Report = serde_json::from_str(REPORT).unwrap();
    for (sets, findings, scores) in [(1, 0, 40), (1, 1, 1), (9, 0, 1), (9, 200, 40), (0, 200, 0)] {
        let mut report = small.clone();
        let finding = |n: usize| Finding {
            rule: RULES[n % RULES.len()].id.to_owned(),
            line: Some(n as u64),
            ..small.findings[0].clone()
        };
        report.findings = (0..findings).map(finding).collect();
        let mut set = small.sets[0].clone();
        let worse = |n| Score {
            slice: Some(format!("tag:{n}")),
            label: Some(Label::Worse),
            ..set.comparison.scores[0].clone()
        };
        set.comparison.scores.extend(Vec::from_iter((0..scores).map(worse)));
        report.sets = vec![set; sets];
        let comment = markdown::comment(&report, &rules::help());
        // The fold takes a line, and the action adds three.
        assert!(unfolded(&comment).len() <= 16, "{comment}");
        assert_eq!(
            unfolded(&comment).iter().any(|line| line.starts_with("**Fix:**")),
            findings > 0
        );
        assert_eq!(unfolded(&comment).iter().any(|line| line.contains("Pass rate")), sets > 0);
    }
}

#[test]
fn a_row_that_says_nothing_is_left_out() {
    let mut report: Report = serde_json::from_str(REPORT).unwrap();
    let scores = &mut report.sets[0].comparison.scores;
    let tagged = |tag: &str| Score { slice: Some(format!("tag:{tag}")), ..scores[0].clone() };
    let rows = [
        tagged("kept"),
        Score { cases: 1, ..tagged("single") },
        Score { head: Default::default(), ..tagged("empty") },
    ];
    scores.extend(rows);
    for text in [markdown::comment(&report, &rules::help()), human(&report)] {
        assert!(
            text.contains("kept")
                && !["single", "empty", "undefined"].iter().any(|it| text.contains(it)),
            "{text}"
        );
    }
}

#[test]
fn a_release_draws_both_scores_over_all_releases() {
    let repo = Repo::adopted();
    let release = |name: &str, open_right: usize, format: &str| {
        let parse = |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap();
        let cases = Vec::from_iter(repo.read(CASES).lines().map(parse));
        let row = |n: usize| serde_json::json!({"input": cases[n - 1]["input"], "pass": if n.is_multiple_of(4) { n < 10 } else { n <= open_right }});
        std::fs::write(
            repo.outside("results.jsonl"),
            jsonl(&Vec::from_iter((1..=cases.len()).map(row))),
        )
        .unwrap();
        let results = ["--base-results", "../results.jsonl", "--head-results", "../results.jsonl"];
        let ran = repo.heldout(&[&["release", name, "--format", format], &results[..]].concat());
        repo.append(PROMPT, "Be brief.\n").commit(name);
        ran.exits(0).stdout.clone()
    };
    assert!(!release("1.0", 7, "markdown").contains("mermaid"));
    release("1.1\"]", 11, "json");
    repo.replace(CASES, "April", "May").heldout(&["bump"]).exits(0);
    repo.commit("Edit a case");
    let markdown = release("2.0", 20, "markdown");
    let chart = "x-axis [\"1.0\", \"1.1__\", \"set v2\", \"2.0\"]\n  y-axis \"%\" 0 --> 100\n  \
                 line [40, 60, 80, 100]\n  line [40, 40, 40, 40]\n  bar [-20, -20, 100, -20]\n```";
    assert!(unfolded(&markdown).join("\n").contains(chart), "{markdown}");
    let terminal = release("2.1", 11, "human");
    assert!(
        terminal.contains("the set changed to v2") && terminal.contains("············●━━━━━○···"),
        "{terminal}"
    );
}
