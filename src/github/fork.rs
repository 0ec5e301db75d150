//! A fork's own run cannot comment, so a `workflow_run` job posts that run's report for it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::api::{Api, retry_requests};
use super::event::{PullRequest, WorkflowRun};
use crate::report::{self, Command, Report, Verdict};

const MAX_REPORT_MEGABYTES: u64 = 32;

/// The open pull requests whose head the run checked. The event lists none for a fork.
pub fn pull_requests(api: &Api, run: &WorkflowRun) -> Result<Vec<PullRequest>> {
    let source = run.head_repository.as_ref().and_then(|repo| repo.full_name.as_deref());
    let owner = source.and_then(|name| Some(name.split_once('/')?.0));
    let head =
        owner.zip(run.head_branch.as_ref()).map(|(owner, branch)| format!("{owner}:{branch}"));
    let mut query = vec![("state", "open")];
    query.extend(head.as_deref().map(|head| ("head", head)));
    let mut pulls: Vec<PullRequest> = retry_requests(|| api.list("pulls", &query))?;
    // Anyone can push another's commit to a fork, so the commit alone does not tell whose it is.
    pulls.retain(|pull| pull.head.sha == run.head_sha && pull.head.repository() == source);
    Ok(pulls)
}

/// Reads the report of a fork's run. The fork wrote it, so the run's result comes from GitHub.
pub fn read_report(path: &Path, run: &WorkflowRun) -> Result<Report> {
    let is_file = fs_err::symlink_metadata(path).is_ok_and(|found| found.is_file());
    ensure!(is_file, "The run left no report. Its log says why.");
    let mut json = Vec::new();
    let limit = MAX_REPORT_MEGABYTES << 20;
    fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut json)?;
    ensure!(
        json.len() as u64 <= limit,
        "The run's report is over {MAX_REPORT_MEGABYTES} MB. See its job summary."
    );
    // serde's message would quote the file.
    let mut report: Report = serde_json::from_slice(&json)
        .map_err(|error| anyhow!("it does not parse at line {}", error.line()))
        .context("The run's report is not one that this version of heldout writes")?;
    ensure!(
        report.format == report::FORMAT && report.command == Command::Check,
        "The run's report is not one that this version of the action writes. Use one version in both workflows."
    );
    ensure!(
        report.verdict == Verdict::Fail || run.conclusion.as_deref() == Some("success"),
        "The run failed, though its report says that the check passed. Its log says why."
    );
    report.notes.push(
        "This was posted from the report of a run on the pull request's own code.".to_owned(),
    );
    Ok(report)
}
