//! Who must review a change to a file, as GitHub reads CODEOWNERS.

use std::sync::OnceLock;

use globset::GlobMatcher;

use crate::formats::decode;
use crate::repo::{Tree, glob};
use crate::text::paths;

/// From the root of the repository. GitHub reads the first that exists.
const LOCATIONS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Default)]
pub struct CodeOwners {
    /// The CODEOWNERS file, or the place for one.
    pub file: String,
    lines: Vec<Line>,
}

struct Line {
    pattern: String,
    owners: Vec<String>,
    /// Compiled for the first path that may match: a large repository has thousands of lines.
    globs: OnceLock<Vec<GlobMatcher>>,
}

impl CodeOwners {
    /// If the file cannot be read, nothing has an owner.
    pub fn read(tree: &Tree) -> Self {
        let places = LOCATIONS.map(|place| paths::relative(&tree.repository.folder, place));
        let found = places.iter().find_map(|place| tree.get(place));
        let text = found.and_then(|entry| tree.read(entry).ok());
        let file = found.map_or(&places[0], |entry| &entry.name).clone();
        Self::parse(file, &decode(&text.unwrap_or_default()))
    }

    fn parse(file: String, text: &str) -> Self {
        let lines = text.lines().filter_map(|line| {
            let line = line.replace("\\ ", "\0");
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let pattern = words.next()?.replace('\0', " ");
            let owners: Vec<_> = words.collect();
            // GitHub skips a line with negation, a range, or an owner that is not a handle or an email address.
            let valid = !pattern.starts_with('!')
                && !pattern.contains(['[', ']'])
                && owners.iter().all(|owner| owner.contains('@') && !owner.ends_with('@'));
            let owners = owners.into_iter().map(str::to_owned).collect();
            valid.then_some(Line { pattern, owners, globs: OnceLock::new() })
        });
        Self { file, lines: lines.collect() }
    }

    pub fn covers(&self, path: &str) -> bool {
        !self.owners_of(path).is_empty()
    }

    /// The owners of a path from the root. The last line that matches decides.
    pub fn owners_of(&self, path: &str) -> &[String] {
        self.lines.iter().rfind(|line| line.matches(path)).map_or(&[], |line| &line.owners)
    }

    /// The pattern that matches exactly this path from the root.
    pub fn pattern_for(path: &str) -> String {
        format!("/{}", path.replace(' ', "\\ ").replace(['[', ']', '#'], "?"))
    }
}

impl Line {
    fn matches(&self, path: &str) -> bool {
        let mut literals = self.pattern.split(['*', '?', '/', '\\']);
        literals.all(|literal| path.contains(literal))
            && self.globs.get_or_init(|| compile(&self.pattern)).iter().any(|it| it.is_match(path))
    }
}

fn compile(pattern: &str) -> Vec<GlobMatcher> {
    let body = pattern.trim_matches('/').replace('{', "[{]").replace('}', "[}]");
    let anchored = pattern.starts_with('/') || body.contains('/');
    let stem = if anchored { body } else { format!("**/{body}") };
    let as_file = (!pattern.ends_with('/')).then(|| stem.clone());
    // Unlike in .gitignore, `docs/*` does not reach into the folders of `docs`.
    let as_folder = (!pattern.ends_with("/*")).then(|| format!("{stem}/**"));
    let forms = as_file.into_iter().chain(as_folder);
    forms.filter_map(|form| Some(glob(&form).ok()?.compile_matcher())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_on_github() {
        for (text, path, owned) in [
            ("* @a", "deep/down/file", true),
            ("*.jsonl @a # cases", "evals/a.jsonl", true),
            ("*.JSONL @a", "evals/a.jsonl", false),
            ("evals/ @org/team", "app/evals/x/a.jsonl", true),
            ("/evals/ @a", "app/evals/a.jsonl", false),
            ("/evals a@example.com", "evals/x/a.jsonl", true),
            ("evals/* @a", "evals/a.jsonl", true),
            ("evals/* @a", "evals/x/a.jsonl", false),
            ("**/evals @a", "app/evals/a.jsonl", true),
            ("* @a\n/evals/", "evals/a.jsonl", false),
            ("/evals/\n* @a", "evals/a.jsonl", true),
            ("* @a\n!evals/", "evals/a.jsonl", true),
            ("evals/[ab].jsonl @a", "evals/a.jsonl", false),
            ("* nobody", "a", false),
            ("/my\\ evals/ @a", "my evals/a.csv", true),
            ("# * @a", "a", false),
        ] {
            assert_eq!(
                CodeOwners::parse(String::new(), text).covers(path),
                owned,
                "{text} on {path}"
            );
        }
    }
}
