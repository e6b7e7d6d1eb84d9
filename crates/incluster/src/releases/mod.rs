//! Helm releases. Helm installs, upgrades and uninstalls them, and keelyard reads their state from
//! Helm's release records.

mod claims;
mod comparison;
mod crds;
mod diff;
mod drift;
mod install;
mod list;
mod object_plan;
mod pending;
mod pods;
mod prepare;
mod preview;
mod provenance;
mod readiness;
mod record;
mod render;
mod rendering;
mod uninstall;

use std::cell::RefCell;
use std::collections::HashMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::future::{Either, select};
use keelyard_addons::{Bundle, Release};
use keelyard_engine::waiting::poll;
use keelyard_engine::{
    Charge, Consequence, Consequences, Diff, Effect, Inputs, Job, Kind, Listing, PlannedWrite,
    Policy, Replacement, Result,
};
use keelyard_spec::Cluster;
use keelyard_target::ResourceOutputs;
use keelyard_tools::ClusterAccess;
pub(crate) use list::{LiveRelease, all, every};
pub(crate) use pending::PendingReleases;
use preview::Preview;
pub(crate) use readiness::Readiness;
pub(crate) use record::{Record, Status};
pub use record::{ReleaseName, names};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::InCluster;
use crate::context::PlanContext;
use crate::ownership::ObjectOwner;

pub(crate) const KIND: &str = "release";
/// The timeout of a release that the cluster file no longer declares.
const TIMEOUT: Duration = Duration::from_mins(10);
const HOOK_POLL: Duration = Duration::from_secs(2);

/// Helm's errors while a webhook of an earlier release is not serving yet, or while the API server
/// is being updated.
const TRANSIENT_ERRORS: [&str; 3] =
    ["failed calling webhook", "cluster unreachable", "connection refused"];

pub(crate) fn id(name: &str) -> String {
    format!("{KIND} {name}")
}

pub(crate) struct Releases {
    pub(crate) context: Rc<PlanContext>,
    desired: Vec<ReleaseName>,
    /// The Kubernetes version that the cluster will have.
    kubernetes: String,
    /// The outputs for CA bundles are added later, while the graph is built.
    pub(crate) outputs: Rc<RefCell<ResourceOutputs>>,
    load_balancer_charge: Option<Charge>,
    timeouts: HashMap<String, Duration>,
    /// The preview of each release that Helm will install or upgrade, by release name.
    previews: RefCell<HashMap<String, Preview>>,
    fetch_lock: Mutex<()>,
}

impl InCluster {
    async fn destination(&self, timeout: Duration) -> Result<ClusterAccess> {
        let kubeconfig = self.target.kubeconfig(&self.program).await?;
        let kubeconfig = serde_json::to_value(kubeconfig.context("the cluster no longer exists")?)?;
        Ok(ClusterAccess { kubeconfig, timeout })
    }
}

impl Releases {
    pub(crate) fn new(
        context: Rc<PlanContext>,
        file: &Cluster,
        addons: &Bundle,
        outputs: Rc<RefCell<ResourceOutputs>>,
        load_balancer_charge: Option<Charge>,
    ) -> Self {
        Self {
            context,
            desired: addons
                .releases
                .iter()
                .map(|it| ReleaseName::new(&it.namespace, &it.name))
                .collect(),
            kubernetes: file.kubernetes.to_string(),
            outputs,
            load_balancer_charge,
            timeouts: addons.releases.iter().map(|it| (it.name.clone(), it.timeout)).collect(),
            previews: RefCell::default(),
            fetch_lock: Mutex::default(),
        }
    }

    /// The kind with no desired releases, for a destroy. `addons` supplies only the timeouts.
    pub(crate) fn for_destroy(context: Rc<PlanContext>, file: &Cluster, addons: &Bundle) -> Self {
        Self { desired: Vec::new(), ..Self::new(context, file, addons, Rc::default(), None) }
    }

    fn inputs_differ(&self, desired: &Release, current: &LiveRelease, inputs: Inputs<'_>) -> bool {
        !diff::of_inputs(desired, Some(&current.record), &self.outputs.borrow(), inputs).is_empty()
    }

