//! What one change does, as a saved plan records it.

use keelyard_engine::{Action, Change};
use keelyard_redact::{MASK, RedactionLevel, redact};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Work {
    pub(super) action: Action,
    pub(super) kind: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    generation: Option<u32>,
    fields: Vec<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    objects: Vec<Value>,
}

impl Work {
    pub(super) fn of(Change { action, key, generation, fields, objects, .. }: &Change) -> Self {
        let (kind, name) = (key.kind.to_owned(), key.name.clone());
        let fields = fields.iter().map(|it| json!(it)).collect();
        let objects = objects.iter().map(|it| json!(it)).collect();
        Self { action: *action, kind, name, generation: *generation, fields, objects }
    }

    pub(super) fn key(&self) -> (Action, &str, &str, Option<u32>) {
        (self.action, &self.kind, &self.name, self.generation)
    }

    /// Whether `now` is the same as this work, which was saved in the given `format`.
    pub(super) fn is(&self, now: &Self, format: u64) -> bool {
        if format >= 3 {
            return self.key() == now.key()
                && all_shown_as(&self.fields, &now.fields)
                && all_shown_as(&self.objects, &now.objects);
        }
        let agrees = |saved: &Value| {
            let Some(field) = now.fields.iter().find(|it| it["path"] == saved["path"]) else {
                return true;
            };
            ["from", "to"].iter().all(|side| {
                field[side] == saved[side]
                    || [field, saved].iter().any(|it| it[side].to_string().contains(MASK))
            })
        };
        // A creation follows from the inputs, which are unchanged. An update must not have gained
        // fields.
        (self.action == Action::Create || now.fields.len() <= self.fields.len())
            && self.fields.iter().all(agrees)
    }

    /// Whether this is what `saved` may have turned out to be, for a resource that the saved plan
    /// could not fully compare. `saved` is `None` if that plan saw no change.
    ///
    /// A secret may differ, and the API server may add defaults. Any other value that this work
    /// overwrites must be one that the saved plan showed.
    pub(super) fn completes(&self, saved: Option<&Self>) -> bool {
        let (fields, objects) = saved.map_or((&[][..], &[][..]), |it| (&it.fields, &it.objects));
        let changes_secret = self.fields.iter().any(|it| it["to"] == MASK);
        // A chart may do anything with a secret, and the saved plan may not have rendered it.
        let is_rendered_anew = changes_secret || objects.is_empty() && !self.fields.is_empty();
        let is_saved = |object: &Value| {
            objects.iter().any(|it| {
                ["action", "name"].iter().all(|key| is_shown_as(&it[key], &object[key]))
                    && overwrites_only(items(&it["fields"]), items(&object["fields"]))
            })
        };
        (saved.is_some() || self.action == Action::Update && changes_secret)
            && overwrites_only(fields, &self.fields)
            && (is_rendered_anew || self.objects.iter().all(is_saved))
    }
}

fn overwrites_only(saved: &[Value], now: &[Value]) -> bool {
    now.iter().all(|field| {
        field["from"].is_null()
            || field["to"] == MASK
            || saved
                .iter()
                .any(|it| ["path", "from"].iter().all(|key| is_shown_as(&it[key], &field[key])))
    })
}

/// Whether `saved` is how a plan that knew other secrets than this run would have shown `now`.
fn is_shown_as(saved: &Value, now: &Value) -> bool {
    match (saved, now) {
        (Value::String(saved), Value::String(now)) if saved != now => {
            let masked = redact(saved, RedactionLevel::Name);
            masked.contains(MASK) && (now == MASK || fills_masks(&masked, now))
        }
        (Value::Array(saved), Value::Array(now)) => all_shown_as(saved, now),
        (Value::Object(saved), Value::Object(members)) => {
            saved.len() == members.len() && saved.iter().all(|(key, it)| is_shown_as(it, &now[key]))
        }
        _ => saved == now,
    }
}

fn all_shown_as(saved: &[Value], now: &[Value]) -> bool {
    saved.len() == now.len() && saved.iter().zip(now).all(|(saved, now)| is_shown_as(saved, now))
}

/// Whether `text` is `masked` with some text in place of each mask.
fn fills_masks(masked: &str, text: &str) -> bool {
    let Some((first, rest)) = masked.split_once(MASK) else { return masked == text };
    let (middle, last) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let Some(inner) = text.strip_prefix(first).and_then(|it| it.strip_suffix(last)) else {
        return false;
    };
    middle.split(MASK).try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn update(fields: &[(&str, Value, &str)], objects: &[&str]) -> Work {
        let fields =
            fields.iter().map(|(path, from, to)| json!({"path": path, "from": from, "to": to}));
        let objects =
            objects.iter().map(|name| json!({"action": "update", "name": name, "fields": []}));
        let (kind, name) = ("release".to_owned(), "web".to_owned());
        Work {
            action: Action::Update,
            kind,
            name,
            generation: None,
            fields: fields.collect(),
            objects: objects.collect(),
        }
    }

    #[test]
    fn two_plans_that_mask_different_secrets_show_the_same_work() {
        keelyard_redact::remember("db1.internal", keelyard_redact::Confidence::Certain);
        for (saved, now, is_same) in [
            ("pg://db1.internal/a", "pg://(secret)/a", true),
            ("pg://db1.internal/a", MASK, true),
            ("pg://(secret)/a?(secret)", "pg://db2.internal/a?b", true),
            ("pg://db1.internal/a", "pg://(secret)/b", false),
            ("pg://db2.internal/a", "pg://(secret)/a", false),
            // A value that someone has edited since the review is masked too.
            ("one", MASK, false),
        ] {
            let [saved, now] = [saved, now].map(|from| update(&[("url", json!(from), "")], &[]));
            assert_eq!(saved.is(&now, 3), is_same, "{:?}", saved.fields);
        }
    }

    #[test]
    fn an_uncompared_resource_may_gain_a_secret_or_a_default_but_no_other_change() {
        let (secret, replicas) = (("token", json!(MASK), MASK), ("replicas", json!("2"), "3"));
        let saved = update(std::slice::from_ref(&replicas), &["Deployment"]);
        let default = ("policy", Value::Null, "Always");
        assert!(update(&[replicas.clone(), default], &["Deployment"]).completes(Some(&saved)));
        assert!(update(&[replicas.clone(), secret.clone()], &["Secret"]).completes(Some(&saved)));
        assert!(update(std::slice::from_ref(&secret), &["Secret"]).completes(None));

        let edited = ("replicas", json!("9"), "3");
        assert!(!update(&[edited, secret.clone()], &[]).completes(Some(&saved)));
        assert!(!update(std::slice::from_ref(&replicas), &["Service"]).completes(Some(&saved)));
        assert!(!update(&[replicas, secret.clone()], &[]).completes(None));
        assert!(!update(&[], &["Deployment"]).completes(None));
        assert!(!Work { action: Action::Replace, ..update(&[secret], &[]) }.completes(None));
    }
}
