//! The VPC. Each zone has a public and a private subnet. Each subnet has a route to the internet,
//! except the private subnets of a VPC without a NAT gateway.

use std::rc::Rc;

use ipnet::Ipv4Net;
use keelyard_engine::{Graph, Ref, Registered, ResourceId};
use keelyard_spec::Pool;

use crate::account::Account;
use crate::kinds::ec2::elastic_ip::ElasticIp;
use crate::kinds::ec2::internet_gateway::InternetGateway;
use crate::kinds::ec2::kind::Ec2;
use crate::kinds::ec2::nat_gateway::NatGateway;
use crate::kinds::ec2::route_table::{RouteTable, RouteTarget};
use crate::kinds::ec2::subnet::{LiveSubnet, Subnet};
use crate::kinds::ec2::vpc::{LiveVpc, Vpc};
use crate::kinds::link::Link;
use crate::lookup::{ExistingVpc, VpcLayout, Zone};
use crate::status;
use crate::tags::Tags;
use keelyard_spec::outputs::EKS_NETWORK;
use keelyard_target::ResourceOutputs;

pub(super) struct NetworkKinds {
    vpcs: Registered<Ec2<Vpc>>,
    gateways: Registered<Ec2<InternetGateway>>,
    subnets: Registered<Ec2<Subnet>>,
    elastic_ips: Registered<Ec2<ElasticIp>>,
    nats: Registered<Ec2<NatGateway>>,
    tables: Registered<Ec2<RouteTable>>,
}

/// The network that the cluster and its pools are in.
pub(super) enum ClusterNetwork<'a> {
    Managed(ManagedVpc<'a>),
    Existing(&'a ExistingVpc),
}

pub(super) struct ManagedVpc<'a> {
    vpc: Ref<Ec2<Vpc>>,
    range: Ipv4Net,
    subnets: Vec<RoutedSubnet<'a>>,
    elastic_ips: Vec<Ref<Ec2<ElasticIp>>>,
}

struct RoutedSubnet<'a> {
    zone: &'a Zone,
    is_public: bool,
    subnet: Ref<Ec2<Subnet>>,
    /// `None` if the subnet uses the main route table, which reaches only the VPC.
    table: Option<ResourceId>,
}

impl NetworkKinds {
    pub(super) fn register(graph: &mut Graph, account: &Rc<Account>, tags: &Tags) -> Self {
        Self {
            vpcs: graph.register(Ec2::new(account, tags)),
            gateways: graph.register(Ec2::new(account, tags)),
            subnets: graph.register(Ec2::new(account, tags)),
            elastic_ips: graph.register(Ec2::new(account, tags)),
            nats: graph.register(Ec2::new(account, tags)),
            tables: graph.register(Ec2::new(account, tags)),
        }
    }

    pub(super) fn add<'a>(
        &self,
        graph: &mut Graph,
        name: &str,
        VpcLayout { range, zones, .. }: &'a VpcLayout,
    ) -> ManagedVpc<'a> {
        let vpc = graph.add(&self.vpcs, name, Vpc { range: *range }, []);
        let gateway = graph.add(&self.gateways, name, InternetGateway { vpc }, [vpc.id()]);
        let [private, public] = [false, true].map(|is_public| {
            let subnets = zones.iter().map(|zone| {
                let range = if is_public { zone.public } else { zone.private };
                let subnet = Subnet { vpc, zone: zone.name.clone(), range, is_public };
                graph.add(&self.subnets, Subnet::name(&zone.name, is_public), subnet, [vpc.id()])
            });
            subnets.collect::<Vec<_>>()
        });
        let mut elastic_ips = Vec::new();
        let nats = zones.iter().zip(&public).map(|(zone, &subnet)| {
            zone.has_nat.then(|| {
                let elastic_ip = graph.add(&self.elastic_ips, Zone::nat(&zone.name), ElasticIp, []);
                elastic_ips.push(elastic_ip);
                graph.add(
                    &self.nats,
                    Zone::nat(&zone.name),
                    NatGateway { subnet, elastic_ip },
                    [subnet.id(), elastic_ip.id(), gateway.id()],
                )
            })
        });
        let nats: Vec<_> = nats.collect();
        let shared = nats.iter().flatten().next().copied();

        let mut table = |name: String, default_route, subnets| {
            let table = RouteTable { vpc, default_route, subnets };
            let needs = table.needs();
            graph.add(&self.tables, name, table, needs).id()
        };
        let public_table =
            table("public".to_owned(), RouteTarget::InternetGateway(gateway), public.clone());
        let mut subnets = Vec::new();
        // Each zone has its own route table even with one NAT gateway, so that adding gateways only
        // changes routes. With no gateway the tables are deleted, and not just their routes: that
        // happens only after the last private nodes have been drained.
        for (index, zone) in zones.iter().enumerate() {
            let private_table = nats[index].or(shared).map(|nat| {
                let default_route = RouteTarget::NatGateway(nat);
                table(Subnet::name(&zone.name, false), default_route, vec![private[index]])
            });
            subnets.push(RoutedSubnet {
                zone,
                is_public: false,
                subnet: private[index],
                table: private_table,
            });
            subnets.push(RoutedSubnet {
                zone,
                is_public: true,
                subnet: public[index],
                table: Some(public_table),
            });
        }
        ManagedVpc { vpc, range: *range, subnets, elastic_ips }
    }
}

