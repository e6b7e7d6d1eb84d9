//! The services that a run needs from the program that embeds it.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use keelyard_engine::Progress;
use keelyard_incluster::InCluster;
use keelyard_spec::{Cluster, Diagnostics, Source};
use keelyard_target::{DownloadProgress, Prompting};
use tokio_util::sync::CancellationToken;

use crate::Proposal;

#[async_trait(?Send)]
pub trait Host {
    /// Builds the target of `cluster`, with the tools to work inside the cluster. An upgrade calls
    /// this once for each minor version.
    async fn open(&self, cluster: &Cluster) -> Result<InCluster>;

    fn reporter(&self) -> Rc<dyn Reporter>;
}

/// Reports a run's progress to the user, and prompts them.
#[async_trait(?Send)]
pub trait Reporter {
    fn log(&self, line: &str);
    fn note(&self, note: &str);
    fn warning(&self, message: &str);
    fn error(&self, message: &str);
    fn findings(&self, sources: &[Source], findings: &Diagnostics);
    /// Shows a proposal, which may have no changes.
    fn proposal(&self, proposal: &Proposal) -> Result<()>;

    fn steps(&self) -> Box<dyn Progress>;
    fn downloads(&self) -> Box<dyn DownloadProgress>;

    fn prompting(&self) -> Prompting;
    /// Returns the line that the user has typed.
    async fn ask(&self, question: &str) -> Result<String>;
}

/// Ends a run early.
#[derive(Clone, Default)]
pub struct Interrupt {
    /// Once this is cancelled, no further step starts, and the calls in flight may finish.
    pub stop: CancellationToken,
    /// Once this is cancelled, the run releases its lock and ends at once.
    pub abort: CancellationToken,
}

impl Interrupt {
    /// Runs `work`, which must be safe to cancel at any point, until the run is asked to stop.
    pub(crate) async fn until_stopped<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(interrupted()))
    }

    pub(crate) async fn until_aborted<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.abort.run_until_cancelled(work).await.unwrap_or_else(|| Err(interrupted()))
    }
}

pub(crate) fn interrupted() -> anyhow::Error {
    anyhow!("interrupted; run the command again to continue")
}
