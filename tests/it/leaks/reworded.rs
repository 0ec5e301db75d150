//! Held-out cases in other words. These tests have no model; `.ci/checks/reworded.sh` has one.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::*;

/// Case 8, which is held out.
const REWORDED: &str =
    "The manuals inside the box are unreadable pulp, since it got soaked before arriving.";

fn example(text: &str) -> String {
    format!("\nTicket: {text}\nQueue: shipping\n")
}

#[test]
fn a_rewording_in_a_changed_file_is_a_warning_that_quotes_nothing() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &example(REWORDED));
    let report = repo.check();
    let finding = report.finds(&["leak-reworded"]).finding("leak-reworded");
    assert_eq!((&finding["case"], &finding["line"]), (&"T-008".into(), &3.into()));
    assert_eq!((&finding["level"], &finding["new"]), (&"warning".into(), &true.into()));
    assert_says(finding, "may be chance");
    assert_eq!(report["scanned"]["rewordings"], "words-alone");
    repo.heldout(&["check"]).exits(0).never_says("pulp");
    let (case, text) = (format!("[-{}-]", ticket(8)), format!("{{+{REWORDED}+}}"));
    repo.heldout(&["check", "--reveal"]).says(&case).says(&text);
}

#[test]
fn only_a_check_leaves_out_the_files_that_did_not_change() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &example(REWORDED)).land().write("notes.md", "Be brief.\n");
    repo.check().finds(&[]);
    repo.report(&["scan"]).finds(&[]);
    repo.report(&["scan", "--reworded"]).finds(&["leak-reworded"]);
    repo.heldout(&["scan", "--reworded"]).says("by words alone").says("heldout model");
    repo.report(&["release", "v1"]).finding("leak-reworded");

    repo.append(PROMPT, "\nBe brief.\n");
    assert_eq!(repo.check().finding("leak-reworded")["new"], false);
}

#[test]
fn init_says_where_a_held_out_case_may_be_reworded() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &example(REWORDED));
    repo.heldout(&["init"]).exits(0).says("1 rewording of held-out cases").never_says("pulp");
}

#[test]
fn a_rewording_does_not_make_a_case_seen() {
    let repo = Repo::adopted();
    repo.append(PROMPT, &example(REWORDED)).commit("Add an example");
    let lock = repo.read("heldout.lock");
    repo.heldout(&["retire", "--leaked"]);
    assert_eq!(repo.read("heldout.lock"), lock);
}

#[test]
fn copies_open_cases_and_files_for_people_get_no_such_warning() {
    let repo =
        Repo::adopted_with(&format!("{POLICY}[scan]\nwarn-only = [\"README.md\"]\n"), &cases());
    repo.write("README.md", example(REWORDED));
    repo.append(
        PROMPT,
        &example("Although just one person works here, April's invoice is listing two seats."),
    );
    repo.append(PROMPT, &example(ticket(12)));
    assert!(repo.check().findings().iter().all(|finding| finding["rule"] != "leak-reworded"));
}

#[test]
fn a_text_on_the_same_subject_is_no_rewording() {
    let repo = Repo::adopted();
    let policy = "Manuals ship inside the box. If a box arrives soaked, we send new manuals. Damage in \
                  transit is covered for a month.\n";
    repo.append(PROMPT, policy).append(PROMPT, &example("The box had no manuals in it at all."));
    repo.check().finds(&[]);
}

#[test]
fn a_damaged_model_is_named_and_does_not_block() {
    let repo = Repo::adopted();
    repo.write("../model/tokenizer.json", "{}").write("../model/onnx/model_quantized.onnx", "x");
    repo.append(PROMPT, &example("Our box came soaked, and now nobody can read the manuals."));
    let ran = Ran::of(repo.command().arg("check").env("HELDOUT_MODEL", repo.outside("model")));
    ran.exits(0).says("by words alone").says("does not match its checksum");
}

/// Answers one request with this text, and gives the request's first line.
fn serve(response: &'static str) -> (String, std::thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        stream.write_all(response.as_bytes()).unwrap();
        request[0].clone()
    });
    (address, server)
}

#[test]
fn a_download_that_fails_leaves_nothing_behind() {
    for (response, cause) in [
        ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nother", "does not match its checksum"),
        ("HTTP/1.1 200 OK\r\ncontent-length: 22972370\r\n\r\ncut", "could not download"),
        ("HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n", "404"),
    ] {
        let (repo, (address, server)) = (Repo::folder(), serve(response));
        let mut command = repo.command();
        command
            .arg("model")
            .env("HELDOUT_MODEL", repo.outside("model"))
            .env("NO_PROXY", "127.0.0.1");
        Ran::of(command.env("HF_ENDPOINT", address)).exits(2).says(cause);
        assert!(
            server.join().unwrap().starts_with("GET /Xenova/all-MiniLM-L6-v2/resolve/751bff37")
        );
        assert!(!repo.outside("model").exists());
    }
}

#[test]
fn a_download_goes_through_the_proxy() {
    let (repo, (proxy, server)) = (Repo::folder(), serve("HTTP/1.1 403 Forbidden\r\n\r\n"));
    let mut command = repo.command();
    command.arg("model").env("HF_ENDPOINT", "https://localhost:1").env("HTTPS_PROXY", proxy);
    Ran::of(command.env_remove("NO_PROXY").env_remove("no_proxy")).exits(2);
    assert!(server.join().unwrap().starts_with("CONNECT localhost:1 "));
}
