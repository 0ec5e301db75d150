//! A set together with its policy, loaded from the files that the policy names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::case::Split;
use super::hash::{self, Digest};
use super::read::{CaseFile, Contents, FieldsError, Files};
use super::sealed::{self, HOW_TO_GIVE, Key};
use super::{Case, CaseSet, identify, infer, pulled, read};
use crate::policy::{Fields, SetPolicy};
use crate::repo::{Entry, EntryKind, Tree, read_path};
use crate::text::{code, paths};

#[derive(Clone, Debug)]
pub struct EvalSet {
    pub cases: CaseSet,
    pub policy: SetPolicy,
    pub files: SetFiles,
    /// Whether the case files say what is held out. If not, the lock does.
    pub files_decide: bool,
    /// Cases that the lock has yet to place, in order: new ones, and those that it holds out but
    /// the files have opened. They count as open, but their text is kept as secret until `bump`.
    pub unplaced: Vec<usize>,
    /// The set's name in its own lock, which is the old one until `bump` follows a renaming.
    pub lock_name: Option<String>,
    /// The same, in the base's lock.
    pub base_name: Option<String>,
    /// Each case's position on the base, where loading has already worked that out.
    pub origins: Option<Vec<Option<usize>>>,
}

impl EvalSet {
    pub fn new(name: &str, policy: &SetPolicy, loaded: LoadedSet) -> Self {
        Self {
            files_decide: loaded.files_decide(),
            cases: CaseSet::new(name, loaded.cases, loaded.graders),
            policy: policy.clone(),
            files: loaded.files,
            unplaced: Vec::new(),
            lock_name: None,
            base_name: None,
            origins: None,
        }
    }

    /// The set in one file, with no policy and no git. If no case is marked, all are `unmarked`.
    pub fn of_file(path: &Path, policy: &SetPolicy, unmarked: Split) -> Result<Self> {
        let name = paths::of_path(path);
        let (bytes, mut policy) = (read_path(path)?, policy.clone());
        let read =
            |fields: &Fields| read::read(&name, &bytes, fields, &|name: &str| beside(path, name));
        let mut file = read(&policy.fields);
        if let Some(fields) = infer::where_unclear(&name, &bytes, &file) {
            (file, policy.fields) = (read(&fields), fields);
        }
        let file = file?;
        let named = BTreeMap::from([(name.clone(), None)]);
        let mut loaded = LoadedSet::from_parsed(vec![(name, file)], named)?;
        if !loaded.files_decide() {
            loaded.cases.iter_mut().for_each(|case| case.split = unmarked);
        }
        Ok(Self::new(&path.file_stem().unwrap_or_default().to_string_lossy(), &policy, loaded))
    }

    pub fn name(&self) -> &str {
        &self.cases.name
    }

    /// Refuses a job that needs the text of sealed cases, if there is no key.
    pub fn require_key(&self, job: &str) -> Result<()> {
        if self.cases.iter().any(Case::is_locked) {
            bail!("{} is sealed, so {job} needs the key. {HOW_TO_GIVE}", code(self.name()));
        }
        Ok(())
    }

    /// The cases that are open and will stay open.
    pub fn public_cases(&self) -> impl Iterator<Item = &Case> {
        let cases = self.cases.iter().enumerate();
        cases.filter(|(position, _)| self.is_public(*position)).map(|(_, case)| case)
    }

    /// Whether a report may show the text of the case at this position.
    pub fn is_public(&self, position: usize) -> bool {
        self.cases[position].split.is_open() && self.unplaced.binary_search(&position).is_err()
    }
}

/// The files that a lone case file refers to. They must lie under its folder or the current one.
fn beside(case_file: &Path, pattern: &str) -> Contents {
    let own_folder = dunce::canonicalize(case_file)?.with_file_name("");
    let allowed = [own_folder, dunce::canonicalize(".")?];
    let mut found = Vec::new();
    for path in crate::repo::on_disk(Path::new(""), pattern)? {
        let real = dunce::canonicalize(&path)?;
        if !allowed.iter().any(|folder| real.starts_with(folder)) {
            bail!("{} lies outside this folder. Move the file into it.", code(pattern));
        }
        found.push((paths::of_path(&path), read_path(&path)?));
    }
    if found.is_empty() {
        bail!("{} matches no file. Correct the path.", code(pattern));
    }
    Ok(found)
}

/// The files that a set is made of.
#[derive(Clone, Debug, Default)]
pub struct SetFiles {
    /// Those that the policy names, each with the split that it wholly belongs to, if any.
    pub named: BTreeMap<String, Option<Split>>,
    /// The named files, those that they include cases from, and those of the sealed folder.
    pub cases: BTreeSet<String>,
    pub sealed: BTreeSet<String>,
    /// The digest of those whom cases are sealed to.
    pub recipients: Option<String>,
    pub graders: BTreeSet<String>,
    /// Files that are needed whichever cases run: the policy's graders, and what a config names.
    pub shared: BTreeSet<String>,
    pub pull_from: BTreeSet<String>,
    /// The digest of the `pull-from` files, if there are any.
    pub sources: Option<String>,
    /// For each file that holds more than cases, its text with the cases blanked.
    pub non_case_text: BTreeMap<String, Vec<u8>>,
}

