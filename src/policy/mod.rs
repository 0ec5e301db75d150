//! The policy: `heldout.toml`.

mod codeowners;
mod gate;
mod parse;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use codeowners::CodeOwners;
pub use gate::{Costs, GatePolicy, Limit};

/// The policy's usual file name.
pub const FILE_NAME: &str = "heldout.toml";

/// The policy of heldout. Paths are relative to this file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The eval sets, by name.
    pub sets: BTreeMap<String, SetPolicy>,
    pub scan: ScanPolicy,
    /// The level of a rule, where it is not the rule's own.
    pub rules: BTreeMap<String, RuleSetting>,
    /// Waivers.
    pub allow: Vec<Waiver>,
    /// The line that each set, rule and waiver is on.
    #[serde(skip)]
    pub lines: parse::Lines,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SetPolicy {
    /// The case files, as globs.
    pub cases: OneOrMany,
    /// Case files that are wholly held out.
    #[serde(default)]
    pub held_out: OneOrMany,
    /// Case files that are wholly regression cases.
    #[serde(default)]
    pub regression: OneOrMany,
    /// Files that decide the scores. They join the hash.
    #[serde(default)]
    pub graders: OneOrMany,
    /// The least share of all cases that must be held out.
    #[serde(default = "default_min_held_out")]
    pub min_held_out: f64,
    /// After this many days, held-out cases are stale.
    #[serde(default = "default_stale_after_days")]
    pub stale_after_days: u32,
    /// After this many readings, held-out cases are stale.
    #[serde(default = "default_stale_after_readings")]
    pub stale_after_readings: u32,
    #[serde(default)]
    pub fields: Fields,
    /// Fields that are not hashed, such as an export's timestamps.
    #[serde(default)]
    pub ignore_fields: OneOrMany,
    /// Where the cases are in a document that is not one list of them, as in `suites.*.cases.*`.
    #[serde(default)]
    pub cases_at: OneOrMany,
    /// Whether each file is one case. A text file is then that case's input.
    #[serde(default)]
    pub case_per_file: bool,
    /// Rows without an input that are left out: a field, and its values there. `*` is any value.
    #[serde(default)]
    pub not_cases: BTreeMap<String, OneOrMany>,
    /// The shell command that prints the cases, for `heldout pull`.
    pub pull: Option<String>,
    /// The files that define the cases which `pull` prints.
    #[serde(default)]
    pub pull_from: OneOrMany,
    /// The folder of the encrypted held-out cases. `heldout seal` writes this.
    pub sealed: Option<String>,
    /// The shell command that runs the cases and writes `$HELDOUT_RESULTS`.
    pub run: Option<String>,
    /// How many minutes `run` may take on one side.
    #[serde(default = "default_timeout_minutes")]
    pub timeout_minutes: f64,
    /// What the scores depend on. Default: every tracked file.
    pub watch: Option<OneOrMany>,
    /// Whether to watch, besides `watch`, every tracked file that is not in `warn-only`.
    #[serde(default)]
    pub watch_unlisted: bool,
    /// Which provider, prompt or filter to read, where results hold several.
    pub variant: Option<String>,
    /// What the results call their fields, where those are not the usual names.
    #[serde(default)]
    pub results: ResultFields,
    /// Files that git ignores, and that both sides of a run get.
    #[serde(default)]
    pub share: OneOrMany,
    /// More environment variables that the scores depend on.
    #[serde(default)]
    pub env: OneOrMany,
    #[serde(default)]
    pub gate: GatePolicy,
}

fn default_min_held_out() -> f64 {
    0.2
}

fn default_stale_after_days() -> u32 {
    180
}

fn default_stale_after_readings() -> u32 {
    10
}

fn default_timeout_minutes() -> f64 {
    120.0
}

impl SetPolicy {
    /// Whether this file is a word of the `run` command.
    pub fn runs(&self, file: &str) -> bool {
        self.run_words().any(|word| word.trim_start_matches("./") == file)
    }

