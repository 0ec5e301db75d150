//! An eval set: its cases, named and placed, and the hash of them.

use super::Case;
use super::hash::Digest;
use crate::split::Split;

#[derive(Clone, Debug)]
pub struct CaseSet {
    pub name: String,
    /// The version in the lock, where there is one.
    pub version: Option<u64>,
    pub hash: String,
    /// In the order of their files.
    pub cases: Vec<Case>,
    /// The digests of the graders, sorted. Empty where none is declared.
    pub graders: Vec<Digest>,
}

impl CaseSet {
    pub fn open(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.split.is_open())
    }

    pub fn held_out(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.split == Split::HeldOut)
    }
}
