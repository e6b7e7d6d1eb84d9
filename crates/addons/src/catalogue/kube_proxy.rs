//! kube-proxy, as an EKS managed add-on.

use keelyard_spec::eks::CoreAddon;

use super::{Definition, Pods};
use crate::context::Context;
use crate::{Bundle, Managed, ManagedStage};

/// EKS runs kube-proxy on every node even without this add-on, so the add-on adds no pods.
pub(super) const ADDON: Definition =
    Definition { key: "kube-proxy", pods: |_| Pods::NONE, bundle, helm: None };

const STAGE: ManagedStage = ManagedStage::BeforeNodes;

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let Some(addon) = context.managed()?.kube_proxy.as_deref() else {
        return Managed::core(context, CoreAddon::KubeProxy, STAGE);
    };
    Some(Managed::new(context, ADDON.key, STAGE, addon, None).into())
}