    fn timeout(&self, name: &str) -> Duration {
        self.timeouts.get(name).copied().unwrap_or(TIMEOUT)
    }

    async fn install_anew(&self, desired: &Release, job: &Job<'_>) -> Result<LiveRelease> {
        // Helm refuses to install over a release that is half uninstalled.
        for LiveRelease { record, .. } in job.replaced_instances::<Self>() {
            if record.namespace == desired.namespace {
                self.uninstall(record, job).await?;
            }
        }
        self.install(desired, None, job).await
    }

    async fn upgrade_or_repair(
        &self,
        desired: &Release,
        current: &LiveRelease,
        job: &Job<'_>,
    ) -> Result<LiveRelease> {
        let record = &current.record;
        if self.inputs_differ(desired, current, job.inputs()) {
            return self.install(desired, Some(record), job).await;
        }
        if !record.has_owner_label(&self.context.owner_label) {
            record.adopt(&self.context.client().await?, desired, &self.context.owner_label).await?;
        }
        self.repair_drift(record, job).await?;
        Ok(current.clone())
    }

    async fn await_workloads(&self, current: &LiveRelease, job: &Job<'_>) -> Result<LiveRelease> {
        let (timeout, start) = (self.timeout(job.name()), Instant::now());
        poll(job, async || {
            let client = self.context.client().await?;
            let readiness = Readiness::of(&client, &current.record).await?;
            let Some(diagnosis) = readiness.diagnose(&client).await else {
                return Ok(Some(LiveRelease { addresses: readiness.addresses, ..current.clone() }));
            };
            if start.elapsed() > timeout {
                return Err(anyhow!("not ready after {}s: {diagnosis}", timeout.as_secs()).into());
            }
            job.note(diagnosis.summary);
            Ok(None)
        })
        .await
    }

    /// Waits for Helm and watches the pods of its hooks, because Helm does not say why a hook has
    /// failed.
    async fn watch_hooks_during(
        &self,
        helm: impl Future<Output = anyhow::Result<()>>,
        namespace: &str,
        job: &Job<'_>,
    ) -> Result<()> {
        let (mut helm, mut diagnosis, since) = (pin!(helm), None, jiff::Timestamp::now());
        let diagnose =
            async || pods::of_hooks(&self.context.client().await.ok()?, namespace, since).await;
        loop {
            match select(helm.as_mut(), pin!(job.pause(HOOK_POLL))).await {
                Either::Left((Ok(()), _)) => return Ok(()),
                Either::Left((Err(error), _)) => {
                    let diagnosis = diagnose().await.or(diagnosis).map(|it| format!("\n  {it}"));
                    return Err(
                        anyhow!("Helm failed: {error:#}{}", diagnosis.unwrap_or_default()).into()
                    );
                }
                Either::Right((paused, _)) => paused?,
            }
            if let Some(found) = diagnose().await {
                job.note(&found.summary);
                diagnosis = Some(found);
            }
        }
    }
}

impl Kind for Releases {
    type Spec = Release;
    type Observed = LiveRelease;

