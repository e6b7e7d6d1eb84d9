//! Compares a release's objects with the live ones, to find what an upgrade or a drift repair does
//! to each.

use std::borrow::Cow;
use std::collections::HashMap;

use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Diff, Result};
use kube::Client;
use serde_json::{Value, json};

use super::ReleaseName;
use super::object_plan::{Change, LiveOwner, ObjectAction, ObjectPlan};
use super::record::Record;
use super::rendering::{RenderedObject, Rendering};
use crate::context::{PlanContext, locate};
use crate::errors::{failure, is_denied, is_final_answer, rejection};
use crate::fields::{
    Merged, MissingZeros, Writer, merge_patch, purely_generated, union_of_revisions,
};
use crate::objects::{
    Address, RESOURCE_POLICY, ScaleTargets, Update, is_custom_group, with_replicas_of,
};
use crate::ownership::ObjectOwner;
use crate::{reader, tls};

/// Helm puts this label on every object of a release.
const HELM_SELECTOR: &str = "app.kubernetes.io/managed-by=Helm";

pub(super) struct Comparison<'a> {
    pub(super) context: &'a PlanContext,
    pub(super) client: &'a Client,
    pub(super) owner: ObjectOwner,
    pub(super) live: reader::Objects,
    scaled: ScaleTargets,
    /// Maps each address in the chart to the address that the API server serves. Unknown kinds are
    /// missing.
    located: HashMap<&'a Address, Address>,
    /// The objects of the earlier revisions that Helm compares with, by address without the API
    /// version.
    previous: HashMap<Address, Previous<'a>>,
}

struct Previous<'a> {
    rendered: &'a RenderedObject,
    record: &'a Record,
    /// The object as the revision rendered it, combined with the failed revision's rendering if
    /// there is one.
    applied: Cow<'a, Value>,
}

/// Other renderings of the same chart and values.
#[derive(Clone, Copy, Default)]
pub(super) struct OtherRenderings<'a> {
    /// A second rendering. Whatever differs from the first is generated anew each time.
    pub(super) repeat: Option<&'a Rendering>,
    /// A rendering without cluster access. Whatever it lacks was looked up in the cluster.
    pub(super) offline: Option<&'a Rendering>,
}

impl<'a> Comparison<'a> {
    /// Reads the live state of the objects in `revisions` and in `next`.
    pub(super) async fn new(
        context: &'a PlanContext,
        client: &'a Client,
        release: ReleaseName,
        revisions: &[&'a Record],
        next: &'a Rendering,
    ) -> Result<Self> {
        let (discovery, scaled) =
            futures::try_join!(context.discovery(client), context.scaled(client))?;
        // A chart that adds an HPA often stops setting `replicas`, and Helm would then reset the
        // count.
        let mut scaled = scaled.clone();
        for RenderedObject { address: Address { resource, namespace, .. }, object } in &next.objects
        {
            scaled.note(&resource.group, &resource.kind, namespace.as_deref(), object);
        }
        let earlier = || {
            revisions
                .iter()
                .flat_map(|record| record.rendering.objects.iter().map(move |it| (it, *record)))
        };
        let all_objects = earlier()
            .map(|(rendered, _)| rendered)
            .chain([&next.objects, &next.hooks, &next.crds].into_iter().flatten());
        let located: HashMap<_, _> = all_objects
            .filter_map(|it| Some((&it.address, locate(&discovery, &it.address.to_ref())?)))
            .collect();
        let mut previous = HashMap::<_, Previous<'_>>::new();
        for (rendered, record) in earlier() {
            let Some(address) = located.get(&rendered.address).map(without_version) else {
                continue;
            };
            let applied = match previous.get(&address) {
                Some(other) => Cow::Owned(union_of_revisions(&other.applied, &rendered.object)),
                None => Cow::Borrowed(&rendered.object),
            };
            previous.insert(address, Previous { rendered, record, applied });
        }
        let live = reader::Objects::read(client, located.values(), Some(HELM_SELECTOR)).await?;
        Ok(Self {
            context,
            client,
            owner: ObjectOwner::Release(release),
            live,
            scaled,
            located,
            previous,
        })
    }

    pub(super) fn address<'b>(&'b self, rendered: &'b RenderedObject) -> &'b Address {
        self.located.get(&rendered.address).unwrap_or(&rendered.address)
    }

    /// Treats the object at `address` as if no earlier revision had contained it.
    pub(super) fn forget(&mut self, address: &Address) {
        self.previous.remove(&without_version(address));
    }

    pub(super) fn is_served(&self, rendered: &RenderedObject) -> bool {
        self.located.contains_key(&rendered.address)
    }

    /// The live object. `None` if it does not exist or cannot be read.
    pub(super) fn live(&self, rendered: &RenderedObject) -> Option<&Value> {
        self.live.get(self.address(rendered)).ok().flatten()
    }

    fn previous(&self, rendered: &RenderedObject) -> Option<&Previous<'a>> {
        self.previous.get(&without_version(self.address(rendered)))
    }

