//! Undoes the escapes of JSON, YAML, XML, URLs and source code, without knowing which format it is.
//!
//! A run of backslashes counts as one, so JSON inside JSON needs no second pass. That misreads
//! `C:\new`, but in the same way in a case and in its copy, so the two still match.

const LONGEST_ENTITY: usize = 12;

/// The text with its escapes undone. Bytes that are not UTF-8 become U+FFFD.
pub fn unescape(raw: &[u8]) -> String {
    chars(raw).collect()
}

pub(super) fn chars(mut raw: &[u8]) -> impl Iterator<Item = char> {
    std::iter::from_fn(move || {
        let (c, length) = first_char(raw)?;
        raw = &raw[length..];
        Some(c)
    })
}

/// The first character, and its length in bytes.
#[inline(always)]
pub fn first_char(raw: &[u8]) -> Option<(char, usize)> {
    let low = |byte: u8| u32::from(byte & 0x3F);
    let decoded = match *raw {
        [] => return None,
        [a @ 0xC2..=0xDF, b @ 0x80..=0xBF, ..] => {
            char::from_u32(u32::from(a & 0x1F) << 6 | low(b)).zip(Some(2))
        }
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => {
            char::from_u32(u32::from(a & 0x0F) << 12 | low(b) << 6 | low(c)).zip(Some(3))
        }
        [b'\\', ..] => Some(backslashed(raw, backslashes(raw))),
        [b'%', ..] => percent_encoded(raw).or(Some(('%', 1))),
        [b'&', ..] => entity(raw).or(Some(('&', 1))),
        [b'<', ..] => line_break_tag(raw).or(Some(('<', 1))),
        [byte @ 0..=0x7F, ..] => Some((char::from(byte), 1)),
        [a @ 0xF0..=0xF4, b @ 0x80..=0xBF, c @ 0x80..=0xBF, d @ 0x80..=0xBF, ..] => {
            let code = u32::from(a & 0x07) << 18 | low(b) << 12 | low(c) << 6 | low(d);
            char::from_u32(code).zip(Some(4))
        }
        _ => None,
    };
    Some(decoded.unwrap_or((char::REPLACEMENT_CHARACTER, 1)))
}

/// `run` is the length of the backslashes that `raw` begins with.
#[inline(always)]
fn backslashed(raw: &[u8], run: usize) -> (char, usize) {
    let rest = &raw[run..];
    let escaped = match rest {
        [b'u', ..] => unicode(rest),
        // In upper case too, as a copy in capitals has them.
        [b'n' | b'N', ..] => Some(('\n', 1)),
        [b'r' | b'R', ..] => Some(('\r', 1)),
        [b't' | b'T', ..] => Some(('\t', 1)),
        [b'x', ..] => hex(rest.get(1..3)).and_then(char::from_u32).zip(Some(3)),
        [b'U', ..] => hex(rest.get(1..9)).and_then(char::from_u32).zip(Some(9)),
        // YAML's no-break space, line separator and paragraph separator.
        [b'_' | b'L' | b'P', ..] => Some((' ', 1)),
        [quote @ (b'"' | b'\''), ..] => Some((char::from(*quote), 1)),
        _ => None,
    };
    escaped.map_or(('\\', run), |(c, length)| (c, run + length))
}

#[inline(always)]
fn backslashes(raw: &[u8]) -> usize {
    raw.iter().take_while(|byte| **byte == b'\\').count()
}

/// `u00e9`, `ud83d\ude00` or `u{1f600}`.
#[inline(always)]
fn unicode(rest: &[u8]) -> Option<(char, usize)> {
    let Some(unit) = hex(rest.get(1..5)) else {
        let digits = rest.strip_prefix(b"u{")?;
        let count = digits.iter().take(7).position(|byte| *byte == b'}')?;
        return char::from_u32(hex(digits.get(..count))?).zip(Some(count + 3));
    };
    Some(char::from_u32(unit).zip(Some(5)).unwrap_or_else(|| surrogates(unit, rest)))
}

