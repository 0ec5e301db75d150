//! The shapes of results files, one file each.

mod azure;
mod braintrust;
mod deepeval;
mod evalite;
mod inspect;
mod junit;
mod lm_eval;
mod plain;
mod promptfoo;
mod pydantic_evals;
mod vertex;

use anyhow::Result;

use super::collect::Collector;
use super::source::Source;
use super::stamp;

struct Harness {
    wrote: fn(&Source) -> bool,
    read: fn(&Source, &mut Collector) -> Result<()>,
}

const HARNESSES: &[Harness] = &[
    Harness { wrote: |source| source.has(&["heldout_results"]), read: stamp::read },
    promptfoo::HARNESS,
    inspect::HARNESS,
    pydantic_evals::HARNESS,
    deepeval::HARNESS,
    evalite::HARNESS,
    lm_eval::HARNESS,
    braintrust::HARNESS,
    azure::HARNESS,
    vertex::HARNESS,
    junit::HARNESS,
];

pub fn knows(source: &Source) -> bool {
    HARNESSES.iter().any(|harness| (harness.wrote)(source))
}

pub fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    match HARNESSES.iter().find(|harness| (harness.wrote)(source)) {
        Some(harness) => (harness.read)(source, collector),
        None => plain::read(source, collector),
    }
}
