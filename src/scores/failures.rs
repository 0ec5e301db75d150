//! The open cases that head failed in the last run.

use anyhow::Result;

use super::results::Scope;
use super::store::Store;
use super::system::Systems;
use crate::evalset::EvalSet;
use crate::formats::Value;
use crate::project::Project;
use crate::report::Failure;

pub struct Failures {
    pub failures: Vec<Failure>,
    /// Whether the system or the set has changed since that run.
    pub is_stale: bool,
}

/// Nothing if the set has not been run.
pub fn failures(project: &Project, set: &EvalSet) -> Result<Option<Failures>> {
    let (store, systems) =
        (Store::new(project, set), Systems::new(project, set, Scope::Open, &[])?);
    let current = store.record(&systems, Scope::Open, &systems.head_id()?);
    let is_stale = current.is_none();
    let Some(record) = current.or_else(|| store.latest()) else { return Ok(None) };
    let failures = set.public_cases().filter_map(|case| {
        Some(Failure {
            output: record.failures.get(&hex::encode(case.digest))?.clone(),
            case: case.id.clone(),
            input: to_json(&case.content().input),
            expected: to_json(&case.content().expected),
        })
    });
    Ok(Some(Failures { failures: failures.collect(), is_stale }))
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(text) => text.parse().unwrap_or_else(|_| text.as_str().into()),
        Value::Text(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), to_json(it))).collect()
        }
    }
}
