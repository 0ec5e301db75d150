//! The GitHub Action, and the workflow file that runs it. No other module uses octocrab or tokio.
//!
//! Only the check decides the exit status. A failure to publish its result is a warning.

mod annotations;
mod api;
mod base;
mod comment;
mod event;
mod fork;
mod runner;
pub mod workflow;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use api::Api;
pub use api::http;
use base::Remote;
use comment::{Comment, Posted};
use event::{Event, Kind, PullRequest, WorkflowRun};
use runner::{Inputs, redacted};

use crate::gate::{Request, Trigger, rules};
use crate::leaks::Trust;
use crate::project::ProjectRoot;
use crate::repo::Revision;
use crate::repo::write::{self, STATE_FOLDER};
use crate::report::{self, Command, Level, Report, SetReport, Verdict, markdown};

const REPORT_FILE: &str = "report.json";

/// `heldout action`. The command line supplies the parts that it shares with `heldout check`.
pub struct Action {
    /// Checks the work tree with this policy, against this base.
    pub check: fn(&Path, Option<Revision>, Request) -> Result<Report>,
    pub print_report: fn(&Report) -> Result<ExitCode>,
    pub print: fn(&[u8]) -> Result<ExitCode>,
    pub exit_with_error: fn(&str) -> ExitCode,
}

impl Action {
    pub fn run(&self) -> Result<ExitCode> {
        runner::ensure_present()?;
        let event = match runner::enter_workspace().and_then(|()| Event::from_env()) {
            Ok(event) => event,
            Err(error) => return self.fail(&redacted(&error)),
        };
        let config = Inputs::config();
        let state = config.with_file_name(STATE_FOLDER);
        if let (Kind::WorkflowRun(run), Some(report)) = (&event.kind, Inputs::report()) {
            return self.post_for_fork(run, &report).or_else(|error| self.fail(&redacted(&error)));
        }
        // Even after a crash, the comment of an earlier run must be replaced.
        let checked = std::panic::catch_unwind(|| self.check_event(&event, &config, &state))
            .unwrap_or_else(|_| {
                Err(anyhow!("heldout crashed, which is a bug. The job's log says where."))
            });
        let (comment, status) = match checked {
            Ok(report) => (Comment::of_report(&report), self.publish(&report, &config, &state)?),
            Err(error) => {
                let error = redacted(&error);
                (Comment::of_failure(&error), self.fail(&error)?)
            }
        };
        self.warn_if_failed(
            "Could not give `.heldout` to the workspace's owner",
            runner::give_to_workspace_owner(&state),
        );
        if let Kind::PullRequest(pull) = &event.kind
            && Inputs::comment()
        {
            self.warn_if_failed(
                "Could not comment. The report is in the job summary",
                self.post(&comment, pull),
            );
        }
        Ok(status)
    }

    fn check_event(&self, event: &Event, config: &Path, state: &Path) -> Result<Report> {
        // A report left by a cache or an earlier step must not be mistaken for this run's.
        if !state.is_symlink() {
            std::fs::remove_file(state.join(REPORT_FILE)).ok();
        }
        let inputs = Inputs::from_env()?;
        match event.kind {
            Kind::WorkflowRun(_) => bail!(
                "under `workflow_run` the checkout is the default branch, so there is no change to \
             check. Give the input `report`, or run on `pull_request`."
            ),
            _ if Inputs::report().is_some() => {
                bail!("the input `report` is for `workflow_run` only. Remove it from this step.")
            }
            Kind::Deletion => {
                let note = "This push deletes a branch or a tag, so there is nothing to check.";
                return Ok(Report { notes: vec![note.to_owned()], ..Report::new(Command::Check) });
            }
            _ => {}
        }
        let clone = match ProjectRoot::find(Some(config)) {
            Err(error) if !Path::new(".git").exists() => {
                bail!(
                    "{error:#}\nThe workspace has no clone. Run actions/checkout first, on a runner \
                 that has git."
                )
            }
            root => root?.repository,
        };
        // Asked about a commit that it lacks, a partial clone would fetch it into the workspace.
        let clone = clone.without_lazy_fetch();
        let remote = Remote::of(&clone)?;
        let base = base::find(event, inputs.base.as_deref(), &clone, &remote)?;
        let request = Request {
            set: Inputs::set(),
            base_results: inputs.base_results,
            head_results: inputs.head_results,
            require_results: inputs.require_results,
            should_have_key: event.without_secrets().is_none(),
            trust: Trust::Untrusted,
            trigger: if matches!(event.kind, Kind::Tag) { Trigger::Tag } else { Trigger::Change },
            ..Request::default()
        };
        let mut report = (self.check)(config, base.revision, request)?;
        report.notes.extend(base.note);
        let lacks_results = report.findings.iter().any(|it| it.rule == rules::INCOMPLETE_RESULTS);
        report.notes.extend(event.without_secrets().filter(|_| lacks_results).map(|whose| {
            format!(
                "GitHub gives no secrets to a run for {whose}, so the evals were not run. To have \
                 the scores compared, push this commit to a branch of the repository yourself."
            )
        }));
        Ok(report)
    }

