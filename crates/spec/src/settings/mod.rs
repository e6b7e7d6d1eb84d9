//! The settings of a cluster file. Each field's doc comment is its description in
//! `docs/settings.md` and in the JSON Schema. Do not write "Only on …" there, because `targets(…)`
//! generates it.

#![expect(clippy::doc_markdown, reason = "users read these comments, which name Kubernetes kinds")]

mod access;
pub mod addons;
mod chart;
mod cloud_name;
mod cloud_secret;
pub mod eks;
mod firewall;
pub mod gke;
pub mod ignition;
mod local;
mod name;
mod namespace;
mod network;
mod pool;
mod reference;
mod rollout;
mod taint;
mod target;
mod value_path;
mod version;

pub use access::{Access, AccessLevel, Principal};
pub use chart::{Chart, Release, ValueReference, ValuesFrom, overlay};
pub use cloud_name::CloudName;
pub use cloud_secret::{AwsSecretId, CloudSecret, GcpSecretName, SecretLocation};
pub use firewall::{FirewallRule, Ports, Protocol, TrafficSource};
use keelyard_spec_derive::Setting;
pub use local::{Local, Mirror, Registry, loopback_address};
pub use name::Name;
pub use namespace::{NamedServiceAccount, Namespace, Secret, ServiceAccount};
pub use network::{AllowedRanges, Api, Network, is_private, overlap};
pub use pool::{Capacity, Disk, Kubelet, Pool, Size};
pub use reference::{SecretSource, SecretText, SecretValue, ValueSource};
pub use rollout::{CountOrPercent, ReplacementOrder, Rollout, Strategy, Timeouts};
pub use taint::{Effect, Taint};
pub use target::{Target, TargetKind};
pub use value_path::ValuePath;
pub use version::{ApiVersion, KubernetesVersion};

use crate::read::Document;
use crate::{Map, Spanned, Tracked};

/// Labels, tags or flags.
pub type TextMap = Map<String, Spanned<String>>;

/// A whole cluster file.
#[derive(Clone, Debug, PartialEq, Setting)]
pub struct Cluster {
    /// The version of the cluster file format.
    #[setting(default = "keelyard/v1", targets(all))]
    pub api_version: ApiVersion,
    #[setting(flatten)]
    pub(crate) document: Document,
    /// The cluster's name: up to 63 lower-case letters, digits and hyphens.
    #[setting(targets(all))]
    pub name: Spanned<Name>,
    /// The Kubernetes minor version, such as `1.34`. On `gke`, `local` and `ignition`, you can also
    /// give a patch version, such as `1.34.3`. If you give none on `local` or `ignition`, keelyard
    /// picks one once and keeps using it. On `gke`, the version is a minimum, because GKE upgrades
    /// clusters automatically.
    #[setting(targets(all))]
    pub kubernetes: Spanned<KubernetesVersion>,
    #[setting(flatten)]
    pub target: Target,
    /// A name for this file's set of resources. When several cluster files add pools or add-ons to
    /// the same cluster, give each file a different `stack`. Each file then manages only its own
    /// resources.
    #[setting(targets(eks), reason = "only an EKS cluster can be shared by several cluster files")]
    pub stack: Option<Spanned<Name>>,
    /// Tags for every cloud resource that keelyard creates. On Google Cloud they become labels. On
    /// AWS, a tag that a controller reads is left off the resources where it would do harm.
    #[setting(targets(eks, gke), reason = "this target creates no cloud resources to tag")]
    pub tags: Option<Spanned<TextMap>>,
    /// The cluster's CIDR ranges. They cannot be changed after the cluster is created.
    #[setting(targets(all), not_rehearsed)]
    pub network: Option<Network>,
    /// Who can reach the Kubernetes API.
    #[setting(targets(eks, gke, local), empty_on(ignition), not_rehearsed)]
    #[setting(reason = "you provide the machines' network, which decides who reaches the API")]
    pub api: Option<Api>,
    /// Who may use the cluster, and how far, under names that you choose. An entry that you remove
    /// is revoked.
    #[setting(targets(all), not_rehearsed)]
    pub access: Map<Name, Access>,
    /// Node pools by name. A pool is a group of identical nodes. Without pools, the cluster has
    /// only a control plane.
    #[setting(targets(all))]
    pub pools: Map<Name, Tracked<Pool>>,
    /// Firewall rules that open ports on nodes, by name.
    #[setting(targets(eks, gke), empty_on(ignition, local))]
    #[setting(reason = "keelyard manages firewalls only in a cloud")]
    pub firewall: Map<Name, FirewallRule>,
    /// Namespaces with their Secrets and ServiceAccounts, by name.
    #[setting(targets(all))]
    pub namespaces: Map<Name, Namespace>,
    /// The add-ons to install, by name. An empty entry such as `agones: {}` installs the add-on
    /// with its defaults.
    #[setting(targets(all))]
    pub addons: Tracked<addons::Addons>,
    /// Other Helm charts to install, by release name.
    #[setting(targets(all))]
    pub charts: Map<Name, Release>,
    /// Files or directories of Kubernetes manifests. An object that you remove from them is deleted
    /// from the cluster.
    #[setting(targets(all), path)]
    pub manifests: Vec<Spanned<String>>,
    /// The ids of the rules whose warnings to hide.
    #[setting(targets(all))]
    pub silence: Vec<crate::rules::Silenced>,
}

