//! The interface between the commands and the targets on which clusters run.

mod api;
mod client;
mod goal;
mod imported_values;
mod infrastructure;
mod kubeconfig;
mod location;
pub mod lock;
mod running;
mod status;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
pub use api::{ApiAccess, Connection};
use async_trait::async_trait;
pub use client::{client, client_config, outage};
use futures::future::LocalBoxFuture;
pub use goal::{
    ApplyOptions, Data, DestroyOptions, DrainPolicy, Goal, Keys, MatchPolicy, PodPolicy,
    UnpinnedVersions, UpgradeChecks, UpgradePhase,
};
pub use imported_values::{Disclosure, note_of_variables, values_for_file, variable_reference};
pub use infrastructure::{
    Infrastructure, Outputs, ResourceOutputs, diff_of_values, outputs_of_pool,
    remember_secret_values,
};
use keelyard_addons::Bundle;
use keelyard_engine::{Graph, Plan, ResourceId};
use keelyard_spec::{Diagnostic, SecretLocation};
pub use kube::config::Kubeconfig;
pub use kubeconfig::{certificate_user, kubeconfig};
pub use location::{Location, RunContext};
use nix::unistd::{User, getuid};
pub use running::RunningCluster;
pub use status::{
    Certificate, CloudPool, ClusterSummary, Component, Health, LoadBalancer, LocalSummary,
    NodeStatus, PoolStatus, RunState, Status,
};

/// The cluster of one cluster file, on any target.
#[async_trait(?Send)]
pub trait Target {
    /// The value of the `keelyard-owner` tag or label on the resources that this file creates.
    fn owner(&self) -> String;

    /// Where the cluster is, and the caller's identity. Fails if the file does not allow that
    /// account.
    async fn run_context(&self) -> Result<RunContext>;

    /// The other clusters that keelyard has created in the same region, project or state directory.
    async fn other_clusters(&self) -> Result<Vec<String>>;

    /// Whether the live cluster has deletion protection.
    async fn is_protected(&self) -> Result<bool>;

