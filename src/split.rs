//! The three sides that a case can be on.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// Open cases, to tune on
    Dev,
    /// Cases that only a release reads
    HeldOut,
    /// Open cases that were once held out, or that guard a fixed bug
    Regression,
}

impl Split {
    pub fn is_open(self) -> bool {
        self != Self::HeldOut
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dev => "dev",
            Self::HeldOut => "held-out",
            Self::Regression => "regression",
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
