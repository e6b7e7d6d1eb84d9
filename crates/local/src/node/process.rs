//! Whether a node's init process is running, and why it has stopped.

use anyhow::{Result, anyhow};

use crate::log::Log;
use crate::process::ProcessLock;
use crate::state::State;

pub(crate) fn is_running(state: &State, name: &str) -> Result<bool> {
    ProcessLock::in_folder(&state.node(name)).is_running()
}

pub(crate) fn why_stopped(state: &State, name: &str) -> anyhow::Error {
    let error = Log::in_folder(&state.node(name)).head();
    let error = error.rsplit_once("error: ").map_or("it was killed", |(_, cause)| cause);
    anyhow!("{name} has stopped: {}", error.trim())
}
