//! `heldout record`: checks a harness's results against the set, and stamps them.

use std::path::Path;

use anyhow::{Result, bail};

use super::compare::{policy_with, read_results};
use super::opening::{BaseChoice, open, open_cases};
use crate::cli::{self, Global};
use crate::comparison::Comparison;
use crate::config::Policy;
use crate::facts::Facts;
use crate::judge::judge;
use crate::names;
use crate::project::Watch;
use crate::report::{Command, Report};
use crate::results::{Scope, Stamp};
use crate::source::write;
use crate::split::Split;
use crate::wording::{code, count};

pub(super) fn run(global: &Global, args: &cli::Record) -> Result<Report> {
    if dunce::canonicalize(&args.output)
        .is_ok_and(|out| dunce::canonicalize(&args.file).is_ok_and(|f| f == out))
    {
        bail!(
            "`-o` names the harness's own file, whose answers a stamped one lacks. Choose another."
        );
    }
    // No level or waiver makes a file that was not written a pass.
    let policy = Policy::default();
    if let Some(file) = &args.of.cases {
        let set = open_cases(file, Split::Dev)?;
        return record(Facts::of_lone_set(&set, &policy), args, None, None, None);
    }
    let project = open(global.config.as_deref(), &BaseChoice::None)?;
    let set = project.one_set(global.set.as_deref())?;
    let name_of = |path: &&Path| project.home.repository.name_of(path);
    let results: Vec<_> = [&*args.file, &args.output].iter().filter_map(name_of).collect();
    let watch = Watch::own(&project, set, &results)?;
    let (commit, watch) = (project.commit.clone(), watch.fingerprint(&project.head)?);
    let source = name_of(&&*args.file).filter(|name| project.head.tree.get(name).is_some());
    record(Facts::of_lone_set(set, &policy), args, commit, Some(watch), source)
}

fn record(
    mut facts: Facts,
    args: &cli::Record,
    commit: Option<String>,
    watch: Option<String>,
    source: Option<String>,
) -> Result<Report> {
    let set = &facts.sets[0].set.cases;
    let results = read_results(&args.file, set, &policy_with(facts.sets[0].policy, &args.of))?;
    if results.stamp.as_ref().is_some_and(|stamp| stamp.hash == set.hash) {
        // A fresh stamp would pass old results off as those of the files as they are now.
        bail!(
            "{} is stamped already. Use it as it is, or record the harness's own file.",
            code(&results.file)
        );
    }
    let held_out = results.held_out_rows(set);
    let keeps_held_out =
        held_out > 0 && !args.open_only && results.objections(set, Scope::Release).is_empty();
    let scope = if keeps_held_out { Scope::Release } else { Scope::Open };
    let (name, version, hash) = (set.name.clone(), set.version, set.hash.clone());
    let output = code(names::of_path(&args.output));
    let mut notes = Vec::new();
    match results.stamp(set, &Stamp { set: name, version, hash, commit, watch, source }, scope) {
        Ok(bytes) => {
            write::atomically(&args.output, &bytes)?;
            let cases = set.cases.iter().filter(|case| scope.includes(case.split)).count();
            notes.push(format!("Stamped the results of {} in {output}.", count(cases, "case")));
            notes.extend((held_out > 0).then(|| {
                match (keeps_held_out, args.open_only) {
                    (true, _) => {
                        "They include the held-out cases, which only `heldout release` reads."
                    }
                    (false, true) => "The held-out rows were left out.",
                    (false, false) => "The held-out rows are incomplete, so they were left out.",
                }
                .to_owned()
            }));
        }
        Err(objections) => {
            notes.push(format!("{output} was not written."));
            facts.sets[0].comparison = Some(Comparison { objections, ..Comparison::default() });
        }
    }
    let mut report = judge(&facts, Command::Record, None);
    report.notes.extend(notes);
    Ok(report)
}
