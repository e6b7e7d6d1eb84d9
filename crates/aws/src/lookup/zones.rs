//! Chooses the Availability Zones and the subnet CIDR blocks of a VPC that keelyard creates.
//! Existing subnets stay where they are.

use anyhow::{Context, anyhow, ensure};
use aws_sdk_ec2::types::AvailabilityZone;
use ipnet::Ipv4Net;
use keelyard_cloud::sorted;
use keelyard_engine::Result;
use keelyard_spec::eks::{Eks, Nat, Zones};
use keelyard_spec::{Cluster, Diagnostic, overlap, rules};

use crate::account::Account;
use crate::clients::ec2::owned_by;
use crate::clients::eks::cluster::LiveCluster;
use crate::errors::WithAction;
use crate::kinds::ec2::elastic_ip::ElasticIp;
use crate::kinds::ec2::kind::Resource;
use crate::kinds::ec2::subnet::Subnet;

/// The zones in which EKS cannot run a control plane. They are listed by id, because each account
/// maps zone names differently:
/// <https://docs.aws.amazon.com/eks/latest/userguide/network-reqs.html>
const WITHOUT_CONTROL_PLANE: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];
const SMALLEST_SUBNET: u8 = 28;

pub(crate) struct VpcLayout {
    pub(crate) range: Ipv4Net,
    pub(crate) zones: Vec<Zone>,
    /// The ids of the subnets in zones that the file has dropped.
    pub(super) dropped_subnets: Vec<String>,
    /// The ids of the private subnets, if the file removes their last NAT gateway.
    pub(super) subnets_losing_nat: Vec<String>,
}

pub(crate) struct Zone {
    pub(crate) name: String,
    pub(crate) private: Ipv4Net,
    pub(crate) public: Ipv4Net,
    pub(crate) has_control_plane: bool,
    pub(crate) has_nat: bool,
}

impl Zone {
    /// The name of a zone's NAT gateway, and of its Elastic IP.
    pub(crate) fn nat(name: &str) -> String {
        format!("nat-{name}")
    }
}

/// The region's Availability Zones, each with whether EKS can run a control plane there. Local and
/// Wavelength Zones are left out.
pub(super) async fn all(account: &Account) -> Result<Vec<(String, bool)>> {
    let reply = account
        .ec2
        .describe_availability_zones()
        .send()
        .await
        .action("ec2:DescribeAvailabilityZones")?;
    let is_ordinary =
        |zone: &&AvailabilityZone| zone.zone_type().is_none_or(|it| it == "availability-zone");
    let zones = reply.availability_zones().iter().filter(is_ordinary).filter_map(|zone| {
        Some((
            zone.zone_name.clone()?,
            zone.zone_id().is_none_or(|id| !WITHOUT_CONTROL_PLANE.contains(&id)),
        ))
    });
    Ok(zones.collect())
}

impl VpcLayout {
    pub(super) async fn of(
        account: &Account,
        file: &Cluster,
        eks: &Eks,
        cluster: Option<&LiveCluster>,
        pools_lacking_types_in: impl Fn(&str) -> usize,
    ) -> Result<Self> {
        let ours = || owned_by(&account.names);
        let (region, subnets, elastic_ips) = futures::try_join!(
            all(account),
            Subnet::find(account, ours()),
            ElasticIp::find(account, ours())
        )?;
        let of_control_plane = subnets
            .iter()
            .filter(|it| cluster.is_some_and(|cluster| cluster.subnets.contains(&it.id)));
        let fixed_at_creation: Vec<_> = of_control_plane.map(|it| it.state.zone.as_str()).collect();
        let is_in_use = |zone: &str| subnets.iter().any(|it| it.state.zone == zone);
        let chosen =
            choose(file, eks, &region, &fixed_at_creation, is_in_use, pools_lacking_types_in)?;
        let is_chosen = |zone: &str| chosen.iter().any(|(name, _)| name == zone);
        require_same_zones(
            &fixed_at_creation,
            fixed_at_creation.iter().all(|zone| is_chosen(zone)),
        )?;
        let dropped_subnets = subnets
            .iter()
            .filter(|it| !is_chosen(&it.state.zone))
            .map(|it| it.id.clone())
            .collect();
        let loses_nat = eks.nat() == Nat::None && !elastic_ips.is_empty();
        let subnets_losing_nat = subnets
            .iter()
            .filter(|it| loses_nat && it.name() == Subnet::name(&it.state.zone, false))
            .map(|it| it.id.clone())
            .collect();
        let has_elastic_ip = |zone: &str| elastic_ips.iter().any(|it| it.name() == Zone::nat(zone));
        let single_nat = chosen
            .iter()
            .min_by_key(|(zone, _)| !has_elastic_ip(zone))
            .map(|(zone, _)| zone.clone());

        let range =
            file.network.as_ref().and_then(|it| it.nodes).map_or(Eks::DEFAULT_RANGE, |it| it.value);
        let largest = range.prefix_len() + Eks::subnet_bits(chosen.len());
        let mut taken: Vec<_> = subnets.iter().filter_map(|subnet| subnet.state.range).collect();
        let mut range_of = |zone: &str, is_public| {
            let live = subnets
                .iter()
                .find(|it| it.name() == Subnet::name(zone, is_public))
                .and_then(|it| it.state.range);
            let mut parts = (largest..=SMALLEST_SUBNET)
                .filter_map(|prefix| range.subnets(prefix).ok())
                .flatten();
            let part = live
                .or_else(|| parts.find(|part| taken.iter().all(|other| !overlap(*part, *other))));
            taken.extend(part);
            part.with_context(|| {
                format!("the VPC CIDR {range} has no room left for subnets in {zone}")
            })
        };
        let zones = chosen.into_iter().map(|(name, has_control_plane)| {
            Ok(Zone {
                private: range_of(&name, false)?,
                public: range_of(&name, true)?,
                has_nat: match eks.nat() {
                    Nat::Single => single_nat.as_ref() == Some(&name),
                    Nat::PerZone => true,
                    Nat::None => false,
                },
                has_control_plane,
                name,
            })
        });
        Ok(Self {
            range,
            dropped_subnets,
            subnets_losing_nat,
            zones: zones.collect::<Result<_>>()?,
        })
    }
}

