//! Which StorageClasses the controller serves, and what their volumes are like.

use k8s_openapi::api::core::v1::PersistentVolumeClaimSpec;
use keelyard_addons::StorageClass;

use super::Cloud;

const EBS: &str = StorageClass::EBS.provisioner;
const PERSISTENT_DISK: &str = StorageClass::PERSISTENT_DISK.provisioner;
const FILESTORE: &str = "filestore.csi.storage.gke.io";

/// What a provisioner's volumes are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// Every node can mount the volume.
    Shared,
    /// The volume is a cloud's disk, which is in one zone and is attached to one node at a time.
    ZonalDisk,
}

impl Storage {
    /// Returns `None` if the volumes of `provisioner` are someone else's to provision. `has_driver`
    /// says whether a CSI driver of that name is installed.
    pub(super) fn of(provisioner: &str, cloud: Option<Cloud>, has_driver: bool) -> Option<Self> {
        // A cloud's own driver may be installed, but it cannot work outside that cloud.
        let is_clouds =
            [".csi.aws.com", ".csi.storage.gke.io"].iter().any(|it| provisioner.ends_with(it));
        match (provisioner, cloud) {
            (it, _) if it == StorageClass::LOCAL.provisioner => Some(Self::Shared),
            (_, None) => None,
            (EBS | "ebs.csi.eks.amazonaws.com" | PERSISTENT_DISK, _) => Some(Self::ZonalDisk),
            _ => (is_clouds || !has_driver).then_some(Self::Shared),
        }
    }

    /// Why no volume of this storage can satisfy `claim`.
    pub(super) fn refusal(self, claim: &PersistentVolumeClaimSpec) -> Option<&'static str> {
        let wants_many = claim.access_modes.iter().flatten().any(|it| it == "ReadWriteMany");
        if claim.volume_mode.as_deref() == Some("Block") {
            Some("a local cluster has no raw block volumes")
        } else if claim.data_source.is_some() || claim.data_source_ref.is_some() {
            Some("a local cluster cannot fill a volume from a snapshot or from another volume")
        } else if claim.selector.is_some() {
            Some("a PVC with a selector can be bound only to an existing PersistentVolume")
        } else if wants_many && self == Self::ZonalDisk {
            Some("the cloud's disks of this StorageClass do not support ReadWriteMany")
        } else {
            None
        }
    }
}

/// A class that the clusters in a cloud usually have.
pub(super) enum UsualClass {
    /// The cloud creates the class, with this provisioner. A rehearsal does so once a PVC names it.
    BuiltIn(&'static str),
    /// Users define the class themselves. A rehearsal provisions its volumes without creating it,
    /// because a chart that is yet to be installed may define it.
    UserDefined,
}

impl UsualClass {
    pub(super) fn of(cloud: Cloud, name: &str) -> Option<Self> {
        Some(match (cloud, name) {
            (Cloud::Eks, "gp2") => Self::BuiltIn(EBS),
            (Cloud::Eks, "gp3") => Self::UserDefined,
            (Cloud::Gke, "standard" | "standard-rwo" | "premium-rwo") => {
                Self::BuiltIn(PERSISTENT_DISK)
            }
            (Cloud::Gke, "standard-rwx" | "premium-rwx") => Self::BuiltIn(FILESTORE),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_rehearsal_stands_in_for_other_provisioners() {
        let eks = Some(Cloud::Eks);
        for (provisioner, cloud, has_driver, storage) in [
            ("keelyard/local", None, false, Some(Storage::Shared)),
            ("rancher.io/local-path", None, false, None),
            (EBS, None, false, None),
            (EBS, eks, true, Some(Storage::ZonalDisk)),
            ("efs.csi.aws.com", eks, true, Some(Storage::Shared)),
            ("driver.longhorn.io", eks, false, Some(Storage::Shared)),
            ("driver.longhorn.io", eks, true, None),
        ] {
            assert_eq!(Storage::of(provisioner, cloud, has_driver), storage, "{provisioner}");
        }
    }

    #[test]
    fn a_claim_that_an_empty_directory_would_not_satisfy_is_refused() {
        let refuses =
            |storage: Storage, spec| storage.refusal(&from_value(spec).unwrap()).is_some();
        let many = json!({"accessModes": ["ReadWriteMany"]});
        assert!(!refuses(Storage::Shared, many.clone()));
        assert!(refuses(Storage::ZonalDisk, many));
        for spec in [
            json!({"volumeMode": "Block"}),
            json!({"dataSource": {"kind": "PersistentVolumeClaim", "name": "a"}}),
            json!({"selector": {"matchLabels": {"a": "b"}}}),
        ] {
            assert!(refuses(Storage::Shared, spec));
        }
    }
}
