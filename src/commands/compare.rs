//! `heldout compare`: only the comparison of two results files.

use std::path::Path;

use anyhow::Result;

use super::opening::{BaseChoice, open, open_cases};
use crate::cases::CaseSet;
use crate::cli::{self, Global};
use crate::comparison::{self, Inputs};
use crate::config::{Policy, SetPolicy};
use crate::facts::{Facts, Given};
use crate::judge::judge;
use crate::names;
use crate::project::Watch;
use crate::project::strictness::Judging;
use crate::report::{Command, Report};
use crate::results::{Results, Scope};
use crate::source::read_path;
use crate::split::Split;

pub(super) fn run(global: &Global, args: &cli::Compare) -> Result<Report> {
    if let Some(file) = &args.of.cases {
        let set = open_cases(file, Split::Dev)?;
        return compare(Facts::of_lone_set(&set, &Policy::default()), args, None);
    }
    let project = open(global.config.as_deref(), &BaseChoice::None)?;
    let set = project.one_set(global.set.as_deref())?;
    let given = Given::new(&project, Some(&args.base), Some(&args.head));
    let watch = Watch::own(&project, set, &given.names)?;
    let judging = Judging::by(&project.head.policy);
    let mut facts = Facts::of(&project, &judging);
    facts.sets.retain(|facts| facts.name() == set.name());
    compare(facts, args, Some(&watch.fingerprint(&project.head)?))
}

fn compare(mut facts: Facts, args: &cli::Compare, head_watch: Option<&str>) -> Result<Report> {
    let set = &facts.sets[0].set.cases;
    let mut policy = policy_with(facts.sets[0].policy, &args.of);
    policy.gate.metric = args.metric.clone().or(policy.gate.metric);
    let variant = args.base_variant.clone().or(policy.variant.clone());
    let (base, head) = rayon::join(
        || read_results(&args.base, set, &SetPolicy { variant, ..policy.clone() }),
        || read_results(&args.head, set, &policy),
    );
    facts.sets[0].comparison = Some(comparison::compare(Inputs {
        set,
        policy: &policy,
        base: Some(&base?),
        head: &head?,
        scope: Scope::Open,
        shown: &[],
        head_watch,
        base_set: None,
    }));
    Ok(judge(&facts, Command::Compare, None))
}

pub(super) fn policy_with(policy: &SetPolicy, args: &cli::ResultsOf) -> SetPolicy {
    SetPolicy { variant: args.variant.clone().or(policy.variant.clone()), ..policy.clone() }
}

pub(super) fn read_results(path: &Path, set: &CaseSet, policy: &SetPolicy) -> Result<Results> {
    Results::read(&names::of_path(path), &read_path(path)?, set, policy)
}
