//! Base against head: the table, and what it means.

use std::collections::BTreeSet;

use super::document::{Block, Text};
use super::table::{self, label, remark};
use crate::report::{
    CalibrationReport, ComparisonReport, Estimate, Failure, Label, Report, Requests, Score,
    ScoredPart, ScoredSplit, SetReport, Unit,
};
use crate::text::{code, count, some_of};

const MAX_ROWS: usize = 60;
const MAX_IDS: usize = 50;
/// Up to this many ids or slices are shown without being collapsed.
const FEW: usize = 5;

/// The remark beside the decision.
pub fn summary(report: &Report) -> Option<String> {
    if let Some(why) = why_none_is_compared(report) {
        return Some(format!("Scores not compared: {}.", why.trim_end_matches('.')));
    }
    let outcomes: Vec<_> =
        report.sets.iter().filter_map(|set| Some((set, outcome(&set.comparison)?))).collect();
    let (_, first) = outcomes.first()?;
    if outcomes.iter().all(|(_, outcome)| outcome == first) {
        return Some(format!("Scores: {first}."));
    }
    let each: Vec<_> =
        outcomes.iter().map(|(set, outcome)| format!("{} {outcome}", code(&set.name))).collect();
    Some(format!("Scores: {}.", each.join("; ")))
}

/// The reason, if every set has the same. It is then given once, beside the decision.
pub fn why_none_is_compared(report: &Report) -> Option<&String> {
    let why = report.sets.first()?.comparison.not_compared.as_ref()?;
    report.sets.iter().all(|set| set.comparison.not_compared.as_ref() == Some(why)).then_some(why)
}

/// The headline's label, with whatever would make it mislead on its own.
fn outcome(comparison: &ComparisonReport) -> Option<String> {
    if comparison.not_compared.is_some() {
        return Some("not compared".to_owned());
    }
    let headline = comparison.scores.first()?;
    let Some(own) = headline.label else {
        return Some(match headline.base {
            Some(_) => format!("the {} is {}", headline.metric_in_words(), remark(headline)),
            None => "nothing to compare with".to_owned(),
        });
    };
    let others = || comparison.scores.iter().skip(1);
    let held_out = others().find(|score| score.split == ScoredSplit::HeldOut);
    let is_quality = |score: &&Score| {
        score.is_total() && score.unit != Unit::Milliseconds && score.metric != "cost"
    };
    let matters = |score: &&Score| score.class.is_none() || score.class == comparison.positive;
    let worse =
        others().filter(is_quality).filter(matters).find(|it| it.label == Some(Label::Worse));
    Some(match (held_out.and_then(|score| score.label), worse) {
        (Some(held_out), _) if held_out != own => {
            format!("{} on the held-out cases, {} on the open ones", label(held_out), label(own))
        }
        (_, Some(worse)) if own != Label::Worse => format!("worse {}", worse.in_words()),
        _ => remark(headline).to_owned(),
    })
}

/// The scores that say something. One of no case or of one case does not, unless it is the headline.
pub fn telling(comparison: &ComparisonReport) -> impl Iterator<Item = &Score> {
    let is_defined = |it: Estimate| it.estimate.is_some();
    // A harness that does not know a cost reports zero.
    let is_zero = |it: Estimate| (it.low, it.high) == (Some(0.0), Some(0.0));
    let tells = move |it: &&Score| {
        let sides = || it.base.into_iter().chain([it.head]);
        it.cases > 1 && sides().all(is_defined) && !sides().all(is_zero)
    };
    comparison.scores.iter().take(1).chain(comparison.scores.iter().skip(1).filter(tells))
}

