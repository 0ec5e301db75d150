//! Tells what a repository's files are: eval sets, results, or second copies of a set.

mod loaders;
mod arguments;
mod candidate;
mod survey;
mod twins;
mod sets;
mod in_code;
pub mod hints;
mod second_copies;
mod roles;
mod mentions;
mod audience;
mod in_the_way;

pub use audience::Audience;
pub use candidate::patterns_of;
pub use in_code::recipe;
pub use in_the_way::{InTheWay, in_the_way, loose_links};
pub use roles::{FileRoles, Stray};
pub use second_copies::{CopyKind, second_copies, worth_excluding};
pub use sets::{Discovery, FoundSet, discover, named_sets};
