//! Records which values of a revision were public, so that a later plan may show them as the old
//! values.

use keelyard_addons::ValuesFrom;
use keelyard_engine::{PublicText, is_same};
use keelyard_redact::{KeyContext, remember_from_values};
use keelyard_spec::ValuePath;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rendering::{RenderedObject, Rendering};
use crate::objects::Category;

/// The annotation on a revision's Secret. Existing clusters have it, so its name and its members
/// must never change.
pub(super) const ANNOTATION: &str = "keelyard/provenance";
/// Kubernetes limits all annotations of an object to 256 KiB in total.
const MAX_SIZE: usize = 128 << 10;

/// Holds only keys and object names, never a value.
#[derive(Deserialize, Serialize)]
pub(crate) struct Provenance {
    /// The keys of the values that did not come from a values file, each mapped to `true`.
    #[serde(rename = "openValues")]
    public_values: Value,
    /// The titles of the objects that contain text which the chart generated or looked up.
    #[serde(rename = "closedObjects")]
    confidential_objects: Vec<String>,
    #[serde(default, rename = "secretPaths", skip_serializing_if = "Vec::is_empty")]
    secret_paths: Vec<String>,
}

impl Provenance {
    /// `offline` is the chart's rendering without cluster access, if that succeeded.
    pub(super) fn new(
        public_values: &Value,
        values_from: &ValuesFrom,
        applied: &Rendering,
        offline: Option<&Rendering>,
    ) -> Self {
        let public = PublicText::of(offline.iter().flat_map(|it| &it.objects).map(|it| &it.object));
        let confidential = applied.objects.iter().filter(|rendered| {
            rendered.address.category() != Category::Secret
                && public.has_private_text_in(&rendered.object)
        });
        Self {
            public_values: keys_of(public_values),
            confidential_objects: confidential.map(|it| it.address.title()).collect(),
            secret_paths: values_from.secret_paths().map(ToString::to_string).collect(),
        }
    }

    /// `None` if the annotation would be too long. Without it, later plans only hide more values.
    pub(super) fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|it| it.len() <= MAX_SIZE)
    }

    pub(super) fn is_public(&self, rendered: &RenderedObject) -> bool {
        !self.confidential_objects.contains(&rendered.address.title())
    }

    pub(super) fn secret_paths(&self) -> impl Iterator<Item = ValuePath> {
        self.secret_paths.iter().filter_map(|it| ValuePath::parse(it))
    }

    pub(super) fn public_among(&self, values: &Value) -> Value {
        pick(values, &self.public_values)
    }
}

/// Registers a revision's `values` with the redactor. The values in either part of `public` are not
/// confidential.
pub(super) fn remember_values(values: &Value, public: [&Value; 2]) {
    remember_from_values(values, KeyContext::default(), false);
    remember_from_values(
        &without(&without(values, public[0]), public[1]),
        KeyContext::default(),
        true,
    );
}

fn keys_of(values: &Value) -> Value {
    match values {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), keys_of(it))).collect()
        }
        _ => true.into(),
    }
}

fn pick(values: &Value, keys: &Value) -> Value {
    match keys {
        Value::Object(keys) => {
            keys.iter().map(|(key, it)| (key.clone(), pick(&values[key], it))).collect()
        }
        _ => values.clone(),
    }
}

fn without(values: &Value, public: &Value) -> Value {
    match values {
        Value::Object(members) => Value::Object(
            members
                .iter()
                .map(|(key, it)| (key.clone(), without(it, &public[key])))
                .collect::<Map<_, _>>(),
        ),
        _ if is_same(values, public) => Value::Null,
        _ => values.clone(),
    }
}
