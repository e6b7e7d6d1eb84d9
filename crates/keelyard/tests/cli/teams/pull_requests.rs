//! What each level of `access` allows on a real API server, and a plan with the level `plan`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use keelyard_fakes::{aws, google};
use serde_json::{Value, json};

use crate::support::aws::{OnAws, PLAN_POLICY};
use crate::support::control_plane::{ControlPlane, creator};
use crate::support::google::OnGoogle;
use crate::support::json::{list, text};
use crate::support::sandbox::{CACHE, Sandbox};
use crate::support::{CommandOutput, eventually};

const LEVELS: &str = "
namespaces: {shop: {}}
access:
  a: {principals: ['user:admin@example.com'], level: admin}
  b: {principals: ['user:shop-admin@example.com'], level: admin, namespaces: [shop]}
  c: {principals: ['user:edit@example.com'], level: edit}
  d: {principals: ['user:shop-edit@example.com'], level: edit, namespaces: [shop]}
  e: {principals: ['user:view@example.com'], level: view}
  f: {principals: ['user:shop-view@example.com'], level: view, namespaces: [shop]}
  g: {principals: ['user:plan@example.com'], level: plan}
";

#[test]
fn each_level_can_do_what_it_should_and_no_more() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start_with(&sandbox, |_| Some(creator()), |_| {});
    let kubernetes = Some(control_plane.kubernetes());
    let options = google::Options { kubernetes, ..google::Options::default() };
    let project = OnGoogle::with(options, &format!("{}{LEVELS}", crate::gke::SMALL));
    for name in ["a", "b"] {
        sandbox.join(name, "cloud.google.com/gke-nodepool", "web-1");
    }
    project.keelyard("apply --yes").exits(0, "is ready");
    let who_can = |request: &str| {
        let users = ["admin", "shop-admin", "edit", "shop-edit", "view", "shop-view", "plan"];
        let can = |user: &&str| {
            sandbox.kubectl(&format!("auth can-i {request} --as {user}@example.com")).stdout
                == "yes\n"
        };
        users.into_iter().filter(can).collect::<Vec<_>>().join(" ")
    };
    eventually("the built-in roles are aggregated", || who_can("get pods").contains("view"));
    for (request, expected) in [
        ("list pods -n shop", "admin shop-admin edit shop-edit view shop-view plan"),
        ("list pods -n default", "admin edit view plan"),
        ("get secrets -n shop", "admin shop-admin edit shop-edit plan"),
        ("patch deployments -n shop", "admin shop-admin edit shop-edit"),
        ("delete deployments -n default", "admin edit"),
        ("create rolebindings -n shop", "admin shop-admin"),
        ("create clusterrolebindings", "admin"),
        ("list nodes", "admin plan"),
        ("delete namespaces", "admin"),
        // Each of these can run a command in a container, or yield another identity.
        ("get pods --subresource exec -n shop", "admin shop-admin edit shop-edit"),
        ("get nodes --subresource proxy", "admin"),
        ("create serviceaccounts --subresource token -n shop", "admin shop-admin edit shop-edit"),
    ] {
        assert_eq!(who_can(request), expected, "{request}");
    }

    project.change("level: edit}", "level: view}");
    project.change("  d: {", "  # d: {");
    project.keelyard("apply --yes").exits(0, "is ready");
    assert_eq!(who_can("patch deployments -n shop"), "admin shop-admin");
    assert_eq!(who_can("list pods -n shop"), "admin shop-admin edit view shop-view plan");
    assert_eq!(project.roles("shop-edit@"), [""; 0]);
}

const SHOP: &str = "
access:
  ci: {principals: ['arn:aws:iam::123456789012:role/pull-requests'], level: plan}
namespaces:
  shop: {secrets: {db: {user: shop, password: {awsSecret: shop/db}}}}
manifests: [map.yaml]
charts:
  shop: {chart: stand-in, namespace: shop, values: {size: 1}, valuesFrom: {image.tag: {env: TOKEN}}}
";
const MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {a: one}}";
const GROUP: &str = "keelyard:ci:plan";

/// Does what EKS does with an access entry, for the credentials with the key `READER`.
fn user_of(token: &str) -> Option<Value> {
    let url = BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.")?).ok()?;
    let is_reader = String::from_utf8(url).ok()?.contains("X-Amz-Credential=READER");
    Some(if is_reader { json!({"username": "reader", "groups": [GROUP]}) } else { creator() })
}

