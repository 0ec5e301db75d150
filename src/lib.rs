//! Keeps eval scores honest.
//!
//! Data flows down this list, and imports go up it: a module may use only those above it.

// Building blocks, with no I/O.
pub mod wording;
pub mod value;
pub mod place;
pub mod split;
pub mod stats;
pub mod report;
pub mod text;

// Reading.
pub mod formats;
pub mod config;
pub mod cases;

// Gathering facts.
pub mod matching;
pub mod scan;
pub mod results;
pub mod comparison;

// Judging.

// Rendering.
pub mod output;

// The edges.
pub mod github;
