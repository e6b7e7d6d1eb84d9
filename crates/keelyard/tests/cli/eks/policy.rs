//! The documented IAM policy allows a cluster's whole life, and little else.

use std::time::Duration;

use keelyard_fakes::aws::Options;
use serde_json::{Value, json};

use super::SMALL;
use super::destroy::act_as_controllers;
use super::unmanaged::{Unmanaged, with_the_example};
use crate::support::aws::{OnAws, PLAN_POLICY, POLICY, REGION, slow_and_paged};
use crate::support::cloud::DESTROY_WITH_AGONES;
use crate::support::json::list;

/// The first statements of the policy, which are enough for `plan`.
const READING: usize = 3;
/// How many statements the manual puts in the first of two managed policies.
const FIRST_PART: usize = 6;

fn policy(cluster: &str) -> Value {
    serde_json::from_str(&POLICY.replace("CLUSTER", cluster)).unwrap()
}

#[test]
fn the_example_is_created_upgraded_and_destroyed() {
    let project = with_the_example(Options {
        ec2_second_lag: Duration::from_millis(100),
        ..slow_and_paged()
    });
    let before = project.cloud.inventory();
    project.cloud.restrict_to(policy("arena"));
    project.change("zones: 2", "zones: 3\n  nat: per-zone\n  logs: [api]");
    project.change("ebs-csi: {}", "ebs-csi: {role: {identity: irsa}}");
    project.change("\"1.35\"", "\"1.34\"");
    let said = project.apply();
    assert!(!said.contains("missing-permission") && !said.contains("cannot check"), "{said}");

    project.change("\"1.34\"", "\"1.35\"");
    project.change("{team: games}", "{cost: '42'}");
    project.change("nat: per-zone", "nat: single");
    project.change("pools: [games], ports: 7000", "pools: [matchmaking], ports: 7000");
    project.change("{role: {identity: irsa}}", "{}");
    project.cloud.restrict_to(serde_json::from_str(PLAN_POLICY).unwrap());
    project.keelyard("plan --cloud-only --update").ok();
    project.cloud.restrict_to(policy("arena"));
    project.apply_only_with("--end-matches");

    project.keelyard(DESTROY_WITH_AGONES).ok();
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn what_controllers_leave_in_an_existing_vpc_is_deleted() {
    let existing = Unmanaged::new();
    let project = existing
        .project(&SMALL.replace(REGION, "us-east-1, vpc: {id: $vpc, privateSubnets: [$a, $c]}"));
    let before = project.cloud.inventory();
    project.cloud.restrict_to(policy("dev"));
    project.apply();
    act_as_controllers(&project, "dev");
    project.destroy_leaving(&before);
}

#[test]
fn another_cluster_and_other_managed_policies_are_out_of_reach() {
    let other = OnAws::new(&SMALL.replace("dev", "prod"));
    other.apply();
    let (vpc, before) = (other.id("vpc", "prod"), other.contents());
    other.cloud.restrict_to(policy("dev"));
    other.keelyard("destroy --yes --cloud-only").exits(1, "AWS denied");
    assert_eq!(other.contents(), before);
    let tag =
        json!({"ContextKeyName": "aws:ResourceTag/keelyard-cluster", "ContextKeyValues": ["prod"]});
    for (action, resource) in [
        ("eks:DeleteCluster", "eks:us-east-1:123456789012:cluster/prod".to_owned()),
        ("ec2:DeleteVpc", format!("ec2:us-east-1:123456789012:vpc/{vpc}")),
        ("ec2:CreateTags", format!("ec2:us-east-1:123456789012:vpc/{vpc}")),
        ("ssm:GetParameter", "ssm:us-east-1:123456789012:parameter/db/password".to_owned()),
    ] {
        let question = json!({
            "PolicySourceArn": "arn:aws:iam::123456789012:user/tester",
            "ActionNames": [action],
            "ResourceArns": [format!("arn:aws:{resource}")],
            "ContextEntries": [tag],
        });
        let answer = other.call("iam:SimulatePrincipalPolicy", question);
        assert_eq!(answer["EvaluationResults"][0]["EvalDecision"], "implicitDeny", "{action}");
    }

    let admin = "us-east-1, nodeRole: {policies: ['arn:aws:iam::aws:policy/AdministratorAccess']}";
    let project = other.beside(&SMALL.replace(REGION, admin));
    project
        .try_apply()
        .exits(1, "lack these permissions: iam:AttachRolePolicy (AdministratorAccess)");
}

#[test]
fn the_policy_for_plans_is_the_part_that_only_reads() {
    let for_plans: Value = serde_json::from_str(PLAN_POLICY).unwrap();
    assert_eq!(list(&for_plans["Statement"]), list(&policy("dev")["Statement"])[..READING]);
}

/// IAM does not count white space: <https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_iam-quotas.html>
#[test]
fn it_fits_in_a_role_and_each_of_its_two_parts_in_a_managed_policy() {
    let statements = list(&policy(&"a".repeat(20))["Statement"]);
    let length =
        |part: &[Value]| json!({"Version": "2012-10-17", "Statement": part}).to_string().len();
    let (first, second) = statements.split_at(FIRST_PART);
    assert!(length(&statements) <= 10_240);
    assert!(length(first).max(length(second)) <= 6144, "{}", length(second));
}
