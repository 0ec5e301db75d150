//! The workflow and the CODEOWNERS lines that `init` writes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::evalset::read::attachments::OWN_FOLDER;
use crate::github::workflow::{self, Starter};
use crate::policy::{self, CodeOwners};
use crate::project::Project;
use crate::repo::{read_path, write};
use crate::text::{code, paths};

/// Returns what the user must know about them.
pub(super) fn write_files(
    project: &Project,
    owner: Option<&str>,
    written: &mut Vec<String>,
    kept: &mut Vec<String>,
) -> Result<Option<String>> {
    let (repository, (workflow, starter)) = (&project.root.repository, starter(project)?);
    let is_new = repository.path(&workflow).symlink_metadata().is_err();
    if is_new {
        write::atomically(&repository.path(&workflow), workflow::starter(&starter).as_bytes())?;
        written.push(workflow);
    } else {
        kept.push(workflow);
    }
    if let Some(owner) = owner {
        written.extend(add_owner(project, owner)?);
    }
    let keys = starter
        .runs_evals
        .then(|| "The workflow runs your eval: give that step its API keys.".to_owned());
    let to_do = Vec::from_iter(workflow::still_to_do().into_iter().chain(keys));
    Ok((is_new && !to_do.is_empty()).then(|| to_do.join(" ")))
}

/// Rewrites the workflow for a sealed set if it is still as `init` wrote it, and else says what to add.
pub fn give_workflow_the_key(project: &Project) -> Result<Option<String>> {
    let (name, starter) = starter(project)?;
    let path = project.root.repository.path(&name);
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    let sealed = workflow::starter(&starter);
    Ok(if text == workflow::starter(&Starter { is_sealed: false, ..starter }) {
        write::atomically(&path, sealed.as_bytes())?;
        Some(format!("Updated {} to give the check the secret `HELDOUT_KEY`.", code(name)))
    } else {
        (!text.contains("HELDOUT_KEY")).then(|| {
            "Give the action `key: ${{ secrets.HELDOUT_KEY }}`, in a job that runs none of the \
             repository's code. If you delete the workflow, `heldout init` writes such a one."
                .to_owned()
        })
    })
}

/// The workflow's file, and what goes in it.
fn starter(project: &Project) -> Result<(String, Starter)> {
    let repository = &project.root.repository;
    let policy = repository.rooted(&project.root.policy_file);
    let config = Some(policy).filter(|path| path != policy::FILE_NAME);
    let suffix = config.iter().flat_map(|path| path.trim_end_matches(".toml").split('/'));
    let suffix: String =
        suffix.filter(|part| *part != "heldout").map(|part| format!("-{part}")).collect();
    let workflow =
        paths::relative(&repository.folder, &format!(".github/workflows/heldout{suffix}.yml"));

    let policies = || project.head.sets.iter().map(|set| &set.policy);
    let starter = Starter {
        default_branch: default_branch(project)?,
        lfs: uses_lfs(project),
        runs_evals: policies().any(|set| set.run.is_some()),
        is_sealed: policies().any(|set| set.sealed.is_some()),
        config,
    };
    Ok((workflow, starter))
}

fn default_branch(project: &Project) -> Result<String> {
    let repository = &project.root.repository;
    let name = match repository.default_branch()?.and_then(|branch| branch.name) {
        Some(name) => Some(name.strip_prefix("origin/").unwrap_or(&name).to_owned()),
        None => repository.git.ask(&["symbolic-ref", "-q", "--short", "HEAD"])?,
    };
    Ok(name.unwrap_or_else(|| "main".to_owned()))
}

fn uses_lfs(project: &Project) -> bool {
    let tree = &project.head.tree;
    let mut attributes =
        tree.entries().iter().filter(|entry| entry.name.ends_with(".gitattributes"));
    attributes.any(|entry| {
        tree.read(entry).is_ok_and(|text| memchr::memmem::find(&text, b"filter=lfs").is_some())
    })
}

/// Appends a line for each file that lacks this owner, with the owners that it has: only the last
/// line that matches counts. Returns the file's name if there were any.
pub fn add_owner(project: &Project, owner: &str) -> Result<Option<String>> {
    let workflow = &starter(project)?.0;
    let (root, present) = (&project.root, CodeOwners::read(&project.head.tree));
    let file = present.file.clone();
    let path = root.repository.path(&file);
    let mut bytes = if path.exists() { read_path(&path)? } else { Vec::new() };
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let own = [&root.policy_file, &root.lock_file, workflow, &file];
    let mut guarded: BTreeMap<_, _> = own
        .into_iter()
        .map(|name| (name.clone(), present.owners_of(&root.repository.rooted(name))))
        .collect();
    for set in &project.head.sets {
        let files = set.files.named.keys().chain(&set.files.graders).chain(&set.policy.sealed);
        let mut owners: BTreeMap<_, _> =
            files.map(|name| (name, present.owners_of(&root.repository.rooted(name)))).collect();
        // A glob gives later files an owner too, if its files all have the same ones now.
        let has_folders =
            set.policy.fields.attachments.as_ref().is_some_and(|it| it[..] == [OWN_FOLDER]);
        for glob in
            set.policy.cases.iter().filter(|it| it.contains('*') && !it.contains(['[', '{']))
        {
            let glob =
                if has_folders { format!("{}/**", paths::folder_of(glob)) } else { glob.clone() };
            let globs = project.head.tree.globs(std::slice::from_ref(&glob))?;
            let matched: BTreeSet<_> =
                owners.iter().filter(|it| globs.matches(it.0)).map(|it| *it.1).collect();
            if let [same] = Vec::from_iter(matched)[..] {
                owners.retain(|name, _| !globs.matches(name));
                guarded.insert(glob, same);
            }
        }
        guarded.extend(owners.into_iter().map(|(name, owners)| (name.clone(), owners)));
    }
    let lacking = guarded
        .into_iter()
        .filter(|(_, owners)| !owners.iter().any(|it| it.eq_ignore_ascii_case(owner)));
    let lines = lacking.map(|(name, owners)| {
        let owners: String = owners.iter().map(|it| format!(" {it}")).collect();
        format!("{}{owners} {owner}", CodeOwners::pattern_for(&root.repository.rooted(&name)))
    });
    let mut lines: Vec<_> = lines.collect();
    if lines.is_empty() {
        return Ok(None);
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    lines.insert(0, "# Changes to the eval set, and to what guards it.".to_owned());
    let gap = if text.is_empty() { 0 } else { 1 + usize::from(!text.ends_with('\n')) };
    bytes.extend(format!("{}{}{end}", end.repeat(gap), lines.join(end)).bytes());
    write::atomically(&path, &bytes).map(|()| Some(file))
}