fn with_secrets(project: &OnAws, line: &str) -> CommandOutput {
    project
        .cloud
        .restrict_to(json!({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}));
    project
        .run(project.keelyard_command(line).env("KEELYARD_CACHE_DIR", CACHE).env("TOKEN", "s3cr3t"))
}

fn on_pull_request(project: &OnAws, line: &str) -> CommandOutput {
    project.cloud.restrict_to(serde_json::from_str(PLAN_POLICY).unwrap());
    let mut command = project.keelyard_command(line);
    project.run(command.env("KEELYARD_CACHE_DIR", CACHE).env("AWS_ACCESS_KEY_ID", "READER"))
}

#[test]
fn a_plan_without_secrets_or_the_right_to_write_is_applied_where_the_secrets_are() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start_with(&sandbox, user_of, |_| {});
    for name in ["a", "b"] {
        sandbox.join(name, "eks.amazonaws.com/nodegroup", "web-1");
    }
    let options =
        aws::Options { kubernetes: Some(control_plane.kubernetes()), ..aws::Options::default() };
    let project = OnAws::with(options, &format!("{}{SHOP}", crate::eks::SMALL));
    project.copy_chart("stand-in");
    project.write("map.yaml", MAP);
    let role = project.create_role("pull-requests");
    project
        .call("secretsmanager:CreateSecret", json!({"Name": "shop/db", "SecretString": "hunter2"}));
    on_pull_request(&project, "plan --out first.json").exits(0, "+ release shop");
    with_secrets(&project, "apply --plan first.json").exits(0, "is ready");
    let entry = project
        .call("eks:DescribeAccessEntry", json!({"clusterName": "dev", "principalArn": role}));
    assert_eq!(entry["accessEntry"]["kubernetesGroups"], json!([GROUP]));

    on_pull_request(&project, "plan --exit-code").exits(0, "No changes");
    let uncompared = list(&on_pull_request(&project, "plan --output json").json()["notCompared"]);
    let uncompared =
        uncompared.iter().map(|it| ["kind", "name", "reason"].map(|key| text(&it[key])).join(" "));
    assert_eq!(
        uncompared.collect::<Vec<_>>(),
        [
            "secret shop/db `password` needs awsSecret shop/db, which was not read",
            "release shop `image.tag` needs env TOKEN, which was not read",
        ]
    );

    project.change("size: 1", "size: 2");
    project.change("user: shop", "user: admin");
    project.change("namespaces:", "namespaces:\n  blog: {}");
    // Only the apply can know to mask this text.
    project.edit("map.yaml", "one", "pg://db1.internal/shop");
    let comment = on_pull_request(&project, "plan --out plan.json --output markdown").ok();
    insta::assert_snapshot!(comment);
    // A secret that the plan has not seen may change before the apply.
    project.call(
        "secretsmanager:PutSecretValue",
        json!({"SecretId": "shop/db", "SecretString": "db1.internal"}),
    );
    on_pull_request(&project, "apply --plan plan.json").exits(1, "`TOKEN` is not set");
    with_secrets(&project, "apply --plan plan.json").exits(0, "is ready");
    with_secrets(&project, "plan --exit-code").exits(0, "No changes.");
    assert_eq!(sandbox.values("shop", "shop"), json!({"size": 2, "image": {"tag": "s3cr3t"}}));
    assert_eq!(sandbox.get("-n shop secret db", "{.data.password}"), "ZGIxLmludGVybmFs");

    // The key does not suggest a secret, and neither does the file once the reference has left it.
    project.change("image.tag:", "image.digest:");
    let plan = on_pull_request(&project, "plan").exits(0, "values.image.tag: (secret) → (none)");
    assert!(!plan.contains("s3cr3t"), "{plan}");
    project.change("image.digest:", "image.tag:");

    // Drift in a resource that was compared is seen, and makes a saved plan stale.
    on_pull_request(&project, "plan --out empty.json").ok();
    sandbox.kubectl(r#"patch -n shop configmap a -p '{"data": {"a": "three"}}'"#).ok();
    on_pull_request(&project, "plan --exit-code").exits(3, "~ manifest ConfigMap shop/a");
    with_secrets(&project, "apply --plan empty.json").exits(1, "differ from the saved plan");
}
