//! A cluster as GKE describes it.

use std::rc::Rc;

use anyhow::{anyhow, ensure};
use google_cloud_container_v1::model::cluster::Status;
use google_cloud_container_v1::model::control_plane_endpoints_config::IPEndpointsConfig;
use google_cloud_container_v1::model::release_channel::Channel;
use google_cloud_container_v1::model::{Cluster, NodeConfig, NodePool};
use keelyard_cloud::api::Endpoint;
use keelyard_cloud::tags::{OWNER, TagMap};
use keelyard_engine::waiting::poll;
use keelyard_engine::{Job, Result};

use crate::channel::NONE;
use crate::errors::IfFound;
use crate::failure_causes::explain;
use crate::labels;
use crate::names::Names;
use crate::prices::Prices;
use crate::project::Project;
use keelyard_engine::Charge;

#[derive(Clone)]
pub(crate) struct LiveCluster {
    /// The model includes the node pools.
    pub(crate) model: Rc<Cluster>,
}

impl LiveCluster {
    pub(crate) async fn read(project: &Project) -> Result<Option<Self>> {
        let names = &project.names;
        let response = project.container().call("clusters.get", &names.cluster, |it| {
            it.get_cluster().set_name(names.cluster_path()).send()
        });
        let response = response.await.map(Rc::new).if_found();
        Ok(project.default_if_disabled(response).await?.map(|model| Self { model }))
    }

    /// Waits until the cluster has left `PROVISIONING`, and fails unless it is then running.
    pub(crate) async fn await_provisioned(project: &Project, job: &Job<'_>) -> Result<Self> {
        poll(job, async || {
            let cluster = Self::read(project)
                .await?
                .ok_or_else(|| anyhow!("the cluster no longer exists"))?;
            if cluster.model.status == Status::Provisioning {
                job.note(cluster.status_message());
                return Ok(None);
            }
            if cluster.is_running() {
                Ok(Some(cluster))
            } else {
                Err(anyhow!(cluster.status_message()).into())
            }
        })
        .await
    }

    pub(crate) fn charges(&self, prices: &Prices) -> Vec<Charge> {
        let (minor, _) = crate::version::minor_and_patch(&self.model.current_master_version);
        prices.control_plane(minor, Some(&self.channel()))
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.model.status, Status::Running | Status::Reconciling | Status::Degraded)
    }

    pub(crate) fn status_message(&self) -> String {
        let reasons: String = self.model.conditions.iter().map(|it| explain(&it.message)).collect();
        format!("the cluster's status in GKE is {}{reasons}", self.model.status)
    }

    pub(crate) fn labels(&self) -> TagMap {
        labels::to_tag_map(&self.model.resource_labels)
    }

    /// Whether the cluster has `label` with the value `true`.
    pub(crate) fn has_flag(&self, label: &str) -> bool {
        self.model.resource_labels.get(label).is_some_and(|it| it == "true")
    }

    /// Whether GKE defers recreating nodes until a maintenance window opens or an exclusion ends.
    /// <https://cloud.google.com/kubernetes-engine/docs/concepts/maintenance-windows-and-exclusions>
    pub(crate) fn defers_restarts(&self) -> bool {
        let window = self.model.maintenance_policy.as_ref().and_then(|it| it.window.as_ref());
        window.is_some_and(|it| it.policy.is_some() || !it.maintenance_exclusions.is_empty())
    }

    /// The release channel, spelled as in the file.
    pub(crate) fn channel(&self) -> String {
        channel(&self.model).unwrap_or_else(|| NONE.to_owned())
    }

    pub(crate) fn ip_endpoints(&self) -> IPEndpointsConfig {
        ip_endpoints(&self.model)
    }

    pub(crate) fn node_configs(&self) -> impl Iterator<Item = &NodeConfig> {
        self.model.node_pools.iter().filter_map(|pool| pool.config.as_ref())
    }

    /// The name of the subnet's secondary range for pods, which is empty in a routes-based cluster.
    pub(crate) fn pod_range(&self) -> &str {
        self.model.ip_allocation_policy.as_ref().map_or("", |it| &it.cluster_secondary_range_name)
    }

    pub(crate) fn has_several_pod_ranges(&self) -> bool {
        let mut networks = self.model.node_pools.iter().filter_map(|it| it.network_config.as_ref());
        networks.any(|it| !it.pod_range.is_empty() && it.pod_range != self.pod_range())
    }

    pub(crate) fn is_routes_based(&self) -> bool {
        self.model.ip_allocation_policy.as_ref().is_none_or(|it| !it.use_ip_aliases)
    }

    /// Whether node auto-provisioning created `pool`.
    pub(crate) fn is_autoprovisioned(pool: &NodePool) -> bool {
        pool.autoscaling.as_ref().is_some_and(|it| it.autoprovisioned)
    }

    pub(crate) fn endpoint(&self, names: &Names) -> anyhow::Result<Endpoint> {
        let ca = self
            .model
            .master_auth
            .as_ref()
            .map(|it| it.cluster_ca_certificate.clone())
            .unwrap_or_default();
        ensure!(
            !self.model.endpoint.is_empty() && !ca.is_empty(),
            "the cluster has no endpoint yet"
        );
        Ok(Endpoint {
            // gcloud gives the context the same name.
            context: format!("gke_{}_{}_{}", names.project, names.location, names.cluster),
            url: format!("https://{}", self.model.endpoint),
            ca,
            is_public: self.ip_endpoints().enable_public_endpoint == Some(true),
        })
    }
}

/// The clusters in every location of the project, whoever created them.
pub(crate) async fn all_in_project(project: &Project) -> Result<Vec<Cluster>> {
    let parent = format!("projects/{}/locations/-", project.names.project);
    let response = project.container().call("clusters.list", &project.names.project, |it| {
        it.list_clusters().set_parent(&parent).send()
    });
    Ok(project.default_if_disabled(response.await).await?.clusters)
}

/// The names and locations of the other clusters that keelyard manages in the project.
pub(crate) async fn other_clusters(project: &Project) -> Result<Vec<String>> {
    let (names, all) = (&project.names, all_in_project(project).await?);
    let others = all.iter().filter(|it| {
        it.resource_labels.contains_key(OWNER)
            && (&it.name, &it.location) != (&names.cluster, &names.location)
    });
    Ok(keelyard_cloud::sorted(others.map(|it| format!("{} in {}", it.name, it.location))))
}

/// The release channel, spelled as in the file, or `None` if the model leaves the choice to GKE.
pub(crate) fn channel(cluster: &Cluster) -> Option<String> {
    Some(match &cluster.release_channel.as_ref()?.channel {
        channel if *channel == Channel::default() => NONE.to_owned(),
        channel => channel.to_string().to_lowercase(),
    })
}

pub(crate) fn ip_endpoints(cluster: &Cluster) -> IPEndpointsConfig {
    cluster
        .control_plane_endpoints_config
        .as_ref()
        .and_then(|it| it.ip_endpoints_config.clone())
        .unwrap_or_default()
}

/// Whether the Kubernetes API can be reached only through the control plane's DNS endpoint.
pub(crate) fn is_dns_only(cluster: &Cluster) -> bool {
    ip_endpoints(cluster).enabled == Some(false)
}
