//! Helm releases, through the real Helm.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::sandbox::{Sandbox, bind};
use crate::support::{HEAD, eventually};

/// A running cluster with `pools`. Its cluster file also has `rest`, which is not applied yet.
fn started(pools: &str, rest: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{HEAD}{pools}"));
    sandbox.apply();
    if !pools.is_empty() {
        sandbox.load_busybox();
    }
    sandbox.copy_chart("web");
    sandbox.write("keelyard.yaml", format!("{HEAD}{pools}\n{rest}"));
    sandbox
}

const NODE: &str = "pools: {work: {}}";

#[test]
fn a_chart_is_installed_left_alone_upgraded_and_uninstalled() {
    let chart = "charts: {web: {chart: web, namespace: shop, valuesFiles: values.yaml, values: {text: one, replicas: 1}}}";
    let sandbox = started(NODE, chart);
    sandbox.write("values.yaml", "replicas: 9\ndefinition: true\nmotto: hunter2\nsize: 3000000");
    let serves = |text| {
        assert_eq!(sandbox.fetch("-n shop deployment/web", "127.0.0.1").as_deref(), Some(text));
    };
    sandbox.apply();
    serves("one");
    assert_eq!(sandbox.get("-n shop deployment web", "{.spec.replicas}"), "1");

    let helm = Sandbox::tool("helm", "helm");
    bind(Path::new("/bin/false"), helm.to_str().unwrap());
    assert!(sandbox.apply().contains("No changes."));
    let status = sandbox.keelyard("status --output json").json();
    assert_eq!(
        [&status["addons"][0]["version"], &status["addons"][0]["state"]],
        ["1.0.0", "ready"]
    );
    nix::mount::umount(&helm).unwrap();

    sandbox.edit("keelyard.yaml", "text: one", "text: two");
    sandbox.edit("values.yaml", "hunter2", "hunter3");
    assert_eq!(
        sandbox.plan(),
        [
            "update release web; values.motto: (secret) -> (secret); values.text: one -> two",
            "update Deployment.apps shop/web; spec.template.spec.containers[web].env[TEXT].value: one -> two",
        ]
    );
    assert!(!sandbox.apply().contains("hunter"));
    serves("two");

    sandbox.edit("web/values.yaml", "echo \"$TEXT\"", "echo \"$TEXT\" too");
    sandbox.apply();
    serves("two too");
    sandbox.kubectl("delete -n shop deployment web").ok();
    assert_eq!(sandbox.plan(), ["update release web", "create Deployment.apps shop/web"]);
    sandbox.apply();
    assert_eq!(sandbox.releases(), ["web 3 deployed"]);

    sandbox
        .write("arena.yaml", "{apiVersion: games.test/v1, kind: Arena, metadata: {name: north}}");
    sandbox.kubectl("create -f arena.yaml").ok();
    sandbox.edit("keelyard.yaml", chart.replace("one", "two").as_str(), "");
    sandbox
        .keelyard("apply --yes --allow-data-loss")
        .exits(0, "- release web  data loss: the custom resources of the CRD arenas.games.test");
    assert_eq!(sandbox.releases(), [""; 0]);
    for gone in ["namespace shop", "crd arenas.games.test"] {
        sandbox.kubectl(&format!("get {gone}")).exits(1, "NotFound");
    }
}

