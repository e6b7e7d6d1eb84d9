//! keelyard changes and deletes only the resources that the file owns.

use std::sync::mpsc;

use keelyard_fakes::Verdict;
use serde_json::json;

use super::{SMALL, applied, small_with, unmanaged};
use crate::support::cloud::{APPLY, Fake};
use crate::support::google::OnGoogle;

#[test]
fn other_clusters_stay_untouched() {
    let file =
        small_with("addresses: {edge: {}}") + "firewall: {ssh: {ports: [22/tcp], from: [iap]}}";
    let project = OnGoogle::new(&file);
    let others = [
        ("name: dev", "name: dev-us"),
        ("us-west1-b", "us-west1-a"),
        ("demo-project", "next-project"),
    ]
    .map(|(from, to)| project.beside(&file.replace(from, to)));
    for other in &others {
        other.apply();
    }
    unmanaged::network(&project, "demo-project", "us-west1");
    unmanaged::cluster(&project, "dev-2", "demo-vpc", "demo-subnet");
    let before = project.cloud.inventory();
    project.apply();
    project.change("  web:", "  api:");
    project.apply();
    project.destroy_leaving(&before);
    for other in &others {
        assert_eq!(other.plan(), [""; 0]);
    }
}

#[test]
fn an_unmanaged_resource_with_the_same_name_is_an_error_and_is_never_deleted() {
    let project = OnGoogle::new(SMALL);
    unmanaged::network(&project, "demo-project", "us-west1");
    unmanaged::cluster(&project, "dev", "demo-vpc", "demo-subnet");
    project.insert(
        "global/networks",
        json!({"name": "dev-us-west1-b", "autoCreateSubnetworks": false}),
    );
    let before = project.cloud.inventory();
    project.refuses("--adopt");
    project.keelyard("destroy --yes").exits(0, "nothing to delete");
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn unmanaged_labels_are_kept() {
    let project = applied(&format!("{SMALL}tags: {{team: a}}"));
    let mut cluster = project.cluster();
    cluster["resourceLabels"]["audited"] = "yes".into();
    let body = json!({"resourceLabels": cluster["resourceLabels"]});
    project.call("POST", &format!("/v1/{}:setResourceLabels", project.cluster_path()), body);
    assert_eq!(project.plan(), [""; 0]);
    project.change("team: a", "cost: b");
    project.apply();
    let labels = project.cluster()["resourceLabels"].take();
    assert_eq!(
        ["audited", "cost", "team"].map(|key| labels[key].as_str()),
        [Some("yes"), Some("b"), None]
    );
}

#[test]
fn unmanaged_iam_bindings_are_kept_even_if_added_concurrently() {
    let project = OnGoogle::new(&small_with("serviceAccount: {roles: [roles/viewer]}"));
    let condition = json!({"title": "never", "expression": "false"});
    unmanaged::grant(
        &project,
        json!({"role": "roles/browser", "members": ["group:a@example.com"], "condition": condition}),
    );

    let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    project.cloud.intercept_actions(move |action| {
        if action.ends_with("setIamPolicy") && arrived.send(()).is_ok() {
            released.recv().unwrap_err();
        }
        Verdict::Proceed
    });
    let mut apply = project.spawn(APPLY);
    arrival.recv().unwrap();
    unmanaged::grant(&project, json!({"role": "roles/viewer", "members": ["group:b@example.com"]}));
    let before = unmanaged::policy(&project)["bindings"].take();
    drop(release);
    assert!(apply.wait().unwrap().success());
    assert!(project.cloud.take_calls().iter().any(|it| it.error.as_deref() == Some("ABORTED")));
    assert_eq!(
        project.roles("dev-us-west1-b@"),
        ["roles/container.defaultNodeServiceAccount", "roles/viewer"]
    );

    // A role that someone else has granted is kept, and a role that was removed from the file is
    // revoked.
    let account = "serviceAccount:dev-us-west1-b@demo-project.iam.gserviceaccount.com";
    unmanaged::grant(&project, json!({"role": "roles/browser", "members": [account]}));
    project.change("[roles/viewer]", "[]");
    project.apply();
    assert_eq!(
        project.roles("dev-us-west1-b@"),
        ["roles/browser", "roles/container.defaultNodeServiceAccount"]
    );
    project.destroy();
    assert_eq!(unmanaged::policy(&project)["bindings"], before);
}

#[test]
fn a_node_pool_inherits_public_nodes_from_its_cluster() {
    let project = OnGoogle::new(&small_with(unmanaged::VPC));
    unmanaged::network(&project, "demo-project", "us-west1");
    unmanaged::cluster(&project, "dev", "demo-vpc", "demo-subnet");
    project.keelyard("plan --adopt --cloud-only").exits(1, "`public` is true and would be false");
}
