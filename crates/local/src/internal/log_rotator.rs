//! The process that rotates the control plane's logs. Nodes and the controller rotate their own.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use keelyard_bootstrap::Component;

use super::daemon;
use super::request::Request;
use crate::log::Log;
use crate::process::ProcessLock;
use crate::state::State;

/// Starts the process unless it is running.
pub(crate) fn ensure_log_rotator(state: &State) -> Result<()> {
    let folder = state.log_rotator();
    let lock = ProcessLock::in_folder(&folder);
    if lock.is_held()? {
        return Ok(());
    }
    lock.prepare_start()?;
    let request = Request::LogRotator(state.folder().to_owned());
    daemon::spawn(["log-rotator".as_ref(), folder.as_ref()], &folder, &request)
}

pub(super) fn run(cluster_folder: PathBuf) -> Result<()> {
    let state = State::at(cluster_folder);
    let _lock = daemon::detach(&state.log_rotator())?;
    daemon::report_started();
    while state.log_rotator().exists() {
        for component in Component::ALL {
            Log::in_folder(&state.component(component)).rotate_if_large();
        }
        std::thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}
