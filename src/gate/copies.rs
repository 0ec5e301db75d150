//! Sorts what the search found by who reads the file that it is in.

use anyhow::Result;

use crate::discovery::FileRoles;
use crate::evalset::Case;
use crate::leaks::{Index, Leak, Leaks, Match, MatchKind, Options, SetCase, Trust};
use crate::policy::Policy;
use crate::project::{Diff, Project};

use super::rules;

/// This many cases show what a set's cases have in common.
const SAMPLE: usize = 2000;

/// What the rules need to know about the leaks, besides the leaks themselves.
#[derive(Default)]
pub struct Copies<'a> {
    pub roles: FileRoles,
    /// The held-out cases that are newly in a `warn-only` file, by file. These are not among the leaks.
    pub warn_only: Vec<Leak<'a>>,
    /// See [`leaked_and_removed`].
    pub leaked_and_removed: Vec<SetCase<'a>>,
}

impl<'a> Copies<'a> {
    /// Leaves in `leaks` only what a model may read.
    pub fn take_from(leaks: &mut Leaks<'a>, project: &Project) -> Result<Self> {
        let roles =
            FileRoles::of_head(project, leaks.in_files.iter().map(|it| (it.subject, &it.found)))?;
        leaks.in_files.retain(|leak| !roles.is_harmless(&leak.found));
        let in_warn_only =
            leaks.in_files.extract_if(.., |leak| roles.is_warn_only(&leak.found.file));
        let is_news = |leak: &Leak| {
            !leak.subject.case.split.is_open()
                && leak.found.kind != MatchKind::Source
                && leak.new != Some(false)
        };
        let warn_only = in_warn_only.filter(is_news).collect();
        if leaks.in_files.iter().all(|leak| leak.subject.case.split.is_open()) {
            leaks.outcome.unlisted = 0;
        }

        let on_base =
            FileRoles::of_base(project, leaks.removed.iter().map(|it| (it.subject, &it.found)))?;
        leaks.removed.retain(|leak| on_base.is_seen_by_a_model(&leak.found));
        Ok(Self { roles, warn_only, leaked_and_removed: Vec::new() })
    }
}

/// Whether a policy says that a case's copy in a file is no leak.
pub(super) fn is_waived(policy: &Policy, case: &Case, file: &str) -> bool {
    policy.allow.iter().any(|waiver| {
        waiver.case.as_ref() == Some(&case.id)
            && waiver.names_file(file)
            && rules::COPY_RULES.contains(&waiver.rule.as_str())
    })
}

/// The base's held-out cases that this change takes out of their set, while a model can learn them
/// from a file on either side. The lock must remember them, or they could come back as unseen.
/// `results` are the names of the results files in use.
pub fn leaked_and_removed<'a>(
    project: &'a Project,
    results: &[String],
    trust: Trust,
) -> Result<Vec<SetCase<'a>>> {
    let subject = |set, case| SetCase { set, case, origin: None };
    let mut cases = Vec::new();
    for set in &project.head.sets {
        let lost =
            project.base_of(set).into_iter().flat_map(|base| Diff::new(base, set).lost_inputs());
        cases.extend(
            lost.filter(|case| !case.split.is_open()).map(|case| subject(set.name(), case)),
        );
    }
    if cases.is_empty() {
        return Ok(cases);
    }
    // A case is weighed against the others, so those are searched for too. Most removed cases are
    // in no file, and a sample of the others is enough to show that.
    let (removed, scope) = (cases.len(), project.scan_scope(results)?);
    let search = |cases: &[SetCase]| -> Result<_> {
        let index = Index::new(cases.iter().map(|it| it.case));
        let in_head = index.search(project.corpus(&scope, trust)?, &Options::default()).matches;
        Ok((
            in_head,
            project.base_files(&scope)?.map(|it| index.search_base(&it)).unwrap_or_default(),
        ))
    };
    let sets = project.head.sets.iter();
    let others =
        Vec::from_iter(sets.flat_map(|set| set.cases.iter().map(|case| subject(set.name(), case))));
    if others.len() > 2 * SAMPLE {
        let sample = others.iter().step_by(others.len() / SAMPLE);
        let (in_head, on_base) = search(&Vec::from_iter(cases.iter().chain(sample).copied()))?;
        if in_head.iter().chain(&on_base).all(|found| found.case >= removed) {
            return Ok(Vec::new());
        }
    }
    cases.extend(others);
    let (in_head, on_base) = search(&cases)?;
    let roles = FileRoles::of_head(project, in_head.iter().map(|it| (cases[it.case], it)))?;
    let base_roles = FileRoles::of_base(project, on_base.iter().map(|it| (cases[it.case], it)))?;

    let mut is_leaked = vec![false; removed];
    for (matches, roles) in [(&in_head, roles), (&on_base, base_roles)] {
        let is_leak = |found: &&Match| {
            let is_waived = |policy| is_waived(policy, cases[found.case].case, &found.file);
            found.case < removed
                && found.kind.is_copy()
                && roles.is_seen_by_a_model(found)
                && !project.sides().any(|side| is_waived(&side.policy))
        };
        matches.iter().filter(is_leak).for_each(|found| is_leaked[found.case] = true);
    }
    Ok(cases
        .into_iter()
        .zip(is_leaked)
        .filter(|(_, is_leaked)| *is_leaked)
        .map(|it| it.0)
        .collect())
}
