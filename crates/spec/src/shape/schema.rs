//! The JSON Schema, for editors.

use serde_json::{Map, Value, json};

use super::{Key, Shape};
use crate::layers::ANCHOR_PREFIX;
use crate::read::Setting;
use crate::yaml::Node;
use crate::{Cluster, Span, TargetKind};

/// The JSON Schema of a cluster file. It requires no key, because a file may leave any setting to
/// the files that it extends, or that extend it.
pub fn schema() -> Value {
    let shape = Cluster::shape();
    let per_target = TargetKind::ALL.iter().filter_map(|&target| {
        // An empty target section may be one that the file resets.
        let key = target.as_str();
        let is_chosen = json!({"required": [key], "properties": {key: {"type": "object"}}});
        Some(json!({"if": is_chosen, "then": restrictions(&shape, target)?}))
    });
    let mut schema = of(&shape, TargetKind::ALL);
    schema["patternProperties"] = json!({format!("^{ANCHOR_PREFIX}"): true});
    schema["allOf"] = per_target.collect();
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("keelyard cluster file");
    schema
}

/// The schema of a value that `targets` support.
fn of(shape: &Shape, targets: &[TargetKind]) -> Value {
    match shape {
        // An editor takes an unquoted `1.30` or `true` for a number or a boolean; keelyard does not.
        Shape::Text(_) => json!({"type": ["string", "number", "boolean"]}),
        Shape::Boolean => json!({"type": "boolean"}),
        Shape::Count => json!({"type": "integer", "minimum": 0}),
        Shape::Choice(words) => json!({"enum": words}),
        Shape::List(item) => {
            let item = of(item, targets);
            json!({"anyOf": [{"type": ["array", "null"], "items": item}, item]})
        }
        Shape::Map(value) => {
            json!({"type": ["object", "null"], "additionalProperties": of(value, targets)})
        }
        Shape::Section(keys) => {
            let (any, keys): (Vec<_>, Vec<_>) = keys.iter().partition(|key| key.name == Key::ANY);
            let properties = keys.iter().map(|key| (key.name, property(key, targets)));
            let others = any.first().map_or(json!(false), |key| property(key, targets));
            json!({
                "type": ["object", "null"],
                "properties": properties.collect::<Value>(),
                "additionalProperties": others,
            })
        }
        Shape::Either(shapes) => {
            json!({"anyOf": shapes.iter().map(|shape| of(shape, targets)).collect::<Value>()})
        }
        Shape::Any => json!({}),
    }
}

fn property(key: &Key, inherited: &[TargetKind]) -> Value {
    let mut property = of(&key.shape, &key.support.key.among(inherited));
    property["description"] = json!(key.description(inherited));
    if let Some(default) = key.default {
        property["default"] = Node::scalar(default, Span::default()).to_json();
    }
    property
}

/// A schema that refuses what `target` does not support, or `None` if it supports all of `shape`.
fn restrictions(shape: &Shape, target: TargetKind) -> Option<Value> {
    match shape {
        Shape::Section(keys) => {
            let (any, keys): (Vec<_>, Vec<_>) = keys.iter().partition(|key| key.name == Key::ANY);
            let others = any.first().and_then(|key| key_restrictions(key, target));
            // `additionalProperties` applies to every key that is not listed beside it.
            let listed = others.is_some().then_some(json!(true));
            let properties = keys.iter().filter_map(|key| {
                Some((key.name.to_owned(), key_restrictions(key, target).or(listed.clone())?))
            });
            let properties: Map<_, _> = properties.collect();
            match others {
                Some(it) => Some(json!({"properties": properties, "additionalProperties": it})),
                None => (!properties.is_empty()).then(|| json!({"properties": properties})),
            }
        }
        Shape::Map(value) => Some(json!({"additionalProperties": restrictions(value, target)?})),
        Shape::List(item) => Some(json!({"items": restrictions(item, target)?})),
        Shape::Either(shapes) => shapes.iter().find_map(|shape| restrictions(shape, target)),
        Shape::Text(_) | Shape::Boolean | Shape::Count | Shape::Choice(_) | Shape::Any => None,
    }
}

fn key_restrictions(key: &Key, target: TargetKind) -> Option<Value> {
    let support = key.support;
    if support.key.allows(target) {
        let values = support.values.iter().filter(|(_, restriction)| !restriction.allows(target));
        let values: Vec<_> =
            values.map(|(text, _)| Node::scalar(text, Span::default()).to_json()).collect();
        if values.is_empty() {
            return restrictions(&key.shape, target);
        }
        let refusal = json!({"not": {"enum": values}});
        let is_list = matches!(key.shape, Shape::List(_));
        Some(if is_list { json!({"allOf": [refusal, {"items": refusal}]}) } else { refusal })
    } else if support.empty_on.contains(&target) {
        Some(json!({"maxProperties": 0}))
    } else {
        Some(json!({"type": "null"}))
    }
}
