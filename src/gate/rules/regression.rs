use super::{Check, Rule, RuleKind};
use crate::gate::context::SetContext;
use crate::report::{Finding, Level, Reason, ScoredSplit};
use crate::scores::{Comparison, Regression, Severity};
use crate::text::{code, count};

pub const RULE: Rule = Rule {
    id: "regression",
    level: Level::Error,
    kind: RuleKind::Drop,
    summary: "Head is significantly worse than the base.",
    reason: Reason::Plain("a score is significantly worse"),
    page: "\
The gated scores are tested on the whole set, on each tag and on the regression cases, and so is \
the number of errors. A drop that could be chance among so many tests only warns.

Fix the change. To accept one drop, waive this rule. To always allow a small one, set a \
`max-drop`.",
    check: Check::Scores(check),
};

const FIX: &str = "Repair what broke. If the drop is intended, add an `[[allow]]` with \
                   `rule = \"regression\"` and a `reason` to the policy.";

fn check(set: &SetContext, comparison: &Comparison) -> Vec<Finding> {
    let errors = comparison.more_errors.iter().map(|part| {
        let message = format!(
            "With this change, {} end in an error or are skipped, against {} before.",
            count(part.head_errors, &format!("{} case", part.split.name())),
            part.base_errors.unwrap_or(0)
        );
        Finding::new(message, "Fix what makes those cases fail to run, and run the eval again.")
    });
    let never_predicted = comparison.never_predicted.iter().map(|score| {
        let (class, split) = (code(score.class.as_deref().unwrap_or_default()), score.split.name());
        Finding::new(
            format!("With this change, the system answers {class} for no {split} case."),
            FIX,
        )
    });
    let findings = comparison.regressions.iter().map(finding).chain(never_predicted).chain(errors);
    findings.map(|finding| finding.in_set(set.name())).collect()
}

fn finding(Regression { score, severity }: &Regression) -> Finding {
    let message = format!("The {} went {}.", score.in_words(), score.movement());
    let fix = match severity {
        Severity::Blocks => return Finding::new(message, FIX),
        Severity::Undirected => {
            let name = &score.metric;
            let fix = format!(
                "Nothing says whether that is good or bad. If higher is better, add {} to the set's \
                 `gate`, and if not, put `lower-is-better = true` in the braces. If it is the verdict, \
                 give the set {}; if it is no score, name the fields that are.",
                code(format!("metrics.{name:?} = {{}}")),
                code(format!("results = {{ pass = {name:?} }}"))
            );
            return Finding::new(message, fix);
        }
        Severity::MayBeChance if score.split == ScoredSplit::HeldOut => {
            "Among so many scores, this can be chance, so it does not block.".to_owned()
        }
        Severity::MayBeChance => {
            "Among so many scores, this can be chance, so it does not block. Look at the broken cases."
                .to_owned()
        }
        Severity::Tolerated => "It is not clearly past its `max-drop`, so it does not block.".to_owned(),
        Severity::NotGated => format!(
            "To have this block, add {} to the set's `gate`.",
            code(format!("metrics.{} = {{}}", score.metric))
        ),
    };
    Finding::new(message, fix).only_a_warning()
}
