//! The cluster lock, which lets only one run change a cluster at a time.
//!
//! A run renews its lock record for as long as it lives. Another run takes over only after it has
//! itself watched the record stay unchanged, so clock skew can delay a takeover but never cause
//! one.

mod directory;
mod lease;
mod record;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
pub use directory::{directory, directory_to_stop};
use record::Holder;
pub use record::LockRecord;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::{Coverage, Target};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(5);
/// A record of this age is watched for [`OBSERVATION_TIME`], and taken over if it is not renewed.
const STALE_AFTER: Duration = Duration::from_secs(30);
const OBSERVATION_TIME: Duration = Duration::from_secs(15);
const ACQUIRE_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "another keelyard run is changing the cluster {cluster}: {holder}; try again when it has \
     finished"
)]
pub struct Locked {
    cluster: String,
    holder: String,
}

pub enum Backend {
    /// The only lock is the one on the state directory.
    StateDirectoryOnly,
    /// The lock is a Lease, which is taken once the Kubernetes API is reachable.
    Cluster,
    Cloud(Box<dyn Store>),
}

/// Stores lock records.
#[async_trait(?Send)]
pub trait Store {
    /// Returns the entries, oldest first, or `None` if the store cannot be reached yet.
    async fn read(&self) -> Result<Option<Vec<Entry>>>;

    /// Writes `record` after `last`, or in its place. If several runs try this with the same
    /// `last`, only the first write takes effect.
    async fn write_after(&self, last: Option<&Entry>, record: &LockRecord) -> Result<()>;

    async fn renew(&self, own: &Entry, record: &LockRecord) -> Result<()>;

    async fn remove(&self, entry: &Entry) -> Result<()>;

    /// Whether a run that has finished should mark its entry as released, and leave it for the next
    /// run to remove.
    async fn keeps_released_entry(&self) -> Result<bool> {
        Ok(false)
    }
}

/// Whether the run that holds a lock is meant to leave anything behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Apply,
    Destroy,
}

pub struct Entry {
    /// The key or version by which the store identifies the entry.
    pub key: String,
    record: LockRecord,
}

impl Entry {
    /// Parses a stored record. `title` names the entry in the error message.
    pub fn parse(key: String, record: &str, title: &str) -> Result<Self> {
        let record = serde_json::from_str(record).ok();
        Ok(Self {
            key,
            record: record
                .with_context(|| format!("{title} is not a valid keelyard lock; delete it"))?,
        })
    }
}

/// The locks of one cluster: the one on its state directory, and the remote one.
pub struct Lock {
    cluster: String,
    holder: Holder,
    purpose: Purpose,
    store: Option<Box<dyn Store>>,
    /// Whether the store is inside the cluster, which the run itself may restart, make private or
    /// delete.
    is_in_cluster: bool,
    state: Mutex<State>,
    /// Whether this run has tried to write a record, and so may have one to remove.
    has_written: Cell<bool>,
    _state_directory: Option<keelyard_store::Lock>,
}

enum State {
    NotHeld,
    Held,
    Lost(Locked),
}

impl Lock {
    pub fn new(
        target: &Rc<dyn Target>,
        cluster: &str,
        coverage: Coverage,
        purpose: Purpose,
    ) -> Result<Self> {
        let backend = target.lock_backend();
        let is_in_cluster = matches!(backend, Backend::Cluster);
        let store: Option<Box<dyn Store>> = match backend {
            Backend::Cloud(store) => Some(store),
            Backend::Cluster if coverage == Coverage::Full => {
                Some(Box::new(lease::Leases(Rc::clone(target))))
            }
            Backend::Cluster | Backend::StateDirectoryOnly => None,
        };
        Ok(Self {
            cluster: cluster.to_owned(),
            holder: Holder::this_run(),
            purpose,
            store,
            is_in_cluster,
            has_written: Cell::new(false),
            state: Mutex::new(State::NotHeld),
            _state_directory: target.lock_state_directory()?,
        })
    }

