//! The fields of a node pool that have no setting.

use google_cloud_container_v1::model::gpu_driver_installation_config::GPUDriverVersion;
use google_cloud_container_v1::model::{
    NodePoolUpdateStrategy, logging_variant_config, reservation_affinity,
};
use serde_json::{Value, json};

use super::Unmanaged;
use crate::kinds::pool::{LivePool, metadata};
use crate::lookup::exclusions;
use crate::names::resource_path;

/// The fields that a setting decides, that keelyard always sets, or that GKE only reports.
const OTHERS: &str = "
    autoscaling conditions etag initialNodeCount instanceGroupUrls kubeletCertInfo locations
    maxPodsConstraint name podIpv4CidrSize selfLink status statusMessage updateInfo version
    config.accelerators.acceleratorCount config.accelerators.acceleratorType config.bootDisk.diskType
    config.bootDisk.sizeGb config.diskSizeGb config.diskType config.effectiveCgroupMode
    config.gcfsConfig.enabled config.imageType config.labels config.machineType config.oauthScopes
    config.preemptible config.serviceAccount config.shieldedInstanceConfig.enableIntegrityMonitoring
    config.shieldedInstanceConfig.enableSecureBoot config.spot config.tags config.taints
    config.workloadMetadataConfig.mode
    maintenancePolicy.exclusionUntilEndOfSupport.endTime
    maintenancePolicy.exclusionUntilEndOfSupport.startTime
    management.autoRepair management.autoUpgrade management.upgradeOptions
    networkConfig.createPodRange networkConfig.enablePrivateNodes networkConfig.networkTierConfig
    networkConfig.podIpv4CidrBlock networkConfig.podIpv4RangeUtilization
    nodeDrainConfig.respectPdbDuringNodePoolDeletion
    upgradeSettings.maxSurge upgradeSettings.maxUnavailable
";

fn defaults() -> Vec<(&'static str, Value)> {
    vec![
        (
            "config.accelerators.gpuDriverInstallationConfig.gpuDriverVersion",
            json!(GPUDriverVersion::Default),
        ),
        ("config.flexStart", json!(false)),
        ("config.kubeletConfig.insecureKubeletReadonlyPortEnabled", json!(false)),
        ("config.kubeletConfig.maxParallelImagePulls", json!(2)),
        ("config.kubeletConfig.maxParallelImagePulls", json!(3)),
        (
            "config.loggingConfig.variantConfig.variant",
            json!(logging_variant_config::Variant::Default),
        ),
        (
            "config.reservationAffinity.consumeReservationType",
            json!(reservation_affinity::Type::AnyReservation),
        ),
        ("upgradeSettings.strategy", json!(NodePoolUpdateStrategy::Surge)),
    ]
}

pub(crate) fn of_pool(pool: &LivePool) -> Unmanaged {
    let mut model = (*pool.model).clone();
    let config = model.config.get_or_insert_default();
    config.metadata = metadata::inherited(pool).into_iter().collect();
    config.resource_labels.retain(|key, _| !crate::labels::is_reserved(key));
    // GKE reports the image of the pool's version here, and a copy would pin it.
    config.node_image_config.take_if(|_| !config.image_type.to_uppercase().starts_with("CUSTOM"));
    let gpus = config.accelerators.first().map_or(json!({}), |it| json!(it));
    let network = model.network_config.get_or_insert_default();
    if network.pod_range == pool.cluster.pod_range() {
        network.pod_range.clear();
    }
    let subnet = pool.cluster.model.network_config.as_ref().map(|it| &it.subnetwork);
    if resource_path(&network.subnetwork) == resource_path(subnet) {
        network.subnetwork.clear();
    }
    model.maintenance_policy.take_if(|_| exclusions::is_enabled(&pool.model) != Some(true));
    let mut fields = json!(model);
    fields["config"]["accelerators"] = gpus;
    Unmanaged::new(fields, OTHERS, defaults())
}
