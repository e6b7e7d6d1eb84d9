//! The SSH public keys that EC2 imports.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::read::{Setting, mismatch};
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostic, Diagnostics, rules};

const RSA: &str = "ssh-rsa";
const ED25519: &str = "ssh-ed25519";

/// A public key in OpenSSH's format. The comment is left out, because it does not identify the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    algorithm: &'static str,
    base64: String,
}

impl PublicKey {
    pub fn is_rsa(&self) -> bool {
        self.algorithm == RSA
    }
}

/// Splits a key into its fields, each of which starts with its length:
/// <https://www.rfc-editor.org/rfc/rfc4253#section-6.6>
fn fields(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut all = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let (field, rest) = rest.split_at_checked(u32::from_be_bytes(*length).try_into().ok()?)?;
        all.push(field);
        bytes = rest;
    }
    bytes.is_empty().then_some(all)
}

impl FromStr for PublicKey {
    /// The help text for an invalid key.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains("PRIVATE KEY") {
            return Err("this is a private key; write the line of its `.pub` file instead");
        }
        if text.trim().contains('\n') {
            return Err("a key pair has one key; write a single line");
        }
        let mut words = text.split_whitespace();
        let (name, base64) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let algorithm = [RSA, ED25519].into_iter().find(|it| *it == name).ok_or(
            "write the line of a `.pub` file that starts with `ssh-rsa` or `ssh-ed25519`, \
             which are the only types that EC2 imports",
        )?;
        let bytes = BASE64_STANDARD.decode(base64).unwrap_or_default();
        let is_whole = match (algorithm, fields(&bytes).as_deref()) {
            (RSA, Some([name, _exponent, _modulus])) => *name == RSA.as_bytes(),
            (ED25519, Some([name, point])) => *name == ED25519.as_bytes() && point.len() == 32,
            _ => false,
        };
        is_whole
            .then(|| Self { algorithm, base64: base64.to_owned() })
            .ok_or("the key is cut short or damaged; copy the whole line of the `.pub` file")
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.algorithm, self.base64)
    }
}

impl Setting for PublicKey {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let Some(text) = node.text() else { return mismatch::<Self, _>(node, report) };
        // The message does not quote the text, which may be a private key.
        let error = |help: &str| {
            let message = "this is not an SSH public key that EC2 can import";
            Diagnostic::error(rules::INVALID_VALUE, node.span, message).help(help)
        };
        text.parse().map_err(|help| report.push(error(help))).ok()
    }

    fn shape() -> Shape {
        Shape::Text("an SSH public key")
    }
}
