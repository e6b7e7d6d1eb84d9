//! The one redactor, which stands before every output.
//!
//! Whatever reads a secret [`remember`]s it. From then on it is found in any text: as it is, quoted, in
//! base64, or joined into other text. The memory belongs to the process, because its outputs do.
//!
//! Charts' values and manifests do not say what is secret. There, a value's [`Place`] decides.

mod escape;
mod known;
mod patterns;
mod place;
mod source_line;
mod spellings;

use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub use escape::{printable, printable_lines};
use known::Known;
pub use place::{Place, Sensitivity};
use serde_json::Value;
pub use source_line::{Quoting, masked_line};

/// What is printed in place of a secret.
pub const MASK: &str = "(secret)";

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

/// How sure it is that a text is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It is from a place that holds secrets among other things, such as a values file.
    Possible,
    Certain,
}

/// How hard a text is searched. A harder search also hides more that is no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scrutiny {
    /// For what cannot be a secret, such as an image. Only a certain secret in it is hidden.
    Setting,
    /// For keelyard's own sentences. A secret that is an ordinary word is not looked for, since to hide
    /// that word in them would give it away.
    Message,
    /// For names and labels, in which every known secret is looked for.
    Name,
    /// For the words of another program, in which whatever follows `password=` or the like is hidden too.
    Foreign,
    /// For a value that may hold anything. What looks like a token or a hash is hidden too.
    FreeText,
}

/// Has `secret` hidden in all that is printed from now on.
pub fn remember(secret: &str, certainty: Certainty) {
    known().add(secret, certainty);
}

/// Remembers the secrets among free-form values. Text that may be one counts only if it `is_confidential`.
pub fn remember_among(values: &Value, place: Place, is_confidential: bool) {
    place.visit_scalars(values, &mut |place, scalar| {
        let text = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
        match place.sensitivity(scalar) {
            Sensitivity::Secret => remember(&text, place.certainty()),
            Sensitivity::Unknown if is_confidential => remember(&text, Certainty::Possible),
            Sensitivity::Unknown => remember_within(&text),
            Sensitivity::Name | Sensitivity::Setting => {}
        }
    });
}

/// Remembers the secrets that show by their look in `text`, such as the login of a URL.
pub fn remember_within(text: &str) {
    known().add_logins(text);
}

/// Declares a name that is printed all over, so that a Secret which repeats it does not hide it.
pub fn disclose(name: &str) {
    known().disclose(name);
}

/// `text` with [`MASK`] in place of each secret.
pub fn redact(text: &str, scrutiny: Scrutiny) -> String {
    known().redact(text, scrutiny)
}

/// The byte ranges of the secrets in `text`, in order and apart.
fn find(text: &str, scrutiny: Scrutiny) -> Vec<Range<usize>> {
    known().find(text, scrutiny)
}

fn known() -> MutexGuard<'static, Known> {
    // A panic leaves it whole, and the report of that panic needs it.
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}
