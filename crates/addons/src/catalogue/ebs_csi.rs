//! The EBS CSI driver, as an EKS managed add-on.

use serde_json::json;

use super::{Definition, Pods};
use crate::context::Context;
use crate::{Bundle, Managed, ManagedStage};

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
    helm: None,
};

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let settings = &context.managed()?.ebs_csi.as_deref()?.plugin;
    let addon = &settings.aws.addon;
    let values = addon.pool.is_some().then(|| json!({"controller": context.placement(addon)}));
    let driver = Managed::new(context, "aws-ebs-csi-driver", ManagedStage::Last, addon, values);
    let policy = "service-role/AmazonEBSCSIDriverPolicy";
    Some(driver.with_role(context, ADDON.key, "ebs-csi-controller-sa", policy, settings))
}
