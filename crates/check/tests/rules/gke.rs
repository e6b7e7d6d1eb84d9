//! Each rule for GKE, with files that break it and similar files that do not.

use crate::support::{assert_rule_in, findings};

const TOP: &str = "{name: dev, kubernetes: '1.34', gke: {project: demo-project, location: us-west1-b}, pools: {a: {}}, $}";
const GKE: &str = "{name: dev, kubernetes: '1.34', gke: {project: demo-project, location: us-west1-b, $}, pools: {a: {size: 2}}}";
const POOL: &str = "{name: dev, kubernetes: '1.34', gke: {project: demo-project, location: us-west1-b}, pools: {a: {$}}}";

#[test]
fn names() {
    let (cluster, pool) =
        (TOP.replace(", $", "").replace("dev", "$"), POOL.replace("a: {$}", "$: {}"));
    for (file, most) in [(&cluster, 40), (&pool, 35)] {
        assert_rule_in(file, "gke-name-length", &[&"a".repeat(most + 1)], &[&"a".repeat(most)]);
        assert_rule_in(file, "invalid-value", &["1a"], &["a1"]);
    }
    assert_rule_in(
        GKE,
        "gke-name-length",
        &["serviceAccount: {name: nodes}"],
        &["serviceAccount: {name: nodes1}"],
    );
    let place = "{name: dev, kubernetes: '1.34', gke: {$}, pools: {a: {size: 3}}}";
    let bad = [
        "project: Demo, location: us-west1",
        "project: demo-project/a, location: us-west1",
        "project: demo-project, location: us-east-1",
    ];
    assert_rule_in(
        place,
        "invalid-value",
        &bad,
        &["project: 'example.com:demo-project', location: us-west1"],
    );
}

#[test]
fn cluster() {
    let bad = [
        "zones: [us-west1-a]",
        "zones: [us-west1-b, us-east1-b]",
        "zones: [us-west1-b, us-west1-b]",
        "defaultMaxPods: 7",
        "kmsKey: projects/a/locations/us-east1/keyRings/b/cryptoKeys/c",
        "serviceAccount: {roles: [viewer]}",
        "serviceAccount: {roles: [roles/owner]}",
        "serviceAccount: {email: a@example.com}",
        "maintenance: {start: '25:00', end: '04:00'}",
    ];
    assert_rule_in(
        GKE,
        "invalid-value",
        &bad,
        &["defaultMaxPods: 8", "serviceAccount: {roles: [projects/a/roles/b]}"],
    );
    let window = GKE.replace('$', "maintenance: {start: '22:00', $}");
    let bad = ["end: '01:59'", "end: '02:00', days: [Sat, Sun]"];
    assert_rule_in(
        &window,
        "maintenance-too-short",
        &bad,
        &["end: '02:00'", "end: '04:00', days: [Sat, Sun]"],
    );
    assert_rule_in(
        TOP,
        "invalid-tag",
        &["tags: {Team: a}", "tags: {a: b.c}", "tags: {1a: b}"],
        &["tags: {a_b: ''}"],
    );
    assert_rule_in(TOP, "reserved-tag", &["tags: {goog-a: b}", "tags: {keelyard-owner: b}"], &[]);
    let bad = ["stack: a", "api: {private: false}", "network: {nodeMask: 24}"];
    assert_rule_in(TOP, "unsupported-setting", &bad, &[]);
}

#[test]
fn network() {
    let bad = ["controlPlaneRange: 172.16.0.0/27", "controlPlaneRange: 192.0.2.0/28"];
    assert_rule_in(GKE, "master-cidr", &bad, &["controlPlaneRange: 172.16.0.0/28"]);
    assert_rule_in(GKE, "cidr-overlap", &["controlPlaneRange: 10.4.0.0/28"], &[]);
    assert_rule_in(
        TOP,
        "cidr-overlap",
        &["network: {services: 10.0.0.0/20}"],
        &["network: {services: 10.1.0.0/20}"],
    );
    let private = TOP.replace('$', "api: {public: false, allow: [$]}");
    assert_rule_in(&private, "public-range-private-api", &["1.2.3.0/24"], &["10.0.0.0/8"]);
    let vpc =
        GKE.replace('$', "vpc: {network: projects/host-project/global/networks/a, podRange: b, $}");
    assert_rule_in(
        &vpc,
        "same-range-twice",
        &["subnetwork: a, serviceRange: b"],
        &["subnetwork: a"],
    );
    let bad = [
        "subnetwork: a, project: demo-project",
        "subnetwork: projects/host-project/regions/us-east1/subnetworks/a",
    ];
    let link = "subnetwork: 'https://www.googleapis.com/compute/v1/projects/host-project/regions/us-west1/subnetworks/a'";
    assert_rule_in(&vpc, "invalid-value", &bad, &[link]);
}

