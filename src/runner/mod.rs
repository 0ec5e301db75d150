//! Runs a team's own eval command. Only `heldout run` does: the action never comes here.

mod base_tree;
mod process;

pub use base_tree::BaseTree;
pub use process::{Ending, Interrupt, Job};
