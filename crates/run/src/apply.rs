//! Plans and applies in rounds, one Kubernetes minor version at a time, until the cluster is
//! healthy.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use keelyard_target::{Coverage, Health, Status};

use crate::consent::Consenting;
use crate::round::needs_follow_up;
use crate::run::{Desired, Run};
use crate::{CheckedFile, Consent, Host, Intent, Interrupt, Options, StopReason, host_problem};

/// The cluster, its contents, a load balancer's certificate and the pods that this certificate
/// restarts each take at most one round. The remaining rounds are for anything that fails
/// meanwhile.
const MAX_ROUNDS: usize = 7;
const HEALTH_POLL_INTERVAL: Duration = Duration::from_secs(5);

pub enum Applied {
    Healthy(Box<Status>),
    /// Lists each component that was not ready at the last check, with the reason.
    Unhealthy(Vec<String>),
    Stopped(StopReason),
}

/// The result of the rounds at one minor version.
enum StepOutcome {
    Ended(Applied),
    /// An upgrade was approved, and must first pass through these minor versions.
    Upgrade(Vec<u64>),
}

struct Apply<'a> {
    consent: Consenting,
    interrupt: &'a Interrupt,
    /// The notes that were already printed, since each round finds most of them again.
    shown_notes: HashSet<String>,
}

/// An apply that has read its secrets, and has neither taken the lock nor planned yet.
pub struct Prepared {
    run: Run,
    consent: Consenting,
}

impl Prepared {
    /// Fails if `consent` is a saved plan for another cluster, or for other inputs.
    pub async fn new(
        file: CheckedFile,
        mut options: Options,
        consent: Consent,
        host: Rc<dyn Host>,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        if let Consent::Saved(saved) = &consent {
            options.scope = options.scope.or(saved.scope());
        }
        let (cluster, desired) = (Rc::clone(&file.cluster), Desired::File(file.into()));
        let run = Run::new(cluster, desired, options, Intent::Write, host);
        let run = interrupt.until_stopped(run).await?;
        let consent = interrupt.until_stopped(Consenting::new(consent, &run)).await?;
        Ok(Self { run, consent })
    }

    pub async fn apply(self, interrupt: &Interrupt) -> Result<Applied> {
        let Self { mut run, consent } = self;
        let lock = run.lock()?;
        let mut apply = Apply { consent, interrupt, shown_notes: HashSet::new() };
        let (target, reporter) = (Rc::clone(&run.target), Rc::clone(&run.request.reporter));
        let work = async {
            interrupt.until_stopped(lock.take()).await?;
            Box::pin(apply.through_each_upgrade_step(run)).await
        };
        let work = Box::pin(lock.hold(interrupt.until_aborted(work)));
        host_problem::watch_during(work, &*target, &*reporter).await
    }
}

impl Apply<'_> {
    async fn through_each_upgrade_step(&mut self, mut run: Run) -> Result<Applied> {
        let (final_minor, mut remaining_minors) = (run.cluster.kubernetes.minor, None);
        loop {
            self.interrupt.until_stopped(run.preflight(remaining_minors.is_none())).await?;
            let minor = match (self.converge(&run).await?, &mut remaining_minors) {
                (StepOutcome::Upgrade(_), Some(_)) => {
                    bail!(
                        "the cluster is still at an older version than this upgrade step should \
                         have reached; run the command again"
                    )
                }
                (StepOutcome::Upgrade(minors), None) => remaining_minors
                    .insert(minors.into_iter().chain([final_minor]))
                    .next()
                    .unwrap_or(final_minor),
                (StepOutcome::Ended(applied), remaining_minors) => {
                    match remaining_minors.as_mut().and_then(Iterator::next) {
                        Some(minor) if matches!(applied, Applied::Healthy(_)) => minor,
                        _ => return Ok(applied),
                    }
                }
            };
            run.reporter().log(&format!("\nUpgrading to Kubernetes 1.{minor}."));
            run = run.at(minor).await?;
        }
    }

    async fn converge(&mut self, run: &Run) -> Result<StepOutcome> {
        let (interrupt, deadline, mut unhealthy_components) =
            (self.interrupt, OnceCell::new(), Vec::new());
        for round in 0..MAX_ROUNDS {
            let approved = async {
                let proposal = run.propose().await?;
                run.check_account(&proposal, Intent::Write).await?;
                let notes = proposal.notes().filter(|note| self.shown_notes.insert(note.clone()));
                notes.for_each(|note| run.reporter().note(&note));
                run.approve(proposal, &mut self.consent).await
            };
            let proposal = Box::pin(interrupt.until_stopped(approved)).await?;
            run.target.record_apply()?;
            if proposal.plan.changes.is_empty() {
                if round == 0 {
                    run.reporter().proposal(&proposal)?;
                }
            } else if !proposal.intermediate_steps.is_empty() {
                let minors =
                    proposal.intermediate_steps.iter().map(|(run, _)| run.cluster.kubernetes.minor);
                return Ok(StepOutcome::Upgrade(minors.collect()));
            } else if let Some(reason) = run.act(&proposal, &self.consent, interrupt).await? {
                return Ok(StepOutcome::Ended(Applied::Stopped(reason)));
            } else if needs_follow_up(&proposal.plan)
                // An output may have changed in place, after the plan took it as known.
                || run.addons.referenced_outputs().next().is_some()
            {
                continue;
            }
            let deadline = deadline
                .get_or_init(|| Instant::now() + run.target.capabilities().node_settle_time);
            let Some(status) = interrupt.until_stopped(await_settled(run, *deadline)).await? else {
                continue;
            };
            if status.is_healthy() {
                if run.coverage() == Coverage::Full {
                    let warnings = run.in_cluster.warnings(&run.cluster);
                    interrupt
                        .until_stopped(warnings)
                        .await?
                        .iter()
                        .for_each(|it| run.reporter().warning(it));
                }
                return Ok(StepOutcome::Ended(Applied::Healthy(status.into())));
            }
            unhealthy_components = status
                .unhealthy_components()
                .map(|(name, health)| format!("{name}: {health}"))
                .collect();
        }
        Ok(StepOutcome::Ended(Applied::Unhealthy(unhealthy_components)))
    }
}

/// Polls the status until no component may still become ready by itself, or until `deadline`.
async fn await_settled(run: &Run, deadline: Instant) -> Result<Option<Status>> {
    let mut last_line = String::new();
    loop {
        let Some(status) = run.target.status(run.coverage()).await? else { return Ok(None) };
        let may_heal =
            status.unhealthy_components().all(|(_, health)| matches!(health, Health::Waiting(_)));
        let first = status
            .unhealthy_components()
            .next()
            .map(|(name, health)| format!("waiting for {name}: {health}"));
        let Some(line) = first.filter(|_| may_heal && Instant::now() < deadline) else {
            return Ok(Some(status));
        };
        if line != last_line {
            run.reporter().log(&line);
            last_line = line;
        }
        tokio::time::sleep(HEALTH_POLL_INTERVAL).await;
    }
}