    /// Runs `work` while renewing the lock, and cancels it with [`Locked`] as soon as another run
    /// holds the lock. `work` itself must call [`Self::take`].
    pub async fn hold<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(store) = self.store.as_deref() else { return work.await };
        let outcome = tokio::select! {
            outcome = work => outcome,
            lost = self.keep_renewing(store) => Err(lost),
        };
        // If the release fails, the next run takes the record over as it would after a crash.
        if self.has_written.get() {
            let _ = timeout(OBSERVATION_TIME, self.release(store)).await;
        }
        match &*self.state.lock().await {
            State::Lost(lost) => Err(lost.clone().into()),
            State::NotHeld | State::Held => outcome,
        }
    }

    /// Takes the remote lock, unless this run already holds it or its store cannot be reached yet.
    pub async fn take(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        if let (State::NotHeld, Some(store)) = (&*state, &self.store) {
            *state = self.acquire(&**store).await.context("cannot take the lock")?;
        }
        match &*state {
            State::Lost(lost) => Err(lost.clone().into()),
            State::NotHeld | State::Held => Ok(()),
        }
    }

    async fn acquire(&self, store: &dyn Store) -> Result<State> {
        let (start, mut abandoned) = (Instant::now(), Vec::<LockRecord>::new());
        while start.elapsed() < ACQUIRE_TIMEOUT {
            let Some(entries) = store.read().await? else { return Ok(State::NotHeld) };
            let (own, others): (Vec<_>, Vec<_>) = entries.iter().partition(|it| self.is_own(it));
            if let Some(Entry { record, .. }) =
                others.iter().rfind(|it| !it.record.is_released && !abandoned.contains(&it.record))
            {
                let was_renewed = abandoned.iter().any(|earlier| earlier.holder == record.holder);
                if !record.holder.has_exited_on_machine_of(&self.holder) {
                    if was_renewed || !record.is_older_than(STALE_AFTER) {
                        return Ok(State::Lost(self.locked(record)));
                    }
                    tracing::warn!(
                        "waiting {}s to see whether the lock's holder is still running: {}",
                        OBSERVATION_TIME.as_secs(),
                        record.holder
                    );
                    sleep(OBSERVATION_TIME).await;
                }
                abandoned.push(record.clone());
            } else if own.is_empty() {
                // The store may be eventually consistent, so a write may take a moment to appear.
                sleep(start.elapsed().min(RENEWAL_INTERVAL) / 10).await;
                self.has_written.set(true);
                store.write_after(entries.last(), &self.holder.record()).await?;
            } else {
                for entry in others {
                    store.remove(entry).await?;
                }
                return Ok(State::Held);
            }
        }
        bail!("the lock record was written, but never appeared when it was read back")
    }

    /// Renews the lock, and returns only once another run holds it or could soon take it over.
    async fn keep_renewing(&self, store: &dyn Store) -> anyhow::Error {
        let mut confirmed = Instant::now();
        loop {
            sleep(RENEWAL_INTERVAL).await;
            let _ = self.take().await;
            let is_held = match &*self.state.lock().await {
                State::Lost(lost) => return lost.clone().into(),
                state => matches!(state, State::Held),
            };
            let start = Instant::now();
            let renewal = async { if is_held { self.renew(store).await } else { Ok(()) } };
            match timeout(2 * RENEWAL_INTERVAL, renewal)
                .await
                .context("the request timed out")
                .flatten()
            {
                Ok(()) => confirmed = start,
                Err(error) if error.is::<Locked>() => return error,
                Err(error)
                    if !self.is_in_cluster
                        && confirmed.elapsed() + RENEWAL_INTERVAL >= STALE_AFTER =>
                {
                    return anyhow!(
                        "stopped, because the lock cannot be renewed and another run could take \
                         it: {error:#}. Run the command again"
                    );
                }
                Err(_) => {}
            }
        }
    }

    async fn renew(&self, store: &dyn Store) -> Result<()> {
        let (entries, record) =
            (store.read().await?.context("the lock's store is unreachable")?, self.holder.record());
        match entries.last() {
            Some(last) if self.is_own(last) => store.renew(last, &record).await,
            Some(last) => Err(self.locked(&last.record).into()),
            None => store.write_after(None, &record).await,
        }
    }

    async fn release(&self, store: &dyn Store) -> Result<()> {
        let is_kept =
            self.purpose == Purpose::Apply && store.keeps_released_entry().await.unwrap_or(false);
        for entry in store.read().await?.iter().flatten().filter(|it| self.is_own(it)) {
            if is_kept {
                store
                    .renew(entry, &LockRecord { is_released: true, ..self.holder.record() })
                    .await?;
            } else {
                store.remove(entry).await?;
            }
        }
        Ok(())
    }

    fn is_own(&self, entry: &Entry) -> bool {
        entry.record.holder == self.holder
    }

    fn locked(&self, record: &LockRecord) -> Locked {
        Locked { cluster: self.cluster.clone(), holder: record.holder.to_string() }
    }
}
