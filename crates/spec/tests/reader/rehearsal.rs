//! A cloud's cluster file, turned into one for `local`.

use std::collections::BTreeMap;

use keelyard_spec::{Cluster, Rehearsal, RehearsalOptions, Target};

use crate::{HEAD, cluster};

#[test]
fn a_rehearsal_keeps_what_local_supports_and_lists_the_rest() {
    let file = cluster(
        "
name: arena
kubernetes: '1.34'
eks: {region: us-east-1}
tags: {a: b}
network: {nodes: 10.1.0.0/16}
pools:
  system: {machine: m6i.large, size: 2, maxPods: 20, rollout: {strategy: cloud}, eks: {os: al2023}}
  games: {public: true, labels: {role: game}, taints: ['a:NoSchedule'], renamedFrom: old}
namespaces: {shop: {}}
addons:
  coredns: {}
  adot: {}
  agones: {pool: system, gameServers: {allow: 10.0.0.0/8}, ping: {balancer: none}}
  ingress-nginx: {balancer: public, allow: 10.0.0.0/8}
",
    );
    let Rehearsal { cluster: rehearsed, skipped } =
        Rehearsal::of(&file, RehearsalOptions::default()).unwrap();
    assert_eq!(
        skipped,
        [
            "eks",
            "tags",
            "network",
            "pools.system: size, machine, maxPods, rollout, eks",
            "pools.games: public",
            "addons.coredns",
            "addons.ingress-nginx: allow",
            "addons.agones.gameServers: allow",
            "addons.adot",
        ]
    );
    let expected = cluster(
        "
name: arena-rehearsal
kubernetes: '1.34'
local: {}
namespaces: {shop: {}}
",
    );
    assert_eq!((&rehearsed.name, &rehearsed.target), (&expected.name, &expected.target));
    assert_eq!(rehearsed.namespaces, expected.namespaces);
    let games = rehearsed.pool("old").unwrap();
    assert_eq!((&games.taints, *games.public), (&file.pool("games").unwrap().taints, false));
    assert_eq!((&rehearsed.tags, &rehearsed.network), (&None, &None));
    assert_eq!(rehearsed.addons.managed().count(), 0);
    assert!(rehearsed.addons.agones.as_ref().unwrap().addon.pool.is_some());
    assert!(rehearsed.addons.exposures().all(|it| it.settings.allow.is_none()));
    assert_eq!(rehearsed.unsupported_settings(), []);
}

#[test]
fn only_a_cloud_can_be_rehearsed() {
    assert!(Rehearsal::of(&cluster(HEAD), RehearsalOptions::default()).is_none());
}

fn rehearsed(settings: &str) -> Cluster {
    let file = cluster(&format!("name: a\nkubernetes: '1.34'\n{settings}"));
    Rehearsal::of(&file, RehearsalOptions::default()).unwrap().cluster
}

/// The zone of each of the pool's nodes.
fn zones(settings: &str) -> String {
    let cluster = rehearsed(settings);
    let (size, zones) = (cluster.pool("a").unwrap().size, cluster.zone_labels("a"));
    let nodes = zones.iter().cycle().take(size.wanted(None) as usize);
    nodes.map(|it| it["topology.kubernetes.io/zone"].as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_pool_has_a_node_in_each_zone_that_it_can_grow_into() {
    let (eks, gke) = ("eks: {region: us-east-1", "gke: {project: demo-project, location: us-east1");
    for (target, pool, expected) in [
        (eks, "{}", "us-east-1a"),
        (eks, "{size: 0}", "us-east-1a"),
        (eks, "{size: {min: 0, max: 50}}", "us-east-1a us-east-1b"),
        (eks, "{size: 40, zones: us-east-1f}", "us-east-1f us-east-1f us-east-1f"),
        (&format!("{eks}, zones: [us-east-1c, us-east-1d]"), "{size: 2}", "us-east-1c us-east-1d"),
        (
            "eks: {region: ca-central-1, zones: 3",
            "{size: 9}",
            "ca-central-1a ca-central-1b ca-central-1d",
        ),
        (gke, "{size: {min: 1, max: 1, perZone: true}}", "us-east1-b us-east1-c us-east1-d"),
        (&format!("{gke}-c"), "{size: 2}", "us-east1-c us-east1-c"),
    ] {
        assert_eq!(
            zones(&format!("{target}}}\npools: {{a: {pool}}}")),
            expected,
            "{target} {pool}"
        );
    }
}

#[test]
fn nodes_have_the_labels_of_their_machine_and_its_capacity() {
    let labels =
        |settings| -> BTreeMap<_, _> { rehearsed(settings).pool("a").unwrap().labels.to_plain() };
    let eks = labels(
        "eks: {region: us-east-1}\npools: {a: {machine: [c7i.large, c6i.large], capacity: spot, labels: {b: c}}}",
    );
    let gke =
        labels("gke: {project: demo-project, location: us-west1}\npools: {a: {capacity: spot}}");
    for (labels, key, value) in [
        (&eks, "b", "c"),
        (&eks, "node.kubernetes.io/instance-type", "c7i.large"),
        (&eks, "eks.amazonaws.com/capacityType", "SPOT"),
        (&eks, "eks.amazonaws.com/nodegroup", "a-1"),
        (&eks, "topology.kubernetes.io/region", "us-east-1"),
        (&gke, "node.kubernetes.io/instance-type", "e2-medium"),
        (&gke, "cloud.google.com/machine-family", "e2"),
        (&gke, "cloud.google.com/gke-spot", "true"),
        (&gke, "cloud.google.com/gke-provisioning", "spot"),
    ] {
        assert_eq!(labels[key], value);
    }
}

#[test]
fn the_options_override_the_version_and_the_egress() {
    let file = cluster("name: a\nkubernetes: '1.35'\neks: {region: us-east-1}");
    let options = RehearsalOptions { kubernetes: "1.33".parse().ok(), blocks_egress: true };
    let cluster = Rehearsal::of(&file, options).unwrap().cluster;
    assert_eq!(cluster.kubernetes.minor, 33);
    assert!(matches!(cluster.target, Target::Local(local) if !local.egress));
}
