//! Matches findings with the policy's `[[allow]]` entries.

use crate::config::Waiver;
use crate::facts::Facts;
use crate::report::{Finding, Waived};
use crate::rules::{DROPS_IN_QUALITY, Rule};

pub(super) fn is_blanket(waiver: &Waiver) -> bool {
    waiver.case.is_none() && waiver.file.is_none()
}

pub(super) struct Waivers<'a>(Vec<Standing<'a>>);

struct Standing<'a> {
    waiver: &'a Waiver,
    /// An accepted drop that the base has too was for an earlier change.
    is_spent: bool,
    is_used: bool,
}

impl<'a> Waivers<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let base = facts.project.and_then(|project| project.base.as_ref());
        let standing = facts.policy.allow.iter().map(|waiver| {
            let is_inherited = base.is_some_and(|base| base.snapshot.policy.allow.contains(waiver));
            let is_spent = is_blanket(waiver) && is_inherited;
            // Without results, nobody can say that a waiver about them is not needed.
            let is_about_results = DROPS_IN_QUALITY.contains(&waiver.rule.as_str());
            Standing { waiver, is_spent, is_used: is_about_results && !is_spent }
        });
        Self(standing.collect())
    }

    /// The finding as waived, or else the finding back.
    pub fn excuse(&mut self, rule: &Rule, finding: Finding) -> Result<Waived, Box<Finding>> {
        let covering = self.0.iter_mut().find(|s| !s.is_spent && covers(s.waiver, rule, &finding));
        let Some(standing) = covering else { return Err(Box::new(finding)) };
        standing.is_used = true;
        Ok(Waived { finding, reason: standing.waiver.reason.clone() })
    }

    /// The positions in the policy of those that have matched nothing so far.
    pub fn unused(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&position| !self.0[position].is_used).collect()
    }
}

fn covers(waiver: &Waiver, rule: &Rule, finding: &Finding) -> bool {
    if waiver.rule != rule.id || (waiver.set.is_some() && waiver.set != finding.set) {
        return false;
    }
    let same_file = match (&waiver.file, &finding.file) {
        (Some(_), Some(file)) => waiver.names_file(file),
        (Some(_), None) => false,
        // Excusing a copy in one file must not excuse the same case in the next.
        (None, _) => !rule.id.starts_with("leak-"),
    };
    is_blanket(waiver) || (waiver.case == finding.case && same_file)
}
