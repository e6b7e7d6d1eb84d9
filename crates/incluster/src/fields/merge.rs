//! Merges what is wanted of an object into the live one, in the light of what was wanted before.

use keelyard_engine::{is_same, pair_items};
use serde_json::{Map, Value};

use super::managers::{HELM, Managers};
use super::quantity;
use crate::FIELD_MANAGER;
use crate::objects::is_custom_group;

/// The members of `metadata` that are settings. The others say which object it is.
const METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];
/// In a map under one of these keys, the API server rewrites `0.5` as `500m`.
const QUANTITY_MAPS: [&str; 9] = [
    "limits",
    "requests",
    "hard",
    "capacity",
    "default",
    "defaultRequest",
    "max",
    "min",
    "emptyDir",
];

/// The fields of built-in kinds that charts often set to `false` or `0`, and that are then not stored.
const NEVER_STORED_AS_ZERO: &str = "hostNetwork hostPID hostIPC readOnly stdin tty paused hostPort nodePort \
    initialDelaySeconds minReadySeconds publishNotReadyAddresses globalDefault deprecated \
    preserveUnknownFields insecureSkipTLSVerify";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writer {
    /// It owns each field that the file states, and takes it back from anyone.
    Keelyard,
    /// It takes a field back only from a person, since charts state fields that their controllers set.
    Helm(Omissions),
}

/// The API server drops some fields that are `false` or `0`. Helm's record does not say which, so one that is
/// missing may also have been removed by hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Omissions {
    Trusted,
    Doubted,
}

pub(crate) struct Merged {
    /// The live object with all that is wanted. It is equal to that if nothing is to be done.
    pub(crate) object: Value,
    /// The wanted object, with whatever of others' it would strip if it were sent as it is.
    pub(crate) request: Value,
    /// The wanted fields that are left to a controller, each with that controller's name.
    pub(crate) left: Vec<(String, String)>,
}

struct Merge {
    writer: Writer,
    is_custom: bool,
    path: Vec<String>,
    left: Vec<(String, String)>,
}

/// One field as it is, as it was last stated, and as it is wanted.
#[derive(Clone, Copy)]
struct Field<'a> {
    live: Option<&'a Value>,
    previous: Option<&'a Value>,
    wanted: &'a Value,
}

impl Writer {
    pub(crate) fn merge(self, live: &Value, previous: Option<&Value>, wanted: &Value) -> Merged {
        let group = live["apiVersion"].as_str().and_then(|it| it.split_once('/'));
        let is_custom = group.is_some_and(|(group, _)| is_custom_group(group));
        let mut merge = Merge { writer: self, is_custom, path: Vec::new(), left: Vec::new() };
        let (managers, previous, settings) =
            (Managers::of(live), previous.map(settings), settings(wanted));
        let field = Field { live: Some(live), previous: previous.as_ref(), wanted: &settings };
        let object = merge.value(field, &managers).unwrap_or_default();
        let mut request = wanted.clone();
        for (key, member) in request.as_object_mut().into_iter().flatten() {
            if key != "status" {
                merge.spare(member, &object[key], &managers.member(key));
            }
        }
        Merged { object, request, left: merge.left }
    }

    fn manager(self) -> &'static str {
        if self == Self::Keelyard { FIELD_MANAGER } else { HELM }
    }
}

fn settings(object: &Value) -> Value {
    let mut members = object.as_object().cloned().unwrap_or_default();
    members.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    if let Some(Value::Object(metadata)) = members.get_mut("metadata") {
        metadata.retain(|key, _| METADATA.contains(&key.as_str()));
    }
    members.into()
}

impl Merge {
    /// `None` for a field that stays away.
    fn value(&mut self, field: Field<'_>, managers: &Managers<'_>) -> Option<Value> {
        let Some(live) = field.live.filter(|it| !it.is_null()) else {
            return (!self.is_omitted(field, managers)).then(|| field.wanted.clone());
        };
        Some(match (live, field.wanted) {
            (Value::Object(live), Value::Object(wanted)) => {
                self.map(live, field.previous, wanted, managers)
            }
            (Value::Array(live), Value::Array(wanted))
                if managers.is_set() || live.iter().chain(wanted).all(Value::is_object) =>
            {
                self.list(live, field.previous, wanted, managers)
            }
            _ if self.is_equivalent(live, field.wanted) || self.is_left(field, managers) => {
                live.clone()
            }
            _ => field.wanted.clone(),
        })
    }

    /// Whether the field is missing only because the API server does not store its value.
    fn is_omitted(
        &self,
        Field { previous, wanted, .. }: Field<'_>,
        managers: &Managers<'_>,
    ) -> bool {
        let is_zero = *wanted == false || wanted.as_f64() == Some(0.0);
        match self.writer {
            _ if !is_zero && !is_blank(wanted) => false,
            Writer::Keelyard => previous.is_some() && managers.include(FIELD_MANAGER),
            Writer::Helm(omissions) => {
                let is_known = self
                    .path
                    .last()
                    .is_some_and(|key| NEVER_STORED_AS_ZERO.split(' ').any(|it| it == key));
                previous == Some(wanted)
                    && (!is_zero || is_known || omissions == Omissions::Trusted)
            }
        }
    }

    fn is_equivalent(&self, live: &Value, wanted: &Value) -> bool {
        let is_quantity =
            self.path.iter().rev().nth(1).is_some_and(|it| QUANTITY_MAPS.contains(&&**it));
        is_same(live, wanted) || is_quantity && !self.is_custom && quantity::are_equal(live, wanted)
    }

