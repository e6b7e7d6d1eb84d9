//! The Helm values and the pods of each add-on.

use keelyard_addons::Bundle;
use keelyard_spec::contents::Contents;
use serde_json::{Value, json};

use crate::{EKS, GKE, LOCAL, bundle, cluster, release};

/// The values of one add-on, with the name of each resource output in place of its value.
fn values(target: &str, addon: &str, settings: &str) -> Value {
    let bundle = bundle(target, &format!("addons: {{{addon}: {{{settings}}}}}"));
    release(&bundle, addon).values(None, |output| format!("{output:?}"))
}

#[test]
fn inline_values_override_values_files_which_override_keelyards_own() {
    let addon = "{valuesFiles: [a.yaml, b.yaml], values: {x: inline, crds: {keep: null}}}";
    let file = cluster(LOCAL, &format!("addons: {{cert-manager: {addon}}}"));
    let files = [
        ("a.yaml", json!({"x": "a", "y": "a", "crds": {"enabled": false}})),
        ("b.yaml", json!({"y": "b"})),
    ];
    let values = files.map(|(path, values)| (path.to_owned(), values)).into();
    let bundle = Bundle::of(&file, &Contents { values, ..Contents::default() });
    let release = release(&bundle, "cert-manager");

    let values = release.values(None, |_| String::new());
    assert_eq!([&values["x"], &values["y"]], ["inline", "b"]);
    assert_eq!(values["crds"], json!({"enabled": false, "keep": null}));
    let shown = release.public_values(&values);
    assert_eq!((&shown["x"], shown.get("y")), (&json!("inline"), None));
}

#[test]
fn pool_selects_that_pool_and_tolerates_its_taints() {
    let placed = values(LOCAL, "cert-manager", "pool: system");
    let selector = json!({"kubernetes.io/os": "linux", "keelyard/pool": "system"});
    let toleration = json!({"key": "role", "value": "system", "effect": "NoSchedule"});
    for part in [&placed, &placed["webhook"], &placed["cainjector"]] {
        assert_eq!(
            (&part["nodeSelector"], &part["tolerations"]),
            (&selector, &json!([toleration]))
        );
    }
    assert_eq!(
        values(GKE, "cert-manager", "pool: system")["tolerations"][1]["key"],
        "kubernetes.io/arch"
    );
}

#[test]
fn a_daemon_set_tolerates_every_taint_unless_it_has_a_pool() {
    assert_eq!(values(EKS, "fluent-bit", "")["tolerations"], json!([{"operator": "Exists"}]));
    assert_eq!(values(EKS, "fluent-bit", "pool: games").get("tolerations"), None);
}

#[test]
fn versions_follow_the_clusters_kubernetes_version() {
    let versions = |minor| {
        let mut file = cluster(EKS, "addons: {agones: {}, cluster-autoscaler: {}}");
        file.kubernetes.value.minor = minor;
        let bundle = Bundle::of(&file, &Contents::default());
        let autoscaler = release(&bundle, "cluster-autoscaler").values(None, |_| String::new());
        json!([release(&bundle, "agones").default_version, autoscaler["image"]["tag"]])
    };
    assert_eq!(versions(20), json!(["1.39.0", "v1.31.5"]));
    assert_eq!(versions(32), json!(["1.55.0", "v1.32.7"]));
}

#[test]
fn a_service_gets_the_load_balancer_of_its_target() {
    let service = |target, settings| {
        values(target, "ingress-nginx", settings)["controller"]["service"].take()
    };
    assert_eq!(service(LOCAL, ""), json!({"type": "LoadBalancer"}));
    assert_eq!(service(LOCAL, "balancer: none"), json!({"type": "ClusterIP"}));
    assert_eq!(
        service(GKE, "address: edge, allow: 10.0.0.0/8"),
        json!({
            "type": "LoadBalancer",
            "loadBalancerSourceRanges": ["10.0.0.0/8"],
            "loadBalancerIP": r#"Status("addresses.edge")"#,
        })
    );
    let annotations = service(EKS, "balancer: internal")["annotations"].take();
    let annotation =
        |key| &annotations[format!("service.beta.kubernetes.io/aws-load-balancer-{key}")];
    assert_eq!(["type", "scheme", "name"].map(annotation), ["external", "internal", "dev-ingress"]);
}

#[test]
fn only_irsa_annotates_the_service_account() {
    let account =
        |settings| values(EKS, "cluster-autoscaler", settings)["rbac"]["serviceAccount"].take();
    assert_eq!(account(""), json!({"name": "cluster-autoscaler"}));
    assert_eq!(
        account("role: {identity: irsa}")["annotations"]["eks.amazonaws.com/role-arn"],
        r#"Role("addon-cluster-autoscaler")"#
    );
}

#[test]
fn metrics_server_skips_tls_verification_only_outside_a_cloud() {
    assert_eq!(values(LOCAL, "metrics-server", "")["args"], json!(["--kubelet-insecure-tls"]));
    assert_eq!(values(EKS, "metrics-server", "").get("args"), None);
}

#[test]
fn keelyard_issues_the_agones_webhook_certificate_unless_the_user_does() {
    let is_issued = |settings: &str| {
        let bundle = bundle(LOCAL, &format!("addons: {{agones: {{{settings}}}}}"));
        release(&bundle, "agones").certificates.iter().any(|it| it.name == "agones-cert")
    };
    assert!(is_issued(""));
    assert!(!is_issued("values: {agones: {controller: {generateTLS: true}}}"));
}

#[test]
fn the_pods_of_open_match_follow_its_settings() {
    let pods = |settings: &str| {
        let file = cluster(LOCAL, &format!("addons: {{open-match: {{{settings}}}}}"));
        keelyard_addons::pods(&file, "open-match").map(|pods| (pods.count, pods.memory_mib))
    };
    assert_eq!(pods(""), Some((14, 1556)));
    assert_eq!(pods("redis: {host: a}, evaluator: false"), Some((10, 1000)));
    assert_eq!(keelyard_addons::pods(&cluster(EKS, ""), "adot"), None);
}

#[test]
fn the_frontend_of_open_match_faces_the_internet_only_if_the_file_says_so() {
    let annotations = |target, frontend| {
        let bundle = bundle(target, &format!("addons: {{open-match: {{frontend: {frontend}}}}}"));
        let values = release(&bundle, "open-match").values(None, |_| String::new());
        values["keelyard"]["frontend"]["annotations"].to_string().to_lowercase()
    };
    for target in [EKS, GKE] {
        assert!(annotations(target, "{}").contains("internal"));
        assert!(annotations(target, "{allow: [1.2.3.0/24]}").contains("internal"));
        assert!(!annotations(target, "{balancer: public}").contains("internal"));
    }
}

#[test]
fn a_load_balancer_name_never_begins_with_internal() {
    let mut file = cluster(EKS, "addons: {ingress-nginx: {}}");
    file.name.value = keelyard_spec::Name::new("internal").unwrap();
    let bundle = keelyard_addons::Bundle::of(&file, &Contents::default());
    let values = release(&bundle, "ingress-nginx").values(None, |_| String::new());
    let annotations = &values["controller"]["service"]["annotations"];
    assert_eq!(
        annotations["service.beta.kubernetes.io/aws-load-balancer-name"],
        "k8s-internal-ingress"
    );
}
