//! The EBS CSI driver, as an EKS managed add-on.

use serde_json::json;

use super::{Definition, Pods};
use crate::context::Context;
use crate::{Bundle, Managed, ManagedStage, StorageClass};

pub(super) const ADDON: Definition = Definition {
    key: "ebs-csi",
    pods: |_| Pods {
        count: 2,
        tolerates: &["CriticalAddonsOnly"],
        precede_scale_up: true,
        added_per_node: 1,
        ..Pods::NONE
    },
    bundle,
};

/// EKS has had no default class since 1.30, and the one that the add-on can create is not
/// encrypted: <https://docs.aws.amazon.com/eks/latest/userguide/kubernetes-versions-standard.html>
const STORAGE_CLASS: StorageClass = StorageClass {
    name: "keelyard-gp3",
    provisioner: "ebs.csi.aws.com",
    parameters: &[("type", "gp3"), ("encrypted", "true")],
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let settings = context.managed()?.ebs_csi.as_deref()?;
    let addon = &settings.addon;
    let values = addon.pool.is_some().then(|| json!({"controller": context.placement(addon)}));
    let driver = Managed::new(context, "aws-ebs-csi-driver", ManagedStage::Last, addon, values);
    let policy = "service-role/AmazonEBSCSIDriverPolicy";
    let mut classes = context.contents.manifests.iter().filter(|it| it.kind == "StorageClass");
    let has_default = driver.values["defaultStorageClass"]["enabled"] == true
        || classes.any(|it| StorageClass::is_default(&it.object));
    Some(Bundle {
        default_storage_class: (!has_default).then_some(STORAGE_CLASS),
        ..driver.with_role(context, ADDON.key, "ebs-csi-controller-sa", policy, settings)
    })
}
