//! The clusters that keelyard has created in a region, for `keelyard list`.

use aws_config::SdkConfig;
use keelyard_cloud::sorted;
use keelyard_cloud::tags::OWNER;
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Result, retry_read};
use keelyard_facts::Date;
use keelyard_target::ClusterSummary;

use crate::access::Access;
use crate::account::Account;
use crate::clients::ec2::owned_by;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::NodeGroup;
use crate::discovery;
use crate::kinds::ec2::elastic_ip::ElasticIp;
use crate::kinds::ec2::kind::Resource;
use crate::kinds::ec2::nat_gateway::NatGateway;
use crate::kinds::pool;
use crate::names::Names;

pub async fn clusters(regions: &[Access], today: Date) -> anyhow::Result<Vec<ClusterSummary>> {
    // The first may ask for an MFA code, whose session the others then use.
    let mut each = Vec::new();
    for access in regions {
        each.push(in_region(access, Box::pin(access.config()).await?, today));
    }
    Ok(futures::future::try_join_all(each).await?.concat())
}

async fn in_region(
    access: &Access,
    config: SdkConfig,
    today: Date,
) -> anyhow::Result<Vec<ClusterSummary>> {
    let account = |cluster: &str, owner: &str| {
        Account::new(Names::of_live(cluster, &access.region, owner), config.clone(), today)
    };
    retry_read(async || {
        let owned = discovery::owned_clusters(&account("", "").eks).await?;
        let each = owned.iter().map(|(name, owner)| Box::pin(summary(name, owner, &account)));
        Ok(read_concurrently(each).await?.into_iter().flatten().collect())
    })
    .await
}

async fn summary(
    name: &str,
    owner: &str,
    account_of: impl Fn(&str, &str) -> Account,
) -> Result<Option<ClusterSummary>> {
    let account = &account_of(name, owner);
    let (cluster, groups, gateways, addresses) = futures::try_join!(
        LiveCluster::read(account),
        NodeGroup::all(account),
        NatGateway::find(account, owned_by(&account.names)),
        ElasticIp::find(account, owned_by(&account.names)),
    )?;
    let Some(cluster) = cluster else { return Ok(None) };
    let prices = &account.prices;
    let mut charges = prices.control_plane(cluster.minor);
    charges.extend(gateways.iter().filter_map(|_| NatGateway::charge(prices)));
    charges.extend(addresses.iter().filter_map(|_| ElasticIp::charge(prices)));
    // Each stack has its own owner.
    for owner in sorted(groups.iter().filter_map(|it| it.tags.get(OWNER))) {
        let pools = pool::all(&account_of(name, &owner), &[]).await?;
        charges.extend(pools.iter().flat_map(|it| pool::charges_of(&it.observed, prices)));
    }
    Ok(Some(ClusterSummary {
        local: None,
        name: name.to_owned(),
        location: account.names.region.to_string(),
        kubernetes: format!("1.{}", cluster.minor),
        nodes: groups.iter().map(|it| it.size).sum(),
        charges,
    }))
}
