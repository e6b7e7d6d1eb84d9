//! Gives a new generation what the old one has and the file has no setting for, such as the key of its
//! boot disks.

use anyhow::Context;
use google_cloud_container_v1::model::{AcceleratorConfig, NodePool};
use keelyard_cloud::tags::POOL;
use keelyard_engine::{Diff, Effect, Result};
use keelyard_facts::gce;
use keelyard_spec::ReplacementOrder;
use keelyard_spec::gke::Gke;

use super::live::LivePool;
use super::metadata;
use super::spec::PoolSpec;
use crate::unmanaged::{self, Unmanaged};

/// What the replacement of `old` inherits. The fields that `spec` decides are left out.
fn of(spec: &PoolSpec, old: &LivePool) -> Unmanaged {
    let mut inherited = unmanaged::of_pool(old);
    if spec.decides_exclusion() {
        inherited.remove("maintenancePolicy");
    }
    if gpus(spec, old).is_none() {
        inherited.remove("config.accelerators");
    }
    if !spec.keeps_upgrade_settings(old) {
        inherited.remove("upgradeSettings");
    }
    for key in spec.settings.gke.metadata.keys() {
        inherited.remove(&format!("config.metadata.{key}"));
    }
    inherited
}

/// The old GPUs' driver, partitions and sharing, if the new nodes have GPUs of the same type.
fn gpus(spec: &PoolSpec, old: &LivePool) -> Option<AcceleratorConfig> {
    let gpus = old.model.config.as_ref()?.accelerators.first()?;
    let built_in = || {
        let machine = gce::machine(Gke::machine(&spec.settings))?;
        machine.gpu_types.first().copied().zip(machine.built_in_gpus)
    };
    let attached = spec.settings.gke.gpu.as_ref().map(|it| (it.r#type.as_str(), *it.count));
    let (name, count) = attached.or_else(built_in)?;
    (gpus.accelerator_type == name).then(|| gpus.clone().set_accelerator_count(count))
}

/// Shows what the new generation inherits, if `diff` replaces `old`.
pub(super) fn describe(spec: &PoolSpec, old: &LivePool, diff: &mut Diff) {
    let is_renamed = old.labels().get(POOL).is_some_and(|it| *it != spec.name);
    if diff.is_in_place() && !is_renamed {
        return;
    }
    let paths = of(spec, old).paths();
    if paths.is_empty() {
        return;
    }
    // After an interruption, nothing would be left to inherit from. Other pools are not refused, because
    // their only such fields may be defaults that are newer than keelyard.
    let was_adopted = old.is_from_elsewhere() || spec.settings.cloud_name.is_some();
    if was_adopted && *spec.settings.rollout.order == ReplacementOrder::DeleteFirst {
        diff.refuse(format!(
            "`rollout.order: delete-first` could lose these fields of the node pool {}, which have no \
             setting: {}; use `create-first`",
            old.model.name,
            paths.join(", ")
        ));
    }
    diff.field("inherits", None::<&str>, Some(paths), Effect::InPlace);
}

/// Adds what `old` passes on to `model`, which is the body of the request that creates its replacement.
pub(super) fn add(mut model: NodePool, spec: &PoolSpec, old: &LivePool) -> Result<NodePool> {
    let (mut inherited, config) = (of(spec, old), model.config.get_or_insert_default());
    let metadata = metadata::of_replacement(old, spec.settings.gke.metadata.to_plain());
    config.metadata = metadata.into_iter().collect();
    if let Some(gpus) = gpus(spec, old) {
        config.accelerators = vec![gpus];
    }
    inherited.remove("config.accelerators");
    if spec.keeps_upgrade_settings(old) && inherited.has("upgradeSettings") {
        model.upgrade_settings.clone_from(&old.model.upgrade_settings);
    }
    let failure = || format!("cannot copy the fields of the node pool {}", old.model.name);
    Ok(inherited.complete(&model).with_context(failure)?)
}
