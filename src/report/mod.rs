//! The one value that every output is rendered from.
//!
//! Held-out text is left out when a report is built, so no output can print it. These types are
//! also the JSON report: a change to them is a change to a public format.

mod render;
mod changes;
mod scores;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use changes::*;
pub use render::{FindingGroup, Format, group_findings, inert, markdown, terminal, to_json};
pub use scores::{Unit, *};

use crate::text::{Place, paths};

/// The JSON report's format number.
pub const FORMAT: u32 = 1;

/// What a `heldout` command found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: u32,
    pub verdict: Verdict,
    /// The command that made the report.
    pub command: Command,
    /// The policy file, from the root of the repository. Other paths are relative to its folder.
    pub policy: Option<String>,
    /// The commit that was checked out.
    pub commit: Option<String>,
    /// The name of the release that was gated.
    pub release: Option<String>,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// Findings that were counted but not listed, because there were so many.
    pub unlisted: usize,
    pub waived: Vec<Waived>,
    pub sets: Vec<SetReport>,
    pub scanned: Option<Scanned>,
    /// What the command did, and other information besides its findings.
    pub notes: Vec<String>,
}

impl Report {
    /// A passing report with nothing in it.
    pub fn new(command: Command) -> Self {
        Self {
            format: FORMAT,
            verdict: Verdict::Pass,
            command,
            policy: None,
            commit: None,
            release: None,
            findings: Vec::new(),
            unlisted: 0,
            waived: Vec::new(),
            sets: Vec::new(),
            scanned: None,
            notes: Vec::new(),
        }
    }

    /// One of the report's paths, from the root of the repository.
    pub fn path_from_root(&self, file: &str) -> String {
        paths::join(paths::folder_of(self.policy.as_deref().unwrap_or_default()), file)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    Init,
    Check,
    Bump,
    Diff,
    Scan,
    Run,
    Failures,
    Record,
    Compare,
    Release,
    Retire,
    Rotate,
    Pull,
    Seal,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SetReport {
    pub name: String,
    /// The version in the lock. Null for a set that has none.
    pub version: Option<u64>,
    /// The hash of the cases as they are now: 64 hex digits.
    pub hash: String,
    pub cases: CaseCounts,
    /// The set on the base. Null without a base, or where the base lacks the set.
    pub base: Option<BaseReport>,
    pub changes: Changes,
    #[serde(flatten)]
    pub comparison: ComparisonReport,
    /// Open cases that are in a scanned file, and so were shown to the model.
    pub shown: Vec<String>,
    /// Only a release gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct CaseCounts {
    pub dev: usize,
    pub held_out: usize,
    pub regression: usize,
}

impl CaseCounts {
    pub fn total(self) -> usize {
        self.dev + self.held_out + self.regression
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseReport {
    pub commit: String,
    /// The branch or tag, where one was named.
    pub name: Option<String>,
    pub version: Option<u64>,
    pub hash: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scanned {
    pub files: usize,
    pub bytes: u64,
    pub skipped: Vec<Skipped>,
    /// How rewordings were searched for. Absent where no file was searched for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewordings: Option<RewordingSearch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RewordingSearch {
    WithModel,
    WordsAlone,
}

/// A file that holds no text to search.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub file: String,
    pub why: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    #[default]
    Error,
    Warning,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub level: Level,
    pub set: Option<String>,
    /// The id of the case.
    pub case: Option<String>,
    /// Where to act: for a leak, the copy.
    pub file: Option<String>,
    /// The line, or in a table the row, counted from 1.
    pub line: Option<u64>,
    /// Where `line` is not a line of the file itself, the place in words: "table notes, row 7".
    pub place: Option<String>,
    /// What is wrong. Names, paths and commands are in backticks.
    pub message: String,
    /// The next step.
    pub fix: String,
    /// False where the base has the finding too; null without a base.
    pub new: Option<bool>,
    /// How a copy differs from its case. Only `--reveal` fills it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revealed: Vec<Piece>,
    /// Why the text is taken for a copy. Only `--reveal` fills it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Finding {
    /// The rule and its level are filled in when the finding is judged.
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into(), ..Self::default() }
    }

    pub fn in_set(mut self, set: &str) -> Self {
        self.set = Some(set.to_owned());
        self
    }

    pub fn of_case(mut self, id: &str) -> Self {
        self.case = Some(id.to_owned());
        self
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.file = Some(file.to_owned());
        self
    }

    pub fn at(mut self, file: &str, place: &Place) -> Self {
        self.line = Some(place.number);
        self.place = (!place.is_plain_line()).then(|| place.to_string());
        self.in_file(file)
    }

    /// The line, where an editor could jump to it.
    pub fn line_in_file(&self) -> Option<u64> {
        self.line.filter(|_| self.place.is_none())
    }

    /// Keeps the finding from blocking, whatever the level of its rule.
    pub fn only_a_warning(mut self) -> Self {
        self.level = Level::Warning;
        self
    }
}

/// A finding that an `[[allow]]` in the policy accepts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waived {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

/// What an output can say about a rule, besides its findings.
#[derive(Clone, Copy, Debug)]
pub struct RuleHelp {
    pub id: &'static str,
    pub summary: &'static str,
    pub reason: Reason,
    /// Whether `retire --leaked` fixes its findings.
    pub is_leak: bool,
    /// In Markdown.
    pub page: &'static str,
}

/// Completes "Blocked: …". `{files}` stands for the findings' files. Rules that give the same
/// reason are counted together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Plain(&'static str),
    /// For one case, and for `{n}`.
    Counted {
        one: &'static str,
        several: &'static str,
    },
}
