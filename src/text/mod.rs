//! Text as the matcher reads it, and as a person compares it.

mod diff;

pub use diff::word_diff;

/// The letters and digits of a text, in lower case.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
