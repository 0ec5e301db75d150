//! Reads any text as a list of cells: values, each with its key if it has one. A key stands before
//! its value, in the header of a table, or before a whole column.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use jiff::civil::Date;

use super::lines::{Layout, Lines, NOT_PLAIN, bytes_of, commonest_delimiter};
use super::sieved::Sieved;
use crate::leaks::matcher::seeds::MIX;
use crate::text::blocks::{MASK, Ones, first_bits, with_run};
use crate::text::{Marks, Token, Tokens};

/// The number of a key or a value that some record has.
pub(super) type Id = u32;
/// In place of a key or a value: it is there, but no record has it.
pub(super) const FOREIGN: Id = Id::MAX - 1;
/// In place of a key or a value: there is none.
pub(super) const NONE: Id = Id::MAX;

const ENDS_A_CELL: Marks = Marks::DELIMITER.and(Marks::LINE).and(Marks::CLOSE).and(ENDS_A_KEY);
const ENDS_A_KEY: Marks = Marks::COLON.and(Marks::ASSIGN);

/// What some tokens in a row mean to the records.
#[derive(Clone, Copy)]
struct Term {
    key: Id,
    value: Id,
    is_prefix: bool,
}

const UNKNOWN: Term = Term { key: FOREIGN, value: FOREIGN, is_prefix: false };

/// For a column without a token.
const BLANK: Term = Term { key: NONE, value: NONE, is_prefix: false };

