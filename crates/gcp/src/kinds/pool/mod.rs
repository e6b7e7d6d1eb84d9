//! A pool of the file. Each of its generations is one GKE node pool.

mod changes;
mod diff;
pub(crate) mod fields;
mod inheritance;
mod live;
pub(crate) mod metadata;
mod node_config;
mod rollout;
mod sizing;
mod spec;

use std::rc::Rc;

use self::rollout::PoolNodes;
use anyhow::anyhow;
use google_cloud_container_v1::model::node_pool::Status;
use keelyard_cloud::pools::{KIND, RolloutRules, adopts, cloud_name, recorded};
use keelyard_engine::waiting::{poll, retry_until_propagated};
use keelyard_engine::{
    Charge, Consequence, Consequences, Diff, Found, Inputs, Job, Kind, Listing, Ownership, Phase,
    Policy, Result,
};
use keelyard_spec::Cluster;
use keelyard_target::Goal;
pub(crate) use live::{LivePool, POOL_LABEL, read_all};
pub(crate) use node_config::DEFAULT_IMAGE;
pub(crate) use spec::{
    ADDED_SCOPES, PoolSpec, SANDBOX, is_added_by_gke, is_added_later, is_gpu_taint,
};

use super::{CLUSTER_ID, CLUSTER_LANE, NEW_ACCOUNT_ERRORS, NEW_ACCOUNT_TIMEOUT};
use crate::errors::IfFound;
use crate::live_cluster::LiveCluster;
use crate::operations;
use crate::project::Project;

/// The node pools that the file owns, and any other node pool that a spec in `wanted` would adopt.
pub(crate) async fn all(project: &Project, wanted: &[&PoolSpec]) -> Result<Vec<Found<LivePool>>> {
    let found = live::read_all(project).await?.into_iter().filter_map(|pool| {
        let adopter = || wanted.iter().find(|it| adopts(&it.name, &it.settings, &pool.model.name));
        let ((name, generation), ownership) = match recorded(&project.names.owner, &pool.labels()) {
            Some(identity) => (identity, Ownership::Ours),
            None => ((adopter()?.name.clone(), 1), Ownership::Foreign),
        };
        Some(Found {
            generation: Some(generation),
            ownership,
            phase: match &pool.model.status {
                Status::Stopping => Phase::Deleting,
                _ if pool.is_healthy() => Phase::Ready,
                status => Phase::Pending(status.to_string()),
            },
            uses: vec![pool.account(), CLUSTER_ID.to_owned()],
            ..Found::new(name, format!("node pool {}", pool.model.name), pool)
        })
    });
    Ok(found.collect())
}

pub(crate) struct Pools {
    project: Rc<Project>,
    rules: RolloutRules,
}

impl Pools {
    pub(crate) fn new(project: &Rc<Project>, file: &Cluster, goal: Goal) -> Self {
        Self {
            project: Rc::clone(project),
            rules: RolloutRules::new(file, |pool| &pool.gke.timeouts, goal, CLUSTER_LANE),
        }
    }
}

