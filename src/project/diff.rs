//! Which of a set's cases are the base's, and how they changed.

use std::collections::{BTreeMap, VecDeque};
use std::hash::Hash;

use foldhash::HashMap;

use super::EvalSet;
use crate::cases::{Case, hash};
use crate::matching::{Matcher, pair_edits};
use crate::report::{CaseChange, Changes, FieldEdit};
use crate::scan::{self, Origin, Target};
use crate::text::word_diff;
use crate::value::Value;

/// For each new case, the position of the old case that it is, if any: the one with its id, else
/// its input, else, where ids are derived and so change with an edit, nearly its input.
pub fn pair_up(old: &[&Case], new: &[&Case]) -> Vec<Option<usize>> {
    let mut pairing =
        Pairing { old, new, partner: vec![None; new.len()], taken: vec![false; old.len()] };
    pairing.by(|case| (&case.id, case.digest));
    pairing.by(|case| case.digest);
    pairing.by(|case| &case.id);
    pairing.by(|case| &case.fingerprint);

    let (olds, news) = pairing.left();
    let derived =
        |cases: &[&Case], left: &[usize]| left.iter().any(|&i| cases[i].content().id.is_none());
    if derived(old, &olds) || derived(new, &news) {
        for (o, n) in pair_edits(&inputs(old, &olds), &inputs(new, &news)) {
            if old[olds[o]].content().id.is_none() || new[news[n]].content().id.is_none() {
                pairing.partner[news[n]] = Some(olds[o]);
            }
        }
    }
    pairing.partner
}

/// [`pair_up`] for two whole versions of a set.
pub(super) fn origins(old: &[Case], new: &[Case]) -> Vec<Option<usize>> {
    pair_up(&Vec::from_iter(old), &Vec::from_iter(new))
}

fn inputs<'a>(cases: &[&'a Case], positions: &[usize]) -> Vec<&'a Value> {
    positions.iter().map(|&position| &cases[position].content().input).collect()
}

struct Pairing<'a> {
    old: &'a [&'a Case],
    new: &'a [&'a Case],
    partner: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    fn left(&self) -> (Vec<usize>, Vec<usize>) {
        (
            (0..self.old.len()).filter(|&old| !self.taken[old]).collect(),
            (0..self.new.len()).filter(|&new| self.partner[new].is_none()).collect(),
        )
    }

    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Case) -> K) {
        let (olds, news) = self.left();
        let mut waiting = HashMap::<K, VecDeque<usize>>::default();
        for old in olds {
            waiting.entry(key(self.old[old])).or_default().push_back(old);
        }
        for new in news {
            if let Some(old) = waiting.get_mut(&key(self.new[new])).and_then(VecDeque::pop_front) {
                self.partner[new] = Some(old);
                self.taken[old] = true;
            }
        }
    }
}

/// A set beside the base's version of it.
pub struct Diff<'a> {
    pub base: &'a EvalSet,
    pub head: &'a EvalSet,
    /// For each of head's cases, its position on the base.
    pub origins: Vec<Option<usize>>,
}

impl<'a> Diff<'a> {
    pub fn new(base: &'a EvalSet, head: &'a EvalSet) -> Self {
        let origins = match &head.origins {
            _ if std::ptr::eq(base, head) => (0..head.cases.cases.len()).map(Some).collect(),
            Some(origins) => origins.clone(),
            None => origins(&base.cases.cases, &head.cases.cases),
        };
        Self { base, head, origins }
    }

