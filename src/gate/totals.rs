//! A score as the lock stores it, and back. The lock and the report are separate formats, so each
//! has its own types.

use crate::evalset::lock::{self, Total};
use crate::report::{Estimate, Label, Score, ScoredSplit, Unit};

pub fn total_of(score: &Score) -> Total {
    let convert = |Estimate { estimate, low, high }| lock::Estimate { estimate, low, high };
    Total {
        metric: score.metric.clone(),
        split: match score.split {
            ScoredSplit::Open => lock::ScoredSplit::Open,
            ScoredSplit::HeldOut => lock::ScoredSplit::HeldOut,
        },
        class: score.class.clone(),
        unit: match score.unit {
            Unit::Share => lock::Unit::Share,
            Unit::Number => lock::Unit::Number,
            Unit::Milliseconds => lock::Unit::Milliseconds,
        },
        cases: score.cases,
        base: score.base.map(convert),
        head: convert(score.head),
        difference: score.difference.map(convert),
        label: score.label.map(|label| match label {
            Label::Better => lock::Label::Better,
            Label::Worse => lock::Label::Worse,
            Label::NoClearChange => lock::Label::NoClearChange,
        }),
    }
}

pub fn score_of(total: &Total) -> Score {
    let convert = |lock::Estimate { estimate, low, high }| Estimate { estimate, low, high };
    Score {
        metric: total.metric.clone(),
        split: match total.split {
            lock::ScoredSplit::Open => ScoredSplit::Open,
            lock::ScoredSplit::HeldOut => ScoredSplit::HeldOut,
        },
        slice: total.class.as_ref().map(|class| format!("class:{class}")),
        class: total.class.clone(),
        unit: match total.unit {
            lock::Unit::Share => Unit::Share,
            lock::Unit::Number => Unit::Number,
            lock::Unit::Milliseconds => Unit::Milliseconds,
        },
        cases: total.cases,
        base: total.base.map(convert),
        head: convert(total.head),
        difference: total.difference.map(convert),
        label: total.label.map(|label| match label {
            lock::Label::Better => Label::Better,
            lock::Label::Worse => Label::Worse,
            lock::Label::NoClearChange => Label::NoClearChange,
        }),
        unproven: None,
    }
}
