//! The whole example, with the fake AWS, a real API server, and a stand-in for each add-on's chart.

use keelyard_fakes::aws::Options;
use serde_json::{Value, json};

use super::unmanaged::with_the_example;
use crate::support::aws::slow_and_paged;
use crate::support::control_plane::ControlPlane;
use crate::support::json::{list, text};
use crate::support::running::beside;
use crate::support::sandbox::{CACHE, Sandbox};

const CONTROLLER: &str = "aws-load-balancer-controller";
const CHARTS: [&str; 8] = [
    "agones",
    CONTROLLER,
    "cert-manager",
    "cloudwatch-metrics",
    "cluster-autoscaler",
    "fluent-bit",
    "metrics-server",
    "open-match",
];

/// The name, the type and the scheme that each Service asks its load balancer to have.
fn load_balancers(sandbox: &Sandbox) -> Vec<String> {
    let services = sandbox.kubectl("get services --all-namespaces --output json").json();
    let load_balancers = list(&services["items"]).into_iter().filter_map(|service| {
        let annotation = |key| {
            service["metadata"]["annotations"]
                .get(format!("service.beta.kubernetes.io/aws-load-balancer-{key}"))
                .map(text)
        };
        Some(format!("{} {} {}", annotation("name")?, annotation("type")?, annotation("scheme")?))
    });
    load_balancers.collect()
}

#[test]
fn one_apply_creates_and_one_destroy_deletes_both_cloud_resources_and_releases() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |token| token.starts_with("k8s-aws-v1."));
    for (number, pool) in ["system", "system", "games", "games", "matchmaking"].iter().enumerate() {
        sandbox.join(&format!("node{number}"), "eks.amazonaws.com/nodegroup", &format!("{pool}-1"));
    }
    let project = with_the_example(Options {
        kubernetes: Some(control_plane.kubernetes()),
        ..slow_and_paged()
    });
    let before = project.cloud.inventory();
    project.copy_chart("stand-in");
    let mut file: Value = serde_saphyr::from_str(&project.read("keelyard.yaml")).unwrap();
    for addon in CHARTS {
        file["addons"][addon]["chart"] = json!("stand-in");
    }
    file["addons"]["fluent-bit"]["role"] = json!({"identity": "irsa"});
    // No pod runs in this test, so the built-in Redis would never be ready.
    file["addons"]["open-match"]["redis"] = json!({"host": "redis.example.com"});
    file["addons"]["agones"]["allocator"]["names"] = json!(["allocate.example.com"]);
    file["addons"]["agones"]["allocator"]["certificateLifetime"] = json!("90d");
    project.write("keelyard.yaml", file.to_string());

    let mut released = Vec::new();
    let mut with_controller = |line| {
        beside(project.keelyard_command(line).env("KEELYARD_CACHE_DIR", CACHE), || {
            if sandbox.kubectl(&format!("get -n kube-system configmap {CONTROLLER}-values")).code
                == Some(0)
            {
                released.extend(sandbox.act_as_load_balancer_controller());
            }
        })
    };
    let output = with_controller("apply --yes").exits(0, "arena is ready");
    project.keelyard("plan --exit-code").exits(0, "No changes.");
    assert_eq!(sandbox.releases(), CHARTS.map(|name| format!("{name} 1 deployed")));
    // The rest of the test runs with the imported file.
    let notes = project.import_running("");
    project.keelyard("plan --exit-code").exits(0, "No changes.");
    let imported = project.read("keelyard.yaml");
    assert!(notes.is_empty() && !imported.contains("values"), "{notes}{imported}");
    let order = [
        "addon vpc-cni",
        "pool system",
        "addon coredns",
        "release cluster-autoscaler",
        "release aws-load",
        "release agones",
    ];
    let created = order.map(|it| {
        output.find(&format!("created {it}")).unwrap_or_else(|| panic!("{it}:\n{output}"))
    });
    assert!(created.is_sorted(), "{output}");

    let controller = sandbox.values("kube-system", CONTROLLER);
    assert_eq!(
        [&controller["vpcId"], &controller["region"]],
        [&*project.id("vpc", "arena"), "us-east-1"]
    );
    assert_eq!(controller["enableServiceMutatorWebhook"], false);
    assert_eq!(
        sandbox.values("kube-system", "fluent-bit")["serviceAccount"]["annotations"],
        json!({"eks.amazonaws.com/role-arn": "arn:aws:iam::123456789012:role/arena-us-east-1-addon-fluent-bit"})
    );
    assert_eq!(
        load_balancers(&sandbox),
        [
            "arena-allocator external internet-facing",
            "arena-ping-http external internet-facing",
            "arena-ping-udp external internet-facing",
            "arena-om-fe external internal"
        ]
    );
    sandbox.kubectl("get clusterissuer selfsigned").ok();

    project.keelyard("agones credentials --out keys").ok();
    sandbox.write("ca.crt", project.read("keys/ca.crt"));
    sandbox.save_secret("-n agones-system allocator-tls", "tls.crt", "allocator.crt");
    assert!(sandbox.trusts("ca.crt", "-verify_hostname agones-allocator.lb.test", "allocator.crt"));
    let status = project.keelyard("status --output json").json();
    assert_eq!((list(&status["addons"]).len(), &status["healthy"]), (13, &json!(true)));
    assert_eq!(status["outputs"]["agones-allocator"], "agones-allocator.lb.test");

    sandbox.kubectl("create service loadbalancer by-hand --tcp 80").ok();
    sandbox.act_as_load_balancer_controller();
    let output =
        with_controller("destroy --yes").exits(0, "arena was deleted, and nothing of it remains.");
    assert_eq!(released.len(), 5, "{released:?}");
    let order = [
        "release agones",
        "release aws-load",
        "release cluster-autoscaler",
        "namespace agones-system",
        "pool system",
    ];
    let gone = order.map(|it| {
        output.find(&format!("deleted {it}")).unwrap_or_else(|| panic!("{it}:\n{output}"))
    });
    assert!(gone.is_sorted(), "{output}");
    assert_eq!(sandbox.releases(), [""; 0]);
    assert_eq!(project.cloud.inventory(), before);
}
