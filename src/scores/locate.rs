//! Compares a set's results, wherever they are.

use std::collections::BTreeMap;

use anyhow::Result;

use super::compare::{self, Comparison, Inputs, Outcome};
use super::given::{ResultsFile, ResultsFiles};
use super::results::{ProblemKind, Results, ResultsProblem, Scope};
use super::run::{Ran, installs_packages};
use super::store::{BaseResults, Record, Store};
use super::system::{Side, Systems};
use super::watch::Watch;
use crate::evalset::EvalSet;
use crate::policy::{GatePolicy, SetPolicy};
use crate::project::{Diff, Project};
use crate::report::{ComparisonReport, ShownCase};
use crate::text::{code, count, paths};

/// Which results to compare.
#[derive(Clone, Copy)]
pub struct ResultsRequest<'a> {
    pub given: &'a ResultsFiles,
    /// What this very command has run.
    pub ran: Option<&'a Ran>,
    pub scope: Scope,
    /// Whether it is a fault to have none for a change that could move the scores.
    pub required: bool,
}

/// `shown` are the set's open cases that are in a scanned file.
pub fn compare_set(
    project: &Project,
    set: &EvalSet,
    request: ResultsRequest,
    shown: &[ShownCase],
) -> Result<Comparison> {
    let diff = project.base_of(set).map(|base| Diff::new(base, set));
    let systems = Systems::new(project, set, request.scope, &request.given.names)?;
    let finder = Finder { systems: &systems, request, shown, diff: diff.as_ref() };
    let mut comparison = match &request.given.head {
        Some(head) => finder.compare_given(head)?,
        None => finder.compare_kept()?,
    };
    let is_run = request.given.head.is_none() && request.scope == Scope::Open;
    if let Some((variable, file)) = is_run.then(|| systems.edited_variable()).flatten() {
        let variable = code(variable);
        comparison.report.without_base(&format!("both sides get this change's {variable}"));
        let message = format!(
            "This change edits {variable}, but both sides of a run get the same environment."
        );
        let fix =
            "To have such a change compared, set the variable in the set's `run` line.".to_owned();
        comparison.gaps.push(ResultsProblem { file: file.to_owned(), ..incomplete(message, fix) });
    }
    if let Some(diff) = diff.as_ref().filter(|diff| !compare::edits(diff).is_empty()) {
        // A release is of many changes, and each was judged in its turn.
        comparison.system_change = systems.difference().filter(|_| request.scope == Scope::Open);
        comparison.passed_before.extend(passed_in_given(diff.base, request.given));
    }
    Ok(comparison)
}

struct Finder<'a> {
    systems: &'a Systems<'a>,
    request: ResultsRequest<'a>,
    shown: &'a [ShownCase],
    diff: Option<&'a Diff<'a>>,
}

