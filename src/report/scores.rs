//! The scores of base and head on the same cases, and how they are written in findings and tables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::code;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ComparisonReport {
    /// The headline comes first. Empty where nothing was compared.
    pub scores: Vec<Score>,
    /// Open cases that the base failed and head passes.
    pub fixed: Vec<String>,
    /// Open cases that the base passed and head fails.
    pub broken: Vec<String>,
    /// Those of the fixed cases that are in a scanned file.
    pub fixed_by_example: Vec<ShownCase>,
    /// How the run went on the open cases and, for a release, on the held-out ones.
    pub parts: Vec<ScoredPart>,
    /// The class that matters, where there is one.
    pub positive: Option<String>,
    /// Head's probabilities on the open cases, where the policy sets a limit on them.
    pub calibration: Option<CalibrationReport>,
    /// Why head was not compared with the base, where the command looked for results.
    pub not_compared: Option<String>,
    /// What a reader should know before trusting the scores.
    pub caveats: Vec<String>,
    /// How many of head's rows had their requests searched for cases. Absent without results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<Requests>,
    /// The open cases that head failed. Only `heldout failures` gives them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failures: Option<Vec<Failure>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Requests {
    pub rows: usize,
    /// The rows that say what was sent to the model.
    pub recorded: usize,
    /// Those of them that were not searched for every held-out case: it was sealed, or came later.
    pub partly_searched: usize,
}

impl ComparisonReport {
    /// Keeps only head's scores, and says why.
    pub fn without_base(&mut self, why: &str) {
        for score in &mut self.scores {
            (score.base, score.difference, score.label, score.unproven) = (None, None, None, None);
        }
        self.fixed.clear();
        self.fixed_by_example.clear();
        self.not_compared = Some(why.to_owned());
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub case: String,
    pub input: serde_json::Value,
    pub expected: serde_json::Value,
    /// Null where the results have none, or where it quotes a held-out case.
    pub output: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    /// `pass`, `score`, a name from `scores`, `precision`, `recall`, `f1`, `error-cost`, `cost`,
    /// `latency-p50` or `latency-p95`.
    pub metric: String,
    pub split: ScoredSplit,
    /// Null, `regression`, `unshown`, `unedited`, `tag:NAME` or `class:NAME`.
    pub slice: Option<String>,
    /// The class that `precision`, `recall`, `f1` and `error-cost` are of.
    pub class: Option<String>,
    pub unit: Unit,
    /// The cases that both sides scored.
    pub cases: usize,
    pub base: Option<Estimate>,
    pub head: Estimate,
    /// Always head minus base.
    pub difference: Option<Estimate>,
    /// Null without a base, and for a clear change in a score whose direction is not known.
    pub label: Option<Label>,
    /// Why a gain is not called better, though its interval is above zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unproven: Option<Doubt>,
}

/// What a gain does not hold without.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// Leaving out the cases that errored.
    Errors,
    /// The cases that were shown to the model.
    Shown,
    /// The cases whose expected value this change edited.
    Relabelled,
    /// The cases that have another case's input.
    SameInput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ScoredSplit {
    Open,
    HeldOut,
}

impl ScoredSplit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::HeldOut => "held-out",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    Better,
    Worse,
    NoClearChange,
}

/// An open case that is in a scanned file, and so was shown to the model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShownCase {
    pub case: String,
    /// Empty for a case that was its own example in a request.
    pub file: String,
    /// Whether this change put it there.
    pub new: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScoredPart {
    pub split: ScoredSplit,
    pub cases: usize,
    /// The number of independent groups, where some cases share one.
    pub groups: Option<usize>,
    /// The most runs that any case had.
    pub repeats: usize,
    /// Cases without a headline score, because they errored or were skipped.
    pub base_errors: Option<usize>,
    pub head_errors: usize,
    /// The smallest drop in the headline that the gate blocks with 80% power.
    pub detectable: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CalibrationReport {
    pub limit: f64,
    pub bins: Vec<Bin>,
    /// The bins that are over the limit by more than noise explains.
    pub failed: Vec<usize>,
}

/// A value with its 95% interval. Null is undefined, or no finite limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub estimate: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Bin {
    /// Bin 3 holds the probabilities from 0.3 to under 0.4.
    pub bin: usize,
    pub rows: usize,
    /// The mean of the probabilities.
    pub probability: f64,
    pub observed: Estimate,
    pub over_limit: bool,
    /// The two-sided p-value of the gap, before allowing for the number of bins.
    pub p: f64,
}

const UNDEFINED: &str = "undefined";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// From 0 to 1; written in percent, and its changes in points.
    Share,
    Number,
    Milliseconds,
}

impl Unit {
    /// `83.3%`, `4.21` or `187 ms`.
    pub fn value(self, value: Option<f64>) -> String {
        value.map_or(UNDEFINED.to_owned(), |value| {
            format!("{}{}", self.digits(value), self.suffix())
        })
    }

