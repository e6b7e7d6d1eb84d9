//! Everything that an import reads from AWS.

use std::collections::BTreeMap;

use keelyard_cloud::sorted;
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;

use super::network::Network;
use super::roles::Roles;
use super::{Claim, Scope};
use crate::account::Account;
use crate::clients::auto_scaling::AutoScalingGroup;
use crate::clients::ec2::{filter, owned_by};
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::scaling_additions::Addition;
use crate::errors::WithAction;
use crate::kinds::access_entry::LiveEntry;
use crate::kinds::addon::LiveAddon;
use crate::kinds::ec2::kind::{Live, Resource};
use crate::kinds::ec2::security_group::{self, SecurityGroup};
use crate::kinds::log_group::LiveLogGroup;
use crate::kinds::oidc_provider::LiveOidcProvider;
use crate::kinds::pod_identity::LiveAssociation;
use crate::kinds::pool::{self, LivePool};
use crate::lookup::InstanceTypes;
use crate::tags::POOL;

pub(super) struct Observed {
    pub(super) account: String,
    pub(super) cluster: LiveCluster,
    pub(super) network: Network,
    /// Every node group of the cluster.
    pub(super) groups: Vec<NodeGroup>,
    /// The node groups that belong in the file, with their other parts.
    pub(super) pools: Vec<ObservedPool>,
    pub(super) instance_types: InstanceTypes,
    pub(super) addons: Vec<LiveAddon>,
    pub(super) associations: Vec<LiveAssociation>,
    pub(super) entries: Vec<LiveEntry>,
    pub(super) log_groups: Vec<LiveLogGroup>,
    pub(super) roles: Roles,
    pub(super) oidc_provider: Option<LiveOidcProvider>,
    /// The security groups that keelyard owns.
    pub(super) security_groups: Vec<Live<security_group::State>>,
    /// The ids of the security groups that have the cluster's tag.
    pub(super) tagged_security_groups: Vec<String>,
    /// The public key of each key pair that keelyard owns, by the key pair's name.
    pub(super) public_keys: BTreeMap<String, String>,
    pub(super) fargate_profiles: Vec<String>,
    pub(super) identity_providers: Vec<String>,
    /// The names of the cluster's Auto Scaling groups that no node group manages.
    pub(super) self_managed_groups: Vec<String>,
}

pub(super) struct ObservedPool {
    /// The pool's name in the file.
    pub(super) name: String,
    pub(super) group: NodeGroup,
    pub(super) parts: LivePool,
    pub(super) additions: Vec<Addition>,
}

impl Observed {
    pub(super) async fn read(
        account: &Account,
        cluster: &LiveCluster,
        scope: &Scope,
    ) -> Result<Self> {
        let (groups, addons, associations, entries, log_groups, security_groups, oidc_provider) = futures::try_join!(
            NodeGroup::all(account),
            LiveAddon::all(account),
            LiveAssociation::all(account),
            access_entries(account),
            LiveLogGroup::all(account),
            SecurityGroup::find(account, owned_by(&account.names)),
            oidc_provider(account, cluster),
        )?;
        let role_arns = groups.iter().map(|it| &it.role).chain([&cluster.role]);
        let role_arns = role_arns
            .chain(addons.iter().flat_map(|it| it.roles.arns()))
            .chain(associations.iter().map(|it| &it.role));
        let types = sorted(groups.iter().flat_map(|it| &it.instance_types));
        let (caller, network, pools, instance_types, roles, public_keys, fargate_profiles, scaling) =
            futures::try_join!(
                account.caller(),
                Network::read(account, &cluster.vpc),
                Box::pin(pools(account, &groups, scope)),
                InstanceTypes::read(account, &types),
                Box::pin(Roles::read(account, cluster, &groups, sorted(role_arns), scope)),
                public_keys(account),
                cluster.fargate_profiles(account),
                AutoScalingGroup::names_in_cluster(account),
            )?;
        let cluster_tag = filter("tag-key", [format!("kubernetes.io/cluster/{}", cluster.name)]);
        let (tagged, identity_providers) = futures::try_join!(
            SecurityGroup::find(account, cluster_tag),
            cluster.identity_providers(account)
        )?;
        let is_managed =
            |name: &String| groups.iter().any(|it| it.auto_scaling_group_names.contains(name));
        Ok(Self {
            account: caller.account.clone(),
            cluster: cluster.clone(),
            self_managed_groups: scaling.into_iter().filter(|it| !is_managed(it)).collect(),
            network,
            groups,
            pools,
            instance_types,
            addons,
            associations,
            entries,
            log_groups,
            roles,
            oidc_provider,
            security_groups,
            tagged_security_groups: tagged.into_iter().map(|it| it.id).collect(),
            public_keys,
            fargate_profiles,
            identity_providers,
        })
    }

