use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{Comparison, How};
use crate::text::{code, count, some_of};

pub const RULE: Rule = Rule {
    id: "leak-at-run-time",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "The eval sent a held-out case to the model, or a case together with its answer.",
    reason: Reason::Counted {
        one: "1 case was sent to the model as an example",
        several: "{n} cases were sent to the model as examples",
    },
    page: "\
Retrieval, memory or sampled examples can put a case in a request though no file holds it. An \
open case that is its own example only warns, and counts as shown to the model.

Fill the store, or draw the examples, from data that is not in the set.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let sent = &comparison.sent;
    let findings = sent.cases.iter().map(|((how, case), it)| {
        let id = code(case);
        let message = match how {
            How::WithAnother => {
                let (cases, ids) = (count(it.with.len(), "other case"), some_of(&it.with, 2));
                format!("Held-out case {id} was sent to the model with {cases}: {ids}.")
            }
            How::OwnExample => format!("Held-out case {id} was sent to the model with its answer."),
            How::OpenExample => format!("Open case {id} was sent to the model with its answer."),
        };
        let fix = "Take the eval's cases out of what the system draws on: its examples, its \
                   retrieval store or its memory. Then run the eval again.";
        let file = Some(sent.file.clone()).filter(|file| !file.is_empty());
        let finding = Finding {
            file,
            new: it.new,
            ..Finding::new(message, fix).in_set(set.name()).of_case(case)
        };
        if *how == How::OpenExample { finding.only_a_warning() } else { finding }
    });
    findings.collect()
}
