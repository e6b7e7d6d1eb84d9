//! Applies the reclaim policy to the volumes that the controller has provisioned.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, Preconditions};
use kube::{Client, ResourceExt};
use serde_json::json;

use super::report::log;
use crate::state::if_present;

pub(super) const PROVISIONER: &str = keelyard_addons::StorageClass::LOCAL.provisioner;
pub(super) const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
/// This makes the reclaim policy hold even if the PersistentVolume is deleted before its PVC.
pub(super) const FINALIZER: &str = "keelyard/reclaim";

pub(super) async fn provisioned_volumes(client: &Client) -> kube::Result<Vec<PersistentVolume>> {
    let mut all =
        Api::<PersistentVolume>::all(client.clone()).list(&ListParams::default()).await?.items;
    all.retain(|it| it.annotations().get(PROVISIONED_BY).is_some_and(|it| it == PROVISIONER));
    Ok(all)
}

/// Whether the PVC of any volume has been deleted, and the volume is to be deleted too.
pub(crate) async fn has_volumes_to_delete(client: &Client) -> kube::Result<bool> {
    let claims = Api::<PersistentVolumeClaim>::all(client.clone())
        .list_metadata(&ListParams::default())
        .await?;
    let is_orphan = |volume: &PersistentVolume| {
        let uid = volume.spec.as_ref().and_then(|it| it.claim_ref.as_ref()?.uid.clone());
        uid.is_some()
            && !claims.iter().any(|it| it.uid() == uid && it.metadata.deletion_timestamp.is_none())
    };
    Ok(provisioned_volumes(client).await?.iter().any(|it| has_delete_policy(it) && is_orphan(it)))
}

fn has_delete_policy(volume: &PersistentVolume) -> bool {
    volume.spec.as_ref().and_then(|it| it.persistent_volume_reclaim_policy.as_deref())
        == Some("Delete")
}

/// A released volume is deleted in two passes: first its object, which the finalizer holds back, and
/// then its data.
pub(super) async fn reclaim(
    client: &Client,
    folder: &Path,
    volume: &PersistentVolume,
) -> Result<()> {
    let (api, name) = (Api::<PersistentVolume>::all(client.clone()), volume.name_any());
    let Some(spec) = &volume.spec else { return Ok(()) };
    let phase = volume.status.as_ref().and_then(|it| it.phase.as_deref());
    let is_unwanted = phase == Some("Released") && has_delete_policy(volume);
    if volume.metadata.deletion_timestamp.is_none() {
        if is_unwanted {
            // The deletion fails if someone has just changed the policy, or rebound the volume.
            let unchanged =
                Preconditions { uid: volume.uid(), resource_version: volume.resource_version() };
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
    if let Some(path) = directory.filter(|_| is_unwanted).map(|it| folder.join(it)) {
        tokio::task::spawn_blocking(|| if_present(fs::remove_dir_all(path))).await??;
        log(format_args!("deleted the data of {name}"));
    }
    let patch = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}});
    api.patch(&name, &PatchParams::default(), &Patch::Strategic(patch)).await?;
    Ok(())
}
