//! The `gke` section of a pool.

use keelyard_spec_derive::Setting;

use crate::{Name, Spanned, TextMap, Timeouts, Tracked};

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct Pool {
    /// The GKE node image type, such as `UBUNTU_CONTAINERD`. If unset, `COS_CONTAINERD`.
    pub image_type: Option<Spanned<String>>,
    /// GPUs to attach to each node. GKE installs their drivers.
    pub gpu: Option<Spanned<Gpu>>,
    /// Whether to enable image streaming, which starts containers while their images are still
    /// being pulled.
    #[setting(default = "false")]
    pub image_streaming: Spanned<bool>,
    /// How the autoscaler chooses the zones of new nodes. If unset, `any` for Spot and preemptible
    /// VMs, and `balanced` for others.
    pub location_policy: Option<Spanned<LocationPolicy>>,
    /// Network tags for each node, in addition to the tags that keelyard adds for `firewall`.
    pub network_tags: Vec<Spanned<Name>>,
    /// Compute Engine metadata for each node, in addition to `disable-legacy-endpoints`.
    pub metadata: TextMap,
    /// The nodes' OAuth scopes, each as a URL or as the part after `/auth/`. If unset,
    /// `cloud-platform`, so that only the service account's IAM roles limit access.
    pub scopes: Option<Vec<Spanned<String>>>,
    /// The email address of an existing Google service account for this pool's nodes, or `default`
    /// for the Compute Engine default account. If unset, the account in `gke.serviceAccount`.
    pub service_account: Option<Spanned<String>>,
    /// Whether this pool's pods use Workload Identity. With `false`, they act as the nodes' service
    /// account instead. If unset, the same as `gke.workloadIdentity`.
    pub workload_identity: Option<Spanned<bool>>,
    /// Whether to enable Secure Boot, so that nodes boot only signed code.
    #[setting(default = "false")]
    pub secure_boot: bool,
    /// Whether to enable integrity monitoring, which compares each boot with the first.
    #[setting(default = "true")]
    pub integrity_monitoring: bool,
    /// Whether GKE replaces unhealthy nodes.
    #[setting(default = "true")]
    pub auto_repair: Spanned<bool>,
    /// Whether GKE upgrades the nodes to the control plane's version. Turning this off requires
    /// `gke.channel: none`.
    #[setting(default = "true")]
    pub auto_upgrade: Spanned<bool>,
    /// How long to wait for each operation on the node pool.
    pub timeouts: Tracked<Timeouts>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = gke)]
pub struct Gpu {
    /// The GPU type, such as `nvidia-tesla-t4`.
    pub r#type: Name,
    /// The number of GPUs on each node.
    #[setting(default = "1")]
    pub count: Spanned<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum LocationPolicy {
    Balanced,
    Any,
}
