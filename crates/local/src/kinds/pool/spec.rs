//! A pool as the cluster file describes it.

use std::ops::Range;

use keelyard_bootstrap::node::KubeletSettings;
use keelyard_spec::{Labels, Pool, Size};

use crate::state::PoolSettings;

pub(crate) struct PoolSpec {
    pub(super) size: Size,
    pub(super) former_name: Option<String>,
    pub(super) settings: PoolSettings,
    /// The earlier minor versions at which the pool may stay during this upgrade step.
    pub(super) allowed_old_minors: Range<u64>,
}

impl PoolSpec {
    pub(crate) fn of(pool: &Pool, zones: Vec<Labels>, allowed_old_minors: Range<u64>) -> Self {
        let kubelet = pool.kubelet.as_ref();
        let settings = PoolSettings {
            kubelet: KubeletSettings {
                max_pods: pool.max_pods.map(|it| it.value),
                flags: kubelet.map(|it| it.flags.to_plain()).unwrap_or_default(),
                config: kubelet.map(|it| it.config.to_plain()).unwrap_or_default(),
            },
            labels: pool.labels.to_plain(),
            taints: pool.taints.iter().map(|taint| taint.value.clone()).collect(),
            zones,
        };
        Self {
            size: *pool.size,
            former_name: pool.former_name().map(str::to_owned),
            settings,
            allowed_old_minors,
        }
    }
}
