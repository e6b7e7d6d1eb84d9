//! How a node pool differs from its desired state, and the effect of each difference.

use google_cloud_container_v1::model::node_pool::Status;
use keelyard_cloud::pools::{adoption_name, rollout_effect};
use keelyard_engine::{
    Consequence, Diff, Effect, KeptNodes, NodeSet, PublicText, VersionedComponent,
};
use keelyard_redact::KeyContext;
use keelyard_rollout::declare_evictions;
use serde_json::{Value, json};

use super::fields::{self, Change, ZONES};
use super::live::LivePool;
use super::spec::PoolSpec;
use super::{inheritance, sizing};

/// The fields that a plan shows for a new pool.
const SUMMARY_FIELDS: [&str; 9] = [
    "size",
    "machine",
    "capacity",
    "public",
    "disk.type",
    "disk.size",
    "gke.gpu",
    "taints",
    "labels",
];

pub(super) fn of(spec: &PoolSpec, current: Option<&LivePool>) -> Diff {
    let mut diff = Diff::default();
    let Some(pool) = current else {
        diff.declare(Consequence::AddsNodes);
        let model = spec.initial_model();
        for field in fields::ALL.iter().filter(|field| SUMMARY_FIELDS.contains(&field.path)) {
            add_difference(
                &mut diff,
                field.path,
                (Value::Null, Some(field.of(&model)).filter(|it| *it != json!([])).into()),
                &Effect::InPlace,
            );
        }
        diff.field("nodesInEachZone", None::<u32>, Some(model.initial_node_count), Effect::InPlace);
        adoption_name(&spec.settings).note_absence("node pool", &mut diff);
        return diff;
    };
    let (wanted, rollout_effect) = (spec.desired_model(pool), rollout_effect(&spec.settings));
    for field in fields::ALL {
        let Some(difference) = field.difference(&pool.model, &wanted) else { continue };
        let effect = match field.change {
            Change::InPlace(_) | Change::Autoscaling | Change::Management => Effect::InPlace,
            Change::RecreatesNodes(_) => {
                diff.declare_in_place(Consequence::RestartsNodes(pool.nodes()));
                rollout_effect.clone()
            }
            Change::Immutable => Effect::Replace,
        };
        add_difference(&mut diff, field.path, difference, &effect);
    }
    if let Some(version) = spec.required_version(pool) {
        let versions = [Some(pool.model.version.clone()), Some(version.clone())];
        diff.version("kubernetes", VersionedComponent::Nodes, versions, rollout_effect.clone());
        diff.declare_in_place(Consequence::RestartsNodes(pool.nodes()));
    }
    if let Some(difference) = ZONES.difference(&pool.model, &wanted) {
        let loses_a_zone = pool.model.locations.iter().any(|zone| !wanted.locations.contains(zone));
        add_difference(
            &mut diff,
            ZONES.path,
            difference,
            if loses_a_zone { &rollout_effect } else { &Effect::InPlace },
        );
        if loses_a_zone {
            diff.declare_in_place(Consequence::RestartsNodes(pool.nodes()));
        }
    }
    if let Some((per_zone, size)) = sizing::required_resize(*spec.settings.size, &wanted, pool) {
        diff.field("nodes", pool.size, Some(size), Effect::InPlace);
        if per_zone < pool.largest_zone_size {
            let count =
                pool.nodes().count.saturating_sub(size).max(pool.largest_zone_size - per_zone);
            let surplus = NodeSet { count, kept: KeptNodes::PerZone(per_zone), ..pool.nodes() };
            diff.declare_in_place(Consequence::RemovesNodes(surplus));
        }
    }
    let [live_taints, wanted_taints] = [&*pool.model, &wanted]
        .map(|it| it.config.as_ref().map(fields::taints_of).unwrap_or_default());
    declare_evictions(&mut diff, &pool.nodes(), &live_taints, &wanted_taints);
    if pool.has_failed() {
        diff.field(
            "status",
            Some(&*pool.model.status.to_string()),
            Some("RUNNING"),
            Effect::Replace,
        );
    } else if pool.model.status == Status::RunningWithError {
        diff.note(pool.status_message());
    }
    // A new generation moves to another version if GKE no longer offers the present one.
    if !diff.is_in_place()
        && let Some(next) =
            spec.replacement_version(pool, &pool.cluster.model.current_master_version)
    {
        diff.field("kubernetes", Some(&*pool.model.version), Some(next), Effect::InPlace);
    }
    inheritance::describe(spec, pool, &mut diff);
    diff
}

/// Adds a difference to `diff`. A map is shown key by key.
fn add_difference(diff: &mut Diff, path: &str, (live, wanted): (Value, Value), effect: &Effect) {
    if path == fields::METADATA {
        // Instance metadata may hold startup scripts and tokens under any key, so its values are treated
        // as secret.
        return diff.compare(
            path,
            [&live, &wanted],
            KeyContext::default().below("data"),
            &PublicText::default(),
            effect,
        );
    }
    let entries = |value: &Value| value.as_object().map(|map| map.clone().into_iter().collect());
    match entries(&wanted) {
        Some(wanted) => diff.entries(path, entries(&live).as_ref(), &wanted, effect),
        None => diff.field(path, Some(live), Some(wanted), effect.clone()),
    }
}
