//! A long-running program.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use keelyard_bootstrap::ProgramConfig;
use keelyard_redact::{RedactionLevel, redact};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use serde::{Deserialize, Serialize};

use super::daemon;
use crate::log::Log;
use crate::system::System;

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    /// The folder that holds the program's config files and its log.
    pub(super) folder: PathBuf,
}

impl Program {
    pub(crate) fn new(path: PathBuf, config: &ProgramConfig) -> Self {
        Self { path, arguments: config.arguments(), folder: config.folder().to_owned() }
    }

    pub(super) fn name(&self) -> impl std::fmt::Display {
        self.path.file_name().unwrap_or_default().display()
    }

    /// Logs that the program is about to start, on `node` or else on the host.
    pub(super) fn log_start(&self, node: Option<&str>) {
        let node = node.map(tracing::field::display);
        tracing::info!(node, "starting {}", self.name());
        tracing::debug!(node, "running {}", self.command_line());
    }

    /// keelyard passes keys only as files, but a flag from the cluster file may hold a secret.
    fn command_line(&self) -> String {
        let arguments: Vec<_> =
            self.arguments.iter().map(|it| redact(it, RedactionLevel::ExternalOutput)).collect();
        format!("{} {}", self.path.display(), arguments.join(" "))
    }

    pub(super) fn log(&self) -> Log {
        Log::in_folder(&self.folder)
    }

    pub(super) fn command(&self, system: &System) -> Result<Command> {
        let log = self.log().begin()?;
        let mut command = system.command(&self.path);
        command.args(&self.arguments).current_dir(&self.folder);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    /// Returns only if the program cannot be run.
    pub(super) fn become_daemon(&self) -> Result<()> {
        let lock = daemon::detach(&self.folder)?;
        // The lock survives the exec only if its file descriptor stays open.
        fcntl(&lock, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let error = self.command(&System { path: String::new() })?.exec();
        Err(error).with_context(|| format!("cannot run {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{Program, ProgramConfig};

    #[test]
    fn a_command_line_shows_the_paths_of_keys_and_hides_tokens() {
        let mut config = ProgramConfig::new(Path::new("/node"));
        config.flag("token", "correct-horse").file_flag("tls-private-key-file", "a.key", "battery");
        assert_eq!(
            Program::new("/bin/kubelet".into(), &config).command_line(),
            "/bin/kubelet --tls-private-key-file=/node/a.key --token=(secret)"
        );
    }
}
