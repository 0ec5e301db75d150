//! Text as the matcher reads it, and as a person compares it.

mod block;
mod diff;
mod escape;
mod fold;
mod line_ends;
mod symbols;
mod words;

pub use diff::word_diff;
pub use escape::unescape;
pub use fold::{Folded, Folder};
pub use line_ends::unix_line_ends;
pub use words::{Gap, Word};
