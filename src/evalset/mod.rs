//! Eval cases: reading them, naming them, hashing them and editing their files.

mod eval_set;
pub mod lock;
mod case;
pub mod hash;
pub mod read;
pub mod infer;
pub mod edit;
pub mod sealed;
mod subset;
pub mod pulled;

pub use case::{Case, CaseSet, Content, Links, Row, Split, SplitCounts, identify};
pub use eval_set::{EvalSet, LoadedSet, named_files, read_file};
pub use subset::positions_by_file;
