//! Pauses a step whose change has become more dangerous than its plan said.

use anyhow::anyhow;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use keelyard_engine::{Change, Checkpoint, Consequence, Consequences, Failure, Guard, Result};
use keelyard_incluster::Inspector;
use keelyard_rollout::NodeWorkloads;

use crate::Permissions;
use crate::approval::Risk;
use crate::assess::{Assessment, Stage};
use crate::consent::Consenting;
use crate::guards::Guards;
use crate::run::Run;

pub(crate) struct StepGuard<'a> {
    pub(crate) run: &'a Run,
    pub(crate) changes: &'a [Change],
    pub(crate) consent: &'a Consenting,
}

impl StepGuard<'_> {
    async fn consequences_at(
        &self,
        change: &Change,
        checkpoint: Checkpoint<'_>,
    ) -> Result<Consequences> {
        match checkpoint {
            Checkpoint::Step => self.assess(change).await,
            Checkpoint::Declared(declared) => {
                self.assess(&change.with_only(declared.clone())).await
            }
            Checkpoint::Drain(nodes) => {
                let client = self.run.target.connect().await?.client()?;
                let inspector = Inspector::new(client, self.run.target.owner());
                NodeWorkloads::of_nodes(&inspector, nodes).await?.losses(nodes).await
            }
        }
    }

    async fn assess(&self, change: &Change) -> Result<Consequences> {
        let assessment = Assessment { run: self.run, changes: self.changes, stage: Stage::Step };
        Ok(assessment.of(&[change]).await?.into_iter().flatten().collect())
    }

    async fn check(&self, change: &Change, checkpoint: Checkpoint<'_>) -> Result<()> {
        let is_new = |found: &Consequence| {
            Risk::of(found).is_none_or(|risk| !self.consent.approval.accepts(&change.key, &risk))
        };
        let consequences =
            self.consequences_at(change, checkpoint).await?.into_iter().filter(is_new).collect();
        let found = change.with_only(consequences);
        let guards = self.run.guards().await?;
        // `--allow-data-loss` only covers the losses that a plan has listed. The next plan will
        // list this one.
        let permissions = Permissions {
            data_loss: false,
            outage: guards.permissions.outage && self.consent.is_given(),
            ..guards.permissions
        };
        let reminder = if guards.permissions.data_loss && found.consequences.lose_data() {
            "\nThat flag covers only what a plan has listed. The next plan will list this."
        } else {
            ""
        };
        match (Guards { permissions, ..guards }).refusal([&found].into_iter()) {
            Some(refusal) => Err(Failure::Paused(anyhow!(
                "paused for a risk that the plan did not show: {refusal}{reminder}"
            ))),
            None => Ok(()),
        }
    }
}

impl Guard for StepGuard<'_> {
    fn confirm<'a>(
        &'a self,
        change: &'a Change,
        checkpoint: Checkpoint<'a>,
    ) -> LocalBoxFuture<'a, Result<()>> {
        self.check(change, checkpoint).boxed_local()
    }
}
