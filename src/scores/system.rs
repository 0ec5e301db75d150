//! What is scored on each side: its `watch` files, its `run` line and its `variant`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::digest;
use super::results::Scope;
use super::watch::Watch;
use crate::evalset::EvalSet;
use crate::formats::decode;
use crate::policy::SetPolicy;
use crate::project::{Project, Snapshot};
use crate::text::{code, some_of};

/// A variable with one of these in its name may choose the model.
const DECIDING: [&str; 6] =
    ["MODEL", "PROVIDER", "DEPLOYMENT", "ENDPOINT", "BASE_URL", "TEMPERATURE"];

/// Whether an environment variable may decide a set's scores.
pub fn decides_scores(policy: &SetPolicy, variable: &str) -> bool {
    let upper = variable.to_uppercase();
    policy.env.iter().any(|name| name == variable) || DECIDING.iter().any(|it| upper.contains(it))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    Head,
}

impl Side {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Base => "the base",
            Self::Head => "head",
        }
    }

    /// For the start of a sentence.
    pub fn its_run(self) -> &'static str {
        match self {
            Self::Base => "The base's run",
            Self::Head => "Head's run",
        }
    }
}

#[derive(Clone)]
pub struct System<'a> {
    pub side: Side,
    pub snapshot: &'a Snapshot,
    /// Head's policy for the set, with this side's own `run` and `variant`.
    pub policy: SetPolicy,
}

pub struct Systems<'a> {
    pub project: &'a Project,
    pub set: &'a EvalSet,
    pub watch: Watch<'a>,
    /// Nothing where the base lacks the set. A release's base is run even then.
    pub base: Option<System<'a>>,
    pub head: System<'a>,
}

impl<'a> Systems<'a> {
    /// `results` are the names of results files, which are never watched.
    pub fn new(
        project: &'a Project,
        set: &'a EvalSet,
        scope: Scope,
        results: &'a [String],
    ) -> Result<Self> {
        let (policy, old) = (project.policy_of(set), project.base_of(set).map(|old| &old.policy));
        let watch = Watch::new(project, set, policy.watch.as_ref(), results)?;
        let watch = old.into_iter().chain([policy]).fold(watch, Watch::with_scripts_of);
        let base = project.base.as_ref().filter(|_| scope == Scope::Release || old.is_some());
        let base = base.map(|base| {
            let mut policy = policy.clone();
            if let Some(old) = old.filter(|old| old.run.is_some() && policy.run.is_some()) {
                policy.run.clone_from(&old.run);
                policy.variant = old.variant.clone().or(policy.variant);
            }
            System { side: Side::Base, snapshot: &base.snapshot, policy }
        });
        let head = System { side: Side::Head, snapshot: &project.head, policy: policy.clone() };
        Ok(Self { project, set, watch, base, head })
    }

    pub fn head_id(&self) -> Result<String> {
        self.id(&self.head)
    }

    pub fn base_id(&self) -> Result<Option<String>> {
        self.base.as_ref().map(|base| self.id(base)).transpose()
    }

    /// The same for the same system, on either side and on any machine.
    fn id(&self, system: &System) -> Result<String> {
        let System { snapshot, policy, .. } = system;
        Ok(digest(&(self.watch.fingerprint(snapshot)?, &policy.run, &policy.variant)))
    }

    /// In words, what head's system has that the base's has not.
    pub fn difference(&self) -> Option<String> {
        let (base, head) = (&self.base.as_ref()?.policy, &self.head.policy);
        let files = Some(self.watch.changed()).filter(|files| !files.is_empty());
        let setting = |name: &str, base: &Option<String>, head: &Option<String>| {
            let [base, head] = [base, head].map(|text| text.as_deref().unwrap_or_default());
            (base != head).then(|| {
                format!("{name} ({} → {})", words_not_in(base, head), words_not_in(head, base))
            })
        };
        let parts = [
            files.map(|files| some_of(files, 3)),
            setting("the `run` line", &base.run, &head.run),
            setting("the `variant`", &base.variant, &head.variant),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| parts.join(", and "))
    }

    /// Whether there is anything for an eval to find out about this change.
    pub fn could_move_scores(&self) -> bool {
        let (set, head) = (self.set, &self.head.policy);
        let is_same = |old: &EvalSet| {
            let before = &old.policy;
            old.cases.hash == set.cases.hash
                && (&before.run, &before.variant, &before.results)
                    == (&head.run, &head.variant, &head.results)
        };
        !self.project.base_of(set).is_some_and(|old| is_same(old))
            || !self.watch.changed().is_empty()
    }

    /// A deciding variable whose value this change edits in a workflow that runs the eval, and that
    /// workflow. Both sides get the new value, so the base's score would not be the base's.
    pub fn edited_variable(&self) -> Option<(String, &'a str)> {
        let (project, policy) = (self.project, &self.head.policy);
        let base = project.base.as_ref().filter(|_| self.base.is_some() && policy.run.is_some())?;
        let values = |side: &Snapshot, name: &str| {
            let bytes = side.tree.read_named(name).ok()??;
            let text = Some(decode(&bytes)).filter(|text| text.contains("heldout run"))?;
            let pairs = text.lines().filter_map(|line| line.trim().split_once(": "));
            let pairs = pairs.filter(|(key, _)| !key.contains(' ') && decides_scores(policy, key));
            Some(BTreeMap::from_iter(pairs.map(|(key, value)| (key.to_owned(), value.to_owned()))))
        };
        let is_workflow =
            |name: &&String| project.root.repository.rooted(name).starts_with(".github/workflows/");
        base.changed.iter().filter(is_workflow).find_map(|name| {
            let (old, new) = (values(&base.snapshot, name)?, values(&project.head, name)?);
            let is_edited =
                |(key, value): &(String, String)| old.get(key).is_some_and(|old| old != value);
            Some((new.into_iter().find(is_edited)?.0, name.as_str()))
        })
    }

    /// Whether the graders changed since the base.
    pub fn has_new_graders(&self) -> bool {
        self.project
            .base_of(self.set)
            .is_some_and(|old| old.cases.graders != self.set.cases.graders)
    }
}

/// The part of one command line that the other lacks.
fn words_not_in(own: &str, other: &str) -> String {
    const MOST: usize = 8;
    let [own, other] = [own, other].map(|line| Vec::from_iter(line.split_whitespace()));
    let start = own.iter().zip(&other).take_while(|(a, b)| a == b).count();
    let end = own[start..]
        .iter()
        .rev()
        .zip(other[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    match &own[start..own.len() - end] {
        [] => "nothing".to_owned(),
        words if words.len() > MOST => format!("{} …", code(words[..MOST].join(" "))),
        words => code(words.join(" ")),
    }
}

/// What a reading of head's system has as its `watch`. The first is the one to write. A reading in
/// an older lock has the second, which leaves the `run` line out.
pub fn release_fingerprints(
    project: &Project,
    set: &EvalSet,
    results: &[String],
) -> Result<[String; 2]> {
    let (watch, policy) = (Watch::own(project, set, results)?, &set.policy);
    let files = watch.fingerprint(&project.head)?;
    if policy.run.is_none() {
        return Ok([files.clone(), files]);
    }
    let with_scripts = watch.with_scripts_of(policy).fingerprint(&project.head)?;
    Ok([digest(&(with_scripts, &policy.run, &policy.variant)), files])
}
