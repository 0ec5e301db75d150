//! Values as JSON and YAML text.

use crate::formats::{Outline, Style, Value, yaml};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// A value as a file has it: the file's text, and the value's outline in that.
pub type Written<'a> = Option<(&'a str, &'a Outline)>;

/// The value on one line.
pub fn inline(value: &Value, syntax: Syntax) -> String {
    let join = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => match (syntax, number.as_str()) {
            (Syntax::Yaml, "NaN") => ".nan".to_owned(),
            (Syntax::Yaml, "Infinity" | "-Infinity") => number.replace("Infinity", ".inf"),
            _ => number.clone(),
        },
        Value::Text(content) => text(content, syntax),
        Value::List(items) => format!("[{}]", join(&mut items.iter().map(|it| inline(it, syntax)))),
        Value::Object(fields) => {
            let field = |(key, value): &(String, Value)| {
                format!("{}: {}", text(key, syntax), inline(value, syntax))
            };
            format!("{{{}}}", join(&mut fields.iter().map(field)))
        }
    }
}

/// Text in quotes, unless every version of YAML reads it as text without them.
pub fn text(text: &str, syntax: Syntax) -> String {
    let is_plain = syntax == Syntax::Yaml
        && text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./'()".contains(c))
        && !yaml::is_keyword(text);
    if is_plain {
        return text.to_owned();
    }
    // JSON allows these unescaped, but YAML and Python's `splitlines` do not.
    let is_unsafe = |c| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    let mut quoted = String::with_capacity(text.len() + 2);
    for c in serde_json::Value::from(text).to_string().chars() {
        match is_unsafe(c) {
            true => quoted.push_str(&format!("\\u{:04x}", c as u32)),
            false => quoted.push(c),
        }
    }
    quoted
}

/// The value as block YAML whose lines, after the first, are indented by `indent`.
///
/// No comment or anchor is kept. A scalar keeps its quoting, since a harness may well read `no`
/// and `"no"` differently.
pub fn block(value: &Value, written: Written, indent: usize) -> String {
    let lines: Vec<_> = match value {
        Value::Object(fields) if !fields.is_empty() => {
            let by_key = written.map(|(_, outline)| outline.by_key()).unwrap_or_default();
            let inner = |key: &str| Some((written?.0, *by_key.get(key)?));
            fields.iter().map(|(key, value)| field(key, value, inner(key), indent)).collect()
        }
        Value::List(items) if !items.is_empty() => {
            let inner =
                |index| written.and_then(|(text, list)| Some((text, list.children.get(index)?)));
            let item = |(index, item)| format!("- {}", block(item, inner(index), indent + 2));
            items.iter().enumerate().map(item).collect()
        }
        scalar => {
            let spelled = original_text(scalar, written).map(str::to_owned);
            return spelled.unwrap_or_else(|| inline(scalar, Syntax::Yaml));
        }
    };
    lines.join(&format!("\n{:indent$}", ""))
}

/// `key: value` in block YAML, for a key at this indent.
pub fn field(key: &str, value: &Value, written: Written, indent: usize) -> String {
    let key = text(key, Syntax::Yaml);
    if value.fields().is_empty() && value.items().is_empty() {
        return format!("{key}: {}", block(value, written, indent));
    }
    let indent = indent + 2;
    format!("{key}:\n{:indent$}{}", "", block(value, written, indent))
}

fn original_text<'a>(scalar: &Value, written: Written<'a>) -> Option<&'a str> {
    let (text, outline) = written?;
    let raw = &text[outline.span.clone()];
    let is_same = match raw.starts_with(['"', '\'']) {
        true => scalar.scalar() == raw.get(1..raw.len() - 1),
        false => !raw.is_empty() && yaml::plain(raw) == *scalar,
    };
    (matches!(outline.style, Style::Scalar) && is_same && !raw.contains(['\r', '\n']))
        .then_some(raw)
}
