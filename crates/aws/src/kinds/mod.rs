//! One file or folder for each kind of resource.

pub(crate) mod access_entry;
pub(crate) mod addon;
pub(crate) mod cluster;
pub(crate) mod cluster_vpc;
pub(crate) mod ec2;
pub(crate) mod ids;
pub(crate) mod leftovers;
pub(crate) mod link;
pub(crate) mod load_balancer;
pub(crate) mod log_group;
mod node_access_entry;
pub(crate) mod oidc_provider;
pub(crate) mod pod_identity;
pub(crate) mod pool;
pub(crate) mod role;
pub(crate) mod trust_policy;
mod values;
pub(crate) mod volume;
