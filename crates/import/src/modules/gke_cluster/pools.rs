//! Translates the input `node_pools`.

use serde_json::json;

use crate::modules::{Inputs, keyed_by, section, taint};
use crate::terraform::version::v;
use crate::value::Value;

const POOL_ATTRIBUTES: [&str; 19] = [
    "node_pool_name",
    "node_count_min_per_zone",
    "node_count_max_per_zone",
    "node_labels",
    "node_taints",
    "max_pods_per_node",
    "network_tags",
    "machine_type",
    "disk_type",
    "disk_size_gb",
    "preemptible",
    "spot",
    "max_surge",
    "max_unavailable",
    "enable_node_integrity",
    "node_metadatas",
    "gpu_type",
    "enable_gke_metadata_server",
    // Only older versions have this.
    "enable_shielded_nodes",
];

pub(super) fn all(inputs: &Inputs<'_>, cluster: &Value) -> Value {
    let max_pods = if inputs.is_before(v(2, 18, 0)) { 32 } else { 16 };
    let default = json!([{
        "node_pool_name": "gkenp-a", "node_count_min_per_zone": 1, "node_count_max_per_zone": 2, "max_pods_per_node": max_pods,
        "machine_type": "e2-micro", "disk_type": "pd-standard", "disk_size_gb": 50, "enable_gke_metadata_server": false,
    }]);
    let policy = inputs.get("location_policy").or("BALANCED").with_string(str::to_lowercase);
    let timeout = inputs.get("node_pool_timeout").or("30m").unless("60m");
    let labels = Value::map([("TF_used_by", cluster.clone()), ("TF_used_for", "gke".into())]);
    // Later versions put them on the VMs instead of the Kubernetes nodes.
    let labels = Value::from(inputs.is_before(v(2, 35, 0)).then_some(labels));
    if labels.is_empty() {
        inputs.note("node_pools", "lacks the resource labels `tf-used-by` and `tf-used-for` that the module gives the VMs, because they have no setting; an adopted pool keeps them");
    }
    let has_workload_identity = inputs.get("enable_workload_identity").is("true");
    keyed_by(inputs.get("node_pools").or(default), "node_pool_name", |name, given| {
        inputs.note_unknown_members("node_pools", given, &POOL_ATTRIBUTES);
        let live = inputs.adopt_named("google_container_node_pool", &name.into());
        let [labels, policy, timeout] = [&labels, &policy, &timeout].map(|it| inputs.copy(it));
        let identity =
            has_workload_identity.then(|| given.get("enable_gke_metadata_server").unless("true"));
        pool(given, &live, labels, &policy, &timeout, identity.into())
    })
}

fn pool(
    given: &Value,
    live: &Value,
    labels: Value,
    policy: &Value,
    timeout: &Value,
    workload_identity: Value,
) -> Value {
    let capacity_if = |key: &'static str| given.get(key).unless("false").with_string(|_| key);
    let capacity = capacity_if("spot").or(capacity_if("preemptible"));
    let (min, max) = (given.get("node_count_min_per_zone"), given.get("node_count_max_per_zone"));
    // A pool of fixed size has no autoscaler, and so no location policy.
    let policy = if min == max {
        Value::Null
    } else {
        policy.clone().unless(if capacity.is_empty() { "balanced" } else { "any" })
    };
    let labels = Value::merged([labels, given.get("node_labels")]);
    // The state is preferred, because one network tag is random, and the module's labels differ between
    // versions.
    let nodes = live.get("node_config").first();
    let (labels, tags) =
        (nodes.get("labels").or(labels), nodes.get("tags").or(given.get("network_tags")));
    let (gpu, integrity) = (
        given.get("gpu_type"),
        given.get("enable_node_integrity").or(given.get("enable_shielded_nodes")),
    );
    let gke = section([
        ("gpu", section([("type", gpu.get("type")), ("count", gpu.get("count").unless("1"))])),
        ("locationPolicy", policy),
        ("networkTags", tags),
        ("workloadIdentity", workload_identity),
        ("metadata", given.get("node_metadatas")),
        ("secureBoot", integrity.clone().unless("false")),
        ("integrityMonitoring", integrity.unless("true")),
        ("timeouts", section(["create", "update", "delete"].map(|key| (key, timeout.clone())))),
    ]);
    section([
        ("cloudName", live.get("name")),
        ("machine", given.get("machine_type")),
        ("capacity", capacity),
        ("size", section([("min", min), ("max", max), ("perZone", true.into())])),
        ("disk", section([("size", given.get("disk_size_gb")), ("type", given.get("disk_type"))])),
        ("maxPods", given.get("max_pods_per_node")),
        ("labels", labels),
        ("taints", given.get("node_taints").each(taint)),
        (
            "rollout",
            section([
                ("maxSurge", given.get("max_surge").unless("1")),
                ("maxUnavailable", given.get("max_unavailable").unless("0")),
            ]),
        ),
        ("gke", gke),
    ])
}
