//! The VPC: its layout if keelyard has created it, and otherwise the ids of its subnets.

use aws_sdk_ec2::types::RouteTable;
use ipnet::Ipv4Net;
use keelyard_cloud::{sorted, unless_empty};
use keelyard_engine::Result;
use keelyard_spec::eks::{Eks, Zones};
use keelyard_spec::is_private;
use serde_json::{Value, json};

use super::{Claim, Importer};
use crate::account::Account;
use crate::clients::ec2::{filter, owned_by};
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::ec2::elastic_ip::ElasticIp;
use crate::kinds::ec2::kind::Resource;
use crate::kinds::ec2::subnet::{LiveSubnet, Subnet};
use crate::lookup::{routes, vpc_ranges};

pub(super) struct Network {
    /// The VPC's CIDR blocks, of which the first is the primary one.
    pub(super) ranges: Vec<Ipv4Net>,
    subnets: Vec<LiveSubnet>,
    tables: Vec<RouteTable>,
    /// How many NAT gateways keelyard has created.
    nat_gateways: usize,
}

impl Network {
    pub(super) async fn read(account: &Account, vpc: &str) -> Result<Self> {
        let (ranges, subnets, tables, elastic_ips) = futures::try_join!(
            vpc_ranges(account, vpc),
            Subnet::find(account, filter("vpc-id", [vpc])),
            routes::tables(account, vpc),
            ElasticIp::find(account, owned_by(&account.names)),
        )?;
        Ok(Self { ranges, subnets, tables, nat_gateways: elastic_ips.len() })
    }

    fn is_public(&self, subnet: &LiveSubnet) -> bool {
        let gateway = routes::default_gateway(&self.tables, &subnet.id);
        gateway.map_or(subnet.state.assigns_public_ips, |it| it.starts_with("igw-"))
    }
}

impl Importer<'_> {
    pub(super) fn network(&self) -> Value {
        let (cluster, network) = (&self.live.cluster, &self.live.network);
        let range = network.ranges.first().copied().unwrap_or(Eks::DEFAULT_RANGE);
        let services = cluster.services.as_ref().and_then(|it| it.parse::<Ipv4Net>().ok());
        let services = services.filter(|it| {
            self.scope.claim != Claim::AddsTo
                && is_private(*it)
                && *it != Eks::default_service_range(range)
        });
        if !self.owns_vpc() {
            return json!({"eks": {"vpc": self.named_vpc()}, "network": {"services": services}});
        }
        let zones = sorted(self.tier(true).iter().map(|it| &it.state.zone));
        let nat = match network.nat_gateways {
            0 => Some("none"),
            1 => None,
            _ => Some("per-zone"),
        };
        json!({
            // The existing subnets decide which zones a count stands for.
            "eks": {"zones": (zones.len() != Zones::DEFAULT.count()).then_some(zones), "nat": nat},
            "network": {"nodes": (range != Eks::DEFAULT_RANGE).then_some(range), "services": services},
        })
    }

    fn owns_vpc(&self) -> bool {
        self.live.network.subnets.iter().any(|it| self.scope.owns(&it.tags))
    }

    fn named_vpc(&self) -> Value {
        let [private, public] =
            [false, true].map(|is_public| sorted(self.tier(is_public).iter().map(|it| &it.id)));
        let (cluster, usual) =
            (&self.live.cluster, if private.is_empty() { &public } else { &private });
        let is_usual = self.scope.claim == Claim::AddsTo
            || cluster.subnets.iter().all(|it| usual.contains(it));
        json!({
            "id": cluster.vpc,
            "privateSubnets": unless_empty(private),
            "publicSubnets": unless_empty(public),
            "controlPlaneSubnets": (!is_usual).then_some(&cluster.subnets),
        })
    }

    /// The subnets for the pools that are `public`, or for those that are not. In someone else's
    /// VPC, these are the subnets that have nodes, or else those of the control plane.
    fn tier(&self, is_public: bool) -> Vec<&LiveSubnet> {
        let network = &self.live.network;
        let among = |is_wanted: &dyn Fn(&LiveSubnet) -> bool| {
            let all = network.subnets.iter();
            all.filter(|it| network.is_public(it) == is_public && is_wanted(it)).collect::<Vec<_>>()
        };
        if self.owns_vpc() {
            return among(&|it| self.scope.owns(&it.tags));
        }
        let has_nodes = |it: &LiveSubnet| {
            self.live.pools.iter().any(|pool| pool.group.subnets.contains(&it.id))
        };
        let has_control_plane = |it: &LiveSubnet| self.live.cluster.subnets.contains(&it.id);
        let has_route =
            |it: &LiveSubnet| routes::default_gateway(&network.tables, &it.id).is_some();
        let in_use = among(&|it| has_nodes(it) || has_control_plane(it) && has_route(it));
        if in_use.is_empty() { among(&has_control_plane) } else { in_use }
    }

    /// The settings that put a pool in the subnets of `group`.
    pub(super) fn placement(&self, group: &NodeGroup) -> Value {
        let network = &self.live.network;
        let own: Vec<_> =
            network.subnets.iter().filter(|it| group.subnets.contains(&it.id)).collect();
        let is_public = own.iter().all(|it| network.is_public(it) && it.state.assigns_public_ips);
        let (tier, zones) = (self.tier(is_public), sorted(own.iter().map(|it| &it.state.zone)));
        let in_zones = tier.iter().filter(|it| zones.contains(&it.state.zone)).map(|it| &it.id);
        if sorted(in_zones) != group.subnets {
            return json!({"public": is_public, "eks": {"subnets": group.subnets}});
        }
        json!({"public": is_public, "zones": (own.len() < tier.len()).then_some(zones)})
    }
}
