//! What removing nodes would do to the pods, volumes and matches on them.
//!
//! [`NodeWorkloads`] reads the cluster. The other modules are pure functions of what it has read.

mod losses;
mod outage;
mod placement;
mod quantity;
mod shrink;
mod snapshot;

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{Node, Pod};
use keelyard_engine::{Consequence, Consequences, KeptNodes, NodeSet, Result};
use keelyard_incluster::{Inspector, failure, release_names};
use kube::ResourceExt;
use kube::api::{Api, ListParams};
pub use outage::PlannedCapacity;
pub(crate) use shrink::{KeepPriority, surplus};
use snapshot::{PodOwners, Snapshot};

use crate::pods;

const ZONE: &str = keelyard_spec::Pool::ZONE_LABEL;

/// The nodes of a cluster, with the pods, `PersistentVolumes` and game servers on them.
pub struct NodeWorkloads<'a> {
    inspector: &'a Inspector,
    snapshot: Snapshot<'a>,
}

impl<'a> NodeWorkloads<'a> {
    pub async fn of_cluster(inspector: &'a Inspector) -> Result<Self> {
        Self::read(inspector, None).await
    }

    /// Like [`Self::of_cluster`], but the pods of all other nodes may be left out.
    pub async fn of_nodes(inspector: &'a Inspector, names: &[String]) -> Result<Self> {
        match names {
            [only] => Self::read(inspector, Some(only)).await,
            _ => Self::of_cluster(inspector).await,
        }
    }

    async fn read(inspector: &'a Inspector, only_node: Option<&str>) -> Result<Self> {
        let pod_selector =
            only_node.map_or("spec.nodeName!=".to_owned(), |it| format!("spec.nodeName={it}"));
        let (client, all) = (inspector.client(), ListParams::default());
        let running = format!("{pod_selector},status.phase!=Succeeded,status.phase!=Failed");
        let running = Api::<Pod>::all(client.clone()).list(&all.clone().fields(&running)).await;
        let snapshot = Snapshot {
            owner_label: inspector.owner_label(),
            pods: snapshot::by_node(running.map_err(failure)?),
            has_all_pods: only_node.is_none(),
            nodes: Api::all(client.clone()).list(&all).await.map_err(failure)?.items,
            volumes: Api::all(client.clone()).list(&all).await.map_err(failure)?.items,
            releases: release_names(client, inspector.owner_label()).await?,
            servers: inspector.servers().await?,
        };
        Ok(Self { inspector, snapshot })
    }

    /// The names of the nodes of `set` that would be removed.
    pub async fn leaving(&self, set: &NodeSet) -> Result<Vec<String>> {
        let api = Api::<Node>::all(self.inspector.client().clone());
        let selected = api.list_metadata(&ListParams::default().labels(&set.selector)).await;
        let selected: Vec<_> =
            selected.map_err(failure)?.iter().map(ResourceExt::name_any).collect();
        if set.kept == KeptNodes::None {
            return Ok(selected);
        }
        Ok(self.snapshot.removed_by_shrink(&selected, set.kept, &self.job_owners(&selected).await?))
    }

    /// The matches that are running on `nodes`.
    pub async fn matches(&self, nodes: &[String]) -> Result<Consequences> {
        self.inspector.matches(|it| nodes.iter().any(|node| it.node() == Some(node))).await
    }

    /// The data and objects that would be lost with `nodes`. Matches are not included, because a
    /// drain waits for them.
    pub async fn losses(&self, nodes: &[String]) -> Result<Consequences> {
        Ok(self.snapshot.losses(nodes, &self.job_owners(nodes).await?))
    }

    /// The data, objects and matches that would be lost if `nodes` got a `NoExecute` taint, which
    /// evicts pods without a drain.
    pub async fn evictions(
        &self,
        nodes: &[String],
        key: &str,
        value: &str,
    ) -> Result<Consequences> {
        Ok(self.snapshot.evictions(nodes, key, value, &self.job_owners(nodes).await?))
    }

    /// Names each workload on `nodes` that could be scheduled on no other node.
    pub async fn outages(
        &self,
        nodes: &[String],
        planned: &PlannedCapacity<'_>,
    ) -> Result<Consequences> {
        if self.snapshot.leaves_no_nodes(planned) {
            return Ok(Consequence::leaves_no_nodes().into());
        }
        let owners = self.owners(planned.leaving, |_| true).await?;
        Ok(self.snapshot.outages(nodes, planned, &owners))
    }

    /// The priority of each node whose instance is in `instances`, by instance.
    pub(crate) async fn keep_priorities(
        &self,
        instances: &[&String],
    ) -> Result<HashMap<&str, KeepPriority>> {
        let mut priorities = HashMap::new();
        for node in &self.snapshot.nodes {
            let instance = crate::nodes::instance(node);
            if let Some(instance) = instance.filter(|it| instances.iter().any(|ours| ours == it)) {
                let owners = self.job_owners(&[node.name_any()]).await?;
                priorities.insert(instance, self.snapshot.keep_priority(node, &owners));
            }
        }
        Ok(priorities)
    }

    /// Only a Job may decline to replace its pod, so losses depend on no other owner.
    async fn job_owners(&self, nodes: &[String]) -> Result<PodOwners> {
        self.owners(nodes, |pod| pods::is_owned_by(pod, "Job")).await
    }

    async fn owners(&self, nodes: &[String], is_needed: fn(&Pod) -> bool) -> Result<PodOwners> {
        let mut owners = PodOwners::default();
        for node in self.snapshot.named(nodes) {
            for pod in self.snapshot.workloads_on(node).filter(|pod| is_needed(pod)) {
                owners.insert(pod, self.inspector.owners(&pod.metadata).await?);
            }
        }
        Ok(owners)
    }
}
