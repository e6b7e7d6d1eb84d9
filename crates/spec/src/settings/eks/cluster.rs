//! The `eks` section at the top of the file.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use keelyard_spec_derive::Setting;

use super::{AccountId, Arn, Id, Permissions, Pool, Region};
use crate::read::Setting;
use crate::shape::Shape;
use crate::yaml::Node;
use crate::{Diagnostics, Spanned, Tracked};

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Eks {
    /// The AWS region, such as `us-east-1`.
    pub region: Spanned<Region>,
    /// The cluster's name in EKS, if that is not `name`. Only a cluster whose name has upper-case
    /// letters or underscores, or is very long, needs this.
    pub cluster_name: Option<Spanned<crate::CloudName>>,
    /// The 12-digit ID of the AWS account that the cluster belongs in. keelyard refuses credentials
    /// for any other account.
    pub account: Option<Spanned<AccountId>>,
    /// An IAM role to assume for every call, starting from the credentials that the AWS SDK finds.
    pub assume_role: Option<AssumeRole>,
    /// Whether the cluster already exists and is managed elsewhere. keelyard then manages only what
    /// this file adds to it.
    #[setting(default = "false")]
    pub existing: Spanned<bool>,
    /// The Availability Zones of the VPC that keelyard creates, as a count or as a list of names.
    /// If unset, 2.
    pub zones: Option<Spanned<Zones>>,
    /// Whether the VPC that keelyard creates has a single NAT gateway, one in each zone, or none.
    /// If unset, `single`. With `none`, every pool must be `public`.
    pub nat: Option<Spanned<Nat>>,
    /// An existing VPC to use instead of creating one. keelyard never changes it.
    pub vpc: Option<Spanned<Vpc>>,
    /// The ARNs of IAM roles and users that get administrator access to the cluster, in addition to
    /// its creator.
    pub admins: Vec<Spanned<Arn>>,
    /// The control plane's IAM role.
    pub role: Tracked<Role>,
    /// The IAM role of the nodes in every pool that has no `role` of its own.
    pub node_role: Tracked<NodeRole>,
    /// The networking add-ons that you manage or replace yourself, as with Cilium. keelyard makes
    /// the others EKS managed add-ons.
    pub self_managed_addons: Vec<Spanned<CoreAddon>>,
    /// The control plane logs to send to CloudWatch.
    pub logs: Option<Spanned<Vec<LogType>>>,
    /// The number of days for which CloudWatch keeps the control plane logs, or 0 to keep them for
    /// ever. If unset, 90.
    pub log_retention: Option<Spanned<u32>>,
    /// The ARN of a customer managed KMS key that encrypts the cluster's Secrets. It must be a key
    /// ARN, not an alias ARN. You can add a key later, but cannot change or remove it.
    pub kms_key: Option<Spanned<Arn>>,
    /// Whether keelyard refuses `destroy` and every change that causes data loss or an outage, even
    /// if you pass a flag such as `--allow-data-loss`. It also turns on EKS's own deletion
    /// protection. If unset, false.
    pub deletion_protection: Option<Spanned<bool>>,
}

