//! The clusters in the state directory, whether or not they are running.

use std::path::Path;

use anyhow::Result;
use keelyard_bootstrap::Component;
use keelyard_target::{ClusterSummary, LocalSummary, RunState};

use crate::process::ProcessLock;
use crate::state::{self, State};

pub fn clusters(state_folder: &Path) -> Result<Vec<ClusterSummary>> {
    let mut all = Vec::new();
    for name in State::new(state_folder, "any").layouts_by_cluster().into_keys() {
        let state = State::new(state_folder, &name);
        let Some(record) = state.record()? else { continue };
        let nodes: Vec<_> = state.pools()?.into_iter().flat_map(|it| it.nodes).collect();
        let folders = (Component::ALL.iter().map(|it| state.component(*it)))
            .chain(Some(state.controller()).filter(|it| it.exists()))
            .chain(nodes.iter().map(|it| state.node(&it.name)));
        let alive = folders.map(|it| ProcessLock::in_folder(&it).is_held());
        let alive = alive.collect::<Result<Vec<_>>>()?;
        let run_state = match (alive.contains(&true), alive.contains(&false)) {
            (false, _) => RunState::Stopped,
            (true, false) => RunState::Running,
            (true, true) => RunState::Partial,
        };
        all.push(ClusterSummary {
            name,
            location: state.folder().display().to_string(),
            kubernetes: record.kubernetes.to_string(),
            nodes: nodes.len().try_into()?,
            charges: Vec::new(),
            local: Some(LocalSummary {
                state: run_state,
                file: state::read(&state.source_file())?,
            }),
        });
    }
    Ok(all)
}
