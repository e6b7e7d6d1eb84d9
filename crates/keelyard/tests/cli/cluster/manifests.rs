//! Namespaces, Secrets and manifests. These clusters have no pools, and most run without any way to
//! become root.

use crate::support::eventually;
use crate::support::sandbox::Sandbox;
use crate::support::{HEAD, Project, Run};

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: arenas.games.test}
spec:
  group: games.test
  scope: Namespaced
  names: {kind: Arena, plural: arenas}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {seats: {type: integer}}}}
";

const APP: &str = "apiVersion: games.test/v1
kind: Arena
metadata: {name: north, namespace: shop}
seats: 8
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: 'web:1', resources: {limits: {cpu: 0.5}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: 'games:viewer', namespace: ignored}
";

const SETTINGS: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {a: '1', b: '2'}\n";

fn started(rest: &str) -> Sandbox {
    let sandbox = Sandbox::without_root(HEAD, "");
    sandbox.apply();
    sandbox.write("keelyard.yaml", format!("{HEAD}{rest}"));
    sandbox
}

#[test]
fn manifests_are_applied_in_order_kept_and_pruned() {
    let sandbox = Sandbox::without_root(
        &format!("{HEAD}namespaces: {{shop: {{}}}}\nmanifests: [deploy]"),
        "",
    );
    sandbox.write("deploy/app.yaml", APP);
    sandbox.write("deploy/more/crd.yml", CRD);
    sandbox.write("deploy/settings.yaml", SETTINGS);
    sandbox.write("deploy/README.md", "not a manifest");
    sandbox.apply();
    assert_eq!(sandbox.get("-n shop arena north", "{.seats}"), "8");

    // Fields that the manifests do not set are left to other field managers.
    sandbox.kubectl("scale -n shop deployment web --replicas 3").ok();
    sandbox.kubectl("set image -n shop deployment/web web=web:2").ok();
    sandbox.edit("deploy/settings.yaml", ", b: '2'", "");
    assert_eq!(
        sandbox.plan(),
        [
            "update manifest Deployment.apps shop/web; spec.template.spec.containers[web].image: web:2 -> web:1",
            "update manifest ConfigMap settings; data.b: 2 -> null",
        ]
    );
    sandbox.apply();
    assert_eq!(sandbox.get("-n shop deployment web", "{.spec.replicas}"), "3");
    assert_eq!(sandbox.get("configmap settings", "{.data}"), r#"{"a":"1"}"#);

    sandbox.edit("deploy/more/crd.yml", "{seats:", "{map: {type: string}, seats:");
    sandbox.edit("deploy/app.yaml", "seats: 8", "seats: 8\nmap: dunes");
    sandbox.apply();
    assert_eq!(sandbox.get("-n shop arena north", "{.map}"), "dunes");

    sandbox.edit("keelyard.yaml", "{shop: {}}", "{}");
    sandbox.keelyard("plan").exits(1, "namespace shop would be deleted, but manifest");
    sandbox.edit("keelyard.yaml", "[deploy]", "[deploy/settings.yaml]");
    sandbox.keelyard("plan --cloud-only --exit-code").exits(0, "Skipping namespaces");
    let changes = sandbox.keelyard("plan --output json").json()["changes"].clone();
    let lost =
        changes.as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["dataLoss"]));
    assert_eq!(
        lost.collect::<Vec<_>>(),
        [
            r#""Arena.games.test shop/north" false"#,
            r#""ClusterRole.rbac.authorization.k8s.io games:viewer" false"#,
            r#""CustomResourceDefinition.apiextensions.k8s.io arenas.games.test" true"#,
            r#""Deployment.apps shop/web" false"#,
            r#""Service shop/web" false"#,
            r#""shop" false"#,
        ]
    );
    sandbox.keelyard("apply --yes --allow-data-loss").exits(0, "- namespace shop\n");
    for gone in ["namespace shop", "crd arenas.games.test", "clusterrole games:viewer"] {
        sandbox.kubectl(&format!("get {gone}")).exits(1, "NotFound");
    }
    sandbox.kubectl("get configmap settings").ok();
}

