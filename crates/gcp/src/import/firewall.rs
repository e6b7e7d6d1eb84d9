//! The firewall rules that keelyard owns, and those that it can adopt because they are only for the
//! cluster's nodes.

use std::net::Ipv4Addr;

use google_cloud_compute_v1::model::Firewall;
use google_cloud_compute_v1::model::firewall::Direction;
use ipnet::Ipv4Net;
use keelyard_cloud::tags::{NAME, OWNER};
use keelyard_cloud::unless_empty;
use serde_json::{Value, json};

use super::cluster::control_plane_range;
use super::inventory::Inventory;
use super::pool::ImportedPool;
use crate::kinds::controller_resources::is_from_controller;
use crate::kinds::vpc::firewall::{IAP_RANGE, ports};
use crate::labels;
use crate::names::short_name;

pub(super) struct ImportedRule<'a> {
    /// The rule's key in the file.
    pub(super) name: String,
    pub(super) live: &'a Firewall,
    /// Whether keelyard has yet to adopt the rule.
    pub(super) is_foreign: bool,
    /// The pools that the rule applies to through keelyard's network tags.
    pub(super) pools: Vec<String>,
    /// The rule's other targets. Both lists are empty if it applies to all nodes.
    pub(super) network_tags: Vec<String>,
}

impl<'a> ImportedRule<'a> {
    fn new(
        name: &str,
        live: &'a Firewall,
        inventory: &Inventory,
        pools: &[ImportedPool<'_>],
    ) -> Self {
        let is_foreign = !inventory.owns(&labels::from_description(description(live)));
        let mut rule = Self {
            name: name.to_owned(),
            live,
            is_foreign,
            pools: Vec::new(),
            network_tags: Vec::new(),
        };
        if live.target_tags != [inventory.names.network_tag(None)] {
            for tag in &live.target_tags {
                match pools.iter().find(|it| inventory.names.network_tag(Some(&it.name)) == *tag) {
                    Some(pool) => rule.pools.push(pool.name.clone()),
                    None => rule.network_tags.push(tag.clone()),
                }
            }
        }
        rule
    }
}

fn description(rule: &Firewall) -> &str {
    rule.description.as_deref().unwrap_or_default()
}

pub(super) fn select<'a>(
    inventory: &'a Inventory,
    pools: &[ImportedPool<'_>],
    notes: &mut Vec<String>,
) -> Vec<ImportedRule<'a>> {
    let Some(all) = &inventory.rules else {
        notes.push(format!(
            "These credentials may not list the firewall rules of the host project {}, so the file has none.",
            inventory.names.host_project
        ));
        return Vec::new();
    };
    let is_on_nodes = |tag: &String| {
        inventory.is_named_by_gke(tag) || pools.iter().any(|it| it.config.tags.contains(tag))
    };
    let mut rules = Vec::new();
    for rule in all {
        let (cloud_name, labels) =
            (short_name(&rule.self_link), labels::from_description(description(rule)));
        // People give their own rules the prefix `gke-` too.
        let is_automatic = inventory.is_named_by_gke(cloud_name)
            || is_from_controller(cloud_name.trim_start_matches("gke-"), rule.description.as_ref());
        if let Some(name) = labels.get(NAME).filter(|_| inventory.owns(&labels)) {
            rules.push(ImportedRule::new(name, rule, inventory, pools));
        } else if !is_automatic && rule.target_tags.iter().any(is_on_nodes) {
            let is_shared = labels.contains_key(OWNER)
                || !rule.target_tags.iter().all(is_on_nodes)
                || is_for_others(rule, inventory);
            match obstacle(rule, is_shared, inventory) {
                Some(reason) => notes.push(format!(
                    "The firewall rule {cloud_name} applies to the nodes, and is left as it is, because {reason}."
                )),
                None => rules.push(ImportedRule::new(cloud_name, rule, inventory, pools)),
            }
        }
    }
    let adopted = rules.iter().filter(|it| it.is_foreign).map(|it| &*it.name);
    notes.extend(unless_empty(adopted.collect()).map(|names| {
        format!(
            "`destroy` deletes the firewall rules that keelyard adopts: {}. If VMs outside the cluster have \
             a rule's network tags, remove that rule from the file before you adopt.",
            names.join(", ")
        )
    }));
    rules
}

/// Whether the rule is one of the network's own, or applies to the nodes of another cluster.
fn is_for_others(rule: &Firewall, inventory: &Inventory) -> bool {
    let pools = inventory.neighbours.iter().flat_map(|it| &it.node_pools);
    let mut tags = pools.flat_map(|it| &it.config).flat_map(|it| &it.tags);
    let prefixes =
        ["http", "health-check"].map(|it| format!("{}-allow-{it}", short_name(&rule.network)));
    prefixes.iter().any(|it| short_name(&rule.self_link).starts_with(it))
        || tags.any(|it| rule.target_tags.contains(it))
}

/// Why the file does not adopt a rule that someone else has created.
fn obstacle(rule: &Firewall, is_shared: bool, inventory: &Inventory) -> Option<&'static str> {
    let has_other_sources = !rule.source_tags.is_empty()
        || !rule.source_service_accounts.is_empty()
        || rule.source_ranges.iter().any(|it| source_range(it).is_none());
    let obstacles = [
        (rule.direction == Some(Direction::Egress), "keelyard has no setting for egress rules"),
        (!rule.denied.is_empty(), "keelyard has no setting for rules that deny traffic"),
        (rule.disabled == Some(true), "it is disabled"),
        (has_other_sources, "keelyard has no setting for sources other than IPv4 ranges"),
        (
            !ports(rule).iter().all(|it| is_supported(it)),
            "keelyard has no setting for protocols other than TCP, UDP and ICMP",
        ),
        (is_shared, "it is not for this cluster alone"),
        (!inventory.is_adoption(), "keelyard did not create it"),
    ];
    obstacles.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn is_supported(ports: &str) -> bool {
    ports == "icmp" || ports.ends_with("/tcp") || ports.ends_with("/udp")
}

fn source_range(text: &str) -> Option<String> {
    let range = text.parse().or_else(|_| text.parse::<Ipv4Addr>().map(Ipv4Net::from));
    range.ok().map(|it: Ipv4Net| it.trunc().to_string())
}

pub(super) fn settings(rules: &[ImportedRule<'_>], inventory: &Inventory) -> Value {
    let source = |range: String| match &*range {
        IAP_RANGE => "iap".to_owned(),
        it if Some(it) == control_plane_range(&inventory.cluster) => "control-plane".to_owned(),
        _ => range,
    };
    let entries = rules.iter().map(|rule| {
        let ranges = rule.live.source_ranges.iter().filter_map(|it| source_range(it));
        let settings = json!({
            "cloudName": rule.is_foreign.then_some(&rule.name),
            "pools": unless_empty(rule.pools.clone()),
            "networkTags": unless_empty(rule.network_tags.clone()),
            "ports": ports(rule.live).into_iter().filter(|it| is_supported(it)).collect::<Value>(),
            "from": ranges.map(source).collect::<Value>(),
        });
        (rule.name.clone(), settings)
    });
    Value::Object(entries.collect())
}
