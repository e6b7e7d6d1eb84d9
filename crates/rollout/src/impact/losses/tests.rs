use serde_json::{Value, json};

use super::*;
use crate::fixtures::{bare_pod, mounting, node, owned_by, owner, pod, server, volume};
use crate::impact::ZONE;
use crate::impact::snapshot::by_node;

/// A cluster with the nodes `old` and `other`.
fn with_pods<'a>(pods: impl IntoIterator<Item = Pod>) -> Snapshot<'a> {
    let nodes = ["old", "other"].map(|name| node(name, json!({}))).into();
    Snapshot { owner_label: "dev", nodes, pods: by_node(pods), ..Snapshot::default() }
}

fn summary(consequences: Consequences) -> Vec<String> {
    let describe = |consequence| match consequence {
        Consequence::DeletesData { id, .. } => format!("loses {}", id.trim()),
        Consequence::Recreates { by, .. } => format!("recreated by {by}"),
        Consequence::DiscardsEmptyDir(pod) => format!("empties {pod}"),
        Consequence::EndsMatch(server) => format!("ends {server}"),
        other => panic!("{other:?}"),
    };
    consequences.into_iter().map(describe).collect()
}

fn losses(snapshot: &Snapshot<'_>) -> Vec<String> {
    summary(snapshot.losses(&["old".to_owned()], &PodOwners::default()))
}

#[test]
fn only_a_pod_without_a_controller_on_a_removed_node_is_lost() {
    let terminating =
        json!({"metadata": {"ownerReferences": [], "deletionTimestamp": "2000-01-01T00:00:00Z"}});
    let snapshot = with_pods([
        bare_pod("bare", "old"),
        bare_pod("elsewhere", "other"),
        pod("replicated", "old", json!({})),
        pod("terminating", "old", terminating),
    ]);
    assert_eq!(losses(&snapshot), ["loses bare"]);
}

