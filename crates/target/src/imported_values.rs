//! Writes the values of a running release or add-on into a cluster file, without their secrets.

use keelyard_redact::{KeyContext, RedactionLevel, Sensitivity, redact};
use keelyard_spec::{ValuePath, missing};
use serde_json::{Map, Value, json};

/// Which values may be written into the file.
#[derive(Clone, Copy)]
pub enum Disclosure<'a> {
    /// Any value whose key and form do not suggest a secret.
    AllButSecrets,
    /// Only plain settings, names, and the values in `public` that are not at `secret_paths`.
    Only { public: &'a Value, secret_paths: &'a [ValuePath] },
}

/// The settings `values` and `valuesFrom` of the release or add-on `name`. Each secret becomes a
/// reference to an environment variable, and gets a note.
pub fn values_for_file(
    name: &str,
    values: &Value,
    disclosure: Disclosure<'_>,
    notes: &mut Vec<String>,
) -> Value {
    let mut writer = Writer { name, disclosure, references: Map::new() };
    let values = writer.write(values, KeyContext::default(), "");
    let variables = writer.references.values().filter_map(|it| it["env"].as_str());
    notes.extend(note_of_variables(&format!("the values of {name}"), variables));
    json!({"values": values, "valuesFrom": writer.references})
}

/// A reference to the environment variable whose name is made of `words`.
pub fn variable_reference(words: &[&str]) -> Value {
    let words = words.iter().flat_map(|it| it.split(|it: char| !it.is_ascii_alphanumeric()));
    let name = words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("_").to_ascii_uppercase();
    let prefix = if name.starts_with(|it: char| it.is_ascii_digit()) { "_" } else { "" };
    json!({"env": format!("{prefix}{name}")})
}

/// Tells the user which variables to set for `what`, if there are any.
pub fn note_of_variables<'a>(
    what: &str,
    variables: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let variables = variables.collect::<Vec<_>>().join(", ");
    (!variables.is_empty()).then(|| {
        format!("the secrets in {what} are not written to the file: put them in the environment variables {variables}")
    })
}

struct Writer<'a> {
    name: &'a str,
    disclosure: Disclosure<'a>,
    references: Map<String, Value>,
}

impl Writer<'_> {
    /// `value` without its secrets, or `None` if it is one and `valuesFrom` has it instead.
    fn write(&mut self, value: &Value, context: KeyContext, path: &str) -> Option<Value> {
        match value {
            Value::Object(members) => {
                let written = members.iter().filter_map(|(key, it)| {
                    let separator = if path.is_empty() { "" } else { "." };
                    let path = format!("{path}{separator}{}", key.replace('.', r"\."));
                    Some((key.clone(), self.write(it, context.member(members, key), &path)?))
                });
                let written: Map<_, _> = written.collect();
                (members.is_empty() || !written.is_empty()).then(|| written.into())
            }
            Value::Array(items) => {
                let written = items.iter().enumerate().map(|(at, it)| {
                    self.write(it, context.item(items[..at].last()), &format!("{path}[{at}]"))
                });
                Some(written.collect())
            }
            scalar if !self.is_secret(scalar, context, path) => Some(scalar.clone()),
            Value::String(_) if ValuePath::parse(path).is_some() => {
                let mut reference = variable_reference(&[self.name, path]);
                // Two paths may differ only in their punctuation.
                if self.references.values().any(|it| *it == reference) {
                    reference =
                        variable_reference(&[self.name, path, &self.references.len().to_string()]);
                }
                self.references.insert(path.to_owned(), reference);
                None
            }
            _ => Some(missing::value(
                &format!("the values of {}", self.name),
                "this value is a secret; put it in a file and list that in `valuesFiles`",
            )),
        }
    }

    fn is_secret(&self, scalar: &Value, context: KeyContext, path: &str) -> bool {
        let has_secret_form =
            scalar.as_str().is_some_and(|it| redact(it, RedactionLevel::ExternalOutput) != it);
        let sensitivity = context.sensitivity(scalar);
        let is_withheld = match (self.disclosure, ValuePath::parse(path)) {
            (Disclosure::AllButSecrets, _) => false,
            (Disclosure::Only { public, secret_paths }, path) => {
                path.as_ref().is_some_and(|it| secret_paths.contains(it))
                    || sensitivity == Sensitivity::Unknown
                        && path.and_then(|it| it.get(public)).is_none()
            }
        };
        sensitivity == Sensitivity::Secret || has_secret_form || is_withheld
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_become_references_and_lists_keep_their_order() {
        let values = json!({
            "replicas": 2,
            "db": {"password": "hunter2hunter2"},
            "url": "postgres://app:s3cr3t-value@db/app",
            "env": [{"name": "API_TOKEN", "value": "abcdef123456"}, {"name": "MODE", "value": "fast"}],
        });
        let mut notes = Vec::new();
        let expected = json!({
            "values": {"replicas": 2, "env": [{"name": "API_TOKEN"}, {"name": "MODE", "value": "fast"}]},
            "valuesFrom": {
                "db.password": {"env": "SHOP_DB_PASSWORD"},
                "url": {"env": "SHOP_URL"},
                "env[0].value": {"env": "SHOP_ENV_0_VALUE"},
            },
        });
        assert_eq!(
            values_for_file("shop", &values, Disclosure::AllButSecrets, &mut notes),
            expected
        );
        assert!(notes[0].ends_with("SHOP_DB_PASSWORD, SHOP_URL, SHOP_ENV_0_VALUE"), "{notes:?}");
    }

    #[test]
    fn text_from_a_values_file_or_a_reference_is_withheld() {
        let values =
            json!({"greeting": "good day", "motto": "from a file", "image": {"tag": "v1"}});
        let (public, secret_paths) =
            (json!({"greeting": "good day"}), [ValuePath::parse("image.tag").unwrap()]);
        let disclosure = Disclosure::Only { public: &public, secret_paths: &secret_paths };
        let written = values_for_file("web", &values, disclosure, &mut Vec::new());
        assert_eq!(written["values"], public);
        assert_eq!(
            written["valuesFrom"],
            json!({"motto": {"env": "WEB_MOTTO"}, "image.tag": {"env": "WEB_IMAGE_TAG"}})
        );
    }
}
