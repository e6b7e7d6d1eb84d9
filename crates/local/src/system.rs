//! Runs the host's programs, such as `ip`, `nft` and `ctr`.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct System {
    /// The user's `PATH`, which sudo would replace.
    pub(crate) path: String,
}

impl System {
    /// A command that inherits no environment variables, because they may hold secrets, proxy
    /// settings or etcd's settings.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", &self.path);
        command
    }

    /// Runs `program`, and returns its standard output.
    pub(crate) fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        self.run_with_input(program, arguments, "")
    }

    pub(crate) fn ip(&self, commands: &[String]) -> Result<()> {
        self.run_with_input("ip", &["-batch", "-"], &(commands.join("\n") + "\n")).map(drop)
    }

    /// Applies `script` atomically.
    pub(crate) fn nft(&self, script: &str) -> Result<()> {
        self.run_with_input("nft", &["--file", "-"], script).map(drop)
    }

    fn run_with_input(&self, program: &str, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = self.command(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
        child.stdin.take().context("the child process has no pipe")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} failed: {}", stderr.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