pub fn blocks(set: &SetReport, show_why_not_compared: bool) -> Vec<Block> {
    let comparison = &set.comparison;
    let mut blocks = Vec::new();
    if let Some(why) = comparison.not_compared.as_ref().filter(|_| show_why_not_compared) {
        let why = format!(": {}.", why.trim_end_matches('.'));
        blocks.push(Block::Paragraph(Text::new().strong("Not compared").prose(why)));
    }
    let is_slice =
        |it: &Score| it.tag().is_some() || it.class.is_some() && it.class != comparison.positive;
    let is_headline = |it: &Score| std::ptr::eq(it, &comparison.scores[0]);
    let (mut main, mut slices): (Vec<_>, Vec<_>) =
        telling(comparison).partition(|it| is_headline(it) || !is_slice(it));
    if let Some(&headline) = main.first() {
        slices.sort_by_key(|score| score.label != Some(Label::Worse));
        let worse = slices.iter().take_while(|score| score.label == Some(Label::Worse)).count();
        main.extend(slices.drain(..worse.min(FEW)));
        main.sort_by_key(|score| rank(score, headline, comparison));
        main.truncate(MAX_ROWS);
        blocks.push(table::in_full(set, title(set, headline), &main));
        let sentences = [
            passes(comparison, headline),
            fixed_and_broken(&[comparison]),
            errors(comparison),
            detectable(comparison, headline),
        ];
        let sentences: Vec<_> = sentences.into_iter().flatten().collect();
        blocks
            .extend((!sentences.is_empty()).then(|| Block::Paragraph(sentences.join(" ").into())));
    }
    blocks.extend(comparison.requests.map(|it| Block::Footer(requests(it).into())));
    blocks.extend(comparison.caveats.iter().map(|caveat| Block::Paragraph(caveat.into())));
    if !slices.is_empty() {
        let summary = match slices.len() {
            all if all > MAX_ROWS => format!("{MAX_ROWS} of {all} scores by tag or label"),
            all => format!("{} by tag or label", count(all, "score")),
        };
        slices.truncate(MAX_ROWS);
        let by_tag = vec![table::in_full(set, String::new(), &slices)];
        blocks.push(Block::Details { summary, in_terminal: slices.len() <= 12, blocks: by_tag });
    }
    blocks.extend(comparison.calibration.as_ref().map(calibration));
    blocks.extend(comparison.failures.iter().flatten().flat_map(failure));
    for (ids, verb) in [(&comparison.broken, "broken"), (&comparison.fixed, "fixed")] {
        if ids.len() > FEW || (verb == "fixed" && !ids.is_empty()) {
            blocks.push(Block::Details {
                summary: count(ids.len(), &format!("{verb} case")),
                in_terminal: false,
                blocks: vec![Block::Paragraph(some_of(ids, MAX_IDS).into())],
            });
        }
    }
    blocks
}

/// What was not looked at must not read as clean.
fn requests(Requests { rows, recorded, partly_searched }: Requests) -> String {
    let all = count(rows, "row");
    let searched = format!("The requests of {recorded} of {all} were searched for cases");
    match (recorded, partly_searched) {
        (0, _) => format!(
            "No request was searched for cases: none of the {all} of results says what was sent."
        ),
        (_, 0) => format!("{searched}."),
        _ => {
            format!("{searched}, {partly_searched} of them not for sealed or newer held-out ones.")
        }
    }
}

