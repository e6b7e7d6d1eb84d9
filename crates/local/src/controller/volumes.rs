//! Provisions, expands and reclaims volumes. Each is a directory that every node can see.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err as fs;
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::{CSIDriver, StorageClass};
use keelyard_incluster::parse_quantity;
use keelyard_spec::Pool;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Client, Resource, ResourceExt};
use serde_json::{Value, from_value, json};

use super::Cloud;
use super::provisioners::{self, Storage};
use super::report::{log, title, warn};
use crate::state::if_present;
use crate::volume::VolumeDirectory;

const PROVISIONER: &str = keelyard_addons::StorageClass::LOCAL.provisioner;
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
/// The controller manager sets this on a PVC once it has found no existing volume for it.
const WANTED_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// This makes the reclaim policy hold even if the PersistentVolume is deleted before its PVC.
const FINALIZER: &str = "keelyard/reclaim";

pub(super) struct Volumes<'a> {
    pub(super) client: &'a Client,
    pub(super) folder: PathBuf,
    pub(super) cloud: Option<Cloud>,
}

impl Volumes<'_> {
    pub(super) async fn reconcile(&self) -> Result<()> {
        let all = ListParams::default();
        let claims = self.api::<PersistentVolumeClaim>().list(&all).await?;
        let mut volumes = self.api::<PersistentVolume>().list(&all).await?.items;
        volumes
            .retain(|it| it.annotations().get(PROVISIONED_BY).is_some_and(|it| it == PROVISIONER));
        // One object that fails must not block the others.
        let mut first_error = Ok(());
        for claim in claims.iter().filter(|it| it.metadata.deletion_timestamp.is_none()) {
            let bound = claim.spec.as_ref().and_then(|it| it.volume_name.clone());
            let name = bound.clone().unwrap_or_else(|| volume_name(claim));
            let (reason, outcome) = match (bound, volumes.iter().find(|it| it.name_any() == name)) {
                (None, None) => ("ProvisioningFailed", self.provision(claim).await),
                (Some(_), Some(volume)) => ("VolumeResizeFailed", self.expand(claim, volume).await),
                _ => continue,
            };
            if let Err(error) = outcome {
                first_error =
                    first_error.and(warn(self.client, claim, reason, &format!("{error:#}")).await);
            }
        }
        for volume in &volumes {
            let context = || format!("cannot reclaim {}", volume.name_any());
            first_error = first_error.and(self.reclaim(volume).await.with_context(context));
        }
        first_error
    }

    async fn provision(&self, claim: &PersistentVolumeClaim) -> Result<()> {
        let Some(spec) = &claim.spec else { return Ok(()) };
        let Some(class_name) = spec.storage_class_name.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let Some(class) = self.api::<StorageClass>().get_opt(class_name).await? else {
            return self.create_usual_class(class_name).await;
        };
        let Some(provisioner) = claim.annotations().get(WANTED_PROVISIONER) else { return Ok(()) };
        let drivers = self.api::<CSIDriver>().list_metadata(&ListParams::default()).await?;
        let has_driver = drivers.iter().any(|it| it.name_any() == *provisioner);
        let Some(storage) = Storage::of(provisioner, self.cloud, has_driver) else { return Ok(()) };
        if let Some(refusal) = storage.refusal(spec) {
            bail!(refusal);
        }
        let node = claim.annotations().get(SELECTED_NODE);
        if node.is_none() && class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer") {
            return Ok(());
        }

        let (name, namespace) = (volume_name(claim), claim.namespace().unwrap_or_default());
        let path = VolumeDirectory::new(&self.folder, &name, &namespace, &claim.name_any()).path;
        // The class's mount options are left out, because they are not meant for a directory.
        let volume = from_value(json!({
            "metadata": {
                "name": name,
                "annotations": {PROVISIONED_BY: PROVISIONER},
                "finalizers": [FINALIZER],
            },
            "spec": {
                "claimRef": claim.object_ref(&()),
                "storageClassName": class_name,
                "accessModes": spec.access_modes,
                "capacity": {"storage": requested_size(claim)},
                "persistentVolumeReclaimPolicy": class.reclaim_policy,
                // Unlike a `hostPath` volume, a `local` one honours a pod's `fsGroup`.
                "local": {"path": path},
                "nodeAffinity": self.node_affinity(storage, node).await?,
            },
        }))?;
        fs::create_dir_all(&path)?;
        // Pods run as any user. The mode of the cluster's folder keeps the host's users out.
        fs::set_permissions(&path, PermissionsExt::from_mode(0o777))?;
        self.api::<PersistentVolume>().create(&PostParams::default(), &volume).await?;
        log(format_args!("provisioned {name} for PVC {}", title(claim)));
        Ok(())
    }

    /// A usual class is created only once a PVC needs it, so that a chart or a manifest can define a
    /// class of the same name.
    async fn create_usual_class(&self, name: &str) -> Result<()> {
        let provisioner = self.cloud.and_then(|it| provisioners::of_usual_class(it, name));
        let Some(provisioner) = provisioner else { return Ok(()) };
        let class = from_value(json!({
            "metadata": {"name": name, "labels": {keelyard_addons::StorageClass::ASSUMED: "true"}},
            "provisioner": provisioner,
            "allowVolumeExpansion": true,
            "volumeBindingMode": "WaitForFirstConsumer",
        }))?;
        self.api::<StorageClass>().create(&PostParams::default(), &class).await?;
        log(format_args!("created the StorageClass {name}"));
        Ok(())
    }

    /// A `local` volume must have a node affinity, so a shared one gets one that every node meets.
    async fn node_affinity(&self, storage: Storage, node: Option<&String>) -> Result<Value> {
        let zone = match (storage, node) {
            (Storage::ZonalDisk, Some(node)) => {
                self.api::<Node>().get_metadata(node).await?.labels_mut().remove(Pool::ZONE_LABEL)
            }
            _ => None,
        };
        let requirement = match zone {
            Some(zone) => json!({"key": Pool::ZONE_LABEL, "operator": "In", "values": [zone]}),
            None => json!({"key": "kubernetes.io/os", "operator": "Exists"}),
        };
        Ok(json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}}))
    }

    /// A directory has no size, so only the objects change.
    async fn expand(&self, claim: &PersistentVolumeClaim, volume: &PersistentVolume) -> Result<()> {
        let size = |text: Option<&str>| text.and_then(parse_quantity);
        let current = claim.status.as_ref().and_then(|it| it.capacity.as_ref()?.get("storage"));
        let (current, wanted) = (size(current.map(|it| it.0.as_str())), requested_size(claim));
        if current.is_none() || current >= size(wanted) {
            return Ok(());
        }
        let (params, capacity) = (PatchParams::default(), json!({"capacity": {"storage": wanted}}));
        let patch = Patch::Merge(json!({"spec": capacity}));
        self.api::<PersistentVolume>().patch(&volume.name_any(), &params, &patch).await?;
        let namespace = claim.namespace().unwrap_or_default();
        Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), &namespace)
            .patch_status(&claim.name_any(), &params, &Patch::Merge(json!({"status": capacity})))
            .await?;
        Ok(())
    }

    async fn reclaim(&self, volume: &PersistentVolume) -> Result<()> {
        let (api, name) = (self.api::<PersistentVolume>(), volume.name_any());
        let Some(spec) = &volume.spec else { return Ok(()) };
        let phase = volume.status.as_ref().and_then(|it| it.phase.as_deref());
        let is_unwanted = phase == Some("Released")
            && spec.persistent_volume_reclaim_policy.as_deref() == Some("Delete");
        if volume.metadata.deletion_timestamp.is_none() {
            if is_unwanted {
                // The deletion fails if someone has just changed the policy, or rebound the volume.
                let unchanged = Preconditions {
                    uid: volume.uid(),
                    resource_version: volume.resource_version(),
                };
                api.delete(&name, &DeleteParams::default().preconditions(unchanged)).await?;
            }
            return Ok(());
        }
        if phase == Some("Bound") || !volume.finalizers().iter().any(|it| it == FINALIZER) {
            return Ok(());
        }
        // Only the last part of the path is used, so that no object can name another of the host's
        // directories.
        let directory = spec.local.as_ref().and_then(|it| Path::new(&it.path).file_name());
        if let Some(path) = directory.filter(|_| is_unwanted).map(|it| self.folder.join(it)) {
            tokio::task::spawn_blocking(|| if_present(fs::remove_dir_all(path))).await??;
            log(format_args!("deleted the data of {name}"));
        }
        let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}});
        api.patch(&name, &PatchParams::default(), &Patch::Strategic(patch)).await?;
        Ok(())
    }

    fn api<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.client.clone())
    }
}

/// Every provisioner uses this name, so two of them cannot both provision one PVC.
fn volume_name(claim: &PersistentVolumeClaim) -> String {
    format!("pvc-{}", claim.uid().unwrap_or_default())
}

fn requested_size(claim: &PersistentVolumeClaim) -> Option<&str> {
    Some(&claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?.0)
}
