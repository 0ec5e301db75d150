//! The one shape that every file format is read into.

use std::borrow::Cow;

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

impl Value {
    pub fn float(number: f64) -> Self {
        Self::Number(match number {
            f64::INFINITY => "Infinity".to_owned(),
            f64::NEG_INFINITY => "-Infinity".to_owned(),
            // Adding zero turns -0 into 0.
            _ => (number + 0.0).to_string(),
        })
    }

    /// Whether the value says nothing: formats disagree on how they spell that.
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
