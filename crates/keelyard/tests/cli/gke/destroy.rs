//! Which resources a destroy deletes beyond those in the file, which it keeps, and when it refuses.

use keelyard_fakes::{Fault, Verdict};
use serde_json::{Value, json};

use super::{SMALL, applied, small_with, unmanaged};
use crate::support::cloud::DESTROY;
use crate::support::google::OnGoogle;

const NETWORK: &str = "global/networks/dev-us-west1-b";

fn rule(name: &str, network: &str) -> Value {
    json!({"name": name, "network": network, "allowed": [{"IPProtocol": "tcp"}]})
}

/// Creates what GKE's controllers would: a load balancer on the static IP address `edge`, a load
/// balancer on an ephemeral address, a network endpoint group and instance groups.
pub(super) fn create_controller_resources(project: &OnGoogle) {
    let description = r#"{"kubernetes.io/service-name":"shop/web"}"#;
    let edge = project.get("regions/us-west1/addresses/dev-us-west1-b-edge")["address"].take();
    project.insert(
        "regions/us-west1/forwardingRules",
        json!({"name": "a1", "description": description, "IPAddress": edge}),
    );
    project.insert("regions/us-west1/targetPools", json!({"name": "a2"}));
    let target = "regions/us-west1/targetPools/a2";
    project.insert(
        "regions/us-west1/forwardingRules",
        json!({"name": "a2", "description": description, "target": target}),
    );
    project.insert("global/firewalls", rule("k8s-fw-a2", NETWORK));
    let group = json!({"name": "k8s1-1a2b-shop-web-80", "network": NETWORK});
    project.insert("zones/us-west1-b/networkEndpointGroups", group);
    for zone in ["a", "b", "c"] {
        let group = json!({"name": "k8s-ig--1a2b", "network": NETWORK});
        project.insert(&format!("zones/us-west1-{zone}/instanceGroups"), group);
    }
}

#[test]
fn data_loss_covers_only_the_disks_that_were_created_for_a_pvc() {
    let project = OnGoogle::new(&small_with(""));
    let disk = |name: &str, description: &str| {
        let labels =
            json!({"goog-k8s-cluster-name": "dev", "goog-k8s-cluster-location": "us-west1-b"});
        let disk =
            json!({"name": name, "sizeGb": "10", "labels": labels, "description": description});
        project.insert("zones/us-west1-b/disks", disk);
    };
    disk("attached", "");
    let before = project.cloud.inventory();
    disk("pvc-1", r#"{"kubernetes.io/created-for/pvc/name":"data"}"#);
    project.apply();
    project.keelyard("destroy --yes --cloud-only --allow-data-loss").ok();
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn controller_resources_are_deleted_and_kept_disks_are_listed() {
    let project = OnGoogle::new(&small_with("addresses: {edge: {}}"));
    unmanaged::network(&project, "demo-project", "us-west1");
    project.insert("global/firewalls", rule("k8s-fw-b1", "global/networks/demo-vpc"));
    project.insert(
        "regions/us-west1/forwardingRules",
        json!({"name": "b1", "description": "kubernetes.io/service-name"}),
    );
    let group = json!({"name": "k8s-ig--3c4d", "network": "global/networks/demo-vpc"});
    project.insert("zones/us-west1-b/instanceGroups", group);
    for (name, location) in [("pvc-ours", "us-west1-b"), ("pvc-other", "us-west1")] {
        let labels = json!({"goog-k8s-cluster-name": "dev", "goog-k8s-cluster-location": location});
        project.insert(
            "zones/us-west1-b/disks",
            json!({"name": name, "sizeGb": "10", "labels": labels}),
        );
    }
    let before = project.cloud.inventory();
    project.apply();
    create_controller_resources(&project);
    let said = project.destroy();
    assert!(
        said.contains("disk pvc-ours in zones/us-west1-b, 10 GiB") && !said.contains("pvc-other"),
        "{said}"
    );
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn destroy_is_refused_while_unmanaged_resources_depend_on_the_cluster() {
    let project = applied(SMALL);
    let pool = json!({"nodePool": {"name": "guest", "initialNodeCount": 1}});
    project.call("POST", &format!("/v1/{}/nodePools", project.cluster_path()), pool);
    unmanaged::cluster(&project, "lodger", "dev-us-west1-b", "dev-us-west1-b");
    project.insert("global/firewalls", rule("allow-db", NETWORK));
    let account = "serviceAccount: {email: dev-us-west1-b@demo-project.iam.gserviceaccount.com}";
    project.beside(&small_with(account).replace("name: dev", "name: borrower")).apply();
    assert_eq!(project.plan(), [""; 0]);
    let all = "the cluster borrower that uses its service account, the cluster lodger in its network, \
        the firewall rule allow-db, the node pool guest";
    project.keelyard(DESTROY).exits(1, all);
    assert_eq!(project.mutations(), [""; 0]);
}

#[test]
fn a_load_balancer_that_may_belong_to_another_cluster_is_kept() {
    let project = applied(&small_with("addresses: {edge: {}}, timeouts: {address: 3s}"));
    project.beside(&SMALL.replace("name: dev", "name: green")).apply();
    create_controller_resources(&project);
    project.keelyard(DESTROY).exits(1, "forwardingRules/a1");
    let rules = project.cloud.inventory().into_iter().filter(|it| it.kind == "forwarding-rule");
    assert_eq!(
        rules.map(|it| it.id).collect::<Vec<_>>(),
        ["projects/demo-project/regions/us-west1/forwardingRules/a1"]
    );
}

#[test]
fn a_network_endpoint_group_in_use_names_its_backend_service() {
    let project = applied(&small_with("addresses: {edge: {}}"));
    create_controller_resources(&project);
    let in_use = Fault::new(
        400,
        "resourceInUseByAnotherResource",
        "It is already being used by 'backendServices/web'",
    );
    project.cloud.intercept(move |call| match &*call.action {
        "compute.networkEndpointGroups.delete" => Verdict::Refuse(in_use.clone()),
        _ => Verdict::Proceed,
    });
    project
        .keelyard(DESTROY)
        .exits(1, "'backendServices/web' (HTTP 400); delete that load balancer");
}