#[test]
fn a_pod_that_does_not_run_is_named_with_its_reason() {
    let charts = "charts:
  homeless: {chart: web, timeout: 15s, values: {nodeSelector: {no: where}}}
  unpulled: {chart: web, timeout: 15s, values: {image: 'keelyard.invalid/absent:1'}}
  crashing: {chart: web, timeout: 15s, values: {script: 'echo no database; exit 7'}}
  hooked: {chart: web, values: {hook: 'echo no schema; exit 3'}}
  ledger: {chart: ledger, timeout: 15s, values: {storageClass: fast}}
  later: {chart: web, after: crashing}
  sound: {chart: web}";
    let sandbox = started(NODE, charts);
    sandbox.copy_chart("ledger");
    let output = sandbox.keelyard("apply --yes").exits(1, "Run the command again to continue.");
    let unbound =
        "15s: PVC default/data-ledger-0 is not bound: there is no StorageClass named fast";
    assert!(output.contains(unbound), "{output}");
    for (release, reason) in [
        ("homeless", "is unschedulable: 0/1 nodes are available: 1 node(s) didn't match"),
        ("unpulled", "cannot pull the image keelyard.invalid/absent:1"),
        ("crashing", "is crashing: container web exited with code 7\n    | no database"),
        ("hooked", "is crashing: container hook exited with code 3\n    | no schema"),
    ] {
        let pods = sandbox.get("pods", "{.items[*].metadata.name}");
        let pod = pods.split(' ').find(|pod| pod.starts_with(release)).unwrap();
        let error =
            output.split("error: ").find(|it| it.starts_with(&format!("release {release}: ")));
        assert!(error.unwrap().contains(&format!("pod default/{pod} {reason}")), "{output}");
    }
    assert!(!sandbox.releases().concat().contains("later"));

    // Helm has installed the release, but a second apply still fails while the pod is not ready.
    sandbox.write(
        "keelyard.yaml",
        format!("{HEAD}{NODE}\n{}", charts.split("\n  unpulled").next().unwrap()),
    );
    sandbox.edit("keelyard.yaml", "15s", "1s");
    sandbox.keelyard("apply --yes").exits(1, "is unschedulable");
    sandbox.edit("keelyard.yaml", ", timeout: 1s, values: {nodeSelector: {no: where}}", "");
    sandbox.apply();
    assert_eq!(sandbox.releases(), ["homeless 2 deployed"]);
}

#[test]
fn a_release_that_a_crash_has_left_pending_is_repaired() {
    let sandbox = started(NODE, "charts: {web: {chart: web, values: {hook: sleep 5}}}");
    for (state, text) in [("1 pending-install", "first"), ("3 pending-upgrade", "second")] {
        sandbox.write(
            "web/values.yaml",
            sandbox.read("web/values.yaml").replace("text: ", &format!("text: {text} #")),
        );
        let mut apply = sandbox.keelyard_command("apply --yes");
        let mut apply =
            apply.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the release is pending", || sandbox.releases() == [format!("web {state}")]);
        killpg(Pid::from_raw(apply.id().cast_signed()), Signal::SIGKILL).unwrap();
        apply.wait().unwrap();

        assert_eq!(sandbox.plan()[0], "update release web; release: left pending -> deployed");
        sandbox.keelyard("status").exits(0, "dev is not healthy");
        sandbox.apply();
        assert_eq!(sandbox.fetch("deployment/web", "127.0.0.1").as_deref(), Some(text));
    }
}

#[test]
fn a_chart_from_a_repository_stays_at_its_version() {
    let chart = "charts: {web: {repo: 'http://127.0.0.1:8080', chart: web, values: {replicas: 0}}}";
    let sandbox = started("", chart);
    sandbox.use_own_chart_cache();
    sandbox.keelyard("apply --yes").exits(1, "cannot fetch the chart web");
    let publish = |version| {
        sandbox.helm(&format!("package web --version {version} --destination site")).ok();
        sandbox.helm("repo index site").ok();
    };
    let version = || sandbox.keelyard("status --output json").json()["addons"][0]["version"].take();
    publish("1.0.0");
    let _server = sandbox.serve(&sandbox.path("site"));
    sandbox.apply();
    publish("2.0.0");
    sandbox.edit("keelyard.yaml", "replicas: 0", "replicas: 0, text: new");
    sandbox.apply();
    assert_eq!(version(), "1.0.0");

    sandbox.edit("keelyard.yaml", "chart: web", "chart: web, version: 2.0.0");
    assert_eq!(sandbox.plan(), ["update release web; version: 1.0.0 -> 2.0.0"]);
    sandbox.apply();
    assert_eq!(version(), "2.0.0");

    publish("3.0.0");
    sandbox.keelyard("plan --update --exit-code").ok();
    sandbox.edit("keelyard.yaml", ", version: 2.0.0", "");
    sandbox.keelyard("apply --yes --update").exits(0, "version: 2.0.0 → 3.0.0");
    assert_eq!((version(), sandbox.plan().len()), ("3.0.0".into(), 0));
}

