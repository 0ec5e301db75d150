//! A harness's results, or stamped ones, paired with the cases of a set.

mod classes;
mod collect;
mod guess;
mod harnesses;
mod input;
mod problem;
mod pairing;
mod row;
mod runs;
mod sent;
mod source;
mod stamp;

use anyhow::{Result, anyhow, bail};

pub use classes::{Classes, answer, is_expected};
use collect::Collector;
pub use guess::is_higher_better;
pub use pairing::Evidence;
pub use problem::{ProblemKind, ResultsProblem};
pub use row::Row;
pub use runs::{About, Cell, Column, Direction, Prediction, Run, Runs, Status};
pub use sent::Sent;
use source::Source;
pub use stamp::Stamp;

use crate::evalset::{CaseSet, Split};
use crate::policy::{OneOrMany, SetPolicy};
use crate::report::ScoredSplit;
use crate::text::{code, some_of};

/// One run of a system on a set. It holds no text of any case or answer, class labels aside.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The file's name, as messages give it.
    pub file: String,
    /// What messages call results that are in no file of the user's.
    subject: Option<&'static str>,
    pub stamp: Option<Stamp>,
    /// Whether the harness says that it stopped before the end.
    pub aborted: bool,
    pub runs: Runs,
    pub classes: Classes,
    pub evidence: Evidence,
    /// Held-out rows that were left out when the file was stamped.
    dropped: usize,
}

/// Results that could be read, were one of their variants chosen.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SeveralVariants(String);

impl Results {
    /// Reads a file in any known shape, which its contents tell. An error means that it cannot be
    /// read; whether it is a whole run of this set is for [`Self::problems`] to say.
    pub fn read(file: &str, bytes: &[u8], set: &CaseSet, policy: &SetPolicy) -> Result<Self> {
        Self::read_into(file, bytes, set, policy, &mut None)
    }

    /// The same, and the rows with their cases. A file that is cut short gives those that it has.
    pub fn read_rows(
        file: &str,
        bytes: &[u8],
        set: &CaseSet,
        policy: &SetPolicy,
    ) -> (Result<Self>, Vec<(usize, Row)>) {
        let mut rows = Some(Vec::new());
        let results = Self::read_into(file, bytes, set, policy, &mut rows);
        (results, rows.unwrap_or_default())
    }

    fn read_into(
        file: &str,
        bytes: &[u8],
        set: &CaseSet,
        policy: &SetPolicy,
        rows: &mut Option<Vec<(usize, Row)>>,
    ) -> Result<Self> {
        let mut source = Source::new(file, bytes, policy)?;
        let wants_rows = rows.is_some();
        let collect = |source: &Source, variant| {
            let mut collector = Collector::new(file, set, policy, variant);
            collector.rows = wants_rows.then(Vec::new);
            let read = harnesses::read(source, &mut collector);
            (collector, read)
        };
        let chosen = policy.variant.as_deref();
        let (mut collector, mut read) = collect(&source, chosen);
        let arm = collector.arm.take();
        if let Some(field) = &arm {
            source.named.variant = OneOrMany::One(field.clone());
            (collector, read) = collect(&source, chosen);
        }
        // A file of one variant needs no choice, whatever that one is called.
        if collector.skipped_every_row() {
            (collector, read) = collect(&source, None);
        }
        if let Some(variants) = collector.conflicting_variants() {
            bail!(several_variants(file, variants, chosen, arm));
        }
        collector.search_requests();
        *rows = collector.rows.take();
        read.map(|()| collector.finish())
    }

    /// The results that rows of known cases make up.
    pub fn of_rows(
        file: &str,
        set: &CaseSet,
        policy: &SetPolicy,
        rows: impl Iterator<Item = (usize, Row)>,
    ) -> Result<Self> {
        let mut collector = Collector::new(file, set, policy, None);
        for (case, row) in rows {
            collector.add(case, row).map_err(|problem| anyhow!("{file}: {problem}"))?;
        }
        Ok(collector.finish())
    }

    pub fn called(self, subject: &'static str) -> Self {
        Self { subject: Some(subject), ..self }
    }

    /// Whether a file is in the shape that one of the known harnesses writes.
    pub fn has_harness_shape(file: &str, bytes: &[u8]) -> bool {
        let policy = SetPolicy::of(Vec::new());
        Source::new(file, bytes, &policy).is_ok_and(|source| harnesses::knows(&source))
    }

    /// Whether any row is a run of a case of the set.
    pub fn has_runs(&self) -> bool {
        !self.runs.all.is_empty()
    }

    /// How many rows of held-out cases the harness wrote.
    pub fn held_out_rows(&self, set: &CaseSet) -> usize {
        let is_held_out = |run: &&Run| !set.cases[run.case as usize].split.is_open();
        self.dropped + self.runs.all.iter().filter(is_held_out).count()
    }
}

/// `arm` is the field that tells them apart, where that had to be worked out.
fn several_variants(
    file: &str,
    variants: impl Iterator<Item = String>,
    chosen: Option<&str>,
    arm: Option<String>,
) -> SeveralVariants {
    let what = match &arm {
        Some(field) => format!("each case has rows for several values of {}", code(field)),
        None => "these results are of several providers, prompts or filters".to_owned(),
    };
    let chosen = chosen.map(|name| format!(", and {} does not pick one", code(name)));
    let repeats = arm.map(|field| {
        let key = code(format!("results = {{ repeat = {field:?} }}"));
        format!(". If they are repeats of one system, say so with {key}")
    });
    SeveralVariants(format!(
        "{file}: {what}{}: {}. Choose one with `variant` in the policy, or with `--variant`{}",
        chosen.unwrap_or_default(),
        some_of(variants, 20),
        repeats.unwrap_or_default()
    ))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The open cases. Held-out rows are dropped unread.
    Open,
    /// Every case.
    Release,
}

impl Scope {
    pub fn includes(self, split: Split) -> bool {
        self == Self::Release || split.is_open()
    }

    /// The positions of the cases of each part that is scored on its own.
    pub fn parts(self, set: &CaseSet) -> Vec<(ScoredSplit, Vec<usize>)> {
        let (open, held_out): (Vec<_>, Vec<_>) =
            (0..set.cases.len()).partition(|case| set.cases[*case].split.is_open());
        let mut parts = vec![(ScoredSplit::Open, open)];
        parts.extend((self == Self::Release).then_some((ScoredSplit::HeldOut, held_out)));
        parts.retain(|(_, cases)| !cases.is_empty());
        parts
    }
}
