//! Checks the routes and the subnet tags of a VPC that keelyard did not create.

use aws_sdk_ec2::types::RouteTable;
use ipnet::Ipv4Net;
use keelyard_engine::Result;
use keelyard_spec::addons::LoadBalancerKind;
use keelyard_spec::eks::Eks;
use keelyard_spec::{Cluster, Diagnostic, Span, overlap, rules};

use super::existing_vpc::ExistingVpc;
use crate::account::Account;
use crate::clients::ec2::filter;
use crate::errors::WithAction;
use crate::kinds::ec2::kind::{Live, Resource};
use crate::kinds::ec2::route_table::associations;
use crate::kinds::ec2::subnet::{State, Subnet};

struct Vpc<'a> {
    id: &'a str,
    span: Span,
    tables: Vec<RouteTable>,
    subnets: Vec<Live<State>>,
}

/// `is_new` is whether the cluster is yet to be created.
pub(super) async fn findings(
    account: &Account,
    file: &Cluster,
    eks: &Eks,
    existing: &ExistingVpc,
    is_new: bool,
) -> Result<Vec<Diagnostic>> {
    let subnets = Subnet::find(account, filter("vpc-id", [&existing.vpc]));
    let (tables, subnets) = futures::try_join!(tables(account, &existing.vpc), subnets)?;
    let vpc = Vpc {
        id: &existing.vpc,
        span: eks.vpc.as_ref().map_or(eks.existing.span, |it| it.span),
        tables,
        subnets,
    };
    let mut found = vpc.internet_routes(file, existing);
    found.extend(vpc.load_balancer_tags(file));
    found.extend(vpc.service_cidr_overlap(file).filter(|_| is_new));
    Ok(found)
}

pub(crate) async fn tables(account: &Account, vpc: &str) -> Result<Vec<RouteTable>> {
    let request = account.ec2.describe_route_tables().filters(filter("vpc-id", [vpc]));
    let tables = request.into_paginator().items().send().try_collect().await;
    Ok(tables.action("ec2:DescribeRouteTables")?)
}

/// The gateway id of the subnet's default route, or a placeholder if the route has another kind of
/// target.
pub(crate) fn default_gateway<'a>(tables: &'a [RouteTable], subnet: &str) -> Option<&'a str> {
    let with = |is_it: &dyn Fn(Option<&str>, bool) -> bool| {
        tables.iter().find(|table| {
            associations(table).any(|it| is_it(it.subnet_id(), it.main == Some(true)))
        })
    };
    let table = with(&|id, _| id == Some(subnet)).or_else(|| with(&|_, is_main| is_main))?;
    let route =
        table.routes().iter().find(|it| it.destination_cidr_block() == Some("0.0.0.0/0"))?;
    Some(route.gateway_id().unwrap_or("another"))
}

impl Vpc<'_> {
    fn internet_routes(&self, file: &Cluster, existing: &ExistingVpc) -> Vec<Diagnostic> {
        let each = file.pools.iter().filter_map(|(name, pool)| {
            let subnets = self.subnets.iter().filter(|it| existing.pools[name.as_str()].contains(&it.id));
            subnets.into_iter().find_map(|Live { id, state, .. }| match default_gateway(&self.tables, id) {
                None => Some(
                    Diagnostic::warning(rules::PRIVATE_NODES_NO_NAT, name.span, format!("{id} has no route to the internet"))
                        .help("add a NAT gateway, unless VPC endpoints and a registry mirror serve all that nodes need"),
                ),
                // The user's launch template may ask for a public IP address itself.
                Some(default_gateway) if default_gateway.starts_with("igw-") && !state.assigns_public_ips && pool.eks.launch_template.is_none() => Some(
                    Diagnostic::error(rules::PUBLIC_SUBNET_NO_IP, name.span, format!("{id} routes to the internet gateway {default_gateway}, but does not auto-assign public IP addresses"))
                        .help("turn on `MapPublicIpOnLaunch` for the subnet, or use a subnet that routes to a NAT gateway"),
                ),
                Some(_) => None,
            })
        });
        each.collect()
    }

    fn load_balancer_tags(&self, file: &Cluster) -> Vec<Diagnostic> {
        let schemes = [
            (LoadBalancerKind::Public, "kubernetes.io/role/elb"),
            (LoadBalancerKind::Internal, "kubernetes.io/role/internal-elb"),
        ];
        let missing = schemes.into_iter().filter(|(scheme, tag)| {
            file.addons.exposures().any(|it| it.kind() == *scheme)
                && self.subnets.iter().all(|subnet| !subnet.tags.contains_key(*tag))
        });
        let finding = |(_, tag)| {
            Diagnostic::warning(
                rules::LB_SUBNET_TAGS,
                self.span,
                format!(
                    "an add-on has a load balancer, and no subnet of {} has the tag `{tag}`",
                    self.id
                ),
            )
            .help("set that tag to `1` on one subnet in each zone")
        };
        missing.map(finding).collect()
    }

    fn service_cidr_overlap(&self, file: &Cluster) -> Option<Diagnostic> {
        let routes = self.tables.iter().flat_map(RouteTable::routes).filter_map(|route| {
            let range: Ipv4Net = route.destination_cidr_block()?.parse().ok()?;
            (range.prefix_len() > 0).then_some((range, route.gateway_id() == Some("local")))
        });
        let routes: Vec<_> = routes.collect();
        let stated = file.network.as_ref().and_then(|it| it.services);
        let implied = || {
            routes
                .iter()
                .find(|(_, is_local)| *is_local)
                .map(|(cidr, _)| Eks::default_service_range(*cidr))
        };
        let services = stated.map(|it| *it).or_else(implied)?;
        let (other, is_local) = routes
            .iter()
            .filter(|(range, _)| overlap(*range, services))
            .max_by_key(|(_, is_local)| is_local)?;
        let message = format!(
            "{} has a route to {other}, which overlaps the Service CIDR {services}",
            self.id
        );
        let found = match (stated, is_local) {
            (Some(stated), true) => {
                Diagnostic::error(rules::SERVICE_CIDR_RANGE, stated.span, message)
            }
            (Some(stated), false) => Diagnostic::warning(rules::CIDR_OVERLAP, stated.span, message),
            (None, _) => Diagnostic::warning(rules::DEFAULT_SERVICE_CIDR_CLASH, self.span, message),
        };
        Some(found.help("set `network.services` to a range that you use nowhere else"))
    }
}
