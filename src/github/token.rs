//! The `github-token` input, and keeping it out of every message.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::inputs::input;

/// It has neither `Debug` nor `Display`, so it cannot be printed by slip.
pub struct Token(String);

impl Token {
    pub fn from_env() -> Option<Self> {
        input("github-token").map(Self)
    }

    pub(super) fn secret(&self) -> Result<&str> {
        let fits_a_header = self.0.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(fits_a_header, "the input `github-token` has a space or a line end in it");
        Ok(&self.0)
    }

    /// The credentials of HTTP basic authentication, which git uses.
    pub(super) fn basic(&self) -> String {
        BASE64_STANDARD.encode(format!("x-access-token:{}", self.0))
    }
}

/// An error with its causes, and without the token, which a server or a proxy may have echoed.
pub fn describe(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    match Token::from_env() {
        Some(token) => text.replace(&token.basic(), "***").replace(&token.0, "***"),
        None => text,
    }
}
