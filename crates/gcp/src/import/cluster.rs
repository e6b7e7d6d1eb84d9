//! The settings of the cluster itself.

use ipnet::Ipv4Net;
use keelyard_cloud::record::Record;
use keelyard_cloud::sorted;
use keelyard_cloud::tags::{TagMap, is_record};
use keelyard_spec::gke::{Day, Gke};
use keelyard_spec::is_private;
use serde_json::{Map, Value, json};

use super::addresses::ImportedAddress;
use super::inventory::Inventory;
use super::pool::ImportedPool;
use super::unless_default;
use crate::kinds::cluster::fields::{self, EVERYWHERE};
use crate::kinds::cluster::maintenance;
use crate::live_cluster::{LiveCluster, is_dns_only};
use crate::{channel, labels, unmanaged, version};

/// The settings under `gke` that a plan shows just as a file gives them.
const PLAIN: [&str; 11] = [
    "description",
    "securityGroup",
    "shieldedNodes",
    "workloadIdentity",
    "httpLoadBalancing",
    "horizontalPodAutoscaling",
    "verticalPodAutoscaling",
    "dnsCache",
    "logging",
    "monitoring",
    "dataplaneV2",
];

/// The labels by which other tools mark their resources.
const CLAIMS: [(&str, &str); 3] = [
    ("goog-terraform-provisioned", "Terraform or OpenTofu"),
    ("goog-pulumi-provisioned", "Pulumi"),
    (labels::CONFIG_CONNECTOR, "Config Connector"),
];

/// The section `gke`, without the settings that describe other resources.
pub(super) fn settings(Inventory { names, cluster, .. }: &Inventory) -> Value {
    let value = |path| fields::value_of(&cluster.model, path);
    let zones = sorted(&cluster.model.locations);
    let has_default_zones = if names.location == names.region {
        zones.len() == Gke::DEFAULT_ZONE_COUNT
    } else {
        zones == [&*names.location]
    };
    let window = maintenance::policy(&cluster.model).and_then(maintenance::settings).map(|it| {
        let days = it.days.map(|days| days.iter().map(Day::to_string).collect::<Value>());
        json!({"start": it.start.to_string(), "end": it.end.to_string(), "days": days})
    });
    let mut gke = json!({
        "project": names.project,
        "location": names.location,
        "zones": (!has_default_zones).then_some(zones),
        "channel": unless_default(cluster.channel(), &channel::DEFAULTS[0]),
        "maintenance": window,
        "controlPlaneRange": control_plane_range(cluster),
        "defaultMaxPods": unless_default(value("defaultMaxPods"), &Gke::DEFAULT_MAX_PODS),
        "kmsKey": unless_default(value("kmsKey"), &"none"),
        "deletionProtection": cluster.has_flag(labels::DELETION_PROTECTION),
    });
    for key in PLAIN {
        gke[key] = value(key);
    }
    gke
}

/// The control plane's range, if a file may give it. Without the setting, a cluster keeps its range.
pub(super) fn control_plane_range(cluster: &LiveCluster) -> Option<&str> {
    let range = &cluster.model.private_cluster_config.as_ref()?.master_ipv4_cidr_block;
    range.parse().is_ok_and(is_private).then_some(range)
}

/// The file's version is a minimum for the pools too, so a later one would replace those that lag.
pub(super) fn version(
    inventory: &Inventory,
    pools: &[ImportedPool<'_>],
    notes: &mut Vec<String>,
) -> String {
    let minor = |it: &str| version::minor_and_patch(it).0;
    let control_plane = minor(&inventory.cluster.model.current_master_version);
    let oldest = pools.iter().map(|it| minor(&it.live.model.version)).fold(control_plane, u64::min);
    if oldest < control_plane {
        notes.push(format!(
            "`kubernetes` is 1.{oldest}, because a pool still runs that version. The control plane stays \
             at 1.{control_plane}."
        ));
    }
    format!("1.{oldest}")
}

pub(super) fn api(cluster: &LiveCluster) -> Value {
    if is_dns_only(&cluster.model) {
        return Value::Null;
    }
    let endpoints = cluster.ip_endpoints();
    let is_public = endpoints.enable_public_endpoint == Some(true);
    let Some(networks) = endpoints.authorized_networks_config.filter(|it| it.enabled) else {
        return json!({"public": is_public, "allow": (!is_public).then_some([EVERYWHERE])});
    };
    let blocks = &networks.cidr_blocks;
    let named: Map<_, _> = (blocks.iter().filter(|it| !it.display_name.is_empty()))
        .map(|it| (it.display_name.clone(), it.cidr_block.as_str().into()))
        .collect();
    let allow = match named.len() {
        _ if blocks.is_empty() && !is_public => Value::Null,
        count @ 1.. if count == blocks.len() => named.into(),
        _ => sorted(blocks.iter().map(|it| &it.cidr_block)).into(),
    };
    let implies_public =
        blocks.iter().any(|it| it.cidr_block.parse::<Ipv4Net>().is_ok_and(|it| !is_private(it)));
    json!({"public": unless_default(is_public, &implies_public), "allow": allow})
}

pub(super) fn tags(inventory: &Inventory, addresses: &[ImportedAddress<'_>]) -> TagMap {
    let live = inventory.cluster.labels();
    let parts = live.iter().filter(|(key, _)| is_record(key));
    let record = Record::read(parts.map(|(_, part)| part.as_str()));
    let mut tags = live.clone();
    tags.retain(|key, value| {
        if inventory.owns(&live) {
            return record.has(key);
        }
        // The file's tags go on its addresses too, where they must overwrite nothing.
        let differs =
            |it: &ImportedAddress<'_>| it.live.labels.get(key).is_some_and(|it| it != value);
        !labels::is_reserved(key) && !addresses.iter().any(differs)
    });
    tags.into_iter().take(Gke::MAX_TAGS).collect()
}

pub(super) fn notes(inventory: &Inventory) -> Vec<String> {
    let (cluster, mut notes) = (&inventory.cluster, Vec::new());
    if !cluster.is_running() {
        notes.push(format!("The cluster is not running: {}", cluster.status_message()));
    }
    let paths = unmanaged::of_cluster(cluster).paths();
    if !paths.is_empty() {
        notes.push(format!(
            "keelyard has no setting for these fields of the cluster, and leaves them as they are: {}.",
            paths.join(", ")
        ));
    }
    if is_dns_only(&cluster.model) {
        notes.push(
            "The cluster has only a DNS endpoint, which keelyard cannot use. Pass `--cloud-only`, or \
             add `api.allow` after the adoption to turn the IP endpoints on."
                .to_owned(),
        );
    }
    let claims = CLAIMS.iter().filter(|(label, _)| cluster.has_flag(label)).map(|(label, tool)| {
        format!(
            "{tool} may still manage this cluster, which has the label {label}, and would undo \
             keelyard's changes. docs/migrating.md says how to make it let go without deleting anything."
        )
    });
    let claims: Vec<_> = claims.collect();
    if claims.is_empty() && inventory.is_adoption() {
        notes.push(
            "No label says what has created this cluster. If a tool such as Terraform still manages it, \
             docs/migrating.md says how to make it let go without deleting anything."
                .to_owned(),
        );
    }
    notes.extend(claims);
    notes
}
