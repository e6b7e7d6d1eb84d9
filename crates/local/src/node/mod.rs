//! One node: its processes on this machine, and its Node object in the cluster.

mod containerd;
mod health;
mod object;
mod process;
mod programs;
mod rbac;

pub(crate) use health::{LiveNode, accepts_connections};
use keelyard_bootstrap::node::PROXY_HEALTH_PORT;
use keelyard_engine::{Job, Result};
use kube::Client;
pub(crate) use object::NodeMetadata;
pub(crate) use process::{is_running, why_stopped};
pub(crate) use programs::{PROGRAMS, location};
pub(crate) use rbac::{apply_rbac, has_rbac};

use self::object::Registration;
use self::programs::NodePrograms;
use crate::internal::{self, RootTask};
use crate::layout::Layout;
use crate::process::ProcessLock;
use crate::state::{ClusterRecord, NodeRecord, PoolRecord, PoolSettings, State};
use crate::toolchain::{Toolchain, path_for_network, path_for_nodes};

/// Starts the nodes of one pool.
pub(crate) struct NodeLauncher<'a> {
    pub(crate) state: &'a State,
    pub(crate) cluster: &'a ClusterRecord,
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) pool: &'a PoolRecord,
    /// The pool's nodes as the plan observed them.
    pub(crate) seen: &'a [LiveNode],
}

impl NodeLauncher<'_> {
    /// Sets a node's labels and taints, and starts the node unless it is running and reachable.
    pub(crate) async fn ensure(
        &self,
        client: &Client,
        node: &NodeRecord,
        wanted: &PoolSettings,
        job: &Job<'_>,
    ) -> Result<()> {
        // The Node object comes first, so that no pod is scheduled before the taints are set.
        let registration = object::converge(client, self.pool, node, wanted).await?;
        let is_stuck = self.seen.iter().any(|it| it.is_stuck && it.record.name == node.name);
        if registration == Registration::Existed
            && !is_stuck
            && is_running(self.state, &node.name)?
            && accepts_connections(node.slot.address, PROXY_HEALTH_PORT).await
        {
            return Ok(());
        }
        let path = path_for_nodes()?;
        let Self { state, cluster, toolchain, pool, .. } = *self;
        let config =
            NodePrograms { state, cluster, toolchain, pool }.node_config(node, &path).await?;
        // This file's modification time is the node's start time, which tells new heartbeats from
        // those of the node's previous run.
        let lock = ProcessLock::in_folder(&config.location.folder);
        lock.prepare_start()?;
        if registration == Registration::Existed {
            object::mark_pods_unready(client, &node.name).await?;
        }
        internal::as_root(RootTask::StartNode(Box::new(config)), path, Some(job)).await?;
        Ok(lock.unmark_stopped()?)
    }
}

/// Without a `client`, the Node object is left behind, which is acceptable only in a destroy.
pub(crate) async fn remove(
    state: &State,
    layout: &Layout,
    client: Option<&Client>,
    node: &NodeRecord,
    job: &Job<'_>,
) -> Result<()> {
    let location = location(state, layout, node);
    internal::as_root(RootTask::RemoveNode(location), path_for_network()?, Some(job)).await?;
    match client {
        Some(client) => object::delete(client, &node.name).await,
        None => Ok(()),
    }
}