    /// Describes any evidence in the cloud that the cluster runs Agones.
    async fn evidence_of_agones(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn capabilities(&self) -> Capabilities;

    /// Locks the cluster's state directory, if it has one. Fails with [`lock::Locked`] if another
    /// run holds that lock.
    fn lock_state_directory(&self) -> Result<Option<keelyard_store::Lock>> {
        Ok(None)
    }

    /// Where the lock is stored that excludes runs on other machines.
    fn lock_backend(&self) -> lock::Backend;

    /// The live Kubernetes versions, or `None` if the cluster does not exist or keelyard does not
    /// upgrade it.
    async fn live_versions(&self) -> Result<Option<LiveVersions>>;

    /// Looks for reasons why an apply would fail, and changes nothing. The error may be a
    /// [`Diagnostic`] too.
    async fn preflight(&self) -> Result<Vec<Diagnostic>>;

    /// Looks for the missing permissions, missing principals and exhausted quotas that would stop
    /// an apply halfway. It makes many calls, so a plan for an existing cluster leaves it out.
    async fn check_account(&self, _: &Bundle) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    /// Registers the target's kinds, and adds the resources that `goal` and `addons` require.
    async fn describe(
        &self,
        graph: &mut Graph,
        goal: Goal,
        addons: &Bundle,
    ) -> Result<Infrastructure>;

    /// Like [`Self::describe`], for the target's kinds that are managed through the Kubernetes API.
    /// It is not called if the run skips that API. Returns the further resources that must be ready
    /// before the API is used.
    async fn describe_in_cluster(&self, _: &mut Graph, _: Goal) -> Result<Vec<ResourceId>> {
        Ok(Vec::new())
    }

    /// Obtains the tools and privileges that a plan needs, which may take long or prompt the user.
    async fn prepare(&self, _: &Plan, _: Prompting, _: &dyn DownloadProgress) -> Result<()> {
        Ok(())
    }

    /// Fills the cache with every tool that the file needs.
    async fn fetch_tools(&self, _: &dyn DownloadProgress) -> Result<()> {
        Ok(())
    }

    /// Records that the cluster file is being applied, if the target keeps such a record.
    fn record_apply(&self) -> Result<()> {
        Ok(())
    }

    /// A problem of this machine, such as a full disk, that makes the cluster fail in ways that do
    /// not name it.
    fn host_problem(&self) -> Option<String> {
        None
    }

    /// Reads a secret from the cloud's secret store.
    async fn read_secret(&self, secret: &SecretLocation) -> Result<StoredSecret> {
        bail!("this target cannot read {secret}")
    }

    /// When each EKS Pod Identity association was created, by `NAMESPACE/NAME`.
    async fn pod_identity_times(&self) -> Result<BTreeMap<String, jiff::Timestamp>> {
        Ok(BTreeMap::new())
    }

    async fn connect(&self) -> Result<ApiAccess>;

    /// Returns `None` if the cluster does not exist.
    async fn status(&self, coverage: Coverage) -> Result<Option<Status>>;

    /// A kubeconfig with one cluster, user and context, or `None` if the cluster does not exist.
    /// `program` is the path or name by which kubectl can run keelyard.
    async fn kubeconfig(&self, program: &Path) -> Result<Option<Kubeconfig>>;

    /// Loads the images in an archive onto every node, including nodes that start later.
    async fn load_image(&self, _: ImageArchive) -> Result<LoadedImages> {
        bail!(
            "`load-image` only works on `local` clusters; push the image to a registry that the \
             nodes can reach"
        )
    }

    /// Takes the cluster's lock, and unless `guard` then fails, ends the cluster's processes. Returns
    /// `false` if the cluster does not exist.
    async fn stop(&self, _guard: LocalBoxFuture<'_, Result<()>>, _: Prompting) -> Result<bool> {
        bail!("this target cannot stop a cluster")
    }

    /// The logs of the cluster's programs that are on this machine.
    fn logs(&self) -> Result<Vec<LogFiles>> {
        Ok(Vec::new())
    }
}

pub use keelyard_tools::Progress as DownloadProgress;

fn user_name() -> String {
    User::from_uid(getuid()).ok().flatten().map_or_else(|| getuid().to_string(), |user| user.name)
}

/// The differences between targets that affect what the commands must do.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// If false, a destroy leaves the cluster running, and must delete the file's objects from it.
    pub owns_cluster: bool,
    /// Whether controllers in the cluster create cloud resources, which they must still be running
    /// to delete.
    pub has_cloud: bool,
    /// Whether pools scale up without an autoscaler in the cluster.
    pub has_autoscaler: bool,
    /// How many minor versions pools may lag behind a control plane that is about to be upgraded.
    pub max_node_skew: u64,
    /// How long to wait for all nodes to be Ready, where nodes join and leave without keelyard.
    pub node_settle_time: Duration,
}

/// Whether a run calls only the cloud's API, or the Kubernetes API too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    CloudOnly,
    Full,
}

/// The Kubernetes minor versions that a cluster runs.
#[derive(Clone, Copy, Debug)]
pub struct LiveVersions {
    pub control_plane: u64,
    /// The oldest version among the pools that are upgraded together with the control plane.
    pub oldest_pool: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompting {
    Allowed,
    Never,
}

/// What a cloud's secret store has answered. It has no `Debug`, because it holds the secret.
pub enum StoredSecret {
    Found(Vec<u8>),
    /// The credentials may not read the secret, for this reason.
    Denied(String),
    /// No credentials could read the secret, for this reason.
    Missing(String),
}

pub struct ImageArchive {
    /// The archive's name in messages.
    pub title: String,
    pub content: Box<dyn std::io::Read + Send>,
}

/// The log of one program.
pub struct LogFiles {
    /// The node that the program runs on, if any.
    pub node: Option<String>,
    pub program: &'static str,
    /// What the log held before it was last rotated, or before the program last started.
    pub previous: PathBuf,
    pub current: PathBuf,
}

pub struct LoadedImages {
    /// The names of the images, as pods refer to them.
    pub names: Vec<String>,
    /// The number of running nodes that loaded the images.
    pub nodes: usize,
}
