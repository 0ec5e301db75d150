//! Groups findings for display: one copy that matches forty cases is shown as one problem.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::document::{Block, Text, Tone};
use crate::report::{Finding, Level, RuleHelp};
use crate::text::{shell_word, some_of};

/// How many ids are spelled out in a sentence or a command.
const MAX_IDS: usize = 8;

/// A placeholder for the case id in a fix, so that fixes that differ only in it can be compared.
const ANY_CASE: &str = "ID…";

/// The findings of one rule about the cases on one line.
pub struct FindingGroup<'a> {
    pub first: &'a Finding,
    others: Vec<&'a Finding>,
}

pub fn group_findings<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<FindingGroup<'a>> {
    let same_spot = |&(index, finding): &(usize, &'a Finding)| {
        let Finding { rule, level, set, new, case, file, line, place, reason, .. } = finding;
        let stands_alone = case.is_none() || line.is_none() || reason.is_some();
        (rule, *level as u8, set, new, file, line, place, stands_alone.then_some(index))
    };
    let item = |group: Vec<(usize, &'a Finding)>| FindingGroup {
        first: group[0].1,
        others: group[1..].iter().map(|(_, finding)| *finding).collect(),
    };
    groups(findings.into_iter().enumerate(), same_spot).into_iter().map(item).collect()
}

impl<'a> FindingGroup<'a> {
    /// What is wrong here.
    pub fn message(&self) -> String {
        let mut message = self.first.message.clone();
        let others =
            distinct_cases(self.others.iter().copied().filter(|f| f.case != self.first.case));
        if !others.is_empty() {
            message += &format!(" The same goes for {}.", some_of(others, MAX_IDS));
        }
        if self.first.new == Some(false) && self.first.level == Level::Error {
            message += " This was so before this change.";
        }
        message
    }

    pub fn fix(&self, rules: &[RuleHelp]) -> String {
        fix_for_all(self.first, self.findings(), rules)
    }

    fn findings(&self) -> impl Iterator<Item = &'a Finding> {
        std::iter::once(self.first).chain(self.others.iter().copied())
    }

    /// The place, then the message.
    pub(super) fn text(&self) -> Text {
        let mut text = Text::new();
        if let Some(location) = location(self.first) {
            text = text.name(location).plain(": ");
        }
        text = text.prose(self.message());
        if !self.first.revealed.is_empty() {
            text = text.plain(" ").edit(&self.first.revealed);
        }
        if let Some(reason) = &self.first.reason {
            text = text.plain(format!(" Reason: {reason}."));
        }
        text
    }
}

/// Problems are listed in this order, so that the first is the one that the headline names.
pub(super) fn rank(rule: &str, rules: &[RuleHelp]) -> usize {
    rules.iter().position(|known| known.id == rule).unwrap_or(rules.len())
}

/// One block for each rule and fix. The findings are all of one level.
pub(super) fn blocks(findings: &[&Finding], rules: &[RuleHelp]) -> Vec<Block> {
    let mut items = group_findings(findings.iter().copied());
    // Each file is named once before any is named twice, since a comment shows only the first few.
    let mut seen = HashSet::new();
    items.sort_by_cached_key(|FindingGroup { first, .. }| {
        (rank(&first.rule, rules), !seen.insert((&first.rule, &first.file)))
    });
    let mut problems = Vec::new();
    for of_rule in groups(items, |item| &item.first.rule) {
        let by_fix = groups(of_rule, |item| fix_for_any_case(item.first));
        problems.extend(limit_fixes(by_fix).into_iter().map(|(items, more_fixes)| {
            let first = items[0].first;
            let mut fix = fix_for_all(first, items.iter().flat_map(FindingGroup::findings), rules);
            if more_fixes {
                fix = format!("{} Likewise for the others.", items[0].fix(rules));
            }
            let items = items.iter().map(FindingGroup::text).collect();
            let tone = if first.level == Level::Error { Tone::Bad } else { Tone::Warning };
            Block::Problem { tone, rule: first.rule.clone(), items, fix: fix.into() }
        }));
    }
    problems
}

/// After a few fixes, a rule's remaining items share one, so that other rules stay visible.
fn limit_fixes(mut by_fix: Vec<Vec<FindingGroup<'_>>>) -> Vec<(Vec<FindingGroup<'_>>, bool)> {
    const MAX_FIXES: usize = 5;
    let rest = (by_fix.len() > MAX_FIXES).then(|| by_fix.split_off(MAX_FIXES - 1));
    let rest = rest.map(|rest| (rest.into_iter().flatten().collect(), true));
    by_fix.into_iter().map(|items| (items, false)).chain(rest).collect()
}

/// `prompts/system.md:41`, or `feedback.sqlite (table notes, row 7)`.
pub(super) fn location(finding: &Finding) -> Option<String> {
    let file = finding.file.as_ref()?;
    Some(match (&finding.place, finding.line) {
        (Some(place), _) => format!("{file} ({place})"),
        (None, Some(line)) => format!("{file}:{line}"),
        (None, None) => file.clone(),
    })
}

/// The fix, with the case masked where it is the last word of a command.
fn fix_for_any_case(finding: &Finding) -> String {
    match &finding.case {
        Some(case) => {
            finding.fix.replace(&format!(" {}`", shell_word(case)), &format!(" {ANY_CASE}`"))
        }
        None => finding.fix.clone(),
    }
}

fn fix_for_all<'a>(
    first: &Finding,
    findings: impl Iterator<Item = &'a Finding>,
    rules: &[RuleHelp],
) -> String {
    let ids: Vec<_> = distinct_cases(findings).into_iter().map(shell_word).collect();
    match ids.len() {
        0 | 1 => first.fix.clone(),
        2..=MAX_IDS if !ids.concat().contains('`') => {
            fix_for_any_case(first).replacen(ANY_CASE, &ids.join(" "), 2)
        }
        _ if rules.iter().any(|rule| rule.id == first.rule && rule.is_leak) => {
            fix_for_any_case(first).replace(ANY_CASE, "--leaked")
        }
        _ => fix_for_any_case(first),
    }
}

pub(super) fn distinct_cases<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<&'a str> {
    let cases = findings.filter_map(|finding| finding.case.as_deref());
    groups(cases, |case| *case).into_iter().map(|same| same[0]).collect()
}

/// Groups in the order in which their keys first appear. None is empty.
pub(super) fn groups<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(item);
    }
    groups
}
