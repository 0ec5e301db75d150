//! `heldout action`, on checkouts made as GitHub makes them and against a stand-in for its API.

mod github;
mod job;

mod checkouts;
mod commenting;
mod events;
mod forks;
mod text;
