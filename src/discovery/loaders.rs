//! Which kind of code names each data file.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;
use rayon::prelude::*;

use super::hints;
use super::mentions::is_comment;
use crate::repo::{EntryKind, Tree};
use crate::text::paths::own_name;

/// The code that names a file.
#[derive(Clone, Default)]
pub struct Loaders {
    /// The first few eval scripts.
    pub evals: Vec<String>,
    /// Code that is neither an eval, nor a test, nor a tool.
    pub is_application: bool,
}

impl Loaders {
    pub fn has_eval(&self) -> bool {
        !self.evals.is_empty()
    }
}

const MOST_EVALS: usize = 4;

/// Files are known by their names without their folders, since code builds its paths in steps.
pub fn loaders<'a>(tree: &Tree, files: &[&'a str]) -> HashMap<&'a str, Loaders> {
    let mut names: Vec<_> = files.iter().map(|file| own_name(file)).collect();
    names.sort_unstable();
    names.dedup();
    let Some(finder) = AhoCorasick::new(&names).ok().filter(|_| !names.is_empty()) else {
        return HashMap::default();
    };
    let code = tree
        .entries()
        .par_iter()
        .filter(|it| it.kind == EntryKind::File && hints::is_code(&it.name));
    let mentions = code.flat_map_iter(|entry| {
        let text = tree.read(entry).unwrap_or_default();
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let found = finder.find_overlapping_iter(&text).filter(|it| {
            let line = memchr::memrchr(b'\n', &text[..it.start()]).map_or(0, |end| end + 1);
            let before = &text[line..it.start()];
            !is_comment(&String::from_utf8_lossy(&before[..before.len().min(200)]))
                && !before.last().is_some_and(is_in_name)
                && !text.get(it.end()).is_some_and(is_in_name)
        });
        let mut found: Vec<_> =
            found.map(|it| (it.pattern().as_usize(), entry.name.as_str())).collect();
        found.dedup();
        found
    });
    let mut by_name = vec![Loaders::default(); names.len()];
    for (name, code) in mentions.collect::<Vec<_>>() {
        let is_eval = hints::is_about_evals(code);
        let evals = &mut by_name[name].evals;
        let is_new = evals.len() < MOST_EVALS && !evals.iter().any(|it| it == code);
        evals.extend((is_eval && is_new).then(|| code.to_owned()));
        let is_an_experiment = code.ends_with(".ipynb") && hints::is_about_evals(names[name]);
        by_name[name].is_application |= !is_eval && !is_an_experiment && !hints::is_a_tool(code);
    }
    let of_file =
        |file: &&'a str| Some((*file, by_name[names.binary_search(&own_name(file)).ok()?].clone()));
    files.iter().filter_map(of_file).collect()
}
