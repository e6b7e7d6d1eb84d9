//! A node pool as GKE describes it, together with its size, which only its managed instance groups
//! report.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::anyhow;
use google_cloud_container_v1::model::node_pool::Status;
use google_cloud_container_v1::model::{NodePool, NodePoolUpdateStrategy as Strategy, cluster};
use keelyard_cloud::tags::{OWNER, POOL, TagMap};
use keelyard_engine::waiting::poll;
use keelyard_engine::{Job, NodeSet, Result};

use crate::failure_causes::explain;
use crate::labels;
use crate::live_cluster::LiveCluster;
use crate::names::resource_path;
use crate::prices::Prices;
use crate::project::Project;
use keelyard_engine::Charge;

/// The label that GKE puts on each node, with the name of its node pool.
pub(crate) const POOL_LABEL: &str = "cloud.google.com/gke-nodepool";

#[derive(Clone)]
pub(crate) struct LivePool {
    pub(crate) model: Rc<NodePool>,
    /// The cluster, without its node pools. Each pool keeps the cluster as it was read at the time, so
    /// including them would make memory grow with the square of their number.
    pub(crate) cluster: LiveCluster,
    /// Whether some generation of the same pool is `RUNNING`.
    has_healthy_generation: bool,
    /// The node count across all zones, or `None` while a managed instance group is missing.
    pub(crate) size: Option<u32>,
    pub(super) largest_zone_size: u32,
}

/// All node pools, whoever created them. A cluster that is being deleted counts as having none, because
/// GKE deletes them with it.
pub(crate) async fn read_all(project: &Project) -> Result<Vec<LivePool>> {
    let groups = async {
        let names = &project.names;
        let groups = project.instance_groups().list(
            "instanceGroupManagers.aggregatedList",
            &names.project,
            |it, page| {
                let request = it.aggregated_list().set_project(&names.project);
                request.set_filter("name eq gke-.*").set_page_token(page).send()
            },
        );
        project.default_if_disabled(groups.await).await
    };
    let (cluster, scopes) = futures::try_join!(LiveCluster::read(project), Box::pin(groups))?;
    let Some(cluster) = cluster.filter(|it| it.model.status != cluster::Status::Stopping) else {
        return Ok(Vec::new());
    };
    let mut model = Rc::unwrap_or_clone(cluster.model);
    let node_pools = std::mem::take(&mut model.node_pools);
    let cluster = LiveCluster { model: model.into() };
    let name_of = |pool: &NodePool| labels::of_pool(pool).remove(POOL);
    let healthy: HashSet<_> =
        node_pools.iter().filter(|it| it.status == Status::Running).filter_map(name_of).collect();
    let groups = scopes.iter().flat_map(|(_, list)| &list.instance_group_managers);
    let sizes: HashMap<_, _> = groups
        .map(|it| (resource_path(&it.self_link), it.target_size.unwrap_or_default().unsigned_abs()))
        .collect();
    let pools = node_pools.into_iter().map(|model| LivePool {
        has_healthy_generation: name_of(&model).is_some_and(|name| healthy.contains(&name)),
        size: model.instance_group_urls.iter().map(|url| sizes.get(&resource_path(url))).sum(),
        largest_zone_size: model
            .instance_group_urls
            .iter()
            .filter_map(|url| sizes.get(&resource_path(url)).copied())
            .max()
            .unwrap_or(0),
        model: Rc::new(with_cluster_defaults(model, &cluster)),
        cluster: cluster.clone(),
    });
    Ok(pools.collect())
}

/// GKE omits `enable_private_nodes` if a node pool inherits the cluster's default. See
/// `NodeNetworkConfig`.
/// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
fn with_cluster_defaults(mut pool: NodePool, cluster: &LiveCluster) -> NodePool {
    let default =
        cluster.model.network_config.as_ref().and_then(|it| it.default_enable_private_nodes);
    let network = pool.network_config.get_or_insert_default();
    network.enable_private_nodes.get_or_insert(default == Some(true));
    // The node pools of a routes-based cluster have no limit of their own.
    let max_pods = &cluster.model.default_max_pods_constraint;
    pool.max_pods_constraint = pool.max_pods_constraint.or_else(|| max_pods.clone());
    pool
}

