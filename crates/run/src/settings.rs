//! Makes the plan for a new cluster or pool show every setting that the file gives it.

use keelyard_engine::{Action, Change, Consequence, Diff, DisplayValue, Effect, Plan, PublicText};
use keelyard_redact::KeyContext;
use keelyard_spec::{Sources, is_opaque};
use serde_json::Value;

/// The top-level keys that are not settings of the cluster, or that other resources show.
const SHOWN_ELSEWHERE: [&str; 10] = [
    "apiVersion",
    "access",
    "name",
    "silence",
    "pools",
    "firewall",
    "namespaces",
    "manifests",
    "addons",
    "charts",
];

pub(crate) fn add_settings(plan: &mut Plan, sources: &Sources) {
    let mut new = plan.changes.iter_mut().filter(|it| it.action == Action::Create).peekable();
    if new.peek().is_none() {
        return;
    }
    let settings = sources.settings();
    for change in new {
        if change.consequences.contains(&Consequence::CreatesCluster) {
            let mut own = settings.as_object().cloned().unwrap_or_default();
            own.retain(|key, _| !SHOWN_ELSEWHERE.contains(&key.as_str()));
            add(change, &own.into());
        } else if change.consequences.contains(&Consequence::AddsNodes) {
            add(change, &settings["pools"][&change.key.name]);
        }
    }
}

/// Adds the `settings` that the change does not already show in its own fields.
fn add(change: &mut Change, settings: &Value) {
    let mut diff = Diff::default();
    diff.compare(
        "",
        [&Value::Null, settings],
        KeyContext::default(),
        &PublicText::of([settings]),
        &Effect::InPlace,
    );
    let is_within = |path: &str, outer: &str| {
        path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let is_empty =
        |shown: &DisplayValue| *shown == DisplayValue::Plain(Value::Object(serde_json::Map::new()));
    let mut fields = diff.into_fields();
    fields.retain(|new| {
        // The paths of a cluster's own fields do not start with the name of its target.
        let short = new.path.split_once('.').map_or(&*new.path, |(_, rest)| rest);
        let is_shown = change
            .fields
            .iter()
            .any(|it| is_within(&new.path, &it.path) || it.path == short && it.to == new.to);
        // A role's own resource shows its permissions.
        let is_permission = [".inlinePolicy", ".presets"].iter().any(|key| new.path.contains(key));
        !is_shown && !is_permission && !is_empty(&new.to) && new.to != DisplayValue::text("null")
    });
    for field in &mut fields {
        if is_opaque(&field.path) {
            field.to = DisplayValue::Secret;
        }
    }
    change.fields.append(&mut fields);
}
