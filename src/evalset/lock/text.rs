//! Reads and writes the text of a lock.
//!
//! It is sorted, with one entry a line, so that its diff can be read and merged. A lock with
//! conflict markers can still be read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fmt::{Display, Formatter};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use super::{LOCK_START, Lock, NEWEST_FORMAT, SetLock};

/// TOML's largest integer, halved so that later bumps cannot overflow.
const HIGHEST_VERSION: u64 = i64::MAX as u64 / 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: u64,
    #[serde(default)]
    sets: BTreeMap<String, SetLock>,
}

/// A lock that a later release wrote.
#[derive(Debug, thiserror::Error)]
#[error("{file} has format {format}, which is newer than this release can read: upgrade heldout.")]
pub struct NewerFormat {
    file: String,
    format: u64,
}

impl Lock {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        // A newer format may be no TOML at all, so only this line of it is read.
        let formats = text.lines().filter_map(|line| {
            line.strip_prefix("format")?.trim_start().strip_prefix('=')?.trim().parse::<u64>().ok()
        });
        if let Some(format) = formats.max().filter(|&format| format > NEWEST_FORMAT) {
            bail!(NewerFormat { file: file.to_owned(), format });
        }
        let Some(conflict) = text.lines().position(|line| line.starts_with("<<<<<<<")) else {
            return Ok(Self { sets: parse_sets(file, text)?, conflict: None });
        };
        let side = |side| parse_sets(file, &one_side(text, side));
        let sets = super::merge(side(Side::Ours)?, side(Side::Theirs)?);
        Ok(Self { sets, conflict: Some(conflict as u64 + 1) })
    }
}

fn parse_sets(file: &str, text: &str) -> Result<BTreeMap<String, SetLock>> {
    let advice = format!("Restore it with `git checkout HEAD -- {file}`, then run `heldout bump`");
    let parsed: File = toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        anyhow!("{file}:{line}: the lock is damaged ({}). {advice}.", error.message().trim_end())
    })?;
    if parsed.sets.values().any(|set| set.version > HIGHEST_VERSION) {
        bail!("{file}: a version in the lock is too high to increase. {advice}.");
    }
    Ok(parsed.sets)
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Ancestor,
    Theirs,
}

/// The file as one side had it. Other lines are left blank, so that line numbers stay right.
fn one_side(text: &str, wanted: Side) -> String {
    let mut side = None;
    let mut kept = String::with_capacity(text.len());
    for line in text.lines() {
        match line.get(..7) {
            Some("<<<<<<<") => side = Some(Side::Ours),
            Some("|||||||") => side = Some(Side::Ancestor),
            Some("=======") => side = Some(Side::Theirs),
            Some(">>>>>>>") => side = None,
            _ if side.is_none_or(|side| side == wanted) => kept.push_str(line),
            _ => {}
        }
        kept.push('\n');
    }
    kept
}

impl Display for Lock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{LOCK_START} Commit it; after a merge conflict, run `heldout bump`.")?;
        writeln!(f, "format = {}", self.format())?;
        self.sets.iter().try_for_each(|(name, set)| print_set(f, &name.to_toml_key(), set))
    }
}

/// Every part is written even when empty: two branches that each began one could not be merged.
fn print_set(f: &mut Formatter<'_>, name: &str, set: &SetLock) -> fmt::Result {
    writeln!(f, "\n[sets.{name}]\nversion = {}\nhash = {}", set.version, quoted(&set.hash))?;
    if let Some(digest) = &set.pulled {
        writeln!(f, "pulled = {}", quoted(digest))?;
    }
    if !set.not_pulled.is_empty() {
        print_ids(f, "not-pulled", &set.not_pulled)?;
    }
    print_ids(f, "regression", &set.regression)?;
    writeln!(f, "readings = [")?;
    for reading in &set.readings {
        writeln!(f, "  {},", inline(reading)?)?;
    }
    writeln!(f, "]\n\n[sets.{name}.held-out]")?;
    for (id, held) in &set.held_out {
        writeln!(f, "{} = {}", id.to_toml_key(), inline(held)?)?;
    }
    writeln!(f, "\n[sets.{name}.seen]")?;
    for (id, fingerprints) in &set.seen {
        writeln!(f, "{} = {}", id.to_toml_key(), inline(fingerprints)?)?;
    }
    Ok(())
}

fn print_ids(f: &mut Formatter<'_>, key: &str, ids: &BTreeSet<String>) -> fmt::Result {
    writeln!(f, "{key} = [")?;
    ids.iter().try_for_each(|id| writeln!(f, "  {},", quoted(id)))?;
    writeln!(f, "]")
}

/// A string on one line, whatever it holds.
fn quoted(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}

fn inline(value: &impl Serialize) -> Result<String, fmt::Error> {
    let mut text = String::new();
    value.serialize(toml::ser::ValueSerializer::new(&mut text)).map_err(|_| fmt::Error)?;
    Ok(text)
}
