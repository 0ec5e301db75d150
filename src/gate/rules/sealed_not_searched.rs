use super::{Check, Rule, RuleKind};
use crate::evalset::sealed::HOW_TO_GIVE;
use crate::gate::context::Context;
use crate::report::{Finding, Level, Reason};
use crate::text::{code, count};

pub const RULE: Rule = Rule {
    id: "sealed-not-searched",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "There are sealed cases, and no key to search for them with.",
    reason: Reason::Plain("the sealed cases were not searched for"),
    page: "\
In the action it is an error, unless GitHub withholds secrets from the run, as for a fork and \
for Dependabot. Give the action the input `key`. If only the default branch is to have the key, \
set this rule to `warning`.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let findings = context.sets.iter().filter(|_| context.leaks.has_searched).filter_map(|set| {
        let locked = set.set.cases.iter().filter(|case| case.is_locked()).count();
        let (cases, name) = (count(locked, "sealed case"), code(set.name()));
        let message = format!("There is no key, so the files were not searched for {cases} of {name}.");
        let fix = match context.project.should_have_key {
            true => "Add the key as the secret `HELDOUT_KEY`, and give the action `key: ${{ secrets.HELDOUT_KEY }}`.".to_owned(),
            false => format!("Leave that search to a run that has the key, unless you have it. {HOW_TO_GIVE}"),
        };
        (locked > 0).then(|| Finding::new(message, fix).in_set(set.name()))
    });
    findings.collect()
}
