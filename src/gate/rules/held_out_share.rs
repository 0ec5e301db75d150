use super::{Check, Rule, RuleKind};
use crate::gate::context::{Context, SetContext};
use crate::project::Diff;
use crate::report::{Finding, Level, Reason};
use crate::text::{code, count};

pub const RULE: Rule = Rule {
    id: "held-out-share",
    level: Level::Error,
    kind: RuleKind::Other,
    summary: "Too small a share of the cases is held out.",
    reason: Reason::Plain("too few cases are held out"),
    page: "\
Only cases that nobody tuned on show whether a gain is real. The minimum is `min-held-out`.

`heldout bump` holds out new cases. If those are too few, run `heldout rotate --keep --from \
FILE` with fresh ones.",
    check: Check::Set(check),
};

fn check(context: &Context, set: &SetContext) -> Vec<Finding> {
    let (counts, least) = (set.set.cases.counts(), set.policy.min_held_out);
    if counts.holds_out(least) {
        return Vec::new();
    }
    let (held, total) = (counts.held_out, counts.total());
    // Rounded down, so that 19.96% does not read as the 20% that it misses.
    let share = (1000 * held / total) as f64 / 10.0;
    let minimum = (least * 1000.0).round() / 10.0;
    let message = format!(
        "{held} of the {total} cases of {} are held out ({share}%); the minimum is {minimum}%.",
        code(set.name())
    );
    let fix = match counts.fresh_needed(least) {
        _ if let Some(case) = set.diff.as_ref().and_then(Diff::first_mark) => format!(
            "{} has a mark, so the files now decide the split, and every unmarked case is open. \
             Remove the mark.",
            code(case.location())
        ),
        _ if !set.set.unplaced.is_empty() => {
            format!(
                "Run {} first: it decides which new cases are held out.",
                code(context.project.bump)
            )
        }
        Some(more) => format!(
            "Hold out {} that nobody has tuned on: `heldout rotate --from FILE`.",
            count(more, "more case")
        ),
        None => "Remove the open cases, or lower `min-held-out`.".to_owned(),
    };
    vec![Finding::new(message, fix).in_set(set.name()).in_file(context.project.policy_file)]
}
