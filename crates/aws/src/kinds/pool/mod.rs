//! A pool: one node group, with its launch template and the tags of its Auto Scaling group.

mod additions;
mod adoption;
mod ami;
mod auto_scaling;
mod carryover;
mod changes;
mod charges;
mod compared;
mod config_hashes;
mod creation;
mod diff;
mod fields;
mod foreign_template;
mod launch_template;
mod live;
mod nodes;
mod rebalancing;
mod requests;
mod spec;
mod template_data;

use std::rc::Rc;

use anyhow::Context;
pub(crate) use keelyard_cloud::pools::KIND;
use keelyard_cloud::pools::RolloutRules;
use keelyard_engine::{
    Charge, Consequence, Consequences, Diff, Inputs, Job, Kind, Listing, PlannedWrite, Policy,
    Replacement, Result,
};
use keelyard_spec::Cluster;
use keelyard_target::{ApiAccess, Goal};

use self::additions::PlannedCopies;
pub(crate) use self::adoption::device_in;
use self::carryover::Carryover;
pub(crate) use self::charges::live as charges_of;
pub(crate) use self::foreign_template::without_setting;
pub(crate) use self::launch_template::{Origin, TemplateVersion};
pub(crate) use self::live::{LivePool, all};
use self::nodes::Nodes;
pub(crate) use self::spec::{
    AUTOSCALER_TAG_PREFIX, CustomTemplate, PoolSecurityGroup, PoolSpec, TAGGED_BY_DEFAULT,
    TemplateSource,
};
pub(crate) use self::template_data::{BOTTLEROCKET_ROOT, DISK_SIZE, DISK_TYPE};
use crate::account::Account;
use crate::clients::eks::node_group::NodeGroup;
use crate::clients::kubernetes;
use crate::clients::scaling_additions::Addition;

pub(crate) struct Pools {
    account: Rc<Account>,
    rules: RolloutRules,
    copies: PlannedCopies,
}

impl Pools {
    pub(crate) fn new(account: &Rc<Account>, file: &Cluster, goal: Goal) -> Self {
        Self {
            account: Rc::clone(account),
            rules: RolloutRules::new(file, |pool| &pool.eks.timeouts, goal, None),
            copies: PlannedCopies::default(),
        }
    }

    async fn retire(&self, group: &NodeGroup, job: &Job<'_>) -> Result<()> {
        let Some(rollout) = self.rules.rollout(job.name()).filter(|_| !group.is_deleting()) else {
            return Ok(());
        };
        // A node group that failed to be created has few nodes if any, so it is drained only if the
        // API answers.
        if group.may_run_pods()
            || matches!(kubernetes::connect(&self.account).await?, ApiAccess::Connected(_))
        {
            let nodes = |group| Nodes { account: &self.account, group };
            let replacement = job.replacement::<Self>().and_then(|pool| pool.group.as_ref());
            rollout
                .retire(&nodes(&group.name), replacement.map(|it| nodes(&it.name)).as_ref(), job)
                .await?;
        }
        Ok(())
    }
}

impl Kind for Pools {
    type Spec = PoolSpec;
    type Observed = LivePool;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, name: &str) -> Policy {
        self.rules.policy(name)
    }

    async fn list(&self, wanted: &[(&str, &PoolSpec)]) -> Result<Listing<LivePool>> {
        let specs: Vec<_> = wanted.iter().map(|(_, spec)| *spec).collect();
        let pools = all(&self.account, &specs).await?;
        self.copies.reset(&pools);
        Ok(Listing::Complete(pools))
    }

    async fn preview(
        &self,
        spec: &PoolSpec,
        current: Option<&LivePool>,
        _: PlannedWrite<'_>,
    ) -> anyhow::Result<()> {
        if current.is_none_or(|it| it.group.is_none()) {
            self.copies.read(&self.account, spec).await?;
        }
        Ok(())
    }

    fn diff(&self, spec: &PoolSpec, current: Option<&LivePool>, inputs: Inputs<'_>) -> Diff {
        let mut diff = diff::of(spec, current, inputs);
        self.copies.describe(spec, &mut diff);
        diff
    }

    fn former_name<'a>(&self, spec: &'a PoolSpec) -> Option<&'a str> {
        spec.settings.former_name()
    }

    fn deletion_consequences(&self, pool: &LivePool) -> Consequences {
        let running = pool.group.iter().filter(|group| group.may_run_pods());
        running
            .map(|group| Consequence::RemovesNodes(group.nodes(&pool.auto_scaling_groups)))
            .collect()
    }

    fn charges_for(&self, spec: &PoolSpec) -> Vec<Charge> {
        charges::wanted(spec, &self.account.prices)
    }

    fn charges_of(&self, pool: &LivePool) -> Vec<Charge> {
        charges::live(pool, &self.account.prices)
    }

    async fn create(&self, spec: &PoolSpec, job: &Job<'_>) -> Result<LivePool> {
        let last = job
            .replaced_instances::<Self>()
            .find(|pool| pool.group.as_ref().is_some_and(NodeGroup::may_run_pods));
        creation::create(&self.account, spec, last, job).await
    }

    async fn update(&self, spec: &PoolSpec, pool: &LivePool, job: &Job<'_>) -> Result<LivePool> {
        match &pool.group {
            Some(group) => {
                let rollout = self.rules.rollout(job.name());
                changes::update(&self.account, spec, pool, &group.name, rollout.as_ref(), job).await
            }
            None => self.create(spec, job).await,
        }
    }

    async fn await_ready(&self, pool: &LivePool, job: &Job<'_>) -> Result<LivePool> {
        let group = pool.group.as_ref().context("the pool has no node group")?;
        NodeGroup::wait_until_idle(&self.account, &group.name, job).await?.require_health()?;
        Ok(pool.clone())
    }

    /// The launch template is deleted last, since EKS reads it for as long as the node group
    /// exists.
    async fn delete(&self, pool: &LivePool, job: &Job<'_>) -> Result<()> {
        if let Some(group) = &pool.group {
            // The new nodes must get a load balancer's traffic before the old ones are drained. They are
            // idle until then, so a scaling policy would remove them.
            let new = job.replacement::<Self>();
            additions::copy(&self.account, pool, new, |it| !it.removes_idle_nodes()).await?;
            self.retire(group, job).await?;
            additions::copy(&self.account, pool, new, Addition::removes_idle_nodes).await?;
            if self.policy(job.name()).replacement == Replacement::DeleteFirst {
                Carryover::save(&self.account, group).await?;
            }
            group.delete(&self.account, job).await?;
        }
        match &pool.template {
            Some(template) => template.delete(&self.account).await,
            None => Ok(()),
        }
    }
}