impl Eks {
    pub const DEFAULT_MACHINE: &str = "t3.medium";
    pub const DEFAULT_LOG_RETENTION: u32 = 90;
    /// The CIDR range of a VPC that keelyard creates.
    pub const DEFAULT_RANGE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 16);

    /// The settings of the IAM role that the nodes of `pool` use.
    pub fn role_of<'a>(&'a self, pool: &'a Pool) -> &'a NodeRole {
        if pool.role.explicit_keys().is_empty() { &self.node_role } else { &pool.role }
    }

    /// How many bits a subnet adds to the prefix length of a VPC that keelyard creates.
    pub fn subnet_bits(zones: usize) -> u8 {
        if zones <= 4 { 3 } else { 4 }
    }

    /// The Service range that EKS chooses if the file sets none. See
    /// <https://github.com/aws/containers-roadmap/issues/216>.
    pub fn default_service_range(vpc: Ipv4Net) -> Ipv4Net {
        let is_in_ten = vpc.addr().octets()[0] == 10;
        Ipv4Net::new_assert(
            if is_in_ten { Ipv4Addr::new(172, 20, 0, 0) } else { Ipv4Addr::new(10, 100, 0, 0) },
            16,
        )
    }

    pub fn creates_vpc(&self) -> bool {
        !*self.existing && self.vpc.is_none()
    }

    pub fn nat(&self) -> Nat {
        self.nat.map_or(Nat::Single, |nat| nat.value)
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct AssumeRole {
    /// The role's ARN.
    pub arn: Spanned<Arn>,
    /// The ARN of a role in the same account, which `plan` assumes instead. It can be read-only.
    pub plan_arn: Option<Spanned<Arn>>,
    /// The external ID that the role's trust policy requires.
    pub external_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Zones {
    Count(u32),
    Named(Vec<Spanned<String>>),
}

impl Zones {
    pub const DEFAULT: Self = Self::Count(2);

    pub fn count(&self) -> usize {
        match self {
            Self::Count(count) => *count as usize,
            Self::Named(names) => names.len(),
        }
    }
}

impl Setting for Zones {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        match node.text() {
            Some(text) if !text.starts_with(char::is_alphabetic) => {
                u32::read(node, report).map(Self::Count)
            }
            _ => Vec::read(node, report).map(Self::Named),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![u32::shape(), Vec::<String>::shape()])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum Nat {
    Single,
    PerZone,
    None,
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks)]
pub struct Vpc {
    /// The VPC's ID.
    pub id: Spanned<Id>,
    /// The IDs of the subnets for the control plane, and for pools that are not `public`.
    pub private_subnets: Vec<Spanned<Id>>,
    /// The IDs of the subnets for `public` pools. The control plane uses them too if there are no
    /// private subnets.
    pub public_subnets: Vec<Spanned<Id>>,
    /// The IDs of the subnets for the control plane, instead of those above.
    pub control_plane_subnets: Vec<Spanned<Id>>,
}

impl Vpc {
    pub fn subnets(&self, public: bool) -> &[Spanned<Id>] {
        if public { &self.public_subnets } else { &self.private_subnets }
    }

    pub fn control_plane_subnets(&self) -> &[Spanned<Id>] {
        match &self.control_plane_subnets[..] {
            [] => self.subnets(self.private_subnets.is_empty()),
            named => named,
        }
    }
}

/// An IAM role that keelyard creates, or an existing role that it uses.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks, shared = "IAM role")]
pub struct Role {
    /// The ARN of an existing role, which keelyard uses without changing it. If unset, keelyard
    /// creates a role.
    pub arn: Option<Spanned<Arn>>,
    /// The name of an existing role for `--adopt` to take over.
    pub cloud_name: Option<Spanned<crate::CloudName>>,
    /// The ARNs of managed policies to attach, in addition to the policies that EKS requires.
    pub policies: Vec<Spanned<Arn>>,
    /// The ARN of the policy to set as the role's permissions boundary.
    pub permissions_boundary: Option<Spanned<Arn>>,
}

/// The IAM role of EKS nodes.
#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = eks, shared = "Node IAM role")]
pub struct NodeRole {
    #[setting(flatten)]
    pub role: Role,
    #[setting(flatten)]
    pub permissions: Permissions,
    /// Whether to attach `AmazonEKS_CNI_Policy`. Without that policy, the VPC CNI plugin needs a
    /// role of its own. If unset, the policy is attached unless `addons.vpc-cni` gives the
    /// plugin such a role.
    pub cni_policy: Option<bool>,
}

/// The add-ons that EKS installs in every new cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum CoreAddon {
    VpcCni,
    KubeProxy,
    Coredns,
}

impl CoreAddon {
    pub const ALL: [Self; 3] = [Self::VpcCni, Self::KubeProxy, Self::Coredns];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum LogType {
    Api,
    Audit,
    Authenticator,
    ControllerManager,
    Scheduler,
}
