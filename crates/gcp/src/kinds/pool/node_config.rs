//! Translates a pool's settings into GKE's `NodeConfig`.

use google_cloud_container_v1::model::{self, NodeConfig, NodeTaint, node_taint};
use keelyard_cloud::pools;
use keelyard_cloud::tags::{CLUSTER, OWNER, POOL};
use keelyard_cloud::{signed, sorted};
use keelyard_spec::gke::Gke;
use keelyard_spec::{Capacity, Effect, Pool};

use super::metadata;
use crate::labels::METADATA_KEYS;
use crate::names::Names;

pub(crate) const DEFAULT_IMAGE: &str = "COS_CONTAINERD";

pub(super) fn scope_url(name: &str) -> String {
    if name.contains("://") { name.to_owned() } else { format!("{}{name}", Gke::SCOPE_PREFIX) }
}

pub(super) fn config(names: &Names, name: &str, pool: &Pool) -> NodeConfig {
    let gke = &pool.gke;
    let taints = pools::taints(pool).into_iter().map(|taint| {
        NodeTaint::new().set_key(taint.key).set_value(taint.value).set_effect(match taint.effect {
            Effect::NoSchedule => node_taint::Effect::NoSchedule,
            Effect::PreferNoSchedule => node_taint::Effect::PreferNoSchedule,
            Effect::NoExecute => node_taint::Effect::NoExecute,
        })
    });
    let gpus = gke.gpu.iter().map(|gpu| {
        let driver = model::GPUDriverInstallationConfig::new().set_gpu_driver_version(
            model::gpu_driver_installation_config::GPUDriverVersion::Default,
        );
        (model::AcceleratorConfig::new().set_accelerator_type(gpu.r#type.as_str()))
            .set_accelerator_count(gpu.count.value)
            .set_gpu_driver_installation_config(driver)
    });
    let tags = [names.network_tag(None), names.network_tag(Some(name))]
        .into_iter()
        .chain(gke.network_tags.iter().map(ToString::to_string));
    let metadata = metadata::with_defaults(gke.metadata.to_plain());
    let keys = metadata::hash_of_keys(&metadata);
    let shielded = model::ShieldedInstanceConfig::new()
        .set_enable_secure_boot(gke.secure_boot)
        .set_enable_integrity_monitoring(gke.integrity_monitoring);
    let (disk, capacity) = (pool.disk.as_ref(), pool.capacity.map(|it| it.value));
    NodeConfig::new()
        .set_machine_type(Gke::machine(pool))
        .set_disk_size_gb(disk.and_then(|it| it.size).map_or(0, |size| signed(size.value)))
        .set_disk_type(disk.and_then(|it| it.r#type.as_deref()).cloned().unwrap_or_default())
        .set_image_type(
            gke.image_type.as_ref().map_or(DEFAULT_IMAGE.to_owned(), |it| it.to_uppercase()),
        )
        .set_spot(capacity == Some(Capacity::Spot))
        .set_preemptible(capacity == Some(Capacity::Preemptible))
        .set_accelerators(gpus)
        .set_gcfs_config(model::GcfsConfig::new().set_enabled(*gke.image_streaming))
        .set_labels(pools::labels(name, pool))
        .set_taints(taints)
        .set_tags(sorted(tags))
        .set_metadata(metadata)
        .set_oauth_scopes(gke.scopes.as_ref().map_or(vec![scope_url("cloud-platform")], |all| {
            sorted(all.iter().map(|it| scope_url(it)))
        }))
        .set_shielded_instance_config(shielded)
        // Changing a resource label recreates the nodes, so the file's `tags` are set on the cluster
        // instead, from which GKE propagates them.
        .set_resource_labels([
            (OWNER, &*names.owner),
            (CLUSTER, &names.cluster),
            (POOL, name),
            (METADATA_KEYS, &keys),
        ])
}
