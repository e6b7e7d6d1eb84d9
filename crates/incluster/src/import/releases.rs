//! The Helm releases, as add-ons and as entries of `charts`.

use keelyard_addons::{Release, Stage, irsa_role_in, pool_in, published_repository, settings_in};
use keelyard_spec::{Name, missing, overlay};
use keelyard_target::{Disclosure, RunningCluster, values_for_file};
use serde_json::{Value, json};

use super::parsed;
use crate::releases::{Record, Status};

pub(super) fn add(cluster: &mut RunningCluster, records: &[Record]) {
    let (ours, others): (Vec<_>, Vec<_>) =
        records.iter().partition(|it| it.has_owner_label(&cluster.owner));
    for record in ours.into_iter().filter(|it| it.status != Status::Uninstalling) {
        if record.stage().is_some_and(|it| it != Stage::Chart) {
            add_addon(cluster, record);
        } else {
            add_chart(cluster, record);
        }
    }
    for record in others {
        match obstacle(cluster, record) {
            Some(reason) => {
                cluster.notes.push(format!("{} is left out, because {reason}", title(record)));
            }
            None => add_chart(cluster, record),
        }
    }
}

fn title(Record { namespace, name, .. }: &Record) -> String {
    format!("the Helm release {namespace}/{name}")
}

/// Why the file cannot adopt a release that is not its own.
fn obstacle(cluster: &RunningCluster, record: &Record) -> Option<String> {
    let reason = if record.has_known_origin() {
        "it belongs to another cluster file"
    } else if !cluster.is_to_adopt {
        "keelyard did not install it"
    } else if let Some(problem) = record.status.problem() {
        return Some(format!("it is {problem}"));
    } else if record.is_managed_by_flux() {
        "Flux manages it"
    } else if Name::new(&record.name).is_none() {
        "`charts` does not take its name"
    } else if cluster.settings["charts"].get(&record.name).is_some() {
        "a release in another namespace has the same name"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// The settings `values` and `valuesFrom` that give `values`, which are those of `record` or a part.
fn values(record: &Record, values: &Value, notes: &mut Vec<String>) -> Value {
    let (public, secret_paths) = (record.public_values(), record.secret_paths());
    let disclosure = if record.provenance.is_some() {
        Disclosure::Only { public: &public, secret_paths: &secret_paths }
    } else {
        Disclosure::AllButSecrets
    };
    values_for_file(&record.name, values, disclosure, notes)
}

/// The settings `chart`, `repo` and `version`.
fn source(record: &Record) -> Value {
    let chart = &record.chart;
    let mut source = record.source.clone().unwrap_or_else(|| {
        let unknown = || missing::value(&title(record), "Helm does not record which repository a chart is from");
        json!({"chart": chart.name, "repo": published_repository(&chart.name).map_or_else(unknown, Value::from)})
    });
    let is_remote = !source["repo"].is_null()
        || source["chart"].as_str().is_some_and(|it| it.starts_with("oci://"));
    source["version"] = json!(is_remote.then_some(&chart.version));
    source
}

/// A release that keelyard did not install as an add-on keeps exactly its values. Those of an add-on
/// would restart its pods.
fn add_chart(cluster: &mut RunningCluster, record: &Record) {
    let mut settings = source(record);
    settings["namespace"] = record.namespace.as_str().into();
    overlay(&mut settings, values(record, &record.values, &mut cluster.notes));
    cluster.settings["charts"][&record.name] = settings;
}

fn add_addon(cluster: &mut RunningCluster, record: &Record) {
    let (key, live) = (&record.name, &record.values);
    let mut addon = cluster.settings["addons"][key].take();
    overlay(&mut addon, settings_in(key, live));
    // Nothing in the cloud shows a role that is only referred to, and is assumed through IRSA.
    if let Some(arn) = irsa_role_in(live).filter(|_| addon["role"].is_null()) {
        addon["role"] = json!({"arn": arn, "identity": "irsa"});
    }
    let mut release_with = |addon: &Value| -> Option<Release> {
        cluster.settings["addons"][key] = addon.clone();
        parsed(&cluster.settings)?.1.releases.into_iter().find(|it| it.name == *key)
    };
    // A node selector or an annotation may instead be among the user's values.
    let with_pool = pool_in(live).map(|pool| {
        let mut addon = addon.clone();
        addon["pool"] = pool.clone();
        addon
    });
    if let Some(placed) =
        with_pool.filter(|it| release_with(it).is_some_and(|it| it.has_own_keys(live)))
    {
        addon = placed;
    }
    let Some(release) = release_with(&addon) else { return };
    if !record.is_from(&release.source) {
        overlay(&mut addon, source(record));
    } else if release.default_version.as_deref().is_some_and(|it| it != record.chart.version) {
        addon["version"] = record.chart.version.as_str().into();
    }
    overlay(&mut addon, values(record, &release.values_beyond_own(live), &mut cluster.notes));
    cluster.settings["addons"][key] = addon;
}
