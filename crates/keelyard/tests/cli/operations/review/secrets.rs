//! A different canary in each place that a secret can come from, and none in any output.

use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_fakes::aws::Aws;
use keelyard_fakes::google::Google;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;

use super::super::clouds::Cloud;
use super::{APPLY, HEAD, deployment};
use crate::support::sandbox::{Sandbox, bind};
use crate::support::{Project, Run, eventually};

/// Each canary starts with this, and goes on with the name of its place.
const CANARY: &str = "canary7";
const PLANS: [&str; 3] = ["plan --out plan.json", "plan --output json", "plan --output markdown"];
const CHECKS: [&str; 3] = ["check", "check --output json", "check --output github"];

const FILE: &str = "namespaces:
  default:
    secrets:
      db: {typed: canary7-typed, variable: {env: PASSWORD}, file: {file: password}}
manifests: deploy
charts:
  shop:
    chart: shop
    valuesFiles: values.yaml
    values: {secretKey: canary7-inline, env: [{name: API_TOKEN, value: canary7-inline-env}]}
  remote: {repo: 'http://canary7-user:canary7-login@127.0.0.1:8080', chart: remote, version: 1.0.0}
";
const VALUES: &str = r#"{image: {tag: v1.2.3-alpine}, motto: "canary7-values <'\">", db: {password: canary7-values-key}}"#;
const MANIFESTS: &str = "apiVersion: v1
kind: Secret
metadata: {name: api}
stringData: {a: canary7-manifest}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  DB_PASSWORD: canary7-config
  DB_URL: postgres://u:canary7-url@db/shop
  COPY: again canary7-typed
  LEVEL: info
  app.ini: |
    host = db
    password = canary7-ini
