//! A node's init process. It supervises the node's programs, and rotates their logs.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, sethostname};

use super::cgroups::Cgroup;
use super::imports::Importer;
use super::program::Program;
use super::request::NodeConfig;
use super::{daemon, mounts};
use crate::state;
use crate::system::System;

const SOCKET: &str = "/run/containerd/containerd.sock";

/// A program that exits sooner than this would only fail again, so the node stops and reports why.
const MIN_UPTIME: Duration = Duration::from_secs(10);

pub(super) fn run(config: &NodeConfig, system: &System) -> Result<()> {
    let location = &config.location;
    let _lock = daemon::detach(&location.folder)?;
    let cgroups = location.cgroups()?;
    cgroups.iter().try_for_each(Cgroup::enter)?;
    let own = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWUTS | CloneFlags::CLONE_NEWIPC;
    unshare(own | CloneFlags::CLONE_NEWCGROUP).context("cannot create the node's namespaces")?;
    sethostname(&location.name)?;
    mounts::set_up(config, &cgroups)?;

    let environment = state::read(&config.containerd_environment)?.unwrap_or_default();
    let mut node = Init { config, system, environment, running: HashMap::new() };
    [&config.containerd].into_iter().chain(&config.daemons).try_for_each(|it| node.start(it))?;
    // The health check reads this log, and must not see the kubelet's previous run.
    config.kubelet.log().begin()?;
    daemon::report_started();
    node.await_containerd()?;
    // The kubelet starts after the imports, so that a ready node has all its images.
    let importer = Importer { config, system };
    importer.import_at_start()?;
    node.start(&config.kubelet)?;
    loop {
        sleep(Duration::from_millis(200));
        node.reap()?;
        node.follow_environment()?;
        importer.import_new()?;
        node.running.values().for_each(|(program, _)| program.log().rotate_if_large());
    }
}

struct Init<'a> {
    config: &'a NodeConfig,
    system: &'a System,
    /// The proxy variables of containerd.
    environment: BTreeMap<String, String>,
    running: HashMap<Pid, (&'a Program, Instant)>,
}

impl<'a> Init<'a> {
    fn start(&mut self, program: &'a Program) -> Result<()> {
        let mut command = program.command(self.system)?;
        if *program == self.config.containerd {
            command.envs(&self.environment);
        }
        let child = command.spawn().with_context(|| format!("cannot run {}", program.name()))?;
        self.running.insert(Pid::from_raw(child.id().cast_signed()), (program, Instant::now()));
        Ok(())
    }

    fn await_containerd(&mut self) -> Result<()> {
        while UnixStream::connect(SOCKET).is_err() {
            self.reap()?;
            sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    /// Restarts containerd if its variables have changed. The containers keep running.
    fn follow_environment(&mut self) -> Result<()> {
        let Ok(Some(wanted)) = state::read(&self.config.containerd_environment) else {
            return Ok(());
        };
        if wanted == self.environment {
            return Ok(());
        }
        self.environment = wanted;
        let containerd = &self.config.containerd;
        for (pid, _) in self.running.extract_if(|_, (program, _)| *program == containerd) {
            kill(pid, Signal::SIGTERM)?;
            waitpid(pid, None)?;
        }
        self.start(containerd)?;
        self.await_containerd()
    }

    /// Reaps every process that has exited, including orphans, and restarts the node's own
    /// programs.
    fn reap(&mut self) -> Result<()> {
        while let Some(pid) = waitpid(None, Some(WaitPidFlag::WNOHANG)).ok().and_then(|it| it.pid())
        {
            match self.running.remove(&pid) {
                Some((program, started)) if started.elapsed() < MIN_UPTIME => {
                    bail!(
                        "{} exited right after starting; {}",
                        program.name(),
                        program.log().tail()
                    );
                }
                Some((program, _)) => self.start(program)?,
                None => {}
            }
        }
        Ok(())
    }
}
