//! The settings of one pool.

use google_cloud_container_v1::model::NodeTaint;
use keelyard_cloud::{sorted, unless_empty};
use keelyard_facts::gce;
use keelyard_redact::{KeyContext, Sensitivity, remember_from_text};
use keelyard_rollout::RETIRING;
use keelyard_spec::gke::Gke;
use keelyard_spec::{Pool, Taint, missing};
use serde_json::{Value, json};

use super::ImportedPool;
use crate::import::inventory::Inventory;
use crate::import::unless_default;
use crate::kinds::cluster;
use crate::kinds::pool::{
    ADDED_SCOPES, DEFAULT_IMAGE, SANDBOX, fields, is_added_by_gke, is_gpu_taint, metadata,
};
use crate::lookup::exclusions;
use crate::prices::boot_disk;
use crate::{channel, labels};

/// `account` is the service account of the pools that name none.
pub(in crate::import) fn settings(
    pool: &ImportedPool<'_>,
    inventory: &Inventory,
    account: &str,
    hosts_games: bool,
) -> Value {
    let (ImportedPool { live, config, .. }, cluster) = (pool, &*inventory.cluster.model);
    let value = |path| fields::value_of(&live.model, path);
    let of_cluster = |path| cluster::fields::value_of(cluster, path);
    let (disk_size, disk_type) = boot_disk(&config.machine_type, None, None);
    let mut labels = labels::to_tag_map(&config.labels);
    labels.retain(|key, _| ![Pool::LABEL, labels::ADOPTED_BY, RETIRING, SANDBOX].contains(&&**key));
    let own_tags = [None, Some(&*pool.name)].map(|it| inventory.names.network_tag(it));
    let tags = sorted(config.tags.iter().filter(|it| !own_tags.contains(it)));
    let rollout = live.has_surge_upgrades().then(|| {
        json!({
            "maxSurge": unless_default(value("rollout.maxSurge"), &1),
            "maxUnavailable": unless_default(value("rollout.maxUnavailable"), &0),
        })
    });
    let is_on_demand = !config.spot && !config.preemptible;
    let policy = live.bounds().filter(|(min, max)| min < max).map(|_| {
        unless_default(value("gke.locationPolicy"), if is_on_demand { &"balanced" } else { &"any" })
    });
    json!({
        "cloudName": pool.is_foreign.then_some(&live.model.name),
        "size": size(pool),
        "machine": unless_default(&*config.machine_type, &Gke::DEFAULT_MACHINE),
        "capacity": (!is_on_demand).then(|| value("capacity")),
        "disk": {
            "size": unless_default(value("disk.size"), &disk_size),
            "type": unless_default(value("disk.type"), &disk_type),
        },
        "zones": unless_default(sorted(&live.model.locations), &sorted(&cluster.locations)),
        "public": value("public"),
        "maxPods": unless_default(value("maxPods"), &of_cluster("defaultMaxPods")),
        "labels": labels,
        "taints": unless_empty(taints(pool, inventory)),
        "rollout": rollout,
        "gke": {
            "imageType": unless_default(value("gke.imageType"), &DEFAULT_IMAGE),
            "gpu": gpu(pool),
            "imageStreaming": value("gke.imageStreaming"),
            "locationPolicy": policy,
            "networkTags": unless_empty(tags),
            "metadata": metadata(pool),
            "scopes": scopes(pool),
            "serviceAccount": unless_default(live.account(), &account),
            "workloadIdentity": unless_default(value("workloadIdentity"), &of_cluster("workloadIdentity")),
            "secureBoot": value("gke.secureBoot"),
            "integrityMonitoring": value("gke.integrityMonitoring"),
            "autoRepair": value("gke.autoRepair"),
            "autoUpgrade": auto_upgrade(pool, hosts_games),
        },
    })
}

fn size(pool: &ImportedPool<'_>) -> Value {
    match pool.live.model.autoscaling.as_ref().filter(|it| it.enabled) {
        Some(it) if it.max_node_count > 0 => {
            json!({"min": it.min_node_count, "max": it.max_node_count, "perZone": true})
        }
        Some(it) if it.total_min_node_count == it.total_max_node_count => {
            json!(it.total_max_node_count)
        }
        Some(it) => json!({"min": it.total_min_node_count, "max": it.total_max_node_count}),
        None => pool.live.size.map_or_else(
            || {
                let source = format!("the node pool {}", pool.live.model.name);
                missing::value(&source, "one of its managed instance groups is missing")
            },
            Value::from,
        ),
    }
}

/// The taints that GKE would not put on a replacement by itself.
fn taints(pool: &ImportedPool<'_>, inventory: &Inventory) -> Vec<String> {
    let gets_gpu_taint = !pool.config.accelerators.is_empty()
        && inventory.cluster.node_configs().any(|it| it.accelerators.is_empty());
    let is_automatic =
        |it: &NodeTaint| is_added_by_gke(it) && (gets_gpu_taint || !is_gpu_taint(it));
    let mut config = pool.config.clone();
    config.taints.retain(|it| !is_automatic(it));
    fields::taints_of(&config).iter().map(Taint::to_string).collect()
}

fn gpu(pool: &ImportedPool<'_>) -> Option<Value> {
    let is_built_in =
        gce::machine(&pool.config.machine_type).is_some_and(|it| it.built_in_gpus.is_some());
    let gpu = pool.config.accelerators.first().filter(|_| !is_built_in)?;
    Some(json!({"type": gpu.accelerator_type, "count": gpu.accelerator_count}))
}

/// Only entries that a cluster file has set are written, because any other may hold a secret.
fn metadata(pool: &ImportedPool<'_>) -> Value {
    let entries = metadata::from_file(pool.live).into_iter().map(|(key, text)| {
        remember_from_text(&text);
        let value = Value::from(text);
        if KeyContext::default().below(&key).sensitivity(&value) == Sensitivity::Secret {
            let source = format!("the node pool {}", pool.live.model.name);
            return (key, missing::value(&source, "this value looks like a secret"));
        }
        (key, value)
    });
    Value::Object(entries.collect())
}

fn scopes(pool: &ImportedPool<'_>) -> Option<Vec<String>> {
    let scopes = pool.config.oauth_scopes.iter();
    let scopes = sorted(scopes.map(|it| it.strip_prefix(Gke::SCOPE_PREFIX).unwrap_or(it)));
    let is_default =
        scopes.iter().filter(|it| !ADDED_SCOPES.contains(&it.as_str())).eq(["cloud-platform"]);
    (!is_default).then_some(scopes)
}

/// A pool for game servers is upgraded automatically only if the file says so.
fn auto_upgrade(pool: &ImportedPool<'_>, hosts_games: bool) -> Value {
    let (model, has_channel) = (&pool.live.model, pool.live.cluster.channel() != channel::NONE);
    let is_excluded = hosts_games && has_channel && exclusions::is_enabled(model) == Some(true);
    let is_upgraded = fields::value_of(model, "gke.autoUpgrade") == true && !is_excluded;
    unless_default(is_upgraded, &!hosts_games)
}
