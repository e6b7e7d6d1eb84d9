//! The `local` section.

mod mirrors;

use keelyard_spec_derive::Setting;
pub use mirrors::{Mirror, Registry, loopback_address};
use serde_json::{Value, json};

use crate::{Map, Spanned};

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = local)]
pub struct Local {
    /// Whether pods and image pulls can reach networks outside the cluster.
    #[setting(default = "true")]
    pub egress: bool,
    /// The mirrors from which nodes pull images, by the registry that they stand in for, such as
    /// `docker.io`. Nodes try each mirror in order, and then the registry itself. A mirror may be
    /// plain HTTP, and may be on this machine, as in `http://localhost:5000`.
    pub registry_mirrors: Map<Registry, Spanned<Vec<Spanned<Mirror>>>>,
    /// Whether keelyard refuses `destroy` and every change that causes data loss or an outage, even
    /// if you pass a flag such as `--allow-data-loss`.
    #[setting(default = "false")]
    pub deletion_protection: bool,
}

impl Local {
    /// The maximum number of nodes at any time, including those that are being replaced.
    pub const MAX_NODES: u32 = 128;
    /// The prefix length of a pod range that keelyard chooses.
    pub const POD_PREFIX: u8 = 17;

    /// The fields of the KubeletConfiguration that let a node share this machine.
    pub fn kubelet_defaults(minor: u64) -> Value {
        json!({
            "cgroupDriver": "cgroupfs",
            "failSwapOn": false,
            "failCgroupV1": (minor >= 31).then_some(false),
            // The node must not free space on the host's disk, and a loaded image cannot be pulled
            // again.
            "imageGCHighThresholdPercent": 100,
            // This map replaces the kubelet's own, so it repeats the default for memory.
            "evictionHard": {
                "memory.available": "100Mi",
                "nodefs.available": "0%",
                "nodefs.inodesFree": "0%",
                "imagefs.available": "0%",
            },
        })
    }

    /// How many nodes fit in a range, after its network, broadcast and gateway addresses.
    pub fn nodes_in(prefix: u8) -> u32 {
        (u32::MAX >> prefix.min(31)).saturating_sub(2)
    }

    /// How many nodes can each get a `/mask` out of a pod range.
    pub fn pod_blocks_in(prefix: u8, mask: u32) -> u32 {
        mask.checked_sub(prefix.into()).map_or(0, |bits| 1 << bits.min(31))
    }
}