impl Cluster {
    /// The cluster's name in its cloud.
    pub fn cloud_name(&self) -> &str {
        let eks = if let Target::Eks(eks) = &self.target { Some(eks) } else { None };
        let named = eks.and_then(|it| it.cluster_name.as_ref());
        named.map_or(self.name.as_str(), |it| it.as_str())
    }

    /// The pool that is named `name`, or that was renamed from `name`.
    pub fn pool(&self, name: &str) -> Option<&Pool> {
        let mut pools = self.pools.iter();
        let found = pools.find(|(own, it)| own.as_str() == name || it.former_name() == Some(name));
        found.map(|(_, pool)| &**pool)
    }

    /// Whether this is a local cluster with nodes, for which keelyard provides volumes and load
    /// balancers.
    pub fn has_local_nodes(&self) -> bool {
        matches!(self.target, Target::Local(_)) && !self.pools.is_empty()
    }

    /// Whether the target gives a Service of the type `LoadBalancer` an address.
    pub fn has_load_balancers(&self) -> bool {
        matches!(self.target, Target::Eks(_) | Target::Gke(_)) || self.has_local_nodes()
    }

    /// Whether the file creates anything through the Kubernetes API.
    pub fn uses_kubernetes_api(&self) -> bool {
        let has_charts = !self.charts.is_empty() || self.addons.charts().next().is_some();
        // On EKS, access policies grant the other levels without RBAC.
        let is_eks = matches!(self.target, Target::Eks(_));
        let needs_rbac = self.access.values().any(|it| !is_eks || *it.level == AccessLevel::Plan);
        has_charts || needs_rbac || !self.namespaces.is_empty() || !self.manifests.is_empty()
    }

    /// The settings of each IAM role for nodes or pods.
    pub fn roles(&self) -> impl Iterator<Item = (&eks::Role, &eks::Permissions)> {
        let shared = if let Target::Eks(eks) = &self.target { Some(&*eks.node_role) } else { None };
        let of_nodes = shared.into_iter().chain(self.pools.values().map(|it| &*it.eks.role));
        let of_addons = self.addons.all().filter_map(|it| Some(&*it.settings.aws?.role));
        let of_pods =
            of_addons.chain(self.service_accounts().filter_map(|it| it.settings.eks.as_deref()));
        (of_nodes.map(|it| (&it.role, &it.permissions)))
            .chain(of_pods.map(|it| (&it.role, &it.permissions)))
    }
}
