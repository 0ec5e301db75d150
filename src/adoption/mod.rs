//! What `heldout init` works out about a repository that has never heard of the tool.

mod discovery;
mod hints;
mod history;
mod run_line;
mod policy_text;
mod second_copies;

pub use discovery::{FoundSet, Unreadable, discover, named_set};
pub use history::origins;
pub use policy_text::policy_text;
pub use second_copies::{second_copies, stray_results};