#[test]
fn foreign_objects_are_changed_only_once_they_are_adopted() {
    let sandbox =
        started("namespaces: {theirs: {}, default: {labels: {a: b}}}\nmanifests: settings.yaml");
    sandbox.write("settings.yaml", SETTINGS);
    sandbox.kubectl("create namespace theirs").ok();
    sandbox.kubectl("create configmap settings --from-literal=c=3").ok();
    let refusal = sandbox
        .keelyard("apply --yes")
        .exits(1, "namespace theirs exists, but keelyard did not create it");
    assert!(refusal.contains("ConfigMap settings exists"), "{refusal}");
    sandbox.keelyard("apply --yes --adopt").exits(0, "owner: (none) → keelyard");
    assert_eq!(sandbox.get("configmap settings", "{.data}"), r#"{"a":"1","b":"2","c":"3"}"#);
    assert_eq!(sandbox.get("namespace default", "{.metadata.labels.a}"), "b");

    sandbox.kubectl("create configmap copy").ok();
    sandbox.kubectl("label configmap copy keelyard-owner=local").ok();
    sandbox.edit("keelyard.yaml", ", default: {labels: {a: b}}", "");
    assert_eq!(sandbox.plan(), ["delete namespace-labels default"]);
    sandbox.apply();
    assert_eq!(sandbox.get("namespace default", "{.metadata.labels.a}{.status.phase}"), "Active");
}

#[test]
fn a_plan_reports_each_rejected_manifest_with_a_fitting_hint() {
    let sandbox = started("manifests: [settings.yaml, odd.yaml]");
    sandbox.write("settings.yaml", SETTINGS.replace("\ndata:", "\ndtaa:"));
    sandbox.write("odd.yaml", "apiVersion: games.test/v1\nkind: Arena\nmetadata: {name: a}");
    let refusal =
        sandbox.keelyard("plan").exits(1, "the cluster has no kind Arena in games.test/v1");
    assert!(refusal.contains("ConfigMap settings: ") && refusal.contains(".dtaa"), "{refusal}");
    assert!(refusal.contains("add the CRD") && !refusal.contains("in one apply"), "{refusal}");

    sandbox.write("settings.yaml", SETTINGS.replace("name: settings", "name: Not_A_Name"));
    let refusal = sandbox.keelyard("plan").exits(1, "rejects it: metadata.name: Invalid value");
    assert!(!refusal.contains("in one apply"), "{refusal}");

    sandbox
        .write("settings.yaml", SETTINGS.replace("name: settings", "name: a, namespace: nowhere"));
    sandbox.keelyard("plan").exits(1, "namespaces \"nowhere\" not found; add the namespace");

    let arena = "apiVersion: games.test/v1\nkind: Arena\nmetadata: {name: a}\nseats: 1";
    sandbox.write("odd.yaml", format!("{CRD}---\n{arena}"));
    sandbox.write("settings.yaml", pod("once", "restartPolicy: Never"));
    sandbox.apply();
    sandbox.edit("odd.yaml", "seats: 1", "saets: 1");
    sandbox.edit("settings.yaml", "Never", "Always");
    let refusal = sandbox.keelyard("plan").exits(1, ".saets");
    assert!(
        refusal.contains("Pod once: the API server rejects it: spec: ")
            && refusal.contains("to change an immutable field"),
        "{refusal}"
    );
}

/// A manifest with nothing but its identity. `rest` has more keys of its metadata.
fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!(
        "---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, {rest}}}}}\n"
    )
}

#[test]
fn two_spellings_of_one_object_are_refused_without_a_cluster() {
    const STRAY: &str = "namespace: stray";
    let role = |rest| object("rbac.authorization.k8s.io/v1", "ClusterRole", "viewer", rest);
    let arena = |version, rest| object(version, "Arena", "north", rest);
    let config_map = |rest| object("v1", "ConfigMap", "a", rest);
    let cluster_scoped_crd = CRD.replace("Namespaced", "Cluster");
    let project =
        Project::with_file(format!("{HEAD}namespaces: {{shop: {{}}}}\nmanifests: all.yaml"));
    for manifests in [
        object("v1", "Namespace", "shop", STRAY),
        object("v1", "Namespace", "blog", STRAY) + &object("v1", "Namespace", "blog", ""),
        role("") + &role(STRAY),
        role("namespace: shop") + &role(STRAY),
        cluster_scoped_crd + &arena("games.test/v1", "") + &arena("games.test/v1", STRAY),
        config_map("") + &config_map("namespace: default"),
        arena("games.test/v1", "") + &arena("games.test/v2", ""),
    ] {
        project.write("all.yaml", &manifests);
        let output = project.keelyard("plan").exits(1, "error");
        let is_explained = ["duplicate-object", "is defined twice"].map(|it| output.contains(it));
        assert!(is_explained.contains(&true), "{manifests}\n{output}");
    }

    // Objects of a namespaced kind may share a name.
    let arenas = arena("games.test/v1", "") + &arena("games.test/v1", "namespace: shop");
    project.write("all.yaml", CRD.to_owned() + &arenas + &role(STRAY));
    project.keelyard("plan").exits(0, "+ manifest Arena.games.test shop/north");
}

