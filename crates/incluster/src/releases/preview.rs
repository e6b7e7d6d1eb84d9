//! What an install or an upgrade would do to a release's objects.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use keelyard_addons::Release;
use keelyard_engine::{Adoption, Consequence, Diff, PlannedWrite, retry_read};
use keelyard_target::ApiAccess;
use keelyard_tools::PreparedRelease;
use kube::Client;

use super::comparison::{Comparison, OtherRenderings};
use super::crds::Crds;
use super::object_plan::{LiveOwner, ObjectAction, ObjectPlan};
use super::render::{RenderOutcome, Renderer, Renderings};
use super::rendering::{RenderedObject, Rendering};
use super::{Record, ReleaseName, Releases, diff};
use crate::ownership::{DesiredOwners, ObjectOwner};
use crate::summarize_names;

const RECHECK_NOTE: &str =
    "The apply renders the chart again, and pauses before any loss that this plan does not list";

const NOT_RENDERED: &str = "these credentials cannot render the chart";
const RENDERED_OFFLINE: &str = "these credentials can render the chart only without the cluster";

pub(super) struct Preview {
    pub(super) adoption: Adoption,
    objects: Vec<ObjectPlan>,
    crds: Vec<ObjectPlan>,
    /// The cluster-wide unique values that the release uses, such as node ports.
    pub(super) exclusive: BTreeSet<String>,
    /// Why this preview may be incomplete.
    caveat: Option<String>,
    /// Why credentials that may write would get another preview.
    unconfirmed: Option<&'static str>,
}

impl Releases {
    /// Renders the chart and compares it with the cluster. Fails if the chart is broken.
    pub(super) async fn render_preview(
        &self,
        desired: &Release,
        current: Option<&Record>,
        PlannedWrite { inputs, earlier, adoption }: PlannedWrite<'_>,
    ) -> Result<Preview> {
        let mut preview = Preview {
            adoption,
            objects: Vec::new(),
            crds: Vec::new(),
            exclusive: BTreeSet::new(),
            caveat: None,
            unconfirmed: None,
        };
        let resolve = |output: &_| self.outputs.borrow().get(output, inputs);
        let (release, lacks_values) = (
            diff::for_helm(desired, current, resolve),
            desired.outputs().any(|it| resolve(it).is_none()),
        );
        let installation = match self.fetch(&release).await {
            Ok(installation) => installation,
            // An apply downloads the chart again before its first change, and fails there.
            Err(error) => {
                return Ok(Preview {
                    caveat: Some(format!("cannot preview its objects: {error:#}")),
                    ..preview
                });
            }
        };
        let client =
            retry_read(async || self.context.access().await).await.map(ApiAccess::if_connected)?;
        let destination = match client {
            Some(_) => Some(
                retry_read(async || self.context.in_cluster.destination(desired.timeout).await)
                    .await?,
            ),
            None => None,
        };
        let name = &ReleaseName::new(&desired.namespace, &desired.name);
        let kubernetes = &self.kubernetes;
        let renderer = Renderer {
            installation: &installation,
            release: name,
            current,
            kubernetes,
            earlier,
            lacks_values,
            has_placeholders: desired.values_from.has_placeholders(|it| resolve(it).is_some()),
        };
        let renderings = match renderer
            .render(destination.as_ref())
            .await
            .context("cannot render its chart")?
        {
            RenderOutcome::Done(renderings) => renderings,
            RenderOutcome::Waits(error) => {
                preview.caveat = Some(format!(
                    "cannot preview its objects until this apply has created what the chart depends on. {RECHECK_NOTE}. Helm currently reports: {error:#}"
                ));
                return Ok(preview);
            }
            RenderOutcome::Denied(error) => {
                preview.caveat = Some(format!(
                    "cannot preview its objects with these credentials. {RECHECK_NOTE}. Helm reports: {error:#}"
                ));
                preview.unconfirmed = Some(NOT_RENDERED);
                return Ok(preview);
            }
        };
        preview.unconfirmed = renderings.is_denied.then_some(RENDERED_OFFLINE);
        self.record_ownership(name, &renderings.rendering);
        preview.exclusive = renderings.rendering.exclusive_in(&name.namespace);
        preview.caveat = renderings.is_provisional.then(|| {
            format!(
                "its objects may differ once this apply has created what the chart depends on. {RECHECK_NOTE}"
            )
        });
        (preview.objects, preview.crds) = match client {
            Some(client) => {
                retry_read(async || self.compare(&client, name, current, &renderings).await).await?
            }
            None => all_new(&renderings),
        };
        Ok(preview)
    }

