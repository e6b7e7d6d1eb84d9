//! What the keys above a value say about it, in a chart's values or a Kubernetes object.

use heck::ToSnakeCase;
use serde_json::{Map, Value};

use crate::Certainty;

/// A key with one of these in it holds a secret.
const SECRET_PARTS: &str = "password passwd passphrase secret token credential apikey accesskey \
    privatekey requirepass masterauth";
/// So does a key with one of these as a word.
const SECRET_WORDS: &str = "pass pw pwd auth authorization creds dsn salt";
/// These do only as the last word, since `keySize` and `webhookPort` hold none.
const SECRET_ENDINGS: &str = "key keys license webhook private cookie pin signature";
/// Keys that sound like a secret's and are not.
const INNOCENT_KEYS: &str = "topology_key match_label_keys mismatch_label_keys list_map_keys";

/// By the last word of the key: replicas, images, resources and ports.
const SETTING_ENDINGS: &str = "replicas count image images tag digest repository registry version \
    cpu memory size storage port ports seconds threshold timeout interval weight unavailable available surge";
/// By the last word of the key: all below these is a setting.
const SETTING_TREES: &str = "limits requests selector affinity tolerations constraints";
/// By the last word of the key: the names of things.
const NAME_ENDINGS: &str = "name names namespace namespaces override class finalizers resources";
/// By the last word of the key: one of a few fixed words.
const CHOICE_ENDINGS: &str =
    "policy type types kind protocol scheme strategy level modes operator effect scope verbs";
/// By the whole key: all below these is a name.
const NAME_TREES: &str = "image_pull_secrets pull_secrets subjects capabilities security_context \
    pod_security_context mount_path api_groups";
/// By the whole key: the keys below these are the user's own, and promise nothing.
const FREE_TREES: &str = "data string_data binary_data env extra_env parameters";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensitivity {
    /// Replicas, images, resources, ports, selectors and switches. They show wherever they came from.
    Setting,
    /// A name or a label. It shows too, unless a template has made it from a secret.
    Name,
    /// It depends on where the value came from.
    Unknown,
    Secret,
}

/// A position in a tree of values. The default is the root.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    key: Meaning,
    tree: Tree,
}

/// Of the nearest key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Meaning {
    #[default]
    None,
    Setting,
    Name,
    Choice,
    Secret,
}

/// Of the keys further up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Tree {
    #[default]
    Plain,
    Settings,
    Names,
    Free,
    /// Under a key like `auth`, beside which there may be ports and names.
    NearSecrets,
    Secrets,
    Schema,
}

impl Place {
    /// Where every value is a secret, whatever its key and its type.
    pub const SECRETS: Self = Self { key: Meaning::Secret, tree: Tree::Secrets };

    /// Where no value is a secret, although a key may be `password`.
    pub const SCHEMA: Self = Self { key: Meaning::None, tree: Tree::Schema };

    /// The place of the member `key` of `map`, which is at this place.
    pub fn member(self, map: &Map<String, Value>, key: &str) -> Self {
        // In `env`, the name is beside the value.
        let is_variable = self.tree == Tree::Free
            && ["value", "valueFrom"].iter().any(|it| map.contains_key(*it));
        // A volume's items, tolerations and taints have a `key` that is a name.
        let is_keyed_item = self.tree != Tree::Secrets
            && ["path", "operator", "effect"].iter().any(|it| map.contains_key(*it));
        match map.get("name").and_then(Value::as_str).filter(|_| key == "value") {
            Some(_) if matches!(self.tree, Tree::NearSecrets | Tree::Secrets) => {
                Self { key: Meaning::Secret, ..self }
            }
            Some(name) => Self { tree: Tree::Free, ..self }.below(name),
            None if is_variable && ["name", "valueFrom"].contains(&key) => {
                Self::default().below(key)
            }
            None if key == "key" && is_keyed_item => Self { key: Meaning::Name, ..self },
            None => self.below(key),
        }
    }

