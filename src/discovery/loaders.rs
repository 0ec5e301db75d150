//! Which kind of code names each data file.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;
use rayon::prelude::*;

use super::hints;
use crate::repo::{EntryKind, Tree};

/// The code that names a file.
#[derive(Clone, Copy, Default)]
pub struct Loaders {
    pub is_eval: bool,
    /// Code that is neither an eval, nor a test, nor a tool.
    pub is_application: bool,
}

/// Files are known by their names without their folders, since code builds its paths in steps.
pub fn loaders<'a>(tree: &Tree, files: &[&'a str]) -> HashMap<&'a str, Loaders> {
    let mut names: Vec<_> = files.iter().map(|file| hints::file_name(file)).collect();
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
            let before =
                text[..it.start()].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            let is_comment =
                [&b"#"[..], b"//", b"*"].iter().any(|it| before.trim_ascii_start().starts_with(it));
            !is_comment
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
        by_name[name].is_eval |= is_eval;
        let is_an_experiment = code.ends_with(".ipynb") && hints::is_about_evals(names[name]);
        by_name[name].is_application |= !is_eval && !is_an_experiment && !hints::is_a_tool(code);
    }
    let of_file =
        |file: &&'a str| Some((*file, by_name[names.binary_search(&hints::file_name(file)).ok()?]));
    files.iter().filter_map(of_file).collect()
}
