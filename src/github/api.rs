//! Requests to the GitHub API, and when to try again.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use octocrab::Octocrab;
use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::runner::{Token, required, variable};

/// GitHub gives up on a request after 10 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: u32 = 4;
/// No attempt starts later than this: a comment should not delay a merge.
const RETRY_DEADLINE: Duration = Duration::from_secs(120);
const MAX_PAGES: u32 = 200;

pub struct Api {
    runtime: Runtime,
    client: Octocrab,
    root: String,
    repository: String,
}

/// A request that did not succeed.
#[derive(Debug)]
pub struct Failure {
    /// None if there was no response.
    status: Option<StatusCode>,
    message: String,
    /// The minimum wait before trying again. None if trying again cannot help.
    wait: Option<Duration>,
}

/// An HTTP client, and the runtime to call it on. Unlike octocrab's own, it honours the proxy variables.
pub fn http(set_up: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<(Runtime, Client)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no cmake")]
    let cryptography = rustls::crypto::ring::default_provider();
    // This fails only if one is installed already.
    cryptography.install_default().ok();
    Ok((runtime, set_up(Client::builder()).build()?))
}

impl Api {
    pub fn from_env() -> Result<Self> {
        let token = Token::from_env().context("the input `github-token` is empty")?;
        let root = required("GITHUB_API_URL")?.trim_end_matches('/').to_owned();
        // octocrab sends the token to this host alone. A base path would also be added to GraphQL's URL.
        let host = Url::parse(&root).context("`GITHUB_API_URL` is not a valid URL")?.origin();
        let (runtime, http) = http(|client| client.timeout(REQUEST_TIMEOUT))?;
        let client = {
            let _inside = runtime.enter();

            Octocrab::builder()
                .base_uri(host.ascii_serialization())?
                .personal_token(token.secret()?)
                .build_with_reqwest(http)?
        };
        Ok(Self { runtime, client, root, repository: required("GITHUB_REPOSITORY")? })
    }

    /// One request to a path under the repository. It is sent once: see [`retry_requests`].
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
        for page in 1..=MAX_PAGES {
            let page = page.to_string();
            let paging = [("per_page", "100"), ("page", &page)];
            let url = Url::parse_with_params(&self.url(path), query.iter().chain(&paging))?;
            let (page, headers): (Vec<T>, _) = self.request(Method::GET, url.as_str(), None)?;
            items.extend(page);
            if !header(&headers, "link").is_some_and(|link| link.contains("rel=\"next\"")) {
                return Ok(items);
            }
        }
        bail!("GitHub lists more than {MAX_PAGES} pages of `{path}`")
    }

    /// The account that the token acts as, if GitHub reports it. REST does so only for users.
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
            self.runtime.block_on(exchange).map_err(Failure::no_response)?;
        if !status.is_success() {
            return Err(Failure::of_response(status, &headers, &text).into());
        }
        Ok((
            serde_json::from_str(&text).context("GitHub's response has an unexpected format")?,
            headers,
        ))
    }
}

/// Runs a task up to `attempts` times. `delay` gets each error and the exponential backoff, and
/// returns how long to wait, or None to give up.
pub fn retry<T>(
    attempts: u32,
    mut task: impl FnMut() -> Result<T>,
    delay: impl Fn(&anyhow::Error, Duration) -> Option<Duration>,
) -> Result<T> {
    for attempt in 1..attempts {
        let outcome = task();
        let backoff = Duration::from_secs(1 << (attempt - 1));
        match outcome.as_ref().err().and_then(|error| delay(error, backoff)) {
            Some(wait) => std::thread::sleep(wait),
            None => return outcome,
        }
    }
    task()
}

/// Retries after a temporary API failure. The whole task is repeated, not only its last request,
/// so that it can see whether a write took effect although its response was lost.
pub fn retry_requests<T>(task: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    retry(ATTEMPTS, task, |error, backoff| {
        let wait = error.downcast_ref::<Failure>()?.wait?.max(backoff);
        (wait < RETRY_DEADLINE.saturating_sub(start.elapsed())).then_some(wait)
    })
}

/// Whether the token may not do this, or the resource does not exist. GitHub may answer 404 for both.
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
    fn no_response(error: octocrab::Error) -> Self {
        let message = anyhow::Error::new(error).root_cause().to_string();
        Self { status: None, message, wait: Some(Duration::ZERO) }
    }

    fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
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
