//! The lock on a cluster's state directory, which excludes the other runs on this machine.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use keelyard_store::Lock;

use super::Locked;
use super::record::Holder;

/// The end of the description of a holder that is stopping the cluster.
const IS_STOPPING: &str = ", is stopping it";
/// A stop takes seconds, so the next run waits for it instead of failing.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
/// A holder describes itself just after it has taken the lock.
const DESCRIPTION_TIMEOUT: Duration = Duration::from_millis(200);

/// Fails with [`Locked`] if another run holds the lock.
pub fn directory(path: &Path, cluster: &str) -> Result<Lock> {
    take(path, cluster, &Holder::this_run().to_string())
}

/// Like [`directory`], for a run that stops the cluster.
pub fn directory_to_stop(path: &Path, cluster: &str) -> Result<Lock> {
    take(path, cluster, &format!("{}{IS_STOPPING}", Holder::this_run()))
}

fn take(path: &Path, cluster: &str, description: &str) -> Result<Lock> {
    let (start, mut patience) = (Instant::now(), DESCRIPTION_TIMEOUT);
    loop {
        if let Some(lock) = Lock::take(path, description)? {
            return Ok(lock);
        }
        let holder = Lock::holder(path);
        if let Some(holder) = &holder {
            patience = if holder.ends_with(IS_STOPPING) { STOP_TIMEOUT } else { Duration::ZERO };
        }
        if start.elapsed() >= patience {
            let holder = holder.unwrap_or_else(|| "on this machine".to_owned());
            return Err(Locked { cluster: cluster.to_owned(), holder }.into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
