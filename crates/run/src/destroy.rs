//! Destroys a cluster by applying an empty graph. Disks and logs that can outlive the cluster are
//! kept by default.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, bail};
use keelyard_engine::{Consequence, Plan, retry_read};
use keelyard_spec::Cluster;
use keelyard_target::{Data, DestroyOptions, Keys, Location};

use crate::consent::Consenting;
use crate::run::{Desired, Run};
use crate::{Consent, Host, Intent, Interrupt, Options, StopReason};

pub struct Destroyed {
    pub location: Location,
    /// If false, the cluster remains, and only the resources that the file added to it were
    /// deleted.
    pub owns_cluster: bool,
    pub found_anything: bool,
    /// The resources that were kept because they hold data, each with the reason.
    pub kept: BTreeSet<String>,
}

pub async fn destroy(
    cluster: Cluster,
    keys: Keys,
    options: Options,
    consent: Consent,
    host: Rc<dyn Host>,
    interrupt: &Interrupt,
) -> Result<Result<Destroyed, StopReason>> {
    let data = if options.permissions.data_loss { Data::Delete } else { Data::Keep };
    let run = Run::new(
        cluster.into(),
        Desired::Nothing(DestroyOptions { keys, data }),
        options,
        Intent::Write,
        host,
    );
    let mut run = interrupt.until_stopped(run).await?;
    let (lock, mut consent) = (run.lock()?, Consenting::new(consent, &run).await?);
    let work = async {
        interrupt.until_stopped(lock.take()).await?;
        let approved = async {
            let proposal = run.propose().await?;
            let (name, location) = (&proposal.cluster, &proposal.run_context.location);
            if !proposal.plan.changes.is_empty()
                && let Some(protection) = run.protection().await?
            {
                bail!(
                    "{name} in {location} has deletion protection; {}",
                    protection.how_to_disable()
                );
            }
            proposal.notes().for_each(|note| run.reporter().note(&note));
            let proposal = run.approve(proposal, &mut consent).await?;
            run.retain_volumes(&proposal.plan).await?;
            Ok(proposal)
        };
        let proposal = Box::pin(interrupt.until_stopped(approved)).await?;
        Ok((run.act(&proposal, &consent, interrupt).await?, proposal.plan))
    };
    let (stop_reason, plan) = Box::pin(lock.hold(interrupt.until_aborted(work))).await?;
    if let Some(stop_reason) = stop_reason {
        return Ok(Err(stop_reason));
    }
    let found_anything = !plan.changes.is_empty();
    let mut kept = kept_by(&plan);
    if found_anything {
        kept.extend(kept_by(&interrupt.until_stopped(run.verify_deleted()).await?));
    }
    Ok(Ok(Destroyed {
        location: run.run_context().await?.location.clone(),
        owns_cluster: run.target.capabilities().owns_cluster,
        found_anything,
        kept,
    }))
}

fn kept_by(plan: &Plan) -> BTreeSet<String> {
    let disks = kept_volumes(plan).map(|(_, disk)| disk.to_owned());
    plan.kept.iter().map(ToString::to_string).chain(disks).collect()
}

fn kept_volumes(plan: &Plan) -> impl Iterator<Item = (&str, &str)> {
    plan.changes.iter().flat_map(|it| it.consequences.iter()).filter_map(|it| match it {
        Consequence::KeepsVolume { id, disk } => Some((id.as_str(), disk.as_str())),
        _ => None,
    })
}

impl Run {
    /// Makes the kept volumes outlive their PVCs, since a CSI driver would otherwise delete their
    /// disks.
    async fn retain_volumes(&self, plan: &Plan) -> Result<()> {
        let mut consequences = plan.changes.iter().flat_map(|it| it.consequences.iter());
        if !self.goal().await?.keeps_data()
            || !self.target.capabilities().has_cloud
            || !consequences.any(|it| matches!(it, Consequence::DeletesObject(_)))
        {
            return Ok(());
        }
        let pvcs: Vec<_> = kept_volumes(plan).map(|(id, _)| id).collect();
        let pvcs = (!self.destroys_cluster()).then_some(&pvcs[..]);
        retry_read(async || self.in_cluster.retain_volumes(pvcs).await).await
    }

    /// Plans again, and fails if anything remains that should have been deleted.
    async fn verify_deleted(&self) -> Result<Plan> {
        let (_, remaining) = self.plan().await?;
        if !remaining.changes.is_empty() {
            let keys: Vec<_> =
                remaining.changes.iter().map(|change| change.key.to_string()).collect();
            bail!("these resources still exist: {}", keys.join(", "));
        }
        if let Some(deferred) = remaining.deferred.first() {
            bail!("the objects inside the cluster were not deleted: {}", deferred.reason);
        }
        Ok(remaining)
    }
}
