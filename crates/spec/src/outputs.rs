//! The names of the outputs that `status` shows and that `valuesFrom` can use.

use crate::eks::Nat;
use crate::{Cluster, NamedServiceAccount, Target};

pub const EKS_CLUSTER: [&str; 7] =
    ["arn", "endpoint", "oidcIssuer", "roleArn", "securityGroup", "serviceRange", "vpc"];
/// Only a VPC that keelyard creates has these.
pub const EKS_NETWORK: [&str; 3] = ["privateSubnets", "publicSubnets", "natAddresses"];
pub const EKS_POOL: [&str; 13] = [
    "nodeGroup",
    "id",
    "arn",
    "roleArn",
    "roleName",
    "autoScalingGroups",
    "securityGroup",
    "launchTemplateId",
    "launchTemplateName",
    "launchTemplateVersion",
    "amiType",
    "release",
    "imageId",
];
pub const GKE_CLUSTER: [&str; 10] = [
    "id",
    "endpoint",
    "privateEndpoint",
    "channel",
    "network",
    "subnetwork",
    "podRange",
    "serviceRange",
    "networkTag",
    "workloadPool",
];
pub const GKE_POOL: [&str; 6] =
    ["nodePool", "id", "zones", "instanceGroups", "serviceAccount", "networkTag"];
pub const IGNITION: [&str; 6] =
    ["endpoint", "folder", "podRange", "serviceRange", "dnsAddress", "oidcIssuer"];
pub const LOCAL: [&str; 6] =
    ["endpoint", "folder", "nodeRange", "podRange", "serviceRange", "kubectl"];

pub const POOLS: &str = "pools.";

pub fn of_pool(pool: &str, output: &str) -> String {
    format!("{POOLS}{pool}.{output}")
}

/// The name of the output that holds a GKE address, and of the one that holds its name in Google
/// Cloud.
pub fn of_address(address: &str) -> [String; 2] {
    [format!("addresses.{address}"), format!("addresses.{address}.name")]
}

/// `path` is `NAMESPACE/NAME`.
pub fn role_of_service_account(path: &str) -> String {
    format!("serviceAccounts.{path}.roleArn")
}

/// `path` is `NAMESPACE/NAME`.
pub fn principal_of_service_account(path: &str) -> String {
    format!("serviceAccounts.{path}.principal")
}

impl Cluster {
    /// The names of this cluster's outputs, except for the addresses of load balancers. Those are
    /// named after Services, which only the charts know.
    pub fn outputs(&self) -> Vec<String> {
        let (own, of_pools): (Vec<&str>, &[&str]) = match &self.target {
            Target::Eks(eks) if eks.creates_vpc() => {
                let [subnets @ .., _nat_addresses] = &EKS_NETWORK;
                let network = if eks.nat() == Nat::None { &subnets[..] } else { &EKS_NETWORK };
                ([&EKS_CLUSTER, network].concat(), &EKS_POOL)
            }
            Target::Eks(_) => (EKS_CLUSTER.into(), &EKS_POOL),
            Target::Gke(_) => (GKE_CLUSTER.into(), &GKE_POOL),
            Target::Ignition(_) => (IGNITION.into(), &[]),
            Target::Local(_) => (LOCAL.into(), &[]),
        };
        let mut names: Vec<_> = own.into_iter().map(str::to_owned).collect();
        for pool in self.pools.keys() {
            names.extend(of_pools.iter().map(|output| of_pool(pool.as_str(), output)));
        }
        if let Target::Gke(gke) = &self.target {
            names.extend(gke.addresses.keys().flat_map(|name| of_address(name.as_str())));
        }
        for account @ NamedServiceAccount { settings, .. } in self.service_accounts() {
            names.extend(settings.eks.as_ref().map(|_| role_of_service_account(&account.path())));
            let principal = || principal_of_service_account(&account.path());
            names.extend(settings.gke.as_ref().map(|_| principal()));
        }
        names
    }
}