    /// Whether an earlier revision contains the object.
    pub(super) fn was_in_release(&self, rendered: &RenderedObject) -> bool {
        self.previous(rendered).is_some()
    }

    pub(super) async fn live_owner(
        &self,
        rendered: &RenderedObject,
        live: &Value,
    ) -> Result<LiveOwner> {
        // A certificate that keelyard issued is not taken over, because the plan may be about to
        // delete it. Helm then refuses the object.
        let is_certificate = !live["metadata"]["labels"][tls::KIND_LABEL].is_null();
        Ok(match ObjectOwner::of(live, &self.context.owner_label) {
            Some(owner) if owner == self.owner => LiveOwner::ThisRelease,
            _ if is_certificate => LiveOwner::ThisRelease,
            None if self.was_in_release(rendered) => LiveOwner::Transferable(None),
            Some(owner) => match owner.release() {
                Some(release) if !self.context.has_release(self.client, release).await? => {
                    LiveOwner::Foreign(Some(owner))
                }
                _ => LiveOwner::Transferable(Some(owner)),
            },
            None => LiveOwner::Foreign(None),
        })
    }

    /// Merges `desired`, a rendering of `rendered`, into `live`.
    pub(super) fn merge(
        &self,
        rendered: &RenderedObject,
        desired: &Value,
        live: &Value,
        missing_zeros: MissingZeros,
    ) -> Merged {
        let has_other_owner =
            ObjectOwner::of(live, &self.context.owner_label).is_some_and(|it| it != self.owner);
        let previous = self.previous(rendered).filter(|_| !has_other_owner).map(|it| &*it.applied);
        let sets_replicas =
            previous.into_iter().chain([desired]).any(|it| it["spec"].get("replicas").is_some());
        let is_scaled = sets_replicas && self.scaled.has(self.address(rendered));
        let desired = if is_scaled { &with_replicas_of(live, desired) } else { desired };
        Writer::Helm(missing_zeros).merge(live, previous, desired)
    }

