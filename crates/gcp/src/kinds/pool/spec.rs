//! The desired state of a pool, in GKE's model.

use google_cloud_container_v1::model::node_pool::{
    ExclusionUntilEndOfSupport, NodeDrainConfig, NodePoolMaintenancePolicy, UpgradeSettings,
};
use google_cloud_container_v1::model::workload_metadata_config::Mode;
use google_cloud_container_v1::model::{self, NodePool, NodeTaint, node_taint};
use keelyard_cloud::pools::cloud_name;
use keelyard_cloud::tags::{GENERATION, OWNER};
use keelyard_cloud::{signed, sorted};
use keelyard_spec::gke::Gke;
use keelyard_spec::{Cluster, CountOrPercent, KubernetesVersion, Pool};
use keelyard_target::{ApplyOptions, UnpinnedVersions, UpgradePhase};

use super::live::LivePool;
use super::node_config::{config, scope_url};
use super::{metadata, sizing};
use crate::live_cluster::LiveCluster;
use crate::lookup::{Lookups, exclusions};
use crate::names::Names;
use crate::{channel, labels, version};

/// GKE adds these OAuth scopes when Cloud Logging or Cloud Monitoring is enabled. See
/// `NodeConfig.oauth_scopes`.
/// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
pub(crate) const ADDED_SCOPES: [&str; 2] = ["logging.write", "monitoring"];
/// The key of both the label and the taint that GKE puts on a node pool with GKE Sandbox.
pub(crate) const SANDBOX: &str = "sandbox.gke.io/runtime";

pub(crate) struct PoolSpec {
    pub(crate) name: String,
    pub(crate) settings: Pool,
    min_version: KubernetesVersion,
    /// Whether the pool must be upgraded to the control plane's exact version.
    follows_control_plane: bool,
    pub(super) zones: u32,
    /// The part of the model that depends only on the file, and not on the live cluster.
    model: NodePool,
    node_versions: Vec<String>,
}

/// Whether GKE itself puts `taint` on some node pools, such as those with Arm CPUs or GPUs.
pub(crate) fn is_added_by_gke(taint: &NodeTaint) -> bool {
    let keys = ["kubernetes.io/arch", "node.kubernetes.io/os", "google.com/tpu", SANDBOX];
    taint.effect == node_taint::Effect::NoSchedule && keys.contains(&&*taint.key)
        || is_gpu_taint(taint) && taint.value == "present"
}

pub(crate) fn is_gpu_taint(taint: &NodeTaint) -> bool {
    taint.key == "nvidia.com/gpu" && taint.effect == node_taint::Effect::NoSchedule
}

/// The machine types of the A and G series have built-in GPUs, except for the shared-core `g1-small`.
fn has_gpus(pool: &Pool) -> bool {
    let machine = Gke::machine(pool);
    pool.gke.gpu.is_some() || machine.starts_with(['a', 'g']) && machine != "g1-small"
}

/// Whether `pool` is left out of the request that creates the cluster. GKE taints a GPU pool only if the
/// cluster already has a pool without GPUs.
/// <https://github.com/terraform-google-modules/terraform-google-kubernetes-engine/issues/703>
pub(crate) fn is_added_later(file: &Cluster, pool: &Pool) -> bool {
    has_gpus(pool) && file.pools.values().any(|other| !has_gpus(other))
}

