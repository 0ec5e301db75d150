//! Text utilities: normalizing for the leak search, word diffs, paths and the wording of messages.

pub mod blocks;
mod normalize;
pub mod paths;
mod place;
mod wording;
mod escape;
mod tokens;
mod words;

use std::borrow::Cow;

pub use escape::{first_char, unescape};
pub use normalize::{Normalized, Normalizer, is_letter, is_unspaced};
pub use place::{Place, Unit};
pub use tokens::{Marks, Token, Tokens, plain_hash};
pub use wording::{code, count, nearest, shell_word, some_of};
pub use words::{Gap, Word, WordChange, word_diff};

/// The hash depends on this.
pub fn unix_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// The first line end of the text.
pub fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}
