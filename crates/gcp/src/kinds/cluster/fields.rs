//! The table of the cluster's settings. Each entry reads its value from the desired and the live model
//! alike, and names the update that changes it.
//!
//! GKE accepts one change in each request. See `ClusterUpdate`.
//! <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>

use google_cloud_container_v1::model::database_encryption::State;
use google_cloud_container_v1::model::{AddonsConfig, Cluster, ClusterUpdate, DatapathProvider};
use keelyard_cloud::sorted;
use serde_json::{Value, json};

use crate::live_cluster::{channel, ip_endpoints, is_dns_only};
use crate::names::resource_path;

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) path: &'static str,
    /// Returns `Null` for a setting that the file leaves to GKE.
    pub(super) read: fn(&Cluster) -> Value,
    pub(super) change: Change,
}

/// Copies the setting from the desired cluster into the update.
type Update = fn(Cluster, ClusterUpdate) -> ClusterUpdate;

#[derive(Clone, Copy)]
pub(super) enum Change {
    Immutable,
    InPlace(Update),
    /// GKE recreates every node to apply the update.
    RecreatesNodes(Update),
}

const fn field(path: &'static str, read: fn(&Cluster) -> Value, change: Change) -> Field {
    Field { path, read, change }
}

const ENDPOINTS: Change = Change::InPlace(|it, update| {
    update.set_or_clear_desired_control_plane_endpoints_config(it.control_plane_endpoints_config)
});

const TELEMETRY: Change = Change::InPlace(|it, update| {
    update
        .set_desired_logging_service(it.logging_service)
        .set_desired_monitoring_service(it.monitoring_service)
});

/// A list of authorized networks with only this range equals no restriction.
pub(crate) const EVERYWHERE: &str = "0.0.0.0/0";

pub(super) const WORKLOAD_IDENTITY: &str = "workloadIdentity";

pub(super) const API_ACCESS: [Field; 2] = [
    field(
        "api.public",
        |it| json!(ip_endpoints(it).enable_public_endpoint == Some(true) && !is_dns_only(it)),
        ENDPOINTS,
    ),
    field("api.allow", authorized_networks, ENDPOINTS),
];

