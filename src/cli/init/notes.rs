//! What `init` tells the user.

use std::collections::{BTreeMap, BTreeSet};

use super::proposal::Proposal;
use super::summary::Summary;
use crate::discovery::CopyKind;
use crate::evalset::read::attachments;
use crate::evalset::{Case, Content, EvalSet};
use crate::gate::rules;
use crate::leaks::{Match, MatchKind};
use crate::project::{Project, ProjectRoot};
use crate::repo::Repository;
use crate::report::{Finding, Level, Report};
use crate::scores::stats::rate;
use crate::text::{code, count, shell_word, some_of};

/// How many seen cases are listed.
const MOST_LISTED: usize = 20;

/// With fewer held-out cases, a pass rate's interval is over 15 points wide.
const FEW_HELD_OUT: usize = 100;

/// What each set has, and which field was taken for what.
pub(super) fn found(project: &Project, summary: &mut Summary) {
    let of_set = |set: &EvalSet| {
        let (counts, files) = (set.cases.counts(), some_of(set.policy.cases.iter(), 3));
        let (found, held) =
            (format!("Found {} in {files}", count(counts.total(), "case")), counts.held_out);
        let found = match set.files_decide {
            true => format!("{found}. The files already hold out {held}."),
            false => format!("{found}, and held out {held}."),
        };
        found + &taken_fields(set) + &unnamed_label(set).unwrap_or_default()
    };
    let sets = &project.head.sets;
    if let [only] = &sets[..] {
        summary.headline = of_set(only);
        return;
    }
    let cases: usize = sets.iter().map(|set| set.cases.len()).sum();
    let held: usize = sets.iter().map(|set| set.cases.counts().held_out).sum();
    summary.headline = format!(
        "Of {} in {}, {held} are held out.",
        count(cases, "case"),
        count(sets.len(), "set")
    );
    summary.sets =
        sets.iter().map(|set| format!("{}: {}", code(set.name()), of_set(set))).collect();
}

/// What a first held-out set cannot show.
pub(super) fn on_held_out_cases(project: &Project) -> Option<String> {
    let sets = project.head.sets.iter().map(|set| (set.cases.counts().held_out, set));
    let sets: Vec<_> = sets.filter(|(held, _)| *held > 0).collect();
    let mut notes = Vec::new();
    let small: Vec<_> = sets.iter().filter(|(held, _)| *held < FEW_HELD_OUT).collect();
    let held = small.iter().map(|(held, _)| *held).max().unwrap_or(0);
    let passes = (4 * held).div_ceil(5);
    if let (1.., Some(low), Some(high)) = (held, rate(passes, held).low, rate(passes, held).high) {
        notes.push(format!(
            "The held-out part of {} is too small to show much: {passes} of {held} passing could \
             be a true rate of {:.0}% to {:.0}%.",
            some_of(small.iter().map(|(_, set)| set.name()), 3),
            100.0 * low,
            100.0 * high
        ));
    }
    if sets.iter().any(|(_, set)| !set.files_decide) {
        notes.push(
            "Cases that people have read make a weaker held-out set: `heldout rotate --from FILE` \
             swaps fresh ones in."
                .to_owned(),
        );
    }
    (!notes.is_empty()).then(|| notes.join(" "))
}

fn taken_fields(set: &EvalSet) -> String {
    let named = super::sets::named(&set.policy.fields)
        .into_iter()
        .filter(|(_, names)| !names[0].is_empty());
    let taken: Vec<_> =
        named.map(|(key, names)| format!("{} as {key}", some_of(names, 10))).collect();
    if taken.is_empty() { String::new() } else { format!(" Took {}.", taken.join(", ")) }
}

