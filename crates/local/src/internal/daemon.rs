//! Starts a helper process that goes on running after keelyard has exited.

use std::env::current_exe;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::unistd::setsid;

use super::request::Request;
use crate::log::Log;
use crate::process::ProcessLock;

/// Returns once the helper has called [`report_started`]. `label` identifies it in the output of
/// `ps`, and its errors go to the log in `folder`.
pub(super) fn spawn(label: [&OsStr; 2], folder: &Path, request: &Request) -> Result<()> {
    let log = Log::in_folder(folder);
    let mut command = Command::new(current_exe()?);
    command.arg("internal").args(label).env_clear().current_dir("/");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.begin()?).spawn()?;
    let mut input = child.stdin.take().context("no pipe to the helper")?;
    input.write_all(&serde_json::to_vec(request)?)?;
    drop(input);
    let mut greeting = String::new();
    BufReader::new(child.stdout.take().context("no pipe from the helper")?)
        .read_line(&mut greeting)?;
    ensure!(!greeting.is_empty(), "the {} did not start; {}", label[0].display(), log.tail());
    Ok(())
}

/// Leaves the caller's session, and takes the lock that shows that this process is running.
pub(super) fn detach(folder: &Path) -> Result<File> {
    setsid()?;
    ProcessLock::in_folder(folder).hold()
}

pub(super) fn report_started() {
    // The process that started this one may have exited, so a write error is ignored.
    let _ = writeln!(std::io::stdout(), "started");
}
