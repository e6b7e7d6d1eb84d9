//! Gives a pool's next generation what others have added to the Auto Scaling group of the last.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::anyhow;
use keelyard_engine::{Diff, Found, Result, retry_read};
use keelyard_spec::ReplacementOrder;

use super::live::LivePool;
use super::spec::PoolSpec;
use crate::account::Account;
use crate::clients::auto_scaling::{AutoScalingGroup, REBALANCING};
use crate::clients::scaling_additions::Addition;

/// The additions that a plan must account for. Reading them takes several calls for each pool, so
/// they are read only for the pools that are to be replaced.
#[derive(Default)]
pub(super) struct PlannedCopies {
    /// The Auto Scaling groups of each pool's running generations.
    groups: RefCell<Vec<(String, AutoScalingGroup)>>,
    by_pool: RefCell<BTreeMap<String, Vec<Addition>>>,
}

impl PlannedCopies {
    /// Starts over with a new listing of the pools.
    pub(super) fn reset(&self, pools: &[Found<LivePool>]) {
        let groups = pools.iter().flat_map(|pool| {
            pool.observed.running_scaling_groups().iter().map(|it| (pool.name.clone(), it.clone()))
        });
        self.groups.replace(groups.collect());
        self.by_pool.take();
    }

    /// Must be called if the plan creates a generation of the pool.
    pub(super) async fn read(&self, account: &Account, spec: &PoolSpec) -> anyhow::Result<()> {
        let is_replaced =
            |pool: &str| pool == spec.name || spec.settings.former_name() == Some(pool);
        let groups: Vec<_> = (self.groups.borrow().iter())
            .filter(|(pool, _)| is_replaced(pool))
            .map(|(_, group)| group.clone())
            .collect();
        let mut additions = retry_read(async || Addition::all(account, &groups).await).await?;
        // keelyard suspends this itself on a pool for game servers.
        additions.retain(|it| {
            !(spec.has_game_servers
                && matches!(it, Addition::SuspendedProcess(it) if it == REBALANCING))
        });
        self.by_pool.borrow_mut().insert(spec.name.clone(), additions);
        Ok(())
    }

    pub(super) fn describe(&self, spec: &PoolSpec, diff: &mut Diff) {
        let by_pool = self.by_pool.borrow();
        let Some(additions) = by_pool.get(&spec.name).filter(|it| !it.is_empty()) else { return };
        let names = additions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        if let Some(reason) = additions.iter().find_map(refusal) {
            diff.forbid_creation(reason);
        } else if *spec.settings.rollout.order == ReplacementOrder::DeleteFirst {
            diff.forbid_creation(format!(
                "the pool's Auto Scaling group has {names}, which `rollout.order: delete-first` would lose; use `create-first`"
            ));
        } else {
            diff.note(format!("the new Auto Scaling group gets what the old one has: {names}"));
        }
    }
}

fn refusal(addition: &Addition) -> Option<String> {
    Some(format!(
        "the pool's Auto Scaling group has {addition}, {}; delete the policy, and create it again on the new group",
        addition.obstacle()?
    ))
}

/// Copies each addition of `old` that is `wanted` and that `new` lacks.
pub(super) async fn copy(
    account: &Account,
    old: &LivePool,
    new: Option<&LivePool>,
    wanted: impl Fn(&Addition) -> bool,
) -> Result<()> {
    let Some(new) = new else { return Ok(()) };
    // An earlier attempt may have changed or deleted the groups since they were listed.
    let read_again = async |pool: &LivePool| {
        let names = pool.running_scaling_groups().iter().map(|it| it.name.clone());
        AutoScalingGroup::all(account, names.collect()).await
    };
    let (old, new) = futures::try_join!(read_again(old), read_again(new))?;
    for group in &new {
        let (mut additions, present) = futures::try_join!(
            Addition::all(account, &old),
            Addition::all(account, std::slice::from_ref(group)),
        )?;
        additions.retain(|it| present.iter().all(|other| other.to_string() != it.to_string()));
        if let Some(reason) = additions.iter().find_map(refusal) {
            return Err(anyhow!(reason).into());
        }
        for addition in additions.into_iter().filter(&wanted) {
            addition.copy_to(account, group).await?;
        }
    }
    Ok(())
}
