//! Hostile names, and more findings than fit.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::job::Hosted;
use crate::support::{CASES, POLICY, PROMPT, Repo, cases, invented, jsonl};

pub const HOSTILE: &str = "` @team #12 | <img src=x> [a](https://x.test) </details> ``\n::add-mask::x ##[group]y \u{1b}[2J";

/// Outside code, the Markdown has no link, no HTML but ours, and nothing that GitHub would link.
#[track_caller]
pub fn assert_is_only_text(markdown: &str) {
    let ours = ["br", "sub", "del", "ins", "details", "summary", "!--"];
    assert!(markdown.contains("@team"), "{markdown}");
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) => {
                assert!(
                    !text.contains(['@', '#']) && !text.contains("://"),
                    "{text} in {markdown}"
                );
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let mut tags = html.split('<').skip(1).map(|tag| tag.trim_start_matches('/'));
                let is_ours = tags.all(|tag| ours.iter().any(|name| tag.starts_with(name)));
                assert!(is_ours && !html.contains('@'), "{html} in {markdown}");
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Heading { .. }) => {
                panic!("{markdown}")
            }
            _ => {}
        }
    }
    assert_eq!(markdown.matches("\n</details>").count(), markdown.matches("\n<details>").count());
}

#[test]
fn ids_paths_reasons_and_case_text_stay_text() {
    let mut rows = cases();
    rows[3]["id"] = HOSTILE.into();
    let hosted = Hosted::of(Repo::adopted_with(POLICY, &rows));
    rows[0]["expected"] = HOSTILE.into();
    let waiver = format!(
        "[[allow]]\nrule = \"leak-exact\"\ncase = \"T-008\"\nfile = \"{PROMPT}\"\nreason = {}\n",
        json!(HOSTILE)
    );
    hosted.repo.write(CASES, jsonl(&rows)).append("heldout.toml", &waiver);
    hosted
        .repo
        .write(&HOSTILE.replace('/', ""), crate::support::ticket(4))
        .append(PROMPT, crate::support::ticket(8));
    let done = hosted.pull_request().run();

    done.exits(1).never_says("##[").never_says("\u{1b}[2J");
    for line in done.stdout.lines().chain(done.stderr.lines()).map(str::trim_start) {
        let is_ours = ["::error file=", "::error title=", "::warning file=", "::warning title="];
        assert!(
            !line.starts_with("::") || is_ours.iter().any(|ours| line.starts_with(ours)),
            "{line}"
        );
    }
    assert_eq!(done.report()["waived"][0]["reason"], HOSTILE);
    assert_is_only_text(&hosted.github.only_comment());
    assert_is_only_text(&done.summary);
}

#[test]
fn five_thousand_findings_fit_with_the_verdict_and_every_fix() {
    let case = |n| json!({ "id": format!("C-{n:05}"), "input": invented(n), "split": "held-out" });
    let hosted = Hosted::of(Repo::adopted_with(POLICY, &(1..=5000).map(case).collect::<Vec<_>>()));
    let copies: String = (1..=5000).map(|n| invented(n) + "\n").collect();
    hosted.repo.write(&format!("{}.txt", "long name ".repeat(20)), copies);
    hosted.repo.append(CASES, &jsonl(&[case(5001)]));
    let done = hosted.pull_request().run();

    done.exits(1).says("title=version-not-bumped");
    assert_eq!(done.stdout.matches("\n::error ").count(), 10);
    let comment = hosted.github.only_comment();
    assert!(comment.len() < 65_000 && done.summary.len() < 1 << 20);
    for text in [&comment, &done.summary] {
        for part in ["5000 held-out cases are copied", "heldout retire", "heldout bump"] {
            assert!(text.contains(part), "{part} is not in {}", &text[..2000]);
        }
    }
}
