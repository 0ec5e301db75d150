//! The pull request comment. Each policy has one, which is updated in place.

use std::path::Component;

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::api::{Api, retry_requests, unless_refused};
use super::event::PullRequest;
use super::runner::Inputs;
use crate::gate::rules;
use crate::report::{Finding, Report, SetReport, Verdict, markdown};

/// The account of the workflow's own token.
const WORKFLOW_BOT: &str = "github-actions[bot]";

pub struct Comment {
    /// The first line, by which the comment is found again.
    marker: String,
    markdown: String,
    /// If false, it only updates an existing comment.
    is_noteworthy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posted {
    Created,
    Updated,
    NothingToSay,
    /// The pull request has a newer commit, whose run will comment.
    Outdated,
}

#[derive(Deserialize)]
struct IssueComment {
    id: u64,
    body: Option<String>,
    /// Null for a deleted account.
    user: Option<User>,
}

/// The part of the API's pull request that is needed.
#[derive(Deserialize)]
struct CurrentPullRequest {
    head: Commit,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

impl Comment {
    pub fn of_report(report: &Report) -> Self {
        let markdown = markdown::comment(report, &rules::help());
        Self { marker: marker(), markdown, is_noteworthy: is_noteworthy(report) }
    }

    pub fn of_failure(error: &str) -> Self {
        Self { marker: marker(), markdown: markdown::of_failure(error), is_noteworthy: true }
    }

    pub fn post(&self, api: &Api, pull: &PullRequest) -> Result<Posted> {
        retry_requests(|| self.post_once(api, pull))
    }

    fn post_once(&self, api: &Api, pull: &PullRequest) -> Result<Posted> {
        let comments = format!("issues/{}/comments", pull.number);
        let earlier = self.own_comments(api, api.list(&comments, &[])?)?;
        if earlier.is_empty() && !self.is_noteworthy {
            return Ok(Posted::NothingToSay);
        }
        // A token may be allowed to comment and yet not to read the pull request.
        let now = unless_refused(api.send(Method::GET, &format!("pulls/{}", pull.number), None))?;
        if now.is_some_and(|now: CurrentPullRequest| now.head.sha != pull.head.sha) {
            return Ok(Posted::Outdated);
        }
        let body = json!({ "body": self.body(pull) });
        let mut updated = false;
        // Two runs that raced may have left two. Neither may keep an old verdict.
        for comment in earlier {
            let path = format!("issues/comments/{}", comment.id);
            updated |= unless_refused(api.send::<IgnoredAny>(Method::PATCH, &path, Some(&body)))?
                .is_some();
        }
        if updated {
            return Ok(Posted::Updated);
        }
        api.send::<IgnoredAny>(Method::POST, &comments, Some(&body))?;
        Ok(Posted::Created)
    }

    fn body(&self, pull: &PullRequest) -> String {
        let commit: String =
            pull.head.sha.chars().filter(char::is_ascii_hexdigit).take(7).collect();
        let footer = format!(
            "heldout checked commit `{commit}`. Held-out cases are test cases that must stay out of prompts and \
  training data. “Likely” is a 95% confidence interval."
        );
        format!("{}\n{}\n<sub>{footer}</sub>\n", self.marker, self.markdown)
    }

    /// Anyone can paste the marker, so the author has to match too.
    fn own_comments(
        &self,
        api: &Api,
        mut comments: Vec<IssueComment>,
    ) -> Result<Vec<IssueComment>> {
        let is_by = |comment: &IssueComment, login: &str| {
            comment.user.as_ref().is_some_and(|user| user.login == login)
        };
        comments.retain(|comment| {
            comment.body.as_ref().is_some_and(|body| body.starts_with(&self.marker))
        });
        if !comments.iter().all(|comment| is_by(comment, WORKFLOW_BOT)) {
            let login = api.login()?.unwrap_or(WORKFLOW_BOT.to_owned());
            // GraphQL can leave the suffix off an app's name.
            let logins = [WORKFLOW_BOT, &login, &format!("{login}[bot]")];
            comments.retain(|comment| logins.iter().any(|login| is_by(comment, login)));
        }
        Ok(comments)
    }
}

/// Identifies the policy and set. They are hashed, since a path could contain the end of an HTML comment.
fn marker() -> String {
    let config = Inputs::config();
    let parts = config.components().filter(|part| *part != Component::CurDir);
    let parts = parts.map(|part| part.as_os_str().to_string_lossy().into_owned());
    let subject = Vec::from_iter(parts.chain(Inputs::set())).join("/");
    format!("<!-- heldout {} -->", hex::encode(&Sha256::digest(subject)[..8]))
}

/// Whether the report tells a reviewer anything new. A warning that the base has too does not.
fn is_noteworthy(report: &Report) -> bool {
    let is_new = |finding: &Finding| finding.new != Some(false);
    let set_is_noteworthy = |set: &SetReport| {
        !set.comparison.scores.is_empty()
            || set
                .base
                .as_ref()
                .is_none_or(|base| (&base.hash, base.version) != (&set.hash, set.version))
    };
    report.verdict == Verdict::Fail
        || report.findings.iter().any(is_new)
        || report.waived.iter().any(|waived| is_new(&waived.finding))
        || report.sets.iter().any(set_is_noteworthy)
}
