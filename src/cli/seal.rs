//! `heldout seal`: gives sets a sealed folder, or new recipients. `bump` then moves the cases.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::args::{self, Global};
use super::open::{BaseChoice, open_at};
use super::{bump, init, key};
use crate::evalset::sealed::{self, HOW_TO_GIVE, Key, Recipients};
use crate::evalset::{Case, EvalSet};
use crate::formats::decode;
use crate::leaks::{Corpus, Index, Options, Scope};
use crate::lifecycle::sealing::{self, CasesToSeal};
use crate::policy::Policy;
use crate::project::{Project, ProjectRoot};
use crate::repo::{Tree, read_path, write};
use crate::report::{Command, Report};
use crate::text::{code, count, line_end, paths, some_of};

pub(super) fn run(global: &Global, args: &args::Seal) -> Result<Report> {
    if args.rekey {
        let root = ProjectRoot::find(global.config.as_deref())?;
        let _write_lock = write::acquire_write_lock(&root.repository)?;
        return Ok(Report { notes: rekey(&root, global)?, ..Report::new(Command::Seal) });
    }
    let (before, SetUp { made, has_edited_policy }) = prepare(global)?;
    let edited =
        has_edited_policy.then(|| format!("Added `sealed` to {}.", code(&before.root.policy_file)));
    let mut notes = Vec::from_iter(made.into_iter().chain(edited));
    let mut report = bump::run(global, &args::Bump { base: args.base.clone(), open: false })?;
    notes.append(&mut report.notes);
    notes.extend(follow_up(&before, &open_at(before.root.clone(), &BaseChoice::None)?)?);
    Ok(Report { command: Command::Seal, notes, ..report })
}

/// `init --seal`. Returns the note about a new key, and the others.
pub(super) fn after_init(
    global: &Global,
    owner: Option<&str>,
) -> Result<(Option<String>, Vec<String>)> {
    let seal = || {
        let (before, key) = prepare(global)?;
        bump::run(global, &args::Bump { base: args::Base::default(), open: false })?;
        let after = open_at(before.root.clone(), &BaseChoice::None)?;
        anyhow::Ok((key.made, follow_up(&before, &after)?, after))
    };
    let (key, follow_up, project) = seal().context("the sets were adopted, but not sealed")?;
    if let Some(owner) = owner {
        init::add_owner(&project, owner)?;
    }
    let sets = &project.head.sets;
    let sealed = sets.iter().flat_map(|set| &set.cases).filter_map(|case| case.row.sealed.as_ref());
    let folders = some_of(sets.iter().flat_map(|set| &set.policy.sealed), 3);
    let mut notes =
        vec![format!("Sealed {} in {folders}.", count(sealed.clone().count(), "held-out case"))];
    notes.extend(sealing::history_note(sealed.filter(|it| it.envelope.in_history).count()));
    Ok((key, [notes, follow_up].concat()))
}

/// What setting up the sealed folders has to say.
struct SetUp {
    /// About the key, if one was made.
    made: Option<String>,
    has_edited_policy: bool,
}

/// Gives the chosen sets their folders. Returns the project as it was before.
fn prepare(global: &Global) -> Result<(Project, SetUp)> {
    let root = ProjectRoot::find(global.config.as_deref())?;
    let _write_lock = write::acquire_write_lock(&root.repository)?;
    let project = open_at(root, &BaseChoice::None)?;
    let sets = Vec::from_iter(project.sets(global.set.as_deref())?.into_iter().map(|it| &**it));
    // What cannot be sealed is refused before a key is made or the policy is changed.
    let mut new = sets.iter().filter(|set| set.files.recipients.is_none());
    new.try_for_each(|set| CasesToSeal::of(&project.head, set).map(drop))?;
    let set_up = set_up(&project, &sets, global)?;
    Ok((project, set_up))
}

fn follow_up(before: &Project, after: &Project) -> Result<Vec<String>> {
    Ok(copies_left(before, after)?.into_iter().chain(init::give_workflow_the_key(after)?).collect())
}

