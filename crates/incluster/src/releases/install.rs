//! Installs or upgrades a release. Before and after Helm runs, it handles what Helm does not: CRD
//! upgrades, changes of owner, and fields that controllers have set.

use std::time::Duration;

use anyhow::Context;
use keelyard_addons::Release;
use keelyard_engine::waiting::poll;
use keelyard_engine::{Adoption, Checkpoint, Consequence, Consequences, Failure, Job, Result};
use keelyard_tools::{ClusterAccess, PreparedRelease, Revision, Silent, json_as_yaml};
use kube::Client;
use tokio::time::Instant;

use super::comparison::Comparison;
use super::crds::Crds;
use super::object_plan::{LiveOwner, ObjectAction, ObjectPlan};
use super::provenance::Provenance;
use super::record::{self, Status};
use super::render::mentions;
use super::rendering::{Rendering, SEPARATOR};
use super::{LiveRelease, Record, ReleaseName, Releases, TRANSIENT_ERRORS, diff};
use crate::fields::MissingZeros;
use crate::objects::{Address, scale_down};

const MAX_TRANSIENT_TIME: Duration = Duration::from_mins(1);

/// One step that runs `helm upgrade --install`.
struct Install<'a, 'job> {
    releases: &'a Releases,
    desired: &'a Release,
    name: ReleaseName,
    installation: PreparedRelease,
    destination: ClusterAccess,
    public_values: serde_json::Value,
    job: &'a Job<'job>,
}

impl Releases {
    pub(super) async fn install(
        &self,
        desired: &Release,
        current: Option<&Record>,
        job: &Job<'_>,
    ) -> Result<LiveRelease> {
        let in_cluster = &self.context.in_cluster;
        self.outputs.borrow().require(&desired.values_from, job.inputs())?;
        let release = diff::for_helm(desired, current, |output| {
            self.outputs.borrow().get(output, job.inputs())
        });
        let install = Install {
            releases: self,
            desired,
            name: ReleaseName::new(&desired.namespace, &desired.name),
            installation: in_cluster
                .tool_cache
                .helm(&Silent)
                .await?
                .prepare(&release, &Silent)
                .await?,
            destination: in_cluster.destination(desired.timeout).await?,
            public_values: desired.public_values(&release.values),
            job,
        };
        let start = Instant::now();
        poll(job, async || match Box::pin(install.attempt()).await {
            Err(Failure::Fatal(error))
                if start.elapsed() < MAX_TRANSIENT_TIME && mentions(&error, &TRANSIENT_ERRORS) =>
            {
                Err(Failure::Transient(error))
            }
            outcome => outcome.map(|record| Some(LiveRelease::new(record))),
        })
        .await
    }
}

impl Install<'_, '_> {
    async fn attempt(&self) -> Result<Record> {
        let (context, ReleaseName { namespace, name }) = (&*self.releases.context, &self.name);
        let client = &context.client().await?;
        let last = Record::read(client, namespace, name).await?;
        let deployed = match &last {
            Some(last) => last.last_deployed(client).await?,
            None => None,
        };
        if let Some(stuck) = last.as_ref().filter(|it| it.status == Status::Pending) {
            stuck.mark_failed(client).await?;
        }
        let revisions: Vec<_> = last.iter().chain(&deployed).collect();
        let revision = if last.is_some() { Revision::Upgrade } else { Revision::First };
        let offline = self.installation.render_offline(&self.releases.kubernetes, revision).await;
        let mut offline = offline.ok().map(|it| Rendering::of(&it, &self.name));
        let crds = match &mut offline {
            Some(offline) => std::mem::take(&mut offline.crds),
            None => self.parse(self.installation.render(&self.destination, revision).await)?.1.crds,
        };
        let crds = Rendering { crds, ..Rendering::default() };
        self.upgrade_crds(client, &crds).await?;

        let (manifest_text, next) =
            self.parse(self.installation.render_next(&self.destination).await)?;
        let next = Rendering { crds: crds.crds, ..next };
        self.releases.record_ownership(&self.name, &next);
        context.rediscover(client).await?;
        let comparison =
            Comparison::new(context, client, self.name.clone(), &revisions, &next).await?;
        let dropped = comparison.dropped(&next);
        let declared = self.consequences(&comparison, &next, &dropped, revision);
        self.job.confirm(Checkpoint::Declared(&declared)).await?;

        let taken = self.take_over(&comparison, &next).await?;
        self.releases.disown(client, &revisions, &dropped).await?;
        self.uninstall_conflicting(&next).await?;
        let post_rendered = self.post_rendered(&comparison, &manifest_text, &next);
        let labels = record::labels(self.desired, &context.owner_label)?;
        let helm = self.installation.install(&labels, post_rendered.as_deref(), &self.destination);
        let outcome = self.releases.watch_hooks_during(helm, namespace, self.job).await;

        // Helm may have run for longer than the old client's token is valid.
        let client = &context.client().await?;
        let stored = Record::read(client, namespace, name).await?;
        let stored =
            stored.filter(|stored| last.as_ref().is_none_or(|it| !it.is_same_revision(stored)));
        if let Some(stored) = &stored {
            // Store the chart's own rendering, so that the controllers' preserved fields do not
            // count as the chart's in later upgrades.
            let manifest = post_rendered
                .as_ref()
                .map(|_| Rendering::without_hooks(&manifest_text, &self.name));
            let provenance = Provenance::new(
                &self.public_values,
                &self.desired.values_from,
                &next,
                offline.as_ref(),
            );
            stored.complete(client, self.desired, &provenance, manifest.as_deref()).await?;
        }
        outcome?;
        let stored = stored.context("Helm succeeded, but stored no new revision of the release")?;
        if revision == Revision::Upgrade || !taken.is_empty() {
            let applied = if post_rendered.is_some() { &next } else { &stored.rendering };
            self.releases
                .finish_custom_objects(&self.name, &revisions, applied, &taken, self.job)
                .await?;
        }
        Ok(stored)
    }

