//! The clouds' part of the identities for pods.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::aws::OnAws;
use crate::support::google::{GET_POLICY, OnGoogle};
use crate::support::json::{list, text};
use crate::{eks, gke};

const POLICY: &str = r#"{"Version": "2012-10-17", "Statement": [
  {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::assets/*"},
  {"Sid": "Queue", "Effect": "Allow", "Action": ["sqs:SendMessage"], "Resource": "*"}
]}"#;

fn with_account(head: &str, settings: &str) -> String {
    format!("{head}namespaces: {{shop: {{serviceAccounts: {{api: {settings}}}}}}}")
}

#[test]
fn an_eks_role_follows_the_file_and_the_plan_shows_each_statement_that_changes() {
    let settings = "{eks: {inlinePolicy: {file: policy.json}, presets: {external-dns: {}}}}";
    let project = OnAws::new(&with_account(eks::SMALL, settings));
    project.write("policy.json", POLICY);
    project.apply();
    let association = project
        .sent("eks:CreatePodIdentityAssociation")
        .into_iter()
        .find(|it| it["namespace"] == "shop");
    let association = association.unwrap();
    assert_eq!(
        [&association["serviceAccount"], &association["roleArn"]],
        ["api", "arn:aws:iam::123456789012:role/dev-us-east-1-shop.api"]
    );

    project.edit(
        "policy.json",
        r#"["sqs:SendMessage"]"#,
        r#"["sqs:SendMessage", "sqs:PurgeQueue"]"#,
    );
    project.change("external-dns: {}", "external-dns: {zones: [Z1]}, xray: {}");
    insta::assert_snapshot!(project.keelyard("plan --cloud-only").ok());
    project.apply();

    project.change("{eks: {", "{eks: {identity: irsa, ");
    project.apply();
    assert!(project.mutations().contains(&"eks:DeletePodIdentityAssociation".to_owned()));
    let role = project.call("iam:GetRole", json!({"RoleName": "dev-us-east-1-shop.api"}));
    let trust = text(&role["Role"]["AssumeRolePolicyDocument"]);
    assert!(
        trust.contains("shop")
            && trust.contains("AssumeRoleWithWebIdentity")
            && !trust.contains("pods.eks"),
        "{trust}"
    );

    project.write("keelyard.yaml", eks::SMALL);
    project.apply();
    let never_had_one = OnAws::new(eks::SMALL);
    never_had_one.apply();
    assert_eq!(project.contents(), never_had_one.contents());
}

#[test]
fn the_roles_of_nodes_and_add_ons_take_presets_and_an_inline_policy() {
    let file = eks::SMALL.replace("us-east-1", "us-east-1, nodeRole: {presets: [ecr-push]}")
        + "addons: {ebs-csi: {role: {inlinePolicy: {file: policy.json}}}}";
    let project = OnAws::new(&file);
    project.write("policy.json", POLICY);
    project.apply();
    let role_with = |action: &str| {
        let mut policies = project.sent("iam:PutRolePolicy").into_iter();
        text(&policies.find(|it| text(&it["PolicyDocument"]).contains(action)).unwrap()["RoleName"])
    };
    assert_eq!(
        ["ecr:PutImage", "sqs:SendMessage"].map(role_with),
        ["dev-us-east-1-node", "dev-us-east-1-addon-ebs-csi"]
    );
    project.change(", nodeRole: {presets: [ecr-push]}", "");
    project.apply();
    assert_eq!(project.mutations(), ["iam:DeleteRolePolicy"]);
}

#[test]
fn one_gke_clusters_destroy_revokes_nothing_that_another_cluster_or_a_person_has_granted() {
    const PODS: &str = "/subject/ns/shop/sa/api";
    let file = with_account(gke::SMALL, "{gke: {roles: [roles/pubsub.viewer]}}");
    let project = OnGoogle::new(&file);
    let other = project.beside(&file.replace("name: dev", "name: prod"));
    project.apply();
    other.apply();
    project.destroy();
    assert_eq!(other.plan(), [""; 0]);
    assert_eq!(other.roles(PODS), ["roles/pubsub.viewer"]);

    let mut policy =
        other.call("POST", GET_POLICY, json!({"options": {"requestedPolicyVersion": 3}}));
    let ours = list(&policy["bindings"]).into_iter().find(|it| it["role"] == "roles/pubsub.viewer");
    let by_hand = json!({"role": "roles/pubsub.viewer", "members": ours.unwrap()["members"]});
    policy["bindings"].as_array_mut().unwrap().push(by_hand);
    other.call("POST", &GET_POLICY.replace(":get", ":set"), json!({"policy": policy}));
    other.change("pubsub.viewer", "storage.objectViewer");
    other.apply();
    other.destroy();
    assert_eq!(other.roles(PODS), ["roles/pubsub.viewer"]);
}

#[test]
fn gke_pods_may_act_as_an_account_only_while_the_file_says_so() {
    const ACCOUNTS: &str = "/v1/projects/demo-project/serviceAccounts";
    let email = |id: &str| format!("{id}@demo-project.iam.gserviceaccount.com");
    let settings = format!("{{gke: {{account: {}}}}}", email("first-one"));
    let project = OnGoogle::new(&with_account(gke::SMALL, &settings));
    let ids = ["first-one", "second-one"];
    for id in ids {
        project.call("POST", ACCOUNTS, json!({"accountId": id}));
    }
    let before = project.cloud.inventory();
    let members = |id| {
        let url = format!("{ACCOUNTS}/{}:getIamPolicy?options.requestedPolicyVersion=3", email(id));
        project.call("POST", &url, Value::Null)["bindings"][0]["members"].clone()
    };
    let pods = json!(["serviceAccount:demo-project.svc.id.goog[shop/api]"]);
    project.apply();
    assert_eq!(ids.map(members), [pods.clone(), Value::Null]);
    project.change("first-one", "second-one");
    project.apply();
    assert_eq!(ids.map(members), [Value::Null, pods]);
    project.destroy_leaving(&before);
    assert_eq!(ids.map(members), [Value::Null, Value::Null]);
}

#[test]
fn gke_pods_keep_their_roles_until_they_may_act_as_the_new_account() {
    let project = OnGoogle::new(&with_account(gke::SMALL, "{gke: {roles: [roles/pubsub.viewer]}}"));
    project.apply();
    project.change(
        "roles: [roles/pubsub.viewer]",
        "account: trainer@demo-project.iam.gserviceaccount.com",
    );
    project.refuses("trainer@demo-project.iam.gserviceaccount.com does not exist");
    project.call(
        "POST",
        "/v1/projects/demo-project/serviceAccounts",
        json!({"accountId": "trainer"}),
    );
    project.stops_when_denied("iam.serviceAccounts.setIamPolicy", "setIamPolicy");
    assert_eq!(project.roles("/subject/ns/shop/sa/api"), ["roles/pubsub.viewer"]);
    project.apply();
    assert_eq!(project.roles("/subject/ns/shop/sa/api"), [""; 0]);
}

#[test]
fn a_mistake_in_an_identity_is_quoted() {
    let accounts =
        "namespaces:\n  shop:\n    serviceAccounts:\n      api:\n        eks: {presets: [dns]}";
    let project = Project::with_file(format!("{}{accounts}", eks::SMALL));
    project.keelyard("check").exits(1, "eks: {presets: [dns]}");
}
