//! Recovers an add-on's settings from the values of its release, for `import`.

use keelyard_spec::Pool;
use keelyard_spec::addons::LoadBalancerKind;
use serde_json::{Value, json};

use crate::Release;
use crate::aws::ROLE_ANNOTATION;

/// Stands for each output of another resource, since any value is right for one.
const OUTPUT: &str = "\0";

/// The first value of the key `name` in a map with the key `parent`, at any depth.
fn find<'a>(values: &'a Value, parent: &str, name: &str) -> Option<&'a Value> {
    let members = values.as_object()?;
    values[parent].get(name).or_else(|| members.values().find_map(|it| find(it, parent, name)))
}

/// The pool that a node selector in `values` names.
pub fn pool_in(values: &Value) -> Option<&Value> {
    find(values, "nodeSelector", Pool::LABEL)
}

/// The ARN of the role that a `ServiceAccount` in `values` assumes through IRSA.
pub fn irsa_role_in(values: &Value) -> Option<&Value> {
    find(values, "annotations", ROLE_ANNOTATION)
}

/// The load balancer settings that give `service`, whose type is under `type_key`.
pub(crate) fn exposure(service: &Value, type_key: &str, default: LoadBalancerKind) -> Value {
    let mut annotations = service["annotations"].as_object().into_iter().flatten();
    let kind = if service[type_key] != "LoadBalancer" {
        LoadBalancerKind::None
    } else if annotations.any(|(_, it)| it == "internal" || it == "Internal") {
        LoadBalancerKind::Internal
    } else {
        LoadBalancerKind::Public
    };
    json!({"balancer": (kind != default).then(|| kind.as_str()), "allow": service["loadBalancerSourceRanges"]})
}

impl Release {
    /// The part of `live` that keelyard's own values for this release do not give.
    pub fn values_beyond_own(&self, live: &Value) -> Value {
        beyond(live, &self.values(None, |_| OUTPUT.to_owned())).unwrap_or(json!({}))
    }

    /// Whether `live` has a value for every key that keelyard sets.
    pub fn has_own_keys(&self, live: &Value) -> bool {
        has_keys(live, &self.own_values)
    }
}

fn beyond(live: &Value, own: &Value) -> Option<Value> {
    let (Value::Object(members), Value::Object(own)) = (live, own) else {
        return (live != own && own != OUTPUT).then(|| live.clone());
    };
    let rest = members.iter().filter_map(|(key, it)| match own.get(key) {
        Some(own) => Some((key.clone(), beyond(it, own)?)),
        None => Some((key.clone(), it.clone())),
    });
    Some(rest.collect::<Value>()).filter(|it| *it != json!({}))
}

fn has_keys(live: &Value, own: &Value) -> bool {
    let (Value::Object(members), Value::Object(own)) = (live, own) else { return true };
    own.iter().all(|(key, own)| members.get(key).is_some_and(|it| has_keys(it, own)))
}
