//! A static external IP address, either global or in the cluster's region.

use std::rc::Rc;
use std::time::Duration;

use google_cloud_compute_v1::model::address::Status;
use google_cloud_compute_v1::model::{Address, GlobalSetLabelsRequest, RegionSetLabelsRequest};
use keelyard_cloud::AdoptionName;
use keelyard_cloud::tags::{NAME, TagMap, Tags, ownership};
use keelyard_engine::waiting::poll;
use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Ownership, Phase,
    Policy, Result,
};
use keelyard_spec::gke::Scope;

use crate::names::{resource_path, short_name};
use crate::project::Project;
use crate::{labels, operations};

pub(crate) const KIND: &str = "address";

pub(crate) struct Addresses {
    pub(crate) project: Rc<Project>,
    pub(crate) labels: Tags,
    pub(crate) timeout: Duration,
    /// Releasing an address counts as data loss, except in a destroy, where the user expects it.
    pub(crate) is_destroy: bool,
}

pub(crate) struct AddressSpec {
    pub(crate) name: String,
    pub(crate) scope: Scope,
    pub(crate) adoption_name: AdoptionName,
}

pub(crate) fn scope(address: &Address) -> Scope {
    if address.region.is_some() { Scope::Regional } else { Scope::Global }
}

/// The global addresses and those in the cluster's region, whoever reserved them.
pub(crate) async fn in_reach(project: &Project) -> Result<Vec<Address>> {
    let names = &project.names;
    let scopes = project
        .addresses()
        .list("addresses.aggregatedList", &names.project, |it, page| {
            it.aggregated_list().set_project(&names.project).set_page_token(page).send()
        })
        .await;
    let scopes = project.default_if_disabled(scopes).await?;
    let all = scopes.into_iter().flat_map(|(_, list)| list.addresses);
    Ok(all.filter(|it| it.region.is_none() || short_name(&it.region) == names.region).collect())
}

/// Ownership is read from both places. `insert` may ignore labels, and an adopted address cannot be
/// given a description. See `Address.labels`.
/// <https://github.com/googleapis/googleapis/blob/master/google/cloud/compute/v1/compute.proto>
pub(crate) fn labels_of(address: &Address) -> TagMap {
    let mut labels = labels::to_tag_map(&address.labels);
    labels.extend(labels::from_description(address.description.as_deref().unwrap_or_default()));
    labels
}

/// The addresses that the file owns, and any other address that a spec in `wanted` would adopt.
pub(crate) async fn all(project: &Project, wanted: &[&AddressSpec]) -> Result<Vec<Found<Address>>> {
    let names = &project.names;
    let found = in_reach(project).await?.into_iter().filter_map(|address| {
        let labels = labels_of(&address);
        let ownership = ownership(&names.owner, &labels);
        let name = match ownership {
            Ownership::Ours => labels.get(NAME)?.as_str(),
            Ownership::Foreign => {
                let cloud_name = address.name.as_deref()?;
                &wanted
                    .iter()
                    .find(|it| it.adoption_name.is(cloud_name, &names.qualified_name(&it.name)))?
                    .name
            }
        };
        let is_reserving = address.status == Some(Status::Reserving);
        let phase =
            if is_reserving { Phase::Pending("reserving".to_owned()) } else { Phase::Ready };
        Some(Found {
            ownership,
            phase,
            ..Found::new(name, resource_path(&address.self_link), address)
        })
    });
    Ok(found.collect())
}

impl Addresses {
    fn labels(&self, name: &str) -> Tags {
        self.labels.clone().with(NAME, name)
    }

    async fn await_reserved(&self, job: &Job<'_>) -> Result<Address> {
        poll(job, async || {
            let mut all = all(&self.project, &[]).await?.into_iter();
            Ok(all
                .find(|it| it.name == job.name() && it.phase == Phase::Ready)
                .map(|it| it.observed))
        })
        .await
    }
}

