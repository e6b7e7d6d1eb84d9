//! The resources of a local cluster, and their dependencies.

mod cluster;
mod control_plane;
mod controller;
mod network;
mod pool;
mod stored;

use std::rc::Rc;

use anyhow::{Result, ensure};
pub(crate) use control_plane::{started_version, stop_control_plane};
pub(crate) use controller::health as controller_health;
use keelyard_bootstrap::Component;
use keelyard_engine::{Action, Change, Graph};
use keelyard_target::{Goal, Infrastructure, LiveVersions, ResourceOutputs};
pub(crate) use pool::LivePool;

use self::cluster::Clusters;
use self::control_plane::Components;
use self::controller::Controllers;
use self::network::{NetworkSpec, Networks};
use self::pool::{PoolSpec, Pools};
use self::stored::{Content, StoredDirectories};
use crate::context::Context;
use crate::controller::Cloud;
use crate::images::pulls::ImagePulls;
use crate::state::State;

/// How many minor versions a pool may be behind before an upgrade step. A kubelet may be three
/// behind the API server, and the step uses up one of those. See
/// <https://kubernetes.io/releases/version-skew-policy/>.
pub(crate) const MAX_NODE_SKEW: u64 = 2;

pub(crate) fn live_versions(state: &State) -> Result<Option<LiveVersions>> {
    let mut minors = Vec::new();
    for component in Component::ALL.into_iter().filter(|it| *it != Component::Etcd) {
        minors.extend(started_version(state, component)?.map(|version| version.minor));
    }
    let Some(control_plane) = minors.into_iter().min() else { return Ok(None) };
    let oldest_pool = state.pools()?.iter().map(|pool| pool.kubernetes.minor).min();
    Ok(Some(LiveVersions { control_plane, oldest_pool }))
}

pub(crate) fn describe(
    context: &Rc<Context>,
    graph: &mut Graph,
    goal: Goal,
) -> Result<Infrastructure> {
    let toolchain = Rc::new(context.toolchain()?);

    let clusters =
        graph.register(Clusters { context: context.clone(), toolchain: toolchain.clone() });
    let components =
        graph.register(Components { context: context.clone(), toolchain: toolchain.clone() });
    let networks = graph.register(Networks(context.clone()));
    let pools =
        graph.register(Pools { context: context.clone(), toolchain: toolchain.clone(), goal });
    let controllers = graph.register(Controllers { context: context.clone(), goal });
    // The pods of the last pool may still need their volumes and load balancers.
    graph.delete_in_order(pool::KIND, controller::KIND);
    let Goal::Apply(options) = goal else {
        for content in [Content::Volumes, Content::Images] {
            graph.register(StoredDirectories { context: context.clone(), content });
        }
        for user in [pool::KIND, controller::KIND] {
            graph.delete_in_order(user, stored::VOLUME);
        }
        return Ok(Infrastructure::default());
    };
    let minor = context.file.kubernetes.minor;
    let allowed_old_minors = options.upgrade_phase.oldest_pool(minor, MAX_NODE_SKEW)..minor;

    let name = context.file.name.as_str();
    let record = graph.add(&clusters, name, context.layout()?, []);
    let (cluster, state, mut outputs) =
        (record.id(), context.state.clone(), ResourceOutputs::default());
    outputs.add_status(keelyard_spec::outputs::LOCAL, move |inputs| {
        Some(crate::status::outputs(&state, &toolchain, inputs.get(record)?))
    });
    let mut start = |component: Component, need| {
        graph.add(&components, component.program(), component, [need]).id()
    };
    let etcd = start(Component::Etcd, cluster);
    let api = start(Component::ApiServer, etcd);
    let controller_manager = start(Component::ControllerManager, api);
    start(Component::Scheduler, api);
    if context.has_pools() {
        let pulls = ImagePulls::new(&context.settings, |name| std::env::var(name).ok());
        let spec = NetworkSpec { egress: context.settings.egress, pulls };
        let network = graph.add(&networks, name, spec, [cluster]).id();
        let cloud = Cloud::rehearsed_by(&context.file);
        graph.add(&controllers, crate::controller::NAME, cloud, [api, network]);
        for (name, pool) in context.file.pools.iter() {
            graph.add(
                &pools,
                name.as_str(),
                PoolSpec::of(
                    pool,
                    context.file.zone_labels(name.as_str()),
                    allowed_old_minors.clone(),
                ),
                [api, network],
            );
        }
    }
    Ok(Infrastructure { api: vec![controller_manager], outputs, balancer: None })
}

/// Fails if the pools have more nodes than the cluster's CIDRs can hold. `check` cannot tell,
/// because the cluster file may leave the CIDRs to keelyard.
pub(crate) fn check_capacity(context: &Context) -> Result<()> {
    let room = context.layout()?.slots().count();
    let wanted: usize = context.file.pools.values().map(|it| it.size.wanted(None) as usize).sum();
    ensure!(
        wanted <= room,
        "the cluster's node and pod CIDRs have room for {room} nodes, but the pools need {wanted}"
    );
    Ok(())
}

pub(crate) fn starts_programs(change: &Change) -> bool {
    change.action != Action::Delete
        && match change.key.kind {
            cluster::KIND | control_plane::KIND => true,
            pool::KIND => pool::touches_processes(change),
            _ => false,
        }
}

pub(crate) fn needs_root(change: &Change) -> bool {
    match change.key.kind {
        network::KIND | controller::KIND | stored::VOLUME => true,
        pool::KIND => pool::touches_processes(change),
        _ => false,
    }
}
