//! Checks the keys and types that an import writes against the cluster file's JSON Schema.
//!
//! Required keys, the format of a string and the rules between settings are left to `keelyard check`.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use serde_json::Value as Json;

use crate::draft::child_path;
use crate::value::Value;

pub(crate) static SCHEMA: LazyLock<Json> = LazyLock::new(keelyard_spec::shape::schema);

/// Checks `file`, which is a cluster file or a part of one, and fails at the first unknown key.
///
/// A value of the wrong type is replaced by what `on_wrong_type` returns for its path and for a description
/// of the problem. The description never quotes the value, which may be a secret.
pub(crate) fn check(
    file: &mut Value,
    on_wrong_type: impl Fn(&str, &str) -> Result<Value>,
) -> Result<()> {
    walk(file, &SCHEMA, "", &on_wrong_type)
}

fn walk(
    value: &mut Value,
    schema: &Json,
    path: &str,
    on_wrong_type: &impl Fn(&str, &str) -> Result<Value>,
) -> Result<()> {
    let alternatives = alternatives(schema);
    let Some(schema) = alternatives.iter().find(|it| accepts(it, value)) else {
        let mut expected: Vec<_> = alternatives.into_iter().map(describe).collect();
        expected.dedup();
        let problem =
            format!("takes {}, but is given {}", expected.join(", or "), value.type_name());
        *value = on_wrong_type(path, &problem)?;
        return Ok(());
    };
    match value {
        Value::List(items) if schema["items"].is_object() => {
            items.iter_mut().try_for_each(|item| walk(item, &schema["items"], path, on_wrong_type))
        }
        Value::Map(members) if !schema["type"].is_null() => {
            members.iter_mut().try_for_each(|(key, member)| {
                // A long name is cut short, since the path is copied for each value below it.
                let shown = child_path(path, &key[..key.floor_char_boundary(256)]);
                walk(member, member_schema(schema, key, path)?, &shown, on_wrong_type)
            })
        }
        _ => Ok(()),
    }
}

pub(crate) fn alternatives(schema: &Json) -> Vec<&Json> {
    match schema["anyOf"].as_array() {
        Some(all) => all.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

/// The schema's type, other than `null`. A schema without one accepts any value.
fn type_of(schema: &Json) -> Option<&str> {
    schema["type"].as_str().or_else(|| schema["type"][0].as_str())
}

/// Quotes do not matter in a cluster file, so a string may hold a number or a boolean, and the reverse.
fn accepts(schema: &Json, value: &Value) -> bool {
    const BOOLEANS: [&str; 8] = ["true", "false", "yes", "no", "y", "n", "on", "off"];
    if matches!(value, Value::Null | Value::Unknown(_)) {
        return true;
    }
    let is_scalar = |test: &dyn Fn(&str) -> bool| value.string().is_some_and(|it| test(it.trim()));
    if let Some(words) = schema["enum"].as_array() {
        return is_scalar(&|text| words.iter().any(|word| word == text));
    }
    match type_of(schema) {
        Some("object") => matches!(value, Value::Map(_)),
        Some("array") => matches!(value, Value::List(_)),
        Some("integer") => is_scalar(&|text| text.parse::<u64>().is_ok()),
        Some("boolean") => {
            is_scalar(&|text| BOOLEANS.iter().any(|it| it.eq_ignore_ascii_case(text)))
        }
        Some(_) => is_scalar(&|_| true),
        None => true,
    }
}

fn describe(schema: &Json) -> String {
    if let Some(words) = schema["enum"].as_array() {
        let words: Vec<_> = words.iter().filter_map(Json::as_str).collect();
        return format!("one of `{}`", words.join("`, `"));
    }
    let description = match type_of(schema) {
        Some("object") => "a map",
        Some("array") => "a list",
        Some("integer") => "a whole number",
        Some("boolean") => "`true` or `false`",
        _ => "a single value",
    };
    description.to_owned()
}

fn member_schema<'a>(map: &'a Json, key: &str, path: &str) -> Result<&'a Json> {
    if let Some(schema) = map["properties"].get(key) {
        return Ok(schema);
    }
    let known =
        || map["properties"].as_object().into_iter().flat_map(|it| it.keys()).map(String::as_str);
    let nearest = keelyard_spec::closest(key, known());
    // Where the user may add names, as under `addons`, only a near miss of a built-in name is a mistake.
    let is_near_miss = nearest.is_some_and(|it| strsim::damerau_levenshtein(key, it) <= 2);
    let others = &map["additionalProperties"];
    if others.is_object() && !is_near_miss {
        return Ok(others);
    }
    let advice = match nearest {
        Some(name) => format!("did you mean `{}`?", child_path(path, name)),
        None => format!("the keys there are {}", known().collect::<Vec<_>>().join(", ")),
    };
    bail!("a cluster file has no key `{}`; {advice}", child_path(path, key))
}
