//! `GuardDuty` puts an endpoint into a VPC that has nodes, and its interfaces hold the subnets.

use anyhow::anyhow;
use aws_sdk_ec2::types::{Filter, UnsuccessfulItem, VpcEndpoint};
use keelyard_engine::{Job, Result};

use super::Piece;
use super::requests::filter;
use super::security_group::SecurityGroup;
use crate::account::Account;
use crate::errors::Named;

const MARK: &str = "GuardDutyManaged";

async fn endpoints(account: &Account, mut filters: Vec<Filter>) -> Result<Vec<VpcEndpoint>> {
    filters.push(filter(format!("tag:{MARK}"), ["true"]));
    let pages = account.ec2.describe_vpc_endpoints().set_filters(Some(filters)).into_paginator();
    Ok(pages.items().send().try_collect().await.of("ec2:DescribeVpcEndpoints")?)
}

/// Removes the endpoint and its security group.
pub(crate) async fn remove(account: &Account, vpc: &str, job: &Job<'_>) -> Result<()> {
    let all = endpoints(account, vec![filter("vpc-id", [vpc])]).await?;
    for id in all.into_iter().filter_map(|it| it.vpc_endpoint_id) {
        job.note(format!("deleting {id}"));
        let request = account.ec2.delete_vpc_endpoints().vpc_endpoint_ids(&id);
        let reply = request.send().await.of("ec2:DeleteVpcEndpoints")?;
        let mut errors = reply.unsuccessful().iter().filter_map(UnsuccessfulItem::error);
        if let Some(error) = errors.find(|it| !it.code().unwrap_or_default().contains("NotFound")) {
            return Err(
                anyhow!("EC2 has kept {id}: {}", error.message().unwrap_or_default()).into()
            );
        }
    }
    for group in SecurityGroup::find(account, filter("vpc-id", [vpc])).await? {
        if group.tags.contains_key(MARK) {
            SecurityGroup::remove(account, &group, job).await?;
        }
    }
    Ok(())
}

/// Takes the endpoint out of one subnet. It goes on serving the rest.
pub(super) async fn vacate(account: &Account, vpc: &str, subnet: &String) -> Result<()> {
    let filters = vec![filter("vpc-id", [vpc]), filter("vpc-endpoint-state", ["available"])];
    for endpoint in endpoints(account, filters).await? {
        if endpoint.subnet_ids().contains(subnet) {
            let request =
                account.ec2.modify_vpc_endpoint().set_vpc_endpoint_id(endpoint.vpc_endpoint_id);
            request.remove_subnet_ids(subnet).send().await.of("ec2:ModifyVpcEndpoint")?;
        }
    }
    Ok(())
}
