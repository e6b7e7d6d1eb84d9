//! Obtains the user's approval of a plan.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use keelyard_engine::Change;

use crate::approval::Approval;
use crate::guards::Guards;
use crate::run::Run;
use crate::saved::ClusterPlan;
use crate::{Proposal, SavedPlan};

#[derive(Clone)]
pub enum Consent {
    /// `--yes` approves any plan that the guards allow.
    Given,
    /// The user is prompted on the terminal.
    ToBeAsked,
    /// `--plan` approves only the work in this saved plan.
    Saved(SavedPlan),
}

/// A [`Consent`] for one cluster.
enum Source {
    Given,
    ToBeAsked,
    Saved(Box<ClusterPlan>),
}

/// The consent of one run, and the changes that have been approved under it so far.
pub(crate) struct Consenting {
    consent: Source,
    pub(crate) approval: Approval,
    is_first: bool,
}

impl Consenting {
    /// Fails if the consent is a saved plan that lacks the cluster of `run`, or has other inputs.
    pub(crate) async fn new(consent: Consent, run: &Run) -> Result<Self> {
        let consent = match consent {
            Consent::Given => Source::Given,
            Consent::ToBeAsked => Source::ToBeAsked,
            Consent::Saved(saved) => Source::Saved(saved.of(run).await?.clone().into()),
        };
        Ok(Self { consent, approval: Approval::default(), is_first: true })
    }

    pub(crate) fn is_given(&self) -> bool {
        matches!(self.consent, Source::Given)
    }

    /// Fails if the consent is a saved plan that differs from `proposal`.
    pub(crate) fn require_matches_saved_plan(&self, proposal: &Proposal) -> Result<()> {
        match &self.consent {
            Source::Saved(saved) if self.is_first => saved.require_same_work(proposal),
            _ => Ok(()),
        }
    }

    /// Returns the approved proposal, which is planned again if the user had to be prompted.
    pub(crate) async fn obtain(&mut self, run: &Run, mut proposal: Proposal) -> Result<Proposal> {
        let mut guards = run.guards().await?;
        // At a prompt, typing the cluster's name takes the place of `--allow-data-loss`.
        guards.permissions.data_loss |= matches!(self.consent, Source::ToBeAsked);
        require_no_refusal(guards, &proposal)?;
        let is_covered = proposal.changes().all(|change| self.approval.covers(change));
        match &self.consent {
            Source::Saved(saved) if self.is_first => saved.require_no_new_risks(&proposal)?,
            Source::Saved(_) if !is_covered => {
                bail!(
                    "the saved plan was applied, but it does not include these further changes; \
                     plan again"
                )
            }
            Source::ToBeAsked if !is_covered => {
                ask(run, &proposal).await?;
                // The prompt may have waited for hours, so the cluster may have changed.
                let shown = std::mem::replace(&mut proposal, run.propose().await?);
                let mut approval = Approval::default();
                approval.add(shown.changes());
                let mut by_key = HashMap::<_, Vec<_>>::new();
                for change in shown.changes() {
                    by_key.entry(&change.key).or_default().push(change);
                }
                let is_shown = |new: &Change| {
                    let mut same_key = by_key.get(&new.key).into_iter().flatten();
                    approval.covers(new) && same_key.any(|it| is_same_work(it, new))
                };
                ensure!(
                    proposal.changes().all(is_shown),
                    "the cluster has changed since the plan was shown; run the command again"
                );
                require_no_refusal(guards, &proposal)?;
            }
            _ => {}
        }
        self.approval.add(proposal.changes());
        self.approval.add_upgrades_of(
            proposal.intermediate_steps.iter().flat_map(|(_, plan)| &plan.changes),
        );
        self.is_first = false;
        Ok(proposal)
    }
}

fn require_no_refusal(guards: Guards, proposal: &Proposal) -> Result<()> {
    guards.refusal(proposal.changes()).map_or(Ok(()), |refusal| Err(anyhow::Error::msg(refusal)))
}

fn is_same_work(one: &Change, other: &Change) -> bool {
    (one.action, one.generation, &one.fields, &one.objects)
        == (other.action, other.generation, &other.fields, &other.objects)
}

async fn ask(run: &Run, proposal: &Proposal) -> Result<()> {
    let name = proposal.cluster.as_str();
    let cluster_and_location = format!("{name} in {}", proposal.run_context.location);
    let loses_data = !run.options().permissions.data_loss
        && proposal.changes().any(|it| it.consequences.lose_data());
    let dangerous_question = match (run.file(), loses_data) {
        (None, _) if run.destroys_cluster() => Some(format!("Destroy {cluster_and_location}?")),
        (None, _) => Some(format!("Delete this file's resources from {cluster_and_location}?")),
        (Some(_), true) => Some(format!(
            "Apply this plan to {cluster_and_location}, and lose the data that it lists?"
        )),
        (Some(_), false) => None,
    };
    let has_agreed = if let Some(question) = dangerous_question {
        run.reporter().ask(&format!("{question} Type the cluster's name:")).await?.trim() == name
    } else {
        let answer = run
            .reporter()
            .ask(&format!("Apply this plan to {cluster_and_location}? [y/N]"))
            .await?;
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    };
    ensure!(has_agreed, "declined; nothing was changed");
    Ok(())
}
