//! Objects and charts for a control plane with no nodes, and checks that they stay the very same.

use serde_json::{Value, json};

use super::APPLY;
use crate::support::HEAD;
use crate::support::sandbox::Sandbox;

pub(super) const LOSE: &str = "apply --yes --allow-data-loss";
pub(super) const CLAIM_SPEC: &str =
    "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

pub(super) fn claim(name: &str, namespace: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, namespace: {namespace}}}, spec: {CLAIM_SPEC}}}\n"
    )
}

pub(super) fn config_map(name: &str, namespace: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: {namespace}}}}}\n"
    )
}

pub(super) fn crd(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// With two pods. `policy` is its retention policy for their PVCs.
pub(super) fn stateful_set(name: &str, namespace: &str, policy: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {name}
  namespace: {namespace}
spec:
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {{{policy}}}
  selector: {{matchLabels: {{app: {name}}}}}
  template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: a, image: a}}]}}}}
  volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {CLAIM_SPEC}}}]
  replicas: 2
"
    )
}

impl Sandbox {
    /// A control plane with no nodes. Its file has `rest`, and the manifests in `deploy`.
    pub(super) fn with_manifests(rest: &str, manifests: &[(&str, &str)]) -> Self {
        let sandbox = Self::new(&format!("{HEAD}manifests: deploy\n{rest}"));
        sandbox.write("deploy/always.yaml", config_map("always", "default"));
        for (name, text) in manifests {
            sandbox.write(name, text);
        }
        sandbox.apply();
        sandbox
    }

    /// As someone else would, once the API server takes it.
    #[track_caller]
    pub(super) fn create(&self, object: &(impl ToString + ?Sized)) {
        self.write("theirs.yaml", object.to_string());
        crate::support::eventually("it is made", || {
            self.kubectl("create -f theirs.yaml").code == Some(0)
        });
    }

    pub(super) fn remove(&self, path: &str) {
        fs_err::remove_file(self.path(path)).unwrap();
    }

    /// It changes too once a deletion has begun.
    #[track_caller]
    pub(super) fn identity(&self, object: &str) -> String {
        self.get(object, "{.metadata.uid} {.metadata.deletionTimestamp}")
    }

    #[track_caller]
    pub(super) fn assert_gone(&self, object: &str) {
        self.kubectl(&format!("wait --for=delete {object} --timeout=1m")).ok();
    }

    /// Checks that `object` is the very same after `run`.
    #[track_caller]
    pub(super) fn sparing<T>(&self, object: &str, run: impl FnOnce() -> T) -> T {
        let before = self.identity(object);
        let outcome = run();
        assert_eq!(self.identity(object), before, "{object}");
        outcome
    }

    /// Checks that an apply lists `loss`, changes nothing, and spares `object`.
    #[track_caller]
    pub(super) fn refuses_to_lose(&self, object: &str, loss: &str) {
        let plan = self.keelyard("plan --output json").json();
        assert!(
            plan["changes"].as_array().unwrap().iter().any(|it| it["dataLoss"] == true),
            "{plan}"
        );
        let said =
            self.sparing(object, || self.keelyard(APPLY).exits(1, "add `--allow-data-loss`"));
        assert!(said.split_once("error:").unwrap().1.contains(loss), "{said}");
        assert_eq!(self.keelyard("plan --output json").json(), plan);
    }

    /// Writes a chart in a folder of its name. `templates` are by their file names.
    pub(super) fn write_chart(&self, name: &str, templates: &[(&str, &str)]) {
        self.write(
            &format!("{name}/Chart.yaml"),
            format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"),
        );
        for (file, text) in templates {
            self.write(&format!("{name}/templates/{file}.yaml"), text);
        }
    }

    /// The text of a plan, and its notes.
    #[track_caller]
    pub(super) fn plan_text(&self) -> String {
        self.keelyard("plan").exits(0, "")
    }
}
