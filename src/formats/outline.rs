//! Where the values of a JSON or YAML file are in its text.

use std::ops::Range;
use std::sync::Arc;

use super::value::Value;
use crate::text::Place;

/// A top-level value, and where its parts are.
pub struct Document {
    pub value: Value,
    pub outline: Outline,
}

/// A value as it is written. Offsets count bytes of the decoded text.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The value's name, where it is a field.
    pub key: Option<String>,
    /// Where its key begins, or the dash of a YAML item; else where the value does.
    pub lead: usize,
    pub span: Range<usize>,
    pub style: Style,
    pub children: Vec<Outline>,
}

#[derive(Clone, Debug, Default)]
pub enum Style {
    #[default]
    Scalar,
    /// YAML's `*name`.
    Alias(Arc<Anchor>),
    /// A list or an object in brackets.
    Flow,
    /// A list or an object laid out by indentation.
    Block,
}

/// The value that an alias stands for.
#[derive(Debug)]
pub struct Anchor {
    pub value: Value,
    pub span: Range<usize>,
}

impl Outline {
    /// This value and all that are written inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Outline> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|next| waiting.extend(&next.children)))
    }

    /// The fields, for looking up many: an object may have one for each case.
    pub fn by_key(&self) -> foldhash::HashMap<&str, &Outline> {
        self.children.iter().filter_map(|child| Some((child.key.as_deref()?, child))).collect()
    }

    pub fn field(&self, key: &str) -> Option<&Outline> {
        self.children.iter().find(|child| child.key.as_deref() == Some(key))
    }
}

/// Turns offsets into lines, in time proportional to the distance from the previous offset.
pub struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: u64,
    /// A file with no line feed at all is from a program that ends lines with a carriage return.
    line_end: u8,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
        Self { text: text.as_bytes(), offset: 0, line: 1, line_end }
    }

    pub fn place(&mut self, offset: usize) -> Place {
        let offset = offset.min(self.text.len());
        let between = &self.text[offset.min(self.offset)..offset.max(self.offset)];
        let ends = memchr::memchr_iter(self.line_end, between).count() as u64;
        self.line = if offset < self.offset { self.line - ends } else { self.line + ends };
        self.offset = offset;
        Place::line(self.line)
    }
}

/// The index of a field whose name an earlier one has too.
pub(super) fn repeated_key(fields: &[(String, Value)]) -> Option<usize> {
    if fields.len() <= 16 {
        return (1..fields.len()).find(|&n| fields[..n].iter().any(|(key, _)| *key == fields[n].0));
    }
    let mut seen = foldhash::HashSet::default();
    fields.iter().position(|(key, _)| !seen.insert(key))
}

pub(super) const REPEATED_KEY: &str = "an object here has the same key twice. Keep one of them";