impl Kind for Pools {
    type Spec = PoolSpec;
    type Observed = LivePool;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, name: &str) -> Policy {
        self.rules.policy(name)
    }

    async fn list(&self, wanted: &[(&str, &PoolSpec)]) -> Result<Listing<LivePool>> {
        let specs: Vec<_> = wanted.iter().map(|(_, spec)| *spec).collect();
        all(&self.project, &specs).await.map(Listing::Complete)
    }

    fn diff(&self, spec: &PoolSpec, current: Option<&LivePool>, _: Inputs<'_>) -> Diff {
        diff::of(spec, current)
    }

    fn former_name<'a>(&self, spec: &'a PoolSpec) -> Option<&'a str> {
        spec.settings.former_name()
    }

    /// Deleting an empty or failed node pool also counts as removing nodes, because either may gain
    /// nodes at any moment.
    fn deletion_consequences(&self, pool: &LivePool) -> Consequences {
        let is_running = pool.model.status != Status::Stopping;
        is_running.then(|| Consequence::RemovesNodes(pool.nodes())).into_iter().collect()
    }

    fn charges_for(&self, spec: &PoolSpec) -> Vec<Charge> {
        let (model, size) = (spec.initial_model(), *spec.settings.size);
        let zones = if size.per_zone { spec.zones } else { 1 };
        let count = [size.min, size.max].map(|it| it.saturating_mul(zones));
        model.config.map(|config| self.project.prices.nodes(&config, count)).unwrap_or_default()
    }

    fn charges_of(&self, pool: &LivePool) -> Vec<Charge> {
        pool.charges(&self.project.prices)
    }

    async fn create(&self, spec: &PoolSpec, job: &Job<'_>) -> Result<LivePool> {
        let (project, name) = (&*self.project, cloud_name(&spec.name, job.generation()));
        match LivePool::read(project, &name).await? {
            // The request that created the cluster has created this node pool too.
            Some(pool)
                if recorded(&project.names.owner, &pool.labels())
                    == Some((spec.name.clone(), job.generation())) =>
            {
                return Ok(pool);
            }
            Some(_) => {
                return Err(anyhow!(
                    "the cluster already has a node pool {name}, which keelyard did not create; \
                     rename this pool, and give its present name in `renamedFrom`"
                )
                .into());
            }
            None => {}
        }
        // The old generation is read again, because the autoscaler may have resized it since the plan.
        let previous = match job.replaced_instances::<Self>().find(|pool| !pool.has_failed()) {
            Some(planned) => Some(
                LivePool::read(project, &planned.model.name)
                    .await?
                    .unwrap_or_else(|| planned.clone()),
            ),
            None => None,
        };
        let cluster = LiveCluster::await_provisioned(project, job).await?;
        let mut model = spec.replacement_model(job.generation(), &cluster, previous.as_ref());
        if let Some(old) = previous.as_ref().or_else(|| job.replaced_instances::<Self>().next()) {
            model = inheritance::add(model, spec, old)?;
        }
        let create = async || {
            project
                .container()
                .call("clusters.nodePools.create", &name, |it| {
                    it.create_node_pool()
                        .set_parent(project.names.cluster_path())
                        .set_node_pool(model.clone())
                        .send()
                })
                .await
        };
        let started =
            Box::pin(retry_until_propagated(job, NEW_ACCOUNT_TIMEOUT, &NEW_ACCOUNT_ERRORS, create))
                .await?;
        operations::await_gke(project, started, job).await?;
        let pool = LivePool::await_provisioned(project, &name, job).await?;
        if spec.declares_gpu_taint() { self.update(spec, &pool, job).await } else { Ok(pool) }
    }

    async fn update(&self, spec: &PoolSpec, pool: &LivePool, job: &Job<'_>) -> Result<LivePool> {
        let rollout = self.rules.rollout(job.name());
        Box::pin(changes::apply(&self.project, spec, &pool.model.name, rollout.as_ref(), job)).await
    }

    async fn await_ready(&self, pool: &LivePool, job: &Job<'_>) -> Result<LivePool> {
        let pool = if pool.is_healthy() {
            pool.clone()
        } else {
            LivePool::await_provisioned(&self.project, &pool.model.name, job).await?
        };
        if pool.is_healthy() { Ok(pool) } else { Err(anyhow!(pool.status_message()).into()) }
    }

    async fn delete(&self, pool: &LivePool, job: &Job<'_>) -> Result<()> {
        let (project, name) = (&*self.project, &pool.model.name);
        let is_stopping = |pool: &LivePool| pool.model.status == Status::Stopping;
        // An earlier run may have started the deletion. It can still fail, so this waits for its
        // outcome.
        let remaining = poll(job, async || {
            Ok(Some(LivePool::read(project, name).await?)
                .filter(|it| !it.as_ref().is_some_and(is_stopping)))
        });
        if remaining.await?.is_some() {
            if let Some(rollout) = self.rules.rollout(job.name()) {
                let replacement =
                    job.replacement::<Self>().map(|it| PoolNodes { project, pool: &it.model.name });
                Box::pin(rollout.retire(
                    &PoolNodes { project, pool: name },
                    replacement.as_ref(),
                    job,
                ))
                .await?;
            }
            let started = project
                .container()
                .call("clusters.nodePools.delete", name, |it| {
                    it.delete_node_pool().set_name(project.names.pool_path(name)).send()
                })
                .await;
            if let Some(started) = started.if_found()? {
                operations::await_gke(project, started, job).await?;
            }
        }
        Ok(())
    }
}
