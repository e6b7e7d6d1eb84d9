//! Finds the node group, the launch template and the Auto Scaling groups of each pool.

use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_cloud::pools::{PoolId, adopts, cloud_name, recorded};
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Found, Ownership, Phase, Result};

use super::config_hashes::GROUP_TAG;
use super::foreign_template::add_metadata_defaults;
use super::launch_template::{LaunchTemplate, TemplateVersion};
use super::spec::{PoolSpec, TemplateSource};
use crate::account::Account;
use crate::clients::auto_scaling::AutoScalingGroup;
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::ids;
use crate::tags::{OWNER, ownership};

/// The tag on an adopted node group that holds the id of its launch template. That template is
/// keelyard's from then on, even if the run is interrupted before the template itself is tagged.
pub(super) const TEMPLATE_TAG: &str = "keelyard-template";

/// One generation of a pool. An interrupted run can leave its launch template without a node group.
#[derive(Clone, Default)]
pub(crate) struct LivePool {
    pub(crate) generation: u32,
    pub(crate) group: Option<NodeGroup>,
    /// `None` if keelyard does not manage the node group's launch template.
    pub(super) template: Option<LaunchTemplate>,
    /// The launch template version that the node group uses, unless the file names the template.
    pub(crate) template_version: Option<TemplateVersion>,
    pub(crate) auto_scaling_groups: Vec<AutoScalingGroup>,
    /// The id of a launch template that is to be adopted with the node group.
    pub(super) template_to_adopt: Option<String>,
    /// Whether an adopted node group has no launch template, or one that other groups use too. The
    /// file's settings then describe that template, but only the next generation has keelyard's.
    pub(super) borrows_template: bool,
}

/// Lists every pool that keelyard owns, and each other node group that one of `wanted` would adopt.
pub(crate) async fn all(account: &Account, wanted: &[&PoolSpec]) -> Result<Vec<Found<LivePool>>> {
    let names = &account.names;
    let (groups, templates) =
        futures::try_join!(NodeGroup::all(account), LaunchTemplate::all(account))?;
    let mut pools = BTreeMap::<PoolId, LivePool>::new();
    let mut foreign = Vec::new();
    for group in &groups {
        match recorded(&names.owner, &group.tags) {
            Some(identity) => drop(pools.insert(identity, LivePool::of(group.clone()))),
            None => foreign.push(group),
        }
    }
    let mut used_elsewhere = None;
    for group in foreign {
        let spec = wanted.iter().find(|spec| adopts(&spec.name, &spec.settings, &group.name));
        let Some(spec) = spec.filter(|spec| pools.keys().all(|(ours, _)| *ours != spec.name))
        else {
            continue;
        };
        if group.tags.contains_key(OWNER) {
            let pool = &spec.name;
            return Err(anyhow!(
                "another `stack` has a pool {pool} in this cluster; rename one of the two"
            )
            .into());
        }
        let mut pool = LivePool::of(group.clone());
        if let TemplateSource::Managed { .. } = spec.template_source {
            if used_elsewhere.is_none() {
                used_elsewhere = Some(Box::pin(templates_elsewhere(account, &groups)).await?);
            }
            let others = groups.iter().filter(|it| it.name != group.name);
            let mut shared = others.filter_map(template_id).chain(used_elsewhere.iter().flatten());
            pool.template_to_adopt =
                template_id(group).filter(|id| !shared.any(|it| it == *id)).cloned();
            pool.borrows_template = pool.template_to_adopt.is_none();
        }
        pools.insert((spec.name.clone(), 1), pool);
    }
    for template in templates {
        if let Some(identity) = recorded(&names.owner, &template.tags) {
            pools.entry(identity).or_default().template = Some(template);
        }
    }
    read_parts(account, &mut pools.values_mut().collect::<Vec<_>>()).await?;

    let found = pools.iter().map(|((name, generation), pool)| {
        let is_newest = pools.keys().all(|(other, later)| other != name || later <= generation);
        let pool = LivePool { generation: *generation, ..pool.clone() };
        Found {
            generation: Some(*generation),
            ownership: pool
                .group
                .as_ref()
                .map_or(Ownership::Ours, |group| ownership(names, &group.tags)),
            phase: pool.phase(is_newest),
            uses: pool.uses(),
            ..Found::new(name, format!("node group {}", cloud_name(name, *generation)), pool)
        }
    });
    Ok(found.collect())
}

fn template_id(group: &NodeGroup) -> Option<&String> {
    group.template.as_ref().map(|it| &it.id)
}

