//! Rules for kubelet flags and fields that keelyard manages.

use keelyard_facts::components::Component;
use keelyard_spec::rules;
use keelyard_spec::{
    Cluster, Diagnostic, Diagnostics, Kubelet, KubernetesVersion, Spanned, TargetKind, quoted,
};

use crate::components::{self, is_rewritten_by_ami};

pub(crate) const NEEDED_TO_JOIN: &str = "keelyard sets it so that the node can join; remove it";
const MUST_MATCH_DNS: &str = "it must match the domain that cluster DNS serves; remove it";
const USE_MAX_PODS: &str = "use the `maxPods` setting next to `kubelet`";
const USE_TAINTS: &str = "use the pool's `taints`";

const RESERVED_FLAGS: [(&str, &str); 12] = [
    ("cluster-domain", MUST_MATCH_DNS),
    ("bootstrap-kubeconfig", NEEDED_TO_JOIN),
    ("config", "use the pool's `kubelet.config`"),
    ("container-runtime-endpoint", NEEDED_TO_JOIN),
    ("hostname-override", NEEDED_TO_JOIN),
    ("kubeconfig", NEEDED_TO_JOIN),
    ("max-pods", USE_MAX_PODS),
    ("node-ip", NEEDED_TO_JOIN),
    ("node-labels", "use the pool's `labels`"),
    ("node-taints", USE_TAINTS),
    ("register-node", NEEDED_TO_JOIN),
    ("register-with-taints", USE_TAINTS),
];

/// The first lines of a configuration that is copied from Kubernetes's documentation.
const HEADER: [(&str, &str); 2] =
    [("apiVersion", "kubelet.config.k8s.io/v1beta1"), ("kind", "KubeletConfiguration")];

const RESERVED_FIELDS: [(&str, &str); 7] = [
    ("apiVersion", NEEDED_TO_JOIN),
    ("clusterDomain", MUST_MATCH_DNS),
    ("containerRuntimeEndpoint", NEEDED_TO_JOIN),
    ("kind", NEEDED_TO_JOIN),
    ("maxPods", USE_MAX_PODS),
    ("registerNode", NEEDED_TO_JOIN),
    ("registerWithTaints", USE_TAINTS),
];

pub(crate) fn check(cluster: &Cluster, report: &mut Diagnostics) {
    for pool in cluster.pools.values() {
        if let Some(kubelet) = &pool.kubelet {
            let version = pool.eks.kubernetes.unwrap_or(cluster.kubernetes);
            settings(kubelet, cluster.target.kind(), version, report);
        }
    }
    components::kubelet::check(cluster, report);
}

pub(crate) fn settings(
    kubelet: &Kubelet,
    target: TargetKind,
    version: Spanned<KubernetesVersion>,
    report: &mut Diagnostics,
) {
    names_and_types(kubelet, target, version, report);

    for flag in kubelet.flags.keys() {
        flag_name(flag, report);
        reserved(flag, &RESERVED_FLAGS, report);
    }
    for (field, value) in kubelet.config.iter() {
        if !HEADER.iter().any(|(key, text)| field.as_str() == *key && value.value == *text) {
            reserved(field, &RESERVED_FIELDS, report);
        }
    }
}

pub(crate) fn names_and_types(
    kubelet: &Kubelet,
    target: TargetKind,
    version: Spanned<KubernetesVersion>,
    report: &mut Diagnostics,
) {
    let is_readable = |value: &str| target != TargetKind::Eks || !is_rewritten_by_ami(value);
    components::flags(Component::Kubelet, &kubelet.flags, version, report);
    components::flag_types(Component::Kubelet, &kubelet.flags, version, is_readable, report);
    components::gates_in(&kubelet.config, version, report);
}

/// Whether a cluster file must not set this flag of the kubelet.
pub fn is_reserved_kubelet_flag(name: &str) -> bool {
    RESERVED_FLAGS.iter().any(|(it, _)| *it == name)
}

pub(crate) fn is_flag(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

pub(crate) fn flag_name(flag: &Spanned<String>, report: &mut Diagnostics) {
    if !is_flag(flag) {
        let message = format!("{} is not a valid flag name", quoted(flag));
        report.push(Diagnostic::error(rules::INVALID_FLAG, flag.span, message).help(
            "write only the name, without leading dashes, as in `image-gc-high-threshold: 90`",
        ));
    }
}

pub(crate) fn reserved(key: &Spanned<String>, table: &[(&str, &str)], report: &mut Diagnostics) {
    if let Some((_, help)) = table.iter().find(|(name, _)| *name == key.value) {
        let message = format!("the kubelet's {} cannot be set here", quoted(key));
        report.push(
            Diagnostic::error(rules::RESERVED_KUBELET_SETTING, key.span, message).help(*help),
        );
    }
}