    /// The base's version of the case at this position in head.
    pub fn origin(&self, position: usize) -> Option<&'a Case> {
        Some(&self.base.cases.cases[self.origins[position]?])
    }

    /// A marked case, if the base had none and so left the split to the lock.
    pub fn first_mark(&self) -> Option<&'a Case> {
        let mut cases = self.head.cases.cases.iter();
        cases.find(|case| case.row.mark.is_some()).filter(|_| !self.base.files_decide)
    }

    pub fn removed(&self) -> impl Iterator<Item = &'a Case> {
        let mut kept = vec![false; self.base.cases.cases.len()];
        self.origins.iter().flatten().for_each(|&position| kept[position] = true);
        self.base.cases.cases.iter().zip(kept).filter(|(_, kept)| !kept).map(|(case, _)| case)
    }

    /// `secrets` are all the held-out cases there are: an open case's edit may quote one.
    pub fn changes(&self, secrets: &[&Case]) -> Changes {
        let graders = self.base.cases.graders != self.head.cases.graders;
        let mut changes = Changes { graders, ..Changes::default() };
        let mut texts = Vec::new();
        for (position, case) in self.head.cases.cases.iter().enumerate() {
            let mut change = change_of(case);
            let Some(old_position) = self.origins[position] else {
                changes.added.push(case.id.clone());
                changes.details.push(CaseChange { from: None, ..change });
                continue;
            };
            let old = &self.base.cases.cases[old_position];
            if old.split != case.split {
                changes.moved.push(case.id.clone());
            }
            if old.digest != case.digest {
                changes.edited.push(case.id.clone());
                let public = self.base.is_public(old_position) && self.head.is_public(position);
                for (field, before, after) in edited_fields(old, case) {
                    if public && texts.len() < MOST_EDITS_SHOWN {
                        texts.push((changes.details.len(), change.edits.len(), before, after));
                    }
                    change.edits.push(FieldEdit { field, words: Vec::new() });
                }
            } else if old.split == case.split {
                continue;
            }
            let was = (old.id != case.id).then(|| old.id.clone());
            changes.details.push(CaseChange { was, from: Some(old.split), ..change });
        }
        for case in self.removed() {
            changes.removed.push(case.id.clone());
            changes.details.push(CaseChange { to: None, ..change_of(case) });
        }
        let quoting = quoting(
            secrets,
            texts.iter().map(|(.., before, after)| format!("{before}\n\n{after}")),
        );
        for ((detail, edit, before, after), quotes) in texts.into_iter().zip(quoting) {
            if !quotes {
                changes.details[detail].edits[edit].words = word_diff(&before, &after);
            }
        }
        changes
    }
}

/// Past this, an edit is named but not spelled out: nobody reads so many.
const MOST_EDITS_SHOWN: usize = 2_000;

fn change_of(case: &Case) -> CaseChange {
    CaseChange {
        case: case.id.clone(),
        was: None,
        file: case.row.file.to_string(),
        line: case.row.place.number,
        from: Some(case.split),
        to: Some(case.split),
        edits: Vec::new(),
    }
}

/// Each field that differs, with its text before and after.
fn edited_fields(old: &Case, new: &Case) -> Vec<(String, String, String)> {
    let mut fields = BTreeMap::<_, [Option<_>; 2]>::new();
    for (side, case) in [old, new].into_iter().enumerate() {
        for (name, value) in hash::named_fields(case.content()) {
            fields.entry(name).or_default()[side] = Some(value);
        }
    }
    let edited = fields.into_iter().filter_map(|(name, values)| {
        let [before, after] = values.map(Option::unwrap_or_default);
        let name = name.strip_prefix("other.").unwrap_or(&name).to_owned();
        (hash::canonical(&before) != hash::canonical(&after)).then(|| {
            let prose = [before.prose().into_owned(), after.prose().into_owned()];
            // Where only keys or nesting changed, the words alone would show nothing.
            let [before, after] = if prose[0] == prose[1] {
                [before, after]
                    .map(|value| String::from_utf8_lossy(&hash::canonical(&value)).into())
            } else {
                prose
            };
            (name, before, after)
        })
    });
    edited.collect()
}

/// For each text, whether it holds any part of a secret case.
fn quoting(secrets: &[&Case], texts: impl Iterator<Item = String>) -> Vec<bool> {
    let target = |(number, text): (usize, String)| Target {
        name: number.to_string(),
        origin: Origin::Bytes(text.into_bytes()),
    };
    let targets: Vec<_> = texts.enumerate().map(target).collect();
    let mut quoting = vec![false; targets.len()];
    if !targets.is_empty() {
        let found = scan::scan(&Matcher::new(secrets), targets, &scan::Options::default());
        let doubtful = found.sightings.iter().map(|sighting| &sighting.file);
        let unread =
            found.unread.iter().map(|u| &u.file).chain(found.skipped.iter().map(|s| &s.file));
        for number in doubtful.chain(unread).filter_map(|name| name.parse::<usize>().ok()) {
            quoting[number] = true;
        }
    }
    quoting
}