impl Kind for Addresses {
    type Spec = AddressSpec;
    type Observed = Address;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(self.timeout)
    }

    async fn list(&self, wanted: &[(&str, &AddressSpec)]) -> Result<Listing<Address>> {
        let specs: Vec<_> = wanted.iter().map(|(_, spec)| *spec).collect();
        all(&self.project, &specs).await.map(Listing::Complete)
    }

    fn diff(&self, spec: &AddressSpec, current: Option<&Address>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        diff.field(
            "scope",
            current.map(|it| scope(it).as_str()),
            Some(spec.scope.as_str()),
            Effect::Replace,
        );
        match current {
            Some(address) => {
                self.labels(&spec.name).diff(
                    "tags",
                    &labels::to_tag_map(&address.labels),
                    &mut diff,
                );
            }
            None => spec.adoption_name.note_absence(KIND, &mut diff),
        }
        diff
    }

    fn deletion_consequences(&self, address: &Address) -> Consequences {
        let id = address.address.clone().unwrap_or_default();
        let what = format!("the static IP address {id}, which cannot be reserved again");
        (!self.is_destroy).then_some(Consequence::DeletesData { id, what }).into_iter().collect()
    }

    async fn create(&self, spec: &AddressSpec, job: &Job<'_>) -> Result<Address> {
        let (project, names) = (&*self.project, &self.project.names);
        let name = names.qualified_name(job.name());
        let address = Address::new()
            .set_name(&name)
            .set_description(labels::to_description(names, job.name()))
            .set_labels(self.labels(job.name()).to_map::<Vec<_>>());
        let started = match spec.scope {
            Scope::Global => {
                project
                    .global_addresses()
                    .call("globalAddresses.insert", &name, |it| {
                        it.insert().set_project(&names.project).set_body(address.clone()).send()
                    })
                    .await?
            }
            Scope::Regional => {
                project
                    .addresses()
                    .call("addresses.insert", &name, |it| {
                        it.insert()
                            .set_project(&names.project)
                            .set_region(&names.region)
                            .set_body(address.clone())
                            .send()
                    })
                    .await?
            }
        };
        operations::await_compute(project, started, job).await?;
        self.update(spec, &self.await_reserved(job).await?, job).await
    }

    async fn update(&self, _: &AddressSpec, address: &Address, job: &Job<'_>) -> Result<Address> {
        let (project, names) = (&*self.project, &self.project.names);
        let Some(labels) = self.labels(job.name()).merged(&labels::to_tag_map(&address.labels))
        else {
            return Ok(address.clone());
        };
        let (name, fingerprint) =
            (short_name(&address.self_link), address.label_fingerprint.clone());
        let started = match scope(address) {
            Scope::Global => {
                let body = GlobalSetLabelsRequest::new()
                    .set_labels(labels)
                    .set_or_clear_label_fingerprint(fingerprint);
                project
                    .global_addresses()
                    .call("globalAddresses.setLabels", name, |it| {
                        it.set_labels()
                            .set_project(&names.project)
                            .set_resource(name)
                            .set_body(body.clone())
                            .send()
                    })
                    .await?
            }
            Scope::Regional => {
                let body = RegionSetLabelsRequest::new()
                    .set_labels(labels)
                    .set_or_clear_label_fingerprint(fingerprint);
                project
                    .addresses()
                    .call("addresses.setLabels", name, |it| {
                        it.set_labels()
                            .set_project(&names.project)
                            .set_region(&names.region)
                            .set_resource(name)
                            .set_body(body.clone())
                            .send()
                    })
                    .await?
            }
        };
        operations::await_compute(project, started, job).await?;
        Ok(address.clone())
    }

    async fn await_ready(&self, address: &Address, job: &Job<'_>) -> Result<Address> {
        if address.status == Some(Status::Reserving) {
            self.await_reserved(job).await
        } else {
            Ok(address.clone())
        }
    }

    async fn delete(&self, address: &Address, job: &Job<'_>) -> Result<()> {
        let (project, names, name) =
            (&*self.project, &self.project.names, short_name(&address.self_link));
        let started = match scope(address) {
            Scope::Global => {
                project
                    .global_addresses()
                    .call("globalAddresses.delete", name, |it| {
                        it.delete().set_project(&names.project).set_address(name).send()
                    })
                    .await
            }
            Scope::Regional => {
                project
                    .addresses()
                    .call("addresses.delete", name, |it| {
                        it.delete()
                            .set_project(&names.project)
                            .set_region(&names.region)
                            .set_address(name)
                            .send()
                    })
                    .await
            }
        };
        operations::await_deletion(project, started, job).await
    }
}
