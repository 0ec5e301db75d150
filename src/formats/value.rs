//! The one shape that every file format is read into.

use std::borrow::Cow;
use std::fmt;

/// A JSON-like value that keeps key order and every digit of its numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// The number's shortest decimal text, with no exponent: `1.0` and `1e0` are both `1`.
    /// What is not finite is `NaN`, `Infinity` or `-Infinity`.
    Number(String),
    Text(String),
    List(Vec<Value>),
    Object(Vec<(String, Value)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatRole {
    System,
    User,
    Assistant,
    Tool,
}

impl Value {
    pub fn float(number: f64) -> Self {
        Self::Number(match number {
            f64::INFINITY => "Infinity".to_owned(),
            f64::NEG_INFINITY => "-Infinity".to_owned(),
            // Adding zero turns -0 into 0.
            _ => (number + 0.0).to_string(),
        })
    }

    /// Whether the value is empty. Each format writes that in its own way.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(_) | Self::Number(_) => false,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Object(fields) => fields.iter().all(|(_, value)| value.is_empty()),
        }
    }

    /// A text, number or boolean as text.
    pub fn scalar(&self) -> Option<&str> {
        match self {
            Self::Bool(true) => Some("true"),
            Self::Bool(false) => Some("false"),
            Self::Number(text) | Self::Text(text) => Some(text),
            Self::Null | Self::List(_) | Self::Object(_) => None,
        }
    }

    /// The field with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields().iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// An object's fields; nothing for any other value.
    pub fn fields(&self) -> &[(String, Value)] {
        match self {
            Self::Object(fields) => fields,
            _ => &[],
        }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A list's items, or the values of an object's fields.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.fields().iter().map(|(_, value)| value))
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (items, fields): (&mut [_], &mut [_]) = match self {
            Self::List(items) => (items, &mut []),
            Self::Object(fields) => (&mut [], fields),
            _ => (&mut [], &mut []),
        };
        items.iter_mut().chain(fields.iter_mut().map(|(_, value)| value))
    }

    /// The same lists and objects, with each scalar replaced for which `change` gives a value.
    pub fn map_scalars(&self, change: &impl Fn(&Value) -> Option<Value>) -> Value {
        match self {
            Self::List(items) => {
                Self::List(items.iter().map(|it| it.map_scalars(change)).collect())
            }
            Self::Object(fields) => Self::Object(
                fields.iter().map(|(key, it)| (key.clone(), it.map_scalars(change))).collect(),
            ),
            scalar => change(scalar).unwrap_or_else(|| scalar.clone()),
        }
    }

    /// Who speaks, if the value is a chat message.
    pub fn chat_role(&self) -> Option<ChatRole> {
        let role = self.get("role").or_else(|| self.get("from"))?.scalar()?;
        match role.to_ascii_lowercase().as_str() {
            "system" | "developer" => Some(ChatRole::System),
            "user" | "human" => Some(ChatRole::User),
            "assistant" | "gpt" | "model" => Some(ChatRole::Assistant),
            "tool" | "function" => Some(ChatRole::Tool),
            _ => None,
        }
    }

    /// What a chat message says, or the text of one part of that.
    pub fn chat_content(&self) -> Option<&Value> {
        let of_message = || self.chat_role().and(self.get("content").or_else(|| self.get("value")));
        let is_text_part = || self.get("type").and_then(Value::scalar) == Some("text");
        of_message().or_else(|| self.get("text").filter(|_| is_text_part()))
    }

    /// Every scalar inside the value, in order.
    pub fn leaves(&self) -> Vec<&str> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, v)| v.leaves()).collect(),
            _ => self.scalar().into_iter().collect(),
        }
    }

    /// The value as a person would read it: its scalars, one a line.
    pub fn prose(&self) -> Cow<'_, str> {
        match self.scalar() {
            Some(text) => text.into(),
            None => self.leaves().join("\n").into(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// The value of a number in JSON's grammar. A whole number keeps every digit.
pub(super) fn from_literal(literal: &str) -> Option<Value> {
    let digits = literal.strip_prefix('-').unwrap_or(literal);
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Value::Number(if digits == "0" { digits } else { literal }.to_owned()));
    }
    // A double gives 15 digits back as they were, so most decimals are already at their shortest.
    let is_shortest = literal.len() <= 15
        && !literal.ends_with('0')
        && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_shortest {
        return Some(Value::Number(literal.to_owned()));
    }
    literal.parse().ok().map(Value::float)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    NotANumber,
    /// Such as `1,234`, in a file that does not show what its commas mean.
    AmbiguousComma,
}

