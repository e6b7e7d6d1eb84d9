//! Lists the objects of one category that are desired, or that keelyard has created.
//!
//! One list request per kind answers most questions. A dry run is sent only for an object that is
//! new, or that may differ from its manifest.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::anyhow;
use futures::{StreamExt, TryStreamExt, stream};
use keelyard_engine::{Failure, Found, Ownership, Result, retry_read};
use keelyard_redact::printable;
use kube::Client;
use kube::api::ApiResource;
use kube::discovery::{ApiGroup, Discovery, verbs};
use serde_json::{Value, json};

use super::address::Address;
use super::category::{Category, is_crd};
use super::compare::Update;
use super::desired::DesiredObject;
use super::duplicates::FirstSpellings;
use super::live::LiveObject;
use super::rejection::Rejection;
use super::retention::StillDesired;
use super::scaling::ScaleTargets;
use crate::context::PlanContext;
use crate::errors::{failure, is_denied, is_final_answer, rejection};
use crate::fields::last_applied;
use crate::ownership::ObjectOwner;
use crate::reader::{self, Collection, Detail};
use crate::{FIELD_MANAGER, OWNER_LABEL};

const REQUESTS_AT_ONCE: usize = 64;

pub(crate) struct Lister<'a> {
    pub(crate) client: &'a Client,
    pub(crate) category: Category,
    pub(crate) context: &'a PlanContext,
    pub(crate) still_desired: &'a StillDesired,
}

/// An object with this cluster file's `keelyard-owner` label.
enum Labelled {
    /// The object matches its manifest, or no manifest declares it.
    Unchanged(Box<LiveObject>),
    MayDiffer(Value),
}

/// The live state of one desired object, and the result of its dry run.
#[derive(Default)]
struct Inspection {
    live: Option<LiveObject>,
    rejection: Option<Rejection>,
    is_dry_run_denied: bool,
}

/// What the dry runs have shown, by the names of the desired objects.
#[derive(Default)]
pub(crate) struct DryRuns {
    /// Why an object cannot be applied.
    pub(super) refusals: HashMap<String, String>,
    pub(super) denied: HashSet<String>,
}

