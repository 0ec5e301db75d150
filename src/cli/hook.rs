//! `heldout hook`: the gate, for a coding agent that is about to end its turn.
//!
//! It always exits with 0, since agents take any other status as a failure or as an order to go on.

use std::io::{IsTerminal, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::CommandFactory;
use serde::Deserialize;
use serde_json::json;

use super::args::{self, Cli, Global};
use super::check::check_against;
use super::open::BaseChoice;
use crate::formats::{decode, json::skip_comments};
use crate::gate::Request;
use crate::gate::rules::{self, RuleKind};
use crate::project::ProjectRoot;
use crate::project::agents::config_option;
use crate::repo::Revision;
use crate::report::{Finding, Level, Report, inert};
use crate::text::code;

/// Two lists of this many lines, each of this many bytes, fit in Claude Code's 10,000 characters.
const MOST_LINES: usize = 10;
const LONGEST_LINE: usize = 400;

/// With the file or the line, the agent would learn which case is held out, and could reword it.
const LEAKED: &str = "heldout: this change exposes a held-out eval case. Stop, and tell the user, \
    who can see where with `heldout check`. Do not run that yourself, do not look for the case, and \
    do not remove or reword anything to hide it: only a person can decide whether it was tuned on.";
const PASTED: &str = "heldout: this change copies open eval cases into files that a model reads, so \
    passing them proves nothing. Put a general rule in place of each, unless the user asked for it:";
const FAILS: &str = "heldout: this change would fail the required check:";
const LIMITS: &str = "Fix what your own edits caused, and tell the user about the rest. Leave the \
    policy, its waivers, the graders and the cases to a person.";

/// What the agents send at the end of a turn. Cursor alone sends the last three.
#[derive(Deserialize)]
struct Turn {
    cwd: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    workspace_roots: Option<Vec<PathBuf>>,
    status: Option<String>,
    loop_count: Option<u64>,
}

impl Turn {
    fn read() -> Result<Self> {
        const EXPECTED: &str = "expected a coding agent's JSON object on standard input";
        let (mut input, mut bytes) = (std::io::stdin(), Vec::new());
        ensure!(!input.is_terminal(), "{EXPECTED}. To try it, run `echo {{}} | heldout hook`.");
        input.read_to_end(&mut bytes)?;
        // Cursor on Windows puts one byte-order mark first, or two.
        serde_json::from_str(skip_comments(&decode(&bytes))).map_err(|_| anyhow!("{EXPECTED}."))
    }

    /// An agent is sent back once at most, and never after its user has stopped it.
    fn may_be_sent_back(&self) -> bool {
        self.stop_hook_active != Some(true)
            && self.loop_count.is_none_or(|count| count == 0)
            && self.status.as_ref().is_none_or(|status| status == "completed")
    }

    /// Where the agent works. Failing that, it starts its hooks in the project.
    fn folders(&self) -> Vec<&Path> {
        let named = self.cwd.iter().chain(self.workspace_roots.iter().flatten());
        let folders = Vec::from_iter(named.map(PathBuf::as_path).filter(|it| it.is_dir()));
        if folders.is_empty() { vec![Path::new(".")] } else { folders }
    }

    /// Codex refuses an answer with a key that it does not know, so one form cannot serve all.
    fn answer(&self, reason: &str) -> serde_json::Value {
        match self.workspace_roots.is_some() || self.loop_count.is_some() {
            true => json!({"followup_message": reason}),
            false => json!({"decision": "block", "reason": reason}),
        }
    }
}

pub(super) fn run(global: &Global, base: &args::Base) -> ExitCode {
    let answer = || {
        let turn = Turn::read()?;
        let folders = turn.folders().into_iter().filter(|_| turn.may_be_sent_back());
        let mut reasons = folders.map(|folder| check(folder, global, base));
        match reasons.find_map(|reason| reason.unwrap_or_else(|error| log(&error))) {
            Some(reason) => {
                super::print(format!("{}\n", turn.answer(&reason)).as_bytes()).map(drop)
            }
            None => Ok(()),
        }
    };
    if let Ok(Err(error)) = catch_unwind(AssertUnwindSafe(answer)) {
        log(&error);
    }
    ExitCode::SUCCESS
}

/// Whether the command line names this command, even if it is wrong in other ways.
pub(super) fn is_called() -> bool {
    let matches = Cli::command().ignore_errors(true).try_get_matches();
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("hook"))
}

