//! The permissions that each preset gives an IAM role.

use serde_json::{Value, json};

use crate::{EKS, bundle};

/// The managed policies, and then each statement as its ID and its resources.
fn permissions(target: &str, presets: &str) -> Value {
    let accounts = format!("{{serviceAccounts: {{b: {{eks: {{presets: {presets}}}}}}}}}");
    let bundle = bundle(target, &format!("namespaces: {{a: {accounts}}}"));
    let stated = &bundle.identities().find(|it| it.purpose == "a/b").unwrap().stated;
    let statements = stated.statements.iter().map(|it| json!([it["Sid"], it["Resource"]]));
    stated.policies.iter().map(|it| json!(it)).chain(statements).collect()
}

#[test]
fn a_preset_is_narrowed_to_what_the_file_names() {
    assert_eq!(
        permissions(EKS, "{external-dns: {zones: [Z1, /hostedzone/Z2]}}"),
        json!([
            [
                "PresetExternalDnsRecords",
                ["arn:aws:route53:::hostedzone/Z1", "arn:aws:route53:::hostedzone/Z2"]
            ],
            ["PresetExternalDnsZones", "*"],
        ])
    );
    assert_eq!(
        permissions(EKS, "{cert-manager: {zones: [Z1]}}")[1],
        json!(["PresetCertManagerRecords", ["arn:aws:route53:::hostedzone/Z1"]])
    );
    assert_eq!(
        permissions(EKS, "{ecr-push: {repositories: [games/*]}}")[0],
        json!(["PresetEcrPush", ["arn:aws:ecr:us-east-1:*:repository/games/*"]])
    );
}

#[test]
fn external_secrets_that_is_narrowed_to_one_store_cannot_read_the_other() {
    let secrets = "arn:aws:secretsmanager:us-east-1:*:secret:";
    assert_eq!(
        permissions(EKS, "{external-secrets: {secrets: [shop/db, games/*]}}"),
        json!([
            [
                "PresetExternalSecretsRead",
                [format!("{secrets}shop/db-??????"), format!("{secrets}games/*")]
            ],
            ["PresetExternalSecretsList", "*"],
        ])
    );
    assert_eq!(
        permissions(EKS, "{external-secrets: {parameters: [/shop/*]}}"),
        json!([["PresetExternalSecretsParameters", ["arn:aws:ssm:us-east-1:*:parameter/shop/*"]]])
    );
}

#[test]
fn a_preset_is_a_managed_policy_where_aws_has_one() {
    assert_eq!(
        permissions(EKS, "[xray, efs]"),
        json!(["service-role/AmazonEFSCSIDriverPolicy", "AWSXRayDaemonWriteAccess"])
    );
}

#[test]
fn every_arn_is_in_the_clusters_partition() {
    let all = "[external-dns, cert-manager, external-secrets, fsx, ecr-push]";
    let text = permissions("eks: {region: cn-north-1}", all).to_string();
    assert_eq!(text.matches("arn:aws-cn:").count(), 7, "{text}");
    assert!(!text.contains("arn:aws:"), "{text}");
}