    /// Writes the log, the annotations, the summary and the outputs.
    fn publish(&self, report: &Report, config: &Path, state: &Path) -> Result<ExitCode> {
        let status = (self.print_report)(report)?;
        (self.print)(annotations::of_report(report).as_bytes())?;
        let summary = markdown::within(runner::SUMMARY_BYTES, report, &rules::help());
        self.warn_if_failed("Could not write the job summary", runner::write_summary(&summary));
        self.warn_if_failed("Could not set the outputs", set_outputs(report));
        self.warn_if_failed(
            "Could not save the JSON report",
            save(report, config, state.join(REPORT_FILE)),
        );
        Ok(status)
    }

    /// Reports an error in the log, the summary and the outputs.
    fn fail(&self, error: &str) -> Result<ExitCode> {
        (self.print)(annotations::of_run(Level::Error, error).as_bytes())?;
        let summary = markdown::of_failure(error);
        self.warn_if_failed("Could not write the job summary", runner::write_summary(&summary));
        self.warn_if_failed("Could not set the outputs", runner::set_output("verdict", "error"));
        Ok((self.exit_with_error)(error))
    }

    fn post(&self, comment: &Comment, pull: &PullRequest) -> Result<()> {
        match comment.post(&Api::from_env()?, pull) {
            Err(error) if api::is_refusal(&error) && pull.is_from_a_fork() => {
                self.log("A fork's token cannot comment. The report is in the job summary.")
            }
            Err(error) if api::is_refusal(&error) => {
                Err(error.context("the job needs the permission `pull-requests: write`"))
            }
            posted => self.log(outcome(posted?)),
        }
    }

    /// Posts the report of a fork's run, whose own token cannot comment.
    fn post_for_fork(&self, run: &WorkflowRun, report: &Path) -> Result<ExitCode> {
        if matches!(run.conclusion.as_deref(), Some("cancelled" | "skipped" | "action_required")) {
            self.log("The run did not finish, so there is nothing to post.")?;
            return Ok(ExitCode::SUCCESS);
        }
        let comment = match fork::read_report(report, run) {
            Ok(report) => Comment::of_report(&report),
            Err(error) => Comment::of_failure(&redacted(&error)),
        };
        let api = Api::from_env()?;
        let pulls = fork::pull_requests(&api, run)?;
        if pulls.is_empty() {
            self.log("The run's commit is the head of no open pull request.")?;
        }
        for pull in &pulls {
            self.log(outcome(comment.post(&api, pull).context("could not comment")?))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn log(&self, line: &str) -> Result<()> {
        (self.print)(format!("{line}\n").as_bytes()).map(drop)
    }

    fn warn_if_failed(&self, what: &str, outcome: Result<()>) {
        if let Err(error) = outcome {
            let warning = format!("{what}. Cause: {}", redacted(&error));
            (self.print)(annotations::of_run(Level::Warning, &warning).as_bytes()).ok();
        }
    }
}

fn set_outputs(report: &Report) -> Result<()> {
    let of_sets = |value: fn(&SetReport) -> Value| match &report.sets[..] {
        [only] => match value(only) {
            Value::String(text) => text,
            Value::Null => String::new(),
            number => number.to_string(),
        },
        sets => {
            let by_name: Map<_, _> =
                sets.iter().map(|set| (set.name.clone(), value(set))).collect();
            Value::from(by_name).to_string()
        }
    };
    runner::set_output("verdict", if report.verdict == Verdict::Pass { "pass" } else { "fail" })?;
    runner::set_output("version", &of_sets(|set| set.version.into()))?;
    runner::set_output("hash", &of_sets(|set| set.hash.as_str().into()))
}

fn save(report: &Report, config: &Path, path: PathBuf) -> Result<()> {
    write::state_folder(&ProjectRoot::at(config)?.repository)?;
    write::atomically(&path, report::to_json(report).as_bytes())?;
    runner::set_output("report", &path.to_string_lossy())
}

fn outcome(posted: Posted) -> &'static str {
    match posted {
        Posted::Created => "Commented on the pull request.",
        Posted::Updated => "Updated the comment on the pull request.",
        Posted::NothingToSay => "There is nothing to comment on.",
        Posted::Outdated => {
            "The pull request has a newer commit, so the comment is left to its run."
        }
    }
}
