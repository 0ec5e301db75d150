//! Reads any text as a list of cells: values, each with its key if it has one. A key stands before
//! its value, in the header of a table, or before a whole column.

use std::ops::Range;

use foldhash::HashMap;
use jiff::civil::Date;

use crate::text::{Marks, Token, Tokens};

/// The number of a key or a value that some record has.
pub(super) type Id = u32;
/// In place of a key or a value: it is there, but no record has it.
pub(super) const FOREIGN: Id = Id::MAX - 1;
/// In place of a key or a value: there is none.
pub(super) const NONE: Id = Id::MAX;

const ENDS_A_CELL: Marks = Marks::DELIMITER.and(Marks::LINE).and(Marks::CLOSE).and(ENDS_A_KEY);
const ENDS_A_KEY: Marks = Marks::COLON.and(Marks::ASSIGN);
const DELIMITERS: [u8; 4] = *b",;|\t";

/// What some tokens in a row mean to the records.
#[derive(Clone, Copy)]
struct Term {
    key: Id,
    value: Id,
    is_prefix: bool,
}

const UNKNOWN: Term = Term { key: FOREIGN, value: FOREIGN, is_prefix: false };

/// The keys and values of all the records.
pub(super) struct Vocabulary {
    terms: HashMap<u64, Term>,
    pub keys: usize,
    pub values: usize,
}

fn chain(hash: u64, gap: Marks, next: &Token) -> u64 {
    (hash.rotate_left(23) ^ u64::from(gap.has(ENDS_A_CELL))).wrapping_mul(0x2545_F491_4F6C_DD1D)
        ^ next.hash
}

/// The hash of all the tokens of a text, if it has any. `each` gets that of every shorter start.
#[inline(always)]
fn hash_of(text: &[u8], mut each: impl FnMut(u64)) -> Option<u64> {
    let mut tokens = Tokens::new(text, 0).0;
    let Token { mut hash, mut after, .. } = tokens.next()?;
    for token in tokens {
        each(hash);
        (hash, after) = (chain(hash, after, &token), token.after);
    }
    Some(hash)
}

/// How a spreadsheet may write an ISO date.
fn other_spellings(text: &str) -> Vec<String> {
    const FORMATS: [&str; 5] = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y"];
    const DAY_ZERO: Date = Date::constant(1899, 12, 30);
    let is_shaped = text.len() == 10 && text.as_bytes()[4] == b'-';
    let Some(Ok(date)) = is_shaped.then(|| text.parse::<Date>()) else { return Vec::new() };
    let serial = (date - DAY_ZERO).get_days().to_string();
    FORMATS.iter().map(|format| date.strftime(format).to_string()).chain([serial]).collect()
}

impl Vocabulary {
    pub fn new() -> Self {
        let mut vocabulary = Self { terms: HashMap::default(), keys: 0, values: 0 };
        for missing in ["null", "none", "nan", "na", "n/a"] {
            vocabulary.term(missing).into_iter().for_each(|term| term.value = NONE);
        }
        vocabulary
    }

    fn term(&mut self, text: &str) -> Option<&mut Term> {
        let prefix = |hash| self.terms.entry(hash).or_insert(UNKNOWN).is_prefix = true;
        let hash = hash_of(text.as_bytes(), prefix)?;
        Some(self.terms.entry(hash).or_insert(UNKNOWN))
    }

    pub fn add_key(&mut self, text: &str) -> Id {
        let new = self.keys as Id;
        let Some(term) = self.term(text) else { return NONE };
        term.key = term.key.min(new);
        let key = term.key;
        self.keys += usize::from(key == new);
        key
    }

    pub fn add_value(&mut self, text: &str) -> Id {
        let (new, spellings) = (self.values as Id, other_spellings(text));
        // 2 November and 11 February can be spelled alike, so they are one value.
        let known = spellings.iter().filter_map(|it| self.whole(it.as_bytes())).map(|it| it.value);
        let id = known.fold(new, Id::min);
        let Some(term) = self.term(text).filter(|term| term.value != NONE) else { return NONE };
        term.value = term.value.min(id);
        let value = term.value;
        self.values += usize::from(value == new);
        for spelling in spellings {
            self.term(&spelling).into_iter().for_each(|term| term.value = term.value.min(value));
        }
        value
    }

    pub fn key(&self, text: &[u8]) -> Id {
        self.whole(text).map_or(FOREIGN, |term| term.key)
    }

    #[inline(always)]
    fn get(&self, hash: u64) -> Term {
        self.terms.get(&hash).copied().unwrap_or(UNKNOWN)
    }

    /// The term that all of a text is. None for a text without a token.
    #[inline(always)]
    fn whole(&self, text: &[u8]) -> Option<Term> {
        hash_of(text, |_| ()).map(|hash| self.get(hash))
    }

