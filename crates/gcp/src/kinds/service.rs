//! An API that must be enabled in the project. It stays enabled after a destroy, because other workloads
//! may have started to use it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use google_cloud_api_serviceusage_v1::model::State;
use keelyard_engine::waiting::poll;
use keelyard_engine::{
    Consequences, Diff, Failure, Found, Inputs, Job, Kind, Listing, Policy, Result,
};
use keelyard_spec::Cluster;
use keelyard_spec::gke::Gke;

use crate::names::short_name;
use crate::project::Project;

/// The code of an internal error in Service Usage that a retry gets past.
/// <https://github.com/hashicorp/terraform-provider-google/issues/14691>
const TRANSIENT_ERROR_CODE: &str = "160009";

pub(crate) const COMPUTE: &str = "compute.googleapis.com";
pub(crate) const CONTAINER: &str = "container.googleapis.com";
pub(crate) const IAM: &str = "iam.googleapis.com";
pub(crate) const IAM_CREDENTIALS: &str = "iamcredentials.googleapis.com";
pub(crate) const IMAGE_STREAMING: &str = "containerfilesystem.googleapis.com";
pub(crate) const RESOURCE_MANAGER: &str = "cloudresourcemanager.googleapis.com";

/// The APIs that the file needs, in the order in which they are needed.
pub(crate) fn needed(file: &Cluster, gke: &Gke) -> Vec<&'static str> {
    let creates_account = gke.service_account.email.is_none();
    let identities = || file.service_accounts().filter_map(|it| it.settings.gke.as_ref());
    let acts_as_accounts = identities().any(|it| it.account.is_some());
    let grants_roles = identities().next().is_some() || !file.access.is_empty();
    let all = [
        (COMPUTE, true),
        (IAM, creates_account || acts_as_accounts),
        (RESOURCE_MANAGER, creates_account || grants_roles),
        (IAM_CREDENTIALS, acts_as_accounts),
        (CONTAINER, true),
        (IMAGE_STREAMING, file.pools.values().any(|pool| *pool.gke.image_streaming)),
    ];
    all.into_iter().filter_map(|(name, is_needed)| is_needed.then_some(name)).collect()
}

pub(crate) struct Services(pub(crate) Rc<Project>);

impl Kind for Services {
    type Spec = ();
    type Observed = ();

    fn name(&self) -> &'static str {
        "api"
    }

    fn policy(&self, _: &str) -> Policy {
        // APIs are enabled one at a time, because enabling an API also enables its dependencies, which
        // may include the next API.
        Policy { lane: Some("api"), ..Policy::within(Duration::from_mins(20)) }
    }

    /// Lists only the desired APIs, so the engine never plans to disable one.
    async fn list(&self, wanted: &[(&str, &())]) -> Result<Listing<()>> {
        let names = &self.0.names;
        let response = self.0.service_usage().call("services.batchGet", &names.project, |it| {
            let paths = wanted.iter().map(|(name, ())| names.service_path(name));
            it.batch_get_services().set_parent(names.project_path()).set_names(paths).send()
        });
        let all = response.await?.services;
        let enabled = all.iter().filter(|service| service.state == State::Enabled);
        Ok(Listing::Complete(
            enabled.map(|it| Found::new(short_name(&it.name), &it.name, ())).collect(),
        ))
    }

    fn diff(&self, (): &(), _: Option<&()>, _: Inputs<'_>) -> Diff {
        Diff::default()
    }

    fn deletion_consequences(&self, (): &()) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, (): &(), job: &Job<'_>) -> Result<()> {
        let (client, path) = (self.0.service_usage(), self.0.names.service_path(job.name()));
        let mut operation = client
            .call("services.enable", job.name(), |it| it.enable_service().set_name(&path).send())
            .await?;
        if !operation.done {
            let name = operation.name;
            operation = poll(job, async || {
                let latest = client
                    .call("operations.get", &name, |it| it.get_operation().set_name(&name).send());
                Ok(Some(latest.await?).filter(|it| it.done))
            })
            .await?;
        }
        match operation.error() {
            Some(error) if error.message.contains(TRANSIENT_ERROR_CODE) => {
                Err(Failure::Transient(anyhow!(error.message.clone())))
            }
            Some(error) => Err(anyhow!(error.message.clone()).into()),
            None => Ok(()),
        }
    }

    async fn update(&self, (): &(), (): &(), _: &Job<'_>) -> Result<()> {
        Ok(())
    }

    async fn await_ready(&self, (): &(), _: &Job<'_>) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, (): &(), _: &Job<'_>) -> Result<()> {
        Ok(())
    }
}
