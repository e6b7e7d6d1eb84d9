//! Adds, repairs and removes a pool's nodes. The pool's record always lists every node that may
//! exist.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context as _;
use futures::future::join_all;
use k8s_openapi::api::core::v1::Service;
use keelyard_engine::{Job, Result};
use keelyard_incluster::failure;
use keelyard_rollout::Rollout;
use keelyard_target::Goal;
use kube::api::{Api, ListParams};

use super::live::LivePool;
use super::rollout::RunningNodes;
use super::spec::PoolSpec;
use crate::api;
use crate::context::Context;
use crate::controller::assigned_address;
use crate::node::{self, LiveNode, NodeLauncher};
use crate::state::{self, ClusterRecord, NodeRecord, PoolRecord};
use crate::toolchain::Toolchain;

/// How long nodes get to start. A pool's deadline adds the time that nodes get to drain.
pub(super) const NODE_START_TIMEOUT: Duration = Duration::from_mins(5);

pub(crate) struct Pools {
    pub(crate) context: Rc<Context>,
    pub(crate) toolchain: Rc<Toolchain>,
    pub(crate) goal: Goal,
}

impl Pools {
    pub(super) fn rollout(&self, name: &str) -> Option<Rollout> {
        Some(Rollout::new(
            self.context.file.pool(name),
            self.goal.drain_policy()?,
            NODE_START_TIMEOUT,
        ))
    }

    pub(super) async fn converge(
        &self,
        mut pool: PoolRecord,
        seen: &[LiveNode],
        spec: &PoolSpec,
        size: u32,
        job: &Job<'_>,
    ) -> Result<LivePool> {
        let (state, size) = (&self.context.state, size as usize);
        let cluster = state.existing_record()?;
        let client = api::client(&cluster).await?;

        // The old labels and taints stay in the record until they are removed from every node, so
        // that an interrupted apply still knows that they are keelyard's.
        let (ours, wanted) = (&mut pool.settings, &spec.settings);
        ours.labels.extend(wanted.labels.clone());
        ours.taints.retain(|taint| !wanted.taints.contains(taint));
        ours.taints.extend(wanted.taints.clone());
        let services = Api::<Service>::all(client.clone()).list(&ListParams::default()).await;
        self.allocate_nodes(&cluster, &mut pool, size, &services.map_err(failure)?.items)?;
        self.store(&pool)?;

        node::apply_rbac(&client).await?;
        let launcher = NodeLauncher {
            state,
            cluster: &cluster,
            toolchain: &self.toolchain,
            pool: &pool,
            seen,
        };
        let staying = pool.nodes.iter().take(size);
        // Every start runs to completion, so that no helper is still running if this step fails.
        let outcomes =
            join_all(staying.map(|node| launcher.ensure(&client, node, wanted, job))).await;
        outcomes.into_iter().collect::<Result<()>>()?;

        self.shrink(&mut pool, size, job).await?;
        pool.settings = wanted.clone();
        self.store(&pool)?;
        Ok(LivePool { record: pool, nodes: Vec::new(), has_rbac: true })
    }

    /// Gives new nodes their names and addresses. This function never awaits, so no other pool can
    /// take the same addresses meanwhile.
    fn allocate_nodes(
        &self,
        cluster: &ClusterRecord,
        pool: &mut PoolRecord,
        size: usize,
        services: &[Service],
    ) -> Result<()> {
        let nodes = self.context.state.pools()?.into_iter().flat_map(|pool| pool.nodes);
        let of_balancers = services.iter().filter_map(|it| assigned_address(&cluster.layout, it));
        let taken: HashSet<_> = nodes.map(|node| node.slot.address).chain(of_balancers).collect();
        let mut free = cluster.layout.slots().filter(|slot| !taken.contains(&slot.address));
        for index in pool.nodes.len()..size {
            let slot = free.next().context(
                "the cluster's CIDRs have no room for the new nodes while the old ones exist; \
                 shrink a pool first, or delete a load balancer, which takes a node's address",
            )?;
            pool.nodes.push(NodeRecord { name: format!("{}-{index}", pool.id()), slot });
        }
        Ok(())
    }

    /// Drains and removes every node past the first `size`.
    pub(super) async fn shrink(
        &self,
        pool: &mut PoolRecord,
        size: usize,
        job: &Job<'_>,
    ) -> Result<()> {
        let state = &self.context.state;
        let surplus = pool.nodes.split_off(size.min(pool.nodes.len()));
        if surplus.is_empty() {
            return Ok(());
        }
        if let Some(rollout) = self.rollout(&pool.name) {
            let replacement = job
                .replacement::<Self>()
                .map(|replacement| RunningNodes::running(state, &replacement.record.nodes));
            rollout
                .retire(
                    &RunningNodes::running(state, &surplus)?,
                    replacement.transpose()?.as_ref(),
                    job,
                )
                .await?;
        }
        let client = match self.goal {
            Goal::Apply(_) => {
                Some(api::client_if_up(state).await?.context("the API server is down")?)
            }
            Goal::Destroy(_) => None,
        };
        let layout = state.existing_record()?.layout;
        let removals =
            surplus.iter().map(|it| node::remove(state, &layout, client.as_ref(), it, job));
        join_all(removals).await.into_iter().collect()
    }

    fn store(&self, pool: &PoolRecord) -> Result<()> {
        Ok(state::write(&self.context.state.pool_file(pool), pool)?)
    }
}
