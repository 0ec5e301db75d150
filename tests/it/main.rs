//! Integration tests.

mod edit;
mod hash;
mod sample_cases;
