//! The whole life of the examples for teams, with a fake cloud and a real API server.

use std::collections::HashSet;

use keelyard_fakes::{aws, google};
use serde_json::{Value, json};

use crate::gke::unmanaged::enable;
use crate::support::aws::OnAws;
use crate::support::control_plane::{ControlPlane, creator};
use crate::support::example;
use crate::support::google::OnGoogle;
use crate::support::json::text;
use crate::support::killer::Killer;
use crate::support::sandbox::{CACHE, Sandbox};

/// No pod runs in these tests, and no chart can be fetched.
const STUDIO: &str = "
extends: clusters/prod-east.yaml
name: prod
eks: {region: us-east-1, deletionProtection: false}
addons:
  cluster-autoscaler: {chart: stand-in}
  agones: {chart: stand-in, allocator: {balancer: none}, ping: {balancer: none}}
charts: {backend: {values: {replicas: 0}}}
";

fn studio(options: aws::Options) -> OnAws {
    let project = OnAws::with(options, STUDIO);
    project.copy_example("team");
    project.copy_chart("stand-in");
    for role in ["deploy", "developer", "pull-requests"] {
        project.create_role(role);
    }
    project
}

#[track_caller]
fn assert_has(writes: &HashSet<String>, expected: &[&str]) {
    for part in expected {
        assert!(writes.iter().any(|it| it.contains(part)), "no run was killed after {part}");
    }
}

#[test]
fn the_studio_is_created_and_destroyed_by_runs_that_are_killed_after_each_write() {
    let (sandbox, killer) = (Sandbox::new(""), Killer::default());
    let control_plane = ControlPlane::start_with(&sandbox, |_| Some(creator()), killer.on_write());
    let _controller = sandbox.run_controllers("deployment-controller");
    for (number, pool) in [["system"; 2].as_slice(), &["games"; 4]].concat().iter().enumerate() {
        sandbox.join(&format!("node{number}"), "eks.amazonaws.com/nodegroup", &format!("{pool}-1"));
    }
    let kubernetes = Some(control_plane.kubernetes());
    let project = studio(aws::Options { kubernetes, ..aws::Options::default() });
    let secret = json!({"Name": "shop/db", "SecretString": r#"{"password": "hunter2"}"#});
    project.call("secretsmanager:CreateSecret", secret);
    let before = project.cloud.inventory();
    let keelyard = |line| {
        let mut command = project.keelyard_command(line);
        command.env("KEELYARD_CACHE_DIR", CACHE).env("PAYMENTS_TOKEN", "token");
        command
    };

    let writes = killer.repeat(&project, &mut keelyard("apply --yes"));
    let expected = [
        "eks:CreateAccessEntry",
        "eks:CreatePodIdentityAssociation",
        "serviceaccounts backend",
        "rolebindings keelyard:developers:edit",
        "deployments backend",
    ];
    assert_has(&writes, &expected);
    project.run(&mut keelyard("plan --exit-code")).exits(0, "No changes.");
    let outputs = project.run(&mut keelyard("status --output json")).json()["outputs"].take();
    assert_eq!(outputs["vpc"], project.id("vpc", "prod"));
    assert_eq!(
        sandbox
            .get("-n shop deployment backend", "{.spec.template.spec.containers[0].env[*].value}"),
        ["vpc", "serviceAccounts.shop/backend.roleArn"].map(|it| text(&outputs[it])).join(" ")
    );
    for (secret, key, value) in
        [("db", "password", "hunter2"), ("backend-payments", "token", "token")]
    {
        sandbox.save_secret(&format!("-n shop {secret}"), key, "value");
        assert_eq!(sandbox.read("value"), value);
    }
    let undisturbed = studio(aws::Options::default());
    undisturbed.apply();
    assert_eq!(project.contents(), undisturbed.contents());

    let writes = killer.repeat(&project, &mut keelyard("destroy --yes"));
    assert_has(&writes, &["delete deployments backend", "iam:DeleteRole"]);
    assert_eq!(project.cloud.inventory(), before);
}

#[test]
fn the_gke_identity_is_created_and_destroyed_by_runs_that_are_killed_after_each_write() {
    let (sandbox, killer) = (Sandbox::new(""), Killer::default());
    let control_plane = ControlPlane::start_with(&sandbox, |_| Some(creator()), killer.on_write());
    for name in ["a", "b", "c"] {
        sandbox.join(name, "cloud.google.com/gke-nodepool", "main-1");
    }
    let kubernetes = Some(control_plane.kubernetes());
    let options = google::Options { kubernetes, ..google::Options::default() };
    let project = OnGoogle::with(options, &example("gke-identity.yaml"));
    enable(&project, "demo-project", "secretmanager");
    let secret = "/v1/projects/demo-project/secrets/jobs-token:addVersion";
    for data in ["b2xk", "bmV3"] {
        project.call("POST", secret, json!({"payload": {"data": data}}));
    }
    let before = project.cloud.inventory();

    let writes = killer.repeat(&project, &mut project.keelyard_command("apply --yes"));
    assert_has(&writes, &["roles/storage.objectViewer", "serviceaccounts trainer", "secrets api"]);
    project.keelyard("plan --exit-code").exits(0, "No changes.");
    assert_eq!(sandbox.get("-n jobs secret api", "{.data.token}"), "bmV3");
    assert_eq!(project.roles("/subject/ns/jobs/sa/trainer"), ["roles/storage.objectViewer"]);
    assert_eq!(project.roles("user:analyst@example.com"), ["roles/container.clusterViewer"]);
    let can_read = "auth can-i list pods --all-namespaces --as analyst@example.com";
    sandbox.kubectl(can_read).exits(0, "yes");
    let status: Value = project.keelyard("status --output json").json();
    let principal = text(&status["outputs"]["serviceAccounts.jobs/trainer.principal"]);
    assert!(
        principal.ends_with("/demo-project.svc.id.goog/subject/ns/jobs/sa/trainer"),
        "{principal}"
    );

    project.change(", deletionProtection: true", "");
    project.keelyard("apply --yes").ok();
    killer.repeat(&project, &mut project.keelyard_command("destroy --yes"));
    assert_eq!(project.cloud.inventory(), before);
}
