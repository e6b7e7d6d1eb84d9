//! Diagnoses why the PVCs of a pod are not bound. Read errors are ignored, as they are for pods.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::{Api, Client, ResourceExt};

use super::pods::last_warning;

/// The scheduler sets this on a PVC once it has chosen a node for its pod.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// Describes the first PVC that keeps `pod` from being scheduled.
pub(super) async fn of_pod(client: &Client, pod: &Pod) -> Option<String> {
    let namespace = pod.namespace()?;
    let api = Api::<PersistentVolumeClaim>::namespaced(client.clone(), &namespace);
    for volume in pod.spec.as_ref()?.volumes.iter().flatten() {
        let name = match (&volume.persistent_volume_claim, &volume.ephemeral) {
            (Some(source), _) => source.claim_name.clone(),
            (None, Some(_)) => format!("{}-{}", pod.name_any(), volume.name),
            (None, None) => continue,
        };
        let problem = match api.get_opt(&name).await.ok()? {
            Some(claim) => {
                why_unbound(client, &claim).await.map(|it| format!("is not bound: {it}"))
            }
            None => Some("does not exist".to_owned()),
        };
        if let Some(problem) = problem {
            return Some(format!("PVC {namespace}/{name} {problem}"));
        }
    }
    None
}

/// Returns `None` if the PVC is bound, or only waits for its pod to get a node.
async fn why_unbound(client: &Client, claim: &PersistentVolumeClaim) -> Option<String> {
    let spec = claim.spec.as_ref()?;
    if claim.status.as_ref()?.phase.as_deref() == Some("Bound") {
        return None;
    }
    if let Some(volume) = spec.volume_name.as_ref().filter(|it| !it.is_empty()) {
        return Some(format!("it waits for the PersistentVolume {volume}"));
    }
    let class = match spec.storage_class_name.as_deref() {
        None => {
            return Some("it names no StorageClass, and the cluster has no default one".to_owned());
        }
        Some("") => return Some("no PersistentVolume matches it".to_owned()),
        Some(name) => match Api::<StorageClass>::all(client.clone()).get_opt(name).await.ok()? {
            None => return Some(format!("there is no StorageClass named {name}")),
            Some(class) => class,
        },
    };
    if class.provisioner == "kubernetes.io/no-provisioner" {
        return None;
    }
    let waits_for_node = class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer")
        && !claim.annotations().contains_key(SELECTED_NODE);
    if waits_for_node {
        return None;
    }
    let waiting = || format!("its provisioner, {}, has not created a volume", class.provisioner);
    Some(last_warning(client, &claim.metadata).await.unwrap_or_else(waiting))
}
