//! Rules for `access`.

use crate::support::{HEAD, assert_rule_in};

pub(crate) const EKS: &str = "name: dev\nkubernetes: '1.34'\neks: {region: us-east-1}\napi: {public: true}\npools: {a: {}}\n";
pub(crate) const GKE: &str = "name: dev\nkubernetes: '1.34'\napi: {public: true}\npools: {a: {}}
gke: {project: demo-project, location: us-west1-b}\n";

#[test]
fn a_principal_must_be_one_that_the_target_knows() {
    let (role, user) = ("arn:aws:iam::123456789012:role/a", "user:a@example.com");
    let with_groups = GKE.replace("-b}", "-b, securityGroup: gke-security-groups@example.com}");
    for (head, bad, good) in [
        (EKS, &[user, "arn:aws:sts::123456789012:assumed-role/a/b"][..], &[role][..]),
        (GKE, &[role, "user:a", "group:a@example.com"], &[user, "serviceAccount:a@example.com"]),
        (&with_groups, &[], &["group:a@example.com"]),
        (HEAD, &[role], &["user:a", "group:b"]),
    ] {
        let file = format!("{head}access: {{a: {{principals: ['$'], level: view}}}}");
        assert_rule_in(&file, "invalid-principal", bad, good);
    }
}

#[test]
fn a_level_and_its_namespaces() {
    let file =
        format!("{HEAD}namespaces: {{shop: {{}}}}\naccess: {{a: {{principals: ['user:a'], $}}}}");
    let good = ["level: plan", "level: admin, namespaces: [shop, default]"];
    assert_rule_in(&file, "conflicting-settings", &["level: plan, namespaces: [shop]"], &good);
    assert_rule_in(&file, "missing-key", &["namespaces: [shop]"], &[]);
    // An empty list must not be taken for the whole cluster.
    assert_rule_in(&file, "invalid-value", &["level: write", "level: edit, namespaces: []"], &[]);
}

#[test]
fn the_role_for_plans_is_in_the_same_account_as_the_role_for_applies() {
    let roles =
        "assumeRole: {arn: 'arn:aws:iam::123456789012:role/a', planArn: 'arn:aws:iam::$:role/b'}";
    let file = EKS.replace("us-east-1", &format!("us-east-1, {roles}"));
    assert_rule_in(&file, "invalid-principal", &["210987654321"], &["123456789012"]);
}