";
const TEMPLATE: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: rendered}
data:
  joined: {{ printf "x-%s-y" .Values.motto | quote }}
  encoded: {{ printf "u:%s" .Values.db.password | b64enc | quote }}
  shouted: {{ .Values.secretKey | upper | quote }}
  json: {{ toJson .Values.motto | quote }}
  query: {{ urlquery .Values.motto | quote }}
  variables: {{ toYaml .Values.env | quote }}
  found: {{ dig "data" "a" "" (lookup "v1" "ConfigMap" "default" "theirs") | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: rendered}
stringData: {own: canary7-chart, given: {{ .Values.db.password | quote }}}
"#;

/// All that the commands have printed.
#[derive(Default)]
struct Watch(RefCell<String>);

impl Watch {
    #[track_caller]
    fn look_at(&self, text: &str) {
        // In base64, it takes one of three forms by its offset.
        let encoded = ["", "a", "aa"]
            .map(|before| BASE64_STANDARD.encode(format!("{before}{CANARY}"))[4..8].to_owned());
        let is_there =
            text.to_lowercase().contains(CANARY) || encoded.iter().any(|it| text.contains(it));
        assert!(!is_there, "{text}");
        self.0.borrow_mut().push_str(text);
    }

    #[track_caller]
    fn run(&self, command: &mut Command, code: i32) {
        let version =
            if self.0.borrow().contains("is ready") { "canary7-env-new" } else { "canary7-env" };
        self.look_at(&command.env("PASSWORD", version).run().exits(code, ""));
    }

    #[track_caller]
    fn run_all(&self, sandbox: &Sandbox, lines: &[&str], code: i32) {
        for line in lines {
            self.run(&mut sandbox.keelyard_command(line), code);
        }
    }

    /// Every form of a plan, then an apply.
    #[track_caller]
    fn plan_and_apply(&self, sandbox: &Sandbox, code: i32) {
        self.run_all(sandbox, &PLANS, code);
        self.look_at(&sandbox.read("plan.json"));
        self.run_all(sandbox, &[APPLY], code);
    }

    #[track_caller]
    fn has_seen(&self, text: &str) {
        assert!(self.0.borrow().contains(text), "{text:?} is not in:\n{}", self.0.borrow());
    }
}

#[test]
fn no_command_prints_a_secret_and_a_plan_shows_what_cannot_be_one() {
    let watch = Watch::default();
    in_a_cluster(&watch);
    in_files_with_errors(&watch);
    in_the_clouds(&watch);
    in_terraform(&watch);
    for visible in [
        "values.image.tag: v1.2.3-alpine → v1.2.4-alpine",
        "image: web:v1.2.3-alpine → web:v1.2.4-alpine",
    ] {
        watch.has_seen(visible);
    }
}

fn in_a_cluster(watch: &Watch) {
    let sandbox = Sandbox::running();
    sandbox.use_own_chart_cache();
    sandbox.create(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {a: canary7-lookup}}",
    );
    sandbox.write_chart("remote", &[]);
    sandbox.helm("package remote --destination site").ok();
    sandbox.helm("repo index site").ok();
    record_helms_arguments(&sandbox);
    let web = deployment(
        "web",
        "0",
        "image: web:{{ .Values.image.tag }}\n        env: {{ toJson .Values.env }}",
    );
    sandbox.write_chart("shop", &[("web", &web), ("rendered", TEMPLATE)]);
    let own =
        deployment("own", "0", "image: a\n        env: [{name: TOKEN, value: canary7-env-entry}]");
    let inputs = [
        ("values.yaml", VALUES),
        ("password", "canary7-file"),
        ("deploy/a.yaml", MANIFESTS),
        ("deploy/own.yaml", &own),
    ];
    for (name, text) in inputs {
        sandbox.write(name, text);
    }
    sandbox.set(FILE);
    // The repository is down, and then it refuses any other login.
    watch.run_all(&sandbox, &PLANS, 0);
    watch.run_all(&sandbox, &[APPLY, "fetch-tools"], 1);
    watch.has_seen("cannot fetch the chart remote");
    sandbox.write("httpd.conf", "/:canary7-user:canary7-login");
    let server = "httpd -f -p 127.0.0.1:8080 -h site -c ../httpd.conf";
    let _server = crate::support::running::Running::start(sandbox.command("busybox").line(server));
    eventually("it serves", || sandbox.keelyard("fetch-tools").code == Some(0));
    watch.run_all(&sandbox, &CHECKS, 0);
    watch.plan_and_apply(&sandbox, 0);
    assert_eq!(sandbox.path("plan.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // Every secret changes, and people add their own.
    sandbox.kubectl("set env deployment/own THEIRS=canary7-live").ok();
    sandbox.kubectl("set env deployment/web API_TOKEN=canary7-live-chart").ok();
    sandbox.patch_as(
        "kubectl-edit",
        "configmap settings",
        r#"[{"op": "replace", "path": "/data/LEVEL", "value": "canary7-edit"}]"#,
    );
    sandbox.patch_as(
        "kubectl-edit",
        "configmap theirs",
        r#"[{"op": "replace", "path": "/data/a", "value": "canary7-found"}]"#,
    );
    for name in inputs
        .map(|(name, _)| name)
        .into_iter()
        .chain(["keelyard.yaml", "shop/templates/rendered.yaml"])
    {
        let text = sandbox.read(name).replace("canary7-", "canary7-new-");
        sandbox.write(name, text.replace("new-user", "user").replace("new-login", "login"));
    }
    sandbox.edit("deploy/own.yaml", "env: [", "env: [{name: ADDED, value: plain}, ");
    sandbox.edit("values.yaml", "v1.2.3", "v1.2.4");
    watch.plan_and_apply(&sandbox, 0);
    watch.has_seen("env[ADDED].value: (none) → plain");
    watch.has_seen("data.DB_URL: postgres://(secret)@db/shop → postgres://(secret)@db/shop");

    // An inline value replaces one from a file, which then leaves.
    sandbox.edit("keelyard.yaml", "values: {", "values: {motto: plain, ");
    sandbox.write(
        "values.yaml",
        "{image: {tag: v1.2.4-alpine}, db: {password: canary7-last}, other: canary7-other}",
    );
    watch.plan_and_apply(&sandbox, 0);
    watch.has_seen("values.motto: (secret) → plain");
    watch.run_all(&sandbox, &["status", "status --output json"], 0);

    let rendered = sandbox.read("shop/templates/rendered.yaml");
    for quoted in
        [".Values.other", "(b64enc .Values.other)", "(toJson .Values)", "(toYaml .Values | b64enc)"]
    {
        sandbox.write("shop/templates/rendered.yaml", format!("{{{{ fail {quoted} }}}}"));
        watch.plan_and_apply(&sandbox, 1);
    }
    // Only the API server refuses this, and quotes it.
    let label = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {a: '{{ b64enc .Values.other }} '}}}";
    sandbox.write("shop/templates/rendered.yaml", rendered.clone() + label);
    watch.run_all(&sandbox, &[APPLY], 1);
    watch.has_seen(r#"Invalid value: "(secret) ""#);
    sandbox.write("shop/templates/rendered.yaml", rendered);
    sandbox.edit(
        "deploy/a.yaml",
        "{name: settings}",
        "{name: settings, labels: {a: 'canary7-new-typed '}}",
    );
    watch.plan_and_apply(&sandbox, 1);

    sandbox.set(
        "charts: {oci: {chart: 'oci://canary7-user:canary7-oci@127.0.0.1:9/web', version: 1.0.0}}",
    );
    watch.run_all(&sandbox, &PLANS, 0);
    watch.run_all(&sandbox, &[APPLY], 1);
    sandbox.set("");
    watch.plan_and_apply(&sandbox, 0);
    watch.run_all(&sandbox, &["destroy --yes"], 0);
    let arguments = sandbox.read("arguments");
    assert!(
        arguments.contains("oci://127.0.0.1:9/web") && arguments.contains("upgrade shop"),
        "{arguments}"
    );
    watch.look_at(&arguments);
}

/// Each command line goes into the file `arguments`.
fn record_helms_arguments(sandbox: &Sandbox) {
    let helm = Sandbox::tool("helm", "helm");
    sandbox.write("real/helm", "");
    bind(&helm, sandbox.path("real/helm").to_str().unwrap());
    sandbox.write("recorder", "#!/bin/sh\necho \"$*\" >>arguments\nexec real/helm \"$@\"\n");
    sandbox.shell("chmod +x recorder");
    bind(&sandbox.path("recorder"), helm.to_str().unwrap());
}

fn in_files_with_errors(watch: &Watch) {
    let eks = "name: dev\nkubernetes: '1.34'\neks: {region: us-east-1}\npools:\n  web:\n    eks:\n";
    let chart = |rest: &str| format!("{HEAD}charts:\n  shop:\n    chart: shop\n{rest}\n");
    let key_file = json!({"type": "service_account", "private_key_id": "canary7-id", "private_key": "canary7-key"});
    let other = |key: &str| format!("{HEAD}{key}");
    let values = chart("    valuesFiles: other");
    for (file, other) in [
        (chart("    values:\n      secretKey: canary7-key: x"), ""),
        (chart("    values:\n      env:\n      - name: A\n        value: canary7-value: x"), ""),
        (chart("    values: {env: [{name: A, value: canary7-flow}], a: 1, a: 2}"), ""),
        (chart("    repo: 'ftp://u:canary7-repo@charts.test'"), ""),
        (format!("{eks}      beforeJoin: join canary7-script: x\n"), ""),
        (format!("{eks}      beforeJoin: |\n        a\n       join canary7-block\n"), ""),
        (format!("{eks}      befroeJoin: join canary7-slip\n"), ""),
        (format!("{eks}      userData: [canary7-data]\n"), ""),
        (
            format!(
                "{HEAD}pools:\n  web:\n    gke:\n      metadata:\n        a: canary7-metadata: x"
            ),
            "",
        ),
        (key_file.to_string(), ""),
        ("canary7-token\n".to_owned(), ""),
        (other("manifests: other"), &key_file.to_string()),
        (other("manifests: other"), "kind: Pod\nspec:\n  args:\n  - a\n  args: [canary7-args]"),
        (other("manifests: other"), "kind: Pod\nenv:\n- name: A\n  value: canary7-pod: x"),
        (values.clone(), "motto: canary7-motto: x"),
        (values.clone(), "canary7-alone"),
    ] {
        let project = Project::with_file(&file);
        project.write("other", other);
        project.write("shop/Chart.yaml", "");
        for line in CHECKS.iter().chain(&PLANS).chain(&[APPLY, "render --out configs"]) {
            watch.run(project.command(crate::support::KEELYARD).line(line), 1);
        }
    }
}

fn in_the_clouds(watch: &Watch) {
    fn each<C: Cloud>(watch: &Watch, file: &str) {
        let project = C::project(None, file);
        for _ in 0..2 {
            for line in PLANS.iter().chain(&[APPLY]) {
                watch.run(
                    &mut project.keelyard_command(&format!("{line} --cloud-only --no-drain")),
                    0,
                );
            }
            watch.look_at(&project.read("plan.json"));
            watch.run(&mut project.keelyard_command("status --output json"), 0);
            project.write("keelyard.yaml", file.replace("canary7-", "canary7-new-"));
        }
    }
    let metadata = "gke: {metadata: {token: canary7-token, startup-script: run canary7-script}},";
    each::<Google>(watch, &Google::file("1.34", metadata));
    watch.has_seen("gke.metadata.token: (secret) → (secret)");
    let addon =
        "addons: {coredns: {values: {corefile: 'forward . https://u:canary7-addon@dns.test'}}}";
    each::<Aws>(
        watch,
        &format!("{}\n{addon}", Aws::file("1.34", "eks: {beforeJoin: join canary7-join},")),
    );
}

fn in_terraform(watch: &Watch) {
    let project = Project::new();
    project.write(
        "main.tf",
        r#"
variable "token" {
  sensitive = true
}
resource "random_password" "db" {}
data "external" "vault" {}
data "external" "shown" {}
module "workers" {
  source                          = "cloudposse/eks-node-group/aws"
  cluster_name                    = "dev"
  before_cluster_joining_userdata = ["join ${base64encode(var.token)}"]
  kubernetes_labels = {
    upper  = upper(var.token)
    random = random_password.db.result
    marked = data.external.vault.result.key
    copied = data.external.shown.result.copy
    open   = data.external.shown.result.team
    inline = sensitive("canary7-function")
  }
}
"#,
    );
    project.write("terraform.tfvars", r#"token = "canary7-variable""#);
    let resource = |mode, r#type, name, attributes, marks| {
        let instance = json!({"attributes": attributes, "sensitive_attributes": marks});
        json!({"mode": mode, "type": r#type, "name": name, "instances": [instance]})
    };
    let key = json!([[{"type": "get_attr", "value": "result"}, {"type": "index", "value": {"value": "key", "type": "string"}}]]);
    let resources = [
        resource(
            "managed",
            "random_password",
            "db",
            json!({"result": "canary7-random"}),
            json!([]),
        ),
        resource("data", "external", "vault", json!({"result": {"key": "canary7-state"}}), key),
        resource(
            "data",
            "external",
            "shown",
            json!({"result": {"copy": "x-canary7-variable", "team": "games"}}),
            json!([]),
        ),
    ];
    project.write("state.json", json!({"version": 4, "resources": resources}).to_string());
    let shown = json!({"mode": "data", "type": "external", "name": "vault",
        "values": {"result": {"key": "canary7-shown"}}, "sensitive_values": {"result": {"key": true}}});
    project.write(
        "shown.json",
        json!({"format_version": "1.0", "values": {"root_module": {"resources": [shown]}}})
            .to_string(),
    );
    for flags in ["--state state.json", "--state shown.json --var token=canary7-flag"] {
        watch.run(
            project.command(crate::support::KEELYARD).line(&format!("import terraform . {flags}")),
            0,
        );
    }
    watch.has_seen("open: games");
    watch.has_seen("`var.token` is sensitive");
}

#[test]
fn a_killed_run_leaves_no_kubeconfig() {
    let sandbox = Sandbox::running();
    let hook = "{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, \
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    sandbox.write_chart("shop", &[("hook", hook)]);
    sandbox.set("charts: {shop: {chart: shop}}");
    sandbox.shell("mkdir temporary");
    let mut apply = sandbox.keelyard_command(APPLY);
    apply.env("TMPDIR", sandbox.path("temporary")).process_group(0);
    let mut apply = apply.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("Helm waits for the hook", || sandbox.kubectl("get job hook").code == Some(0));
    killpg(Pid::from_raw(apply.id().cast_signed()), Signal::SIGKILL).unwrap();
    apply.wait().unwrap();
    assert_eq!(sandbox.shell("find temporary -type f"), "");
}
