//! The `gke` section at the top of the file.

use std::net::Ipv4Addr;
use std::time::Duration;

use ipnet::Ipv4Net;
use keelyard_spec_derive::Setting;

use super::{Location, Maintenance, Project, Reference};
use crate::{CloudName, Map, Name, Spanned, Tracked};

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of GKE's own")]
pub struct Gke {
    /// The ID of the Google Cloud project.
    pub project: Project,
    /// A region for a regional cluster, or a zone for a cluster whose control plane is in that zone
    /// only.
    pub location: Spanned<Location>,
    /// The zones of every pool that sets no `zones` of its own. If unset, the zone of a zonal
    /// cluster, or three zones of the region.
    pub zones: Option<Spanned<Vec<String>>>,
    /// The description that the Google Cloud console shows. It cannot be changed after the cluster
    /// is created.
    pub description: Option<String>,
    /// The release channel. If unset, a new cluster gets `regular`, or `stable` if only that offers
    /// the version, and an existing cluster keeps its channel.
    pub channel: Option<Spanned<Channel>>,
    /// The maintenance window, during which GKE may upgrade and maintain the cluster. If unset, it
    /// may do so at any time.
    pub maintenance: Option<Spanned<Maintenance>>,
    /// A private /28 range for the control plane. `from: control-plane` in a firewall rule stands
    /// for this range. It cannot be changed after the cluster is created.
    pub control_plane_range: Option<Spanned<Ipv4Net>>,
    /// An existing VPC network to use instead of creating one. keelyard does not change it, except
    /// to add firewall rules.
    pub vpc: Option<Spanned<Vpc>>,
    /// The Google service account that the nodes run as, unless their pool names another.
    pub service_account: Tracked<ServiceAccount>,
    /// Static external IP addresses to reserve, by name.
    pub addresses: Map<Name, Address>,
    /// The `maxPods` of every pool that does not set its own. If unset, 110. It cannot be changed
    /// after the cluster is created.
    pub default_max_pods: Option<Spanned<u32>>,
    /// Whether to use Shielded GKE Nodes, which must prove their identity before they join.
    /// Changing this restarts every node.
    #[setting(default = "true")]
    pub shielded_nodes: bool,
    /// Whether to enable Workload Identity, which gives pods their own Google identities and hides
    /// the node's identity from them.
    #[setting(default = "true")]
    pub workload_identity: bool,
    /// The Google group `gke-security-groups@DOMAIN`, which turns on Google Groups for RBAC. A
    /// `group:` in `access` must be a member of it. If unset, keelyard leaves this feature as it is.
    pub security_group: Option<Spanned<String>>,
    /// Whether GKE creates load balancers for Ingresses.
    #[setting(default = "true")]
    pub http_load_balancing: bool,
    /// Whether to enable the add-on that provides metrics to HorizontalPodAutoscalers.
    #[setting(default = "true")]
    pub horizontal_pod_autoscaling: bool,
    /// Whether GKE runs the Vertical Pod Autoscaler.
    #[setting(default = "false")]
    pub vertical_pod_autoscaling: bool,
    /// Whether each node runs NodeLocal DNSCache. Changing this restarts every node.
    #[setting(default = "true")]
    pub dns_cache: bool,
    /// Whether to send logs to Cloud Logging.
    #[setting(default = "true")]
    pub logging: bool,
    /// Whether to send metrics to Cloud Monitoring.
    #[setting(default = "true")]
    pub monitoring: bool,
    /// Whether to use GKE Dataplane V2 as the CNI plugin. It cannot be changed after the cluster is
    /// created.
    #[setting(default = "false")]
    pub dataplane_v2: bool,
    /// A Cloud KMS key with which to encrypt the cluster's Secrets, as
    /// `projects/…/cryptoKeys/NAME`.
    pub kms_key: Option<Spanned<String>>,
    /// Whether keelyard refuses `destroy` and every change that causes data loss or an outage, even
    /// if you pass a flag such as `--allow-data-loss`.
    #[setting(default = "false")]
    pub deletion_protection: bool,
    /// How long to wait for each operation.
    pub timeouts: Tracked<Timeouts>,
}