    /// The size of a change: `5 points`, `0.2` or `40 ms`.
    pub fn amount(self, size: f64) -> String {
        let digits = self.digits(size);
        let short = match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.'),
            false => &digits,
        };
        match (self, short) {
            (Self::Share, "1") => "1 point".to_owned(),
            (Self::Share, _) => format!("{short} points"),
            (Self::Number, _) => short.to_owned(),
            (Self::Milliseconds, _) => format!("{short} ms"),
        }
    }

    /// `83.3% (likely 65 to 94%)`.
    pub fn estimate(self, it: Estimate) -> String {
        self.value(it.estimate)
            + &self.range(it).map(|range| format!(" ({range})")).unwrap_or_default()
    }

    /// The 95% interval of a value: `likely 65 to 94%`.
    pub fn range(self, Estimate { low, high, .. }: Estimate) -> Option<String> {
        let is_wide = low.zip(high).is_some_and(|(low, high)| high - low >= 0.05);
        let end = |end: f64| match self {
            Self::Share if is_wide => format!("{:.0}", end * 100.0),
            _ => self.digits(end),
        };
        let suffix = self.suffix();
        Some(match (low, high) {
            _ if low == high => return None,
            (Some(low), Some(high)) => format!("likely {} to {}{suffix}", end(low), end(high)),
            (Some(low), None) => format!("likely {}{suffix} or more", end(low)),
            (None, high) => format!("likely {}{suffix} or less", end(high?)),
        })
    }

    /// `+13.3 points`.
    pub fn change(self, Estimate { estimate, low, high }: Estimate) -> String {
        let suffix = if self == Self::Share { " points" } else { self.suffix() };
        match estimate {
            _ if (low, high) == (Some(0.0), Some(0.0)) => "identical".to_owned(),
            Some(change) => format!("{}{suffix}", self.signed(change)),
            None => UNDEFINED.to_owned(),
        }
    }

    /// The 95% interval of a change: `likely −3.4 to +31.2`.
    pub fn range_of_change(self, Estimate { low, high, .. }: Estimate) -> Option<String> {
        let (low, high) = low.zip(high).filter(|ends| *ends != (0.0, 0.0))?;
        Some(format!("likely {} to {}", self.signed(low), self.signed(high)))
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Share => "%",
            Self::Number => "",
            Self::Milliseconds => " ms",
        }
    }

    fn signed(self, value: f64) -> String {
        format!("{}{}", if value > 0.0 { "+" } else { "" }, self.digits(value))
    }

    /// One decimal of a percentage, and three significant digits of anything else.
    fn digits(self, value: f64) -> String {
        let (size, decimals) = match (self, value.abs()) {
            // Rounding must not make a small change look like none, or almost 100% look like 100%.
            (Self::Share, size) if size > 0.0 && (size < 0.001 || (0.999..1.0).contains(&size)) => {
                (size * 100.0, 3)
            }
            (Self::Share, size) => (size * 100.0, 1),
            (_, 0.0) => (0.0, 0),
            (_, size) => (size, (2.0 - size.log10().floor()).clamp(0.0, 9.0) as usize),
        };
        format!("{}{size:.decimals$}", if value < 0.0 { "−" } else { "" })
    }
}

impl Score {
    /// The metric in lower case: "pass rate", "recall of `fraud`".
    pub fn metric_in_words(&self) -> String {
        match (self.metric.as_str(), &self.class, self.unit) {
            ("pass", ..) => "pass rate".to_owned(),
            ("score", ..) => "score".to_owned(),
            ("cost", ..) => "cost per case".to_owned(),
            ("latency-p50", _, Unit::Milliseconds) => "median latency".to_owned(),
            ("latency-p95", _, Unit::Milliseconds) => "p95 latency".to_owned(),
            ("error-cost", Some(class), _) => format!("cost of errors on {}", code(class)),
            ("f1", Some(class), _) => format!("F1 of {}", code(class)),
            (name, Some(class), _) => format!("{name} of {}", code(class)),
            (name, None, _) => format!("{} score", code(name)),
        }
    }

    pub fn tag(&self) -> Option<&str> {
        self.slice.as_deref()?.strip_prefix("tag:")
    }

    /// Whether it covers all the cases of its split.
    pub fn is_total(&self) -> bool {
        self.slice.as_ref().is_none_or(|slice| slice.starts_with("class:"))
    }

    /// The metric and its cases: "pass rate on the open cases tagged `billing`".
    pub fn in_words(&self) -> String {
        let metric = self.metric_in_words();
        match (self.tag(), self.split) {
            (Some(tag), split) => {
                format!("{metric} on the {} cases tagged {}", split.name(), code(tag))
            }
            _ if self.slice.as_deref() == Some("regression") => {
                format!("{metric} on the regression cases")
            }
            (None, ScoredSplit::HeldOut) => format!("{metric} on the held-out cases"),
            (None, ScoredSplit::Open) => metric,
        }
    }

    /// "from 83.3% to 70.0%, −13.3 points (likely −31.2 to +3.4)".
    pub fn movement(&self) -> String {
        let (unit, change) = (self.unit, self.difference.unwrap_or_default());
        format!(
            "from {} to {}, {}{}",
            unit.value(self.base.and_then(|base| base.estimate)),
            unit.value(self.head.estimate),
            unit.change(change),
            unit.range_of_change(change).map(|range| format!(" ({range})")).unwrap_or_default()
        )
    }
}

impl Bin {
    /// `30–40%`.
    pub fn range(&self) -> String {
        let from = self.bin.min(9) * 10;
        format!("{from}–{}%", from + 10)
    }
}

/// The headline score of every release of a set.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub metric: String,
    pub unit: Unit,
    /// The oldest first.
    pub releases: Vec<Released>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Released {
    pub name: String,
    pub passed: bool,
    /// The set's version. Scores of two versions are not of the same cases.
    pub version: u64,
    pub open: f64,
    pub held_out: f64,
}
