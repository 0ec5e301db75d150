//! The first line: the decision, and its main reason.

use super::document::{Block, Text, Tone};
use super::{problems, scores};
use crate::report::{Command, Finding, Level, Report, Verdict};
use crate::wording::{code, count};

/// A rule, and what it found in one case and in `{n}`. The first that blocks is the main reason.
const REASONS: &[(&[&str], &str, &str)] = &[
    (
        &["leak-exact", "leak-near"],
        "1 held-out case is copied into {files}",
        "{n} held-out cases are copied into {files}",
    ),
    (
        &["leak-id"],
        "1 held-out case is named in {files}",
        "{n} held-out cases are named in {files}",
    ),
    (
        &["seen-case-held-out"],
        "1 held-out case has been seen before",
        "{n} held-out cases have been seen before",
    ),
    (
        &["split-overlap"],
        "1 held-out case is also an open case",
        "{n} held-out cases are also open cases",
    ),
    (&["duplicate-id"], "two cases have one id", "{n} ids are used more than once"),
    (&["version-not-bumped"], "the eval set needs a new version", ""),
    (&["held-out-share"], "too few cases are held out", ""),
    (&["not-scanned"], "{files} could not be searched for leaks", ""),
    (&["release-not-gated"], "this release has not passed the release gate", ""),
    (&["read-twice"], "this release has already read the held-out score", ""),
    (&["not-comparable"], "the results do not match the eval set", ""),
    (&["stale-results"], "the results are older than the code", ""),
    (&["incomplete-results"], "the results are incomplete", ""),
    (&["regression"], "a score is significantly worse", ""),
    (&["limit"], "a score is past its limit", ""),
    (&["behaviour"], "1 behaviour test fails", "{n} behaviour tests fail"),
    (&["calibration"], "the probabilities are not calibrated", ""),
    (
        &["shared-source"],
        "1 held-out case shares its source",
        "{n} held-out cases share their source",
    ),
    (
        &["missing-sibling"],
        "1 case was shown to the model without a sibling",
        "{n} cases were shown to the model without a sibling",
    ),
    (&["policy-loosened"], "this change loosens the policy", ""),
    (&["held-out-run"], "the held-out cases were run before a release", ""),
    (&["stale-held-out"], "the held-out cases are due for rotation", ""),
    (&["accuracy-alone"], "accuracy alone hides a rare class", ""),
    (&["no-owner"], "nobody owns the eval files", ""),
    (&["unused-waiver"], "a waiver matches nothing", ""),
];

/// Problems are listed in this order, so that the first is the one that the headline names.
pub fn rank(rule: &str) -> usize {
    REASONS.iter().position(|(rules, ..)| rules.contains(&rule)).unwrap_or(REASONS.len())
}

/// None for a command that judges nothing: its notes say what it did.
pub fn block(report: &Report) -> Option<Block> {
    let of_level = |level| report.findings.iter().filter(move |finding| finding.level == level);
    let errors: Vec<_> = of_level(Level::Error).collect();
    let warnings = of_level(Level::Warning).count();
    let (passed, failed) = match (report.command, &report.release) {
        (Command::Release, Some(name)) => (
            Some(format!("Release {} passed", code(name))),
            format!("Release {} is blocked", code(name)),
        ),
        (Command::Check | Command::Release, _) => (Some("Passed".into()), "Blocked".into()),
        (Command::Compare, _) => (Some("Passed".into()), "Failed".into()),
        (Command::Scan, _) => (Some("No leaks found".into()), "Found".into()),
        _ => (None, "To fix".into()),
    };
    let (tone, decision) = if report.verdict == Verdict::Fail || !errors.is_empty() {
        (Tone::Bad, format!("{failed}: {}.", reason(&errors)))
    } else if report.command == Command::Scan && warnings > 0 {
        (Tone::Warning, format!("{}.", count(warnings, "warning")))
    } else {
        let counts = [(warnings, "warning"), (report.waived.len(), "waived finding")];
        let counts: Vec<_> =
            counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)).collect();
        let with = if counts.is_empty() {
            String::new()
        } else {
            format!(", with {}", counts.join(" and "))
        };
        (Tone::Good, format!("{}{with}.", passed?))
    };
    let remark = scores::summary(report).map_or_else(Text::new, Text::from);
    Some(Block::Headline { tone, decision: decision.into(), remark })
}

fn reason(errors: &[&Finding]) -> String {
    let Some(first) = errors.first() else { return "no reason is listed".to_owned() };
    let fires = |rules: &[&str]| errors.iter().any(|error| rules.contains(&error.rule.as_str()));
    let unknown_rule = [first.rule.as_str()];
    let known = REASONS.iter().find(|(rules, ..)| fires(rules));
    let rules = known.map_or(&unknown_rule[..], |(rules, ..)| rules);
    let (main, others): (Vec<&Finding>, Vec<&Finding>) =
        errors.iter().partition(|error| rules.contains(&error.rule.as_str()));
    let mut reason = match known {
        Some((_, one, several)) => {
            let cases = problems::groups(&main, |f| (&f.set, &f.case)).len();
            let template = if cases > 1 && !several.is_empty() { several } else { one };
            template.replace("{n}", &cases.to_string()).replace("{files}", &files(&main))
        }
        None => format!("{} fails", code(&first.rule)),
    };
    let other_rules = problems::groups(others, |finding| &finding.rule).len();
    if other_rules > 0 {
        reason += &format!(", and {}", count(other_rules, "more problem"));
    }
    reason
}

/// The one file by name, or how many there are.
fn files(findings: &[&Finding]) -> String {
    match &problems::groups(findings.iter().filter_map(|f| f.file.as_ref()), |file| *file)[..] {
        [] => "a file".to_owned(),
        [only] => code(only[0]),
        several => count(several.len(), "file"),
    }
}
