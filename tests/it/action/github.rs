//! A stand-in for GitHub on loopback: the comments API with its state, and git over HTTP.

use std::io::{Cursor, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub const REPOSITORY: &str = "team/app";
pub const BOT: &str = "github-actions[bot]";
pub const TOKEN: &str = "ghs_not-a-real-token";
/// `x-access-token:` and the token, in Base64.
pub const BASIC: &str = "eC1hY2Nlc3MtdG9rZW46Z2hzX25vdC1hLXJlYWwtdG9rZW4=";

type Answer = Response<Cursor<Vec<u8>>>;

pub struct GitHub {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

#[derive(Default)]
pub struct State {
    pub comments: Vec<Value>,
    pub pulls: Vec<Value>,
    /// "METHOD target" of each request.
    pub requests: Vec<String>,
    /// As for a fork's pull request.
    pub read_only: bool,
    /// Who the token is, if it is not the workflow's.
    pub login: Option<&'static str>,
    /// Each spoils the first request that it matches.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Default)]
pub struct Fault {
    pub method: &'static str,
    pub status: u16,
    pub header: Option<(&'static str, &'static str)>,
    pub message: &'static str,
    /// The request is carried out, and only its answer is lost.
    pub takes_effect: bool,
}

impl GitHub {
    /// `repositories` holds the bare repository `team/app`.
    pub fn serving(repositories: &Path) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State::default()));
        let url = format!("http://{}", server.server_addr());
        let (listener, shared, root) = (server.clone(), state.clone(), repositories.to_owned());
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let answer = shared.lock().unwrap().answer(&mut request, &root);
                request.respond(answer).ok();
            }
        });
        Self { url, state, server }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.state().comments.iter().map(|c| c["body"].as_str().unwrap().to_owned()).collect()
    }

    pub fn only_comment(&self) -> String {
        let bodies = self.bodies();
        assert_eq!(bodies.len(), 1, "{bodies:#?}");
        bodies[0].clone()
    }

    pub fn count_requests(&self, part: &str) -> usize {
        self.state().requests.iter().filter(|request| request.contains(part)).count()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    pub fn add_comment(&mut self, number: u64, login: Option<&str>, body: &str) -> Value {
        let user = login.map(|login| json!({ "login": login }));
        let id = self.comments.last().map_or(1, |last| last["id"].as_u64().unwrap() + 1);
        let comment = json!({ "id": id, "number": number, "user": user, "body": body });
        self.comments.push(comment.clone());
        comment
    }

    fn answer(&mut self, request: &mut Request, root: &Path) -> Answer {
        let mut body = Vec::new();
        request.as_reader().read_to_end(&mut body).unwrap();
        let method = request.method().as_str();
        self.requests.push(format!("{method} {}", request.url()));
        // A proxy is sent the whole address.
        let target = match request.url().strip_prefix("http://") {
            Some(address) => &address[address.find('/').unwrap()..],
            None => request.url(),
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let credentials = header(request, "Authorization");
        let Some(path) = path.strip_prefix("/api/") else {
            return match credentials == format!("Basic {BASIC}") {
                true => git_backend(request, root, path, query, &body),
                false => error(401, "Bad credentials"),
            };
        };
        if credentials != format!("Bearer {TOKEN}") {
            return error(401, "Bad credentials");
        }
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let Some(at) = self.faults.iter().position(|fault| fault.method == method) else {
            return self.api(method, path, query, &body);
        };
        let fault = self.faults.remove(at);
        if fault.takes_effect {
            drop(self.api(method, path, query, &body));
        }
        let header = fault.header.map(|(name, value)| Header::from_bytes(name, value).unwrap());
        header.into_iter().fold(error(fault.status, fault.message), Response::with_header)
    }

    fn api(&mut self, method: &str, path: &str, query: &str, body: &Value) -> Answer {
        let login = self.login.unwrap_or(BOT);
        let refused = error(403, "Resource not accessible by integration");
        let text = body["body"].as_str().unwrap_or_default();
        match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["v3", "user"]) if login.ends_with("[bot]") => refused,
            ("GET", ["v3", "user"]) => reply(200, &json!({ "login": login })),
            ("POST", ["graphql"]) => {
                reply(200, &json!({ "data": { "viewer": { "login": login } } }))
            }
            ("POST" | "PATCH", _) if self.read_only => refused,
            ("POST" | "PATCH", _) if text.is_empty() || text.len() > 65_536 => {
                error(422, "Validation Failed")
            }
            (_, ["v3", "repos", "team", "app", route @ ..]) => match (method, route) {
                ("GET", ["pulls"]) => page(self.pulls.iter(), query),
                ("GET", ["pulls", number]) => {
                    let pull = self.pulls.iter().find(|pull| is(&pull["number"], number));
                    pull.map_or(error(404, "Not Found"), |pull| reply(200, pull))
                }
                ("GET", ["issues", number, "comments"]) => {
                    page(self.comments.iter().filter(|c| is(&c["number"], number)), query)
                }
                ("POST", ["issues", number, "comments"]) => {
                    reply(201, &self.add_comment(number.parse().unwrap(), Some(login), text))
                }
                ("PATCH", ["issues", "comments", id]) => {
                    let comment = self.comments.iter_mut().find(|c| is(&c["id"], id)).unwrap();
                    comment["body"] = text.into();
                    reply(200, comment)
                }
                _ => error(404, "Not Found"),
            },
            _ => error(404, "Not Found"),
        }
    }
}

fn is(number: &Value, digits: &str) -> bool {
    number.as_u64() == digits.parse().ok()
}

fn page<'a>(items: impl Iterator<Item = &'a Value>, query: &str) -> Answer {
    let number =
        |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse().ok());
    let (size, page): (usize, usize) =
        (number("per_page=").unwrap_or(30), number("page=").unwrap_or(1));
    let mut rest = items.skip(size * (page - 1)).cloned();
    let answer = reply(200, &rest.by_ref().take(size).collect());
    let link = format!("<?per_page={size}&page={}>; rel=\"next\"", page + 1);
    match rest.next() {
        Some(_) => answer.with_header(Header::from_bytes("Link", link).unwrap()),
        None => answer,
    }
}

fn git_backend(request: &Request, root: &Path, path: &str, query: &str, body: &[u8]) -> Answer {
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("GIT_PROTOCOL", header(request, "Git-Protocol"))
        .env("REQUEST_METHOD", request.method().as_str())
        .env("PATH_INFO", path)
        .env("QUERY_STRING", query)
        .env("CONTENT_TYPE", header(request, "Content-Type"))
        .env("HTTP_CONTENT_ENCODING", header(request, "Content-Encoding"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    backend.stdin.take().unwrap().write_all(body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let headers = std::str::from_utf8(&output[..end]).unwrap().lines();
    headers
        .map(|line| line.parse::<Header>().unwrap())
        .fold(Response::from_data(&output[end + 4..]), Response::with_header)
}

fn header(request: &Request, name: &'static str) -> String {
    let found = request.headers().iter().find(|header| header.field.equiv(name));
    found.map(|header| header.value.to_string()).unwrap_or_default()
}

fn reply(status: u16, body: &Value) -> Answer {
    Response::from_string(body.to_string()).with_status_code(status)
}

fn error(status: u16, message: &str) -> Answer {
    reply(status, &json!({ "message": message }))
}
