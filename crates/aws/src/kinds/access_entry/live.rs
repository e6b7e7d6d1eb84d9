//! An access entry as EKS describes it.

use std::collections::BTreeMap;

use aws_sdk_eks::types::{AccessEntry, AccessScope, AccessScopeType};
use keelyard_engine::Result;

use super::{Rights, Scope};
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::TagMap;

#[derive(Clone)]
pub(crate) struct LiveEntry {
    pub(super) arn: String,
    pub(crate) principal: String,
    pub(super) username: Option<String>,
    pub(crate) is_for_nodes: bool,
    pub(crate) tags: TagMap,
    pub(crate) rights: Rights,
}

impl LiveEntry {
    pub(super) fn new(entry: Option<AccessEntry>) -> Result<Self> {
        let entry = required(entry, "access entry")?;
        let groups = entry.kubernetes_groups.into_iter().flatten().collect();
        Ok(Self {
            arn: required(entry.access_entry_arn, "ARN")?,
            principal: required(entry.principal_arn, "principal")?,
            username: entry.username,
            is_for_nodes: entry.r#type.is_some_and(|it| it != "STANDARD"),
            tags: entry.tags.into_iter().flatten().collect(),
            rights: Rights { policies: BTreeMap::new(), groups },
        })
    }

    /// Reads the entry without its policies.
    pub(crate) async fn read(account: &Account, principal: &str) -> Result<Option<Self>> {
        let request = account.eks.describe_access_entry().cluster_name(&account.names.cluster);
        let reply = request.principal_arn(principal).send().await;
        let reply = reply.action("eks:DescribeAccessEntry").if_found()?;
        reply.map(|it| Self::new(it.access_entry)).transpose()
    }

    pub(crate) async fn policies(
        account: &Account,
        principal: &str,
    ) -> Result<BTreeMap<String, Scope>> {
        let request = (account.eks.list_associated_access_policies())
            .cluster_name(&account.names.cluster)
            .principal_arn(principal);
        let all = request.into_paginator().items().send().try_collect().await;
        let all = all.action("eks:ListAssociatedAccessPolicies").if_found()?.unwrap_or_default();
        let named = all.into_iter().filter_map(|policy| {
            let scope = match policy.access_scope? {
                AccessScope { r#type: Some(AccessScopeType::Cluster), .. } => Scope::Cluster,
                other => Scope::Namespaces(other.namespaces.into_iter().flatten().collect()),
            };
            Some((policy.policy_arn?.rsplit('/').next()?.to_owned(), scope))
        });
        Ok(named.collect())
    }

    pub(crate) async fn principals(account: &Account) -> Result<Vec<String>> {
        let request = account.eks.list_access_entries().cluster_name(&account.names.cluster);
        let all = request.into_paginator().items().send().try_collect().await;
        match all.action("eks:ListAccessEntries").if_found() {
            Ok(principals) => Ok(principals.unwrap_or_default()),
            Err(error) => {
                let cluster = LiveCluster::read(account).await?;
                if cluster.is_some_and(|it| it.has_access_entries()) {
                    Err(error.into())
                } else {
                    Ok(Vec::new())
                }
            }
        }
    }
}
