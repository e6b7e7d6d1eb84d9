//! A managed node group as EKS describes it.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::anyhow;
use aws_sdk_eks::types::{
    AmiTypes, CapacityTypes, Nodegroup, NodegroupHealth, NodegroupIssueCode, NodegroupResources,
    NodegroupStatus, RemoteAccessConfig, TaintEffect,
};
use keelyard_cloud::sorted;
use keelyard_engine::waiting::{poll, read_concurrently};
use keelyard_engine::{Job, NodeSet, Result};
use keelyard_spec::eks::{AmiType, Family};
use keelyard_spec::{CountOrPercent, Effect, Ports, Protocol, Taint};

use super::cluster::{EVERYONE, minor};
use super::health::explain;
use super::waiting::poll_resource;
use crate::account::Account;
use crate::clients::auto_scaling::AutoScalingGroup;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::TagMap;

/// The label in which EKS gives each node the name of its node group.
pub(crate) const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";

#[derive(Clone)]
pub(crate) struct NodeGroup {
    /// EKS's whole description, for the fields that only the diff reads.
    pub(crate) described: Rc<Nodegroup>,
    pub(crate) name: String,
    pub(crate) arn: String,
    pub(crate) status: NodegroupStatus,
    /// The health issues, each on its own lines and with its likely cause.
    pub(crate) issues: String,
    /// Whether the node group has health issues, and all of them are failed instance launches.
    has_only_launch_failures: bool,
    pub(crate) minor: Option<u64>,
    /// `None` if the launch template names the AMI.
    pub(crate) ami_type: Option<String>,
    /// The AMI release, or the AMI id if the launch template names the AMI.
    pub(crate) release: Option<String>,
    pub(crate) role: String,
    pub(crate) tags: TagMap,
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) size: u32,
    /// The desired size that EKS reports, even after `size` has been raised to that of the Auto
    /// Scaling groups.
    reported_size: u32,
    pub(crate) template: Option<TemplateRef>,
    pub(crate) auto_scaling_group_names: Vec<String>,
    pub(crate) instance_types: Vec<String>,
    pub(crate) capacity: CapacityTypes,
    pub(crate) subnets: Vec<String>,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) taints: Vec<Taint>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct TemplateRef {
    pub(crate) id: String,
    pub(crate) name: Option<String>,
    pub(crate) version: String,
}

fn count(value: Option<i32>) -> Option<u32> {
    value?.try_into().ok()
}

fn taint(taint: &aws_sdk_eks::types::Taint) -> Option<Taint> {
    let effect = match taint.effect()? {
        TaintEffect::NoExecute => Effect::NoExecute,
        TaintEffect::PreferNoSchedule => Effect::PreferNoSchedule,
        _ => Effect::NoSchedule,
    };
    Some(Taint { key: taint.key.clone()?, value: taint.value.clone().unwrap_or_default(), effect })
}

