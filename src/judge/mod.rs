//! From facts to a report: runs the rules, then applies levels and waivers, in this one place.

mod sets;
mod settings;
mod waivers;

use foldhash::HashSet;

pub use settings::{own_level, validate};

use crate::config::RuleSetting;
use crate::facts::Facts;
use crate::report::{Command, Finding, Level, Report, Verdict};
use crate::rules::{Check, RULES, Rule};
use waivers::Waivers;

/// `only` keeps the report to one set, and to what concerns no set in particular.
pub fn judge(facts: &Facts, command: Command, only: Option<&str>) -> Report {
    let mut report = Report::new(command);
    let mut waivers = Waivers::of(facts);
    let on_base = findings_on_base(facts);
    let has_base = facts.project.is_some_and(|project| project.base.is_some());
    let last = |rule: &&Rule| matches!(rule.check, Check::Waivers(_));
    for rule in RULES.iter().filter(|rule| !last(rule)).chain(RULES.iter().filter(last)) {
        let setting = facts.policy.rules.get(rule.id).copied().unwrap_or(own_level(rule.id));
        for mut finding in apply(rule, facts, &waivers.unused()) {
            if setting == RuleSetting::Warning {
                finding.level = Level::Warning;
            }
            if has_base && finding.new.is_none() {
                finding.new = Some(!on_base.contains(&identity(&finding)));
            }
            let is_wanted =
                only.is_none_or(|only| finding.set.as_ref().is_none_or(|set| set == only));
            match waivers.excuse(rule, finding) {
                _ if setting == RuleSetting::Off || !is_wanted => {}
                Ok(waived) => report.waived.push(waived),
                Err(finding) => report.findings.push(*finding),
            }
        }
    }
    report.findings.sort_by_key(|finding| finding.level);
    if report.findings.iter().any(|finding| finding.level == Level::Error) {
        report.verdict = Verdict::Fail;
    }
    sets::describe(facts, only, &mut report);
    report
}

/// A rule's findings, or none if the facts that it takes were not gathered.
fn apply(rule: &Rule, facts: &Facts, unused_waivers: &[usize]) -> Vec<Finding> {
    let mut findings = match (rule.check, &facts.gate, &facts.leaks) {
        (Check::Set(check), Some(gate), _) => {
            facts.sets.iter().flat_map(|set| check(gate, set)).collect()
        }
        (Check::Project(check), Some(gate), _) => check(facts, gate),
        (Check::Waivers(check), Some(gate), _) => check(facts, gate, unused_waivers),
        (Check::Scan(check), _, Some(leaks)) => check(facts, leaks),
        (Check::Scores(check), ..) => {
            let compared =
                facts.sets.iter().filter_map(|set| Some((set, set.comparison.as_ref()?)));
            compared.flat_map(|(set, comparison)| check(set, comparison)).collect()
        }
        _ => Vec::new(),
    };
    for finding in &mut findings {
        rule.id.clone_into(&mut finding.rule);
    }
    findings
}

type Identity = (String, Option<String>, Option<String>);

/// What makes two findings the same problem, wherever their lines have moved.
fn identity(finding: &Finding) -> Identity {
    (finding.rule.clone(), finding.set.clone(), finding.case.clone())
}

fn findings_on_base(facts: &Facts) -> HashSet<Identity> {
    let Some(before) = facts.gate.as_ref().and_then(|gate| gate.before.as_ref()) else {
        return HashSet::default();
    };
    RULES.iter().flat_map(|rule| apply(rule, before, &[])).map(|f| identity(&f)).collect()
}
