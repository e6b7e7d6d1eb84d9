//! The table of a node pool's settings. Each entry reads its value from the desired and the live model
//! alike, and names the call that changes it.

use google_cloud_container_v1::model::node_pool_autoscaling::LocationPolicy;
use google_cloud_container_v1::model::workload_metadata_config::Mode;
use google_cloud_container_v1::model::{
    NetworkTags, NodeConfig, NodeLabels, NodePool, NodeTaints, UpdateNodePoolRequest, node_taint,
};
use keelyard_cloud::sorted;
use keelyard_spec::{Effect, Taint};
use serde_json::{Value, json};

use crate::labels::to_tag_map;
use crate::lookup::exclusions;

pub(super) struct Field {
    pub(super) path: &'static str,
    /// Returns `Null` for a setting that the file leaves to GKE.
    read: fn(&NodePool, &NodeConfig) -> Value,
    pub(super) change: Change,
}

/// Copies the setting from the desired node pool into the request.
type Update = fn(NodePool, NodeConfig, UpdateNodePoolRequest) -> UpdateNodePoolRequest;

#[derive(Clone, Copy)]
pub(super) enum Change {
    InPlace(Update),
    Autoscaling,
    Management,
    /// GKE recreates every node to apply the update.
    RecreatesNodes(Update),
    Immutable,
}

impl Field {
    pub(super) fn of(&self, pool: &NodePool) -> Value {
        pool.config.as_ref().map_or(Value::Null, |config| (self.read)(pool, config))
    }

    /// The live value and the desired value, if they differ.
    pub(super) fn difference(&self, live: &NodePool, wanted: &NodePool) -> Option<(Value, Value)> {
        Some((self.of(live), self.of(wanted)))
            .filter(|(live, wanted)| !wanted.is_null() && live != wanted)
    }
}

const fn field(
    path: &'static str,
    read: fn(&NodePool, &NodeConfig) -> Value,
    change: Change,
) -> Field {
    Field { path, read, change }
}

/// The machine type and the boot disk change in one request, so that the nodes are recreated only once.
const MACHINE: Change = Change::RecreatesNodes(|_, it, update| {
    update
        .set_machine_type(it.machine_type)
        .set_disk_type(it.disk_type)
        .set_disk_size_gb(it.disk_size_gb)
});
const SURGE: Change =
    Change::InPlace(|pool, _, update| update.set_or_clear_upgrade_settings(pool.upgrade_settings));

pub(super) const METADATA: &str = "gke.metadata";

pub(super) const ZONES: Field = field(
    "zones",
    |pool, _| json!(sorted(&pool.locations)),
    Change::InPlace(|pool, _, update| update.set_locations(pool.locations)),
);

