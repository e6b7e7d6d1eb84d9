//! Reads from AWS what the file leaves open or only names. Nothing here changes anything.

mod dropped_zones;
mod existing_vpc;
mod instance_types;
mod offerings;
mod references;
pub(crate) mod routes;
mod upgrade;
mod zones;

use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_engine::{Ownership, Result};
use keelyard_spec::eks::Eks;
use keelyard_spec::{Cluster, Diagnostic};
use keelyard_target::LiveVersions;

pub(crate) use self::existing_vpc::{ExistingVpc, ranges as vpc_ranges};
pub(crate) use self::instance_types::{InstanceConfig, InstanceTypes};
pub(crate) use self::upgrade::{LatestAmis, latest_amis};
pub(crate) use self::zones::{VpcLayout, Zone};
use crate::account::Account;
use crate::clients::eks::cluster::LiveCluster;
use crate::tags::{has_foreign_origin, ownership};
use crate::user_data;

pub(crate) struct Lookups {
    /// The cluster, if the file says `existing: true`.
    pub(crate) existing: Option<LiveCluster>,
    /// Whether the region has a cluster of this name, whoever owns it.
    pub(crate) has_cluster: bool,
    /// Whether the file describes a whole cluster that something else has created.
    pub(crate) is_adopted: bool,
    pub(crate) is_ipv6: bool,
    pub(crate) network: Network,
    /// Each pool's instance types, AMI type and launch template, by pool name.
    pub(crate) instances: BTreeMap<String, InstanceConfig>,
    /// The reason why a pool cannot be created, by pool name.
    pub(crate) creation_blockers: BTreeMap<String, String>,
    pub(crate) findings: Vec<Diagnostic>,
    /// The running versions, if keelyard owns the cluster and it exists.
    pub(crate) live_versions: Option<LiveVersions>,
    /// The upgrade insights that are not passing, if the file asks for an upgrade.
    pub(crate) insights: Vec<String>,
}

pub(crate) enum Network {
    Managed(VpcLayout),
    Existing(ExistingVpc),
}

impl Lookups {
    pub(crate) async fn of(account: &Account, file: &Cluster, eks: &Eks) -> Result<Self> {
        for (name, pool) in file.pools.iter() {
            user_data::validate(pool, file.cloud_name())
                .map_err(|error| anyhow!("pool {name}: {error:#}"))?;
        }
        let (live, (instances, offerings)) =
            futures::try_join!(LiveCluster::read(account), instance_types::of(account, file))?;
        let (has_cluster, is_ipv6) = (live.is_some(), live.as_ref().is_some_and(|it| it.is_ipv6));
        let is_adopted =
            !*eks.existing && live.as_ref().is_some_and(|it| has_foreign_origin(&it.tags));
        let (existing, ours) = if *eks.existing {
            (Some(existing(account, file, live)?), None)
        } else {
            (None, live.filter(|it| ownership(&account.names, &it.tags) == Ownership::Ours))
        };
        let is_new = !has_cluster;
        let network = async {
            if eks.creates_vpc() {
                let lacking = |zone: &str| {
                    let in_every_zone = file.pools.iter().filter(|(_, pool)| pool.zones.is_none());
                    let configs = in_every_zone.map(|(name, _)| &instances[name.as_str()]);
                    configs.filter_map(|config| offerings.lacking(zone, config)).count()
                };
                let layout = VpcLayout::of(account, file, eks, ours.as_ref(), lacking).await?;
                dropped_zones::require_no_foreign_nodes(account, &layout).await?;
                Ok((Network::Managed(layout), Vec::new()))
            } else {
                let vpc =
                    ExistingVpc::of(account, file, eks, existing.as_ref(), ours.as_ref()).await?;
                let findings = routes::findings(account, file, eks, &vpc, is_new).await?;
                Ok((Network::Existing(vpc), findings))
            }
        };
        let needs_version =
            is_new || ours.as_ref().is_some_and(|it| it.minor < file.kubernetes.minor);
        let version = async {
            if needs_version { upgrade::require_offered(account, file).await } else { Ok(()) }
        };
        let blockers = references::creation_blockers(account, file, eks, &instances);
        let ((network, mut findings), (), mut creation_blockers) =
            futures::try_join!(network, version, blockers)?;
        findings.extend(offerings.warning(eks.region.span));
        for (pool, error) in offerings.errors(file, &network, &instances) {
            // A pool that is running has its nodes already.
            if has_cluster {
                creation_blockers.entry(pool).or_insert(error.to_string());
            } else {
                findings.push(error);
            }
        }
        let (mut oldest_pool, mut insights) = (None, Vec::new());
        if let Some(cluster) = ours.as_ref().filter(|it| it.minor < file.kubernetes.minor) {
            (oldest_pool, insights, ()) = futures::try_join!(
                upgrade::oldest_pool(account, file),
                upgrade::insights(account, cluster.minor),
                upgrade::require_amis(account, file, &instances),
            )?;
        }
        let live_versions = ours.map(|it| LiveVersions { control_plane: it.minor, oldest_pool });
        Ok(Self {
            existing,
            has_cluster,
            is_adopted,
            is_ipv6,
            network,
            instances,
            creation_blockers,
            findings,
            live_versions,
            insights,
        })
    }
}

fn existing(
    account: &Account,
    file: &Cluster,
    cluster: Option<LiveCluster>,
) -> Result<LiveCluster> {
    let (name, region) = (file.cloud_name(), &account.names.region);
    let cluster = cluster.ok_or_else(|| {
        anyhow!("the file says `existing: true`, but {region} has no cluster {name}")
    })?;
    require_foreign(account, &cluster)?;
    if !cluster.is_running() {
        return Err(anyhow!(
            "the cluster {name} is {}, so nothing can be added to it",
            cluster.status
        )
        .into());
    }
    if file.kubernetes.minor > cluster.minor {
        let version = format!("1.{}", cluster.minor);
        return Err(anyhow!(
            "{name} runs Kubernetes {version}, and keelyard does not upgrade an `existing` cluster; write `{version}`"
        )
        .into());
    }
    Ok(cluster)
}

/// Fails if this file's owner tag is on the cluster. Two files with the same owner would each
/// delete what the other has created.
pub(crate) fn require_foreign(account: &Account, cluster: &LiveCluster) -> Result<()> {
    if ownership(&account.names, &cluster.tags) == Ownership::Ours {
        let name = &cluster.name;
        return Err(anyhow!(
            "keelyard created the cluster {name}; to add to it from a second file, give that file a `stack`"
        )
        .into());
    }
    Ok(())
}
