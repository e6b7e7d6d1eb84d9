//! A VPC that keelyard did not create.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow, ensure};
use aws_sdk_ec2::types::VpcCidrBlockStateCode;
use ipnet::Ipv4Net;
use keelyard_cloud::sorted;
use keelyard_engine::Result;
use keelyard_spec::eks::{Eks, Id, Vpc};
use keelyard_spec::{Cluster, Diagnostic, Pool, Spanned, rules};

use super::zones;
use crate::account::Account;
use crate::clients::ec2::filter;
use crate::clients::eks::cluster::LiveCluster;
use crate::errors::WithAction;
use crate::kinds::ec2::kind::{Live, Resource};
use crate::kinds::ec2::security_group::SecurityGroup;
use crate::kinds::ec2::subnet::{State, Subnet};

pub(crate) struct ExistingVpc {
    pub(crate) vpc: String,
    /// The VPC's CIDR blocks. Empty for an existing cluster.
    pub(crate) ranges: Vec<Ipv4Net>,
    /// The zone of each subnet, by its id.
    pub(super) zones: BTreeMap<String, String>,
    /// The control plane's subnets. Empty for an existing cluster.
    pub(crate) control_plane: Vec<String>,
    /// Each pool's subnets, by pool name.
    pub(crate) pools: BTreeMap<String, Vec<String>>,
    /// The subnets for pools that name none of their own, each with whether it is public.
    pub(crate) tiers: Vec<(String, bool)>,
}

fn ids(ids: &[Spanned<Id>]) -> Vec<String> {
    ids.iter().map(ToString::to_string).collect()
}

/// Finds each of `ids` by the filter `key`, and checks that it is in `vpc`.
async fn find_in_vpc<R: Resource>(
    account: &Account,
    key: &str,
    ids: Vec<String>,
    vpc: &str,
    vpc_of: fn(&R::State) -> &str,
) -> Result<Vec<Live<R::State>>> {
    let found = if ids.is_empty() {
        Vec::new()
    } else {
        R::find(account, filter(key, sorted(&ids))).await?
    };
    for id in &ids {
        match found.iter().find(|it| it.id == *id).map(|it| vpc_of(&it.state)) {
            None => return Err(anyhow!("{} has no {id}", account.names.region).into()),
            Some(other) if other != vpc => {
                return Err(anyhow!("{id} is in {other}, but the cluster is in {vpc}").into());
            }
            Some(_) => {}
        }
    }
    Ok(found)
}

impl ExistingVpc {
    pub(super) async fn of(
        account: &Account,
        file: &Cluster,
        eks: &Eks,
        existing: Option<&LiveCluster>,
        ours: Option<&LiveCluster>,
    ) -> Result<Self> {
        let named = eks.vpc.as_ref().map(|vpc| vpc.id.to_string());
        let vpc =
            existing.map(|it| it.vpc.clone()).or(named.clone()).context("the file names no VPC")?;
        if let Some(other) = named.filter(|named| *named != vpc) {
            return Err(anyhow!(
                "the cluster {} is in {vpc}, but `eks.vpc.id` is {other}",
                file.name
            )
            .into());
        }
        let shared = match &eks.vpc {
            Some(vpc) => [ids(&vpc.private_subnets), ids(&vpc.public_subnets)].concat(),
            None => existing.map(|it| it.subnets.clone()).unwrap_or_default(),
        };
        let explicit =
            file.pools.values().flat_map(|pool| &pool.eks.subnets).flat_map(|subnets| ids(subnets));
        let explicit = explicit.chain(eks.vpc.iter().flat_map(|it| ids(&it.control_plane_subnets)));
        let in_use = ours.filter(|it| it.vpc == vpc).map_or(&[][..], |it| &it.subnets);
        let groups = file.pools.values().flat_map(|pool| ids(&pool.eks.template.security_groups));
        let (subnets, _, (zones_of_region, ranges)) = futures::try_join!(
            find_in_vpc::<Subnet>(
                account,
                "subnet-id",
                explicit.chain(shared.clone()).chain(in_use.to_vec()).collect(),
                &vpc,
                |it| { &it.vpc }
            ),
            find_in_vpc::<SecurityGroup>(account, "group-id", groups.collect(), &vpc, |it| &it.vpc),
            async {
                if existing.is_some() {
                    Ok((Vec::new(), Vec::new()))
                } else {
                    futures::try_join!(zones::all(account), ranges(account, &vpc))
                }
            },
        )?;
        let subnets: BTreeMap<_, _> =
            subnets.into_iter().map(|subnet| (subnet.id, subnet.state)).collect();

        let is_public = |id: &String| match &eks.vpc {
            Some(vpc) => ids(&vpc.public_subnets).contains(id),
            None => subnets[id].assigns_public_ips,
        };
        let tiers = shared.iter().map(|id| (id.clone(), is_public(id))).collect();
        let mut pools = BTreeMap::new();
        for (name, pool) in file.pools.iter() {
            let candidates = match (&pool.eks.subnets, &eks.vpc) {
                (Some(explicit), _) => ids(explicit),
                (None, Some(vpc)) => ids(vpc.subnets(*pool.public)),
                (None, None) => shared
                    .iter()
                    .filter(|id| subnets[*id].assigns_public_ips == *pool.public)
                    .cloned()
                    .collect(),
            };
            pools.insert(
                name.to_string(),
                of_pool(pool, candidates, &subnets).with_context(|| format!("pool {name}"))?,
            );
        }
        let control_plane = match &eks.vpc {
            Some(vpc) if existing.is_none() => {
                of_control_plane(vpc, in_use, &subnets, &zones_of_region)?
            }
            _ => Vec::new(),
        };
        let zones = subnets.into_iter().map(|(id, subnet)| (id, subnet.zone)).collect();
        Ok(Self { vpc, ranges, zones, control_plane, pools, tiers })
    }
}

