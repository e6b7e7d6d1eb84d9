//! Updates a node group in place.

use keelyard_engine::{Job, Result};
use keelyard_rollout::{RETIRING, Rollout, uncordon_pool};

use super::carryover::Carryover;
use super::compared::Compared;
use super::fields::{self, Change};
use super::live::LivePool;
use super::nodes::Nodes;
use super::spec::PoolSpec;
use super::{adoption, ami, auto_scaling, diff, rebalancing, requests};
use crate::account::Account;
use crate::clients::ec2::retag;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::eks::tags::retag_eks;
use crate::clients::eks::updates::{UpdateTarget, wait_for_update};
use crate::errors::WithAction;

pub(super) async fn update(
    account: &Account,
    spec: &PoolSpec,
    planned: &LivePool,
    name: &str,
    rollout: Option<&Rollout>,
    job: &Job<'_>,
) -> Result<LivePool> {
    // An update that an earlier run started may be the very change that is wanted, so wait and
    // compare again.
    let read = async || {
        NodeGroup::wait_until_idle(account, name, job).await?.with_current_size(account).await
    };
    let mut group = read().await?;
    if !group.may_run_pods() {
        group.require_health()?;
    }
    adoption::take_ownership(account, spec, planned, &mut group).await?;
    let now = LivePool::of_node_group(account, group.clone(), &spec.name, job.generation()).await?;
    job.require_as_planned(&diff::of(spec, Some(&now), job.inputs()))?;
    let (nodes, size) =
        (Nodes { account, group: name }, spec.settings.size.wanted(Some(group.size)));
    if let Some(rollout) = rollout.filter(|_| size < group.size) {
        nodes.shrink(rollout, size, job).await?;
        group = read().await?;
    }
    if group.labels.contains_key(RETIRING) {
        uncordon_pool(&nodes, rollout).await?;
    }
    let pool =
        LivePool::of_node_group(account, group.clone(), &spec.name, job.generation()).await?;
    retag_eks(&account.eks, &group.arn, &group.tags, &spec.group_tags(pool.generation)).await?;
    if let Some(template) = &pool.template {
        let changes = adoption::template_tags(spec, &pool).changes(&template.tags);
        retag(&account.ec2, std::slice::from_ref(&template.id), changes).await?;
    }
    auto_scaling::retag(account, spec, &pool, auto_scaling::Instances::Retag).await?;

    let compared = Compared { spec, pool: &pool, group: &group, inputs: job.inputs() };
    let changes: Vec<_> = fields::differences(compared).map(|(_, change)| change).collect();
    rebalancing::update(account, spec, &pool, job).await?;
    // The config goes first, so that a rolling update keeps to a new `maxUnavailable`.
    configure(account, compared, &changes, job).await?;
    if changes.iter().any(Change::needs_new_nodes) {
        roll(account, spec, &pool, name, job).await?;
        // EKS's rolling update relies on rebalancing, and may leave it resumed:
        // https://docs.aws.amazon.com/eks/latest/userguide/managed-node-update-behavior.html
        for group in pool.auto_scaling_groups.iter().filter(|_| spec.has_game_servers) {
            rebalancing::suspend(account, group, job).await?;
        }
    }
    Ok(pool)
}

/// Makes one `UpdateNodegroupConfig` call, if any of `changes` needs it.
async fn configure(
    account: &Account,
    compared: Compared<'_>,
    changes: &[Change],
    job: &Job<'_>,
) -> Result<()> {
    let mut setters = changes
        .iter()
        .filter_map(|change| if let Change::Config(set) = change { Some(set) } else { None })
        .peekable();
    if setters.peek().is_none() {
        return Ok(());
    }
    let group = compared.group;
    let request = (account.eks.update_nodegroup_config())
        .cluster_name(&account.names.cluster)
        .nodegroup_name(&group.name)
        // Where EKS lags behind the autoscaler, any update could put the stale size back.
        .set_scaling_config(compared.scaling_config());
    let request = setters.fold(request, |request, set| set(compared, request));
    let update = request.send().await.action("eks:UpdateNodegroupConfig")?.update;
    wait_for_update(account, UpdateTarget::NodeGroup(&group.name), update, job).await
}

/// Starts EKS's rolling update, and waits for it. The request names the Kubernetes version and the
/// AMI release, because EKS moves whichever is left out to the latest:
/// <https://docs.aws.amazon.com/eks/latest/APIReference/API_UpdateNodegroupVersion.html>
async fn roll(
    account: &Account,
    spec: &PoolSpec,
    pool: &LivePool,
    name: &str,
    job: &Job<'_>,
) -> Result<()> {
    let request = (account.eks.update_nodegroup_version())
        .cluster_name(&account.names.cluster)
        .nodegroup_name(name)
        .set_version(spec.version_for_eks())
        .set_release_version(
            ami::release(account, spec, pool.group.as_ref().map(Carryover::of).as_ref()).await?,
        )
        .launch_template(requests::template(account, spec, Some(pool), job).await?)
        .force(*spec.settings.eks.force_update);
    wait_for_update(
        account,
        UpdateTarget::NodeGroup(name),
        request.send().await.action("eks:UpdateNodegroupVersion")?.update,
        job,
    )
    .await
}
