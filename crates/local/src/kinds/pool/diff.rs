//! How a pool differs from the cluster file.

use std::collections::{BTreeMap, BTreeSet};

use keelyard_bootstrap::node::KubeletSettings;
use keelyard_engine::{Action, Change, Consequence, Diff, Effect, VersionedComponent};
use keelyard_rollout::declare_evictions;
use keelyard_spec::{Labels, Pool, Taint};
use keelyard_tools::Tool;
use semver::Version;

use super::live::LivePool;
use super::rollout::node_set;
use super::spec::PoolSpec;
use crate::node::NodeMetadata;
use crate::state::PoolSettings;
use crate::toolchain::Toolchain;

pub(super) fn diff(spec: &PoolSpec, current: Option<&LivePool>, toolchain: &Toolchain) -> Diff {
    let mut diff = Diff::default();
    let live = current.map(|pool| u32::try_from(pool.nodes.len()).unwrap_or(u32::MAX));
    let size = spec.size.wanted(live);
    diff.field("size", live, Some(size), Effect::InPlace);
    match current.map(|pool| &pool.record) {
        None => diff.declare(Consequence::AddsNodes),
        Some(pool) => {
            let (staying, surplus) = pool.nodes.split_at(pool.nodes.len().min(size as usize));
            if !surplus.is_empty() {
                diff.declare_in_place(Consequence::RemovesNodes(node_set(surplus)));
            }
            declare_evictions(
                &mut diff,
                &node_set(staying),
                &settled_taints(current),
                &spec.settings.taints,
            );
        }
    }

    let replace = current.map_or(Effect::InPlace, |_| Effect::Replace);
    let is_held_back = |version: &Version| spec.allowed_old_minors.contains(&version.minor);
    if let Some(version) =
        current.map(|pool| &pool.record.kubernetes).filter(|it| !is_held_back(it))
    {
        let wanted = toolchain.shown(Tool::Kubernetes, Some(version));
        diff.version(
            "kubernetes",
            VersionedComponent::Nodes,
            [Some(version.to_string()), wanted],
            Effect::Replace,
        );
    }
    let old = current.map(|pool| &pool.record.settings.kubelet);
    let KubeletSettings { max_pods, flags, config } = &spec.settings.kubelet;
    diff.field("maxPods", old.and_then(|it| it.max_pods), *max_pods, replace.clone());
    diff.entries("kubelet.flags", old.map(|it| &it.flags), flags, &replace);
    diff.entries("kubelet.config", old.map(|it| &it.config), config, &replace);

    diff_metadata(&mut diff, &spec.settings, current);
    if current.is_some_and(|pool| !pool.has_rbac) {
        diff.field("roles", Some("missing"), Some("granted"), Effect::InPlace);
    }
    // Nodes that a shrink or a replacement removes need not be healthy.
    let staying = if diff.is_in_place() { size as usize } else { 0 };
    for node in current.iter().flat_map(|pool| &pool.nodes).take(staying) {
        let path = format!("nodes.{}", node.record.name);
        diff.field(path, Some(node.state()), Some("ready"), Effect::InPlace);
    }
    diff
}

/// The recorded taints that every node already has.
fn settled_taints(current: Option<&LivePool>) -> Vec<Taint> {
    let metadata =
        current.iter().flat_map(|pool| &pool.nodes).filter_map(|node| node.metadata.as_ref());
    let recorded = current.iter().flat_map(|pool| &pool.record.settings.taints);
    recorded.filter(|taint| metadata.clone().all(|it| it.taints.contains(taint))).cloned().collect()
}

/// Compares labels and taints. The old value is that of the first node that differs from the file,
/// or else the recorded one.
fn diff_metadata(diff: &mut Diff, wanted: &PoolSettings, current: Option<&LivePool>) {
    let recorded = current.map(|pool| &pool.record.settings);
    let nodes = current.iter().flat_map(|pool| &pool.nodes);
    let live: Vec<&NodeMetadata> = nodes.filter_map(|node| node.metadata.as_ref()).collect();

    let nothing = Labels::new();
    let nodes = current.into_iter().flat_map(|pool| &pool.nodes).enumerate();
    let on_nodes = nodes.filter_map(|(index, node)| {
        Some((&node.metadata.as_ref()?.labels, recorded?.labels_of(index), wanted.labels_of(index)))
    });
    let shared = recorded.map_or(&nothing, |it| &it.labels);
    let mut changed = BTreeMap::new();
    for (from, ours, to) in on_nodes.chain([(shared, shared.clone(), wanted.labels.clone())]) {
        for key in ours.keys().chain(to.keys()).filter(|key| from.get(*key) != to.get(*key)) {
            changed.entry(key.clone()).or_insert((from.get(key).cloned(), to.get(key).cloned()));
        }
    }
    for (key, (from, to)) in changed {
        diff.field(format!("labels.{key}"), from, to, Effect::InPlace);
    }
    let zones = |it: &PoolSettings| {
        let names: Vec<_> =
            it.zones.iter().filter_map(|it| it.get(Pool::ZONE_LABEL).cloned()).collect();
        (!names.is_empty()).then_some(names)
    };
    diff.field("zones", recorded.and_then(zones), zones(wanted), Effect::InPlace);

    let name = current.map(|pool| &pool.record.name);
    if let Some(from) =
        live.iter().map(|metadata| metadata.labels.get(Pool::LABEL)).find(|it| *it != name)
    {
        diff.field(
            format!("labels.{}", Pool::LABEL),
            from.cloned(),
            name.cloned(),
            Effect::InPlace,
        );
    }

    let recorded_taints = recorded.map_or(&[][..], |it| &it.taints);
    let is_ours = |taint: &&Taint| {
        recorded_taints.iter().chain(&wanted.taints).any(|it| it.identity() == taint.identity())
    };
    let shown = |taints: &[Taint]| {
        let sorted: BTreeSet<_> = taints.iter().filter(is_ours).map(Taint::to_string).collect();
        (!sorted.is_empty()).then(|| Vec::from_iter(sorted).join(", "))
    };
    let to = shown(&wanted.taints);
    let mut seen =
        live.iter().map(|metadata| shown(&metadata.taints)).chain([shown(recorded_taints)]);
    if let Some(from) = seen.find(|from| *from != to) {
        diff.field("taints", from, to, Effect::InPlace);
    }
}

/// Whether a change may start or stop a node, rather than only edit Node objects.
pub(crate) fn touches_processes(change: &Change) -> bool {
    let is_metadata =
        |path: &str| ["taints", "zones"].contains(&path) || path.starts_with("labels.");
    change.action != Action::Update || !change.fields.iter().all(|field| is_metadata(&field.path))
}