impl PoolSpec {
    pub(crate) fn of(
        names: &Names,
        file: &Cluster,
        gke: &Gke,
        lookups: &Lookups,
        (name, pool): (&str, &Pool),
        account: &str,
    ) -> Self {
        let unavailable = pool.rollout.max_unavailable.map_or(0, |it| match *it {
            CountOrPercent::Count(count) | CountOrPercent::Percent(count) => count,
        });
        let upgrades = UpgradeSettings::new()
            .set_strategy(model::NodePoolUpdateStrategy::Surge)
            .set_max_surge(signed(pool.rollout.max_surge.map_or(1, |it| it.value)))
            .set_max_unavailable(signed(unavailable));
        let max_pods = pool
            .max_pods
            .or(gke.default_max_pods)
            .map(|it| model::MaxPodsConstraint::new().set_max_pods_per_node(it.value));
        let has_identities = pool.gke.workload_identity.map_or(gke.workload_identity, |it| *it);
        let account = pool.gke.service_account.as_deref().map_or(account, String::as_str);
        let mode = if has_identities { Mode::GkeMetadata } else { Mode::GceMetadata };
        let config = config(names, name, pool).set_service_account(account);
        let avoids_auto_upgrades = exclusions::avoids_auto_upgrades(file, name, pool);
        let has_channel = lookups.channel.as_deref() != Some(channel::NONE);
        let is_excluded = avoids_auto_upgrades && has_channel;
        let exclusion = (is_excluded || lookups.exclusions_to_end.iter().any(|it| it == name))
            .then(|| {
                NodePoolMaintenancePolicy::new().set_exclusion_until_end_of_support(
                    ExclusionUntilEndOfSupport::new().set_enabled(is_excluded),
                )
            });
        let model = NodePool::new()
            .set_or_clear_maintenance_policy(exclusion)
            .set_config(
                config.set_workload_metadata_config(
                    model::WorkloadMetadataConfig::new().set_mode(mode),
                ),
            )
            .set_locations(sorted(
                pool.zones.as_deref().cloned().or_else(|| gke.default_zones()).unwrap_or_default(),
            ))
            .set_network_config(
                model::NodeNetworkConfig::new().set_enable_private_nodes(!*pool.public),
            )
            .set_or_clear_max_pods_constraint(max_pods)
            .set_management(
                model::NodeManagement::new()
                    .set_auto_repair(*pool.gke.auto_repair)
                    .set_auto_upgrade(
                        *pool.gke.auto_upgrade && (has_channel || !avoids_auto_upgrades),
                    ),
            )
            .set_upgrade_settings(upgrades)
            // By default GKE ignores PDBs when it deletes a node pool. See `NodeDrainConfig`.
            // <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
            .set_node_drain_config(
                NodeDrainConfig::new().set_respect_pdb_during_node_pool_deletion(true),
            );
        Self {
            name: name.to_owned(),
            settings: pool.clone(),
            min_version: file.kubernetes.value,
            follows_control_plane: false,
            zones: gke.zone_count(pool),
            model,
            node_versions: lookups.node_versions.clone(),
        }
    }

    /// Sets the version that the pool needs in this step of an upgrade.
    pub(crate) fn with_options(
        mut self,
        ApplyOptions { upgrade_phase, unpinned, .. }: ApplyOptions,
    ) -> Self {
        self.min_version.minor =
            upgrade_phase.oldest_pool(self.min_version.minor, version::MAX_NODE_SKEW);
        Self {
            follows_control_plane: unpinned == UnpinnedVersions::Update
                && upgrade_phase == UpgradePhase::Final,
            ..self
        }
    }

    /// The version that `pool` must be upgraded to, or `None` if it can keep its current version.
    pub(super) fn required_version(&self, pool: &LivePool) -> Option<String> {
        let (current, control_plane) =
            (&pool.model.version, &pool.cluster.model.current_master_version);
        if version::is_behind(current, self.min_version) {
            return Some(self.min_version.to_string());
        }
        (self.follows_control_plane && current != control_plane).then(|| control_plane.clone())
    }

