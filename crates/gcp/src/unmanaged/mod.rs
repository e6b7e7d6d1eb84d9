//! The fields of a live cluster or node pool that keelyard has no setting for.
//!
//! They are found by subtraction: whatever is neither managed nor output-only counts, so a field that is
//! newer than keelyard counts too. The lists of defaults follow the responses that Config Connector's
//! tests have recorded from GKE.
//! <https://github.com/GoogleCloudPlatform/k8s-config-connector/tree/master/pkg/test/resourcefixture/testdata/basic/container>

mod cluster;
mod pool;

use google_cloud_container_v1::model::NodePool;
use keelyard_cloud::sorted;
use serde_json::{Map, Value};

pub(crate) use self::cluster::of_cluster;
pub(crate) use self::pool::of_pool;

/// A part of a resource, in the JSON form of GKE's API. A path is a field's keys, joined by dots.
pub(crate) struct Unmanaged {
    fields: Value,
    /// The values that GKE fills in by itself. A path may have several.
    defaults: Vec<(&'static str, Value)>,
}

impl Unmanaged {
    /// `others` has the paths to leave out, separated by white space.
    fn new(fields: Value, others: &str, defaults: Vec<(&'static str, Value)>) -> Self {
        let mut unmanaged = Self { fields, defaults };
        others.split_whitespace().for_each(|path| unmanaged.remove(path));
        unmanaged
    }

    pub(crate) fn remove(&mut self, path: &str) {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        if let Some(Value::Object(members)) = self.fields.pointer_mut(&pointer(parent)) {
            members.shift_remove(key);
        }
    }

    /// The paths of the fields that differ from GKE's defaults. The values are never shown, because some
    /// are secret.
    pub(crate) fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect_paths(&self.fields, "", &mut paths);
        sorted(paths)
    }

    /// Whether [`Self::paths`] has a field of the top-level `section`.
    pub(crate) fn has(&self, section: &str) -> bool {
        self.paths().iter().any(|path| path.split('.').next() == Some(section))
    }

    fn collect_paths(&self, value: &Value, path: &str, paths: &mut Vec<String>) {
        let Value::Object(members) = value else {
            let mut defaults = self.defaults.iter().filter(|(it, _)| *it == path);
            if !defaults.any(|(_, default)| is_same(default, value)) {
                paths.push(path.to_owned());
            }
            return;
        };
        for (key, member) in members {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            self.collect_paths(member, &path, paths);
        }
        // The API leaves out a flag that is false, so its absence is the difference.
        let flags = self.defaults.iter().filter(|(_, default)| *default == true);
        let absent = flags.filter(|(flag, _)| {
            flag.rsplit_once('.')
                .is_some_and(|(parent, key)| parent == path && !members.contains_key(key))
        });
        paths.extend(absent.map(|(flag, _)| (*flag).to_owned()));
    }

    /// Adds each field that `model` lacks.
    pub(crate) fn complete(self, model: &NodePool) -> serde_json::Result<NodePool> {
        let mut json = serde_json::to_value(model)?;
        fill(&mut json, self.fields);
        serde_json::from_value(json)
    }
}

fn pointer(path: &str) -> String {
    path.split_terminator('.').flat_map(|key| ["/", key]).collect()
}

/// Compares lists without their order.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().all(|it| other.contains(it))
        }
        _ => one == other,
    }
}

fn fill(target: &mut Value, fields: Value) {
    let (Value::Object(target), Value::Object(fields)) = (target, fields) else { return };
    for (key, value) in fields.into_iter().filter(|(_, it)| !is_empty(it)) {
        if value.is_object() {
            fill(target.entry(key).or_insert_with(|| Map::new().into()), value);
        } else {
            target.entry(key).or_insert(value);
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|members| members.values().all(is_empty))
}
