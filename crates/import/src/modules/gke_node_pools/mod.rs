//! dominodatalab/terraform-gcp-gke: its node pools, and the cluster and VPC network that they need.

mod history;

pub(super) use history::HISTORY;
use serde_json::json;

use super::{Inputs, gke_version, literal_section, provider, section, tcp};
use crate::draft::Draft;
use crate::terraform::version::v;
use crate::value::Value;

const SSH_TAG: &str = "iap-tcp-forwarding-allowed";
const IAP: &str = "35.235.240.0/20";
const OUTSIDE_THE_CLUSTER: [&str; 9] = [
    "storage",
    "managed_dns",
    "migration_permissions",
    // Only older versions have these.
    "filestore_capacity_gb",
    "filestore_disabled",
    "gcs_force_destroy",
    "google_dns_managed_zone",
    "kubeconfig_output_path",
    "static_ip_enabled",
];
const POOL_ATTRIBUTES: [&str; 12] = [
    "min_count",
    "max_count",
    "initial_count",
    "max_pods",
    "preemptible",
    "disk_size_gb",
    "image_type",
    "instance_type",
    "gpu_accelerator",
    "labels",
    "taints",
    "node_locations",
];

pub(super) fn translate(inputs: &Inputs<'_>, _: &Draft<'_>) -> Value {
    for name in OUTSIDE_THE_CLUSTER {
        inputs.leave_out(
            name,
            "it configures resources outside the cluster, which stay in Terraform",
        );
    }
    inputs.leave_out(
        "namespaces",
        "the module creates no namespace, and uses the names only in IAM bindings, which stay in Terraform",
    );
    let (name, gke) = (inputs.required("deploy_id"), history::gke(inputs));
    inputs.leave_out("enable_pod_security_policy", "Kubernetes has removed PodSecurityPolicy");
    inputs.note_unknown_members(
        "gke",
        &gke.clone().each_member(|_, it| it.unless("false")),
        &[
            "k8s_version",
            "release_channel",
            "public_access",
            "advanced_datapath",
            "vertical_pod_autoscaling",
        ],
    );
    let key = inputs.get("kms").get("database_encryption_key_name");
    let key = key.or(inputs.get("database_encryption_key_name"));
    let key = key.or(inputs.live("google_kms_crypto_key").next().map(|it| it.get("id")));
    let live = inputs.adopt("google_container_cluster").pop();
    let cluster = section([
        ("project", project(inputs, live)),
        ("location", inputs.get("location").or("us-west1-b")),
        (
            "channel",
            gke.get("release_channel")
                .or("STABLE")
                .with_string(|it| it.to_lowercase().replace("unspecified", "none")),
        ),
        ("description", inputs.get("description")),
        ("controlPlaneRange", "172.16.1.0/28".into()),
        ("vpc", live.map(vpc).into()),
        ("serviceAccount", live.map(|_| section([("email", "default".into())])).into()),
        ("dataplaneV2", gke.get("advanced_datapath").or(true).unless("false")),
        ("dnsCache", false.into()),
        ("verticalPodAutoscaling", gke.get("vertical_pod_autoscaling").or(true).unless("false")),
        (
            "kmsKey",
            key.or(inputs
                .missing("the module creates a KMS key, whose name is known only from the state")),
        ),
    ]);
    let deploy_id = Value::map([("deploy_id", name.clone())]);
    let tags = Value::merged([provider::google_labels(inputs), inputs.get("tags"), deploy_id]);
    let access = gke.get("public_access");
    let api = access.get("enabled").unless("false").with_string(|_| {
        literal_section([
            ("public", true.into()),
            ("allow", access.get("cidrs").or(Value::List(Vec::new()))),
        ])
    });
    section([
        ("name", name),
        (
            "kubernetes",
            gke_version(
                inputs,
                gke.get("k8s_version"),
                "`kubernetes_version` is not set, so GKE has chosen the version",
            ),
        ),
        ("tags", tags),
        ("gke", cluster),
        ("network", live.is_none().then(|| section([("nodes", "10.138.0.0/20".into())])).into()),
        ("api", api),
        ("pools", pools(inputs)),
        ("firewall", firewall(inputs)),
    ])
}

fn project(inputs: &Inputs<'_>, live: Option<&Value>) -> Value {
    let of_copy = inputs.get("project").unless("domino-eng-platform-dev");
    let project = inputs.given("project").or(of_copy).or(live.map(|it| it.get("project")));
    project
        .or(inputs
            .missing("the input `project` is not set, and its default is Domino's own project"))
}

/// keelyard cannot mark an existing VPC network as its own, so the file uses the network without adopting
/// it.
fn vpc(cluster: &Value) -> Value {
    let name = |key| cluster.get(key).with_string(|it| it.rsplit('/').next().map(str::to_owned));
    let ranges = cluster.get("ip_allocation_policy").first();
    section([
        ("network", name("network")),
        ("subnetwork", name("subnetwork")),
        ("podRange", ranges.get("cluster_secondary_range_name")),
    ])
}

