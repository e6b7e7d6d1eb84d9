//! Everything that an apply would do: a plan and, for an upgrade, its intermediate steps.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result};
use keelyard_engine::{Change, Consequence, Graph, Plan};
use keelyard_facts::{Date, prices};
use keelyard_spec::Target;
use keelyard_target::{LiveVersions, RunContext, UpgradePhase};

use crate::Uncompared;
use crate::run::{Desired, Run};
use crate::saved::ClusterPlan;
use crate::{CheckedFile, Host, Intent, Options, SavedPlan, Scope, UpgradeStep, upgrade_steps};

pub struct Proposal {
    pub cluster: String,
    pub run_context: RunContext,
    /// keelyard's other clusters in the same location. They are listed only if this cluster is to
    /// be created.
    pub other_clusters: Vec<String>,
    /// The changes that take the live cluster to the state in the file.
    pub plan: Plan,
    pub uncompared: Vec<Uncompared>,
    /// The steps of an upgrade. The list is empty unless the upgrade takes more than one step.
    pub upgrade_steps: Vec<UpgradeStep>,
    /// The date of the price list, if anything has a price.
    pub priced_on: Option<Date>,
    pub(crate) graph: Graph,
    /// Each upgrade step but the last, with its plan against the live cluster.
    pub(crate) intermediate_steps: Vec<(Run, Plan)>,
}

/// A proposal that is only shown or saved, and never applied.
pub struct Planned {
    pub proposal: Proposal,
    run: Run,
}

/// Computes what an apply would do. It changes nothing.
pub async fn plan(mut file: CheckedFile, scope: Scope, host: Rc<dyn Host>) -> Result<Planned> {
    if let keelyard_spec::Target::Eks(eks) = &mut Rc::make_mut(&mut file.cluster).target
        && let Some(role) = &mut eks.assume_role
        && let Some(for_plans) = role.plan_arn.take()
    {
        role.arn = for_plans;
    }
    let (cluster, options) = (Rc::clone(&file.cluster), Options { scope, ..Options::default() });
    let run = Run::new(cluster, Desired::File(file.into()), options, Intent::Read, host).await?;
    run.preflight(true).await?;
    let proposal = run.propose().await?;
    run.check_account(&proposal, Intent::Read).await?;
    Ok(Planned { proposal, run })
}

impl Planned {
    /// The reason why an apply without further flags would be refused, if it would be.
    pub async fn refusal(&self) -> Result<Option<String>> {
        Ok(self.run.guards().await?.refusal(self.proposal.changes()))
    }

    pub fn to_saved(&self) -> Result<SavedPlan> {
        ClusterPlan::new(&self.run, &self.proposal).map(Into::into)
    }
}

impl Proposal {
    pub fn creates_cluster(&self) -> bool {
        self.changes().any(|it| it.consequences.contains(&Consequence::CreatesCluster))
    }

    /// The facts that a reader cannot tell from the changes.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let kept = self.plan.kept.iter().map(|kept| format!("keeping {kept}"));
        self.plan.notes.iter().cloned().chain(kept)
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> + Clone {
        let plans = self.intermediate_steps.iter().map(|(_, plan)| plan).chain([&self.plan]);
        plans.flat_map(|plan| &plan.changes)
    }
}

impl Run {
    /// Checks and plans every upgrade step, so that no step fails for a reason that could have been
    /// known before the first one.
    pub(crate) async fn propose(&self) -> Result<Proposal> {
        let (run_context, (graph, mut plan)) =
            futures::try_join!(self.run_context(), self.assessed_plan())?;
        let mut intermediate_steps = Vec::new();
        if let (Some(file), UpgradePhase::Final) = (self.file(), self.upgrade_phase) {
            for minor in self.intermediate_minors().await? {
                let run = self.at(minor).await?;
                file.check_intermediate(&run.cluster, self.reporter())?;
                let planned = async {
                    run.preflight(false).await?;
                    run.assessed_plan().await
                };
                let (_, step_plan) = planned
                    .await
                    .with_context(|| format!("at the upgrade step to Kubernetes 1.{minor}"))?;
                let new: Vec<_> =
                    step_plan.notes.iter().filter(|it| !plan.notes.contains(it)).cloned().collect();
                plan.notes.extend(new);
                intermediate_steps.push((run, step_plan));
            }
        }
        let steps = intermediate_steps.iter().map(|(run, plan)| (run, plan)).chain([(self, &plan)]);
        let upgrade_steps = upgrade_steps::of(steps.filter(|_| !intermediate_steps.is_empty()));
        let priced_on = match self.cluster.target {
            _ if plan.cost.charges.is_empty() => None,
            Target::Eks(_) => Some(prices::aws_as_of()),
            Target::Gke(_) => Some(prices::gcp_as_of()),
            Target::Ignition(_) | Target::Local(_) => None,
        };
        let mut proposal = Proposal {
            cluster: self.cluster.name.to_string(),
            run_context: run_context.clone(),
            other_clusters: Vec::new(),
            uncompared: self.uncompared(&plan),
            plan,
            upgrade_steps,
            priced_on,
            graph,
            intermediate_steps,
        };
        if proposal.creates_cluster() {
            match self.target.other_clusters().await {
                Ok(others) => proposal.other_clusters = others,
                Err(error) => proposal
                    .plan
                    .notes
                    .push(format!("cannot list keelyard's other clusters: {error:#}")),
            }
        }
        Ok(proposal)
    }

    /// Shows what would stop the creation of the cluster halfway, if `proposal` creates one.
    pub(crate) async fn check_account(&self, proposal: &Proposal, intent: Intent) -> Result<()> {
        let Some(file) = self.file().filter(|_| proposal.creates_cluster()) else { return Ok(()) };
        let findings = crate::check_account(&*self.target, &self.cluster, &self.addons, intent);
        file.show(findings.await?, self.reporter())
    }

    async fn assessed_plan(&self) -> Result<(Graph, Plan)> {
        let (graph, mut plan) = self.plan().await?;
        Box::pin(self.assess(&mut plan)).await?;
        Ok((graph, plan))
    }

    /// The minor versions that an upgrade passes through. The range starts at the live version if
    /// pools must first catch up with the control plane.
    async fn intermediate_minors(&self) -> Result<Range<u64>> {
        let wanted = self.cluster.kubernetes.minor;
        let Some(LiveVersions { control_plane, oldest_pool }) = self.target.live_versions().await?
        else {
            return Ok(wanted..wanted);
        };
        let lags = oldest_pool.is_some_and(|oldest| {
            oldest + self.target.capabilities().max_node_skew < control_plane
        });
        Ok(control_plane + u64::from(!lags)..wanted)
    }
}
