//! Recovery from interrupted runs and from failed calls.

use std::time::Duration;

use keelyard_fakes::Fault;
use keelyard_fakes::google::Options;

use super::{EXAMPLE, small_with};
use crate::support::google::{OnGoogle, slow_and_paged};
use crate::support::recovery;

/// A cluster file that has every kind of resource.
fn every_kind() -> String {
    let more = "  gpu: {machine: n1-standard-4, gke: {gpu: {type: nvidia-tesla-t4}}}
firewall: {web: {ports: [80/tcp], from: [10.0.0.0/8]}}
tags: {team: a}
access: {a: {principals: ['user:a@example.com'], level: view}}
namespaces: {a: {serviceAccounts: {b: {gke: {roles: [roles/pubsub.viewer]}}}}}";
    let settings =
        "addresses: {edge: {}, web: {scope: global}}, serviceAccount: {roles: [roles/viewer]}";
    small_with(settings) + more
}

fn fresh() -> OnGoogle {
    OnGoogle::new(&every_kind())
}

fn applied() -> OnGoogle {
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
    // A destroy cannot find a service account that Google does not list yet, so the fake lists it at
    // once.
    recovery::a_killed_apply_is_undone(|| {
        OnGoogle::with(Options { account_lag: Duration::ZERO, ..slow_and_paged() }, &every_kind())
    });
}

#[test]
fn a_destroy_that_is_killed_after_any_call_is_finished_by_the_next() {
    let in_use = || {
        let project = applied();
        super::destroy::create_controller_resources(&project);
        project
    };
    recovery::a_killed_destroy_is_finished(in_use, &fresh().contents());
}

#[test]
fn a_change_that_is_killed_after_any_call_is_finished_by_the_next() {
    recovery::a_killed_apply_is_finished(|| {
        let project = applied();
        project.change("{min: 1, max: 5, initial: 2}", "{min: 3, max: 4}, labels: {a: b}");
        project.change("n1-standard-4", "n1-standard-8");
        project.change("80/tcp", "443/tcp");
        project.change("team: a", "cost: b");
        project.change("roles/viewer", "roles/browser");
        project
    });
}

#[test]
fn a_call_that_takes_effect_and_then_fails_creates_no_duplicate() {
    recovery::a_call_may_act_and_then_fail(fresh);
}

#[test]
fn every_fifth_request_may_be_throttled() {
    let undisturbed = super::applied(EXAMPLE);
    let project = OnGoogle::with(Options { throttle_every: Some(5), ..slow_and_paged() }, EXAMPLE);
    let before = project.cloud.inventory();
    project.apply();
    assert!(project.calls().iter().any(|it| it.error.as_deref() == Some("rateLimitExceeded")));
    assert_eq!(project.contents(), undisturbed.contents());
    project.destroy_leaving(&before);
}

#[test]
fn every_read_of_the_cluster_is_retried() {
    let fault =
        Fault::new(403, "SERVICE_DISABLED", "Kubernetes Engine API has not been used before");
    recovery::a_destroy_retries_each_call(applied, "container.clusters.get", &fault);
}

#[test]
fn transient_errors_are_retried() {
    for (action, status, code, message) in [
        ("serviceusage.services.enable", 400, "FAILED_PRECONDITION", "Precondition check failed."),
        (
            "compute.networks.insert",
            403,
            "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED",
            "Rate Limit Exceeded",
        ),
        ("compute.networks.insert", 403, "userRateLimitExceeded", "User Rate Limit Exceeded"),
        ("compute.routers.insert", 400, "resourceNotReady", "The resource 'dev' is not ready"),
    ] {
        recovery::assert_retries(
            &fresh(),
            action,
            Fault::new(status, code, message),
            OnGoogle::apply,
        );
    }
}
