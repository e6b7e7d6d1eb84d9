//! The cluster's folder, with its keys and its data.

use std::rc::Rc;
use std::time::Duration;

use anyhow::anyhow;
use fs_err as fs;
use keelyard_bootstrap::Pki;
use keelyard_engine::{
    Consequence, Consequences, Diff, Effect, Found, Inputs, Job, Kind, Listing, Policy, Result,
    VersionedComponent,
};
use keelyard_tools::Tool;

use crate::context::Context;
use crate::layout::Layout;
use crate::process::ProcessLock;
use crate::state::{self, ClusterRecord, if_present};
use crate::toolchain::Toolchain;
use crate::volume::VolumeDirectory;

pub(super) const KIND: &str = "cluster";

pub(super) struct Clusters {
    pub(super) context: Rc<Context>,
    pub(super) toolchain: Rc<Toolchain>,
}

impl Clusters {
    fn store(&self, layout: Layout, pki: Pki) -> Result<ClusterRecord> {
        let version = |tool| self.toolchain.get(tool).map(|it| it.version().clone());
        let record = ClusterRecord {
            format: ClusterRecord::FORMAT,
            kubernetes: version(Tool::Kubernetes)?,
            etcd: version(Tool::Etcd)?,
            layout,
            pki,
            is_protected: self.context.file.target.is_protected(),
        };
        state::write(&self.context.state.record_file(), &record)?;
        Ok(record)
    }
}

impl Kind for Clusters {
    type Spec = Layout;
    type Observed = ClusterRecord;

    fn name(&self) -> &'static str {
        KIND
    }

    fn policy(&self, _: &str) -> Policy {
        Policy::within(Duration::from_mins(1))
    }

    async fn list(&self, _: &[(&str, &Layout)]) -> Result<Listing<ClusterRecord>> {
        let (name, record) = (self.context.file.name.as_str(), self.context.state.record()?);
        Ok(Listing::Complete(Vec::from_iter(record.map(|it| Found::new(name, KIND, it)))))
    }

    fn diff(&self, layout: &Layout, current: Option<&ClusterRecord>, _: Inputs<'_>) -> Diff {
        let mut diff = Diff::default();
        let version = current.map(|record| &record.kubernetes);
        let wanted = self.toolchain.shown(Tool::Kubernetes, version);
        diff.version(
            "kubernetes",
            VersionedComponent::ControlPlane,
            [version.map(ToString::to_string), wanted],
            Effect::InPlace,
        );
        let protection =
            [current.is_some_and(|it| it.is_protected), self.context.file.target.is_protected()];
        diff.field("deletionProtection", Some(protection[0]), Some(protection[1]), Effect::InPlace);
        if current.is_none() {
            diff.declare(Consequence::CreatesCluster);
        }

        let mut fixed = |path, value: fn(&Layout) -> String| {
            let remedy = "destroy the cluster first, or restore the previous value".to_owned();
            let old = current.map(|record| value(&record.layout));
            diff.field(
                path,
                old,
                Some(value(layout)),
                current.map_or(Effect::InPlace, |_| Effect::Forbidden(remedy)),
            );
        };
        fixed("network.nodes", |layout| layout.nodes.to_string());
        fixed("network.pods", |layout| layout.pods.to_string());
        fixed("network.services", |layout| layout.services.to_string());
        fixed("network.nodeMask", |layout| layout.node_mask.to_string());
        diff
    }

    fn deletion_consequences(&self, _: &ClusterRecord) -> Consequences {
        Consequence::DeletesCluster.into()
    }

    async fn create(&self, layout: &Layout, _: &Job<'_>) -> Result<ClusterRecord> {
        let record = self.store(layout.clone(), Pki::generate()?)?;
        self.context.record_source()?;
        Ok(record)
    }

    async fn update(
        &self,
        _: &Layout,
        current: &ClusterRecord,
        _: &Job<'_>,
    ) -> Result<ClusterRecord> {
        self.store(current.layout.clone(), current.pki.clone())
    }

    async fn await_ready(&self, current: &ClusterRecord, _: &Job<'_>) -> Result<ClusterRecord> {
        Ok(current.clone())
    }

    /// The record is deleted last, so that an interrupted destroy can still find the cluster.
    async fn delete(&self, _: &ClusterRecord, _: &Job<'_>) -> Result<()> {
        let state = &self.context.state;
        if !VolumeDirectory::all(&state.volumes())?.is_empty() {
            return Err(anyhow!("a volume was provisioned after the plan was made").into());
        }
        ProcessLock::in_folder(&state.log_rotator()).kill()?;
        for entry in fs::read_dir(state.folder())? {
            match entry?.path() {
                path if path == state.record_file() => {}
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path => fs::remove_file(path)?,
            }
        }
        if_present(fs::remove_file(state.record_file()))?;
        Ok(())
    }
}
