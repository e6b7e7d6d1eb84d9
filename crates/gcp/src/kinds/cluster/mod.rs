//! The GKE cluster.

mod changes;
pub(crate) mod fields;
mod kept;
pub(crate) mod maintenance;
mod request;
mod spec;

use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use google_cloud_container_v1::model::cluster::Status;
use keelyard_cloud::tags::{Tags, ownership};
use keelyard_engine::waiting::{poll, retry_until_propagated};
use keelyard_engine::{
    Charge, Consequence, Consequences, Diff, Found, Inputs, Job, Kind, Listing, Phase, Policy,
    Result,
};
pub(crate) use spec::ClusterSpec;

use super::{
    CLUSTER_ID, CLUSTER_LANE, NEW_ACCOUNT_ERRORS, NEW_ACCOUNT_TIMEOUT, controller_resources,
};
use crate::channel::{self, Offerings};
use crate::errors::IfFound;
use crate::live_cluster::LiveCluster;
use crate::names::resource_path;
use crate::project::Project;
use crate::{labels, operations};

pub(crate) struct Clusters {
    pub(crate) project: Rc<Project>,
    pub(crate) labels: Tags,
    pub(crate) timeout: Duration,
}

impl Clusters {
    /// The release channel of a new cluster. If GKE's API was disabled during the plan, the choice is
    /// made only now.
    async fn channel<'a>(&self, spec: &'a ClusterSpec) -> Result<&'a str> {
        if let Some(name) = &spec.channel {
            return Ok(name);
        }
        let selected = Offerings::read(&self.project).await?.select(None, spec.min_version);
        Ok(selected.map_err(|it| anyhow!("{}; {}", it.message, it.help))?.0)
    }
}

impl Kind for Clusters {
    type Spec = ClusterSpec;
    type Observed = LiveCluster;

    fn name(&self) -> &'static str {
        CLUSTER_ID
    }

    fn policy(&self, _: &str) -> Policy {
        Policy { lane: CLUSTER_LANE, ..Policy::within(self.timeout) }
    }

    async fn list(&self, _: &[(&str, &ClusterSpec)]) -> Result<Listing<LiveCluster>> {
        let names = &self.project.names;
        let found = LiveCluster::read(&self.project).await?.map(|cluster| {
            let network = cluster.model.network_config.clone().unwrap_or_default();
            Found {
                ownership: ownership(&names.owner, &cluster.labels()),
                uses: vec![
                    resource_path(&network.network),
                    resource_path(&network.subnetwork),
                    controller_resources::ID.to_owned(),
                ],
                phase: match cluster.model.status {
                    Status::Stopping => Phase::Deleting,
                    // A cluster that GKE is upgrading automatically counts as ready.
                    _ if cluster.is_running() => Phase::Ready,
                    _ => Phase::Pending(cluster.model.status.to_string()),
                },
                ..Found::new(&names.cluster, CLUSTER_ID, cluster)
            }
        });
        Ok(Listing::Complete(Vec::from_iter(found)))
    }

    fn diff(&self, spec: &ClusterSpec, current: Option<&LiveCluster>, _: Inputs<'_>) -> Diff {
        let mut diff = spec.diff(current);
        if let Some(cluster) = current {
            self.labels.diff("tags", &cluster.labels(), &mut diff);
            if spec.only_has_follow_up_changes(cluster)
                && self.labels.merged(&cluster.labels()).is_none()
            {
                diff.declare(Consequence::IsFollowUp);
            }
        }
        diff
    }

    fn deletion_consequences(&self, _: &LiveCluster) -> Consequences {
        Consequence::DeletesCluster.into()
    }

    fn charges_for(&self, spec: &ClusterSpec) -> Vec<Charge> {
        self.project.prices.control_plane(spec.min_version.minor, spec.channel.as_deref())
    }

    fn charges_of(&self, cluster: &LiveCluster) -> Vec<Charge> {
        cluster.charges(&self.project.prices)
    }

    async fn create(&self, spec: &ClusterSpec, job: &Job<'_>) -> Result<LiveCluster> {
        let (project, names) = (&*self.project, &self.project.names);
        let mut labels: Vec<_> = self.labels.to_map();
        labels.extend(
            spec.is_protected.then(|| (labels::DELETION_PROTECTION.to_owned(), "true".to_owned())),
        );
        let channel = channel::to_model(self.channel(spec).await?);
        let cluster = spec.model.clone().set_resource_labels(labels).set_release_channel(channel);
        let create = async || {
            project
                .container()
                .call("clusters.create", &names.cluster, |it| {
                    it.create_cluster()
                        .set_parent(names.location_path())
                        .set_cluster(cluster.clone())
                        .send()
                })
                .await
        };
        let started =
            Box::pin(retry_until_propagated(job, NEW_ACCOUNT_TIMEOUT, &NEW_ACCOUNT_ERRORS, create))
                .await?;
        operations::await_gke(project, started, job).await?;
        LiveCluster::await_provisioned(project, job).await
    }

    async fn update(
        &self,
        spec: &ClusterSpec,
        _: &LiveCluster,
        job: &Job<'_>,
    ) -> Result<LiveCluster> {
        Box::pin(changes::apply(&self.project, spec, &self.labels, job)).await
    }

    async fn await_ready(&self, _: &LiveCluster, job: &Job<'_>) -> Result<LiveCluster> {
        LiveCluster::await_provisioned(&self.project, job).await
    }

    async fn delete(&self, _: &LiveCluster, job: &Job<'_>) -> Result<()> {
        let (project, names) = (&*self.project, &self.project.names);
        let is_stopping = |cluster: &LiveCluster| cluster.model.status == Status::Stopping;
        // An earlier run may have started the deletion. It can still fail, so this waits for its
        // outcome.
        let remaining = poll(job, async || {
            Ok(Some(LiveCluster::read(project).await?)
                .filter(|it| !it.as_ref().is_some_and(is_stopping)))
        });
        if remaining.await?.is_some() {
            let started = project
                .container()
                .call("clusters.delete", &names.cluster, |it| {
                    it.delete_cluster().set_name(names.cluster_path()).send()
                })
                .await;
            if let Some(started) = started.if_found()? {
                operations::await_gke(project, started, job).await?;
            }
        }
        Ok(())
    }
}
