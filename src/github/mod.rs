//! GitHub Actions and the GitHub API. No other module uses octocrab or tokio.

pub mod workflow;
pub mod runner;
pub mod inputs;
pub mod token;
pub mod annotations;
pub mod event;
pub mod remote;
pub mod base;
pub mod api;
pub mod comment;
pub mod relay;
