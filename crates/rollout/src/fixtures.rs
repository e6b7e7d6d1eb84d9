//! Plain Kubernetes objects for tests. Each `patch` is merged into a minimal, healthy object.

use std::rc::Rc;

use k8s_openapi::api::core::v1::{Node, PersistentVolume, Pod};
use k8s_openapi::serde::de::DeserializeOwned;
use keelyard_engine::ObjectRef;
use keelyard_incluster::{GameServer, ResolvedOwner};
use keelyard_spec::{Cluster, Diagnostics, Pool, Source, overlay};
use serde_json::{Value, json};

fn patched<T: DeserializeOwned>(mut object: Value, patch: Value) -> T {
    overlay(&mut object, patch);
    serde_json::from_value(object).unwrap()
}

/// A Ready node with two CPUs. Its pool is the part of `name` before the first dash.
pub(crate) fn node(name: &str, patch: Value) -> Node {
    let labels = json!({Pool::LABEL: name.split('-').next(), "kubernetes.io/hostname": name});
    let status = json!({
        "allocatable": {"cpu": "2", "memory": "4Gi", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    patched(json!({"metadata": {"name": name, "labels": labels}, "status": status}), patch)
}

/// A pod of a `ReplicaSet`, in the namespace `default`.
pub(crate) fn pod(name: &str, node: &str, patch: Value) -> Pod {
    let mut pod = json!({
        "metadata": {"name": name, "namespace": "default", "uid": name},
        "spec": {"nodeName": node, "containers": [{"name": "main"}]},
    });
    overlay(&mut pod, owned_by("ReplicaSet"));
    patched(pod, patch)
}

pub(crate) fn bare_pod(name: &str, node: &str) -> Pod {
    pod(name, node, json!({"metadata": {"ownerReferences": []}}))
}

/// The patch that gives a pod a controller of this kind.
pub(crate) fn owned_by(kind: &str) -> Value {
    let owner =
        json!({"apiVersion": "v1", "kind": kind, "name": "a", "uid": "a", "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

/// The patch that mounts `volume` into a pod's container.
pub(crate) fn mounting(mut volume: Value, read_only: bool) -> Value {
    volume["name"] = json!("data");
    let mounts = json!([{"name": "data", "mountPath": "/data", "readOnly": read_only}]);
    json!({"spec": {"volumes": [volume], "containers": [{"name": "main", "volumeMounts": mounts}]}})
}

/// The live owner of a pod, named `web`.
pub(crate) fn owner(group: &str, kind: &str, patch: Value) -> ResolvedOwner {
    let reference = ObjectRef::core(kind, Some("default".to_owned()), "web".to_owned());
    let object = patched(json!({"metadata": {"name": "web", "namespace": "default"}}), patch);
    ResolvedOwner {
        reference: ObjectRef { group: group.to_owned(), ..reference },
        object: Rc::new(object),
    }
}

/// A `PersistentVolume` that is bound to the PVC `default/db`, and needs a node with this label.
pub(crate) fn volume(label: &str, value: &str) -> PersistentVolume {
    let terms =
        json!([{"matchExpressions": [{"key": label, "operator": "In", "values": [value]}]}]);
    let spec = json!({
        "claimRef": {"namespace": "default", "name": "db"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    });
    patched(json!({"metadata": {"name": "disk", "uid": "disk"}}), json!({"spec": spec}))
}

/// A game server of the Fleet `default/arena`.
pub(crate) fn server(name: &str, node: &str, state: &str, patch: Value) -> GameServer {
    let labels = json!({"agones.dev/fleet": "arena"});
    let metadata = json!({"name": name, "namespace": "default", "uid": name, "labels": labels});
    patched(json!({"metadata": metadata, "status": {"state": state, "nodeName": node}}), patch)
}

/// A cluster file with these pools, given as YAML.
pub(crate) fn cluster(pools: &str) -> Cluster {
    let text = format!("{{name: dev, kubernetes: '1.34', local: {{}}, pools: {pools}}}");
    let mut report = Diagnostics::default();
    let cluster =
        keelyard_spec::Sources::new(Source::new("keelyard.yaml", &text)).parse(&mut report);
    assert!(!report.has_errors(), "{text}");
    cluster.unwrap()
}

pub(crate) fn pools(cluster: &Cluster) -> Vec<(&str, &Pool)> {
    cluster.pools.iter().map(|(name, pool)| (name.as_str(), &**pool)).collect()
}