    /// The longest term that begins with this token, which is widened to cover it.
    #[inline(always)]
    fn longest(&self, token: &mut Token, tokens: &mut Tokens) -> Term {
        let mut best = self.get(token.hash);
        let (mut term, mut hash, mut gap, mut ahead) = (best, token.hash, token.after, *tokens);
        while term.is_prefix
            && let Some(next) = ahead.next()
        {
            (hash, gap) = (chain(hash, gap, &next), next.after);
            term = self.get(hash);
            if term.key != FOREIGN || term.value != FOREIGN {
                (best, *tokens) = (term, ahead);
                (token.bytes.end, token.after, token.is_number) = (next.bytes.end, gap, false);
            }
        }
        best
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub key: Id,
    pub value: Id,
    pub start: u32,
    pub end: u32,
    /// What stands between it and the cell before.
    pub before: Marks,
}

impl Cell {
    pub fn has_known_key(&self) -> bool {
        self.key < FOREIGN
    }

    pub fn starts_a_line(&self) -> bool {
        self.before.has(Marks::LINE)
    }

    /// How strongly it is set apart from the cell before: by a line, and by the end of an item.
    pub fn break_strength(&self) -> u8 {
        let is_item = self.starts_a_line() && self.before.has(Marks::DASH);
        u8::from(self.starts_a_line()) + 2 * u8::from(is_item || self.before.has(Marks::CLOSE))
    }
}

/// Between two rows of a table, and at a blank line.
const NEW_ROW: Marks = Marks::LINE.and(Marks::DASH);

struct Header {
    delimiter: u8,
    keys: Vec<Id>,
}

pub(super) struct Reader<'a> {
    vocabulary: &'a Vocabulary,
    raw: &'a [u8],
    cells: &'a mut Vec<Cell>,
    header: Option<Header>,
    /// The key that waits for its value, and whether a colon or the like said that it is a key.
    key: (Id, bool),
    /// The marks since the last cell.
    before: Marks,
}

impl<'a> Reader<'a> {
    /// `first_line` is that of the file, which may be far before `raw`.
    pub fn read(
        vocabulary: &'a Vocabulary,
        first_line: &[u8],
        raw: &'a [u8],
        cells: &'a mut Vec<Cell>,
    ) {
        cells.clear();
        let header = Header::of(first_line, vocabulary);
        let mut reader =
            Self { vocabulary, raw, cells, header, key: (NONE, false), before: NEW_ROW };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', raw).chain([raw.len()]) {
            if !reader.table_row(start..end) && reader.free_line(start..end) > 1 {
                reader.header = Header::of(&raw[start..end], vocabulary).or(reader.header);
            }
            start = end + 1;
        }
        add_transposed_columns(reader.cells);
        reader.cells.retain(|cell| cell.value != NONE);
    }

    #[inline(always)]
    fn push(&mut self, key: Id, value: Id, bytes: Range<usize>) {
        let (start, end, before) = (bytes.start as u32, bytes.end as u32, self.before);
        self.cells.push(Cell { key, value, start, end, before });
        // A missing value is dropped later, so the next cell takes its marks too.
        self.before = if value == NONE { before } else { Marks::default() };
    }

    /// Reads a line that has as many columns as the header, and is not a header itself.
    fn table_row(&mut self, line: Range<usize>) -> bool {
        let Some(header) = self.header.take() else { return false };
        let (first, before) = (self.cells.len(), std::mem::replace(&mut self.before, NEW_ROW));
        let (mut count, mut names) = (0, 0);
        for_each_column(self.raw, line, header.delimiter, |bytes| {
            let text = &self.raw[bytes.clone()];
            let term = self.vocabulary.whole(text).map(|term| match term.value {
                FOREIGN => self.as_local_number(text).unwrap_or(term),
                _ => term,
            });
            if let (Some(term), Some(key)) = (term, header.keys.get(count)) {
                names += usize::from(term.key != FOREIGN && term.value == FOREIGN);
                self.push(*key, term.value, bytes);
            }
            count += 1;
        });
        let is_row = count == header.keys.len() && names < 2;
        if !is_row {
            self.cells.truncate(first);
        }
        (self.header, self.before) = (Some(header), if is_row { NEW_ROW } else { before });
        is_row
    }

    /// The value of a cell that has a decimal comma, or separators between its thousands.
    #[inline(always)]
    fn as_local_number(&self, text: &[u8]) -> Option<Term> {
        let is_local = |byte: &u8| matches!(byte, b',' | b' ' | 0xA0 | 0xAF);
        text.trim_ascii().iter().any(is_local).then_some(())?;
        (!text.iter().any(u8::is_ascii_alphabetic)).then_some(())?;
        [b',', b'.'].into_iter().find_map(|point| {
            let kept = text.iter().filter(|it| it.is_ascii_digit() || [point, b'-'].contains(it));
            let plain = Vec::from_iter(kept.map(|it| if *it == point { b'.' } else { *it }));
            self.vocabulary.whole(&plain).filter(|term| term.value != FOREIGN)
        })
    }

    /// Reads a line of any other kind. Returns how many keys stand in it as a header's would.
    fn free_line(&mut self, line: Range<usize>) -> usize {
        let (mut tokens, mut gap) = Tokens::new(&self.raw[..line.end], line.start);
        let is_blank = self.raw[line].trim_ascii().is_empty();
        self.before = self.before.and(gap).and(if is_blank { NEW_ROW } else { Marks::LINE });
        gap = gap.and(Marks::LINE);
        let mut names = 0;
        while let Some(mut token) = tokens.next() {
            let term = self.vocabulary.longest(&mut token, &mut tokens);
            let (is_marked, is_value) = (token.after.has(ENDS_A_KEY), term.value != FOREIGN);
            let continues_phrase = !gap.has(ENDS_A_CELL.and(Marks::QUOTE));
            let last = self.cells.last_mut().filter(|it| continues_phrase && it.value == FOREIGN);
            if token.is_number && term.key == FOREIGN && token.after.has(Marks::COLON) {
                // The number of a row, within a column.
            } else if gap.has(Marks::SLASH) && token.after.has(Marks::ASSIGN) {
                self.key = (NONE, false);
            } else if is_marked && (term.key != FOREIGN || !is_value) {
                if last.is_some_and(|words| words.key == NONE) {
                    self.before = self.cells.pop().map_or(self.before, |words| words.before);
                }
                self.key = (term.key, true);
            } else if term.key != FOREIGN && !is_value && !self.key.1 {
                names += 1;
                self.key = (term.key, false);
            } else if is_value || token.is_number || !continues_phrase || self.key.1 {
                let is_whole =
                    !gap.has(Marks::QUOTE) || token.after != Marks::default() || { tokens }
                        .next()
                        .is_none();
                let key = std::mem::replace(&mut self.key, (NONE, false)).0;
                self.push(key, if is_whole { term.value } else { FOREIGN }, token.bytes);
            } else if last.is_none() && self.key.0 == NONE {
                self.push(NONE, FOREIGN, token.bytes);
            }
            gap = token.after;
            // A sign is no bullet.
            let is_signed = gap.has(Marks::DASH) && !gap.has(Marks::LINE);
            self.before = self.before.and(if is_signed { gap.without(Marks::DASH) } else { gap });
        }
        names
    }
}