/// Where no field is known as the expected value, those that might be.
fn unnamed_label(set: &EvalSet) -> Option<String> {
    // The names of a held-out case's fields may be its text.
    let others = set.cases.open().next()?.content().other.iter().map(|(name, _)| name.as_str());
    let others: Vec<_> = others.filter(|name| *name != attachments::FIELD).collect();
    let is_graded = |case: &Content| {
        !case.expected.is_empty() || case.other.iter().any(|(name, _)| name == "assert")
    };
    let has_none = !set.cases.iter().map(Case::content).any(is_graded);
    (has_none && !others.is_empty()).then(|| {
        format!(
            " No field was taken as `expected`. If one of {} is, add it to `fields` in the policy.",
            some_of(others, 5),
        )
    })
}

/// The files that hold cases, and that the new policy lets pass.
pub(super) fn set_aside(proposal: &Proposal) -> Option<String> {
    let excluded = |kind: CopyKind| {
        let files: Vec<_> =
            proposal.exclude.iter().filter(|it| *it.1 == kind).map(|it| it.0).collect();
        format!("Excluded {} from the scan, as {kind}.", some_of(files, 3))
    };
    let kinds = BTreeSet::from_iter(proposal.exclude.values().copied());
    let documents = proposal.documents.as_ref().filter(|it| !it.is_empty()).map(|files| {
        format!("Put {} in `warn-only`: no model seems to read the cases there.", some_of(files, 3))
    });
    let notes = Vec::from_iter(kinds.into_iter().map(excluded).chain(documents));
    (!notes.is_empty()).then(|| notes.join(" ") + " If a model learns from such a file, undo that.")
}

pub(super) fn offer(other_eval_files: &[String]) -> Option<String> {
    (!other_eval_files.is_empty()).then(|| {
        format!(
            "Some of the same questions are in {}. To make such a file a set too, name it in `cases` \
             under a new `[sets.NAME]`, and run `heldout init` again.",
            some_of(other_eval_files, 3)
        )
    })
}

/// A line for each case in a scanned file, with the commit that put it there. `seen` is by set.
pub(super) fn already_seen(project: &Project, seen: &[Vec<Match>]) -> Vec<String> {
    let mut firsts = Vec::new();
    for (set, matches) in project.head.sets.iter().zip(seen) {
        let mut known = BTreeSet::new();
        firsts.extend(
            matches.iter().filter(|it| known.insert(it.case)).map(|it| (&set.cases[it.case], it)),
        );
    }
    if firsts.is_empty() {
        return Vec::new();
    }
    let stay = if firsts.iter().all(|(case, _)| case.split.is_open()) {
        ", and so not held out"
    } else {
        ""
    };
    let files = some_of(BTreeSet::from_iter(firsts.iter().map(|(_, found)| &found.file)), 3);
    let cases = count(firsts.len(), "case");
    let mut notes =
        vec![format!("Already in a file that a model can learn from{stay}: {cases}, in {files}.")];
    let mut by_file = BTreeMap::<&str, Vec<_>>::new();
    let mut listed = BTreeSet::new();
    let firsts = firsts.iter().filter(|(case, found)| listed.insert((&case.id, &found.file)));
    for &(case, found) in firsts.take(MOST_LISTED) {
        by_file.entry(&found.file).or_default().push((case, found));
    }
    for (file, matches) in by_file {
        let places = matches.iter().map(|(_, found)| &found.place);
        let lines: Vec<_> = places.filter(|it| it.is_plain_line()).map(|it| it.number).collect();
        let commits = origins(&project.root.repository, file, &lines);
        notes.extend(matches.iter().map(|(case, found)| {
            let how = if found.kind == MatchKind::Id { "is named at" } else { "is at" };
            let since = commits.get(&found.place.number).map(|it| format!(", since commit {it}"));
            let place = code(found.place.in_file(file));
            format!("{} {how} {place}{}.", code(&case.id), since.unwrap_or_default())
        }));
    }
    notes
}

