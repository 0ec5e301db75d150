//! Changes to a set: working out what to write, so that commands only write it.

mod edits;
mod clusters;
mod history;
mod candidates;
mod placement;
mod splits;
mod relock;
pub mod rotation;
pub mod sealing;

pub use candidates::{HoldOutCandidates, NewCases};
pub use clusters::Relation;
pub use edits::PendingEdits;
pub use history::OldCopies;
pub use placement::Verify;
pub use relock::LockBuilder;
pub use splits::{Move, assign_splits, mark_new_cases, refuse_mass_opening};