/// For the user: with status 0, standard error does not send an agent back.
fn log(error: &anyhow::Error) -> Option<String> {
    let _ =
        writeln!(std::io::stderr(), "heldout could not check: {}", inert(&format!("{error:#}")));
    None
}

/// Why the agent that works in this folder should go on, if it should.
fn check(folder: &Path, global: &Global, base: &args::Base) -> Result<Option<String>> {
    std::env::set_current_dir(folder)?;
    // The settings name the policy from the repository's root, and the agent may have moved since.
    let here = std::env::current_dir()?;
    let config = global.config.as_ref().map(|config| {
        here.ancestors().map(|it| it.join(config)).find(|it| it.is_file()).unwrap_or(config.clone())
    });
    let root = ProjectRoot::find(config.as_deref())?;
    let base = match BaseChoice::from(base) {
        BaseChoice::Default => default_base(&root)?.into(),
        named => named,
    };
    // The commands in the answer are then the ones in the agent's instructions.
    std::env::set_current_dir(&root.repository.root)?;
    let policy = root.repository.rooted(&root.policy_file);
    let request = Request { set: global.set.clone(), copies_only: true, ..Request::default() };
    let report = check_against(Some(Path::new(&policy)), &base, request)?;
    Ok(reason(&report, &config_option(&root)))
}

/// The commit whose findings are not the agent's doing.
fn default_base(root: &ProjectRoot) -> Result<Option<Revision>> {
    let repository = &root.repository;
    // Cloud agents work in shallow clones, which may lack the default branch.
    let Ok(Some(base)) = BaseChoice::Default.resolve(repository) else { return repository.head() };
    if repository.text_at(&base, &root.policy_file)?.is_some() {
        return Ok(Some(base));
    }
    // On the branch that adopts heldout, the agent's work starts after that.
    Ok(repository.commit_that_added("cases", &root.policy_file)?.or(Some(base)))
}

fn reason(report: &Report, config: &str) -> Option<String> {
    let new = || report.findings.iter().filter(|finding| finding.new != Some(false));
    let is_pasted = |finding: &&Finding| finding.rule == rules::MISSING_SIBLING;
    let errors = new().filter(|finding| finding.level == Level::Error && !is_pasted(finding));
    let errors: Vec<_> = errors.filter_map(|it| Some((rules::find(&it.rule).ok()?, it))).collect();
    // Nothing else is said: a list of the open cases that were copied would point to the rest.
    if errors.iter().any(|(rule, _)| rule.kind.means_seen()) {
        return Some(LEAKED.to_owned());
    }
    // A finding's own words are for people: they may name a held-out case, or suggest a waiver.
    let errors = errors.into_iter().map(|(rule, finding)| match rule.kind {
        RuleKind::Drop => {
            let failures = code(format!("heldout failures{config}"));
            format!("{}: {} See {failures}.", rule.id, finding.message)
        }
        _ if rule.id == rules::VERSION_NOT_BUMPED => format!(
            "{}: {} If the user did not ask for that, undo it. Otherwise: {}",
            rule.id, rule.summary, finding.fix
        ),
        _ => format!("{}: {}", rule.id, rule.summary),
    });
    let pasted = new().filter(is_pasted).filter_map(|finding| {
        let line = finding.line_in_file().map(|line| format!(":{line}")).unwrap_or_default();
        let place = report.path_from_root(finding.file.as_ref()?) + &line;
        Some(format!("{} in {}", code(finding.case.as_ref()?), code(place)))
    });
    let lists = [list(FAILS, errors.collect()), list(PASTED, pasted.collect())].concat();
    (!lists.is_empty()).then(|| lists + LIMITS)
}

fn list(heading: &str, mut lines: Vec<String>) -> String {
    lines.dedup();
    if lines.is_empty() {
        return String::new();
    }
    let mut text = format!("{heading}\n");
    for line in lines.iter().take(MOST_LINES) {
        let line = inert(&line.replace('\n', " "));
        text += &format!("- {}\n", &line[..line.floor_char_boundary(LONGEST_LINE)]);
    }
    if lines.len() > MOST_LINES {
        text += &format!("- and {} more\n", lines.len() - MOST_LINES);
    }
    text + "\n"
}