pub(super) fn how_to_use(project: &Project) -> Option<String> {
    let sets = &project.head.sets;
    let first = sets.first()?;
    let choice =
        if sets.len() > 1 { format!(" --set {}", shell_word(first.name())) } else { String::new() };
    let export = code(format!("heldout export{choice} --split dev,regression"));
    let run = match first.policy.run {
        Some(_) => "`heldout run` runs them.",
        None => "`heldout run` runs them once the policy has a `run` line.",
    };
    Some(format!("Tune on the open cases only: {export} prints them, and {run}"))
}

pub(super) fn is_about_a_seen_case(finding: &Finding) -> bool {
    finding.level == Level::Error && rules::find(&finding.rule).is_ok_and(|it| it.kind.means_seen())
}

/// Whether `check` passes, and the one thing to do next.
pub(super) fn verdict(
    checked: &Report,
    files_in_no_set: usize,
    root: &ProjectRoot,
    summary: &mut Summary,
) {
    let errors: Vec<_> = checked.findings.iter().filter(|f| f.level == Level::Error).collect();
    let mut listed = BTreeSet::new();
    summary.remark(errors.iter().filter(|error| listed.insert(&error.rule)).map(|error| {
        let place = error.file.as_ref().map(|file| format!(" in {}", code(file)));
        format!("{}{}: {}", code(&error.rule), place.unwrap_or_default(), error.message)
    }));
    let reworded = checked.findings.iter().filter(|it| it.rule == "leak-reworded");
    let files = BTreeSet::from_iter(reworded.clone().filter_map(|it| it.file.as_ref()));
    summary.remarks((!files.is_empty()).then(|| {
        format!(
            "There may be {} of held-out cases in {}: `heldout scan --reworded` lists them.",
            count(reworded.count(), "rewording"),
            some_of(files, 3)
        )
    }));
    let retire = "`heldout retire --leaked` opens every held-out case that has been seen.";
    summary.remarks(errors.iter().any(|it| is_about_a_seen_case(it)).then(|| retire.to_owned()));
    summary.next_step = match errors.first() {
        Some(first) => {
            let errors = count(errors.len(), "error");
            format!("`heldout check` does not pass yet, with {errors}. Next: {}", first.fix)
        }
        None if files_in_no_set > 0 => format!(
            "`heldout check` finds no error, but does not cover {} in no set. Next: name any that \
             holds cases under a new `[sets.NAME]` in {}, and run `heldout init` again.",
            count(files_in_no_set, "file"),
            code(&root.policy_file)
        ),
        None => "`heldout check` passes. Next: commit these files, and make the job a required \
                 status check."
            .to_owned(),
    };
}

/// For each of these lines that is committed, its commit in words.
pub fn origins(repository: &Repository, file: &str, lines: &[u64]) -> BTreeMap<u64, String> {
    let ranges: Vec<_> = lines.iter().map(|line| format!("-L{line},{line}")).collect();
    let path = repository.rooted(file);
    let mut args = vec!["blame", "--line-porcelain"];
    args.extend(ranges.iter().map(String::as_str).chain(["--", &path]));
    let blame = if lines.is_empty() { None } else { repository.git.ask(&args).ok().flatten() };

    let (mut found, mut header, mut starts_entry) = (BTreeMap::new(), None, true);
    for line in blame.as_deref().unwrap_or("").lines() {
        if starts_entry {
            let mut words = line.split(' ');
            header = words.next().zip(words.nth(1).and_then(|number| number.parse::<u64>().ok()));
        }
        starts_entry = line.starts_with('\t');
        // The commit's subject is left out: it may quote the case.
        let seconds = line.strip_prefix("author-time ").and_then(|seconds| seconds.parse().ok());
        if let Some(((commit, number), Ok(time))) =
            header.zip(seconds.map(jiff::Timestamp::from_second))
            && commit.bytes().any(|digit| digit != b'0')
        {
            found.insert(
                number,
                format!("{} of {}", code(format!("{commit:.7}")), time.strftime("%F")),
            );
        }
    }
    found
}
