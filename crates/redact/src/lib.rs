//! The redactor through which all output passes.
//!
//! Any code that reads a secret calls [`remember`]. From then on the secret is found in any text,
//! whether it is verbatim, quoted, base64-encoded or embedded in other text. The secrets are global
//! because the process's output streams are.
//!
//! Chart values and manifests do not say what is secret, so the keys above a value ([`KeyContext`])
//! decide.

mod context;
mod encodings;
mod escape;
mod known;
mod patterns;
mod source_line;

use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub use context::{KeyContext, Sensitivity};
pub use escape::{printable, printable_lines};
use known::KnownSecrets;
use serde_json::Value;
pub use source_line::{Quoting, masked_line};

/// The text that is printed in place of a secret.
pub const MASK: &str = "(secret)";

static KNOWN: LazyLock<Mutex<KnownSecrets>> = LazyLock::new(Mutex::default);

/// How confident the caller is that a text is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// The text comes from a source that holds both secrets and other values, such as a values
    /// file.
    Possible,
    Certain,
}

/// How aggressively a text is redacted. A higher level also masks more text that is not secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RedactionLevel {
    /// For a value that cannot itself be a secret, such as an image name. Only certain secrets are
    /// masked.
    Setting,
    /// For keelyard's own messages. A secret that is an ordinary word is not masked, because
    /// masking that word in a known sentence would reveal it.
    Message,
    /// For names and labels, in which every known secret is masked.
    Name,
    /// For the output of another program. Whatever follows `password=` or a similar key is masked
    /// too.
    ExternalOutput,
    /// For a value that may hold anything. Whatever looks like a token or a hash is masked too.
    FreeText,
}

/// Masks `secret` in everything that is printed from now on.
pub fn remember(secret: &str, confidence: Confidence) {
    known().add(secret, confidence);
}

/// Remembers the secrets in free-form values. A value of unknown sensitivity counts as a secret
/// only if `is_confidential`.
pub fn remember_from_values(values: &Value, context: KeyContext, is_confidential: bool) {
    context.visit_scalars(values, &mut |context, scalar| {
        let text = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
        match context.sensitivity(scalar) {
            Sensitivity::Secret => remember(&text, context.confidence()),
            Sensitivity::Unknown if is_confidential => remember(&text, Confidence::Possible),
            Sensitivity::Unknown => remember_from_text(&text),
            Sensitivity::Name | Sensitivity::Setting => {}
        }
    });
}

/// Masks the secrets in free-form values. A scalar of unknown sensitivity is shown only if it
/// `is_public`.
pub fn mask_values(
    value: &Value,
    context: KeyContext,
    is_public: &dyn Fn(&Value) -> bool,
) -> Value {
    let level = match value {
        Value::Object(map) => {
            let member = |(key, it): (&String, _)| {
                (key.clone(), mask_values(it, context.member(map, key), is_public))
            };
            return map.iter().map(member).collect();
        }
        Value::Array(items) => {
            let item = |(at, it)| mask_values(it, context.item(items[..at].last()), is_public);
            return items.iter().enumerate().map(item).collect();
        }
        scalar => match context.sensitivity(scalar) {
            Sensitivity::Setting => RedactionLevel::Setting,
            Sensitivity::Name => RedactionLevel::Name,
            Sensitivity::Unknown if is_public(scalar) => RedactionLevel::FreeText,
            Sensitivity::Unknown | Sensitivity::Secret => return MASK.into(),
        },
    };
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let redacted = redact(&text, level);
    if redacted == text { value.clone() } else { redacted.into() }
}

/// Remembers the secrets that patterns find in `text`, such as the credentials in a URL.
pub fn remember_from_text(text: &str) {
    known().add_logins(text);
}

/// Declares a name to be public, so that it is not masked everywhere when a Secret happens to
/// contain it.
pub fn disclose(name: &str) {
    known().disclose(name);
}

/// Returns `text` with [`MASK`] in place of each secret.
pub fn redact(text: &str, level: RedactionLevel) -> String {
    known().redact(text, level)
}

/// Whether a shell script spells out a secret. One that it reads from a variable or a command does not
/// count.
pub fn script_has_secret(script: &str) -> bool {
    let found = find(script, RedactionLevel::ExternalOutput);
    found.into_iter().any(|it| !script[it].trim_start_matches(['"', '\'']).starts_with(['$', '`']))
}

/// The byte ranges of the secrets in `text`, sorted and without overlaps.
fn find(text: &str, level: RedactionLevel) -> Vec<Range<usize>> {
    known().find(text, level)
}

fn known() -> MutexGuard<'static, KnownSecrets> {
    // A panic cannot leave the set inconsistent, and the panic's own message must still be
    // redacted.
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::script_has_secret;

    #[test]
    fn a_script_has_a_secret_only_if_it_spells_one_out() {
        for template in [
            "export DB_PASSWORD=VALUE",
            "docker login -u ann -p VALUE registry.example.com",
            "docker login --password VALUE",
            "echo VALUE | docker login --password-stdin",
            "curl -fsS -u ann:VALUE https://example.com",
            "echo \"ec2-user:VALUE\" | sudo chpasswd",
            "sshpass -p VALUE ssh a",
            "amazon-ssm-agent -register -code VALUE -id 1",
        ] {
            for (value, is_secret) in [("lantern", true), ("$GIVEN", false), ("$(cat a)", false)] {
                let script = template.replace("VALUE", value);
                assert_eq!(script_has_secret(&script), is_secret, "{script}");
            }
        }
        assert!(!script_has_secret("mkdir -p /data; curl -o a https://example.com:8443"));
    }
}
