//! Each rule for add-ons and charts, with files that break it and similar files that do not.

use crate::support::{assert_rule_in, assert_severities, rule_ids};

const LOCAL: &str = "{name: dev, kubernetes: '1.34', local: {}, pools: {a: {}}, addons: {$}}";
const EKS: &str = "{name: dev, kubernetes: '1.34', eks: {region: us-east-1}, api: {public: true},
  pools: {a: {public: true}, b: {machine: m6i.xlarge, disk: {size: 80}}}, addons: {$}}";
const GKE: &str = "{name: dev, kubernetes: '1.34', api: {public: true}, pools: {a: {public: true, machine: e2-standard-4}}, addons: {$},
  gke: {project: demo-project, location: us-west1-b, addresses: {edge: {}, web: {scope: global}}}}";

fn inside(file: &str, addon: &str) -> String {
    file.replace('$', &format!("{addon}: {{$}}"))
}

#[test]
fn charts() {
    let file = "{name: dev, kubernetes: '1.34', local: {}, pools: {a: {}}, addons: {cert-manager: {}}, charts: {$}}";
    let long = format!("{}: {{chart: .}}", "a".repeat(54));
    let bad = [
        "a: {chart: 'oci://a/b', version: '^1.2'}",
        "a: {chart: 'oci://a/b', version: 1.2}",
        "a: {chart: b, repo: 'oci://a'}",
        "a: {chart: ., after: b}",
        "cert-manager: {chart: .}",
        &long,
    ];
    let good =
        ["a: {chart: 'oci://a/b', version: v1.2.3-rc.1}", "a: {chart: ., after: b}, b: {chart: .}"];
    assert_rule_in(file, "invalid-value", &bad, &good);
    assert_rule_in(file, "circular-order", &["a: {chart: ., after: a}"], &[]);
    let bad = ["a: {chart: ., version: 1.2.3}", "a: {chart: 'oci://a/b', repo: 'https://a'}"];
    assert_rule_in(file, "conflicting-settings", &bad, &["a: {chart: b, repo: 'https://a'}"]);
    assert_rule_in(
        file,
        "unreadable-file",
        &["a: {chart: stable/redis}", "a: {chart: ., valuesFiles: b}"],
        &[],
    );
}

#[test]
fn an_add_on_is_refused_where_it_would_do_nothing() {
    let bad =
        ["coredns: {}", "cluster-autoscaler: {}", "agones: {gameServers: {allow: 10.0.0.0/8}}"];
    let good = [
        "agones:",
        "metrics-server: {pool: a}",
        "agones: {ping: {balancer: internal}}",
        "agones: {ping: {allow: 10.0.0.0/8}}",
    ];
    assert_rule_in(LOCAL, "unsupported-setting", &bad, &good);
    let on_ignition = LOCAL.replace(
        "local: {}",
        "ignition: {endpoint: 'https://a', controlPlane: {machines: {a: 192.0.2.1}}}",
    );
    assert_rule_in(&on_ignition, "unsupported-setting", &good[2..], &good[..1]);
    assert_rule_in(LOCAL, "unknown-key", &["istio: {}", "agones: {ports: 7000}"], &[]);
    assert_rule_in(
        GKE,
        "unsupported-setting",
        &["metrics-server: {}", "vpc-cni: {}"],
        &["agones: {}"],
    );
    let bad = ["coredns: {chart: 'oci://a/b'}", "vpc-cni: {pool: a}", "adot: {pool: a}"];
    assert_rule_in(EKS, "unsupported-setting", &bad, &["coredns: {pool: a}", "adot: {}"]);
    assert_rule_in(
        EKS,
        "unknown-pool",
        &["coredns: {pool: c}", "agones: {gameServers: {pools: c}}"],
        &[],
    );
}

#[test]
fn on_eks() {
    let bad = [
        "aws-ebs-csi-driver: {}",
        "Adot: {}",
        "adot: {role: {identity: irsa}}",
        "adot: {serviceAccount: a/b/c}",
        "fluent-bit: {logRetention: 8}",
    ];
    assert_rule_in(
        EKS,
        "invalid-value",
        &bad,
        &["adot: {serviceAccount: a/b, role: {identity: irsa}}"],
    );
    assert_rule_in(
        &EKS.replace('$', "ebs-csi: {role: {arn: 'arn:aws:iam::123456789012:role/a', $}}"),
        "conflicting-settings",
        &["policies: ['arn:aws:iam::123456789012:policy/a']"],
        &["identity: irsa"],
    );
    assert_rule_in(
        &inside(EKS, "vpc-cni"),
        "external-snat-on-public-pool",
        &["externalSnat: true"],
        &["prefixes: true"],
    );
}

