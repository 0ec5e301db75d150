//! Sealed cases: a file for each, with its id and digests in the clear and the rest encrypted.
//!
//! Without the key such a case is *locked*: it counts in the hash and the share, but has no content.

mod key;
mod payload;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use key::{HOW_TO_GIVE, Key, Recipients};
pub use payload::Original;
use payload::Payload;

use super::lock::Fingerprint;
use super::{Case, Content, Row, Split, hash};
use crate::formats::decode;
use crate::repo::Tree;
use crate::text::{Place, paths};

const FORMAT: u64 = 1;
pub const EXTENSION: &str = ".sealed";
const CHANGED: &str = "this sealed file was changed or damaged. Restore it from git.";

/// A sealed file, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    heldout_sealed: u64,
    id: String,
    has_derived_id: bool,
    digest: String,
    fingerprint: Fingerprint,
    /// The case file that it came from.
    pub file: String,
    /// Whether the files hold it out, and not the lock.
    pub marked: bool,
    /// Whether it was committed in the clear before it was sealed.
    pub in_history: bool,
    /// The digest of those that it is sealed to.
    pub recipients: String,
    /// Shows an accidental change even to those without the key.
    checksum: String,
    age: String,
}

#[derive(Clone, Debug)]
pub struct Sealed {
    pub envelope: Envelope,
    /// Nothing while the case is locked.
    pub original: Option<Original>,
}

impl Envelope {
    /// Encrypts a case that has its content.
    pub fn new(case: &Case, original: Original, recipients: &Recipients) -> Result<Self> {
        let Row { content, written_input, mark, file, sealed, .. } = Row::clone(&case.row);
        let has_derived_id = content.id.is_none();
        let payload = Payload { id: case.id.clone(), content, written_input, original }.to_bytes();
        let is_whole = |it: Payload| hash::of_case(&it.content) == case.digest;
        ensure!(
            Payload::parse(&payload).is_some_and(is_whole),
            "{}: this case would not come back as it is, so nothing was sealed.",
            case.location()
        );
        let (digest, age) = (hex::encode(case.digest), recipients.encrypt(&payload)?);
        let earlier = sealed.map(|it| it.envelope);
        Ok(Self {
            heldout_sealed: FORMAT,
            id: case.id.clone(),
            has_derived_id,
            checksum: checksum(&digest, &age),
            digest,
            fingerprint: case.fingerprint,
            marked: mark.is_some(),
            in_history: earlier.as_ref().is_some_and(|it| it.in_history),
            file: earlier.map_or_else(|| file.to_string(), |it| it.file),
            recipients: recipients.digest(),
            age,
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok((serde_json::to_string_pretty(self)? + "\n").into_bytes())
    }
}

fn checksum(digest: &str, age: &str) -> String {
    hex::encode(&Sha256::new_with_prefix(digest).chain_update(age).finalize()[..8])
}

/// The locked case in a sealed file.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Case> {
    #[derive(Deserialize)]
    struct Head {
        heldout_sealed: u64,
    }
    let text = decode(bytes);
    let envelope = serde_json::from_str::<Envelope>(&text).ok();
    let format = envelope.as_ref().map(|it| it.heldout_sealed);
    let format = format.or_else(|| Some(serde_json::from_str::<Head>(&text).ok()?.heldout_sealed));
    ensure!(
        format.is_none_or(|format| format <= FORMAT),
        "{file}: a newer heldout sealed this file. Upgrade heldout."
    );
    let changed = || anyhow!("{file}: {CHANGED}");
    let envelope =
        envelope.filter(|it| it.checksum == checksum(&it.digest, &it.age)).ok_or_else(changed)?;
    let digest = hex::FromHex::from_hex(&envelope.digest).map_err(|_| changed())?;
    let (id, fingerprint) = (envelope.id.clone(), envelope.fingerprint);
    let row = Row {
        content: Content {
            id: (!envelope.has_derived_id).then(|| id.clone()),
            ..Default::default()
        },
        mark: envelope.marked.then_some(Split::HeldOut),
        file: file.into(),
        place: Place::line(1),
        position: 0,
        written_input: None,
        lacks_input: false,
        files: Box::default(),
        sealed: Some(Box::new(Sealed { envelope, original: None })),
    };
    Ok(Case { id, split: Split::HeldOut, row: Arc::new(row), digest, fingerprint })
}

/// The locked cases in a folder.
pub fn read(tree: &Tree, folder: &str) -> Result<Vec<Case>> {
    let entries = tree.under(folder).par_iter();
    let own =
        entries.filter(|it| it.name.ends_with(EXTENSION) && paths::folder_of(&it.name) == folder);
    let cases: Vec<_> = own.map(|entry| parse(&entry.name, &tree.read(entry)?)).collect();
    cases.into_iter().collect()
}

/// Pairs sealed cases with those in the clear, which have these digests. Gives the positions of
/// the ones in the clear that are sealed too, and the sealed ones that are not in the clear.
pub fn twins(
    mut sealed: Vec<Case>,
    digests: impl Iterator<Item = hash::Digest>,
) -> (Vec<usize>, Vec<Case>) {
    let mut unpaired = foldhash::HashMap::<_, usize>::default();
    sealed.iter().for_each(|case| *unpaired.entry(case.digest).or_default() += 1);
    let mut take = |digest| {
        unpaired.get_mut(&digest).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    let paired = digests.enumerate().filter(|(_, digest)| take(*digest)).map(|it| it.0).collect();
    sealed.retain(|case| take(case.digest));
    (paired, sealed)
}

/// A sealed case with its content, which is checked against all that the file says in the clear.
pub fn unlock(case: &Case, key: &Key) -> Result<Case> {
    let Some(Sealed { envelope, original: None }) = case.row.sealed.as_deref() else {
        return Ok(case.clone());
    };
    let file = &case.row.file;
    let bytes = key.decrypt(&envelope.age).map_err(|error| anyhow!("{file}: {error}"))?;
    let is_this_case = |Payload { id, content, .. }: &Payload| {
        (id, hash::of_case(content), hash::fingerprint(&content.input))
            == (&case.id, case.digest, case.fingerprint)
    };
    let Payload { content, written_input, original, .. } = Payload::parse(&bytes)
        .filter(is_this_case)
        .with_context(|| format!("{file}: {CHANGED}"))?;
    let sealed = Some(Box::new(Sealed { envelope: envelope.clone(), original: Some(original) }));
    let row = Row { content, written_input, sealed, ..Row::clone(&case.row) };
    Ok(Case { row: Arc::new(row), ..case.clone() })
}

pub fn recipients_file(folder: &str) -> String {
    format!("{folder}/recipients.txt")
}

pub fn recipients(tree: &Tree, folder: &str) -> Result<Option<Recipients>> {
    let file = recipients_file(folder);
    tree.read_named(&file)?.map(|bytes| Recipients::parse(&file, &decode(&bytes))).transpose()
}