impl LivePool {
    pub(crate) fn charges(&self, prices: &Prices) -> Vec<Charge> {
        let count = self.bounds().map_or([self.size.unwrap_or_default(); 2], Into::into);
        self.model.config.as_ref().map(|config| prices.nodes(config, count)).unwrap_or_default()
    }

    pub(super) async fn read(project: &Project, name: &str) -> Result<Option<Self>> {
        Ok(read_all(project).await?.into_iter().find(|pool| pool.model.name == name))
    }

    /// Waits until the node pool has left `PROVISIONING`.
    pub(super) async fn await_provisioned(
        project: &Project,
        name: &str,
        job: &Job<'_>,
    ) -> Result<Self> {
        poll(job, async || {
            let pool = Self::read(project, name)
                .await?
                .ok_or_else(|| anyhow!("the node pool {name} no longer exists"))?;
            let is_provisioning = pool.model.status == Status::Provisioning;
            if is_provisioning {
                job.note(pool.status_message());
            }
            Ok((!is_provisioning).then_some(pool))
        })
        .await
    }

    /// A node pool that GKE is upgrading or repairing automatically counts as healthy.
    pub(crate) fn is_healthy(&self) -> bool {
        matches!(
            self.model.status,
            Status::Running | Status::Reconciling | Status::RunningWithError
        ) && !self.has_failed()
    }

    /// `RUNNING_WITH_ERROR` persists after its cause is gone, so it counts as a failure only if another
    /// generation of the pool is healthy.
    pub(crate) fn has_failed(&self) -> bool {
        match self.model.status {
            Status::Error => true,
            Status::RunningWithError => self.has_healthy_generation,
            _ => false,
        }
    }

    pub(super) fn nodes(&self) -> NodeSet {
        NodeSet::all(format!("{POOL_LABEL}={}", self.model.name), self.size.unwrap_or_default())
    }

    pub(crate) fn is_retiring(&self) -> bool {
        self.model
            .config
            .as_ref()
            .is_some_and(|it| it.labels.contains_key(keelyard_rollout::RETIRING))
    }

    pub(crate) fn status_message(&self) -> String {
        let reasons: String = self.model.conditions.iter().map(|it| explain(&it.message)).collect();
        format!(
            "the status of the node pool {} in GKE is {}{reasons}",
            self.model.name, self.model.status
        )
    }

    /// Whether something other than keelyard has created the node pool.
    pub(crate) fn is_from_elsewhere(&self) -> bool {
        self.model.config.as_ref().is_none_or(|it| !it.resource_labels.contains_key(OWNER))
    }

    /// Whether GKE upgrades the nodes in the way that `rollout.maxSurge` describes.
    pub(crate) fn has_surge_upgrades(&self) -> bool {
        self.model.upgrade_settings.as_ref().is_some_and(|it| {
            let is_surge =
                matches!(it.strategy, None | Some(Strategy::Unspecified | Strategy::Surge));
            is_surge && (it.max_surge, it.max_unavailable) != (0, 0)
        })
    }

    pub(crate) fn labels(&self) -> TagMap {
        labels::of_pool(&self.model)
    }

    pub(crate) fn account(&self) -> String {
        self.model.config.as_ref().map(|it| it.service_account.clone()).unwrap_or_default()
    }

    /// The autoscaler's minimum and maximum across all zones.
    pub(crate) fn bounds(&self) -> Option<(u32, u32)> {
        bounds(&self.model, self.model.locations.len())
    }
}

pub(super) fn zone_count(zones: usize) -> u32 {
    zones.max(1).try_into().unwrap_or(u32::MAX)
}

/// The autoscaler's minimum and maximum across `zones` zones, if `pool` is autoscaled.
pub(super) fn bounds(pool: &NodePool, zones: usize) -> Option<(u32, u32)> {
    let scaling = pool.autoscaling.as_ref().filter(|it| it.enabled)?;
    let total = |per_zone: i32, all: i32| {
        per_zone.unsigned_abs().saturating_mul(zone_count(zones)).max(all.unsigned_abs())
    };
    Some((
        total(scaling.min_node_count, scaling.total_min_node_count),
        total(scaling.max_node_count, scaling.total_max_node_count),
    ))
}
