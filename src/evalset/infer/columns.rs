//! What the values of each field look like, however deep in a row that field is.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};

use super::vocabulary::Name;
use crate::evalset::read::flat::{FlatRow, Level};
use crate::formats::{ChatRole, Value};

const DEEPEST: usize = 6;
/// Past this many, a row's keys are data and not names.
const MOST_COLUMNS: usize = 500;

pub struct Column<'a> {
    /// As `fields` spells it.
    pub path: String,
    pub names: Vec<Name>,
    pub level: Level,
    /// Each value that is not empty, after the number of its row.
    pub cells: Vec<(usize, &'a Value)>,
    /// Whether it holds texts, numbers, lists of those or chats, and not objects.
    pub is_leaf: bool,
    pub is_chat: bool,
    /// The share of the rows that have it.
    pub coverage: f64,
    /// How many different values it has.
    pub distinct: usize,
    /// The mean number of words in one of its texts. A list of phrases is no prose.
    pub words: f64,
    /// Whether nearly every row has a question of its own in it.
    pub are_questions: bool,
}

impl<'a> Column<'a> {
    /// In the order in which they first appear.
    pub fn all_of(rows: &'a [FlatRow]) -> Vec<Self> {
        let mut found = Found::default();
        for (number, row) in rows.iter().enumerate() {
            for field in &row.fields {
                let path = match field.level {
                    Level::Variable => field.name.clone(),
                    _ => field.path().join("."),
                };
                found.add(path, field.level, number, &field.value);
            }
        }
        found.columns.into_iter().map(|column| column.measured(rows.len())).collect()
    }

    fn measured(mut self, rows: usize) -> Self {
        let hasher = foldhash::fast::FixedState::default();
        let by_row = self.cells.chunk_by(|a, b| a.0 == b.0);
        let of_row = |cells: &[(usize, &Value)]| {
            hasher.hash_one(Vec::from_iter(cells.iter().map(|it| it.1)))
        };
        let values: Vec<_> = by_row.map(of_row).collect();
        self.coverage = values.len() as f64 / rows as f64;
        self.distinct = HashSet::from_iter(&values).len();
        if self.is_leaf {
            let texts = if self.is_chat { values.len() } else { self.texts().count().max(1) };
            self.words = self.texts().map(word_count).sum::<f64>() / texts as f64;
            self.are_questions = self.is_prose()
                && self.is_scalar()
                && 2 * self.distinct > rows
                && self.share(is_question) > 0.7;
        }
        self
    }

    pub fn name(&self) -> &Name {
        &self.names[self.names.len() - 1]
    }

    /// How many rows have it.
    pub fn filled(&self) -> usize {
        self.cells.chunk_by(|a, b| a.0 == b.0).count()
    }

    /// Its texts. Of a chat, those are the user's.
    pub fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.cells.iter().flat_map(|&(_, value)| {
            let said = value.items().iter().filter(|it| it.chat_role() == Some(ChatRole::User));
            let said: Vec<_> =
                said.filter_map(Value::chat_content).flat_map(Value::leaves).collect();
            if said.is_empty() { value.leaves() } else { said }
        })
    }

    /// The share of its texts that pass a test.
    pub fn share(&self, test: impl Fn(&str) -> bool) -> f64 {
        let (all, passed) = self
            .texts()
            .fold((0, 0), |(all, passed), text| (all + 1, passed + u32::from(test(text))));
        f64::from(passed) / f64::from(all.max(1))
    }

    pub fn is_sql(&self) -> bool {
        self.share(|text| {
            let start = text.trim_start_matches([' ', '\n', '(']);
            start.starts_with("SELECT")
                || (start.starts_with("select ") && text.contains(" from "))
                || (start.starts_with("WITH ") && text.contains("SELECT"))
        }) > 0.5
    }

    /// Whether it holds embeddings, as lists or as their text.
    pub fn is_vector(&self) -> bool {
        let is_long_list = |(_, value): &(usize, &Value)| {
            let numbers = value.leaves().into_iter().flat_map(|it| it.split([',', '[', ']']));
            numbers.filter(|it| it.contains('.') && it.trim().parse::<f64>().is_ok()).count() >= 64
        };
        self.is_leaf && self.cells.iter().take(3).all(is_long_list)
    }

    pub fn is_prose(&self) -> bool {
        self.words >= 2.5
    }

    pub fn is_top(&self) -> bool {
        self.names.len() == 1 || (self.level == Level::Metadata && self.names.len() == 2)
    }

    pub fn is_scalar(&self) -> bool {
        !self.path.contains('*') && self.cells.iter().all(|(_, value)| value.scalar().is_some())
    }

    /// Whether it is the field at this path, or a part of it.
    pub fn is_within(&self, path: &str) -> bool {
        self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_within(&other.path) || other.is_within(&self.path)
    }
}

pub fn is_question(text: &str) -> bool {
    text.trim_end_matches([' ', '"', '”', '\'', ',', '\n']).ends_with(['?', '？', '؟'])
}

/// Chinese, Japanese and Thai have no spaces, and about two characters to a word.
fn word_count(text: &str) -> f64 {
    let start = &text[..text.floor_char_boundary(400)];
    let unspaced =
        start.chars().filter(|c| matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}'));
    let spaced = start.split_whitespace().filter(|word| word.chars().any(char::is_alphabetic));
    spaced.count() as f64 + unspaced.count() as f64 / 2.0
}

#[derive(Default)]
struct Found<'a> {
    columns: Vec<Column<'a>>,
    by_path: HashMap<String, usize>,
}

impl<'a> Found<'a> {
    fn add(&mut self, path: String, level: Level, row: usize, value: &'a Value) {
        let is_full = self.columns.len() == MOST_COLUMNS && !self.by_path.contains_key(&path);
        if value.is_empty() || path.is_empty() || is_full {
            return;
        }
        let index = *self.by_path.entry(path.clone()).or_insert_with(|| {
            let names = path.split('.').filter(|step| *step != "*").map(Name::of);
            let mut names: Vec<_> = names.collect();
            names.resize_with(names.len().max(1), || Name::of(""));
            let (path, cells) = (path.clone(), Vec::new());
            let (is_leaf, is_chat, coverage, distinct, words, are_questions) = Default::default();
            self.columns.push(Column {
                path,
                names,
                level,
                cells,
                is_leaf,
                is_chat,
                coverage,
                distinct,
                words,
                are_questions,
            });
            self.columns.len() - 1
        });
        let column = &mut self.columns[index];
        column.cells.push((row, value));
        let items = value.items();
        let is_message = |item: &Value| item.chat_role().is_some() && item.chat_content().is_some();
        let is_chat =
            items.iter().any(is_message) && items.iter().all(|it| it.chat_role().is_some());
        column.is_chat |= is_chat;
        if is_chat || (value.fields().is_empty() && items.iter().all(|it| it.fields().is_empty())) {
            column.is_leaf = true;
        } else if column.names.len() < DEEPEST {
            let in_items = items.iter().flat_map(Value::fields).map(|field| (".*.", field));
            for (step, (key, inner)) in
                in_items.chain(value.fields().iter().map(|field| (".", field)))
            {
                self.add(format!("{path}{step}{key}"), level, row, inner);
            }
        }
    }
}
