//! Starts the helper process, and sends it a request.

use std::env::current_exe;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use keelyard_engine::Job;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::program::Program;
use super::request::{Request, RootTask};
use crate::process::ProcessLock;
use crate::root::is_root;
use crate::slow::{note_if_slow, warn_if_slow};
use crate::system::System;

/// Starts a helper process that executes `program`, and returns once it has done so.
pub(crate) async fn start_daemon(program: Program) -> Result<()> {
    program.log_start(None);
    ProcessLock::in_folder(&program.folder).prepare_start()?;
    let mut child = send(&mut Command::new(current_exe()?), &Request::Daemon(program)).await?;
    // The pipe closes when the program's output is redirected to its log.
    let stderr = read_stderr(&mut child).await?;
    ensure!(stderr.is_empty(), "{stderr}");
    Ok(())
}

/// Runs `task` in the privileged helper, through sudo unless this process is root. The helper finds
/// the host's programs on `path`.
pub(crate) async fn as_root(task: RootTask, path: String, job: Option<&Job<'_>>) -> Result<()> {
    // The helper writes no logs of its own, so the programs that it starts are logged here.
    if let RootTask::StartNode(node) = &task {
        for program in [&node.containerd].into_iter().chain(&node.daemons).chain([&node.kubelet]) {
            program.log_start(Some(&node.location.name));
        }
    }
    let mut command = if is_root() {
        Command::new(current_exe()?)
    } else {
        let mut sudo = Command::new("sudo");
        sudo.arg("--non-interactive").arg(current_exe()?);
        sudo
    };
    // In its own process group, the helper is not interrupted by Ctrl-C.
    command.process_group(0);
    let (subject, start) = (format!("the privileged helper to {task}"), Instant::now());
    let run = async {
        let mut child = send(&mut command, &Request::Root(task, System { path })).await?;
        anyhow::Ok((read_stderr(&mut child).await?, child.wait().await?))
    };
    let (stderr, status) = match job {
        Some(job) => note_if_slow(job, &subject, run).await?,
        None => warn_if_slow(&subject, run).await?,
    };
    let time = start.elapsed().as_millis();
    tracing::info!(status = status.code(), time = %format_args!("{time}ms"), "ran {subject}");
    ensure!(status.success(), "{}", if stderr.is_empty() { status.to_string() } else { stderr });
    Ok(())
}

async fn send(command: &mut Command, request: &Request) -> Result<Child> {
    command.arg("internal").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    tracing::debug!("running {:?}", command.as_std());
    let mut child = command.spawn()?;
    let mut input = child.stdin.take().context("no pipe to the helper")?;
    // If sudo refuses, this write fails, but sudo's own message is the better error.
    let _ = input.write_all(&serde_json::to_vec(request)?).await;
    Ok(child)
}

async fn read_stderr(child: &mut Child) -> Result<String> {
    let mut text = String::new();
    child.stderr.take().context("no pipe from the helper")?.read_to_string(&mut text).await?;
    Ok(text.trim().trim_start_matches("error: ").to_owned())
}
