//! The health and the outputs of an EKS cluster, for `keelyard status`.

use std::collections::BTreeMap;

use aws_sdk_eks::types::NodegroupStatus;
use keelyard_addons::has_node_for_dns;
use keelyard_cloud::nodes::Nodes;
use keelyard_cloud::sorted;
use keelyard_engine::{Found, Ownership, Result};
use keelyard_spec::Cluster;
use keelyard_target::{ApiAccess, CloudPool, Component, Health, Outputs, PoolStatus, Status};
use serde_json::json;

use crate::account::Account;
use crate::clients::ec2::owned_by;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::{GROUP_LABEL, NodeGroup};
use crate::clients::iam::role_name;
use crate::kinds::addon::LiveAddon;
use crate::kinds::ec2::elastic_ip::ElasticIp;
use crate::kinds::ec2::kind::{Live, Resource};
use crate::kinds::ec2::security_group::SecurityGroup;
use crate::kinds::ec2::subnet::Subnet;
use crate::kinds::pool::{self, LivePool};
use crate::kinds::role;
use crate::tags::ownership;
use keelyard_spec::outputs::role_of_service_account;

/// `api` is `None` if the Kubernetes API is not to be queried.
pub(crate) async fn of(
    account: &Account,
    file: &Cluster,
    cluster: &LiveCluster,
    api: Option<ApiAccess>,
) -> Result<Status> {
    let ours = || owned_by(&account.names);
    let (pools, addons, groups, subnets, elastic_ips, roles) = futures::try_join!(
        pool::all(account, &[]),
        LiveAddon::all(account),
        SecurityGroup::find(account, ours()),
        Subnet::find(account, ours()),
        ElasticIp::find(account, ours()),
        role_outputs(account, file),
    )?;
    let nodes = Nodes::read(api, GROUP_LABEL).await;
    let pools = pools.iter().filter_map(|pool| {
        let security_group = groups
            .iter()
            .find(|it| it.name() == SecurityGroup::of_pool(&pool.name))
            .map(|it| it.id.as_str());
        Some(of_pool(cluster, pool, pool.observed.group.as_ref()?, security_group, &nodes))
    });

    let version = format!("1.{}", cluster.minor);
    let health = match &cluster.issues[..] {
        [] if cluster.is_running() => Health::Ready,
        issues => Health::Broken(format!(
            "the cluster's status is {} {}",
            cluster.status,
            issues.join("; ")
        )),
    };
    let mut control_plane =
        vec![Component { name: "eks".to_owned(), version: Some(version.clone()), health }];
    control_plane.extend(nodes.api_server());

    let addons =
        addons.into_iter().filter(|it| ownership(&account.names, &it.tags) == Ownership::Ours);
    // CoreDNS that the file does not list is not at fault in a cluster without a node for it.
    let has_idle_dns = file.addons.managed.coredns.is_none() && !has_node_for_dns(file);
    let addons = addons.map(|it| Component {
        health: if has_idle_dns && it.is_dns_without_replicas() {
            Health::Ready
        } else {
            it.health()
        },
        name: it.name,
        version: Some(it.version),
    });

    let mut outputs = cluster_outputs(cluster);
    let subnets: Vec<_> = subnets.iter().map(|it| (&it.id, it.state.assigns_public_ips)).collect();
    outputs.extend(network_outputs(&subnets, &elastic_ips).into_iter().chain(roles));
    Ok(Status {
        warnings: Vec::new(),
        out_of_date: None,
        load_balancers: None,
        name: cluster.name.clone(),
        target: "eks",
        kubernetes: version,
        control_plane,
        pools: pools.collect(),
        addons: addons.collect(),
        certificates: Vec::from_iter(cluster.endpoint().ok().and_then(|it| it.certificate())),
        outputs,
    })
}

pub(crate) fn cluster_outputs(cluster: &LiveCluster) -> Outputs {
    named([
        ("arn", Some(cluster.arn.clone())),
        ("endpoint", cluster.url.clone()),
        ("oidcIssuer", cluster.issuer.clone()),
        ("roleArn", Some(cluster.role.clone())),
        ("securityGroup", cluster.security_group.clone()),
        ("serviceRange", cluster.services.clone()),
        ("vpc", Some(cluster.vpc.clone())),
    ])
}

