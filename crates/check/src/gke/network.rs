//! Rules for CIDR ranges, existing networks and firewall rules on GKE.

use keelyard_spec::gke::{Gke, Vpc};
use keelyard_spec::rules;
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, Network, Spanned, TrafficSource, is_private, overlap,
};

use crate::findings::{Exclusive, Positioned, invalid};
use keelyard_spec::gke::capacity::{room_for_nodes, room_for_pods};

/// See <https://cloud.google.com/vpc/docs/quota>.
const MAX_TARGETS: usize = 70;

pub(super) fn check(file: &Cluster, gke: &Gke, report: &mut Diagnostics) {
    let network = file.network.clone().unwrap_or_default();
    match &gke.vpc {
        Some(vpc) => existing_network(vpc, &network, gke, report),
        None => created_network(file, &network, gke, report),
    }
    if let Some(range) =
        gke.control_plane_range.filter(|it| it.prefix_len() != 28 || !is_private(**it))
    {
        report.push(
            Diagnostic::error(
                rules::MASTER_CIDR,
                range.span,
                format!("GKE does not accept {range} as the control plane's range"),
            )
            .help("use a private /28, such as `172.16.0.0/28`"),
        );
    }
    for rule in file.firewall.values() {
        rule.network_tags
            .iter()
            .flat_map(|tags| tags.iter())
            .for_each(|tag| super::starts_with_a_letter(tag, report));
        let pools = rule.pools.iter().flat_map(|pools| pools.iter());
        let mut targets = pools.chain(rule.network_tags.iter().flat_map(|tags| tags.iter()));
        if let Some(target) = targets.nth(MAX_TARGETS) {
            let message = format!("a firewall rule may name {MAX_TARGETS} pools and network tags");
            report.push(
                Diagnostic::error(rules::GKE_LIMIT, target.span, message).help("split the rule"),
            );
        }
        rule.from.iter().for_each(|it| sender(it, gke, report));
    }
}

fn created_network(file: &Cluster, network: &Network, gke: &Gke, report: &mut Diagnostics) {
    let limits = [
        ("nodes", network.nodes, 8..=29),
        ("pods", network.pods, 9..=24),
        ("services", network.services, 16..=28),
    ];
    for (key, range, lengths) in limits {
        crate::network::size(key, range, &lengths, report);
    }
    let (nodes, pods) = (
        network.nodes.map_or(Gke::DEFAULT_NODES, |it| *it),
        network.pods.map_or(Gke::DEFAULT_PODS, |it| *it),
    );
    // A range of an invalid size has already been reported.
    report.extend(
        room_for_nodes(file, gke, nodes, network.nodes.position())
            .filter(|_| nodes.prefix_len() <= 29),
    );
    report.extend(
        room_for_pods(file, gke, pods, network.pods.position()).filter(|_| pods.prefix_len() <= 24),
    );
    let defaults =
        [("nodes", network.nodes, Gke::DEFAULT_NODES), ("pods", network.pods, Gke::DEFAULT_PODS)];
    let written = [network.nodes, network.pods, network.services, gke.control_plane_range];
    for (key, _, default) in defaults.into_iter().filter(|(_, range, _)| range.is_none()) {
        for range in written.iter().flatten().filter(|range| overlap(default, ***range)) {
            report.push(
                Diagnostic::error(
                    rules::CIDR_OVERLAP,
                    range.span,
                    format!("{range} overlaps the default range of `{key}`, {default}"),
                )
                .help(format!("use another range, or set `{key}`")),
            );
        }
    }
}

fn existing_network(vpc: &Spanned<Vpc>, network: &Network, gke: &Gke, report: &mut Diagnostics) {
    let existing_network = Exclusive {
        key: "vpc",
        position: Some(vpc.span),
        reason: "an existing subnet already has its ranges",
    };
    existing_network.excludes(
        [
            ("nodes", network.nodes.position()),
            ("pods", network.pods.position()),
            ("services", network.services.position()),
        ],
        report,
    );
    if let Some((pods, same)) = vpc.pod_range.as_ref().zip(vpc.service_range.as_ref())
        && pods.value == same.value
    {
        report.push(
            Diagnostic::error(
                rules::SAME_RANGE_TWICE,
                same.span,
                "pods and Services cannot share a range",
            )
            .related(pods.span, "the pods' range")
            .help("use another secondary range, or remove `serviceRange`"),
        );
    }
    if vpc.pod_range.is_none() && vpc.projects().any(|it| *it.value != gke.project) {
        let message = "GKE cannot add a pod range to the subnet of a Shared VPC";
        let error = Diagnostic::error(rules::MISSING_KEY, vpc.span, message);
        report.push(error.help("add `podRange`, with the name of a secondary range"));
    }
    let mut projects = vpc.projects();
    if let Some(first) = projects.next()
        && let Some(other) = projects.find(|it| it.value != first.value)
    {
        let error = invalid(
            other.span,
            "this names a different project",
            "the network and its subnet must be in the same project",
        );
        report.push(error.related(first.span, "the first project"));
    }
    let region = gke.location.region();
    if vpc.subnetwork.region.as_ref().is_some_and(|it| it != region) {
        let error = invalid(
            vpc.subnetwork.span,
            format!("this subnet is not in {region}"),
            "use a subnet in the cluster's region",
        );
        report.push(error.related(gke.location.span, "the cluster's location"));
    }
}

fn sender(sender: &Spanned<TrafficSource>, gke: &Gke, report: &mut Diagnostics) {
    let (message, help) = match &sender.value {
        TrafficSource::SecurityGroup(_) => {
            ("Google Cloud has no security groups", "use a CIDR range, `iap` or `control-plane`")
        }
        TrafficSource::Range(range) if range.addr().is_ipv6() => {
            ("the nodes have no IPv6 addresses", "use an IPv4 range")
        }
        TrafficSource::ControlPlane if gke.control_plane_range.is_none() => (
            "`control-plane` needs the control plane to have its own range",
            "set `gke.controlPlaneRange`",
        ),
        TrafficSource::Range(_) | TrafficSource::ControlPlane | TrafficSource::Iap => return,
    };
    report.push(invalid(sender.span, message, help));
}
