//! Lets a node's containers shut down before the node is killed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::cgroups::Cgroup;

/// Docker gives a container as long.
const GRACE_PERIOD: Duration = Duration::from_secs(10);

struct Process {
    name: String,
    parent: Pid,
}

impl Process {
    /// Returns `None` if the process has exited.
    fn read(pid: Pid) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |key| status.lines().find_map(|it| it.strip_prefix(key)).map(str::trim);
        let parent = Pid::from_raw(field("PPid:")?.parse().ok()?);
        Some(Self { name: field("Name:")?.to_owned(), parent })
    }
}

/// Sends SIGTERM to the main process of each container in a node's `cgroups`, and waits until they
/// have exited or the grace period is over.
pub(super) fn terminate(cgroups: &[Cgroup]) -> Result<()> {
    let Some(cgroup) = cgroups.first() else { return Ok(()) };
    let all = cgroup.processes()?.into_iter().filter_map(|pid| Some((pid, Process::read(pid)?)));
    let all: BTreeMap<_, _> = all.collect();
    let is_shim = |pid| all.get(pid).is_some_and(|it| it.name.starts_with("containerd-shim"));
    // A process may exit at any moment, so a signal that fails is ignored.
    for (pid, _) in all.iter().filter(|(_, it)| it.name == "kubelet") {
        // The kubelet would restart the containers, and the node would restart a killed kubelet.
        let _ = kill(*pid, Signal::SIGSTOP);
    }
    let containers = all.iter().filter(|(_, it)| it.name != "pause" && is_shim(&it.parent));
    let mut running: Vec<_> = containers.map(|(pid, _)| *pid).collect();
    running.retain(|pid| kill(*pid, Signal::SIGTERM).is_ok());
    let deadline = Instant::now() + GRACE_PERIOD;
    while !running.is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
        running.retain(|pid| kill(*pid, None).is_ok());
    }
    Ok(())
}