impl NodeGroup {
    fn new(group: Nodegroup) -> Result<Self> {
        let sizes = required(group.scaling_config(), "size")?;
        let size = required(count(sizes.desired_size), "size")?;
        let issues = group.health().into_iter().flat_map(NodegroupHealth::issues);
        let codes: Vec<_> = issues.clone().map(|it| it.code()).collect();
        let has_only_launch_failures = !codes.is_empty()
            && codes.iter().all(|it| *it == Some(&NodegroupIssueCode::AsgInstanceLaunchFailures));
        let issues =
            issues.map(|it| explain(it.code().map(AsRef::as_ref), it.message(), it.resource_ids()));
        let auto_scaling_group_names =
            group.resources().into_iter().flat_map(NodegroupResources::auto_scaling_groups);
        let mut taints: Vec<_> = group.taints().iter().filter_map(taint).collect();
        taints.sort_unstable();
        Ok(Self {
            described: Rc::new(group.clone()),
            issues: issues.collect(),
            has_only_launch_failures,
            minor: minor(group.version()),
            min: required(count(sizes.min_size), "size")?,
            max: required(count(sizes.max_size), "size")?,
            size,
            reported_size: size,
            auto_scaling_group_names: auto_scaling_group_names
                .filter_map(|it| it.name.clone())
                .collect(),
            subnets: sorted(group.subnets()),
            taints,
            name: required(group.nodegroup_name, "name")?,
            arn: required(group.nodegroup_arn, "ARN")?,
            status: required(group.status, "status")?,
            ami_type: group.ami_type.filter(|it| *it != AmiTypes::Custom).map(|it| it.to_string()),
            release: group.release_version,
            role: required(group.node_role, "role")?,
            tags: group.tags.into_iter().flatten().collect(),
            template: group.launch_template.and_then(|it| {
                Some(TemplateRef { id: it.id?, name: it.name, version: it.version? })
            }),
            instance_types: group.instance_types.unwrap_or_default(),
            capacity: group.capacity_type.unwrap_or(CapacityTypes::OnDemand),
            labels: group.labels.into_iter().flatten().collect(),
        })
    }

    /// Lists all of the cluster's node groups, including those that keelyard did not create.
    pub(crate) async fn all(account: &Account) -> Result<Vec<Self>> {
        let pages =
            account.eks.list_nodegroups().cluster_name(&account.names.cluster).into_paginator();
        let names =
            pages.items().send().try_collect().await.action("eks:ListNodegroups").if_found()?;
        let groups =
            read_concurrently(names.iter().flatten().map(|name| Self::read(account, name))).await?;
        Ok(groups.into_iter().flatten().collect())
    }

    pub(crate) async fn read(account: &Account, name: &str) -> Result<Option<Self>> {
        let request = account
            .eks
            .describe_nodegroup()
            .cluster_name(&account.names.cluster)
            .nodegroup_name(name);
        let reply = request.send().await.action("eks:DescribeNodegroup").if_found()?;
        reply.map(|reply| Self::new(required(reply.nodegroup, "node group")?)).transpose()
    }

    /// Waits until EKS is neither creating nor updating the node group.
    pub(crate) async fn wait_until_idle(
        account: &Account,
        name: &str,
        job: &Job<'_>,
    ) -> Result<Self> {
        let read = async || Self::read(account, name).await;
        poll_resource(job, &format!("the node group {name}"), read, |group| {
            let is_busy =
                matches!(group.status, NodegroupStatus::Creating | NodegroupStatus::Updating);
            if is_busy {
                job.note(group.status_message());
            }
            Ok((!is_busy).then_some(group))
        })
        .await
    }

    pub(crate) fn family(&self) -> Family {
        self.ami_type.as_deref().and_then(AmiType::new).map_or(Family::Custom, |it| it.family)
    }

    /// The port and each peer that `remoteAccess` opens, in a security group of EKS's own:
    /// <https://docs.aws.amazon.com/eks/latest/APIReference/API_RemoteAccessConfig.html>
    pub(crate) fn remote_access(&self) -> Vec<(Ports, String)> {
        const RDP: Ports = Ports::Range { first: 3389, last: 3389, protocol: Protocol::Tcp };
        let ports = if self.family() == Family::Windows { RDP } else { Ports::SSH };
        let peers =
            match self.described.remote_access().map(RemoteAccessConfig::source_security_groups) {
                None => Vec::new(),
                Some([]) => vec![EVERYONE.to_owned()],
                Some(groups) => sorted(groups),
            };
        peers.into_iter().map(|peer| (ports, peer)).collect()
    }

    pub(crate) fn max_unavailable(&self) -> CountOrPercent {
        let stated = self.described.update_config().and_then(|it| {
            count(it.max_unavailable_percentage)
                .map(CountOrPercent::Percent)
                .or(count(it.max_unavailable).map(CountOrPercent::Count))
        });
        stated.unwrap_or(CountOrPercent::Count(1))
    }

