//! Rules for `valuesFrom`, and for secrets in a cloud.

use crate::access::{EKS, GKE};
use crate::support::{HEAD, assert_rule_in};

fn with_chart(head: &str, settings: &str) -> String {
    format!("{head}charts: {{a: {{chart: ., {settings}}}}}")
}

#[test]
fn a_reference_under_values_is_told_from_a_charts_own_settings() {
    let bad = [
        "password: {env: DB_PASSWORD}",
        "db: {users: [{token: {file: token.txt}}]}",
        "url: {output: endpoint}",
        "key: {awsSecret: shop/db, key: password}",
    ];
    let good = [
        "podLabels: {env: PROD}",
        "global: {env: production}",
        "logging: {output: stdout}",
        "log: {file: /var/log/a}",
        "password: {env: DB_PASSWORD, optional: true}",
    ];
    assert_rule_in(&with_chart(HEAD, "values: {$}"), "misplaced-reference", &bad, &good);
}

#[test]
fn an_output_must_be_one_of_this_clusters() {
    let file = with_chart(EKS, "valuesFrom: {a: {output: $}}");
    let bad = ["network", "pools.b.roleArn", "serviceAccounts.shop/backend.roleArn"];
    assert_rule_in(&file, "unknown-output", &bad, &["vpc", "pools.a.roleArn"]);
}

#[test]
fn a_secret_must_be_in_the_clusters_own_cloud() {
    let (aws, gcp) = ("awsSecret: shop/db", "gcpSecret: projects/1234/secrets/db/versions/2");
    for (head, bad, good) in
        [(EKS, &[gcp][..], &[aws][..]), (GKE, &[aws], &[gcp]), (HEAD, &[aws, gcp], &[])]
    {
        let in_secret = format!("{head}namespaces: {{a: {{secrets: {{b: {{c: {{$}}}}}}}}}}");
        for file in [with_chart(head, "valuesFrom: {a: {$}}"), in_secret] {
            assert_rule_in(&file, "unsupported-setting", bad, good);
        }
    }
}

#[test]
fn two_entries_cannot_set_one_value() {
    let file = with_chart(HEAD, "valuesFrom: {db: {output: endpoint}, $: {output: endpoint}}");
    assert_rule_in(&file, "conflicting-settings", &["db.url", "'db[0]'"], &["dbs", r"'db\.url'"]);
}

#[test]
fn a_secret_of_a_built_in_type_has_the_keys_of_that_type() {
    let file = format!("{HEAD}namespaces: {{a: {{secrets: {{b: {{$}}}}}}}}");
    let bad =
        ["type: kubernetes.io/dockerconfigjson, config: a", "type: kubernetes.io/tls, tls.crt: a"];
    let good = ["type: kubernetes.io/dockerconfigjson, .dockerconfigjson: '{}'", "type: postgres"];
    assert_rule_in(&file, "invalid-secret", &bad, &good);
}
