//! Eval cases: reading them, naming them, hashing them and editing their files.

mod case;
pub mod hash;
pub mod read;
pub mod edit;
mod set;

pub use case::{Case, Content, Links, Row};
pub use set::{CaseSet, identify};
