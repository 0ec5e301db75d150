//! Chooses which new cases to hold out.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::HoldOutCandidates;
use super::clusters::{Relation, clusters};
use crate::evalset::{Case, SplitCounts, hash};
use crate::leaks::Overlap;

/// The share to aim for: far enough above the minimum that a retirement does not breach it.
fn target_share(minimum: f64) -> f64 {
    (minimum + 0.05).clamp(0.25, 1.0)
}

/// How often a split that the gate would refuse is drawn again.
const MAX_DRAWS: usize = 8;

/// When to ask whether the gate accepts a split. That takes a second search.
#[derive(Clone, Copy, PartialEq)]
pub enum Verify {
    Now,
    /// The caller runs the gate anyway, and comes back if it refuses.
    Later,
}

impl HoldOutCandidates<'_> {
    /// For each set, the positions of the new cases to hold out for it to reach its target share.
    pub fn choose(&self, verify: Verify) -> Vec<Vec<usize>> {
        // An example stays open. Clustered with all that quote it, it would open them all.
        let examples = self.shared_examples();
        let mut overlaps = self.overlaps.clone();
        overlaps.retain(|overlap| !examples.contains(&overlap.found));
        let mut unfit: HashSet<_> = self.seen.iter().flatten().map(|found| found.case).collect();
        unfit.extend(self.once_open.iter().chain(&examples));
        unfit.extend(self.in_history.found.iter().map(|copy| copy.case));

        let mut is_held = Vec::new();
        for _ in 0..MAX_DRAWS {
            is_held = Draw::new(self, &overlaps, &unfit).of_every_set();
            let (seen, missed) = match verify {
                Verify::Now => self.refused_by_the_gate(&is_held),
                Verify::Later => Default::default(),
            };
            if seen.is_empty() && missed.is_empty() {
                break;
            }
            unfit.extend(seen);
            overlaps.extend(missed);
        }
        let chosen = |own: &Range<usize>| {
            own.clone()
                .filter(|&it| self.is_new[it] && is_held[it])
                .map(|it| it - own.start)
                .collect()
        };
        self.sets.iter().map(|(_, own)| chosen(own)).collect()
    }

    /// The cases that most of their set quotes, as in a system prompt that it shares.
    fn shared_examples(&self) -> HashSet<usize> {
        // Near copies quote each other, which cancels out.
        let mut quotes = HashMap::<usize, isize>::default();
        for overlap in self.overlaps.iter().filter(|overlap| overlap.kind.is_copy()) {
            *quotes.entry(overlap.found).or_default() += 1;
            *quotes.entry(overlap.a + overlap.b - overlap.found).or_default() -= 1;
        }
        let is_example = |&(case, count): &(usize, isize)| {
            let is_most = self.set_of(case).is_some_and(|(_, own)| 2 * count > own.len() as isize);
            count > 1 && is_most && (self.is_new[case] || self.cases[case].1.split.is_open())
        };
        quotes.into_iter().filter(is_example).map(|(case, _)| case).collect()
    }
}

/// One attempt at the split of every set.
struct Draw<'a> {
    candidates: &'a HoldOutCandidates<'a>,
    by_passage: Clusters,
    by_group: Clusters,
    /// Why a case is better left open, where there is a reason.
    drawbacks: HashMap<usize, Drawback>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Drawback {
    /// It is in a `warn-only` file.
    ReadByPeople,
    /// It shows whether a fix carries over, which it can do only while it is open.
    Sibling,
    /// It lacks the input field, so it may be no question for a model at all.
    LacksInput,
    /// It is in a file that will block until someone removes it.
    InAStray,
}

/// The clusters that may be held out: those with no case that is open or has been seen.
struct Clusters {
    members: Vec<Vec<usize>>,
    of_case: HashMap<usize, usize>,
}

impl<'a> Draw<'a> {
    fn new(
        candidates: &'a HoldOutCandidates,
        overlaps: &[Overlap],
        unfit: &HashSet<usize>,
    ) -> Self {
        let subjects = candidates.subjects();
        let is_fit = |case: &usize| match candidates.is_new[*case] {
            true => !unfit.contains(case),
            false => !subjects[*case].case.split.is_open(),
        };
        let clusters = |relation| {
            let mut members = clusters(&subjects, overlaps, relation);
            members.retain(|cluster| cluster.iter().all(is_fit));
            let numbered = members.iter().enumerate();
            let of_case =
                numbered.flat_map(|(number, it)| it.iter().map(move |&case| (case, number)));
            Clusters { of_case: of_case.collect(), members }
        };
        let (by_passage, by_group) =
            rayon::join(|| clusters(Relation::Passages), || clusters(Relation::Groups));
        let own = subjects.iter().enumerate().filter_map(|(position, it)| match () {
            () if it.case.row.lacks_input => Some((position, Drawback::LacksInput)),
            () if it.case.content().links().sibling_of.is_empty() => None,
            () => Some((position, Drawback::Sibling)),
        });
        let in_files = candidates.elsewhere.iter().map(|found| {
            match candidates.roles.is_warn_only(&found.file) {
                true => (found.case, Drawback::ReadByPeople),
                false => (found.case, Drawback::InAStray),
            }
        });
        let mut drawbacks: Vec<_> = in_files.chain(own).collect();
        drawbacks.sort_unstable();
        Self { candidates, by_passage, by_group, drawbacks: drawbacks.into_iter().collect() }
    }

