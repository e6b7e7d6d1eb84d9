//! Rules for the cloud identities of pods.

use crate::access::{EKS, GKE};
use crate::support::{HEAD, assert_rule_in};

fn with_account(head: &str, settings: &str) -> String {
    format!("{head}namespaces: {{shop: {{serviceAccounts: {{backend: {settings}}}}}}}")
}

#[test]
fn an_identity_is_for_one_cloud() {
    let (on_eks, on_gke) = ("eks: {presets: [xray]}", "gke: {roles: [roles/pubsub.viewer]}");
    for (head, bad, good) in [(EKS, on_gke, on_eks), (GKE, on_eks, on_gke), (HEAD, on_eks, "")] {
        assert_rule_in(&with_account(head, "{$}"), "unsupported-setting", &[bad], &[good]);
    }
    assert_rule_in(&with_account(EKS, "{$}"), "invalid-value", &["create: false"], &[""]);
}

#[test]
fn an_inline_policy_is_one_that_iam_accepts() {
    let file = with_account(EKS, "{eks: {inlinePolicy: {Statement: [{Effect: Allow, $}]}}}");
    let long = format!("Action: '*', Resource: 'arn:aws:s3:::{}'", "a".repeat(10_240));
    let bad = [
        "Action: '*'",
        "Action: GetObject, Resource: '*'",
        "Action: [], Resource: '*'",
        "Action: '*', NotAction: 's3:*', Resource: '*'",
        "Action: '*', Resource: my-bucket",
        "Action: '*', Resource: '*', Principal: '*'",
        "Action: '*', Resource: '*', Condition: {Bool: true}",
        "Action: '*', Resource: '*', Sid: a-b",
        &long,
    ];
    let good = [
        "NotAction: ['iam:*'], NotResource: 'arn:aws:s3:::a/${aws:username}/*'",
        "Action: '*', Resource: '*', Condition: {Bool: {'aws:SecureTransport': true}}",
    ];
    assert_rule_in(&file, "invalid-policy", &bad, &good);
}

#[test]
fn a_preset_is_never_widened_by_a_mistake() {
    let file = with_account(EKS, "{eks: {presets: $}}");
    let good = ["[external-dns, efs]", "{external-dns: {zones: [Z1D633PJN98FT9]}}"];
    assert_rule_in(
        &file,
        "unknown-key",
        &["[external-dsn]", "{external-dns: {zone: [Z1]}}"],
        &good,
    );
    let bad = ["{external-dns: {zones: []}}", "{external-dns: {zones: [example.com]}}"];
    assert_rule_in(&file, "invalid-value", &bad, &[]);
}

#[test]
fn an_existing_identity_takes_no_permissions() {
    let file = with_account(EKS, "{eks: {arn: 'arn:aws:iam::123456789012:role/a', $}}");
    assert_rule_in(&file, "conflicting-settings", &["presets: [xray]"], &["identity: irsa"]);
    let file =
        with_account(GKE, "{gke: {account: a-user@demo-project.iam.gserviceaccount.com, $}}");
    assert_rule_in(&file, "conflicting-settings", &["roles: [roles/pubsub.viewer]"], &[""]);
}

#[test]
fn a_service_account_has_one_identity() {
    let file = format!(
        "{EKS}addons: {{ebs-csi: {{}}}}\nnamespaces: {{kube-system: {{serviceAccounts: {{$: {{eks: {{presets: [efs]}}}}}}}}}}"
    );
    assert_rule_in(&file, "conflicting-settings", &["ebs-csi-controller-sa"], &["efs-csi"]);
}

#[test]
fn a_gke_identity_grants_something_that_one_cluster_can_revoke() {
    let file = with_account(GKE, "{gke: {$}}");
    assert_rule_in(&file, "invalid-value", &["roles: [roles/editor]", "roles: [viewer]"], &[]);
    assert_rule_in(&file, "missing-key", &["roles: []"], &[]);
}
