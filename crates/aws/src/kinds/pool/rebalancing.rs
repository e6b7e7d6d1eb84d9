//! Suspends the zone rebalancing of a pool for game servers, and resumes it when the pool is no
//! longer one. Rebalancing terminates instances, which would end the matches on them:
//! <https://docs.aws.amazon.com/eks/latest/userguide/managed-node-groups.html>

use keelyard_engine::{Inputs, Job, Result};

use super::live::LivePool;
use super::spec::PoolSpec;
use crate::account::Account;
use crate::clients::auto_scaling::{AutoScalingGroup, REBALANCING, SUSPENDED_TAG};
use crate::clients::iam::retry_until_tags_propagate;
use crate::errors::WithAction;
use crate::tags::{Retag, TagMap};

/// The Auto Scaling groups whose rebalancing must be suspended or resumed.
pub(super) fn to_change<'a>(
    spec: &'a PoolSpec,
    pool: &'a LivePool,
    inputs: Inputs<'_>,
) -> impl Iterator<Item = &'a AutoScalingGroup> + use<'a> {
    let loses_game_ports = loses_game_ports(spec, inputs);
    pool.auto_scaling_groups.iter().filter(move |group| {
        if spec.has_game_servers {
            group.rebalances()
        } else {
            group.tags.contains_key(SUSPENDED_TAG) || loses_game_ports && !group.rebalances()
        }
    })
}

/// Whether this apply closes the pool's game server ports. That is the only sign of a former game
/// pool whose rebalancing was suspended without the tag.
fn loses_game_ports(spec: &PoolSpec, inputs: Inputs<'_>) -> bool {
    let Some(own) = spec.security_group() else { return false };
    let ports: Vec<_> = own.rules.iter().map(|(ports, _)| *ports).collect();
    inputs.get(own.group).is_some_and(|live| live.state.opens_game_ports_besides(&ports))
}

pub(super) async fn update(
    account: &Account,
    spec: &PoolSpec,
    pool: &LivePool,
    job: &Job<'_>,
) -> Result<()> {
    for group in to_change(spec, pool, job.inputs()) {
        if spec.has_game_servers {
            suspend(account, group, job).await?;
        } else {
            resume(account, group).await?;
        }
    }
    Ok(())
}

pub(super) async fn suspend(
    account: &Account,
    group: &AutoScalingGroup,
    job: &Job<'_>,
) -> Result<()> {
    let set = TagMap::from([(SUSPENDED_TAG.to_owned(), REBALANCING.to_owned())]);
    group.retag(account, Retag { set, ..Retag::default() }, |_| false).await?;
    let request = account.auto_scaling.suspend_processes().auto_scaling_group_name(&group.name);
    let request = request.scaling_processes(REBALANCING);
    let send = async || request.clone().send().await.action("autoscaling:SuspendProcesses");
    retry_until_tags_propagate(job, send).await.map(drop)
}

async fn resume(account: &Account, group: &AutoScalingGroup) -> Result<()> {
    let request = account.auto_scaling.resume_processes().auto_scaling_group_name(&group.name);
    request.scaling_processes(REBALANCING).send().await.action("autoscaling:ResumeProcesses")?;
    let remove = group.tags.keys().filter(|key| *key == SUSPENDED_TAG).cloned().collect();
    group.retag(account, Retag { remove, ..Retag::default() }, |_| false).await
}