impl Finder<'_> {
    fn compare(
        &self,
        base: Option<&Results>,
        head: &Results,
        head_watch: Option<&str>,
    ) -> Comparison {
        let Systems { project, set, .. } = self.systems;
        let inputs = Inputs::alone(&set.cases, &self.systems.head.policy, head, self.request.scope);
        let inputs = Inputs { base, shown: self.shown, head_watch, diff: self.diff, ..inputs };
        compare_strictly(inputs, project.effective.base_gates.get(set.name()))
    }

    fn compare_given(&self, head_file: &ResultsFile) -> Result<Comparison> {
        let (Systems { project, set, .. }, given) = (self.systems, self.request.given);
        if given.base.is_none() && self.systems.base.is_some() && self.is_required() {
            let base = self.base_name();
            let fix = format!("Run head's cases on {base} too, and pass `--base-results`.");
            return Ok(not_compared("the base has no results", Some(self.lacks_base(fix))));
        }
        let read = |file: &ResultsFile| file.read(&set.cases, &self.systems.head.policy);
        let (base, head) =
            rayon::join(|| given.base.as_ref().map(read).transpose(), || read(head_file));
        let (base, head) = (base?, head?);
        let stamped = head.stamp.as_ref().map(|stamp| stamp.watch.as_deref());
        let head_watch = stamped.map(|then| watch_now(project, set, then, head_file, given));
        Ok(self.compare(base.as_ref(), &head, head_watch.transpose()?.as_deref()))
    }

    /// Compares the results of `heldout run`.
    fn compare_kept(&self) -> Result<Comparison> {
        let (systems, scope) = (self.systems, self.request.scope);
        if let Some(record) = self.request.ran.and_then(|ran| ran.records.get(systems.set.name())) {
            return self.compare_record(record);
        }
        let store = Store::new(systems.project, systems.set);
        if !store.exists() {
            return Ok(self.without_results());
        }
        let base_system = systems.base_id()?;
        let Some(mut record) = store.record(systems, scope, &systems.head_id()?) else {
            return Ok(self.stale(&store, base_system)?.unwrap_or_else(|| self.without_results()));
        };
        if record.base_system == base_system {
            return self.compare_record(&record);
        }
        let lacks_base = self.lacks_base(how_to_get(&systems.head.policy));
        if base_system.is_some() && self.is_required() {
            return Ok(not_compared("the base has no results", Some(lacks_base)));
        }
        (record.base, record.base_outage) = (BaseResults::NoBase, None);
        record.passed_before.clear();
        let mut comparison = self.compare_record(&record)?;
        comparison.gaps.extend(systems.difference().map(|_| lacks_base));
        Ok(comparison)
    }

    fn compare_record(&self, record: &Record) -> Result<Comparison> {
        let Systems { set, head: system, .. } = self.systems;
        let read = |side: Side, stamped: &str| {
            let results = Results::read("", stamped.as_bytes(), &set.cases, &system.policy);
            results.map(|results| results.called(side.its_run()))
        };
        let base = match &record.base {
            BaseResults::Stamped(stamped) => Some(read(Side::Base, stamped)?),
            _ => None,
        };
        let mut comparison = self.compare(base.as_ref(), &read(Side::Head, &record.head)?, None);
        comparison.passed_before.extend(record.passed_before.clone());
        match (&record.base, record.base_outage) {
            (BaseResults::Failed, _) => {
                comparison
                    .doubt_the_base(ResultsProblem::suspect("The base could not be run.".into()));
            }
            (_, Some(cases)) => {
                let cases = count(cases, "case");
                let message = format!("The base failed all {cases} that it was last given.");
                comparison.doubt_the_base(ResultsProblem::suspect(message));
            }
            (BaseResults::NoBase | BaseResults::OneSystem, _) if record.is_suspect => {
                comparison.doubt_the_base(ResultsProblem::suspect(
                    "Head failed every case that it was given.".into(),
                ));
            }
            (BaseResults::OneSystem, _) => {
                let why = "only the grader changed, so both sides are one system";
                comparison.report.not_compared.get_or_insert_with(|| why.to_owned());
            }
            (BaseResults::Stamped(_), _) if !comparison.report.scores.is_empty() => {
                let differed = self.systems.difference();
                let differed = differed.map(|what| format!("The two runs differ in {what}."));
                comparison.report.caveats.splice(0..0, differed);
                comparison.gaps.extend(self.shared_packages());
            }
            _ => {}
        }
        Ok(comparison)
    }

    /// A change to the dependencies that neither side installed.
    fn shared_packages(&self) -> Option<ResultsProblem> {
        let lists_packages = |name: &&str| {
            let name = paths::own_name(name);
            name.ends_with(".lock") || name.contains("-lock.") || name.starts_with("requirements")
        };
        let file = self.systems.watch.changed().into_iter().find(lists_packages)?;
        let message = "This change to the dependencies was not compared: both sides used the \
                       packages that are installed now.";
        let fix = "To have it compared, install them in the set's `run` line.";
        let problem = incomplete(message.to_owned(), fix.to_owned());
        let is_shared = !installs_packages(&self.systems.head.policy);
        is_shared.then(|| ResultsProblem { file: file.to_owned(), ..problem })
    }

    /// The last run, if it was of an earlier state of this very change.
    fn stale(&self, store: &Store, base_system: Option<String>) -> Result<Option<Comparison>> {
        let Systems { project, set, head, .. } = self.systems;
        let latest = store.latest().filter(|_| self.request.scope == Scope::Open);
        let Some(latest) = latest.filter(|_| self.systems.could_move_scores()) else {
            return Ok(None);
        };
        let is_here = match project.root.repository.branch()? {
            None => latest.branch.is_none() && latest.commit == project.commit,
            branch => latest.branch == branch,
        };
        let is_of_the_base = Some(&latest.head_system) == base_system.as_ref()
            && self.diff.is_some_and(|diff| diff.base.cases.hash == latest.hash);
        if !is_here || is_of_the_base {
            return Ok(None);
        }
        let (kind, what) = match latest.hash == set.cases.hash {
            true => (ProblemKind::Stale, "The `watch` files or the policy"),
            false => (ProblemKind::NotComparable, "The cases or the graders"),
        };
        let message = format!(
            "{what} changed after the last `heldout run`, so it does not score this change."
        );
        let problem =
            ResultsProblem { kind, file: String::new(), message, fix: how_to_get(&head.policy) };
        Ok(Some(Comparison::refused(vec![problem])))
    }

    fn without_results(&self) -> Comparison {
        let (policy, name) = (&self.systems.head.policy, code(self.systems.set.name()));
        let missing = |message| incomplete(message, how_to_get(policy));
        let problem = self.is_required().then(|| match self.request.scope {
            Scope::Release => format!("There are no results for the held-out cases of {name}."),
            Scope::Open => {
                format!("This change could move the scores of {name}, but there are no results.")
            }
        });
        let mut comparison = not_compared("there are no results", problem.map(missing));
        if comparison.problems.is_empty() && policy.run.is_some() {
            let message =
                |what| format!("This change edits {what}, but the eval of {name} was not run.");
            comparison.gaps.extend(self.systems.difference().map(message).map(missing));
        }
        comparison
    }

    /// Where some sets have a `run` command, the others need no results unless they are given some.
    fn is_required(&self) -> bool {
        let (systems, request) = (self.systems, self.request);
        let mut sets = systems.project.effective.policy.sets.values();
        let applies = request.given.head.is_some()
            || systems.head.policy.run.is_some()
            || sets.all(|set| set.run.is_none());
        request.scope == Scope::Release
            || request.required && applies && systems.could_move_scores()
    }

    fn lacks_base(&self, fix: String) -> ResultsProblem {
        let (name, base) = (code(self.systems.set.name()), self.base_name());
        incomplete(format!("{name} has results for head, but none for the base, {base}."), fix)
    }

    fn base_name(&self) -> String {
        let revision = self.systems.project.base.as_ref().map(|base| &base.revision);
        code(revision.map_or("", |base| base.name.as_deref().unwrap_or(&base.commit)))
    }
}

