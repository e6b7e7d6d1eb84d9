//! The nodes that stand in for a cloud's pool in a rehearsal.

use std::collections::BTreeMap;

use crate::eks::{Eks, Zones};
use crate::gke::Gke;
use crate::{Capacity, Pool, Target};

/// Three nodes satisfy the usual rule that no two replicas share a node, and each costs memory.
const ENOUGH_NODES: u64 = 3;

/// The regions whose zones are not lettered from `a` upwards.
const ZONE_LETTERS: [(&str, &str); 4] = [
    ("ap-northeast-1", "acd"),
    ("ca-central-1", "abd"),
    ("europe-west1", "bcd"),
    ("us-east1", "bcd"),
];

pub type Labels = BTreeMap<String, String>;

pub(super) struct RehearsedPool {
    pub(super) size: u32,
    /// The labels that the cloud gives to every node of the pool.
    pub(super) labels: Labels,
    /// The labels that the cloud gives to the nodes of each of the pool's zones.
    pub(super) zones: Vec<Labels>,
}

impl RehearsedPool {
    /// Returns `None` unless `target` is a cloud.
    pub(super) fn of(target: &Target, name: &str, pool: &Pool) -> Option<Self> {
        let first_generation = || format!("{name}-1");
        let name = pool.cloud_name.as_ref().map_or_else(first_generation, ToString::to_string);
        match target {
            Target::Eks(eks) => Some(Self::on_eks(eks, &name, pool)),
            Target::Gke(gke) => Some(Self::on_gke(gke, &name, pool)),
            Target::Ignition(_) | Target::Local(_) => None,
        }
    }

    fn on_eks(eks: &Eks, name: &str, pool: &Pool) -> Self {
        let region = eks.region.as_str();
        let zones = match (&pool.zones, eks.zones.as_deref().unwrap_or(&Zones::DEFAULT)) {
            (Some(own), _) => own.value.clone(),
            (None, Zones::Named(names)) => names.iter().map(ToString::to_string).collect(),
            (None, Zones::Count(count)) => first_zones(region, "", *count as usize),
        };
        let machine = pool.machine.as_ref().and_then(|all| all.first());
        let is_spot = pool.capacity.is_some_and(|it| *it == Capacity::Spot);
        let mut labels = common_labels(region, machine.map_or(Eks::DEFAULT_MACHINE, |it| it));
        labels.extend(owned([
            ("eks.amazonaws.com/nodegroup", name),
            ("eks.amazonaws.com/capacityType", if is_spot { "SPOT" } else { "ON_DEMAND" }),
        ]));
        let nodes = (pool.size.wanted(None).into(), pool.size.max.into());
        Self::new(nodes, labels, &zones, "topology.ebs.csi.aws.com/zone")
    }

    fn on_gke(gke: &Gke, name: &str, pool: &Pool) -> Self {
        let (region, machine) = (gke.location.region(), Gke::machine(pool));
        let zones = pool.zones.as_deref().cloned().or_else(|| gke.default_zones());
        let zones = zones.unwrap_or_else(|| first_zones(region, "-", Gke::DEFAULT_ZONE_COUNT));
        let (provisioning, discount) = match pool.capacity.map(|it| it.value) {
            None | Some(Capacity::OnDemand) => ("standard", None),
            Some(Capacity::Spot) => ("spot", Some("cloud.google.com/gke-spot")),
            Some(Capacity::Preemptible) => {
                ("preemptible", Some("cloud.google.com/gke-preemptible"))
            }
        };
        let mut labels = common_labels(region, machine);
        labels.extend(owned([
            ("cloud.google.com/gke-nodepool", name),
            ("cloud.google.com/gke-provisioning", provisioning),
            ("cloud.google.com/machine-family", machine.split('-').next().unwrap_or(machine)),
            // Google's guide to Workload Identity has pods select this label.
            ("iam.gke.io/gke-metadata-server-enabled", "true"),
        ]));
        labels.extend(owned(discount.map(|key| (key, "true"))));
        let gpu = pool.gke.gpu.as_ref().map(|it| it.r#type.as_str());
        labels.extend(owned(gpu.map(|it| ("cloud.google.com/gke-accelerator", it))));
        Self::new(gke.nodes(pool), labels, &zones, "topology.gke.io/zone")
    }

    /// The pool gets a node in each zone if it may grow that far, as an autoscaler would add them.
    fn new((initial, max): (u64, u64), labels: Labels, zones: &[String], csi_key: &str) -> Self {
        let size = initial.min(ENOUGH_NODES).max(zones.len() as u64).min(max).max(1);
        let keys = [Pool::ZONE_LABEL, "failure-domain.beta.kubernetes.io/zone", csi_key];
        let zones = zones.iter().map(|zone| owned(keys.map(|key| (key, zone.as_str()))));
        Self { size: size.try_into().unwrap_or(u32::MAX), labels, zones: zones.collect() }
    }
}

/// Only the cloud can say which zones it would pick, so these are the first ones by name.
fn first_zones(region: &str, separator: &str, count: usize) -> Vec<String> {
    let letters = ZONE_LETTERS.iter().find(|(it, _)| *it == region).map_or("abcdef", |it| it.1);
    letters.chars().take(count).map(|letter| format!("{region}{separator}{letter}")).collect()
}

fn common_labels(region: &str, machine: &str) -> Labels {
    owned([
        ("topology.kubernetes.io/region", region),
        ("failure-domain.beta.kubernetes.io/region", region),
        ("node.kubernetes.io/instance-type", machine),
        ("beta.kubernetes.io/instance-type", machine),
    ])
}

fn owned<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}