fn firewall(inputs: &Inputs<'_>) -> Value {
    let cloud_name = |start: &str, end: &str| {
        let name = inputs.get("deploy_id").with_string(|it| format!("{start}{it}{end}"));
        ("cloudName", inputs.adopt_named("google_compute_firewall", &name).get("name"))
    };
    let from = inputs.get("allowed_ssh_ranges").or(vec![IAP]).each(|it| it.unless(IAP).or("iap"));
    let ssh = section([
        cloud_name("", "-iap"),
        ("networkTags", vec![SSH_TAG].into()),
        ("ports", vec!["22/tcp"].into()),
        ("from", from),
    ]);
    let (ports, webhooks) = (
        Value::from(history::webhook_ports(inputs)).each(tcp),
        cloud_name("gke-", "-master-to-webhook"),
    );
    if !webhooks.1.is_empty() {
        let what = "names a firewall rule for webhooks that applies to the whole network; once adopted, the rule applies only to the file's pools";
        inputs.note("deploy_id", what);
    }
    Value::map([
        ("iap", ssh),
        ("webhooks", section([webhooks, ("ports", ports), ("from", vec!["control-plane"].into())])),
    ])
}

fn pools(inputs: &Inputs<'_>) -> Value {
    let role = |role| json!({"dominodatalab.com/node-pool": role});
    let standard = Value::from(json!({
        "compute": {"instance_type": "n2-highmem-8", "labels": role("default")},
        "platform": {"min_count": 1, "max_count": 5, "max_pods": 60, "disk_size_gb": 100, "labels": role("platform")},
        "gpu": {
            "max_count": 2, "initial_count": 0, "instance_type": "n1-highmem-8", "gpu_accelerator": "nvidia-tesla-p100",
            "labels": {"dominodatalab.com/node-pool": "default-gpu", "nvidia.com/gpu": "true"}, "taints": ["nvidia.com/gpu=true:NoExecute"],
        },
    }));
    let (given, more) = (inputs.get("node_pools"), inputs.get("additional_node_pools"));
    if let Value::Unknown(_) = more {
        return more;
    }
    let standard = standard
        .each_member(|name, defaults| {
            let defaults = Value::merged([defaults, inputs.older_default("node_pools").get(name)]);
            pool(inputs, "node_pools", name, &given.get(name), &defaults)
        })
        .members();
    let more = more.each_member(|name, given| {
        pool(inputs, "additional_node_pools", name, &given, &Value::Null)
    });
    let standard = standard.into_iter().filter(|(name, _)| more.get(name) == Value::Null);
    Value::Map(standard.chain(more.clone().members()).collect())
}

fn pool(inputs: &Inputs<'_>, input: &str, name: &str, given: &Value, defaults: &Value) -> Value {
    inputs.note_unknown_members(input, given, &POOL_ATTRIBUTES);
    let get = |key| given.get(key).or(defaults.get(key));
    let (min, max, first) =
        (get("min_count").or(0), get("max_count").or(10), get("initial_count").or(1));
    let capacity = get("preemptible").unless("false").with_string(|_| "preemptible");
    let number = |value: &Value| value.string().and_then(|it| it.parse::<u32>().ok());
    let is_implied = number(&first).zip(number(&min)).is_some_and(|(first, min)| first <= min);
    let live = inputs.adopt_named("google_container_node_pool", &name.into());
    let policy = live.get("autoscaling").first().get("location_policy").unless("").or("balanced");
    let policy =
        (!capacity.is_empty() && min != max).then(|| policy.with_string(str::to_lowercase));
    let nfs_tag = (!inputs.is_before(v(3, 1, 0))).then_some("nfs-allowed");
    let own_tag = format!("domino-{name}-node");
    let tags: Vec<_> = [SSH_TAG].into_iter().chain(nfs_tag).chain([&*own_tag]).collect();
    let gke = section([
        ("imageType", get("image_type").unless("COS_CONTAINERD")),
        ("imageStreaming", (!inputs.is_before(v(2, 6, 0))).then_some(true).into()),
        ("gpu", section([("type", get("gpu_accelerator").unless(""))])),
        ("locationPolicy", policy.into()),
        ("networkTags", tags.into()),
    ]);
    section([
        ("cloudName", live.get("name")),
        ("machine", get("instance_type").or("n2-standard-8")),
        ("capacity", capacity),
        (
            "size",
            section([
                ("min", min),
                ("max", max),
                ("initial", if is_implied { Value::Null } else { first }),
                ("perZone", true.into()),
            ]),
        ),
        ("zones", get("node_locations")),
        ("disk", section([("size", get("disk_size_gb").or(400))])),
        ("maxPods", get("max_pods").or(30)),
        ("labels", get("labels")),
        ("taints", get("taints")),
        ("gke", gke),
    ])
}