pub(super) fn require_same_zones(zones: &[&str], has_them_all: bool) -> anyhow::Result<()> {
    let zones = sorted(zones.iter().copied()).join(", ");
    ensure!(
        has_them_all,
        "EKS keeps a control plane in the zones that it was created in, so the file must keep {zones}"
    );
    Ok(())
}

/// The zones to use, sorted by name, each with whether EKS can run a control plane there.
fn choose(
    file: &Cluster,
    eks: &Eks,
    region: &[(String, bool)],
    fixed_at_creation: &[&str],
    is_in_use: impl Fn(&str) -> bool,
    pools_lacking_types_in: impl Fn(&str) -> usize,
) -> anyhow::Result<Vec<(String, bool)>> {
    let names = |zones: &[(String, bool)]| {
        zones.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    };
    let of_pools = || {
        file.pools.iter().flat_map(|(name, pool)| {
            pool.zones.iter().flat_map(|it| it.iter()).map(move |zone| (name, zone))
        })
    };
    let mut chosen = match eks.zones.as_deref().unwrap_or(&Zones::DEFAULT) {
        Zones::Named(wanted) => {
            let find = |name: &str| region.iter().find(|(it, _)| it == name).cloned();
            let zones = wanted.iter().map(|name| {
                find(name).ok_or_else(|| {
                    anyhow!("{} has no zone {name}; it has {}", eks.region, names(region))
                })
            });
            zones.collect::<anyhow::Result<_>>()?
        }
        count @ Zones::Count(_) => {
            let mut usable: Vec<_> = region
                .iter()
                .filter(|(name, supports_control_plane)| *supports_control_plane || is_in_use(name))
                .cloned()
                .collect();
            usable.sort_by_cached_key(|(name, _)| {
                (
                    !fixed_at_creation.contains(&name.as_str()),
                    !is_in_use(name),
                    of_pools().all(|(_, zone)| zone != name),
                    pools_lacking_types_in(name),
                    name.clone(),
                )
            });
            ensure!(
                usable.len() >= count.count(),
                "EKS can use only these zones of {}: {}; lower `zones`",
                eks.region,
                names(&usable)
            );
            usable.truncate(count.count());
            usable
        }
    };
    chosen.sort_unstable();
    let unsupported: Vec<_> = chosen
        .iter()
        .filter(|(_, supports_control_plane)| !supports_control_plane)
        .cloned()
        .collect();
    let message = format!(
        "EKS cannot run a control plane in {}, and needs two zones in which it can",
        names(&unsupported)
    );
    let span = eks.zones.as_ref().map_or(eks.region.span, |it| it.span);
    ensure!(
        chosen.len() - unsupported.len() >= 2,
        Diagnostic::error(rules::UNSUPPORTED_AZ, span, message).help("name another zone")
    );
    if let Some((pool, zone)) =
        of_pools().find(|(_, zone)| chosen.iter().all(|(name, _)| name != *zone))
    {
        anyhow::bail!(
            "pool {pool}: the cluster is in {}, and not in {zone}; name its zones in `eks.zones`",
            names(&chosen)
        );
    }
    Ok(chosen)
}
