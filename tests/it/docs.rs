//! The commands and snippets in the README and the docs.

#![cfg(unix)]

use std::path::{Path, PathBuf};

use clap::Parser;

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages =
        docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)));
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_policy_is_valid() {
    let mut checked = 0;
    for (path, page) in pages() {
        for block in
            blocks(&page, "toml").into_iter().filter(|block| !block.contains("\nformat = "))
        {
            // A fragment is completed by the least that a set needs.
            let set = block.split("[sets.").nth(1).and_then(|rest| rest.split(['.', ']']).next());
            let missing = set.filter(|_| !block.contains("cases = "));
            let whole =
                missing.map(|set| format!("[sets.{set}]\ncases = \"a\"\n")).unwrap_or_default()
                    + block;
            let name = path.to_string_lossy();
            heldout::gate::validate(&name, &heldout::policy::Policy::parse(&name, &whole).unwrap())
                .unwrap();
            checked += 1;
        }
    }
    assert!(checked > 5);
}

#[test]
fn every_command_has_options_that_exist() {
    use clap::error::ErrorKind::{InvalidSubcommand, UnknownArgument};
    let mut checked = 0;
    for (path, page) in pages() {
        let spans = page.split('`').skip(1).step_by(2).flat_map(str::lines);
        for command in spans.map(str::trim).filter(|span| {
            span.strip_prefix("heldout ").is_some_and(|rest| rest.starts_with(char::is_lowercase))
        }) {
            let words = command
                .split_whitespace()
                .take_while(|word| !word.starts_with(['|', '>', '#', '[', '&', ';', '\\']));
            let kind = heldout::cli::Cli::try_parse_from(words).err().map(|error| error.kind());
            assert!(
                !matches!(kind, Some(InvalidSubcommand | UnknownArgument)),
                "{}: {command}",
                path.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 50);
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (path, page) in pages() {
        for link in page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            if link.contains("://") {
                continue;
            }
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            let is_it = |line: &str| {
                let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                line.starts_with('#') && words.replace(['`', '\'', ',', ':', '.'], "") == heading
            };
            let has_heading = || std::fs::read_to_string(&target).unwrap().lines().any(is_it);
            assert!(heading.is_empty() || has_heading(), "{}: {link}", path.display());
        }
    }
}

#[test]
fn the_readmes_comment_is_the_one_that_the_demo_makes() {
    let mut demo = isolated("bash", root());
    let ran = Ran::of(demo.arg("examples/demo.sh").env("HELDOUT", env!("CARGO_BIN_EXE_heldout")));
    ran.exits(0).says("error[leak-exact]").says("error[version-not-bumped]");
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let quoted: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("> ")).collect();
    assert!(quoted.len() >= 4);
    for line in quoted {
        ran.says(line);
    }
}

#[test]
fn the_walk_through_of_adoption_runs_as_it_is_written() {
    let repo = Repo::empty();
    let example = root().join("examples/router");
    for file in ["route.awk", "evals/grade.awk", "evals/cases.tsv", "prompts/system.md"] {
        repo.write(file, std::fs::read(example.join(file)).unwrap());
    }
    let fresh: String = (0..4).map(|n| format!("F-10{n}\t{}\tbilling\n", invented(n))).collect();
    std::fs::write(repo.outside("fresh.tsv"), format!("id\tinput\texpected\n{fresh}")).unwrap();
    repo.commit("An app with evals");

    let page = std::fs::read_to_string(root().join("docs/adopting.md")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_heldout")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let run_line =
        blocks(&page, "toml")[0].lines().find(|line| line.starts_with("run = ")).unwrap();
    for (number, block) in blocks(&page, "sh").into_iter().enumerate() {
        Ran::of(isolated("sh", &repo.root()).args(["-ec", block]).env("PATH", &path)).exits(0);
        if number == 0 {
            repo.replace("heldout.toml", "# run = ", &format!("{run_line}\n# "))
                .commit("Say how to run");
        }
    }
    assert!(repo.read("heldout.lock").contains("release = \"v1.0\", passed = true"));
}