/// Gives each set a folder with recipients, and names it in the policy.
fn set_up(project: &Project, sets: &[&EvalSet], global: &Global) -> Result<SetUp> {
    let (root, tree, mut made) = (&project.root, &project.head.tree, None);
    let path = root.repository.path(&root.policy_file);
    let before = decode(&read_path(&path)?).into_owned();
    let named = project.head.sets.iter().filter_map(|set| set.policy.sealed.clone());
    let (mut policy, mut taken, mut lacking) =
        (before.clone(), BTreeSet::from_iter(named), Vec::new());
    // Recipients that cases are sealed to are known to be good.
    let in_use = project.head.sets.iter().filter(|set| !set.files.sealed.is_empty());
    let in_use =
        in_use.filter_map(|set| sealed::recipients(tree, set.policy.sealed.as_ref()?).transpose());
    let in_use = in_use.collect::<Result<Vec<_>>>()?;
    let key = Key::given()?;
    for set in sets {
        let folder =
            set.policy.sealed.clone().unwrap_or_else(|| free_folder(tree, set, &mut taken));
        if set.policy.sealed.is_none() {
            policy = with_folder(&root.policy_file, &policy, set.name(), &folder)?;
        }
        let file = sealed::recipients_file(&folder);
        ensure!(
            !root.repository.ignores(&file),
            "git ignores {}, so sealed cases would be lost. Correct `.gitignore`.",
            code(file)
        );
        let is_known = |it: &Recipients| {
            key.is_some_and(|key| it.include(key))
                || in_use.iter().any(|own| own.digest() == it.digest())
        };
        match sealed::recipients(tree, &folder)? {
            Some(recipients) if is_known(&recipients) => {}
            Some(_) => bail!(
                "before the first case is sealed, show that you have a key for {}. {HOW_TO_GIVE} \
                 If nobody has one, delete the file.",
                code(file)
            ),
            None if set.files.sealed.is_empty() || key.is_some() => {
                lacking.push(write::inside(&root.repository, &file)?);
            }
            None => bail!("{} is gone. Restore it from git, or give the key.", code(file)),
        }
    }
    if !lacking.is_empty() {
        let recipients = match (key, in_use.into_iter().next()) {
            (_, Some(recipients)) => recipients,
            (Some(key), None) => key.recipients(),
            (None, None) => {
                let (key, note) = key::make(global, &root.repository)?;
                made = Some(note);
                let recipients = key.recipients();
                key.keep();
                recipients
            }
        };
        lacking
            .iter()
            .try_for_each(|path| write::atomically(path, recipients.text().as_bytes()))?;
    }
    if policy != before {
        write::atomically(&path, policy.as_bytes())?;
    }
    Ok(SetUp { made, has_edited_policy: policy != before })
}

/// A folder beside the set's files that nothing else uses.
fn free_folder(tree: &Tree, set: &EvalSet, taken: &mut BTreeSet<String>) -> String {
    let mut common = set.files.named.keys().next().map_or("", |name| paths::folder_of(name));
    while !common.is_empty()
        && !set.files.named.keys().all(|it| it.starts_with(&format!("{common}/")))
    {
        common = paths::folder_of(common);
    }
    let name = set.name().replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let numbered = (2..).map(|number| format!("sealed-{name}-{number}"));
    let names = ["sealed".to_owned(), format!("sealed-{name}")].into_iter().chain(numbered);
    let is_unused = |folder: &String| {
        tree.under(folder).iter().all(|it| it.name == sealed::recipients_file(folder))
    };
    let mut folders = names.map(|name| paths::join(common, &name)).filter(is_unused);
    folders.find(|folder| taken.insert(folder.clone())).unwrap_or_default()
}

/// The policy's text, with `sealed` under a set's header.
fn with_folder(file: &str, text: &str, set: &str, folder: &str) -> Result<String> {
    let key = format!("sealed = {}", serde_json::Value::from(folder));
    let end = line_end(text);
    let is_header = |line: &str| {
        let table =
            line.trim_start().starts_with('[').then(|| line.parse::<toml::Table>().ok()).flatten();
        table.is_some_and(|it| {
            it.get("sets").and_then(|it| it.get(set)?.as_table()).is_some_and(|it| it.is_empty())
        })
    };
    let lines = text.split_inclusive('\n');
    let lines =
        lines.map(|it| if is_header(it) { format!("{it}{key}{end}") } else { it.to_owned() });
    let has_it = |text: &String| {
        Policy::parse(file, text).is_ok_and(|it| it.sets[set].sealed.as_deref() == Some(folder))
    };
    Some(lines.collect()).filter(has_it).with_context(|| {
        format!(
            "could not edit {file}. Add {} to the set {}, and run this again.",
            code(&key),
            code(set)
        )
    })
}

