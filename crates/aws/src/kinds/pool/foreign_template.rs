//! What a launch template that keelyard did not write gives its nodes, and what it has that no
//! setting covers.

use aws_sdk_ec2::types::{
    LaunchTemplateBlockDeviceMapping, LaunchTemplateEbsBlockDevice, ResponseLaunchTemplateData,
};
use keelyard_spec::eks::Family;
use serde_json::json;

use super::template_data::Fields;
use crate::clients::eks::node_group::NodeGroup;

/// The template that EKS builds for a node group that names none, as far as the group tells.
pub(super) fn implied_by(group: &NodeGroup) -> ResponseLaunchTemplateData {
    let disk = group.family().main_disk().map(|(device, _)| {
        let volume = LaunchTemplateEbsBlockDevice::builder();
        let volume = volume.set_volume_size(group.described.disk_size).build();
        LaunchTemplateBlockDeviceMapping::builder().device_name(device).ebs(volume).build()
    });
    ResponseLaunchTemplateData::builder()
        .set_block_device_mappings(disk.map(|it| vec![it]))
        .set_key_name(group.described.remote_access().and_then(|it| it.ec2_ssh_key.clone()))
        .build()
}

/// Adds the metadata options that EKS gives the nodes of a template without any. Only those of
/// AL2023 keep pods from the node's credentials:
/// <https://docs.aws.amazon.com/eks/latest/userguide/al2023.html>
pub(super) fn add_metadata_defaults(fields: &mut Fields, family: Family) {
    let is_strict = family == Family::Al2023;
    for (key, value) in [
        ("enabled", json!(true)),
        ("requireTokens", json!(is_strict)),
        ("hopLimit", json!(if is_strict { 1 } else { 2 })),
    ] {
        fields.entry(format!("metadata.{key}")).or_insert(value);
    }
}

/// The members of `data` that a template of keelyard's would lose, as EC2 names them.
pub(crate) fn without_setting(data: &ResponseLaunchTemplateData) -> Vec<&'static str> {
    fn is(value: Option<&impl AsRef<str>>, word: &str) -> bool {
        value.is_some_and(|it| it.as_ref() == word)
    }
    let is_set = |text: Option<&str>| text.is_some_and(|it| !it.is_empty());
    let volumes = || data.block_device_mappings().iter().filter_map(|it| it.ebs());
    let (metadata, cpu, placement) =
        (data.metadata_options(), data.cpu_options(), data.placement());
    let reservation = data.capacity_reservation_specification();
    let members = [
        (
            "BlockDeviceMappings.Ebs.KmsKeyId",
            volumes().any(|it| {
                it.kms_key_id().is_some_and(|id| !id.is_empty() && !id.starts_with("arn:"))
            }),
        ),
        ("BlockDeviceMappings.Ebs.EbsCardIndex", volumes().any(|it| it.ebs_card_index.is_some())),
        (
            "BlockDeviceMappings.Ebs.VolumeInitializationRate",
            volumes().any(|it| it.volume_initialization_rate.is_some()),
        ),
        (
            "CapacityReservationSpecification",
            reservation.is_some_and(|it| {
                it.capacity_reservation_target.is_some()
                    || it.capacity_reservation_preference().is_some_and(|it| it.as_str() != "open")
            }),
        ),
        ("CpuOptions.AmdSevSnp", is(cpu.and_then(|it| it.amd_sev_snp()), "enabled")),
        (
            "CpuOptions.NestedVirtualization",
            is(cpu.and_then(|it| it.nested_virtualization()), "enabled"),
        ),
        (
            "CreditSpecification",
            is_set(data.credit_specification().and_then(|it| it.cpu_credits())),
        ),
        ("DisableApiStop", data.disable_api_stop == Some(true)),
        ("DisableApiTermination", data.disable_api_termination == Some(true)),
        (
            "InstanceMarketOptions",
            data.instance_market_options().is_some_and(|it| it.market_type.is_some()),
        ),
        ("InstanceRequirements", data.instance_requirements.is_some()),
        ("InstanceType", data.instance_type.is_some()),
        ("KernelId", is_set(data.kernel_id())),
        ("LicenseSpecifications", !data.license_specifications().is_empty()),
        (
            "MaintenanceOptions",
            is(data.maintenance_options().and_then(|it| it.auto_recovery()), "disabled"),
        ),
        (
            "MetadataOptions.HttpProtocolIpv6",
            is(metadata.and_then(|it| it.http_protocol_ipv6()), "enabled"),
        ),
        (
            "MetadataOptions.InstanceMetadataTags",
            is(metadata.and_then(|it| it.instance_metadata_tags()), "enabled"),
        ),
        ("NetworkInterfaces", !data.network_interfaces().is_empty()),
        ("NetworkPerformanceOptions", data.network_performance_options.is_some()),
        ("Placement.Affinity", is_set(placement.and_then(|it| it.affinity()))),
        ("Placement.AvailabilityZone", is_set(placement.and_then(|it| it.availability_zone()))),
        ("Placement.GroupId", is_set(placement.and_then(|it| it.group_id()))),
        ("Placement.HostId", is_set(placement.and_then(|it| it.host_id()))),
        ("PrivateDnsNameOptions", data.private_dns_name_options.is_some()),
        ("RamDiskId", is_set(data.ram_disk_id())),
        ("SecondaryInterfaces", !data.secondary_interfaces().is_empty()),
        ("SecurityGroups", !data.security_groups().is_empty()),
    ];
    members.into_iter().filter(|(_, is_present)| *is_present).map(|(name, _)| name).collect()
}
