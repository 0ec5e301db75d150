//! Words that several rules' findings share.

use crate::discovery::Stray;
use crate::gate::context::Context;
use crate::leaks::{Leak, MatchKind, SetCase};
use crate::report::Finding;
use crate::text::{code, shell_word, some_of};

/// The command that retires a case, as code.
pub fn retire(context: &Context, subject: SetCase) -> String {
    let set = match context.sets.len() {
        1 => String::new(),
        _ => format!("--set {} ", shell_word(subject.set)),
    };
    let id = &subject.case.id;
    let end_of_options = if id.starts_with('-') { "-- " } else { "" };
    code(format!("heldout retire {set}{end_of_options}{}", shell_word(id)))
}

/// What to do about a held-out case in a scanned file.
pub fn for_copy(context: &Context, leak: &Leak) -> String {
    let retire = retire(context, leak.subject);
    if let Some(fix) = for_stray(context, leak) {
        fix
    } else if context.is_standalone() {
        "Remove the copy. If it was tuned or trained on, stop counting the case as held out.".into()
    } else if is_sealed_but_in_its_code(context, leak) {
        format!(
            "Take the sealed case out of the code, and run `heldout pull`. If you tuned on it, run {retire}."
        )
    } else if leak.new == Some(false) && leak.subject.origin.is_some() {
        format!("Removing the copy now would not unlearn it: run {retire}.")
    } else {
        format!("If you tuned on it, run {retire}; if not, remove the copy.")
    }
}

fn is_sealed_but_in_its_code(context: &Context, leak: &Leak) -> bool {
    let mut own = context.sets.iter().filter(|set| set.name() == leak.subject.set);
    leak.subject.case.row.sealed.is_some()
        && own.any(|it| it.set.files.pull_from.contains(&leak.found.file))
}

/// What to do about a leak in a file that nobody seems to have meant a model to see.
pub fn for_stray(context: &Context, leak: &Leak) -> Option<String> {
    let (stray, is_tracked) = *context.copies.roles.strays.get(&leak.found.file)?;
    let step = match (stray, leak.was_in_file, is_tracked) {
        (Stray::EvalFile, ..) => {
            "make it a set: name it in `cases` under a new `[sets.NAME]`, and run `heldout bump`. \
             The cases that it shares then stay held out in both"
        }
        (_, Some(true), true) => "add it to `exclude` under `[scan]`, in a change of its own",
        (_, _, true) => {
            "take it out of the repository. To keep it, first add it to `exclude` under `[scan]`, \
             in a change of its own"
        }
        (_, _, false) => "move it out of the repository, or have git ignore it",
    };
    Some(format!("This file looks like {stray}. If no model learns from it, {step}."))
}

/// One warning for each `warn-only` file whose closest new match is of this kind.
pub fn warn_only_files(context: &Context, kind: MatchKind) -> Vec<Finding> {
    let files = context.copies.warn_only.chunk_by(|a, b| a.found.file == b.found.file);
    let warnings = files.filter_map(|leaks| {
        let closest =
            leaks.iter().min_by_key(|it| it.found.kind).filter(|it| it.found.kind == kind)?;
        let ids: std::collections::BTreeSet<_> =
            leaks.iter().map(|it| &it.subject.case.id).collect();
        let cases = if ids.len() == 1 { "case" } else { "cases" };
        let message = format!("This file shows held-out {cases} {} to people.", some_of(ids, 5));
        let fix =
            "Use an open case instead if you can. If a model reads this file, name it in `watch`.";
        Some(at_leak(closest, message, fix).only_a_warning())
    });
    warnings.collect()
}

/// A finding at the place of a leak.
pub fn at_leak(leak: &Leak, message: String, fix: impl Into<String>) -> Finding {
    let found = &leak.found;
    let finding =
        Finding::new(message, fix).in_set(leak.subject.set).of_case(&leak.subject.case.id);
    Finding {
        new: leak.new,
        revealed: found.revealed.iter().cloned().map(Into::into).collect(),
        reason: found.reason.clone(),
        ..finding
    }
    .at(&found.file, &found.place)
}

/// A finding at the place of a case.
pub fn at_case(subject: SetCase, message: String, fix: impl Into<String>) -> Finding {
    let case = subject.case;
    Finding::new(message, fix)
        .in_set(subject.set)
        .of_case(&case.id)
        .at(&case.row.file, &case.row.place)
}

/// Another case, by its id and its place.
pub fn other_case(from: SetCase, other: SetCase) -> String {
    let set =
        if from.set == other.set { String::new() } else { format!(" of {}", code(other.set)) };
    format!("{}{set} at {}", code(&other.case.id), code(other.case.location()))
}
