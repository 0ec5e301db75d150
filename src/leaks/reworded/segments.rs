//! Cuts a text into the stretches that could each be one example.

use std::ops::Range;

use super::word::{Breaks, Word};
use crate::text::{first_char, unescape};

const FEWEST_WORDS: usize = 3;
pub(super) const MOST_WORDS: usize = 400;

const STRING: Breaks = Breaks::STRING.and(Breaks::TAG);
const INNER_STRING: Breaks = STRING.and(Breaks::INNER_STRING);
const VALUE: Breaks = INNER_STRING.and(Breaks::OTHER_STRING).and(Breaks::CELL);
const TURN: Breaks = Breaks::TAG.and(Breaks::LABEL);
const PARAGRAPH: Breaks = TURN.and(Breaks::CELL).and(Breaks::PARAGRAPH);
const BLOCK: Breaks = VALUE.and(PARAGRAPH);

/// The ways to cut a text. The format is not known, so all are tried: as data, as prose, as prose
/// within data, and then within a paragraph.
const CUTS: [Breaks; 10] = [
    STRING,
    INNER_STRING,
    VALUE,
    TURN,
    PARAGRAPH,
    INNER_STRING.and(TURN),
    BLOCK,
    BLOCK.and(Breaks::LINE),
    BLOCK.and(Breaks::SENTENCE),
    BLOCK.and(Breaks::QUOTATION),
];

/// Each segment once, as positions in `words`, in order. They overlap.
pub(super) fn segments(words: &[Word]) -> Vec<Range<usize>> {
    let (mut starts, mut segments) = ([0; CUTS.len()], Vec::new());
    let breaks = words.iter().map(|word| word.before).chain([BLOCK]).enumerate();
    for (end, breaks) in breaks.filter(|(_, breaks)| *breaks != Breaks::NONE) {
        let earlier = segments.len();
        for (_, start) in CUTS.iter().zip(&mut starts).filter(|(cut, _)| breaks.has(**cut)) {
            let segment = std::mem::replace(start, end)..end;
            if (FEWEST_WORDS..=MOST_WORDS).contains(&segment.len())
                && !segments[earlier..].contains(&segment)
            {
                segments.push(segment);
            }
        }
    }
    segments
}

/// Whether a segment stands alone, and is not a sentence or a wrapped line of something longer.
pub(super) fn is_whole(words: &[Word], segment: &Range<usize>) -> bool {
    let is_edge = |Word { before, is_capital, .. }: &Word| {
        before.has(BLOCK.and(Breaks::QUOTATION))
            || before.has(Breaks::LINE) && (before.has(Breaks::SENTENCE) || *is_capital)
    };
    [segment.start, segment.end].iter().all(|at| words.get(*at).is_none_or(is_edge))
}

/// Some words as one line of plain text, without the quoting and wrapping of their file.
pub(super) fn plain_text(raw: &[u8], words: &[Word]) -> String {
    let (mut text, mut end) = (String::new(), words.first().map_or(0, |word| word.bytes.start));
    let closing = |gap: &[u8]| {
        let marks = std::iter::successors(Some((' ', 0)), |(_, at)| {
            first_char(&gap[*at..]).map(|(c, length)| (c, at + length))
        });
        let marks = marks.skip(1).map(|(c, _)| c).take(4).take_while(|c| !c.is_whitespace());
        marks.filter(|c| ".?!:%)。？！".contains(*c)).take(1).collect::<String>()
    };
    for word in words {
        let gap = &raw[end..word.bytes.start];
        match word.before.has(Breaks::WRAP) && !text.is_empty() {
            true => text.extend([closing(gap), " ".into()]),
            false => text += &unescape(gap),
        }
        text += &unescape(&raw[word.bytes.clone()]);
        end = word.bytes.end;
    }
    text + &closing(&raw[end..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leaks::reworded::reader::WordReader;

    #[test]
    fn an_example_is_one_segment_in_any_kind_of_file() {
        let example = "My card is gone. Can you stop it, please?";
        for file in [
            "# Examples\n\nInput: My card is gone. Can you stop it, please?\nOutput: freeze\n",
            "> My card is gone. Can you\n> stop it, please?\n\n**Answer:** freeze\n",
            "Input: My card is gone. Can you stop it, please?\rOutput: freeze\r",
            "- input: My card is gone. Can you stop it, please?  # checked\n  output: freeze\n",
            "1. My card is gone. Can you stop it, please?\n2. Where is the nearest branch?\n",
            "| In | Out |\n|---|---|\n| My card is gone. Can you stop it, please? | freeze |\n",
            "<example>\n<input>My card is gone. Can you stop it, please?</input>\n</example>",
            "- input: My card is gone. Can you stop\n    it, please?\n  output: freeze\n",
            "Example(\n  'My card is gone. Can you '\n  'stop it, please?'\n  , answer='freeze')",
            "{ input:\n \"My card is gone. Can you \" +\n \"stop it, please?\",\n output: \"x\" }",
            "x = 1\n# My card is gone. Can you\n# stop it, please?\ncheck('freeze')\n",
            r#"{"body": "{\"content\": \"My card is gone. Can you stop it, please?\"}"}"#,
            "status,message\napproved,\"My card is gone. Can you stop it, please?\"\n",
            "[\n \"f(\\n\",\n \" 'My card is gone. Can you '\\n\",\n \" 'stop it, please?'\\n\",\n \")\"]",
            "Be brief with a user who says \"My card is gone. Can you stop it, please?\" or the like.",
        ] {
            let words = WordReader::new().read(file.as_bytes());
            let text = |segment| plain_text(file.as_bytes(), &words[segment]);
            let texts = Vec::from_iter(segments(&words).into_iter().map(text));
            assert!(texts.iter().any(|it| it == example), "{file}: {texts:#?}");
        }
    }
}