impl Header {
    fn of(line: &[u8], vocabulary: &Vocabulary) -> Option<Self> {
        let count = |delimiter: &u8| memchr::memchr_iter(*delimiter, line).count();
        let delimiter = DELIMITERS.into_iter().max_by_key(count)?;
        let mut keys = Vec::new();
        for_each_column(line, 0..line.len(), delimiter, |bytes| {
            keys.push(vocabulary.key(&line[bytes]));
        });
        (keys.iter().filter(|key| **key != FOREIGN).count() > 1).then_some(Self { delimiter, keys })
    }
}

#[inline(always)]
fn for_each_column(
    raw: &[u8],
    line: Range<usize>,
    delimiter: u8,
    mut each: impl FnMut(Range<usize>),
) {
    let (mut start, mut is_quoted) = (line.start, false);
    for (at, byte) in (line.start..).zip(&raw[line.clone()]) {
        is_quoted ^= *byte == b'"';
        if *byte == delimiter && !is_quoted {
            each(std::mem::replace(&mut start, at + 1)..at);
        }
    }
    each(start..line.end);
}

/// Where keys each have a list of values, all of one length, adds the rows that those make.
fn add_transposed_columns(cells: &mut Vec<Cell>) {
    let (mut columns, mut start, count) = (Vec::<Range<usize>>::new(), 0, cells.len());
    while start < count {
        let is_item = |cell: &&Cell| cell.key == NONE && !cell.before.has(Marks::CLOSE);
        let column = start..start + 1 + cells[start + 1..count].iter().take_while(is_item).count();
        start = column.end;
        if column.len() > 1 && cells[column.start].has_known_key() {
            let key = cells[column.start].key;
            if columns.iter().any(|it| it.len() != column.len() || cells[it.start].key == key) {
                transpose(&mut columns, cells);
            }
            columns.push(column);
        }
    }
    transpose(&mut columns, cells);
}

fn transpose(columns: &mut Vec<Range<usize>>, cells: &mut Vec<Cell>) {
    if let [first, _, ..] = &columns[..] {
        for row in 0..first.len() {
            // A row is spread over the whole table, so its first value stands for its place.
            let place = cells[first.start + row];
            for column in columns.iter() {
                let before = if column == first { NEW_ROW } else { Marks::DELIMITER };
                let (key, value) = (cells[column.start].key, cells[column.start + row].value);
                cells.push(Cell { key, value, before, ..place });
            }
        }
    }
    columns.clear();
}
