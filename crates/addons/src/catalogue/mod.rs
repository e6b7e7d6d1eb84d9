//! The add-ons that keelyard knows.
//!
//! An add-on is a field in `keelyard_spec::addons`, which declares its key and its targets, a file
//! in this directory, and a row of [`ADDONS`].

pub mod agones;
mod cert_manager;
mod cloudwatch_metrics;
mod cluster_autoscaler;
mod coredns;
mod ebs_csi;
mod fluent_bit;
mod ingress_nginx;
mod kube_proxy;
mod load_balancer_controller;
mod metrics_server;
mod open_match;
mod vpc_cni;

use std::time::Duration;

pub use cluster_autoscaler::has_autoscaler;
pub use coredns::has_node_for_dns;
use keelyard_spec::Cluster;
use keelyard_tools::PublishedChart;
pub use load_balancer_controller::NAME as LOAD_BALANCER_CONTROLLER;
use serde_json::{Value, json};
pub use vpc_cni::CNI_POLICY;

use crate::Bundle;
use crate::context::Context;
use crate::release::ChartDefaults;

/// The add-ons of one stage are installed in this order.
const ADDONS: &[Definition] = &[
    vpc_cni::ADDON,
    kube_proxy::ADDON,
    coredns::ADDON,
    ebs_csi::ADDON,
    cluster_autoscaler::ADDON,
    load_balancer_controller::ADDON,
    fluent_bit::ADDON,
    cloudwatch_metrics::ADDON,
    metrics_server::ADDON,
    cert_manager::ADDON,
    ingress_nginx::ADDON,
    agones::ADDON,
    open_match::ADDON,
];

struct Definition {
    /// The add-on's key under `addons` in the cluster file.
    key: &'static str,
    pods: fn(&Cluster) -> Pods,
    /// Returns what to install, or `None` if the cluster does not have this add-on.
    bundle: fn(Context<'_>) -> Option<Bundle>,
    /// `None` for an EKS managed add-on.
    helm: Option<Helm>,
}

/// What an import needs to know about an add-on that Helm installs.
struct Helm {
    published: PublishedChart,
    /// Returns the add-on's own settings that have given the values of its release.
    settings_in: fn(&Value) -> Value,
}

impl Helm {
    /// For an add-on that has only the settings that all have.
    const fn plain(chart: &ChartDefaults) -> Option<Self> {
        Self::with(chart, |_| json!({}))
    }

    #[expect(clippy::unnecessary_wraps, reason = "this is the value of `Definition::helm`")]
    const fn with(chart: &ChartDefaults, settings_in: fn(&Value) -> Value) -> Option<Self> {
        Some(Self { published: chart.published, settings_in })
    }
}

/// What an add-on's pods request from the nodes, with the default values of its chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pods {
    /// The number of pods, not counting those of `DaemonSets`.
    pub count: u64,
    /// The total memory that those pods request.
    pub memory_mib: u64,
    /// How many of those pods request [`Self::LARGE_DISK_MIB`] of ephemeral storage.
    pub with_large_disks: u64,
    /// The keys of the taints that the pods tolerate by default.
    pub tolerates: &'static [&'static str],
    /// Whether the pods must be running before the autoscaler can add a node.
    pub precede_scale_up: bool,
    /// The number of pods that the add-on's `DaemonSets` add to every node.
    pub added_per_node: u64,
}

impl Pods {
    /// The ephemeral storage that each controller pod and each extensions pod of Agones requests.
    pub const LARGE_DISK_MIB: u64 = 10_100;

    pub const NONE: Self = Self {
        count: 0,
        memory_mib: 0,
        with_large_disks: 0,
        tolerates: &[],
        precede_scale_up: false,
        added_per_node: 0,
    };
}

/// The pods of the add-on `key` as `file` configures it, or `None` if keelyard does not know `key`.
pub fn pods(file: &Cluster, key: &str) -> Option<Pods> {
    ADDONS.iter().find(|addon| addon.key == key).map(|addon| (addon.pods)(file))
}

/// The settings of the add-on `key` that have given `values`, apart from those that all add-ons have.
pub fn settings_in(key: &str, values: &Value) -> Value {
    let helm = ADDONS.iter().find(|addon| addon.key == key).and_then(|it| it.helm.as_ref());
    helm.map_or(json!({}), |it| (it.settings_in)(values))
}

/// The settings of the add-on `key` whose Service has a certificate with further `names`, and perhaps
/// another `lifetime`. `secrets` has the namespace and the name of each certificate in the cluster.
pub fn certificate_settings(
    key: &str,
    names: &[String],
    lifetime: Option<Duration>,
    secrets: &[(&str, &str)],
) -> Value {
    let mut settings = json!({
        "names": (!names.is_empty()).then_some(names),
        "certificateLifetime": lifetime.map(in_largest_unit),
    });
    if key != open_match::ADDON.key {
        return json!({"allocator": settings});
    }
    let clients = secrets.iter().filter(|(_, name)| *name == open_match::CLIENT).map(|(it, _)| it);
    settings["clientNamespaces"] =
        json!(Some(clients.collect::<Vec<_>>()).filter(|it| !it.is_empty()));
    settings
}

fn in_largest_unit(duration: Duration) -> String {
    let (minutes, units) = (duration.as_secs() / 60, [(24 * 60, 'd'), (60, 'h')]);
    let (size, unit) = units.into_iter().find(|(size, _)| minutes % size == 0).unwrap_or((1, 'm'));
    format!("{}{unit}", minutes / size)
}

/// The repository of an add-on's chart, by the chart's name.
pub fn published_repository(chart: &str) -> Option<&'static str> {
    let mut all = ADDONS.iter().filter_map(|it| Some(it.helm.as_ref()?.published));
    all.find(|it| it.chart == chart).map(|it| it.repository)
}

pub(crate) fn bundles(context: Context<'_>) -> impl Iterator<Item = Bundle> {
    ADDONS.iter().filter_map(move |addon| (addon.bundle)(context))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use keelyard_spec::TargetKind;
    use keelyard_spec::addons::Addons;

    use super::ADDONS;

    #[test]
    fn the_table_has_one_row_for_each_settings_field() {
        let keys = TargetKind::ALL.iter().flat_map(|target| Addons::keys_on(*target));
        let mut rows: Vec<_> = ADDONS.iter().map(|addon| addon.key).collect();
        rows.sort_unstable();
        assert_eq!(rows, Vec::from_iter(keys.collect::<BTreeSet<_>>()));
    }
}
