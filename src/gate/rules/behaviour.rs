use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason};
use crate::scores::{BehaviourFailure, BehaviourTest, Comparison};
use crate::text::{code, count};

pub const RULE: Rule = Rule {
    id: "behaviour",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "A must_pass, same_as, higher_than or lower_than case fails.",
    reason: Reason::Counted { one: "1 behaviour test fails", several: "{n} behaviour tests fail" },
    page: "\
Some things may not break, whatever the average does. A test that cannot be checked fails. Fix \
the change, or edit the case and run `heldout bump`.",
    check: Check::Scores(check),
};

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let of_open_case = |failure: &BehaviourFailure| {
        let case = &set.set.cases[failure.case?];
        let other = |id: &Option<String>| code(id.as_deref().unwrap_or_default());
        let content = case.content();
        let demand = match failure.test {
            BehaviourTest::MustPass => "must pass".to_owned(),
            BehaviourTest::SameAs => {
                format!("must be the same as {}", other(&content.links().same_as))
            }
            BehaviourTest::HigherThan => {
                format!("must be higher than {}", other(&content.links().higher_than))
            }
            BehaviourTest::LowerThan => {
                format!("must be lower than {}", other(&content.links().lower_than))
            }
        };
        let message = format!("{} {demand}, but {}.", code(&case.id), failure.seen);
        let fix = "Fix the change. If the test is wrong, edit the case and run `heldout bump`.";
        let finding =
            Finding::new(message, fix).of_case(&case.id).at(&case.row.file, &case.row.place);
        Some(Finding { new: failure.new, ..finding })
    };
    let open: Vec<_> = comparison.behaviour.iter().filter_map(of_open_case).collect();
    let held_out = comparison.behaviour.len() - open.len();
    let held_out = (held_out > 0).then(|| {
        Finding::new(
            format!("Head fails {} on held-out cases.", count(held_out, "behaviour test")),
            "Which ones is not shown, so that they stay held out. Add open tests of the same kinds.",
        )
    });
    open.into_iter().chain(held_out).map(|finding| finding.in_set(set.name())).collect()
}
