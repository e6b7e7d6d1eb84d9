//! Resources inside a Kubernetes cluster, on any target: namespaces, Secrets, manifests, Helm
//! releases and their certificates.

mod context;
mod errors;
mod fields;
mod game_servers;
mod graph;
mod identities;
mod import;
mod inspector;
mod load_balancers;
mod objects;
mod ownership;
mod reader;
mod releases;
mod removal;
mod status;
mod storage_class;
mod tls;
mod volumes;
mod warnings;

use std::path::PathBuf;
use std::rc::Rc;

pub use errors::{failure, if_found};
pub use fields::parse_quantity;
pub use game_servers::GameServer;
pub use import::import;
pub use inspector::{Inspector, ResolvedOwner, summarize_names};
use keelyard_engine::{Found, Listing, Result};
use keelyard_target::lock::Lock;
use keelyard_target::{ApiAccess, DownloadProgress, Target};
use keelyard_tools::ToolCache;
use kube::Client;
pub use objects::{is_ours, key_of};
pub use releases::{ReleaseName, names as release_names};
pub use status::AllocatorAccess;

/// keelyard's field manager, under which the API server records the fields that keelyard has set.
pub const FIELD_MANAGER: &str = "keelyard";
const OWNER_LABEL: &str = "keelyard-owner";

/// Manages the resources inside one cluster.
#[derive(Clone)]
pub struct InCluster {
    pub target: Rc<dyn Target>,
    pub tool_cache: ToolCache,
    /// The path of the keelyard binary, which Helm runs as a credential plugin to get a token.
    pub program: PathBuf,
    /// Creates the progress reporter for one download.
    pub downloads: fn() -> Box<dyn DownloadProgress>,
    pub finalizers: Finalizers,
    /// On some targets the lock can be taken only once the Kubernetes API answers, so each step
    /// ensures that it is held.
    pub lock: Option<Rc<Lock>>,
}

/// What to do with finalizers that keep an object in Terminating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Finalizers {
    #[default]
    Wait,
    Strip,
}

impl InCluster {
    async fn client(&self) -> Result<Client> {
        let client = self.target.connect().await?.client()?;
        self.require_lock().await?;
        Ok(client)
    }

    async fn require_lock(&self) -> Result<()> {
        if let Some(lock) = &self.lock {
            lock.take().await?;
        }
        Ok(())
    }

    async fn listing<T>(
        &self,
        list: impl AsyncFnOnce(Client) -> Result<Vec<Found<T>>>,
    ) -> Result<Listing<T>> {
        listing(self.target.connect().await?, list).await
    }
}

async fn listing<T>(
    access: ApiAccess,
    list: impl AsyncFnOnce(Client) -> Result<Vec<Found<T>>>,
) -> Result<Listing<T>> {
    match access {
        ApiAccess::NoCluster => Ok(Listing::Complete(Vec::new())),
        ApiAccess::Unreachable(reason) | ApiAccess::PrivateEndpoint(reason) => {
            Ok(Listing::Unreachable(reason))
        }
        ApiAccess::Connected(client) => list(client).await.map(Listing::Complete),
    }
}