    fn parse(&self, manifest_text: anyhow::Result<String>) -> Result<(String, Rendering)> {
        let text = manifest_text.context("Helm cannot render the chart")?;
        let rendering = Rendering::of(&text, &self.name);
        Ok((text, rendering))
    }

    async fn upgrade_crds(&self, client: &Client, crds: &Rendering) -> Result<()> {
        if crds.crds.is_empty() {
            return Ok(());
        }
        let Releases { context, desired: releases, .. } = self.releases;
        let comparison = Comparison::new(context, client, self.name.clone(), &[], crds).await?;
        Crds { comparison: &comparison, release: &self.name, releases }
            .upgrade(crds, self.job)
            .await
    }

    /// The consequences of this rendering, which may differ from the one that the plan saw.
    fn consequences(
        &self,
        comparison: &Comparison<'_>,
        next: &Rendering,
        dropped: &[ObjectPlan],
        revision: Revision,
    ) -> Consequences {
        let owners = self.releases.context.owners();
        let hooks = comparison.hooks(
            next,
            None,
            if revision == Revision::Upgrade { "upgrade" } else { "install" },
        );
        let deleted = (dropped.iter().filter(|it| it.is_deleted(&comparison.owner, &owners)))
            .chain(
                hooks
                    .iter()
                    .filter(|it| matches!(it.action, ObjectAction::Hook { replaces: true, .. })),
            );
        let shrunk = next.objects.iter().filter_map(|rendered| {
            let live = comparison.live(rendered)?;
            let after =
                comparison.merge(rendered, &rendered.object, live, MissingZeros::NotStored).object;
            scale_down(comparison.address(rendered), live, &after)
        });
        deleted.map(|it| Consequence::DeletesObject(it.address.to_ref())).chain(shrunk).collect()
    }

    /// Puts the release's ownership metadata on the existing objects that move into it, because
    /// Helm refuses to overwrite objects without that metadata. Returns the addresses of the
    /// objects that are new to the release.
    async fn take_over(
        &self,
        comparison: &Comparison<'_>,
        next: &Rendering,
    ) -> Result<Vec<Address>> {
        let Comparison { context, client, owner, .. } = comparison;
        let previews = &self.releases.previews;
        let adopts =
            previews.borrow().get(&self.name.name).is_some_and(|it| it.adoption == Adoption::Adopt);
        let mut taken = Vec::new();
        for (rendered, live) in
            next.objects.iter().filter_map(|it| Some((it, comparison.live(it)?)))
        {
            let address = comparison.address(rendered);
            let may_take = match comparison.live_owner(rendered, live).await? {
                LiveOwner::ThisRelease => false,
                LiveOwner::Transferable(_) => true,
                LiveOwner::Foreign(_) => adopts,
            };
            if may_take && context.owners().conflicting_owner(address, owner).is_none() {
                owner.take_over(client, address, live).await?;
            } else if may_take || comparison.was_in_release(rendered) {
                continue;
            }
            taken.push(address.clone());
        }
        Ok(taken)
    }

    /// Uninstalls the release from its old namespace first, if both copies need the same node port,
    /// host or the like.
    async fn uninstall_conflicting(&self, next: &Rendering) -> Result<()> {
        let exclusive = next.exclusive_in(&self.name.namespace);
        for LiveRelease { record, .. } in self.job.replaced_instances::<Releases>() {
            let is_elsewhere = record.namespace != self.name.namespace;
            if is_elsewhere
                && !record.rendering.exclusive_in(&record.namespace).is_disjoint(&exclusive)
            {
                self.releases.uninstall(record, self.job).await?;
            }
        }
        Ok(())
    }

    /// The rendered manifest with the controllers' fields added, for Helm's post-renderer. `None`
    /// if Helm would remove none of them.
    fn post_rendered(
        &self,
        comparison: &Comparison<'_>,
        manifest_text: &str,
        next: &Rendering,
    ) -> Option<String> {
        let amended = next.objects.iter().filter_map(|rendered| {
            let request = comparison
                .merge(
                    rendered,
                    &rendered.object,
                    comparison.live(rendered)?,
                    MissingZeros::NotStored,
                )
                .request;
            (request != rendered.object)
                .then(|| (rendered.address.to_ref(), json_as_yaml(&request)))
        });
        let (objects, mut documents): (Vec<_>, Vec<_>) = amended.unzip();
        (!objects.is_empty()).then(|| {
            documents.push(Rendering::without(manifest_text, &self.name, &objects));
            documents.join(SEPARATOR)
        })
    }
}
