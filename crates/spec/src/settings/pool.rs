use keelyard_spec_derive::Setting;

use super::{CloudName, Name, Rollout, Taint, TextMap, eks, gke, ignition};
use crate::read::{Setting, mismatch};
use crate::shape::Shape;
use crate::yaml::{Node, Value};
use crate::{Diagnostics, Map, Spanned, Tracked};

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Pool {
    /// The name of an existing node group or node pool for `--adopt` to take over.
    #[setting(targets(eks, gke), reason = "only a cloud has node pools to adopt")]
    pub cloud_name: Option<Spanned<CloudName>>,
    /// The pool's previous name. keelyard replaces the old pool with this one, which starts with as
    /// many nodes as the old pool has.
    #[setting(targets(eks, gke, local), reason = "you create and replace the machines yourself")]
    pub renamed_from: Option<Spanned<Name>>,
    /// The total number of nodes. A single number sets both `min` and `max`.
    #[setting(
        targets(eks, gke, local),
        not_rehearsed,
        reason = "you create the machines yourself"
    )]
    #[setting(default = "1")]
    pub size: Spanned<Size>,
    /// The nodes' instance types or machine type. On `eks`, list up to 20 instance types in order
    /// of preference; the default is `t3.medium`. On `gke`, give one machine type; the default is
    /// `e2-medium`.
    #[setting(targets(eks, gke), reason = "keelyard creates machines only in a cloud")]
    pub machine: Option<Spanned<Vec<String>>>,
    /// The purchase option of the machines. If unset, `on-demand`.
    #[setting(targets(eks, gke), reason = "keelyard creates machines only in a cloud")]
    #[setting(value("preemptible", targets(gke), reason = "EC2 offers `spot` instances instead"))]
    pub capacity: Option<Spanned<Capacity>>,
    /// The disk that holds each node's container images and pods.
    #[setting(targets(eks, gke), reason = "keelyard creates disks only in a cloud")]
    pub disk: Option<Spanned<Disk>>,
    /// The zones to spread the nodes over. If unset, all of the cluster's zones.
    #[setting(targets(eks, gke), reason = "only a cloud has zones")]
    pub zones: Option<Spanned<Vec<String>>>,
    /// Whether the nodes get public IP addresses.
    #[setting(
        targets(eks, gke, local),
        not_rehearsed,
        reason = "you provide the machines' network"
    )]
    #[setting(value(
        "true",
        targets(eks, gke),
        reason = "local nodes share this machine's addresses"
    ))]
    #[setting(default = "false")]
    pub public: Spanned<bool>,
    /// The maximum number of pods on each node. The default is 110 on `local` and `ignition`, and
    /// `gke.defaultMaxPods` on `gke`. On `eks`, the default depends on how many IP addresses the
    /// instance type supports. Changing this replaces the nodes.
    #[setting(targets(all), not_rehearsed)]
    pub max_pods: Option<Spanned<u32>>,
    /// Kubernetes labels for each node, in addition to `keelyard/pool`.
    #[setting(targets(all))]
    pub labels: TextMap,
    /// Taints for each node, in the syntax of `kubectl taint`, such as `dedicated=game:NoSchedule`.
    #[setting(targets(all))]
    pub taints: Vec<Spanned<Taint>>,
    /// Kubelet settings. Changing them replaces the nodes.
    #[setting(targets(eks, ignition, local), empty_on(gke), not_rehearsed)]
    #[setting(reason = "GKE configures the kubelet itself")]
    pub kubelet: Option<Kubelet>,
    /// How nodes are drained and replaced when the pool shrinks or changes.
    #[setting(targets(eks, gke, local), not_rehearsed)]
    #[setting(reason = "you drain and replace the machines yourself")]
    pub rollout: Tracked<Rollout>,
    /// The pool's settings for `eks`.
    #[setting(targets(eks), empty_on(gke, local), reason = "it configures an EKS node group")]
    pub eks: Tracked<eks::Pool>,
    /// The pool's settings for `gke`.
    #[setting(targets(gke), empty_on(eks, local), reason = "it configures a GKE node pool")]
    pub gke: Tracked<gke::Pool>,
    /// The pool's settings for `ignition`.
    #[setting(targets(ignition), empty_on(eks, gke, local))]
    #[setting(reason = "it configures machines that boot with Ignition")]
    pub ignition: Tracked<ignition::Machine>,
}

impl Pool {
    /// The label that names a node's pool.
    pub const LABEL: &str = "keelyard/pool";
    /// The label that names a node's zone.
    pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

    pub fn former_name(&self) -> Option<&str> {
        self.renamed_from.as_ref().map(|name| name.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Capacity {
    OnDemand,
    Spot,
    Preemptible,
}

#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Disk {
    /// The size in GiB. On `eks`, the default is the AMI's default size. On `gke`, GKE picks the
    /// default each time the pool is created or replaced.
    #[setting(targets(all))]
    pub size: Option<Spanned<u32>>,
    /// The cloud's name for the disk type. If unset, `gp3` on `eks`, and GKE's default on `gke`.
    #[setting(targets(all))]
    pub r#type: Option<Spanned<String>>,
}

/// The flags and the configuration of a kubelet.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(shared = "Kubelet")]
pub struct Kubelet {
    /// Command-line flags, without their leading dashes.
    #[setting(targets(all), empty_on(gke))]
    pub flags: TextMap,
    /// Fields of the KubeletConfiguration. They override the fields that keelyard sets.
    #[setting(targets(all), empty_on(gke))]
    pub config: Map<String, Spanned<serde_json::Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub min: u32,
    pub max: u32,
    pub initial: Option<u32>,
    pub per_zone: bool,
}

impl Size {
    /// The desired size of a pool that has `live` nodes, or that does not exist yet.
    pub fn wanted(self, live: Option<u32>) -> u32 {
        live.or(self.initial).unwrap_or(self.min).min(self.max).max(self.min)
    }
}

#[derive(Setting)]
struct Bounds {
    /// The minimum number of nodes.
    #[setting(targets(all))]
    min: u32,
    /// The maximum number of nodes.
    #[setting(targets(all))]
    max: u32,
    /// The number of nodes to create the pool with. If unset, `min`. Once the pool exists, keelyard
    /// resizes it only to keep it between `min` and `max`.
    #[setting(targets(all))]
    initial: Option<u32>,
    /// Whether these numbers count the nodes in each zone, instead of the nodes of the whole pool.
    #[setting(targets(all))]
    #[setting(value("true", targets(gke), reason = "only GKE sizes a pool per zone"))]
    #[setting(default = "false")]
    per_zone: bool,
}

impl Setting for Size {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        match node.value {
            Value::Scalar { .. } => u32::read(node, report).map(|count| Self {
                min: count,
                max: count,
                initial: None,
                per_zone: false,
            }),
            Value::Map(_) => Bounds::read(node, report)
                .map(|Bounds { min, max, initial, per_zone }| Self { min, max, initial, per_zone }),
            Value::Null | Value::List(_) => mismatch::<Self, _>(node, report),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![u32::shape(), Bounds::shape()])
    }
}