    /// Downloads one chart at a time, so that Helm is fetched only once and each download has its
    /// own progress line.
    async fn fetch(&self, release: &keelyard_tools::Release) -> Result<PreparedRelease> {
        let (in_cluster, _guard) = (&self.context.in_cluster, self.fetch_lock.lock().await);
        let progress = (in_cluster.downloads)();
        in_cluster.tool_cache.helm(&*progress).await?.prepare(release, &*progress).await
    }

    /// Records that the release should own the objects of `rendering`, and no others.
    pub(super) fn record_ownership(&self, release: &ReleaseName, rendering: &Rendering) {
        let mut owners = self.context.owners_mut();
        owners.forget(release);
        for rendered in &rendering.objects {
            owners.add(&rendered.address.to_ref(), ObjectOwner::Release(release.clone()));
        }
        for crd in &rendering.crds {
            owners.add(&crd.address.to_ref(), ObjectOwner::CrdDirectory(release.clone()));
        }
    }

    /// Returns the plans for the release's objects, and those for the CRDs in `crds/`.
    async fn compare(
        &self,
        client: &Client,
        release: &ReleaseName,
        current: Option<&Record>,
        Renderings { rendering, repeat, offline, .. }: &Renderings,
    ) -> keelyard_engine::Result<(Vec<ObjectPlan>, Vec<ObjectPlan>)> {
        let deployed = match current {
            Some(last) => last.last_deployed(client).await?,
            None => None,
        };
        let revisions: Vec<_> = current.into_iter().chain(&deployed).collect();
        let comparison =
            Comparison::new(&self.context, client, release.clone(), &revisions, rendering).await?;
        let others = OtherRenderings { repeat: repeat.as_ref(), offline: offline.as_ref() };
        let mut objects = comparison.plans(rendering, others).await?;
        objects.extend(comparison.hooks(
            rendering,
            repeat.as_ref(),
            if current.is_some() { "upgrade" } else { "install" },
        ));
        objects.extend(comparison.dropped(rendering));
        let crds = Crds { comparison: &comparison, release, releases: &self.desired };
        Ok((objects, crds.plans(rendering).await?))
    }
}

/// Plans every object as new, for a cluster that does not exist yet.
fn all_new(
    Renderings { rendering, repeat, .. }: &Renderings,
) -> (Vec<ObjectPlan>, Vec<ObjectPlan>) {
    let plan = |rendered: &RenderedObject, action| ObjectPlan {
        address: rendered.address.clone(),
        live_owner: LiveOwner::ThisRelease,
        action,
    };
    let objects = rendering.objects.iter().map(|rendered| {
        let has_generated_name =
            repeat.iter().any(|repeat| repeat.addresses().all(|it| *it != rendered.address));
        plan(rendered, ObjectAction::Created { has_generated_name })
    });
    let hooks = rendering.hooks.iter().filter_map(|it| {
        Some(plan(it, ObjectAction::of_hook(it, repeat.as_ref(), "install", false)?))
    });
    let crds = rendering
        .crds
        .iter()
        .map(|it| plan(it, ObjectAction::Created { has_generated_name: false }));
    (objects.chain(hooks).collect(), crds.collect())
}

impl Preview {
    pub(super) fn describe(&self, release: &ReleaseName, owners: &DesiredOwners, diff: &mut Diff) {
        let (name, owner) = (&release.name, ObjectOwner::Release(release.clone()));
        for crd in &self.crds {
            crd.describe(&ObjectOwner::CrdDirectory(release.clone()), owners, diff);
        }
        for plan in &self.objects {
            plan.describe(&owner, owners, diff);
            if let Some(conflict) = plan.conflict(&owner, owners, self.adoption) {
                diff.refuse(conflict);
            }
        }
        let regenerated = self.objects.iter().filter(|it| it.has_generated_fields());
        let regenerated: Vec<_> = regenerated.map(|it| it.address.full_title()).collect();
        if !regenerated.is_empty() {
            let regenerated = summarize_names(&regenerated);
            diff.note(format!(
                "release {name}: each upgrade changes the values that the chart generates in {regenerated}"
            ));
        }
        if let Some(reason) = self.unconfirmed {
            diff.declare(Consequence::NotValidated(reason.to_owned()));
        }
        if let Some(caveat) = &self.caveat {
            diff.note(format!("release {name}: {caveat}"));
        }
    }
}
