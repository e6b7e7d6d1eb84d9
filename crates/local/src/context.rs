//! The settings and state that all parts of one run share.

use std::path::{PathBuf, absolute};

use anyhow::{Result, ensure};
use keelyard_bootstrap::Component;
use keelyard_spec::Cluster;
use keelyard_tools::ToolCache;

use crate::layout::Layout;
use crate::process::ProcessLock;
use crate::state::{self, State};
use crate::toolchain::Toolchain;

pub(crate) const OWNER: &str = "local";

pub(crate) struct Context {
    pub(crate) file: Cluster,
    /// The path of the cluster file.
    pub(crate) path: PathBuf,
    pub(crate) settings: keelyard_spec::Local,
    pub(crate) state: State,
    pub(crate) tool_cache: ToolCache,
}

impl Context {
    pub(crate) fn toolchain(&self) -> Result<Toolchain> {
        let record = self.state.record()?;
        Ok(Toolchain::new(self.tool_cache.clone(), *self.file.kubernetes, record.as_ref()))
    }

    /// The layout that the file asks for.
    pub(crate) fn layout(&self) -> Result<Layout> {
        let requested = self.file.network.clone().unwrap_or_default();
        match self.state.record()? {
            Some(record) => Ok(record.layout.with_overrides(&requested)),
            None => Layout::choose(
                self.state.folder(),
                &requested,
                &self.state.layouts_by_cluster().into_values().collect::<Vec<_>>(),
            ),
        }
    }

    /// From another network namespace, the cluster's interfaces and firewall rules are invisible,
    /// and a destroy would leave them behind.
    pub(crate) fn require_same_network_namespace(&self) -> Result<()> {
        for component in Component::ALL {
            ensure!(
                !ProcessLock::in_folder(&self.state.component(component))
                    .is_in_another_network_namespace()?,
                "{} runs in another network namespace; run keelyard there",
                self.file.name
            );
        }
        Ok(())
    }

    /// Records the path of the cluster file, for `list`.
    pub(crate) fn record_source(&self) -> Result<()> {
        let path = absolute(&self.path)?.display().to_string();
        if state::read(&self.state.source_file())?.as_ref() == Some(&path) {
            return Ok(());
        }
        state::write(&self.state.source_file(), &path)
    }

    pub(crate) fn has_pools(&self) -> bool {
        !self.file.pools.is_empty()
    }
}
