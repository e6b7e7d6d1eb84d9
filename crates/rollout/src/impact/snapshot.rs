//! The objects that have been read from the cluster.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{Node, PersistentVolume, Pod};
use keelyard_incluster::{GameServer, ReleaseName, ResolvedOwner};
use kube::ResourceExt;

use crate::pods;

#[derive(Default)]
pub(super) struct Snapshot<'a> {
    /// The value of the label `keelyard-owner` on the cluster file's objects.
    pub(super) owner_label: &'a str,
    pub(super) nodes: Vec<Node>,
    /// The pods that have not terminated, by their node's name.
    pub(super) pods: HashMap<String, Vec<Pod>>,
    /// If false, `pods` has only the pods of one node.
    pub(super) has_all_pods: bool,
    pub(super) volumes: Vec<PersistentVolume>,
    /// The Helm releases that the cluster file has installed.
    pub(super) releases: Vec<ReleaseName>,
    pub(super) servers: &'a [GameServer],
}

/// The chain of owners of some pods, such as a `ReplicaSet` and then its Deployment.
#[derive(Default)]
pub(super) struct PodOwners(HashMap<String, Vec<ResolvedOwner>>);

pub(super) fn by_node(pods: impl IntoIterator<Item = Pod>) -> HashMap<String, Vec<Pod>> {
    let mut by_node = HashMap::<_, Vec<_>>::new();
    for pod in pods {
        let node = pod.spec.as_ref().and_then(|it| it.node_name.clone());
        by_node.entry(node.unwrap_or_default()).or_default().push(pod);
    }
    by_node
}

impl Snapshot<'_> {
    pub(super) fn named(&self, names: &[String]) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| names.contains(&node.name_any()))
    }

    pub(super) fn all_pods_on(&self, node: &Node) -> &[Pod] {
        self.pods.get(&node.name_any()).map_or(&[], Vec::as_slice)
    }

    /// The pods on `node` that must keep running somewhere: all but DaemonSet pods, static pods and
    /// pods that are terminating.
    pub(super) fn workloads_on(&self, node: &Node) -> impl Iterator<Item = &Pod> {
        let pods = self.all_pods_on(node).iter();
        pods.filter(|pod| pod.metadata.deletion_timestamp.is_none() && !pods::belongs_to_node(pod))
    }

    pub(super) fn servers_on(&self, node: &Node) -> impl Iterator<Item = &GameServer> {
        let name = node.name_any();
        self.servers.iter().filter(move |server| server.node() == Some(&name))
    }
}

impl PodOwners {
    pub(super) fn insert(&mut self, pod: &Pod, owners: Vec<ResolvedOwner>) {
        self.0.insert(pods::title(pod), owners);
    }

    /// The owners of `pod`, starting with its direct owner.
    pub(super) fn of(&self, pod: &Pod) -> &[ResolvedOwner] {
        self.0.get(&pods::title(pod)).map_or(&[], Vec::as_slice)
    }
}
