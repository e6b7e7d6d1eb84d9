//! Interrupted runs, and calls that fail.

use std::time::Duration;

use keelyard_fakes::Fault;
use keelyard_fakes::aws::Options;

use super::SMALL;
use super::unmanaged::with_the_example;
use crate::support::aws::{OnAws, slow_and_paged};
use crate::support::cloud::DESTROY_WITH_AGONES;
use crate::support::recovery;

/// A project that has every kind of resource, and has not been applied.
fn fresh() -> OnAws {
    let more = "us-east-1, logs: [api], admins: ['arn:aws:iam::123456789012:root']";
    let rules = "firewall: {web: {ports: [80/tcp], from: [10.0.0.0/8]}}";
    let identities = "
access: {a: {principals: ['arn:aws:iam::123456789012:role/developer'], level: view}}
namespaces: {a: {serviceAccounts: {b: {eks: {presets: [external-dns]}}}}}";
    let project = OnAws::new(&(SMALL.replace("us-east-1", more) + rules + identities));
    project.create_role("developer");
    project
}

fn applied() -> OnAws {
    let project = fresh();
    project.apply();
    project
}

#[test]
fn an_apply_that_is_killed_after_any_call_is_finished_by_the_next() {
    recovery::a_killed_apply_is_finished(fresh);
}

#[test]
fn an_apply_that_is_killed_after_any_call_is_undone_by_a_destroy() {
    recovery::a_killed_apply_is_undone(fresh);
}

#[test]
fn a_destroy_that_is_killed_after_any_call_is_finished_by_the_next() {
    let in_use = || {
        let project = applied();
        super::destroy::act_as_controllers(&project, "dev");
        project
    };
    recovery::a_killed_destroy_is_finished(in_use, &fresh().contents());
}

#[test]
fn a_change_that_is_killed_after_any_call_is_finished_by_the_next() {
    recovery::a_killed_apply_is_finished(|| {
        let project = applied();
        project.change("m6i.large", "m5.large, labels: {a: b}");
        project.change("80/tcp", "443/tcp");
        project.change("level: view", "level: edit");
        project.change("logs: [api]", "logs: [audit], nat: per-zone");
        project
    });
}

#[test]
fn a_call_that_takes_effect_and_then_fails_creates_no_duplicate() {
    recovery::a_call_may_act_and_then_fail(fresh);
}

#[test]
fn every_fifth_request_may_be_throttled() {
    let undisturbed = with_the_example(slow_and_paged());
    undisturbed.apply();
    let project = with_the_example(Options { throttle_every: Some(5), ..slow_and_paged() });
    let before = project.cloud.inventory();
    project.apply();
    assert!(project.calls().iter().any(|it| it.error.as_deref() == Some("RequestLimitExceeded")));
    assert_eq!(project.contents(), undisturbed.contents());
    project.keelyard(DESTROY_WITH_AGONES).exits(0, "was deleted");
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn a_load_balancer_may_be_deleted_before_its_tags_are_read() {
    for action in ["elasticloadbalancing:DescribeTags", "elasticloadbalancingv2:DescribeTags"] {
        let project = applied();
        super::destroy::act_as_controllers(&project, "dev");
        let gone = Fault::new(400, "LoadBalancerNotFound", "One or more load balancers not found");
        recovery::assert_retries(&project, action, gone, |it| {
            it.destroy_leaving(&fresh().resources());
        });
    }
}

#[test]
fn a_transient_error_is_retried() {
    let refuse = |project: &OnAws, action, code, message, run: fn(&OnAws)| {
        recovery::assert_retries(project, action, Fault::new(400, code, message), run);
    };
    let apply = |project: &OnAws| drop(project.apply());
    refuse(
        &fresh(),
        "iam:CreateRole",
        "MalformedPolicyDocument",
        "Invalid principal in policy",
        apply,
    );
    refuse(
        &fresh(),
        "logs:PutRetentionPolicy",
        "AccessDeniedException",
        "no identity-based policy allows it",
        apply,
    );
    let project = OnAws::new(&format!("{SMALL}addons: {{coredns: {{}}}}"));
    refuse(&project, "eks:CreateAddon", "InvalidParameterException", "CREATE_FAILED", apply);
    let lost = "The networkInterface ID 'eni-0123' does not exist";
    refuse(&project, "ec2:ReleaseAddress", "InvalidNetworkInterfaceID.NotFound", lost, |it| {
        it.destroy_leaving(&[]);
    });
}

#[test]
fn ec2_may_briefly_stop_listing_a_new_resource() {
    let (undisturbed, second_lag) = (OnAws::new(SMALL), Duration::from_millis(500));
    let project = OnAws::with(Options { ec2_second_lag: second_lag, ..slow_and_paged() }, SMALL);
    undisturbed.apply();
    project.apply();
    assert_eq!(project.contents(), undisturbed.contents());
}

#[test]
fn a_role_that_is_read_too_soon_has_no_arn() {
    let project =
        OnAws::with(Options { iam_lag: Duration::from_secs(3), ..slow_and_paged() }, SMALL);
    let busy = Fault::new(409, "ConcurrentModification", "another change is under way");
    recovery::assert_retries(&project, "iam:AttachRolePolicy", busy, OnAws::apply);
    assert!(project.calls().iter().all(|it| !it.params.to_string().contains("AROA")));
}
