//! Provisions and expands volumes. Each is a directory that every node can see.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use fs_err as fs;
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::{CSIDriver, StorageClass};
use keelyard_incluster::parse_quantity;
use keelyard_spec::Pool;
use kube::api::{Api, ListParams, Patch, PatchParams, PostParams};
use kube::{Client, Resource, ResourceExt};
use serde_json::{Value, from_value, json};

use super::Cloud;
use super::provisioners::{Storage, UsualClass};
use super::reclaim::{FINALIZER, PROVISIONED_BY, PROVISIONER, provisioned_volumes, reclaim};
use super::report::{log, title, warn};
use crate::volume::VolumeDirectory;

const ASSUMED: &str = keelyard_addons::StorageClass::ASSUMED;
/// The controller manager sets this on a PVC once it has found no existing volume for it.
const WANTED_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub(super) struct Volumes<'a> {
    pub(super) client: &'a Client,
    pub(super) folder: PathBuf,
    pub(super) cloud: Option<Cloud>,
}

impl Volumes<'_> {
    pub(super) async fn reconcile(&self) -> Result<()> {
        let all = ListParams::default();
        let claims = self.api::<PersistentVolumeClaim>().list(&all).await?;
        let volumes = provisioned_volumes(self.client).await?;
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
            if volume.labels().contains_key(ASSUMED) {
                first_error = first_error.and(self.follow_class(volume).await);
            }
            let context = || format!("cannot reclaim {}", volume.name_any());
            first_error = first_error
                .and(reclaim(self.client, &self.folder, volume).await.with_context(context));
        }
        first_error
    }

    async fn provision(&self, claim: &PersistentVolumeClaim) -> Result<()> {
        let Some(spec) = &claim.spec else { return Ok(()) };
        let Some(class_name) = spec.storage_class_name.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let Some((class, storage)) = self.served_class(class_name, claim).await? else {
            return Ok(());
        };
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
                "labels": class.labels().contains_key(ASSUMED).then(|| json!({ASSUMED: "true"})),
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

    /// The class `name`, if the controller is to provision `claim` with it now.
    async fn served_class(
        &self,
        name: &str,
        claim: &PersistentVolumeClaim,
    ) -> Result<Option<(StorageClass, Storage)>> {
        let Some(class) = self.api::<StorageClass>().get_opt(name).await? else {
            return match self.cloud.and_then(|it| UsualClass::of(it, name)) {
                Some(UsualClass::BuiltIn(provisioner)) => {
                    self.create_class(name, provisioner).await.map(|()| None)
                }
                Some(UsualClass::UserDefined) => {
                    let class = json!({"metadata": {"labels": {ASSUMED: "true"}}, "provisioner": PROVISIONER, "reclaimPolicy": "Delete"});
                    Ok(Some((from_value(class)?, Storage::ZonalDisk)))
                }
                None => Ok(None),
            };
        };
        let Some(provisioner) = claim.annotations().get(WANTED_PROVISIONER) else {
            return Ok(None);
        };
        let drivers = self.api::<CSIDriver>().list_metadata(&ListParams::default()).await?;
        let has_driver = drivers.iter().any(|it| it.name_any() == *provisioner);
        Ok(Storage::of(provisioner, self.cloud, has_driver).map(|storage| (class, storage)))
    }

    async fn create_class(&self, name: &str, provisioner: &str) -> Result<()> {
        let class = from_value(json!({
            "metadata": {"name": name},
            "provisioner": provisioner,
            "allowVolumeExpansion": true,
            "volumeBindingMode": "WaitForFirstConsumer",
        }))?;
        self.api::<StorageClass>().create(&PostParams::default(), &class).await?;
        log(format_args!("created the StorageClass {name}"));
        Ok(())
    }

    /// Gives a volume that was provisioned without its class the reclaim policy of that class, once a
    /// chart or a manifest has defined it.
    async fn follow_class(&self, volume: &PersistentVolume) -> Result<()> {
        let name = volume.spec.as_ref().and_then(|it| it.storage_class_name.as_deref());
        let Some(class) = self.api::<StorageClass>().get_opt(name.unwrap_or_default()).await?
        else {
            return Ok(());
        };
        let patch = Patch::Merge(json!({
            "metadata": {"labels": {ASSUMED: null}},
            "spec": {"persistentVolumeReclaimPolicy": class.reclaim_policy},
        }));
        self.api::<PersistentVolume>()
            .patch(&volume.name_any(), &PatchParams::default(), &patch)
            .await?;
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
