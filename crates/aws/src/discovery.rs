//! Finds the account that the credentials belong to, the other clusters in it, and evidence of
//! Agones.

use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_cloud::tags::OWNER;
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use keelyard_spec::eks::AccountId;
use keelyard_target::{Location, RunContext};

use crate::account::{Account, Caller};
use crate::clients::ec2::owned_by;
use crate::clients::eks::node_group::NodeGroup;
use crate::errors::{IfFound, WithAction};
use crate::kinds::ec2::kind::Resource;
use crate::kinds::ec2::rule::Rule;
use crate::kinds::ec2::security_group::SecurityGroup;

/// Fails if `expected` is set and the credentials belong to another account.
pub(crate) async fn run_context(
    account: &Account,
    expected: Option<&AccountId>,
) -> Result<RunContext> {
    let Caller { account: id, arn: caller } = account.caller().await?;
    if let Some(expected) = expected.map(AccountId::as_str).filter(|it| it != id) {
        return Err(anyhow!(
            "`eks.account` is {expected}, but these credentials are for account {id} ({caller}); nothing was changed"
        )
        .into());
    }
    let location = Location::Eks { account: id.clone(), region: account.names.region.to_string() };
    Ok(RunContext { location, caller: Some(caller.clone()) })
}

/// The owner of each cluster that keelyard has created in the region, by the cluster's name.
pub(crate) async fn owned_clusters(eks: &aws_sdk_eks::Client) -> Result<BTreeMap<String, String>> {
    let pages = eks.list_clusters().into_paginator();
    let names = pages.items().send().try_collect().await.action("eks:ListClusters")?;
    let reads = names.into_iter().map(async |name| {
        let reply = eks.describe_cluster().name(&name).send().await;
        let cluster = reply.action("eks:DescribeCluster").if_found()?.and_then(|it| it.cluster);
        Ok(cluster.and_then(|it| it.tags?.remove(OWNER)).map(|owner| (name, owner)))
    });
    Ok(read_concurrently(reads).await?.into_iter().flatten().collect())
}

pub(crate) async fn evidence_of_agones(account: &Account) -> Result<Option<String>> {
    let (groups, security_groups) = futures::try_join!(
        NodeGroup::all(account),
        SecurityGroup::find(account, owned_by(&account.names))
    )?;
    for group in &groups {
        if let Some(sign) = group.evidence_of_agones(account).await? {
            return Ok(Some(format!("the node group {} {sign}", group.name)));
        }
    }
    let open =
        security_groups.iter().find(|it| it.state.ingress.iter().any(Rule::opens_game_ports));
    Ok(open
        .map(|it| format!("the security group {} opens Agones's default game server ports", it.id)))
}
