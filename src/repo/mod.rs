//! Where files come from: the work tree, or a commit.
//!
//! Files are named by their path from the policy's folder, with `/` between the parts.

mod checkout;
mod disk;
mod git;
mod globs;
mod history;
mod lfs;
mod listing;
mod merges;
mod repository;
mod scratch;
mod tree;
pub mod write;

pub use checkout::{Roots, check_out, copy_file, symlink};
pub use disk::{LARGEST_FILE, on_disk, read_path, sha256_of};
pub use git::{Git, MISSING_SHELL, shell};
pub use globs::{Globs, glob, is_exception};
pub use history::{HistoryGap, MOST_HISTORY_BYTES};
pub use listing::{Entry, EntryKind};
pub use repository::{Link, Repository, Revision};
pub use scratch::ScratchRepository;
pub use tree::Tree;

/// Contents that exist but are not available here, as opposed to contents that are invalid.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);