#[test]
fn a_bare_pod_of_the_cluster_file_or_of_its_release_is_recreated() {
    let with_metadata = |name, mut metadata: Value| {
        metadata["ownerReferences"] = json!([]);
        pod(name, "old", json!({"metadata": metadata}))
    };
    let applied_for = |owner| json!({"labels": {"keelyard-owner": owner}, "managedFields": [{"manager": "keelyard"}]});
    let of_release = |name| json!({"annotations": {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": "default"}});
    let mut snapshot = with_pods([
        with_metadata("manifest", applied_for("dev")),
        with_metadata("other-stack", applied_for("guest")),
        with_metadata("chart", of_release("shop")),
        with_metadata("other-chart", of_release("blog")),
    ]);
    snapshot.releases = vec![ReleaseName { namespace: "default".into(), name: "shop".into() }];
    assert_eq!(
        losses(&snapshot),
        [
            "loses other-chart",
            "loses other-stack",
            "recreated by release shop",
            "recreated by manifest Pod default/manifest",
        ]
    );
}

#[test]
fn a_jobs_pod_is_lost_only_if_the_job_would_not_run_again() {
    let ignore = json!([{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]);
    let job = |settings| owner("batch", "Job", settings);
    let no_retries = || job(json!({"spec": {"backoffLimit": 0}}));
    let pod = pod("task", "old", owned_by("Job"));
    for (case, owners, is_replaced) in [
        ("no retries", vec![no_retries()], false),
        (
            "retries left",
            vec![job(json!({"spec": {"backoffLimit": 2}, "status": {"failed": 1}}))],
            true,
        ),
        (
            "retries used",
            vec![job(json!({"spec": {"backoffLimit": 2}, "status": {"failed": 2}}))],
            false,
        ),
        (
            "ignores evictions",
            vec![job(json!({"spec": {"podFailurePolicy": {"rules": ignore}}}))],
            true,
        ),
        ("of a CronJob", vec![no_retries(), owner("batch", "CronJob", json!({}))], true),
    ] {
        assert_eq!(has_controller_that_replaces(&pod, &owners), is_replaced, "{case}");
    }
}

#[test]
fn files_on_the_node_count_if_the_pod_writes_them_outside_system_directories() {
    let host_path = |path| json!({"hostPath": {"path": path}});
    for (volume, read_only, expected) in [
        (host_path("/srv/saves"), false, &["loses /srv/saves"][..]),
        (host_path("/library"), false, &["loses /library"]),
        (host_path("/srv/saves"), true, &[]),
        (host_path("/var/log/pods"), false, &[]),
        (host_path("/"), false, &[]),
        (json!({"emptyDir": {}}), false, &["empties pod default/a"]),
        (json!({"emptyDir": {"medium": "Memory"}}), false, &[]),
    ] {
        let snapshot = with_pods([pod("a", "old", mounting(volume.clone(), read_only))]);
        assert_eq!(losses(&snapshot), expected, "{volume}");
    }
}

#[test]
fn a_persistent_volume_is_lost_only_if_it_is_pinned_to_the_node() {
    for (label, value, expected) in [
        ("kubernetes.io/hostname", "old", &["loses disk"][..]),
        ("topology.topolvm.io/node", "old", &["loses disk"]),
        ("kubernetes.io/hostname", "other", &[]),
        (ZONE, "a", &[]),
    ] {
        let snapshot = Snapshot { volumes: vec![volume(label, value)], ..with_pods([]) };
        assert_eq!(losses(&snapshot), expected, "{label}={value}");
    }
}

#[test]
fn a_host_path_volume_is_lost_unless_its_pod_is_known_to_run_elsewhere() {
    let mut retained = volume(ZONE, "a");
    let spec = retained.spec.as_mut().unwrap();
    spec.node_affinity = None;
    spec.host_path = serde_json::from_value(json!({"path": "/var/lib/saves"})).unwrap();
    let claim =
        json!({"persistentVolumeClaim": {"claimName": spec.claim_ref.as_ref().unwrap().name}});
    for (node, has_all_pods, expected) in [
        (Some("old"), true, &["loses disk"][..]),
        (Some("other"), true, &[]),
        (None, true, &["loses disk"]),
        (None, false, &[]),
    ] {
        let pods = node.map(|it| pod("a", it, mounting(claim.clone(), false)));
        let snapshot =
            Snapshot { volumes: vec![retained.clone()], has_all_pods, ..with_pods(pods) };
        assert_eq!(losses(&snapshot), expected, "{node:?}");
    }
}

#[test]
fn an_idle_game_server_is_lost_only_if_it_has_no_fleet() {
    let standalone =
        |name, state| server(name, "old", state, json!({"metadata": {"labels": null}}));
    let servers = [
        standalone("idle", "Ready"),
        standalone("playing", "Allocated"),
        standalone("finished", "Shutdown"),
        server("replaced", "old", "Ready", json!({})),
    ];
    assert_eq!(losses(&Snapshot { servers: &servers, ..with_pods([]) }), ["loses idle"]);
}

#[test]
fn a_no_execute_taint_spares_only_pods_that_tolerate_it_without_a_time_limit() {
    let tolerating = |name, toleration: Value| {
        let mut patch = owned_by("GameServer");
        patch["spec"] = json!({"tolerations": [toleration]});
        pod(name, "old", patch)
    };
    let servers =
        ["always", "briefly", "other-key"].map(|name| server(name, "old", "Allocated", json!({})));
    let pods = [
        tolerating("always", json!({"key": "a", "value": "b"})),
        tolerating("briefly", json!({"key": "a", "value": "b", "tolerationSeconds": 60})),
        tolerating("other-key", json!({"key": "z", "operator": "Exists"})),
        bare_pod("bare", "old"),
    ];
    let snapshot = Snapshot { servers: &servers, ..with_pods(pods) };
    assert_eq!(
        summary(snapshot.evictions(&["old".to_owned()], "a", "b", &PodOwners::default())),
        ["loses bare", "ends default/briefly", "ends default/other-key"]
    );
}