/// Names the files that still have a sealed case. Whoever tunes can read any file, so this searches
/// those that `check` leaves out too.
fn copies_left(before: &Project, after: &Project) -> Result<Option<String>> {
    let (tree, sets) = (&after.head.tree, after.head.sets.iter());
    let sealed =
        Vec::from_iter(sets.flat_map(|set| &set.cases).filter(|it| it.row.sealed.is_some()));
    let exempt = sealed.iter().map(|case| (&*case.row.file, None)).collect();
    let scope = Scope { tree, exclude: vec![tree.globs(&[])?], exempt, definitions: Vec::new() };
    let digests = BTreeSet::from_iter(sealed.iter().map(|case| case.digest));
    let cases = before.head.sets.iter().flat_map(|set| &set.cases);
    let index = Index::new(cases.filter(|case| digests.contains(&case.digest)));
    let found = index.search(Corpus::of_work_tree(&scope), &Options::default()).matches;
    let files = BTreeSet::from_iter(found.iter().filter(|it| it.kind.is_copy()).map(|it| &it.file));
    Ok((!files.is_empty()).then(|| {
        let files = some_of(files, 10);
        format!(
            "Sealed cases can still be read in {files}. Take them out of there, or retire them."
        )
    }))
}

/// Seals each case to its folder's recipients. Where all are so already, a new key replaces those.
fn rekey(root: &ProjectRoot, global: &Global) -> Result<Vec<String>> {
    let (policy, tree) = (root.policy_on_disk()?, Tree::of_work_tree(&root.repository)?);
    let chosen =
        policy.sets.iter().filter(|it| global.set.as_ref().is_none_or(|name| name == it.0));
    let folders = Vec::from_iter(chosen.filter_map(|(_, set)| set.sealed.as_deref()));
    ensure!(!folders.is_empty(), "there is no sealed set to give a new key. Run `heldout seal`.");
    let old =
        Key::given()?.with_context(|| format!("this needs the present key. {HOW_TO_GIVE}"))?;

    let mut work = BTreeMap::new();
    for folder in folders {
        work.insert(folder, (sealed::recipients(&tree, folder)?, sealed::read(&tree, folder)?));
    }
    let is_stale = |case: &Case, recipients: &Option<Recipients>| {
        let own = case.row.sealed.as_ref().map(|it| &it.envelope.recipients);
        own != recipients.as_ref().map(Recipients::digest).as_ref()
    };
    let is_edited = work.values().all(|(recipients, _)| recipients.is_some())
        && work
            .values()
            .any(|(recipients, cases)| cases.par_iter().any(|it| is_stale(it, recipients)));
    // Every case is opened before anything is written.
    for (recipients, cases) in work.values_mut() {
        let due = cases.par_iter().filter(|case| !is_edited || is_stale(case, recipients));
        *cases = due.map(|case| sealed::unlock(case, old)).collect::<Result<_>>()?;
    }

    let new = (!is_edited).then(|| key::make(global, &root.repository)).transpose()?;
    if let Some((key, _)) = &new {
        for (folder, (recipients, _)) in &mut work {
            let path = write::inside(&root.repository, &sealed::recipients_file(folder))?;
            write::atomically(&path, recipients.insert(key.recipients()).text().as_bytes())?;
        }
    }
    let mut notes = Vec::from_iter(new.as_ref().map(|(_, note)| note.clone()));
    for (folder, (recipients, cases)) in &work {
        let Some(recipients) = recipients.as_ref().filter(|_| !cases.is_empty()) else { continue };
        sealing::reseal(&tree, cases, recipients, new.as_ref().map_or(old, |(key, _)| key))?;
        let (cases, file) = (count(cases.len(), "case"), code(sealed::recipients_file(folder)));
        notes.push(format!("Sealed {cases} to the recipients in {file}. Commit the change."));
    }
    notes.push(
        "The old key still opens the files in git's history. If it has leaked, rotate the cases out."
            .to_owned(),
    );
    Ok(notes)
}
