//! Tells the redactor which values in a cluster file and its inputs are secrets, and which are
//! harmless names.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_redact::{
    Confidence, KeyContext, disclose, remember, remember_from_text, remember_from_values,
};
use serde_json::Value;

use super::Contents;
use crate::{Chart, Cluster, Release, Target};

/// Registers the values that are in the cluster file itself. A [`SecretValue`](crate::SecretValue)
/// registers itself when it is read.
pub(crate) fn note_settings(cluster: &Cluster) {
    let names =
        (cluster.namespaces.keys().chain(cluster.pools.keys()).chain(cluster.charts.keys()))
            .chain(cluster.charts.values().map(|it| &it.namespace));
    for name in names.chain(cluster.service_accounts().map(|it| it.name)).chain([&cluster.name]) {
        disclose(name.as_str());
    }
    match &cluster.target {
        Target::Eks(eks) => disclose(eks.region.as_str()),
        Target::Gke(gke) => {
            [gke.project.as_str(), gke.location.as_str()].into_iter().for_each(disclose);
        }
        Target::Ignition(_) | Target::Local(_) => {}
    }
    for pool in cluster.pools.values() {
        remember_from_values(
            &pool.gke.metadata.to_plain(),
            KeyContext::default().below("data"),
            true,
        );
    }
    let addons = cluster.addons.managed().chain(cluster.addons.charts()).map(|(_, it)| it.clone());
    for addon in addons.chain(cluster.charts.values().map(Release::common)) {
        note_chart(&addon.chart);
    }
}

fn note_chart(chart: &Chart) {
    remember_from_values(&chart.values.to_plain(), KeyContext::default(), false);
    for address in chart.repo.iter().chain(&chart.chart) {
        remember_from_text(address);
        // An address with a typo does not parse as a URL, and an error then quotes it with its
        // password.
        let before = address.split("@sha256:").next().and_then(|it| Some(it.rsplit_once('@')?.0));
        let password = before.and_then(|it| Some(it.rsplit_once(':')?.1.trim_start_matches('/')));
        if let Some(password) = password.filter(|_| !address.starts_with('.')) {
            remember(password, Confidence::Certain);
        }
    }
}

pub(super) fn note_contents(Contents { manifests, values, .. }: &Contents) {
    for manifest in manifests {
        register_secrets_of(&manifest.object);
    }
    for values in values.values() {
        remember_from_values(values, KeyContext::default(), true);
    }
}

/// Registers the names and secrets of a Kubernetes object from a manifest, a chart or the cluster.
pub fn register_secrets_of(object: &Value) {
    for name in ["name", "namespace"].iter().filter_map(|key| object["metadata"][key].as_str()) {
        disclose(name);
    }
    let entries = |key: &str| object[key].as_object().into_iter().flat_map(|it| it.values());
    match object["kind"].as_str() {
        Some("Secret") => {
            let decoded = entries("data")
                .filter_map(Value::as_str)
                .map(|text| BASE64_STANDARD.decode(text).unwrap_or_else(|_| text.into()));
            for bytes in decoded {
                remember(&String::from_utf8_lossy(&bytes), Confidence::Certain);
            }
            remember_from_values(&object["stringData"], KeyContext::SECRETS, true);
        }
        // A CRD's schema has fields named `password`, but holds no passwords.
        Some("CustomResourceDefinition") => {}
        _ => remember_from_values(object, KeyContext::default(), false),
    }
}
