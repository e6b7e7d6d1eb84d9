//! The Amazon VPC CNI plugin.

use keelyard_spec::addons::VpcCni;
use keelyard_spec::eks::CoreAddon;
use serde_json::json;

use super::{Definition, Pods};
use crate::context::{Context, merged};
use crate::{Bundle, Managed, ManagedStage};

/// EKS runs the plugin on every node even without this add-on, so the add-on adds no pods.
pub(super) const ADDON: Definition =
    Definition { key: "vpc-cni", pods: |_| Pods::NONE, bundle, helm: None };

/// The AWS managed policy that the plugin needs, on its own role or on that of the nodes.
pub const CNI_POLICY: &str = "AmazonEKS_CNI_Policy";
const STAGE: ManagedStage = ManagedStage::BeforeNodes;

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let Some(VpcCni { plugin, external_snat, prefixes }) = context.managed()?.vpc_cni.as_deref()
    else {
        return Managed::core(context, CoreAddon::VpcCni, STAGE);
    };
    let switches =
        [("AWS_VPC_K8S_CNI_EXTERNALSNAT", external_snat), ("ENABLE_PREFIX_DELEGATION", prefixes)];
    let enabled = switches.into_iter().filter(|(_, is_on)| is_on.value);
    let values = merged(enabled.map(|(name, _)| json!({"env": {name: "true"}})));
    let addon = Managed::new(context, ADDON.key, STAGE, &plugin.aws.addon, Some(values));
    Some(addon.with_role(context, ADDON.key, "aws-node", CNI_POLICY, plugin))
}
