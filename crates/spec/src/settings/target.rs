use std::fmt;

use keelyard_spec_derive::Setting;
use serde_json::{Value, json};

use super::eks::Eks;
use super::gke::Gke;
use super::ignition::Ignition;
use crate::read::{Keys, Section};
use crate::rules;
use crate::shape::{Key, Support};
use crate::{Diagnostic, Span};

/// Where the cluster runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Eks(Box<Eks>),
    Gke(Box<Gke>),
    Ignition(Box<Ignition>),
    Local(Local),
}

/// A target without its settings. Its name is the key of its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Setting)]
pub enum TargetKind {
    Eks,
    Gke,
    Ignition,
    Local,
}

impl TargetKind {
    pub const ALL: &[Self] = &[Self::Eks, Self::Gke, Self::Ignition, Self::Local];
}

impl fmt::Display for TargetKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Setting)]
#[setting(target = local)]
pub struct Local {
    /// Whether pods and image pulls can reach networks outside the cluster.
    #[setting(default = "true")]
    pub egress: bool,
    /// Whether keelyard refuses `destroy` and every change that causes data loss or an outage, even
    /// if you pass a flag such as `--allow-data-loss`.
    #[setting(default = "false")]
    pub deletion_protection: bool,
}

impl Target {
    pub fn kind(&self) -> TargetKind {
        match self {
            Self::Eks(_) => TargetKind::Eks,
            Self::Gke(_) => TargetKind::Gke,
            Self::Ignition(_) => TargetKind::Ignition,
            Self::Local(_) => TargetKind::Local,
        }
    }

    /// Whether the file turns on deletion protection.
    pub fn is_protected(&self) -> bool {
        match self {
            Self::Eks(eks) => eks.deletion_protection.is_some_and(|it| it.value),
            Self::Gke(gke) => gke.deletion_protection,
            Self::Ignition(ignition) => ignition.deletion_protection,
            Self::Local(local) => local.deletion_protection,
        }
    }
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

impl Section for Target {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self> {
        let targets = TargetKind::ALL.iter().map(|target| target.as_str());
        let mut named: Vec<(Span, &str)> =
            targets.filter_map(|key| Some((keys.mention(key)?, key))).collect();
        named.sort_unstable();
        let eks = keys.take::<Option<Box<Eks>>>("eks", None).flatten();
        let gke = keys.take::<Option<Box<Gke>>>("gke", None).flatten();
        let ignition = keys.take::<Option<Box<Ignition>>>("ignition", None).flatten();
        let local = keys.take::<Option<Local>>("local", None).flatten();
        let error = match named[..] {
            [_] => None,
            [] => Some(
                Diagnostic::error(
                    rules::NO_TARGET,
                    keys.span(),
                    "the file has no target, so it does not say where the cluster runs",
                )
                .help("add `local: {}` for this machine, or `eks`, `gke` or `ignition`; `keelyard init` \
                 writes a starter file for each. If this file only has shared settings, give keelyard a file \
                 that extends it"),
            ),
            [(first, one), (second, other), ..] => Some(
                Diagnostic::error(
                    rules::TWO_TARGETS,
                    second,
                    format!("two targets: `{one}` and `{other}`"),
                )
                .related(first, "the first target")
                .help("a cluster has exactly one target; remove one of the two, or take an inherited one out with `!reset`"),
            ),
        };
        if let Some(error) = error {
            keys.report.push(error);
        }
        local
            .map(Self::Local)
            .or(eks.map(Self::Eks))
            .or(gke.map(Self::Gke))
            .or(ignition.map(Self::Ignition))
    }

    fn keys() -> Vec<Key> {
        let eks = "Runs the cluster on Amazon EKS. A file has exactly one of `eks`, `gke`, `ignition` and `local`.";
        let ignition = "Runs the cluster on Flatcar or Fedora CoreOS machines that you boot.";
        let gke = "Runs the cluster on Google Kubernetes Engine.";
        let local =
            "Runs the cluster on this Linux machine. `local: {}` selects it with the defaults.";
        vec![
            Key::of::<Option<Eks>>("eks", eks, None, Support::only(&[TargetKind::Eks])),
            Key::of::<Option<Gke>>("gke", gke, None, Support::only(&[TargetKind::Gke])),
            Key::of::<Option<Ignition>>(
                "ignition",
                ignition,
                None,
                Support::only(&[TargetKind::Ignition]),
            ),
            Key::of::<Option<Local>>("local", local, None, Support::only(&[TargetKind::Local])),
        ]
    }
}
