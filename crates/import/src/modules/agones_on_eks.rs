//! The `intra-cluster` module of AWS's guidance for Agones and Open Match. It installs software into an
//! existing cluster, and has few inputs, because most of what it installs is hard-coded:
//! <https://github.com/aws-solutions-library-samples/guidance-for-game-server-hosting-using-agones-and-open-match-on-amazon-eks/blob/11173441168604586fb01914a7ea06ec0b99af72/terraform/intra-cluster/main.tf>.

use serde_json::json;

use super::{Inputs, concat, literal_section, minor, provider, releases, section};
use crate::draft::Draft;
use crate::value::Value;

/// The label of the nodes that are reserved for Agones's own pods.
const AGONES_NODES: &str = "agones.dev/agones-system";
const TIMEOUT: &str = "30m";
/// Each add-on that is a Helm chart, with the name that the module gives to its release.
const CHARTS: [(&str, &str); 7] = [
    ("agones", "agones"),
    ("open-match", "open-match"),
    ("metrics-server", "metrics-server"),
    ("cert-manager", "cert-manager"),
    ("aws-load-balancer-controller", "aws-load-balancer-controller"),
    ("fluent-bit", "aws-for-fluent-bit"),
    ("cloudwatch-metrics", "aws-cloudwatch-metrics"),
];

pub(super) fn translate(inputs: &Inputs<'_>, _: &Draft<'_>) -> Value {
    for name in ["cluster_endpoint", "cluster_certificate_authority_data", "oidc_provider_arn"] {
        inputs.leave_out(name, "keelyard reads it from the EKS API");
    }
    inputs
        .leave_out("cluster_token", "keelyard generates its own tokens from your AWS credentials");
    let eks = [("region", inputs.required("cluster_region")), ("existing", true.into())];
    inputs.adopt_all(&["kubernetes_namespace"]);
    let charts = releases::existing(inputs, &Value::Null);
    let mut addons = addons(inputs).members();
    // An EKS managed add-on is not adopted, because keelyard would give it another IAM role and other
    // values.
    let managed = inputs.live("aws_eks_addon").filter_map(|it| it.get("addon_name").string());
    let managed: Vec<_> = managed.map(|it| it.replace("aws-ebs-csi-driver", "ebs-csi")).collect();
    addons.retain(|(addon, _)| {
        !managed.contains(addon)
            && !CHARTS.iter().any(|(it, release)| it == addon && charts.get(release) != Value::Null)
    });
    section([
        ("name", inputs.required("cluster_name")),
        ("kubernetes", minor(inputs.required("cluster_version"))),
        ("tags", inputs.call.default_tags()),
        ("eks", concat([section(eks), provider::aws_identity(inputs)])),
        ("namespaces", inputs.required("namespaces").when_known(namespaces)),
        ("addons", Value::Map(addons)),
        ("charts", charts),
    ])
}

fn namespaces(names: Value) -> Value {
    let Value::List(names) = names else { return names };
    let mut names: Vec<_> = names.iter().filter_map(Value::string).collect();
    // The module treats the names as a set.
    names.sort();
    names.dedup();
    Value::Map(names.into_iter().map(|name| (name, Value::Map(Vec::new()))).collect())
}

fn addons(inputs: &Inputs<'_>) -> Value {
    let with_irsa = || section([("role", section([("identity", "irsa".into())]))]);
    let plain = ["kube-proxy", "coredns", "ebs-csi", "metrics-server", "cert-manager"]
        .map(|name| (name, Value::Map(Vec::new())));
    let configured = section([
        ("vpc-cni", section([("externalSnat", true.into())])),
        ("aws-load-balancer-controller", with_irsa()),
        ("fluent-bit", with_irsa()),
        ("cloudwatch-metrics", with_irsa()),
        ("agones", agones(inputs)),
        ("open-match", open_match(inputs)),
    ]);
    concat([literal_section(plain), configured])
}

fn agones(inputs: &Inputs<'_>) -> Value {
    inputs.leave_out(
        "configure_agones",
        "the module installs Agones either way, and keelyard always issues the allocator's certificate",
    );
    let game_servers = section([
        ("namespaces", vec!["default", "gameservers"].into()),
        ("ports", "7000-7029".into()),
    ]);
    section([
        ("version", "1.36.0".into()),
        ("timeout", TIMEOUT.into()),
        ("gameServers", game_servers),
        ("values", Value::map([("agones", agones_values())])),
    ])
}

/// The cluster file has no pools, so a node selector places the pods instead of the setting `pool`. The
/// chart already tolerates the taint of those nodes.
fn agones_values() -> Value {
    let on_agones_nodes = json!({"nodeSelector": {AGONES_NODES: "true"}});
    let single_replica = json!({"nodeSelector": on_agones_nodes["nodeSelector"], "replicas": 1});
    Value::map([
        ("featureGates", "PlayerTracking=true".into()),
        ("crds", json!({"cleanupOnDelete": false}).into()),
        ("controller", on_agones_nodes.into()),
        ("extensions", single_replica.clone().into()),
        ("ping", single_replica.clone().into()),
        ("allocator", single_replica.into()),
    ])
}

fn open_match(inputs: &Inputs<'_>) -> Value {
    inputs.required("configure_open_match").with_string(|wanted| {
        if wanted == "false" {
            return Value::Null;
        }
        inputs.note(
            "configure_open_match",
            "becomes the add-on `open-match`, with an internal frontend, one Redis pod and no persistence; to change that, set `frontend.balancer` or `redis.host` under `addons.open-match`",
        );
        let values = json!({"global": {"kubernetes": {"nodeSelector": {"openmatch": "system"}}}});
        section([
            ("version", "1.8.0".into()),
            ("timeout", TIMEOUT.into()),
            ("swaggerUi", true.into()),
            ("clientNamespaces", vec!["agones-openmatch"].into()),
            ("values", values.into()),
        ])
    })
}
