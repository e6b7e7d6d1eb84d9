//! The status of a local cluster.

use crate::state::State;
use crate::toolchain::Toolchain;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use futures::future::try_join_all;
use keelyard_bootstrap::Component;
use keelyard_target::{
    self as target, Certificate, ClusterSummary, NodeStatus, Outputs, PoolStatus, Status,
};
use keelyard_tools::Tool;

use crate::api::Probe;
use crate::context::Context;
use crate::kinds::{LivePool, started_version};
use crate::state::ClusterRecord;

pub(crate) async fn of(context: &Context, record: &ClusterRecord) -> Result<Status> {
    let state = &context.state;
    let control_plane = try_join_all(Component::ALL.map(async |component| {
        anyhow::Ok(target::Component {
            name: component.program().to_owned(),
            version: started_version(state, component)?.map(|version| version.to_string()),
            health: Probe::new(state, record, component)?.health().await?,
        })
    }));
    let (control_plane, pools) = (control_plane.await?, LivePool::all(state).await);
    let certificates = (record.pki.named_cas().into_iter())
        .map(|(name, ca)| Ok(Certificate { name: name.to_owned(), expires: ca.expires()? }));
    Ok(Status {
        warnings: Vec::new(),
        out_of_date: None,
        name: context.file.name.to_string(),
        target: "local",
        kubernetes: record.kubernetes.to_string(),
        control_plane,
        pools: pools.map_err(keelyard_engine::Failure::into_error)?.into_iter().map(pool).collect(),
        addons: Vec::new(),
        certificates: certificates.collect::<Result<_>>()?,
        outputs: outputs(state, &context.toolchain()?, record),
    })
}

fn pool(LivePool { record, nodes, .. }: LivePool) -> PoolStatus {
    let nodes = nodes.into_iter().map(|node| NodeStatus {
        address: node.record.slot.address.to_string(),
        name: node.record.name,
        kubernetes: record.kubernetes.to_string(),
        health: node.health,
    });
    PoolStatus {
        name: record.name,
        generation: record.generation,
        kubernetes: record.kubernetes.to_string(),
        nodes: nodes.collect(),
        cloud: None,
    }
}

pub(crate) fn outputs(state: &State, toolchain: &Toolchain, record: &ClusterRecord) -> Outputs {
    let kubectl = toolchain.exactly(Tool::Kubernetes, &record.kubernetes);
    let mut outputs = BTreeMap::from([
        ("endpoint", record.api_url()),
        ("folder", state.folder().display().to_string()),
        ("nodeRange", record.layout.nodes.to_string()),
        ("podRange", record.layout.pods.to_string()),
        ("serviceRange", record.layout.services.to_string()),
    ]);
    outputs.extend(kubectl.map(|it| ("kubectl", it.program("kubectl").display().to_string())));
    outputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// The clusters in the state directory, whether or not they are running.
pub fn clusters(state_folder: &Path) -> Result<Vec<ClusterSummary>> {
    let mut all = Vec::new();
    for name in State::new(state_folder, "any").layouts_by_cluster().into_keys() {
        let state = State::new(state_folder, &name);
        let Some(record) = state.record()? else { continue };
        all.push(ClusterSummary {
            name,
            location: state.folder().display().to_string(),
            kubernetes: record.kubernetes.to_string(),
            nodes: state.pools()?.iter().map(|it| it.nodes.len()).sum::<usize>().try_into()?,
            charges: Vec::new(),
        });
    }
    Ok(all)
}