    /// Whether the live value is the work of a server, a webhook or a controller, and stays.
    fn is_left(
        &mut self,
        Field { previous, wanted, .. }: Field<'_>,
        managers: &Managers<'_>,
    ) -> bool {
        let is_ours = managers.include(self.writer.manager());
        let controller = managers.names().next().filter(|_| !is_ours);
        if !is_ours && managers.include_a_person() {
            return false;
        }
        if is_blank(wanted) && controller.is_some() {
            return true;
        }
        let is_left = self.writer != Writer::Keelyard && previous == Some(wanted);
        if let Some(controller) = controller.filter(|_| is_left) {
            self.left.push((self.path.join("."), controller.to_owned()));
        }
        is_left
    }

    /// Whether it is owned as a whole, and a person was the last to change it.
    fn is_edited_whole(&self, managers: &Managers<'_>) -> bool {
        managers.is_atomic()
            && managers.include_a_person()
            && !managers.include(self.writer.manager())
    }

    fn map(
        &mut self,
        live: &Map<String, Value>,
        previous: Option<&Value>,
        wanted: &Map<String, Value>,
        managers: &Managers<'_>,
    ) -> Value {
        let is_stated = |key: &str| wanted.get(key).is_some_and(|it| !it.is_null());
        let earlier = |key: &str| previous.and_then(|it| it.get(key));
        let keeps_others = self.is_custom || !self.is_edited_whole(managers);
        let others = live
            .iter()
            .filter(|(key, _)| keeps_others && !is_stated(key) && earlier(key).is_none());
        let mut merged: Map<_, _> = others.map(|(key, it)| (key.clone(), it.clone())).collect();
        for (key, wanted) in wanted.iter().filter(|(key, _)| is_stated(key)) {
            self.path.push(key.clone());
            let field = Field { live: live.get(key), previous: earlier(key), wanted };
            merged.extend(self.value(field, &managers.member(key)).map(|it| (key.clone(), it)));
            self.path.pop();
        }
        merged.into()
    }

    fn list(
        &mut self,
        live: &[Value],
        previous: Option<&Value>,
        wanted: &[Value],
        managers: &Managers<'_>,
    ) -> Value {
        let earlier = previous.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let (pairs, earlier_pairs) =
            (pair_items(live, wanted, has), pair_items(live, earlier, has));
        let earlier =
            |index| Some(&earlier[earlier_pairs.iter().position(|it| *it == Some(index))?]);
        // The API server gives such an item its defaults anew, and the old ones may not fit it any more.
        let is_defaulted =
            !self.is_custom && managers.is_atomic() && managers.include(self.writer.manager());
        let mut ours = Vec::new();
        for (wanted, index) in wanted.iter().zip(&pairs) {
            let merged = index.filter(|_| wanted.is_object()).and_then(|index| {
                let field = Field { live: Some(&live[index]), previous: earlier(index), wanted };
                let merged = self.value(field, &managers.item(&live[index]))?;
                (!is_defaulted || merged == live[index]).then_some(merged)
            });
            ours.push(merged.unwrap_or_else(|| wanted.clone()));
        }
        // Of a list that is stated for the first time, nothing tells which items a controller has added.
        let is_new = managers.is_atomic() && previous.is_none();
        let is_filled_in = wanted.is_empty() && !managers.include(self.writer.manager());
        let is_replaced = self.is_edited_whole(managers) || is_new && !is_filled_in;
        // Ours take the places that ours had, so that an injected container stays where it is.
        let (mut ours, mut merged) = (ours.into_iter(), Vec::new());
        for (index, item) in live.iter().enumerate() {
            if pairs.contains(&Some(index)) {
                merged.extend(ours.next());
            } else if !is_replaced && earlier(index).is_none() {
                merged.push(item.clone());
            }
        }
        merged.into_iter().chain(ours).collect()
    }

    /// Adds to `request` what the writer would otherwise strip from `merged`.
    fn spare(&self, request: &mut Value, merged: &Value, managers: &Managers<'_>) {
        let is_ours = managers.include(self.writer.manager());
        let is_helm = self.writer != Writer::Keelyard;
        // Helm has no schema of a custom kind, and so replaces its lists whole.
        let is_whole = managers.is_atomic() || is_helm && self.is_custom && merged.is_array();
        match (&mut *request, merged) {
            (_, Value::Null) => {}
            (Value::Object(members), _) if !is_whole => {
                for (key, member) in members {
                    self.spare(member, &merged[key], &managers.member(key));
                }
            }
            (Value::Array(items), Value::Array(merged)) if !is_whole => {
                let pairs = pair_items(merged, items, has);
                for (item, index) in items.iter_mut().zip(pairs) {
                    if let Some(merged) = index.map(|it| &merged[it]) {
                        self.spare(item, merged, &managers.item(merged));
                    }
                }
            }
            (_, Value::Array(items)) if is_ours && !items.iter().any(Value::is_object) => {}
            (_, Value::Array(_) | Value::Object(_)) => {
                let has_only_defaults = is_ours
                    && !self.is_custom
                    && request.as_array().map(Vec::len) == merged.as_array().map(Vec::len);
                if !has_only_defaults {
                    request.clone_from(merged);
                }
            }
            _ if !is_ours && managers.names().next().is_some() => request.clone_from(merged),
            _ => {}
        }
    }
}

/// Whether it only leaves room for a value.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether `live` has all of `part`, in which a null stands for any value.
fn has(live: &Value, part: &Value) -> bool {
    match (live, part) {
        (_, Value::Null) => true,
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(key, it)| has(&live[key], it)),
        (Value::Array(live), Value::Array(part)) => {
            live.len() >= part.len() && live.iter().zip(part).all(|(live, part)| has(live, part))
        }
        _ => is_same(live, part) || live.is_null() && is_blank(part),
    }
}
