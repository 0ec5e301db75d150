//! From two results files to the scores of a report, and to the facts that the rules judge.

mod comparability;
mod behaviour;
mod caveats;
mod edits;
mod gate;
mod grading;
mod limits;
mod metrics;
mod outcomes;
mod part;
mod sent;
mod measurement;

use std::collections::BTreeMap;

pub use behaviour::{BehaviourFailure, BehaviourTest};
pub use edits::{Edit, EditKind, edits};
pub use gate::{Regression, Severity};
pub use limits::LimitFailure;
use metrics::Metrics;
pub use outcomes::{OUTAGE, Outcome, all_failed, outcomes};
use part::Part;
pub use sent::{How, SentCases};

use super::results::{Cell, ProblemKind, Results, ResultsProblem, Scope};
use crate::evalset::CaseSet;
use crate::policy::SetPolicy;
use crate::project::Diff;
use crate::report::{ComparisonReport, Finding, Score, ScoredPart, ShownCase};
use crate::text::count;

const SUSPECT: &str = "the results look like an outage or a broken set-up";

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// Head's set, which both results were read against.
    pub set: &'a CaseSet,
    pub policy: &'a SetPolicy,
    pub base: Option<&'a Results>,
    pub head: &'a Results,
    pub scope: Scope,
    pub shown: &'a [ShownCase],
    /// The fingerprint of the `watch` files as they are now.
    pub head_watch: Option<&'a str>,
    /// How the set differs from the base's.
    pub diff: Option<&'a Diff<'a>>,
}

impl<'a> Inputs<'a> {
    /// One side's results, with nothing to compare them with.
    pub fn alone(set: &'a CaseSet, policy: &'a SetPolicy, head: &'a Results, scope: Scope) -> Self {
        Self { set, policy, base: None, head, scope, shown: &[], head_watch: None, diff: None }
    }

    /// The base, if there is one, and then head.
    fn sides(&self) -> impl Iterator<Item = &'a Results> + Clone + use<'a> {
        self.base.into_iter().chain([self.head])
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub report: ComparisonReport,
    /// Why head was not compared with the base.
    pub problems: Vec<ResultsProblem>,
    /// What is missing from the results, but does not block.
    pub gaps: Vec<ResultsProblem>,
    /// Results files that hold held-out rows outside a release, with the number of those rows.
    pub held_out_rows: Vec<(String, usize)>,
    pub regressions: Vec<Regression>,
    /// The parts on which head errors significantly more often than the base.
    pub more_errors: Vec<ScoredPart>,
    /// The gated precisions that are undefined, because head never predicts their class.
    pub never_predicted: Vec<Score>,
    pub limit_failures: Vec<LimitFailure>,
    pub behaviour: Vec<BehaviourFailure>,
    pub sent: SentCases,
    /// A rare class and its share, where the results have no predictions to judge it by.
    pub unjudged_class: Option<(String, f64)>,
    /// Whether the base passed the cases that this change edits or removes, by their old ids.
    pub passed_before: BTreeMap<String, bool>,
    /// What this change does to the system, in words. Only filled where it edits cases too.
    pub system_change: Option<String>,
    /// Loosenings of the gate that only the results could show, and that were undone.
    pub loosenings: Vec<String>,
}

impl Comparison {
    /// No scores, for these reasons.
    pub fn refused(problems: Vec<ResultsProblem>) -> Self {
        let why = match problems.iter().map(|problem| problem.kind).min() {
            Some(ProblemKind::NotComparable) => {
                "the results may come from another version of the set"
            }
            Some(ProblemKind::Stale) => "head's results are older than its files",
            Some(ProblemKind::Incomplete) => "the results are incomplete",
            Some(ProblemKind::Suspect) => SUSPECT,
            None => "the set has no open cases",
        };
        let report = ComparisonReport { not_compared: Some(why.to_owned()), ..Default::default() };
        Self { report, problems, ..Self::default() }
    }

    /// Shows head's scores alone. What the comparison found against head still counts.
    pub fn doubt_the_base(&mut self, problem: ResultsProblem) {
        if self.problems.iter().all(|known| known.kind != problem.kind) {
            self.problems.push(problem);
        }
        self.report.without_base(SUSPECT);
    }

