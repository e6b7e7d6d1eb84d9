//! The [`Target`] through which commands act on a local cluster.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use keelyard_addons::Bundle;
use keelyard_engine::{Graph, Plan};
use keelyard_spec::{Cluster, Diagnostic, KubernetesVersion};
use keelyard_store::Lock;
use keelyard_target::lock::{self, Backend};
use keelyard_target::{
    ApiAccess, Capabilities, Coverage, DownloadProgress, Goal, ImageArchive, Infrastructure,
    Kubeconfig, LiveVersions, LoadedImages, Location, LogFiles, Prompting, RunContext, Status,
    Target,
};
use keelyard_tools::{Tool, ToolCache};

use crate::context::{Context, OWNER};
use crate::state::State;
use crate::toolchain::path_for_nodes;
use crate::{api, disk, images, internal, kinds, log, root, status, stop};

pub struct Local(Rc<Context>);

impl Local {
    pub fn new(
        file: Cluster,
        path: &Path,
        settings: &keelyard_spec::Local,
        state: &Path,
        tool_cache: ToolCache,
    ) -> Self {
        let state = State::new(state, file.name.as_str());
        Self(Rc::new(Context {
            file,
            path: path.to_owned(),
            settings: settings.clone(),
            state,
            tool_cache,
        }))
    }

    /// A minor version that is likely to be available, although the file's is not.
    fn other_minor(&self) -> Result<u64> {
        let wanted = self.0.file.kubernetes.minor;
        let running = self.0.state.record()?.map(|it| it.kubernetes.minor);
        let mut known = running.into_iter().chain([KubernetesVersion::RECOMMENDED.minor]);
        Ok(known.find(|it| *it != wanted).unwrap_or(wanted.saturating_sub(1)))
    }
}

#[async_trait(?Send)]
impl Target for Local {
    fn owner(&self) -> String {
        OWNER.to_owned()
    }

    async fn run_context(&self) -> Result<RunContext> {
        Ok(RunContext::as_this_user(Location::Local { folder: self.0.state.folder().to_owned() }))
    }

    async fn other_clusters(&self) -> Result<Vec<String>> {
        Ok(self.0.state.layouts_by_cluster().into_keys().collect())
    }

    async fn is_protected(&self) -> Result<bool> {
        Ok(self.0.state.record()?.is_some_and(|it| it.is_protected))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            owns_cluster: true,
            has_cloud: false,
            has_autoscaler: false,
            max_node_skew: kinds::MAX_NODE_SKEW,
            node_settle_time: Duration::ZERO,
        }
    }

    fn lock_state_directory(&self) -> Result<Option<Lock>> {
        let folder = self.0.state.folder();
        let lock = lock::directory(folder, self.0.file.name.as_str())
            .map_err(|it| disk::explain(folder, it))?;
        self.0.require_same_network_namespace()?;
        Ok(Some(lock))
    }

    fn lock_backend(&self) -> Backend {
        Backend::StateDirectoryOnly
    }

    async fn live_versions(&self) -> Result<Option<LiveVersions>> {
        kinds::live_versions(&self.0.state)
    }

    async fn preflight(&self) -> Result<Vec<Diagnostic>> {
        self.0.require_same_network_namespace()?;
        if self.0.has_pools() {
            path_for_nodes()?;
            internal::require_cgroups()?;
        }
        kinds::check_capacity(&self.0).map(|()| Vec::new())
    }

    async fn describe(&self, graph: &mut Graph, goal: Goal, _: &Bundle) -> Result<Infrastructure> {
        kinds::describe(&self.0, graph, goal)
    }

    async fn prepare(
        &self,
        plan: &Plan,
        prompting: Prompting,
        tools: &dyn DownloadProgress,
    ) -> Result<()> {
        if plan.changes.iter().any(kinds::starts_programs) {
            self.fetch_tools(tools).await?;
            if let Some(shortage) = self.host_problem() {
                bail!("{shortage}; free some space, and run the command again");
            }
        }
        // sudo comes last, so that its cached credentials cannot expire during a slow download.
        if plan.changes.iter().any(kinds::needs_root) {
            root::obtain_sudo(prompting).await?;
        }
        Ok(())
    }

    async fn fetch_tools(&self, tools: &dyn DownloadProgress) -> Result<()> {
        let toolchain = self.0.toolchain()?;
        let outcome = toolchain.fetch(self.0.has_pools(), tools).await;
        if self.0.file.is_rehearsal() && toolchain.get(Tool::Kubernetes).is_err() {
            let (wanted, other) = (self.0.file.kubernetes.minor, self.other_minor()?);
            return outcome.map_err(|error| anyhow!("{error:#}\nTo rehearse on another version than 1.{wanted}, add a flag such as `--kubernetes 1.{other}`."));
        }
        outcome
    }

    fn record_apply(&self) -> Result<()> {
        // An apply may be what frees a full disk.
        if self.0.state.record()?.is_none() || self.host_problem().is_some() {
            return Ok(());
        }
        self.0.record_source()
    }

    fn host_problem(&self) -> Option<String> {
        disk::shortage(self.0.state.folder())
    }

    async fn connect(&self) -> Result<ApiAccess> {
        api::connect(&self.0.state).await
    }

    async fn status(&self, _: Coverage) -> Result<Option<Status>> {
        let Some(record) = self.0.state.record()? else { return Ok(None) };
        status::of(&self.0, &record).await.map(Some)
    }

    async fn kubeconfig(&self, _: &Path) -> Result<Option<Kubeconfig>> {
        let Some(record) = self.0.state.record()? else { return Ok(None) };
        let name = format!("keelyard-{}", self.0.file.name);
        crate::api::admin_kubeconfig(&record, &name).map(Some)
    }

    async fn load_image(&self, archive: ImageArchive) -> Result<LoadedImages> {
        images::load(&self.0.state, archive).await
    }

    async fn stop(
        &self,
        guard: LocalBoxFuture<'_, Result<()>>,
        prompting: Prompting,
    ) -> Result<bool> {
        let state = &self.0.state;
        let _lock = lock::directory_to_stop(state.folder(), self.0.file.name.as_str())?;
        self.0.require_same_network_namespace()?;
        let Some(record) = state.record()? else { return Ok(false) };
        guard.await?;
        stop::stop(state, &record, prompting).await.map(|()| true)
    }

    fn logs(&self) -> Result<Vec<LogFiles>> {
        log::all(&self.0.state)
    }
}
