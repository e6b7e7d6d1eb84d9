//! The static IP addresses that keelyard owns, and those that the cluster's load balancers use.

use google_cloud_compute_v1::model::Address;
use google_cloud_compute_v1::model::address::{AddressType, IpVersion};
use keelyard_cloud::tags::{NAME, OWNER};
use serde_json::{Value, json};

use super::inventory::Inventory;
use crate::kinds::address::{labels_of, scope};
use crate::kinds::controller_resources::{has_firewall_rule, is_from_controller};
use crate::names::short_name;

pub(super) struct ImportedAddress<'a> {
    /// The address's key in the file.
    name: String,
    pub(super) live: &'a Address,
    /// Whether keelyard has yet to adopt the address.
    is_foreign: bool,
}

/// A released address cannot be reserved again, so one is adopted only if it is certainly the cluster's.
pub(super) fn select<'a>(
    inventory: &'a Inventory,
    notes: &mut Vec<String>,
) -> Vec<ImportedAddress<'a>> {
    let for_nodes = inventory
        .rules
        .iter()
        .flatten()
        .filter(|rule| rule.target_tags.iter().any(|tag| inventory.is_named_by_gke(tag)));
    let for_nodes: Vec<_> = for_nodes.cloned().collect();
    let is_of_cluster = |forwarding_rule: &str| {
        has_firewall_rule(forwarding_rule, &for_nodes)
            || inventory.neighbours.is_empty() && forwarding_rule.starts_with("k8s")
    };
    let (mut addresses, mut doubtful) = (Vec::new(), Vec::new());
    for live in &inventory.addresses {
        let (cloud_name, labels) = (short_name(&live.self_link), labels_of(live));
        if let Some(name) = labels.get(NAME).filter(|_| inventory.owns(&labels)) {
            addresses.push(ImportedAddress { name: name.clone(), live, is_foreign: false });
            continue;
        }
        // A controller releases the addresses that it has reserved.
        let is_candidate = inventory.is_adoption()
            && !labels.contains_key(OWNER)
            && !is_from_controller(
                cloud_name.trim_start_matches("gke-"),
                live.description.as_ref(),
            )
            && live.address_type != Some(AddressType::Internal)
            && live.ip_version != Some(IpVersion::Ipv6)
            && live.users.iter().all(|it| it.contains("/forwardingRules/"));
        if !is_candidate {
            continue;
        }
        // A global and a regional address may have the same name, and `cloudName` cannot tell them apart.
        let is_unique = inventory.addresses.iter().filter(|it| it.name == live.name).count() == 1;
        if is_unique
            && !live.users.is_empty()
            && live.users.iter().all(|it| is_of_cluster(short_name(it)))
        {
            addresses.push(ImportedAddress { name: cloud_name.to_owned(), live, is_foreign: true });
        } else {
            doubtful.push(cloud_name);
        }
    }
    if !doubtful.is_empty() {
        notes.push(format!(
            "Nothing shows that these static IP addresses are this cluster's, so they are left as they are: \
             {}. To adopt one, add it to `gke.addresses` with its `cloudName`.",
            doubtful.join(", ")
        ));
    }
    addresses
}

pub(super) fn settings(addresses: &[ImportedAddress<'_>]) -> Value {
    let entries = addresses.iter().map(|ImportedAddress { name, live, is_foreign }| {
        (
            name.clone(),
            json!({"cloudName": is_foreign.then_some(name), "scope": scope(live).as_str()}),
        )
    });
    Value::Object(entries.collect())
}