    /// The place of a list's item, after the item `previous`.
    pub fn item(self, previous: Option<&Value>) -> Self {
        let flag =
            previous.and_then(Value::as_str).filter(|it| it.starts_with('-') && !it.contains('='));
        if flag.is_some_and(names_a_secret) { Self { key: Meaning::Secret, ..self } } else { self }
    }

    pub fn below(self, key: &str) -> Self {
        let snake = key.to_snake_case();
        let last = snake.rsplit('_').next().unwrap_or_default();
        let is_secret = names_a_secret(key);
        let (key, tree) = match self.tree {
            Tree::Secrets | Tree::Schema => return self,
            Tree::Settings | Tree::Names if has(FREE_TREES, &snake) => (Meaning::None, Tree::Free),
            Tree::Settings | Tree::Names if !is_secret || snake == "key" => {
                (Meaning::None, self.tree)
            }
            Tree::Free if !is_secret => (Meaning::None, Tree::Free),
            _ if has(NAME_TREES, &snake) || ["labels", "ref"].contains(&last) => {
                (Meaning::None, Tree::Names)
            }
            _ if is_secret => (Meaning::Secret, Tree::NearSecrets),
            // Such as `auth.name`, which may be a login.
            Tree::NearSecrets if snake == "name" || snake.starts_with("user") => {
                (Meaning::None, self.tree)
            }
            Tree::Plain if has(FREE_TREES, &snake) || last == "annotations" => {
                (Meaning::None, Tree::Free)
            }
            _ if has(SETTING_TREES, last) || snake == "match_labels" => {
                (Meaning::None, Tree::Settings)
            }
            _ if has(SETTING_ENDINGS, last) => (Meaning::Setting, self.tree),
            _ if snake.starts_with("user") => (Meaning::None, self.tree),
            _ if has(NAME_ENDINGS, last) || is_reference(&snake) => (Meaning::Name, self.tree),
            _ if has(CHOICE_ENDINGS, last) => (Meaning::Choice, self.tree),
            _ => (Meaning::None, self.tree),
        };
        Self { key, tree }
    }

    /// That of a value with no members at this place.
    pub fn sensitivity(self, value: &Value) -> Sensitivity {
        let text = match value {
            Value::Null => return Sensitivity::Setting,
            _ if self.tree == Tree::Schema => return Sensitivity::Setting,
            _ if self.tree == Tree::Secrets => return Sensitivity::Secret,
            Value::String(text) => text,
            Value::Number(number) => &number.to_string(),
            _ => return Sensitivity::Setting,
        };
        let is_one_word = text.len() <= 253
            && text.chars().all(|it| it.is_ascii_alphanumeric() || "._-/:@+%*".contains(it));
        match (self.key, self.tree) {
            (Meaning::Secret, _) if text.is_empty() => Sensitivity::Setting,
            (Meaning::Secret, _) if is_harmless(text) && !text.contains(char::is_numeric) => {
                Sensitivity::Setting
            }
            (Meaning::Secret, _) => Sensitivity::Secret,
            _ if is_harmless(text) => Sensitivity::Setting,
            (Meaning::Setting, _) | (_, Tree::Settings) if is_one_word => Sensitivity::Setting,
            (Meaning::Name, _) | (_, Tree::Names) if is_one_word => Sensitivity::Name,
            (Meaning::Choice, _) if text.chars().all(char::is_alphabetic) => Sensitivity::Name,
            (_, Tree::NearSecrets) => Sensitivity::Secret,
            _ => Sensitivity::Unknown,
        }
    }

    /// That of a secret here. One that is only near a key like `auth` may well be a host's name.
    pub(crate) fn certainty(self) -> Certainty {
        if self.key == Meaning::Secret { Certainty::Certain } else { Certainty::Possible }
    }

    pub(crate) fn visit_scalars(self, value: &Value, visit: &mut impl FnMut(Self, &Value)) {
        match value {
            Value::Object(map) => {
                for (key, member) in map {
                    self.member(map, key).visit_scalars(member, visit);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.item(items[..index].last()).visit_scalars(item, visit);
                }
            }
            scalar => visit(self, scalar),
        }
    }
}

