//! Starts, stops and removes a node, from outside the node's namespaces.

use anyhow::{Context, Result};
use fs_err as fs;
use nix::sched::{CloneFlags, setns, unshare};

use super::cgroups::{self, Cgroup};
use super::lock::lock_exclusively;
use super::request::{NodeConfig, NodeLocation, Request};
use super::{containers, daemon, interfaces, network};
use crate::process::ProcessLock;
use crate::state::{self, if_present};
use crate::system::System;

/// Returns once the node's init process has finished its setup.
pub(super) fn start(system: &System, config: Box<NodeConfig>) -> Result<()> {
    let location = &config.location;
    let _lock = lock_exclusively(&location.folder)?;
    stop(system, location)?;
    let cgroups = cgroups::plan(&format!("keelyard-{}-{}", location.layout.id, location.name))?;
    state::write(&location.cgroups_file(), &cgroups)?;

    // The network namespace has no name. It exists for as long as this process or the node is in
    // it.
    let own_namespace = || fs::File::open(interfaces::NAMESPACE);
    let host = own_namespace()?;
    unshare(CloneFlags::CLONE_NEWNET).context("cannot create a network namespace")?;
    let node = own_namespace()?;
    setns(host.file(), CloneFlags::CLONE_NEWNET)?;
    network::attach(system, location, &node)?;
    setns(node.file(), CloneFlags::CLONE_NEWNET)?;
    network::configure_node(system, location)?;

    unshare(CloneFlags::CLONE_NEWPID).context("cannot create a PID namespace")?;
    let (name, folder) = (location.name.clone(), location.folder.clone());
    daemon::spawn(["node".as_ref(), name.as_ref()], &folder, &Request::Init(config, system.clone()))
}

/// Stops the node after its containers have had time to shut down.
pub(super) fn shut_down(system: &System, location: &NodeLocation) -> Result<()> {
    let _lock = if_present(lock_exclusively(&location.folder))?;
    containers::terminate(&location.cgroups()?)?;
    stop(system, location)
}

pub(super) fn remove(system: &System, location: &NodeLocation) -> Result<()> {
    let _lock = if_present(lock_exclusively(&location.folder))?;
    stop(system, location)?;
    if_present(fs::remove_dir_all(&location.folder))?;
    Ok(())
}

/// Killing the init process kills all of the node's processes, which frees its namespaces and
/// mounts.
fn stop(system: &System, location: &NodeLocation) -> Result<()> {
    ProcessLock::in_folder(&location.folder).kill()?;
    location.cgroups()?.iter().try_for_each(Cgroup::remove)?;
    network::detach(system, location)
}