    pub fn problems_of_kind(&self, kind: ProblemKind, set: &str) -> Vec<Finding> {
        let problems = self.problems.iter().filter(|problem| problem.kind == kind);
        problems.map(|problem| problem.finding(set)).collect()
    }
}

pub fn compare(inputs: Inputs) -> Comparison {
    let sent = SentCases::of(&inputs);
    let shown = Vec::from_iter(inputs.shown.iter().cloned().chain(sent.shown()));
    let mut comparison =
        score(&Inputs { shown: &shown, ..inputs }).unwrap_or_else(Comparison::refused);
    comparison.report.requests = Some(sent.requests).filter(|it| it.rows > 0);
    comparison.sent = sent;
    if inputs.scope == Scope::Open {
        let rows = inputs.sides().map(|side| (side.file.clone(), side.held_out_rows(inputs.set)));
        comparison.held_out_rows = rows.filter(|(_, rows)| *rows > 0).collect();
        comparison.held_out_rows.dedup();
    }
    comparison
}

fn score(inputs: &Inputs) -> Result<Comparison, Vec<ResultsProblem>> {
    let problems = comparability::problems(inputs);
    let parts = Part::all(inputs);
    if !problems.is_empty() || parts.is_empty() {
        return Err(problems);
    }
    let graded = grading::by_prediction(inputs, &parts[0].cases);
    let inputs = &graded.apply_to(*inputs);
    let metrics = Metrics::find(inputs, &parts[0].cases).map_err(|problem| vec![problem])?;
    if let Some(problem) = outcomes::drift(inputs, &metrics, &parts[0]) {
        return Err(vec![problem]);
    }
    let mut comparison = gate::apply(inputs, &metrics, &parts).map_err(|one| vec![one])?;
    comparison.behaviour = behaviour::failures(inputs, metrics.headline());
    comparison.unjudged_class = metrics.unjudged_class.clone();
    comparison.report.positive = metrics.positive.clone();
    list_cases(inputs, &metrics, &mut comparison);
    let unchecked = behaviour::held_out_count(inputs);
    comparison.report.caveats.extend((unchecked > 0).then(|| {
        format!("Only a release checks {} on held-out cases.", count(unchecked, "behaviour test"))
    }));
    let caveats = caveats::all(inputs, &comparison.report, metrics.headline(), &parts[0]);
    comparison.report.caveats.extend(caveats);
    match outcomes::suspect(inputs, &metrics, &parts[0].cases) {
        Some(problem) => comparison.doubt_the_base(problem),
        None => comparison.passed_before = edits::passed_before(inputs),
    }
    Ok(comparison)
}

/// Fills in which open cases are fixed or broken. A case that passes only
/// some of its repeats is neither fixed nor broken.
fn list_cases(inputs: &Inputs, metrics: &Metrics, comparison: &mut Comparison) {
    let (Some(base), metric) = (inputs.base, metrics.verdict()) else { return };
    let Some([worst, best]) = metric.worst_and_best() else { return };
    let report = &mut comparison.report;
    let sides = [base, inputs.head].map(|side| metric.cells(side));
    for (position, case) in inputs.set.cases.iter().enumerate().filter(|(_, c)| c.split.is_open()) {
        let [base, head] = [&sides[0], &sides[1]].map(|cell| Cell::value(cell(position)));

        if (base, head) == (Some(worst), Some(best)) {
            report.fixed.push(case.id.clone());
        } else if (base, head) == (Some(best), Some(worst)) {
            report.broken.push(case.id.clone());
        }
    }
    report.fixed.sort_unstable();
    report.broken.sort_unstable();
    let fixed = inputs.shown.iter().filter(|shown| report.fixed.binary_search(&shown.case).is_ok());
    report.fixed_by_example = fixed.cloned().collect();
    report.fixed_by_example.sort_by(|a, b| a.case.cmp(&b.case).then(b.new.cmp(&a.new)));
    report.fixed_by_example.dedup_by(|a, b| a.case == b.case);
}
