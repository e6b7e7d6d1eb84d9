//! The permissions that the creation of a file's cluster needs. Those that only read are left out,
//! because the plan has used them already.

use keelyard_addons::CloudNeed;
use keelyard_addons::agones::is_game_pool;
use keelyard_spec::addons::Identity;
use keelyard_spec::eks::Nat;

use super::Creation;
use crate::wanted::{RoleSource, RoleUse};

/// One action on one resource.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Permission {
    pub(super) action: String,
    pub(super) resource: String,
    /// The condition keys that are particular to this request.
    pub(super) context: Vec<(&'static str, String)>,
}

/// Each row is a service, a resource and the actions on it.
type Rows<'a> = &'a [(&'a str, &'a str, &'a [&'a str])];

const VPC: Rows<'_> = &[
    ("ec2", "vpc/*", &["CreateVpc", "ModifyVpcAttribute"]),
    ("ec2", "subnet/*", &["CreateSubnet", "ModifySubnetAttribute"]),
    ("ec2", "internet-gateway/*", &["CreateInternetGateway", "AttachInternetGateway"]),
    ("ec2", "route-table/*", &["CreateRouteTable", "CreateRoute", "AssociateRouteTable"]),
];
const NAT: Rows<'_> = &[
    ("ec2", "elastic-ip/*", &["AllocateAddress"]),
    ("ec2", "natgateway/*", &["CreateNatGateway"]),
];
const SECURITY_GROUPS: Rows<'_> = &[(
    "ec2",
    "security-group/*",
    &[
        "CreateSecurityGroup",
        "CreateTags",
        "AuthorizeSecurityGroupIngress",
        "RevokeSecurityGroupEgress",
    ],
)];
const AUTO_SCALING_GROUP: &str = "autoScalingGroup:*:autoScalingGroupName/eks-*";
/// EKS creates a node group only for a caller who could launch its instances:
/// <https://docs.aws.amazon.com/eks/latest/userguide/launch-templates.html>
const POOLS: Rows<'_> = &[
    ("ec2", "instance/*", &["RunInstances"]),
    ("autoscaling", AUTO_SCALING_GROUP, &["CreateOrUpdateTags"]),
];

pub(super) fn needed(creation: Creation<'_>) -> Vec<Permission> {
    let Creation { account, file, eks, addons, .. } = creation;
    let name = &account.names.cluster;
    let (cluster, entry) = (&format!("cluster/{name}"), &format!("access-entry/{name}/*"));
    let lock = &format!("parameter{}", account.names.lock());
    let has_pools = !file.pools.is_empty();
    let has_identity = |kind| addons.identities().any(|it| it.settings.identity == kind);
    let mut ssh = file.pools.values().filter_map(|pool| pool.eks.template.ssh.as_ref());
    let parts: [(bool, Rows<'_>); _] = [
        (
            true,
            &[
                ("ssm", lock, &["GetParametersByPath"]),
                (
                    "ssm",
                    &format!("{lock}/1"),
                    &["PutParameter", "AddTagsToResource", "DeleteParameter"],
                ),
                ("eks", cluster, &["TagResource"]),
            ],
        ),
        (eks.creates_vpc(), VPC),
        (eks.creates_vpc() && eks.nat() != Nat::None, NAT),
        (ssh.any(|it| it.public_key.is_some()), &[("ec2", "key-pair/*", &["ImportKeyPair"])]),
        (!*eks.existing, &[("eks", cluster, &["CreateCluster"])]),
        (!*eks.existing || has_pools, SECURITY_GROUPS),
        (has_pools, POOLS),
        (has_pools, &[("eks", cluster, &["CreateNodegroup"])]),
        (
            file.pools.values().any(|pool| pool.eks.launch_template.is_none()),
            &[("ec2", "launch-template/*", &["CreateLaunchTemplate"])],
        ),
        (
            file.pools.keys().any(|pool| is_game_pool(file, pool.as_str())),
            &[("autoscaling", AUTO_SCALING_GROUP, &["SuspendProcesses"])],
        ),
        (
            !file.eks_principals().is_empty(),
            &[("eks", cluster, &["CreateAccessEntry"]), ("eks", entry, &["AssociateAccessPolicy"])],
        ),
        (!addons.managed.is_empty(), &[("eks", cluster, &["CreateAddon"])]),
        (
            has_identity(Identity::PodIdentity),
            &[("eks", cluster, &["CreatePodIdentityAssociation"])],
        ),
        (
            has_identity(Identity::Irsa),
            &[(
                "iam",
                &format!("oidc-provider/oidc.eks.{}.{}/id/*", eks.region, eks.region.domain()),
                &["CreateOpenIDConnectProvider", "TagOpenIDConnectProvider"],
            )],
        ),
    ];
    let rows = parts.iter().filter(|(is_needed, _)| *is_needed).flat_map(|(_, rows)| *rows);
    let mut all: Vec<_> = rows
        .flat_map(|(service, resource, actions)| on(creation, service, resource, actions))
        .collect();
    all.extend(log_groups(creation));
    all.extend(creation.roles.iter().flat_map(|role| of_role(creation, role)));
    all.sort_unstable();
    all.dedup();
    all
}

fn on(creation: Creation<'_>, service: &str, resource: &str, actions: &[&str]) -> Vec<Permission> {
    let each = actions.iter().map(|action| Permission {
        action: format!("{service}:{action}"),
        resource: creation.arn(service, resource),
        context: Vec::from_iter(
            (*action == "CreateTags")
                .then(|| ("ec2:CreateAction", "CreateSecurityGroup".to_owned())),
        ),
    });
    each.collect()
}

fn log_groups(creation: Creation<'_>) -> Vec<Permission> {
    let has_logs = creation.eks.logs.as_ref().is_some_and(|logs| !logs.is_empty());
    let of_addons = creation.addons.needs.iter().filter_map(|need| match need {
        CloudNeed::LogGroup(group) => Some(group.name.clone()),
        _ => None,
    });
    let names = of_addons.chain(has_logs.then(|| creation.account.names.log_group()));
    let actions = ["CreateLogGroup", "PutRetentionPolicy", "TagResource"];
    names.flat_map(|name| on(creation, "logs", &format!("log-group:{name}:*"), &actions)).collect()
}

fn of_role(creation: Creation<'_>, role: &RoleUse) -> Vec<Permission> {
    let (resource, created) = match &role.source {
        RoleSource::Existing(arn) => (arn.clone(), None),
        RoleSource::Created(created) => {
            (creation.arn("iam", &format!("role/{}", created.name)), Some(created))
        }
    };
    let boundary =
        created.and_then(|it| it.boundary.clone()).map(|arn| ("iam:PermissionsBoundary", arn));
    let permission = |action: &str, key: Option<(&'static str, String)>| Permission {
        action: format!("iam:{action}"),
        resource: resource.clone(),
        context: key.into_iter().chain(boundary.clone()).collect(),
    };
    let mut all =
        vec![permission("PassRole", Some(("iam:PassedToService", role.service.to_owned())))];
    if let Some(created) = created {
        all.extend(["CreateRole", "TagRole"].map(|action| permission(action, None)));
        let policies = created.policies.iter().map(|arn| ("iam:PolicyARN", arn.clone()));
        all.extend(policies.map(|key| permission("AttachRolePolicy", Some(key))));
        all.extend(created.has_inline_policy.then(|| permission("PutRolePolicy", None)));
    }
    all
}