/// The settings that recreate nodes are applied last, so that the new nodes get all the other changes,
/// and the rollout uses the new surge settings.
pub(super) const ALL: &[Field] = &[
    field("size", size, Change::Autoscaling),
    field("gke.locationPolicy", location_policy, Change::Autoscaling),
    field(
        "gke.autoRepair",
        |pool, _| json!(pool.management.as_ref().is_some_and(|it| it.auto_repair)),
        Change::Management,
    ),
    field(
        "gke.autoUpgrade",
        |pool, _| json!(pool.management.as_ref().is_some_and(|it| it.auto_upgrade)),
        Change::Management,
    ),
    field(
        "upgradesExcluded",
        |pool, _| exclusions::is_enabled(pool).into(),
        Change::InPlace(|pool, _, update| {
            update.set_or_clear_maintenance_policy(pool.maintenance_policy)
        }),
    ),
    field(
        "rollout.maxSurge",
        |pool, _| json!(pool.upgrade_settings.as_ref().map_or(0, |it| it.max_surge)),
        SURGE,
    ),
    field(
        "rollout.maxUnavailable",
        |pool, _| json!(pool.upgrade_settings.as_ref().map_or(0, |it| it.max_unavailable)),
        SURGE,
    ),
    field(
        "labels",
        |_, it| json!(to_tag_map(&it.labels)),
        Change::InPlace(|_, it, update| update.set_labels(NodeLabels::new().set_labels(it.labels))),
    ),
    field(
        "taints",
        taints,
        Change::InPlace(|_, it, update| update.set_taints(NodeTaints::new().set_taints(it.taints))),
    ),
    field(
        "gke.networkTags",
        |_, it| json!(sorted(&it.tags)),
        Change::InPlace(|_, it, update| update.set_tags(NetworkTags::new().set_tags(it.tags))),
    ),
    field("machine", |_, it| json!(it.machine_type), MACHINE),
    field(
        "disk.type",
        |_, it| (!it.disk_type.is_empty()).then_some(&*it.disk_type).into(),
        MACHINE,
    ),
    field("disk.size", |_, it| (it.disk_size_gb > 0).then_some(it.disk_size_gb).into(), MACHINE),
    field(
        "gke.imageType",
        |_, it| json!(it.image_type.to_uppercase()),
        Change::RecreatesNodes(|_, it, update| update.set_image_type(it.image_type)),
    ),
    field(
        "gke.imageStreaming",
        |_, it| json!(it.gcfs_config.as_ref().is_some_and(|it| it.enabled)),
        Change::RecreatesNodes(|_, it, update| update.set_or_clear_gcfs_config(it.gcfs_config)),
    ),
    field(
        "workloadIdentity",
        |_, it| {
            json!(
                it.workload_metadata_config.as_ref().is_some_and(|it| it.mode == Mode::GkeMetadata)
            )
        },
        Change::RecreatesNodes(|_, it, update| {
            update.set_or_clear_workload_metadata_config(it.workload_metadata_config)
        }),
    ),
    field(
        "capacity",
        |_, it| {
            json!(if it.spot {
                "spot"
            } else if it.preemptible {
                "preemptible"
            } else {
                "on-demand"
            })
        },
        Change::Immutable,
    ),
    field(
        "public",
        |pool, _| {
            json!(
                pool.network_config.as_ref().and_then(|it| it.enable_private_nodes) == Some(false)
            )
        },
        Change::Immutable,
    ),
    field(
        "maxPods",
        |pool, _| pool.max_pods_constraint.as_ref().map(|it| it.max_pods_per_node).into(),
        Change::Immutable,
    ),
    field("serviceAccount", |_, it| json!(it.service_account), Change::Immutable),
    field(
        "gke.gpu",
        |_, it| {
            json!(sorted(
                it.accelerators
                    .iter()
                    .map(|it| format!("{} {}", it.accelerator_count, it.accelerator_type))
            ))
        },
        Change::Immutable,
    ),
    field("gke.scopes", |_, it| json!(sorted(&it.oauth_scopes)), Change::Immutable),
    field(METADATA, |_, it| json!(to_tag_map(&it.metadata)), Change::Immutable),
    field(
        "gke.secureBoot",
        |_, it| json!(it.shielded_instance_config.as_ref().is_some_and(|it| it.enable_secure_boot)),
        Change::Immutable,
    ),
    field(
        "gke.integrityMonitoring",
        |_, it| {
            json!(
                it.shielded_instance_config
                    .as_ref()
                    .is_some_and(|it| it.enable_integrity_monitoring)
            )
        },
        Change::Immutable,
    ),
];

fn size(pool: &NodePool, _: &NodeConfig) -> Value {
    json!(match pool.autoscaling.as_ref().filter(|it| it.enabled) {
        None => "fixed".to_owned(),
        Some(it) if it.max_node_count > 0 =>
            format!("{} to {} in each zone", it.min_node_count, it.max_node_count),
        Some(it) => format!("{} to {}", it.total_min_node_count, it.total_max_node_count),
    })
}

/// An old node pool has no policy, and gets GKE's default.
/// <https://cloud.google.com/kubernetes-engine/docs/concepts/cluster-autoscaler#location_policy>
fn location_policy(pool: &NodePool, config: &NodeConfig) -> Value {
    let scaling = pool.autoscaling.as_ref().filter(|it| it.enabled);
    let policy = scaling.map(|it| match &it.location_policy {
        LocationPolicy::Unspecified if config.spot => &LocationPolicy::Any,
        LocationPolicy::Unspecified => &LocationPolicy::Balanced,
        policy => policy,
    });
    policy.map(|it| it.to_string().to_lowercase()).into()
}

/// The value of the field at `path`, as a plan would show it.
pub(crate) fn value_of(pool: &NodePool, path: &str) -> Value {
    ALL.iter().find(|it| it.path == path).map_or(Value::Null, |it| it.of(pool))
}

fn taints(_: &NodePool, config: &NodeConfig) -> Value {
    json!(sorted(taints_of(config).iter().map(Taint::to_string)))
}

pub(crate) fn taints_of(config: &NodeConfig) -> Vec<Taint> {
    let taints = config.taints.iter().map(|taint| {
        let effect = match taint.effect {
            node_taint::Effect::NoExecute => Effect::NoExecute,
            node_taint::Effect::PreferNoSchedule => Effect::PreferNoSchedule,
            _ => Effect::NoSchedule,
        };
        Taint { key: taint.key.clone(), value: taint.value.clone(), effect }
    });
    taints.collect()
}
