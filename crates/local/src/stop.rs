//! Ends all of a cluster's processes and removes its network, but keeps its data.

use anyhow::Result;
use futures::future::join_all;
use keelyard_bootstrap::Component;
use keelyard_target::Prompting;

use crate::internal::{self, RootTask, link_exists};
use crate::process::ProcessLock;
use crate::state::{ClusterRecord, State};
use crate::toolchain::path_for_network;
use crate::{kinds, node, root};

pub(crate) async fn stop(
    state: &State,
    record: &ClusterRecord,
    prompting: Prompting,
) -> Result<()> {
    let layout = &record.layout;
    let nodes: Vec<_> = state.pools()?.into_iter().flat_map(|pool| pool.nodes).collect();
    let of_root = nodes.iter().map(|it| state.node(&it.name)).chain([state.controller()]);
    let of_root: Vec<_> = of_root.map(|it| ProcessLock::in_folder(&it)).collect();
    let mut needs_root = link_exists(&layout.bridge());
    for lock in &of_root {
        needs_root |= lock.is_held()?;
    }
    if needs_root {
        root::obtain_sudo(prompting).await?;
    }

    let of_user = Component::ALL.map(|it| ProcessLock::in_folder(&state.component(it)));
    of_user.iter().chain(&of_root).for_each(ProcessLock::mark_stopped);
    let run = async |task| internal::as_root(task, path_for_network()?, None).await;
    if needs_root {
        // Pods may need the API server to shut down cleanly, so the nodes go first.
        let stops =
            nodes.iter().map(|it| run(RootTask::StopNode(node::location(state, layout, it))));
        join_all(stops).await.into_iter().collect::<Result<()>>()?;
        run(RootTask::StopController(state.controller())).await?;
    }
    kinds::stop_control_plane(state).await?;
    if needs_root {
        run(RootTask::NetworkDown { layout: layout.clone() }).await?;
    }
    Ok(())
}