impl Lister<'_> {
    pub(crate) async fn run(
        &self,
        desired: &[(&str, &DesiredObject)],
        spellings: &RefCell<FirstSpellings>,
    ) -> Result<(Vec<Found<LiveObject>>, DryRuns)> {
        let may_be_scaled = self.category == Category::Manifest && !desired.is_empty();
        let none = ScaleTargets::default();
        let scaled = async {
            if may_be_scaled { self.context.scaled(self.client).await } else { Ok(&none) }
        };
        let (discovery, scaled) = futures::try_join!(self.context.discovery(self.client), scaled)?;
        let addresses: Vec<_> = desired.iter().map(|(_, it)| it.address(&discovery)).collect();
        let by_address =
            addresses.iter().zip(desired).filter_map(|(at, (_, it))| Some((at.as_ref()?, *it)));
        let mut labelled = self.labelled(&discovery, &by_address.collect(), scaled).await?;
        let unlabelled = addresses.iter().flatten().filter(|it| !labelled.contains_key(it));
        let others = reader::Objects::read(self.client, unlabelled, None).await?;

        let inspections = addresses.iter().zip(desired).map(|(address, (name, desired))| {
            let (found, others) = (address.as_ref().and_then(|it| labelled.remove(it)), &others);
            async move {
                let Some(address) = address else {
                    return Ok(Inspection::of_unknown_kind(desired));
                };
                let object = match &found {
                    Some(Labelled::Unchanged(live)) => {
                        return Ok(Inspection {
                            live: Some(LiveObject::clone(live)),
                            ..Inspection::default()
                        });
                    }
                    Some(Labelled::MayDiffer(object)) => Some(object),
                    None => others
                        .get(address)
                        .map_err(|why| Failure::Transient(anyhow!("{}: {why}", printable(name))))?,
                };
                Box::pin(self.inspect(address, desired, object, scaled.has(address))).await
            }
        });
        let inspections: Vec<_> =
            stream::iter(inspections).buffered(REQUESTS_AT_ONCE).try_collect().await?;
        let mut refusals = lasting_rejections(desired, &inspections);
        refusals.extend(addresses.iter().zip(desired).filter_map(|(address, (name, _))| {
            Some(((*name).to_owned(), spellings.borrow_mut().add(address.as_ref()?, name).err()?))
        }));

        let denied = desired.iter().zip(&inspections).filter(|(_, it)| it.is_dry_run_denied);
        let denied = denied.map(|((name, _), _)| (*name).to_owned()).collect();

        let present = desired
            .iter()
            .zip(inspections)
            .filter_map(|((name, _), inspect)| Some(((*name).to_owned(), inspect.live?)));
        let mut present: Vec<_> = present.collect();
        for live in labelled.into_values().filter_map(Labelled::unchanged) {
            if live.ownership == Ownership::Ours {
                present.push((live.address.title(), self.with_reason_to_keep(live).await?));
            }
        }
        // One object may appear twice: under two API versions, or under two groups.
        let mut seen = HashSet::new();
        present.retain(|(_, live)| live.uid.clone().is_none_or(|uid| seen.insert(uid)));
        Ok((
            present.into_iter().map(|(name, live)| live.found(name)).collect(),
            DryRuns { refusals, denied },
        ))
    }

    async fn with_reason_to_keep(&self, mut undesired: LiveObject) -> Result<LiveObject> {
        if self.category == Category::Namespace {
            let reason = self.still_desired.reason_to_keep(
                &undesired,
                self.client,
                &self.context.owner_label,
            );
            undesired.reason_to_keep = reason.await?;
        }
        Ok(undesired)
    }

    /// Dry-runs the apply of a desired object. `object` is the live object, if there is one.
    async fn inspect(
        &self,
        address: &Address,
        desired: &DesiredObject,
        object: Option<&Value>,
        is_scaled: bool,
    ) -> Result<Inspection> {
        if let Some((object, types)) = object.and_then(|it| Some((it, desired.change_of_type(it)?)))
        {
            let mut live = LiveObject::new(address.clone(), object, &self.context.owner_label);
            live.change_of_type = Some(types);
            return Ok(Inspection { live: Some(live), ..Inspection::default() });
        }
        let merged = object.map(|object| desired.merged_into(object, is_scaled));
        let request =
            desired.request(merged.as_ref().map_or(&desired.object, |it| &it.request).clone());
        let applied = retry_read(async || {
            match address.apply(self.client, FIELD_MANAGER, &request, true).await {
                Err(error) if !is_final_answer(&error) => Err(failure(error)),
                outcome => Ok(outcome),
            }
        });
        let applied = applied.await?;
        let is_dry_run_denied = applied.as_ref().is_err_and(is_denied);
        let rejection = match &applied {
            Ok(_) => None,
            Err(kube::Error::Api(status)) if status.is_not_found() => (!desired
                .namespace_may_be_pending)
                .then(|| Rejection::MissingNamespace(status.message.clone())),
            // Other errors, such as those of a quota or a webhook, may have cleared by the time of
            // the apply.
            Err(error) => rejection(error, self.category)
                .map(|reason| Rejection::of_invalid_object(reason, object.is_some())),
        };
        let Some((object, merged)) = object.zip(merged) else {
            return Ok(Inspection { live: None, rejection, is_dry_run_denied });
        };

        let mut live = LiveObject::new(address.clone(), object, &self.context.owner_label);
        // A built-in namespace always exists, but keelyard's labels on it may not.
        if self.category == Category::NamespaceLabels && live.ownership == Ownership::Foreign {
            return Ok(Inspection { live: None, rejection, is_dry_run_denied });
        }
        let public = json!([desired.object, last_applied(object)]);
        live.update = Some(Rc::new(Update::new(object, &applied.unwrap_or(merged.object), public)));
        if desired.is_implied {
            live.accept_foreign();
        } else if let Some(owner) = ObjectOwner::of(object, &self.context.owner_label)
            && let Some(release) = owner.release()
            && self.context.has_release(self.client, release).await?
        {
            (live.ownership, live.owner) = (Ownership::Ours, Some(owner));
        }
        Ok(Inspection { live: Some(live), rejection, is_dry_run_denied })
    }

    /// All objects of this category that have the cluster file's label, of any kind.
    async fn labelled(
        &self,
        discovery: &Discovery,
        desired: &HashMap<&Address, &DesiredObject>,
        scaled: &ScaleTargets,
    ) -> Result<HashMap<Address, Labelled>> {
        let served: Vec<_> = match self.category.only_type() {
            Some(only) => discovery.resolve_gvk(&only).into_iter().collect(),
            None => discovery.groups().flat_map(ApiGroup::resources_by_stability).collect(),
        };
        let in_file: HashSet<_> = desired.keys().map(|it| &it.resource).collect();
        let others = served.iter().filter(|(resource, capabilities)| {
            let is_of_category = self.category != Category::Manifest
                || Category::of(&resource.group, &resource.kind, "") == Category::Manifest;
            is_of_category
                && [verbs::LIST, verbs::DELETE]
                    .iter()
                    .all(|verb| capabilities.supports_operation(verb))
                && in_file
                    .iter()
                    .all(|it| (&it.group, &it.kind) != (&resource.group, &resource.kind))
        });
        let kinds = (in_file.iter().map(|it| (*it, Detail::Full)))
            .chain(others.map(|(resource, _)| (resource, Detail::Metadata)));
        let classify = |address: Address, object: Value| {
            let live = LiveObject::new(address.clone(), &object, &self.context.owner_label);
            let is_unchanged = desired.get(&address).is_none_or(|desired| {
                live.ownership == Ownership::Ours
                    && desired.merged_into(&object, scaled.has(&address)).object == object
            });
            let found = if is_unchanged {
                Labelled::Unchanged(live.into())
            } else {
                Labelled::MayDiffer(object)
            };
            (address.category() == self.category).then_some((address, found))
        };
        let lists =
            stream::iter(kinds).map(|(resource, detail)| self.list(resource, detail, &classify));
        let all: Vec<_> = lists.buffer_unordered(REQUESTS_AT_ONCE).try_concat().await?;
        Ok(all.into_iter().collect())
    }

    async fn list<T>(
        &self,
        resource: &ApiResource,
        detail: Detail,
        keep: impl Fn(Address, Value) -> Option<T>,
    ) -> Result<Vec<T>> {
        let labels = format!("{OWNER_LABEL}={}", self.context.owner_label);
        let collection = Collection { resource, namespace: None, labels: Some(&labels), detail };
        match collection.list(self.client, keep).await {
            // An aggregated API that is down must not block the apply that would repair it. A later
            // run prunes its objects.
            Err(kube::Error::Api(status))
                if self.category == Category::Manifest
                    && !matches!(status.code, 401 | 410 | 429) =>
            {
                Ok(Vec::new())
            }
            outcome => outcome.map_err(failure),
        }
    }
}

impl Labelled {
    fn unchanged(self) -> Option<LiveObject> {
        if let Self::Unchanged(live) = self { Some(*live) } else { None }
    }
}

impl Inspection {
    fn of_unknown_kind(desired: &DesiredObject) -> Self {
        let unknown = Rejection::UnknownKind(desired.r#type.clone());
        Self { rejection: Some(unknown).filter(|_| !desired.crd_may_be_pending), ..Self::default() }
    }
}

/// The rejections by name, except those that a CRD created or changed by this apply may resolve.
fn lasting_rejections(
    desired: &[(&str, &DesiredObject)],
    inspections: &[Inspection],
) -> HashMap<String, String> {
    let all = || desired.iter().zip(inspections);
    let crds_change = all().any(|((_, desired), Inspection { live, .. })| {
        is_crd(&desired.r#type.group, &desired.r#type.kind)
            && live
                .as_ref()
                .is_none_or(|live| live.update.as_ref().is_some_and(|it| it.changes_spec()))
    });
    all()
        .filter(|((_, desired), _)| !(desired.crd_may_be_pending && crds_change))
        .filter_map(|((name, _), inspect)| {
            Some(((*name).to_owned(), printable(&inspect.rejection.as_ref()?.to_string())))
        })
        .collect()
}
