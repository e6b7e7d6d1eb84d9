//! metrics-server.

use keelyard_tools::PublishedChart;
use serde_json::json;

use super::{Definition, Helm, Pods};
use crate::context::Context;
use crate::release::ChartDefaults;
use crate::{Bundle, KUBE_SYSTEM, Stage};

pub(super) const ADDON: Definition = Definition {
    key: CHART.name,
    pods: |_| Pods { count: 1, memory_mib: 200, ..Pods::NONE },
    bundle,
    helm: Helm::plain(&CHART),
};

const CHART: ChartDefaults = ChartDefaults {
    name: "metrics-server",
    namespace: KUBE_SYSTEM,
    published: PublishedChart {
        repository: "https://kubernetes-sigs.github.io/metrics-server",
        chart: "metrics-server",
    },
    version: |_| "3.13.1",
    stage: Stage::Addon,
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let addon = context.file.addons.metrics_server.as_deref()?;
    let mut values = context.placement(addon);
    // Outside a cloud, the kubelets' serving certificates may be self-signed.
    if !context.is_cloud() {
        values["args"] = json!(["--kubelet-insecure-tls"]);
    }
    Some(CHART.release(context, addon, values).into())
}
