//! The helper process, `keelyard internal`, which reads one JSON request from standard input.
//!
//! Only a single-threaded process can enter a namespace, so only the controller uses the async
//! runtime.

mod cgroups;
mod client;
mod containers;
mod controller;
mod daemon;
mod firewall;
mod forwarding;
mod imports;
mod init;
mod interfaces;
mod lock;
mod log_rotator;
mod mounts;
mod network;
mod node;
mod program;
mod request;

use std::os::fd::RawFd;

use anyhow::{Context, Result};
pub(crate) use cgroups::require_cgroups;
pub(crate) use client::{as_root, start_daemon};
pub(crate) use forwarding::non_forwarding_interfaces;
pub(crate) use interfaces::link_exists;
pub(crate) use log_rotator::ensure_log_rotator;
pub(crate) use network::attached_slots;
use nix::sys::stat::{Mode, umask};
pub(crate) use program::Program;
use request::Request;
pub(crate) use request::{NetworkConfig, NodeConfig, NodeLocation, RootTask};

use crate::state::if_present;

/// Carries out the request on standard input. Call it before any thread is started.
pub fn run_internal() -> Result<()> {
    close_inherited_files()?;
    match serde_json::from_reader(std::io::stdin())
        .context("this command is only for keelyard's internal use")?
    {
        Request::Daemon(program) => program.become_daemon(),
        Request::Init(config, system) => init::run(&config, &system),
        Request::Controller(config, system) => controller::run(&config, &system),
        Request::LogRotator(cluster_folder) => log_rotator::run(cluster_folder),
        Request::Root(task, system) => {
            // The user must be able to read the logs. The mode of the cluster's folder keeps other
            // users out.
            umask(Mode::from_bits_truncate(0o022));
            match task {
                RootTask::NetworkUp(config) => network::up(&system, &config),
                RootTask::NetworkDown { layout } => network::down(&system, &layout),
                RootTask::StartNode(config) => node::start(&system, config),
                RootTask::StopNode(location) => node::shut_down(&system, &location),
                RootTask::RemoveNode(location) => node::remove(&system, &location),
                RootTask::StartController(config) => controller::start(&system, config),
                RootTask::StopController(folder) => controller::stop(&folder),
                RootTask::RemoveVolume(path) => {
                    Ok(if_present(fs_err::remove_dir_all(path)).map(drop)?)
                }
            }
        }
    }
}

/// If a daemon kept its caller's pipes or locks open, whatever waits on them would wait forever.
fn close_inherited_files() -> Result<()> {
    let entries = fs_err::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<RawFd> = entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // One descriptor belonged to the directory listing, and is already closed.
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}
