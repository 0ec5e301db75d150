//! Which fresh cases to hold out, and which old ones to retire for them.

use foldhash::HashSet;

use super::HoldOutCandidates;
use super::clusters::{Relation, clusters};
use crate::evalset::{Case, EvalSet, SplitCounts};
use crate::leaks::{Index, SetCase};
use crate::project::Project;
use crate::text::code;

/// For each of the `fresh` cases, which come last in the first set of the candidates, why it is
/// unfit to be held out, if it is.
pub fn rejections(candidates: &HoldOutCandidates, fresh: usize) -> Vec<Option<String>> {
    let (cases, is_new) = (candidates.subjects(), &candidates.is_new);
    let first = candidates.sets[0].1.end - fresh;
    let mut reasons = vec![None; fresh];
    let mut reject = |position: usize, why: String| {
        if is_new[position] {
            reasons[position - first].get_or_insert(why);
        }
    };
    let [in_head, on_base] = &candidates.seen;
    let strays = candidates.elsewhere.iter().filter(|it| !candidates.roles.is_warn_only(&it.file));
    for found in in_head.iter().chain(strays) {
        reject(found.case, format!("it is in {}", code(found.place.in_file(&found.file))));
    }
    for found in on_base {
        reject(
            found.case,
            format!("it is in {} on the base", code(found.place.in_file(&found.file))),
        );
    }
    for copy in &candidates.in_history.found {
        reject(copy.case, format!("it was in {}", copy.place));
    }
    for &position in &candidates.once_open {
        reject(position, "it has been open".to_owned());
    }
    for (relation, how) in [
        (Relation::Copies, "it is a copy of"),
        (Relation::Groups, "it is in the group of open case"),
    ] {
        for cluster in clusters(&cases, &candidates.overlaps, relation) {
            let mut old = cluster.iter().filter(|&&it| !is_new[it]).map(|&it| cases[it].case);
            if let Some(other) = old.find(|it| relation == Relation::Copies || it.split.is_open()) {
                cluster.iter().for_each(|&it| reject(it, format!("{how} {}", code(&other.id))));
            }
        }
    }
    let mut ids: HashSet<_> = cases[..first].iter().map(|it| &it.case.id).collect();
    let locked = cases.iter().filter(|it| it.case.is_locked());
    let locked: foldhash::HashMap<_, _> =
        locked.map(|it| (it.case.fingerprint, &it.case.id)).collect();
    let mut inputs = HashSet::default();
    for (SetCase { case, .. }, position) in cases[first..][..fresh].iter().zip(first..) {
        if let Some(id) = locked.get(&case.fingerprint) {
            reject(position, format!("it is a copy of {}", code(id)));
        } else if case.row.lacks_input {
            reject(position, "it lacks the field that `fields.input` names".to_owned());
        } else if !inputs.insert(case.fingerprint) {
            reject(position, "the file has it twice".to_owned());
        } else if !ids.insert(&case.id) {
            reject(position, "its id is taken, so give it another".to_owned());
        }
    }
    reasons
}

/// The held-out cases of every set, in the clusters that can only be opened whole.
pub fn held_out_clusters(project: &Project, relation: Relation) -> Vec<Vec<SetCase<'_>>> {
    let held = project.head.sets.iter().flat_map(|set| {
        set.cases.held_out().map(|case| SetCase { set: set.name(), case, origin: None })
    });
    let held: Vec<_> = held.collect();
    let overlaps = Index::new(held.iter().map(|it| it.case)).overlaps();
    let clusters = clusters(&held, &overlaps, relation).into_iter();
    clusters.map(|cluster| cluster.into_iter().map(|position| held[position]).collect()).collect()
}

/// Up to `most` held-out cases, as far as the minimum share allows once the set has `counts`.
/// First come those that git's history has in the clear, then those that may have been tuned on,
/// then the oldest.
pub fn due_to_retire<'a>(
    project: &'a Project,
    set: &EvalSet,
    fresh: &[&Case],
    counts: SplitCounts,
    most: usize,
) -> Vec<&'a Case> {
    let most = counts.held_out.saturating_sub(counts.share(set.policy.min_held_out)).min(most);
    let lock = project.head.lock_of(set);
    let turn = |it: &SetCase<'a>| {
        let held = lock.and_then(|lock| lock.held_out.get(&it.case.id));
        let is_readable = it.case.row.sealed.as_ref().is_none_or(|it| it.envelope.in_history);
        (
            !is_readable,
            held.is_none(),
            held.map(|it| (!it.watch_changed, it.version, it.since)),
            &it.case.id,
        )
    };
    let groups: HashSet<_> =
        fresh.iter().filter_map(|case| case.content().group.as_ref()).collect();
    let inputs: HashSet<_> = fresh.iter().map(|case| case.fingerprint).collect();
    let must_stay = |SetCase { set: its, case, .. }: &SetCase| {
        *its != set.name()
            || inputs.contains(&case.fingerprint)
            || case.content().group.as_ref().is_some_and(|group| groups.contains(group))
    };
    let mut clusters = held_out_clusters(project, Relation::Groups);
    clusters.retain(|cluster| !cluster.iter().any(must_stay));
    clusters.sort_by_key(|cluster| cluster.iter().map(turn).min());
    let mut retired = Vec::new();
    for cluster in clusters {
        if retired.len() + cluster.len() <= most {
            retired.extend(cluster.iter().map(|it| it.case));
        }
    }
    retired
}
