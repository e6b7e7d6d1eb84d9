//! The settings that each target supports.

use serde_json::json;

use crate::cluster;

const TARGETS: [(&str, &str); 4] = [
    ("eks", "{region: us-east-1}"),
    ("gke", "{project: demo-project, location: us-west1}"),
    ("ignition", "{endpoint: 'https://a'}"),
    ("local", "{}"),
];

/// The text that each `unsupported-setting` error points at, on each of [`TARGETS`].
fn refused(rest: &str) -> [String; 4] {
    TARGETS.map(|(target, settings)| {
        let text = format!("name: dev\nkubernetes: '1.34'\n{target}: {settings}\n{rest}");
        let errors = cluster(&text).unsupported_settings();
        errors.iter().map(|it| &text[it.span.range()]).collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn top_level_settings() {
    for (rest, expected) in [
        ("stack: a", ["", "a", "a", "a"]),
        ("tags: {}", ["", "", "tags", "tags"]),
        ("network: {pods: 10.4.0.0/14}", ["10.4.0.0/14", "", "", ""]),
        ("network: {nodeMask: 24}", ["24", "24", "", ""]),
        ("api: {public: yes}", ["", "", "yes", "yes"]),
        ("api: {public: false}", ["", "", "false", ""]),
        ("api: {private: true}", ["", "true", "true", "true"]),
        ("api: {allow: [10.0.0.0/8]}", ["", "", "allow", "allow"]),
        ("firewall: {a: {ports: 1/tcp, from: [10.0.0.0/8, iap]}}", ["iap", "", "a", "a"]),
        ("firewall: {a: {ports: 1/tcp, from: 10.0.0.0/8, cloudName: b}}", ["b", "", "a", "a"]),
        ("firewall: {a: {ports: 1/tcp, from: 10.0.0.0/8, networkTags: b}}", ["b", "", "a", "a"]),
    ] {
        assert_eq!(refused(rest), expected, "{rest}");
    }
}

#[test]
fn pool_settings() {
    for (pool, expected) in [
        ("maxPods: 9, labels: {a: b}, taints: ['a:NoSchedule']", ["", "", "", ""]),
        ("machine: b, zones: c, cloudName: d", ["", "", "d b c", "d b c"]),
        ("disk: {size: 30}", ["", "", "disk", "disk"]),
        ("renamedFrom: b, size: 2", ["", "", "b 2", ""]),
        ("size: {min: 1, max: 1, perZone: true}", ["size", "", "size", "size"]),
        ("size: {min: 1, max: 1, perZone: false}", ["", "", "size", ""]),
        ("capacity: spot", ["", "", "spot", "spot"]),
        ("capacity: preemptible", ["preemptible", "", "preemptible", "preemptible"]),
        ("public: true", ["", "", "true", "true"]),
        ("public: false", ["", "", "false", ""]),
        ("kubelet: {flags: {}, config: {b: c}}", ["", "b", "", ""]),
        ("rollout: {strategy: replace}", ["", "", "rollout", ""]),
        ("rollout: {strategy: cloud}", ["", "", "rollout", "cloud"]),
        ("rollout: {order: delete-first}", ["", "", "rollout", "delete-first"]),
        ("rollout: {maxSurge: 2}", ["2", "", "rollout", "2"]),
        ("eks: {os: al2}", ["", "al2", "eks", "al2"]),
        ("eks: {ssh: {from: iap}}", ["iap", "ssh", "eks", "ssh"]),
        ("gke: {secureBoot: true}", ["true", "", "gke", "true"]),
        ("ignition: {arch: arm64}", ["arm64", "arm64", "", "arm64"]),
    ] {
        assert_eq!(refused(&format!("pools: {{a: {{{pool}}}}}")), expected, "{pool}");
    }
}

#[test]
fn add_on_settings() {
    for (addons, expected) in [
        (
            "cluster-autoscaler: {}",
            ["", "cluster-autoscaler", "cluster-autoscaler", "cluster-autoscaler"],
        ),
        ("coredns: ", ["", "coredns", "coredns", "coredns"]),
        ("metrics-server: {}", ["", "metrics-server", "", ""]),
        ("ingress-nginx: {address: a}", ["a", "", "a", "a"]),
        ("agones: {ping: {balancer: internal}}", ["", "", "internal", ""]),
        ("agones: {gameServers: {allow: 10.0.0.0/8}}", ["", "", "10.0.0.0/8", "10.0.0.0/8"]),
        ("agones: {gameServers: {pools: a}}", ["", "", "a", "a"]),
    ] {
        assert_eq!(refused(&format!("addons: {{{addons}}}")), expected, "{addons}");
    }
}

#[test]
fn a_key_that_sets_nothing_is_accepted_everywhere() {
    let rest = "stack:\napi: {}\nfirewall: {}\npools: {a: {machine: , rollout: , kubelet: {}, ignition: {}}}";
    assert_eq!(refused(rest), ["", "", "", ""]);
}

#[test]
fn the_error_gives_the_declared_reason() {
    let file = cluster(&format!("{}pools: {{a: {{rollout: {{strategy: cloud}}}}}}", crate::HEAD));
    assert_eq!(
        file.unsupported_settings()[0].to_string(),
        "`strategy: cloud` is not supported on `local`; only a cloud has its own rolling update; \
         use another value, or remove it"
    );
}

#[test]
fn the_schema_refuses_and_describes_what_a_target_does_not_support() {
    let schema = keelyard_spec::shape::schema();
    let local = &schema["allOf"][3];
    assert_eq!(local["if"]["required"], json!(["local"]));
    let pool = &local["then"]["properties"]["pools"]["additionalProperties"]["properties"];
    assert_eq!(pool["machine"], json!({"type": "null"}));
    assert_eq!(pool["public"], json!({"not": {"enum": [true]}}));
    assert_eq!(pool["labels"], json!(null));
    let description = schema["properties"]["tags"]["description"].as_str().unwrap();
    assert!(description.ends_with(" Only on `eks` and `gke`."), "{description}");
}
