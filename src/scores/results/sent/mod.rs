//! Searches the requests that an eval sent for cases. Only ids are kept.

mod request;
mod example;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use request::{Message, Request, requests_in};

use crate::evalset::CaseSet;
use crate::leaks::Index;

/// What the requests of one run held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    /// The ids of the other held-out cases in them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_out: Vec<String>,
    /// Whether one had the run's own case as a worked example.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own_example: bool,
    /// Whether some cases that are held out now were not searched for: they were sealed, or came later.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

/// What each run's requests hold. A run is given with the position of its case.
pub(super) fn search(set: &CaseSet, runs: &[(usize, Vec<Request>)]) -> Vec<Sent> {
    let index = Index::new(set);
    // A system prompt, or a history that is sent again, is searched once.
    let messages = runs.iter().flat_map(|(_, requests)| requests.iter().flatten());
    let copies = copies_by_text(&index, messages.map(|message| &*message.text));
    let others = |(case, requests): &(usize, Vec<Request>)| {
        let found = requests.iter().flatten().flat_map(|message| &copies[&*message.text]).copied();
        let is_other = |it: &usize| {
            !set[*it].split.is_open() && set[*it].fingerprint != set[*case].fingerprint
        };
        HashSet::from_iter(found.filter(is_other))
    };
    let others = Vec::from_iter(runs.iter().map(others));

    // What a case's own input has in common with another case, the system did not add.
    let with_others = runs.iter().zip(&others).filter(|(_, others)| !others.is_empty());
    let inputs = HashMap::from_iter(
        with_others.map(|((case, _), _)| (*case, set[*case].content().input.prose())),
    );
    let in_inputs = copies_by_text(&index, inputs.values().map(|input| &**input));

    let mut questions = vec![""; set.len()];
    for asked in index.asked() {
        let longest = asked.fields.iter().max_by_key(|field| field.len()).unwrap_or(&"");
        asked.cases.iter().for_each(|case| questions[*case] = longest);
    }
    let partial = set.iter().any(|case| case.is_locked());
    let sent = runs.par_iter().zip(others).map(|((case, requests), others)| {
        let added = others.into_iter().filter(|other| !in_inputs[&*inputs[case]].contains(other));
        let mut held_out = Vec::from_iter(added.map(|other| set[other].id.clone()));
        held_out.sort_unstable();
        let own_example = example::is_in(requests, questions[*case], set[*case].content());
        Sent { held_out, own_example, partial }
    });
    sent.collect()
}

fn copies_by_text<'t>(
    index: &Index,
    texts: impl Iterator<Item = &'t str>,
) -> HashMap<&'t str, Vec<usize>> {
    let texts = Vec::from_iter(HashSet::from_iter(texts));
    texts.iter().copied().zip(index.copies_in(&texts)).collect()
}