fn failure(Failure { case, input, expected, output }: &Failure) -> [Block; 2] {
    let text = |value: &serde_json::Value| match value {
        serde_json::Value::Null => None,
        serde_json::Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    let fields =
        [("Input: ", text(input)), ("Expected: ", text(expected)), ("Output: ", output.clone())];
    let lines =
        fields.into_iter().filter_map(|(name, value)| Some(Text::new().strong(name).plain(value?)));
    [Block::Paragraph(Text::new().name(case)), Block::List(lines.collect())]
}

/// A row's position. With a class that matters, accuracy follows that class's scores.
fn rank(score: &Score, headline: &Score, comparison: &ComparisonReport) -> u8 {
    let leads = score.class.is_some() && score.class == comparison.positive && score.metric != "f1";
    match score.split {
        ScoredSplit::Open if leads && score.is_total() && headline.metric == "pass" => 0,
        ScoredSplit::Open if score.metric == headline.metric => 1,
        ScoredSplit::HeldOut => 2,
        ScoredSplit::Open => 3,
    }
}

/// "Both on v8, 84 open cases".
fn title(set: &SetReport, headline: &Score) -> String {
    let sides = if headline.base.is_some() { "Both on" } else { "On" };
    let mut title = count(headline.cases, &format!("{} case", headline.split.name()));
    if let Some(version) = set.version {
        title = format!("{sides} v{version}, {title}");
    }
    if let Some(part) = set.comparison.parts.first() {
        title.extend(part.groups.map(|groups| format!(" in {}", count(groups, "group"))));
        title.extend((part.repeats > 1).then(|| format!(" × {} runs", part.repeats)));
    }
    title
}

/// "Passing: 21/30 → 25/30." Only where each case was run once, so that the rates are counts.
fn passes(comparison: &ComparisonReport, headline: &Score) -> Option<String> {
    let is_plain = |part: &ScoredPart| part.repeats <= 1 && part.groups.is_none();
    let of_all = |rate: f64| format!("{:.0}/{}", rate * headline.cases as f64, headline.cases);
    let (base, head) = (headline.base?.estimate?, headline.head.estimate?);
    (headline.metric == "pass" && comparison.parts.first().is_some_and(is_plain))
        .then(|| format!("Passing: {} → {}.", of_all(base), of_all(head)))
}

/// "Newly failing: 1 case (`T-011`). Newly passing: 8, of which 3 are copied into `system.md`."
pub fn fixed_and_broken(comparisons: &[&ComparisonReport]) -> Option<String> {
    let broken = Vec::from_iter(comparisons.iter().flat_map(|it| &it.broken));
    let fixed: usize = comparisons.iter().map(|it| it.fixed.len()).sum();
    if fixed + broken.len() == 0 {
        return None;
    }
    let failing = match broken.len() {
        0 => "none".to_owned(),
        1..=FEW => some_of(broken, FEW),
        all => format!("{all} cases ({})", some_of(broken, 3)),
    };
    let mut passing = if fixed == 0 { "none".to_owned() } else { count(fixed, "case") };
    let shown = Vec::from_iter(comparisons.iter().flat_map(|it| &it.fixed_by_example));
    if !shown.is_empty() {
        let files =
            BTreeSet::from_iter(shown.iter().map(|it| &it.file).filter(|it| !it.is_empty()));
        let how = match (shown.iter().all(|it| it.new), some_of(&files, 2)) {
            _ if files.is_empty() => "sent with the answer".to_owned(),
            (true, files) => format!("pasted into {files} by this change"),
            (false, files) => format!("copied in {files}"),
        };
        let some =
            if shown.len() == fixed { String::new() } else { format!("{} of them ", shown.len()) };
        passing += &format!(", {some}{how}");
    }
    Some(format!("Newly failing: {failing}. Newly passing: {passing}."))
}

fn errors(comparison: &ComparisonReport) -> Option<String> {
    let of_part = |part: &ScoredPart| {
        let head =
            format!("{} on head", count(part.head_errors, &format!("{} case", part.split.name())));
        match (part.base_errors, part.head_errors) {
            (None | Some(0), 0) => None,
            (None, _) => Some(head),
            (Some(base), _) => Some(format!("{head} and {base} on the base")),
        }
    };
    let parts: Vec<_> = comparison.parts.iter().filter_map(of_part).collect();
    (!parts.is_empty()).then(|| format!("Left out for an error or a skip: {}.", parts.join("; ")))
}

fn detectable(comparison: &ComparisonReport, headline: &Score) -> Option<String> {
    let size = |drop: f64| match headline.unit {
        Unit::Share if drop >= 0.05 => headline.unit.amount((drop * 100.0).round() / 100.0),
        unit => unit.amount(drop),
    };
    // Beside a class's scores, readers would think that it applies to them.
    let of =
        comparison.positive.as_ref().map(|_| format!(" in the {}", headline.metric_in_words()));
    let of = of.unwrap_or_default();
    headline.difference?;
    match comparison.parts.iter().map(|part| part.detectable.map(size)).collect::<Vec<_>>()[..] {
        [Some(ref open)] => Some(format!("This set can detect a change of about {open}{of}.")),
        [Some(ref open), Some(ref held_out)] => Some(format!(
            "The open cases can detect a change of about {open}{of}, and the held-out ones {held_out}."
        )),
        [Some(ref open), None] => Some(format!(
            "The open cases can detect a change of about {open}{of}; the held-out ones are too few."
        )),
        _ if headline.cases < 20 => {
            Some("This set is too small to detect most changes.".to_owned())
        }
        _ => None,
    }
}

fn calibration(CalibrationReport { limit, bins, failed }: &CalibrationReport) -> Block {
    let rows = bins.iter().take(10).map(|bin| {
        let verdict = match bin.over_limit {
            true if failed.contains(&bin.bin) => "off",
            true => "too few cases to tell",
            false => "within the limit",
        };
        let (said, seen) =
            (Unit::Share.value(Some(bin.probability)), Unit::Share.estimate(bin.observed));
        [bin.range(), bin.rows.to_string(), said, seen, verdict.to_owned()].map(Text::from).to_vec()
    });
    let header = ["Probability", "Rows", "Said", "Observed", ""].map(Text::from).to_vec();
    let limit = Unit::Share.amount(*limit);
    Block::Details {
        summary: match failed.len() {
            0 => format!("Calibration: no bin is clearly off by over {limit}"),
            some => format!("Calibration: {} off by over {limit}", count(some, "bin")),
        },
        in_terminal: true,
        blocks: vec![Block::Table { header, rows: rows.collect() }],
    }
}
