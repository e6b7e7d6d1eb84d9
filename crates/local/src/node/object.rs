//! A node's Node object. Labels and taints that others have set are left alone.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Pod};
use keelyard_engine::Result;
use keelyard_engine::waiting::read_concurrently;
use keelyard_incluster::{failure, if_found};
use keelyard_rollout::RETIRING;
use keelyard_spec::{Pool, Taint};
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde_json::json;

use crate::state::{NodeRecord, PoolRecord, PoolSettings};

/// The parts of a Node object that keelyard manages.
#[derive(Clone)]
pub(crate) struct NodeMetadata {
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) taints: Vec<Taint>,
    pub(crate) is_retiring: bool,
}

impl NodeMetadata {
    pub(super) fn of(object: &Node) -> Self {
        let taints = object.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
        Self {
            labels: object.labels().clone(),
            taints: taints.filter_map(|taint| serde_json::from_value(json!(taint)).ok()).collect(),
            is_retiring: object.annotations().contains_key(RETIRING),
        }
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum Registration {
    Existed,
    /// The kubelet needs a restart, because it fills in its Node object only as it starts.
    New,
}

/// Creates or updates the Node object. Of the labels and taints that `pool` records as keelyard's,
/// only the `wanted` ones stay.
pub(super) async fn converge(
    client: &Client,
    pool: &PoolRecord,
    node: &NodeRecord,
    wanted: &PoolSettings,
) -> Result<Registration> {
    let api = Api::<Node>::all(client.clone());
    let existing = api.get_opt(&node.name).await.map_err(failure)?;
    let mut object = existing.clone().unwrap_or_default();
    object.metadata.name = Some(node.name.clone());

    let index = pool.nodes.iter().position(|it| it.name == node.name).unwrap_or_default();
    let (labels, ours) = (object.labels_mut(), pool.settings.labels_of(index));
    labels.retain(|key, _| !ours.contains_key(key));
    labels.extend(wanted.labels_of(index));
    labels.insert(Pool::LABEL.to_owned(), pool.name.clone());

    let was_retiring = object.annotations_mut().remove(RETIRING).is_some();
    let spec = object.spec.get_or_insert_default();
    spec.unschedulable = spec.unschedulable.filter(|_| !was_retiring);
    spec.pod_cidr = Some(node.slot.pods.to_string());
    let taints = spec.taints.get_or_insert_default();
    taints.retain(|taint| {
        let mut ours = pool.settings.taints.iter();
        !ours.any(|it| it.key == taint.key && it.effect.as_str() == taint.effect)
    });
    taints.extend(serde_json::from_value::<Vec<_>>(json!(wanted.taints))?);

    if existing.is_none() {
        api.create(&PostParams::default(), &object).await.map_err(failure)?;
        return Ok(Registration::New);
    }
    // This writes the metadata and the spec; the API server leaves the status as it is.
    api.replace(&node.name, &PostParams::default(), &object).await.map_err(failure)?;
    Ok(Registration::Existed)
}

/// The pods of a node that has stopped still read as ready, so an apply would not wait for them.
pub(super) async fn mark_pods_unready(client: &Client, name: &str) -> Result<()> {
    let running =
        ListParams::default().fields(&format!("spec.nodeName={name},status.phase=Running"));
    let pods = Api::<Pod>::all(client.clone()).list_metadata(&running).await.map_err(failure)?;
    let unready = json!({"type": "Ready", "status": "False", "reason": "NodeRestarted"});
    let patch = Patch::Strategic(json!({"status": {"conditions": [unready]}}));
    let patches = pods.iter().map(async |pod| {
        let api = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
        if_found(api.patch_status(&pod.name_any(), &PatchParams::default(), &patch).await)
    });
    read_concurrently(patches).await.map(drop)
}

/// Also deletes the node's pods. They would otherwise show as running for another minute, and would
/// not be replaced meanwhile.
pub(super) async fn delete(client: &Client, name: &str) -> Result<()> {
    let at_once = DeleteParams::default().grace_period(0);
    if_found(Api::<Node>::all(client.clone()).delete(name, &at_once).await)?;
    let on_node = ListParams::default().fields(&format!("spec.nodeName={name}"));
    for pod in Api::<Pod>::all(client.clone()).list_metadata(&on_node).await.map_err(failure)? {
        let api = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
        if_found(api.delete(&pod.name_any(), &at_once).await)?;
    }
    Ok(())
}
