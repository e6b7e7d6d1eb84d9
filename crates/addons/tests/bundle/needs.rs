//! What add-ons need from a cloud.

use keelyard_addons::CloudNeed;
use keelyard_spec::{Ports, Protocol, TrafficSource};

use crate::{EKS, GKE, LOCAL, bundle};

fn needs(target: &str, addons: &str) -> Vec<String> {
    let describe = |need| match need {
        CloudNeed::Identity(it) => {
            format!("role {} for {}/{}", it.purpose, it.namespace, it.service_account)
        }
        CloudNeed::GoogleIdentity(it) => {
            format!("grant for {}/{}", it.namespace, it.service_account)
        }
        CloudNeed::LogGroup(it) => format!("log group {} for {} days", it.name, it.retention_days),
        CloudNeed::Ports(it) => format!("ports {}", it.name),
    };
    bundle(target, &format!("addons: {{{addons}}}")).needs.into_iter().map(describe).collect()
}

#[test]
fn an_add_on_that_calls_aws_needs_a_role_for_its_service_account() {
    assert_eq!(
        needs(EKS, "vpc-cni: {}, coredns: {}, ebs-csi: {}, cluster-autoscaler: {}"),
        [
            "role addon-vpc-cni for kube-system/aws-node",
            "role addon-ebs-csi for kube-system/ebs-csi-controller-sa",
            "role addon-cluster-autoscaler for kube-system/cluster-autoscaler",
        ]
    );
}

#[test]
fn another_managed_add_on_needs_a_role_only_if_it_names_a_service_account() {
    assert_eq!(needs(EKS, "adot: {}"), [""; 0]);
    assert_eq!(needs(EKS, "adot: {serviceAccount: a}"), ["role addon-adot for kube-system/a"]);
    assert_eq!(needs(EKS, "adot: {serviceAccount: a/b}"), ["role addon-adot for a/b"]);
}

#[test]
fn the_cloudwatch_add_ons_need_log_groups() {
    assert_eq!(
        needs(EKS, "fluent-bit: {logRetention: 7}, cloudwatch-metrics: {}"),
        [
            "role addon-fluent-bit for kube-system/fluent-bit",
            "log group /aws/eks/dev/workloads for 7 days",
            "role addon-cloudwatch-metrics for amazon-cloudwatch/cloudwatch-metrics",
            "log group /aws/containerinsights/dev/performance for 30 days",
        ]
    );
}

#[test]
fn a_webhook_needs_its_port_only_where_a_firewall_is_in_the_way() {
    let with_range =
        "gke: {project: demo-project, location: us-west1, controlPlaneRange: 172.16.0.0/28}";
    assert_eq!(needs(LOCAL, "agones: {}"), [""; 0]);
    assert_eq!(needs(GKE, "agones: {}"), ["ports agones-games"]);
    assert_eq!(needs(with_range, "agones: {}"), ["ports agones-webhook", "ports agones-games"]);
    assert_eq!(needs(EKS, "ingress-nginx: {balancer: none}"), ["ports nginx-webhook"]);
}

#[test]
fn game_ports_are_opened_on_the_public_pools_to_the_allowed_ranges() {
    let bundle =
        bundle(GKE, "addons: {agones: {gameServers: {ports: 7000-7029, allow: 192.0.2.0/24}}}");
    let rule = &bundle.open_ports().next().unwrap().rule;
    let pools = rule.pools.iter().flat_map(|pools| pools.iter()).map(|pool| pool.as_str());
    assert_eq!(pools.collect::<Vec<_>>(), ["games"]);
    let ports = |protocol| Ports::Range { first: 7000, last: 7029, protocol };
    assert_eq!(*rule.ports, [Protocol::Udp, Protocol::Tcp].map(ports));
    assert_eq!(rule.from[0].value, TrafficSource::Range("192.0.2.0/24".parse().unwrap()));
}
