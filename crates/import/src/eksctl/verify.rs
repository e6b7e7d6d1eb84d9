//! Runs `check` on the result, so that a file without `!missing` does not surprise its user.
//!
//! Config files are often templates with placeholders such as `<account-id>`, and self-managed
//! groups may have labels that a managed node group cannot.

use anyhow::Result;
use keelyard_spec::rules;

use crate::Imported;
use crate::refusals::{self, Refusal};
use crate::value::Value;

/// Inside these settings, which are copied whole, an error may be about a map or a list.
const DOCUMENTS: [&str; 2] = [".kubelet.config.", ".inlinePolicy."];

/// Removes the reserved labels and tags from `file`, and replaces each value that `check` refuses by
/// a `!missing`. Returns the notes on what was removed, and on any other error.
pub(super) fn settle(
    file: &mut Value,
    location: &str,
    render: impl Fn(Value) -> Result<Imported>,
) -> Result<Vec<String>> {
    // While a value is missing, most errors would only follow from that.
    let is_complete = render(file.clone())?.missing.is_empty();
    let text = render(known_part(file.clone()))?.text;
    let (mut notes, mut removed) = (Vec::new(), Vec::new());
    for Refusal { rule, path, text, problem } in refusals::of(&text) {
        let name = path.join(".");
        let is_reserved = rule == rules::RESERVED_LABEL || rule == rules::RESERVED_TAG;
        if is_reserved && remove(file, &path) {
            notes.push(format!("{location}: `{name}` is not imported: {problem}"));
            removed.push(name);
        } else if is_complete && !removed.contains(&name) {
            let is_copied = DOCUMENTS.iter().any(|it| name.contains(it));
            match find(file, &path) {
                Some(Value::Unknown(_)) => {}
                // The version is kept as written, and a value from `--set` is the user's own.
                Some(value)
                    if name != "kubernetes"
                        && text.as_ref().map_or(is_copied, |it| value.is(it)) =>
                {
                    *value = Value::unknown(location, problem);
                }
                _ => notes.push(format!("`check` will refuse `{name}`: {problem}")),
            }
        }
    }
    Ok(notes)
}

fn known_part(value: Value) -> Value {
    match value {
        Value::Unknown(_) => Value::Null,
        Value::List(_) => value.each(known_part),
        Value::Map(members) => {
            let known = members.into_iter().map(|(key, it)| (key, known_part(it)));
            Value::Map(known.filter(|(_, it)| *it != Value::Null).collect())
        }
        other => other,
    }
}

fn find<'a>(file: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(file, |value, name| match value {
        Value::Map(members) => members.iter_mut().find(|(key, _)| key == name).map(|(_, it)| it),
        Value::List(items) => items.get_mut(name.parse::<usize>().ok()?),
        _ => None,
    })
}

fn remove(file: &mut Value, path: &[String]) -> bool {
    let Some((name, parents)) = path.split_last() else { return false };
    let Some(Value::Map(members)) = find(file, parents) else { return false };
    members.extract_if(.., |(key, _)| key == name).count() > 0
}
