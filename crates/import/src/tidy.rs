//! Removes the settings that say nothing: nulls, empty sections and the schema's defaults.

use serde_json::Value as Json;

use crate::shape::{SCHEMA, alternatives};
use crate::value::Value;

pub(crate) fn without_defaults(file: &mut Value) {
    walk(file, &SCHEMA, &mut Vec::new());
}

fn walk(value: &mut Value, schema: &Json, path: &mut Vec<String>) {
    let alternatives = alternatives(schema);
    match value {
        Value::List(items) => {
            let Some(list) = alternatives.iter().find(|it| it["items"].is_object()) else { return };
            for item in items {
                walk(item, &list["items"], path);
            }
        }
        Value::Map(members) => {
            // Helm values and the like have no schema, and a null means something there.
            let is_typed = |it: &&&Json| {
                let others = it["additionalProperties"].as_object();
                it["properties"].is_object() || others.is_some_and(|it| !it.is_empty())
            };
            let Some(map) = alternatives.iter().find(is_typed) else { return };
            members.retain_mut(|(key, member)| {
                let declared = map["properties"].get(&*key);
                path.push(key.clone());
                walk(member, declared.unwrap_or(&map["additionalProperties"]), path);
                let is_idle = *member == Value::Null
                    || declared.is_some_and(|schema| is_default(member, schema, path));
                path.pop();
                !is_idle
            });
        }
        _ => {}
    }
}

fn is_default(value: &Value, schema: &Json, path: &[String]) -> bool {
    match value {
        Value::Map(members) => members.is_empty() && !enables_something(path),
        // A GKE pool for game servers is upgraded automatically only if the file says so.
        _ if path.last().is_some_and(|key| key == "autoUpgrade") => false,
        _ => Value::from(schema["default"].clone()).string().is_some_and(|it| value.is(&it)),
    }
}

/// Whether an empty section at `path` differs from no section.
fn enables_something(path: &[String]) -> bool {
    let path: Vec<_> = path.iter().map(String::as_str).collect();
    matches!(path[..], ["addons", _] | ["namespaces", _, "serviceAccounts", _, "eks" | "gke"])
}
