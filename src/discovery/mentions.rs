//! Which of a repository's documents its code, its settings or its prompts name by their paths.

use std::collections::BTreeSet;

use super::hints;
use crate::evalset::infer::vocabulary::Name;
use crate::text::paths::{self, folder_of};

/// How a file spells the paths that it uses.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// At the start of a string. A path anywhere else is in a comment or a message.
    Source,
    /// As a value, quoted or not.
    Settings,
    /// Anywhere: a model follows a link in a prompt or a skill.
    Prompt,
    /// Build scripts and manuals name every folder, so only a line about indexing counts.
    Commands,
}

/// Words that show a retrieval system.
const RETRIEVAL: [&str; 7] =
    ["ingest", "embed", "corpus", "vector", "retriev", "bm25", "knowledge"];

/// Whether this source is retrieval code that takes Markdown files by their extension.
pub fn indexes_markdown(source: &str) -> bool {
    ["*.md", "\".md\"", "'.md'"].iter().any(|it| source.contains(it)) && is_about_retrieval(source)
}

/// Whether it looks through a folder. An application that never does indexes only what it is sent.
pub fn lists_files(source: &str) -> bool {
    let source = source.to_ascii_lowercase().replace("global", "");
    let calls = "*.md glob walk listdir readdir read_dir iterdir scandir listfiles getfiles \
                 directoryloader directoryreader";
    calls.split(' ').any(|call| source.contains(call))
}

pub fn speaks_of_a_model(source: &str) -> bool {
    let words = ["prompt", "llm", "model", "train", "tune", "message", "index", "chunk", "upload"];
    let text = source.to_ascii_lowercase().replace("embedded", "");
    words.iter().chain(&RETRIEVAL).any(|word| text.contains(word))
}

/// Whether source has a prompt of its own, or a library for models.
pub fn calls_a_model(source: &str) -> bool {
    let text = source.to_ascii_lowercase().replace(['_', '"', '\''], "");
    let signs = [
        "you are a",
        "systemprompt",
        "systemmessage",
        "role: system",
        "prompttemplate",
        "fewshot",
        "/completions",
    ];
    let libraries = "openai anthropic genai generativeai ollama groq litellm langchain llamaindex \
                     transformers dspy ai-sdk bedrock mistral cohere";
    let is_an_import = |line: &&str| line.contains("import ") || line.contains("require(");
    let mut imports = text.lines().filter(is_an_import);
    signs.iter().any(|sign| text.contains(sign))
        || imports.any(|line| libraries.split(' ').any(|name| line.contains(name)))
}

/// Whether source draws pages, which often offer questions to try.
pub fn is_user_interface(file: &str, source: &str) -> bool {
    let signs = [
        "import streamlit",
        "import gradio",
        "import chainlit",
        "document.getElementBy",
        "document.querySelector",
    ];
    hints::is("tsx jsx vue svelte", file) || signs.iter().any(|sign| source.contains(sign))
}

fn is_about_retrieval(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    RETRIEVAL.iter().any(|word| text.contains(word))
}

/// The folders that hold a file, from its own up to the top, which is "".
pub fn folders_above(file: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(file)), |it| (!it.is_empty()).then(|| folder_of(it)))
}

