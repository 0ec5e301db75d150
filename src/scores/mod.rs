//! Scores: running a team's eval, reading its results, and comparing the base with head.

pub mod stats;
mod results;
mod compare;
mod watch;
mod system;
mod cipher;
mod store;
mod given;
mod locate;
mod run;
mod failures;

use sha2::{Digest, Sha256};

pub use compare::{
    BehaviourFailure, BehaviourTest, Comparison, Edit, EditKind, How, Inputs, LimitFailure,
    Regression, Severity, compare, edits,
};
pub use failures::failures;
pub use given::ResultsFiles;
pub use locate::{ResultsRequest, compare_set};
pub use results::{Classes, ProblemKind, Results, Scope, SeveralVariants, Stamp};
pub use run::{Ran, Reuse, run};
pub use system::release_fingerprints;
pub use watch::Watch;

/// 64 hex digits that stand for a value.
fn digest(value: &impl serde::Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(value).expect("keys are always text")))
}
