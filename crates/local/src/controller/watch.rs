//! Runs a reconciliation whenever the objects that it reads have changed.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::Result;
use futures::TryStreamExt;
use kube::api::{Api, ListParams, WatchEvent, WatchParams};
use kube::{Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::report::log;

/// No watch reports that a node's processes have been killed, or that a route has been deleted.
const RESYNC_INTERVAL: Duration = Duration::from_secs(5);
/// A burst of changes causes one reconciliation in this time.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// This is below the client's read timeout, which would otherwise end a quiet watch with an error.
const WATCH_SECONDS: u32 = 50;

/// Notifies `changed` whenever an object of the kind `K` changes. It never returns.
pub(super) async fn on_change<K>(client: &Client, changed: &Notify)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let api = Api::<K>::all(client.clone());
    let watch = async || -> kube::Result<()> {
        let listed = api.list_metadata(&ListParams::default().limit(1)).await?;
        changed.notify_one();
        let version = listed.metadata.resource_version.unwrap_or_default();
        let params = WatchParams::default().timeout(WATCH_SECONDS).disable_bookmarks();
        let mut events = Box::pin(api.watch_metadata(&params, &version).await?);
        while events.try_next().await?.is_some_and(|it| !matches!(it, WatchEvent::Error(_))) {
            changed.notify_one();
        }
        Ok(())
    };
    loop {
        // If the API server is down, the reconciliation logs that.
        let _ = watch().await;
        sleep(RETRY_INTERVAL).await;
    }
}

/// Calls `reconcile` after each change, and at intervals. It never returns.
pub(super) async fn reconcile_forever(changed: &Notify, reconcile: impl AsyncFn() -> Result<()>) {
    let mut last_error = None;
    loop {
        let error = reconcile().await.err().map(|error| format!("{error:#}"));
        if let Some(new) = error.as_ref().filter(|_| error != last_error) {
            log(new);
        }
        let wait = if error.is_some() { RETRY_INTERVAL } else { RESYNC_INTERVAL };
        last_error = error;
        sleep(MIN_INTERVAL).await;
        let _ = timeout(wait, changed.notified()).await;
    }
}