    pub fn run_words(&self) -> impl Iterator<Item = &str> {
        self.run.iter().flat_map(|run| run.split([' ', '\t', '\n', '"', '\'', ';', '=']))
    }

    /// The policy of a set for which only the case files are given.
    pub fn of(cases: Vec<String>) -> Self {
        Self {
            cases: OneOrMany::Many(cases),
            held_out: OneOrMany::default(),
            regression: OneOrMany::default(),
            graders: OneOrMany::default(),
            min_held_out: default_min_held_out(),
            stale_after_days: default_stale_after_days(),
            stale_after_readings: default_stale_after_readings(),
            fields: Fields::default(),
            ignore_fields: OneOrMany::default(),
            cases_at: OneOrMany::default(),
            case_per_file: false,
            not_cases: BTreeMap::new(),
            pull: None,
            pull_from: OneOrMany::default(),
            sealed: None,
            run: None,
            timeout_minutes: default_timeout_minutes(),
            watch: None,
            watch_unlisted: false,
            variant: None,
            results: ResultFields::default(),
            share: OneOrMany::default(),
            env: OneOrMany::default(),
            gate: GatePolicy::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ScanPolicy {
    /// Files that are not searched for leaks.
    pub exclude: OneOrMany,
    /// Files to search too, though git ignores them or they lie outside the repository.
    pub extra: OneOrMany,
    /// Files that people read and no model does. A copy in one is a warning, unless a `watch` names it.
    pub warn_only: OneOrMany,
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RuleSetting {
    Off,
    Warning,
    Error,
}

/// Accepts the findings of one rule that have this case and file.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub rule: String,
    pub set: Option<String>,
    pub case: Option<String>,
    pub file: Option<String>,
    /// Why the finding is acceptable. Reviewers see it in the comment.
    pub reason: String,
}

impl Waiver {
    pub fn names_file(&self, name: &str) -> bool {
        self.file.as_deref().is_some_and(|file| file.strip_prefix("./").unwrap_or(file) == name)
    }
}

/// Field names that override the usual ones. A dot reaches into an object, and `*` into each
/// item of a list: `turns.*.text`. An empty name says that the cases have no such field.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    pub id: Option<String>,
    /// One field, or several that together are the input.
    pub input: Option<OneOrMany>,
    pub expected: Option<String>,
    pub split: Option<String>,
    pub group: Option<String>,
    pub tags: Option<String>,
    #[serde(alias = "sibling-of")]
    pub sibling_of: Option<String>,
    #[serde(alias = "must-pass")]
    pub must_pass: Option<String>,
    #[serde(alias = "same-as")]
    pub same_as: Option<String>,
    #[serde(alias = "higher-than")]
    pub higher_than: Option<String>,
    #[serde(alias = "lower-than")]
    pub lower_than: Option<String>,
    /// Fields that name files which belong to the case. `.` is the folder of the case's own file.
    pub attachments: Option<OneOrMany>,
    #[serde(skip)]
    pub options: ReadOptions,
}

/// The set's other keys that say how its files are read. They go wherever its fields do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    pub ignored: Vec<String>,
    pub cases_at: Vec<String>,
    pub is_case_per_file: bool,
    pub not_cases: BTreeMap<String, OneOrMany>,
}

/// The fields of home-made results. A dot reaches into an object: `judge.correct`. Once `pass`,
/// `score`, `scores` or `prediction` is named, no other field is taken for a score by a guess.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResultFields {
    pub id: Option<String>,
    /// One field, or several that together are the input.
    pub input: OneOrMany,
    pub pass: Option<String>,
    pub score: Option<String>,
    /// An object of named scores, or a field for each.
    pub scores: OneOrMany,
    pub prediction: Option<String>,
    pub error: Option<String>,
    /// What tells the arms of an experiment apart.
    pub variant: OneOrMany,
    /// What numbers the repeats of a case.
    pub repeat: Option<String>,
    /// The requests that were sent to the model.
    pub sent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl Default for OneOrMany {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl std::ops::Deref for OneOrMany {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}