/// A set's cases, before the splits in the lock are applied.
pub struct LoadedSet {
    pub cases: Vec<Case>,
    pub graders: Vec<Digest>,
    pub files: SetFiles,
}

impl SetFiles {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.cases.iter().chain(&self.graders)
    }

    /// The split that a file wholly belongs to.
    pub fn split_of(&self, file: &str) -> Option<Split> {
        self.named.get(file).copied().flatten()
    }
}

impl LoadedSet {
    pub fn read(tree: &Tree, policy: &SetPolicy) -> Result<Self> {
        if policy.pull.is_some()
            && !tree.repository.path(&policy.cases[0]).exists()
            && tree.revision.is_none()
        {
            bail!("{} is not there yet. Run `heldout pull`.", code(&policy.cases[0]));
        }
        let sealed = policy.sealed.as_ref().map(|it| sealed::read(tree, it)).transpose()?;
        let sealed = sealed.unwrap_or_default();
        let named = named_beside(tree, policy, &sealed)?;
        let read_one = |name: &String| {
            let bytes = tree.read_named(name)?.unwrap_or_default();
            Ok((name.clone(), read::read(name, &bytes, &policy.fields, tree)?))
        };
        let parsed: Vec<Result<_>> = named.par_iter().map(|(name, _)| read_one(name)).collect();
        let mut loaded = Self::of_files(parsed.into_iter().collect::<Result<_>>()?, named)?;
        if sealed.is_empty() {
            loaded.refuse_empty()?;
            loaded.refuse_unused(&policy.fields)?;
        }
        if let Some(folder) = &policy.sealed {
            loaded.add_sealed(tree, folder, sealed)?;
        }
        loaded.files.pull_from =
            tree.matching(&policy.pull_from)?.iter().map(|it| it.name.clone()).collect();
        loaded.files.sources = pulled::sources_digest(tree, policy)?;
        for entry in tree.matching(&policy.graders)? {
            loaded.graders.push(hash::of_file(&tree.read(entry)?));
            loaded.files.graders.insert(entry.name.clone());
            loaded.files.shared.insert(entry.name.clone());
        }
        Ok(loaded)
    }

    /// A case that an interrupted command left both sealed and in the clear counts once.
    fn add_sealed(&mut self, tree: &Tree, folder: &str, sealed: Vec<Case>) -> Result<()> {
        let files = &mut self.files;
        files.sealed = sealed.iter().map(|case| case.row.file.to_string()).collect();
        files.recipients = sealed::recipients(tree, folder)?.map(|it| it.digest());
        files.cases.extend(files.sealed.iter().cloned());
        files.cases.extend(files.recipients.is_some().then(|| sealed::recipients_file(folder)));

        let (twins, sealed) = sealed::twins(sealed, self.cases.iter().map(|case| case.digest));
        for twin in twins {
            let case = &mut self.cases[twin];
            if case.row.mark.or(files.split_of(&case.row.file)).is_none() {
                case.split = Split::HeldOut;
            }
        }
        let key = Key::given()?.filter(|_| tree.revision.is_none());
        let unlock = |case: Case| key.map(|key| sealed::unlock(&case, key)).unwrap_or(Ok(case));
        for case in sealed.into_par_iter().map(unlock).collect::<Vec<_>>() {
            self.cases.push(case?);
        }
        Ok(())
    }

    pub fn from_parsed(
        parsed: Vec<(String, CaseFile)>,
        named: BTreeMap<String, Option<Split>>,
    ) -> Result<Self> {
        let loaded = Self::of_files(parsed, named)?;
        loaded.refuse_empty().map(|()| loaded)
    }

    fn refuse_empty(&self) -> Result<()> {
        if self.cases.is_empty() {
            let names = crate::text::some_of(self.files.named.keys(), 3);
            bail!("there are no cases in {names}. Add some, or name the file that has them.");
        }
        Ok(())
    }

