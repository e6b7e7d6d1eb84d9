//! CoreDNS, as an EKS managed add-on.

use keelyard_spec::eks::{CoreAddon, Family};
use keelyard_spec::{Cluster, Effect};

use super::{Definition, Pods};
use crate::context::Context;
use crate::{Bundle, Managed, ManagedStage};

pub(super) const ADDON: Definition = Definition {
    key: "coredns",
    pods: |_| Pods {
        count: 2,
        tolerates: &[TOLERATED_TAINT],
        precede_scale_up: true,
        ..Pods::NONE
    },
    bundle,
    helm: None,
};

const TOLERATED_TAINT: &str = "CriticalAddonsOnly";
const STAGE: ManagedStage = ManagedStage::Dns;

fn bundle(context: Context<'_>) -> Option<Bundle> {
    let Some(addon) = context.managed()?.coredns.as_deref() else {
        return Managed::core(context, CoreAddon::Coredns, STAGE);
    };
    let values = addon.pool.is_some().then(|| context.placement(addon));
    Some(Managed::new(context, ADDON.key, STAGE, addon, values).into())
}

/// Whether the file starts with a node for CoreDNS, as it is placed by default.
pub fn has_node_for_dns(file: &Cluster) -> bool {
    file.pools.values().any(|pool| {
        let mut taints = pool.taints.iter().filter(|it| it.effect != Effect::PreferNoSchedule);
        pool.size.wanted(None) > 0
            && pool.eks.family() != Family::Windows
            && taints.all(|it| it.key == TOLERATED_TAINT)
    })
}
