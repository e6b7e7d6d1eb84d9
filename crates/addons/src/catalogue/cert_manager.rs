//! cert-manager, with a self-signed `ClusterIssuer`.

use keelyard_spec::contents::Manifest;
use keelyard_tools::PublishedChart;
use serde_json::json;

use super::{Definition, Helm, Pods};
use crate::context::{Context, for_minor};
use crate::release::ChartDefaults;
use crate::{Bundle, Release, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { count: 3, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "cert-manager",
    namespace: "cert-manager",
    published: PublishedChart { repository: "https://charts.jetstack.io", chart: "cert-manager" },
    version: |minor| for_minor(&VERSIONS, minor),
    stage: Stage::Addon,
};

/// Each chart version, with the first Kubernetes minor version that it supports, as of August 2026.
const VERSIONS: [(u64, &str); 4] =
    [(29, "v1.18.6"), (31, "v1.19.6"), (32, "v1.20.3"), (33, "v1.21.1")];

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let addon = context.file.addons.cert_manager.as_deref()?;
    let mut values = context.placement(addon);
    for part in ["webhook", "cainjector", "startupapicheck"] {
        values[part] = context.placement(addon);
    }
    values["crds"] = json!({"enabled": true, "keep": false});
    Some(Release { manifests: vec![issuer()], ..CHART.release(context, addon, values) }.into())
}

fn issuer() -> Manifest {
    let [group, version, kind, name] =
        ["cert-manager.io", "v1", "ClusterIssuer", "selfsigned"].map(str::to_owned);
    let object = json!({
        "apiVersion": format!("{group}/{version}"),
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"selfSigned": {}},
    });
    Manifest { group, version, kind, namespace: None, name, object }
}