pub(super) const ALL: &[Field] = &[
    field("description", |it| null_if_empty(&it.description), Change::Immutable),
    field(
        "network",
        |it| full_path(it.network_config.as_ref().map(|it| &it.network), &it.network),
        Change::Immutable,
    ),
    field(
        "subnetwork",
        |it| full_path(it.network_config.as_ref().map(|it| &it.subnetwork), &it.subnetwork),
        Change::Immutable,
    ),
    field(
        "podRange",
        |it| {
            it.ip_allocation_policy
                .as_ref()
                .map_or(Value::Null, |it| null_if_empty(&it.cluster_secondary_range_name))
        },
        Change::Immutable,
    ),
    field(
        "serviceRange",
        |it| {
            it.ip_allocation_policy
                .as_ref()
                .map_or(Value::Null, |it| null_if_empty(&it.services_secondary_range_name))
        },
        Change::Immutable,
    ),
    field(
        "controlPlaneRange",
        |it| {
            it.private_cluster_config
                .as_ref()
                .map_or(Value::Null, |it| null_if_empty(&it.master_ipv4_cidr_block))
        },
        Change::Immutable,
    ),
    field(
        "defaultMaxPods",
        |it| it.default_max_pods_constraint.as_ref().map(|it| it.max_pods_per_node).into(),
        Change::Immutable,
    ),
    field(
        "dataplaneV2",
        |it| {
            json!(
                it.network_config
                    .as_ref()
                    .is_some_and(|it| it.datapath_provider == DatapathProvider::AdvancedDatapath)
            )
        },
        Change::Immutable,
    ),
    API_ACCESS[0],
    API_ACCESS[1],
    field(
        "channel",
        |it| channel(it).into(),
        Change::InPlace(|it, update| {
            update.set_or_clear_desired_release_channel(it.release_channel)
        }),
    ),
    field("logging", |it| json!(it.logging_service != "none"), TELEMETRY),
    field("monitoring", |it| json!(it.monitoring_service != "none"), TELEMETRY),
    field(
        "httpLoadBalancing",
        |it| json!(addons(it).http_load_balancing.is_none_or(|it| !it.disabled)),
        Change::InPlace(|it, update| {
            update.set_desired_addons_config(
                AddonsConfig::new()
                    .set_or_clear_http_load_balancing(addons(&it).http_load_balancing),
            )
        }),
    ),
    field(
        "horizontalPodAutoscaling",
        |it| json!(addons(it).horizontal_pod_autoscaling.is_none_or(|it| !it.disabled)),
        Change::InPlace(|it, update| {
            update.set_desired_addons_config(
                AddonsConfig::new().set_or_clear_horizontal_pod_autoscaling(
                    addons(&it).horizontal_pod_autoscaling,
                ),
            )
        }),
    ),
    field(
        "verticalPodAutoscaling",
        |it| json!(it.vertical_pod_autoscaling.as_ref().is_some_and(|it| it.enabled)),
        Change::InPlace(|it, update| {
            update.set_or_clear_desired_vertical_pod_autoscaling(it.vertical_pod_autoscaling)
        }),
    ),
    field(
        "securityGroup",
        |it| {
            json!(
                it.authenticator_groups_config
                    .as_ref()
                    .filter(|it| it.enabled)
                    .map(|it| &it.security_group)
            )
        },
        Change::InPlace(|it, update| {
            update.set_or_clear_desired_authenticator_groups_config(it.authenticator_groups_config)
        }),
    ),
    field(
        "kmsKey",
        |it| {
            json!(
                it.database_encryption
                    .as_ref()
                    .filter(|it| matches!(
                        it.state,
                        State::Encrypted | State::AllObjectsEncryptionEnabled
                    ))
                    .map_or("none", |it| &it.key_name)
            )
        },
        Change::InPlace(|it, update| {
            update.set_or_clear_desired_database_encryption(it.database_encryption)
        }),
    ),
    field(
        WORKLOAD_IDENTITY,
        |it| {
            json!(
                it.workload_identity_config.as_ref().is_some_and(|it| !it.workload_pool.is_empty())
            )
        },
        Change::InPlace(|it, update| {
            update.set_desired_workload_identity_config(
                it.workload_identity_config.unwrap_or_default(),
            )
        }),
    ),
    field(
        "dnsCache",
        |it| json!(addons(it).dns_cache_config.is_some_and(|it| it.enabled)),
        Change::RecreatesNodes(|it, update| {
            update.set_desired_addons_config(
                AddonsConfig::new().set_or_clear_dns_cache_config(addons(&it).dns_cache_config),
            )
        }),
    ),
    field(
        "shieldedNodes",
        |it| json!(it.shielded_nodes.as_ref().is_some_and(|it| it.enabled)),
        Change::RecreatesNodes(|it, update| {
            update.set_or_clear_desired_shielded_nodes(it.shielded_nodes)
        }),
    ),
];

fn null_if_empty(text: &str) -> Value {
    (!text.is_empty()).then_some(text).into()
}

/// The path of a network or a subnet. A request has it in `Cluster`. In a response GKE shortens that
/// field to a name, and puts the path in `NetworkConfig`.
/// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
fn full_path(reported: Option<&String>, requested: &String) -> Value {
    resource_path(reported.filter(|it| !it.is_empty()).unwrap_or(requested)).into()
}

fn addons(cluster: &Cluster) -> AddonsConfig {
    cluster.addons_config.clone().unwrap_or_default()
}

fn authorized_networks(cluster: &Cluster) -> Value {
    if is_dns_only(cluster) {
        return json!([]);
    }
    let networks = ip_endpoints(cluster).authorized_networks_config.filter(|it| it.enabled);
    let ranges = networks.map(|networks| {
        let blocks = networks.cidr_blocks.iter();
        sorted(
            blocks.map(|it| format!("{} {}", it.cidr_block, it.display_name).trim_end().to_owned()),
        )
    });
    ranges.filter(|it| *it != [EVERYWHERE]).map_or(json!("everyone"), Value::from)
}

/// The value of the field at `path`, as a plan would show it.
pub(crate) fn value_of(cluster: &Cluster, path: &str) -> Value {
    ALL.iter().find(|it| it.path == path).map_or(Value::Null, |it| (it.read)(cluster))
}
