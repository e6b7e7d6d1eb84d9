//! Starts and stops the process of the [controller](crate::controller).

use std::path::Path;

use anyhow::Result;

use super::daemon;
use super::lock::lock_exclusively;
use super::request::Request;
use crate::controller::{self, ControllerConfig};
use crate::process::ProcessLock;
use crate::state::if_present;
use crate::system::System;

pub(super) fn start(system: &System, config: ControllerConfig) -> Result<()> {
    let folder = config.state().controller();
    let _lock = lock_exclusively(&folder)?;
    ProcessLock::in_folder(&folder).kill()?;
    let request = Request::Controller(config, system.clone());
    daemon::spawn(["controller".as_ref(), folder.as_ref()], &folder, &request)
}

pub(super) fn stop(folder: &Path) -> Result<()> {
    let _lock = if_present(lock_exclusively(folder))?;
    ProcessLock::in_folder(folder).kill()
}

pub(super) fn run(config: &ControllerConfig, system: &System) -> Result<()> {
    let lock = daemon::detach(&config.state().controller())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    daemon::report_started();
    runtime.block_on(Box::pin(controller::run(config, system, &lock)))
}
