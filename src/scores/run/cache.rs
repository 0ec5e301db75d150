//! Results by case, so that no case is paid for twice. Each system has a file, a line for each case.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::evalset::{Case, CaseSet};
use crate::scores::cipher::Cipher;
use crate::scores::digest;
use crate::scores::results::{Cell, Row, Status};
use crate::scores::store::{LIFETIME, Store};

pub struct Cache<'a> {
    store: Store<'a>,
    /// Stands for all that decides a result, but for the case.
    pub key: String,
    /// By the case's digest.
    lines: BTreeMap<String, Line>,
    /// Stands for the cases that are held out now.
    held_out: String,
}

#[derive(Serialize, Deserialize)]
struct Line {
    case: String,
    at: Timestamp,
    /// Encrypted.
    rows: String,
    /// Stands for the held-out cases that its requests were searched for.
    #[serde(default)]
    held_out: String,
}

impl<'a> Cache<'a> {
    pub fn open(store: Store<'a>, key: String, set: &CaseSet) -> Self {
        let held_out = BTreeSet::from_iter(set.held_out().map(|case| case.digest));
        let held_out = digest(&held_out)[..16].to_owned();
        let mut cache = Self { store, key, lines: BTreeMap::new(), held_out };
        cache.load();
        cache
    }

    fn file(&self) -> String {
        format!("cases-{}.jsonl", self.key)
    }

    fn load(&mut self) {
        let (bytes, oldest) =
            (self.store.read(&self.file()).unwrap_or_default(), Timestamp::now() - LIFETIME);
        let lines =
            serde_json::Deserializer::from_slice(&bytes).into_iter::<Line>().map_while(Result::ok);
        self.lines =
            lines.filter(|line| line.at > oldest).map(|line| (line.case.clone(), line)).collect();
    }

    pub fn get(&self, case: &Case) -> Option<Vec<Row>> {
        let line = self.lines.get(&hex::encode(case.digest))?;
        let mut rows: Vec<Row> = Cipher::of([case].into_iter()).decrypt(line.rows.as_bytes())?;
        for sent in rows.iter_mut().filter_map(|row| row.sent.as_mut()) {
            sent.partial |= line.held_out != self.held_out;
        }
        Some(rows)
    }

    /// Keeps the rows of each case that has no error in any of them.
    pub fn keep<'c>(&mut self, cases: impl Iterator<Item = (&'c Case, &'c [Row])>) -> Result<()> {
        // Another run may have added to the file meanwhile.
        self.load();
        let is_whole = |row: &Row| {
            row.status == Status::Ran && row.scores.iter().all(|it| it.cell != Cell::Failed)
        };
        for (case, rows) in cases.filter(|(_, rows)| !rows.is_empty() && rows.iter().all(is_whole))
        {
            let rows = Cipher::of([case].into_iter()).encrypt(&rows)?;
            let case = hex::encode(case.digest);
            self.lines.insert(
                case.clone(),
                Line { case, at: Timestamp::now(), rows, held_out: self.held_out.clone() },
            );
        }
        let mut bytes = Vec::new();
        for line in self.lines.values() {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }
        if bytes.is_empty() { Ok(()) } else { self.store.write(&self.file(), &bytes) }
    }

    /// Where a harness's own results for a version of the set are saved if heldout is killed.
    pub fn unfinished(&self, hash: &str) -> PathBuf {
        self.store.path(&format!("unfinished-{}-{hash:.16}", self.key))
    }
}