/// Where no gate names its headline, only a comparison shows which settings have loosened that.
fn compare_strictly(inputs: Inputs, base_gate: Option<&GatePolicy>) -> Comparison {
    let comparison = compare::compare(inputs);
    let Some((old, headline)) = base_gate.zip(comparison.report.scores.first()) else {
        return comparison;
    };
    let mut policy = inputs.policy.clone();
    match policy.gate.tighten_headline(old, &headline.metric) {
        loosenings if loosenings.is_empty() => comparison,
        loosenings => {
            Comparison { loosenings, ..compare::compare(Inputs { policy: &policy, ..inputs }) }
        }
    }
}

/// The fingerprint of the `watch` files, to set beside the one that head's results have from `then`.
fn watch_now(
    project: &Project,
    set: &EvalSet,
    then: Option<&str>,
    head: &ResultsFile,
    given: &ResultsFiles,
) -> Result<String> {
    let without = |results| Watch::own(project, set, results)?.fingerprint(&project.head);
    match without(&head.in_repository)? {
        same if Some(&*same) == then || given.names == head.in_repository => Ok(same),
        // `record` knew nothing of the base's results, which may have been committed since.
        _ => without(&given.names),
    }
}

/// Whether the base passed each case, if the results given for it are of its own version of the set.
fn passed_in_given(old: &EvalSet, given: &ResultsFiles) -> BTreeMap<String, bool> {
    let results = given.base.as_ref().and_then(|file| file.read(&old.cases, &old.policy).ok());
    let Some(results) = results.filter(|it| it.problems(&old.cases, Scope::Open).is_empty()) else {
        return BTreeMap::new();
    };
    let outcomes = old.cases.iter().zip(compare::outcomes(&old.cases, &old.policy, &results));
    let open = outcomes.filter(|(case, _)| case.split.is_open());
    open.filter_map(|(case, outcome)| Some((case.id.clone(), outcome? == Outcome::Passed)))
        .collect()
}

fn how_to_get(policy: &SetPolicy) -> String {
    match policy.run {
        Some(_) => "Run `heldout run` first, with the same base.",
        None => "Pass `--base-results` and `--head-results`, or give the set a `run` command.",
    }
    .to_owned()
}

fn incomplete(message: String, fix: String) -> ResultsProblem {
    ResultsProblem { kind: ProblemKind::Incomplete, file: String::new(), message, fix }
}

/// `problem` is given where the absence of results blocks.
fn not_compared(why: &str, problem: Option<ResultsProblem>) -> Comparison {
    Comparison {
        report: ComparisonReport { not_compared: Some(why.to_owned()), ..Default::default() },
        problems: problem.into_iter().collect(),
        ..Default::default()
    }
}