fn surrogates(high: u32, rest: &[u8]) -> (char, usize) {
    let next = 5 + backslashes(&rest[5..]);
    let low = rest[next..].strip_prefix(b"u").and_then(|digits| hex(digits.get(..4)));
    match low.and_then(|low| char::decode_utf16([high as u16, low as u16]).next()?.ok()) {
        Some(c) => (c, next + 5),
        None => (char::REPLACEMENT_CHARACTER, 5),
    }
}

#[inline(always)]
fn hex(digits: Option<&[u8]>) -> Option<u32> {
    const NOT_HEX: u8 = 0x10;
    static VALUES: [u8; 256] = {
        let mut values = [NOT_HEX; 256];
        let mut byte = 0;
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    // Without a branch for each digit, since letters and numerals alternate at random.
    let values = digits?.iter().map(|byte| VALUES[usize::from(*byte)]);
    let (number, seen) = values.fold((0, 0), |(n, seen), v| (n << 4 | u32::from(v), seen | v));
    (seen & NOT_HEX == 0).then_some(number)
}

/// `&quot;` or `&#x27;`, also where it was escaped again as `&amp;quot;`.
fn entity(raw: &[u8]) -> Option<(char, usize)> {
    let mut start = 1;
    while raw[start..].starts_with(b"amp;") {
        start += 4;
    }
    let named = || {
        let length = raw[start..].iter().take(LONGEST_ENTITY).position(|byte| *byte == b';')?;
        let spelled = [b"&", &raw[start..=start + length]].concat();
        let text = quick_xml::escape::unescape(str::from_utf8(&spelled).ok()?).ok()?;
        let mut chars = text.chars();
        chars.next().filter(|_| chars.next().is_none()).zip(Some(start + length + 1))
    };
    named().or((start > 1).then_some(('&', start)))
}

/// `%20` or `%C3%A9`, also where it was encoded again as `%2520`. No encoder writes a letter or a
/// digit so, which leaves `x%42` as it is.
fn percent_encoded(raw: &[u8]) -> Option<(char, usize)> {
    let (mut bytes, mut end) = ([0; 4], 0);
    for count in 1..=bytes.len() {
        (raw.get(end) == Some(&b'%')).then_some(())?;
        let digits = end + 1 + 2 * raw[end + 1..].chunks(2).take_while(|it| it == b"25").count();
        let byte = hex(raw.get(digits..digits + 2)).map(|byte| byte as u8);
        let is_encoded = |byte: &u8| {
            !byte.is_ascii() || byte.is_ascii_punctuation() || byte.is_ascii_whitespace()
        };
        let Some(byte) = byte.filter(is_encoded) else {
            return (count == 1).then_some(('%', digits));
        };
        (bytes[count - 1], end) = (byte, digits + 2);
        match str::from_utf8(&bytes[..count]) {
            Ok("\\") => return Some(backslashed(raw, end)),
            Ok(text) => return text.chars().next().zip(Some(end)),
            Err(_) => {}
        }
    }
    None
}

/// The `<br>` that stands for a new line in a Markdown table.
fn line_break_tag(raw: &[u8]) -> Option<(char, usize)> {
    let spells = |tag: &&str| {
        raw.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    ["<br>", "<br/>", "<br />"].into_iter().find(spells).map(|tag| ('\n', tag.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone_at_any_depth() {
        for (raw, text) in [
            (r#"a\nb\\nc\\\"d"#, "a\nb\nc\"d"),
            (r"caf\u00e9 caf\\u00e9 caf\xe9 caf\u{e9}", "café café café café"),
            (r"\ud83d\ude00 \\ud83d\\ude00 \U0001F600", "😀 😀 😀"),
            ("caf%C3%A9%20%22a%5Cnb%22 100%25 %25C3%25A9%2520", "café \"a\nb\" 100% é "),
            ("&lt;&#x27;&#233;&amp;quot;&amp;<br>", "<'é\"&\n"),
        ] {
            assert_eq!(unescape(raw.as_bytes()), text);
        }
    }

    #[test]
    fn what_is_no_escape_stays() {
        assert_eq!(unescape(br"R&D; \users <b> \u12"), r"R&D; \users <b> \u12");
        assert_eq!(unescape(b"x%42 5%de 9%"), "x%42 5%de 9%");
        assert_eq!(unescape(b"\\ud83d \xff"), "\u{fffd} \u{fffd}");
    }
}
