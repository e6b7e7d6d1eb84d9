//! What two renderings of one object say together.

use keelyard_engine::{is_same, pair_items};
use serde_json::Value;

/// The fields that either revision states. One is null unless both give it the same value, since after a
/// failed upgrade the live object may have either's.
pub(crate) fn stated_by_either(one: &Value, other: &Value) -> Value {
    match (one, other) {
        _ if is_same(one, other) => one.clone(),
        (Value::Object(first), Value::Object(second)) => {
            let keys = first.keys().chain(second.keys());
            keys.map(|key| (key.clone(), stated_by_either(&one[key], &other[key]))).collect()
        }
        (Value::Array(first), Value::Array(second))
            if first.iter().chain(second).all(Value::is_object) =>
        {
            let pairs = pair_items(first, second, is_same);
            let both = second.iter().zip(&pairs).map(|(item, pair)| {
                pair.map_or_else(|| item.clone(), |index| stated_by_either(&first[index], item))
            });
            let unpaired = (0..first.len()).filter(|index| !pairs.contains(&Some(*index)));
            both.chain(unpaired.map(|index| first[index].clone())).collect()
        }
        _ => Value::Null,
    }
}

/// `twin`, differing from `next` only in the fields that change for no other reason than that they are
/// generated. A file with a timestamp in it may have a real change too.
pub(crate) fn purely_generated(live: &Value, next: &Value, twin: &Value) -> Value {
    match (next, twin) {
        (Value::Object(_), Value::Object(members)) => {
            let member = |(key, it): (&String, _)| {
                (key.clone(), purely_generated(&live[key], &next[key], it))
            };
            members.iter().map(member).collect()
        }
        (Value::Array(items), Value::Array(twins))
            if items.len() == twins.len() && items.iter().all(Value::is_object) =>
        {
            let pairs = pair_items(live.as_array().map_or(&[], Vec::as_slice), items, is_same);
            let item = |((next, twin), pair): (_, Option<usize>)| {
                purely_generated(pair.map_or(&Value::Null, |index| &live[index]), next, twin)
            };
            items.iter().zip(twins).zip(pairs).map(item).collect()
        }
        _ => {
            let [live, new, other] = [live, next, twin].map(pieces);
            let is_fixed = |index: &usize| other.get(*index) == new.get(*index);
            let mut fixed = (0..new.len()).filter(is_fixed).peekable();
            let is_real = fixed.peek().is_some()
                && new.len() == other.len()
                && (live.len() != new.len() || fixed.any(|index| live[index] != new[index]));
            if is_real { next.clone() } else { twin.clone() }
        }
    }
}

/// The lines of a text, or the items of a list.
fn pieces(value: &Value) -> Vec<Value> {
    match value {
        Value::String(text) => text.lines().map(Value::from).collect(),
        Value::Array(items) => items.clone(),
        _ => Vec::new(),
    }
}
