//! Finds cases in text. Every search goes through [`Index`], and [`Secrets`] alone decides
//! whether a text may be shown.

mod matcher;
mod reworded;
mod scan;
mod corpus;
mod found;
mod definitions;

use rayon::prelude::*;

pub use corpus::{Corpus, Replacement, Scope, Trust};
pub use definitions::Definitions;
pub use found::{BaseFiles, Leak, Leaks, Reworded, SetCase};
use matcher::Matcher;
pub use matcher::{Asked, Candidate, Features, MatchKind, Overlap, pair_edits};
use reworded::Finder;
pub use reworded::{Method, Rewording, Rewordings, model};
use scan::Target;
pub use scan::{CHUNK, Match, Options, Origin, Outcome, Unread};

use crate::evalset::Case;

/// Cases, ready to be searched for. A result names a case by its position among them.
pub struct Index<'a>(Matcher<'a>, Vec<&'a Case>);

impl<'a> Index<'a> {
    pub fn new(cases: impl IntoIterator<Item = &'a Case>) -> Self {
        let cases = Vec::from_iter(cases);
        Self(Matcher::new(&cases), cases)
    }

    /// Every match in the corpus, and every file that could not be searched.
    pub fn search(&self, corpus: Corpus, options: &Options) -> Outcome {
        let Corpus { targets, skipped, unread, definitions, files_with_ids, reworded, .. } = corpus;
        let files = reworded.filter(|files| targets.iter().any(|target| files(&target.name)));
        let finder = files.as_ref().map(|_| Finder::new(self.asked()));
        let mut outcome =
            scan::scan(&self.0, finder.as_ref().zip(files.as_deref()), targets, options);
        outcome.reworded = finder.map(|finder| {
            let copies = outcome.matches.iter().filter(|it| it.kind.is_copy());
            finder.finish(&copies.map(|it| (it.case, it.file.as_str())).collect(), options.reveal)
        });
        outcome.skipped.extend(skipped);
        outcome.skipped.sort();
        outcome.unread.extend(unread);
        outcome.unread.sort();

        definitions.iter().for_each(|it| it.remove_from(&mut outcome.matches, &self.1));
        let is_id = |found: &Match| found.kind == MatchKind::Id;
        if let Some(files) = files_with_ids.filter(|_| outcome.matches.iter().any(is_id)) {
            let files = files();
            outcome.matches.retain(|found| !(is_id(found) && files.contains(&found.file)));
        }
        outcome
    }

    /// Every match in the base's version of the changed files.
    pub fn search_base(&self, base: &BaseFiles) -> Vec<Match> {
        self.search(Corpus::of_commit(&base.scope, base.changed).0, &Options::default()).matches
    }

    /// For each text, the cases that it has a copy of.
    pub fn copies_in(&self, texts: &[&str]) -> Vec<Vec<usize>> {
        let target = |(number, text): (usize, &&str)| Target {
            name: number.to_string(),
            origin: Origin::Bytes(text.as_bytes().to_vec()),
        };
        let targets = texts.iter().enumerate().map(target).collect();
        let mut copies = vec![Vec::new(); texts.len()];
        for found in scan::scan(&self.0, None, targets, &Options::default()).matches {
            if let Ok(text) = found.file.parse::<usize>()
                && found.kind.is_copy()
            {
                copies[text].push(found.case);
            }
        }
        copies
    }

    /// What the cases ask, without their passages and system prompts.
    pub fn asked(&self) -> Vec<Asked<'a>> {
        self.0.asked()
    }

    /// For fitting the score of rewordings: every pair that is scored in these files.
    #[allow(dead_code, reason = "examples/rewordings.rs calls it, and the program does not")]
    pub fn rewording_candidates(&self, corpus: Corpus) -> anyhow::Result<Vec<reworded::Candidate>> {
        let finder = Finder::new(self.asked());
        scan::scan(&self.0, Some((&finder, &|_| true)), corpus.targets, &Options::default());
        finder.candidates()
    }

    /// The overlaps that the gate reports: a held-out case in an open one.
    pub fn overlaps_across_splits(&self) -> Vec<Overlap> {
        self.0.overlaps_across_splits()
    }

    /// The cases that are copies of each other, or share a passage.
    pub fn overlaps(&self) -> Vec<Overlap> {
        self.0.overlaps()
    }

    /// For fitting the score: every alignment in each text, those that it rejects too.
    #[allow(dead_code, reason = "examples/candidates.rs calls it, and the program does not")]
    pub fn candidates(mut self, texts: &[Vec<u8>]) -> Vec<Vec<Candidate>> {
        self.0.accept_any_score();
        texts.par_iter().map(|text| self.0.candidates(text)).collect()
    }
}

/// The cases whose text must not be shown.
pub struct Secrets<'a>(pub Vec<&'a Case>);

impl Secrets<'_> {
    /// For each text, whether it was searched to its end and holds no secret case's input,
    /// passage, long answer or id.
    pub fn may_show(&self, texts: Vec<Origin>) -> Vec<bool> {
        let Index(matcher, _) = Index::new(self.0.iter().copied());
        let is_clean = |origin| {
            let target = Target { name: String::new(), origin };
            let outcome = scan::scan(&matcher, None, vec![target], &Options::default());
            outcome.matches.is_empty() && outcome.unread.is_empty() && outcome.skipped.is_empty()
        };
        texts.into_par_iter().map(is_clean).collect()
    }
}
