//! Stands in for a value that an import could not determine, in settings that are held as JSON.

use serde_json::{Value, json};

/// A cluster file allows no such tag, so a file with a missing value cannot pass `check`.
pub const TAG: &str = "!missing";

/// `source` names what was read, and `reason` is a clause that says why it gave no value.
pub fn value(source: &str, reason: &str) -> Value {
    json!({TAG: [source, reason]})
}

/// The source and the reason, if `value` has come from [`value`].
pub fn cause(value: &Value) -> Option<(&str, &str)> {
    let cause = value.get(TAG)?;
    Some((cause[0].as_str()?, cause[1].as_str()?))
}
