//! The status and the outputs of a GKE cluster.

use std::collections::BTreeMap;

use google_cloud_container_v1::model::cluster::Status as ClusterStatus;
use google_cloud_container_v1::model::node_pool::Status as NodePoolStatus;
use keelyard_cloud::nodes::Nodes;
use keelyard_engine::{Found, Result};
use keelyard_target::{ApiAccess, CloudPool, Component, Health, Outputs, PoolStatus, Status};
use serde_json::json;

use crate::kinds::pool::POOL_LABEL;
use crate::kinds::pool::{self, LivePool};
use crate::kinds::{address, workload_identity};
use crate::live_cluster::LiveCluster;
use crate::names::Names;
use crate::project::Project;
use google_cloud_compute_v1::model::Address;
use keelyard_spec::Cluster;
use keelyard_spec::outputs::{of_address, principal_of_service_account};

/// `api` is `None` if the Kubernetes API must not be called.
pub(crate) async fn of(
    project: &Project,
    file: &Cluster,
    cluster: &LiveCluster,
    api: Option<ApiAccess>,
) -> Result<Status> {
    let has_identities = file.service_accounts().any(|it| it.settings.gke.is_some());
    let identities = async {
        if has_identities { workload_identity::all(project).await } else { Ok(BTreeMap::new()) }
    };
    let (pools, addresses, identities) =
        futures::try_join!(pool::all(project, &[]), address::all(project, &[]), identities)?;
    let nodes = Nodes::read(api, POOL_LABEL).await;
    let (names, model) = (&project.names, &cluster.model);
    let version = model.current_master_version.clone();
    let health = match model.status {
        ClusterStatus::Running | ClusterStatus::Reconciling => Health::Ready,
        _ => Health::Broken(cluster.status_message()),
    };
    let control_plane =
        Component { name: "gke".to_owned(), version: Some(version.clone()), health };
    let endpoint = cluster.endpoint(names).ok();
    let mut outputs = cluster_outputs(names, cluster);
    outputs.extend(addresses.iter().flat_map(|it| address_outputs(&it.name, &it.observed)));
    outputs.extend(
        identities
            .into_iter()
            .map(|(path, it)| (principal_of_service_account(&path), it.principal)),
    );
    Ok(Status {
        warnings: Vec::new(),
        out_of_date: None,
        load_balancers: None,
        name: names.cluster.clone(),
        target: "gke",
        kubernetes: version,
        control_plane: [control_plane].into_iter().chain(nodes.api_server()).collect(),
        pools: pools.iter().map(|pool| of_pool(project, pool, &nodes)).collect(),
        addons: Vec::new(),
        certificates: Vec::from_iter(endpoint.and_then(|it| it.certificate())),
        outputs,
    })
}

fn of_pool(
    project: &Project,
    Found { name, generation, observed: pool, .. }: &Found<LivePool>,
    nodes: &Nodes,
) -> PoolStatus {
    let (model, size) = (&pool.model, pool.size.unwrap_or_default());
    let health = match model.status {
        NodePoolStatus::Running | NodePoolStatus::Reconciling => nodes.health(&model.name, size),
        NodePoolStatus::Provisioning | NodePoolStatus::Stopping => {
            Health::Waiting(pool.status_message())
        }
        _ if pool.is_healthy() && nodes.health(&model.name, size).is_ready() => Health::Ready,
        _ => Health::Broken(pool.status_message()),
    };
    let (min, max) = pool.bounds().unwrap_or((size, size));
    let outputs = pool_outputs(&project.names, name, pool);
    PoolStatus {
        name: name.clone(),
        generation: generation.unwrap_or(1),
        kubernetes: model.version.clone(),
        nodes: nodes.of(&model.name),
        cloud: Some(CloudPool { min, max, size, health, outputs }),
    }
}

pub(crate) fn cluster_outputs(names: &Names, cluster: &LiveCluster) -> Outputs {
    let model = &cluster.model;
    let (endpoints, ranges) =
        (cluster.ip_endpoints(), model.ip_allocation_policy.clone().unwrap_or_default());
    let network = model.network_config.clone().unwrap_or_default();
    let endpoint = cluster.endpoint(names).ok();
    let outputs = [
        ("id", names.cluster_path()),
        ("endpoint", endpoint.as_ref().map(|it| it.url.clone()).unwrap_or_default()),
        ("privateEndpoint", endpoints.private_endpoint),
        ("channel", cluster.channel()),
        ("network", network.network),
        ("subnetwork", network.subnetwork),
        ("podRange", ranges.cluster_ipv4_cidr_block),
        ("serviceRange", ranges.services_ipv4_cidr_block),
        ("networkTag", names.network_tag(None)),
        ("workloadPool", model.workload_identity_config.clone().unwrap_or_default().workload_pool),
    ];
    outputs
        .into_iter()
        .filter(|(_, it)| !it.is_empty())
        .map(|(name, it)| (name.to_owned(), it))
        .collect()
}

pub(crate) fn address_outputs(name: &str, address: &Address) -> Outputs {
    let values = [&address.address, &address.name].map(|it| it.clone().unwrap_or_default());
    of_address(name).into_iter().zip(values).collect()
}

pub(crate) fn pool_outputs(
    names: &Names,
    name: &str,
    pool: &LivePool,
) -> BTreeMap<&'static str, serde_json::Value> {
    let model = &pool.model;
    BTreeMap::from([
        ("nodePool", json!(model.name)),
        ("id", json!(names.pool_path(&model.name))),
        ("status", json!(model.status.to_string())),
        ("zones", json!(model.locations)),
        ("instanceGroups", json!(model.instance_group_urls)),
        ("serviceAccount", json!(pool.account())),
        ("networkTag", json!(names.network_tag(Some(name)))),
    ])
}
