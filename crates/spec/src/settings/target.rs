use std::fmt;

use keelyard_spec_derive::Setting;

use super::eks::Eks;
use super::gke::Gke;
use super::ignition::Ignition;
use super::local::Local;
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