#[test]
fn a_kind_that_a_chart_may_install_is_judged_once_the_chart_is_ready() {
    let sandbox = Sandbox::new(HEAD);
    sandbox.apply();
    sandbox.write("kinds/Chart.yaml", "{apiVersion: v2, name: kinds, version: 1.0.0}");
    sandbox.write("kinds/templates/crd.yaml", CRD.replace("Namespaced", "Cluster"));
    let charts = "charts: {kinds: {chart: kinds, timeout: 20s}}";
    sandbox.write("keelyard.yaml", format!("{HEAD}manifests: all.yaml\n{charts}"));
    let arena = |name, rest| object("games.test/v1", "Arena", name, rest);
    let manifests = [
        arena("north", ""),
        arena("twice", ""),
        arena("twice", "namespace: stray"),
        object("games.test/v1", "Arnea", "misspelt", ""),
    ];
    sandbox.write("all.yaml", manifests.concat());

    let output = sandbox.keelyard("apply --yes").exits(1, "has no kind Arnea in games.test/v1");
    assert!(!output.contains("gave up") && output.contains("is defined twice"), "{output}");
    sandbox.kubectl("get arena north").ok();
    sandbox.keelyard("plan").exits(1, "is defined twice");
}

fn pod(name: &str, setting: &str) -> String {
    let spec = format!("{{containers: [{{name: a, image: 'a:1'}}], {setting}}}");
    format!("---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

#[test]
fn objects_that_block_each_other_still_converge() {
    let sandbox = started("manifests: all.yaml\nnamespaces: {default: {secrets: {db: {a: b}}}}");
    let rest = "---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 9
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathered}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {kubernetes.io/bootstrapping: rbac-defaults}}]}
rules: []
";
    let first = pod("first", "priorityClassName: high") + rest;
    sandbox.write("all.yaml", &first);
    sandbox.apply();

    let obstacles = "---
apiVersion: v1
kind: ResourceQuota
metadata: {name: one}
spec: {hard: {pods: 1}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: broken}
webhooks:
- name: broken.games.test
  clientConfig: {url: 'https://127.0.0.1:9'}
  rules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [secrets]}]
  admissionReviewVersions: [v1]
  sideEffects: None
";
    sandbox.write("all.yaml", first.clone() + obstacles);
    sandbox.apply();
    eventually("the quota and the webhook are enforced", || {
        sandbox.get("quota one", "{.status.used.pods}") == "1"
            && sandbox.kubectl("create secret generic a --dry-run=server").code == Some(1)
    });
    sandbox.keelyard("plan --exit-code").ok();
    sandbox.write("all.yaml", first + &pod("second", ""));
    sandbox.keelyard("apply --yes").exits(1, "exceeded quota");
    sandbox.apply();
    assert_eq!(sandbox.get("pods,quota", "{.items[*].metadata.name}"), "first second");
}

#[test]
fn secrets_arrive_byte_for_byte_and_are_never_shown() {
    let values =
        "{typed: 'hunter2 \"$x', number: 007, variable: {env: PASSWORD}, bytes: {file: key.bin}}";
    let sandbox = started(&format!(
        "namespaces: {{shop: {{secrets: {{db: {values}}}}}}}\nmanifests: secret.yaml"
    ));
    let manifest =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: api}\nstringData: {a: hunter2, b: x}\n";
    sandbox.write("secret.yaml", manifest);
    sandbox.write("key.bin", b"\xff\x00\r\n");
    sandbox.keelyard("check").exits(0, "1 warning");
    sandbox.keelyard("plan").exits(0, "secret shop/db: not fully compared");
    sandbox.keelyard("apply --yes").exits(1, "the environment variable `PASSWORD` is not set");
    let run = |line: &str, code, saying: &str| {
        let text =
            sandbox.keelyard_command(line).env("PASSWORD", "hunter2").run().exits(code, saying);
        assert!(!["hunter2", "aHVudGVy", "31337"].iter().any(|it| text.contains(it)), "{text}");
    };
    run("plan --output json", 0, "(secret)");
    run("apply --yes", 0, "data.variable: (secret)");
    let stored = "{.data.typed} {.data.number} {.data.variable} {.data.bytes}";
    assert_eq!(
        sandbox.get("-n shop secret db", stored),
        "aHVudGVyMiAiJHg= MDA3 aHVudGVyMg== /wANCg=="
    );
    run("plan --exit-code", 0, "No changes.");

    sandbox.edit("secret.yaml", ", b: x", "");
    run("apply --yes", 0, "data.b: (secret) → (none)");
    assert_eq!(sandbox.get("secret api", "{.data}"), r#"{"a":"aHVudGVyMg=="}"#);
    for (from, to) in
        [("hunter2", "31337"), ("stringData", "data"), ("stringData", "type: a\nstringData")]
    {
        sandbox.write("secret.yaml", manifest.replace(from, to));
        run("plan", 1, "secret default/api: the API server rejects it: ");
    }
}