    pub(crate) fn status_message(&self) -> String {
        format!("the node group {} is {}{}", self.name, self.status, self.issues)
    }

    /// After a failed launch, EKS reports `DEGRADED` until a launch succeeds, even if no instance
    /// is missing:
    /// <https://github.com/aws/containers-roadmap/issues/2326>
    pub(crate) fn is_usable(&self) -> bool {
        self.status == NodegroupStatus::Active
            || self.status == NodegroupStatus::Degraded && self.has_only_launch_failures
    }

    /// Takes the size from the Auto Scaling groups, since EKS learns of the autoscaler's changes
    /// late.
    pub(crate) async fn with_current_size(mut self, account: &Account) -> Result<Self> {
        let scaling = AutoScalingGroup::all(account, self.auto_scaling_group_names.clone()).await?;
        self.size = self.size_with(&scaling);
        Ok(self)
    }

    pub(crate) fn size_with(&self, scaling: &[AutoScalingGroup]) -> u32 {
        self.size.max(scaling.iter().map(|it| it.size).sum())
    }

    /// The desired size to put in an update. A size that EKS already reports is left out, so that a
    /// change that the autoscaler makes meanwhile is kept. Any other size is sent, or the update
    /// might restore the stale one.
    pub(crate) fn size_to_send(&self, wanted: u32) -> Option<u32> {
        (wanted != self.reported_size).then_some(wanted)
    }

    /// Evidence that the node group runs Agones game servers, as a phrase that follows the group's
    /// name.
    pub(crate) async fn evidence_of_agones(&self, account: &Account) -> Result<Option<String>> {
        let mut keys = self.labels.keys().chain(self.taints.iter().map(|it| &it.key));
        if let Some(key) = keys.find(|key| key.contains("agones")) {
            return Ok(Some(format!("has the label or taint {key}")));
        }
        let scaling = AutoScalingGroup::all(account, self.auto_scaling_group_names.clone()).await?;
        let is_for_game_servers = scaling.iter().any(|it| !it.rebalances());
        Ok(is_for_game_servers
            .then(|| "has zone rebalancing suspended, as a pool for game servers does".to_owned()))
    }

    /// The group's nodes. The Auto Scaling groups may know of more nodes than EKS does.
    pub(crate) fn nodes(&self, scaling: &[AutoScalingGroup]) -> NodeSet {
        NodeSet::all(format!("{GROUP_LABEL}={}", self.name), self.size_with(scaling))
    }

    pub(crate) fn require_health(&self) -> Result<()> {
        if self.is_usable() { Ok(()) } else { Err(anyhow!(self.status_message()).into()) }
    }

    pub(crate) fn is_deleting(&self) -> bool {
        matches!(self.status, NodegroupStatus::Deleting | NodegroupStatus::DeleteFailed)
    }

    /// A node group of size 0 counts too, because the autoscaler may grow it at any moment.
    pub(crate) fn may_run_pods(&self) -> bool {
        !self.is_deleting() && self.status != NodegroupStatus::CreateFailed
    }

    pub(crate) async fn delete(&self, account: &Account, job: &Job<'_>) -> Result<()> {
        let Some(now) = Self::read(account, &self.name).await? else { return Ok(()) };
        if now.status != NodegroupStatus::Deleting {
            let request = account
                .eks
                .delete_nodegroup()
                .cluster_name(&account.names.cluster)
                .nodegroup_name(&self.name);
            request.send().await.action("eks:DeleteNodegroup").if_found()?;
        }
        job.note(format!("EKS is deleting {}", self.name));
        poll(job, async || match Self::read(account, &self.name).await? {
            Some(group) if group.status == NodegroupStatus::DeleteFailed => {
                Err(anyhow!(group.status_message()).into())
            }
            group => Ok(group.is_none().then_some(())),
        })
        .await
    }
}
