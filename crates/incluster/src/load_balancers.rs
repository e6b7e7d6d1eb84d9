//! The Services and Ingresses that have a cloud load balancer. A destroy deletes them first,
//! because only their controllers can delete the load balancers cleanly.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Service};
use k8s_openapi::api::networking::v1::Ingress;
use keelyard_engine::{Consequences, Diff, Found, Inputs, Job, Kind, Listing, Policy, Result};
use kube::api::{Api, ApiResource, ListParams};
use kube::{Client, ResourceExt};

use crate::InCluster;
use crate::errors::failure;
use crate::objects::{Address, Category, is_ours, namespace_id};

pub(crate) const KIND: &str = "balancer";

/// A kind that is only ever listed and deleted.
pub(crate) struct LoadBalancers(pub(crate) InCluster);

/// A Service or an Ingress.
#[derive(Clone)]
pub(crate) struct ExposedObject {
    address: Address,
    uid: Option<String>,
}

impl LoadBalancers {
    async fn find(&self, client: Client) -> Result<Vec<Found<ExposedObject>>> {
        let all = ListParams::default();
        let (services, ingresses, namespaces) = (
            Api::<Service>::all(client.clone()),
            Api::<Ingress>::all(client.clone()),
            Api::<Namespace>::all(client),
        );
        let lists = futures::try_join!(
            services.list(&all),
            ingresses.list_metadata(&all),
            namespaces.list_metadata(&all)
        );
        let (services, ingresses, namespaces) = lists.map_err(failure)?;
        let (owner_label, deletes_cluster) =
            (self.0.target.owner(), self.0.target.capabilities().owns_cluster);
        let deleted_namespaces =
            namespaces.iter().filter(|it| deletes_cluster || is_ours(&it.metadata, &owner_label));
        let deleted_namespaces = deleted_namespaces.filter(|it| {
            deletes_cluster || Category::of("", "Namespace", &it.name_any()) == Category::Namespace
        });
        let deleted_namespaces: HashSet<_> =
            deleted_namespaces.map(ResourceExt::name_any).collect();

        let has_load_balancer = |it: &&Service| {
            it.spec.as_ref().and_then(|it| it.type_.as_deref()) == Some("LoadBalancer")
        };
        let services = services.iter().filter(has_load_balancer);
        let services = services
            .map(|it| (Address::of_object(&ApiResource::erase::<Service>(&()), it), it.uid()));
        // An Ingress without a finalizer has no resources outside the cluster.
        let ingresses = ingresses.iter().filter(|it| !it.finalizers().is_empty());
        let ingresses = ingresses
            .map(|it| (Address::of_object(&ApiResource::erase::<Ingress>(&()), it), it.uid()));
        let found = services.chain(ingresses).filter_map(|(address, uid)| {
            let namespace = namespace_id(deleted_namespaces.get(address.namespace.as_ref()?)?);
            let title = address.title();
            Some(Found {
                uses: vec![namespace],
                ..Found::new(&title, format!("{KIND} {title}"), ExposedObject { address, uid })
            })
        });
        Ok(found.collect())
    }
}

impl Kind for LoadBalancers {
    type Spec = Infallible;
    type Observed = ExposedObject;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(10))
    }

    async fn list(&self, _: &[(&str, &Infallible)]) -> Result<Listing<ExposedObject>> {
        self.0.listing(async |client| self.find(client).await).await
    }

    fn diff(&self, never: &Infallible, _: Option<&ExposedObject>, _: Inputs<'_>) -> Diff {
        match *never {}
    }

    fn deletion_consequences(&self, _: &ExposedObject) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, never: &Infallible, _: &Job<'_>) -> Result<ExposedObject> {
        match *never {}
    }

    async fn update(
        &self,
        never: &Infallible,
        _: &ExposedObject,
        _: &Job<'_>,
    ) -> Result<ExposedObject> {
        match *never {}
    }

    async fn await_ready(&self, object: &ExposedObject, _: &Job<'_>) -> Result<ExposedObject> {
        Ok(object.clone())
    }

    async fn delete(
        &self,
        ExposedObject { address, uid }: &ExposedObject,
        job: &Job<'_>,
    ) -> Result<()> {
        self.0.remove(async || self.0.client().await, address, uid.clone(), job).await
    }
}
