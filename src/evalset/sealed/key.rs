//! The key that opens sealed cases, and the recipients that they are sealed to.
//!
//! No message here quotes what it could not read, since that may be a key.

use std::io::{Read, Write};
use std::sync::OnceLock;

use age::armor::{ArmoredReader, ArmoredWriter, Format};
use age::pq;
use age::secrecy::{ExposeSecret, SecretString};
use anyhow::{Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};

pub const HOW_TO_GIVE: &str = "Give it in `HELDOUT_KEY`, or with `--key-file`.";

/// The key of this process, or why it could not be read. That matters only where cases are sealed.
static KEY: OnceLock<Result<Key, String>> = OnceLock::new();

/// One or more age identities.
pub struct Key(Vec<pq::Identity>);

impl Key {
    /// Sets the key of this process, from the text of a key file.
    pub fn give(text: &str, source: &str) {
        let identities: Result<Vec<_>, _> = lines(text).map(|(_, line)| line.parse()).collect();
        let key = identities.ok().filter(|all| !all.is_empty()).map(Self).ok_or_else(|| {
            format!(
                "{source} does not hold a key. Give the line that starts with \
                 `AGE-SECRET-KEY-PQ-`, as `heldout seal` or `age-keygen -pq` made it."
            )
        });
        KEY.get_or_init(|| key);
    }

    pub fn given() -> Result<Option<&'static Self>> {
        KEY.get().map(|key| key.as_ref().map_err(|problem| anyhow!("{problem}"))).transpose()
    }

    /// Makes this the key of a process that was given none.
    pub fn keep(self) {
        KEY.get_or_init(|| Ok(self));
    }

    pub fn generate() -> Self {
        Self(vec![pq::Identity::generate()])
    }

    /// The text of a key file.
    pub fn text(&self) -> SecretString {
        let lines = self.0.iter().map(|it| format!("{}\n", it.to_string().expose_secret()));
        lines.collect::<String>().into()
    }

    pub fn recipients(&self) -> Recipients {
        Recipients::new(self.0.iter().map(pq::Identity::to_public).collect())
    }

    pub(super) fn decrypt(&self, armored: &str) -> Result<Vec<u8>> {
        let identities = self.0.iter().map(|it| it as &dyn age::Identity);
        let reader = age::Decryptor::new_buffered(ArmoredReader::new(armored.as_bytes()))
            .and_then(|decryptor| decryptor.decrypt(identities));
        let mut bytes = Vec::new();
        match reader.map(|mut reader| reader.read_to_end(&mut bytes)) {
            Ok(Ok(_)) => Ok(bytes),
            Err(age::DecryptError::NoMatchingKeys) => {
                bail!("the key does not open this file. Give the key that it was sealed to.")
            }
            _ => bail!("{}", super::CHANGED),
        }
    }
}

/// Public keys. Anyone can seal to them.
#[derive(Clone)]
pub struct Recipients {
    keys: Vec<pq::Recipient>,
    digest: String,
}

impl Recipients {
    fn new(keys: Vec<pq::Recipient>) -> Self {
        let mut lines = Vec::from_iter(keys.iter().map(ToString::to_string));
        lines.sort_unstable();
        lines.dedup();
        Self { keys, digest: hex::encode(&Sha256::digest(lines.join("\n"))[..8]) }
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let parse = |(number, line): (usize, &str)| {
            line.parse().map_err(|_| {
                anyhow!(
                    "{file}:{number}: this is not a recipient. Give one that starts with \
                     `age1pq1`, as `age-keygen -y KEY_FILE` prints it."
                )
            })
        };
        let recipients = lines(text).map(parse).collect::<Result<Vec<_>>>()?;
        ensure!(
            !recipients.is_empty(),
            "{file}: there is no recipient. Restore the file from git."
        );
        Ok(Self::new(recipients))
    }

    /// The text of a recipients file.
    pub fn text(&self) -> String {
        let lines: String = self.keys.iter().map(|recipient| format!("{recipient}\n")).collect();
        format!(
            "# Whose keys open the sealed cases. After an edit, run `heldout seal --rekey`.\n{lines}"
        )
    }

    /// The same for the same recipients, in any order.
    pub fn digest(&self) -> String {
        self.digest.clone()
    }

    pub fn include(&self, key: &Key) -> bool {
        let own = Vec::from_iter(key.recipients().keys.iter().map(ToString::to_string));
        self.keys.iter().any(|recipient| own.contains(&recipient.to_string()))
    }

    pub(super) fn encrypt(&self, bytes: &[u8]) -> Result<String> {
        let recipients = self.keys.iter().map(|it| it as &dyn age::Recipient);
        let armored = ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?;
        let mut writer = age::Encryptor::with_recipients(recipients)?.wrap_output(armored)?;
        writer.write_all(bytes)?;
        Ok(String::from_utf8(writer.finish()?.finish()?)?.replace('\r', ""))
    }
}

/// The numbered lines that are neither blank nor comments.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, it)| !it.is_empty() && !it.starts_with('#'))
}
