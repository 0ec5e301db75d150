//! How a set's cases changed, in words that quote nothing held out.

use std::collections::BTreeMap;

use super::diff::Diff;
use crate::cases::{Case, hash};
use crate::matching::Matcher;
use crate::report::{CaseChange, Changes, FieldEdit};
use crate::scan::{self, Origin, Target};
use crate::text::word_diff;

impl Diff<'_> {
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