    /// Whether each case is held out. A cluster may span sets, so the smallest set chooses first.
    fn of_every_set(&self) -> Vec<bool> {
        let HoldOutCandidates { cases, sets, is_new, .. } = self.candidates;
        let is_old_and_held =
            |((_, case), is_new): (&(_, Case), &bool)| !is_new && !case.split.is_open();
        let mut is_held: Vec<_> = cases.iter().zip(is_new).map(is_old_and_held).collect();
        let mut sets: Vec<_> = sets.iter().collect();
        sets.sort_by_key(|(_, own)| own.len());
        for (set, own) in sets {
            for case in self.of_set(own, set.policy.min_held_out, &is_held) {
                is_held[case] = true;
            }
        }
        is_held
    }

    fn of_set(&self, own: &Range<usize>, minimum: f64, is_held: &[bool]) -> Vec<usize> {
        let held = own.clone().filter(|&case| is_held[case]).count();
        let counts = SplitCounts { dev: own.len() - held, held_out: held, regression: 0 };
        let least = counts.share(minimum).saturating_sub(held);
        let target = (target_share(minimum) * own.len() as f64).round() as usize;
        let wanted = target.saturating_sub(held).max(least);
        let (chosen, number) = self.among(&self.by_passage, own, is_held, least, wanted);
        // Where most cases are about one document, keeping them together would leave no split.
        let is_unbalanced = number < least || held + number > target + own.len() / 4;
        if is_unbalanced {
            self.among(&self.by_group, own, is_held, least, wanted).0
        } else {
            chosen
        }
    }

    /// The cases to hold out, and how many of them are the set's `own`.
    fn among(
        &self,
        clusters: &Clusters,
        own: &Range<usize>,
        is_held: &[bool],
        least: usize,
        wanted: usize,
    ) -> (Vec<usize>, usize) {
        let undecided = own.clone().filter(|&case| !is_held[case]);
        let numbers: BTreeSet<_> =
            undecided.filter_map(|case| clusters.of_case.get(&case)).collect();
        let (mut chosen, free): (Vec<_>, Vec<_>) = numbers
            .into_iter()
            .map(|&number| &clusters.members[number][..])
            .partition(|cluster| cluster.iter().any(|&case| is_held[case]));
        let size = |cluster: &[usize]| {
            cluster.iter().filter(|&&it| own.contains(&it) && !is_held[it]).count()
        };
        let mut number: usize = chosen.iter().map(|cluster| size(cluster)).sum();

        let mut free = self.in_balanced_order(free, own, is_held);
        let drawback = |cluster: &[usize]| {
            cluster.iter().filter_map(|it| self.drawbacks.get(it)).max().copied()
        };
        free.sort_by_cached_key(|cluster| drawback(cluster));
        let mut too_large = Vec::new();
        for cluster in free {
            let is_a_last_resort = drawback(cluster) > Some(Drawback::ReadByPeople);
            if number >= if is_a_last_resort { least } else { wanted } {
                break;
            }
            if number + size(cluster) <= wanted + wanted / 5 {
                number += size(cluster);
                chosen.push(cluster);
            } else {
                too_large.push(cluster);
            }
        }
        // A set that cannot be parted is held out whole, if others are left to tune on.
        let is_alone = self.candidates.sets.len() == 1;
        let may_be_whole = number < least && !is_alone;
        let fitting = too_large.into_iter().filter(|it| size(it) < own.len() || may_be_whole);
        if let Some(smallest) = fitting.min_by_key(|cluster| size(cluster))
            && number < least.max(wanted - wanted / 5)
        {
            number += size(smallest);
            chosen.push(smallest);
        }
        (chosen.concat(), number)
    }

    /// Orders clusters so that every prefix has about the same share of each label. The order comes
    /// from hashes of the inputs, so it is the same on every machine and in any order of rows.
    fn in_balanced_order<'c>(
        &self,
        free: Vec<&'c [usize]>,
        own: &Range<usize>,
        is_held: &[bool],
    ) -> Vec<&'c [usize]> {
        let case = |position: usize| &self.candidates.cases[position].1;
        let label = |case: &Case| hash::canonical(&case.content().expected);
        let mut counts = HashMap::<Vec<u8>, LabelCount>::default();
        for position in own.clone() {
            let count = counts.entry(label(case(position))).or_default();
            count.all += 1.0;
            count.taken += f64::from(is_held[position]);
        }

        let members =
            |cluster: &'c [usize]| cluster.iter().filter(|it| own.contains(it)).map(|&it| case(it));
        let first = |cluster| members(cluster).min_by_key(|case| (case.fingerprint, case.digest));
        let mut ordered: Vec<_> =
            free.into_iter().filter_map(|cluster| Some((first(cluster)?, cluster))).collect();
        ordered.sort_by_cached_key(|(first, _)| first.fingerprint);
        let ranked = ordered.into_iter().map(|(first, cluster)| {
            let label = label(first);
            // A random start for each label gives even a label of one case its fair chance.
            let start = (f64::from(Sha256::digest(&label)[0]) + 0.5) / 256.0;
            let (counts, size) =
                (counts.entry(label).or_default(), members(cluster).count() as f64);
            counts.taken += size;
            ((counts.taken - start * size) / counts.all, cluster)
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, cluster)| cluster).collect()
    }
}

#[derive(Default)]
struct LabelCount {
    all: f64,
    taken: f64,
}