#[test]
fn agones() {
    let file = inside(EKS, "agones");
    let bad = [
        "gameServers: {namespaces: []}",
        "gameServers: {allow: []}",
        "ping: {allow: []}",
        "allocator: {names: 'https://a.example'}",
        "allocator: {certificateLifetime: 4y}",
    ];
    let good = [
        "gameServers: {ports: 7000}",
        "allocator: {names: ['*.a.example', 192.0.2.1], certificateLifetime: 3y}",
    ];
    assert_rule_in(&file, "invalid-value", &bad, &good);
    assert_rule_in(
        &file,
        "conflicting-settings",
        &["ping: {balancer: none, allow: 10.0.0.0/8}"],
        &[],
    );
    assert_rule_in(
        &file,
        "agones-k8s-version",
        &["version: 1.36.0", "version: 1.53.0"],
        &["version: 1.54.0", "version: 2.0.0"],
    );
    assert_rule_in(
        &file,
        "agones-unreachable",
        &["gameServers: {pools: b}", "gameServers: {pools: []}"],
        &[""],
    );
}

#[test]
fn the_clouds_rolling_update_is_a_risk_on_a_game_pool() {
    let file = EKS
        .replace('$', "agones: {}")
        .replace("a: {public: true", "a: {public: true, rollout: {strategy: $}");
    assert_rule_in(&file, "cloud-rolls-game-pool", &["cloud"], &["replace"]);
}

#[test]
fn open_match() {
    let file =
        inside(EKS, "open-match").replace("name: dev", "name: dev, silence: [dormant-addon]");
    let bad = [
        "tls: false, clientNamespaces: a",
        "tls: false, names: a.example",
        "customize: false, evaluator: true",
        "core: false, redis: {host: a}",
    ];
    assert_rule_in(
        &file,
        "conflicting-settings",
        &bad,
        &["tls: false, customize: false, core: false"],
    );
    let bad = ["redis: {host: 'a:6379'}", "redis: {host: a, passwordSecret: 'Hunter 2'}"];
    assert_rule_in(
        &file,
        "invalid-value",
        &bad,
        &["redis: {host: a, port: 1, passwordSecret: redis}"],
    );
}

#[test]
fn ingress_nginx_is_retired_and_takes_a_regional_address() {
    let rules = |settings| rule_ids(&inside(GKE, "ingress-nginx").replace('$', settings));
    assert_eq!(rules("address: edge"), ["retired-addon"]);
    for bad in ["address: web", "address: other"] {
        assert_eq!(rules(bad), ["retired-addon", "invalid-value"]);
    }
}

#[test]
fn keys_that_have_slipped_under_values() {
    let file = "{name: dev, kubernetes: '1.34', local: {}, charts: {a: {chart: ., values: {$}}}}";
    assert_severities(
        file,
        "misindented-key",
        &[],
        &[
            "pools: {b: {size: 2}}",
            "charts: {b: {chart: .}}",
            "addons: {agones: {}}",
            "manifests: [deploy/]",
            "network: {pods: 10.0.0.0/16}",
            "cert-manager: ",
            "aws-efs-csi-driver: {}",
            "b: {chart: ./b, namespace: b}",
            "agones: {gameServers: {ports: 7000-7029}}",
            "image: {tag: a, metrics-server: {}}",
        ],
        &[
            "name: a, tags: {team: b}, kubernetes: c, pools: {}, manifests: []",
            "network: {enabled: true}, api: {port: 80}, eks: {enabled: true}",
            "namespaces: [a], manifests: [{kind: A}], addons: {vpn: {}}",
            "cert-manager: {enabled: false}, agones: {image: {tag: a}}",
            "server: {api: {public: true}}",
            "external-dns: {enabled: true}, source: {chart: b, repoURL: c}",
        ],
    );
}