pub(crate) async fn ranges(account: &Account, vpc: &str) -> Result<Vec<Ipv4Net>> {
    let reply = account.ec2.describe_vpcs().filters(filter("vpc-id", [vpc])).send().await;
    let reply = reply.action("ec2:DescribeVpcs")?;
    let blocks = reply.vpcs().iter().flat_map(aws_sdk_ec2::types::Vpc::cidr_block_association_set);
    let current = blocks.filter(|it| {
        it.cidr_block_state().and_then(|it| it.state()) == Some(&VpcCidrBlockStateCode::Associated)
    });
    Ok(current.filter_map(|it| it.cidr_block()?.parse().ok()).collect())
}

fn of_pool(
    pool: &Pool,
    mut ids: Vec<String>,
    subnets: &BTreeMap<String, State>,
) -> anyhow::Result<Vec<String>> {
    let tier = if *pool.public { "public" } else { "private" };
    ensure!(
        !ids.is_empty(),
        "the cluster has no {tier} subnet; change `public`, or name some in `eks.subnets`"
    );
    if let Some(zones) = &pool.zones {
        if let Some(zone) =
            zones.iter().find(|zone| ids.iter().all(|id| subnets[id].zone != **zone))
        {
            anyhow::bail!("none of its {tier} subnets is in {zone}");
        }
        ids.retain(|id| zones.contains(&subnets[id].zone));
    }
    if let Some(id) = ids.iter().find(|id| *pool.public && !subnets[*id].assigns_public_ips) {
        let message = format!(
            "{id} does not auto-assign public IP addresses, so it cannot hold a `public` pool"
        );
        anyhow::bail!(
            Diagnostic::error(rules::PUBLIC_SUBNET_NO_IP, pool.public.span, message)
                .help("turn on `MapPublicIpOnLaunch` for the subnet")
        );
    }
    Ok(ids)
}

fn of_control_plane(
    vpc: &Spanned<Vpc>,
    in_use: &[String],
    subnets: &BTreeMap<String, State>,
    zones_of_region: &[(String, bool)],
) -> anyhow::Result<Vec<String>> {
    let mut ids = ids(vpc.control_plane_subnets());
    let is_one_zone = ids.iter().all(|id| subnets[id].zone == subnets[&ids[0]].zone);
    ids.retain(|id| {
        zones_of_region.iter().any(|(zone, supports_control_plane)| {
            *supports_control_plane && *zone == subnets[id].zone
        })
    });
    let fixed_at_creation: Vec<_> = in_use.iter().map(|id| subnets[id].zone.as_str()).collect();
    ids.retain(|id| {
        fixed_at_creation.is_empty() || fixed_at_creation.contains(&subnets[id].zone.as_str())
    });
    let zones: BTreeSet<_> = ids.iter().map(|id| subnets[id].zone.as_str()).collect();
    zones::require_same_zones(
        &fixed_at_creation,
        fixed_at_creation.iter().all(|zone| zones.contains(zone)),
    )?;
    let found = if zones.is_empty() {
        "none".to_owned()
    } else {
        format!("only {}", Vec::from_iter(zones.clone()).concat())
    };
    let rule = if is_one_zone { rules::SINGLE_AZ } else { rules::UNSUPPORTED_AZ };
    let message = format!(
        "the control plane needs subnets in two zones that EKS supports, and these have {found}"
    );
    ensure!(
        zones.len() >= 2,
        Diagnostic::error(rule, vpc.span, message).help("name a subnet in another zone")
    );
    Ok(sorted(ids))
}
