//! Writes the cluster file for settings that were read from a running cluster.

use anyhow::Result;
use keelyard_spec::missing;
use serde_json::Value as Json;

use crate::draft::{Assignment, Draft};
use crate::value::Value;
use crate::{Budget, Imported, shape, tidy, yaml};

/// `settings` has the keys of a cluster file, and [`missing::value`] for what could not be read.
pub fn import_running(
    settings: Json,
    notes: Vec<String>,
    assignments: &[Assignment],
    budget: &Budget,
) -> Result<Imported> {
    assignments.iter().try_for_each(Assignment::check)?;
    let mut file = convert(settings);
    tidy::without_defaults(&mut file);
    // The cloud may have a value that is newer than the setting's choices.
    shape::check(&mut file, |_, problem| {
        Ok(Value::unknown("the cluster", format!("this setting {problem}")))
    })?;
    let mut draft = Draft::new(assignments, budget);
    draft.add_notes(notes);
    draft.add(file)?;
    draft.finish()
}

/// `objects` as the documents of one YAML file.
pub fn documents(objects: &[Json]) -> String {
    let each = objects.iter().map(|it| yaml::document(&it.clone().into()));
    each.collect::<Vec<_>>().join("---\n")
}

fn convert(json: Json) -> Value {
    if let Some((source, reason)) = missing::cause(&json) {
        return Value::unknown(source, reason);
    }
    match json {
        Json::Array(items) => Value::List(items.into_iter().map(convert).collect()),
        Json::Object(members) => {
            Value::Map(members.into_iter().map(|(key, it)| (key, convert(it))).collect())
        }
        scalar => scalar.into(),
    }
}
