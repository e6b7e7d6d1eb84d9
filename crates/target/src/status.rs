//! The health and outputs of a cluster.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Service};
use kube::ResourceExt;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub name: String,
    pub target: &'static str,
    pub kubernetes: String,
    pub control_plane: Vec<Component>,
    pub pools: Vec<PoolStatus>,
    /// The add-ons and charts.
    pub addons: Vec<Component>,
    /// The Services of the type `LoadBalancer`, if the target lists them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancers: Option<Vec<LoadBalancer>>,
    pub certificates: Vec<Certificate>,
    /// Ids, addresses and paths that scripts can use.
    pub outputs: BTreeMap<String, String>,
    /// The nodes that were provisioned from an older config than the file produces, if the target
    /// can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_date: Option<Vec<String>>,
    /// Problems that need attention before they make the cluster unhealthy.
    pub warnings: Vec<String>,
}

/// One of the clusters that `list` finds.
#[derive(Clone)]
pub struct ClusterSummary {
    pub name: String,
    /// The region, the zone or the state directory.
    pub location: String,
    pub kubernetes: String,
    pub nodes: u32,
    pub charges: Vec<keelyard_engine::Charge>,
    pub local: Option<LocalSummary>,
}

/// What only a local cluster has in its summary.
#[derive(Clone)]
pub struct LocalSummary {
    pub state: RunState,
    /// The path of the cluster file that was last applied.
    pub file: Option<String>,
}

/// Whether all, none or some of a local cluster's processes are running.
#[derive(Clone, Copy)]
pub enum RunState {
    Running,
    Stopped,
    Partial,
}

#[derive(Debug, Serialize)]
pub struct LoadBalancer {
    pub namespace: String,
    pub service: String,
    /// This is `None` until the load balancer has been provisioned.
    pub address: Option<String>,
    /// Each port with its protocol, as in `53/UDP`.
    pub ports: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Component {
    pub name: String,
    pub version: Option<String>,
    #[serde(flatten)]
    pub health: Health,
}

#[derive(Debug, Serialize)]
pub struct PoolStatus {
    pub name: String,
    pub generation: u32,
    pub kubernetes: String,
    pub nodes: Vec<NodeStatus>,
    #[serde(flatten)]
    pub cloud: Option<CloudPool>,
}

/// The state of a pool as the cloud reports it.
#[derive(Debug, Serialize)]
pub struct CloudPool {
    pub min: u32,
    pub max: u32,
    pub size: u32,
    #[serde(flatten)]
    pub health: Health,
    pub outputs: BTreeMap<&'static str, serde_json::Value>,
}

#[derive(Debug, Serialize)]
pub struct NodeStatus {
    pub name: String,
    pub address: String,
    pub kubernetes: String,
    #[serde(flatten)]
    pub health: Health,
}

#[derive(Debug, Serialize)]
pub struct Certificate {
    pub name: String,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    Stopped,
    /// The component is running, and may still become ready.
    Waiting(String),
    /// The component is running, but will not become ready without a change.
    Broken(String),
}

impl Status {
    pub fn nodes(&self) -> impl Iterator<Item = &NodeStatus> {
        self.pools.iter().flat_map(|pool| &pool.nodes)
    }

    /// The name and health of each component that is not ready.
    pub fn unhealthy_components(&self) -> impl Iterator<Item = (&str, &Health)> {
        let control_plane = self.control_plane.iter().map(|it| (&*it.name, &it.health));
        let pools =
            self.pools.iter().filter_map(|it| Some((&*it.name, &it.cloud.as_ref()?.health)));
        let nodes = self.nodes().map(|node| (&*node.name, &node.health));
        let addons = self.addons.iter().map(|it| (&*it.name, &it.health));
        control_plane
            .chain(pools)
            .chain(nodes)
            .chain(addons)
            .filter(|(_, health)| !health.is_ready())
    }

    /// Whether neither the control plane nor any node is running.
    pub fn is_stopped(&self) -> bool {
        let control_plane = self.control_plane.iter().map(|it| &it.health);
        !self.control_plane.is_empty()
            && control_plane
                .chain(self.nodes().map(|it| &it.health))
                .all(|it| *it == Health::Stopped)
    }

    pub fn is_healthy(&self) -> bool {
        self.unhealthy_components().next().is_none()
    }
}

impl RunState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Partial => "partly running",
        }
    }
}

impl LoadBalancer {
    /// Returns `None` unless `service` has the type `LoadBalancer`.
    pub fn of(service: &Service) -> Option<Self> {
        let spec =
            service.spec.as_ref().filter(|it| it.type_.as_deref() == Some("LoadBalancer"))?;
        let ports = (spec.ports.iter().flatten())
            .map(|it| format!("{}/{}", it.port, it.protocol.as_deref().unwrap_or("TCP")));
        Some(Self {
            namespace: service.namespace()?,
            service: service.name_any(),
            address: Self::host_of(service),
            ports: ports.collect(),
        })
    }

    /// The host name or IP address of the Service's load balancer, once it has been provisioned.
    pub fn host_of(service: &Service) -> Option<String> {
        let ingress = service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
        ingress.hostname.clone().or_else(|| ingress.ip.clone())
    }
}

impl CloudPool {
    /// An output as one line of text. The tags are too many for that, and are only in the JSON.
    pub fn text_of(output: &serde_json::Value) -> Option<String> {
        let values = output.as_array().map_or(std::slice::from_ref(output), Vec::as_slice);
        Some(values.iter().map(|it| it.as_str()).collect::<Option<Vec<_>>>()?.join(","))
    }
}

impl PoolStatus {
    /// The pool's current desired number of nodes.
    pub fn size(&self) -> usize {
        self.cloud.as_ref().map_or(self.nodes.len(), |cloud| cloud.size as usize)
    }
}

impl From<&Node> for NodeStatus {
    fn from(node: &Node) -> Self {
        let status = node.status.as_ref();
        let addresses = status.and_then(|it| it.addresses.as_deref()).unwrap_or_default();
        let address = ["ExternalIP", "InternalIP"]
            .iter()
            .find_map(|kind| addresses.iter().find(|it| it.type_ == *kind));
        let ready =
            status.and_then(|it| it.conditions.as_ref()?.iter().find(|it| it.type_ == "Ready"));
        let version =
            status.and_then(|it| it.node_info.as_ref()).map_or("", |it| &it.kubelet_version);
        Self {
            kubernetes: version.trim_start_matches('v').to_owned(),
            name: node.name_any(),
            address: address.map(|it| it.address.clone()).unwrap_or_default(),
            health: match ready {
                Some(ready) if ready.status == "True" => Health::Ready,
                ready => Health::Waiting(
                    ready
                        .and_then(|it| it.message.clone())
                        .unwrap_or_else(|| "not ready".to_owned()),
                ),
            },
        }
    }
}

impl Health {
    pub fn is_ready(&self) -> bool {
        *self == Self::Ready
    }
}

impl fmt::Display for Health {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Ready => "ready",
            Self::Stopped => "stopped",
            Self::Waiting(reason) | Self::Broken(reason) => reason,
        })
    }
}

impl Serialize for Health {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        members.serialize_entry("ready", &self.is_ready())?;
        members.serialize_entry("state", &self.to_string())?;
        members.end()
    }
}
