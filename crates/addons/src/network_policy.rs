//! Whether anything in a cluster enforces its NetworkPolicies.

use keelyard_spec::ignition::Cni;
use keelyard_spec::{Cluster, Target};

use crate::Bundle;

/// Parts of the names of the programs that enforce NetworkPolicies.
const ENFORCERS: [&str; 8] = [
    "antrea",
    "calico",
    "canal",
    "cilium",
    "kube-network-policies",
    "kube-ovn",
    "kube-router",
    "tigera",
];

/// Whether a chart or a workload of this name is likely to enforce NetworkPolicies.
pub fn is_network_policy_enforcer(name: &str) -> bool {
    ENFORCERS.iter().any(|it| name.contains(it))
}

/// How to make the target of `file` enforce NetworkPolicies, or `None` if it may do so already.
pub fn how_to_enforce_network_policies(file: &Cluster, bundle: &Bundle) -> Option<&'static str> {
    match &file.target {
        Target::Eks(eks) => {
            let mut plugin = bundle.managed.iter().filter(|it| it.name == "vpc-cni").peekable();
            // keelyard does not know the settings of a plugin that it does not manage.
            let is_known = !*eks.existing && plugin.peek().is_some();
            let is_on = plugin.any(|it| {
                let value = &it.values["enableNetworkPolicy"];
                value == "true" || value == true
            });
            (is_known && !is_on)
                .then_some("give `addons.vpc-cni` the value `enableNetworkPolicy: \"true\"`")
        }
        Target::Gke(gke) => {
            (!gke.dataplane_v2).then_some("set `gke.dataplaneV2: true` when you create the cluster")
        }
        Target::Ignition(settings) => match *settings.cni {
            Cni::Flannel => Some("use `ignition.cni: cilium`"),
            Cni::AmazonVpc => {
                let controller = settings.amazon_vpc.network_policy.as_ref();
                controller.is_none().then_some("set `ignition.amazonVpc.networkPolicy`")
            }
            Cni::Cilium | Cni::None => None,
        },
        Target::Local(_) => Some("test the policy on another target"),
    }
}
