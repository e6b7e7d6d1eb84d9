//! Who has set each field of an object, as its `managedFields` record it.

use serde_json::{Map, Value};

/// The field manager of Helm, and of all that keelyard writes for a release.
pub(crate) const HELM: &str = "helm";

/// How the names of the field managers start that stand for a person. Any other is taken for a controller.
/// A client that names no manager is recorded by its user agent.
const HAND_TOOLS: [&str; 15] = [
    "kubectl",
    "oc",
    "k9s",
    "lens",
    "node-fetch",
    "headlamp",
    "dashboard",
    "rancher",
    "googlecloudconsole",
    "mozilla",
    "curl",
    "python",
    "openapi-generator",
    "unknown",
    "before-first-apply",
];

pub(crate) fn is_set_by_hand(manager: &str) -> bool {
    let manager = manager.to_lowercase();
    let rest = HAND_TOOLS.iter().filter_map(|tool| manager.strip_prefix(tool));
    rest.into_iter().any(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// The names of those who have set any part of the `spec` of `object`.
pub(crate) fn managers_of_spec(object: &Value) -> Vec<&str> {
    Managers::of(object).member("spec").names().collect()
}

/// The managers of one field, each with its entry in `managedFields` and its fields below this one.
#[derive(Clone)]
pub(super) struct Managers<'a>(Vec<(&'a Value, &'a Map<String, Value>)>);

impl<'a> Managers<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
        let fields = entries.filter_map(|entry| Some((entry, entry["fieldsV1"].as_object()?)));
        Self(fields.filter(|(_, fields)| !fields.is_empty()).collect())
    }

    pub(super) fn member(&self, key: &str) -> Self {
        let key = format!("f:{key}");
        self.below(|fields| fields.get(&key))
    }

    /// Those of `item`, which the list here has.
    pub(super) fn item(&self, item: &Value) -> Self {
        let is_its = |key: &str| match (key.get(..2), key.get(2..).map(serde_json::from_str)) {
            (Some("k:"), Some(Ok(Value::Object(keys)))) => {
                keys.iter().all(|(key, it)| item[key] == *it)
            }
            (Some("v:"), Some(Ok(value))) => value == *item,
            _ => false,
        };
        self.below(|fields| fields.iter().find(|(key, _)| is_its(key)).map(|(_, below)| below))
    }

    fn below(&self, find: impl Fn(&'a Map<String, Value>) -> Option<&'a Value>) -> Self {
        if self.is_atomic() {
            return self.clone();
        }
        Self(
            self.0
                .iter()
                .filter_map(|(entry, fields)| Some((*entry, find(fields)?.as_object()?)))
                .collect(),
        )
    }

    /// Whether this list or map, or one that it is in, is owned and replaced as a whole.
    pub(super) fn is_atomic(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|(_, fields)| fields.is_empty())
    }

    /// Whether the items of this list are owned one by one, as finalizers are.
    pub(super) fn is_set(&self) -> bool {
        self.0.iter().flat_map(|(_, fields)| fields.keys()).any(|key| key.starts_with("v:"))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|(entry, _)| entry["manager"].as_str())
    }

    pub(super) fn include(&self, manager: &str) -> bool {
        self.names().any(|name| name == manager)
    }

    /// The replicas that an HPA has set count too. While the HPA exists, they are not compared at all.
    pub(super) fn include_a_person(&self) -> bool {
        let is_hpa = |entry: &Value| {
            entry["manager"] == "kube-controller-manager" && entry["subresource"] == "scale"
        };
        self.names().any(is_set_by_hand) || self.0.iter().any(|(entry, _)| is_hpa(entry))
    }

    /// The keys of the map here that `manager` has set, with those that the API server does not store.
    pub(super) fn keys_of(&self, manager: &str) -> impl Iterator<Item = &'a str> {
        let own = self.0.iter().filter(move |(entry, _)| entry["manager"] == manager);
        own.flat_map(|(_, fields)| fields.keys()).filter_map(|key| key.strip_prefix("f:"))
    }
}