    /// The security group of keelyard's that plans call `name`.
    pub(super) fn security_group(&self, name: &str) -> Option<&Live<security_group::State>> {
        self.security_groups.iter().find(|it| it.name() == name)
    }
}

/// The newest generation of each of keelyard's pools, and then the node groups to adopt.
async fn pools(
    account: &Account,
    groups: &[NodeGroup],
    scope: &Scope,
) -> Result<Vec<ObservedPool>> {
    let adoptable = groups.iter().filter(|it| {
        scope.claim == Claim::Adopts && scope.takes(&it.tags) && !scope.owns(&it.tags)
    });
    let adoptable = adoptable.filter(|it| super::pools::obstacle(it).is_none()).cloned().collect();
    let (ours, foreign) =
        futures::try_join!(pool::all(account, &[]), LivePool::of_foreign(account, adoptable))?;
    let with_group = |parts: LivePool| Some((parts.group.clone()?, parts));
    let mut ours: Vec<_> = ours.into_iter().filter_map(|it| with_group(it.observed)).collect();
    ours.sort_by_key(|(group, parts)| (group.may_run_pods(), parts.generation));
    let by_name = ours.into_iter().map(|(group, parts)| (group.tags[POOL].clone(), (group, parts)));
    let by_name = by_name.collect::<BTreeMap<_, _>>().into_iter();
    let mut all: Vec<_> = by_name
        .map(|(name, (group, parts))| ObservedPool { name, group, parts, additions: Vec::new() })
        .collect();
    for (group, parts) in foreign.into_iter().filter_map(with_group) {
        let name = super::pools::name_for(&group, groups, &all);
        all.push(ObservedPool { name, group, parts, additions: Vec::new() });
    }
    let additions = all.iter_mut().map(async |pool| {
        pool.additions = Addition::all(account, pool.parts.running_scaling_groups()).await?;
        Ok(())
    });
    read_concurrently(additions).await?;
    Ok(all)
}

async fn access_entries(account: &Account) -> Result<Vec<LiveEntry>> {
    let principals = LiveEntry::principals(account).await?;
    let entries = read_concurrently(principals.iter().map(async |principal| {
        let (mut entry, policies) = futures::try_join!(
            LiveEntry::read(account, principal),
            LiveEntry::policies(account, principal)
        )?;
        if let Some(entry) = &mut entry {
            entry.rights.policies = policies;
        }
        Ok(entry)
    }));
    Ok(entries.await?.into_iter().flatten().collect())
}

async fn oidc_provider(
    account: &Account,
    cluster: &LiveCluster,
) -> Result<Option<LiveOidcProvider>> {
    let Some(arn) = cluster.oidc_provider() else { return Ok(None) };
    LiveOidcProvider::read(account, &arn).await
}

async fn public_keys(account: &Account) -> Result<BTreeMap<String, String>> {
    let request = account.ec2.describe_key_pairs().filters(owned_by(&account.names));
    let reply = request.include_public_key(true).send().await.action("ec2:DescribeKeyPairs")?;
    let pairs = reply.key_pairs.into_iter().flatten();
    Ok(pairs.filter_map(|it| Some((it.key_name?, it.public_key?))).collect())
}