/// The one of the `known` files and folders that the word at `at` in a file's text is the path of.
pub fn path_at<'k>(
    file: &str,
    syntax: Syntax,
    text: &str,
    at: usize,
    known: &BTreeSet<&'k str>,
) -> Option<&'k str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-*@~".contains(c);
    let before = text[..at].trim_end_matches(is_in_path);
    let after = text[at..].trim_start_matches(is_in_path);
    let word = text[before.len()..text.len() - after.len()].trim_end_matches('.');
    if is_in_a_list_to_leave_out(before) {
        return None;
    }
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let (before, word) = match before.strip_suffix("file:") {
        Some(before) => (before, word.trim_start_matches('/')),
        None if word.starts_with("//") => return None,
        None => (before, word),
    };
    // In Python, backticks are the markup of a docstring.
    let is_markup = before.ends_with('`') && file.ends_with(".py");
    if is_markup || !is_used_as_a_path(syntax, before, word, after) {
        return None;
    }

    let parts = word.trim_start_matches('@').split('/').take_while(|part| !part.contains('*'));
    let parts: Vec<_> = parts.filter(|part| !["", ".", "..", "~"].contains(part)).collect();
    // An absolute path is of some deployment, where the repository is under a folder such as `/app`.
    let skippable = if word.starts_with('/') { parts.len().min(2) } else { parts.len().min(1) };
    // In a prompt, a bare `README.md` is that of whatever project the model is working on.
    let searched = if syntax == Syntax::Prompt && parts.len() == 1 && !word.starts_with('@') {
        1
    } else {
        usize::MAX
    };
    (0..skippable).find_map(|skipped| {
        let path = parts[skipped..].join("/");
        let mut candidates =
            folders_above(file).take(searched).map(|folder| paths::join(folder, &path));
        candidates.find_map(|it| known.get(it.as_str()).copied())
    })
}

/// Whether this text ends within a list such as `EXCLUDES = ["build", `.
fn is_in_a_list_to_leave_out(before: &str) -> bool {
    const LONGEST_LIST: usize = 1000;
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_LIST))..];
    let head =
        near.trim_end_matches(|c: char| c.is_alphanumeric() || " \r\n\t\"',/._-*".contains(c));
    let name = head.trim_end_matches(['[', '(', '{', '=', ':', ' ', '"']);
    let name = name.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    head.ends_with(['[', '{', ':']) && Name::of(name).has("exclude excluded ignore ignored")
}

pub fn is_comment(line: &str) -> bool {
    ["#", "//", "*", "/*"].iter().any(|it| line.trim_start().starts_with(it))
}

/// Whether the string that follows this code is compared with another, or is the name of a thing.
fn is_a_label(code: &str) -> bool {
    let code = code.trim_end();
    let set = code.strip_suffix(['=', ':']).and_then(|it| it.split([',', '(', '{']).next_back());
    let is_named_as_one =
        |name: Name| name.ends_in("name type id") && !name.has("dir folder path file");
    code.ends_with("==") || code.ends_with("!=") || set.map(Name::of).is_some_and(is_named_as_one)
}

fn is_used_as_a_path(syntax: Syntax, before: &str, word: &str, after: &str) -> bool {
    let unquoted = before.strip_suffix(['"', '\'', '`']);
    let is_key = after.trim_start_matches(['"', '\'']).trim_start().starts_with(':');
    match syntax {
        Syntax::Prompt => word.contains(['/', '.']),
        Syntax::Commands => {
            let is_link = unquoted.unwrap_or(before).ends_with('[')
                || before.ends_with('(')
                || word.ends_with("README.md");
            !is_link && is_about_retrieval(&format!("{before} {after}"))
        }
        _ if is_comment(before) => false,
        Syntax::Settings => {
            !is_key
                && (unquoted.is_some()
                    || before.trim_end().ends_with([':', '=', '-', '[', ',', '}']))
        }
        // What follows a variable, as in `f"{root}/docs"`.
        Syntax::Source if before.ends_with('}') => word.starts_with('/'),
        Syntax::Source => unquoted.is_some_and(|code| {
            let is_whole_string = after.starts_with(['"', '\'', '`', '{', '$']);
            let is_lookup = code.ends_with(".get(")
                || code
                    .strip_suffix('[')
                    .is_some_and(|it| it.ends_with(|c: char| c.is_alphanumeric() || c == ']'));
            let is_route = word.rfind('/') == Some(0) && !code.trim_end().ends_with('+');
            let is_only_a_word = is_lookup || is_key || is_a_label(code);
            is_whole_string && !is_route && (word.contains(['/', '.']) || !is_only_a_word)
        }),
    }
}