fn has(words: &str, word: &str) -> bool {
    words.as_bytes().split(|it| *it == b' ').any(|it| it == word.as_bytes())
}

/// Whether the key says where a secret is, and so holds none.
fn is_reference(snake: &str) -> bool {
    snake.starts_with("existing_")
        || ["_name", "_names", "_ref", "_file", "_path"].iter().any(|it| snake.ends_with(it))
}

/// Whether a value with this key is a secret, as with `DB_PASSWORD` or `secretKey`.
pub(crate) fn names_a_secret(key: &str) -> bool {
    let snake = key.to_snake_case();
    let (joined, last) = (snake.replace('_', ""), snake.rsplit('_').next().unwrap_or_default());
    let sounds_secret = SECRET_PARTS.split(' ').any(|part| joined.contains(part))
        || snake.split('_').any(|word| has(SECRET_WORDS, word))
        || has(SECRET_ENDINGS, last)
        || last.ends_with("key")
        || snake.ends_with("webhook_url");
    let is_measure = ["port", "seconds", "timeout", "enabled", "version"].contains(&last);
    sounds_secret && !is_measure && !is_reference(&snake) && !has(INNOCENT_KEYS, &snake)
}

/// Whether it is a switch, or a number no longer than a port with at most a unit after it.
pub(crate) fn is_harmless(text: &str) -> bool {
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let digits = text.len() - unit.len();
    let is_small = (1..=5).contains(&digits) && has(" % m s ms h d Ki Mi Gi Ti k M G", unit);
    is_small || has(" true false yes no on off none", &text.to_lowercase())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sensitivities(values: &Value) -> Vec<Sensitivity> {
        let mut all = Vec::new();
        Place::default().visit_scalars(values, &mut |place, it| all.push(place.sensitivity(it)));
        all
    }

    #[test]
    fn the_keys_above_a_value_decide_what_it_may_be() {
        use Sensitivity::{Name, Secret, Setting, Unknown};
        for (values, expected) in [
            (json!({"replicas": 0, "enabled": false, "port": 8080}), &[Setting; 3][..]),
            (json!({"webhook": {"image": {"tag": "v1.2.3"}, "replicaCount": 2}}), &[Setting; 2]),
            (
                json!({"resources": {"limits": {"nvidia.com/gpu": "1", "memory": "1536Mi"}}}),
                &[Setting; 2],
            ),
            (
                json!({"nodeSelector": {"pool": "games"}, "tolerations": [{"key": "a/b"}]}),
                &[Setting; 2],
            ),
            (
                json!({"auth": {"enabled": true, "existingSecret": "db", "user": "u"}}),
                &[Setting, Name, Secret],
            ),
            (json!({"secretKey": "a", "DB_PASSWORD": 1234, "db": {"apikey": "a"}}), &[Secret; 3]),
            (json!({"image": {"pullPolicy": "Always", "password": "a"}}), &[Name, Secret]),
            (json!({"env": [{"name": "API_TOKEN", "value": "a"}]}), &[Name, Secret]),
            (json!({"env": [{"name": "IMAGE", "value": "a"}]}), &[Name, Unknown]),
            (json!({"env": [{"valueFrom": {"secretKeyRef": {"key": "a"}}}]}), &[Name]),
            (json!({"data": {"level": "a", "port": "80"}}), &[Unknown, Setting]),
            (json!({"args": ["--token", "a", "--verbose"]}), &[Unknown, Secret, Unknown]),
            (json!({"extraResources": [{"stringData": {"db": "a"}, "b": "c"}]}), &[Unknown; 2]),
            (json!({"motto": "a", "code": 123_456, "tag": "a b"}), &[Unknown; 3]),
        ] {
            assert_eq!(sensitivities(&values), expected, "{values}");
        }
    }
}
