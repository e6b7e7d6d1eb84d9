//! The cluster's network: the ranges of one that keelyard has created, or the names of any other.

use keelyard_spec::gke::Gke;
use keelyard_spec::missing;
use serde_json::{Value, json};

use super::inventory::Inventory;
use super::unless_default;
use crate::kinds::vpc::subnet::{PODS, SERVICES, secondary_range};
use crate::names::short_name;

/// The values of `gke.vpc` and of `network`, one of which is null.
pub(super) fn settings(inventory: &Inventory) -> (Value, Value) {
    let Some(subnet) = &inventory.own_subnet else { return (existing(inventory), Value::Null) };
    let [nodes, pods] = [Gke::DEFAULT_NODES, Gke::DEFAULT_PODS].map(|it| Some(it.to_string()));
    let network = json!({
        "nodes": unless_default(subnet.ip_cidr_range.clone(), &nodes),
        "pods": unless_default(secondary_range(subnet, PODS), &pods),
        "services": secondary_range(subnet, SERVICES),
    });
    (Value::Null, network)
}

fn existing(inventory: &Inventory) -> Value {
    let (names, cluster) = (&inventory.names, &inventory.cluster);
    let ranges = cluster.model.ip_allocation_policy.clone().unwrap_or_default();
    // GKE deletes the ranges that it has added together with the cluster, so a file cannot rely on them.
    let range =
        |name: String| Some(name).filter(|it| !it.is_empty() && !inventory.is_named_by_gke(it));
    let subnet = match short_name(&names.subnet_path()) {
        "" => missing::value(
            "the cluster",
            "it is in a legacy network, which keelyard does not support",
        ),
        name => name.into(),
    };
    json!({
        "project": names.has_shared_vpc().then_some(&names.host_project),
        "network": short_name(&names.network_path()),
        "subnetwork": subnet,
        "podRange": range(ranges.cluster_secondary_range_name),
        "serviceRange": range(ranges.services_secondary_range_name),
    })
}
