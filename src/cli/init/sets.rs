//! The sets of a new policy: where they come from, and the lines that say how to read them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use toml_writer::{ToTomlKey, ToTomlValue};

use super::Summary;
use crate::cli::{args, pull};
use crate::discovery::{self, Discovery, FoundSet};
use crate::policy::{Fields, OneOrMany};
use crate::project::ProjectRoot;
use crate::repo::{Repository, Tree, write};
use crate::text::{code, count, paths, shell_word};

/// How many files that were not taken are named. The longest recipe takes the rest of the screen.
const MOST_LISTED: usize = 3;

/// The fields that `--field` names.
fn given_fields(args: &args::Init) -> Result<Fields> {
    let assignments = args.fields.iter().map(|(field, names)| {
        let names: Vec<_> = names.split(',').map(str::to_owned).collect();
        format!("{} = {}\n", field.to_toml_key(), one_or_many(&names))
    });
    toml::from_str(&assignments.collect::<String>())
        .map_err(|error: toml::de::Error| anyhow!("in `--field`: {}", error.message()))
}

/// Where `--pull` keeps its cases, unless a file is named.
const SNAPSHOT: &str = "evals/snapshot.jsonl";

/// The sets in the named files, or else those that the repository has.
pub(super) fn find(
    root: &ProjectRoot,
    global: &args::Global,
    args: &args::Init,
) -> Result<(Tree, Discovery)> {
    let (repository, given) = (&root.repository, given_fields(args)?);
    let patterns = |paths: &[PathBuf]| {
        paths.iter().map(|path| pattern_of(repository, path)).collect::<Result<Vec<_>>>()
    };
    let mut named = patterns(&args.cases)?;
    if let Some(command) = &args.pull {
        named.resize(named.len().max(1), SNAPSHOT.to_owned());
        let [file] = &named[..] else { bail!("`--pull` writes one file. Name only that.") };
        let (text, path) = (pull::snapshot(root, command, file, &given)?, repository.path(file));
        if std::fs::read(&path).is_ok_and(|old| old != text.as_bytes()) {
            bail!(
                "{} exists, and holds something else. Remove it, or name another file.",
                code(file)
            );
        }
        write::atomically(&path, text.as_bytes())?;
    }
    let tree = Tree::of_work_tree(repository)?;
    let mut found = match named.is_empty() {
        true => discover(&tree, &given, &other_options(global, args))?,
        false => discovery::named_sets(&tree, named, &given)?,
    };
    if let Some((command, set)) = args.pull.clone().zip(found.sets.first_mut()) {
        let mut sources = patterns(&args.pull_from)?;
        if sources.iter().all(|it| tree.get(it).is_some()) {
            sources = discovery::patterns_of(&tree, &sources);
        }
        set.pull = Some((command, sources));
    }
    Ok((tree, found))
}

/// Those that the command in a recipe has to repeat, each after a space.
fn other_options(global: &args::Global, args: &args::Init) -> String {
    let flags = [("mark", args.mark), ("seal", args.seal), ("agents", args.agents)];
    let flags = flags.into_iter().filter(|it| it.1).map(|(flag, _)| format!(" --{flag}"));
    let key_file = global.key_file.as_deref().map(paths::of_path);
    let values = [("owner", &args.owner), ("key-file", &key_file)].into_iter();
    let values =
        values.filter_map(|(name, it)| Some(format!(" --{name} {}", shell_word(it.as_ref()?))));
    flags.chain(values).collect()
}

fn discover(tree: &Tree, given: &Fields, options: &str) -> Result<Discovery> {
    let mut found = discovery::discover(tree, given);
    // A file that says what it expects is surer than the signs of a recipe.
    let is_weak = |set: &FoundSet| found.is_doubtful && !set.guess.evidence.is_graded;
    let refused = Vec::from_iter(found.left.iter().take(MOST_LISTED).map(|it| it.0.as_str()));
    let recipe =
        found.sets.iter().all(is_weak).then(|| discovery::recipe(tree, &refused)).flatten();
    if recipe.is_none() && !found.sets.is_empty() {
        return Ok(found);
    }
    let doubtful = found.sets.iter().flat_map(|set| &set.patterns);
    found.left.extend(doubtful.map(|file| (file.clone(), format!("{file}: it may be other data"))));
    let tried: String = found
        .left
        .iter()
        .take(MOST_LISTED)
        .map(|(_, why)| format!("\n  {}", why.replace('\n', " ")))
        .collect();
    let tried = if tried.is_empty() { tried } else { format!("\nNot taken as cases:{tried}") };
    let recipe = recipe.map(|it| it + options).unwrap_or_else(|| {
        "If they are in code or in a service, `heldout init --pull COMMAND` takes what a command prints.".to_owned()
    });
    bail!(
        "found no file of eval cases here. Name their files: `heldout init FILE…`.{tried}\n{recipe}"
    )
}