/// The ids of the launch templates that anything in the region uses besides `groups`, which are the
/// cluster's own. keelyard must neither add versions to these nor delete them.
async fn templates_elsewhere(account: &Account, groups: &[NodeGroup]) -> Result<Vec<String>> {
    let own: Vec<_> = groups.iter().flat_map(|it| &it.auto_scaling_group_names).collect();
    let others = account.other_clusters().await?;
    let (groups, of_scaling) = futures::try_join!(
        read_concurrently(others.iter().map(NodeGroup::all)),
        AutoScalingGroup::templates_in_use(account, &own),
    )?;
    Ok(groups.iter().flatten().filter_map(template_id).cloned().chain(of_scaling).collect())
}

/// Reads the parts that only the node groups refer to: launch templates to adopt, template versions
/// in use, and Auto Scaling groups.
async fn read_parts(account: &Account, pools: &mut [&mut LivePool]) -> Result<()> {
    let adoptions = pools.iter_mut().filter(|pool| pool.template.is_none()).map(async |pool| {
        if let Some(id) = &pool.template_to_adopt {
            let template = LaunchTemplate::read(account, id).await?;
            pool.template = template.filter(|it| !it.tags.contains_key(OWNER));
        }
        Ok(())
    });
    read_concurrently(adoptions).await?;
    let versions = read_concurrently(pools.iter().map(async |pool| {
        let Some(group) = &pool.group else { return Ok(None) };
        let in_use = group.template.as_ref().zip(pool.template.as_ref());
        let mut version = match in_use.filter(|(in_use, ours)| in_use.id == ours.id) {
            Some((in_use, ours)) => ours.version(account, &in_use.version).await?,
            None if pool.borrows_template => TemplateVersion::borrowed_by(account, group).await?,
            None => None,
        };
        if let Some(version) = &mut version {
            add_metadata_defaults(&mut version.fields, group.family());
        }
        Ok(version)
    }));
    let names = pools
        .iter()
        .flat_map(|pool| &pool.group)
        .flat_map(|group| group.auto_scaling_group_names.clone());
    let (versions, scaling) =
        futures::try_join!(versions, AutoScalingGroup::all(account, names.collect()))?;
    for (pool, version) in pools.iter_mut().zip(versions) {
        let belongs_to_pool = |it: &&AutoScalingGroup| {
            pool.group.iter().any(|group| group.auto_scaling_group_names.contains(&it.name))
        };
        pool.auto_scaling_groups = scaling.iter().filter(belongs_to_pool).cloned().collect();
        pool.template_version = version;
    }
    Ok(())
}

impl LivePool {
    fn of(group: NodeGroup) -> Self {
        let template_to_adopt = group.tags.get(TEMPLATE_TAG).cloned();
        let borrows_template = group.tags.contains_key(GROUP_TAG);
        Self { group: Some(group), template_to_adopt, borrows_template, ..Self::default() }
    }

    /// Reads the other parts of node groups that keelyard does not own.
    pub(crate) async fn of_foreign(account: &Account, groups: Vec<NodeGroup>) -> Result<Vec<Self>> {
        let pools = groups.into_iter().map(|it| Self { borrows_template: true, ..Self::of(it) });
        let mut pools: Vec<_> = pools.collect();
        read_parts(account, &mut pools.iter_mut().collect::<Vec<_>>()).await?;
        Ok(pools)
    }

    /// Reads the other parts of the generation that `group` belongs to.
    pub(super) async fn of_node_group(
        account: &Account,
        group: NodeGroup,
        pool: &str,
        generation: u32,
    ) -> Result<Self> {
        let template = LaunchTemplate::of(account, pool, generation).await?;
        let mut pool = Self { generation, template, ..Self::of(group) };
        read_parts(account, &mut [&mut pool]).await?;
        Ok(pool)
    }

    /// The Auto Scaling groups, unless EKS may be deleting them.
    pub(crate) fn running_scaling_groups(&self) -> &[AutoScalingGroup] {
        let is_running = self.group.as_ref().is_some_and(NodeGroup::may_run_pods);
        if is_running { &self.auto_scaling_groups } else { &[] }
    }

    fn phase(&self, is_newest: bool) -> Phase {
        match &self.group {
            None if is_newest => Phase::Pending("half made".to_owned()),
            None => Phase::Deleting,
            Some(group) if group.is_deleting() => Phase::Deleting,
            Some(group) if group.is_usable() => Phase::Ready,
            Some(group) => Phase::Pending(group.status.to_string()),
        }
    }

    fn uses(&self) -> Vec<String> {
        let Some(group) = &self.group else { return Vec::new() };
        let security_groups =
            self.template_version.iter().flat_map(|version| &version.security_groups);
        group
            .subnets
            .iter()
            .chain(security_groups)
            .chain([&group.role])
            .cloned()
            .chain([ids::CLUSTER.to_owned()])
            .collect()
    }
}
