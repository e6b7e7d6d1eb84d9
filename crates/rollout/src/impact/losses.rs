//! The data and objects that are lost with a node, because nothing recreates them elsewhere.

use std::path::Path;

use k8s_openapi::api::core::v1::{Node, PersistentVolume, Pod, Taint, Volume};
use keelyard_engine::{Consequence, Consequences, ObjectRef};
use keelyard_incluster::{ReleaseName, ResolvedOwner, is_ours, key_of};
use kube::ResourceExt;
use kube::api::ObjectMeta;

use super::placement;
use super::snapshot::{PodOwners, Snapshot};
use crate::pods;

/// A `hostPath` under these directories exposes the node's system files, and holds no application
/// data.
const SYSTEM_PATHS: [&str; 13] = [
    "/dev",
    "/etc",
    "/lib",
    "/proc",
    "/run",
    "/sys",
    "/tmp",
    "/usr",
    "/var/lib/containerd",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/log",
    "/var/run",
];

impl Snapshot<'_> {
    pub(super) fn losses(&self, nodes: &[String], owners: &PodOwners) -> Consequences {
        let mut found = Consequences::default();
        for node in self.named(nodes) {
            for pod in self.workloads_on(node) {
                found.extend(self.pod_losses(pod, owners));
                found.extend(host_paths(pod).map(|path| Consequence::DeletesData {
                    id: format!("{} {path}", node.uid().unwrap_or_default()),
                    what: format!(
                        "{path} on {}, which {} writes to",
                        node.name_any(),
                        pods::title(pod)
                    ),
                }));
            }
            found.extend(self.server_losses(node, |_| true));
            found.extend(self.volumes.iter().filter_map(|volume| self.volume_loss(volume, node)));
        }
        found
    }

    pub(super) fn evictions(
        &self,
        nodes: &[String],
        key: &str,
        value: &str,
        owners: &PodOwners,
    ) -> Consequences {
        let taint = Taint {
            key: key.to_owned(),
            value: Some(value.to_owned()),
            effect: "NoExecute".to_owned(),
            time_added: None,
        };
        let tolerates_taint = |pod: &Pod| {
            let tolerations = pod.spec.iter().flat_map(|it| it.tolerations.iter().flatten());
            tolerations
                .filter(|it| it.toleration_seconds.is_none())
                .any(|it| placement::tolerates(it, &taint))
        };
        let mut found = Consequences::default();
        for node in self.named(nodes) {
            for pod in self.workloads_on(node).filter(|pod| !tolerates_taint(pod)) {
                found.extend(self.pod_losses(pod, owners));
            }
            // A GameServer's pod has the same name as the GameServer. See
            // https://agones.dev/site/docs/guides/troubleshooting/.
            let is_evicted = |server: &ObjectMeta| {
                let has_same_name = |pod: &&Pod| {
                    (&pod.metadata.namespace, &pod.metadata.name)
                        == (&server.namespace, &server.name)
                };
                !self.all_pods_on(node).iter().find(has_same_name).is_some_and(tolerates_taint)
            };
            found.extend(self.server_losses(node, is_evicted));
            let ended = self.servers_on(node).filter(|it| it.has_match() && is_evicted(it.meta()));
            found.extend(ended.map(|server| Consequence::EndsMatch(server.title())));
        }
        found
    }

    fn pod_losses(&self, pod: &Pod, owners: &PodOwners) -> Consequences {
        let mut found = Consequences::default();
        // The pod's GameServer is reported instead.
        if pods::is_owned_by(pod, "GameServer") {
            return found;
        }
        let volumes = pod.spec.iter().flat_map(|it| it.volumes.iter().flatten());
        if volumes.filter_map(|it| it.empty_dir.as_ref()).any(|it| it.medium.is_none()) {
            found.add(Consequence::DiscardsEmptyDir(pods::title(pod)));
        }
        if !has_controller_that_replaces(pod, owners.of(pod)) {
            let object = ObjectRef::core("Pod", pod.namespace(), pod.name_any());
            found.add(self.object_loss(&pod.metadata, &object, pods::title(pod)));
        }
        found
    }

    fn server_losses(&self, node: &Node, is_evicted: impl Fn(&ObjectMeta) -> bool) -> Consequences {
        let lost = self.servers_on(node).filter(|it| it.fleet().is_none() && is_evicted(it.meta()));
        let lost = lost.filter(|it| it.is_ready() || it.is_starting());
        lost.map(|it| {
            self.object_loss(it.meta(), &it.to_ref(), format!("GameServer {}", it.title()))
        })
        .collect()
    }

    /// The consequence of deleting an object that no controller recreates. The next apply recreates
    /// it if the cluster file declares it.
    fn object_loss(&self, metadata: &ObjectMeta, object: &ObjectRef, what: String) -> Consequence {
        let release = ReleaseName::of(metadata).filter(|it| self.releases.contains(it));
        match release {
            _ if is_ours(metadata, self.owner_label) => {
                Consequence::Recreates { what, by: key_of(object) }
            }
            // An apply repairs a release that lacks a pod, but not one that lacks a custom
            // resource.
            Some(release) if object.kind == "Pod" => {
                Consequence::Recreates { what, by: release.key() }
            }
            _ => Consequence::DeletesData {
                id: metadata.uid.clone().unwrap_or_default(),
                what: format!("{what}, which no controller will recreate"),
            },
        }
    }

    fn volume_loss(&self, volume: &PersistentVolume, node: &Node) -> Option<Consequence> {
        let spec = volume.spec.as_ref()?;
        let pvc = spec.claim_ref.as_ref()?;
        let (namespace, name) = (pvc.namespace.as_deref()?, pvc.name.as_deref()?);
        let mounts_it = |pod: &Pod| {
            let volumes = pod.spec.iter().flat_map(|it| it.volumes.iter().flatten());
            let mut pvcs = volumes.filter_map(|it| it.persistent_volume_claim.as_ref());
            pod.namespace() == pvc.namespace && pvcs.any(|it| it.claim_name == name)
        };
        let is_idle = || self.has_all_pods && !self.pods.values().flatten().any(mounts_it);
        let affinity = spec.node_affinity.as_ref().and_then(|it| it.required.as_ref());
        let place = match (affinity, &spec.host_path) {
            (Some(affinity), _) if placement::is_pinned_to(affinity, node) => {
                format!("is stored on {}", node.name_any())
            }
            (None, Some(_)) if self.all_pods_on(node).iter().any(mounts_it) => {
                format!("is stored on {}", node.name_any())
            }
            // Nothing records the node on which a pod has last used the volume.
            (None, Some(host)) if holds_data(&host.path) && is_idle() => {
                "may be stored on one of these nodes".to_owned()
            }
            _ => return None,
        };
        Some(Consequence::DeletesData {
            id: volume.uid().unwrap_or_default(),
            what: format!(
                "PersistentVolume {} of PVC {namespace}/{name}, which {place}",
                volume.name_any()
            ),
        })
    }
}

