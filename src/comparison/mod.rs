//! From two results files to the scores of a report, and to the facts that the rules judge.

mod admission;
mod behaviour;
mod calibration;
mod caveats;
mod gate;
mod limits;
mod metrics;
mod part;
mod reading;

pub use behaviour::{BehaviourFailure, BehaviourTest};
pub use gate::{Regression, Severity};
pub use limits::Breach;

use crate::cases::CaseSet;
use crate::config::SetPolicy;
use crate::report::{ComparisonReport, Finding, ScoredPart, ShownCase};
use crate::results::{Cell, Ground, Objection, Results, Scope};
use crate::wording::count;
use metrics::Metrics;
use part::Part;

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
    /// The set as the base has it.
    pub base_set: Option<&'a CaseSet>,
}

impl<'a> Inputs<'a> {
    /// The base, if there is one, and then head.
    fn sides(&self) -> impl Iterator<Item = &'a Results> + Clone + use<'a> {
        self.base.into_iter().chain([self.head])
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub report: ComparisonReport,
    /// Why nothing was compared. If there is any, every field below the next is empty.
    pub objections: Vec<Objection>,
    /// Results files that hold held-out rows outside a release, with the number of those rows.
    pub held_out_rows: Vec<(String, usize)>,
    pub regressions: Vec<Regression>,
    /// The parts on which head errors significantly more often than the base.
    pub more_errors: Vec<ScoredPart>,
    pub breaches: Vec<Breach>,
    pub behaviour: Vec<BehaviourFailure>,
    /// A rare class and its share, where the results have no predictions to judge it by.
    pub unjudged_class: Option<(String, f64)>,
    /// The ids of the open cases that the base failed.
    pub base_failed: Vec<String>,
    /// Loosenings of the gate that only the results could show, and that were undone.
    pub loosenings: Vec<String>,
}

impl Comparison {
    /// No scores, for these reasons.
    pub fn refused(objections: Vec<Objection>) -> Self {
        let why = match objections.iter().map(|objection| objection.ground).min() {
            Some(Ground::NotComparable) => "the results are not shown to be of this set",
            Some(Ground::Stale) => "head's results are older than its files",
            Some(Ground::Incomplete) => "the results are incomplete",
            None => "the set has no open cases",
        };
        let report = ComparisonReport { not_compared: Some(why.to_owned()), ..Default::default() };
        Self { report, objections, ..Self::default() }
    }

    pub fn objections_on(&self, ground: Ground, set: &str) -> Vec<Finding> {
        let objections = self.objections.iter().filter(|objection| objection.ground == ground);
        objections.map(|objection| objection.finding(set)).collect()
    }
}

pub fn compare(inputs: Inputs) -> Comparison {
    let mut comparison = score(&inputs).unwrap_or_else(Comparison::refused);
    if inputs.scope == Scope::Open {
        let rows = inputs.sides().map(|side| (side.file.clone(), side.held_out_rows(inputs.set)));
        comparison.held_out_rows = rows.filter(|(_, rows)| *rows > 0).collect();
        comparison.held_out_rows.dedup();
    }
    comparison
}

fn score(inputs: &Inputs) -> Result<Comparison, Vec<Objection>> {
    let objections = admission::objections(inputs);
    let parts = Part::all(inputs);
    if !objections.is_empty() || parts.is_empty() {
        return Err(objections);
    }
    let metrics = Metrics::find(inputs, &parts).map_err(|objection| vec![objection])?;
    let mut comparison = gate::apply(inputs, &metrics, &parts).map_err(|one| vec![one])?;
    comparison.behaviour = behaviour::failures(inputs, metrics.headline());
    comparison.unjudged_class = metrics.unjudged_class.clone();
    comparison.report.positive = metrics.positive.clone();
    list_cases(inputs, &metrics, &mut comparison);
    let unchecked = behaviour::out_of_reach(inputs);
    comparison.report.caveats.extend((unchecked > 0).then(|| {
        format!("Only a release checks {} on held-out cases.", count(unchecked, "behaviour test"))
    }));
    let caveats = caveats::all(inputs, &comparison.report);
    comparison.report.caveats.extend(caveats);
    Ok(comparison)
}

/// Fills in which open cases are fixed, broken or failed by the base. A case that passes only
/// some of its repeats is neither fixed nor broken.
fn list_cases(inputs: &Inputs, metrics: &Metrics, comparison: &mut Comparison) {
    let (Some(base), Some(metric)) = (inputs.base, metrics.verdict()) else { return };
    let Some([worst, best]) = metric.worst_and_best() else { return };
    let report = &mut comparison.report;
    let sides = [base, inputs.head].map(|side| metric.cells(side));
    for (position, case) in inputs.set.cases.iter().enumerate().filter(|(_, c)| c.split.is_open()) {
        let [base, head] = [&sides[0], &sides[1]].map(|cell| Cell::value(cell(position)));
        if base.is_some_and(|base| base != best) {
            comparison.base_failed.push(case.id.clone());
        }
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
