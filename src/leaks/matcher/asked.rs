//! What each input asks: its texts without its passage and its system prompt.

use rayon::prelude::*;

use super::parts::{self, Role, Sharing};
use super::{Matcher, pattern};

/// An input, which several cases may have.
pub struct Asked<'a> {
    /// Empty for an input that is a record of short values.
    pub fields: Vec<&'a str>,
    pub held_out: Vec<usize>,
    pub cases: Vec<usize>,
}

impl<'a> Matcher<'a> {
    pub fn asked(&self) -> Vec<Asked<'a>> {
        let inputs: Vec<_> = self.groups.par_iter().map(|it| parts::leaves(it.input)).collect();
        let sharing = Sharing::of(&inputs, pattern::max_sharers(inputs.len()));
        let asked = self.groups.par_iter().zip(&inputs).map(|(group, leaves)| {
            let mut texts = sharing.wanted(leaves).0.into_iter();
            let asked = texts.find(|it| matches!(it.role, Role::Input | Role::Question { .. }));
            Asked {
                fields: asked.map(|it| it.fields).unwrap_or_default(),
                held_out: group.cases.iter().copied().filter(|it| !self.is_open(*it)).collect(),
                cases: group.cases.clone(),
            }
        });
        asked.collect()
    }
}
