//! The control plane: etcd, the API server, the controller manager and the scheduler. Each is a
//! process that runs as the user.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::ServiceAccount;
use keelyard_bootstrap::{Component, ProgramConfig};
use keelyard_engine::{
    Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
    VersionedComponent,
};
use keelyard_incluster::{failure, if_found};
use keelyard_target::Health;
use keelyard_tools::Tool;
use kube::api::{Api, DeleteParams};
use semver::Version;

use super::cluster;
use crate::api::{self, POLL_INTERVAL, Probe};
use crate::context::Context;
use crate::internal::{self, Program};
use crate::log::Log;
use crate::process::ProcessLock;
use crate::slow::note_if_slow;
use crate::state::{self, ClusterRecord, State, if_present};
use crate::toolchain::Toolchain;

pub(super) const KIND: &str = "control-plane";

/// How long a component gets to exit before it is killed. The API server would otherwise wait a
/// minute for its watches to close.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

/// No pod uses the default ServiceAccount of this namespace. It is deleted before the controller
/// manager starts, which has no other way to show that its controllers have begun to work.
const PROBE_NAMESPACE: &str = "kube-node-lease";

pub(super) struct Components {
    pub(super) context: Rc<Context>,
    pub(super) toolchain: Rc<Toolchain>,
}

#[derive(Clone)]
pub(super) struct Process {
    component: Component,
    version: Option<Version>,
    /// Why the process needs a restart, if it does.
    fault: Option<String>,
}

/// The version of `component` that was started most recently.
pub(crate) fn started_version(
    state: &State,
    component: Component,
) -> anyhow::Result<Option<Version>> {
    state::read(&version_file(state, component))
}

fn version_file(state: &State, component: Component) -> PathBuf {
    state.component(component).join("version.json")
}

fn tool(component: Component) -> Tool {
    if component == Component::Etcd { Tool::Etcd } else { Tool::Kubernetes }
}

/// Adds the flags that suit a control plane with only one member.
fn add_single_member_flags(
    component: Component,
    record: &ClusterRecord,
    program: &mut ProgramConfig,
) {
    match component {
        // At each start, etcd waits for an election in which it is the only voter.
        Component::Etcd => program.flag("heartbeat-interval", 20).flag("election-timeout", 200),
        // keelyard issues the kubelets' serving certificates, so the API server can verify them.
        Component::ApiServer => program.file_flag(
            "kubelet-certificate-authority",
            "ca.crt",
            record.pki.cluster.certificate(),
        ),
        // With leader election, a restart would wait for its own old lease to expire.
        Component::ControllerManager | Component::Scheduler => program.flag("leader-elect", false),
    };
}

impl Components {
    async fn find(&self, record: &ClusterRecord, component: Component) -> Result<Found<Process>> {
        let state = &self.context.state;
        let health = Probe::new(state, record, component)?.health().await?;
        let version = started_version(state, component)?;
        // A process that is not ready may be starting, or ending. A restart is right for both.
        let mut fault = (!health.is_ready()).then(|| health.to_string());
        // The API server reports ready for some seconds after etcd stops, and is slow to reconnect.
        let has_etcd = ProcessLock::in_folder(&state.component(Component::Etcd)).is_running()?;
        if component == Component::ApiServer && !has_etcd {
            fault.get_or_insert("without etcd".to_owned());
        }
        let process = Process { component, version, fault };
        let server = match component {
            Component::Etcd => None,
            Component::ApiServer => Some(Component::Etcd),
            Component::ControllerManager | Component::Scheduler => Some(Component::ApiServer),
        };
        let uses = server.map(Component::program).into_iter().chain([cluster::KIND]);
        Ok(Found {
            uses: uses.map(str::to_owned).collect(),
            ..Found::new(component.program(), component.program(), process)
        })
    }

    async fn start(&self, component: Component, job: &Job<'_>) -> Result<Process> {
        let state = &self.context.state;
        let (record, folder) = (state.existing_record()?, state.component(component));
        let installed = self.toolchain.get(tool(component))?;
        // Kubernetes supports upgrades of only one minor version at a time. See
        // https://kubernetes.io/releases/version-skew-policy/.
        if started_version(state, component)?
            .is_some_and(|last| installed.version().minor > last.minor + 1)
        {
            return Err(anyhow!("an upgrade cannot skip a minor version").into());
        }
        let mut program =
            record.control_plane(&state.etcd_data()).program_config(component, &folder)?;
        add_single_member_flags(component, &record, &mut program);
        self.stop(component, GRACE_PERIOD, job).await?;
        ProcessLock::in_folder(&folder).unmark_stopped()?;
        if component == Component::ControllerManager {
            let accounts =
                Api::<ServiceAccount>::namespaced(api::client(&record).await?, PROBE_NAMESPACE);
            if_found(accounts.delete("default", &DeleteParams::default()).await)?;
        }
        state::write_program_files(&program)?;
        state::write(&version_file(state, component), installed.version())?;
        internal::start_daemon(Program::new(installed.program(component.program()), &program))
            .await?;
        internal::ensure_log_rotator(state)?;
        Ok(Process { component, version: Some(installed.version().clone()), fault: None })
    }

