//! Builds launch template data from a pool's settings.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::builders::RequestLaunchTemplateDataBuilder;
use aws_sdk_ec2::types::{
    LaunchTemplateBlockDeviceMappingRequest as Mapping, LaunchTemplateCpuOptionsRequest,
    LaunchTemplateEbsBlockDeviceRequest as Volume, LaunchTemplateEnclaveOptionsRequest,
    LaunchTemplateInstanceMetadataOptionsRequest, LaunchTemplatePlacementRequest,
    LaunchTemplateTagSpecificationRequest, LaunchTemplatesMonitoringRequest,
    RequestLaunchTemplateData,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_cloud::{signed, unless_empty};
use keelyard_engine::{Job, Result};
use keelyard_spec::eks::{BlockDevice, Cpu, Family, Metadata, Placement};
use keelyard_spec::{Pool, Spanned};
use serde_json::Value;

use super::config_hashes::ConfigHashes;
use super::spec::{AmiSource, PoolSpec};
use crate::clients::ec2::tag_list;
use crate::user_data::{self, JoinParams};

pub(crate) const DISK_SIZE: u32 = 20;
pub(crate) const DISK_TYPE: &str = "gp3";
/// Bottlerocket has a small root volume beside its data volume. The root volume is encrypted only
/// if the launch template lists it.
pub(crate) const BOTTLEROCKET_ROOT: &str = "/dev/xvda";

/// A launch template's plain settings, by their paths in the cluster file.
pub(crate) type Fields = BTreeMap<String, Value>;

/// Reads the [`Fields`] of launch template data. This is a macro because the SDK has one type for
/// requests and another for responses, with the same members.
macro_rules! fields {
    ($data:expr) => {{
        let (data, mut all) = ($data, Fields::new());
        let mut put = |path: &str, value: serde_json::Value| {
            if !value.is_null() && value != "" {
                all.insert(path.to_owned(), value);
            }
        };
        for device in data.block_device_mappings() {
            let mut put = |key, value| {
                put(
                    &format!("blockDevices.{}.{key}", device.device_name().unwrap_or_default()),
                    value,
                )
            };
            put("virtualName", device.virtual_name().into());
            put("noDevice", device.no_device().map(|_| true).into());
            let Some(volume) = device.ebs() else { continue };
            put("size", volume.volume_size.into());
            put("type", volume.volume_type().map(ToString::to_string).into());
            put("iops", volume.iops.into());
            put("throughput", volume.throughput.into());
            put("encrypted", volume.encrypted.into());
            put("kmsKey", volume.kms_key_id().into());
            put("snapshot", volume.snapshot_id().into());
            put("deleteOnTermination", volume.delete_on_termination.into());
        }
        if let Some(metadata) = data.metadata_options() {
            put(
                "metadata.enabled",
                metadata.http_endpoint().map(|it| it.as_str() == "enabled").into(),
            );
            put(
                "metadata.requireTokens",
                metadata.http_tokens().map(|it| it.as_str() == "required").into(),
            );
            put("metadata.hopLimit", metadata.http_put_response_hop_limit.into());
        }
        if let Some(placement) = data.placement() {
            put("placement.group", placement.group_name().into());
            put("placement.partition", placement.partition_number.into());
            put("placement.tenancy", placement.tenancy().map(ToString::to_string).into());
            put("placement.hostResourceGroup", placement.host_resource_group_arn().into());
        }
        put("cpu.cores", data.cpu_options().and_then(|it| it.core_count).into());
        put("cpu.threadsPerCore", data.cpu_options().and_then(|it| it.threads_per_core).into());
        put("enclave", (data.enclave_options().and_then(|it| it.enabled) == Some(true)).into());
        put(
            "detailedMonitoring",
            (data.monitoring().and_then(|it| it.enabled) == Some(true)).into(),
        );
        put("ebsOptimized", data.ebs_optimized.into());
        put("ssh.key", data.key_name().into());
        let tagged = data
            .tag_specifications()
            .iter()
            .filter_map(|it| it.resource_type().map(ToString::to_string));
        put("tagResources", keelyard_cloud::sorted(tagged).into());
        all
    }};
}
pub(super) use fields;

pub(super) fn wanted_fields(spec: &PoolSpec) -> Fields {
    fields!(&settings(spec, 1).build())
}

/// The complete data, including what comes from the cluster and from other resources.
pub(super) fn complete_data(
    spec: &PoolSpec,
    ami_id: Option<String>,
    job: &Job<'_>,
) -> Result<(RequestLaunchTemplateData, ConfigHashes)> {
    let join = (spec.ami_source() != AmiSource::Eks)
        .then(|| JoinParams::of(spec.cluster.ready(job)))
        .transpose()?;
    let user_data = user_data::render(&spec.settings, join.as_ref())?;
    let data = settings(spec, job.generation())
        .set_image_id(ami_id)
        .set_security_group_ids(spec.security_groups(job.inputs()))
        .set_user_data((!user_data.is_empty()).then(|| BASE64_STANDARD.encode(&user_data)));
    Ok((data.build(), ConfigHashes::of(spec).with_user_data(&user_data)))
}

/// The part of the data that the file alone decides.
fn settings(spec: &PoolSpec, generation: u32) -> RequestLaunchTemplateDataBuilder {
    let template = &spec.settings.eks.template;
    let tags = tag_list(spec.node_tags(generation).to_map());
    let tagged = keelyard_cloud::sorted(spec.tagged().iter().map(|it| it.as_str()))
        .into_iter()
        .map(|kind| {
            LaunchTemplateTagSpecificationRequest::builder()
                .resource_type(kind.as_str().into())
                .set_tags(Some(tags.clone()))
                .build()
        });
    let enclave = || LaunchTemplateEnclaveOptionsRequest::builder().enabled(true).build();
    RequestLaunchTemplateData::builder()
        .set_block_device_mappings(unless_empty(devices(&spec.settings)))
        .set_tag_specifications(unless_empty(tagged.collect()))
        .ebs_optimized(template.ebs_optimized)
        .monitoring(
            LaunchTemplatesMonitoringRequest::builder()
                .enabled(template.detailed_monitoring)
                .build(),
        )
        .metadata_options(metadata(&template.metadata))
        .set_key_name(spec.key_name.clone())
        .set_placement(
            (!template.placement.explicit_keys().is_empty())
                .then(|| placement(&template.placement)),
        )
        .set_cpu_options((!template.cpu.explicit_keys().is_empty()).then(|| cpu(&template.cpu)))
        .set_enclave_options(template.enclave.then(enclave))
}

fn number(setting: Option<Spanned<u32>>) -> Option<i32> {
    setting.map(|it| signed(it.value))
}

fn devices(pool: &Pool) -> Vec<Mapping> {
    let family = pool.eks.family();
    let root = (family == Family::Bottlerocket).then_some(BOTTLEROCKET_ROOT);
    let main = family.main_disk();
    let mut all: BTreeMap<&str, Option<&BlockDevice>> =
        main.map(|(name, _)| name).into_iter().chain(root).map(|name| (name, None)).collect();
    all.extend(
        pool.eks
            .template
            .block_devices
            .iter()
            .map(|(name, device)| (name.as_str(), Some(&**device))),
    );
    let mappings = all.into_iter().map(|(name, device)| {
        let mapping = Mapping::builder().device_name(name);
        if device.is_some_and(|it| *it.no_device) {
            return mapping.no_device("").build();
        }
        if let Some(store) = device.and_then(|it| it.virtual_name.as_deref()) {
            return mapping.virtual_name(store).build();
        }
        let main = main.filter(|(main, _)| *main == name);
        let disk = pool.disk.as_ref().filter(|_| main.is_some());
        let has_own_size = Some(name) == root || device.is_some_and(|it| it.snapshot.is_some());
        let default_size = (!has_own_size).then(|| main.map_or(DISK_SIZE, |(_, size)| size));
        let size = device.and_then(|it| it.size).or(disk.and_then(|it| it.size));
        let r#type =
            device.and_then(|it| it.r#type.as_ref()).or(disk.and_then(|it| it.r#type.as_ref()));
        let volume = Volume::builder()
            .set_volume_size(number(size).or(default_size.map(signed)))
            .volume_type(r#type.map_or(DISK_TYPE, |it| it.as_str()).into())
            .set_iops(number(device.and_then(|it| it.iops)))
            .set_throughput(number(device.and_then(|it| it.throughput)))
            .encrypted(device.is_none_or(|it| *it.encrypted))
            .set_kms_key_id(device.and_then(|it| it.kms_key.as_ref()).map(ToString::to_string))
            .set_snapshot_id(device.and_then(|it| it.snapshot.as_ref()).map(ToString::to_string))
            .delete_on_termination(device.is_none_or(|it| it.delete_on_termination));
        mapping.ebs(volume.build()).build()
    });
    mappings.collect()
}

fn metadata(metadata: &Metadata) -> LaunchTemplateInstanceMetadataOptionsRequest {
    LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .http_endpoint(if *metadata.enabled { "enabled" } else { "disabled" }.into())
        .http_tokens(if metadata.require_tokens { "required" } else { "optional" }.into())
        .http_put_response_hop_limit(signed(*metadata.hop_limit))
        .build()
}

fn placement(placement: &Placement) -> LaunchTemplatePlacementRequest {
    LaunchTemplatePlacementRequest::builder()
        .set_group_name(placement.group.as_deref().cloned())
        .set_partition_number(number(placement.partition))
        .set_tenancy(placement.tenancy.map(|it| it.as_str().into()))
        .set_host_resource_group_arn(
            placement.host_resource_group.as_ref().map(ToString::to_string),
        )
        .build()
}

fn cpu(cpu: &Cpu) -> LaunchTemplateCpuOptionsRequest {
    LaunchTemplateCpuOptionsRequest::builder()
        .set_core_count(number(cpu.cores))
        .set_threads_per_core(number(cpu.threads_per_core))
        .build()
}