#[test]
fn releases_are_installed_in_order_and_foreign_releases_are_left_alone() {
    let charts = "charts:
  arena: {chart: web, after: kinds, values: {replicas: 0, arena: true}}
  kinds: {chart: web, values: {replicas: 0, definition: true}}
  theirs: {chart: web, values: {replicas: 0}}
manifests: south.yaml";
    let sandbox = started("", charts);
    sandbox
        .write("south.yaml", "{apiVersion: games.test/v1, kind: Arena, metadata: {name: south}}");
    for name in ["theirs", "unnamed"] {
        sandbox.helm(&format!("install {name} web --set replicas=0")).ok();
    }
    sandbox
        .keelyard("apply --yes")
        .exits(1, "release theirs exists, but keelyard did not create it");
    sandbox.keelyard("apply --yes --adopt").exits(0, "is ready");
    assert_eq!(sandbox.get("arenas", "{.items[*].metadata.name}"), "arena south");
    assert_eq!(sandbox.plan(), [""; 0]);

    sandbox.write("keelyard.yaml", HEAD);
    let output = sandbox.keelyard("apply --yes --allow-data-loss").exits(0, "is ready");
    assert_eq!(sandbox.releases(), ["unnamed 1 deployed"]);
    let gone = |name| output.rfind(&format!("release {name}")).unwrap();
    assert!(gone("arena") < gone("kinds"), "{output}");
}

#[test]
fn a_finalizer_that_blocks_a_namespace_is_named_and_removed_only_on_request() {
    let sandbox = started("", "namespaces: {shop: {}}");
    sandbox.apply();
    sandbox.kubectl("create -n shop configmap stuck").ok();
    sandbox.kubectl(r#"patch -n shop configmap stuck -p '{"metadata": {"finalizers": ["games.test/never"]}}'"#).ok();
    sandbox.write("keelyard.yaml", HEAD);
    let mut apply = sandbox.start_until(
        "apply --yes --allow-data-loss",
        "ConfigMap shop/stuck is waiting for the finalizer games.test/never; if the controller that should finish the deletion no longer runs, add `--strip-finalizers`",
    );
    apply.kill().unwrap();
    apply.wait().unwrap();
    sandbox.kubectl("get -n shop configmap stuck").ok();
    sandbox.keelyard("apply --yes --strip-finalizers").exits(0, "is ready");
    sandbox.kubectl("get namespace shop").exits(1, "NotFound");
}

#[test]
fn values_arrive_unchanged_and_helms_errors_show_no_secret() {
    let odd = r#""a \u0085 \u2028 \u007f b""#;
    let sandbox = started(
        "",
        &format!(
            "charts: {{web: {{chart: web, valuesFiles: values.yaml, values: {{replicas: 0, script: {odd}}}}}}}"
        ),
    );
    sandbox.write("values.yaml", "text: hunter2");
    sandbox.apply();
    assert_eq!(sandbox.get("deployment web", "{..command[2]}"), "a \u{85} \u{2028} \u{7f} b");

    sandbox.edit("keelyard.yaml", odd, "8080");
    sandbox.edit("web/templates/web.yaml", "script | quote", "script | toJson");
    let output = sandbox.keelyard("apply --yes").exits(1, "cannot unmarshal number");
    assert!(!output.contains("hunter2") && !output.contains("apiVersion"), "{output}");
    sandbox.write("web/values.schema.json", r#"{"properties": {"text": {"pattern": "^x"}}}"#);
    sandbox.keelyard("apply --yes").exits(1, "'(secret)' does not match pattern");

    // The old release stays, since the new one fails.
    sandbox.shell("rm web/values.schema.json");
    sandbox.edit("keelyard.yaml", "{web:", "{renamed:");
    sandbox.keelyard("apply --yes").exits(1, "skipped release web");
    sandbox.kubectl("get deployment web").ok();
}
