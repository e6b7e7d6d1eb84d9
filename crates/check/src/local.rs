//! Rules for the `local` target.

use keelyard_spec::rules;
use keelyard_spec::{Cluster, Diagnostic, Diagnostics, Local, Network, loopback_address};

use crate::findings::invalid;

/// The oldest minor version that keelyard's component configuration is known to work with.
const OLDEST_MINOR: u64 = 29;

pub(crate) fn check(cluster: &Cluster, settings: &Local, report: &mut Diagnostics) {
    crate::version::check("`local`", cluster.kubernetes, OLDEST_MINOR, report);
    let network = cluster.network.clone().unwrap_or_default();
    ranges(&network, report);
    mirrors(cluster, settings, report);
    if Network::NODE_MASKS.contains(&network.node_mask()) {
        room_for_nodes(cluster, &network, report);
        cluster
            .pools
            .iter()
            .for_each(|(name, pool)| crate::network::room_for_pods(name, pool, &network, report));
    }
    for size in cluster.pools.values().map(|pool| pool.size).filter(|size| size.min < size.max) {
        let message =
            format!("`local` has no autoscaler, so this pool never grows to {} nodes", size.max);
        report.push(
            Diagnostic::warning(rules::NO_AUTOSCALER, size.span, message)
                .help("the pool keeps its initial size; write that number as `size`"),
        );
    }
}

fn ranges(network: &Network, report: &mut Diagnostics) {
    let limits = [("nodes", network.nodes, 8..=29), ("services", network.services, 12..=27)];
    for (key, range, lengths) in limits {
        crate::network::size(key, range, &lengths, report);
    }
}

fn mirrors(cluster: &Cluster, settings: &Local, report: &mut Diagnostics) {
    for mirrors in settings.registry_mirrors.values() {
        if mirrors.is_empty() {
            let help = "add the URL of a mirror, or remove this registry";
            report.push(invalid(mirrors.span, "this list is empty", help));
        }
        let elsewhere = mirrors.iter().filter(|it| loopback_address(it.url()).is_none());
        for mirror in elsewhere.filter(|_| !settings.egress) {
            let message = "with `egress: false`, nodes cannot reach this mirror";
            report.push(
                Diagnostic::error(rules::CONFLICTING_SETTINGS, mirror.span, message)
                    .related(cluster.position_of(["local", "egress"]), "the other setting")
                    .help("use a mirror on `localhost`, or allow egress"),
            );
        }
    }
}

fn room_for_nodes(cluster: &Cluster, network: &Network, report: &mut Diagnostics) {
    let wanted: u64 = cluster.pools.values().map(|pool| u64::from(pool.size.max)).sum();
    let Some(largest) = cluster.pools.values().map(|pool| pool.size).max_by_key(|it| it.max) else {
        return;
    };
    let mask = network.node_mask();
    let mut needs = |rule, span, subject: String, room: u32, help: &str| {
        if wanted > u64::from(room) {
            let message =
                format!("{subject} has room for {room} nodes, but the pools can grow to {wanted}");
            report.push(Diagnostic::error(rule, span, message).help(help));
        }
    };
    needs(
        rules::TOO_MANY_NODES,
        largest.span,
        "`local`".into(),
        Local::MAX_NODES,
        "use smaller pools",
    );
    if let Some(nodes) = network.nodes {
        let room = Local::nodes_in(nodes.prefix_len());
        needs(
            rules::NODE_RANGE_TOO_SMALL,
            nodes.span,
            nodes.to_string(),
            room,
            "use a larger range",
        );
    }
    let pods = network.pods.map(|pods| (pods.prefix_len(), pods.span));
    let pods = pods.or(network.node_mask.map(|mask| (Local::POD_PREFIX, mask.span)));
    // Another rule reports an explicit range that is smaller than one node's block.
    let is_reported = |prefix| network.pods.is_some() && u32::from(prefix) > mask;
    if let Some((prefix, span)) = pods.filter(|&(prefix, _)| !is_reported(prefix)) {
        let subject = format!("a /{prefix} pod range, with a /{mask} for each node,");
        let help = "use a larger `pods` range, or a longer `nodeMask`";
        needs(rules::POD_RANGE_TOO_SMALL, span, subject, Local::pod_blocks_in(prefix, mask), help);
    }
}
