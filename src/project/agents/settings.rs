//! The hook in an agent's settings: JSON, perhaps with comments. Text is only ever inserted.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::{Agent, config_option};
use crate::formats::{Lines, Outline, error_at, json};
use crate::project::ProjectRoot;
use crate::text::code;
use crate::text::line_end;

/// The settings with the hook, unless they have it in any form.
pub fn with_hook(file: &str, bytes: &[u8], agent: &Agent, root: &ProjectRoot) -> Result<Vec<u8>> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let mut text = text
        .with_context(|| format!("{} is not in UTF-8. Save it as that.", code(file)))?
        .to_owned();
    if without_comments(&text).trim().is_empty() {
        text += &format!("{{}}{}", line_end(&text));
    }
    let config = config_option(root);
    let settings = json::parse(file, &without_comments(&text))?;
    let hooks = settings.get("hooks").and_then(|hooks| hooks.get(agent.event));
    if hooks.is_some_and(|hooks| hooks.leaves().iter().any(|it| runs_the_hook(it, &config))) {
        return Ok(bytes.to_vec());
    }
    if agent.is_versioned && settings.get("version").is_none() {
        text = add(file, &text, &["version"], json!(1))?;
    }
    // Where heldout is missing or too old, the shell's status would send some agents back to work
    // without end. Of the ways to drop it, this one works in `sh` and in every PowerShell.
    let command = format!("heldout hook{config} ; exit 0");
    Ok(add(file, &text, &["hooks", agent.event], json!([(agent.entry)(&command)]))?.into_bytes())
}

fn runs_the_hook(command: &str, config: &str) -> bool {
    let command = command.replace('"', "");
    let after = command.split_once("heldout hook").map(|(_, after)| after);
    after.is_some_and(|it| {
        if config.is_empty() { !it.contains("--config") } else { it.contains(config) }
    })
}

/// Spaces in place of comments and the byte-order mark, so that every offset stays the same.
fn without_comments(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let (length, is_kept) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find(['\r', '\n']).unwrap_or(rest.len()), false),
            [b'/', b'*', ..] => {
                rest[2..].find("*/").map_or((rest.len(), true), |at| (at + 4, false))
            }
            [b'"', ..] => (json::outline(rest, 0, 0).map_or(rest.len(), |it| it.span.end), true),
            _ => (first.len_utf8(), first != '\u{feff}'),
        };
        let (piece, after) = rest.split_at(length);
        match is_kept {
            true => plain += piece,
            false => plain.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' })),
        }
        rest = after;
    }
    plain
}

/// Puts a value at a path of keys, with the objects on the way to it. If the path is taken, the
/// value is a list of one, and its item joins the list there.
fn add(file: &str, text: &str, path: &[&str], value: Value) -> Result<String> {
    let plain = without_comments(text);
    let top = json::outline(&plain, 0, path.len() + 1).context("the settings are not JSON")?;
    let expect = |node: &Outline, bracket, kind| match plain[node.span.start..].starts_with(bracket)
    {
        true => Ok(()),
        false => {
            let what = node.key.as_ref().map_or("the file".to_owned(), code);
            let place = Lines::new(text).place(node.span.start);
            Err(error_at(file, &place, format!("{what} must be {kind}. Correct it")))
        }
    };
    let mut node = &top;
    for (depth, key) in path.iter().enumerate() {
        expect(node, '{', "an object")?;
        let Some(child) = node.field(key) else {
            let value =
                path[depth + 1..].iter().rev().fold(value, |inner, key| json!({*key: inner}));
            return append(text, &top, node, Some(key), &value);
        };
        node = child;
    }
    expect(node, '[', "a list")?;
    append(text, &top, node, None, &value[0])
}

/// Adds a last member to an object or a list, laid out as the file is.
fn append(
    text: &str,
    top: &Outline,
    into: &Outline,
    key: Option<&str>,
    value: &Value,
) -> Result<String> {
    let indent_at = |offset: usize| {
        let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };
    let has_lines = |node: &Outline| text[node.span.clone()].contains('\n');
    let (last, close) = (into.children.last(), into.span.end - 1);
    // A comment stays on the line of the member that it follows.
    let end = text[..close].trim_end().len();

    let own_line = format!("{}{}", line_end(text), indent_at(into.span.start));
    let (mut before_member, mut member) = (String::new(), value.to_string());
    let mut before_close = &text[end..close];
    if has_lines(into) || last.is_none() && (has_lines(top) || top.children.is_empty()) {
        let step = top.children.first().map(|first| indent_at(first.lead));
        let step = step.filter(|step| !step.is_empty()).unwrap_or("  ");
        before_member = format!("{own_line}{step}");
        member = pretty(value, step)?.replace('\n', &before_member);
        if !before_close.contains('\n') && last.is_none() {
            before_close = &own_line;
        }
    }
    let (comma_at, comma) = last.map_or((end, ""), |last| (last.span.end, ","));
    let key = key.map(|key| format!("\"{key}\": ")).unwrap_or_default();
    let (start, comments, rest) = (&text[..comma_at], &text[comma_at..end], &text[close..]);
    Ok([start, comma, comments, &before_member, &key, &member, before_close, rest].concat())
}

fn pretty(value: &Value, step: &str) -> Result<String> {
    let (mut bytes, formatter) = (Vec::new(), PrettyFormatter::with_indent(step.as_bytes()));
    value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
    Ok(String::from_utf8(bytes)?)
}
