//! References, typed Secrets and `ServiceAccount`s, with a fake cloud and a real API server.

use keelyard_fakes::{aws, google};
use serde_json::{Map, Value, json};

use crate::support::aws::OnAws;
use crate::support::cloud::{CloudProject, Fake};
use crate::support::control_plane::ControlPlane;
use crate::support::google::OnGoogle;
use crate::support::json::text;
use crate::support::sandbox::{CACHE, Sandbox};
use crate::support::{CommandOutput, eventually};

fn keelyard(project: &CloudProject<impl Fake>, line: &str) -> CommandOutput {
    project.run(project.keelyard_command(line).env("KEELYARD_CACHE_DIR", CACHE))
}

/// Gives a chart every output that a cluster of the same file shows, in that cluster's first apply.
fn assert_a_chart_gets_every_output<F: Fake>(
    sandbox: &Sandbox,
    project: &CloudProject<F>,
    twin: &CloudProject<F>,
) {
    let outputs = |project: &CloudProject<F>| {
        let status = keelyard(project, "status --output json").json();
        let mut all = status["outputs"].as_object().unwrap().clone();
        for (name, value) in status["pools"][0]["outputs"].as_object().unwrap() {
            let items =
                value.as_array().map(|it| it.iter().map(text).collect::<Vec<_>>().join(","));
            let value = items.or(value.as_str().map(str::to_owned)).unwrap_or(value.to_string());
            let is_output = value != "null" && !["status", "tags"].contains(&&**name);
            all.extend(is_output.then(|| (format!("pools.web.{name}"), value.into())));
        }
        all
    };
    twin.apply();
    let names: Vec<_> = outputs(twin).keys().cloned().collect();
    let references = names.iter().map(|name| (name.replace('.', r"\."), json!({"output": name})));
    let chart = json!({"chart": "stand-in", "valuesFrom": references.collect::<Map<_, _>>()});
    project.copy_chart("stand-in");
    project.change("pools:", &format!("charts: {{all: {chart}}}\npools:"));
    keelyard(project, "plan --out plan.json").exits(0, "known after apply");
    keelyard(project, "apply --plan plan.json").exits(0, "is ready");
    assert_eq!(sandbox.values("default", "all"), Value::from(outputs(project)));
    assert_eq!(sandbox.releases(), ["all 1 deployed"]);
    keelyard(project, "plan --exit-code").exits(0, "No changes.");
}

#[test]
fn on_eks() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |_| true);
    for name in ["a", "b"] {
        sandbox.join(name, "eks.amazonaws.com/nodegroup", "web-1");
    }
    let accounts =
        "namespaces: {shop: {serviceAccounts: {api: {eks: {identity: irsa, presets: [xray]}}}}}";
    let file = format!("{}{accounts}", crate::eks::SMALL);
    let options =
        aws::Options { kubernetes: Some(control_plane.kubernetes()), ..aws::Options::default() };
    let project = OnAws::with(options, &file);
    assert_a_chart_gets_every_output(&sandbox, &project, &OnAws::new(&file));
    assert_eq!(
        sandbox.get(
            "-n shop serviceaccount api",
            r"{.metadata.annotations.eks\.amazonaws\.com/role-arn}"
        ),
        "arn:aws:iam::123456789012:role/dev-us-east-1-shop.api"
    );

    // This Deployment runs before its `ServiceAccount` has an identity.
    project.change("{api: {", "{web: {}, api: {");
    keelyard(&project, "apply --yes").ok();
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d4f", "uid": "1", "controller": true});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web-5d4f-a", "labels": {"pod-template-hash": "5d4f"}, "ownerReferences": [owner]},
        "spec": {"serviceAccountName": "web", "containers": [{"name": "a", "image": "a"}]},
    });
    sandbox.write("pod.json", pod.to_string());
    sandbox.kubectl("create -n shop -f pod.json").ok();
    let created = sandbox.get("-n shop pod web-5d4f-a", "{.metadata.creationTimestamp}");
    eventually("the next second has begun", || {
        !jiff::Timestamp::now().to_string().starts_with(&created[..19])
    });
    project.change("web: {},", "web: {eks: {identity: irsa, presets: [xray]}},");
    let restart = "run `kubectl -n shop rollout restart deployment/web`";
    keelyard(&project, "apply --yes").exits(0, restart);
    keelyard(&project, "status").exits(0, restart);
    sandbox.kubectl("delete -n shop pod web-5d4f-a").ok();
    assert!(!keelyard(&project, "status").text().contains(restart));

    sandbox.kubectl("create -n shop serviceaccount theirs").ok();
    project.change("{web: {", "{theirs: {create: false, eks: {identity: irsa}}, web: {");
    keelyard(&project, "apply --yes").exits(0, "shop/theirs lacks the annotation");
}

