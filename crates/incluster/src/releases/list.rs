//! Lists the releases that are desired or that keelyard installed, and orders their uninstalls.

use std::collections::BTreeMap;
use std::rc::Rc;

use keelyard_addons::Release;
use keelyard_engine::waiting::read_concurrently;
use keelyard_engine::{Found, Ownership, Phase, Result};
use keelyard_target::remember_secret_values;
use kube::{Api, Client};

use super::comparison::Comparison;
use super::object_plan::{ObjectAction, ObjectPlan};
use super::provenance::remember_values;
use super::record::{Status, last_revisions};
use super::rendering::Rendering;
use super::{Readiness, Record, Releases, drift, id};
use crate::OWNER_LABEL;
use crate::objects::namespace_id;

#[derive(Clone)]
pub(crate) struct LiveRelease {
    pub(crate) record: Rc<Record>,
    /// For a release that stays, the objects that have drifted. For a release to uninstall, all of
    /// its objects.
    pub(super) plans: Rc<[ObjectPlan]>,
    /// The address of each Service's load balancer, by the Service's name.
    pub(crate) addresses: BTreeMap<String, String>,
}

impl LiveRelease {
    pub(super) fn new(record: Record) -> Self {
        Self { record: Rc::new(record), plans: Rc::default(), addresses: BTreeMap::new() }
    }

    /// The CRDs among the objects that leave the release, each with its id.
    pub(super) fn provided_ids(&self) -> impl Iterator<Item = (&ObjectPlan, &String)> {
        self.plans.iter().filter_map(|plan| match &plan.action {
            ObjectAction::Dropped { provides, .. } => Some((plan, provides.as_ref()?)),
            _ => None,
        })
    }
}

/// The releases with this `keelyard-owner` label, and any other release that has a desired name and
/// namespace.
pub(crate) async fn all(
    client: &Client,
    owner_label: &str,
    desired: &[(&str, &Release)],
) -> Result<Vec<Record>> {
    let mut last = last_revisions(&Api::all(client.clone()), "").await?;
    last.retain(|(namespace, name), revision| {
        let is_ours = revision
            .labels
            .iter()
            .any(|it| it.get(OWNER_LABEL).is_some_and(|it| it == owner_label));
        is_ours || desired.iter().any(|(_, it)| (&it.namespace, &it.name) == (namespace, name))
    });
    let records =
        read_concurrently(last.values().map(|revision| Record::load(client, revision))).await?;
    let records: Vec<_> = records.into_iter().flatten().collect();
    for record in &records {
        let desired = desired.iter().find(|(name, _)| *name == record.name);
        let public_now =
            desired.map(|(_, it)| it.public_values(&it.values(None, |_| String::new())));
        remember_values(&record.values, [&record.public_values(), &public_now.unwrap_or_default()]);
        let secret_now = desired.into_iter().flat_map(|(_, it)| it.values_from.secret_paths());
        remember_secret_values(&record.values, secret_now.chain(&record.secret_paths()));
    }
    Ok(records)
}

/// The last revision of every release in the cluster, whoever has installed it.
pub(crate) async fn every(client: &Client) -> Result<Vec<Record>> {
    let last = last_revisions(&Api::all(client.clone()), "").await?;
    let records = read_concurrently(last.values().map(|revision| Record::load(client, revision)));
    Ok(records.await?.into_iter().flatten().collect())
}

impl Releases {
    pub(super) async fn found(
        &self,
        client: &Client,
        desired: &[(&str, &Release)],
    ) -> Result<Vec<Found<LiveRelease>>> {
        let records = all(client, &self.context.owner_label, desired).await?;
        let (staying, leaving): (Vec<_>, Vec<_>) = records.into_iter().partition(|it| {
            self.desired.contains(&it.release()) && it.status != Status::Uninstalling
        });
        let staying =
            read_concurrently(staying.into_iter().map(|record| self.staying(client, record)));
        let leaving = read_concurrently(leaving.into_iter().map(async |record| {
            let plans = self.plan_uninstall(client, &record).await?;
            Ok(self.describe(record, plans))
        }));
        let (mut found, leaving) = futures::try_join!(staying, leaving)?;
        let (mut moved, leaving): (Vec<_>, Vec<_>) = leaving
            .into_iter()
            .partition(|it| self.desired.iter().any(|desired| desired.name == it.name));
        // A generation number tells the old release from its replacement, which has none.
        for (old, generation) in moved.iter_mut().zip(1..) {
            old.generation = Some(generation);
        }
        found.extend(moved.into_iter().chain(chain_in_install_order(leaving)));
        Ok(found)
    }

