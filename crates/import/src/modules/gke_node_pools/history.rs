//! The versions of the module: <https://github.com/dominodatalab/terraform-gcp-gke/releases>.

use super::Inputs;
use crate::modules::history::{History, before, since};
use crate::terraform::version::{Version, v};
use crate::value::Value;

/// This version gathered the cluster's inputs into the objects `gke`, `kms`, `storage` and `managed_dns`.
pub(super) const NESTED_INPUTS: Version = v(3, 0, 0);

#[rustfmt::skip]
pub(in crate::modules) const HISTORY: History = History {
    oldest: v(2, 1, 0),
    reissues: &[],
    inputs: &[
        (&["enable_pod_security_policy"], before(v(2, 2, 0))),
        (&["database_encryption_key_name"], v(2, 2, 1)..NESTED_INPUTS),
        (&["gcs_force_destroy"], v(2, 3, 0)..NESTED_INPUTS),
        (&["tags"], since(v(2, 7, 0))),
        (&[
            "description", "enable_network_policy", "enable_vertical_pod_autoscaling", "filestore_capacity_gb",
            "filestore_disabled", "gke_release_channel", "google_dns_managed_zone", "kubeconfig_output_path",
            "kubernetes_version", "master_authorized_networks_config", "master_firewall_ports",
            "static_ip_enabled",
        ], before(NESTED_INPUTS)),
        (&["gke", "kms", "managed_dns", "storage"], since(NESTED_INPUTS)),
        (&["migration_permissions"], since(v(3, 0, 2))),
    ],
    defaults: &[
        ("description", NESTED_INPUTS, r#""The Domino K8s Cluster""#),
        ("master_authorized_networks_config", NESTED_INPUTS, r#"[{"cidr_block": "0.0.0.0/0"}]"#),
        ("gke", NESTED_INPUTS, "null"),
        ("gke", v(3, 1, 1), r#"{"k8s_version": "1.28"}"#),
        ("gke", v(3, 1, 2), r#"{"k8s_version": "1.29"}"#),
        ("gke", v(3, 1, 3), r#"{"k8s_version": "1.30"}"#),
        ("gke", v(3, 1, 7), r#"{"k8s_version": "1.31"}"#),
        ("node_pools", v(2, 2, 1), r#"{"platform": {"max_count": 3}}"#),
    ],
};

/// The input `gke`, or the same object built from the inputs of an older version.
pub(super) fn gke(inputs: &Inputs<'_>) -> Value {
    if !inputs.is_before(NESTED_INPUTS) {
        let defaults = [Value::map([("k8s_version", "1.33".into())]), inputs.older_default("gke")];
        return Value::merged(defaults.into_iter().chain([inputs.get("gke").without_nulls()]));
    }
    let networks = inputs.get("master_authorized_networks_config").each(|it| it.get("cidr_block"));
    let is_public = networks.clone().when_known(|it| !it.is_empty());
    if !inputs.get("enable_network_policy").is("false") {
        inputs
            .note("enable_network_policy", "turns on Calico, which has no setting and is left out");
    }
    Value::map([
        ("k8s_version", inputs.get("kubernetes_version").unless("")),
        ("release_channel", inputs.get("gke_release_channel")),
        ("public_access", Value::map([("enabled", is_public), ("cidrs", networks)])),
        ("advanced_datapath", false.into()),
        ("vertical_pod_autoscaling", inputs.get("enable_vertical_pod_autoscaling")),
    ])
}

/// The TCP ports on which the control plane may call webhooks.
pub(super) fn webhook_ports(inputs: &Inputs<'_>) -> Vec<Value> {
    let required: &[_] = if inputs.is_before(NESTED_INPUTS) {
        &["6443", "9443", "15017"]
    } else {
        &["6443", "8080", "8443", "9443", "10250", "15017"]
    };
    let mut more = inputs.get("master_firewall_ports").items();
    more.retain(|port| !required.iter().any(|it| port.is(it)));
    required.iter().map(|it| Value::from(*it)).chain(more).collect()
}