/// Each of `subnets` is an ID, and whether the subnet is public.
pub(crate) fn network_outputs(
    subnets: &[(&String, bool)],
    elastic_ips: &[Live<<ElasticIp as Resource>::State>],
) -> Outputs {
    let listed = |ids: Vec<&String>| (!ids.is_empty()).then(|| sorted(ids).join(","));
    let subnets = |wanted| {
        let alike = subnets.iter().filter(|(_, is_public)| *is_public == wanted);
        listed(alike.map(|(id, _)| *id).collect())
    };
    named([
        ("privateSubnets", subnets(false)),
        ("publicSubnets", subnets(true)),
        ("natAddresses", listed(elastic_ips.iter().flat_map(|it| &it.state.public).collect())),
    ])
}

fn named<const N: usize>(outputs: [(&str, Option<String>); N]) -> Outputs {
    outputs.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// The role of each of the file's `serviceAccounts`.
async fn role_outputs(account: &Account, file: &Cluster) -> Result<Outputs> {
    let settings =
        file.service_accounts().filter_map(|it| Some((it.path(), it.settings.eks.as_ref()?)));
    let settings: Vec<_> = settings.collect();
    let created = if settings.is_empty() { Vec::new() } else { role::all(account, &[]).await? };
    let outputs = settings.into_iter().filter_map(|(path, it)| {
        let own = || Some(created.iter().find(|it| it.name == path)?.id.clone());
        Some((
            role_of_service_account(&path),
            it.role.arn.as_ref().map(ToString::to_string).or_else(own)?,
        ))
    });
    Ok(outputs.collect())
}

fn of_pool(
    cluster: &LiveCluster,
    pool: &Found<LivePool>,
    group: &NodeGroup,
    security_group: Option<&str>,
    nodes: &Nodes,
) -> PoolStatus {
    let health = match group.status {
        NodegroupStatus::Active if !group.issues.is_empty() => {
            Health::Broken(group.status_message())
        }
        NodegroupStatus::Active => nodes.health(&group.name, group.size),
        NodegroupStatus::Creating | NodegroupStatus::Updating | NodegroupStatus::Deleting => {
            Health::Waiting(group.status_message())
        }
        _ if group.is_usable() && nodes.health(&group.name, group.size).is_ready() => Health::Ready,
        _ => Health::Broken(group.status_message()),
    };
    PoolStatus {
        name: pool.name.clone(),
        generation: pool.observed.generation,
        kubernetes: format!("1.{}", group.minor.unwrap_or(cluster.minor)),
        nodes: nodes.of(&group.name),
        cloud: Some(CloudPool {
            min: group.min,
            max: group.max,
            size: group.size,
            health,
            outputs: pool_outputs(&cluster.name, group, security_group),
        }),
    }
}

pub(crate) fn pool_outputs(
    cluster: &str,
    group: &NodeGroup,
    security_group: Option<&str>,
) -> BTreeMap<&'static str, serde_json::Value> {
    let template = group.template.as_ref();
    let mut outputs = BTreeMap::from([
        ("nodeGroup", json!(group.name)),
        ("id", json!(format!("{cluster}:{}", group.name))),
        ("arn", json!(group.arn)),
        ("status", json!(group.status.as_str())),
        ("roleArn", json!(group.role)),
        ("roleName", json!(role_name(&group.role))),
        ("autoScalingGroups", json!(group.auto_scaling_group_names)),
        ("securityGroup", json!(security_group)),
        ("launchTemplateId", json!(template.map(|it| &it.id))),
        ("launchTemplateName", json!(template.map(|it| &it.name))),
        ("launchTemplateVersion", json!(template.map(|it| &it.version))),
        ("amiType", json!(group.ami_type)),
        (if group.ami_type.is_some() { "release" } else { "imageId" }, json!(group.release)),
        ("tags", json!(group.tags)),
    ]);
    outputs.retain(|_, value| !value.is_null());
    outputs
}
