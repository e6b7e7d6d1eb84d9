//! Processes that outlive keelyard.
//!
//! Each one holds a POSIX lock on a file for as long as it runs. The kernel can therefore say
//! whether the process is running and what its PID is. No PID is stored, so none can go stale after
//! a reboot.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use fs_err as fs;
use keelyard_target::Health;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc::{self, c_short};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::state::{self, if_present};

pub(crate) struct ProcessLock(PathBuf);

impl ProcessLock {
    pub(crate) fn in_folder(folder: &Path) -> Self {
        Self(folder.join("alive"))
    }

    /// Creates the file for a process that is about to start, and records the time.
    pub(crate) fn prepare_start(&self) -> Result<()> {
        state::write_private(&self.0, b"").map(drop)
    }

    /// Takes the lock for this process, until it exits or closes the file.
    pub(crate) fn hold(&self) -> Result<File> {
        let file = fs::OpenOptions::new().write(true).open(&self.0)?.into_file();
        fcntl(&file, FcntlArg::F_SETLK(&whole_file()?))?;
        Ok(file)
    }

    pub(crate) fn is_held(&self) -> Result<bool> {
        Ok(self.holder()?.is_some())
    }

    /// Whether the lock is held by a process that `stop` has not begun to end.
    pub(crate) fn is_running(&self) -> Result<bool> {
        Ok(self.is_held()? && !self.is_marked_stopped())
    }

    /// The health of a process that is not running, or `None` if it is.
    pub(crate) fn health_if_stopped(&self) -> Result<Option<Health>> {
        Ok(match (self.is_held()?, self.is_marked_stopped()) {
            (false, _) => Some(Health::Stopped),
            (true, true) => Some(Health::Broken("left running by an unfinished stop".to_owned())),
            (true, false) => None,
        })
    }

    /// Makes the holder count as stopped while it is still ending, so that an apply replaces it.
    pub(crate) fn mark_stopped(&self) {
        // The process may never have existed, and a full disk must not keep it running.
        let _ = File::create(self.stop_mark());
    }

    fn is_marked_stopped(&self) -> bool {
        self.stop_mark().exists()
    }

    /// Call this only after the old process has ended.
    pub(crate) fn unmark_stopped(&self) -> Result<()> {
        Ok(if_present(fs::remove_file(self.stop_mark())).map(drop)?)
    }

    fn stop_mark(&self) -> PathBuf {
        self.0.with_file_name("stopped")
    }

    /// When the holder started. The lock file is rewritten just before each start.
    pub(crate) fn started(&self) -> Result<SystemTime> {
        Ok(fs::metadata(&self.0)?.modified()?)
    }

    /// Whether the file was last touched longer ago than a start can take.
    pub(crate) fn is_stale(&self) -> Result<bool> {
        Ok(self.started()?.elapsed().is_ok_and(|age| age > Duration::from_mins(3)))
    }

    /// Whether the holder is known to be in a different network namespace from this process.
    pub(crate) fn is_in_another_network_namespace(&self) -> Result<bool> {
        let network = |process: String| fs::read_link(format!("/proc/{process}/ns/net")).ok();
        let theirs = self.holder()?.and_then(|pid| network(pid.to_string()));
        Ok(theirs.is_some() && theirs != network("self".to_owned()))
    }

    /// Sends `signal` to the holder, if there is one.
    fn signal(&self, signal: Signal) -> Result<()> {
        let Some(pid) = self.holder()? else { return Ok(()) };
        // The PID of a process in another PID namespace reads as 0, which `kill` would take to mean
        // our whole process group.
        ensure!(pid > 0, "{} is held from another PID namespace", self.0.display());
        match kill(Pid::from_raw(pid), signal) {
            Err(Errno::ESRCH) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// Kills the holder, and blocks until it has released the lock.
    pub(crate) fn kill(&self) -> Result<()> {
        self.signal(Signal::SIGKILL)?;
        while self.is_held()? {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    /// Sends SIGTERM to the holder, and SIGKILL if it is still running after `grace`.
    pub(crate) async fn stop(&self, grace: Duration) -> Result<()> {
        let deadline = tokio::time::Instant::now() + grace;
        self.signal(Signal::SIGTERM)?;
        while self.is_held()? {
            if tokio::time::Instant::now() >= deadline {
                self.signal(Signal::SIGKILL)?;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    }

    fn holder(&self) -> Result<Option<libc::pid_t>> {
        let Some(file) = if_present(fs::File::open(&self.0))? else { return Ok(None) };
        let mut lock = whole_file()?;
        fcntl(file.file(), FcntlArg::F_GETLK(&mut lock))?;
        Ok((i32::from(lock.l_type) != libc::F_UNLCK).then_some(lock.l_pid))
    }
}

fn whole_file() -> Result<libc::flock> {
    let l_type = c_short::try_from(libc::F_WRLCK)?;
    Ok(libc::flock { l_type, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 })
}