#[test]
fn a_firewall_rule_needs_a_source() {
    let rule = TOP.replace('$', "firewall: {a: {ports: [22/tcp], $}}");
    let bad = [
        "from: []",
        "from: [control-plane]",
        "from: [sg-1]",
        "from: ['::/0']",
        "from: [iap], networkTags: []",
    ];
    assert_rule_in(&rule, "invalid-value", &bad, &["from: [iap, 1.2.3.0/24]"]);
    assert_rule_in(&rule, "missing-key", &["", "pools: [a]"], &[]);
    assert_rule_in(&rule, "unknown-pool", &["from: [iap], pools: [b]"], &[]);
}

#[test]
fn pool() {
    let bad = [
        "machine: [e2-small, e2-medium]",
        "disk: {size: 11}",
        "maxPods: 257",
        "zones: [us-east1-b]",
        "rollout: {maxUnavailable: 10%}",
        "machine: n1-standard-4, gke: {gpu: {type: nvidia-tesla-t4, count: 0}}",
        "gke: {imageType: custom_containerd, imageStreaming: true}",
        "gke: {metadata: {startup-script: a}}",
        "gke: {metadata: {a.b: c}}",
    ];
    assert_rule_in(POOL, "invalid-value", &bad, &["disk: {size: 12}", "maxPods: 256"]);
    let bad =
        ["kubelet: {flags: {v: '2'}}", "eks: {os: al2023}", "size: 1, gke: {locationPolicy: any}"];
    assert_rule_in(POOL, "unsupported-setting", &bad, &[]);
    assert_rule_in(
        POOL,
        "surge-both-zero",
        &["rollout: {maxSurge: 0}"],
        &["rollout: {maxSurge: 0, maxUnavailable: 1}"],
    );
    assert_rule_in(POOL, "channel-needs-auto-upgrade", &["gke: {autoUpgrade: false}"], &[]);
    assert_rule_in(POOL, "channel-needs-auto-repair", &["gke: {autoRepair: false}"], &[]);
    let two = POOL.replace('$', "zones: [us-west1-a, us-west1-b], size: $");
    assert_rule_in(&two, "uneven-size", &["3"], &["4", "{min: 3, max: 3, perZone: true}"]);
}

#[test]
fn image_types() {
    let file = POOL.replace("a: {$}", "a: {}, b: {gke: {imageType: $}}");
    let known = ["cos_containerd", "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD"];
    assert_rule_in(
        &file,
        "invalid-value",
        &["COS", "ubuntu", "WINDOWS_LTSC", "windows_sac"],
        &known,
    );
    assert_rule_in(&file, "unknown-image-type", &["COS-CONTAINERD", "BOTTLEROCKET", "''"], &[]);
    let only_windows = POOL.replace('$', "gke: {imageType: WINDOWS_LTSC_CONTAINERD}");
    assert!(findings(&only_windows).iter().any(|it| it.diagnostic.message.contains("need Linux")));
}

#[test]
fn disks() {
    let disk = POOL.replace('$', "disk: {$}");
    let bad = ["type: gp3", "type: ssd", "type: PD-SSD", "size: 65537"];
    assert_rule_in(&disk, "invalid-value", &bad, &["type: pd-ssd", "size: 65536", "size: 14"]);
    assert_rule_in(&disk, "disk-machine-family", &["type: pd-balance"], &[]);
    let small = disk.replace('$', "size: 14");
    for (version, is_error) in
        [("1.36", false), ("1.36.3", false), ("1.36.4", true), ("1.37", true)]
    {
        let found = findings(&small.replace("1.34", version));
        let found: Vec<_> = found.iter().map(|it| (it.rule().id, it.is_error())).collect();
        assert_eq!(found, [("gke-limit", is_error)], "{version}");
    }
}

