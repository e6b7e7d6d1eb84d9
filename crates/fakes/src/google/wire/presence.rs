//! Protobuf field presence: a field that has its zero value is the same as an absent field.

use serde_json::{Map, Value};

use super::{ends_with, enums};

/// Fields that the protos mark `optional`, for which `false` is not the same as absent.
const OPTIONAL: [&str; 10] = [
    "allowExternalTraffic",
    "cpuCfsQuota",
    "defaultEnablePrivateNodes",
    "desiredEnablePrivateEndpoint",
    "enablePublicEndpoint",
    "gcpPublicCidrsAccessEnabled",
    "ipEndpointsConfig.enabled",
    "ipEndpointsConfig.globalAccess",
    "networkConfig.enablePrivateNodes",
    "privateEndpointEnforcementEnabled",
];

/// The fields that are maps of strings, in which an entry with an empty value is kept.
const MAPS: [&str; 3] = ["labels", "metadata", "resourceLabels"];

/// Removes zero values, but keeps an empty `labels`, which clears the labels in a node pool update.
pub(in crate::google) fn trim_request(body: &mut Value) {
    trim(body, "", true);
}

pub(in crate::google) fn trim_reply(body: &mut Value) {
    trim(body, "", false);
}

fn trim(value: &mut Value, path: &str, keeps_empty_maps: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| trim(item, path, keeps_empty_maps)),
        Value::Object(fields) => fields.retain(|name, field| {
            if field.is_object() && MAPS.contains(&name.as_str()) {
                return keeps_empty_maps || !field.as_object().is_some_and(Map::is_empty);
            }
            let path = format!("{path}.{name}");
            trim(field, &path, keeps_empty_maps);
            is_present(field, &path)
        }),
        _ => {}
    }
}

fn is_present(field: &Value, path: &str) -> bool {
    match field {
        Value::Null => false,
        Value::Bool(flag) => *flag || OPTIONAL.iter().any(|ending| ends_with(path, ending)),
        Value::Number(_) => *field != 0,
        Value::String(text) => !text.is_empty() && enums::number(path, text) != Some(0),
        Value::Array(items) => !items.is_empty(),
        Value::Object(_) => true,
    }
}
