//! The process of the [controller](crate::controller), which a cluster has while it has pools.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use keelyard_bootstrap::Component;
use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
};
use keelyard_incluster::failure;
use keelyard_target::{Goal, Health};

use super::{cluster, network};
use crate::api::{self, POLL_INTERVAL};
use crate::context::Context;
use crate::controller::{Cloud, ControllerConfig, NAME, has_volumes_to_delete};
use crate::internal::{self, RootTask};
use crate::log::Log;
use crate::process::ProcessLock;
use crate::state::{self, State, if_present};
use crate::toolchain::path_for_network;

pub(super) const KIND: &str = "controller";

/// How long the controller gets to delete the volumes that the same apply has released.
const RECLAIM_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Controllers {
    pub(super) context: Rc<Context>,
    pub(super) goal: Goal,
}

#[derive(Clone)]
pub(super) struct Process {
    cloud: Option<Cloud>,
    health: Health,
}

/// Returns `None` if the cluster has no controller.
pub(crate) fn health(state: &State) -> anyhow::Result<Option<Health>> {
    let lock = ProcessLock::in_folder(&state.controller());
    Ok(if !state.controller().exists() {
        None
    } else if let Some(health) = lock.health_if_stopped()? {
        Some(health)
    } else if lock.is_stale()? {
        Some(Health::Broken("not responding".to_owned()))
    } else {
        Some(Health::Ready)
    })
}

impl Controllers {
    fn cloud_file(&self) -> PathBuf {
        self.context.state.controller().join("cloud.json")
    }

    /// What is left after the timeout is reclaimed when the cluster next has a pool.
    async fn await_reclaims(&self, job: &Job<'_>) -> Result<()> {
        let Some(client) = api::client_if_up(&self.context.state).await? else { return Ok(()) };
        let deadline = Instant::now() + RECLAIM_TIMEOUT;
        while Instant::now() < deadline && has_volumes_to_delete(&client).await.map_err(failure)? {
            job.note("waiting for the volumes of deleted PVCs to be deleted");
            job.pause(4 * POLL_INTERVAL).await?;
        }
        Ok(())
    }

    async fn start(&self, cloud: Option<Cloud>, job: &Job<'_>) -> Result<Process> {
        let state = &self.context.state;
        let lock = ProcessLock::in_folder(&state.controller());
        // The user owns this directory, and so can list the volumes without root.
        state::create_private_directory(&state.volumes())?;
        lock.prepare_start()?;
        let config = ControllerConfig { cluster_folder: state.folder().to_owned(), cloud };
        internal::as_root(RootTask::StartController(config), path_for_network()?, Some(job))
            .await?;
        lock.unmark_stopped()?;
        state::write(&self.cloud_file(), &cloud)?;
        Ok(Process { cloud, health: Health::Ready })
    }
}

impl Kind for Controllers {
    type Spec = Option<Cloud>;
    type Observed = Process;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(1))
    }

    async fn list(&self, _: &[(&str, &Option<Cloud>)]) -> Result<Listing<Process>> {
        let cloud = state::read(&self.cloud_file())?;
        let uses = [cluster::KIND, network::KIND, Component::ApiServer.program()];
        let found = health(&self.context.state)?.map(|health| Found {
            uses: uses.map(str::to_owned).into(),
            ..Found::new(NAME, KIND, Process { cloud, health })
        });
        Ok(Listing::Complete(Vec::from_iter(found)))
    }

    fn diff(&self, cloud: &Option<Cloud>, current: Option<&Process>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        let live = current.and_then(|it| it.cloud);
        diff.field("rehearses", live.map(Cloud::name), cloud.map(Cloud::name), Effect::InPlace);
        if let Some(Process { health, .. }) = current {
            diff.field("status", Some(health.to_string()), Some("ready"), Effect::InPlace);
        }
        diff
    }

    fn deletion_consequences(&self, _: &Process) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, &cloud: &Option<Cloud>, job: &Job<'_>) -> Result<Process> {
        self.start(cloud, job).await
    }

    async fn update(&self, &cloud: &Option<Cloud>, _: &Process, job: &Job<'_>) -> Result<Process> {
        self.start(cloud, job).await
    }

    async fn await_ready(&self, current: &Process, _: &Job<'_>) -> Result<Process> {
        let folder = self.context.state.controller();
        if !ProcessLock::in_folder(&folder).is_held()? {
            return Err(
                anyhow!("the process has exited; {}", Log::in_folder(&folder).tail()).into()
            );
        }
        Ok(current.clone())
    }

    async fn delete(&self, _: &Process, job: &Job<'_>) -> Result<()> {
        if matches!(self.goal, Goal::Apply(_)) {
            self.await_reclaims(job).await?;
        }
        let folder = self.context.state.controller();
        let task = RootTask::StopController(folder.clone());
        internal::as_root(task, path_for_network()?, Some(job)).await?;
        if_present(fs_err::remove_dir_all(folder))?;
        Ok(())
    }
}