/// A path or glob from the current folder, as one from the policy's.
fn pattern_of(repository: &Repository, path: &Path) -> Result<String> {
    let existing = path.ancestors().find(|above| above.as_os_str().is_empty() || above.exists());
    let named = existing.and_then(|existing| {
        let rest = paths::of_path(path.strip_prefix(existing).ok()?);
        let start = repository.name_of(&Path::new(".").join(existing))?;
        Some(paths::join(&start, &rest))
    });
    named.with_context(|| {
        format!("{} is not in this repository. Check the path.", code(path.to_string_lossy()))
    })
}

/// The keys that name a set's files and say how to read them.
pub(super) fn lines(set: &FoundSet) -> String {
    let Fields { options, .. } = &set.guess.fields;
    let mut text = format!("cases = {}\n", set.patterns.to_toml_value());
    for (key, list) in [
        ("held-out", &set.held_out),
        ("regression", &set.regression),
        ("cases-at", &options.cases_at),
    ] {
        if !list.is_empty() {
            text += &format!("{key} = {}\n", list.to_toml_value());
        }
    }
    if let Some((command, sources)) = &set.pull {
        text += &format!("pull = {}\n", command.to_toml_value());
        text.extend(
            (!sources.is_empty()).then(|| format!("pull-from = {}\n", sources.to_toml_value())),
        );
    }
    if options.is_case_per_file {
        text += "case-per-file = true\n";
    }
    let fields = named(&set.guess.fields).into_iter().map(|(key, names)| (key, one_or_many(names)));
    text.extend(
        set.guess.doubts.iter().map(|it| format!("# {}\n", it.replace(char::is_control, " "))),
    );
    text += &format!("fields = {}\n", inline_table(fields));
    if !options.not_cases.is_empty() {
        let values =
            options.not_cases.iter().map(|(key, values)| (key.as_str(), values.to_toml_value()));
        text += &format!("not-cases = {}\n", inline_table(values));
    }
    text
}

/// Each key of `fields` that is set, with its names.
pub(super) fn named(fields: &Fields) -> Vec<(&'static str, &[String])> {
    fn many(names: &Option<OneOrMany>) -> &[String] {
        names.as_deref().unwrap_or_default()
    }
    let all = [
        ("id", fields.id.as_slice()),
        ("input", many(&fields.input)),
        ("expected", fields.expected.as_slice()),
        ("split", fields.split.as_slice()),
        ("attachments", many(&fields.attachments)),
        ("group", fields.group.as_slice()),
        ("tags", fields.tags.as_slice()),
        ("sibling_of", fields.sibling_of.as_slice()),
        ("must_pass", fields.must_pass.as_slice()),
        ("same_as", fields.same_as.as_slice()),
        ("higher_than", fields.higher_than.as_slice()),
        ("lower_than", fields.lower_than.as_slice()),
    ];
    all.into_iter().filter(|(_, names)| !names.is_empty()).collect()
}

fn one_or_many(names: &[String]) -> String {
    if let [one] = names { one.to_toml_value() } else { names.to_toml_value() }
}

fn inline_table<'a>(pairs: impl Iterator<Item = (&'a str, String)>) -> String {
    let pairs: Vec<_> =
        pairs.map(|(key, value)| format!("{} = {value}", key.to_toml_key())).collect();
    format!("{{ {} }}", pairs.join(", "))
}

/// What was guessed beyond the fields, and which files are in no set.
pub(super) fn remarks(found: &Discovery, summary: &mut Summary) {
    let doubt = "No file is clearly an eval set, so these are the likeliest. If they are other data, \
                 name the right files: `heldout init FILE…`.";
    summary.remarks(found.is_doubtful.then(|| doubt.to_owned()));
    summary.remark(found.left.iter().map(|(_, why)| format!("In no set: {why}")));
    let of_set = |set: &FoundSet| {
        let has_left_out = set.left_out > 0 && !set.guess.fields.options.not_cases.is_empty();
        let left_out = has_left_out
            .then(|| format!("It left out {}, as `not-cases` says.", count(set.left_out, "row")));
        let notes = set.guess.doubts.iter().chain(&set.guess.notes).cloned().chain(left_out);
        let notes = Vec::from_iter(notes).join(" ");
        (!notes.is_empty()).then(|| format!("In {}: {notes}", code(&set.name)))
    };
    summary.remark(found.sets.iter().filter_map(of_set));
}