    /// The version of the generation that replaces `pool`, unless the pool must be upgraded anyway.
    pub(super) fn replacement_version<'a>(
        &'a self,
        pool: &LivePool,
        control_plane: &'a str,
    ) -> Option<&'a str> {
        let nearest = || version::nearest(&pool.model.version, &self.node_versions, control_plane);
        self.required_version(pool).is_none().then(nearest)
    }

    /// Whether keelyard turns the pool's maintenance exclusion on or off.
    pub(super) fn decides_exclusion(&self) -> bool {
        self.model.maintenance_policy.is_some()
    }

    /// A pool with another upgrade strategy, such as blue-green, keeps it until the file sets `maxSurge`.
    pub(super) fn keeps_upgrade_settings(&self, pool: &LivePool) -> bool {
        !pool.has_surge_upgrades() && self.settings.rollout.max_surge.is_none()
    }

    pub(super) fn declares_gpu_taint(&self) -> bool {
        has_gpus(&self.settings)
            && self.model.config.iter().flat_map(|it| &it.taints).any(is_gpu_taint)
    }

    /// The model of the first generation, for the request that creates the cluster.
    pub(crate) fn initial_model(&self) -> NodePool {
        self.for_generation(self.model.clone(), 1, None)
    }

    /// The model of a new generation, which keeps the size of the previous one, and its version if the
    /// cluster's release channel still offers that.
    pub(super) fn replacement_model(
        &self,
        generation: u32,
        cluster: &LiveCluster,
        previous: Option<&LivePool>,
    ) -> NodePool {
        let control_plane = &cluster.model.current_master_version;
        let version = previous.and_then(|it| self.replacement_version(it, control_plane));
        let mut model =
            self.with_cluster_defaults(cluster).set_version(version.unwrap_or_default());
        // The cluster's default applies only with alias IP ranges. See `default_max_pods_constraint`.
        if cluster.is_routes_based() {
            model.max_pods_constraint.clone_from(&self.model.max_pods_constraint);
        }
        // GKE adds its own GPU taint, and refuses a second taint with the same key and effect. The
        // file's taint is applied by an update afterwards.
        // <https://github.com/hashicorp/terraform-provider-google/issues/7928>
        if self.declares_gpu_taint() {
            model.config.get_or_insert_default().taints.retain(|it| !is_gpu_taint(it));
        }
        self.for_generation(model, generation, previous.and_then(|pool| pool.size))
    }

    /// The desired model of the existing `pool`. It keeps the labels, taints, scopes and metadata that GKE
    /// has added, because an update replaces a whole list. See `UpdateNodePoolRequest`.
    /// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
    pub(super) fn desired_model(&self, pool: &LivePool) -> NodePool {
        let generation = pool.labels().get(GENERATION).and_then(|it| it.parse().ok()).unwrap_or(1);
        let mut model =
            self.for_generation(self.with_cluster_defaults(&pool.cluster), generation, None);
        if sizing::is_unchanged_since_adoption(*self.settings.size, &model, pool) {
            model.autoscaling.clone_from(&pool.model.autoscaling);
        }
        if self.keeps_upgrade_settings(pool) {
            model.upgrade_settings.clone_from(&pool.model.upgrade_settings);
        }
        let (Some(config), Some(live)) = (&mut model.config, pool.model.config.clone()) else {
            return model;
        };
        for (key, value) in live.labels.into_iter().filter(|(key, _)| key == SANDBOX) {
            config.labels.entry(key).or_insert(value);
        }
        for taint in live.taints.into_iter().filter(is_added_by_gke) {
            if config.taints.iter().all(|it| (&it.key, &it.effect) != (&taint.key, &taint.effect)) {
                config.taints.push(taint);
            }
        }
        if pool.is_from_elsewhere() {
            config
                .labels
                .insert(labels::ADOPTED_BY.to_owned(), config.resource_labels[OWNER].clone());
        }
        let metadata = metadata::desired(pool, self.settings.gke.metadata.to_plain());
        config.metadata = metadata.into_iter().collect();
        config.oauth_scopes.extend(
            live.oauth_scopes
                .into_iter()
                .filter(|it| ADDED_SCOPES.iter().any(|name| *it == scope_url(name))),
        );
        if has_gpus(&self.settings) && config.accelerators.is_empty() {
            config.accelerators = live.accelerators;
        }
        model
    }

    fn with_cluster_defaults(&self, cluster: &LiveCluster) -> NodePool {
        let mut model = self.model.clone();
        if model.locations.is_empty() {
            model.locations = sorted(&cluster.model.locations);
        }
        model.max_pods_constraint =
            model.max_pods_constraint.or_else(|| cluster.model.default_max_pods_constraint.clone());
        model
    }

    fn for_generation(
        &self,
        mut model: NodePool,
        generation: u32,
        previous: Option<u32>,
    ) -> NodePool {
        let zones = Some(model.locations.len())
            .filter(|count| *count > 0)
            .unwrap_or(Gke::DEFAULT_ZONE_COUNT);
        model
            .config
            .get_or_insert_default()
            .resource_labels
            .insert(GENERATION.to_owned(), generation.to_string());
        (model.set_name(cloud_name(&self.name, generation)))
            .set_autoscaling(sizing::autoscaling(&self.settings, zones))
            .set_initial_node_count(signed(sizing::initial(*self.settings.size, zones, previous)))
    }
}
