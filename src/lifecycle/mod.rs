//! Changes to a set: working out what to write, so that commands only write it.

mod placement;
mod relock;
mod units;

pub use placement::Newcomers;
pub use relock::Relock;
pub use units::{Ties, units};
