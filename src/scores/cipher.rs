//! Encrypts the results that a run keeps.

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::evalset::{Case, hash};

/// Keeps how held-out cases did, and answers that quote one, from whoever opens a file. The key is
/// made from the cases' inputs: someone who has those could as well run them.
pub struct Cipher {
    key: LessSafeKey,
    /// Held-out results are padded to a multiple of this, so that their length tells nothing.
    block: usize,
}

impl Cipher {
    pub fn of<'c>(cases: impl Iterator<Item = &'c Case>) -> Self {
        let (mut inputs, mut block) = (Vec::new(), 1);
        for case in cases {
            inputs.push(hash::canonical(&case.content().input));
            block = if case.split.is_open() { block } else { 2048 };
        }
        inputs.sort_unstable();
        let key =
            Sha256::new_with_prefix("heldout results\n").chain_update(inputs.concat()).finalize();
        let key = UnboundKey::new(&CHACHA20_POLY1305, &key).expect("a key has 32 bytes");
        Self { key: LessSafeKey::new(key), block }
    }

    /// In base64.
    pub fn encrypt(&self, value: &impl Serialize) -> Result<String> {
        let mut bytes = serde_json::to_vec(value)?;
        bytes.resize(bytes.len().next_multiple_of(self.block), b' ');
        let failed = |_| anyhow!("could not encrypt the results");
        let random = ring::rand::generate(&ring::rand::SystemRandom::new());
        let nonce: [u8; NONCE_LEN] = random.map_err(failed)?.expose();
        let sealed = self.key.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            Aad::empty(),
            &mut bytes,
        );
        sealed.map_err(failed)?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &bytes].concat()))
    }

    pub fn decrypt<T: DeserializeOwned>(&self, text: &[u8]) -> Option<T> {
        let mut bytes = BASE64_STANDARD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let plain =
            self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed);
        serde_json::from_slice(plain.ok()?).ok()
    }
}
