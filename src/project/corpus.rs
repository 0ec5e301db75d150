//! Which of a project's files the search for leaks covers.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Project, own_files};
use crate::evalset::EvalSet;
use crate::leaks::{BaseFiles, Corpus, Definitions, Scope, Trust};
use crate::policy::SetPolicy;
use crate::text::code;

impl Project {
    /// `results` are the names of the results files in use, which are not searched.
    pub fn scan_scope<'a>(&'a self, results: &'a [String]) -> Result<Scope<'a>> {
        let (tree, effective) = (&self.head.tree, &self.effective);
        let lists = [Some(&effective.policy.scan.exclude), effective.base_exclude.as_ref()];
        let exclude = lists.into_iter().flatten().map(|list| tree.globs(list));
        let own = [&self.root.policy_file, &self.root.lock_file].into_iter().chain(results);
        let mut exempt: BTreeMap<_, _> = own.map(|name| (name.as_str(), None)).collect();
        exempt.extend(case_files(self.judged_sets()));
        let definitions =
            self.definitions(|set| (self.policy_of(set), set.files.named.keys().collect()))?;
        Ok(Scope { tree, exclude: exclude.collect::<Result<_>>()?, exempt, definitions })
    }

    /// `of` gives the policy that names a set's `pull-from` files, and the files of the cases that
    /// those may define.
    fn definitions<'a>(
        &'a self,
        of: impl Fn(&'a EvalSet) -> (&'a SetPolicy, Vec<&'a String>),
    ) -> Result<Vec<Definitions>> {
        let pulled = self.judged_sets().map(|set| of(set)).filter(|it| !it.0.pull_from.is_empty());
        let definitions = pulled.map(|(policy, case_files)| {
            let case_files = case_files.into_iter().cloned().collect();
            Ok(Definitions { case_files, files: self.head.tree.globs(&policy.pull_from)? })
        });
        definitions.collect()
    }

    /// Every file that git lists, and the policy's `extra`.
    pub fn corpus(&self, scope: &Scope, trust: Trust) -> Result<Corpus<'_>> {
        let mut corpus = Corpus::of_work_tree(scope);
        let unmatched = corpus.add_extra(scope, &self.effective.policy.scan.extra, trust)?;
        if let Some(pattern) = unmatched.iter().find(|it| self.head.policy.scan.extra.contains(it))
        {
            bail!(
                "{} in `extra` matches no file. Fetch or export it before this step, or correct \
                 the path.",
                code(pattern)
            );
        }
        Ok(self.allowing_own(corpus, scope))
    }

    /// The corpus of a command that is given no results and no paths.
    pub fn default_corpus(&self) -> Result<Corpus<'_>> {
        self.corpus(&self.scan_scope(&[])?, Trust::Trusted)
    }

    /// The part of the corpus that the user named.
    pub fn corpus_of_paths(&self, paths: &[std::path::PathBuf]) -> Result<Corpus<'_>> {
        let scope = self.scan_scope(&[])?;
        Ok(self.allowing_own(Corpus::of_paths(paths, |path| scope.replacement(path))?, &scope))
    }

    /// Allows the cases where they are defined, and their ids in heldout's own files.
    fn allowing_own<'a>(&'a self, mut corpus: Corpus<'a>, scope: &Scope) -> Corpus<'a> {
        corpus.definitions.clone_from(&scope.definitions);
        let list = || own_files::with_ids(&self.head.tree, &self.root.lock_file);
        corpus.files_with_ids = Some(Box::new(list));
        corpus
    }

    /// The base's version of the changed files. A base without a policy is taken to have head's.
    pub fn base_files<'a>(&'a self, head: &Scope<'a>) -> Result<Option<BaseFiles<'a>>> {
        let Some(base) = &self.base else { return Ok(None) };
        let (side, has_policy) = (&base.snapshot, self.base_with_policy().is_some());
        let mut exempt: BTreeMap<_, _> = head.exempt.keys().map(|name| (*name, None)).collect();
        exempt.extend(case_files(side.sets.iter()));
        let exclude = match has_policy {
            true => vec![side.tree.globs(&side.policy.scan.exclude)?],
            false => head.exclude.clone(),
        };
        // The code may have moved since, and a case that is sealed now was defined in it until then.
        let definitions = self.definitions(|set| {
            let old =
                self.base_of(set).map(|old| &old.policy).filter(|it| !it.pull_from.is_empty());
            (old.unwrap_or(self.policy_of(set)), set.files.cases.iter().collect())
        })?;
        let scope = Scope { tree: &side.tree, exclude, exempt, definitions };
        Ok(Some(BaseFiles { scope, changed: &base.changed, has_policy }))
    }
}

fn case_files<'a>(
    sets: impl Iterator<Item = &'a Arc<EvalSet>>,
) -> impl Iterator<Item = (&'a str, Option<&'a [u8]>)> {
    sets.flat_map(|set| {
        let text = |name| set.files.non_case_text.get(name).map(Vec::as_slice);
        set.files.cases.iter().map(move |name| (name.as_str(), text(name)))
    })
}
