//! Requests to the GitHub API, and when to try again.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use octocrab::Octocrab;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::runner::{required, variable};
use super::token::Token;

/// GitHub gives up on a request after 10 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: u32 = 4;
/// No attempt starts later than this: a comment is not worth holding up a merge for.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_PAGES: u32 = 200;

pub struct Api {
    runtime: Runtime,
    client: Octocrab,
    root: String,
    repository: String,
}

/// A request that did not succeed.
#[derive(Debug)]
pub struct Failure {
    /// None if no answer came.
    status: Option<StatusCode>,
    message: String,
    /// The least wait before trying again. None if trying again cannot help.
    wait: Option<Duration>,
}

impl Api {
    pub fn from_env() -> Result<Self> {
        let token = Token::from_env().context("the input `github-token` is empty")?;
        let root = required("GITHUB_API_URL")?.trim_end_matches('/').to_owned();
        // octocrab sends the token to this host alone. It would put a path before GraphQL's too.
        let host = Url::parse(&root).context("`GITHUB_API_URL` is no address")?.origin();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no cmake")]
        let cryptography = rustls::crypto::ring::default_provider();
        // This fails only if one is installed already.
        cryptography.install_default().ok();
        let client = {
            let _inside = runtime.enter();
            // Unlike octocrab's own client, reqwest honours the proxy variables.
            let http = reqwest::Client::builder().timeout(REQUEST_TIMEOUT).build()?;
            Octocrab::builder()
                .base_uri(host.ascii_serialization())?
                .personal_token(token.secret()?)
                .build_with_reqwest(http)?
        };
        Ok(Self { runtime, client, root, repository: required("GITHUB_REPOSITORY")? })
    }

    /// One request to a path under the repository. It is sent once: see `retrying`.
    pub fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T> {
        Ok(self.request(method, &self.url(path), body)?.0)
    }

    /// Every page of a list under the repository.
    pub fn list<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let page = page.to_string();
            let paging = [("per_page", "100"), ("page", &page)];
            let url = Url::parse_with_params(&self.url(path), query.iter().chain(&paging))?;
            let (page, headers): (Vec<T>, _) = self.request(Method::GET, url.as_str(), None)?;
            items.extend(page);
            if !header(&headers, "link").is_some_and(|link| link.contains("rel=\"next\"")) {
                return Ok(items);
            }
        }
        bail!("GitHub lists more than {MOST_PAGES} pages of `{path}`")
    }

    /// The account that the token acts as, if GitHub will tell. REST tells only a person's.
    pub fn login(&self) -> Result<Option<String>> {
        let ask = |method, url: &str, body, pointer| -> Result<_> {
            let answer = unless_refused(self.request::<Value>(method, url, body))?;
            Ok(answer.and_then(|(answer, _)| Some(answer.pointer(pointer)?.as_str()?.to_owned())))
        };
        let query = json!({ "query": "query { viewer { login } }" });
        match (
            ask(Method::GET, &format!("{}/user", self.root), None, "/login")?,
            variable("GITHUB_GRAPHQL_URL"),
        ) {
            (None, Some(graphql)) => {
                ask(Method::POST, &graphql, Some(&query), "/data/viewer/login")
            }
            (login, _) => Ok(login),
        }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/repos/{}/{path}", self.root, self.repository)
    }

    fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<(T, HeaderMap)> {
        let exchange = async {
            let response = match method {
                Method::POST => self.client._post(url, body).await?,
                Method::PATCH => self.client._patch(url, body).await?,
                _ => self.client._get(url).await?,
            };
            let (status, headers) = (response.status(), response.headers().clone());
            octocrab::Result::Ok((status, headers, self.client.body_to_string(response).await?))
        };
        let (status, headers, text) =
            self.runtime.block_on(exchange).map_err(Failure::unanswered)?;
        if !status.is_success() {
            return Err(Failure::answered(status, &headers, &text).into());
        }
        Ok((serde_json::from_str(&text).context("GitHub's answer has an unknown shape")?, headers))
    }
}

/// Runs a task again after a passing failure. The whole task is repeated, not its last request,
/// so that it can see whether a write whose answer was lost took effect.
pub fn retrying<T>(mut task: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    for attempt in 1..ATTEMPTS {
        let outcome = task();
        let asked = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Failure>()?.wait);
        let backoff = Duration::from_secs(1 << (attempt - 1));
        match asked.map(|asked| asked.max(backoff)) {
            Some(wait) if wait < PATIENCE.saturating_sub(start.elapsed()) => {
                std::thread::sleep(wait)
            }
            _ => return outcome,
        }
    }
    task()
}

/// Whether the token may not do this, or the thing is not there. GitHub blurs the two.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| {
        failure.wait.is_none()
            && matches!(failure.status, Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND))
    })
}

pub fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if is_refusal(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Failure {
    fn unanswered(error: octocrab::Error) -> Self {
        let message = anyhow::Error::new(error).root_cause().to_string();
        Self { status: None, message, wait: Some(Duration::ZERO) }
    }

    fn answered(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        let message = body["message"].as_str().unwrap_or_default().to_owned();
        let seconds = |name| header(headers, name)?.parse().ok().map(Duration::from_secs);
        let until_reset = || {
            header(headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
            Some(
                seconds("x-ratelimit-reset")?
                    .saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?),
            )
        };
        let wait = match status {
            StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
                let is_limit = status != StatusCode::FORBIDDEN || message.contains("rate limit");
                seconds("retry-after")
                    .or_else(until_reset)
                    .or(is_limit.then_some(Duration::from_secs(60)))
            }
            _ => status.is_server_error().then(|| seconds("retry-after").unwrap_or_default()),
        };
        Self { status: Some(status), message, wait }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) if self.message.is_empty() => write!(f, "GitHub answered {status}"),
            Some(status) => write!(f, "GitHub answered {status} ({})", self.message),
            None => write!(f, "GitHub did not answer ({})", self.message),
        }
    }
}

impl std::error::Error for Failure {}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
