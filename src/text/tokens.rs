//! Cuts text into words and numbers, and notes the punctuation between them. Rows and records are
//! read from these, whatever their format.

use std::ops::Range;

use super::escape::first_char;
use super::normalize::{char_symbols, is_letter};

/// A word or a number.
#[derive(Clone, Debug)]
pub struct Token {
    /// The same for every spelling: `22` and `22.0`, `True` and `true`, `unit_price` and `unitPrice`.
    pub hash: u64,
    pub is_number: bool,
    pub bytes: Range<usize>,
    /// What stands between it and the next token.
    pub after: Marks,
}

/// A set of kinds of punctuation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Marks(u8);

impl Marks {
    pub const QUOTE: Self = Self(1);
    /// What separates cells, or opens a list or an object.
    pub const DELIMITER: Self = Self(2);
    pub const COLON: Self = Self(4);
    /// `=` or `>`.
    pub const ASSIGN: Self = Self(8);
    pub const LINE: Self = Self(16);
    /// The end of a list or an object.
    pub const CLOSE: Self = Self(32);
    pub const DASH: Self = Self(64);
    pub const SLASH: Self = Self(128);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it has any of these.
    pub const fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Digit,
    Punctuation(Marks),
    /// It is not ASCII, or may begin an escape.
    Special,
}

static CLASSES: [Class; 256] = {
    let mut classes = [Class::Special; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'\\' | b'&' | b'%' => Class::Special,
            b'0'..=b'9' => Class::Digit,
            b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
            _ => Class::Punctuation(marks(byte as char)),
        };
        byte += 1;
    }
    classes
};

const fn marks(c: char) -> Marks {
    match c {
        '"' | '\'' => Marks::QUOTE,
        ',' | ';' | '|' | '\t' | '[' | '{' | '<' | '&' | '，' | '、' => Marks::DELIMITER,
        ':' | '：' => Marks::COLON,
        '=' | '>' => Marks::ASSIGN,
        '\n' => Marks::LINE,
        ']' | '}' => Marks::CLOSE,
        '-' => Marks::DASH,
        '/' => Marks::SLASH,
        _ => Marks(0),
    }
}

const MIX: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    raw: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    /// The tokens of `raw[from..]`, and the marks before the first.
    #[inline(always)]
    pub fn new(raw: &'a [u8], from: usize) -> (Self, Marks) {
        let mut tokens = Self { raw, at: from };
        let before = tokens.punctuation();
        (tokens, before)
    }

    #[inline(always)]
    fn class(&self, at: usize) -> Option<Class> {
        self.raw.get(at).map(|byte| CLASSES[usize::from(*byte)])
    }

    #[inline(always)]
    fn punctuation(&mut self) -> Marks {
        let mut all = Marks::default();
        loop {
            let (more, length) = match self.class(self.at) {
                Some(Class::Punctuation(more)) => (more, 1),
                Some(Class::Special) => match first_char(&self.raw[self.at..]) {
                    Some((c, length)) if char_symbols(c).length == 0 => (marks(c), length),
                    _ => return all,
                },
                _ => return all,
            };
            (all, self.at) = (all.and(more), self.at + length);
        }
    }

    #[inline(always)]
    fn word(&mut self) -> u64 {
        let mut hash = 0u64;
        let mut add = |symbol: u8| hash = hash.rotate_left(7).wrapping_add(symbol.into());
        loop {
            self.at += match self.class(self.at) {
                Some(Class::Letter | Class::Digit) => {
                    add(self.raw[self.at] | 0x20);
                    1
                }
                Some(Class::Special)
                    if let Some((c, length)) = first_char(&self.raw[self.at..])
                        && let symbols = char_symbols(c)
                        && (symbols.length > 0 || is_letter(c)) =>
                {
                    symbols.symbols[..symbols.length.into()].iter().copied().for_each(&mut add);
                    length
                }
                Some(_) if self.raw[self.at] == b'_' => 1,
                _ => return (hash ^ MIX).wrapping_mul(MIX),
            };
        }
    }

    #[inline(always)]
    fn digits(&self, mut at: usize, mut value: u64) -> (usize, u64) {
        while let Some(digit @ 0..=9) = self.raw.get(at).map(|byte| byte.wrapping_sub(b'0')) {
            (at, value) = (at + 1, value.wrapping_mul(10).wrapping_add(digit.into()));
        }
        (at, value)
    }

    /// None if letters follow the digits, which makes them a word.
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
        let (start, is_digit) = (self.at, |at| self.class(at) == Some(Class::Digit));
        let (point, whole) = self.digits(start, 0);
        let has_fraction = self.raw.get(point) == Some(&b'.') && is_digit(point + 1);
        let (mut end, digits) =
            if has_fraction { self.digits(point + 1, whole) } else { (point, whole) };
        let mut power = POWERS.get((end - point).saturating_sub(1)).filter(|_| end - start < 16);
        if self.class(end) == Some(Class::Letter) {
            let has_exponent = matches!(self.raw[end..], [b'e' | b'E', b'-' | b'+', ..]);
            (has_exponent && is_digit(end + 2)).then_some(())?;
            (end, power) = (self.digits(end + 2, 0).0, None);
        }
        self.at = end;
        let mut hash = whole;
        if end > point {
            let parse = || str::from_utf8(&self.raw[start..end]).ok()?.parse().ok();
            let value: f64 = power.map(|power| digits as f64 / power).or_else(parse)?;
            // A column may have been through single precision.
            let is_whole = value as u64 as f64 == value;
            hash = if is_whole { value as u64 } else { u64::from((value as f32).to_bits()) << 32 };
        }
        // After a letter or a digit, a dash is a hyphen.
        let is_negative = start > 0
            && self.raw[start - 1] == b'-'
            && !(start > 1 && self.raw[start - 2].is_ascii_alphanumeric());
        let hash = if is_negative { hash.wrapping_neg() } else { hash };
        Some((hash ^ hash >> 32 ^ u64::from(is_negative && hash != 0)).wrapping_mul(MIX) ^ hash)
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        let start = self.at;
        let number = if self.class(start)? == Class::Digit { self.number() } else { None };
        let hash = if let Some(number) = number { number } else { self.word() };
        let end = self.at;
        let mut after = self.punctuation();
        // A time of day, and not a key.
        if after == Marks::COLON && self.at == end + 1 && number.is_some() {
            after = Marks::default();
        }
        Some(Token { hash, is_number: number.is_some(), bytes: start..end, after })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashes(text: &str) -> Vec<u64> {
        Tokens::new(text.as_bytes(), 0).0.map(|token| token.hash).collect()
    }

    #[test]
    fn a_value_has_one_hash_however_it_is_spelled() {
        for (one, other) in [
            ("22, 2.66, 0.00001, -0.0", "22.0;2.6600000858306885;1e-05;0"),
            ("unit_price: True", r#"\"unitPrice\"=true"#),
            ("Köln", r"k\u00f6ln"),
            ("São", "Sa\u{303}o"),
        ] {
            assert_eq!(hashes(one), hashes(other), "{one}");
        }
        for (one, other) in
            [("1.5", "15"), ("1.5", "-1.5"), ("7", "-7"), ("ab", "ba"), ("3rd", "3")]
        {
            assert_ne!(hashes(one), hashes(other), "{one}");
        }
    }
}