fn has_controller_that_replaces(pod: &Pod, owners: &[ResolvedOwner]) -> bool {
    if !pods::is_owned_by(pod, "Job") {
        return pod.owner_references().iter().any(|it| it.controller == Some(true));
    }
    let Some(job) = owners.first().map(|it| &it.object.data) else { return true };
    // An eviction counts towards `backoffLimit` unless the pod failure policy ignores it, and a
    // CronJob runs again in any case. See https://kubernetes.io/docs/tasks/job/pod-failure-policy/.
    let has_retries = job["status"]["failed"].as_u64().unwrap_or(0)
        < job["spec"]["backoffLimit"].as_u64().unwrap_or(0);
    let mut rules = job["spec"]["podFailurePolicy"]["rules"].as_array().into_iter().flatten();
    let ignores_evictions = rules.any(|rule| {
        let mut conditions = rule["onPodConditions"].as_array().into_iter().flatten();
        rule["action"] == "Ignore" && conditions.any(|it| it["type"] == "DisruptionTarget")
    });
    has_retries || ignores_evictions || owners.len() > 1
}

/// The directories and files on the node to which `pod` can write application data.
fn host_paths(pod: &Pod) -> impl Iterator<Item = &str> {
    let spec = pod.spec.iter();
    let containers = spec.clone().flat_map(|it| &it.containers);
    let mounts = containers.flat_map(|it| it.volume_mounts.iter().flatten());
    let is_writable = move |volume: &&Volume| {
        mounts.clone().any(|it| it.name == volume.name && it.read_only != Some(true))
    };
    let volumes = spec.flat_map(|it| it.volumes.iter().flatten()).filter(is_writable);
    let paths = volumes.filter_map(|it| Some(it.host_path.as_ref()?.path.as_str()));
    paths.filter(|path| holds_data(path))
}

fn holds_data(host_path: &str) -> bool {
    host_path != "/" && !SYSTEM_PATHS.iter().any(|it| Path::new(host_path).starts_with(it))
}

#[cfg(test)]
mod tests;