#[test]
fn attached_gpus() {
    let file = POOL.replace("a: {$}", "a: {}, b: {$}");
    let pool = |vcpus: u32, gpu: &str, count: u32| {
        format!(
            "machine: n1-standard-{vcpus}, gke: {{gpu: {{type: nvidia-tesla-{gpu}, count: {count}}}}}"
        )
    };
    assert_rule_in(
        &file,
        "gpu-machine-family",
        &[&pool(4, "t4", 3), &pool(4, "t4", 8), &pool(64, "t4", 2), &pool(32, "v100", 2)],
        &[&pool(32, "t4", 1), &pool(96, "t4", 4), &pool(4, "v100", 8)],
    );
    assert!(!findings(&file.replace('$', &pool(96, "p100", 4)))[0].is_error());
}

#[test]
fn scopes_roles_and_accounts() {
    let scopes = POOL.replace('$', "gke: {scopes: ['$']}");
    let url = |name: &str| format!("https://www.googleapis.com/auth/{name}");
    let bad = ["gke-default", "logging-write", &url("storage-ro"), "compute,monitoring", ""];
    assert_rule_in(&scopes, "invalid-value", &bad, &["monitoring", &url("trace.append")]);
    let unknown = ["cloud_platform", &url("logging.writer"), "https://googleapis.com/auth/compute"];
    assert_rule_in(&scopes, "unknown-oauth-scope", &unknown, &[]);

    let roles = GKE.replace('$', "serviceAccount: {roles: [$]}");
    let known = ["roles/logging.logWriter", "roles/viewer", "organizations/1/roles/own"];
    assert_rule_in(&roles, "unknown-iam-role", &["roles/logging.logwriter", "roles/a"], &known);

    let email = GKE.replace('$', "serviceAccount: {email: '$.gserviceaccount.com'}");
    let bad = ["serviceAccount:a@b.iam", "a@demo-project", "@b.iam", "a@.iam", "a/b@c.iam"];
    let good = ["a@b.iam", "1-compute@developer", "a@appspot", "a@b.example.com.iam"];
    assert_rule_in(&email, "invalid-value", &bad, &good);
}

#[test]
fn node_labels() {
    let label = POOL.replace('$', "labels: {$: a}");
    let bad = ["cloud.google.com/gke-nodepool", "sandbox.gke.io/runtime"];
    assert_rule_in(&label, "reserved-label", &bad, &["cloud.google.com/compute-class", "gke.io"]);
    let doubtful = ["iam.gke.io/a", "cloud.google.com/a", "topology.kubernetes.io/zone"];
    assert_rule_in(&label, "gke-system-label", &doubtful, &["node.kubernetes.io/a", "agke.io/a"]);
}

#[test]
fn limits() {
    let list =
        |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let tags = |count| list(count, &|index| format!("t{index}"));
    let labels = |count| list(count, &|index| format!("k{index:03}: valuex"));
    let metadata = |count, size| list(count, &|index| format!("k{index}: {}", "a".repeat(size)));
    let rule = TOP.replace(
        '$',
        "firewall: {a: {ports: [80/tcp], from: [iap], pools: [a], networkTags: [$]}}",
    );
    for (file, bad, good) in [
        (POOL.replace('$', "gke: {networkTags: [$]}"), tags(62), tags(61)),
        (POOL.replace('$', "labels: {$}"), labels(102), labels(101)),
        (POOL.replace('$', "gke: {metadata: {$}}"), metadata(1, 32769), metadata(1, 32768)),
        (POOL.replace('$', "gke: {metadata: {$}}"), metadata(16, 32768), metadata(15, 32768)),
        (rule, tags(70), tags(69)),
    ] {
        assert_rule_in(&file, "gke-limit", &[&bad], &[&good]);
    }
}

#[test]
fn the_identity_of_one_pool() {
    let good =
        ["gke: {serviceAccount: default}", "gke: {serviceAccount: a@b.iam.gserviceaccount.com}"];
    assert_rule_in(POOL, "invalid-value", &["gke: {serviceAccount: nodes}"], &good);
    assert_rule_in(
        &POOL.replace("us-west1-b", "us-west1-b, workloadIdentity: false"),
        "conflicting-settings",
        &["gke: {workloadIdentity: true}"],
        &["gke: {workloadIdentity: false}"],
    );
}

#[test]
fn only_a_shared_vpc_needs_a_pod_range() {
    assert_rule_in(
        &GKE.replace('$', "vpc: {network: a, subnetwork: b, $}"),
        "missing-key",
        &["project: host-project"],
        &["project: demo-project", "project: host-project, podRange: pods"],
    );
}