#[test]
fn on_gke() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |_| true);
    for name in ["a", "b"] {
        sandbox.join(name, "cloud.google.com/gke-nodepool", "web-1");
    }
    let namespaces = "
namespaces:
  shop:
    serviceAccounts: {api: {gke: {roles: [roles/pubsub.viewer]}}}
    secrets:
      pull: {.dockerconfigjson: '{}'}
      db: {type: postgres}";
    let file = crate::gke::SMALL.replace("-b}", "-b, addresses: {edge: {}}}") + namespaces;
    let kubernetes = Some(control_plane.kubernetes());
    let project =
        OnGoogle::with(google::Options { kubernetes, ..google::Options::default() }, &file);
    assert_a_chart_gets_every_output(&sandbox, &project, &OnGoogle::new(&file));

    project.change("pull: {", "pull: {type: kubernetes.io/dockerconfigjson, ");
    keelyard(&project, "apply --yes").exits(0, "is ready");
    keelyard(&project, "plan --exit-code").exits(0, "No changes.");
    let secret = |name| -> Value {
        let secret = sandbox.kubectl(&format!("get -n shop secret {name} -o json")).json();
        json!([secret["type"], secret["data"]])
    };
    assert_eq!(
        secret("pull"),
        json!(["kubernetes.io/dockerconfigjson", {".dockerconfigjson": "e30="}])
    );
    assert_eq!(secret("db"), json!(["Opaque", {"type": "cG9zdGdyZXM="}]));

    project.change("type: postgres", "password: {gcpSecret: db}");
    keelyard(&project, "apply --yes").exits(1, "cannot read gcpSecret db");
    assert_eq!(project.mutations(), [""; 0]);
}

#[test]
fn a_cloud_secret_without_a_value_is_refused_before_any_change() {
    let secrets = "namespaces: {shop: {secrets: {db: {a: {awsSecret: shop/db, key: $}}}}}";
    let project = OnAws::new(crate::eks::SMALL);
    let secret = json!({"Name": "shop/db", "SecretString": r#"{"empty": "", "other": "hunter2"}"#});
    project.call("secretsmanager:CreateSecret", secret);
    for (key, expected) in [("empty", "(key empty) is empty"), ("absent", "absent")] {
        project.write("keelyard.yaml", crate::eks::SMALL.to_owned() + &secrets.replace('$', key));
        let said = project.keelyard("apply --yes").exits(1, expected);
        assert!(!said.contains("hunter2") && project.mutations().is_empty(), "{said}");
    }
}

#[test]
fn a_managed_add_ons_secret_stays_masked_once_its_reference_has_left_the_file() {
    let reference = "valuesFrom: {resources.limits.memory: {awsSecret: limit}}";
    let project = OnAws::new(&format!("{}addons: {{coredns: {{{reference}}}}}", crate::eks::SMALL));
    project.call("secretsmanager:CreateSecret", json!({"Name": "limit", "SecretString": "317Mi"}));
    assert!(!project.apply().contains("317Mi"));
    assert!(json!(project.sent("eks:CreateAddon")).to_string().contains("317Mi"));
    project.change(reference, "values: {resources: {limits: {memory: 1Gi}}}");
    let said = project.apply();
    assert!(said.contains("memory: (secret) → 1Gi") && !said.contains("317Mi"), "{said}");
}
