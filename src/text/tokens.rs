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
        let mut add = |symbol: u8| hash = hash.rotate_left(SYMBOL_BITS).wrapping_add(symbol.into());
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
                _ => return word_hash(hash),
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
            hash = if value as u64 as f64 == value { value as u64 } else { fraction_bits(value) };
        }
        // After a letter or a digit, a dash is a hyphen.
        let is_negative = start > 0
            && self.raw[start - 1] == b'-'
            && !(start > 1 && self.raw[start - 2].is_ascii_alphanumeric());
        Some(number_hash(hash, is_negative))
    }
}

const SYMBOL_BITS: u32 = 7;

#[inline(always)]
fn word_hash(symbols: u64) -> u64 {
    (symbols ^ MIX).wrapping_mul(MIX)
}

/// A column may have been through single precision.
#[inline(always)]
fn fraction_bits(value: f64) -> u64 {
    u64::from((value as f32).to_bits()) << 32
}

#[inline(always)]
fn number_hash(size: u64, is_negative: bool) -> u64 {
    let bits = if is_negative { size.wrapping_neg() } else { size };
    (bits ^ bits >> 32 ^ u64::from(is_negative & (bits != 0))).wrapping_mul(MIX) ^ bits
}

/// The hash of a text of up to eight bytes, if it is all one word or decimal number of ASCII. It
/// has no loop or branch, so that the compiler can hash many texts at once.
#[inline(always)]
pub fn plain_hash(bytes: u64, length: u64, is_negative: bool) -> Option<u64> {
    const ONES: u64 = u64::MAX / 0xFF;
    /// Adding this rounds a double, and leaves the whole number in its last bits.
    const ROUND: f64 = (1u64 << 52) as f64;
    // The text is moved to the last bytes. A set of bytes has a one in each.
    let unused = 8 * (8u64.wrapping_sub(length) % 8);
    let (bytes, all, first) = (bytes << unused, ONES << unused, 1 << unused);
    let within = |bytes: u64, first: u8, last: u8| {
        let at_least = |least: u8| (bytes | (0x80 * ONES)) - u64::from(least) * ONES;
        (at_least(first) & !at_least(last + 1) & !bytes) >> 7 & all
    };
    let lower = bytes | (0x20 * all);
    let (letters, digits) = (within(lower, b'a', b'z'), within(bytes, b'0', b'9'));
    let point = within(bytes, b'.', b'.') & !first & u64::MAX >> 8;
    let is_word = (letters | digits == all) & (letters & first != 0);
    let is_number = (digits | point == all) & (point & point.wrapping_sub(1) == 0);

    let (figures, before_point) = (bytes & (0x0F * digits), point.max(1) - 1);
    let figures = (figures & before_point) << 8 | figures & !before_point;
    let [number, power] = [figures, point].map(|it| f64::from(in_base(it, 10) as i32));
    let value = number / if point == 0 { 1.0 } else { power };
    let is_whole = value + ROUND - ROUND == value;
    let size = if is_whole { (value + ROUND).to_bits() << 32 >> 32 } else { fraction_bits(value) };
    let word = word_hash(in_base(lower, 1 << SYMBOL_BITS));
    let hash = if is_word { word } else { number_hash(size, is_negative) };
    ((1..=8).contains(&length) & (is_word | is_number)).then_some(hash)
}

/// The number whose digits are these bytes. Neighbours are joined to pairs, fours and then eight.
#[inline(always)]
fn in_base(digits: u64, base: u64) -> u64 {
    let join = |it: u64, bits: u32, low: u64, base: u64| (it & low) * base + (it >> bits & low);
    let pairs = join(digits, 8, 0x00FF_00FF_00FF_00FF, base);
    let fours = join(pairs, 16, 0x0000_FFFF_0000_FFFF, base.pow(2));
    join(fours, 32, 0xFFFF_FFFF, base.pow(4))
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
    use proptest::prelude::*;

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

    proptest! {
        #[test]
        fn a_plain_hash_is_that_of_the_only_token(
            sign in "-?",
            text in r"[0-9]{1,4}(\.[05-9]{1,3})?|[a-zA-Z][a-z0-9]{0,7}|[0-9.eZ_ @é]{0,9}",
        ) {
            let bytes = crate::text::blocks::with_run(format!("{text},1").as_bytes(), |it| *it);
            let hash = plain_hash(u64::from_le_bytes(bytes), text.len() as u64, sign == "-");
            let is_word = text.starts_with(char::is_alphabetic)
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
            prop_assert!(hash.is_some() || !is_word || text.len() > 8);
            prop_assert!(hash.is_none_or(|hash| hashes(&(sign + &text)) == [hash]));
        }
    }
}
