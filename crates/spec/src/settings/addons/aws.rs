//! Add-ons that call AWS.

use keelyard_spec_derive::Setting;

use super::Addon;
use crate::eks::{Permissions, Role};
use crate::read::Setting;
use crate::yaml::{Node, Value};
use crate::{Diagnostics, Span, Spanned, Tracked};

/// The settings of an add-on that calls AWS.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks, shared = "AWS add-on")]
pub struct AwsAddon {
    #[setting(flatten)]
    pub addon: Addon,
    /// The IAM role that the add-on's pods assume.
    pub role: Tracked<WorkloadRole>,
}

impl AwsAddon {
    /// The settings that `{}` gives. They are used for an add-on that another add-on requires.
    pub fn implied() -> Self {
        let nothing = Node { value: Value::Null, span: Span::default() };
        Self::read(&nothing, &mut Diagnostics::default()).expect("every key has a default")
    }
}

/// The IAM role that some pods assume.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks, shared = "Pod IAM role")]
pub struct WorkloadRole {
    #[setting(flatten)]
    pub role: Role,
    #[setting(flatten)]
    pub permissions: Permissions,
    /// How the pods assume the role: through EKS Pod Identity, or through IAM roles for service
    /// accounts (IRSA).
    #[setting(default = "pod-identity")]
    pub identity: Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Identity {
    PodIdentity,
    Irsa,
}

/// A managed add-on for networking or storage, which can do without a role of its own.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Plugin {
    #[setting(flatten)]
    pub aws: AwsAddon,
    /// Whether the add-on's pods use the IAM role of their nodes, and get no role of their own.
    #[setting(default = "false")]
    pub use_node_role: Spanned<bool>,
}

impl Plugin {
    /// The settings with the add-on's own role, if it has one.
    pub fn with_role(&self) -> Option<&AwsAddon> {
        (!*self.use_node_role).then_some(&self.aws)
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct VpcCni {
    #[setting(flatten)]
    pub plugin: Plugin,
    /// Whether to use external source NAT (SNAT). If true, traffic leaves the node with the pod's
    /// own IP address, and a NAT gateway must translate that address. Pods in a `public` pool then
    /// cannot reach the internet, because a public subnet does not route through a NAT gateway.
    #[setting(default = "false")]
    pub external_snat: Spanned<bool>,
    /// Whether to use prefix delegation. Nodes then get addresses 16 at a time, and can run more
    /// pods.
    #[setting(default = "false")]
    pub prefixes: Spanned<bool>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct EbsCsi {
    #[setting(flatten)]
    pub plugin: Plugin,
    /// Whether keelyard creates an encrypted gp3 StorageClass if the cluster has no default one.
    #[setting(default = "true")]
    pub storage_class: bool,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Logging {
    #[setting(flatten)]
    pub aws: AwsAddon,
    /// The number of days for which the add-on's CloudWatch log group keeps entries, or 0 to keep
    /// them for ever.
    #[setting(default = "30")]
    pub log_retention: Spanned<u32>,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Managed {
    #[setting(flatten)]
    pub aws: AwsAddon,
    /// The add-on's name in EKS, if that is not its key here. EKS's `metrics-server` needs this,
    /// because that key is the Helm chart's.
    pub addon_name: Option<Spanned<String>>,
    /// The Kubernetes service account that may assume the add-on's IAM `role`. Write it as
    /// `NAMESPACE/NAME`, or as `NAME` if it is in `kube-system`. If unset, the add-on has no IAM
    /// role.
    pub service_account: Option<Spanned<String>>,
}
