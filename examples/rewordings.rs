//! Prints every pair of a scenario's cases and segments of its sources, with its features, as JSON
//! lines. `accuracy/fit_reworded.py` runs this. Usage: rewordings CASES FOLDER

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use heldout::evalset::{EvalSet, Split};
use heldout::leaks::{Corpus, Index, Options};
use heldout::policy::SetPolicy;
use serde_json::json;

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1).map(PathBuf::from));
    let [cases, folder] = &args[..] else { bail!("usage: rewordings CASES FOLDER") };
    let set = EvalSet::of_file(cases, &SetPolicy::of(Vec::new()), Split::HeldOut)?;
    let (index, corpus) =
        (Index::new(&set.cases), || Corpus::of_paths(std::slice::from_ref(folder), |_| None));
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    for copy in
        index.search(corpus()?, &Options::default()).matches.iter().filter(|it| it.kind.is_copy())
    {
        writeln!(out, "{}", json!({"case": set.cases[copy.case].id, "copy": copy.file}))?;
    }
    for (case, places, features) in index.rewording_candidates(corpus()?)? {
        let places = Vec::from_iter(places.iter().map(|(file, place)| (file, place.number)));
        writeln!(
            out,
            "{}",
            json!({"case": set.cases[case].id, "places": places, "features": features})
        )?;
    }
    Ok(())
}