impl fmt::Display for NumberError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotANumber => "is not a number",
            Self::AmbiguousComma => {
                "has a comma that may mark decimals or thousands. \
                 Write it with a decimal point, and no thousands separator"
            }
        })
    }
}

/// A number, or a cell that holds one: `0.5`, `0,5`, `1,234.5`, `1.234,5` or `50%`.
/// `decimal_commas` decides `1,234`. It is true where semicolons separate the cells.
pub fn number(value: &Value, decimal_commas: bool) -> Result<f64, NumberError> {
    let (Value::Number(text) | Value::Text(text)) = value else {
        return Err(NumberError::NotANumber);
    };
    let text = text.trim();
    match text.strip_suffix('%') {
        Some(percent) => Ok(parse(percent.trim_end(), decimal_commas)? / 100.0),
        None => parse(text, decimal_commas),
    }
}

fn parse(text: &str, decimal_commas: bool) -> Result<f64, NumberError> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    let plain = match (text.rsplit_once(','), text.rsplit_once('.')) {
        (Some((whole, part)), _) if !part.contains('.') && is_grouped(whole, '.') => {
            format!("{}.{part}", whole.replace('.', ""))
        }
        (_, Some((whole, _))) if is_grouped(whole, ',') => text.replace(',', ""),
        _ if !is_grouped(text, ',') => text.replace(',', "."),
        _ if text.matches(',').count() > 1 => text.replace(',', ""),
        _ if decimal_commas => text.replace(',', "."),
        _ => return Err(NumberError::AmbiguousComma),
    };
    plain.parse().map_err(|_| NumberError::NotANumber)
}

/// Whether the text is a whole number with this separator between its thousands.
fn is_grouped(text: &str, separator: char) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches('-').split_once(separator).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && digits(first)
            && rest.split(separator).all(|group| group.len() == 3 && digits(group))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_become_their_shortest_text() {
        for (literal, shortest) in [
            ("1.0", "1"),
            ("1e0", "1"),
            ("-0", "0"),
            ("-0.0", "0"),
            ("0.250", "0.25"),
            ("1e-7", "0.0000001"),
            ("0.10000000000000001", "0.1"),
            ("9007199254740993", "9007199254740993"),
            ("-Infinity", "-Infinity"),
            ("NaN", "NaN"),
        ] {
            assert_eq!(from_literal(literal), Some(Value::Number(shortest.into())));
        }
    }

    #[test]
    fn commas_are_read_only_where_they_are_clear() {
        let read = |text: &str, decimal_commas| number(&text.into(), decimal_commas);
        assert_eq!(read("0,125", false), Ok(0.125));
        assert_eq!(read("1,234.5", false), Ok(1234.5));
        assert_eq!(read("1.234,5", false), Ok(1234.5));
        assert_eq!(read("1,234,567", false), Ok(1_234_567.0));
        assert_eq!(read("12,5 %", false), Ok(0.125));
        assert_eq!(read("1,234", true), Ok(1.234));
        assert_eq!(read("1,234", false), Err(NumberError::AmbiguousComma));
        assert_eq!(read("1,2,3", true), Err(NumberError::NotANumber));
    }
}
