use super::{Check, Rule, RuleKind, advice};
use crate::gate::context::Context;
use crate::leaks::Reworded;
use crate::report::{Finding, Level, Reason};
use crate::text::code;

pub const RULE: Rule = Rule {
    id: "leak-reworded",
    level: Level::Warning,
    kind: RuleKind::Other,
    summary: "A held-out case seems to be in a scanned file in other words.",
    reason: Reason::Counted {
        one: "1 held-out case seems to be reworded in {files}",
        several: "{n} held-out cases seem to be reworded in {files}",
    },
    page: "\
A model learns from a rewording too. But two people can ask the same thing by chance, so the \
case does not count as seen. `heldout scan --reworded --reveal` shows both texts. If one was \
made from the other, remove it or retire the case.",
    check: Check::Leaks(check),
};

fn check(context: &Context) -> Vec<Finding> {
    let finding = |Reworded { subject, found, new }: &Reworded| {
        let id = code(&subject.case.id);
        let message = format!(
            "This text seems to say what held-out case {id} says, in other words. It is only a \
             likeness, and may be chance."
        );
        let mut fix = "If it was made from the case, remove it".to_owned();
        fix += &match context.is_standalone() {
            true => ".".to_owned(),
            false => format!(", or run {}.", advice::retire(context, *subject)),
        };
        let finding = Finding::new(message, fix).in_set(subject.set).of_case(&subject.case.id);
        let revealed = found.revealed.iter().cloned().map(Into::into).collect();
        Finding { new: *new, revealed, reason: found.reason.clone(), ..finding }
            .at(&found.file, &found.place)
    };
    context.leaks.reworded.iter().map(finding).collect()
}
