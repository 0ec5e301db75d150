//! Keeps eval scores honest.
//!
//! Data flows down this list, and imports go up it: a module may use only those above it.

// Building blocks, with no I/O.
pub mod wording;
pub mod value;
pub mod names;
pub mod place;
pub mod split;
pub mod stats;
pub mod report;
pub mod text;

// Reading.
pub mod source;
pub mod formats;
pub mod config;
pub mod lock;
pub mod cases;

// Gathering facts.
pub mod matching;
pub mod scan;
pub mod results;
pub mod comparison;
pub mod project;
pub mod facts;
pub mod lifecycle;
pub mod adoption;
pub mod runner;

// Judging.
pub mod rules;
pub mod judge;

// Rendering.
pub mod output;

// The edges.
pub mod github;
pub mod cli;
pub mod commands;