    async fn staying(&self, client: &Client, record: Record) -> Result<Found<LiveRelease>> {
        if !self.previews.borrow().contains_key(&record.name) {
            self.record_ownership(&record.release(), &record.rendering);
        }
        if record.status != Status::Deployed {
            return Ok(self.describe(record, Vec::new()));
        }
        let comparison =
            Comparison::new(&self.context, client, record.release(), &[&record], &record.rendering)
                .await?;
        let drift = drift::find(&comparison, &record).await?;
        let readiness = Readiness::among(&record, &comparison.live)?;
        drop(comparison);
        let phase = readiness.waiting().map_or(Phase::Ready, Phase::Pending);
        let found = Found { phase, ..self.describe(record, drift) };
        Ok(found.map(|live| LiveRelease { addresses: readiness.addresses, ..live }))
    }

    /// Plans the removal of each object of `record` that still exists.
    pub(super) async fn plan_uninstall(
        &self,
        client: &Client,
        record: &Record,
    ) -> Result<Vec<ObjectPlan>> {
        let nothing = Rendering::default();
        let comparison =
            Comparison::new(&self.context, client, record.release(), &[record], &nothing).await?;
        let mut plans = comparison.dropped(&nothing);
        // An uninstall, unlike an upgrade, honours `helm.sh/resource-policy: keep` in the stored
        // manifest.
        for rendered in record.rendering.objects.iter().filter(|it| it.is_kept()) {
            let plan = plans.iter_mut().find(|it| it.address == *comparison.address(rendered));
            if let Some(ObjectPlan { action: ObjectAction::Dropped { is_kept, .. }, .. }) = plan {
                *is_kept = true;
            }
        }
        Ok(plans)
    }

    fn describe(&self, record: Record, plans: Vec<ObjectPlan>) -> Found<LiveRelease> {
        let mut uses = record.rendering.needed_ids();
        uses.push(namespace_id(&record.namespace));
        let live = LiveRelease { plans: plans.into(), ..LiveRelease::new(record) };
        let record = Rc::clone(&live.record);
        Found {
            uses,
            aliases: live.provided_ids().map(|(_, id)| id.clone()).collect(),
            ownership: if record.has_owner_label(&self.context.owner_label) {
                Ownership::Ours
            } else {
                Ownership::Foreign
            },
            phase: if record.status == Status::Uninstalling {
                Phase::Deleting
            } else {
                Phase::Ready
            },
            ..Found::new(record.name.clone(), id(&record.name), live)
        }
    }
}

/// Makes each release depend on those installed before it, so that they are uninstalled in reverse
/// order.
fn chain_in_install_order(mut rest: Vec<Found<LiveRelease>>) -> Vec<Found<LiveRelease>> {
    rest.sort_by_key(|it| (it.observed.record.stage(), it.observed.record.first_deployed));
    let mut ordered = Vec::<Found<LiveRelease>>::new();
    while !rest.is_empty() {
        let provided: Vec<_> = rest.iter().flat_map(|it| it.aliases.clone()).collect();
        // After an upgrade, a release may need the CRDs of a release that was installed later.
        let free = rest.iter().position(|it| it.uses.iter().all(|id| !provided.contains(id)));
        let mut next = rest.remove(free.unwrap_or(0));
        next.uses.retain(|id| !provided.contains(id));
        next.uses
            .extend(ordered.iter().map(|earlier| earlier.id.clone()).filter(|id| *id != next.id));
        ordered.push(next);
    }
    ordered
}