impl ClusterNetwork<'_> {
    pub(super) fn vpc(&self) -> Link<LiveVpc> {
        match self {
            Self::Managed(network) => Link::to(network.vpc),
            Self::Existing(network) => Link::Existing(network.vpc.clone()),
        }
    }

    pub(super) fn add_outputs(&self, outputs: &mut ResourceOutputs) {
        let Self::Managed(ManagedVpc { subnets, elastic_ips, .. }) = self else { return };
        let subnets: Vec<_> = subnets.iter().map(|it| (it.subnet, it.is_public)).collect();
        let elastic_ips = elastic_ips.clone();
        outputs.add_status(EKS_NETWORK, move |inputs| {
            let subnets: Option<Vec<_>> = subnets
                .iter()
                .map(|(it, is_public)| Some((&inputs.get(*it)?.id, *is_public)))
                .collect();
            let elastic_ips: Option<Vec<_>> =
                elastic_ips.iter().map(|it| inputs.get(*it).cloned()).collect();
            Some(status::network_outputs(&subnets?, &elastic_ips?))
        });
    }

    /// The VPC's CIDR blocks.
    pub(super) fn ranges(&self) -> &[Ipv4Net] {
        match self {
            Self::Managed(network) => std::slice::from_ref(&network.range),
            Self::Existing(network) => &network.ranges,
        }
    }

    pub(super) fn control_plane(&self) -> Vec<Link<LiveSubnet>> {
        match self {
            Self::Managed(network) => {
                let subnets =
                    network.subnets.iter().filter(|it| !it.is_public && it.zone.has_control_plane);
                subnets.map(|it| Link::to(it.subnet)).collect()
            }
            Self::Existing(network) => {
                network.control_plane.iter().cloned().map(Link::Existing).collect()
            }
        }
    }

    /// The subnets that `pool` would be in, if `public` were the other way round.
    pub(super) fn other_tier(&self, pool: &Pool) -> Vec<Link<LiveSubnet>> {
        match self {
            _ if pool.eks.subnets.is_some() => Vec::new(),
            Self::Managed(network) => {
                let others = network.subnets.iter().filter(|it| it.is_public != *pool.public);
                others.map(|it| Link::to(it.subnet)).collect()
            }
            Self::Existing(network) => {
                let others =
                    network.tiers.iter().filter(|(_, is_public)| *is_public != *pool.public);
                others.map(|(id, _)| Link::Existing(id.clone())).collect()
            }
        }
    }

    /// A pool's subnets, and the route tables without which its nodes could not join.
    pub(super) fn pool(&self, name: &str, pool: &Pool) -> (Vec<Link<LiveSubnet>>, Vec<ResourceId>) {
        match self {
            Self::Managed(network) => {
                let is_in_zone = |zone: &Zone| {
                    pool.zones.as_ref().is_none_or(|zones| zones.contains(&zone.name))
                };
                let subnets = network
                    .subnets
                    .iter()
                    .filter(|it| it.is_public == *pool.public && is_in_zone(it.zone));
                let tables = subnets.clone().filter_map(|it| it.table).collect();
                (subnets.map(|it| Link::to(it.subnet)).collect(), tables)
            }
            Self::Existing(network) => {
                (network.pools[name].iter().cloned().map(Link::Existing).collect(), Vec::new())
            }
        }
    }
}