/// The keys and values of all the records.
pub(super) struct Vocabulary {
    terms: Sieved<Term>,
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
        let mut vocabulary = Self { terms: Sieved::default(), keys: 0, values: 0 };
        for missing in ["null", "none", "nan", "na", "n/a"] {
            vocabulary.term(missing).into_iter().for_each(|term| term.value = NONE);
        }
        vocabulary
    }

    fn term(&mut self, text: &str) -> Option<&mut Term> {
        let prefix = |hash| self.terms.get_or_insert(hash, UNKNOWN).is_prefix = true;
        let hash = hash_of(text.as_bytes(), prefix)?;
        Some(self.terms.get_or_insert(hash, UNKNOWN))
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
        *self.terms.get(hash).unwrap_or(&UNKNOWN)
    }

    /// The term that all of a text is. None for a text without a token.
    #[inline(always)]
    fn whole(&self, text: &[u8]) -> Option<Term> {
        hash_of(text, |_| ()).map(|hash| self.get(hash))
    }

    /// The same for a cell of a table.
    fn of_cell(&self, text: &[u8]) -> Term {
        self.whole(text).map_or(BLANK, |term| match term.value {
            FOREIGN => self.as_local_number(text).unwrap_or(term),
            _ => term,
        })
    }

    /// The term of a text that is one token and nothing else, but for a sign or a decimal comma.
    #[inline(never)]
    fn of_token(&self, text: &[u8]) -> Term {
        let is_all = |it: &Token| it.bytes == (usize::from(text[0] == b'-')..text.len());
        let token = Tokens::new(text, 0).0.next().filter(is_all);
        token.map(|it| self.get(it.hash)).or_else(|| self.as_local_number(text)).unwrap_or(BLANK)
    }

    /// The value of a cell that has a decimal comma, or separators between its thousands.
    fn as_local_number(&self, text: &[u8]) -> Option<Term> {
        let is_local = |byte: &u8| matches!(byte, b',' | b' ' | 0xA0 | 0xAF);
        text.trim_ascii().iter().any(is_local).then_some(())?;
        (!text.iter().any(u8::is_ascii_alphabetic)).then_some(())?;
        [b',', b'.'].into_iter().find_map(|point| {
            let kept = text.iter().filter(|it| it.is_ascii_digit() || [point, b'-'].contains(it));
            let plain = Vec::from_iter(kept.map(|it| if *it == point { b'.' } else { *it }));
            self.whole(&plain).filter(|term| term.value != FOREIGN)
        })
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

/// The bytes of a short cell, filled up with line ends, which no cell has.
type Spelling = [u64; 3];

/// The terms of recent cells that are not plain. Most such columns have few different values.
#[derive(Default)]
struct Recent(Vec<(Spelling, Term)>);

impl Recent {
    const BITS: u32 = 10;
    const FILLER: u64 = u64::from_le_bytes([b'\n'; 8]);

    #[inline(never)]
    fn term(&mut self, vocabulary: &Vocabulary, raw: &[u8], bytes: Range<usize>) -> Term {
        let text = &raw[bytes.clone()];
        if text.len() > size_of::<Spelling>() {
            return vocabulary.of_cell(text);
        }
        let spelling = with_run(&raw[bytes.start..], |run: &[u8; size_of::<Spelling>()]| {
            std::array::from_fn(|at| {
                let inside = first_bits(8 * text.len().saturating_sub(8 * at));
                u64::from_le_bytes(run.as_chunks().0[at]) & inside | Self::FILLER & !inside
            })
        });
        let hash = spelling.iter().fold(0, |hash, word| (hash ^ word).wrapping_mul(MIX));
        if self.0.is_empty() {
            self.0.resize(1 << Self::BITS, ([Self::FILLER; _], BLANK));
        }
        let (seen, term) = &mut self.0[(hash >> (u64::BITS - Self::BITS)) as usize];
        if *seen != spelling {
            (*seen, *term) = (spelling, vocabulary.of_cell(text));
        }
        *term
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub key: Id,
    pub value: Id,
    pub start: u32,
    /// Two bytes, so that a cell has sixteen. No value of a record is longer.
    length: u16,
    /// What stands between it and the cell before.
    pub before: Marks,
}

impl Cell {
    pub fn has_known_key(&self) -> bool {
        self.key < FOREIGN
    }

    /// Whether it has a record's value, without a record's key.
    pub fn is_bare(&self) -> bool {
        (self.value != FOREIGN) & !self.has_known_key()
    }

    pub fn end(&self) -> usize {
        self.start as usize + usize::from(self.length)
    }

    #[inline(always)]
    fn new(key: Id, value: Id, bytes: Range<usize>, before: Marks) -> Self {
        let length = bytes.len().min(u16::MAX.into()) as u16;
        Self { key, value, start: bytes.start as u32, length, before }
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

/// How many bytes tell the delimiter of a table without a header.
const SAMPLE: usize = 256;

struct Header {
    delimiter: u8,
    keys: Vec<Id>,
}

pub(super) struct Reader<'a> {
    vocabulary: &'a Vocabulary,
    raw: &'a [u8],
    cells: &'a mut Vec<Cell>,
    recent: Recent,
    /// The key that waits for its value, and whether a colon or the like said that it is a key.
    key: (Id, bool),
    /// The marks since the last cell.
    before: Marks,
    /// At most how many keys have a list of values, and whether a value is missing. These spare
    /// passes over the cells.
    lists: usize,
    has_missing: bool,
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
        let (recent, lists, has_missing) = Default::default();
        let (key, before) = ((NONE, false), NEW_ROW);
        let mut reader = Self { vocabulary, raw, cells, recent, key, before, lists, has_missing };
        reader.lines(first_line);
        if reader.lists > 1 {
            add_transposed_columns(reader.cells);
        }
        if reader.has_missing {
            reader.cells.retain(|cell| cell.value != NONE);
        }
    }

    fn lines(&mut self, first_line: &[u8]) {
        let mut header = Header::of(first_line, self.vocabulary);
        let (mut lines, mut terms, mut start) = (Lines::default(), Vec::new(), 0);
        // The first line is not given for a text that is all of its file.
        let sample = if first_line.is_empty() { self.raw } else { first_line };
        let usual = commonest_delimiter(&sample[..sample.len().min(SAMPLE)]);
        let layout_of = |header: &Option<Header>| Layout {
            delimiter: header.as_ref().map_or(usual, |it| it.delimiter),
            columns: header.as_ref().map(|it| it.keys.len()),
        };
        while start <= self.raw.len() {
            let layout = layout_of(&header);
            lines.read(self.raw, start, layout);
            self.look_up(&lines, header.is_some(), &mut terms);
            for (line, numbers) in lines.lines.iter().cloned() {
                let (columns, terms) = (&lines.columns[numbers.clone()], &terms[numbers]);
                start = line.end + 1;
                let is_row = match &header {
                    _ if columns.is_empty() => false,
                    Some(header) => self.table_row(&header.keys, columns, terms),
                    None => self.bare_row(columns, terms),
                };
                if !is_row && self.free_line(line.clone()) > 1 {
                    header = Header::of(&self.raw[line], self.vocabulary).or(header);
                    if layout_of(&header) != layout {
                        break;
                    }
                }
            }
        }
    }

    /// Finds the term of each column.
    #[inline(never)]
    fn look_up(&mut self, lines: &Lines, has_header: bool, terms: &mut Vec<Term>) {
        let Self { vocabulary, raw, .. } = *self;
        terms.clear();
        terms.resize(lines.hashes.len(), UNKNOWN);
        let groups = lines.hashes.chunks(MASK).zip(lines.columns.chunks(MASK));
        let groups = groups.zip(terms.chunks_mut(MASK));
        dispatch!(Level::new(), _ => for ((hashes, columns), terms) in groups {
            // Whether a number is some record's cannot be predicted, so no branch asks that.
            let is_due = |hash: u64| vocabulary.terms.may_have(hash) | (hash == NOT_PLAIN);
            let due = hashes.iter().rfold(0, |bits, hash| bits << 1 | u64::from(is_due(*hash)));
            for at in Ones(due) {
                let (term, bytes) = (&mut terms[at], || bytes_of(&columns[at]));
                match hashes[at] {
                    NOT_PLAIN if has_header => *term = self.recent.term(vocabulary, raw, bytes()),
                    NOT_PLAIN => *term = vocabulary.of_token(&raw[bytes()]),
                    hash => *term = *vocabulary.terms.get_likely(hash).unwrap_or(&UNKNOWN),
                }
            }
        });
    }

    #[inline(always)]
    fn push(&mut self, key: Id, value: Id, bytes: Range<usize>) {
        self.lists +=
            usize::from(key == NONE && self.cells.last().is_some_and(Cell::has_known_key));
        self.cells.push(Cell::new(key, value, bytes, self.before));
        self.has_missing |= value == NONE;
        // A missing value is dropped later, so the next cell takes its marks too.
        self.before = if value == NONE { self.before } else { Marks::default() };
    }

    /// Reads a line that has as many columns as the header, and is not a header itself.
    fn table_row(&mut self, keys: &[Id], columns: &[Range<u32>], terms: &[Term]) -> bool {
        let (first, mut names, mut has_gaps) = (self.cells.len(), 0, false);
        self.cells.extend(columns.iter().zip(terms).zip(keys).map(|((column, term), key)| {
            names += usize::from((term.key != FOREIGN) & (term.value == FOREIGN));
            has_gaps |= term.value == NONE;
            let key = if term.key == BLANK.key { NONE } else { *key };
            Cell::new(key, term.value, bytes_of(column), Marks::default())
        }));
        if names > 1 {
            self.cells.truncate(first);
            return false;
        }
        if has_gaps {
            self.cells.extract_if(first.., |cell| cell.key == NONE).for_each(drop);
        }
        // As in `push`, the marks go on to the first value that is there.
        for cell in &mut self.cells[first..] {
            cell.before = NEW_ROW;
            if cell.value != NONE {
                break;
            }
        }
        self.has_missing |= has_gaps;
        self.before = NEW_ROW;
        true
    }

    /// Reads a line whose columns are each a value of one token, as `free_line` would but faster.
    fn bare_row(&mut self, columns: &[Range<u32>], terms: &[Term]) -> bool {
        let is_value = |it: &Term| (it.key == FOREIGN) & (it.value != NONE) & !it.is_prefix;
        if !terms.iter().fold(self.key == (NONE, false), |all, it| all & is_value(it)) {
            return false;
        }
        self.lists += usize::from(self.cells.last().is_some_and(Cell::has_known_key));
        let line = if self.raw[columns[0].start as usize] == b'-' { NEW_ROW } else { Marks::LINE };
        let mut before = std::mem::take(&mut self.before).and(line);
        self.cells.extend(columns.iter().zip(terms).map(move |(column, term)| {
            let before = std::mem::replace(&mut before, Marks::DELIMITER);
            Cell::new(NONE, term.value, bytes_of(column), before)
        }));
        true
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
        let delimiter = commonest_delimiter(line);
        let columns = Lines::columns_of(line, delimiter);
        let keys = Vec::from_iter(columns.iter().map(|it| vocabulary.key(&line[bytes_of(it)])));
        (keys.iter().filter(|key| **key != FOREIGN).count() > 1).then_some(Self { delimiter, keys })
    }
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cells(text: &str) -> Vec<(Id, Id, Marks)> {
        let (mut vocabulary, mut cells) = (Vocabulary::new(), Vec::new());
        let _keys = ["a", "b"].map(|key| vocabulary.add_key(key));
        let _values = ["1", "-2", "1.5", "x", "x y", "1,2"].map(|it| vocabulary.add_value(it));
        Reader::read(&vocabulary, &[], text.as_bytes(), &mut cells);
        cells.iter().map(|cell| (cell.key, cell.value, cell.before)).collect()
    }

    #[test]
    fn a_quoted_delimiter_cuts_no_column_however_far_into_the_line() {
        for padding in 0..2 * MASK {
            let row = format!("a,b\r\n{}\"1,2\",x y\r\n", " ".repeat(padding));
            assert_eq!(cells(&row), [(0, 5, NEW_ROW), (1, 4, Marks::default())]);
        }
    }

    proptest! {
        #[test]
        fn rows_without_a_header_are_read_as_text_is(
            text in r"(((-?[12]|-?2\.0|1\.50|1234567890|x|y|a|a:|na|),){0,5}(2|-2|y)\r?\n){0,6}",
        ) {
            // A space keeps a line from being cut into columns.
            prop_assert_eq!(cells(&text), cells(&text.replace('\n', " \n")));
        }
    }
}
