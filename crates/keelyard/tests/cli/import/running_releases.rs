//! What an import reads through the Kubernetes API. This runs a real API server, and the real Helm.

use keelyard_fakes::aws::Options;
use serde_json::json;

use crate::eks::unmanaged::Unmanaged;
use crate::support::CommandOutput;
use crate::support::aws::OnAws;
use crate::support::control_plane::ControlPlane;
use crate::support::sandbox::{CACHE, Sandbox};

const PASSWORD: &str = "correct-horse-battery";
const FILE: &str = "
name: dev
kubernetes: '1.34'
eks: {region: us-east-1}
access:
  reviewers: {principals: ['arn:aws:iam::123456789012:role/dev'], level: view, namespaces: [shop]}
namespaces:
  shop:
    labels: {team: web}
    secrets: {db: {password: {env: SHOP_DB_PASSWORD}}}
    serviceAccounts:
      plain: {}
      web: {eks: {identity: irsa}}
      charts: {create: false, eks: {identity: irsa}}
charts:
  web:
    chart: stand-in
    namespace: shop
    values: {replicas: 0}
    valuesFrom: {text: {env: WEB_TEXT}}
manifests: [settings.yaml]
";

fn run(project: &OnAws, line: &str) -> CommandOutput {
    let mut command = project.keelyard_command(line);
    command
        .env("KEELYARD_CACHE_DIR", CACHE)
        .env("SHOP_DB_PASSWORD", PASSWORD)
        .env("WEB_TEXT", "private-words");
    project.run(&mut command)
}

fn options(control_plane: &ControlPlane) -> Options {
    Options { kubernetes: Some(control_plane.kubernetes()), ..Options::default() }
}

#[test]
fn a_lost_file_comes_back_without_its_secrets() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |_| true);
    let project = OnAws::with(options(&control_plane), FILE);
    project.create_role("dev");
    project.copy_chart("stand-in");
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}, "data": {"a": "1\n\n2\n"}});
    project.write("settings.yaml", settings.to_string());
    run(&project, "apply --yes").exits(0, "is ready");
    sandbox.copy_chart("stand-in");
    sandbox.helm("install theirs stand-in --set replicas=0").ok();

    let notes = project.import_running("");
    assert!(notes.contains("keelyard has applied ConfigMap settings from manifests"), "{notes}");
    project.keelyard("check").exits(1, "!missing");
    project
        .keelyard("import eks --region us-east-1 --cluster dev --manifests settings.yaml")
        .exits(1, "exists already");

    let notes = project.import_running("--manifests objects.yaml");
    let all = [notes, project.read("keelyard.yaml"), project.read("objects.yaml")].concat();
    assert!(!all.contains(PASSWORD) && !all.contains("private-words"), "{all}");
    assert!(
        all.contains("default/theirs is left out, because keelyard did not install it"),
        "{all}"
    );
    let ran = run(&project, "plan --exit-code");
    assert_eq!(ran.code, Some(0), "{all}{}", ran.text());
}

#[test]
fn a_release_is_adopted_with_its_cluster_once_its_chart_is_known() {
    let sandbox = Sandbox::new("");
    let control_plane = ControlPlane::start(&sandbox, |_| true);
    let account = Unmanaged::with(options(&control_plane)).cluster("dev", "1.34");
    sandbox.copy_chart("stand-in");
    sandbox.helm("package stand-in --destination site").ok();
    sandbox.helm("repo index site").ok();
    let _server = sandbox.serve(&sandbox.path("site"));
    sandbox.helm("install web site/stand-in-1.0.0.tgz --set replicas=0,text=theirs").ok();

    let project = account.project(FILE);
    let notes = project.import_running("");
    assert!(
        notes.contains(
            "Helm does not record which repository a chart is from; add `--set 'charts.web.repo="
        ),
        "{notes}"
    );
    project.import_running("--set charts.web.repo=http://127.0.0.1:8080");
    let changes = run(&project, "plan --adopt --output json").changes();
    assert!(changes.iter().all(|it| it.starts_with("update ")), "{changes:?}");
    run(&project, "apply --yes --adopt").exits(0, "is ready");
    assert_eq!(sandbox.releases(), ["web 1 deployed"]);
    project.import_running("");
    run(&project, "plan --exit-code").exits(0, "No changes.");
}
