//! The implementation of [`Target`] for GKE.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use keelyard_addons::Bundle;
use keelyard_engine::{Graph, retry_read};
use keelyard_facts::Date;
use keelyard_spec::{Cluster, Diagnostic, SecretLocation, gke};
use keelyard_target::lock::Backend;
use keelyard_target::{
    ApiAccess, Capabilities, Coverage, Goal, Infrastructure, Kubeconfig, LiveVersions, Location,
    RunContext, Status, StoredSecret, Target,
};
use tokio::sync::OnceCell;

use crate::live_cluster::{self, LiveCluster};
use crate::lookup::Lookups;
use crate::names::Names;
use crate::project::Project;
use crate::{account, agones, dependents, kubernetes, labels, secrets, status, version, wanted};

pub struct Gke {
    file: Cluster,
    settings: gke::Gke,
    project: Rc<Project>,
    lookups: OnceCell<Lookups>,
}

impl Gke {
    /// Sends no request yet.
    pub fn new(file: Cluster, settings: gke::Gke, today: Date) -> Self {
        let project = Rc::new(Project::new(Names::of(&file, &settings), today));
        Self { file, settings, project, lookups: OnceCell::new() }
    }

    async fn lookups(&self) -> Result<&Lookups> {
        let read = async || Box::pin(Lookups::of(&self.project, &self.file, &self.settings)).await;
        self.lookups.get_or_try_init(|| retry_read(read)).await
    }

    async fn cluster(&self) -> Result<Option<LiveCluster>> {
        retry_read(async || LiveCluster::read(&self.project).await).await
    }
}

#[async_trait(?Send)]
impl Target for Gke {
    fn owner(&self) -> String {
        self.project.names.owner.clone()
    }

    async fn run_context(&self) -> Result<RunContext> {
        let Names { project, location, .. } = &self.project.names;
        let location = Location::Gke { project: project.clone(), location: location.clone() };
        Ok(RunContext { location, caller: self.project.caller().await })
    }

    async fn other_clusters(&self) -> Result<Vec<String>> {
        retry_read(async || live_cluster::other_clusters(&self.project).await).await
    }

    async fn is_protected(&self) -> Result<bool> {
        Ok(self.cluster().await?.is_some_and(|it| it.has_flag(labels::DELETION_PROTECTION)))
    }

    async fn evidence_of_agones(&self) -> Result<Option<String>> {
        retry_read(async || agones::detect(&self.project).await).await
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            owns_cluster: true,
            has_cloud: true,
            has_autoscaler: true,
            max_node_skew: version::MAX_NODE_SKEW,
            node_settle_time: Duration::from_mins(10),
        }
    }

    /// The lock is in the cluster. Before its Kubernetes API answers, fixed resource names keep two runs
    /// from creating anything twice.
    fn lock_backend(&self) -> Backend {
        Backend::Cluster
    }

    async fn live_versions(&self) -> Result<Option<LiveVersions>> {
        Ok(self.lookups().await?.live_versions)
    }

    async fn preflight(&self) -> Result<Vec<Diagnostic>> {
        Ok(self.lookups().await?.findings.clone())
    }

    async fn check_account(&self, addons: &Bundle) -> Result<Vec<Diagnostic>> {
        let Self { file, settings, project, .. } = self;
        account::check(project, file, settings, self.lookups().await?, &addons.needs).await
    }

    async fn describe(
        &self,
        graph: &mut Graph,
        goal: Goal,
        addons: &Bundle,
    ) -> Result<Infrastructure> {
        let Self { file, settings, project, .. } = self;
        match goal {
            Goal::Apply(options) => {
                let lookups = self.lookups().await?;
                wanted::describe(graph, project, file, settings, lookups, &addons.needs, options)
            }
            Goal::Destroy(teardown) => {
                retry_read(async || dependents::require_none(project).await).await?;
                wanted::describe_destroy(graph, project, file, settings, teardown.data);
                Ok(Infrastructure::default())
            }
        }
    }

    async fn read_secret(&self, secret: &SecretLocation) -> Result<StoredSecret> {
        let SecretLocation::Gcp(name) = secret else { bail!("GKE cannot read {secret}") };
        retry_read(async || secrets::read(&self.project, &self.settings, name).await).await
    }

    async fn connect(&self) -> Result<ApiAccess> {
        kubernetes::connect(&self.project).await
    }

    async fn status(&self, coverage: Coverage) -> Result<Option<Status>> {
        let Some(cluster) = self.cluster().await? else { return Ok(None) };
        let api = if coverage == Coverage::Full { Some(self.connect().await?) } else { None };
        retry_read(async || status::of(&self.project, &self.file, &cluster, api.clone()).await)
            .await
            .map(Some)
    }

    async fn kubeconfig(&self, program: &Path) -> Result<Option<Kubeconfig>> {
        let Some(cluster) = self.cluster().await? else { return Ok(None) };
        let endpoint = cluster.endpoint(&self.project.names)?;
        endpoint
            .kubeconfig_for_users(program, &["token", "gke"], "GOOGLE_APPLICATION_CREDENTIALS")
            .map(Some)
    }
}
