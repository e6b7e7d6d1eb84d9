//! Reports every key that the import has not read, unless it only restates what keelyard does.
//!
//! The tables name a key by the end of its path, without the positions in lists.

use super::reader::Reader;
use super::tree::{Node, State};

/// A key with this value needs no setting. `*` stands for any value.
const RESTATED: &[(&str, &str)] = &[
    ("accessEntries.type", "STANDARD"),
    ("addons.resolveConflicts", "overwrite"),
    ("attachPolicy.Version", "2012-10-17"),
    ("authenticationMode", "API"),
    ("autoAllocateIPv6", "false"),
    ("autoModeConfig.enabled", "false"),
    ("bootstrapClusterCreatorAdminPermissions", "true"),
    ("capacityRebalance", "true"),
    ("containerRuntime", "containerd"),
    ("controlPlaneOnPrivateSubnets", "true"),
    ("controlPlaneScalingConfig.tier", "standard"),
    ("disableASGTagPropagation", "false"),
    ("disableSessionTags", "false"),
    ("efaEnabled", "false"),
    ("forceUpdateVersion", "false"),
    ("instanceType", "mixed"),
    ("ipFamily", "IPv4"),
    ("manageSharedNodeSecurityGroupRules", "true"),
    ("noDuplicateARNs", "*"),
    ("permissionPolicy.Version", "2012-10-17"),
    ("propagateASGTags", "true"),
    ("sharedSecurityGroup", "true"),
    ("spotAllocationStrategy", "price-capacity-optimized"),
    ("upgradePolicy.supportType", "EXTENDED"),
    ("vpcResourceControllerPolicy", "true"),
    ("withLocal", "true"),
    ("withShared", "true"),
    ("zonalShiftConfig.enabled", "false"),
];

/// The features that keelyard does not support, each with its keys.
const UNSUPPORTED: &[(&str, &str)] = &[
    (
        "Fargate",
        "fargateProfiles fargatePodExecutionRoleARN fargatePodExecutionRolePermissionsBoundary",
    ),
    ("EKS Auto Mode", "autoModeConfig autonomousModeConfig"),
    ("Karpenter", "karpenter"),
    ("AWS Outposts", "outpost outpostARN"),
    ("Local Zones", "localZones"),
    ("hybrid nodes", "remoteNetworkConfig"),
    ("EKS capabilities", "capabilities"),
    ("OIDC identity providers", "identityProviders"),
    ("IPv6", "ipFamily serviceIPv6CIDR autoAllocateIPv6 ipv6Cidr ipv6Pool extraIPv6CIDRs"),
    ("Elastic Fabric Adapter", "efaEnabled"),
    ("capacity reservations", "capacityReservation instanceMarketOptions"),
    ("bootstrapping Flux", "gitops git"),
    ("role chaining in Pod Identity", "targetRoleARN"),
];

/// Why other keys are left out, each reason with its keys.
const REASONS: &[(&str, &str)] = &[
    (
        "a managed node group has no such setting",
        "asgMetricsCollection asgSuspendProcesses capacityRebalance classicLoadBalancerNames \
         loadBalancerNames cpuCredits maxInstanceLifetime maxPrice spotAllocationStrategy \
         spotInstancePools targetGroupARNs",
    ),
    ("EKS creates a node group's instance profile itself", "instanceProfileARN"),
    (
        "keelyard chooses the names of its roles and policies",
        "roleName instanceRoleName permissionPolicyName",
    ),
    ("keelyard uses access entries, and not the ConfigMap `aws-auth`", "authenticationMode"),
    (
        "the identity that creates the cluster is always an administrator",
        "bootstrapClusterCreatorAdminPermissions",
    ),
    ("EKS chooses the user name of an access entry", "username kubernetesUsername"),
    (
        "keelyard grants only its own levels of access; choose one under `access`",
        "iamIdentityMappings accessEntries groups kubernetesGroups accessPolicies",
    ),
    (
        "every node is in the cluster security group",
        "withShared withLocal sharedSecurityGroup sharedNodeSecurityGroup",
    ),
    (
        "keelyard creates the control plane's security group",
        "vpc.securityGroup controlPlaneSecurityGroupIDs",
    ),
    (
        "in a VPC that keelyard creates, the control plane uses the private subnets",
        "controlPlaneSubnetIDs controlPlaneOnPrivateSubnets",
    ),
    ("only its exact ServiceAccount may assume a role", "subjectPattern"),
    (
        "keelyard has no session policies, so the pods get all of the role's permissions",
        "podIdentityAssociations.policy",
    ),
    ("nodes run containerd", "containerRuntime"),
    (
        "only the top-level `tags` reach this resource",
        "addons.tags serviceAccounts.tags podIdentityAssociations.tags",
    ),
    ("keelyard sets no such metadata", "metadata.labels metadata.annotations"),
];

pub(super) fn report(reader: &Reader<'_>, node: &Node) {
    match node.state.get() {
        State::Read => {}
        State::Opened => node.children().into_iter().for_each(|child| report(reader, child)),
        State::Unread if is_idle(reader, node) => {}
        State::Unread => reader.key(node).skip(reason(node)),
    }
}

fn is_named(node: &Node, name: &str) -> bool {
    let mut keys = node.path.rsplit('.').map(|key| key.split('[').next().unwrap_or_default());
    name.rsplit('.').all(|part| keys.next().is_some_and(|key| key.eq_ignore_ascii_case(part)))
}

fn is_idle(reader: &Reader<'_>, node: &Node) -> bool {
    if node.is_empty() || node.text().is_none() {
        return node.children().into_iter().all(|child| is_idle(reader, child));
    }
    let text = reader.key(node).peek().unwrap_or_default();
    RESTATED.iter().any(|(name, value)| {
        is_named(node, name) && (*value == "*" || text.eq_ignore_ascii_case(value))
    })
}

fn reason(node: &Node) -> String {
    let find = |table: &[(&'static str, &str)]| {
        let has_key = |names: &str| names.split_whitespace().any(|name| is_named(node, name));
        table.iter().find(|(_, names)| has_key(names)).map(|(text, _)| *text)
    };
    match find(UNSUPPORTED) {
        Some(feature) => format!("keelyard does not support {feature}"),
        None => find(REASONS).unwrap_or("keelyard has no setting for it here").to_owned(),
    }
}
