//! A cluster as EKS describes it.

use std::rc::Rc;

use anyhow::{Context, anyhow};
use aws_sdk_eks::types::{
    AuthenticationMode, Cluster, ClusterHealth, ClusterStatus, LogSetup, Logging,
};
use keelyard_cloud::api::Endpoint;
use keelyard_cloud::sorted;
use keelyard_engine::{Job, Result};

use super::waiting::poll_resource;
use crate::account::Account;
use crate::errors::{IfFound, WithAction, empty_if_unimplemented, required};
use crate::tags::TagMap;

/// The CIDR block of a public endpoint that is open to everyone.
pub(crate) const EVERYONE: &str = "0.0.0.0/0";

#[derive(Clone)]
pub(crate) struct LiveCluster {
    /// EKS's whole description, for the fields that only the diff reads.
    pub(crate) described: Rc<Cluster>,
    pub(crate) name: String,
    pub(crate) arn: String,
    pub(crate) status: ClusterStatus,
    pub(crate) issues: Vec<String>,
    pub(crate) minor: u64,
    pub(crate) role: String,
    pub(crate) tags: TagMap,
    pub(crate) vpc: String,
    pub(crate) subnets: Vec<String>,
    pub(crate) security_groups: Vec<String>,
    pub(crate) services: Option<String>,
    pub(crate) is_ipv6: bool,
    pub(crate) endpoints: Endpoints,
    pub(crate) logs: Vec<String>,
    pub(crate) is_protected: bool,
    authentication: Option<AuthenticationMode>,
    // EKS fills in the remaining fields once the cluster has been created.
    pub(crate) security_group: Option<String>,
    pub(crate) url: Option<String>,
    /// The cluster's CA certificate, as base64-encoded PEM.
    pub(crate) ca: Option<String>,
    pub(crate) issuer: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Endpoints {
    /// The CIDR blocks that may reach the public endpoint, or `None` if that endpoint is off.
    pub(crate) public: Option<Vec<String>>,
    pub(crate) private: bool,
}

pub(crate) fn minor(version: Option<&str>) -> Option<u64> {
    version?.strip_prefix("1.")?.parse().ok()
}

impl LiveCluster {
    pub(crate) async fn read(account: &Account) -> Result<Option<Self>> {
        let reply = account.eks.describe_cluster().name(&account.names.cluster).send().await;
        reply
            .action("eks:DescribeCluster")
            .if_found()?
            .map(|reply| Self::new(reply.cluster))
            .transpose()
    }

    pub(crate) fn new(cluster: Option<Cluster>) -> Result<Self> {
        let cluster = required(cluster, "cluster")?;
        let network = required(cluster.resources_vpc_config(), "network")?;
        let ranges = cluster.kubernetes_network_config();
        let setups = cluster.logging().into_iter().flat_map(Logging::cluster_logging);
        let logs = setups.filter(|setup| setup.enabled == Some(true)).flat_map(LogSetup::types);
        let issues = cluster.health().into_iter().flat_map(ClusterHealth::issues);
        Ok(Self {
            name: required(cluster.name.clone(), "name")?,
            arn: required(cluster.arn.clone(), "ARN")?,
            status: required(cluster.status.clone(), "status")?,
            issues: issues.filter_map(|issue| issue.message.clone()).collect(),
            minor: required(minor(cluster.version()), "version")?,
            role: required(cluster.role_arn.clone(), "role")?,
            tags: cluster.tags.clone().into_iter().flatten().collect(),
            vpc: network.vpc_id.clone().unwrap_or_default(),
            subnets: sorted(network.subnet_ids()),
            security_groups: sorted(network.security_group_ids()),
            services: ranges
                .and_then(|it| it.service_ipv6_cidr.clone().or(it.service_ipv4_cidr.clone())),
            is_ipv6: ranges.is_some_and(|it| it.service_ipv6_cidr.is_some()),
            endpoints: Endpoints {
                public: network
                    .endpoint_public_access
                    .then(|| sorted(network.public_access_cidrs())),
                private: network.endpoint_private_access,
            },
            logs: sorted(logs.map(ToString::to_string)),
            is_protected: cluster.deletion_protection == Some(true),
            authentication: cluster.access_config().and_then(|it| it.authentication_mode.clone()),
            security_group: network.cluster_security_group_id.clone(),
            url: cluster.endpoint.clone(),
            ca: cluster.certificate_authority().and_then(|it| it.data.clone()),
            issuer: cluster.identity().and_then(|it| it.oidc()?.issuer.clone()),
            described: Rc::new(cluster),
        })
    }

    pub(crate) fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let (url, ca) =
            self.url.clone().zip(self.ca.clone()).context("the cluster has no endpoint yet")?;
        Ok(Endpoint {
            context: self.arn.clone(),
            url,
            ca,
            is_public: self.endpoints.public.is_some(),
        })
    }

    pub(crate) fn kms_key(&self) -> Option<&str> {
        self.described.encryption_config().iter().find_map(|it| it.provider()?.key_arn())
    }

    /// The names of the cluster's Fargate profiles.
    pub(crate) async fn fargate_profiles(&self, account: &Account) -> Result<Vec<String>> {
        let pages = account.eks.list_fargate_profiles().cluster_name(&self.name).into_paginator();
        let names = pages.items().send().try_collect().await;
        Ok(names.action("eks:ListFargateProfiles").if_found()?.unwrap_or_default())
    }

    /// The names of the OIDC identity providers with which the cluster authenticates users.
    pub(crate) async fn identity_providers(&self, account: &Account) -> Result<Vec<String>> {
        let request = account.eks.list_identity_provider_configs().cluster_name(&self.name);
        let all = request.into_paginator().items().send().try_collect().await;
        let all = empty_if_unimplemented(all.action("eks:ListIdentityProviderConfigs"))?;
        Ok(all.into_iter().map(|it| it.name).collect())
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.status, ClusterStatus::Active | ClusterStatus::Updating)
    }

    /// The issuer's URL without its scheme.
    pub(crate) fn issuer_host(&self) -> Option<&str> {
        self.issuer.as_deref()?.strip_prefix("https://")
    }

    /// The ARN that the IAM OIDC provider for the cluster's issuer has, if there is one.
    pub(crate) fn oidc_provider(&self) -> Option<String> {
        let parts: Vec<_> = self.arn.split(':').collect();
        let (partition, account) = (parts.get(1)?, parts.get(4)?);
        Some(format!("arn:{partition}:iam::{account}:oidc-provider/{}", self.issuer_host()?))
    }

    pub(crate) fn reads_aws_auth(&self) -> bool {
        self.authentication != Some(AuthenticationMode::Api)
    }

    pub(crate) fn has_access_entries(&self) -> bool {
        self.is_running()
            && self.authentication.as_ref().is_some_and(|it| *it != AuthenticationMode::ConfigMap)
    }

    /// Waits until EKS is neither creating nor updating the cluster.
    pub(crate) async fn wait_until_idle(account: &Account, job: &Job<'_>) -> Result<Self> {
        let read = async || Self::read(account).await;
        poll_resource(job, "the cluster", read, |cluster| {
            match cluster.status {
                ClusterStatus::Active => return Ok(Some(cluster)),
                ClusterStatus::Failed | ClusterStatus::Deleting => {
                    return Err(anyhow!(
                        "the cluster's status is {} {}",
                        cluster.status,
                        cluster.issues.join("; ")
                    )
                    .into());
                }
                _ => job.note(format!("the cluster's status is {}", cluster.status)),
            }
            Ok(None)
        })
        .await
    }
}