impl Gke {
    /// The node range of a network that keelyard creates.
    pub const DEFAULT_NODES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 20);
    pub const DEFAULT_PODS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 4, 0, 0), 14);

    /// The number of zones of a regional cluster that lists none.
    pub const DEFAULT_ZONE_COUNT: usize = 3;

    /// The start of the URL of an OAuth scope.
    pub const SCOPE_PREFIX: &str = "https://www.googleapis.com/auth/";

    /// Google Cloud allows 64 labels, and keelyard and GKE add their own.
    pub const MAX_TAGS: usize = 45;
    /// GKE allows 39 characters, and the generation's suffix takes the rest. See
    /// <https://github.com/hashicorp/terraform-provider-google/issues/17504>.
    pub const LONGEST_POOL_NAME: usize = 35;

    pub const DEFAULT_MACHINE: &str = "e2-medium";
    pub const DEFAULT_MAX_PODS: u32 = 110;
    /// The size in GiB and the type of a boot disk. The type applies only if the machine type
    /// supports it.
    pub const DEFAULT_DISK: (u32, &str) = (100, "pd-balanced");

    pub fn machine(pool: &crate::Pool) -> &str {
        pool.machine
            .as_ref()
            .and_then(|all| all.first())
            .map_or(Self::DEFAULT_MACHINE, String::as_str)
    }

    pub fn zone_count(&self, pool: &crate::Pool) -> u32 {
        let zones = pool.zones.as_deref().cloned().or_else(|| self.default_zones());
        zones.map_or(Self::DEFAULT_ZONE_COUNT, |it| it.len()).max(1).try_into().unwrap_or(u32::MAX)
    }

    /// How many nodes `pool` starts with, and how many it can grow to, across all its zones.
    pub fn nodes(&self, pool: &crate::Pool) -> (u64, u64) {
        let (size, zones) = (*pool.size, u64::from(self.zone_count(pool)));
        let [first, max] = [size.wanted(None), size.max].map(u64::from);
        if size.per_zone {
            return (first * zones, max * zones);
        }
        let first = first.next_multiple_of(zones);
        (first, max.max(first))
    }

    /// The zones of pools that list none, or `None` if GKE picks them.
    pub fn default_zones(&self) -> Option<Vec<String>> {
        self.zones.as_deref().cloned().or_else(|| Some(vec![self.location.zone()?.to_owned()]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Channel {
    Rapid,
    Regular,
    Stable,
    Extended,
    None,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct Vpc {
    /// The host project of a Shared VPC. If unset, the cluster's own project.
    pub project: Option<Spanned<Project>>,
    /// The network, as a name, a resource path or a self link.
    pub network: Spanned<Reference>,
    /// The nodes' subnet, as a name, a resource path or a self link.
    pub subnetwork: Spanned<Reference>,
    /// The name of the subnet's secondary range for pods. If unset, GKE adds a range to the subnet
    /// of a new cluster, and an existing cluster keeps the pod range that it has.
    pub pod_range: Option<Spanned<Name>>,
    /// The name of the subnet's secondary range for Services. If unset, GKE uses a range that it
    /// manages itself.
    pub service_range: Option<Spanned<Name>>,
}

impl Vpc {
    /// Every setting that says which project the network is in.
    pub fn projects(&self) -> impl Iterator<Item = Spanned<&Project>> {
        let named = self.project.iter().map(|it| Spanned { value: &it.value, span: it.span });
        let references = [&self.network, &self.subnetwork].into_iter();
        named.chain(
            references
                .filter_map(|it| Some(Spanned { value: it.project.as_ref()?, span: it.span })),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct ServiceAccount {
    /// The email address of an existing account, which keelyard uses without changing it, or
    /// `default` for the Compute Engine default account. If unset, keelyard creates an account.
    pub email: Option<Spanned<String>>,
    /// The ID of the account that keelyard creates, with 6 to 30 characters. If unset, the
    /// cluster's `name` and `gke.location`, joined by a hyphen and shortened if necessary.
    pub name: Option<Spanned<Name>>,
    /// IAM roles to grant the account in the project, in addition to the roles that nodes need.
    pub roles: Vec<Spanned<String>>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct Address {
    /// The name of an existing address for `--adopt` to take over.
    pub cloud_name: Option<Spanned<CloudName>>,
    /// Use `global` for a GKE Ingress, and `regional` for a `LoadBalancer` Service.
    #[setting(default = "regional")]
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Scope {
    Regional,
    Global,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct Timeouts {
    /// How long to wait for the cluster to be created, updated or deleted.
    #[setting(default = "1h")]
    pub cluster: Spanned<Duration>,
    /// How long to wait for a static address to be reserved or released.
    #[setting(default = "5m")]
    pub address: Spanned<Duration>,
}
