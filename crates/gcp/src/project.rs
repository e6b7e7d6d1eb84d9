//! A Google Cloud project, with a client for each API that keelyard calls in it.

use std::rc::Rc;
use std::time::Duration;

use google_cloud_api_serviceusage_v1::client::ServiceUsage;
use google_cloud_api_serviceusage_v1::model::State;
use google_cloud_compute_v1::client as compute;
use google_cloud_container_v1::client::ClusterManager;
use google_cloud_gax::retry_policy::NeverRetry;
use google_cloud_iam_admin_v1::client::Iam;
use google_cloud_resourcemanager_v3::client::Projects;
use google_cloud_secretmanager_v1::client::SecretManagerService;
use keelyard_engine::Result;
use keelyard_facts::Date;
use keelyard_target::Connection;

use crate::client::Client;
use crate::credentials::LazyCredentials;
use crate::errors::CallResult;
use crate::names::Names;
use crate::prices::Prices;
use crate::{endpoint, oauth};

/// A client that sends to `$url`, if there is one. Google's clients share no trait that builds them.
macro_rules! client {
    ($client:ty, $service:literal, $credentials:expr, $url:expr) => {{
        let url: Option<String> = $url;
        Client::new(
            $service,
            Rc::clone($credentials),
            Box::new(move |credentials| {
                let mut builder = <$client>::builder()
                    .with_credentials(credentials)
                    .with_retry_policy(NeverRetry)
                    .with_attempt_timeout(Duration::from_mins(1));
                if let Some(url) = &url {
                    builder = builder.with_endpoint(url);
                }
                Box::pin(builder.build())
            }),
        )
    }};
}

/// Defines a method of [`Project`] for each client.
macro_rules! clients {
    ($($service:literal { $($name:ident: $client:ty,)* })*) => {
        struct Clients {
            $($($name: Client<$client>,)*)*
        }

        impl Clients {
            fn new(credentials: &Rc<LazyCredentials>) -> Self {
                Self {
                    $($($name: client!($client, $service, credentials, endpoint::custom_url()),)*)*
                }
            }
        }

        impl Project {
            $($(pub(crate) fn $name(&self) -> &Client<$client> {
                &self.clients.$name
            })*)*
        }
    };
}

clients! {
    "cloudresourcemanager" {
        resource_manager: Projects,
    }
    "compute" {
        accelerator_types: compute::AcceleratorTypes,
        addresses: compute::Addresses,
        compute_projects: compute::Projects,
        disks: compute::Disks,
        endpoint_groups: compute::NetworkEndpointGroups,
        firewalls: compute::Firewalls,
        forwarding_rules: compute::ForwardingRules,
        global_addresses: compute::GlobalAddresses,
        global_forwarding_rules: compute::GlobalForwardingRules,
        global_operations: compute::GlobalOperations,
        instance_groups: compute::InstanceGroupManagers,
        machine_types: compute::MachineTypes,
        networks: compute::Networks,
        region_disks: compute::RegionDisks,
        region_operations: compute::RegionOperations,
        regions: compute::Regions,
        routers: compute::Routers,
        subnets: compute::Subnetworks,
        target_pools: compute::TargetPools,
        unmanaged_groups: compute::InstanceGroups,
        zone_operations: compute::ZoneOperations,
    }
    "container" {
        container: ClusterManager,
    }
    "iam" {
        iam: Iam,
    }
    "serviceusage" {
        service_usage: ServiceUsage,
    }
}

/// The names, prices, credentials and clients that every kind shares.
pub(crate) struct Project {
    pub(crate) names: Names,
    pub(crate) prices: Prices,
    /// The connection to the cluster's Kubernetes API.
    pub(crate) api: Connection,
    pub(crate) credentials: Rc<LazyCredentials>,
    clients: Clients,
}

impl Project {
    pub(crate) fn new(names: Names, today: Date) -> Self {
        Self::with_credentials(names, today, Rc::default())
    }

    /// The same project and credentials, for another cluster.
    pub(crate) fn for_cluster(&self, names: Names) -> Self {
        Self::with_credentials(names, self.prices.today, Rc::clone(&self.credentials))
    }

    /// Secret Manager serves a regional secret only at the endpoint of its `region`.
    pub(crate) fn secret_manager(&self, region: Option<&str>) -> Client<SecretManagerService> {
        let regional = || Some(endpoint::url(&format!("secretmanager.{}.rep", region?)));
        client!(
            SecretManagerService,
            "secretmanager",
            &self.credentials,
            endpoint::custom_url().or_else(regional)
        )
    }

    /// The email address that the credentials belong to, if Google reveals it.
    pub(crate) async fn caller(&self) -> Option<String> {
        oauth::principal(&self.credentials.access_token().await.ok()?.text).await
    }

    fn with_credentials(names: Names, today: Date, credentials: Rc<LazyCredentials>) -> Self {
        Self {
            prices: Prices { region: names.region.clone(), today },
            names,
            api: Connection::default(),
            clients: Clients::new(&credentials),
            credentials,
        }
    }

    async fn has_enabled(&self, api: &str) -> Result<bool> {
        let path = self.names.service_path(api);
        let service = self
            .service_usage()
            .call("services.get", api, |it| it.get_service().set_name(&path).send());
        Ok(service.await?.state == State::Enabled)
    }

    /// Treats an API that is disabled in this project as having no resources.
    ///
    /// Google gives the same error if the API is disabled only in the credentials' quota project. This
    /// project may then have many resources, so Service Usage is asked which case it is.
    /// <https://github.com/hashicorp/terraform-provider-google/issues/1538>
    pub(crate) async fn default_if_disabled<T: Default>(
        &self,
        outcome: CallResult<T>,
    ) -> Result<T> {
        match outcome {
            Err(error)
                if error.is_api_disabled() && !self.has_enabled(&error.method.api()).await? =>
            {
                Ok(T::default())
            }
            outcome => Ok(outcome?),
        }
    }
}
