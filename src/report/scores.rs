//! Base against head, on the same cases.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ComparisonReport {
    /// The headline comes first. Empty where nothing was compared.
    pub scores: Vec<Score>,
    /// Open cases that the base failed and head passes.
    pub fixed: Vec<String>,
    /// Open cases that the base passed and head fails.
    pub broken: Vec<String>,
    /// Why there are no scores, where the command looked for some.
    pub not_compared: Option<String>,
    /// What a reader should know before trusting the scores.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    /// `pass`, `score`, a name from `scores`, `precision`, `recall`, `f1`, `error-cost`, `cost`,
    /// `latency-p50` or `latency-p95`.
    pub metric: String,
    pub split: ScoredSplit,
    /// Null, `regression`, `unshown`, `tag:NAME` or `class:NAME`.
    pub slice: Option<String>,
    pub cases: usize,
    pub base: Option<Estimate>,
    pub head: Estimate,
    /// Always head minus base.
    pub difference: Option<Estimate>,
    pub label: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ScoredSplit {
    Open,
    HeldOut,
}

/// A value with its 95% interval. Null is undefined, or no finite limit.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub estimate: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    Better,
    Worse,
    NoClearChange,
}
