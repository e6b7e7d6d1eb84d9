//! One round of an apply: shows a plan, obtains approval, and carries it out.

use anyhow::{Result, bail};
use keelyard_engine::{Consequence, Key, Outcome, Plan, Report};
use keelyard_incluster::summarize_names;

use crate::consent::Consenting;
use crate::host::interrupted;
use crate::run::Run;
use crate::step_guard::StepGuard;
use crate::{Interrupt, Proposal};

/// Why a run ended before all of its steps were done. Each unfinished step has already been
/// reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Failed,
    /// The run stopped at a safe point, from which the next run continues.
    Paused,
}

impl Run {
    /// Shows a proposal that has changes, and returns it once it is approved and its tools are
    /// fetched.
    pub(crate) async fn approve(
        &self,
        proposal: Proposal,
        consent: &mut Consenting,
    ) -> Result<Proposal> {
        consent.require_matches_saved_plan(&proposal)?;
        if proposal.plan.changes.is_empty() {
            return match proposal.plan.deferred.first() {
                Some(deferred) => {
                    bail!("cannot read the objects inside the cluster: {}", deferred.reason)
                }
                None => Ok(proposal),
            };
        }
        self.reporter().proposal(&proposal)?;
        let proposal = consent.obtain(self, proposal).await?;
        for (run, plan) in &proposal.intermediate_steps {
            run.prepare(plan).await?;
        }
        self.prepare(&proposal.plan).await?;
        Ok(proposal)
    }

    /// Applies the plan. Returns `None` if every step succeeded, and otherwise why the run stopped.
    pub(crate) async fn act(
        &self,
        Proposal { graph, plan, .. }: &Proposal,
        consent: &Consenting,
        interrupt: &Interrupt,
    ) -> Result<Option<StopReason>> {
        let guard = StepGuard { run: self, changes: &plan.changes, consent };
        let report =
            keelyard_engine::apply(graph, plan, &guard, &*self.reporter().steps(), &interrupt.stop)
                .await;
        if report.succeeded() { Ok(None) } else { self.report_failures(&report).map(Some) }
    }

    fn report_failures(&self, report: &Report) -> Result<StopReason> {
        let (mut stop_reason, mut failures) = (None, Vec::<(String, Vec<&Key>)>::new());
        for (activity, outcome) in &report.steps {
            match outcome {
                Outcome::Failed(error) => {
                    let cause = format!("{error:#}");
                    match failures.iter_mut().find(|(known, _)| *known == cause) {
                        Some((_, keys)) => keys.push(&activity.key),
                        None => failures.push((cause, vec![&activity.key])),
                    }
                    stop_reason = Some(StopReason::Failed);
                }
                Outcome::Paused(reason) => {
                    self.reporter().warning(&format!("{}: {reason:#}", activity.key));
                    stop_reason = stop_reason.or(Some(StopReason::Paused));
                }
                Outcome::Done | Outcome::Skipped | Outcome::Interrupted => {}
            }
        }
        for (cause, keys) in failures {
            let names: Vec<_> = keys.iter().map(ToString::to_string).collect();
            self.reporter().error(&format!("{}: {cause}", summarize_names(&names)));
        }
        let stop_reason = stop_reason.ok_or_else(interrupted)?;
        self.reporter()
            .log("The completed changes remain in place. Run the command again to continue.");
        Ok(stop_reason)
    }
}

/// Whether the next plan may find more to do: a deferred kind, an evicted pod, a change that had to
/// wait for old nodes to be deleted, or a certificate for a new load balancer.
pub(crate) fn needs_follow_up(plan: &Plan) -> bool {
    let mut consequences = plan.changes.iter().flat_map(|it| it.consequences.iter());
    !plan.deferred.is_empty()
        || consequences.any(|it| {
            it.terminates_nodes()
                || matches!(it, Consequence::NeedsFollowUp | Consequence::Recreates { .. })
        })
}
