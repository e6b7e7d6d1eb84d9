//! The [`Target`] through which commands act on an Ignition cluster.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use keelyard_addons::Bundle;
use keelyard_engine::{Graph, ResourceId, retry_read};
use keelyard_spec::{Cluster, Diagnostic, ignition};
use keelyard_target::lock::Backend;
use keelyard_target::{
    ApiAccess, Capabilities, Connection, Coverage, DestroyOptions, DownloadProgress, Goal,
    Infrastructure, Keys, Kubeconfig, LiveVersions, Location, RunContext, Status, Target,
};
use keelyard_tools::ToolCache;

use crate::context::Context;
use crate::kinds::control_plane::ControlPlanes;
use crate::kinds::keys::{self, StoredKeys};
use crate::kinds::protection::Protections;
use crate::kinds::token::{self, Tokens};
use crate::machine_configs::MachineConfigs;
use crate::render::{self, Rendered};
use crate::state::{Secrets, State};
use crate::{api, status};

pub struct Ignition(Rc<Context>);

impl Ignition {
    /// `folder` holds the cluster file.
    pub fn new(
        file: Cluster,
        settings: ignition::Ignition,
        folder: &Path,
        state_folder: &Path,
        tool_cache: ToolCache,
    ) -> Self {
        let (state, folder) = (State::new(state_folder, &file), folder.to_owned());
        Self(Rc::new(Context {
            file,
            settings,
            folder,
            state,
            tool_cache,
            api: Connection::default(),
        }))
    }

    /// Generates the cluster's keys, and returns the path of the state file. Fails if the cluster
    /// already has keys.
    pub async fn generate_keys(&self) -> Result<PathBuf> {
        render::generate_keys(&self.0).await
    }

    pub async fn render(&self, folder: &Path, tools: &dyn DownloadProgress) -> Result<Rendered> {
        render::render(&self.0, folder, tools).await
    }
}

#[async_trait(?Send)]
impl Target for Ignition {
    fn owner(&self) -> String {
        "ignition".to_owned()
    }

    async fn run_context(&self) -> Result<RunContext> {
        let (endpoint, folder) =
            (self.0.settings.endpoint.to_string(), self.0.state.folder().to_owned());
        Ok(RunContext::as_this_user(Location::Ignition { endpoint, folder }))
    }

    /// An apply never creates a cluster on this target, so a mistyped name cannot create a second
    /// one.
    async fn other_clusters(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn is_protected(&self) -> Result<bool> {
        let protections = Protections(Rc::clone(&self.0));
        retry_read(async || protections.is_on().await).await
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            owns_cluster: false,
            has_cloud: false,
            has_autoscaler: false,
            max_node_skew: 0,
            node_settle_time: *self.0.settings.timeout,
        }
    }

    fn lock_state_directory(&self) -> Result<Option<keelyard_store::Lock>> {
        self.0.lock().map(Some)
    }

    fn lock_backend(&self) -> Backend {
        Backend::Cluster
    }

    async fn live_versions(&self) -> Result<Option<LiveVersions>> {
        Ok(None)
    }

    async fn preflight(&self) -> Result<Vec<Diagnostic>> {
        self.0.secrets().map(|_| Vec::new())
    }

    async fn describe(&self, graph: &mut Graph, goal: Goal, _: &Bundle) -> Result<Infrastructure> {
        if let Goal::Destroy(DestroyOptions { keys: Keys::Delete, .. }) = goal {
            graph.register(StoredKeys(Rc::clone(&self.0)));
            graph.delete_in_order(token::KIND, keys::KIND);
        }
        let (mut infrastructure, outputs) = (Infrastructure::default(), status::outputs(&self.0));
        infrastructure
            .outputs
            .add_status(keelyard_spec::outputs::IGNITION, move |_| Some(outputs.clone()));
        Ok(infrastructure)
    }

    async fn describe_in_cluster(&self, graph: &mut Graph, goal: Goal) -> Result<Vec<ResourceId>> {
        let tokens = graph.register(Tokens(Rc::clone(&self.0)));
        if let Goal::Destroy(DestroyOptions { keys, .. }) = goal {
            // Once the keys are deleted, keelyard could never remove what it has put in the
            // cluster.
            if let (Keys::Delete, ApiAccess::Unreachable(reason)) = (keys, self.connect().await?) {
                bail!("{reason}; if the machines are gone, add `--cloud-only`");
            }
            return Ok(Vec::new());
        }
        let control_planes = graph.register(ControlPlanes(Rc::clone(&self.0)));
        let control_plane = graph.add(&control_planes, self.0.file.name.as_str(), (), []).id();
        let token = self.0.secrets()?.token;
        graph.add(&tokens, token.id.clone(), token, [control_plane]);
        let protections = graph.register(Protections(Rc::clone(&self.0)));
        if self.0.settings.deletion_protection {
            graph.add(&protections, self.0.file.name.as_str(), (), [control_plane]);
        }
        Ok(vec![control_plane])
    }

    async fn fetch_tools(&self, tools: &dyn DownloadProgress) -> Result<()> {
        let inputs = self.0.inputs()?;
        // The charts depend only on the pinned versions, so throwaway keys will do if none are
        // stored.
        let mut secrets = self.0.state.secrets()?.map_or_else(Secrets::generate, Ok)?;
        inputs.1.copy_into(&mut secrets);
        for release in MachineConfigs::build(&self.0, &inputs, &mut secrets).await?.releases {
            self.0.tool_cache.helm(tools).await?.fetch(&release.source, tools).await?;
        }
        Ok(())
    }

    async fn connect(&self) -> Result<ApiAccess> {
        api::connect(&self.0).await
    }

    async fn status(&self, coverage: Coverage) -> Result<Option<Status>> {
        let Some(secrets) = self.0.state.secrets()? else { return Ok(None) };
        let api = if coverage == Coverage::Full { Some(self.connect().await?) } else { None };
        status::of(&self.0, &secrets, api).await.map(Some)
    }

    async fn kubeconfig(&self, _: &Path) -> Result<Option<Kubeconfig>> {
        self.0.state.secrets()?.map(|secrets| api::kubeconfig(&self.0, &secrets)).transpose()
    }
}
