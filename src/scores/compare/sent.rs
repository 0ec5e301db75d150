//! Which cases head's requests held, as a whole.

use std::collections::{BTreeMap, BTreeSet};

use super::Inputs;
use crate::report::{Requests, ShownCase};
use crate::scores::results::Results;

#[derive(Debug, Default)]
pub struct SentCases {
    /// Head's results file.
    pub file: String,
    /// By the case's id.
    pub cases: BTreeMap<(How, String), SentCase>,
    pub requests: Requests,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum How {
    /// A held-out case, in the request for another case.
    WithAnother,
    /// A held-out case, as its own worked example.
    OwnExample,
    /// The same for an open case.
    OpenExample,
}

#[derive(Debug, Default)]
pub struct SentCase {
    /// The cases whose requests held it.
    pub with: BTreeSet<String>,
    /// Whether the base's requests lack it. None without those.
    pub new: Option<bool>,
}

impl SentCases {
    pub fn of(inputs: &Inputs) -> Self {
        let mut head = Self::of_side(inputs, inputs.head);
        if let Some(base) =
            inputs.base.map(|it| Self::of_side(inputs, it)).filter(|it| it.requests.recorded > 0)
        {
            head.cases
                .iter_mut()
                .for_each(|(key, it)| it.new = Some(!base.cases.contains_key(key)));
        }
        head
    }

    fn of_side(&Inputs { set, scope, .. }: &Inputs, side: &Results) -> Self {
        let mut all = Self { file: side.file.clone(), ..Self::default() };
        // Results are kept from before a case was retired.
        let held_out = BTreeSet::from_iter(
            set.held_out().filter(|_| !side.runs.sent.is_empty()).map(|it| &it.id),
        );
        for (position, case) in set.iter().enumerate().filter(|(_, it)| scope.includes(it.split)) {
            all.requests.rows += side.runs.of(position).len();
            for sent in side.runs.of(position).filter_map(|(run, _)| side.runs.sent.get(&run)) {
                all.requests.recorded += 1;
                all.requests.partly_searched += usize::from(sent.partial);
                let own = if case.split.is_open() { How::OpenExample } else { How::OwnExample };
                let others = sent
                    .held_out
                    .iter()
                    .filter(|id| held_out.contains(id))
                    .map(|id| (How::WithAnother, id));
                for (how, id) in others.chain(sent.own_example.then_some((own, &case.id))) {
                    all.cases.entry((how, id.clone())).or_default().with.insert(case.id.clone());
                }
            }
        }
        all
    }

    /// The open cases that were their own examples.
    pub fn shown(&self) -> impl Iterator<Item = ShownCase> {
        let open = self.cases.iter().filter(|((how, _), _)| *how == How::OpenExample);
        open.map(|((_, id), it)| ShownCase {
            case: id.clone(),
            file: String::new(),
            new: it.new == Some(true),
        })
    }
}
