//! The values that a chart or a managed add-on takes from `valuesFrom`.

use keelyard_spec::addons::Addon;
use keelyard_spec::{ValuePath, ValueSource, rehearsal_placeholder};
use serde_json::Value;

use crate::ResourceOutput;
use crate::context::Context;

/// Stands in for a secret that a plan could not read, if the release has no value there yet.
const UNREAD_SECRET: &str = "unread-secret-placeholder";

/// It has no `Debug`, because it holds secrets.
#[derive(Clone, Default)]
pub struct ValuesFrom(Vec<(ValuePath, Referenced)>);

#[derive(Clone)]
enum Referenced {
    Secret(String),
    /// A secret that could not be read from this source.
    UnreadSecret(String),
    Output(ResourceOutput),
    /// The text that a rehearsal has in place of an output of the cloud.
    Placeholder(String),
}

impl ValuesFrom {
    pub(crate) fn of(context: Context<'_>, release: &str, addon: &Addon) -> Self {
        let Context { file, contents } = context;
        let entries = addon.values_from.iter().map(|(path, source)| {
            let referenced = match &source.value {
                ValueSource::Secret(source) => match contents.secrets.get(source) {
                    Some(bytes) => Referenced::Secret(String::from_utf8_lossy(bytes).into_owned()),
                    None => Referenced::UnreadSecret(source.to_string()),
                },
                ValueSource::Output(name) if file.outputs().contains(name) => {
                    Referenced::Output(ResourceOutput::Status(name.clone()))
                }
                ValueSource::Output(name) if file.is_rehearsal() => {
                    Referenced::Placeholder(rehearsal_placeholder(name))
                }
                ValueSource::Output(name) => Referenced::Output(ResourceOutput::LoadBalancer {
                    service: name.clone(),
                    wanted_by: release.to_owned(),
                }),
            };
            (path.value.clone(), referenced)
        });
        Self(entries.collect())
    }

    /// Sets each of these in `values`. A secret that could not be read keeps its `live` value.
    pub fn set_in(
        &self,
        values: &mut Value,
        live: Option<&Value>,
        resolve: impl Fn(&ResourceOutput) -> String,
    ) {
        for (path, referenced) in &self.0 {
            let value = match referenced {
                Referenced::Secret(text) | Referenced::Placeholder(text) => text.clone().into(),
                Referenced::UnreadSecret(_) => {
                    live.and_then(|it| path.get(it)).cloned().unwrap_or(UNREAD_SECRET.into())
                }
                Referenced::Output(output) => resolve(output).into(),
            };
            path.set(values, value);
        }
    }

    pub fn outputs(&self) -> impl Iterator<Item = &ResourceOutput> {
        self.0
            .iter()
            .filter_map(|(_, it)| if let Referenced::Output(it) = it { Some(it) } else { None })
    }

    pub fn secret_paths(&self) -> impl Iterator<Item = &ValuePath> {
        self.0
            .iter()
            .filter(|(_, it)| matches!(it, Referenced::Secret(_) | Referenced::UnreadSecret(_)))
            .map(|(path, _)| path)
    }

    /// The path and the source of each secret that could not be read.
    pub fn unread_secrets(&self) -> impl Iterator<Item = (&ValuePath, &str)> {
        self.0.iter().filter_map(|(path, it)| match it {
            Referenced::UnreadSecret(source) => Some((path, source.as_str())),
            _ => None,
        })
    }

    /// Whether [`Self::set_in`] may set a placeholder, where `is_known` tells the known outputs.
    pub fn has_placeholders(&self, is_known: impl Fn(&ResourceOutput) -> bool) -> bool {
        self.unread_secrets().next().is_some() || !self.outputs().all(is_known)
    }

    pub(crate) fn without_secrets(&self, mut values: Value) -> Value {
        self.secret_paths().for_each(|path| path.remove(&mut values));
        values
    }
}
