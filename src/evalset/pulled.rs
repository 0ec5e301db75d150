//! The snapshot of the cases that a set's `pull` command prints.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::edit::print::{self, Syntax};
use super::infer::vocabulary::names_a_list_of_cases;
use super::read::flat::take_at;
use super::read::layout::Layout;
use super::read::{names, page_count};
use super::{Row, Split, hash};
use crate::formats::{self, Value, json};
use crate::policy::{Fields, SetPolicy};
use crate::repo::Tree;
use crate::text::unix_line_ends;

/// What errors call the text that the command printed.
const OUTPUT: &str = "the output of `pull`";

/// The text of `file` for what a command printed. The same cases give the same text, in whatever
/// order they and their keys come.
pub fn snapshot(file: &str, printed: &[u8], fields: &Fields) -> Result<String> {
    let mut rows = rows_in(&formats::decode(printed))?;
    // Braintrust's later pages repeat a row in an older version.
    let mut ids = foldhash::HashSet::default();
    rows.retain(|row| row.get("_xact_id").is_none() || ids.insert(row.get("id").cloned()));
    rows.retain(|row| !is_archived(row));
    ensure!(!rows.is_empty(), "the command printed no case");
    for row in &mut rows {
        for name in &fields.options.ignored {
            let inside = names::METADATA.iter().map(|object| format!("{object}.{name}"));
            for path in inside.chain([name.clone()]) {
                take_at(row, &path, &mut Vec::new());
            }
        }
    }
    print(file, rows)
}

/// A snapshot with the rows at these positions of an `old` one too.
pub fn with_rows(file: &str, new: &str, old: &str, positions: &[usize]) -> Result<String> {
    let (mut rows, old) = (rows_of(file, new)?, rows_of(file, old)?);
    rows.extend(positions.iter().filter_map(|&position| old.get(position).cloned()));
    print(file, rows)
}

/// Whether two snapshots have the same rows. `retire` and `rotate` do not keep one sorted.
pub fn is_same(file: &str, old: &str, new: &str) -> bool {
    let sorted = |text| rows_of(file, text).and_then(|rows| print(file, rows)).ok();
    unix_line_ends(old) == new || sorted(old).is_some_and(|old| Some(old) == sorted(new))
}

fn rows_of(file: &str, snapshot: &str) -> Result<Vec<Value>> {
    let layout = Layout::of(file, snapshot.as_bytes(), &Fields::default())?;
    Ok(layout.records.into_iter().map(|record| record.value).collect())
}

fn print(file: &str, mut rows: Vec<Value>) -> Result<String> {
    rows.iter_mut().for_each(sort_keys);
    rows.sort_by_cached_key(|row| {
        // Not by `fields`, which `init` has yet to guess.
        (row.get("id").map(hash::canonical), hash::canonical(row))
    });
    let lines = || rows.iter().map(|row| print::inline(row, Syntax::Json));
    Ok(match formats::extension(file).as_str() {
        "jsonl" | "ndjson" if !file.ends_with(".gz") => lines().map(|line| line + "\n").collect(),
        "json" => format!("[\n  {}\n]\n", Vec::from_iter(lines()).join(",\n  ")),
        "yaml" | "yml" => print::block(&Value::List(rows), None, 0) + "\n",
        _ => bail!("{file}: a snapshot is JSONL, JSON or YAML. Give the file such an extension"),
    })
}

/// The marks that `retire` or `bump` wrote in the old snapshot, by the positions of the new rows.
/// The source knows nothing of them.
pub fn marks_to_keep(old: &[Arc<Row>], new: &[Arc<Row>]) -> Vec<(usize, Split)> {
    let key =
        |row: &Row| row.content.id.clone().ok_or_else(|| hash::fingerprint(&row.content.input));
    let marks: foldhash::HashMap<_, _> =
        old.iter().filter_map(|row| row.mark.map(|mark| (key(row), mark))).collect();
    let kept = new.iter().filter_map(|row| match (row.mark, *marks.get(&key(row))?) {
        (None, mark) | (Some(Split::HeldOut), mark @ Split::Regression) => {
            Some((row.position, mark))
        }
        _ => None,
    });
    kept.collect()
}

/// Cases, lists of cases, or a service's pages of them, one after another.
fn rows_in(text: &str) -> Result<Vec<Value>> {
    let (mut rows, mut pages, mut pages_said) = (Vec::new(), 0, 0);
    for document in json::documents(OUTPUT, text) {
        let value = document?.value;
        let is_list = |(key, list): &&(String, Value)| {
            (key == "events" || names_a_list_of_cases(key))
                && matches!(list, Value::List(items) if items.iter().all(|it| it.scalar().is_none()))
        };
        let is_case = value.fields().iter().any(|(key, _)| names::is_one_of(key, names::INPUT));
        match (value.fields().iter().find(is_list).filter(|_| !is_case), &value) {
            (Some((_, list)), _) => {
                rows.extend_from_slice(list.items());
                (pages, pages_said) = (pages + 1, page_count(value.fields()).max(pages_said));
            }
            (None, Value::List(items)) => rows.extend_from_slice(items),
            (None, _) => rows.push(value),
        }
    }
    ensure!(
        pages >= pages_said,
        "the command printed only some pages of the cases. Have it print all"
    );
    let as_object = |row| match row {
        Value::Object(_) => Ok(row),
        Value::Text(_) => Ok(Value::Object(vec![("input".to_owned(), row)])),
        _ => bail!("{OUTPUT}: a case has no field names. Print each as an object with an `input`"),
    };
    rows.into_iter().map(as_object).collect()
}

fn is_archived(row: &Value) -> bool {
    row.get("status") == Some(&"ARCHIVED".into()) || row.get("archived") == Some(&Value::Bool(true))
}

/// Only the row's own keys: deeper down, their order may be a part of what the model is shown.
fn sort_keys(row: &mut Value) {
    if let Value::Object(fields) = row {
        fields.sort_by_cached_key(|(key, _)| (key != "id", key.clone()));
    }
}

/// Changes whenever a `pull-from` file does. Nothing for a set that has none.
pub fn sources_digest(tree: &Tree, policy: &SetPolicy) -> Result<Option<String>> {
    if policy.pull_from.is_empty() {
        return Ok(None);
    }
    let digests =
        tree.matching(&policy.pull_from)?.into_iter().map(|it| Ok(hash::of_file(&tree.read(it)?)));
    let mut digests = digests.collect::<Result<Vec<_>>>()?;
    digests.sort_unstable();
    Ok(Some(hex::encode(&Sha256::digest(digests.concat())[..8])))
}