    fn of_files(
        parsed: Vec<(String, CaseFile)>,
        named: BTreeMap<String, Option<Split>>,
    ) -> Result<Self> {
        let mut files = SetFiles { cases: named.keys().cloned().collect(), ..SetFiles::default() };
        let (mut rows, mut graders) = (Vec::new(), Vec::new());
        // A glob may match both a config and the tests file that it includes.
        let included: BTreeSet<_> =
            parsed.iter().flat_map(|(_, file)| file.case_files.iter().cloned()).collect();
        let count = parsed.len();
        let mut filled = parsed.iter().map(|(_, file)| file).filter(|file| !file.rows.is_empty());
        if let Some(problem) = filled.next().and_then(|file| file.no_input.clone())
            && filled.all(|file| file.no_input.is_some())
        {
            bail!(FieldsError(problem));
        }
        for (name, mut file) in parsed {
            if file.pages > count {
                bail!(
                    "{name}: this is one page of an export that has more. Save every page, as \
                     `heldout pull` can, and name them all."
                );
            }
            if included.contains(&name) && !file.case_files.contains(&name) {
                continue;
            }
            rows.append(&mut file.rows);
            graders.extend(file.graders);
            files.graders.extend(file.grader_files);
            files.shared.extend(file.shared_files);
            files.non_case_text.extend(file.non_case_text);
        }
        files.cases.extend(included);
        files.named = named;
        let mut cases = identify(rows);
        for case in &mut cases {
            let Some(split) = files.split_of(&case.row.file) else { continue };
            if case.row.mark.is_some_and(|mark| mark.is_open() != split.is_open()) {
                bail!(
                    "{}: this case is marked {}, but the policy says that its file is wholly \
                     {split}. Remove the mark, or move the case to another file.",
                    case.location(),
                    case.split
                );
            }
            case.split = split;
        }
        Ok(Self { cases, graders, files })
    }

    /// A mistyped name in `fields` would otherwise leave every case without its id or its mark.
    fn refuse_unused(&self, fields: &Fields) -> Result<()> {
        let any = |has: fn(&Case) -> bool| self.cases.iter().any(has);
        for (key, name, is_used) in [
            ("id", &fields.id, any(|case| case.content().id.is_some())),
            ("expected", &fields.expected, any(|case| !case.content().expected.is_empty())),
            ("split", &fields.split, self.files_decide()),
        ] {
            if let Some(name) = name.as_ref().filter(|name| !name.is_empty() && !is_used) {
                let files = crate::text::some_of(self.files.named.keys(), 3);
                bail!(FieldsError(format!(
                    "no case in {files} has a value for {}, which `fields.{key}` names. \
                     Correct the name, or remove it.",
                    code(name)
                )));
            }
        }
        Ok(())
    }

    /// Whether the case files say what is held out. If not, the lock does.
    pub fn files_decide(&self) -> bool {
        self.files.named.values().any(|split| *split == Some(Split::HeldOut))
            || self.cases.iter().any(|case| case.row.mark.is_some())
    }
}

/// Reads a file that is not known to hold cases, so some row must have the input. Its references
/// may lead to the tree's files and to no others.
pub fn read_file(tree: &Tree, name: &str, bytes: &[u8], fields: &Fields) -> Result<CaseFile> {
    let mut file = read::read(name, bytes, fields, tree)?;
    file.no_input.take().map_or(Ok(file), |problem| Err(FieldsError(problem).into()))
}

impl Files for Tree {
    fn matching(&self, pattern: &str) -> Contents {
        let entries = Tree::matching(self, &[pattern.to_owned()])?;
        entries.into_iter().map(|entry| Ok((entry.name.clone(), self.read(entry)?))).collect()
    }

    fn at(&self, path: &str) -> Contents {
        let entries = self.under(path).iter().filter(|entry| entry.kind == EntryKind::File);
        entries.map(|entry| Ok((entry.name.clone(), self.read(entry)?))).collect()
    }
}

pub fn named_files(tree: &Tree, policy: &SetPolicy) -> Result<BTreeMap<String, Option<Split>>> {
    named_beside(tree, policy, &[])
}

/// A pattern may match only files that went into the sealed folder whole.
fn named_beside(
    tree: &Tree,
    policy: &SetPolicy,
    sealed: &[Case],
) -> Result<BTreeMap<String, Option<Split>>> {
    let homes =
        sealed.iter().filter_map(|case| Some(case.row.sealed.as_ref()?.envelope.file.as_str()));
    let gone = Vec::from_iter(homes.filter(|name| tree.get(name).is_none()));
    let recipients = policy.sealed.as_deref().map(sealed::recipients_file);
    let has_cases = |entry: &&Entry| {
        !entry.name.ends_with(sealed::EXTENSION) && Some(&entry.name) != recipients.as_ref()
    };
    let mut named = BTreeMap::new();
    for (patterns, split) in [
        (&policy.cases, None),
        (&policy.regression, Some(Split::Regression)),
        (&policy.held_out, Some(Split::HeldOut)),
    ] {
        for entry in tree.matching_but_for(patterns, &gone)?.into_iter().filter(has_cases) {
            if let Some(Some(_)) = named.insert(entry.name.clone(), split) {
                let name = code(&entry.name);
                bail!("the policy has {name} under both `held-out` and `regression`. Keep one.");
            }
        }
    }
    Ok(named)
}