    fn name(&self) -> &'static str {
        KIND
    }

    /// The pre-hooks, the post-hooks and the pods each get the release's timeout, and their errors
    /// are more specific than this deadline's.
    fn policy(&self, name: &str) -> Policy {
        let deadline = 3 * self.timeout(name) + Duration::from_mins(2);
        Policy { replacement: Replacement::CreateFirst, ..Policy::within(deadline) }
    }

    async fn list(&self, desired: &[(&str, &Release)]) -> Result<Listing<LiveRelease>> {
        self.context.listing(async |client| self.found(&client, desired).await).await
    }

    async fn preview(
        &self,
        desired: &Release,
        current: Option<&LiveRelease>,
        write: PlannedWrite<'_>,
    ) -> anyhow::Result<()> {
        // The engine previews exactly the releases for which the plan has a step.
        self.context.pending_releases.add(&desired.name);
        if write.earlier.is_empty() {
            self.outputs.borrow().require(&desired.values_from, write.inputs)?;
        }
        if current.is_none_or(|it| self.inputs_differ(desired, it, write.inputs)) {
            let preview =
                Box::pin(self.render_preview(desired, current.map(|it| &*it.record), write))
                    .await?;
            self.previews.borrow_mut().insert(desired.name.clone(), preview);
        }
        Ok(())
    }

    fn diff(&self, desired: &Release, current: Option<&LiveRelease>, inputs: Inputs<'_>) -> Diff {
        let (record, owners) = (current.map(|it| &*it.record), self.context.owners());
        let mut diff = diff::of_inputs(desired, record, &self.outputs.borrow(), inputs);
        if let Some(LiveRelease { record, plans, .. }) = current.filter(|_| diff.is_empty()) {
            diff.extend(drift::describe(plans, record.release(), &owners));
            return diff;
        }
        diff.declare_in_place(Consequence::UpgradesRelease);
        if let Some(preview) = self.previews.borrow().get(&desired.name) {
            preview.describe(
                &ReleaseName::new(&desired.namespace, &desired.name),
                &owners,
                &mut diff,
            );
            let old = record.filter(|it| it.namespace != desired.namespace);
            let in_use = old.map(|it| it.rendering.exclusive_in(&it.namespace)).unwrap_or_default();
            if let Some(conflict) = in_use.intersection(&preview.exclusive).next() {
                let order = format!("the old one goes first, since both need {conflict}");
                diff.field("order", Some("the new one comes first"), Some(order), Effect::InPlace);
            }
        }
        diff
    }

    fn deletion_consequences(&self, current: &LiveRelease) -> Consequences {
        self.describe_deletion(current).into_consequences()
    }

    fn describe_deletion(&self, LiveRelease { record, plans, .. }: &LiveRelease) -> Diff {
        let (owner, owners, mut diff) =
            (ObjectOwner::Release(record.release()), self.context.owners(), Diff::default());
        for plan in plans.iter().filter(|it| it.is_deleted(&owner, &owners)) {
            plan.describe(&owner, &owners, &mut diff);
        }
        diff
    }

    fn surviving_aliases(&self, current: &LiveRelease) -> Vec<String> {
        let (owner, owners) =
            (ObjectOwner::Release(current.record.release()), self.context.owners());
        let surviving = current.provided_ids().filter(|(crd, _)| !crd.is_deleted(&owner, &owners));
        surviving.map(|(_, id)| id.clone()).collect()
    }

    fn charges_for(&self, desired: &Release) -> Vec<Charge> {
        self.load_balancer_charge.iter().cycle().take(desired.load_balancers).cloned().collect()
    }

    fn charges_of(&self, LiveRelease { record, .. }: &LiveRelease) -> Vec<Charge> {
        let load_balancer_charge = self.load_balancer_charge.iter().filter(|_| record.is_addon());
        load_balancer_charge.cycle().take(record.rendering.load_balancers()).cloned().collect()
    }

    async fn create(&self, desired: &Release, job: &Job<'_>) -> Result<LiveRelease> {
        let outcome = self.install_anew(desired, job).await;
        self.context.pending_releases.remove_if_failed(job.name(), &outcome);
        outcome
    }

    async fn update(
        &self,
        desired: &Release,
        current: &LiveRelease,
        job: &Job<'_>,
    ) -> Result<LiveRelease> {
        let outcome = self.upgrade_or_repair(desired, current, job).await;
        self.context.pending_releases.remove_if_failed(job.name(), &outcome);
        outcome
    }

    async fn await_ready(&self, current: &LiveRelease, job: &Job<'_>) -> Result<LiveRelease> {
        let outcome = self.await_workloads(current, job).await;
        self.context.pending_releases.remove_if_failed(job.name(), &outcome);
        outcome.inspect(|_| self.context.pending_releases.remove(job.name()))
    }

    async fn delete(&self, current: &LiveRelease, job: &Job<'_>) -> Result<()> {
        // In the same namespace, the old release was uninstalled before the new one was installed,
        // so the record there is the new release's.
        if job
            .replacement::<Self>()
            .is_some_and(|it| it.record.namespace == current.record.namespace)
        {
            return Ok(());
        }
        self.uninstall(&current.record, job).await
    }
}