    /// Plans each object of `rendering`.
    pub(super) async fn plans(
        &self,
        rendering: &Rendering,
        others: OtherRenderings<'_>,
    ) -> Result<Vec<ObjectPlan>> {
        let by_address = |rendering: Option<&'_ Rendering>| {
            rendering.map(|it| {
                it.objects
                    .iter()
                    .map(|it| (it.address.clone(), it.object.clone()))
                    .collect::<HashMap<_, _>>()
            })
        };
        let (repeats, offline) = (by_address(others.repeat), by_address(others.offline));
        let plans = rendering.objects.iter().map(async |rendered| {
            let repeat = repeats.as_ref().map(|it| it.get(&rendered.address));
            let (live_owner, action) = match self.live.get(self.address(rendered)) {
                Err(reason) => {
                    (LiveOwner::ThisRelease, ObjectAction::Unreadable(reason.to_owned()))
                }
                Ok(None) => (
                    LiveOwner::ThisRelease,
                    ObjectAction::Created { has_generated_name: repeat == Some(None) },
                ),
                Ok(Some(live)) => {
                    let offline = offline.as_ref().and_then(|it| it.get(&rendered.address));
                    let change = self.change(rendered, live, repeat.flatten(), offline).await?;
                    (self.live_owner(rendered, live).await?, ObjectAction::Changed(change))
                }
            };
            Ok(ObjectPlan { address: self.address(rendered).clone(), live_owner, action })
        });
        read_concurrently(plans).await
    }

    async fn change(
        &self,
        rendered: &RenderedObject,
        live: &Value,
        repeat: Option<&Value>,
        offline: Option<&Value>,
    ) -> Result<Change> {
        let Merged { object: merged, left_to_controllers, .. } =
            self.merge(rendered, &rendered.object, live, MissingZeros::MaybeRemoved);
        let mut change = Change { left_to_controllers, ..Change::default() };
        if merged == *live {
            return Ok(change);
        }
        let has_new_rendering =
            self.previous(rendered).is_none_or(|it| *it.applied != rendered.object);
        // A dry run would validate against the current CRD, which this apply may change, and would
        // drop the new fields.
        let after = if has_new_rendering && is_custom_group(&rendered.address.resource.group) {
            merged.clone()
        } else {
            self.dry_run(rendered, live, &merged, &mut change).await?
        };
        let was_public = |it: &&Previous<'_>| {
            it.record.provenance.as_ref().is_some_and(|known| known.is_public(it.rendered))
        };
        let previous = self.previous(rendered).filter(was_public).map(|it| &it.rendered.object);
        change.update = Some(Update::new(live, &after, json!([offline, previous])).into());
        *change.generated =
            repeat.filter(|it| **it != rendered.object).map_or_else(Diff::default, |repeat| {
                let other = self.merge(rendered, repeat, live, MissingZeros::MaybeRemoved).object;
                Update::new(&purely_generated(live, &merged, &other), &merged, Value::Null).fields()
            });
        Ok(change)
    }

    /// Dry-runs the patch to `merged`, because only the API server knows which defaults it adds and
    /// which fields it drops.
    async fn dry_run(
        &self,
        rendered: &RenderedObject,
        live: &Value,
        merged: &Value,
        change: &mut Change,
    ) -> Result<Value> {
        let address = self.address(rendered);
        match address.patch_as_helm(self.client, &merge_patch(live, merged), true).await {
            Ok(after) => Ok(after),
            Err(error) if is_final_answer(&error) => {
                change.is_dry_run_denied = is_denied(&error);
                change.rejection = rejection(&error, address.category());
                Ok(self.merge(rendered, &rendered.object, live, MissingZeros::NotStored).object)
            }
            Err(error) => Err(failure(error)),
        }
    }

    /// Plans the objects that earlier revisions contain, that `next` lacks, and that still exist.
    pub(super) fn dropped(&self, next: &Rendering) -> Vec<ObjectPlan> {
        let mut rest: HashMap<_, _> =
            self.previous.iter().map(|(at, it)| (at, it.rendered)).collect();
        for rendered in &next.objects {
            rest.remove(&without_version(self.address(rendered)));
        }
        let plans = rest.into_values().filter_map(|rendered| {
            let address = self.address(rendered);
            // An object that cannot be read is assumed to exist.
            let live = self.live.get(address).unwrap_or(Some(&rendered.object))?;
            let has_other_owner =
                ObjectOwner::of(live, &self.context.owner_label).is_some_and(|it| it != self.owner);
            let is_kept = live["metadata"]["annotations"][RESOURCE_POLICY] == "keep";
            let action = ObjectAction::Dropped {
                is_kept: is_kept || has_other_owner,
                provides: rendered.provided_id(),
            };
            Some(ObjectPlan {
                address: address.clone(),
                live_owner: LiveOwner::ThisRelease,
                action,
            })
        });
        let mut plans: Vec<_> = plans.collect();
        plans.sort_by_cached_key(|it| it.address.title());
        plans
    }

    /// Plans the hooks of `next` that run for `event`, which is `install` or `upgrade`.
    pub(super) fn hooks(
        &self,
        next: &Rendering,
        repeat: Option<&Rendering>,
        event: &str,
    ) -> Vec<ObjectPlan> {
        let plans = next.hooks.iter().filter_map(|rendered| {
            let action =
                ObjectAction::of_hook(rendered, repeat, event, self.live(rendered).is_some())?;
            Some(ObjectPlan {
                address: self.address(rendered).clone(),
                live_owner: LiveOwner::ThisRelease,
                action,
            })
        });
        plans.collect()
    }
}

/// The address without its API version, because a chart may move an object to another version.
fn without_version(address: &Address) -> Address {
    let mut address = address.clone();
    (address.resource.version, address.resource.api_version) = Default::default();
    address
}