    async fn stop(&self, component: Component, grace: Duration, job: &Job<'_>) -> Result<()> {
        let lock = ProcessLock::in_folder(&self.context.state.component(component));
        if lock.is_held()? {
            tracing::info!("stopping {}", component.program());
            note_if_slow(job, "the process to exit", lock.stop(grace)).await?;
        }
        Ok(())
    }

    fn upgrade_effect(&self, from: &Version) -> Effect {
        if self.context.file.kubernetes.minor < from.minor {
            Effect::Forbidden("Kubernetes cannot be downgraded to an earlier minor version; destroy the cluster first".into())
        } else {
            Effect::InPlace
        }
    }
}

impl Kind for Components {
    type Spec = Component;
    type Observed = Process;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(3))
    }

    async fn list(&self, _: &[(&str, &Component)]) -> Result<Listing<Process>> {
        let state = &self.context.state;
        let Some(record) = state.record()? else { return Ok(Listing::Complete(Vec::new())) };
        let existing = Component::ALL.into_iter().filter(|&it| state.component(it).exists());
        try_join_all(existing.map(|it| self.find(&record, it))).await.map(Listing::Complete)
    }

    /// Flags are not compared, so that upgrading keelyard restarts no running component.
    fn diff(&self, &component: &Component, current: Option<&Process>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        let Some(Process { version, fault, .. }) = current else { return diff };
        let effect = match version {
            Some(version) if component == Component::ApiServer => self.upgrade_effect(version),
            _ => Effect::InPlace,
        };
        let wanted = self.toolchain.shown(tool(component), version.as_ref());
        diff.version(
            "version",
            VersionedComponent::ControlPlane,
            [version.as_ref().map(Version::to_string), wanted],
            effect,
        );
        if let Some(fault) = fault {
            diff.field("status", Some(fault.as_str()), Some("ready"), Effect::InPlace);
        }
        diff
    }

    fn deletion_consequences(&self, _: &Process) -> Consequences {
        Consequences::default()
    }

    async fn create(&self, &component: &Component, job: &Job<'_>) -> Result<Process> {
        self.start(component, job).await
    }

    async fn update(&self, &component: &Component, _: &Process, job: &Job<'_>) -> Result<Process> {
        self.start(component, job).await
    }

    async fn await_ready(&self, current: &Process, job: &Job<'_>) -> Result<Process> {
        let (state, component) = (&self.context.state, current.component);
        let record = state.existing_record()?;
        let probe = Probe::new(state, &record, component)?;
        loop {
            match probe.health().await? {
                Health::Stopped => {
                    let tail = Log::in_folder(&state.component(component)).tail();
                    return Err(anyhow!("the process has exited; {tail}").into());
                }
                Health::Ready if component != Component::ControllerManager => break,
                Health::Ready if has_working_controllers(&record).await? => break,
                Health::Ready => job.note("waiting for the default service account"),
                _ => job.note("starting, and not healthy yet"),
            }
            job.pause(POLL_INTERVAL).await?;
        }
        Ok(current.clone())
    }

    /// Only a destroy deletes a component, so it needs no graceful shutdown.
    async fn delete(&self, current: &Process, job: &Job<'_>) -> Result<()> {
        self.stop(current.component, Duration::ZERO, job).await?;
        let folder = self.context.state.component(current.component);
        if_present(fs_err::remove_dir_all(folder))?;
        Ok(())
    }
}

/// No pod can be created until the controller manager has created the default ServiceAccounts.
async fn has_working_controllers(record: &ClusterRecord) -> Result<bool> {
    let client = api::client(record).await?;
    for namespace in ["default", PROBE_NAMESPACE] {
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
        if accounts.get_opt("default").await.map_err(failure)?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Ends the processes, and keeps their folders. Only etcd has anything to save.
pub(crate) async fn stop_control_plane(state: &State) -> anyhow::Result<()> {
    for component in Component::ALL.into_iter().rev() {
        let grace = if component == Component::Etcd { GRACE_PERIOD } else { Duration::ZERO };
        tracing::info!("stopping {}", component.program());
        ProcessLock::in_folder(&state.component(component)).stop(grace).await?;
    }
    ProcessLock::in_folder(&state.log_rotator()).kill()
}
